//! A whole program.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrace_fork::OnceValue;

use super::Body;
use crate::{Attribute, Context, Dictionary, Location};

/// A program: functions and globals, each in a body of its own.
#[derive(Clone)]
pub struct Module {
    context: Arc<Context>,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) attributes: Dictionary,
    pub(crate) location: Location,
    pub(crate) metadata: Dictionary,
    bodies: Vec<Body>,
    /// Where each symbol stands among the bodies. It is found on demand, and dropped when they may change.
    positions: OnceValue<FxHashMap<Box<str>, usize>>,
}

impl Module {
    /// An empty module.
    pub fn new(context: &Arc<Context>) -> Self {
        let (name, attributes, location, metadata, bodies, positions) = Default::default();
        Self { context: context.clone(), name, attributes, location, metadata, bodies, positions }
    }

    /// The same module with a name, attributes and a location, as `module @name attributes {...}` gives them.
    #[must_use]
    pub fn with_header(self, name: Option<&str>, attributes: Dictionary, location: Location) -> Self {
        Self { name: name.map(Arc::from), attributes, location, ..self }
    }

    /// The registry that its ops belong to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The name that it was given, as in `module @name`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Takes an attribute off the module itself.
    pub fn remove_attribute(&mut self, name: &str) -> Option<Attribute> {
        let attribute = self.attributes.get(name)?.clone();
        self.attributes = self.attributes.without(name);
        Some(attribute)
    }

    /// The attributes on the module itself.
    pub fn attributes(&self) -> &Dictionary {
        &self.attributes
    }

    /// What its text had between `{-#` and `#-}`, such as the pipeline of a reproducer. It is no part of the program,
    /// and is not printed.
    pub fn metadata(&self) -> &Dictionary {
        &self.metadata
    }

    /// Its functions and globals, in order.
    pub fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    /// Its functions and globals, for editing, adding and removing.
    pub fn bodies_mut(&mut self) -> &mut Vec<Body> {
        self.positions.take();
        &mut self.bodies
    }

    /// The function or global with this name.
    pub fn lookup(&self, symbol: &str) -> Option<&Body> {
        let positions = self.positions.get_or_init(|| {
            let bodies = self.bodies.iter().enumerate().rev();
            bodies.filter_map(|(position, body)| Some((body.symbol()?.into(), position))).collect()
        });
        positions.get(symbol).map(|&position| &self.bodies[position])
    }
}
