//! The command line.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use terrace::{Backend, BundleOptions, Cache, Compiler, Emit, Encoding, Program, command};
use terrace_core::Result;

use crate::{outputs, progress};

/// The extensions of files that are not bundles, and that `compile` reads or could be taken to write.
const OTHER_THAN_BUNDLES: [&str; 10] = ["o", "a", "so", "s", "asm", "ll", "clif", "ptx", "mlir", "onnx"];

/// A compiler for tensor programs with loops and branches.
///
/// Exit status: 0 for success, 1 if the program or an input is rejected, 2 for wrong usage, 3 for a failure at run time.
#[derive(Parser)]
#[command(name = "terrace", version, args_override_self = true, arg_required_else_help = false)]
pub(crate) enum Action {
    /// Compile a program and call it once
    Run {
        /// Write the results to an .npz file, or a single one to an .npy file, instead of printing them
        #[arg(short, long, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(outputs::check_name))]
        output: Option<PathBuf>,
        #[command(flatten)]
        call: Call,
    },
    /// Time the compilation of a program, and its calls
    Bench {
        /// Print the figures as one JSON object
        #[arg(long)]
        json: bool,
        /// Also give the time of each pass and of each kernel, and the peak memory
        #[arg(long)]
        profile: bool,
        /// Write the same as a trace for Perfetto or chrome://tracing
        #[arg(long, value_name = "FILE")]
        trace: Option<PathBuf>,
        /// How long to repeat the calls for each figure
        #[arg(long, value_name = "MS", default_value_t = 500)]
        budget_ms: u32,
        #[command(flatten)]
        call: Call,
    },
    /// Count what decides a program's speed on a GPU, for each launch, on the simulator
    Count {
        /// Print the counts as one JSON object
        #[arg(long)]
        json: bool,
        /// Run only this many blocks of each launch and scale their counts up, unless the data decides the counts
        #[arg(long, value_name = "BLOCKS", value_parser = clap::value_parser!(u32).range(1..))]
        sample: Option<u32>,
        #[command(flatten)]
        call: Call,
    },
    /// Write a program as a bundle or an object, or a stage of its compilation as text
    Compile(Compile),
    /// Show a program's signature, kernels and memory plan
    Inspect {
        /// Terrace IR, StableHLO text, an ONNX model or a bundle, or `-` for standard input
        program: PathBuf,
        /// Also draw the memory plan, as time against offset
        #[arg(long, value_name = "FILE")]
        svg: Option<PathBuf>,
        /// Print JSON, as in a bundle's descriptor
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        options: Options,
    },
    /// Give offsets in one arena to buffers with known lifetimes
    Pack {
        /// CSV with the columns id, lower, upper and size. A buffer is alive from `lower` until just before `upper`
        buffers: PathBuf,
        /// Where to write the same rows with an `offset`, or `-` for standard output
        #[arg(short, long, value_name = "FILE")]
        output: PathBuf,
        /// How many steps to search for. With 0 only the JIT's heuristics run
        #[arg(long, value_name = "STEPS", default_value_t = terrace_passes::packing::THOROUGH)]
        effort: u64,
    },
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(crate) struct Call {
    /// Terrace IR, StableHLO text, an ONNX model or a bundle, or `-` for standard input
    pub(crate) program: PathBuf,
    /// An .npz file, an .npy file, or a literal such as `3` or `[1.5, 2]`. `NAME=` before it names the argument
    #[arg(short, long = "input", value_name = "INPUT", allow_hyphen_values = true)]
    pub(crate) inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) options: Options,
}

#[derive(Args)]
pub(crate) struct Compile {
    /// Terrace IR, StableHLO text, an ONNX model or a bundle, or `-` for standard input
    #[arg(required_unless_present = "print_pipeline")]
    pub(crate) program: Option<PathBuf>,
    /// Where to write, or `-` for standard output
    #[arg(short, long, value_name = "FILE", required_unless_present = "print_pipeline", requires = "program")]
    pub(crate) output: Option<PathBuf>,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "bundle", value_parser = one_of(OUTPUTS))]
    pub(crate) emit: Output,
    /// How a bundle stores its floating-point weights [default: raw]
    #[arg(long, value_name = "ENCODING", value_parser = one_of(ENCODINGS))]
    pub(crate) weights: Option<Encoding>,
    /// A licence notice for a bundle to carry
    #[arg(long = "notice", value_name = "FILE")]
    pub(crate) notices: Vec<PathBuf>,
    /// What the C names of an object start with [default: the output's name]
    #[arg(long, value_name = "NAME")]
    pub(crate) c_name: Option<String>,
    /// Print the backend's pipeline, as `terrace-opt --pass-pipeline` reads it
    #[arg(long)]
    pub(crate) print_pipeline: bool,
    #[command(flatten)]
    pub(crate) options: Options,
}

#[derive(Args)]
#[command(next_help_heading = "Compilation")]
pub(crate) struct Options {
    /// The function to compile [default: `main`, or the only public function]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// What runs the program
    #[arg(long, default_value = "cranelift", value_parser = one_of(Backend::BUILTIN.map(|it| (it.name(), it))))]
    pub(crate) backend: Backend,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    threads: Option<NonZeroUsize>,
    /// With `--backend cuda`, the oldest GPU that the kernels must run on [default: a bundle's own, or sm_80]
    #[arg(long, value_name = "sm_NN")]
    gpu_arch: Option<String>,
    /// With `--backend cuda`, the number of the GPU to run on
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: usize,
    /// Neither fuse multiplies with adds nor reorder sums, so that results match the interpreter's
    #[arg(long, conflicts_with = "fast_math")]
    strict_fp: bool,
    /// Allow rewrites that are wrong for NaN, infinities and signed zeros
    #[arg(long)]
    fast_math: bool,
    /// What the random operators of an ONNX model draw from
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Treat the data in constants as unknown, so that it reaches the generated code
    #[arg(long)]
    no_fold: bool,
    /// Trust the program's own `buffer` ops to stay in bounds
    #[arg(long)]
    no_bounds_checks: bool,
    /// After the entry's one number, give its gradients with respect to the arguments at these positions
    #[arg(long, value_name = "I,J", value_delimiter = ',')]
    grad: Vec<usize>,
    /// With `--grad`, run the steps of a loop twice, to need memory in the square root of their number
    #[arg(long, requires = "grad")]
    checkpoint: bool,
    /// Run the machine code that a bundle holds, without compiling. Only for a bundle that you would run as an executable
    #[arg(long, overrides_with = "recompile")]
    trust_bundle: bool,
    /// Compile a bundle's program, as is the default. It undoes an earlier `--trust-bundle`
    #[arg(long, overrides_with = "trust_bundle")]
    recompile: bool,
    /// The most bytes in a vector of the CPU [default: the widest that this machine has]
    #[arg(long, value_name = "BYTES", value_parser = PossibleValuesParser::new(["16", "32", "64"]).try_map(|bytes| bytes.parse::<usize>()))]
    max_vector_bytes: Option<usize>,
    /// Refuse a program with an op that compiled code would leave to the interpreter
    #[arg(long)]
    no_host_ops: bool,
    /// With `--backend interp`, fail at the first op that gives a NaN
    #[arg(long)]
    stop_at_nan: bool,
    /// Keep compiled code in a folder, and use it again for a program of the same structure
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    watch: command::WatchFlags,
}

impl Compile {
    /// What does not go with the kind of output, if anything.
    pub(crate) fn conflict(&self) -> Option<&'static str> {
        let is_object = self.emit == Output::Object;
        let extension = self.output.as_deref().and_then(outputs::extension).unwrap_or_default();
        if self.emit != Output::Bundle && (self.weights.is_some() || !self.notices.is_empty()) {
            Some("`--weights` and `--notice` are for bundles")
        } else if !is_object && self.c_name.is_some() {
            Some("`--c-name` is for objects")
        } else if self.emit == Output::Bundle && OTHER_THAN_BUNDLES.contains(&&*extension) {
            Some(
                "the output would be a bundle, but its name says otherwise: end it in `.terrace`, or choose with `--emit`",
            )
        } else if is_object && self.output.as_deref().is_some_and(command::is_standard_stream) {
            Some("an object and its header are two files, so they cannot go to standard output")
        } else {
            None
        }
    }

    pub(crate) fn bundle_options(&self) -> Result<BundleOptions> {
        self.notices.iter().try_fold(
            BundleOptions::default().weights(self.weights.unwrap_or_default()),
            |options, path| {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                Ok(options.notice(name, command::read_source(path)?.text()))
            },
        )
    }
}

impl Options {
    pub(crate) fn read(&self, path: &Path) -> Result<Program> {
        Ok(match command::read_program(path)? {
            // SAFETY: whoever passes the flag vouches for the bundle, as for any executable file.
            #[allow(unsafe_code)]
            Program::Bundle(bundle) if self.trust_bundle => Program::Bundle(unsafe { bundle.trusted() }),
            program => program,
        })
    }

    /// Shows the progress of a compilation, unless that would mingle with what its passes print.
    pub(crate) fn compiling<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.watch.is_watching() { work() } else { progress::during("compiling", work) }
    }

    pub(crate) fn compiler(&self) -> Compiler {
        self.watch.require_known(&terrace::passes::builtin_passes());
        self.watch.apply_to(self.unwatched_compiler())
    }

    pub(crate) fn unwatched_compiler(&self) -> Compiler {
        let mut compiler = Compiler::default()
            .backend(self.backend)
            .device(self.device)
            .gradients(self.grad.iter().copied())
            .checkpoint(self.checkpoint)
            .strict_fp(self.strict_fp)
            .fast_math(self.fast_math)
            .seed(self.seed)
            .fold_constants(!self.no_fold)
            .allow_host_ops(!self.no_host_ops)
            .stop_at_nan(self.stop_at_nan)
            .cache(self.cache.as_ref().map(|path| Cache::default().directory(path)));
        if let Some(entry) = &self.entry {
            compiler = compiler.entry(entry);
        }
        if let Some(architecture) = &self.gpu_arch {
            compiler = compiler.gpu_architecture(architecture);
        }
        if let Some(bytes) = self.max_vector_bytes {
            compiler = compiler.max_vector_bytes(bytes);
        }
        if let Some(threads) = self.threads {
            compiler = compiler.threads(threads);
        }
        #[allow(unsafe_code)]
        if self.no_bounds_checks {
            // SAFETY: whoever passes the flag vouches for the program.
            compiler = unsafe { compiler.without_bounds_checks() };
        }
        compiler
    }
}

/// What `compile` writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Output {
    Bundle,
    Object,
    Text(Emit),
}

const OUTPUTS: [(&str, Output); 8] = [
    ("bundle", Output::Bundle),
    ("object", Output::Object),
    ("ir", Output::Text(Emit::Ir)),
    ("clif", Output::Text(Emit::Clif)),
    ("asm", Output::Text(Emit::Assembly)),
    ("llvm", Output::Text(Emit::Llvm)),
    ("ptx", Output::Text(Emit::Ptx)),
    ("mlir", Output::Text(Emit::Mlir)),
];

const ENCODINGS: [(&str, Encoding); 3] = [("raw", Encoding::Raw), ("f16", Encoding::F16), ("int8", Encoding::Int8)];

/// Reads a value by its name in a table.
fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    table: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let look_up = move |name: String| table.iter().find(|row| row.0 == name).expect("clap has checked the name").1;
    PossibleValuesParser::new(table.map(|row| row.0)).map(look_up)
}

fn thread_count(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "expected a whole number of at least 1")
}
