//! The JSON that describes a bundle.

use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::{Diagnostic, Result, Tensor};
use terrace_native::{ABI, Frame, Program, Target};
use terrace_passes::pipelines::FloatingPoint;

use super::container::{Container, Section};
use super::{Encoding, malformed, weights};
use crate::inspect::report::{Position, Summary};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub(super) producer: String,
    #[serde(flatten)]
    pub(super) summary: Summary,
    pub(super) floating_point: FloatingPoint,
    pub(super) weights: Weights,
    pub(super) notices: Vec<Notice>,
    /// The text of the program at the graph and scan level.
    pub(super) program: Section,
    /// A [`Native`] of some version. It is only a cache, so one that cannot be read is no error.
    pub(super) native: serde_json::Value,
    /// Whether the LLVM backend made that.
    #[serde(default)]
    pub(super) by_llvm: bool,
    /// What its kernels were compiled for, if it is for CUDA.
    pub(super) gpu_architecture: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Weights {
    /// The one that was asked for.
    pub(super) encoding: Encoding,
    pub(super) largest_error: f64,
    pub(super) tensors: Vec<StoredTensor>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct StoredTensor {
    pub(super) element: String,
    pub(super) shape: Vec<i64>,
    pub(super) encoding: Encoding,
    #[serde(flatten)]
    pub(super) section: Section,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Notice {
    pub(super) name: String,
    pub(super) text: String,
}

/// A [`terrace_native::Program`], whose tensors are given by their positions among the bundle's.
#[derive(Serialize, Deserialize)]
pub(super) struct Native {
    pub(super) abi: u32,
    pub(super) target: Target,
    pub(super) frame: Frame,
    pub(super) image: Section,
    pub(super) constants: Vec<usize>,
    pub(super) globals: Vec<usize>,
    pub(super) failures: Vec<Failure>,
    pub(super) ptx: Option<Section>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Failure {
    message: String,
    position: Option<Position>,
}

impl Descriptor {
    pub(super) fn native_for_host(&self) -> Option<Native> {
        Native::deserialize(&self.native).ok().filter(Native::fits_host)
    }
}

impl Weights {
    pub(super) fn decode(&self, container: &Container) -> Result<Vec<Tensor>> {
        self.tensors.iter().map(|stored| weights::decode(stored, container.section(stored.section)?)).collect()
    }
}

impl Native {
    pub(super) fn fits_host(&self) -> bool {
        self.abi == ABI && self.target.is_supported()
    }

    pub(super) fn into_program(self, container: &Container, tensors: &[Tensor]) -> Result<Program> {
        let pick = |positions: Vec<usize>| {
            let picked: Option<_> = positions.into_iter().map(|position| tensors.get(position).cloned()).collect();
            picked.ok_or_else(|| malformed("the code names a tensor that is missing"))
        };
        let mut program = Program::default();
        (program.frame, program.image) = (self.frame, container.section(self.image)?.to_vec());
        (program.constants, program.globals) = (pick(self.constants)?, pick(self.globals)?);
        program.failures = self.failures.into_iter().map(Diagnostic::from).collect();
        program.ptx = self.ptx.map(|section| container.text(section).map(String::from)).transpose()?;
        Ok(program)
    }
}

/// What a report says of a bundle beyond its summary.
impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Weights { encoding, largest_error, tensors } = &self.weights;
        let bytes = tensors.iter().map(|tensor| tensor.section.bytes).fold(0, usize::saturating_add);
        writeln!(f, "bundle\n  made by      {}", self.producer.escape_debug())?;
        write!(f, "  weights      {bytes} bytes in {} tensors, {encoding}", tensors.len())?;
        if *encoding != Encoding::Raw || *largest_error > 0.0 {
            write!(f, ", largest error {largest_error:.3e}")?;
        }
        let code = match self.native_for_host() {
            Some(_) if self.gpu_architecture.is_some() => "fits this machine, with `--backend cuda`",
            Some(_) if self.by_llvm => "fits this machine, and was made by LLVM",
            Some(_) => "fits this machine",
            None if self.native.is_null() => "none",
            None => "for another machine or version, so the program is compiled again",
        };
        writeln!(f, "\n  native code  {code}")?;
        self.gpu_architecture
            .iter()
            .try_for_each(|name| writeln!(f, "  kernels      PTX for {}", name.escape_debug()))?;
        self.notices.iter().try_for_each(|notice| writeln!(f, "  notice       {}", notice.name.escape_debug()))
    }
}

impl From<&Diagnostic> for Failure {
    fn from(error: &Diagnostic) -> Self {
        Self { message: error.message().to_owned(), position: error.location().and_then(Position::of) }
    }
}

impl From<Failure> for Diagnostic {
    fn from(Failure { message, position }: Failure) -> Self {
        Self::new(message).at(&position.map(|position| position.location()).unwrap_or_default())
    }
}
