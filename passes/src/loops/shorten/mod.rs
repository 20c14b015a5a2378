//! Computes and keeps only those rows of a trace that are read.
//!
//! If only the rows of the last `k` steps are read, the trace becomes a state with a tap at `-k`. If only those of the
//! first `k` steps are read, and no final state is, the scan ends there, provided that no later step could fail or have
//! an effect. Either way the reads see `min(steps, k)` rows, so one that was out of range still is.
//!
//! ```text
//! %ys = scan.scan %t to %n trace(...) {        %tail = scan.scan %t to %n state(%_ = %zeros taps [-2]) {
//!   scan.next emit %y                      =>    scan.next %y
//! }                                            }
//! %r = %ys[%n - 2]                             %r = (the last min(%n, 2) rows of %tail)[min(%n, 2) - 2]
//! ```

mod readers;

use readers::{End, Readers};
use terrace_core::{Affine, Body, Builder, Result, Scalar, Traits, Value};
use terrace_dialects::index;
use terrace_dialects::scan::{Access, Editor, Parts, Scan, Trace};

use super::lower::LONGEST_SHIFT_REGISTER;
use super::rows;
use crate::support::filled;
use crate::{Options, Pass};

pub(crate) static SHORTEN_TRACES: Pass =
    Pass::on_functions("shorten-traces", "Computes and keeps only the rows of a trace that are read", run);

/// Rows with more elements than this are not worth shifting along in every step. An estimate: they would not stay in
/// registers.
const LARGEST_SHIFTED_ROW: i64 = 16;

/// A ring takes about this many times its own size by the time that its rows are in order. An estimate, from the copies
/// that reorder it.
const RING_OVERHEAD: i64 = 4;

/// The most rows to set aside for a trace that might have turned out shorter. An estimate of what is cheap to leave
/// unused.
const LONGEST_SPECULATIVE_TAIL: i64 = 1 << 12;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for scan in body.find::<Scan>().into_iter().rev() {
        end_early(body, scan);
        keep_tails(body, scan);
    }
    Ok(())
}

/// The ends of a trace where the rows of the first and of the last steps are.
fn ends(trace: &Trace) -> (End, End) {
    if trace.backward { (End::Back, End::Front) } else { (End::Front, End::Back) }
}

/// Takes only the steps whose rows are read.
fn end_early(body: &mut Body, scan: Scan) -> Option<()> {
    let mut parts = scan.parts(body);
    let steps = parts.steps.clone().filter(|_| !parts.states.iter().any(|state| body.is_used(state.result)))?;
    let readers: Vec<_> =
        parts.traces.iter().map(|trace| Readers::of(body, &parts, trace.result)).collect::<Option<_>>()?;
    let mut reaches = readers.iter().zip(&parts.traces).map(|(readers, trace)| readers.reach(ends(trace).0));
    let needed = reaches.try_fold(0, |most: i64, reach| Some(most.max(reach?)))?;
    let is_harmless = |op| body.has(op, Traits::TERMINATOR) || body.is_speculatable(op);
    if !(1..steps.as_constant().unwrap_or(i64::MAX)).contains(&needed)
        || (parts.stop.is_some() && readers.iter().any(Readers::need_length))
        || !rows::passes_its_checks(body, &parts)
        || !body.ops(scan.region(body)).all(is_harmless)
    {
        return None;
    }

    let taken = index::min(&mut Builder::before(body, scan), &steps, &needed.into());
    parts.steps = Some(taken.clone());
    scan.set_parts(body, &parts);
    for (trace, readers) in parts.traces.iter().zip(readers).filter(|_| parts.stop.is_none()) {
        let row = body.ty(trace.row);
        body.set_type(trace.result, row.with_shape(rows::prepend(taken.dim(), row.shape())));
        readers.adapt(body, trace, ends(trace).0, &steps, &taken);
    }
    Some(())
}

/// Turns the traces of which only the latest rows are read into states.
fn keep_tails(body: &mut Body, scan: Scan) {
    let mut editor = Editor::open(body, scan);
    let parts = &editor.parts;
    let tail_of = |trace: &Trace| {
        let readers = Readers::of(body, parts, trace.result)?;
        Some((trace.clone(), tail_depth(body, parts, trace, readers.reach(ends(trace).1)?)?, readers))
    };
    let tails: Vec<_> = parts.traces.iter().filter_map(tail_of).collect();
    if tails.is_empty() {
        return;
    }

    let length = match (parts.steps.clone(), parts.stop) {
        (Some(steps), None) => steps,
        _ => rows::add_step_counter(&mut Builder::before(body, scan), &mut editor).into(),
    };
    let states: Vec<_> = tails.iter().map(|(trace, depth, _)| make_state(body, &mut editor, trace, *depth)).collect();
    editor.finish(body);

    for ((trace, depth, readers), latest) in tails.into_iter().zip(states) {
        let b = &mut Builder::after(body, scan);
        let latest = if depth == 1 { rows::as_stack(b, latest) } else { latest };
        let kept = index::min(b, &length, &depth.into());
        let tail = rows::take_rows(b, latest, Affine::from(depth) - &kept, kept.clone());
        let tail = rows::reverse_if(b, trace.backward, tail);
        readers.adapt(b, &trace, ends(&trace).1, &length, &kept);
        b.replace_uses(trace.result, tail);
    }
}

/// How many rows to carry in order to have the last `needed`, if that beats the whole trace.
fn tail_depth(body: &Body, parts: &Parts, trace: &Trace, needed: i64) -> Option<i64> {
    let row = body.ty(trace.row);
    let shifts_cheaply = needed <= 1 || row.count().is_some_and(|count| count <= LARGEST_SHIFTED_ROW);
    let depth = if shifts_cheaply { needed } else { needed.max(LONGEST_SHIFT_REGISTER + 1) };
    let footprint = if depth > LONGEST_SHIFT_REGISTER { depth.checked_mul(RING_OVERHEAD)? } else { depth };
    let pays = match parts.steps.as_ref().and_then(Affine::as_constant) {
        Some(steps) => footprint < steps,
        None => depth <= LONGEST_SPECULATIVE_TAIL,
    };
    (needed > 0 && pays && row.with_shape(rows::prepend(footprint, row.shape())).is_within_limits()).then_some(depth)
}

/// Trades a trace for a state, and returns its result: the last row if `depth` is 1, or else a stack of so many.
fn make_state(body: &mut Body, editor: &mut Editor, trace: &Trace, depth: i64) -> Value {
    editor.parts.traces.retain(|other| other.result != trace.result);
    let row = body.ty(trace.row);
    // A dynamic row gets a state of its own, which checks its shape as the trace did.
    if depth == 1
        && row.is_static()
        && let Some(state) = editor.parts.states.iter().find(|it| it.next == trace.row && it.access.taps.is_empty())
    {
        return state.result;
    }
    let (taps, sizes) = match depth {
        1 => (Vec::new(), trace.row_shape.clone()),
        _ => (vec![-depth], rows::prepend(depth, &trace.row_shape)),
    };
    let initial = filled(&mut Builder::before(body, editor.scan), Scalar::int(row.element(), 0), &sizes);
    let state = editor.add_state(body, initial, Access::new(false, taps));
    state.next = trace.row;
    state.result
}
