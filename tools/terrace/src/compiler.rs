//! From a program to an executable, a bundle or a report.

use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::{Module, Result, bail, ensure};
use terrace_cranelift::{Host, Role};
use terrace_cuda::Cuda;
use terrace_gpu_sim::Simulator;
use terrace_native::Device;
use terrace_passes::pipelines::{self, FloatingPoint, PipelineOptions};
use terrace_passes::{PassManager, Pipeline, packing};

use crate::bundle::Draft;
use crate::executable::{Code, Interpreted};
use crate::report::Summary;
use crate::{Bundle, BundleOptions, Error, Executable, Program, Report, Signature, Timings, entry, gradient, llvm};

/// The oldest with tensor cores for `bf16`. Its PTX also runs on every later GPU.
const DEFAULT_GPU_ARCHITECTURE: &str = "sm_80";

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
    /// An NVIDIA GPU. Compiling for it needs the feature `llvm`, and no GPU. Running a [trusted](Bundle::trusted) bundle
    /// that was compiled for it needs only the driver.
    Cuda,
    /// A GPU that is simulated on the CPU. It reports races, divergent barriers, and accesses that are out of range,
    /// misaligned or of uninitialized memory.
    GpuSim,
}

impl Backend {
    /// What Cranelift makes of the lowered entry.
    fn role(self) -> Role {
        if matches!(self, Self::Cuda | Self::GpuSim) { Role::GpuHost } else { Role::Cpu }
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
    /// LLVM's IR, after its optimizer. For CUDA it is that of the kernels.
    Llvm,
    /// The machine code, as assembly. For a GPU it is the host's.
    Assembly,
    /// The kernels for CUDA.
    Ptx,
}

/// The options of a compilation, and the way to start one.
#[derive(Clone, Debug)]
pub struct Compiler {
    backend: Backend,
    entry: Option<String>,
    gradients: Vec<usize>,
    checkpoint: bool,
    threads: Option<NonZeroUsize>,
    gpu_architecture: Option<String>,
    device: usize,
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
            gpu_architecture: None,
            device: 0,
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

    /// The oldest GPU that kernels for CUDA must run on, such as `sm_90`. The default is a bundle's own, or else `sm_80`.
    #[must_use]
    pub fn gpu_architecture(self, name: impl Into<String>) -> Self {
        Self { gpu_architecture: Some(name.into()), ..self }
    }

    /// Which GPU runs a program for CUDA, as the driver numbers them. The default is 0.
    #[must_use]
    pub fn device(self, device: usize) -> Self {
        Self { device, ..self }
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
            Backend::Cranelift | Backend::Llvm | Backend::Cuda | Backend::GpuSim => pipelines::graph(&self.passes),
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
            Backend::Cuda | Backend::GpuSim => pipelines::gpu_lowering(&self.passes),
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
        // Under the default backend, a bundle is described whatever it was compiled for.
        let is_described = |bundle: &Bundle| {
            self.is_served_by(bundle) || self.backend == Backend::default() && self.asks_for_the_function_of(bundle)
        };
        let summary = match program.into() {
            Program::Bundle(bundle) if is_described(&bundle) => return Ok(bundle.report()),
            program => self.optimize(program).and_then(|(compiler, unit)| compiler.summarize(unit)),
        };
        summary.map(|(summary, _)| Report::new(summary, None)).map_err(Error::Compile)
    }

    #[allow(unsafe_code)]
    fn executable(&self, program: Program) -> Result<Executable> {
        let finish = |signature, code, timings| Executable {
            signature: Arc::new(signature),
            code,
            threads: self.threads,
            timings,
        };
        let mut timings = Timings::default();
        if let Program::Bundle(bundle) = &program
            && self.is_served_by(bundle)
            && let Some((signature, code)) = timings.measure("load", || bundle.trusted_code())?
        {
            // SAFETY: the caller of `trusted` vouches for the code, and it was made for this ABI and for such a machine.
            return Ok(finish(signature, unsafe { self.load(code, None, &mut timings) }?, timings));
        }
        let (compiler, mut unit) = self.optimize(program)?;
        compiler.run(&compiler.lowering_pipeline(), &mut unit.module, &mut unit.timings, |_, _| {})?;
        let code = if self.backend == Backend::Interpreter {
            Code::Interpreted(Arc::new(Interpreted::new(unit.module)))
        } else {
            let code = compiler.generate(&mut unit)?;
            // SAFETY: it has just been made for this machine, by a pipeline that keeps accesses in range.
            unsafe { self.load(code, Some(&unit.module), &mut unit.timings) }?
        };
        Ok(finish(unit.signature, code, unit.timings))
    }

    /// Loads native code, on this backend's device if it has one. The simulator needs the `lowered` module.
    ///
    /// # Safety
    /// As for [`terrace_native::Executable::load`].
    #[allow(unsafe_code)]
    unsafe fn load(
        &self,
        code: terrace_native::Program,
        lowered: Option<&Module>,
        timings: &mut Timings,
    ) -> Result<Code> {
        // SAFETY: the caller's promises, and each device holds the kernels that the code was made with.
        let loaded = timings.measure("load", || unsafe {
            let device: Box<dyn Device> = match (self.backend, lowered) {
                (Backend::Cuda, _) => Box::new(Cuda::new(self.device, &code)?),
                (Backend::GpuSim, Some(module)) => Box::new(Simulator::new(module)?),
                _ => return terrace_native::Executable::load(code),
            };
            terrace_native::Executable::load_on(code, device)
        });
        loaded.map(Code::Native)
    }

    /// The native code for a unit that has been lowered.
    fn generate(&self, Unit { module, signature, timings }: &mut Unit) -> Result<terrace_native::Program> {
        if self.backend == Backend::Llvm {
            return timings.measure("llvm", || llvm::compile(module, signature.name()));
        }
        let mut code = timings.measure("cranelift", || self.backend.role().compile(module, signature.name()))?;
        if self.backend == Backend::Cuda {
            code.ptx = Some(timings.measure("llvm", || llvm::ptx(module, self.architecture()))?);
        }
        Ok(code)
    }

    fn architecture(&self) -> &str {
        self.gpu_architecture.as_deref().unwrap_or(DEFAULT_GPU_ARCHITECTURE)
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
            (Emit::Llvm, Backend::Cuda) => llvm::emit_kernel_llvm(&module, compiler.architecture()),
            (Emit::Ptx, Backend::Cuda) => llvm::ptx(&module, compiler.architecture()),
            (Emit::Ptx, _) => bail!("only the backend `cuda` emits PTX"),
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
        let gpu_architecture = (self.backend == Backend::Cuda).then(|| compiler.architecture());
        draft.finish(
            summary,
            compiler.passes.floating_point().into(),
            code,
            self.backend == Backend::Llvm,
            gpu_architecture,
        )
    }

    /// Whether what a bundle was compiled to is what these options ask for.
    fn is_served_by(&self, bundle: &Bundle) -> bool {
        let has_code = match (self.backend, bundle.gpu_architecture()) {
            (Backend::Cranelift, None) => true,
            (Backend::Llvm, None) => bundle.is_by_llvm(),
            (Backend::Cuda, Some(stored)) => self.gpu_architecture.as_deref().is_none_or(|asked| asked == stored),
            _ => false,
        };
        has_code && self.asks_for_the_function_of(bundle)
    }

    fn asks_for_the_function_of(&self, bundle: &Bundle) -> bool {
        let floating_point = self.passes.floating_point();
        self.gradients.is_empty()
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
            if self.gpu_architecture.is_none() {
                compiler.gpu_architecture = bundle.gpu_architecture().map(String::from);
            }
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
        let code = (self.backend != Backend::Interpreter).then(|| self.generate(&mut unit)).transpose()?;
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
