//! StableHLO's portable artifacts: the bytecode that `jax.export` stores, and that JAX hands to a backend.

use std::sync::Arc;

use terrace_core::{Context, Module, Result};
#[cfg(feature = "stablehlo")]
pub use terrace_stablehlo::{OLDEST_VERSION, READ_VERSION, read_artifact};

/// A portable artifact, which is read when it is compiled. [`Program::from_bytes`](crate::Program::from_bytes) makes one.
#[derive(Clone)]
pub struct Artifact {
    name: String,
    bytes: Arc<Vec<u8>>,
}

impl Artifact {
    pub(crate) fn new(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes: bytes.into() }
    }

    pub(crate) fn to_module(&self, context: &Arc<Context>) -> Result<Module> {
        read_artifact(context, &self.name, &self.bytes)
    }
}

/// Whether some bytes are MLIR's bytecode, with StableHLO as its producer. The bytecode's version lies between.
pub(crate) fn is_artifact(bytes: &[u8]) -> bool {
    matches!(bytes, [b'M', b'L', 0xEF, b'R', _, producer @ ..] if producer.starts_with(b"StableHLO_v"))
}

#[cfg(not(feature = "stablehlo"))]
pub(crate) fn read_artifact(_: &Arc<Context>, name: &str, _: &[u8]) -> Result<Module> {
    terrace_core::bail!("cannot read {name}: {}", super::NEEDS_STABLEHLO)
}
