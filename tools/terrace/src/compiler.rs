//! From a program to an executable, a bundle or a report.

use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::{Module, Result, bail, ensure};
use terrace_cranelift::{Host, Role};
use terrace_gpu_sim::Simulator;
use terrace_passes::pipelines::{self, FloatingPoint, PipelineOptions};
use terrace_passes::{PassManager, Pipeline, packing};

use crate::bundle::Draft;
use crate::executable::{Code, Interpreted};
use crate::report::Summary;
use crate::{Bundle, BundleOptions, Error, Executable, Program, Report, Signature, Timings, entry, gradient, llvm};

/// What runs a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// Native code for this machine, made by Cranelift.
    #[default]
    Cranelift,
    /// Native code for this machine, made by LLVM, with vectors of full width. It needs the feature `llvm`.
    Llvm,
    /// The interpreter, on the program as it is written. It is slow, and it is the specification.
    Interpreter,
    /// A GPU that is simulated on the CPU. It reports races, divergent barriers, and accesses that are out of range,
    /// misaligned or of uninitialized memory.
    GpuSim,
}

impl Backend {
    /// What Cranelift makes of the lowered entry.
    fn role(self) -> Role {
        if self == Self::GpuSim { Role::GpuHost } else { Role::Cpu }
    }
}

/// A stage of a compilation that can be shown as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emit {
    /// The IR after the backend's pipeline.
    Ir,
    /// Cranelift's IR.
    Clif,
    /// LLVM's IR, after its optimizer.
    Llvm,
    /// The machine code, as assembly.
    Assembly,
}

/// The options of a compilation, and the way to start one.
#[derive(Clone, Debug)]
pub struct Compiler {
    backend: Backend,
    entry: Option<String>,
    gradients: Vec<usize>,
    checkpoint: bool,
    threads: Option<NonZeroUsize>,
    passes: PipelineOptions,
    verify_each: bool,
}

impl Default for Compiler {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            entry: None,
            gradients: Vec::new(),
            checkpoint: false,
            threads: None,
            passes: PipelineOptions::default(),
            verify_each: cfg!(debug_assertions),
        }
    }
}

impl Compiler {
    /// What runs the program. The default is Cranelift.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The function to compile, with all that it reaches. The default is `main`, or else the only public function.
    #[must_use]
    pub fn entry(self, name: impl Into<String>) -> Self {
        Self { entry: Some(name.into()), ..self }
    }

    /// The positions of the arguments to differentiate by. The entry must then return one floating-point number, and
    /// the executable returns that and then a gradient for each position, in this order.
    #[must_use]
    pub fn gradients(self, positions: impl IntoIterator<Item = usize>) -> Self {
        Self { gradients: positions.into_iter().collect(), ..self }
    }

    /// Whether [`Self::gradients`] run the steps of a loop twice, so as to need memory in the square root of their number.
    #[must_use]
    pub fn checkpoint(self, checkpoint: bool) -> Self {
        Self { checkpoint, ..self }
    }

    /// The most threads that a call uses, its own included. The default is one a core. Results do not depend on it.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Whether to forbid fused multiply-adds and reordered sums, so that results match the interpreter's.
    #[must_use]
    pub fn strict_fp(self, strict_fp: bool) -> Self {
        Self { passes: self.passes.strict_fp(strict_fp), ..self }
    }

    /// Whether to allow rewrites that are wrong for NaN, infinities and signed zeros, such as `x * 0 → 0`.
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { passes: self.passes.fast_math(fast_math), ..self }
    }

    /// Whether to compute with the data in constants while compiling, as is the default. Tests turn it off so that
    /// their constants reach the generated code.
    #[must_use]
    pub fn fold(self, fold: bool) -> Self {
        Self { passes: self.passes.fold(fold), ..self }
    }

    /// Whether buffers are updated in place and share memory, as is the default. Tests turn it off to have an oracle.
    #[must_use]
    pub fn in_place(self, in_place: bool) -> Self {
        Self { passes: self.passes.in_place(in_place), ..self }
    }

    /// Leaves the `buffer` ops that the source itself holds without bounds checks.
    ///
    /// # Safety
    /// No call of a program compiled this way may access a buffer out of bounds.
    #[must_use]
    #[allow(unsafe_code)]
    pub unsafe fn without_bounds_checks(self) -> Self {
        Self { passes: self.passes.bounds_checks(false), ..self }
    }

    /// Whether to verify the IR after every pass. By default only debug builds do.
    #[must_use]
    pub fn verify_each(self, verify_each: bool) -> Self {
        Self { verify_each, ..self }
    }

    /// The passes that a program goes through, for these options and this machine.
    pub fn pipeline(&self) -> Pipeline {
        let mut pipeline = pipelines::signatures();
        pipeline.append(self.graph_pipeline());
        pipeline.append(self.lowering_pipeline());
        pipeline
    }

    fn graph_pipeline(&self) -> Pipeline {
        match self.backend {
            Backend::Cranelift | Backend::Llvm | Backend::GpuSim => pipelines::graph(&self.passes),
            Backend::Interpreter => pipelines::interpreter(&self.passes),
        }
    }

    fn lowering_pipeline(&self) -> Pipeline {
        // On a machine that Cranelift does not know, the error comes when there is code to generate.
        let for_host = |host: Host| self.passes.vector_bytes(host.vector_bytes()).fma(host.has_fma());
        match self.backend {
            Backend::Cranelift => pipelines::cpu_lowering(&Host::detect().map_or(self.passes, for_host)),
            Backend::Llvm => pipelines::cpu_lowering(&llvm::for_host(self.passes)),
            Backend::Interpreter => Pipeline::default(),
            Backend::GpuSim => pipelines::gpu_lowering(&self.passes),
        }
    }

    /// Compiles a program. For a [trusted](Bundle::trusted) bundle it loads the native code instead, if that fits this
    /// machine and no option asks for other code.
    pub fn compile(&self, program: impl Into<Program>) -> Result<Executable, Error> {
        self.executable(program.into()).map_err(Error::Compile)
    }

    /// Compiles as far as a stage, and returns the text of that.
    pub fn emit(&self, program: impl Into<Program>, stage: Emit) -> Result<String, Error> {
        self.text_of(program.into(), stage).map_err(Error::Compile)
    }

    /// Compiles a program into one file's worth of bytes, searching harder for a small arena than [`Self::compile`] does.
    pub fn bundle(&self, program: impl Into<Program>, options: &BundleOptions) -> Result<Bundle, Error> {
        self.bundle_of(program.into(), options).map_err(Error::Compile)
    }

    /// Describes the kernels and the memory that a program compiles to, or those that a bundle was compiled to.
    pub fn inspect(&self, program: impl Into<Program>) -> Result<Report, Error> {
        let summary = match program.into() {
            Program::Bundle(bundle) if self.is_served_by(&bundle) => return Ok(bundle.report()),
            program => self.optimize(program).and_then(|(compiler, unit)| compiler.summarize(unit)),
        };
        summary.map(|(summary, _)| Report::new(summary, None)).map_err(Error::Compile)
    }

    fn executable(&self, program: Program) -> Result<Executable> {
        if let Program::Bundle(bundle) = &program
            && self.is_served_by(bundle)
        {
            let mut timings = Timings::default();
            if let Some((signature, code)) = timings.measure("load", || bundle.load())? {
                return Ok(Executable {
                    signature: Arc::new(signature),
                    code: Code::Native(code),
                    threads: self.threads,
                    timings,
                });
            }
        }
        let (compiler, mut unit) = self.optimize(program)?;
        compiler.run(&compiler.lowering_pipeline(), &mut unit.module, &mut unit.timings, |_, _| {})?;
        let code = match self.backend {
            Backend::Cranelift | Backend::Llvm => {
                let code = unit.generate(self.backend)?;
                // SAFETY: it has just been made for this machine, by a pipeline that keeps accesses in range.
                #[allow(unsafe_code)]
                Code::Native(unsafe { terrace_native::Executable::load(code) }?)
            }
            Backend::GpuSim => {
                let code = unit.generate(self.backend)?;
                let device = unit.timings.measure("gpu-sim", || Simulator::new(&unit.module))?;
                // SAFETY: as above, and the device holds the same module's kernels.
                #[allow(unsafe_code)]
                Code::Native(unsafe { terrace_native::Executable::load_on(code, Box::new(device)) }?)
            }
            Backend::Interpreter => Code::Interpreted(Arc::new(Interpreted::new(unit.module))),
        };
        Ok(Executable { signature: Arc::new(unit.signature), code, threads: self.threads, timings: unit.timings })
    }

    fn text_of(&self, program: Program, stage: Emit) -> Result<String> {
        let (compiler, Unit { mut module, signature, mut timings }) = self.optimize(program)?;
        compiler.run(&compiler.lowering_pipeline(), &mut module, &mut timings, |_, _| {})?;
        match (stage, self.backend) {
            (Emit::Ir, _) => Ok(module.to_string()),
            (_, Backend::Interpreter) => bail!("the interpreter generates no code, so it can only emit IR"),
            (Emit::Llvm, Backend::Llvm) => llvm::emit_llvm(&module, signature.name()),
            (Emit::Assembly, Backend::Llvm) => llvm::emit_assembly(&module, signature.name()),
            (Emit::Clif, Backend::Llvm) => bail!("the LLVM backend has no CLIF to emit"),
            (Emit::Llvm, _) => bail!("this backend does not use LLVM, so it has no LLVM IR to emit"),
            (Emit::Clif, backend) => backend.role().emit_clif(&module, signature.name()),
            (Emit::Assembly, backend) => backend.role().emit_assembly(&module, signature.name()),
        }
    }

    fn bundle_of(&self, program: Program, options: &BundleOptions) -> Result<Bundle> {
        let inherited = if let Program::Bundle(bundle) = &program { Some(bundle.clone()) } else { None };
        let (mut compiler, mut unit) = self.optimize(program)?;
        let draft = Draft::new(&mut unit.module, &unit.signature, options, inherited.as_ref())?;
        compiler.passes = compiler.passes.packing_effort(packing::THOROUGH);
        let (summary, code) = compiler.summarize(unit)?;
        // The simulator runs kernels from their IR, so host code alone would be of no use.
        let code = code.filter(|_| self.backend != Backend::GpuSim);
        draft.finish(summary, compiler.passes.floating_point().into(), code, self.backend == Backend::Llvm)
    }

    /// Whether what a bundle was compiled to is what these options ask for.
    fn is_served_by(&self, bundle: &Bundle) -> bool {
        let floating_point = self.passes.floating_point();
        (self.backend == Backend::Cranelift || self.backend == Backend::Llvm && bundle.is_by_llvm())
            && self.gradients.is_empty()
            && self.entry.as_deref().is_none_or(|entry| entry == bundle.entry())
            && (floating_point == FloatingPoint::Default || floating_point == bundle.floating_point())
    }

    /// Takes the entry to the graph level. Also returns these options, with those that a bundle brings.
    fn optimize(&self, program: Program) -> Result<(Self, Unit)> {
        let mut compiler = self.clone();
        if let Program::Bundle(bundle) = &program {
            let (asked, stored) = (self.passes.floating_point(), bundle.floating_point());
            ensure!(
                asked != FloatingPoint::Strict || stored == FloatingPoint::Strict,
                "the bundle was not compiled with strict floating point, so its sums may have been reordered"
            );
            if asked == FloatingPoint::Default {
                compiler.passes =
                    self.passes.strict_fp(stored == FloatingPoint::Strict).fast_math(stored == FloatingPoint::Fast);
            }
        }
        let mut timings = Timings::default();
        let mut module = program.into_module(&mut timings)?;
        self.run(&pipelines::signatures(), &mut module, &mut timings, |_, _| {})?;
        let (body, function) = entry::choose(&module, self.entry.as_deref())?;
        let mut signature = Signature::of(body, function)?;
        if !self.gradients.is_empty() {
            signature = gradient::wrap(&mut module, &signature, &self.gradients, self.checkpoint)?;
        }
        entry::isolate(&mut module, signature.name())?;
        self.run(&compiler.graph_pipeline(), &mut module, &mut timings, |_, _| {})?;
        Ok((compiler, Unit { module, signature, timings }))
    }

    /// Finishes a compilation, and takes notes on the way.
    fn summarize(&self, mut unit: Unit) -> Result<(Summary, Option<terrace_native::Program>)> {
        let mut summary = Summary::new(&unit.signature);
        let observe = |pass: &str, module: &Module| summary.observe(pass, module, &unit.signature);
        self.run(&self.lowering_pipeline(), &mut unit.module, &mut unit.timings, observe)?;
        let code = (self.backend != Backend::Interpreter).then(|| unit.generate(self.backend)).transpose()?;
        code.iter().for_each(|code| summary.observe_code(code));
        Ok((summary, code))
    }

    fn run(
        &self,
        pipeline: &Pipeline,
        module: &mut Module,
        timings: &mut Timings,
        mut observe: impl FnMut(&str, &Module),
    ) -> Result<()> {
        let mut manager = PassManager::default().verify_each(self.verify_each).after_pass(|step, module, time| {
            timings.add(step.pass().name(), time);
            observe(step.pass().name(), module);
        });
        manager.run(pipeline, module)
    }
}

/// A program on its way, cut down to its entry.
struct Unit {
    module: Module,
    /// What the entry was declared as.
    signature: Signature,
    timings: Timings,
}

impl Unit {
    fn generate(&mut self, backend: Backend) -> Result<terrace_native::Program> {
        if backend == Backend::Llvm {
            return self.timings.measure("llvm", || llvm::compile(&self.module, self.signature.name()));
        }
        self.timings.measure("cranelift", || backend.role().compile(&self.module, self.signature.name()))
    }
}
