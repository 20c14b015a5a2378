//! The formats of other projects, which programs and tensors are read from, and the passes that import those programs.

pub(crate) mod fallback;
pub(crate) mod mlir;
pub mod numpy;

use terrace_core::{Context, pipeline};
use terrace_passes::{INLINE, Pass, Pipeline, pipelines};

pub(crate) fn register(context: &mut Context) {
    terrace_stablehlo::register(context);
    terrace_onnx::register(context);
}

/// The passes that the formats bring.
pub(crate) static PASSES: &[&Pass] = &[
    &terrace_onnx::MARK_ONNX_INPUTS,
    &terrace_onnx::CONVERT_ONNX_TO_GRAPH,
    &terrace_stablehlo::NAME_SYMBOLS,
    &terrace_stablehlo::CONVERT_STABLEHLO_TO_GRAPH,
];

/// What every program goes through first. It completes the signatures of the functions.
pub(crate) fn signatures() -> Pipeline {
    pipeline![&terrace_onnx::CONVERT_ONNX_TO_GRAPH, pipelines::signatures(), &terrace_stablehlo::NAME_SYMBOLS]
}

/// Converts what [`signatures`] leaves of the formats, and then runs `rest`.
pub(crate) fn converted(rest: Pipeline) -> Pipeline {
    pipeline![&terrace_stablehlo::CONVERT_STABLEHLO_TO_GRAPH, rest]
}

/// As [`converted`], but calls are inlined first, so that the conversion sees which of their arguments are constants.
pub(crate) fn inlined_and_converted(rest: Pipeline) -> Pipeline {
    pipeline![&INLINE, converted(rest)]
}
