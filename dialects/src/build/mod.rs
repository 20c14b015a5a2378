//! The builder that every frontend makes `graph` ops with. It follows dynamic sizes, so that those which are equal by
//! construction compare equal. Each step makes no op that would change nothing, and gives an error if its operands do not
//! fit.

pub mod bits;
pub mod broadcast;
pub mod complex;
pub mod decompositions;
pub mod einsum;
pub mod elementary;
pub mod formula;
pub mod fourier;
pub mod indices;
pub mod known;
pub mod linear_algebra;
pub mod matrices;
pub mod ordering;
pub mod positions;
pub mod random;
pub mod real;
pub mod reductions;
pub mod sizes;
pub mod special;
pub mod tensors;

pub use elementary::Elementary;
pub use tensors::*;
