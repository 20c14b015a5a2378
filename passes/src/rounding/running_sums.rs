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
use terrace_dialects::build::formula::{Operand, formulas};
use terrace_dialects::graph::{self, Add, RunningSum};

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
    let results = formulas(b, [state[0], state[1], term], |[total, errors, term]| {
        let next = total + term;
        let from_term = next - total;
        let from_total = next - from_term;
        let errors = errors + ((total - from_total) + (term - from_term));
        // The errors are NaN once the total is infinite, and adding a zero would lose the sign of -0.
        let has_errors = errors.abs().gt(0.0.beside(term));
        vec![next, errors, next.unless(has_errors, next + errors)]
    });
    state.copy_from_slice(&results[..2]);
    results[2]
}
