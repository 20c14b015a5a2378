//! Chooses the slope of `abs` at zero.
//!
//! A smooth function is often written as `select(x < 0, g(|x|), h(|x|))`, as JAX writes `erfc`. Zero then belongs to one
//! side, and only that side's slope of `|x|` gives the derivative of the whole.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Op, Value};
use terrace_dialects::graph::{self, Compare, Predicate, Select};

/// The most values that are followed from a magnitude. A guard, which keeps a derivative linear in the size of the
/// program.
const MAX_VALUES: usize = 1024;

/// The slope of an `abs` at zero: 1 or -1 if a choice by its operand's sign depends on it, and otherwise 0.
pub(super) fn slope_at_zero(body: &Body, abs: Op) -> f64 {
    let x = body.operands(abs)[0];
    if !body.users(x).any(|user| body.cast(user).and_then(|compare| side_of_zero(body, compare, x)).is_some()) {
        return 0.0;
    }
    let (mut pending, mut seen) = (vec![body.result(abs)], FxHashSet::default());
    while let Some(value) = pending.pop().filter(|_| seen.len() < MAX_VALUES) {
        for user in body.users(value) {
            let test = body.cast::<Select>(user).and_then(|select| body.producer(select.condition(body)));
            if let Some(side) = test.and_then(|compare| side_of_zero(body, compare, x)) {
                return side;
            }
            pending.extend(body.results(user).iter().filter(|&&result| seen.insert(result)));
        }
    }
    0.0
}

/// If a comparison tests the sign of `x`, the sign of the numbers that it treats as it does zero.
fn side_of_zero(body: &Body, compare: Compare, x: Value) -> Option<f64> {
    let side = match compare.predicate(body) {
        Predicate::Lt | Predicate::Ge => 1.0,
        Predicate::Gt | Predicate::Le => -1.0,
        _ => return None,
    };
    let (lhs, rhs) = (compare.lhs(body), compare.rhs(body));
    let is_zero = |value| graph::uniform(body, value).is_some_and(|number| number.to_f64() == 0.0);
    if lhs == x && is_zero(rhs) { Some(side) } else { (rhs == x && is_zero(lhs)).then_some(-side) }
}
