//! Native code by LLVM.
//!
//! LLVM has process-wide locks of its own, so a fork waits while it is in use.

use terrace_core::Result;
use terrace_fork::postpone;
#[cfg(feature = "llvm")]
pub(super) use terrace_llvm as library;

#[cfg(not(feature = "llvm"))]
pub(super) use self::absent as library;
use super::{Code, CodeGenerator, Emit, Job, Loaded, Settings, Target, no_such_form};
use crate::Bundle;

#[derive(Debug)]
pub(super) struct Llvm;

impl CodeGenerator for Llvm {
    fn name(&self) -> &'static str {
        "llvm"
    }

    /// On a machine that LLVM does not know, the error comes when there is code to generate.
    fn target(&self, settings: &Settings) -> Target {
        let mut target: Target = library::target().unwrap_or_default();
        while target.vector_bytes as usize > settings.max_vector_bytes.max(Target::default().vector_bytes as usize) {
            target.vector_bytes /= 2;
        }
        target
    }

    fn generate(&self, job: Job) -> Result<Code> {
        let _postponement = postpone();
        let program = job.timings.measure("llvm", || library::compile(&job.module, job.entry))?;
        Ok(Code::of_program(program, job.module, |_| false))
    }

    fn emit(&self, job: Job, form: Emit) -> Result<String> {
        let _postponement = postpone();
        match form {
            Emit::Llvm => library::emit_llvm(&job.module, job.entry),
            Emit::Assembly => library::emit_assembly(&job.module, job.entry),
            _ => no_such_form(self.name(), form),
        }
    }

    fn load(&self, code: &Code, _: &Settings) -> Result<Loaded> {
        Loaded::native(code, None)
    }

    fn accepts(&self, bundle: &Bundle, _: &Settings) -> bool {
        bundle.is_by_llvm()
    }
}

/// In a build without LLVM, each function fails and says which feature it needs.
#[cfg(not(feature = "llvm"))]
pub(super) mod absent {
    use terrace_core::{Diagnostic, Module, Result, bail};

    pub(crate) use {compile as emit_assembly, compile as emit_llvm, missing as target, ptx as emit_kernel_llvm};

    pub(crate) fn missing<T>() -> Result<T> {
        bail!("this build has no LLVM backend: build Terrace with `--features llvm`")
    }

    pub(crate) fn compile<T>(_: &Module, _: &str) -> Result<T> {
        missing()
    }

    pub(crate) fn ptx(_: &Module, _: &str) -> Result<String> {
        let error = Diagnostic::new("this build cannot compile kernels for CUDA: build Terrace with `--features llvm`");
        Err(error
            .with_note("with `--trust-bundle`, any build can run a bundle that was compiled with `--backend cuda`"))
    }
}
