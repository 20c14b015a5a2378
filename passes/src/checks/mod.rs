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

pub(crate) use self::bounds::INSERT_BOUNDS_CHECKS;
pub(crate) use self::insert::INSERT_CHECKS;
pub(crate) use self::symbols::CHECK_SYMBOLS;

pub(crate) fn register(context: &mut Context) {
    preconditions::register(context);
}
