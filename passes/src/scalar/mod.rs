//! The lowering of arithmetic on scalars and vectors.

mod arith_to_graph;
mod graph_to_arith;
mod half_floats;
mod math;
mod retype;

pub(crate) use arith_to_graph::convert_arith_to_graph;
pub use graph_to_arith::Counterparts;

pub(crate) use self::arith_to_graph::CONVERT_ARITH_TO_GRAPH;
pub(crate) use self::graph_to_arith::CONVERT_GRAPH_TO_ARITH;
pub(crate) use self::half_floats::EXPAND_HALF_FLOATS;
pub(crate) use self::math::{EXPAND_MATH, is_expanded_in_vectors};
