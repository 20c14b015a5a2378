//! The canonical form of `scan.scan`: it has no sequence, state or trace that it could do without.
//!
//! Each pattern treats all of a scan's operands at once, so a scan with many is rebuilt only a few times.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Mapping, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::graph::{Broadcast, Reverse};
use terrace_dialects::scan::{Editor, Scan, Sequence, Trace};

use super::rows;

pub(super) fn register(patterns: &mut Patterns) {
    patterns
        .add(no_steps)
        .add(super::unroll::one_step)
        .add(unchanging_states)
        .add(unused_results)
        .add(needless_sequences)
        .add(reversed_sequences)
        .add(predictable_traces);
}

/// A scan of zero steps gives its initial states and empty traces.
fn no_steps(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    (scan.steps(rewriter).pop()? == 0).then_some(())?;
    let parts = scan.parts(rewriter);
    let results = rows::results_of_no_steps(rewriter, &parts);
    Some(rewriter.replace(scan, results))
}

/// A state that each step passes on, or resets, is its initial value.
fn unchanging_states(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    let mut editor = Editor::open(rewriter, scan);
    let parts = &mut editor.parts;
    let unchanging = parts.states.extract_if(.., |state| {
        state.access.taps.is_empty() && [state.previous[0], state.initial].contains(&state.next)
    });
    let replacements: Vec<_> =
        unchanging.flat_map(|state| [(state.previous[0], state.initial), (state.result, state.initial)]).collect();
    (!replacements.is_empty()).then(|| editor.finish_replacing(rewriter, replacements))
}

/// Drops the traces and the states that nothing uses. States that feed only each other are left to `dce`.
fn unused_results(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    rewriter.results(scan.op()).iter().find(|&&result| !rewriter.is_used(result))?;
    let mut editor = Editor::open(rewriter, scan);
    let parts = &mut editor.parts;
    parts.traces.retain(|trace| rewriter.is_used(trace.result));
    parts.states.retain(|state| state.previous.iter().chain([&state.result]).any(|&value| rewriter.is_used(value)));
    let has_changed = parts.states.len() + parts.traces.len() < rewriter.results(scan.op()).len();
    has_changed.then(|| editor.finish_replacing(rewriter, Vec::new()))
}

/// Drops a sequence that repeats another. Drops one that is unused or has equal rows too, if it cannot be too short.
fn needless_sequences(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    let mut editor = Editor::open(rewriter, scan);
    let parts = &mut editor.parts;
    let count = parts.sequences.len();
    let (mut seen, mut replacements) = (FxHashMap::<_, Vec<Value>>::default(), Vec::new());
    parts.sequences.retain(|sequence| {
        if rows::is_long_enough(rewriter, sequence, parts.steps.as_ref()) {
            if !sequence.rows.iter().any(|&row| rewriter.is_used(row)) {
                return false;
            }
            if let Some(every) = common_row(rewriter, sequence) {
                replacements.extend(sequence.rows.iter().map(|&row| (row, every)));
                return false;
            }
        }
        let key = (sequence.source, sequence.access.backward, sequence.access.taps.clone());
        let first = seen.entry(key).or_insert_with(|| sequence.rows.clone());
        let is_first = *first == sequence.rows;
        replacements.extend(sequence.rows.iter().copied().zip(first.iter().copied()).filter(|_| !is_first));
        is_first
    });
    (parts.sequences.len() < count).then(|| editor.finish_replacing(rewriter, replacements))
}

/// Makes the row that a splat or a broadcast repeats.
fn common_row(rewriter: &mut Rewriter, sequence: &Sequence) -> Option<Value> {
    if let Some(element) = rewriter.splat_value(sequence.source) {
        let ty = rewriter.ty(sequence.rows[0]);
        return Some(rewriter.splat(ty, element));
    }
    let broadcast = rewriter.producer::<Broadcast>(sequence.source)?;
    let dimensions = broadcast.dimensions(rewriter).iter().map(|d| d.checked_sub(1)).collect::<Option<Vec<_>>>()?;
    let (input, sizes) = (broadcast.input(rewriter), broadcast.sizes(rewriter));
    Some(Broadcast::build(rewriter, input, &sizes[1..], dimensions))
}

/// Going through reversed rows is going the other way.
fn reversed_sequences(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    let unreversed = |source: Value| {
        rewriter.producer::<Reverse>(source).filter(|op| op.dimensions(rewriter) == [0]).map(|op| op.input(rewriter))
    };
    scan.sequences(rewriter).into_iter().find_map(unreversed)?;
    let mut editor = Editor::open(rewriter, scan);
    let parts = &mut editor.parts;
    for sequence in &mut parts.sequences {
        if let Some(source) = unreversed(sequence.source) {
            (sequence.source, sequence.access.backward) = (source, !sequence.access.backward);
        }
    }
    Some(editor.finish_replacing(rewriter, Vec::new()))
}

/// A trace needs no loop if it repeats another, copies a sequence or has equal rows.
fn predictable_traces(scan: Scan, rewriter: &mut Rewriter) -> Option<Rewritten> {
    let mut editor = Editor::open(rewriter, scan);
    let parts = &mut editor.parts;
    let steps = parts.steps.clone().filter(|_| parts.stop.is_none());
    let taps: FxHashMap<_, _> = (parts.sequences.iter())
        .flat_map(|sequence| sequence.rows.iter().enumerate().map(move |(tap, &row)| (row, (sequence, tap))))
        .collect();
    let (mut seen, mut replacements) = (FxHashMap::<_, Trace>::default(), Vec::new());
    parts.traces.retain(|trace| {
        let twin = seen.get(&(trace.row, trace.backward)).filter(|first| first.row_shape == trace.row_shape);
        let known = twin.map(|first| first.result).or_else(|| {
            // The loop is what checks a dynamic row against the sizes of its trace.
            let steps = steps.as_ref().filter(|_| rewriter.ty(trace.row).is_static())?;
            let after = &mut Rewriter::after(rewriter, scan);
            match taps.get(&trace.row) {
                Some(&(sequence, tap)) => Some(rows::tapped_rows(after, sequence, tap, steps, trace.backward)),
                None => repeated_row(after, scan, trace.row, steps),
            }
        });
        match known {
            Some(known) => replacements.push((trace.result, known)),
            None => drop(seen.insert((trace.row, trace.backward), trace.clone())),
        }
        known.is_none()
    });
    (!replacements.is_empty()).then(|| editor.finish_replacing(rewriter, replacements))
}

/// The trace of a row that comes from outside the scan, or is a broadcast of what does.
fn repeated_row(rewriter: &mut Rewriter, scan: Scan, mut row: Value, steps: &Affine) -> Option<Value> {
    if rewriter.is_defined_in(row, scan.op()) {
        let broadcast = rewriter.producer::<Broadcast>(row)?;
        (!rewriter.is_defined_in(broadcast.input(rewriter), scan.op())).then_some(())?;
        let copy = rewriter.clone_op(broadcast.op(), &mut Mapping::default());
        row = rewriter.result(copy);
    }
    Some(rows::repeat(rewriter, row, steps))
}
