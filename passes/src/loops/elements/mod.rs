//! Turns the loops that a program writes element by element into nests, which later passes vectorize and share out.
//!
//! ```text
//!                                       %end = min(%n, %size)
//! scan.for %i = 0 to %n {               structured.nest (%i < %end) { store f(load %x[%i]), %y[%i] }
//!   scan.assert %i < %size         =>   scan.for %i = %end to %n {
//!   store f(load %x[%i]), %y[%i]          scan.assert %i < %size
//! }                                       store f(load %x[%i]), %y[%i] }
//! ```
//!
//! 1. `interior` splits a loop's range. In the middle part every check, clamp and test of the position has a known outcome,
//!    which `assumptions` works out. The steps on either side run as written, so an error comes at the same step.
//! 2. `plan` finds the loops whose steps touch different elements, and whose states are all `reductions`.
//! 3. `build` makes their nests. In the other loops, `carry` passes a stored element straight to the next step.
//!
//! Results keep their bits: a sum of floats keeps its order, and is vectorized only across the loops around it.

mod assumptions;
mod build;
mod carry;
mod interior;
mod plan;
mod reductions;

use rustc_hash::FxHashSet;
use terrace_core::{Block, Body, Op, Result, Traits};
use terrace_dialects::scan::{Assert, For, If, Parallel};
use terrace_dialects::structured::Nest;

use self::plan::Plan;
use crate::support::Access;
use crate::{Options, Pass, PassOption, stages};

// The default is an estimate: a shorter loop fills no wide vector, and is often unrolled.
pub(crate) static RAISE_ELEMENT_LOOPS: Pass = Pass::on_functions(
    "raise-element-loops",
    "Takes the checks out of loops over elements, and turns those with independent steps into nests",
    run,
)
.takes(&stages::BUFFERS)
.with_options(&[PassOption::int("min-steps", 8, 0..=i64::MAX, "The fewest steps of a loop that is changed")]);

/// The most ops in a loop that may be copied. A guard on compile time.
const MAX_OPS: usize = 256;

/// The loads and stores that are in range at every step, whether or not the branches around them are taken.
type InRange = FxHashSet<Op>;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let mut in_range = InRange::default();
    let mut pending: Vec<Block> = body.entry().into_iter().collect();
    while let Some(block) = pending.pop() {
        for op in body.op_list(block) {
            if body.is_erased(op) || body.is::<Nest>(op) || body.is::<Parallel>(op) {
                continue;
            }
            if let Some(repeat) =
                body.cast::<For>(op).filter(|&repeat| is_element_loop(body, repeat, options.int("min-steps")))
            {
                interior::isolate(body, repeat, &mut in_range);
                if let Some(plan) = Plan::of(body, repeat, &in_range) {
                    build::replace_loop(body, &plan);
                    continue;
                }
                carry::carry_last_stores(body, repeat);
            }
            pending.extend(body.blocks(op));
        }
    }
    Ok(())
}

/// Whether a loop is long enough, and does nothing but compute on scalars, load them, store them and check.
fn is_element_loop(body: &Body, repeat: For, min_steps: i64) -> bool {
    let is_plain = |&op: &Op| {
        let is_control = body.is::<For>(op) || body.is::<If>(op) || body.has(op, Traits::TERMINATOR);
        let is_arithmetic = body.blocks(op).is_empty() && body.is_pure(op);
        let mut values = body.operands(op).iter().chain(body.results(op));
        // A load may read the bits of an element as another type.
        let is_plain_access =
            Access::of(body, op).is_some_and(|it| body.ty(it.value(body)) == body.ty(it.buffer).element().into());
        (is_control || is_arithmetic || body.is::<Assert>(op) || is_plain_access)
            && !values.any(|&value| body.ty(value).is_vector())
    };
    if repeat.step(body) != 1 || repeat.trip_count(body).is_some_and(|steps| steps < min_steps) {
        return false;
    }
    let ops = body.nested(repeat.op());
    let has_scalar_state = body.results(repeat.op()).iter().all(|&result| body.ty(result).is_scalar());
    has_scalar_state && ops.len() <= MAX_OPS && ops.iter().all(is_plain)
}
