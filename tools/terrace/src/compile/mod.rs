//! The options of a compilation, and the ways to start one. `stages` does the work.

pub(crate) mod entry;
mod frontend;
mod gradient;
pub(crate) mod program;
pub(crate) mod specialize;
mod stages;
pub(crate) mod timings;
mod unit;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::{Context, Module, Result, Tensor};
use terrace_cranelift::{Host, Role};
use terrace_passes::pipelines::{self, PipelineOptions};
use terrace_passes::{Pipeline, Step};

use self::frontend::Frontend;
use crate::backend::llvm;
use crate::call::host::HostFunctions;
use crate::{Bundle, BundleOptions, Cache, DeviceId, Error, Executable, HostError, Object, Profile, Program, Report};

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
    /// The program in the dialects of upstream MLIR, whatever the backend. It needs the feature `mlir`.
    Mlir,
}

/// The options of a compilation, and the way to start one.
#[derive(Clone, Debug)]
pub struct Compiler {
    backend: Backend,
    context: Option<Arc<Context>>,
    frontend: Frontend,
    entry: Option<String>,
    gradients: Vec<usize>,
    checkpoint: bool,
    threads: Option<NonZeroUsize>,
    gpu_architecture: Option<String>,
    device: usize,
    passes: PipelineOptions,
    verify_each: bool,
    host_functions: HostFunctions,
    allows_host_ops: bool,
    stops_at_nan: bool,
    cache: Option<Cache>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            context: None,
            frontend: Frontend::default(),
            entry: None,
            gradients: Vec::new(),
            checkpoint: false,
            threads: None,
            gpu_architecture: None,
            device: 0,
            passes: PipelineOptions::default(),
            verify_each: cfg!(debug_assertions),
            host_functions: HostFunctions::default(),
            allows_host_ops: true,
            stops_at_nan: false,
            cache: Some(Cache::shared()),
        }
    }
}

impl Compiler {
    /// What runs the program. The default is Cranelift.
    #[must_use]
    pub fn backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// The dialects that text and bundles are read with. The default is [`context`](crate::context), and a
    /// [`Module`] brings its own.
    #[must_use]
    pub fn context(self, context: Arc<Context>) -> Self {
        Self { context: Some(context), ..self }
    }

    /// Passes that run ahead of the built-in ones, to lower a frontend's own dialects. A bundle is past them.
    ///
    /// [`Self::gradients`] are taken where they have [`DIFFERENTIATE`](crate::passes::DIFFERENTIATE), by the rules of the
    /// ops that are left there, or else after them all. Only the passes before that may change the entry's type.
    #[must_use]
    pub fn frontend(self, passes: impl IntoIterator<Item = impl Into<Step>>) -> Self {
        Self { frontend: Frontend::new(passes.into_iter().map(Into::into)), ..self }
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
    /// [`Self::strict_fp`] overrides it.
    #[must_use]
    pub fn fast_math(self, fast_math: bool) -> Self {
        Self { passes: self.passes.fast_math(fast_math), ..self }
    }

    /// Whether to compute with the data in constants while compiling, as is the default. Tests turn it off so that
    /// their constants reach the generated code.
    #[must_use]
    pub fn fold_constants(self, fold: bool) -> Self {
        Self { passes: self.passes.fold(fold), ..self }
    }

    /// Whether buffers are updated in place and share memory, as is the default. Tests turn it off to have an oracle.
    #[must_use]
    #[doc(hidden)]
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

    /// Registers a function for `host.call` and `host.apply`. Any thread that calls the executable may run it. Its error
    /// or panic makes that call fail at the op, and the error is the [source](std::error::Error::source) of that one.
    ///
    /// ```
    /// use terrace::{Compiler, Source, Tensor};
    ///
    /// let text = r#"func.func @main(%x: tensor<?xi32>) -> tensor<?xi32> {
    ///   %odd = host.apply "odd"(%x) : (tensor<?xi32>) -> tensor<?xi32>
    ///   %squares = graph.mul %odd, %odd : tensor<?xi32>
    ///   return %squares : tensor<?xi32>
    /// }"#;
    /// let compiler = Compiler::default().host_function("odd", |arguments| {
    ///     let odd: Vec<i32> = arguments[0].to_vec()?.into_iter().filter(|n| n % 2 == 1).collect();
    ///     Ok(vec![Tensor::new(&[odd.len() as i64], &odd)?])
    /// });
    /// let results = compiler.compile(&Source::new("odd.mlir", text))?.run(&[Tensor::new(&[4], &[1, 2, 3, 4])?])?;
    /// assert_eq!(results[0].to_vec::<i32>()?, [1, 9]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn host_function(
        mut self,
        name: impl Into<String>,
        function: impl Fn(&[Tensor]) -> Result<Vec<Tensor>, HostError> + Send + Sync + 'static,
    ) -> Self {
        self.host_functions.insert(name.into(), Arc::new(function));
        self
    }

    /// What takes each line of `effect.print`, without its line break, in place of standard output. Its error makes the
    /// call fail at the op.
    ///
    /// ```
    /// use terrace::{Compiler, Source, Tensor};
    ///
    /// let text = r#"func.func @main(%x: tensor<2xi32>) { effect.print "x"(%x) : tensor<2xi32>  return }"#;
    /// let (sender, lines) = std::sync::mpsc::channel();
    /// let compiler = Compiler::default().print_to(move |line| sender.send(line.to_owned()).map_err(std::io::Error::other));
    /// compiler.compile(&Source::new("show.mlir", text))?.run(&[Tensor::new(&[2], &[1, 2])?])?;
    /// assert_eq!(lines.recv()?, "x: [1, 2]");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn print_to(mut self, printer: impl Fn(&str) -> io::Result<()> + Send + Sync + 'static) -> Self {
        self.host_functions.print_to(printer);
        self
    }

    /// Whether compiled code may call host functions, and leave to the interpreter the ops that only have an `evaluate`.
    /// By default it may, and [`Executable::host_ops`] lists them. The ops of `effect` are always allowed.
    #[must_use]
    pub fn allow_host_ops(self, allows_host_ops: bool) -> Self {
        Self { allows_host_ops, ..self }
    }

    /// Whether a call fails at the first op that gives a NaN. It needs [`Backend::Interpreter`].
    #[must_use]
    pub fn stop_at_nan(self, stops_at_nan: bool) -> Self {
        Self { stops_at_nan, ..self }
    }

    /// Where [`Self::compile`] looks for code that was made before, if anywhere. The default is [`Cache::shared`].
    #[must_use]
    pub fn cache(self, cache: Option<Cache>) -> Self {
        Self { cache, ..self }
    }

    /// The passes that a program goes through, for these options and this machine.
    pub fn pipeline(&self) -> Pipeline {
        let mut pipeline = self.frontend.early();
        pipeline.append(self.frontend.late(&self.pipeline_options()));
        pipeline.append(self.graph_pipeline());
        pipeline.append(self.lowering_pipeline());
        pipeline
    }

    /// What [`DeviceTensor::device`](crate::DeviceTensor::device) says of the results of its programs.
    pub(crate) fn device_memory(&self) -> Option<DeviceId> {
        match self.backend {
            Backend::Cuda => Some(DeviceId::new("cuda", self.device)),
            Backend::GpuSim => Some(DeviceId::new("gpu-sim", 0)),
            Backend::Cranelift | Backend::Llvm | Backend::Interpreter => None,
        }
    }

    /// Its options, with what the backend knows of the machine.
    fn pipeline_options(&self) -> PipelineOptions {
        // On a machine that Cranelift does not know, the error comes when there is code to generate.
        let for_host = |host: Host| {
            self.passes.vector_bytes(host.vector_bytes()).fma(host.has_fma()).math_kernels(host.has_wider_kernels())
        };
        match self.backend {
            Backend::Cranelift => Host::detect().map_or(self.passes, for_host),
            Backend::Llvm => llvm::for_host(self.passes),
            Backend::Cuda | Backend::GpuSim => self.passes,
            Backend::Interpreter => self.passes.fma(false),
        }
    }

    fn graph_pipeline(&self) -> Pipeline {
        match self.backend {
            Backend::Interpreter => crate::formats::converted(pipelines::interpreter()),
            _ => crate::formats::inlined_and_converted(pipelines::graph(&self.pipeline_options())),
        }
    }

    fn lowering_pipeline(&self) -> Pipeline {
        match self.backend {
            Backend::Cranelift | Backend::Llvm => pipelines::cpu_lowering(&self.pipeline_options()),
            Backend::Interpreter => Pipeline::default(),
            Backend::Cuda | Backend::GpuSim => pipelines::gpu_lowering(&self.passes),
        }
    }

    /// Compiles a program. For a [trusted](Bundle::trusted) bundle it loads the native code instead, if that fits this
    /// machine and no option asks for other code.
    pub fn compile(&self, program: impl Into<Program>) -> Result<Executable, Error> {
        self.executable(program.into()).map_err(Error::Compile)
    }

    /// Reads a program as far as the `graph` and `scan` dialects, with its derivatives made and nothing optimized. That is
    /// what an [`Interpreter`](crate::Interpreter) runs.
    pub fn import(&self, program: impl Into<Program>) -> Result<Module, Error> {
        self.clone().backend(Backend::Interpreter).graph_module(program.into()).map_err(Error::Compile)
    }

    /// Compiles a program with probes around its kernels, and measures that and a call. It is called twice.
    ///
    /// A trusted bundle that this build could not compile again, as one for CUDA without LLVM, has no kernels in its profile.
    pub fn profile(&self, program: impl Into<Program>, arguments: &[Tensor]) -> Result<Profile, Error> {
        let (program, probed) = (program.into(), Self { passes: self.passes.probes(true), ..self.clone() });
        let (executable, kernels) = match (probed.probed_executable(program.clone(), arguments), &program) {
            (Err(Error::Compile(_)), Program::Bundle(_)) => (self.compile(program)?, Vec::new()),
            (outcome, _) => outcome?,
        };
        Profile::measure(&executable, kernels, arguments)
    }

    /// Compiles as far as a stage, and returns the text of that.
    pub fn emit(&self, program: impl Into<Program>, stage: Emit) -> Result<String, Error> {
        self.text_of(program.into(), stage).map_err(Error::Compile)
    }

    /// Compiles a program into one file's worth of bytes, searching harder for a small arena than [`Self::compile`] does.
    pub fn bundle(&self, program: impl Into<Program>, options: &BundleOptions) -> Result<Bundle, Error> {
        self.bundle_of(program.into(), options).map_err(Error::Compile)
    }

    /// Compiles a program for this kind of machine, to be linked into a C program. Its C names start with `name`. It must
    /// need no host function, no interpreter and no GPU.
    pub fn object(&self, program: impl Into<Program>, name: &str) -> Result<Object, Error> {
        self.object_of(program.into(), name).map_err(Error::Compile)
    }

    /// Describes the kernels and the memory that a program compiles to, or those that a bundle was compiled to.
    pub fn inspect(&self, program: impl Into<Program>) -> Result<Report, Error> {
        // Under the default backend, a bundle is described whatever it was compiled for.
        let is_described = |bundle: &Bundle| {
            self.is_served_by(bundle) || self.backend == Backend::default() && self.asks_for_the_function_of(bundle)
        };
        match program.into() {
            Program::Bundle(bundle) if is_described(&bundle) => Ok(bundle.report()),
            program => self.report_of(program).map_err(Error::Compile),
        }
    }
}
