//! A compiled function.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use terrace_core::{Result, Tensor, Type, ensure};

use crate::Caller;
use crate::code::Code;
use crate::program::Program;

/// A compiled function, with its constants and globals. Clones share all of these, and the last one frees them.
///
/// Any number of threads may call it at once, each through a [`Caller`] of its own. If it has globals, the calls take
/// turns.
#[derive(Clone)]
pub struct Executable(Arc<Shared>);

struct Shared {
    program: Program,
    code: Code,
    globals: Mutex<()>,
}

impl Executable {
    pub(crate) fn new(program: Program, code: Code) -> Self {
        Self(Arc::new(Shared { program, code, globals: Mutex::new(()) }))
    }

    /// The size of the arena in which the planned buffers of a call lie.
    pub fn arena_bytes(&self) -> usize {
        self.program().requirements.arena_bytes
    }

    /// The memref types of the arguments.
    pub fn argument_types(&self) -> Vec<Type> {
        self.program().arguments.iter().map(|port| port.ty).collect()
    }

    /// The memref types of the results.
    pub fn result_types(&self) -> Vec<Type> {
        self.program().results.iter().map(|port| port.ty).collect()
    }

    /// Checks the number of arguments, their element types and their static sizes, as every call does.
    pub fn check_arguments(&self, arguments: &[Tensor]) -> Result<()> {
        let ports = &self.program().arguments;
        ensure!(ports.len() == arguments.len(), "expected {} arguments, not {}", ports.len(), arguments.len());
        for (position, (port, argument)) in ports.iter().zip(arguments).enumerate() {
            let (expected, given) = (port.ty.shape(), argument.shape());
            ensure!(
                port.ty.element() == argument.element()
                    && expected.len() == given.len()
                    && expected.iter().zip(given).all(|(size, &given)| size.may_equal(given.into())),
                "argument {position} must be {}, not {}",
                port.ty.to_tensor(),
                argument.ty()
            );
        }
        Ok(())
    }

    /// Acquires the memory for calls that use up to `threads` threads. Fails if it cannot be had.
    pub fn caller(&self, threads: usize) -> Result<Caller> {
        Caller::new(self.clone(), threads)
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }

    /// Waits until no other call uses the globals, if there are any.
    pub(crate) fn lock_globals(&self) -> Option<MutexGuard<'_, ()>> {
        (!self.program().globals.is_empty()).then(|| self.0.globals.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Executable({})", Type::function(self.argument_types(), self.result_types()))
    }
}
