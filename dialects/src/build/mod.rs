//! Builders of `graph` ops for frontends. Each makes no op that would change nothing, and gives an error if its operands do
//! not fit.

pub mod bits;
pub mod elementary;
pub mod formula;
pub mod tensors;

pub use elementary::Elementary;
pub use tensors::{cast, element_of, iota, make, make_all, pad, reshape, squeeze, transpose, unify};
