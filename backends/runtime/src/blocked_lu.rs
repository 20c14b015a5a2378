//! The LU factorization of one large square matrix, on several threads.
//!
//! The columns are cut into fixed blocks, so the results do not depend on the threads. Each round takes a block that has
//! been factored and applies it to each of the others, as a task. The task of the next block goes on to factor that,
//! while the other threads are still updating.

use std::mem::MaybeUninit;
use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_unit_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::traits::math_utils::one;
use faer::{Accum, MatMut, MatRef, Par};
use terrace_fork::ShortLock;

use crate::linear_algebra::factor_with_pivots;
use crate::team::Team;

/// The columns in a block. An estimate: enough for quick matrix products, and a multiple of their tiles.
pub(crate) const BLOCK: usize = 48;

/// Factors `a` in place. `columns` has room for one block, and `scratch` is as for [`factor_with_pivots`].
pub(crate) fn factor<T: RealField + Copy>(
    team: Team,
    mut a: MatMut<T>,
    pivots: &mut [u64],
    columns: &mut [T],
    scratch: &mut [MaybeUninit<u8>],
) {
    let n = a.nrows();
    factor_block(a.rb_mut().subcols_mut(0, BLOCK), &mut pivots[..BLOCK], columns, scratch);
    for start in (0..n).step_by(BLOCK) {
        let width = BLOCK.min(n - start);
        let (left, rest) = a.rb_mut().get_mut(start.., ..).split_at_col_mut(start);
        let (factored, right) = rest.split_at_col_mut(width);
        let (swaps, later) = pivots[start..].split_at_mut(width);
        let (factored, swaps, left, right) = (factored.rb(), &*swaps, left.rb(), right.rb());
        let next = ShortLock::new(Some((later, &mut *columns, &mut *scratch)));
        let blocks = right.ncols().div_ceil(BLOCK);
        let run = |task: usize| {
            if task == blocks {
                // SAFETY: only this task touches these columns.
                return swap_rows(unsafe { left.const_cast() }, swaps);
            }
            // SAFETY: the same.
            let mut block = unsafe { right.get(.., columns_of(task, right.ncols())).const_cast() };
            update(block.rb_mut(), factored, swaps);
            if task == 0 {
                let (later, columns, scratch) = next.lock().take().expect("a task runs once");
                let count = block.ncols();
                factor_block(block.get_mut(width.., ..), &mut later[..count], columns, scratch);
            }
        };
        team.distribute(team.threads(), blocks + 1, &|_, tasks| tasks.for_each(&run));
        pivots[start..][..width].iter_mut().for_each(|pivot| *pivot += start as u64);
    }
}

fn columns_of(block: usize, count: usize) -> Range<usize> {
    block * BLOCK..count.min((block + 1) * BLOCK)
}

/// The search for pivots goes down the columns, so a block is factored in a copy where those are contiguous.
fn factor_block<T: RealField + Copy>(
    mut block: MatMut<T>,
    pivots: &mut [u64],
    columns: &mut [T],
    scratch: &mut [MaybeUninit<u8>],
) {
    let (rows, width) = block.shape();
    let mut copy = MatMut::from_column_major_slice_mut(&mut columns[..rows * width], rows, width);
    copy.copy_from(block.rb());
    factor_with_pivots(copy.rb_mut(), pivots, scratch);
    block.copy_from(copy.rb());
}

/// Does to a block on the right what the elimination did to the `factored` one.
fn update<T: RealField + Copy>(mut block: MatMut<T>, factored: MatRef<T>, swaps: &[u64]) {
    swap_rows(block.rb_mut(), swaps);
    let (triangle, multipliers) = factored.split_at_row(swaps.len());
    let (mut top, bottom) = block.split_at_row_mut(swaps.len());
    solve_unit_lower_triangular_in_place(triangle, top.rb_mut(), Par::Seq);
    matmul(bottom, Accum::Add, multipliers, top.rb(), -one::<T>(), Par::Seq);
}

fn swap_rows<T>(mut block: MatMut<T>, swaps: &[u64]) {
    swaps.iter().enumerate().for_each(|(k, &pivot)| faer::perm::swap_rows_idx(block.rb_mut(), k, pivot as usize));
}
