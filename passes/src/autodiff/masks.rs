//! Keeps the side of a select that is not chosen out of the gradient.
//!
//! That side's cotangent is zero, but its partial derivatives may be infinite or NaN, and so would their product be.
//! So a cotangent of the form `select(mask, d, 0)` keeps that form through elementwise ops and sums: the product is
//! made with `d`, and masked afterwards.

use terrace_core::{Body, Builder, Value};
use terrace_dialects::graph::{self, Function, float_like};

use crate::branches::are_opposite;

/// The mask and the values of `select(mask, values, 0)`.
pub(super) fn split(body: &Body, value: Value) -> Option<(Value, Value)> {
    let (Function::Select, &[mask, values, other]) = graph::application(body, value)? else { return None };
    (graph::uniform(body, other)?.bits() == 0).then_some((mask, values))
}

/// `values` where a mask is true, and zero elsewhere.
pub(super) fn masked(b: &mut Builder, mask: Value, values: Value) -> Value {
    let (mask, values) = match split(b, values) {
        Some((inner, values)) => (graph::apply(b, Function::And, &[mask, inner]), values),
        None => (mask, values),
    };
    let zeros = float_like(b, values, 0.0);
    graph::apply(b, Function::Select, &[mask, values, zeros])
}

/// The sum of two derivatives, which is masked if both are.
pub(super) fn add(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
    let (mask, terms) = match (split(b, lhs), split(b, rhs)) {
        (Some((left, lhs)), Some((right, rhs))) if left == right => (left, [lhs, rhs]),
        (Some((left, lhs)), Some((right, rhs))) if are_opposite(b, left, right) == Some(true) => {
            // Both sides of one select: the sum has no zeros to keep.
            return if lhs == rhs { lhs } else { graph::apply(b, Function::Select, &[left, lhs, rhs]) };
        }
        (Some((left, _)), Some((right, _))) => (graph::apply(b, Function::Or, &[left, right]), [lhs, rhs]),
        _ => return graph::apply(b, Function::Add, &[lhs, rhs]),
    };
    let sum = graph::apply(b, Function::Add, &terms);
    masked(b, mask, sum)
}
