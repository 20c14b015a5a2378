//! Replaces a short scan by a copy of its body for each step. A scan of one step always goes, in `canonicalize`.
//!
//! It is legal when the scan has nothing of its own to check: its sequences are long enough, and its states and rows
//! have static shapes.
//!
//! ```text
//! %r = scan.scan %t to 2 sequence(%x = %xs) state(%s = %a) {       %b = f(%a, %xs[0])
//!   scan.next f(%s, %x)                                        =>  %r = f(%b, %xs[1])
//! }
//! ```

use terrace_core::{Block, Body, Builder, Op, Result, Rewriter, Rewritten, Traits, Value};
use terrace_dialects::graph::{self, Broadcast, Concatenate, Extract, Function, Reshape, Scatter, Slice, Update};
use terrace_dialects::scan::{Parts, Scan, State};
use terrace_dialects::shape;

use super::rows;
use crate::cost;
use crate::{Options, Pass, PassOption};

// The defaults are estimates. Beyond `max-work`, a loop's own instructions are a small part of it. `max-ops` leaves 80
// ops for each of eight steps.
pub(crate) static UNROLL_SCANS: Pass = Pass::on_functions("unroll-scans", "Unrolls short scans in full", run)
    .with_options(&[
        PassOption::int("max-work", 64, 0..=1 << 16, "The most simple instructions that a scan may become"),
        PassOption::int(
            "max-ops",
            MAX_OPS,
            0..=1 << 16,
            "The most ops that a scan of elementwise steps may become, to fuse",
        ),
    ]);

const MAX_OPS: i64 = 640;
/// The most elements in a state that may stay in registers. An estimate: 16 of the widest vectors of `f64`.
const IN_REGISTERS: i64 = 128;
/// The most elements in a state that is as cheap to pass through memory as to keep in registers. An estimate: it stays
/// in the L1 cache.
const SMALL_STATE: i64 = 1024;
/// The most steps that are unrolled so that they fuse. An estimate: enough for the five groups of rounds in Threefry.
const FEW_STEPS: i64 = 8;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    for scan in body.find::<Scan>().into_iter().rev() {
        let parts = scan.parts(body);
        if let Some(steps @ 1..) = parts.steps.as_ref().and_then(|steps| steps.as_constant())
            && parts.stop.is_none()
            && (cost::step_work(body, scan).is_some_and(|work| work.saturating_mul(steps) <= options.int("max-work"))
                || ((is_better_fused(body, scan) || indexes_small_state(body, scan, steps))
                    && size(body, scan).saturating_mul(steps) <= options.int("max-ops")))
            && rows::passes_its_checks(body, &parts)
        {
            unroll(&mut Builder::before(body, scan), scan, &parts, steps);
        }
    }
    Ok(())
}

/// Whether a scan has a few steps of elementwise work, whose copies would be quicker: because they make
/// one pass over a large state, or because they shift by constants, as the rounds of a hash do.
fn is_better_fused(body: &Body, scan: Scan) -> bool {
    let ops = body.op_list(scan.region(body));
    let shifts_by_a_variable = |&op: &Op| {
        matches!(graph::function(body, op), Some(Function::ShiftLeft | Function::ShiftRightLogical))
            && body.splat_value(body.operands(op)[1]).is_none()
    };
    let is_hash = ops.iter().any(shifts_by_a_variable);
    let is_light = |&op: &Op| {
        // A batch of hashes spreads a key over each row.
        let moves = moves_little(body, op) || (is_hash && (body.is::<Broadcast>(op) || body.is::<Reshape>(op)));
        body.blocks(op).is_empty() && (body.has(op, Traits::ELEMENTWISE) || body.has(op, Traits::TERMINATOR) || moves)
    };
    let is_large = |&state: &Value| body.ty(state).count() > Some(SMALL_STATE);
    scan.steps(body).iter().all(|steps| steps.as_constant().is_some_and(|steps| steps <= FEW_STEPS))
        && ops.iter().all(is_light)
        && (is_hash || scan.initial(body).iter().any(is_large))
}

/// Whether a short scan, inside another loop, writes to a small state at a place that it computes, as the stages of a
/// Runge-Kutta step do. Only at constant places can that state stay in registers.
fn indexes_small_state(body: &Body, scan: Scan, steps: i64) -> bool {
    let region = scan.region(body);
    let is_indexed = |op: Op| body.is::<Scatter>(op) || (body.is::<Update>(op) && body.operands(op).len() > 2);
    is_short_and_small(body, region, steps)
        && body.ops(region).any(is_indexed)
        && body.ancestors(scan.op()).skip(1).any(|around| body.has(around, Traits::REPEATS))
}

/// Whether a loop has a few steps of a few ops each, with no loop among them, on states that fit in registers.
pub(super) fn is_short_and_small(body: &Body, step: Block, steps: i64) -> bool {
    let fits = |&state: &Value| body.ty(state).is_scalar() || body.ty(state).count().is_some_and(|n| n <= IN_REGISTERS);
    steps <= FEW_STEPS
        && body.arguments(step).iter().all(fits)
        && body.ops(step).all(|op| !body.has(op, Traits::REGION_EFFECTS))
        && body.ops(step).count() as i64 * steps <= MAX_OPS
}

/// Whether an op only spreads, picks or rearranges a few elements.
fn moves_little(body: &Body, op: Op) -> bool {
    let moves = body.is::<Broadcast>(op) || body.is::<Reshape>(op) || body.is::<Slice>(op) || body.is::<Extract>(op);
    moves && body.ty(body.operands(op)[0]).count().is_some_and(|count| count <= SMALL_STATE)
}

fn size(body: &Body, scan: Scan) -> i64 {
    body.ops(scan.region(body)).count() as i64
}

/// A scan of one step is its body, whether or not that asks to stop.
pub(super) fn one_step(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    (scan.steps(rewriter).pop()? == 1).then_some(())?;
    let parts = scan.parts(rewriter);
    rows::passes_its_checks(rewriter, &parts).then(|| unroll(rewriter, scan, &parts, 1))
}

fn unroll(b: &mut Builder, scan: Scan, parts: &Parts, steps: i64) -> Rewritten {
    // For each state and then each trace, what the steps so far gave it.
    let mut given = vec![Vec::new(); parts.states.len() + parts.traces.len()];
    for step in 0..steps {
        let mut arguments = vec![b.index(step)];
        for sequence in &parts.sequences {
            for position in sequence.access.skipped_rows().into_iter().map(|skipped| skipped + step) {
                let position = match sequence.access.backward {
                    true => shape::size(b, sequence.source, 0) - 1 - position,
                    false => position.into(),
                };
                arguments.push(rows::read_row(b, sequence.source, position));
            }
        }
        for (state, values) in parts.states.iter().zip(&given) {
            arguments.extend(taps(b, state, values));
        }
        let region = scan.region(b);
        given.iter_mut().zip(b.clone_block(region, &arguments)).for_each(|(values, value)| values.push(value));
    }

    let mut results: Vec<_> = parts.states.iter().zip(&given).map(|(state, values)| last(b, state, values)).collect();
    for (trace, emitted) in parts.traces.iter().zip(&mut given[parts.states.len()..]) {
        if trace.backward {
            emitted.reverse();
        }
        let mut stacked = stack(b, None, emitted);
        if parts.stop.is_some() {
            let sizes = rows::prepend(b.index(steps), &trace.row_shape);
            stacked = Reshape::build(b, stacked, &sizes);
        }
        results.push(stacked);
    }
    b.replace(scan, results)
}

/// What a step sees of a state to which the steps before it gave `values`.
fn taps(b: &mut Builder, state: &State, values: &[Value]) -> Vec<Value> {
    if state.access.taps.is_empty() {
        return vec![values.last().copied().unwrap_or(state.initial)];
    }
    let tapped = |tap: &i64| match values.len() as i64 + tap {
        step @ 0.. => values[step as usize],
        before => rows::read_row(b, state.initial, (state.access.reach_back() + before).into()),
    };
    state.access.taps.iter().map(tapped).collect()
}

/// The result for a state to which the steps gave `values`.
fn last(b: &mut Builder, state: &State, values: &[Value]) -> Value {
    let (depth, steps) = (state.access.reach_back(), values.len() as i64);
    if depth == 0 {
        return values[values.len() - 1];
    }
    let older = (depth > steps).then(|| rows::take_rows(b, state.initial, steps.into(), (depth - steps).into()));
    stack(b, older, &values[(steps - depth).max(0) as usize..])
}

fn stack(b: &mut Builder, leading: Option<Value>, values: &[Value]) -> Value {
    let stacks: Vec<_> = leading.into_iter().chain(values.iter().map(|&row| rows::as_stack(b, row))).collect();
    if let [only] = stacks[..] { only } else { Concatenate::build(b, &stacks, 0_usize) }
}
