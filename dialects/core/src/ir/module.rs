//! A whole program.

use std::sync::Arc;

use super::Body;
use crate::{Context, Dictionary, Location};

/// A program: functions and globals, each in a body of its own.
#[derive(Clone)]
pub struct Module {
    context: Arc<Context>,
    pub(crate) name: Option<Arc<str>>,
    pub(crate) attributes: Dictionary,
    pub(crate) location: Location,
    bodies: Vec<Body>,
}

impl Module {
    /// An empty module.
    pub fn new(context: &Arc<Context>) -> Self {
        let (attributes, location) = Default::default();
        Self { context: context.clone(), name: None, attributes, location, bodies: Vec::new() }
    }

    /// The registry that its ops belong to.
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    /// The attributes on the module itself.
    pub fn attributes(&self) -> &Dictionary {
        &self.attributes
    }

    /// Its functions and globals, in order.
    pub fn bodies(&self) -> &[Body] {
        &self.bodies
    }

    /// Its functions and globals, for editing, adding and removing.
    pub fn bodies_mut(&mut self) -> &mut Vec<Body> {
        &mut self.bodies
    }

    /// The function or global with this name.
    pub fn lookup(&self, symbol: &str) -> Option<&Body> {
        self.bodies.iter().find(|body| body.symbol() == Some(symbol))
    }
}
