//! Checkpointing: turns a scan of `n` steps into a loop over about `√n` scans of about `√n` steps.
//!
//! Nothing else is needed. Reverse mode stores the outer loop's states and computes each inner scan again, so the
//! memory for residuals is in the square root of `n`.

use terrace_core::{Affine, Block, Body, Builder, Element, Mapping, Traits, Value};
use terrace_dialects::graph::{self, Function, Update};
use terrace_dialects::scan::{For, Parts, Scan};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::Derivatives;
use super::activity::ops_within;
use super::effects::effects_of;
use crate::loops::{row_offsets, take_rows};

/// Shorter scans are left whole. It is the fewest steps that make two segments of two.
const MIN_STEPS: i64 = 4;

/// Splits the active scans of a block that are in no other loop.
pub(super) fn outer_scans(body: &mut Body, block: Block, derivatives: &Derivatives) {
    let is_outer = |scan: &Scan| !body.ancestors(scan.op()).skip(1).any(|outer| body.has(outer, Traits::REPEATS));
    let is_active = |scan: &Scan| scan.results(body).into_iter().any(|result| derivatives.is_active(result));
    let scans: Vec<Scan> =
        ops_within(body, block).into_iter().filter_map(|op| body.cast(op)).filter(is_outer).filter(is_active).collect();
    for scan in scans {
        let steps = scan.steps(body).pop().expect("the steps have been counted");
        // Its steps would run twice, which an effect that gives a result does not allow.
        let can_repeat = effects_of(body, scan.op()).all(|effect| body.results(effect).is_empty());
        if can_repeat && steps.as_constant().is_none_or(|steps| steps >= MIN_STEPS) {
            split(&mut Builder::before(body, scan), scan, &steps);
        }
    }
}

/// The steps in each stretch, and the number of stretches.
fn stretches(b: &mut Builder, steps: &Affine) -> (Affine, Affine) {
    if let Some(steps) = steps.as_constant() {
        let length = (steps - 1).isqrt() + 1;
        return (length.into(), ((steps - 1) / length + 1).into());
    }
    let count = index::value(b, steps);
    let real = graph::convert(b, count, Element::F64);
    let root = graph::apply(b, Function::Sqrt, &[real]);
    let length = Affine::from(graph::convert(b, root, Element::Index)) + 1;
    let count = index::apply(b, Function::Div, &(length.clone() + steps - 1), &length);
    (length, count.into())
}

fn split(b: &mut Builder, scan: Scan, steps: &Affine) {
    let (whole, (length, count)) = (scan.parts(b), stretches(b, steps));
    let mut initial: Vec<_> = whole.states.iter().map(|state| state.initial).collect();
    for trace in &whole.traces {
        let sizes = [std::slice::from_ref(steps), &trace.row_shape].concat();
        initial.push(Empty::of(b, &sizes, b.ty(trace.row).element()));
    }
    let is_even = steps.as_constant().zip(length.as_constant()).is_some_and(|(steps, length)| steps % length == 0);
    let results = For::with(b, [0.into(), count], 1, &initial, |b, stretch, carried| {
        let first = index::mul(b, &stretch.into(), &length);
        let length = if is_even { length } else { index::min(b, &length, &(steps.clone() - &first)) };
        let (states, traces) = carried.split_at(whole.states.len());
        let part = copy_stretch(b, scan, states, &first, &length);
        let mut next: Vec<_> = part.states.iter().map(|state| state.result).collect();
        for (trace, &rows) in part.traces.iter().zip(traces) {
            let offset = first_row(trace.backward, steps, &first, &length);
            next.push(Update::place(b, rows, trace.result, &row_offsets(offset, b.ty(rows).rank())));
        }
        next
    });
    b.replace(scan, results);
}

/// Where the rows of `length` steps from `first` on begin, among `rows` that are taken in some direction.
fn first_row(backward: bool, rows: &Affine, first: &Affine, length: &Affine) -> Affine {
    if backward { rows.clone() - first - length } else { first.clone() }
}

/// A copy of a scan that takes `length` steps from `first` on, starting from `states`.
fn copy_stretch(b: &mut Builder, scan: Scan, states: &[Value], first: &Affine, length: &Affine) -> Parts {
    let copy = b.clone_op(scan.op(), &mut Mapping::default());
    let copy: Scan = b.cast(copy).expect("a copy of a scan is a scan");
    let mut parts = copy.parts(b);
    parts.steps = Some(length.clone());
    parts.states.iter_mut().zip(states).for_each(|(state, &initial)| state.initial = initial);
    for sequence in &mut parts.sequences {
        let b = &mut b.moved_before(copy.op());
        let offset = first_row(sequence.access.backward, &shape::size(b, sequence.source, 0), first, length);
        sequence.source = take_rows(b, sequence.source, offset, length.clone());
    }
    for trace in &parts.traces {
        let ty = b.ty(trace.result);
        b.set_type(trace.result, ty.with_shape([&[length.dim()], &ty.shape()[1..]].concat()));
    }
    copy.set_parts(b, &parts);

    let start = b.first(copy.region(b)).expect("a region has ops");
    let inside = &mut b.moved_before(start);
    let first = index::value(inside, first);
    let step = graph::apply(inside, Function::Add, &[parts.step, first]);
    b.replace_uses_if(parts.step, step, |body, user| body.definer(step) != Some(user));
    parts
}
