//! One expression for each run-time size, so that sizes which are equal by construction compare equal.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Op, Traits, Value};
use terrace_dialects::scan::{self, Scan};
use terrace_dialects::{buffer, graph, index, shape};

/// The sizes found so far. Each is computed where its value is defined, and so can be used wherever that can.
#[derive(Default)]
pub(super) struct Sizes(FxHashMap<(Value, usize), Affine>);

impl Sizes {
    pub(super) fn get(&mut self, body: &mut Body, value: Value, dimension: usize) -> Affine {
        let (mut source, mut its_dimension) = (value, dimension);
        let size = loop {
            if let Some(size) = body.ty(source).shape()[its_dimension].get() {
                return size.into();
            }
            if let Some(known) = self.0.get(&(source, its_dimension)) {
                break known.clone();
            }
            match same_size(body, source, its_dimension) {
                Some(earlier) => (source, its_dimension) = earlier,
                None => break self.compute(body, source, its_dimension),
            }
        };
        self.0.extend([((source, its_dimension), size.clone()), ((value, dimension), size.clone())]);
        size
    }

    /// The same expression, written out, with the sizes that it asks for in their one form.
    pub(super) fn normalize(&mut self, body: &mut Body, expression: &Affine) -> Affine {
        index::expand(body, expression).substitute(|term| match queried(body, term) {
            Some((source, dimension)) => self.get(body, source, dimension),
            None => term.into(),
        })
    }

    fn compute(&mut self, body: &mut Body, value: Value, dimension: usize) -> Affine {
        let derived =
            body.definer(value).and_then(|op| shape::derived_size(&mut Builder::before(body, op), value, dimension));
        if let Some(size) = derived {
            return self.normalize(body, &size);
        }
        let anchor = after_definition(body, value);
        shape::size(&mut Builder::before(body, anchor), value, dimension)
    }
}

/// The value and the dimension whose size `term` is, if it asks for one.
pub(super) fn queried(body: &Body, term: Value) -> Option<(Value, usize)> {
    let of_tensor = body.producer::<graph::Dim>(term).map(|dim| (dim.source(body), dim.dimension(body)));
    of_tensor.or_else(|| body.producer::<buffer::Dim>(term).map(|dim| (dim.source(body), dim.dimension(body))))
}

fn after_definition(body: &Body, value: Value) -> Op {
    let next = body.definer(value).map_or_else(|| body.first(body.scope(value)?), |op| body.next(op));
    next.expect("a terminator follows the value")
}

/// The dimension of an earlier value that has the same size, for the result of an elementwise op and for the
/// argument of a loop, whose states are checked to keep their shapes.
fn same_size(body: &Body, value: Value, dimension: usize) -> Option<(Value, usize)> {
    if let Some(op) = body.definer(value) {
        let shaped = body.operands(op).iter().find(|&&operand| !body.ty(operand).is_scalar());
        return shaped.filter(|_| body.has(op, Traits::ELEMENTWISE)).map(|&operand| (operand, dimension));
    }
    let owner = body.owner(body.scope(value)?)?;
    let Some(scan) = body.cast::<Scan>(owner) else {
        let channel = scan::channels(body, owner)?.into_iter().find(|channel| channel.arguments.contains(&value))?;
        return Some((channel.initial?, dimension));
    };
    let parts = scan.parts(body);
    if let Some(sequence) = parts.sequences.iter().find(|sequence| sequence.rows.contains(&value)) {
        return Some((sequence.source, dimension + 1));
    }
    let state = parts.states.iter().find(|state| state.previous.contains(&value))?;
    Some((state.initial, dimension + usize::from(!state.access.taps.is_empty())))
}
