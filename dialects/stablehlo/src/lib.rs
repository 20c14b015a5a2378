//! StableHLO: its [`ops`], whose syntax is the reader of its text, a [reader of its bytecode](read_artifact), and their
//! conversion to `graph` and `scan`.
//!
//! A program goes through `flatten-tuples` and [`NAME_SYMBOLS`], which settle its signature, and then through
//! [`CONVERT_STABLEHLO_TO_GRAPH`].

mod bytecode;
mod conversion;
pub mod ops;

pub use bytecode::{OLDEST_VERSION, READ_VERSION, read_artifact};
pub use conversion::{CONVERT_STABLEHLO_TO_GRAPH, NAME_SYMBOLS};
use terrace_core::Context;

/// Registers the dialects `stablehlo`, `chlo`, `sdy` and `check`, with the rules that convert their ops.
pub fn register(context: &mut Context) {
    ops::register(context);
    conversion::register(context);
}
