//! Recognizes what JAX's expansions of special functions do to the bits of floats, so that those have derivatives.

use crate::graph::{self, Broadcast, Function};
use terrace_core::{Body, Element, Scalar, Value};

/// The float whose bits a value is.
fn float_behind(body: &Body, bits: Value) -> Option<Value> {
    match graph::application(body, bits)? {
        (Function::Bitcast, &[float]) if body.ty(float).element().is_float() => Some(float),
        _ => None,
    }
}

/// The two operands of `bits & mask`, where the mask is one number.
fn masked(body: &Body, value: Value) -> Option<(Value, Scalar)> {
    let (Function::And, &[lhs, rhs]) = graph::application(body, value)? else { return None };
    let number = |mask: Value| body.splat_value(body.producer::<Broadcast>(mask).map_or(mask, |it| it.input(body)));
    number(rhs).map(|mask| (lhs, mask)).or_else(|| Some((rhs, number(lhs)?)))
}

/// Whether the float of type `element` that has these bits is a step function, like `floor`, of what they came from:
/// it is another float with its lowest bits cleared, or it has no mantissa at all.
pub fn is_step(body: &Body, bits: Value, element: Element) -> bool {
    let Some((whole, mask)) = masked(body, bits) else { return false };
    let cleared = mask.bits().trailing_zeros();
    let keeps_all_above = mask.bits().count_ones() + cleared == element.bits();
    let is_truncation = cleared > 0 && keeps_all_above && float_behind(body, whole).is_some();
    let mantissa_bits = Scalar::highest(element).bits().trailing_zeros();
    is_truncation || cleared >= mantissa_bits
}

/// The `float` and the `sign` in `bitcast(float) ^ sign`, where `sign` can have no bit set but the highest.
pub fn sign_flip(body: &Body, bits: Value) -> Option<[Value; 2]> {
    let (Function::Xor, &[own, sign]) = graph::application(body, bits)? else { return None };
    let (_, mask) = masked(body, sign)?;
    let is_sign_bit = mask.bits() == 1 << (mask.element().bits() - 1);
    is_sign_bit.then_some([float_behind(body, own)?, sign])
}
