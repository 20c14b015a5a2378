//! One expression for each run-time size, so that sizes which are equal by construction compare equal.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Op, Value};

use crate::scan::{self, Scan};
use crate::shape::{self, Size};
use crate::{buffer, graph, index, symbols};

/// The sizes found so far. Each is computed where its value is defined, and so can be used wherever that can.
#[derive(Default)]
pub struct Sizes(FxHashMap<(Value, usize), Affine>);

impl Sizes {
    /// The size of one dimension of a value.
    pub fn get(&mut self, body: &mut Body, value: Value, dimension: usize) -> Affine {
        let (mut current, mut trail) = ((value, dimension), Vec::new());
        let size = loop {
            let (value, dimension) = current;
            let fixed = body.ty(value).shape()[dimension].get().map(Affine::from);
            if let Some(known) = fixed.or_else(|| self.0.get(&current).cloned()) {
                break known;
            }
            trail.push(current);
            let origin = match body.definer(value) {
                Some(op) => shape::origin(&mut Builder::before(body, op), value, dimension),
                None => argument_origin(body, value, dimension).unwrap_or(Size::Unknown),
            };
            match origin {
                Size::SameAs(earlier, its_dimension) => current = (earlier, its_dimension),
                Size::Is(size) => break self.normalize(body, &size),
                _ => {
                    let anchor = after_definition(body, value);
                    break shape::size(&mut Builder::before(body, anchor), value, dimension);
                }
            }
        };
        self.0.extend(trail.into_iter().map(|step| (step, size.clone())));
        size
    }

    /// The same expression, written out, with the sizes that it asks for in their one form.
    pub fn normalize(&mut self, body: &mut Body, expression: &Affine) -> Affine {
        index::expand(body, expression).substitute(|term| match queried(body, term) {
            Some((source, dimension)) => self.get(body, source, dimension),
            None => term.into(),
        })
    }
}

/// The value and the dimension whose size `term` is, if it asks for one.
pub(super) fn queried(body: &Body, term: Value) -> Option<(Value, usize)> {
    let of_tensor = body.producer::<graph::Dim>(term).map(|dim| (dim.source(body), dim.dimension(body)));
    of_tensor.or_else(|| body.producer::<buffer::Dim>(term).map(|dim| (dim.source(body), dim.dimension(body))))
}

/// The first op that can use a value.
pub fn after_definition(body: &Body, value: Value) -> Op {
    let next = body.definer(value).map_or_else(|| body.first(body.scope(value)?), |op| body.next(op));
    next.expect("a terminator follows the value")
}

/// Where the argument of a function or loop takes a size from. States are checked to keep their shapes.
fn argument_origin(body: &Body, value: Value, dimension: usize) -> Option<Size> {
    if let Some((first, its_dimension)) = symbols::first_namesake(body, value, dimension) {
        return Some(Size::SameAs(first, its_dimension));
    }
    let owner = body.owner(body.scope(value)?)?;
    let Some(scan) = body.cast::<Scan>(owner) else {
        let channel = scan::channels(body, owner)?.into_iter().find(|channel| channel.arguments.contains(&value))?;
        return Some(Size::SameAs(channel.initial.filter(|_| !channel.grows(body))?, dimension));
    };
    let parts = scan.parts(body);
    if let Some(sequence) = parts.sequences.iter().find(|sequence| sequence.rows.contains(&value)) {
        return Some(Size::SameAs(sequence.source, dimension + 1));
    }
    let state = parts.states.iter().find(|state| state.previous.contains(&value))?;
    Some(Size::SameAs(state.initial, dimension + usize::from(!state.access.taps.is_empty())))
}
