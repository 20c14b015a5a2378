//! Passes that make run-time checks explicit.

mod bounds;
mod checker;
mod generate;
mod insert;
mod ownership;
mod preconditions;
mod symbols;

pub use checker::Checker;
pub use preconditions::Preconditions;
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[&bounds::INSERT_BOUNDS_CHECKS, &insert::INSERT_CHECKS, &symbols::CHECK_SYMBOLS];

pub(crate) fn register(context: &mut Context) {
    preconditions::register(context);
}
