//! The conversion from ONNX. [`convert`] drives it, and each family of operators has a file in [`rules`].

mod convert;
mod fold;
mod growing;
mod inputs;
mod loops;
mod node;
mod operator;
mod rules;

pub use self::convert::CONVERT_ONNX_TO_GRAPH;
pub use self::inputs::MARK_ONNX_INPUTS;
pub use self::operator::operator_names;
