//! Lets one compilation serve programs that differ in their locations. Each op is compiled with its number in place of
//! its location, and an error is mapped back when it comes.

use std::sync::Arc;

use terrace_core::{Diagnostic, Location, Module, Origin};

const FILE: &str = "<op>";

/// The location of each op of a module, by its number.
pub(crate) struct Locations(Vec<Location>);

impl Locations {
    /// Numbers the ops of a module.
    pub(crate) fn take(module: &mut Module) -> Self {
        let (mut locations, name) = (Vec::new(), Arc::<str>::from(FILE));
        for body in module.bodies_mut() {
            for op in std::iter::once(body.root()).chain(body.walk()) {
                let start = (locations.len() as u32, 0);
                locations.push(body.location(op).clone());
                let number = Origin::File { name: name.clone(), start, end: start };
                body.set_location(op, Location::default().with_origin(Arc::new(number)));
            }
        }
        Self(locations)
    }

    pub(crate) fn get(&self, numbered: &Location) -> Location {
        let position = numbered.origin().and_then(|origin| origin.position()).filter(|position| position.0 == FILE);
        position.and_then(|(_, number, _)| self.0.get(number as usize)).unwrap_or(numbered).clone()
    }

    pub(crate) fn restore(&self, error: Diagnostic) -> Diagnostic {
        error.relocated(|location| self.get(location))
    }
}
