//! A program between its reading and its loading.

use std::sync::Arc;

use terrace_core::{Module, Result};
use terrace_passes::Pass;

use super::{Backend, Compiler};
use crate::backend::{Code, CodeGenerator, Job};
use crate::call::executable::{Implementation, Parts};
use crate::call::host::HostOp;
use crate::call::state::States;
use crate::compile::specialize::Specializer;
use crate::formats::fallback::Fallback;
use crate::inspect::report::Summary;
use crate::store::cache::{Compiled, Key, Locations, Receipt};
use crate::{Cache, Executable, Signature, Timings};

/// A program that has been read and cut down to its entry, and is yet to be optimized, lowered and loaded.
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
    pub(super) fn new(compiler: Compiler, module: Module, signature: Signature, timings: Timings) -> Self {
        Self { compiler, module, signature, awaited: Vec::new(), fallback: None, states: States::default(), timings }
    }

    /// Takes it to the graph level, and returns the ops that are left to the host.
    pub(super) fn optimize(&mut self) -> Result<Vec<HostOp>> {
        let compiler = &self.compiler;
        let pipeline = compiler.generator().optimization(&compiler.pipeline_options());
        compiler.run(&pipeline, &mut self.module, &mut self.timings, |_, _| {})?;
        let host_ops = if compiler.backend == Backend::Interpreter {
            Vec::new()
        } else {
            HostOp::all(&self.module, &compiler.pipeline_options())
        };
        if !compiler.allows_host_ops {
            HostOp::refuse(&host_ops)?;
        }
        Ok(host_ops)
    }

    pub(super) fn lower(&mut self, observe: impl FnMut(&Pass, &Module)) -> Result<()> {
        let pipeline = self.compiler.generator().lowering(&self.compiler.pipeline_options());
        self.compiler.run(&pipeline, &mut self.module, &mut self.timings, observe)
    }

    /// Gives the lowered module to the backend.
    pub(super) fn hand_over<T>(&mut self, work: impl FnOnce(&dyn CodeGenerator, Job) -> T) -> T {
        let empty = Module::new(self.module.context());
        let module = std::mem::replace(&mut self.module, empty);
        let settings = &self.compiler.settings();
        work(
            self.compiler.generator(),
            Job { module, entry: self.signature.name(), settings, timings: &mut self.timings },
        )
    }

    pub(super) fn generate(&mut self) -> Result<Code> {
        self.hand_over(|generator, job| generator.generate(job))
    }

    /// Finishes the compilation of a unit at the graph level, and takes notes on the way.
    pub(super) fn summarize(&mut self) -> Result<(Summary, Code)> {
        let signature = self.signature.clone();
        let mut summary = Summary::new(&signature);
        self.lower(|pass, module| summary.observe(pass, module, &signature))?;
        let code = self.generate()?;
        code.native.iter().for_each(|program| summary.observe_code(program));
        Ok((summary, code))
    }

    pub(super) fn compile(&mut self, observe: impl FnMut(&Pass, &Module)) -> Result<Compiled> {
        let host_ops = self.optimize()?;
        self.lower(observe)?;
        Ok(Compiled { code: self.generate()?, host_ops })
    }

    pub(super) fn compile_or_reuse(&mut self) -> Result<(Arc<Compiled>, Option<Receipt>)> {
        self.compiler.host_functions.check(&self.module)?;
        let is_usable = |cache: &Cache| self.compiler.instruments.is_empty() && cache.admits(&self.module);
        let Some(cache) = self.compiler.cache.clone().filter(is_usable) else {
            return Ok((Arc::new(self.compile(|_, _| {})?), None));
        };
        let Compiler { backend, allows_host_ops, verify_each, .. } = self.compiler;
        let machine = (terrace_native::Target::host(), &self.compiler.gpu_architecture);
        let passes = self.compiler.pipeline_options();
        let options = format!("{:?}", (machine, backend.identity(), passes, allows_host_ops, verify_each));
        let key = self.timings.measure("hash", || Key::new(&self.module, options));
        let locations = Locations::take(&mut self.module);
        let compiled = cache.get_or_compile(&key, Module::new(self.module.context()), || self.compile(|_, _| {}));
        Ok((compiled.map_err(|error| locations.restore(error))?, Some(Receipt { key, locations })))
    }

    /// Loads what it has been compiled to.
    pub(super) fn load(mut self, compiled: &Compiled, receipt: Option<Receipt>) -> Result<Executable> {
        let compiler = &self.compiler;
        let mut loaded =
            self.timings.measure("load", || compiler.generator().load(&compiled.code, &compiler.settings()));
        let mut host_ops = compiled.host_ops.clone();
        if let Some(Receipt { locations, .. }) = &receipt {
            loaded = loaded.map_err(|error| locations.restore(error));
            host_ops.iter_mut().for_each(|op| op.location = locations.get(&op.location));
        }
        Ok(self.finish(Implementation::Loaded(loaded?.0, compiled.code.module.clone()), host_ops, receipt))
    }

    /// An executable that compiles at its calls.
    pub(super) fn defer(self) -> Executable {
        let (compiler, module, awaited) = (self.compiler.clone(), self.module.clone(), self.awaited.clone());
        let specializer = Specializer::new(compiler, module, self.signature.name(), awaited);
        self.finish(Implementation::Deferred(Box::new(specializer)), Vec::new(), None)
    }

    pub(super) fn finish(self, code: Implementation, host_ops: Vec<HostOp>, receipt: Option<Receipt>) -> Executable {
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
            receipt,
            states,
        }))
    }
}
