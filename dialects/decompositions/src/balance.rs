//! Exact similarity transforms that make the eigenvalues of a matrix easier to find, after Parlett and Reinsch.

use std::ops::Range;

use faer::MatMut;
use faer::perm::{swap_cols_idx, swap_rows_idx};

use crate::number::Number;

/// Reorders the rows and columns so that the matrix is upper triangular outside the range that this gives. `order`
/// is reordered with them.
pub(crate) fn isolate<T: Number>(mut a: MatMut<T>, order: &mut [u64]) -> Range<usize> {
    let mut dense = 0..a.nrows();
    loop {
        let is_alone = |at: &dyn Fn(usize) -> T, own| dense.clone().all(|other| other == own || at(other) == T::ZERO);
        let (from, to) = if let Some(i) = dense.clone().rev().find(|&i| is_alone(&|j| a[(i, j)], i)) {
            dense.end -= 1;
            (i, dense.end)
        } else if let Some(j) = dense.clone().find(|&j| is_alone(&|i| a[(i, j)], j)) {
            dense.start += 1;
            (j, dense.start - 1)
        } else {
            return dense;
        };
        swap_rows_idx(a.as_mut(), from, to);
        swap_cols_idx(a.as_mut(), from, to);
        order.swap(from, to);
    }
}

/// Replaces `A` by `D⁻¹ A D`, so that each row in the range is about as long as its column. `scales` becomes the
/// diagonal of `D`, which holds powers of two.
pub(crate) fn equilibrate<T: Number>(mut a: MatMut<T>, dense: Range<usize>, scales: &mut [f64]) {
    /// A step must shrink a row and its column to this share of their lengths, which makes the loop end.
    const PROGRESS: f64 = 0.95;
    /// No scale strays further from 1, so that the eigenvectors can be scaled back.
    const LIMIT: f64 = 1e140;

    scales.fill(1.0);
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for k in dense.clone() {
            let column = a.as_ref().get(dense.clone(), k).norm_l2();
            let row = a.as_ref().get(k, dense.clone()).norm_l2();
            let factor = ((row.log2() - column.log2()) / 2.0).round().exp2();
            let helps = column * factor + row / factor < PROGRESS * (column + row);
            if helps && (LIMIT.recip()..LIMIT).contains(&(scales[k] * factor)) {
                scales[k] *= factor;
                for other in (0..a.nrows()).filter(|&other| other != k) {
                    a[(other, k)] = a[(other, k)].times(factor);
                    a[(k, other)] = a[(k, other)].times(factor.recip());
                }
                has_changed = true;
            }
        }
    }
}
