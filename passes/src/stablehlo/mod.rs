//! The conversion from StableHLO. [`convert`] drives it, and each family of ops has a file of rules.

mod checks;
mod contraction;
mod control;
mod convert;
mod elementwise;
mod functions;
mod indexing;
mod layout;
mod reduction;
mod sizes;
mod special;
mod sweeps;
mod symbols;
mod totals;

use terrace_core::Context;

use crate::Pass;
use crate::import::{formula, tensors};

pub(crate) static PASSES: &[&Pass] = &[&symbols::NAME_SYMBOLS, &convert::CONVERT_STABLEHLO_TO_GRAPH];

pub(crate) fn register(context: &mut Context) {
    checks::register(context);
    contraction::register(context);
    control::register(context);
    elementwise::register(context);
    functions::register(context);
    indexing::register(context);
    layout::register(context);
    reduction::register(context);
    special::register(context);
    sweeps::register(context);
}
