//! ONNX: the reader of its files, the [`ops`] that a file is read into, and their conversion to `graph` and `scan`.
//!
//! [`OnnxModel::to_module`] leaves untyped nodes, and [`CONVERT_ONNX_TO_GRAPH`] finds their types as it converts them.

mod conversion;
pub mod ops;
mod reader;

pub use conversion::{CONVERT_ONNX_TO_GRAPH, MARK_ONNX_INPUTS, operator_names};
pub use ops::register;
pub use reader::OnnxModel;
