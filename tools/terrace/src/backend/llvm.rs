//! The LLVM backend. In a build without it, each function fails and says which feature it needs.

use terrace_fork::Postponement;
use terrace_passes::pipelines::PipelineOptions;

use crate::Backend;

#[cfg(not(feature = "llvm"))]
pub(crate) use self::absent::*;
#[cfg(feature = "llvm")]
pub(crate) use terrace_llvm::{compile, emit_assembly, emit_kernel_llvm, emit_llvm, ptx};

/// LLVM has process-wide locks of its own, so a fork waits while a backend uses it.
pub(crate) fn postpone_forks(backend: Backend) -> Option<Postponement> {
    matches!(backend, Backend::Llvm | Backend::Cuda).then(terrace_fork::postpone)
}

/// These options, with the vectors and instructions that LLVM has on this machine.
pub(crate) fn for_host(options: PipelineOptions) -> PipelineOptions {
    let _postponement = postpone_forks(Backend::Llvm);
    #[cfg(feature = "llvm")]
    if let Ok(host) = terrace_llvm::Host::detect() {
        return options.vector_bytes(host.vector_bytes()).fma(host.has_fma());
    }
    // The error comes when there is code to generate.
    options
}

#[cfg(not(feature = "llvm"))]
mod absent {
    use terrace_core::{Diagnostic, Module, Result, bail};

    pub(crate) use {missing as compile, missing as emit_assembly, missing as emit_llvm, ptx as emit_kernel_llvm};

    pub(crate) fn missing<T>(_: &Module, _: &str) -> Result<T> {
        bail!("this build has no LLVM backend: build Terrace with `--features llvm`")
    }

    pub(crate) fn ptx(_: &Module, _: &str) -> Result<String> {
        let error = Diagnostic::new("this build cannot compile kernels for CUDA: build Terrace with `--features llvm`");
        Err(error
            .with_note("with `--trust-bundle`, any build can run a bundle that was compiled with `--backend cuda`"))
    }
}
