//! Orthogonal factorizations, eigenvalue problems, and the eliminations that are always left to the runtime.
//!
//! The last two dimensions hold a matrix, and any before them are a batch, which all operands and results share. All
//! operands are `f32` or all are `f64`. A complex operand or result is two of the op's: its real part and then its
//! imaginary part. The number of operands tells whether the problem is complex. Vectors that are not asked for come as a
//! matrix without elements, and positions count from 0, in `i64`.

mod signature;

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Builder, Context, Datum, Element, Machine, OpType, Result, Type, Value, ops};

use self::signature::Field::{Complex, Integer, Real, Same};
use self::signature::Side::{Columns, Least, Nothing, Reflectors, Rows};
pub use self::signature::{Decomposition, Signature};
use self::signature::{Port, Side};
use crate::shape::Size;

const FLOATS: Constraint = Constraint::new("a tensor of f32 or f64", |ty| {
    ty.is_tensor() && matches!(ty.element(), Element::F32 | Element::F64)
});

ops! {
    /// Factors a matrix as `Q * R`, as LAPACK's `geqrf` does. The results are the *factors*, with `R` on and above the
    /// diagonal, and the *taus*. `Q` is the product of the reflectors `I - taus[k] * v * adjoint(v)`, where `v` is zero
    /// above row `k`, one in it, and column `k` of the factors below it. The diagonal of `R` is real. Leading dimensions are
    /// a batch. Here and in the other decompositions, a complex operand or result is its real part and then its imaginary part.
    Qr("graph.qr") {
        operands { inputs: many(FLOATS) }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$attrs : $type(inputs)"
    }

    /// The order in which a QR factorization with pivoting takes the columns of a matrix, in `i64`. The first operand is
    /// real and has an element for each column: those for which that is not zero go first. Each later column is the
    /// farthest from the span of those before it.
    ColumnOrder("graph.column_order") {
        operands { inputs: many(FLOATS) }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$attrs : $type(inputs)"
    }

    /// Reduces a square matrix to `adjoint(Q) * A * Q`, which is zero below its subdiagonal, as LAPACK's `gehrd` does. The
    /// results are those of `graph.qr`, but each reflector starts one row lower.
    Hessenberg("graph.hessenberg") {
        operands { inputs: many(FLOATS) }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$attrs : $type(inputs)"
    }

    /// The real eigenvalues of a Hermitian matrix in ascending order, and its orthonormal eigenvectors as columns. Only
    /// the lower triangle is read. The largest element of each vector is real and positive. Without `vectors` there are no
    /// columns. If an element is not finite, all results are NaN, as in `graph.svd`, `graph.eig` and `graph.schur`.
    Eigh("graph.eigh") {
        operands { inputs: many(FLOATS) }
        attributes { vectors: bool }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$( vectors$vectors)?$attrs : $type(inputs)"
    }

    /// The real singular values `S` in descending order, and the `U` and `V` for which the matrix is `U * S * adjoint(V)`.
    /// Those have no columns without `vectors`, are square if also `full`, and otherwise have a column for each value. The
    /// largest element of such a column of `V` is real and positive.
    Svd("graph.svd") {
        operands { inputs: many(FLOATS) }
        attributes { vectors: bool, full: bool }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$( vectors$vectors)?$( full$full)?$attrs : $type(inputs)"
    }

    /// The eigenvalues of a square matrix, and its `left` and `right` eigenvectors as columns, of which there are none
    /// unless they are asked for. All three are complex. Each vector has length 1, and its largest element is real and
    /// positive. A real matrix's conjugate pairs are adjacent, with the positive imaginary part first.
    Eig("graph.eig") {
        operands { inputs: many(FLOATS) }
        attributes { left: bool, right: bool }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$( left$left)?$( right$right)?$attrs : $type(inputs)"
    }

    /// The upper triangular `T` and the unitary `Z` for which a square matrix is `Z * T * adjoint(Z)`, and then the complex
    /// eigenvalues. A real `T` has a 2 by 2 block with equal diagonal elements for each conjugate pair. `Z` has no columns
    /// without `vectors`.
    Schur("graph.schur") {
        operands { inputs: many(FLOATS) }
        attributes { vectors: bool }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$( vectors$vectors)?$attrs : $type(inputs)"
    }

    /// Solves `A * X = rhs` with partial pivoting. The operands are the elements before, on and after the diagonal in each
    /// row of `A`, and then `rhs`. The two that lie outside `A` are not read. The results are `X` and an `i64`, which is 0
    /// unless a pivot is zero. It is then that pivot's row, counted from 1, and `X` is NaN. If `perturbed`, a pivot that is
    /// smaller than the rounding error of `A`'s largest element is raised to that.
    TridiagonalSolve("graph.tridiagonal_solve") {
        operands { inputs: many(FLOATS) }
        attributes { perturbed: bool }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$( perturbed$perturbed)?$attrs : $type(inputs)"
    }

    /// As `graph.lu`, for a complex matrix. The pivot is the element with the largest `|real| + |imaginary|`.
    ComplexLu("graph.complex_lu") {
        operands { inputs: many(FLOATS) }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$inputs$attrs : $type(inputs)"
    }
}

const MATRIX: Port = (Same, &[Rows, Columns]);
const SQUARE: Port = (Same, &[Rows, Rows]);
const BAND: Port = (Same, &[Rows]);

/// The sides of a square matrix of vectors, if they are wanted.
fn square_if(are_wanted: bool) -> &'static [Side] {
    if are_wanted { &[Rows, Rows] } else { &[Rows, Nothing] }
}

/// Gives each op its [`Signature`], and the behavior that follows from that.
macro_rules! signatures {
    ($($op:ident($($flag:ident),*) $algorithm:literal: $operands:expr => $results:expr;)*) => {
        pub(super) fn register(context: &mut Context) {
            context.add_ops(OPS);
            $(context.attach($op::info(), Decomposition(|op, body| $op::wrap(op).signature(body)));)*
        }

        impl Decomposition {
            /// The ops that have this interface.
            pub const OPS: &[fn() -> &'static terrace_core::OpInfo] = &[$($op::info),*];
        }

        $(
            impl $op {
                fn signature(self, body: &Body) -> Signature {
                    $(let $flag = self.$flag(body);)*
                    Signature::new($algorithm, self.inputs(body), &[$($flag),*], &$operands, &$results)
                }
            }

            impl Behavior for $op {
                fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
                    self.signature(body).result_types(body).map(Some)
                }

                fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
                    let position = b.results(self.op()).iter().position(|&own| own == result);
                    self.signature(b).result_size(b, position.expect("the result is the op's"), dimension)
                }

                fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                    self.signature(body).evaluate(machine)
                }
            }
        )*
    };
}

signatures! {
    Qr() "qr": [MATRIX] => [MATRIX, (Same, &[Least])];
    ColumnOrder() "column_order": [(Real, &[Columns]), MATRIX] => [(Integer, &[Columns])];
    Hessenberg() "hessenberg": [SQUARE] => [SQUARE, (Same, &[Reflectors])];
    Eigh(vectors) "eigh": [SQUARE] => [(Real, &[Rows]), (Same, square_if(vectors))];
    Svd(vectors, full) "svd": [MATRIX] => match (vectors, full) {
        (false, _) => [(Real, &[Least][..]), (Same, &[Rows, Nothing]), (Same, &[Columns, Nothing])],
        (true, false) => [(Real, &[Least][..]), (Same, &[Rows, Least]), (Same, &[Columns, Least])],
        (true, true) => [(Real, &[Least][..]), SQUARE, (Same, &[Columns, Columns])],
    };
    Eig(left, right) "eig": [SQUARE] => [(Complex, &[Rows]), (Complex, square_if(left)), (Complex, square_if(right))];
    Schur(vectors) "schur": [SQUARE] => [SQUARE, (Same, square_if(vectors)), (Complex, &[Rows])];
    TridiagonalSolve(perturbed) "tridiagonal_solve": [BAND, BAND, BAND, MATRIX] => [MATRIX, (Integer, &[])];
    ComplexLu() "lu": [(Complex, &[Rows, Columns])] => [(Complex, &[Rows, Columns]), (Integer, &[Least]), (Integer, &[Rows])];
}
