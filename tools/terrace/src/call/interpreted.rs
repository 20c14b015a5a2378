//! A module that the interpreter runs as an executable.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use terrace_core::{Diagnostic, Module, Result, Tensor};
use terrace_dialects::buffer::Global;
use terrace_dialects::graph::CompensatedSums;
use terrace_fork::LongLock;
use terrace_interp::{Globals, Interpreter};
use terrace_passes::pipelines::FloatingPoint;

use crate::call::host::HostFunctions;

pub(crate) struct Interpreted {
    module: Arc<Module>,
    /// If there are any. The calls then take turns.
    globals: Option<LongLock<Globals>>,
    stops_at_nan: bool,
    floating_point: FloatingPoint,
}

impl Interpreted {
    pub(crate) fn new(module: Arc<Module>, stops_at_nan: bool, floating_point: FloatingPoint) -> Self {
        let has_globals = module.bodies().iter().any(|body| body.is::<Global>(body.root()));
        Self { module, globals: has_globals.then(LongLock::default), stops_at_nan, floating_point }
    }

    pub(crate) fn module(&self) -> &Module {
        &self.module
    }

    /// The globals change only if the function succeeds, and `deliver` can take its results.
    pub(crate) fn call(
        &self,
        function: &str,
        arguments: &[Tensor],
        host_functions: &HostFunctions,
        cancelled: Option<&AtomicBool>,
        deliver: impl FnOnce(&[Tensor]) -> Result<()>,
    ) -> Result<Vec<Tensor>> {
        let call_host = |name: &str, arguments: &[Tensor]| host_functions.call(name, arguments);
        let mut interpreter =
            Interpreter::new(&self.module).host_functions(&call_host).resource(host_functions.world());
        if let Some(cancelled) = cancelled {
            interpreter = interpreter.cancel_by(cancelled);
        }
        if self.stops_at_nan {
            interpreter = interpreter.stop_at_nan(true);
        }
        if self.floating_point != FloatingPoint::Strict {
            interpreter = interpreter.resource(&CompensatedSums);
        }
        let turn = self.globals.as_ref().map(LongLock::lock).transpose();
        let mut globals = turn.map_err(|reason| Diagnostic::new(format!("cannot use the function: {reason}")))?;
        if let Some(globals) = &globals {
            interpreter.restore_globals(globals)?;
        }
        let results = interpreter.call(function, arguments)?;
        deliver(&results)?;
        if let Some(globals) = &mut globals {
            **globals = interpreter.save_globals()?;
        }
        Ok(results)
    }
}
