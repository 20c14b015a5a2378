//! Conversions and bitcasts.

use terrace_core::{Body, Element, OpType, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::graph::{self, Bitcast, Broadcast, Convert, Function, Iota, Reshape};
use terrace_dialects::ranges::{Interval, Ranges};

/// The most ops that a counter is made of. A guard on compile time.
const MAX_COUNTER_OPS: usize = 32;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(same_type::<Convert>).add(convert_chain).add(narrow_counter);
    patterns.add(same_type::<Bitcast>).add(bitcast_chain);
}

/// A cast to the type that a value has is that value.
fn same_type<T: OpType>(cast: T, r: &mut Rewriter) -> Option<Rewritten> {
    let x = r.operands(cast.into())[0];
    (r.ty(x) == r.ty(r.result(cast))).then(|| r.replace(cast, [x]))
}

/// Two bitcasts are one.
fn bitcast_chain(outer: Bitcast, r: &mut Rewriter) -> Option<Rewritten> {
    let (x, to) = (r.producer::<Bitcast>(outer.operand(r))?.operand(r), r.ty(outer.result(r)).element());
    let direct = graph::bitcast(r, x, to);
    Some(r.replace(outer, [direct]))
}

/// Two conversions are one, if the first loses nothing that the second keeps.
fn convert_chain(outer: Convert, r: &mut Rewriter) -> Option<Rewritten> {
    let x = r.producer::<Convert>(outer.operand(r))?.operand(r);
    let [from, through, to] = [x, outer.operand(r), outer.result(r)].map(|value| r.ty(value).element());
    // A float saturates where an integer wraps, and they round to the half types differently.
    let is_exact = holds(through, from) && (from.is_float() == through.is_float() || holds(to, from));
    let wraps = |element: Element| !element.is_float() && element != Element::I1;
    let keeps_low_bits = [from, through, to].into_iter().all(wraps) && to.bits() <= through.bits();
    (is_exact || keeps_low_bits || Ranges::trusting_assertions().fits_in(r, x, through)).then(|| {
        let direct = graph::convert(r, x, to);
        r.replace(outer, [direct])
    })
}

/// The low bits of sums and products of positions need only the low bits of those. Random bits start from such counters
/// of 64 bits, which would halve the lanes of their whole loop.
fn narrow_counter(convert: Convert, r: &mut Rewriter) -> Option<Rewritten> {
    let (wide, to) = (convert.operand(r), r.ty(convert.result(r)).element());
    let from = r.ty(wide).element();
    let truncates = from.is_integer() && to.is_integer() && (2..from.bits()).contains(&to.bits());
    if !truncates || !r.ty(wide).is_tensor() || !is_counter(r, wide) {
        return None;
    }
    let (op, ty) = (r.definer(wide)?, r.ty(convert.result(r)));
    let narrow = r.reapply(op, ty, |b, operand| graph::convert(b, operand, to));
    Some(r.replace(convert, [narrow]))
}

/// Whether a tensor of static shape is made of positions and numbers, by sums and products.
fn is_counter(body: &Body, tensor: Value) -> bool {
    let mut pending = vec![tensor];
    for _ in 0..MAX_COUNTER_OPS {
        let Some(op) = pending.pop().and_then(|value| body.definer(value)) else { return false };
        let is_arithmetic = matches!(graph::function(body, op), Some(Function::Add | Function::Sub | Function::Mul));
        let counts = is_arithmetic || body.is::<Iota>(op) || body.is::<Broadcast>(op) || body.is::<Reshape>(op);
        if !counts || !body.ty(body.result(op)).is_static() {
            return false;
        }
        pending.extend(body.operands(op).iter().filter(|&&operand| body.splat_value(operand).is_none()));
        if pending.is_empty() {
            return true;
        }
    }
    false
}

/// Whether every number of type `narrow` is one of type `wide`.
fn holds(wide: Element, narrow: Element) -> bool {
    match (significant_bits(wide), narrow.is_float()) {
        (Some(_), true) => wide == narrow || wide.bits() > narrow.bits(),
        (Some(bits), false) => narrow.bits() <= bits,
        (None, true) => false,
        (None, false) => Interval::of_type(narrow).fits(wide),
    }
}

/// The precision of a floating-point type.
fn significant_bits(element: Element) -> Option<u32> {
    match element {
        Element::BF16 => Some(8),
        Element::F16 => Some(11),
        Element::F32 => Some(f32::MANTISSA_DIGITS),
        Element::F64 => Some(f64::MANTISSA_DIGITS),
        _ => None,
    }
}
