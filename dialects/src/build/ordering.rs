//! Turns numbers into integer keys of the same order, and finds the positions that sort such keys.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Value};

use super::formula::Term;
use super::tensors::{make, move_axis};
use crate::graph::ArgSort;

/// A signed integer that orders floats from -NaN through -0 and +0 to +NaN. On such keys it gives the floats' bits.
pub fn total_order_key(x: Term) -> Term {
    let bits = x.bits();
    bits.unless(bits.lt(0), bits ^ Scalar::highest(bits.element()))
}

/// An `i32` or `i64` in the order of a real number. NaN counts as greater than any number, and the two zeros are equal.
pub fn sort_key(x: Term) -> Term {
    let element = x.element();
    let wide = if element.bits() > 32 { Element::I64 } else { Element::I32 };
    if element.is_float() {
        let key = total_order_key(x);
        key.unless(x.eq(0.0), 0).unless(x.nan(), Scalar::highest(key.element())).convert(wide)
    } else if element.is_unsigned() && element.bits() == wide.bits() {
        x.bitcast(wide) ^ Scalar::lowest(wide)
    } else {
        x.convert(wide)
    }
}

/// The `i64` positions of the `count` least [keys](sort_key) along an axis, in order. Equal keys keep their order.
pub fn least_positions(b: &mut Builder, keys: Value, axis: usize, count: &Affine) -> Result<Value> {
    let last = b.ty(keys).rank().saturating_sub(1);
    let lines = move_axis(b, keys, axis, last)?;
    let positions = make(b, ArgSort::state(lines, std::slice::from_ref(count)))?;
    move_axis(b, positions, last, axis)
}
