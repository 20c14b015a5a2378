//! `arith`, `math` and `index`, on scalars and tensors. Their flags only permit more, so they are ignored.

use terrace_core::{Builder, Context, Element, Result, Scalar, Value, bail, ensure};
use terrace_dialects::arith::{CmpF, FloatPredicate, IntegerPredicate, Meaning, Reading};
use terrace_dialects::build::Elementary;
use terrace_dialects::graph::{self, Function, Predicate, apply};

use super::build::{make, spread_like};
use super::{Importer, Rule, unspecified};
use crate::tree::Node;

/// The ops of `index`, and those of `arith` that do the same.
#[rustfmt::skip]
const SYNONYMS: &[(&str, &str)] = &[
    ("add", "addi"), ("sub", "subi"), ("mul", "muli"), ("divs", "divsi"), ("divu", "divui"), ("rems", "remsi"),
    ("remu", "remui"), ("maxs", "maxsi"), ("maxu", "maxui"), ("mins", "minsi"), ("minu", "minui"), ("and", "andi"),
    ("or", "ori"), ("xor", "xori"), ("shl", "shli"), ("shrs", "shrsi"), ("shru", "shrui"), ("casts", "index_cast"),
    ("castu", "index_castui"),
];

pub(super) fn rule(context: &Context, name: &str) -> Option<Rule> {
    Some(match name {
        _ if meaning(context, name).is_some() => primitive,
        _ if Elementary::from_name(name.strip_prefix("math.").unwrap_or_default()).is_some() => elementary,
        "arith.constant" | "index.constant" | "index.bool.constant" => constant,
        "ub.poison" => |_, b, node, _| Ok(vec![unspecified(b, node.ty())]),
        "builtin.unrealized_conversion_cast" => change_signedness,
        "arith.cmpi" | "index.cmp" => compare_integers,
        "arith.cmpf" => |_, b, node, x| {
            Ok(vec![make(b, CmpF::state(x[0], x[1], FloatPredicate::ALL[node.int("predicate") as usize]))?])
        },
        "arith.select" => select,
        "arith.floordivsi" | "index.floordivs" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Signed, false)]),
        "arith.ceildivsi" | "index.ceildivs" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Signed, true)]),
        "arith.ceildivui" | "index.ceildivu" => |_, b, _, x| Ok(vec![divide(b, x, Reading::Unsigned, true)]),
        "arith.maxnumf" => |_, b, _, x| Ok(vec![ignoring_nan(b, Function::Max, x[0], x[1])]),
        "arith.minnumf" => |_, b, _, x| Ok(vec![ignoring_nan(b, Function::Min, x[0], x[1])]),
        "arith.addui_extended" => add_with_carry,
        "arith.mulsi_extended" => |_, b, _, x| multiply_fully(b, x, Reading::Signed),
        "arith.mului_extended" => |_, b, _, x| multiply_fully(b, x, Reading::Unsigned),
        "math.ipowi" => |_, b, node, x| Ok(vec![compute(b, Function::Pow, x, Reading::Signed, node.ty().element())]),
        "math.fpowi" => integer_power,
        "math.cttz" => trailing_zeros,
        "math.sincos" => |_, b, _, x| Ok([Function::Sin, Function::Cos].map(|function| apply(b, function, x)).into()),
        "math.clampf" => |_, b, _, x| {
            let capped = apply(b, Function::Min, &[x[0], x[2]]);
            Ok(vec![apply(b, Function::Max, &[capped, x[1]])])
        },
        "math.isnan" => |_, b, _, x| Ok(vec![compare(b, Predicate::Ne, x[0], x[0])]),
        "math.isinf" => |_, b, _, x| Ok(vec![magnitude_is(b, x[0], Predicate::Eq, f64::INFINITY)]),
        "math.isfinite" => |_, b, _, x| Ok(vec![magnitude_is(b, x[0], Predicate::Lt, f64::INFINITY)]),
        "math.isnormal" => is_normal,
        _ => return None,
    })
}

/// The meaning of an op that Terrace's own `arith` or `math` has.
fn meaning(context: &Context, name: &str) -> Option<Meaning> {
    let synonym = SYNONYMS.iter().find(|(index, _)| name.strip_prefix("index.") == Some(index));
    context.interface(synonym.map_or_else(|| context.op(name), |(_, arith)| context.op(&format!("arith.{arith}")))?)
}

fn constant(_: &mut Importer, b: &mut Builder, node: &Node, _: &[Value]) -> Result<Vec<Value>> {
    match node.attributes.get("value").filter(|value| value.ty().is_some()) {
        Some(value) => Ok(vec![b.constant(value.clone())]),
        None => bail!("its value must be a number or a tensor"),
    }
}

fn primitive(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    ensure!(node.int("roundingmode") == 0, "it can only round to nearest, with ties to even");
    let Some(meaning) = meaning(b.context(), &node.name) else { bail!("it has no meaning") };
    let (mut operands, to) = (operands.to_vec(), node.ty().element());
    Ok(vec![match meaning.function {
        Function::Bitcast => graph::bitcast(b, operands[0], to),
        Function::Convert => {
            let read = read_as(b, operands[0], meaning.operands, Function::Convert);
            let converted =
                graph::convert(b, read, if to == Element::I1 { Element::I8 } else { meaning.result.of(to) });
            write_as(b, converted, to)
        }
        Function::LeadingZeros if to == Element::I1 => apply(b, Function::Not, &operands),
        function => {
            // `index::expand` looks for a constant factor on the right.
            if function == Function::Mul && b.constant_value(operands[0]).is_some() {
                operands.reverse();
            }
            compute(b, function, &operands, meaning.operands, to)
        }
    }])
}

fn compute(b: &mut Builder, function: Function, operands: &[Value], reading: Reading, to: Element) -> Value {
    let operands: Vec<_> = operands.iter().map(|&operand| read_as(b, operand, reading, function)).collect();
    let result = apply(b, function, &operands);
    write_as(b, result, to)
}

/// A signless operand in the type on which `function` has upstream's meaning. To upstream, `i1` is a number too.
fn read_as(b: &mut Builder, operand: Value, reading: Reading, function: Function) -> Value {
    let element = b.ty(operand).element();
    if element != Element::I1 || (function.accepts(element) && reading != Reading::Signed) {
        return graph::bitcast(b, operand, reading.of(element));
    }
    let wide = graph::convert(b, operand, Element::I8);
    if reading == Reading::Signed { apply(b, Function::Neg, &[wide]) } else { wide }
}

/// A result of [`read_as`]'s types as a signless one.
fn write_as(b: &mut Builder, result: Value, to: Element) -> Value {
    if to != Element::I1 || b.ty(result).element() == to {
        return graph::bitcast(b, result, to);
    }
    let one = integer(b, result, 1);
    let lowest_bit = apply(b, Function::And, &[result, one]);
    graph::convert(b, lowest_bit, to)
}

/// A constant of the type of another value.
fn integer(b: &mut Builder, like: Value, number: i64) -> Value {
    let element = b.ty(like).element();
    let constant = b.constant(Scalar::int(element, number));
    spread_like(b, constant, like)
}

fn compare(b: &mut Builder, predicate: Predicate, lhs: Value, rhs: Value) -> Value {
    apply(b, Function::Compare(predicate), &[lhs, rhs])
}

fn compare_integers(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let is_named = |predicate: &&IntegerPredicate| node.text("pred").ends_with(&format!(" {}>", predicate.keyword()));
    let numbered = &IntegerPredicate::ALL[node.int("predicate") as usize];
    let (predicate, reading) = IntegerPredicate::ALL.iter().find(is_named).unwrap_or(numbered).meaning();
    Ok(vec![compute(b, Function::Compare(predicate), operands, reading, Element::I1)])
}

fn select(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    ensure!(!node.ty().is_memref(), "it cannot choose between buffers");
    let condition = spread_like(b, operands[0], operands[1]);
    Ok(vec![apply(b, Function::Select, &[condition, operands[1], operands[2]])])
}

/// Frontends cast between signless and unsigned integers with this. The caller gives the result its type.
fn change_signedness(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let signless =
        |ty: terrace_core::Type| ty.try_element().filter(|it| !it.is_float()).map(|it| ty.with_element(it.to_signed()));
    let is_such = operands.len() == 1 && node.results.len() == 1 && signless(node.ty()).is_some();
    ensure!(is_such && signless(node.ty()) == signless(b.ty(operands[0])), "it can only change signedness");
    Ok(operands.to_vec())
}

/// A quotient that is rounded up or down.
pub(super) fn divide(b: &mut Builder, operands: &[Value], reading: Reading, rounds_up: bool) -> Value {
    let [x, y] = [operands[0], operands[1]].map(|operand| read_as(b, operand, reading, Function::Div));
    let [quotient, remainder] = [Function::Div, Function::Rem].map(|function| apply(b, function, &[x, y]));
    let zero = integer(b, x, 0);
    let is_inexact = compare(b, Predicate::Ne, remainder, zero);
    let [x_is_negative, y_is_negative] = [x, y].map(|operand| compare(b, Predicate::Lt, operand, zero));
    // The quotient was rounded toward zero.
    let is_on_that_side =
        compare(b, if rounds_up { Predicate::Eq } else { Predicate::Ne }, x_is_negative, y_is_negative);
    let is_off = apply(b, Function::And, &[is_inexact, is_on_that_side]);
    let (element, to) = (b.ty(x).element(), b.ty(operands[0]).element());
    let correction = graph::convert(b, is_off, element);
    let rounded = apply(b, if rounds_up { Function::Add } else { Function::Sub }, &[quotient, correction]);
    write_as(b, rounded, to)
}

fn ignoring_nan(b: &mut Builder, function: Function, x: Value, y: Value) -> Value {
    let operands = [(x, y), (y, x)].map(|(operand, other)| {
        let is_nan = compare(b, Predicate::Ne, operand, operand);
        apply(b, Function::Select, &[is_nan, other, operand])
    });
    apply(b, function, &operands)
}

fn add_with_carry(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let sum = compute(b, Function::Add, operands, Reading::Signless, node.ty().element());
    let carry = compute(b, Function::Compare(Predicate::Lt), &[sum, operands[0]], Reading::Unsigned, Element::I1);
    Ok(vec![sum, carry])
}

/// The low and the high half of a product, by long multiplication of the operands' halves.
fn multiply_fully(b: &mut Builder, operands: &[Value], reading: Reading) -> Result<Vec<Value>> {
    use Function::{Add, And, Mul, ShiftRightArithmetic, ShiftRightLogical, Sub};
    let (x, y, bits) = (operands[0], operands[1], i64::from(b.ty(operands[0]).element().bits()));
    ensure!(bits > 1, "it is not supported on i1");
    let [half, mask, top] = [bits / 2, (1 << (bits / 2)) - 1, bits - 1].map(|number| integer(b, x, number));
    let mut op = |function, lhs, rhs| apply(b, function, &[lhs, rhs]);
    let [[x_low, x_high], [y_low, y_high]] = [x, y].map(|it| [op(And, it, mask), op(ShiftRightLogical, it, half)]);
    let [lowest, first, second, highest] =
        [(x_low, y_low), (x_high, y_low), (x_low, y_high), (x_high, y_high)].map(|(lhs, rhs)| op(Mul, lhs, rhs));
    let carried = op(ShiftRightLogical, lowest, half);
    let first = op(Add, first, carried);
    let kept = op(And, first, mask);
    let second = op(Add, second, kept);
    let mut high = highest;
    for middle in [first, second] {
        let carried = op(ShiftRightLogical, middle, half);
        high = op(Add, high, carried);
    }
    // A negative operand was read as 2^bits too large.
    for (operand, other) in [(x, y), (y, x)].into_iter().filter(|_| reading == Reading::Signed) {
        let sign = op(ShiftRightArithmetic, operand, top);
        let excess = op(And, sign, other);
        high = op(Sub, high, excess);
    }
    Ok(vec![op(Mul, x, y), high])
}

/// It is made in `f64`, where an exponent of 32 bits stays odd or even.
fn integer_power(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let exponent = read_as(b, operands[1], Reading::Signed, Function::Convert);
    let wide = [operands[0], exponent].map(|operand| graph::convert(b, operand, Element::F64));
    let power = apply(b, Function::Pow, &wide);
    Ok(vec![graph::convert(b, power, node.ty().element())])
}

fn trailing_zeros(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let x = read_as(b, operands[0], Reading::Signless, Function::Popcount);
    let one = integer(b, x, 1);
    let below = [apply(b, Function::Sub, &[x, one]), apply(b, Function::Not, &[x])];
    let mut zeros = apply(b, Function::And, &below);
    if node.ty().element() != Element::I1 {
        zeros = apply(b, Function::Popcount, &[zeros]);
    }
    Ok(vec![write_as(b, zeros, node.ty().element())])
}

fn elementary(_: &mut Importer, b: &mut Builder, node: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let function = node.name.strip_prefix("math.").and_then(Elementary::from_name);
    Ok(Vec::from_iter(function.map(|function| function.build(b, operands[0]))))
}

fn magnitude_is(b: &mut Builder, x: Value, predicate: Predicate, bound: f64) -> Value {
    let element = b.ty(x).element();
    let (magnitude, bound) = (apply(b, Function::Abs, &[x]), b.constant(Scalar::float(element, bound)));
    let bound = spread_like(b, bound, x);
    compare(b, predicate, magnitude, bound)
}

fn is_normal(_: &mut Importer, b: &mut Builder, _: &Node, operands: &[Value]) -> Result<Vec<Value>> {
    let least = match b.ty(operands[0]).element() {
        Element::F16 => 0.5_f64.powi(14),
        Element::F64 => f64::MIN_POSITIVE,
        _ => f32::MIN_POSITIVE.into(),
    };
    let bounds = [(Predicate::Ge, least), (Predicate::Lt, f64::INFINITY)];
    let holds = bounds.map(|(predicate, bound)| magnitude_is(b, operands[0], predicate, bound));
    Ok(vec![apply(b, Function::And, &holds)])
}
