//! Builds scans for the rules.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Type, Value, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::tensors::{self, fill, move_axis, pinned, reshape, with_sizes};
use terrace_dialects::build::{broadcast, indices, reductions, sizes};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::scan::Editor;
use terrace_dialects::scan::{self, Access};
use terrace_dialects::{index, shape};

/// The most ops in a step that is copied to find the sizes of its rows. It keeps nested loops from doubling for ever.
const MAX_COPIED_OPS: usize = 100_000;

/// A tensor that is read or written row by row, and whether that starts from the last.
pub(super) type Rows = (Value, bool);

/// What a step gives.
pub(super) struct Step {
    pub(super) states: Vec<Value>,
    pub(super) rows: Vec<Rows>,
    pub(super) stop: Option<Value>,
}

/// Builds a scan, whose `step` gets its position, the rows of the sequences and the states. Returns the final states
/// and then the traces.
pub(super) fn scan(
    b: &mut Builder,
    steps: &Affine,
    sequences: &[Rows],
    initial: &[Value],
    step: impl FnOnce(&mut Builder, Value, &[Value], &[Value]) -> Result<Step>,
) -> Result<Vec<Value>> {
    let mut shapes = Vec::new();
    for &(source, _) in sequences {
        let sizes = shape::sizes(b, source);
        ensure!(!sizes.is_empty(), "{} has no rows", b.ty(source));
        sizes::require(b, &sizes[0], Predicate::Eq, steps, "the sequences differ in length")?;
        shapes.push(sizes[1..].to_vec());
    }
    shapes.extend(initial.iter().map(|&state| shape::sizes(b, state)));
    let mut editor = Editor::create(b, steps.clone());
    let mut arguments: Vec<_> = sequences.iter().map(|&(source, back)| editor.add_sequence(b, source, back)).collect();
    arguments.extend(initial.iter().map(|&state| editor.add_state(b, state, Access::default()).previous[0]));

    let inside = &mut editor.inside(b);
    let arguments = arguments.iter().zip(&shapes).map(|(&argument, sizes)| reshape(inside, argument, sizes));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let (rows, states) = arguments.split_at(sequences.len());
    let Step { states: next, rows, stop } = step(inside, editor.parts.step, rows, states)?;
    ensure!(next.len() == initial.len(), "a step gives {} states, not {}", next.len(), initial.len());
    for ((state, next), sizes) in editor.parts.states.iter_mut().zip(next).zip(&shapes[sequences.len()..]) {
        let (from, to) = (inside.ty(state.initial), inside.ty(next));
        let keeps_type = from.element() == to.element() && from.shape_may_equal(to);
        ensure!(keeps_type, "a state that changes between steps, from {from} to {to}, is not supported");
        state.next = with_sizes(inside, next, sizes)?;
    }
    let mut row_shapes: Vec<_> = rows.iter().map(|&(row, _)| shape::sizes(inside, row)).collect();
    editor.parts.stop = stop;
    sizes_from_first_step(b, &editor, steps, row_shapes.iter_mut().flatten())?;
    for ((row, backward), sizes) in rows.into_iter().zip(row_shapes) {
        editor.add_trace(b, row, sizes, backward);
    }
    let parts = editor.finish(b);
    let results = parts.states.iter().map(|state| state.result).chain(parts.traces.iter().map(|trace| trace.result));
    results.map(|result| pinned(b, result)).collect()
}

/// A trace needs its sizes before the scan starts. Those that a step computes are taken from a copy of the first one.
fn sizes_from_first_step<'s>(
    b: &mut Builder,
    editor: &Editor,
    steps: &Affine,
    sizes: impl Iterator<Item = &'s mut Affine>,
) -> Result<()> {
    let (op, next) = (editor.scan.op(), editor.scan.next(b).op());
    let inner: Vec<_> = sizes.filter(|size| size.terms().iter().any(|term| b.is_defined_in(term.0, op))).collect();
    if inner.is_empty() {
        return Ok(());
    }
    ensure!(b.nested(op).len() <= MAX_COPIED_OPS, "its body is too large for outputs whose sizes it computes");
    let values: Vec<_> = inner.iter().map(|size| index::value(&mut editor.inside(b), size)).collect();
    b.mutate(next, scan::Next::state(&values, &[], None));

    let b = &mut b.moved_before(op);
    let (zero, first_step) = (b.index(0), b.new_block(&[]));
    let (copy, mut arguments) = (&mut b.moved_to_end(first_step), vec![zero]);
    for sequence in &editor.parts.sequences {
        let position = if sequence.access.backward { steps.clone() - 1 } else { 0.into() };
        arguments.push(tensors::at(copy, sequence.source, 0, position)?);
    }
    arguments.extend(editor.parts.states.iter().map(|state| state.initial));
    let found = copy.clone_block(editor.scan.region(copy), &arguments);
    scan::Yield::build(copy, &found);
    let no_step = b.region(&[], |b, _| _ = scan::Yield::build(b, &vec![zero; found.len()]));
    let has_steps = index::compare(b, Predicate::Gt, steps, &0.into());
    let found = scan::If::build(b, has_steps, first_step, no_step, &vec![Type::index(); found.len()]).results(b);
    inner.into_iter().zip(found).for_each(|(size, found)| *size = found.into());
    Ok(())
}

/// How a running total goes along its axis.
#[derive(Clone, Copy, Default)]
pub(super) struct Direction {
    pub(super) backward: bool,
    /// Whether an element is left out of its own total.
    pub(super) exclusive: bool,
}

pub(super) fn running_total(
    b: &mut Builder,
    (tensor, axis): (Value, usize),
    start: Scalar,
    Direction { backward, exclusive }: Direction,
    combine: impl FnOnce(&mut Builder, Value, Value) -> Value,
) -> Result<Value> {
    let rows = move_axis(b, tensor, axis, 0)?;
    let sizes = shape::sizes(b, rows);
    let start = fill(b, start, &sizes[1..])?;
    let results = scan(b, &sizes[0], &[(rows, backward)], &[start], |b, _, rows, totals| {
        let next = combine(b, totals[0], rows[0]);
        Ok(Step { states: vec![next], rows: vec![(if exclusive { totals[0] } else { next }, backward)], stop: None })
    })?;
    move_axis(b, results[1], 0, axis)
}

/// For each element of a list of booleans, how many before it are true.
pub(super) fn count_before(b: &mut Builder, mask: Value) -> Result<Value> {
    let (ones, direction) = (graph::convert(b, mask, Element::I64), Direction { backward: false, exclusive: true });
    running_total(b, (ones, 0), Scalar::int(Element::I64, 0), direction, |b, x, y| formula(b, [x, y], |[x, y]| x + y))
}

/// The positions at which a list of booleans is true.
pub(super) fn positions_where(b: &mut Builder, mask: Value) -> Result<Value> {
    let (ones, [length]) = (graph::convert(b, mask, Element::I64), tensors::dims(b, mask)?);
    let count = reductions::reduce(b, Function::Add, ones, &[0])?;
    let count = tensors::only_element(b, count)?;
    let count = sizes::of_scalar(b, count);
    // This tells the later nodes its range.
    let count = sizes::min(b, &count, &length);
    let count = sizes::max(b, &count, &0.into());
    let places = count_before(b, mask)?;
    let places = broadcast::map(b, [places, mask], |[place, is_kept]| place.unless(!is_kept, -1))?;
    let (target, positions) = (tensors::zeros(b, Element::I64, &[count])?, tensors::range(b, &length, Element::I64)?);
    indices::scatter(b, target, &[places], positions, None)
}
