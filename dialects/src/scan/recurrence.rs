//! The scan: a loop over sequences that carries states and leaves traces.

use std::collections::VecDeque;

use terrace_core::op::AttributeValue;
use terrace_core::op::constraint::{ANY, BOOL, INDEX, TENSOR};
use terrace_core::text::{Parser, Printer, Separated};
use terrace_core::{
    Attribute, Behavior, Body, Builder, Datum, Dim, Element, Machine, OpState, Result, Scalar, Tensor, Type, Value,
    check_room, ensure, ops,
};

use super::loops::{check_shape, verify_state};
use super::{Parts, Sequence, State, syntax};
use crate::shape::Size;

ops! {
    /// Runs its body once for each step, and gives the final states and then the traces.
    ///
    /// - `%t to n` names the step and gives their number, which is not negative. It may be left out if the body ends
    ///   with `until`, which makes the step where it is true the last.
    /// - `sequence(%x = %xs)` gives each step one row, from the first on or `backward` from the last. With
    ///   `taps [-1, 2]` a step gets the rows that far from its own, and the first step is the first that has them all.
    /// - `state(%y = %start)` carries a value from step to step. With `taps [-1, -3]` a step gets the values of that
    ///   many steps ago; the start and the result then stack the last three, the oldest first.
    /// - `trace(type)` stacks what each step emits, from the first row on or `backward` from the last. It has one row
    ///   for each step taken. `sizes(...)` gives the dynamic sizes of a row.
    Scan("scan.scan") {
        operands { sequences: many(TENSOR), initial: many(ANY), row_sizes: many(INDEX) }
        indices { steps }
        attributes { sequence_access: Accesses, state_access: Accesses, trace_access: Accesses }
        regions { region: one }
        infers { results: many(ANY) }
        traits { REGION_EFFECTS, REPEATS }
        syntax "%t to n sequence(%x = %xs : type) state(%y = %start : type) trace(type) { ... }"
    }

    /// Ends a step of a scan with the next states, a row for each trace, and perhaps whether to stop.
    Next("scan.next") {
        operands { states: many(ANY), rows: many(TENSOR), stop: maybe(BOOL) }
        traits { TERMINATOR }
        syntax "$attrs$( $states : $type(states))?$( emit $rows : $type(rows))?$( until $stop)?"
    }
}

/// How a scan goes through one sequence, state or trace.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Access {
    /// Whether it starts from the last row. A state does not.
    pub backward: bool,
    /// The rows that a step gets, relative to its own. It is empty for the plain form, and always for a trace.
    pub taps: Vec<i64>,
}

impl Access {
    /// An access with this direction and these taps. The default goes forward, and has none.
    pub fn new(backward: bool, taps: Vec<i64>) -> Self {
        Self { backward, taps }
    }

    /// How many arguments it gives the body.
    pub fn arity(&self) -> usize {
        self.taps.len().max(1)
    }

    /// How many rows before its own a step reaches.
    pub fn reach_back(&self) -> i64 {
        -self.taps.iter().fold(0, |least, &tap| tap.min(least))
    }

    /// How many more rows than steps a sequence needs.
    pub fn margin(&self) -> i64 {
        self.reach_back() + self.taps.iter().fold(0, |most, &tap| tap.max(most))
    }

    /// For each argument of a sequence, how many rows precede the one that the first step gets.
    pub fn skipped_rows(&self) -> Vec<i64> {
        if self.taps.is_empty() { vec![0] } else { self.taps.iter().map(|tap| tap + self.reach_back()).collect() }
    }
}

/// An [`Access`] for each sequence, state or trace, as an attribute: `[{backward, taps = array<i64: -1>}, {}]`.
#[derive(Clone, Debug, Default)]
pub struct Accesses(pub Vec<Access>);

impl AttributeValue for Accesses {
    const DESCRIPTION: &'static str = "an array of dictionaries with `backward` and `taps`";

    fn from_attribute(attribute: Option<&Attribute>) -> Option<Self> {
        let Attribute::Array(items) = attribute? else { return None };
        let access = |item: &Attribute| {
            let Attribute::Dictionary(entries) = item else { return None };
            let taps = Option::<Vec<i64>>::from_attribute(entries.get("taps"))?.unwrap_or_default();
            let known = entries.iter().all(|(name, _)| matches!(name, "backward" | "taps"));
            let near = taps.iter().all(|tap| tap.unsigned_abs() <= Type::MAX_ELEMENTS as u64);
            (known && near).then_some(Access { backward: bool::from_attribute(entries.get("backward"))?, taps })
        };
        items.iter().map(access).collect::<Option<_>>().map(Self)
    }

    fn into_attribute(self) -> Option<Attribute> {
        let item = |access: Access| {
            let taps = Some(access.taps).filter(|taps| !taps.is_empty());
            let entries = [("backward", access.backward.into_attribute()), ("taps", taps.into_attribute())];
            Attribute::Dictionary(entries.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
        };
        Some(Attribute::Array(self.0.into_iter().map(item).collect()))
    }
}

impl Behavior for Next {
    fn verify(self, body: &Body) -> Result<()> {
        ensure!(
            body.parent_op(self.op()).is_some_and(|parent| body.is::<Scan>(parent)),
            "`scan.next` ends a step of `scan.scan`"
        );
        Ok(())
    }
}

/// The type of one row of a tensor.
pub(super) fn row_type(stacked: Type) -> Result<Type> {
    ensure!(stacked.is_tensor() && stacked.rank() > 0, "{stacked} has no rows");
    Ok(stacked.with_shape(stacked.shape()[1..].iter().copied()))
}

/// The type that a step sees of a state.
pub(super) fn state_type(initial: Type, access: &Access) -> Result<Type> {
    ensure!(
        !access.backward && access.taps.iter().all(|&tap| tap < 0),
        "a state's taps are negative, and it has no direction"
    );
    if access.taps.is_empty() {
        return Ok(initial);
    }
    let (row, depth) = (row_type(initial)?, access.reach_back());
    ensure!(initial.shape()[0] == depth, "a state with these taps starts from {depth} rows, not from {initial}");
    Ok(row)
}

impl Scan {
    /// The op that ends its body.
    pub fn next(self, body: &Body) -> Next {
        Next(body.terminator(self.region(body)))
    }

    /// The types of the body's arguments.
    fn argument_types(self, body: &Body) -> Result<Vec<Type>> {
        let (sequences, initial) = (self.sequences(body), self.initial(body));
        let (Accesses(sequence_access), Accesses(state_access)) = (self.sequence_access(body), self.state_access(body));
        ensure!(
            (sequences.len(), initial.len()) == (sequence_access.len(), state_access.len()),
            "each sequence and state needs one access"
        );
        let mut types = vec![Type::index()];
        for (&sequence, access) in sequences.iter().zip(&sequence_access) {
            types.extend(std::iter::repeat_n(row_type(body.ty(sequence))?, access.arity()));
        }
        for (&initial, access) in initial.iter().zip(&state_access) {
            types.extend(std::iter::repeat_n(state_type(body.ty(initial), access)?, access.arity()));
        }
        Ok(types)
    }
}

impl Behavior for Scan {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (block, steps) = (self.region(body), self.steps(body));
        let arguments = self.argument_types(body)?;
        ensure!(body.types(body.arguments(block)) == arguments, "the body must take ({})", Separated(&arguments));
        let Some(next) = body.last(block).and_then(|last| body.cast::<Next>(last)) else {
            terrace_core::bail!("a step ends in `scan.next`");
        };
        let (initial, rows, Accesses(traces)) =
            (self.initial(body), body.types(&next.rows(body)), self.trace_access(body));
        if (next.states(body).len(), rows.len()) != (initial.len(), traces.len()) {
            return Err(
                body.error(next, format!("a step must give {} states and emit {} rows", initial.len(), traces.len()))
            );
        }
        ensure!(traces.iter().all(|trace| trace.taps.is_empty()), "a trace has no taps");
        let dynamic_sizes = rows.iter().flat_map(|row| row.shape()).filter(|size| size.is_dynamic()).count();
        ensure!(
            self.row_sizes(body).len() == dynamic_sizes,
            "the traces need `sizes` for the {dynamic_sizes} dynamic dimensions of their rows"
        );
        let length = match (&steps[..], next.stop(body)) {
            ([steps], None) => steps.dim(),
            ([] | [_], Some(_)) => Dim::DYNAMIC,
            _ => terrace_core::bail!("a scan needs one number of steps, or a stop condition"),
        };
        let traces = rows.iter().map(|row| row.with_shape(std::iter::once(length).chain(row.shape().iter().copied())));
        Ok(Some(body.types(&initial).into_iter().chain(traces).collect()))
    }

    fn verify(self, body: &Body) -> Result<()> {
        let parts = self.parts(body);
        for state in &parts.states {
            verify_state(body, self.next(body).op(), state.previous[0], state.next)?;
        }
        let Some(steps) = parts.steps.and_then(|steps| steps.as_constant()) else { return Ok(()) };
        ensure!(steps >= 0, "the number of steps is negative");
        for sequence in &parts.sequences {
            body.ty(sequence.source).shape()[0].get().map_or(Ok(()), |rows| check_length(sequence, rows, steps))?;
        }
        Ok(())
    }

    fn may_fail(self, body: &Body) -> bool {
        let is_counted = self.steps(body).iter().any(|steps| steps.as_constant().is_some());
        !is_counted
            || body.operands(self.op()).iter().chain(body.results(self.op())).any(|&value| !body.ty(value).is_static())
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        let parts = self.parts(b);
        match (b.position(result).checked_sub(parts.states.len()), parts.steps) {
            (None, _) => Size::SameAs(parts.states[b.position(result)].initial, dimension),
            (Some(trace), _) if dimension > 0 => Size::Is(parts.traces[trace].row_shape[dimension - 1].clone()),
            (_, Some(steps)) if parts.stop.is_none() => Size::Is(steps),
            _ => Size::Unknown,
        }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        run(self, &self.parts(body), body, machine)
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        syntax::parse(parser)
    }

    fn print(self, printer: &mut Printer) {
        syntax::print(self, printer);
    }
}

/// Checks that a sequence has the rows that `steps` steps read.
fn check_length(sequence: &Sequence, rows: i64, steps: i64) -> Result<()> {
    let needed = steps.saturating_add(sequence.access.margin());
    ensure!(
        steps == 0 || rows >= needed,
        "a sequence is too short: {steps} steps need {needed} rows, and it has {rows}"
    );
    Ok(())
}

fn row(stacked: &Tensor, position: i64) -> Result<Datum> {
    let shape = &stacked.shape()[1..];
    let length = shape.iter().product::<i64>() as usize;
    let elements = (0..length).map(|offset| stacked.get(position as usize * length + offset));
    Ok(Tensor::from_elements(stacked.element(), shape, elements)?.into())
}

fn stack(element: Element, row_shape: &[i64], rows: &VecDeque<Datum>) -> Result<Datum> {
    let elements = rows.iter().flat_map(|row| row.tensor().iter());
    Ok(Tensor::from_elements(element, &[&[rows.len() as i64], row_shape].concat(), elements)?.into())
}

/// The values that a state has had, as far back as its taps reach, the oldest first.
fn history(state: &State, initial: &Datum) -> Result<VecDeque<Datum>> {
    if state.access.taps.is_empty() {
        return Ok([initial.clone()].into());
    }
    (0..state.access.reach_back()).map(|position| row(initial.tensor(), position)).collect()
}

/// About the bytes that a row of a trace takes beside its elements.
const ROW_OVERHEAD: usize = 256;

fn run(scan: Scan, parts: &Parts, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
    let steps = machine.indices(parts.steps.as_slice()).pop();
    ensure!(steps.is_none_or(|steps| steps >= 0), "the number of steps is negative");
    let sources = machine.get_all(&scan.sequences(body));
    let check_lengths = |steps| {
        parts.sequences.iter().zip(&sources).try_for_each(|(s, source)| check_length(s, source.shape()[0], steps))
    };
    check_lengths(steps.unwrap_or(0))?;
    let row_shapes: Vec<_> = parts.traces.iter().map(|trace| machine.indices(&trace.row_shape)).collect();
    let mut histories =
        parts.states.iter().map(|state| history(state, machine.get(state.initial))).collect::<Result<Vec<_>>>()?;
    let mut traces = vec![VecDeque::new(); parts.traces.len()];

    for step in 0..steps.unwrap_or(i64::MAX) {
        check_lengths(step + 1)?;
        let mut arguments = vec![Scalar::index(step).into()];
        for (sequence, source) in parts.sequences.iter().zip(&sources) {
            for position in sequence.access.skipped_rows().into_iter().map(|skipped| skipped + step) {
                arguments.push(row(
                    source.tensor(),
                    if sequence.access.backward { source.shape()[0] - 1 - position } else { position },
                )?);
            }
        }
        for (state, history) in parts.states.iter().zip(&histories) {
            arguments
                .extend(state.access.skipped_rows().into_iter().map(|position| history[position as usize].clone()));
        }
        let mut yielded = machine.run(scan.region(body), arguments)?.into_iter();
        for (history, next) in histories.iter_mut().zip(&mut yielded) {
            check_shape(history[0].shape(), next.shape())?;
            history.pop_front();
            history.push_back(next);
        }
        for (((trace, rows), shape), emitted) in parts.traces.iter().zip(&mut traces).zip(&row_shapes).zip(&mut yielded)
        {
            ensure!(emitted.shape() == shape, "a step emits the shape {:?} into a trace of {shape:?}", emitted.shape());
            if rows.len() == rows.capacity() {
                let known = steps.filter(|_| parts.stop.is_none()).map_or(2 * rows.len(), |steps| steps as usize);
                check_room(known, ROW_OVERHEAD + emitted.tensor().count() * emitted.tensor().element().bytes())?;
            }
            if trace.backward { rows.push_front(emitted) } else { rows.push_back(emitted) }
        }
        if yielded.next().is_some_and(|stop| stop.scalar().is_true()) {
            break;
        }
    }

    let states = parts.states.iter().zip(&histories).map(|(state, history)| match state.access.taps.is_empty() {
        true => Ok(history[0].clone()),
        false => stack(body.ty(state.initial).element(), history[0].shape(), history),
    });
    let traces = parts
        .traces
        .iter()
        .zip(&traces)
        .zip(&row_shapes)
        .map(|((trace, rows), shape)| stack(body.ty(trace.row).element(), shape, rows));
    states.chain(traces).collect()
}
