//! Gathers what a program's code refers to, and stores each thing once.

use std::sync::Arc;

use cranelift_codegen::ir::{Function, UserFuncName};
use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_native::{Binding, Program, Word};
use terrace_runtime::ALIGNMENT;

/// Constants up to this size are copied into the image, where one register reaches them all.
const SMALL_CONSTANT_BYTES: usize = 1024;

#[derive(Default)]
pub(crate) struct Output {
    pub(crate) program: Program,
    pub(crate) tasks: Vec<Function>,
    words: FxHashMap<Binding, Word>,
    constants: FxHashMap<Tensor, (Word, i64)>,
    globals: FxHashMap<Arc<str>, Word>,
}

impl Output {
    /// The word that holds an address.
    pub(crate) fn word(&mut self, binding: Binding) -> Word {
        *self.words.entry(binding).or_insert_with_key(|binding| self.program.frame.bind(binding.clone()))
    }

    /// The word that holds the address of one of the runtime's functions.
    pub(crate) fn runtime(&mut self, name: &str) -> Word {
        self.word(Binding::Runtime(name.to_owned()))
    }

    /// Where a constant's elements lie: some bytes after the address in a word.
    pub(crate) fn constant(&mut self, tensor: Tensor) -> Result<(Word, i64)> {
        if let Some(&known) = self.constants.get(&tensor) {
            return Ok(known);
        }
        let place = if tensor.count() * tensor.element().bytes() <= SMALL_CONSTANT_BYTES {
            let (image, expanded) = (&mut self.program.image, tensor.expanded()?);
            let start = image.len().next_multiple_of(ALIGNMENT);
            image.resize(start, 0);
            image.extend_from_slice(expanded.bytes().unwrap_or_default());
            (self.word(Binding::Image), start as i64)
        } else {
            self.program.constants.push(tensor.clone());
            (self.word(Binding::Constant(self.program.constants.len() - 1)), 0)
        };
        self.constants.insert(tensor, place);
        Ok(place)
    }

    /// The word for new storage that lasts from call to call.
    pub(crate) fn storage(&mut self, initial: Tensor) -> Word {
        self.program.globals.push(initial);
        self.word(Binding::Global(self.program.globals.len() - 1))
    }

    /// The word for the storage of a global.
    pub(crate) fn global(&mut self, name: &str, initial: Tensor) -> Word {
        let word = self.globals.get(name).copied().unwrap_or_else(|| self.storage(initial));
        self.globals.insert(name.into(), word);
        word
    }

    /// The word that holds the address of a task, or of an identical one that came earlier.
    pub(crate) fn task(&mut self, mut task: Function) -> Word {
        let number = self.tasks.iter().position(|known| known.stencil == task.stencil).unwrap_or_else(|| {
            task.name = UserFuncName::testcase(format!("task{}", self.tasks.len()));
            self.tasks.push(task);
            self.tasks.len() - 1
        });
        self.word(Binding::Function(number))
    }

    /// Returns the status that stands for `failure`.
    pub(crate) fn failure(&mut self, failure: Diagnostic) -> u32 {
        self.program.failures.push(failure);
        self.program.failures.len() as u32
    }
}
