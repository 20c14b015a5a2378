//! Calls of an ONNX model that give different sizes to dimensions of one name.
//!
//! ONNX Runtime ignores the names, and some exporters call every dynamic size `N`. But code that knows two sizes to be
//! equal fuses much more. So a model is compiled with its names, and again without them if a call needs that.

use terrace_core::{Module, Result};
use terrace_dialects::symbols::{DIMS, Symbols};

use crate::compile::entry;
use crate::compile::specialize::{self, Specializer};
use crate::{Compiler, Error, Executable, View};

/// A model without the names of its dimensions, which is compiled at the first call that breaks them.
pub(crate) struct Fallback {
    names: Symbols,
    unnamed: Specializer,
}

impl Fallback {
    /// There is one if the entry has not been converted from ONNX yet, and uses a name twice.
    pub(crate) fn of(compiler: &Compiler, module: &Module, entry: &str) -> Result<Option<Self>> {
        let (body, function) = entry::choose(module, Some(entry))?;
        let names = Symbols::of(body, function)?;
        let repeats_a_name = names.symbols().iter().any(|symbol| symbol.places().len() > 1);
        let is_model = body.entry().is_some_and(|block| body.ops(block).any(|op| body.name(op) == "onnx.output"));
        if !(repeats_a_name && is_model) {
            return Ok(None);
        }
        let awaited = specialize::positions(body, function);
        let mut module = module.clone();
        let (body, function) = entry::find_mut(&mut module, entry);
        function.edit_argument_attributes(body, |_, attributes| *attributes = attributes.without(DIMS));
        Ok(Some(Self { names, unnamed: Specializer::new(compiler.clone(), module, entry, awaited) }))
    }

    /// Whether arguments that fit the types break the names.
    pub(crate) fn is_needed<'a>(&self, argument: impl Fn(usize) -> View<'a>) -> bool {
        let size = |&(position, dimension): &(usize, usize)| argument(position).shape()[dimension];
        let mut namesakes = self.names.symbols().iter().map(|symbol| symbol.places());
        namesakes.any(|places| places.iter().any(|place| size(place) != size(&places[0])))
    }

    pub(crate) fn executable<'a>(&self, argument: impl Fn(usize) -> View<'a>) -> Result<Executable, Error> {
        self.unnamed.executable(argument)
    }
}
