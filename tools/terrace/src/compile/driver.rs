//! From a program to an executable, a bundle, a report or text.

use terrace_core::{Diagnostic, Module, Result, Tensor, ensure};
use terrace_passes::pipelines::{self, FloatingPoint};
use terrace_passes::{INSERT_PROBES, Outcome, Pass, PassManager, Pipeline, Step, packing};

use super::unit::Unit;
use super::{Backend, Compiler, Emit, Frontend};
use crate::backend::Code;
use crate::call::state::States;
use crate::compile::entry;
use crate::compile::gradient;
use crate::compile::specialize::{self};
use crate::formats::fallback::Fallback;
use crate::formats::mlir;
use crate::inspect::profile::KernelTime;
use crate::store::bundle::Draft;
use crate::store::cache::Compiled;
use crate::{Bundle, BundleOptions, Error, Executable, Program, Report, Signature, Timings};

impl Compiler {
    pub(super) fn executable(&self, program: Program) -> Result<Executable> {
        let mut timings = Timings::default();
        if let Program::Bundle(bundle) = &program
            && self.is_served_by(bundle)
            && !self.stops_at_nan
            && let Some((signature, native)) = timings.measure("load", || bundle.trusted_code())?
        {
            let module = Module::new(&crate::context());
            let code = Code::of_program(native, module.clone(), |_| false);
            let unit = Unit::new(self.clone(), module, signature, timings);
            return unit.load(&Compiled { code, host_ops: Vec::new() }, None);
        }
        let mut unit = self.read(program)?;
        if !unit.awaited.is_empty() {
            return Ok(unit.defer());
        }
        let (compiled, receipt) = unit.compile_or_reuse()?;
        unit.load(&compiled, receipt)
    }

    /// An executable for these arguments, and the kernels that its probes number.
    pub(super) fn probed_executable(
        &self,
        program: Program,
        arguments: &[Tensor],
    ) -> Result<(Executable, Vec<KernelTime>), Error> {
        let mut unit = self.read(program).map_err(Error::Compile)?;
        if !unit.awaited.is_empty() {
            unit.signature.check(arguments)?;
            let values: Vec<_> = unit.awaited.iter().map(|&position| arguments[position].clone()).collect();
            let module = specialize::with_values(&unit.module, unit.signature.name(), &unit.awaited, &values);
            return self.probed_executable(module.map_err(Error::Compile)?.into(), arguments);
        }
        // Its probes would number other kernels.
        unit.fallback = None;
        let entry = unit.signature.name().to_owned();
        let mut kernels = Vec::new();
        let observe = |pass: &Pass, module: &Module| {
            if pass == &INSERT_PROBES {
                kernels = KernelTime::all(module, &entry);
            }
        };
        self.host_functions.check(&unit.module).map_err(Error::Compile)?;
        let executable = unit.compile(observe).and_then(|compiled| unit.load(&compiled, None));
        Ok((executable.map_err(Error::Compile)?, kernels))
    }

    pub(super) fn graph_module(&self, program: Program) -> Result<Module> {
        self.optimized(program).map(|unit| unit.module)
    }

    pub(super) fn text_of(&self, program: Program, stage: Emit) -> Result<String> {
        /// The widest vector that Cranelift's own IR can be compiled with.
        const CLIF_VECTOR_BYTES: usize = 16;
        if stage == Emit::Clif && self.max_vector_bytes > CLIF_VECTOR_BYTES {
            return self.clone().max_vector_bytes(CLIF_VECTOR_BYTES).text_of(program, stage);
        }
        if stage == Emit::Mlir {
            let mut unit = self.clone().backend(Backend::default()).optimized(program)?;
            self.run(&pipelines::upstream_lowering(), &mut unit.module, &mut unit.timings, |_, _| {})?;
            return mlir::export(&unit.module);
        }
        let mut unit = self.optimized(program)?;
        unit.lower(|_, _| {})?;
        if stage == Emit::Ir {
            return Ok(unit.module.to_string());
        }
        unit.hand_over(|generator, job| generator.emit(job, stage))
    }

    pub(super) fn report_of(&self, program: Program) -> Result<Report> {
        self.optimized(program)?.summarize().map(|(summary, _)| Report::new(summary, None))
    }

    pub(super) fn bundle_of(&self, program: Program, options: &BundleOptions) -> Result<Bundle> {
        let inherited = if let Program::Bundle(bundle) = &program { Some(bundle.clone()) } else { None };
        let mut unit = self.optimized(program)?;
        let draft = Draft::new(&mut unit.module, &unit.signature, options, inherited.as_ref())?;
        // The code shares the program's weights, which packing would store a second time.
        unit.compiler.passes = unit.compiler.passes.packing_effort(packing::THOROUGH).packs_weights(false);
        let (summary, code) = unit.summarize()?;
        let program = code.self_contained_program().filter(|_| self.backend != Backend::GpuSim).cloned();
        let settings = unit.compiler.settings();
        let gpu_architecture = (self.backend == Backend::Cuda).then(|| settings.architecture());
        draft.finish(summary, settings.floating_point, program, self.backend == Backend::Llvm, gpu_architecture)
    }

    /// Whether what a bundle was compiled to is what these options ask for.
    pub(super) fn is_served_by(&self, bundle: &Bundle) -> bool {
        self.generator().accepts(bundle, &self.settings()) && self.asks_for_the_function_of(bundle)
    }

    pub(super) fn asks_for_the_function_of(&self, bundle: &Bundle) -> bool {
        let floating_point = self.passes.floating_point();
        self.gradients.is_empty()
            && self.entry.as_deref().is_none_or(|entry| entry == bundle.entry())
            && (floating_point == FloatingPoint::Default || floating_point == bundle.floating_point())
    }

    /// Reads a program, and cuts it down to its entry.
    fn read(&self, program: Program) -> Result<Unit> {
        let is_interpreted = self.backend == Backend::Interpreter;
        ensure!(is_interpreted || !self.stops_at_nan, "only the interpreter can stop at the first NaN");
        let mut compiler = self.clone();
        if let Program::Bundle(bundle) = &program {
            let (asked, stored) = (self.passes.floating_point(), bundle.floating_point());
            ensure!(
                asked != FloatingPoint::Strict || stored == FloatingPoint::Strict,
                "the bundle was not compiled with strict floating point, so its sums may have been reordered"
            );
            compiler.frontend = Frontend::default();
            if self.gpu_architecture.is_none() {
                compiler.gpu_architecture = bundle.gpu_architecture().map(String::from);
            }
            if asked == FloatingPoint::Default {
                compiler.passes =
                    self.passes.strict_fp(stored == FloatingPoint::Strict).fast_math(stored == FloatingPoint::Fast);
            }
            compiler.passes = compiler.passes.settled(self.gradients.is_empty());
        }
        let states =
            if let Program::Function(function) = &program { function.states.clone() } else { States::default() };
        ensure!(
            self.gradients.is_empty() || states.updates.is_empty(),
            "a function that updates a state has no gradient"
        );
        let mut timings = Timings::default();
        let mut module = program.into_module(self.context.as_ref(), &mut timings)?;
        let (body, function) = entry::choose(&module, self.entry.as_deref())?;
        let awaited = specialize::positions(body, function);
        let fallback = Fallback::of(self, &module, &function.sym_name(body))?;
        if awaited.is_empty() {
            self.run(&compiler.frontend.early(self.seed), &mut module, &mut timings, |_, _| {})?;
        }
        let (body, function) = entry::choose(&module, self.entry.as_deref())?;
        let mut signature = Signature::of(body, function)?;
        if awaited.is_empty() {
            if !self.gradients.is_empty() {
                signature = gradient::wrap(&mut module, &signature, &self.gradients, self.checkpoint)?;
            }
            entry::isolate(&mut module, signature.name())?;
            let ty = entry::type_of(&module, signature.name())?;
            self.run(&compiler.frontend.late(&compiler.pipeline_options()), &mut module, &mut timings, |_, _| {})?;
            let now = entry::type_of(&module, signature.name())?;
            ensure!(now == ty, "the frontend's passes after `differentiate` change the entry from {ty} to {now}");
        }
        Ok(Unit { awaited, fallback, states, ..Unit::new(compiler, module, signature, timings) })
    }

    /// Reads a program that is not going to be called here, and takes it to the graph level.
    pub(super) fn optimized(&self, program: Program) -> Result<Unit> {
        let program = if let Program::Function(function) = program { function.detach()?.into() } else { program };
        let mut unit = self.read(program)?;
        if let Some(&position) = unit.awaited.first() {
            let argument = unit.signature.describe_argument(position);
            let error = Diagnostic::new(format!("the value of {argument} decides a rank, an axis or the like"));
            return Err(error.with_note("so the program can only be compiled when it is called"));
        }
        unit.optimize().map(|_| unit)
    }

    pub(super) fn run(
        &self,
        pipeline: &Pipeline,
        module: &mut Module,
        timings: &mut Timings,
        mut observe: impl FnMut(&Pass, &Module),
    ) -> Result<()> {
        let mut own = |step: &Step, module: &Module, outcome: &Outcome| {
            timings.add(step.pass().name(), outcome.time());
            observe(step.pass(), module);
        };
        let mut instruments = self.instruments.lock()?;
        let mut manager = PassManager::default().verify_each(self.verify_each).instrument(&mut own);
        for instrument in &mut instruments {
            manager = manager.instrument(instrument.as_mut());
        }
        manager.run(pipeline, module)
    }
}
