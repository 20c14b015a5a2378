//! The formats of other projects, which programs and tensors are read from.

pub(crate) mod mlir;
pub mod numpy;
pub(crate) mod onnx;
