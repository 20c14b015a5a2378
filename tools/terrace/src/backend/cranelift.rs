//! Native code by Cranelift.

use terrace_core::Result;
use terrace_cranelift::Host;

use super::{Code, CodeGenerator, Emit, Job, Loaded, Settings, Target, no_such_form};
use crate::Bundle;

#[derive(Debug)]
pub(super) struct Cranelift;

impl CodeGenerator for Cranelift {
    fn name(&self) -> &'static str {
        "cranelift"
    }

    /// On a machine that Cranelift does not know, the error comes when there is code to generate.
    fn target(&self, settings: &Settings) -> Target {
        host(settings).map(|host| host.target()).unwrap_or_default()
    }

    fn generate(&self, job: Job) -> Result<Code> {
        let program = job.timings.measure("cranelift", || host(job.settings)?.compile(&job.module, job.entry))?;
        Ok(Code::of_program(program, job.module, |_| false))
    }

    fn emit(&self, job: Job, form: Emit) -> Result<String> {
        emit(self.name(), &host(job.settings)?, job, form)
    }

    fn load(&self, code: &Code, _: &Settings) -> Result<Loaded> {
        Loaded::native(code, None)
    }

    /// LLVM's code serves as well as its own.
    fn accepts(&self, bundle: &Bundle, _: &Settings) -> bool {
        bundle.gpu_architecture().is_none()
    }
}

fn host(settings: &Settings) -> Result<Host> {
    Ok(Host::detect()?.with_vector_limit(settings.max_vector_bytes))
}

/// The forms that Cranelift has, for a backend that uses it.
pub(super) fn emit(backend: &str, host: &Host, job: Job, form: Emit) -> Result<String> {
    match form {
        Emit::Clif => host.emit_clif(&job.module, job.entry),
        Emit::Assembly => host.emit_assembly(&job.module, job.entry),
        _ => no_such_form(backend, form),
    }
}
