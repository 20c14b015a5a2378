//! Passes, pipelines, and the interfaces through which built-in passes know another dialect's ops.
//!
//! A [`Pass`] is a static with a function. [`Compiler::frontend`](crate::Compiler::frontend) runs it ahead of the
//! built-in ones, and [`PassFlags`](crate::opt::PassFlags) gives it a flag. [`Derivative`] is attached to an op with
//! [`Context::attach`](crate::Context::attach).

pub use terrace_passes::{
    CANONICALIZE, DIFFERENTIATE, Derivative, Derivatives, Instrument, Options, Outcome, Pass, PassOption, Pipeline,
    Slope, Stage, Step, Target, stages,
};

/// Every pass that `terrace-opt` has a flag for.
pub fn builtin_passes() -> Vec<&'static Pass> {
    let tools = vec![
        &terrace_native::LOWER_CALLING_CONVENTION,
        &crate::formats::mlir::RUN_UPSTREAM,
        #[cfg(feature = "commands")]
        &crate::opt::dot::VIEW_OP_GRAPH,
    ];
    [crate::formats::passes(), terrace_passes::builtin_passes(), tools].concat()
}
