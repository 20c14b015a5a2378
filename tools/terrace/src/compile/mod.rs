//! The options of a compilation, and the ways to start one. `driver` does the work.

mod driver;
pub(crate) mod entry;
mod frontend;
mod gradient;
mod instruments;
#[cfg(feature = "objects")]
mod object;
pub(crate) mod program;
pub(crate) mod specialize;
pub(crate) mod timings;
mod unit;

use std::io;
use std::num::NonZeroUsize;
use std::sync::Arc;

use terrace_core::pipeline;
use terrace_core::{Context, Module, Result, Tensor};
use terrace_native::Counter;
use terrace_passes::{Instrument, Pipeline, Remark, Step};

use self::frontend::Frontend;
use self::instruments::{Instruments, RemarkListener};
use crate::backend::{CodeGenerator, PipelineOptions, Settings};
use crate::call::host::HostFunctions;
use crate::{Backend, Emit};
use crate::{
    Bundle, BundleOptions, Cache, CountReport, DeviceId, Error, Executable, HostError, Profile, Program, Report,
};

/// The options of a compilation, and the way to start one.
#[derive(Clone, Debug)]
pub struct Compiler {
    backend: Backend,
    context: Option<Arc<Context>>,
    frontend: Frontend,
    entry: Option<String>,
    gradients: Vec<usize>,
    checkpoint: bool,
    seed: u64,
    threads: Option<NonZeroUsize>,
    gpu_architecture: Option<String>,
    device: usize,
    max_vector_bytes: usize,
    passes: PipelineOptions,
    verify_each: bool,
    host_functions: HostFunctions,
    allows_host_ops: bool,
    stops_at_nan: bool,
    cache: Option<Cache>,
    instruments: Instruments,
    counter: Option<Counter>,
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
            seed: 0,
            threads: None,
            gpu_architecture: None,
            device: 0,
            max_vector_bytes: usize::MAX,
            passes: PipelineOptions::default(),
            verify_each: cfg!(debug_assertions),
            host_functions: HostFunctions::default(),
            allows_host_ops: true,
            stops_at_nan: false,
            cache: Some(Cache::shared()),
            instruments: Instruments::default(),
            counter: None,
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

    /// What the random operators of an ONNX model draw from. The default is 0. Every call gets the same numbers, and a bundle
    /// keeps the seed that it was compiled with.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The most threads that a call uses, its own included. The default is one a core. Results do not depend on it.
    #[must_use]
    pub fn threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The most bytes in a vector of the CPU: 16, 32 or 64. The default is the widest that this machine has. Sums are
    /// grouped by the width, so a limit makes machines with different vectors round more alike.
    #[must_use]
    pub fn max_vector_bytes(self, max_vector_bytes: usize) -> Self {
        Self { max_vector_bytes, ..self }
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

    /// Shows each pass to an instrument, in the compilations of this compiler and of its clones. They do not use the cache.
    #[must_use]
    pub fn instrument(mut self, instrument: impl Instrument + Send + 'static) -> Self {
        self.instruments.push(instrument);
        self
    }

    /// Tells `listener` why a program is slower than it might be: an array that is copied in a loop, a loop that is not
    /// vectorized or threaded, a product that has no kernel, or an op that runs on the host. It is an [`Self::instrument`].
    #[must_use]
    pub fn remarks(self, listener: impl FnMut(&Remark) + Send + 'static) -> Self {
        self.instrument(RemarkListener(listener))
    }

    /// The passes that a program goes through, for these options and this machine.
    pub fn pipeline(&self) -> Pipeline {
        let generator = self.generator();
        let options = self.pipeline_options();
        pipeline![
            self.frontend.early(self.seed),
            self.frontend.late(&options),
            generator.optimization(&options),
            generator.lowering(&options),
        ]
    }

    /// The memory of the GPU that its programs run on, if they run on one. Fails without that GPU or its driver.
    pub fn open_device(&self) -> Result<Option<crate::DeviceMemory>, Error> {
        self.generator().open_device(&self.settings()).map_err(Error::Run)
    }

    /// What [`DeviceTensor::device`](crate::DeviceTensor::device) says of the results of its programs.
    pub(crate) fn device_memory(&self) -> Option<DeviceId> {
        self.generator().device(&self.settings())
    }

    fn generator(&self) -> &'static dyn CodeGenerator {
        self.backend.generator()
    }

    fn settings(&self) -> Settings {
        Settings {
            gpu_architecture: self.gpu_architecture.clone(),
            device: self.device,
            max_vector_bytes: self.max_vector_bytes,
            floating_point: self.passes.floating_point(),
            stops_at_nan: self.stops_at_nan,
            counter: self.counter.clone(),
        }
    }

    /// Its options, with the backend's target.
    fn pipeline_options(&self) -> PipelineOptions {
        let mut target = self.generator().target(&self.settings());
        target.has_factorizations &= terrace_runtime::HAS_FACTORIZATIONS;
        target.has_fft &= terrace_runtime::HAS_FFT;
        self.passes.target(target)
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

    /// Runs a program once on the simulated GPU, whatever the backend, and counts what would decide its speed on a real one.
    ///
    /// With a `sample`, only that many blocks of each launch run, and their counts are scaled up. All blocks run even so
    /// if the program's addresses or loops depend on its data.
    pub fn count(
        &self,
        program: impl Into<Program>,
        arguments: &[Tensor],
        sample: Option<u32>,
    ) -> Result<CountReport, Error> {
        let counter = Counter::default();
        counter.set_sample(sample);
        let counting = Self {
            backend: Backend::GpuSim,
            passes: self.passes.probes(true),
            counter: Some(counter.clone()),
            ..self.clone()
        };
        let (executable, kernels) = counting.probed_executable(program.into(), arguments)?;
        let multiprocessors = counting.generator().target(&counting.settings()).multiprocessors.cast_unsigned();
        CountReport::measure(&executable, kernels, arguments, &counter, multiprocessors)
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
        match program.into() {
            Program::Bundle(bundle) if is_described(&bundle) => Ok(bundle.report()),
            program => self.report_of(program).map_err(Error::Compile),
        }
    }
}
