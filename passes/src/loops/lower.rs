//! Lowers `scan.scan` to a plain loop on tensors, and makes its preconditions explicit.
//!
//! A sequence is sliced, a trace is a state that each step updates, and a state's taps are a shift register.
//!
//! ```text
//! %ys = scan.scan %t to 9 sequence(%x = %xs) trace(...) {     %ys = scan.for %t = 0 to 9 state(%rows = %empty) {
//!   scan.next emit f(%x)                                 =>     scan.yield graph.update %rows[%t] with f(%xs[%t])
//! }                                                           }
//! ```
//!
//! With `until` the loop is a `scan.while`, whose traces have room for the most steps and are cut to those taken. If
//! there is no useful bound, a first loop counts the steps, which is legal only if the body can run twice.

use terrace_core::{Affine, Body, Builder, Mapping, Op, Result, Scalar, Type, Value};
use terrace_dialects::graph::{self, Concatenate, Function, Predicate};
use terrace_dialects::scan::{Access, Assert, For, Parts, Scan, State, While, Yield};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::rows::{self, prepend};
use crate::cleanup::effects::has_own_effect;
use crate::{Options, Pass};

pub(super) static LOWER_SCANS: Pass = Pass::on_functions("lower-scans", "Lower scans to plain loops on tensors", run);

/// A bound above this is taken to mean "no bound", and traces get no room for it.
const MOST_RESERVED_STEPS: i64 = 1 << 20;

/// A state whose taps reach further back than this lives in a ring of rows, since shifting it would cost too much.
pub(super) const LONGEST_SHIFT_REGISTER: i64 = 16;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    lower_nested(body, body.root())
}

fn lower_nested(body: &mut Body, op: Op) -> Result<()> {
    for op in body.nested(op) {
        let Some(scan) = body.cast::<Scan>(op) else { continue };
        if needs_counting(body, scan)? {
            let counter = count_steps_first(body, scan);
            lower_nested(body, counter.op())?;
            lower(body, counter);
        }
        lower(body, scan);
    }
    Ok(())
}

fn lower(body: &mut Body, scan: Scan) {
    let parts = scan.parts(body);
    let b = &mut Builder::before(body, scan);
    check_before_loop(b, &parts);
    if parts.steps == Some(0.into()) {
        let results = rows::results_of_no_steps(b, &parts);
        b.replace(scan, results);
        return;
    }

    let mut initial: Vec<_> = parts.states.iter().flat_map(|state| History::of(state).start(b, state)).collect();
    let room = parts.steps.clone().unwrap_or_default();
    for trace in &parts.traces {
        let element = b.ty(trace.row).element();
        initial.push(Empty::of(b, &prepend(&room, &trace.row_shape), element));
    }
    let (taken, carried) = match parts.stop {
        None => {
            let step = |b: &mut Builder, step, carried: &[Value]| take_step(b, scan, &parts, step, carried).0;
            (room.clone(), For::with(b, [0.into(), room.clone()], 1, &initial, step))
        }
        Some(_) => loop_until_stop(b, scan, &parts, &initial),
    };

    let (histories, traces) = split_carried(&parts, &carried);
    let mut results: Vec<_> =
        parts.states.iter().zip(histories).map(|(state, slots)| History::of(state).finish(b, slots, &taken)).collect();
    for (trace, &filled) in parts.traces.iter().zip(traces) {
        let first = if trace.backward { room.clone() - &taken } else { 0.into() };
        results.push(if parts.stop.is_some() { rows::take_rows(b, filled, first, taken.clone()) } else { filled });
    }
    b.replace(scan, results);
}

/// Builds the `scan.while` for a scan with `until`. Returns the number of steps taken and what it carried.
fn loop_until_stop(b: &mut Builder, scan: Scan, parts: &Parts, initial: &[Value]) -> (Affine, Vec<Value>) {
    let initial = [&[b.index(0), b.constant(Scalar::from(false))], initial].concat();
    let types = b.types(&initial);
    let test = b.region(&types, |b, arguments| {
        let mut goes_on = graph::apply(b, Function::Not, &[arguments[1]]);
        if let Some(steps) = &parts.steps {
            let has_room = index::compare(b, Predicate::Lt, &arguments[0].into(), steps);
            goes_on = graph::apply(b, Function::And, &[goes_on, has_room]);
        }
        Yield::build(b, &[goes_on]);
    });
    let region = b.region(&types, |b, arguments| {
        let taken = Affine::from(arguments[0]) + 1;
        if parts.steps.is_none() {
            check_lengths(b, parts, &taken);
        }
        let (carried, stop) = take_step(b, scan, parts, arguments[0], &arguments[2..]);
        let next: Vec<_> = std::iter::once(index::value(b, &taken)).chain(stop).chain(carried).collect();
        Yield::build(b, &next);
    });
    let results = While::build(b, &initial, test, region).results(b);
    (results[0].into(), results[2..].to_vec())
}

/// Moves the scan's body into the new loop. Returns what the next step is to carry, and whether to stop.
fn take_step(
    b: &mut Builder,
    scan: Scan,
    parts: &Parts,
    step: Value,
    carried: &[Value],
) -> (Vec<Value>, Option<Value>) {
    let (histories, traces) = split_carried(parts, carried);
    let position = |offset: i64, backward: bool, rows: &Affine| match backward {
        true => rows.clone() - 1 - offset - step,
        false => Affine::from(step) + offset,
    };
    b.replace_uses(parts.step, step);
    for sequence in &parts.sequences {
        let length = shape::size(b, sequence.source, 0);
        for (&argument, skipped) in sequence.rows.iter().zip(sequence.access.skipped_rows()) {
            let row = rows::read_row(b, sequence.source, position(skipped, sequence.access.backward, &length));
            b.replace_uses(argument, row);
        }
    }
    let mut previous = Vec::new();
    for (state, slots) in parts.states.iter().zip(&histories) {
        let taps = state.access.skipped_rows().into_iter();
        let taps: Vec<_> = taps.map(|age| History::of(state).read(b, slots, step, age)).collect();
        state.previous.iter().zip(&taps).for_each(|(&argument, &tap)| b.replace_uses(argument, tap));
        previous.push(taps[0]);
    }

    let next = scan.next(b);
    for op in b.op_list(scan.region(b)).into_iter().filter(|&op| op != next.op()) {
        b.insert(op);
    }

    let mut carried = Vec::new();
    for (((state, slots), previous), next) in parts.states.iter().zip(histories).zip(previous).zip(next.states(b)) {
        if !b.ty(next).is_static() {
            let sizes = shape::sizes(b, previous);
            check_shape(b, next, &sizes, "the state changes shape between steps");
        }
        carried.extend(History::of(state).push(b, slots, step, next));
    }
    let room = parts.steps.clone().unwrap_or_default();
    for ((trace, &filled), row) in parts.traces.iter().zip(traces).zip(next.rows(b)) {
        check_shape(b, row, &trace.row_shape, "a step emits a row whose shape is not that of its trace");
        carried.push(rows::write_row(b, filled, position(0, trace.backward, &room), row));
    }
    (carried, next.stop(b))
}

/// Splits what the loop carries into the slots of each state, and the traces.
fn split_carried<'a>(parts: &Parts, mut carried: &'a [Value]) -> (Vec<&'a [Value]>, &'a [Value]) {
    let take = |state| {
        let slots;
        (slots, carried) = carried.split_at(History::of(state).slots());
        slots
    };
    (parts.states.iter().map(take).collect(), carried)
}

/// How the loop carries the past values of a state.
#[derive(Clone, Copy)]
enum History {
    /// Only the last.
    Last,
    /// So many, each by itself, the oldest first.
    Register(i64),
    /// So many, in one tensor in which each step overwrites the oldest row.
    Ring(i64),
}

impl History {
    fn of(state: &State) -> Self {
        match state.access.reach_back() {
            0 => Self::Last,
            depth @ ..=LONGEST_SHIFT_REGISTER => Self::Register(depth),
            depth => Self::Ring(depth),
        }
    }

    fn slots(self) -> usize {
        if let Self::Register(depth) = self { depth as usize } else { 1 }
    }

    fn start(self, b: &mut Builder, state: &State) -> Vec<Value> {
        match self {
            Self::Register(depth) => (0..depth).map(|row| rows::read_row(b, state.initial, row.into())).collect(),
            Self::Last | Self::Ring(_) => vec![state.initial],
        }
    }

    /// The value that is `newer` steps more recent than the oldest.
    fn read(self, b: &mut Builder, slots: &[Value], step: Value, newer: i64) -> Value {
        let Self::Ring(depth) = self else { return slots[newer as usize] };
        let position = wrap(b, &(Affine::from(step) + newer), depth);
        rows::read_row(b, slots[0], position)
    }

    fn push(self, b: &mut Builder, slots: &[Value], step: Value, next: Value) -> Vec<Value> {
        let Self::Ring(depth) = self else { return [&slots[1..], &[next]].concat() };
        let position = wrap(b, &step.into(), depth);
        vec![rows::write_row(b, slots[0], position, next)]
    }

    /// The scan's result.
    fn finish(self, b: &mut Builder, slots: &[Value], taken: &Affine) -> Value {
        match self {
            Self::Last => slots[0],
            Self::Register(_) => {
                let stacks: Vec<_> = slots.iter().map(|&row| rows::as_stack(b, row)).collect();
                Concatenate::build(b, &stacks, 0_usize)
            }
            Self::Ring(depth) => {
                let (twice, oldest) = (Concatenate::build(b, &[slots[0]; 2], 0_usize), wrap(b, taken, depth));
                rows::take_rows(b, twice, oldest, depth.into())
            }
        }
    }
}

/// `position % depth`.
fn wrap(b: &mut Builder, position: &Affine, depth: i64) -> Affine {
    let operands = [index::value(b, position), b.index(depth)];
    graph::apply(b, Function::Rem, &operands).into()
}

/// Whether the room that the traces need must be found by a first run of the loop.
fn needs_counting(body: &Body, scan: Scan) -> Result<bool> {
    let parts = scan.parts(body);
    if parts.stop.is_none() || parts.traces.is_empty() {
        return Ok(false);
    }
    let Some(steps) = parts.steps.map_or(Some(i64::MAX), |steps| steps.as_constant()) else { return Ok(false) };
    let fits = |row: Type| row.with_shape(prepend(steps, row.shape())).is_within_limits();
    let has_room = steps <= Type::MAX_ELEMENTS && parts.traces.iter().all(|trace| fits(body.ty(trace.row)));
    if has_room && steps <= MOST_RESERVED_STEPS {
        return Ok(false);
    }
    // An assertion that held in the first run holds in the second.
    let has_effect = |&op: &Op| has_own_effect(body, op) && !body.is::<Assert>(op);
    match body.nested(scan.op()).into_iter().find(has_effect) {
        None => Ok(true),
        Some(_) if has_room => Ok(false),
        Some(effect) => Err(body
            .error(scan, "a scan with traces and effects needs a bound on its number of steps")
            .with_label(body.location(effect), "this effect cannot be repeated to count the steps")),
    }
}

/// Gives a scan the number of steps that a copy without traces takes, in place of its `until`. Returns the copy.
fn count_steps_first(body: &mut Body, scan: Scan) -> Scan {
    let b = &mut Builder::before(body, scan);
    let copy = b.clone_op(scan.op(), &mut Mapping::default());
    let counter = b.cast::<Scan>(copy).expect("a copy of a scan is a scan");
    let mut counting = counter.parts(b);
    let (block, end) = (counter.region(b), counter.next(b).op());
    let taken = b.push_result(copy, Type::index());
    counting.traces.clear();
    counting.states.push(State {
        initial: b.index(0),
        access: Access::default(),
        previous: vec![b.push_argument(block, Type::index())],
        next: index::value(&mut b.moved_before(end), &(Affine::from(counting.step) + 1)),
        result: taken,
    });
    counter.set_parts(b, &counting);

    let mut recording = scan.parts(b);
    (recording.steps, recording.stop) = (Some(taken.into()), None);
    scan.set_parts(b, &recording);
    counter
}

fn check_before_loop(b: &mut Builder, parts: &Parts) {
    if let Some(steps) = &parts.steps {
        check_not_negative(b, steps, "the number of steps is negative");
        check_lengths(b, parts, steps);
    }
    for size in parts.traces.iter().flat_map(|trace| &trace.row_shape) {
        check_not_negative(b, size, "a size of a trace is negative");
    }
}

fn check_not_negative(b: &mut Builder, number: &Affine, message: &str) {
    let is_known = |value: Value| match graph::application(b, value) {
        Some((Function::Max, operands)) => operands.iter().filter_map(|&x| b.splat_value(x)).any(|x| x.to_i64() >= 0),
        _ => rows::queried_dimension(b, value).is_some(),
    };
    if number.as_constant().is_none_or(|number| number < 0) && !number.as_value().is_some_and(is_known) {
        let holds = index::compare(b, Predicate::Ge, number, &0.into());
        Assert::build(b, holds, message);
    }
}

/// Checks that each sequence has the rows that `steps` steps read.
fn check_lengths(b: &mut Builder, parts: &Parts, steps: &Affine) {
    for sequence in parts.sequences.iter().filter(|_| *steps != 0) {
        let margin = sequence.access.margin();
        let usable = shape::size(b, sequence.source, 0) - margin;
        let is_known = rows::has_rows(b, sequence.source, &(steps.clone() + margin))
            || rows::difference(b, &usable, steps) == Some(0);
        if !is_known {
            let most = if margin == 0 { usable } else { index::max(b, &usable, &0.into()) };
            let holds = index::compare(b, Predicate::Le, steps, &most);
            Assert::build(b, holds, "a sequence is too short");
        }
    }
}

fn check_shape(b: &mut Builder, value: Value, expected: &[Affine], message: &str) {
    for (dimension, expected) in expected.iter().enumerate() {
        let size = shape::size(b, value, dimension);
        if rows::difference(b, &size, expected) != Some(0) {
            let holds = index::compare(b, Predicate::Eq, &size, expected);
            Assert::build(b, holds, message);
        }
    }
}
