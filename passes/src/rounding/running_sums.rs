//! Turns each running sum into a scan whose total does not drift.
//!
//! ```text
//! graph.running_sum %x from %zero along 0       scan.scan %t to 1000 sequence(%row = %x) state(%total : f64) {
//!     : tensor<1000xf32>                   =>     %next = graph.add %total, (%row to f64)
//!                                                 scan.next %next emit (%next to f32) }
//! ```
//!
//! A long sum of narrower floats runs in `f64`. One of `f64`s has a second state, for the sum of its rounding errors.
//! Either way a step waits for only one addition of the step before. Both change the rounding, so they are not for
//! strict floating point.

use terrace_core::{Body, Builder, Element, Result, Scalar, Value};
use terrace_dialects::graph::{self, Add, Broadcast, Function, Predicate, RunningSum, Sub};
use terrace_dialects::shape;

use super::SHORT_CHAIN;
use crate::loops::{Accumulation, accumulate};
use crate::{Options, Pass, PassOption};

pub(crate) static EXPAND_RUNNING_SUMS: Pass =
    Pass::on_functions("expand-running-sums", "Turns running sums into scans whose totals do not drift", run)
        .with_options(&[PassOption::flag("reassociate", true, "Whether a long sum of floats may round less often")]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for sum in body.find::<RunningSum>() {
        let b = &mut Builder::before(body, sum);
        let totals = expand(b, sum, options.flag("reassociate"));
        b.replace(sum, [totals]);
    }
    Ok(())
}

fn expand(b: &mut Builder, sum: RunningSum, reassociate: bool) -> Value {
    let along = Accumulation { input: sum.input(b), dimension: sum.dimension(b), backward: sum.backward(b) };
    let (ty, init) = (b.ty(along.input), sum.init(b));
    let is_long = ty.shape()[along.dimension].get().is_none_or(|length| length > SHORT_CHAIN);
    let would_drift = reassociate && is_long && ty.element().is_float();
    if would_drift && ty.element() == Element::F64 {
        let no_error = b.constant(Scalar::float(Element::F64, -0.0));
        return accumulate(b, along, &[init, no_error], add_with_error);
    }

    let wide = if would_drift { Element::F64 } else { graph::accumulator_for(ty.element()) };
    let start = graph::convert(b, init, wide);
    accumulate(b, along, &[start], |b, state, row| {
        let term = graph::convert(b, row, wide);
        state[0] = Add::build(b, state[0], term);
        graph::convert(b, state[0], ty.element())
    })
}

/// Adds a term to a total, and what that loses to the sum of errors, which Knuth's two-sum finds exactly. Returns the
/// corrected total.
fn add_with_error(b: &mut Builder, state: &mut [Value], term: Value) -> Value {
    let (total, errors) = (state[0], state[1]);
    let next = Add::build(b, total, term);
    let from_term = Sub::build(b, next, total);
    let from_total = Sub::build(b, next, from_term);
    let lost = [Sub::build(b, total, from_total), Sub::build(b, term, from_term)];
    let error = graph::apply(b, Function::Add, &lost);
    let errors = Add::build(b, errors, error);
    state.copy_from_slice(&[next, errors]);

    // The errors are NaN once the total is infinite, and adding a zero would lose the sign of -0.
    let (zero, sizes) = (b.constant(Scalar::float(Element::F64, 0.0)), shape::sizes(b, term));
    let (magnitude, zeros) = (graph::Abs::build(b, errors), Broadcast::fill(b, zero, &sizes));
    let has_errors = graph::apply(b, Function::Compare(Predicate::Gt), &[magnitude, zeros]);
    let corrected = Add::build(b, next, errors);
    graph::Select::build(b, has_errors, corrected, next)
}
