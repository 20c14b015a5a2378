//! The passes that settle how floats round: where a multiply fuses with an add, and what a sum accumulates in.

mod barriers;
mod compared;
mod fma;
mod running_sums;
mod totals;
mod wide_sums;

pub(crate) use compared::has_twin_test;
pub(crate) use fma::{fusible_product, settle_regions};
pub(crate) use totals::{Totals, regroups_exactly};
pub(crate) use wide_sums::{in_f32, is_half_sum, widen_sums};

use terrace_core::{Body, Op};
use terrace_dialects::graph::{self, Contract, Convolution, Fft, Function, Reduce, ReduceWindow};

use crate::algorithms::is_on_matrices;

pub(crate) use self::barriers::DROP_BARRIERS;
pub(crate) use self::fma::FORM_FMA;
pub(crate) use self::running_sums::EXPAND_RUNNING_SUMS;

/// The most terms that one accumulator takes in a row: equal terms, the worst case, then come out about 10 ULP off.
/// A longer sum is blocked or compensated.
pub(crate) const SHORT_CHAIN: i64 = 128;

/// Whether the terms of an op may be grouped one way here and another way there, so that a copy could give other bits.
pub(crate) fn may_regroup(body: &Body, op: Op) -> bool {
    let is_inexact = |function: Function| matches!(function, Function::Add | Function::Mul);
    let has_terms = if body.is::<Reduce>(op) || body.is::<ReduceWindow>(op) {
        graph::combining_functions(body, body.blocks(op)[0]).into_iter().flatten().any(is_inexact)
    } else {
        body.is::<Contract>(op) || body.is::<Convolution>(op) || body.is::<Fft>(op) || is_on_matrices(body, op)
    };
    has_terms && body.results(op).iter().any(|&result| body.ty(result).element().is_float())
}
