//! What runs a program, and how to add another such thing.
//!
//! A backend is a [`CodeGenerator`]. It describes its machine as a [`Target`], chooses the passes that lower a program for
//! it, turns what they leave into [`Code`], and loads that as a [`Runner`]. [`Backend::Custom`] hands it to a
//! [`Compiler`](crate::Compiler), which does the rest: reading, derivatives, the cache, and checking each call.

mod code;
mod cranelift;
mod gpu;
mod interpreter;
mod llvm;
mod runner;

use std::any::Any;
use std::fmt;

pub use code::{Code, Job, Settings};
pub(crate) use runner::Runnable;
pub use runner::{Call, Loaded, Returned, Runner};
use terrace_core::{Result, bail};
pub use terrace_passes::Target;
pub use terrace_passes::pipelines::{FloatingPoint, PipelineOptions, cpu_lowering};
use terrace_passes::{Pipeline, pipelines};

use crate::{Bundle, DeviceId, DeviceMemory, formats};

/// What runs a program.
#[derive(Clone, Copy, Debug, Default)]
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
    /// A backend from outside Terrace.
    Custom(&'static dyn CodeGenerator),
}

impl Backend {
    /// All but [`Self::Custom`], in the order of C's `terrace_backend`.
    pub const BUILTIN: [Self; 5] = [Self::Cranelift, Self::Interpreter, Self::Llvm, Self::Cuda, Self::GpuSim];

    /// What `--backend`, Python and messages call it.
    pub fn name(self) -> &'static str {
        self.generator().name()
    }

    /// The built-in ones stay out of users' reach, since their machine code is only safe after their own pipelines.
    pub(crate) fn generator(self) -> &'static dyn CodeGenerator {
        match self {
            Self::Cranelift => &cranelift::Cranelift,
            Self::Llvm => &llvm::Llvm,
            Self::Interpreter => &interpreter::Interpreting,
            Self::Cuda => &gpu::Cuda,
            Self::GpuSim => &gpu::GpuSim,
            Self::Custom(generator) => generator,
        }
    }

    /// What tells it from any other backend: its type, and the values that it holds.
    pub(crate) fn identity(self) -> String {
        let generator = self.generator();
        format!("{generator:?} {:?}", (generator as &dyn Any).type_id())
    }
}

impl PartialEq for Backend {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Custom(_), Self::Custom(_)) => self.identity() == other.identity(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Eq for Backend {}

/// A form of a program that can be shown as text.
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

/// A backend. Its `Debug` text is part of the cache's key, so that text must show whatever changes its code.
pub trait CodeGenerator: Any + fmt::Debug + Sync {
    /// What messages call it.
    fn name(&self) -> &'static str;

    /// The machine that the passes compile for.
    fn target(&self, settings: &Settings) -> Target;

    /// The passes that take a program to the level which a bundle stores. By default they optimize `graph` and `scan`.
    fn optimization(&self, options: &PipelineOptions) -> Pipeline {
        formats::inlined_and_converted(pipelines::graph(options))
    }

    /// The passes after those. By default they leave loops over scalars and vectors in `arith`, and flat accesses to
    /// planned buffers.
    fn lowering(&self, options: &PipelineOptions) -> Pipeline {
        cpu_lowering(options)
    }

    /// Translates what the passes have left.
    fn generate(&self, job: Job) -> Result<Code>;

    /// Shows a form between the IR and the code.
    fn emit(&self, _job: Job, form: Emit) -> Result<String> {
        no_such_form(self.name(), form)
    }

    /// Makes code ready to be called. The cache may load the same code many times.
    fn load(&self, code: &Code, settings: &Settings) -> Result<Loaded>;

    /// The device on which its results stay, unless that is the host.
    fn device(&self, _settings: &Settings) -> Option<DeviceId> {
        None
    }

    /// Opens that device, if this build can run programs on it.
    fn open_device(&self, _settings: &Settings) -> Result<Option<DeviceMemory>> {
        Ok(None)
    }

    /// Whether the machine code in a bundle is what it would generate.
    fn accepts(&self, _bundle: &Bundle, _settings: &Settings) -> bool {
        false
    }
}

fn no_such_form(backend: &str, form: Emit) -> Result<String> {
    match form {
        Emit::Ptx => bail!("only the backend `cuda` emits PTX"),
        Emit::Llvm => bail!("the backend `{backend}` does not use LLVM, so it has no LLVM IR to emit"),
        Emit::Clif => bail!("the backend `{backend}` has no CLIF to emit"),
        _ => bail!("the backend `{backend}` can only emit IR"),
    }
}
