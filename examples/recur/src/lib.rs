//! A small language for recurrences, built on Terrace.
//!
//! [`frontend`] reads a program into the ops of [`dialect`], and [`lower`] turns those into Terrace's own.

pub mod dialect;
pub mod frontend;
pub mod lower;

use std::sync::Arc;

use terrace::ir::Context;
use terrace::passes::{CANONICALIZE, DIFFERENTIATE, Pass};

/// The language's own passes.
pub static PASSES: [&Pass; 2] = [&lower::CONVERT_RECUR_TO_SCAN, &lower::EXPAND_SOFTPLUS];

/// What a program goes through ahead of Terrace's pipeline.
pub static PIPELINE: [&Pass; 4] =
    [&CANONICALIZE, &lower::CONVERT_RECUR_TO_SCAN, &DIFFERENTIATE, &lower::EXPAND_SOFTPLUS];

/// Terrace's dialects, and `recur`.
pub fn context() -> Arc<Context> {
    terrace::context_with(dialect::register)
}
