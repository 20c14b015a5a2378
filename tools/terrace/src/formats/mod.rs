//! The formats of other projects, which programs and tensors are read from, and the passes that import those programs.

pub(crate) mod fallback;
pub(crate) mod mlir;
#[cfg(feature = "numpy")]
pub mod numpy;
pub(crate) mod onnx;
pub mod stablehlo;

use std::ops::Range;
use std::sync::Arc;

use terrace_core::{Context, Module, Result, Source, pipeline};
use terrace_passes::{INLINE, Pass, Pipeline, pipelines};

const NEEDS_STABLEHLO: &str = "this build has no StableHLO: build Terrace with `--features stablehlo`";

/// What a format of programs brings: its dialects, and its passes in the order that a program meets them.
struct Format {
    register: fn(&mut Context),
    /// The format's reader runs these itself.
    reading: &'static [&'static Pass],
    /// These give every value its type.
    typing: &'static [&'static Pass],
    /// These name the dynamic sizes of arguments, once tuples are flat.
    naming: &'static [&'static Pass],
    /// These leave only built-in ops.
    conversion: &'static [&'static Pass],
}

static FORMATS: &[Format] = &[
    #[cfg(feature = "onnx")]
    Format {
        register: terrace_onnx::register,
        reading: &[&terrace_onnx::MARK_ONNX_INPUTS],
        typing: &[&terrace_onnx::CONVERT_ONNX_TO_GRAPH],
        naming: &[],
        conversion: &[],
    },
    #[cfg(feature = "stablehlo")]
    Format {
        register: terrace_stablehlo::register,
        reading: &[],
        typing: &[],
        naming: &[&terrace_stablehlo::NAME_SYMBOLS],
        conversion: &[&terrace_stablehlo::CONVERT_STABLEHLO_TO_GRAPH],
    },
];

pub(crate) fn register(context: &mut Context) {
    FORMATS.iter().for_each(|format| (format.register)(context));
}

/// Reads a range of a text, in whichever dialects it is. If this build lacks the text's format, the error says so.
pub(crate) fn parse(context: &Arc<Context>, source: &Arc<Source>, range: Range<usize>) -> Result<Module> {
    mlir::parse(context, source, range.clone()).map_err(|error| {
        let needs_feature = |name: &str| match name.split('.').next() {
            Some("stablehlo" | "chlo") if !cfg!(feature = "stablehlo") => Some(NEEDS_STABLEHLO),
            Some("onnx") if !cfg!(feature = "onnx") => Some(onnx::NEEDS_FEATURE),
            _ => None,
        };
        match mlir::op_names(&source.text()[range]).find_map(needs_feature) {
            Some(note) => error.with_note(note),
            None => error,
        }
    })
}

/// The passes that the formats bring.
pub(crate) fn passes() -> Vec<&'static Pass> {
    FORMATS
        .iter()
        .flat_map(|format| [format.reading, format.typing, format.naming, format.conversion].concat())
        .collect()
}

/// One phase of every format.
fn phase(passes: fn(&Format) -> &[&'static Pass]) -> Pipeline {
    let mut pipeline = Pipeline::default();
    FORMATS.iter().flat_map(passes).for_each(|&pass| pipeline.push(pass));
    pipeline
}

/// What every program goes through first. It completes the signatures of the functions, and seeds their random ops.
pub(crate) fn signatures(seed: u64) -> Pipeline {
    let mut typing = Pipeline::default();
    for &pass in FORMATS.iter().flat_map(|format| format.typing) {
        let draws = seed != 0 && pass.options().iter().any(|option| option.name() == "seed");
        typing.push(if draws { pass.with("seed", seed.cast_signed()) } else { pass.into() });
    }
    pipeline![typing, pipelines::signatures(), phase(|format| format.naming)]
}

/// Converts what [`signatures`] leaves of the formats, and then runs `rest`.
pub(crate) fn converted(rest: Pipeline) -> Pipeline {
    pipeline![phase(|format| format.conversion), rest]
}

/// As [`converted`], but calls are inlined first, so that the conversion sees which of their arguments are constants.
pub(crate) fn inlined_and_converted(rest: Pipeline) -> Pipeline {
    pipeline![&INLINE, converted(rest)]
}
