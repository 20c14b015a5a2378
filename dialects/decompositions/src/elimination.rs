//! Gaussian elimination with partial pivoting.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::perm::swap_rows_idx;
use faer::{Accum, MatMut, Par};

use crate::number::{Number, first_largest, largest_part, subtract_multiple};
use crate::work::{Room, Work, column_mut};
use crate::{Failure, Problem};

pub(crate) fn room<T: Number>(Problem { rows, columns, .. }: Problem) -> Room {
    Room::of::<T>(rows * (columns + 3))
}

pub(crate) fn tridiagonal_solve<T: Number>(problem: Problem, work: &mut Work) -> Result<(), Failure> {
    let Problem { rows: n, columns, flags: [perturbs, _], is_single } = problem;
    let [lower, diagonal, upper] = [(); 3].map(|()| work.read_list::<T>(n));
    let x = work.read_list::<T>(n * columns);
    if n > 0 {
        (lower[0], upper[n - 1]) = (T::ZERO, T::ZERO);
    }
    let least_pivot = if perturbs {
        let largest = largest_part(lower).max(largest_part(diagonal)).max(largest_part(upper));
        (if is_single { f32::EPSILON.into() } else { f64::EPSILON }) * if largest == 0.0 { 1.0 } else { largest }
    } else {
        0.0
    };
    let outcome = solve_bands([lower, diagonal, upper], x, columns, least_pivot);
    if outcome.is_err() {
        x.fill(T::from_parts(f64::NAN, f64::NAN));
    }
    work.write_list(x);
    work.write_positions(&[outcome.err().map_or(0, |row| row as u64 + 1)]);
    Ok(())
}

/// Replaces the rows of `x` by the solution, or gives the first row whose pivot is zero.
fn solve_bands<T: Number>(bands: [&mut [T]; 3], x: &mut [T], columns: usize, least_pivot: f64) -> Result<(), usize> {
    let [lower, diagonal, upper] = bands;
    let n = diagonal.len();

    // Once row `k` is done, `lower[k]` is free. It then holds the element of `U` that a swap puts after `upper[k]`.
    for k in 0..n {
        let is_last = k + 1 == n;
        let mut pivot_row = [diagonal[k], upper[k], T::ZERO];
        let mut next_row = if is_last { [T::ZERO; 3] } else { [lower[k + 1], diagonal[k + 1], upper[k + 1]] };
        let (solved, next) = x[k * columns..].split_at_mut(columns);
        if next_row[0].taxicab() > pivot_row[0].taxicab() {
            (pivot_row, next_row) = (next_row, pivot_row);
            solved.swap_with_slice(&mut next[..columns]);
        }
        if pivot_row[0].taxicab() < least_pivot {
            pivot_row[0] = T::from_real(least_pivot.copysign(pivot_row[0].re()));
        }
        if pivot_row[0] == T::ZERO {
            return Err(k);
        }
        [diagonal[k], upper[k], lower[k]] = pivot_row;
        if !is_last {
            let factor = next_row[0].over(pivot_row[0]);
            diagonal[k + 1] = next_row[1] - factor * pivot_row[1];
            upper[k + 1] = next_row[2] - factor * pivot_row[2];
            subtract_multiple(next, factor, solved);
        }
    }
    for k in (0..n).rev() {
        let (row, below) = x[k * columns..].split_at_mut(columns);
        subtract_multiple(row, lower[k], below.get(columns..).unwrap_or_default());
        subtract_multiple(row, upper[k], below);
        row.iter_mut().for_each(|x| *x = x.over(diagonal[k]));
    }
    Ok(())
}

pub(crate) fn lu<T: Number>(Problem { rows, columns, .. }: Problem, work: &mut Work) -> Result<(), Failure> {
    let (mut a, pivots, permutation) =
        (work.read::<T>(rows, columns), work.list(rows.min(columns)), work.positions(rows));
    factor(a.as_mut(), pivots);
    pivots.iter().enumerate().for_each(|(k, &pivot)| permutation.swap(k, pivot as usize));
    work.write(a.as_ref());
    work.write_positions(pivots);
    work.write_positions(permutation);
    Ok(())
}

/// Factors the left half, updates the right half with it, and factors what remains.
fn factor<T: Number>(a: MatMut<T>, pivots: &mut [u64]) {
    if pivots.is_empty() {
        return;
    }
    let half = pivots.len().div_ceil(2);
    let (mut left, mut right) = a.split_at_col_mut(half);
    let (early, late) = pivots.split_at_mut(half);
    match early {
        [pivot] => *pivot = eliminate_column(column_mut(left.as_mut(), 0)) as u64,
        _ => factor(left.as_mut(), early),
    }
    swap_rows(right.as_mut(), early);
    let (square, mut below) = left.split_at_row_mut(half);
    let (mut top, mut rest) = right.split_at_row_mut(half);
    solve_unit_lower_triangular_in_place(square.as_ref(), top.as_mut(), Par::Seq);
    matmul(rest.as_mut(), Accum::Add, below.as_ref(), top.as_ref(), -T::ONE, Par::Seq);
    factor(rest, late);
    swap_rows(below.as_mut(), late);
    late.iter_mut().for_each(|pivot| *pivot += half as u64);
}

/// Brings the pivot to the top and divides the rest by it, unless it is zero. Gives the row that it came from.
fn eliminate_column<T: Number>(column: &mut [T]) -> usize {
    let row = first_largest(column.iter().map(|x| x.taxicab()));
    column.swap(0, row);
    let pivot = column[0];
    if pivot != T::ZERO {
        column[1..].iter_mut().for_each(|x| *x = x.over(pivot));
    }
    row
}

fn swap_rows<T: Number>(mut a: MatMut<T>, pivots: &[u64]) {
    pivots.iter().enumerate().for_each(|(k, &pivot)| swap_rows_idx(a.as_mut(), k, pivot as usize));
}
