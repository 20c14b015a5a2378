//! One expression for each run-time size, so that sizes which are equal by construction compare equal.

use terrace_core::{Affine, Body, Builder, Value};

use super::Ranges;
use crate::scan::{self, Scan};
use crate::shape::{self, Size};
use crate::{index, symbols};

impl Ranges {
    /// The size of a dimension. It is computed where the value is defined, and so can be used wherever the value can.
    pub fn size(&mut self, body: &mut Body, value: Value, dimension: usize) -> Affine {
        let mut current = (value, dimension);
        let mut trail = Vec::new();
        let size = loop {
            let (value, dimension) = current;
            let fixed = body.ty(value).shape()[dimension].get().map(Affine::from);
            if let Some(known) = fixed.or_else(|| self.sizes.get(&current).cloned()) {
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
                    let anchor = shape::after_definition(body, value);
                    break shape::size(&mut Builder::before(body, anchor), value, dimension);
                }
            }
        };
        self.sizes.extend(trail.into_iter().map(|step| (step, size.clone())));
        size
    }

    /// The same expression, written out, with the sizes that it asks for in their one form.
    pub fn normalize(&mut self, body: &mut Body, expression: &Affine) -> Affine {
        index::expand(body, expression).substitute(|term| match shape::queried(body, term) {
            Some((source, dimension)) => self.size(body, source, dimension),
            None => term.into(),
        })
    }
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
