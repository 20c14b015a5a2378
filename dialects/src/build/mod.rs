//! Builders of `graph` ops for frontends. Each makes no op that would change nothing, and gives an error if its operands do
//! not fit.

pub mod arrays;
pub mod bits;
pub mod broadcast;
pub mod einsum;
pub mod elementary;
pub mod formula;
pub mod indices;
pub mod reductions;
pub mod sizes;
pub mod special;
pub mod tensors;

pub use elementary::Elementary;
pub use tensors::{cast, element_of, iota, make, make_all, pad, reshape, squeeze, transpose, unify};
