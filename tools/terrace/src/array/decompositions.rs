//! QR, eigenvalue and singular value decompositions and tridiagonal solves, of real or complex matrices. Leading dimensions
//! are a batch.

use terrace_core::{Builder, Result, Value};
use terrace_dialects::build::{self, decompositions};

use super::Array;
use super::trace::{op, ops};

impl Array {
    /// `Q` with orthonormal columns and the upper triangular `R`, whose product is the matrix. `Q` has no more columns than
    /// the matrix. The signs are NumPy's.
    #[track_caller]
    pub fn qr(&self) -> (Self, Self) {
        self.decompose(|b, matrix| decompositions::qr(b, matrix, false)).into()
    }

    /// `U`, the singular values in descending order, and the adjoint of `V`. There is a vector for each value.
    #[track_caller]
    pub fn svd(&self) -> (Self, Self, Self) {
        self.decompose(|b, matrix| decompositions::svd(b, matrix, true, false)).into()
    }

    /// The singular values in descending order.
    #[track_caller]
    pub fn singular_values(&self) -> Self {
        op([self.into()], |b, operands| decompositions::svd(b, operands[0], false, false).map(|[_, values, _]| values))
    }

    /// The eigenvalues in ascending order and the eigenvectors as columns, of the Hermitian matrix with this lower triangle.
    #[track_caller]
    pub fn eigh(&self) -> (Self, Self) {
        self.decompose(|b, matrix| decompositions::eigh(b, matrix, true, true)).into()
    }

    /// The eigenvalues and the right eigenvectors as columns, of any square matrix. Both are complex.
    #[track_caller]
    pub fn eig(&self) -> (Self, Self) {
        let pairs = self.decompose(|b, matrix| {
            let [values, _, vectors] = decompositions::eig(b, matrix, false, true)?;
            Ok([values, vectors])
        });
        pairs.into()
    }

    /// The Schur form `T` and the unitary `Z`, for which the matrix is `Z` times `T` times the adjoint of `Z`. They have no
    /// derivatives.
    #[track_caller]
    pub fn schur(&self) -> (Self, Self) {
        self.decompose(|b, matrix| decompositions::schur(b, matrix, true).map(|[form, vectors, _]| [form, vectors]))
            .into()
    }

    /// The `X` for which a tridiagonal matrix times `X` is a vector or some matrices, or NaN if there is none. This array is
    /// the diagonal. `lower` and `upper` have its shape, and hold the elements before and after it in each row.
    #[track_caller]
    pub fn solve_tridiagonal(&self, lower: &Self, upper: &Self, rhs: &Self) -> Self {
        op([lower.into(), self.into(), upper.into(), rhs.into()], |b, operands| {
            let rank = b.ty(operands[1]).rank();
            let is_vector = b.ty(operands[3]).rank() == rank;
            let rhs = if is_vector { build::unsqueeze(b, operands[3], rank)? } else { operands[3] };
            let [solution, _] =
                decompositions::tridiagonal_solve(b, [operands[0], operands[1], operands[2]], rhs, false)?;
            build::squeeze(b, solution, is_vector.then_some(rank).as_slice())
        })
    }

    #[track_caller]
    fn decompose<const N: usize>(&self, build: impl FnOnce(&mut Builder, Value) -> Result<[Value; N]>) -> [Self; N] {
        let mut results = ops([self.into()], N, |b, operands| build(b, operands[0]).map(Vec::from)).into_iter();
        std::array::from_fn(|_| results.next().expect("there is an array for each result"))
    }
}
