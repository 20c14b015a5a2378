//! The conversion from StableHLO. [`convert`] drives it, and each family of ops has a file of rules.

mod broadcasting;
mod callbacks;
mod callees;
mod checks;
mod contraction;
mod control;
mod convert;
mod custom_calls;
mod elementwise;
mod fourier;
mod functions;
mod indexing;
mod lapack;
mod layout;
mod linear_algebra;
mod normalization;
mod processes;
mod ragged;
mod random;
mod reduction;
mod scan;
mod sorting;
mod special;
mod strides;
mod symbols;
mod totals;
mod tuples;
mod unused;

use terrace_core::text::Survey;
use terrace_core::{Context, OpType};

pub use self::convert::CONVERT_STABLEHLO_TO_GRAPH;
pub use self::symbols::NAME_SYMBOLS;
use crate::ops::CustomCall;

pub(crate) fn register(context: &mut Context) {
    context.add_dialect_interface(tuples::GROUPS);
    context.attach(CustomCall::info(), Survey(custom_calls::survey));
    broadcasting::register(context);
    checks::register(context);
    contraction::register(context);
    control::register(context);
    custom_calls::register(context);
    elementwise::register(context);
    fourier::register(context);
    functions::register(context);
    indexing::register(context);
    layout::register(context);
    linear_algebra::register(context);
    normalization::register(context);
    processes::register(context);
    ragged::register(context);
    random::register(context);
    reduction::register(context);
    scan::register(context);
    sorting::register(context);
    special::register(context);
}
