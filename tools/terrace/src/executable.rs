//! Compiled programs, and calling them.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, thread};

use terrace_core::{Body, Module, Result, Tensor};
use terrace_dialects::buffer::GetGlobal;
use terrace_interp::{Globals, Interpreter};

use crate::{Activity, Error, Signature, Timings};

/// A compiled function. Its clones share its code and its globals, and any number of threads may call it at once.
/// The calls take turns if it has globals or runs on a GPU.
#[derive(Clone)]
pub struct Executable {
    pub(crate) signature: Arc<Signature>,
    pub(crate) code: Code,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) timings: Timings,
}

#[derive(Clone)]
pub(crate) enum Code {
    Native(terrace_native::Executable),
    Interpreted(Arc<Interpreted>),
}

impl Executable {
    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The size of the one block of memory that holds its intermediate values of static shape. The interpreter has none.
    pub fn arena_bytes(&self) -> usize {
        match &self.code {
            Code::Native(code) => code.arena_bytes(),
            Code::Interpreted(_) => 0,
        }
    }

    /// The size of the like block on its GPU, if it runs on one.
    pub fn device_arena_bytes(&self) -> Option<usize> {
        match &self.code {
            Code::Native(code) => code.device_arena_bytes(),
            Code::Interpreted(_) => None,
        }
    }

    /// Where the time went while it was compiled.
    pub fn timings(&self) -> &Timings {
        &self.timings
    }

    /// Calls it once, with memory that is acquired for this call alone.
    pub fn run(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.signature.check(arguments)?;
        Ok(self.caller()?.call(arguments)?.to_vec())
    }

    /// Acquires the memory and the threads that calls need.
    pub fn caller(&self) -> Result<Caller, Error> {
        let state = match &self.code {
            Code::Native(code) => {
                let threads = self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
                State::Native(Box::new(code.caller(threads).map_err(Error::Run)?))
            }
            Code::Interpreted(program) => State::Interpreted(program.clone(), Vec::new()),
        };
        Ok(Caller { signature: self.signature.clone(), state })
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({})", self.signature)
    }
}

/// What repeated calls of an [`Executable`] reuse: an arena, and the tensors for the results.
pub struct Caller {
    signature: Arc<Signature>,
    state: State,
}

enum State {
    Native(Box<terrace_native::Caller>),
    Interpreted(Arc<Interpreted>, Vec<Tensor>),
}

impl Caller {
    /// Calls the function. Compiled code allocates nothing if the shapes are those of the call before, and no clone of
    /// an earlier result is alive.
    pub fn call(&mut self, arguments: &[Tensor]) -> Result<&[Tensor], Error> {
        self.signature.check(arguments)?;
        match &mut self.state {
            State::Native(caller) => caller.call(arguments).map_err(Error::Run),
            State::Interpreted(program, results) => {
                *results = program.call(self.signature.name(), arguments).map_err(Error::Run)?;
                Ok(results)
            }
        }
    }

    /// As [`Self::call`], but the function may work in the memory of its donated arguments and return that, unless a
    /// clone shares it. The results are handed over, so they can be donated to the next call.
    pub fn call_donating(&mut self, arguments: Vec<Tensor>) -> Result<Vec<Tensor>, Error> {
        self.signature.check(&arguments)?;
        match &mut self.state {
            State::Native(caller) => caller.call_donating(arguments),
            State::Interpreted(program, _) => program.call(self.signature.name(), &arguments),
        }
        .map_err(Error::Run)
    }

    /// The launches and transfers of the last call, if that ran on a GPU.
    pub fn activity(&self) -> Option<Activity> {
        match &self.state {
            State::Native(caller) => caller.activity(),
            State::Interpreted(..) => None,
        }
    }

    /// Whether later calls on a GPU measure [the time in their kernels](Activity::kernel_time), which slows them down.
    pub fn time_kernels(&mut self, times_kernels: bool) {
        if let State::Native(caller) = &mut self.state {
            caller.time_kernels(times_kernels);
        }
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Caller({})", self.signature)
    }
}

/// A module for the interpreter, whose calls take turns.
pub(crate) struct Interpreted {
    module: Module,
    globals: Mutex<Globals>,
}

impl Interpreted {
    pub(crate) fn new(module: Module) -> Self {
        Self { module, globals: Mutex::default() }
    }

    fn call(&self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let mut globals = self.globals.lock().unwrap_or_else(PoisonError::into_inner);
        let mut interpreter = Interpreter::new(&self.module);
        interpreter.restore_globals(&globals)?;
        let outcome = interpreter.call(function, arguments);
        // A failed call assigns nothing. What it has stored through a global's buffer stays, as in compiled code.
        let is_taken = |name: &str| {
            let takes = |body: &Body| body.find::<GetGlobal>().iter().any(|taken| &*taken.global(body) == name);
            self.module.bodies().iter().any(takes)
        };
        globals.update(interpreter.save_globals()?, |name| outcome.is_ok() || is_taken(name));
        outcome
    }
}
