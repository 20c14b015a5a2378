//! A program between its reading and its loading.

use std::sync::Arc;

use terrace_core::{Module, Result, Traits};
use terrace_cuda::Cuda;
use terrace_dialects::kernel;
use terrace_gpu_sim::Simulator;
use terrace_native::{Device, Target};

use super::{Backend, Compiler};
use crate::backend::llvm;
use crate::call::executable::{Code, Parts};
use crate::call::host::HostOp;
use crate::call::interpreted::Interpreted;
use crate::call::state::States;
use crate::compile::specialize::Specializer;
use crate::formats::fallback::Fallback;
use crate::inspect::report::Summary;
use crate::store::cache::{Compiled, Key, Locations};
use crate::{Executable, Signature, Timings};

/// A program on its way.
pub(super) struct Unit {
    /// The options, with those that a bundle brings.
    pub(super) compiler: Compiler,
    pub(super) module: Module,
    /// What the entry was declared as, states included.
    pub(super) signature: Signature,
    /// The arguments whose values it must be compiled for. If there are any, no pass has run.
    pub(super) awaited: Vec<usize>,
    pub(super) fallback: Option<Fallback>,
    pub(super) states: States,
    pub(super) timings: Timings,
}

impl Unit {
    /// Takes it to the graph level, and returns the ops that are left to the host.
    pub(super) fn optimize(&mut self) -> Result<Vec<HostOp>> {
        let compiler = &self.compiler;
        compiler.run(&compiler.graph_pipeline(), &mut self.module, &mut self.timings, |_, _| {})?;
        let host_ops = if compiler.backend == Backend::Interpreter { Vec::new() } else { HostOp::all(&self.module) };
        if !compiler.allows_host_ops {
            HostOp::refuse(&host_ops)?;
        }
        Ok(host_ops)
    }

    pub(super) fn lower(&mut self, observe: impl FnMut(&str, &Module)) -> Result<()> {
        self.compiler.run(&self.compiler.lowering_pipeline(), &mut self.module, &mut self.timings, observe)
    }

    /// The native code of a unit that has been lowered.
    pub(super) fn generate(&mut self) -> Result<Option<terrace_native::Program>> {
        let Self { compiler, module, signature, timings, .. } = self;
        let _postponement = llvm::postpone_forks(compiler.backend);
        let mut code = match compiler.backend {
            Backend::Interpreter => return Ok(None),
            Backend::Llvm => timings.measure("llvm", || llvm::compile(module, signature.name())),
            backend => timings.measure("cranelift", || backend.role().compile(module, signature.name())),
        }?;
        if compiler.backend == Backend::Cuda {
            code.ptx = Some(timings.measure("llvm", || llvm::ptx(module, compiler.architecture()))?);
        }
        Ok(Some(code))
    }

    /// Finishes the compilation of a unit at the graph level, and takes notes on the way.
    pub(super) fn summarize(&mut self) -> Result<(Summary, Option<terrace_native::Program>)> {
        let (mut summary, signature) = (Summary::new(&self.signature), self.signature.clone());
        self.lower(|pass, module| summary.observe(pass, module, &signature))?;
        let code = self.generate()?;
        code.iter().for_each(|code| summary.observe_code(code));
        Ok((summary, code))
    }

    pub(super) fn compile(&mut self, observe: impl FnMut(&str, &Module)) -> Result<Compiled> {
        let host_ops = self.optimize()?;
        self.lower(observe)?;
        let native = self.generate()?;
        let mut module = Module::new(self.module.context());
        let is_needed = |body: &terrace_core::Body| match (&native, self.compiler.backend) {
            (None, _) => true,
            (_, Backend::GpuSim) if kernel::threads(body).is_some() => true,
            (Some(code), _) => body.has(body.root(), Traits::SEALED) && !code.frame.host_calls.is_empty(),
        };
        module.bodies_mut().extend(self.module.bodies_mut().drain(..).filter(is_needed));
        Ok(Compiled { native, module: Arc::new(module), host_ops })
    }

    pub(super) fn compile_or_reuse(&mut self) -> Result<(Arc<Compiled>, Option<Locations>)> {
        self.compiler.host_functions.check(&self.module)?;
        let Some(cache) = self.compiler.cache.clone().filter(|cache| cache.admits(&self.module)) else {
            return Ok((Arc::new(self.compile(|_, _| {})?), None));
        };
        let Compiler { backend, passes, allows_host_ops, verify_each, .. } = self.compiler;
        let target = (Target::host(), self.compiler.architecture());
        let options = format!("{:?}", (target, backend, passes, allows_host_ops, verify_each));
        let key = self.timings.measure("hash", || Key::new(&self.module, options));
        let locations = Locations::take(&mut self.module);
        let compiled = cache.get_or_compile(&key, Module::new(self.module.context()), || self.compile(|_, _| {}));
        Ok((compiled.map_err(|error| locations.restore(error))?, Some(locations)))
    }

    /// Loads what it has been compiled to, on the backend's device if that has one.
    ///
    /// # Safety
    /// As for [`terrace_native::Executable::load`].
    #[allow(unsafe_code)]
    pub(super) unsafe fn load(mut self, compiled: &Compiled, locations: Option<Locations>) -> Result<Executable> {
        let (compiler, module) = (&self.compiler, compiled.module.clone());
        let code = self.timings.measure("load", || {
            let Some(code) = compiled.native.clone() else {
                let floating_point = compiler.passes.floating_point();
                return Ok(Code::Interpreted(Interpreted::new(module, compiler.stops_at_nan, floating_point)));
            };
            // SAFETY: the caller's promises, and each device holds the kernels that the code was made with.
            let loaded = unsafe {
                let device: Option<Box<dyn Device>> = match compiler.backend {
                    Backend::Cuda => Some(Box::new(Cuda::new(compiler.device, &code)?)),
                    Backend::GpuSim => Some(Box::new(Simulator::new(&module)?)),
                    _ => None,
                };
                match device {
                    Some(device) => terrace_native::Executable::load_on(code, device),
                    None => terrace_native::Executable::load(code),
                }
            };
            loaded.map(|code| Code::Native(code, module))
        });
        let mut host_ops = compiled.host_ops.clone();
        let Some(locations) = locations else { return Ok(self.finish(code?, host_ops, None)) };
        host_ops.iter_mut().for_each(|op| op.location = locations.get(&op.location));
        Ok(self.finish(code.map_err(|error| locations.restore(error))?, host_ops, Some(locations)))
    }

    /// An executable that compiles at its calls.
    pub(super) fn defer(self) -> Executable {
        let (compiler, module, awaited) = (self.compiler.clone(), self.module.clone(), self.awaited.clone());
        let specializer = Specializer::new(compiler, module, self.signature.name(), awaited);
        self.finish(Code::Deferred(Box::new(specializer)), Vec::new(), None)
    }

    pub(super) fn finish(self, code: Code, host_ops: Vec<HostOp>, locations: Option<Locations>) -> Executable {
        let Self { compiler: Compiler { threads, host_functions, .. }, signature, fallback, states, timings, .. } =
            self;
        let signature = signature.without_states(&states);
        let signature = if fallback.is_some() { signature.without_symbols() } else { signature };
        Executable(Arc::new(Parts {
            signature,
            code,
            fallback,
            threads,
            timings,
            host_functions,
            host_ops,
            locations,
            states,
        }))
    }
}
