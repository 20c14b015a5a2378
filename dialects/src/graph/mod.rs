//! Pure tensor ops: few, orthogonal, and with explicit broadcasts.
//!
//! The elementwise ops work on scalars and vectors too, so they are also the language of combiners and loop bodies.
//! Integer types are signed unless they are `ui`.

mod accumulator;
mod combiner;
mod contraction;
mod decompositions;
mod elementwise;
mod fourier;
mod function;
mod indexing;
mod layout;
mod linear_algebra;
mod reduction;
mod slicing;
mod sort;
mod values;

pub use accumulator::{CompensatedSums, accumulator_for};
pub(crate) use combiner::combiner_syntax;
pub use combiner::{Yield, combiner, combiner_of_each, combining_function, combining_functions};
pub use contraction::{Contract, Convolution};
pub use decompositions::{
    ColumnOrder, ComplexLu, Decomposition, Eig, Eigh, Hessenberg, Qr, Schur, Signature, Svd, TridiagonalSolve,
};
pub use elementwise::*;
pub use fourier::Fft;
pub use function::{Function, Predicate};
pub use indexing::{Gather, Scatter};
pub(crate) use indexing::{scattered, verify_scatter, verify_scatter_combiner};
pub use layout::{Broadcast, Concatenate, Pad, Reshape, Reverse, Transpose, filled_like, float_like, uniform};
pub use linear_algebra::{Cholesky, Lu, TriangularSolve};
pub use reduction::{Reduce, ReduceWindow, RunningSum};
pub use slicing::{Extract, Insert, Slice, Update};
pub(crate) use slicing::{is_inside, verify_element_access, verify_window};
pub use sort::{ArgSort, Sort};
pub(crate) use sort::{sorted, verify_comparator, verify_sort};
use terrace_core::{Context, Datum, Result, Type};
pub use values::{Constant, Dim, FromElements, Iota, OpaqueConstant};

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("graph", "Pure tensor ops with explicit broadcasts");
    context.add_ops(combiner::OPS);
    context.add_ops(contraction::OPS);
    decompositions::register(context);
    elementwise::register(context);
    context.add_ops(fourier::OPS);
    context.add_ops(indexing::OPS);
    context.add_ops(layout::OPS);
    context.add_ops(linear_algebra::OPS);
    context.add_ops(reduction::OPS);
    context.add_ops(slicing::OPS);
    context.add_ops(sort::OPS);
    values::register(context);
}

/// The inferred type of an op with one result.
pub fn one_type(ty: Type) -> Result<Option<Vec<Type>>> {
    Ok(Some(vec![ty]))
}

/// The value of an op with one result.
pub(crate) fn one(datum: impl Into<Datum>) -> Result<Vec<Datum>> {
    Ok(vec![datum.into()])
}
