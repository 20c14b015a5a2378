//! Makes a scan, or adds sequences, states and traces to one.

use terrace_core::{Affine, Body, Builder, Dim, Rewritten, Type, Value};

use super::recurrence::{row_type, state_type};
use super::{Access, Accesses, Next, Parts, Scan, Sequence, State, Trace};

/// A scan whose parts are being changed. The op is not valid again until [`Self::finish`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Editor {
    /// The op.
    pub scan: Scan,
    /// What it is going to be made of.
    pub parts: Parts,
}

impl Editor {
    /// Starts to change a scan.
    pub fn open(body: &Body, scan: Scan) -> Self {
        Self { scan, parts: scan.parts(body) }
    }

    /// Makes a scan that does nothing.
    pub fn create(b: &mut Builder, steps: Affine) -> Self {
        let region = b.region(&[Type::index()], |b, _| {
            Next::build(b, &[], &[], None);
        });
        let none = Accesses::default;
        let scan = Scan::build(b, &[], &[], &[], &[steps], none(), none(), none(), region);
        Self::open(b, scan)
    }

    /// A builder at the end of a step.
    pub fn inside<'a>(&self, b: &'a mut Builder) -> Builder<'a> {
        let next = self.scan.next(b).op();
        b.moved_before(next)
    }

    fn push_arguments(&self, body: &mut Body, ty: Type, access: &Access) -> Vec<Value> {
        (0..access.arity()).map(|_| body.push_argument(self.scan.region(body), ty)).collect()
    }

    /// Adds a sequence, and returns the rows that a step gets.
    pub fn add_tapped_sequence(&mut self, body: &mut Body, source: Value, access: Access) -> Vec<Value> {
        let rows = self.push_arguments(body, row_type(body.ty(source)).expect("a sequence has rows"), &access);
        self.parts.sequences.push(Sequence { source, access, rows: rows.clone() });
        rows
    }

    /// Adds a sequence without taps, and returns the row that a step gets.
    pub fn add_sequence(&mut self, body: &mut Body, source: Value, backward: bool) -> Value {
        self.add_tapped_sequence(body, source, Access { backward, taps: Vec::new() })[0]
    }

    /// Adds a state, which stays as it is until its `next` is set.
    pub fn add_state(&mut self, body: &mut Body, initial: Value, access: Access) -> &mut State {
        let ty = body.ty(initial);
        let seen = state_type(ty, &access).expect("a state with taps has rows");
        let previous = self.push_arguments(body, seen, &access);
        let result = body.push_result(self.scan.op(), ty);
        self.parts.states.push_mut(State { initial, access, next: previous[0], previous, result })
    }

    /// Adds a state without taps for each of some initial values, and returns what a step sees of them.
    pub fn add_states(&mut self, body: &mut Body, initial: &[Value]) -> Vec<Value> {
        initial.iter().map(|&initial| self.add_state(body, initial, Access::default()).previous[0]).collect()
    }

    /// Adds a trace, and returns it.
    pub fn add_trace(&mut self, body: &mut Body, row: Value, row_shape: Vec<Affine>, backward: bool) -> Value {
        let length = self.parts.steps.as_ref().filter(|_| self.parts.stop.is_none()).map_or(Dim::DYNAMIC, Affine::dim);
        let ty = body.ty(row).with_shape(std::iter::once(length).chain(body.ty(row).shape().iter().copied()));
        let result = body.push_result(self.scan.op(), ty);
        self.parts.traces.push(Trace { row, row_shape, backward, result });
        result
    }

    /// As [`Self::finish`], and then each old value, which it may no longer have, gives way to a new one.
    pub fn finish_replacing(self, body: &mut Body, replacements: Vec<(Value, Value)>) -> Rewritten {
        self.finish(body);
        replacements.into_iter().for_each(|(old, new)| body.replace_uses(old, new));
        Rewritten
    }

    /// Makes the scan valid again, and returns its parts.
    pub fn finish(self, body: &mut Body) -> Parts {
        self.scan.set_parts(body, &self.parts);
        self.parts
    }
}
