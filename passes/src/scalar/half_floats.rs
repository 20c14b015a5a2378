//! Replaces `f16` and `bf16` scalars and vectors by their bits, for targets that have no such types.
//!
//! Each op widens its operands to `f32`, computes there and rounds back, which is what it means anyway. Buffers keep
//! their types. Tensors and reductions of these types must be gone, and all arithmetic must be in `graph`.
//!
//! ```text
//! %x = buffer.load %in[] : memref<bf16>    =>    %x = buffer.load %in[] : memref<bf16> as ui16
//! %y = graph.convert %x : bf16 to f32            %low = graph.convert %x : ui16 to i32
//!                                                %high = graph.shift_left %low, %sixteen : i32
//!                                                %y = graph.bitcast %high : i32 to f32
//! ```

use terrace_core::{Body, Element, Op, Result, Traits, Type, Value};
use terrace_dialects::build::formula::{Term, expand};
use terrace_dialects::graph::{self, Function};

use super::retype::{constant, reinterpret, retype};
use crate::{Options, Pass, stages};

pub(crate) static EXPAND_HALF_FLOATS: Pass =
    Pass::on_functions("expand-half-floats", "Replaces f16 and bf16 scalars and vectors by their bits", run)
        .takes(&stages::SCHEDULED);

/// The most lanes that still fit a 128-bit register once they are widened. Every backend has those.
const MAX_LANES: usize = 4;
const SIGN: i64 = 0x8000;
/// How many more bits the fraction of an `f32` has than that of an `f16`.
const EXTRA_FRACTION: i64 = 13;
/// How much greater the exponent bias of an `f32` is than that of an `f16`.
const EXTRA_BIAS: i64 = 112;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let ops = body.walk();
    let defines_half = |op| defined_by(body, op).any(|value| is_half_in_registers(body.ty(value)));
    if !defines_half(body.root()) && !ops.iter().copied().any(defines_half) {
        return Ok(());
    }
    for op in ops {
        if body.operands(op).iter().copied().chain(defined_by(body, op)).any(|it| is_half_in_registers(body.ty(it))) {
            expand_op(body, op)?;
        }
    }
    retype(body, |element| if element.is_half() { Element::U16 } else { element });
    Ok(())
}

fn is_half_in_registers(ty: Type) -> bool {
    (ty.is_scalar() || ty.is_vector()) && ty.element().is_half()
}

/// An op's results, and the arguments of its regions.
fn defined_by(body: &Body, op: Op) -> impl Iterator<Item = Value> {
    body.results(op).iter().chain(body.blocks(op).iter().flat_map(|&block| body.arguments(block))).copied()
}

/// Expands an op that touches halves. One that only moves them stays, since it moves their bits as well.
fn expand_op(body: &mut Body, op: Op) -> Result<()> {
    if let Some(value) = constant(body, op) {
        let bits = reinterpret(&value, Element::U16);
        let is_opaque = body.is::<graph::OpaqueConstant>(op);
        body.mutate(op, if is_opaque { graph::OpaqueConstant::state(bits) } else { graph::Constant::state(bits) });
        return Ok(());
    }
    match graph::function(body, op) {
        Some(Function::Select | Function::Bitcast) => {}
        Some(function) => {
            let to = body.ty(body.result(op)).element();
            expand(body, op, |operands| compute(function, operands, to));
        }
        None if body.has(op, Traits::ELEMENTWISE) => {
            let error = body.error(op, format!("cannot expand the half-precision values of `{}`", body.name(op)));
            return Err(error.with_note("arithmetic must be in `graph` ops"));
        }
        None => {}
    }
    Ok(())
}

fn compute<'a>(function: Function, operands: &[Term<'a>], to: Element) -> Term<'a> {
    let bits = |position: usize| operands[position].bitcast(Element::U16);
    match function {
        Function::Neg => (bits(0) ^ SIGN).bitcast(to),
        Function::Abs => (bits(0) & !SIGN).bitcast(to),
        Function::CopySign => ((bits(0) & !SIGN) | (bits(1) & SIGN)).bitcast(to),
        _ if operands[0].lane_count() > MAX_LANES => {
            let lane = |lane| compute(function, &operands.iter().map(|x| x.lane(lane)).collect::<Vec<_>>(), to);
            Term::from_lanes(&(0..operands[0].lane_count()).map(lane).collect::<Vec<_>>())
        }
        Function::Convert => narrow(widen(operands[0]), to),
        _ => {
            let wide: Vec<_> = operands.iter().copied().map(widen).collect();
            narrow(wide[0].apply(function, &wide[1..]), to)
        }
    }
}

/// A half as an `f32`, and anything else as it is.
fn widen(x: Term) -> Term {
    if !x.element().is_half() {
        return x;
    }
    let bits = x.bitcast(Element::U16).convert(Element::I32);
    if x.element() == Element::BF16 {
        return (bits << 16).bitcast(Element::F32);
    }
    // Multiplying corrects the bias and normalizes subnormals. The top exponent has to stay the top one.
    let magnitude = ((bits & (SIGN - 1)) << EXTRA_FRACTION).bitcast(Element::F32) * (1_u128 << EXTRA_BIAS) as f64;
    let finite = magnitude.bits();
    let magnitude = finite.unless(magnitude.ge(65536.0), finite | i64::from(f32::INFINITY.to_bits()));
    (magnitude | ((bits & SIGN) << 16)).bitcast(Element::F32)
}

/// Converts what is not a half to any type.
fn narrow(x: Term, to: Element) -> Term {
    if !to.is_half() {
        return x.convert(to);
    }
    let x = if x.element() == Element::F64 { round_to_odd(x) } else { x.convert(Element::F32) };
    let bits = if to == Element::BF16 { shift_rounding(x.bits(), 16) } else { f16_bits(x) };
    let quiet_nan = if to == Element::BF16 { 0x7FC0 } else { 0x7E00 };
    bits.only_if(x.eq(x), quiet_nan).convert(Element::U16).bitcast(to)
}

fn f16_bits(x: Term) -> Term {
    let magnitude = x.abs().min(65536.0);
    let normal = shift_rounding(magnitude.bits() - (EXTRA_BIAS << 23), EXTRA_FRACTION);
    // The last bit of 0.5 is worth as much as that of a subnormal, so the addition does the rounding.
    let subnormal = (magnitude + 0.5).bits() - i64::from(0.5_f32.to_bits());
    normal.unless(magnitude.lt(1.0 / 16384.0), subnormal) | ((x.bits() >> 16) & SIGN)
}

/// Shifts right, rounding to nearest with ties to even.
fn shift_rounding(bits: Term, count: i64) -> Term {
    (bits + ((1 << (count - 1)) - 1) + ((bits >> count) & 1)) >> count
}

/// Narrows an `f64` to an `f32` whose last bit says whether anything was cut off. Rounding that again, to fewer bits,
/// is the same as rounding once.
fn round_to_odd(x: Term) -> Term {
    let nearest = x.convert(Element::F32);
    let (bits, rounded) = (nearest.bits(), nearest.convert(Element::F64));
    let truncated = bits.unless(rounded.abs().gt(x.abs()), bits - 1);
    (truncated | 1).unless(rounded.eq(x), bits).bitcast(Element::F32)
}
