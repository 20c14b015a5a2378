//! Decides what the forward scan stores for the backward one.
//!
//! A backward step holds a copy of the forward step. Going through the copy from its end, an op that nothing needs is
//! erased, a dear one is replaced by a trace of its values, and a cheap one stays to be computed again. The states
//! that are still needed then are traced too. Nested loops and branches are computed again, so their own traces
//! live for one step only, unless they [read little of a large tensor](super::exposure). An effect never is: the results that are needed of it are stored.

use terrace_core::{Affine, Body, Builder, Mapping, Op, Result, Traits, Value, ensure};
use terrace_dialects::autodiff::Custom;
use terrace_dialects::effect::{AllGather, Ranks};
use terrace_dialects::graph::{self, Compare, Contract, Extract, FromElements, Reduce};
use terrace_dialects::scan::Scan;
use terrace_dialects::shape;

use super::effects::{silence, would_repeat};
use super::exposure::{Originals, answer_queries_about, needs_few_elements};
use crate::cost;
use crate::loops::Editor;
use crate::rounding::may_regroup;
use crate::support::replace_by_index;

/// Finishes the backward scan. `copies` are the ops of the forward step in it, and `mapping` leads to their values.
pub(super) fn store_or_recompute(
    b: &mut Builder,
    forward: Scan,
    mut backward: Editor,
    copies: &[Op],
    mapping: &Mapping,
) -> Result<()> {
    // What the backward step yields must count as a use.
    backward.scan.set_parts(b, &backward.parts);

    let mut forward = Editor::open(b, forward);
    let mut originals = Originals::new(mapping);
    for &op in copies.iter().rev() {
        if let Some(effect) = silence(b, op) {
            for copy in b.results(op).to_vec().into_iter().filter(|&copy| b.is_used(copy)).collect::<Vec<_>>() {
                // A result without an original is a trace that the derivative of an inner loop has asked for.
                let stored = originals.get(copy).and_then(|it| Some((it, steady_sizes(b, &forward, it)?)));
                let (original, sizes) = stored.ok_or_else(|| would_repeat(b, effect))?;
                store(b, &mut forward, &mut backward, original, copy, sizes);
            }
            b.erase(op);
        }
        if b.is_erased(op) {
            continue;
        }
        answer_queries_about(b, op);
        let is_static =
            |&result: &Value| b.ty(result).is_static() && (b.ty(result).is_scalar() || b.ty(result).is_tensor());
        if !b.is_dead(op) && is_dear(b, op, &backward) && b.results(op).iter().all(is_static) {
            for copy in b.results(op).to_vec() {
                let sizes = shape::sizes(b, copy);
                let original = originals.get(copy).expect("the op is a copy");
                store(b, &mut forward, &mut backward, original, copy, sizes);
            }
        } else if b.has(op, Traits::REGION_EFFECTS) && needs_few_elements(b, op, |b, it| is_computed(b, it, &backward))
        {
            for copy in b.results(op).to_vec().into_iter().filter(|&copy| b.is_used(copy)).collect::<Vec<_>>() {
                if let Some(original) = originals.find_or_add(b, copy)
                    && let Some(sizes) = steady_sizes(b, &forward, original)
                {
                    store(b, &mut forward, &mut backward, original, copy, sizes);
                }
            }
        }
        if b.is_dead(op) {
            b.erase(op);
        }
    }
    for state in forward.parts.states.clone() {
        let (original, copy) = (state.previous[0], mapping.get(state.previous[0]));
        let sizes = shape::sizes(&mut b.moved_before(forward.scan.op()), state.initial);
        answer_size_queries(b, copy, &sizes);
        if b.is_used(copy) {
            ensure!(
                b.ty(copy).is_scalar() || b.ty(copy).is_tensor(),
                "cannot differentiate a loop that carries {}",
                b.ty(copy)
            );
            store(b, &mut forward, &mut backward, original, copy, sizes);
        }
    }
    forward.finish(b);
    backward.finish(b);
    Ok(())
}

/// Whether a value differs from step to step, and is not a row that is at hand anyway.
fn is_computed(body: &Body, value: Value, backward: &Editor) -> bool {
    let is_row = backward.parts.sequences.iter().any(|sequence| sequence.rows.contains(&value));
    !is_row && body.is_defined_in(value, backward.scan.op())
}

/// Whether computing an op again costs more than storing it: it does real work, or needs far more than it gives.
fn is_dear(body: &Body, op: Op, backward: &Editor) -> bool {
    let mut varying =
        body.operands(op).iter().filter(|&&operand| body.is_defined_in(operand, backward.scan.op())).peekable();
    if varying.peek().is_none() || body.has(op, Traits::REGION_EFFECTS) || body.results(op).is_empty() {
        return false;
    }
    // The derivative of an extreme looks for it among its terms, so both must come from the same copy of the step.
    if body.is::<Reduce>(op) && !may_regroup(body, op) && is_searched(body, body.operands(op)[0]) {
        return false;
    }
    let count = |value: Value| body.ty(value).count().unwrap_or(i64::MAX);
    let is_small_part =
        varying.any(|&operand| count(operand) / 8 > count(body.result(op)) && is_computed(body, operand, backward));
    let does_work = cost::is_costly_function(body, op);
    does_work || body.has(op, Traits::REPEATS) || body.is::<Contract>(op) || body.is::<Custom>(op) || is_small_part
}

fn is_searched(body: &Body, terms: Value) -> bool {
    body.users(terms).any(|user| body.is::<Compare>(user))
}

/// The sizes of a scalar or tensor of a step, from values before the scan, if they are the same in every step.
fn steady_sizes(b: &mut Builder, forward: &Editor, value: Value) -> Option<Vec<Affine>> {
    (b.ty(value).is_scalar() || b.ty(value).is_tensor()).then_some(())?;
    let sizes = shape::sizes(&mut forward.inside(b), value);
    let b = &mut b.moved_before(forward.scan.op());
    let steady = |size: &Affine| {
        let add = |sum: Affine, &(term, factor): &(Value, i64)| Some(sum + steady_index(b, forward, term)? * factor);
        size.terms().iter().try_fold(size.constant().into(), add)
    };
    sizes.iter().map(steady).collect()
}

fn steady_index(b: &mut Builder, forward: &Editor, index: Value) -> Option<Affine> {
    let (scan, parts) = (forward.scan.op(), &forward.parts);
    if !b.is_defined_in(index, scan) {
        return Some(index.into());
    } else if b.producer::<Ranks>(index).is_some() {
        return Some(Ranks::build(b).into());
    }
    let query = b.producer::<graph::Dim>(index)?;
    let (tensor, dimension) = (b.operands(query.op())[0], query.dimension(b));
    if !b.is_defined_in(tensor, scan) {
        Some(shape::size(b, tensor, dimension))
    } else if let Some(state) = parts.states.iter().find(|state| state.previous[0] == tensor) {
        Some(shape::size(b, state.initial, dimension))
    } else if let Some(sequence) = parts.sequences.iter().find(|sequence| sequence.rows[0] == tensor) {
        Some(shape::size(b, sequence.source, dimension + 1))
    } else {
        b.producer::<AllGather>(tensor).filter(|_| dimension == 0).map(|_| Ranks::build(b).into())
    }
}

/// Traces a value of the forward step, and uses the trace for its copy in the backward step.
fn store(
    b: &mut Builder,
    forward: &mut Editor,
    backward: &mut Editor,
    original: Value,
    copy: Value,
    sizes: Vec<Affine>,
) {
    let ty = b.ty(original);
    let row = if ty.is_scalar() {
        FromElements::build(&mut forward.inside(b), &[original], ty.to_tensor())
    } else {
        original
    };
    let trace = forward.add_trace(b, row, sizes, false);
    let mut stored = backward.add_sequence(b, trace, true);
    if ty.is_scalar() {
        let start = b.first(backward.scan.region(b)).expect("a region has ops");
        stored = Extract::build(&mut b.moved_before(start), stored, &[]);
    }
    b.replace_uses(copy, stored);
}

/// A state keeps its shape, so asking for its size is no reason to store it.
fn answer_size_queries(body: &mut Body, state: Value, sizes: &[Affine]) {
    for query in body.users(state).filter_map(|op| body.cast::<graph::Dim>(op)).collect::<Vec<_>>() {
        let b = &mut Builder::before(body, query);
        replace_by_index(b, query, &sizes[query.dimension(b)]);
    }
}
