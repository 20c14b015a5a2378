//! Elementwise functions over rows of registers. The common ones have loops of their own, and the rest are evaluated as
//! the interpreter does it.

use std::cell::Cell;
use std::cmp::Ordering;

use terrace_core::{Element, Scalar};
use terrace_dialects::arith::{Meaning, Reading};
use terrace_dialects::graph::{Function, Predicate};

/// One register, for consecutive threads.
pub(crate) type Row<'a> = &'a [Cell<u64>];

/// Computes a row from up to three others.
pub(crate) type Operation = Box<dyn Fn([Row; 3], Row) + Send>;

fn for_each_thread(function: impl Fn(u64, u64, u64) -> u64 + Send + 'static) -> Operation {
    Box::new(move |[x, y, z], target| {
        for (((target, x), y), z) in target.iter().zip(x).zip(y).zip(z) {
            target.set(function(x.get(), y.get(), z.get()));
        }
    })
}

/// What an upstream op of `arity` operands does, from one signless element type to another.
pub(crate) fn function(meaning: Meaning, arity: usize, from: Element, to: Element) -> Operation {
    let (function, from, to) = (meaning.function, meaning.operands.of(from), meaning.result.of(to));
    let fast = match from {
        _ if function == Function::Bitcast => Some(for_each_thread(|x, _, _| x)),
        Element::F32 => on_f32(function),
        Element::F64 => on_f64(function),
        _ if from.is_float() || to.is_float() => None,
        _ => on_integers(function, from, to),
    };
    fast.unwrap_or_else(|| {
        for_each_thread(move |x, y, z| {
            function.evaluate(&[x, y, z].map(|bits| Scalar::from_bits(from, bits))[..arity], to).bits()
        })
    })
}

macro_rules! on_floats {
    ($name:ident, $float:ty) => {
        fn $name(function: Function) -> Option<Operation> {
            fn typed(function: impl Fn($float, $float, $float) -> $float + Send + 'static) -> Operation {
                let read = |bits| <$float>::from_bits(bits as _);
                for_each_thread(move |x, y, z| function(read(x), read(y), read(z)).to_bits().into())
            }
            Some(match function {
                Function::Add => typed(|x, y, _| x + y),
                Function::Sub => typed(|x, y, _| x - y),
                Function::Mul => typed(|x, y, _| x * y),
                Function::Div => typed(|x, y, _| x / y),
                Function::Fma => typed(<$float>::mul_add),
                _ => return None,
            })
        }
    };
}

on_floats!(on_f32, f32);
on_floats!(on_f64, f64);

fn on_integers(function: Function, from: Element, to: Element) -> Option<Operation> {
    let (value, mask) = (extension(from), u64::MAX >> (64 - to.bits()));
    Some(match function {
        Function::Add => for_each_thread(move |x, y, _| x.wrapping_add(y) & mask),
        Function::Sub => for_each_thread(move |x, y, _| x.wrapping_sub(y) & mask),
        Function::Mul => for_each_thread(move |x, y, _| x.wrapping_mul(y) & mask),
        Function::And => for_each_thread(|x, y, _| x & y),
        Function::Or => for_each_thread(|x, y, _| x | y),
        Function::Xor => for_each_thread(|x, y, _| x ^ y),
        Function::Min => for_each_thread(move |x, y, _| if value(x) < value(y) { x } else { y }),
        Function::Max => for_each_thread(move |x, y, _| if value(x) > value(y) { x } else { y }),
        Function::ShiftLeft => for_each_thread(move |x, y, _| x.unbounded_shl(y.min(64) as u32) & mask),
        Function::ShiftRightLogical => for_each_thread(|x, y, _| x.unbounded_shr(y.min(64) as u32)),
        Function::Convert => for_each_thread(move |x, _, _| value(x) as u64 & mask),
        _ => return None,
    })
}

/// How to get the value of an integer from its bits.
fn extension(element: Element) -> impl Fn(u64) -> i128 + Copy + Send {
    let sign = u64::from(element.is_signed()) << (element.bits() - 1);
    move |bits| i128::from(bits ^ sign) - i128::from(sign)
}

pub(crate) fn compare_integers(predicate: Predicate, reading: Reading, element: Element) -> Operation {
    let value = extension(reading.of(element));
    let table = [Ordering::Less, Ordering::Equal, Ordering::Greater].map(|order| predicate.holds(Some(order)));
    for_each_thread(move |x, y, _| table[(value(x).cmp(&value(y)) as isize + 1) as usize].into())
}

/// A comparison that has these outcomes for less, equal, greater and unordered.
pub(crate) fn compare_floats(table: [bool; 4], element: Element) -> Operation {
    let outcome = move |order: Option<Ordering>| table[order.map_or(3, |order| (order as isize + 1) as usize)].into();
    let value = move |bits| Scalar::from_bits(element, bits).to_f64();
    for_each_thread(move |x, y, _| outcome(value(x).partial_cmp(&value(y))))
}

pub(crate) fn select() -> Operation {
    for_each_thread(|condition, on_true, on_false| if condition != 0 { on_true } else { on_false })
}

/// The next position of a counted loop. It stops short of wrapping around.
pub(crate) fn advance(step: i64) -> Operation {
    for_each_thread(move |position, _, _| position.cast_signed().saturating_add(step).cast_unsigned())
}
