//! Turns the rows that a scan slices into sequences, and those that it updates into traces.

use terrace_core::{Affine, Body, Builder, Op, Value};
use terrace_dialects::graph::{self, Extract, Function, Reshape, Slice, Update};
use terrace_dialects::ranges::checked_add;
use terrace_dialects::scan::{Access, Editor, Parts, Scan, State, Trace};
use terrace_dialects::shape;

use super::linear::{Linear, unwrap};
use crate::loops::rows::{self, prepend};

/// A position that moves by one row a step.
struct Walk {
    position: Affine,
    /// Where it is at the first step.
    first: Affine,
    backward: bool,
}

impl Walk {
    fn of(body: &Body, offset: &Affine, step: Value, linear: &mut Linear) -> Option<Self> {
        let position = linear.index(body, offset)?;
        let direction = Some(position.coefficient(step)).filter(|direction| matches!(direction, 1 | -1))?;
        Some(Self { first: position.clone() - Affine::from(step) * direction, position, backward: direction < 0 })
    }

    /// How many of `rows` rows it passes over before its first.
    fn skipped(&self, rows: &Affine) -> Option<i64> {
        if self.backward { (rows.clone() - 1 - &self.first).as_constant() } else { self.first.as_constant() }
    }

    fn stays_within(&self, body: &Body, rows: &Affine, linear: &mut Linear) -> bool {
        // A size that was narrowed, as StableHLO's are, is no larger than it was.
        let mut limits = vec![rows.clone()];
        for &(term, _) in linear.last_step().terms() {
            if let Some((Function::Convert, &[wide])) = graph::application(body, term)
                && !body.ty(wide).element().is_float()
                && linear.exact(body, unwrap(body, wide)) == *rows
            {
                limits.push(term.into());
            }
        }
        let mut rooms = limits.iter().filter_map(|limit| checked_add(limit, &self.position, -1));
        linear.range(body, &self.position).least >= 0 && rooms.any(|room| linear.range(body, &room).least > 0)
    }
}

pub(super) fn raise_sequences(body: &mut Body, scan: Scan, linear: &mut Linear) {
    let mut editor = Editor::open(body, scan);
    let mut replaced = Vec::new();
    for op in body.nested(scan.op()) {
        let Some((source, access)) = sequence_read_by(body, op, scan, &editor.parts, linear) else { continue };
        let row = editor.add_tapped_sequence(body, source, access)[0];
        let b = &mut Builder::before(body, op);
        match b.cast::<Slice>(op) {
            Some(slice) if is_whole_row(b, slice, linear) => {
                let sizes = slice.sizes(b);
                replaced.push((op, Reshape::build(b, row, &sizes)));
            }
            _ => {
                let (offsets, stack) = (prepend(0, &b.index_list(op, 0)[1..]), rows::as_stack(b, row));
                b.set_operand(op, 0, stack);
                b.set_index_list(op, 0, &offsets);
            }
        }
    }
    editor.finish(body);
    for (op, row) in replaced {
        Builder::before(body, op).replace(op, [row]);
    }
}

/// A new sequence for an op that reads within one row of an outer tensor, if that row follows the step.
fn sequence_read_by(
    body: &mut Body,
    op: Op,
    scan: Scan,
    parts: &Parts,
    linear: &mut Linear,
) -> Option<(Value, Access)> {
    let offsets = match body.cast::<Slice>(op) {
        Some(slice) if *slice.sizes(body).first()? == 1 => slice.offsets(body),
        _ => body.cast::<Extract>(op)?.index(body),
    };
    let source = Some(body.operands(op)[0]).filter(|&source| !body.is_defined_in(source, scan.op()))?;
    let walk = Walk::of(body, offsets.first()?, parts.step, linear)?;
    let b = &mut Builder::before(body, scan);
    let length = shape::size(b, source, 0);
    let length = linear.index(b, &length).filter(|length| walk.stays_within(b, length, linear))?;
    let (source, skipped) = match walk.skipped(&length) {
        Some(skipped) => (source, skipped),
        None if walk.backward && walk.first == linear.last_step() => {
            (rows::take_rows(b, source, 0.into(), parts.steps.clone()?), 0)
        }
        None => return None,
    };
    let taps = if skipped > 0 { vec![skipped] } else { Vec::new() };
    Some((source, Access::new(walk.backward, taps)))
}

fn is_whole_row(b: &mut Builder, slice: Slice, linear: &mut Linear) -> bool {
    let input = slice.input(b);
    let whole = shape::sizes(b, input);
    fills_row(b, [&slice.sizes(b), &whole], (&slice.offsets(b), &slice.strides(b), slice.clamped(b)), linear)
}

/// Whether a window spans all but the first dimension of a tensor, and fits there.
fn fills_row(
    body: &Body,
    [window, whole]: [&[Affine]; 2],
    (offsets, strides, clamped): (&[Affine], &[i64], bool),
    linear: &mut Linear,
) -> bool {
    (1..whole.len()).all(|d| {
        let is_placed = strides[d] == 1 && (clamped || offsets[d] == 0);
        is_placed && linear.index(body, &(window[d].clone() - &whole[d])) == Some(0.into())
    })
}

pub(super) fn raise_traces(body: &mut Body, scan: Scan, linear: &mut Linear) {
    let mut parts = scan.parts(body);
    let states = parts.states.clone();
    let mut updates = Vec::new();
    parts.states.clear();
    for state in &states {
        let Some((update, backward)) = filling_update(body, scan, &parts, &states, state, linear) else {
            parts.states.push(state.clone());
            continue;
        };
        let mut sizes = shape::sizes(&mut Builder::before(body, scan), state.initial);
        let (row_shape, window) = (sizes.split_off(1), update.window(body));
        let row = Reshape::build(&mut Builder::before(body, update), window, &row_shape);
        parts.traces.push(Trace { row, row_shape, backward, result: state.result });
        // It is the same number, in a form that shows the trace to be as long as the state was.
        parts.steps = sizes.pop();
        updates.push(update);
    }
    scan.set_parts(body, &parts);
    updates.into_iter().for_each(|update| body.erase(update));
}

/// The update that is all that happens to a state and replaces each of its rows once, and whether it goes backward.
fn filling_update(
    body: &mut Body,
    scan: Scan,
    parts: &Parts,
    states: &[State],
    state: &State,
    linear: &mut Linear,
) -> Option<(Update, bool)> {
    let update = body.producer::<Update>(state.next).filter(|update| update.target(body) == state.previous[0])?;
    body.sole_user(state.previous[0]).and(body.sole_user(state.next))?;
    let (ty, window) = (body.ty(state.initial), update.window(body));
    let (&length, row) = ty.shape().split_first()?;
    if body.ty(window).shape() != prepend(1, row) || parts.steps.as_ref()?.dim() != length {
        return None;
    }
    let (offsets, strides) = (update.offsets(body), update.strides(body));
    let walk = Walk::of(body, &offsets[0], parts.step, linear)?;

    let b = &mut Builder::before(body, update);
    let whole = shape::sizes(b, state.initial);
    let from_outside = |b: &mut Builder, size: &Affine| size.substitute(|term| size_at_start(b, term, states));
    let window: Vec<_> = shape::sizes(b, window).iter().map(|size| from_outside(b, size)).collect();
    let length = linear.index(b, &whole[0])?;
    let covers_all = walk.skipped(&length) == Some(0) && length - 1 == linear.last_step();
    let fills = fills_row(b, [&window, &whole], (&offsets, &strides, update.clamped(b)), linear);
    (covers_all && fills && b.parent_op(update.op()) == Some(scan.op())).then_some((update, walk.backward))
}

/// A state keeps its shape, so a query for one of its sizes can ask its initial value.
fn size_at_start(b: &mut Builder, size: Value, states: &[State]) -> Affine {
    let query = shape::queried(b, size).and_then(|(source, dimension)| {
        states.iter().find(|state| state.previous[0] == source).map(|state| (state.initial, dimension))
    });
    query.map_or(size.into(), |(initial, dimension)| shape::size(b, initial, dimension))
}
