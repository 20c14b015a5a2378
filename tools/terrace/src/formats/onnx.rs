//! ONNX models. In a build without the feature, reading one fails and says so.

#[cfg(feature = "onnx")]
pub use terrace_onnx::OnnxModel;

#[cfg(not(feature = "onnx"))]
pub use self::absent::OnnxModel;

/// The key of a model's first field, its IR version. It is a control character, so no text starts with it.
const FIRST_BYTE: u8 = 0x08;

pub(super) const NEEDS_FEATURE: &str = "this build has no ONNX: build Terrace with `--features onnx`";

/// Whether some bytes start as a model does.
pub(crate) fn is_model(bytes: &[u8]) -> bool {
    bytes.first() == Some(&FIRST_BYTE)
}

#[cfg(not(feature = "onnx"))]
mod absent {
    use std::path::PathBuf;
    use std::sync::Arc;

    use terrace_core::{Context, Module, Result, bail};

    /// An ONNX model, which this build cannot compile.
    #[derive(Clone)]
    pub struct OnnxModel {
        name: String,
    }

    impl OnnxModel {
        pub(crate) fn new(name: String, _: Vec<u8>) -> Self {
            Self { name }
        }

        pub(crate) fn with_path(self, _: PathBuf) -> Self {
            self
        }

        pub(crate) fn to_module(&self, _: &Arc<Context>) -> Result<Module> {
            bail!("cannot read {}: {}", self.name, super::NEEDS_FEATURE)
        }
    }
}
