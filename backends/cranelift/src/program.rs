//! The contract between generated code and its caller.
//!
//! The entry function takes one pointer, the *frame*, and returns a status. The arena lies at that address and 64-bit
//! words lie below it, so one register reaches the planned buffers, the arguments and the results:
//!
//! ```text
//! ... | word 2 | word 1 | word 0 | arena ...
//!                                ^ frame
//! ```

use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Tensor, Type};
use terrace_runtime::{ALIGNMENT, Requirements};

/// The entry function. It returns zero, or a status for [`Program::failure`].
pub(crate) type Entry = unsafe extern "C" fn(frame: *mut u8) -> u32;

/// One of the words below the frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word(usize);

impl Word {
    /// Holds the runtime's context.
    pub(crate) const CONTEXT: Self = Self(0);

    /// Its distance in bytes from the frame.
    pub(crate) fn offset(self) -> i64 {
        -8 * (self.0 as i64 + 1)
    }
}

/// An argument or a result.
#[derive(Debug)]
pub(crate) struct Port {
    pub(crate) ty: Type,
    pub(crate) address: Word,
    /// The sizes of the dynamic dimensions.
    pub(crate) sizes: Vec<Word>,
    /// Whether the code works on the tensor's own bytes. If not, the caller copies an argument before the call,
    /// because the code writes to it, or copies a result afterwards from where the code says that it is.
    pub(crate) in_place: bool,
}

/// All that translation finds out, apart from the code.
#[derive(Debug, Default)]
pub(crate) struct Program {
    pub(crate) arguments: Vec<Port>,
    pub(crate) results: Vec<Port>,
    /// For each parallel loop, the word that holds the address of its task. So the code needs no relocations.
    pub(crate) tasks: Vec<Word>,
    pub(crate) requirements: Requirements,
    /// The tensors whose addresses are in the code.
    pub(crate) constants: Vec<Tensor>,
    /// Each global's storage, which nothing but the code touches.
    pub(crate) globals: FxHashMap<Arc<str>, Tensor>,
    failures: Vec<Diagnostic>,
    last_word: usize,
}

impl Program {
    pub(crate) fn add_word(&mut self) -> Word {
        self.last_word += 1;
        Word(self.last_word)
    }

    pub(crate) fn add_port(&mut self, ty: Type, in_place: bool) -> Port {
        let address = self.add_word();
        let sizes = ty.shape().iter().filter(|size| size.is_dynamic()).map(|_| self.add_word()).collect();
        Port { ty, address, sizes, in_place }
    }

    /// The room that the words take, such that the arena stays aligned.
    pub(crate) fn word_bytes(&self) -> usize {
        (8 * (self.last_word + 1)).next_multiple_of(ALIGNMENT)
    }

    /// Returns the status that stands for `failure`.
    pub(crate) fn add_failure(&mut self, failure: Diagnostic) -> u32 {
        self.failures.push(failure);
        self.failures.len() as u32
    }

    /// What went wrong in a call that returned `status`, if anything.
    pub(crate) fn failure(&self, status: u32) -> Option<&Diagnostic> {
        self.failures.get((status as usize).checked_sub(1)?)
    }
}
