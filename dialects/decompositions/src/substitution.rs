//! The eigenvectors of a Schur form whose elements are at most about 1, by back substitution.

use faer::{MatRef, c64};

use crate::number::{Number, largest_part, unit_scale};

/// A vector is scaled back once an element passes this. With [`MIN_PIVOT`], no quotient can overflow.
const MAX_ELEMENT: f64 = 1e50;
const MIN_PIVOT: f64 = 1e-100;

/// Fills `x` with a solution of `t x = value x`, for the eigenvalue at position `k`.
pub(crate) fn right_vector<T: Number>(t: MatRef<T>, k: usize, value: c64, x: &mut [c64]) {
    let at = |i: usize, j: usize| t[(i, j)].to_complex();
    let shifted = |i: usize| at(i, i) - value;
    let block_start = |row: usize| if row > 0 && t[(row, row - 1)] != T::ZERO { row - 1 } else { row };
    // Equal eigenvalues would give a zero pivot. Moving one by a rounding error leaves the residual as small.
    let least = (f64::EPSILON * value.taxicab()).max(MIN_PIVOT);
    let pivot = |x: c64| if x.taxicab() < least { c64::from_real(least) } else { x };

    x.fill(c64::ZERO);
    let start = block_start(k);
    let is_pair = start + 1 < x.len() && block_start(start + 1) == start;
    let mut block = start..start + if is_pair { 2 } else { 1 };
    if is_pair {
        (x[start], x[start + 1]) = (at(start, start + 1), -shifted(start));
    } else {
        x[start] = c64::ONE;
    }
    normalize(x);

    while block.start > 0 {
        for j in block.clone() {
            let known = x[j];
            (0..block.start).for_each(|i| x[i] -= at(i, j) * known);
        }
        block = block_start(block.start - 1)..block.start;
        let i = block.start;
        if block.len() == 1 {
            x[i] = x[i].over(pivot(shifted(i)));
        } else {
            let rows = [[shifted(i), at(i, i + 1), x[i]], [at(i + 1, i), shifted(i + 1), x[i + 1]]];
            x[block.clone()].copy_from_slice(&solve_pair(rows, pivot));
        }
        if largest_part(&x[block.clone()]) > MAX_ELEMENT {
            normalize(x);
        }
    }
    normalize(x);
}

/// As [`right_vector`], for `xᴴ t = value xᴴ`. The transpose is a Schur form too, if it is read backward.
pub(crate) fn left_vector<T: Number>(t: MatRef<T>, k: usize, value: c64, x: &mut [c64]) {
    right_vector(t.transpose().reverse_rows_and_cols(), x.len() - 1 - k, value, x);
    x.reverse();
    x.iter_mut().for_each(|x| *x = x.conjugated());
}

/// Solves two equations, each with its two coefficients and its right-hand side, by elimination with partial pivoting.
fn solve_pair([first, second]: [[c64; 3]; 2], pivot: impl Fn(c64) -> c64) -> [c64; 2] {
    let [top, bottom] = if first[0].taxicab() >= second[0].taxicab() { [first, second] } else { [second, first] };
    let factor = bottom[0].over(pivot(top[0]));
    let last = (bottom[2] - factor * top[2]).over(pivot(bottom[1] - factor * top[1]));
    [(top[2] - top[1] * last).over(pivot(top[0])), last]
}

/// Makes the largest element about 1.
fn normalize(x: &mut [c64]) {
    let scale = unit_scale(largest_part(x));
    x.iter_mut().for_each(|x| *x = x.times(scale));
}
