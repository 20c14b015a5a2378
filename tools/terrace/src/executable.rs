//! Compiled programs, and calling them.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::{Module, Tensor};
use terrace_interp::Interpreter;

use crate::{Error, Signature, Timings};

/// A compiled function. Any number of threads may call it at once.
#[derive(Clone)]
pub struct Executable {
    pub(crate) signature: Signature,
    pub(crate) code: Code,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) timings: Timings,
}

#[derive(Clone)]
pub(crate) enum Code {
    Interpreted(Arc<Module>),
}

impl Executable {
    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The size of the one block of memory that holds its intermediate values. The interpreter has none.
    pub fn arena_bytes(&self) -> usize {
        match &self.code {
            Code::Interpreted(_) => 0,
        }
    }

    /// Where the time went while it was compiled.
    pub fn timings(&self) -> &Timings {
        &self.timings
    }

    /// Calls it once, with fresh memory and globals.
    pub fn run(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.signature.check(arguments)?;
        Ok(self.caller()?.call(arguments)?.to_vec())
    }

    /// Acquires the memory and the threads that calls need.
    pub fn caller(&self) -> Result<Caller<'_>, Error> {
        let _ = self.threads;
        let state = match &self.code {
            Code::Interpreted(module) => State::Interpreted(Interpreter::new(module), Vec::new()),
        };
        Ok(Caller { signature: &self.signature, state })
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({})", self.signature)
    }
}

/// What repeated calls of an [`Executable`] reuse: its arena, its results, and the contents of its globals.
pub struct Caller<'a> {
    signature: &'a Signature,
    state: State<'a>,
}

enum State<'a> {
    Interpreted(Interpreter<'a>, Vec<Tensor>),
}

impl Caller<'_> {
    /// Calls the function. Compiled code allocates nothing if its shapes are static and no clone of an earlier result
    /// is alive.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor], Error> {
        self.signature.check(arguments)?;
        match &mut self.state {
            State::Interpreted(interpreter, results) => {
                *results = interpreter.call(self.signature.name(), arguments).map_err(Error::Run)?;
                Ok(results)
            }
        }
    }
}
