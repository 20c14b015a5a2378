//! Code that has been loaded, and a call of it.

use std::sync::atomic::Ordering;

use terrace_core::{Result, Tensor};
use terrace_dialects::host::check_results;
use terrace_dialects::pairs;
use terrace_native::{Destination, Device};

use super::Code;
use crate::call::host::HostFunctions;
use crate::call::state::States;
use crate::{Cancellation, Signature};

/// Runs the code of a backend. Any number of threads may call it at once.
pub trait Runner: Send + Sync {
    /// Computes the results, and passes them to [`Call::finish`].
    fn call(&self, call: Call) -> Result<Returned>;
}

/// One call of a [`Runner`].
pub struct Call<'a, 'view, 'memory> {
    pub(crate) signature: &'a Signature,
    pub(crate) states: &'a States,
    pub(crate) arguments: &'a [Tensor],
    pub(crate) destinations: &'a mut [Destination<'view, 'memory>],
    pub(crate) host_functions: &'a HostFunctions,
    pub(crate) cancellation: Option<&'a Cancellation>,
}

/// The results of a call that has succeeded.
pub struct Returned(pub(crate) Vec<Tensor>);

impl<'a> Call<'a, '_, '_> {
    /// The arguments. They fit the function's signature, but complex ones come as [`pairs`].
    pub fn arguments(&self) -> &'a [Tensor] {
        self.arguments
    }

    /// Whether the caller wants the call to stop. A long loop should ask now and then.
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_some_and(|cancellation| cancellation.flag().load(Ordering::Relaxed))
    }

    /// Delivers the results, with complex ones as [`pairs`]. Fails if they do not fit the signature, or the storage that the caller has given.
    pub fn finish(self, results: Vec<Tensor>) -> Result<Returned> {
        // A function that updates states returns their new values last, and its signature does not show those.
        let updated = self.states.updates.iter().map(|&state| self.states.arguments[state].ty());
        let declared: Vec<_> = self.signature.results().iter().map(|result| result.ty()).chain(updated).collect();
        let results = results.into_iter().enumerate().map(|(position, result)| match declared.get(position) {
            Some(&ty) => pairs::from_pairs(result, ty),
            None => Ok(result),
        });
        let results = results.collect::<Result<Vec<_>>>()?;
        check_results(&declared, &results)?;
        for (destination, result) in self.destinations.iter_mut().zip(&results) {
            match destination {
                Destination::Given(view) => view.assign(result.into())?,
                Destination::Resident(slot) => *slot = Some(result.clone().into()),
                _ => {}
            }
        }
        Ok(Returned(results))
    }
}

/// What [`CodeGenerator::load`](super::CodeGenerator::load) gives.
pub struct Loaded(pub(crate) Runnable);

pub(crate) enum Runnable {
    Native(terrace_native::Executable),
    Runner(Box<dyn Runner>),
}

impl Loaded {
    /// Code that a runner runs.
    pub fn new(runner: impl Runner + 'static) -> Self {
        Self(Runnable::Runner(Box::new(runner)))
    }

    /// Machine code, with the device that holds its kernels if it has any.
    #[allow(unsafe_code)]
    pub(super) fn native(code: &Code, device: Option<Box<dyn Device>>) -> Result<Self> {
        let program = code.program()?;
        // SAFETY: `Code` holds only machine code that is for this machine and keeps its accesses in range, and the backend
        // has made the device from the same code.
        let executable = unsafe {
            match device {
                Some(device) => terrace_native::Executable::load_on(program, device),
                None => terrace_native::Executable::load(program),
            }
        }?;
        Ok(Self(Runnable::Native(executable)))
    }
}
