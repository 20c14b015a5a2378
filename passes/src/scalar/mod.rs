//! The lowering of arithmetic on scalars and vectors.

mod arith_to_graph;
mod graph_to_arith;
mod half_floats;
mod math;
mod retype;

pub(crate) use arith_to_graph::convert_arith_to_graph;
pub use graph_to_arith::Counterparts;
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[
    &arith_to_graph::CONVERT_ARITH_TO_GRAPH,
    &half_floats::EXPAND_HALF_FLOATS,
    &math::EXPAND_MATH,
    &graph_to_arith::CONVERT_GRAPH_TO_ARITH,
];

pub(crate) fn register(_context: &mut Context) {}
