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
//! With `until` the loop is a `scan.while`. If the bound is static and small, the traces have room for it and are cut
//! to the steps taken. Otherwise they grow: that loop stops when they are full, and one around it doubles them.

use terrace_core::{Affine, Body, Builder, Result, Scalar, Value};
use terrace_dialects::graph::{self, Concatenate, Function, Predicate};
use terrace_dialects::scan::{Assert, For, Parts, Scan, State, Trace, While, Yield};
use terrace_dialects::structured::{Empty, Resize};
use terrace_dialects::{index, shape};

use super::rows::{self, prepend};
use crate::{Options, Pass, stages};

pub(crate) static LOWER_SCANS: Pass =
    Pass::on_functions("lower-scans", "Lowers scans to plain loops on tensors", run).leaves(&stages::PLAIN_LOOPS);

/// The most elements that a trace gets at once for steps that may never be taken. An estimate: a few megabytes are
/// cheap to leave unused.
const MOST_RESERVED_ELEMENTS: i64 = 1 << 20;

/// How many rows a trace that grows starts with. An estimate, which matters little since the rows double.
const FIRST_ROOM: i64 = 16;

/// A state whose taps reach further back than this lives in a ring of rows, since shifting it would cost too much. An
/// estimate: more taps would not fit in registers.
pub(super) const LONGEST_SHIFT_REGISTER: i64 = 16;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for scan in body.find::<Scan>() {
        // A scan of no steps takes those inside it along.
        if !body.is_erased(scan.op()) {
            lower(body, scan);
        }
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
    let grows = traces_grow(&parts);
    let room = if grows { first_room(b, &parts) } else { parts.steps.clone().unwrap_or_default() };
    for trace in &parts.traces {
        let element = b.ty(trace.row).element();
        initial.push(Empty::of(b, &prepend(&room, &trace.row_shape), element));
    }
    let (taken, carried) = if parts.stop.is_none() {
        let step = |b: &mut Builder, step, carried: &[Value]| take_step(b, scan, &parts, step, carried).0;
        (room.clone(), For::with(b, [0.into(), room.clone()], 1, &initial, step))
    } else {
        let start = Progress { taken: b.index(0), stopped: b.constant(Scalar::from(false)), carried: initial };
        let end = match grows {
            true => grow_until_stop(b, scan, &parts, &start),
            false => step_until_stop(b, scan, &parts, &start, parts.steps.as_ref()),
        };
        (end.taken.into(), end.carried)
    };

    let (histories, traces) = split_carried(&parts, &carried);
    let mut results: Vec<_> =
        parts.states.iter().zip(histories).map(|(state, slots)| History::of(state).finish(b, slots, &taken)).collect();
    for (trace, &filled) in parts.traces.iter().zip(traces) {
        results.push(if parts.stop.is_none() {
            filled
        } else if grows {
            rows::reverse_if(b, trace.backward, filled)
        } else {
            let first = if trace.backward { room.clone() - &taken } else { 0.into() };
            rows::take_rows(b, filled, first, taken.clone())
        });
    }
    b.replace(scan, results);
}

/// Whether a scan may stop so far short of its bound that its traces should not have room for that from the start.
fn traces_grow(parts: &Parts) -> bool {
    let bound = parts.steps.as_ref().and_then(Affine::as_constant);
    let is_small = |trace: &Trace| {
        let count = trace.row_shape.iter().fold(bound, |count, size| count?.checked_mul(size.as_constant()?.max(1)));
        count.is_some_and(|count| count <= MOST_RESERVED_ELEMENTS)
    };
    parts.stop.is_some() && !parts.traces.iter().all(is_small)
}

/// The room that growing traces start with. It is a value, which makes their length dynamic.
fn first_room(b: &mut Builder, parts: &Parts) -> Affine {
    within_bound(b, parts, FIRST_ROOM.into()).into()
}

fn within_bound(b: &mut Builder, parts: &Parts, rows: Affine) -> Value {
    let rows = parts.steps.iter().fold(rows, |rows, bound| index::min(b, &rows, bound));
    index::value(b, &rows)
}

/// The state of a loop that may stop early.
struct Progress {
    taken: Value,
    stopped: Value,
    carried: Vec<Value>,
}

impl Progress {
    fn of(values: &[Value]) -> Self {
        Self { taken: values[0], stopped: values[1], carried: values[2..].to_vec() }
    }

    fn values(&self) -> Vec<Value> {
        [&[self.taken, self.stopped], &self.carried[..]].concat()
    }

    /// Builds a `scan.while` that goes on from here until it has stopped or taken `limit` steps.
    fn repeat(
        &self,
        b: &mut Builder,
        limit: Option<&Affine>,
        advance: impl FnOnce(&mut Builder, Self) -> Self,
    ) -> Self {
        let types = b.types(&self.values());
        let test = b.region(&types, |b, arguments| {
            let now = Self::of(arguments);
            let mut goes_on = graph::apply(b, Function::Not, &[now.stopped]);
            if let Some(limit) = limit {
                let has_room = index::compare(b, Predicate::Lt, &now.taken.into(), limit);
                goes_on = graph::apply(b, Function::And, &[goes_on, has_room]);
            }
            Yield::build(b, &[goes_on]);
        });
        let region = b.region(&types, |b, arguments| {
            let next = advance(b, Self::of(arguments));
            Yield::build(b, &next.values());
        });
        Self::of(&While::build(b, &self.values(), test, region).results(b))
    }
}

/// Builds the loop that takes the steps of a scan with `until`.
fn step_until_stop(b: &mut Builder, scan: Scan, parts: &Parts, start: &Progress, limit: Option<&Affine>) -> Progress {
    start.repeat(b, limit, |b, now| {
        let taken = Affine::from(now.taken) + 1;
        if parts.steps.is_none() {
            check_lengths(b, parts, &taken);
        }
        let (carried, stop) = take_step(b, scan, parts, now.taken, &now.carried);
        Progress { taken: index::value(b, &taken), stopped: stop.expect("the scan has `until`"), carried }
    })
}

/// Builds the loop that fills the traces and doubles them by turns. It leaves them with one row for each step taken.
fn grow_until_stop(b: &mut Builder, scan: Scan, parts: &Parts, start: &Progress) -> Progress {
    let first_trace = start.carried.len() - parts.traces.len();
    start.repeat(b, parts.steps.as_ref(), |b, now| {
        let room = shape::size(b, now.carried[first_trace], 0);
        let mut next = step_until_stop(b, scan, parts, &now, Some(&room));
        let doubled = within_bound(b, parts, room * 2);
        let rows = graph::apply(b, Function::Select, &[next.stopped, next.taken, doubled]);
        next.carried[first_trace..].iter_mut().for_each(|trace| *trace = Resize::build(b, *trace, rows));
        next
    })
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
    let first_users = rows::first_users(b, scan.region(b));
    for sequence in &parts.sequences {
        let length = shape::size(b, sequence.source, 0);
        for (&argument, skipped) in sequence.rows.iter().zip(sequence.access.skipped_rows()) {
            let Some(&user) = first_users.get(&argument) else { continue };
            let b = &mut b.moved_before(user);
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
    let ops: Vec<_> = b.ops(scan.region(b)).filter(|&op| op != next.op()).collect();
    ops.iter().for_each(|&op| b.insert(op));

    let mut carried = Vec::new();
    for (((state, slots), previous), next) in parts.states.iter().zip(histories).zip(previous).zip(next.states(b)) {
        if !b.ty(next).is_static() {
            let sizes = shape::sizes(b, previous);
            check_shape(b, next, &sizes, "the state changes shape between steps");
        }
        carried.extend(History::of(state).push(b, slots, step, next));
    }
    // A trace that grows has no last row to start from. It is filled forward, and reversed afterwards.
    let (room, grows) = (parts.steps.clone().unwrap_or_default(), traces_grow(parts));
    for ((trace, &filled), row) in parts.traces.iter().zip(traces).zip(next.rows(b)) {
        // An old state is stored before the step, which can then overwrite it in place.
        let b = &mut match ops.first().filter(|_| b.definer(row).is_none()) {
            Some(&first) => b.moved_before(first),
            None => b.reborrow(),
        };
        check_shape(b, row, &trace.row_shape, "a step emits a row whose shape is not that of its trace");
        carried.push(rows::write_row(b, filled, position(0, trace.backward && !grows, &room), row));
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
    index::apply(b, Function::Rem, position, &depth.into()).into()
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
        _ => shape::queried(b, value).is_some(),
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
