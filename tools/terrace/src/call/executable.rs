//! Compiled programs.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::{fmt, thread};

use terrace_core::{Diagnostic, Module, Tensor};
use terrace_fork::Lazy;

use crate::backend::Runnable;
use crate::call::host::{HostFunctions, HostOp};
use crate::call::state::States;
use crate::compile::specialize::Specializer;
use crate::formats::fallback::Fallback;
use crate::store::cache::Receipt;
use crate::{Caller, DeviceTensor, Error, Signature, Timings, View};

/// A compiled function. Its clones share its code and its globals, and any number of threads may call it at once.
/// The calls take turns if it has globals, updates a [`State`](crate::State) or runs on a GPU.
#[derive(Clone)]
pub struct Executable(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub(crate) signature: Signature,
    pub(crate) code: Implementation,
    /// What runs instead of `code` if dimensions of one name differ. Without it the signature refuses such a call.
    pub(crate) fallback: Option<Fallback>,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) timings: Timings,
    pub(crate) host_functions: HostFunctions,
    pub(crate) host_ops: Vec<HostOp>,
    pub(crate) receipt: Option<Receipt>,
    pub(crate) states: States,
}

pub(crate) enum Implementation {
    /// With what is left of its IR, such as its `host.func`s.
    Loaded(Runnable, Arc<Module>),
    /// It is compiled at each call with new values of some arguments.
    Deferred(Box<Specializer>),
}

impl Executable {
    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    pub(crate) fn native(&self) -> Option<&terrace_native::Executable> {
        if let Implementation::Loaded(Runnable::Native(code), _) = &self.0.code { Some(code) } else { None }
    }

    pub(crate) fn serves_every_call(&self) -> bool {
        self.0.fallback.is_none() && !matches!(self.0.code, Implementation::Deferred(_))
    }

    /// The executable whose code is right for some arguments, which fit the signature. It may be compiled now.
    pub(crate) fn for_call<'a>(&self, argument: &dyn Fn(usize) -> View<'a>) -> Result<Self, Error> {
        let other = match (&self.0.code, &self.0.fallback) {
            (_, Some(fallback)) if fallback.is_needed(argument) => fallback.executable(argument)?,
            (Implementation::Deferred(specializer), _) => specializer.executable(argument)?,
            _ => return Ok(self.clone()),
        };
        other.for_call(argument)
    }

    /// What is left of the program at run time, which includes all its effects.
    pub(crate) fn module(&self) -> Option<&Module> {
        match &self.0.code {
            Implementation::Loaded(_, module) => Some(module),
            Implementation::Deferred(_) => None,
        }
    }

    /// The size of the one block of memory that holds its intermediate values of static shape. The interpreter has none.
    pub fn arena_bytes(&self) -> usize {
        self.native().map_or(0, terrace_native::Executable::arena_bytes)
    }

    /// The size of the like block on its GPU, if it runs on one.
    pub fn device_arena_bytes(&self) -> Option<usize> {
        self.native()?.device_arena_bytes()
    }

    /// How many bytes [`Caller::call_in_workspace`] needs: the arena, and a little for the addresses that the code uses.
    pub fn workspace_bytes(&self) -> usize {
        self.native().map_or(0, terrace_native::Executable::workspace_bytes)
    }

    /// Whether a call may run long enough to look at its [`Cancellation`](crate::Cancellation).
    pub fn can_be_cancelled(&self) -> bool {
        !(self.serves_every_call() && self.native().is_some_and(terrace_native::Executable::is_brief))
    }

    /// Where the time went while it was compiled.
    pub fn timings(&self) -> &Timings {
        &self.0.timings
    }

    /// The ops that its code leaves to the interpreter or to a host function, which is slow.
    /// [`Compiler::allow_host_ops`](crate::Compiler::allow_host_ops) can forbid them.
    pub fn host_ops(&self) -> &[HostOp] {
        &self.0.host_ops
    }

    /// Calls it once, with memory that is acquired for this call alone.
    pub fn run(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.signature().check(arguments)?;
        Ok(self.caller()?.call(arguments)?.to_vec())
    }

    /// Acquires the memory and the threads that calls need.
    pub fn caller(&self) -> Result<Caller, Error> {
        Caller::new(self.clone())
    }

    /// Puts a tensor where the function runs, so that calls need not move it there again.
    pub fn upload(&self, tensor: &Tensor) -> Result<DeviceTensor, Error> {
        self.native().map_or_else(|| Ok(tensor.clone().into()), |code| code.upload(tensor).map_err(Error::Run))
    }

    pub(crate) fn threads(&self) -> usize {
        // Asking takes several system calls.
        static CORES: Lazy<usize> = Lazy::new(|| thread::available_parallelism().map_or(1, usize::from));
        self.0.threads.map_or_else(|| *CORES, usize::from)
    }

    /// An error of its code, as one in the program that it was compiled from.
    pub(crate) fn locate(&self, error: Diagnostic) -> Diagnostic {
        match &self.0.receipt {
            Some(receipt) => receipt.locations.restore(error),
            None => error,
        }
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({})", self.signature())
    }
}
