//! The forms in which a program reaches the compiler.

use std::sync::Arc;

use terrace_core::{Module, Result, Source};

use crate::{Bundle, Timings};

/// What can be compiled.
#[derive(Clone)]
#[non_exhaustive]
pub enum Program {
    /// Terrace IR or StableHLO.
    Text(Arc<Source>),
    /// A module, which may have been built by hand or have dialects of its own. It is verified first.
    Module(Module),
    /// A program that was compiled before.
    Bundle(Bundle),
}

impl Program {
    pub(crate) fn into_module(self, timings: &mut Timings) -> Result<Module> {
        let context = timings.measure("register", crate::context);
        timings.measure("parse", || match self {
            Self::Text(source) => Module::parse(&context, &source),
            Self::Module(module) => module.verify().map(|()| module),
            Self::Bundle(bundle) => bundle.module(&context, &bundle.tensors()?),
        })
    }
}

impl From<&Arc<Source>> for Program {
    fn from(source: &Arc<Source>) -> Self {
        Self::Text(source.clone())
    }
}

impl From<Module> for Program {
    fn from(module: Module) -> Self {
        Self::Module(module)
    }
}

impl From<&Bundle> for Program {
    fn from(bundle: &Bundle) -> Self {
        Self::Bundle(bundle.clone())
    }
}
