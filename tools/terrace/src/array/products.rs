//! Matrix products, convolutions and linear algebra.

use terrace_core::{Builder, Result, Value, ensure};
use terrace_dialects::build::broadcast::{expand_statically, join_shapes_statically};
use terrace_dialects::build::linear_algebra::{System, cholesky};
use terrace_dialects::build::{self, make};
use terrace_dialects::graph::{Contract, Convolution};
use terrace_dialects::shape;

use super::Array;
use super::operand::with_common_element;
use super::trace::op;

impl Array {
    /// The matrix product, as NumPy's `@`: a vector is a row on the left and a column on the right, and leading dimensions are a
    /// batch, which broadcasts.
    #[track_caller]
    pub fn matmul(&self, other: &Self) -> Self {
        op([self.into(), other.into()], |b, operands| {
            with_common_element(b, operands)?;
            let ranks = [0, 1].map(|side| b.ty(operands[side]).rank());
            ensure!(!ranks.contains(&0), "a matrix product needs vectors or matrices: use `*` for a number");
            // One matrix on the right serves the whole batch on the left as it is.
            let is_batched = ranks[0] > 1 && ranks[1] > 2;
            let [lhs, rhs] =
                if is_batched { with_common_batch(b, [operands[0], operands[1]])? } else { [operands[0], operands[1]] };
            let (left, right) = (b.ty(lhs).rank(), b.ty(rhs).rank());
            let batch = Vec::from_iter(0..if is_batched { right - 2 } else { 0 });
            make(b, Contract::state(lhs, rhs, batch.clone(), batch, [left - 1], [right.saturating_sub(2)]))
        })
    }

    /// Correlates an image of shape (batch, space..., channels) with a kernel of shape (space..., channels, features), wherever
    /// the kernel fits, and with a stride for each dimension of space. To keep the size, [pad](Self::pad) first.
    #[track_caller]
    pub fn convolve(&self, kernel: &Self, strides: &[i64]) -> Self {
        op([self.into(), kernel.into()], |b, operands| {
            make(b, Convolution::state(operands[0], operands[1], strides, vec![1; strides.len()], 1))
        })
    }

    /// The lower triangular factor of symmetric or Hermitian positive definite matrices. That of any other is NaN.
    #[track_caller]
    pub fn cholesky(&self) -> Self {
        op([self.into()], |b, operands| cholesky(b, operands[0], true))
    }

    /// The `X` for which the lower triangle of these matrices, times `X`, is a vector or some matrices.
    #[track_caller]
    pub fn solve_lower(&self, rhs: &Self) -> Self {
        self.solve_triangular(rhs, false)
    }

    /// As [`Self::solve_lower`], for the upper triangle.
    #[track_caller]
    pub fn solve_upper(&self, rhs: &Self) -> Self {
        self.solve_triangular(rhs, true)
    }

    #[track_caller]
    fn solve_triangular(&self, rhs: &Self, upper: bool) -> Self {
        op([self.into(), rhs.into()], |b, operands| {
            let (mut sizes, is_vector) = (shape::sizes(b, operands[1]), b.ty(operands[1]).rank() == 1);
            sizes.extend(is_vector.then(|| 1.into()));
            let rhs = build::reshape(b, operands[1], &sizes)?;
            let [matrix, rhs] = with_common_batch(b, [operands[0], rhs])?;
            let solution = System { upper, ..System::default() }.solve(b, matrix, rhs)?;
            let last = b.ty(solution).rank() - 1;
            build::squeeze(b, solution, is_vector.then_some(last).as_slice())
        })
    }
}

/// Broadcasts all but the last two dimensions.
fn with_common_batch(b: &mut Builder, [lhs, rhs]: [Value; 2]) -> Result<[Value; 2]> {
    ensure!(b.ty(lhs).rank() >= 2 && b.ty(rhs).rank() >= 2, "expected matrices");
    let mut batches = [lhs, rhs].map(|matrices| shape::sizes(b, matrices));
    let [left, right] = batches.each_mut().map(|sizes| sizes.split_off(sizes.len() - 2));
    let batch = join_shapes_statically(&batches[0], &batches[1])?;
    Ok([
        expand_statically(b, lhs, &[&batch[..], &left].concat())?,
        expand_statically(b, rhs, &[batch, right].concat())?,
    ])
}
