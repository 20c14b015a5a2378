//! What a backend is given, and what it generates.

use std::sync::Arc;

use terrace_core::{Body, Module, Result, Traits};
use terrace_native::Program;

use super::FloatingPoint;
use crate::Timings;

/// The options of a [`Compiler`](crate::Compiler) that concern its backend.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// The oldest GPU that the code must run on, if one was named.
    pub gpu_architecture: Option<String>,
    /// Which of the backend's devices runs the code.
    pub device: usize,
    /// The most bytes that a vector of a CPU may have.
    pub max_vector_bytes: usize,
    /// The liberties that the code may take.
    pub floating_point: FloatingPoint,
    pub(crate) stops_at_nan: bool,
    #[cfg_attr(not(feature = "gpu-sim"), allow(dead_code))]
    pub(crate) counter: Option<terrace_native::Counter>,
}

/// A program that has been through a backend's passes.
#[non_exhaustive]
pub struct Job<'a> {
    /// The entry, with the functions and globals that it refers to.
    pub module: Module,
    /// The name of the function to compile.
    pub entry: &'a str,
    /// The compiler's options.
    pub settings: &'a Settings,
    pub(crate) timings: &'a mut Timings,
}

/// What a backend has generated, before it is loaded.
#[derive(Clone)]
pub struct Code {
    bytes: Vec<u8>,
    /// It comes from a built-in backend, or from a bundle or a cache that is trusted, and is for a machine such as this.
    pub(crate) native: Option<Program>,
    /// What is still needed of the IR: all for the interpreter, the kernels for the simulator, and the `host.func`s.
    pub(crate) module: Arc<Module>,
}

impl Code {
    /// Code in a format of the backend's own.
    pub fn new(job: &Job, bytes: Vec<u8>) -> Self {
        Self { bytes, ..Self::of_module(Module::new(job.module.context())) }
    }

    /// What [`Self::new`] was given.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn of_module(module: Module) -> Self {
        Self { bytes: Vec::new(), native: None, module: Arc::new(module) }
    }

    /// Machine code. Of the module it keeps the `host.func`s that the code calls, and the bodies that `is_kept` accepts.
    pub(crate) fn of_program(program: Program, mut module: Module, is_kept: impl Fn(&Body) -> bool) -> Self {
        let calls_host = !program.frame.host_calls.is_empty();
        module.bodies_mut().retain(|body| is_kept(body) || calls_host && body.has(body.root(), Traits::SEALED));
        Self { native: Some(program), ..Self::of_module(module) }
    }

    pub(super) fn program(&self) -> Result<Program> {
        self.native.clone().ok_or_else(|| terrace_core::Diagnostic::new("the backend has generated no machine code"))
    }

    /// The machine code, unless it needs IR beside it.
    pub(crate) fn self_contained_program(&self) -> Option<&Program> {
        self.native.as_ref().filter(|_| self.module.bodies().is_empty())
    }
}
