//! The interpreter as a backend. It runs the program as it is written.

use std::sync::Arc;

use terrace_core::{Diagnostic, Module, Result, Tensor, bail};
use terrace_dialects::buffer::Global;
use terrace_dialects::graph::CompensatedSums;
use terrace_fork::LongLock;
use terrace_interp::{Globals, Interpreter};
use terrace_passes::{Pipeline, pipelines};

use super::{
    Call, Code, CodeGenerator, Emit, FloatingPoint, Job, Loaded, PipelineOptions, Returned, Runner, Settings, Target,
};
use crate::formats;

#[derive(Debug)]
pub(super) struct Interpreting;

impl CodeGenerator for Interpreting {
    fn name(&self) -> &'static str {
        "interp"
    }

    fn target(&self, _: &Settings) -> Target {
        let mut target = Target::default();
        target.has_fma = false;
        target
    }

    fn optimization(&self, _: &PipelineOptions) -> Pipeline {
        formats::converted(pipelines::interpreter())
    }

    fn lowering(&self, _: &PipelineOptions) -> Pipeline {
        Pipeline::default()
    }

    fn generate(&self, job: Job) -> Result<Code> {
        Ok(Code::of_module(job.module))
    }

    fn emit(&self, _: Job, _: Emit) -> Result<String> {
        bail!("the interpreter generates no code, so it can only emit IR")
    }

    fn load(&self, code: &Code, settings: &Settings) -> Result<Loaded> {
        let has_globals = code.module.bodies().iter().any(|body| body.is::<Global>(body.root()));
        let globals = has_globals.then(LongLock::default);
        Ok(Loaded::new(Interpreted { module: code.module.clone(), globals, settings: settings.clone() }))
    }
}

struct Interpreted {
    module: Arc<Module>,
    /// If there are any. Only one call runs at a time then.
    globals: Option<LongLock<Globals>>,
    settings: Settings,
}

impl Runner for Interpreted {
    /// The globals change only if the function succeeds, and its results can be delivered.
    fn call(&self, call: Call) -> Result<Returned> {
        let host_functions = call.host_functions;
        let call_host = |name: &str, arguments: &[Tensor]| host_functions.call(name, arguments);
        let mut interpreter =
            Interpreter::new(&self.module).host_functions(&call_host).resource(host_functions.world());
        if let Some(cancellation) = call.cancellation {
            interpreter = interpreter.cancel_by(cancellation.flag());
        }
        if self.settings.stops_at_nan {
            interpreter = interpreter.stop_at_nan(true);
        }
        if self.settings.floating_point != FloatingPoint::Strict {
            interpreter = interpreter.resource(&CompensatedSums);
        }
        let locked = self.globals.as_ref().map(LongLock::lock).transpose();
        let mut globals = locked.map_err(|reason| Diagnostic::new(format!("cannot use the function: {reason}")))?;
        if let Some(globals) = &globals {
            interpreter.restore_globals(globals)?;
        }
        let results = interpreter.call(call.signature.name(), call.arguments)?;
        let returned = call.finish(results)?;
        if let Some(globals) = &mut globals {
            **globals = interpreter.save_globals()?;
        }
        Ok(returned)
    }
}
