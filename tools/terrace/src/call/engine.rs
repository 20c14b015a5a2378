//! Runs the code of an executable, be it native or a runner's, on all of its arguments and results.

use terrace_core::{Diagnostic, Module, Result, Tensor};
use terrace_dialects::pairs;
use terrace_interp::Interpreter;
use terrace_native::{Argument, CallOptions, Destination};

use crate::backend::{Call, Runnable};
use crate::call::executable::{Implementation, Parts};
use crate::call::host::HostFunctions;
use crate::call::job;
use crate::inspect::profile::Recorder;
use crate::{Activity, Cancellation, DeviceTensor, Error, Executable};

pub(crate) struct Engine {
    executable: Executable,
    native: Option<Box<terrace_native::Caller>>,
    /// Those of a runner.
    results: Vec<Tensor>,
}

/// How the calls of one caller are cancelled and measured.
#[derive(Default)]
pub(crate) struct CallSettings {
    pub(crate) cancellation: Option<Cancellation>,
    pub(crate) times_kernels: bool,
    pub(crate) recorder: Option<Box<Recorder>>,
}

impl Engine {
    pub(crate) fn new(executable: Executable) -> Result<Self, Error> {
        let native = executable.native().map(|code| code.caller(executable.threads()).map(Box::new));
        let native = native.transpose().map_err(Error::Run)?;
        Ok(Self { executable, native, results: Vec::new() })
    }

    pub(crate) fn executable(&self) -> &Executable {
        &self.executable
    }

    #[inline]
    pub(crate) fn run<'a>(
        &mut self,
        arguments: impl Iterator<Item = Argument<'a>>,
        destinations: &mut [Destination],
        arena: Option<&mut [u8]>,
        settings: &mut CallSettings,
    ) -> Result<(), Error> {
        let cancellation = settings.cancellation.as_ref();
        let is_cancelled = || cancellation.is_some_and(Cancellation::is_cancelled);
        let parts = &*self.executable.0;
        let outcome = match (&parts.code, &mut self.native) {
            _ if is_cancelled() => Err(Diagnostic::new("the call was cancelled")),
            (Implementation::Loaded(_, module), Some(native)) => {
                let recorder = settings.recorder.as_deref_mut();
                let mut host = Host { module, functions: &parts.host_functions, cancellation, recorder };
                let mut options = CallOptions::default();
                options.arena = arena;
                options.host = Some(&mut host);
                options.cancelled = cancellation.map(Cancellation::flag);
                native.time_kernels(settings.times_kernels);
                native.call_with(arguments, destinations, options)
            }
            _ => self.call_runner(arguments.collect(), destinations, cancellation),
        };
        outcome.map_err(|error| {
            self.executable.module().into_iter().for_each(|module| job::report_failure(module, &error));
            let error = self.executable.locate(error);
            if is_cancelled() { Error::Cancelled(error) } else { Error::Run(error) }
        })
    }

    fn call_runner(
        &mut self,
        arguments: Vec<Argument>,
        destinations: &mut [Destination],
        cancellation: Option<&Cancellation>,
    ) -> Result<()> {
        let parts = &*self.executable.0;
        let Implementation::Loaded(Runnable::Runner(runner), _) = &parts.code else {
            unreachable!("an engine has code to run")
        };
        let arguments = arguments.iter().map(|argument| argument.view().to_tensor().and_then(pairs::to_pairs));
        let arguments = &arguments.collect::<Result<Vec<_>>>()?;
        let Parts { signature, states, host_functions, .. } = parts;
        self.results =
            runner.call(Call { signature, states, arguments, destinations, host_functions, cancellation })?.0;
        Ok(())
    }

    #[inline]
    pub(crate) fn results(&self) -> &[Tensor] {
        self.native.as_ref().map_or(&self.results, |native| native.results())
    }

    pub(crate) fn take_result(&mut self, position: usize) -> Tensor {
        match &mut self.native {
            Some(native) => native.take_result(position),
            None => std::mem::replace(&mut self.results[position], Tensor::scalar(false)),
        }
    }

    /// The first results, each with bytes that nothing else shares.
    pub(crate) fn hand_over(&mut self, count: usize) -> Result<Vec<Tensor>, Error> {
        let unshared = |mut result: Tensor| result.bytes_mut().map(drop).map(|()| result).map_err(Error::Run);
        (0..count).map(|position| unshared(self.take_result(position))).collect()
    }

    pub(crate) fn recycle(&mut self, position: usize, old: DeviceTensor) {
        if let Some(native) = &mut self.native {
            native.recycle(position, old);
        }
    }

    pub(crate) fn activity(&self) -> Option<Activity> {
        self.native.as_ref()?.activity()
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.native.as_ref().map_or(0, |native| native.held_bytes())
    }

    pub(crate) fn workspace_bytes(&self) -> usize {
        self.native.as_ref().map_or(0, |native| native.workspace_bytes())
    }
}

/// Runs the `host.func`s and takes the probes of native code.
struct Host<'a> {
    module: &'a Module,
    functions: &'a HostFunctions,
    cancellation: Option<&'a Cancellation>,
    recorder: Option<&'a mut Recorder>,
}

impl terrace_native::Host for Host<'_> {
    fn invoke(&mut self, function: &str, arguments: &[Tensor]) -> Result<Vec<Tensor>> {
        let call_host = |name: &str, arguments: &[Tensor]| self.functions.call(name, arguments);
        let interpreter = Interpreter::new(self.module).host_functions(&call_host).keep_values(true);
        let interpreter = interpreter.resource(self.functions.world());
        match self.cancellation {
            Some(cancellation) => interpreter.cancel_by(cancellation.flag()),
            None => interpreter,
        }
        .call(function, arguments)
    }

    fn probe(&mut self, kernel: usize, ends: bool) {
        self.recorder.iter_mut().for_each(|recorder| recorder.probe(kernel, ends));
    }
}
