//! The JSON that describes a bundle.

use std::fmt;

use serde::{Deserialize, Serialize};
use terrace_core::Diagnostic;
use terrace_native::{ABI, Frame, Target};
use terrace_passes::pipelines::FloatingPoint;

use super::Encoding;
use super::container::Section;
use crate::report::{Position, Summary};

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Descriptor {
    pub(super) producer: String,
    #[serde(flatten)]
    pub(super) summary: Summary,
    pub(super) floating_point: Liberties,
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

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Liberties {
    Strict,
    Default,
    Fast,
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
        Native::deserialize(&self.native).ok().filter(|native| native.abi == ABI && native.target.is_supported())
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

impl From<FloatingPoint> for Liberties {
    fn from(floating_point: FloatingPoint) -> Self {
        match floating_point {
            FloatingPoint::Strict => Self::Strict,
            FloatingPoint::Fast => Self::Fast,
            _ => Self::Default,
        }
    }
}

impl From<Liberties> for FloatingPoint {
    fn from(liberties: Liberties) -> Self {
        match liberties {
            Liberties::Strict => Self::Strict,
            Liberties::Default => Self::Default,
            Liberties::Fast => Self::Fast,
        }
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
