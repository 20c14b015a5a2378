//! The routines for factorizations and triangular solves, on batches of row-major matrices.
//!
//! faer does the arithmetic, on one thread at a time. The threads share out the batch and fixed blocks of columns, so
//! the results do not depend on their number.

use std::mem::MaybeUninit;

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::cholesky_in_place;
use faer::linalg::lu::partial_pivoting::factor::lu_in_place;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_unit_lower_triangular_in_place};
use faer::reborrow::ReborrowMut;
use faer::traits::RealField;
use faer::traits::math_utils::{abs, is_finite, min_positive, nan, one, zero};
use faer::{MatMut, MatRef, Par};

use crate::blocked_lu;
use crate::memory::part;
use crate::workspace::Context;

/// A thread is worth waking for this many multiplications. An estimate: some microseconds' worth.
pub(crate) const WORK_PER_THREAD: usize = 1 << 16;
/// How many columns of a right-hand side are solved together. An estimate: enough for matrix products, and fixed so
/// that results do not depend on the threads.
const COLUMNS_PER_BLOCK: usize = 64;
/// The fewest rows of a matrix whose LU factorization is shared among the threads, and the most matrices in its batch.
/// Estimates: a smaller matrix has too few blocks, and a larger batch keeps the threads busy by itself.
const LARGE: usize = 192;
const FEW_MATRICES: usize = 3;

pub(crate) type Routine = unsafe extern "C" fn(*const Context, *const usize);

pub(crate) fn lookup(name: &str) -> Option<*const u8> {
    let routine: Routine = match name {
        "cholesky_f32" => cholesky::<f32>,
        "cholesky_f64" => cholesky::<f64>,
        "lu_f32" => lu::<f32>,
        "lu_f64" => lu::<f64>,
        "triangular_solve_f32" => triangular_solve::<f32>,
        "triangular_solve_f64" => triangular_solve::<f64>,
        _ => return crate::decompositions::lookup(name),
    };
    Some(routine as *const u8)
}

/// Runs `count` tasks, each of about `work` multiplications.
///
/// # Safety
///
/// `context` is live, and not otherwise in use.
unsafe fn share_out(context: *const Context, count: usize, work: usize, task: impl Fn(usize) + Sync) {
    // SAFETY: the caller's promise.
    let team = unsafe { (*context).members.all() };
    team.distribute(count.saturating_mul(work) / WORK_PER_THREAD, count, &|_, tasks| tasks.for_each(&task));
}

/// The matrix with a number, of a batch at an address.
///
/// # Safety
///
/// That matrix exists, and nothing writes it during `'a`.
unsafe fn input<'a, T>(address: usize, number: usize, [rows, columns]: [usize; 2]) -> MatRef<'a, T> {
    // SAFETY: the caller's promises.
    unsafe {
        MatRef::from_raw_parts((address as *const T).add(number * rows * columns), rows, columns, columns as isize, 1)
    }
}

/// The words are the addresses of the matrices, their factors and the scratch space, then the size of the batch, the
/// number of rows, and the bytes of scratch space for each matrix: a row's, and 256 more.
///
/// # Safety
///
/// As for [`share_out`]. The words describe arrays that do not overlap.
unsafe extern "C" fn cholesky<T: RealField + Copy>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each task has parts of its own.
    unsafe {
        let [source, target, scratch, batch, n, bytes] = words.cast::<[usize; 6]>().read();
        share_out(context, if n == 0 { 0 } else { batch }, (n * n).saturating_mul(n) / 6, |number| {
            factor_definite::<T>(
                input(source, number, [n, n]),
                part(target, number, n * n),
                part(scratch, number, bytes),
            );
        });
    }
}

/// faer is quickest on columns, so the factor is made transposed and then mirrored.
fn factor_definite<T: RealField + Copy>(matrix: MatRef<T>, factor: &mut [T], scratch: &mut [MaybeUninit<u8>]) {
    let n = matrix.nrows();
    let mut columns = MatMut::from_column_major_slice_mut(factor, n, n);
    columns.copy_from_triangular_lower(matrix);
    let outcome = cholesky_in_place(columns, Default::default(), Par::Seq, MemStack::new(scratch), Default::default());
    for i in 0..n {
        for j in 0..=i {
            let element = std::mem::replace(&mut factor[j * n + i], zero());
            factor[i * n + j] = if outcome.is_ok() { element } else { nan() };
        }
    }
}

/// The words are the addresses of the matrices, their factors, pivots and permutations and the scratch space, then the
/// size of the batch, the numbers of rows and columns, and the bytes of scratch space for each matrix: three words for
/// each row, and 256 more.
///
/// # Safety
///
/// As for [`cholesky`].
unsafe extern "C" fn lu<T: RealField + Copy>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each task has parts of its own.
    unsafe {
        let [source, target, pivots, permutation, scratch, batch, m, n, bytes] = words.cast::<[usize; 9]>().read();
        let is_blocked = m == n && n >= LARGE && batch <= FEW_MATRICES;
        let room = n * blocked_lu::BLOCK;
        let columns = is_blocked.then(|| (*context.cast_mut()).spare.reserve(room * size_of::<T>()).ok()).flatten();
        let factor_one = |number: usize, factor: &Factor<T>| {
            let (pivots, permutation) = (part(pivots, number, m.min(n)), part::<u64>(permutation, number, m));
            permutation.iter_mut().zip(0..).for_each(|(row, position)| *row = position);
            if n > 0 {
                let factors = MatMut::from_row_major_slice_mut(part::<T>(target, number, m * n), m, n);
                factor_general(input(source, number, [m, n]), factors, pivots, part(scratch, number, bytes), factor);
            }
            pivots.iter().enumerate().for_each(|(k, &pivot)| permutation.swap(k, pivot as usize));
        };
        let Some(columns) = columns else {
            let (count, work) = (if m == 0 { 0 } else { batch }, (m * n).saturating_mul(m.min(n)) / 3);
            return share_out(context, count, work, |number| factor_one(number, &factor_with_pivots));
        };
        for number in 0..batch {
            factor_one(number, &|a, pivots, scratch| {
                blocked_lu::factor((*context).members.all(), a, pivots, part(columns as usize, 0, room), scratch);
            });
        }
    }
}

/// A way to factor a matrix in place, given room for its pivots and scratch space.
type Factor<'a, T> = dyn Fn(MatMut<T>, &mut [u64], &mut [MaybeUninit<u8>]) + 'a;

fn factor_general<T: RealField + Copy>(
    matrix: MatRef<T>,
    mut factors: MatMut<T>,
    pivots: &mut [u64],
    scratch: &mut [MaybeUninit<u8>],
    factor: &Factor<T>,
) {
    factors.copy_from(matrix);
    factor(factors.rb_mut(), pivots, scratch);
    // faer multiplies by the reciprocal of any pivot, which fills a singular matrix with NaN.
    if !(0..pivots.len()).all(|k| abs(&factors[(k, k)]) >= min_positive() && is_finite(&factors[(k, k)])) {
        factors.copy_from(matrix);
        eliminate(factors, pivots);
    }
}

/// Has faer factor a matrix in place, and gives the row that each step swapped with its own.
pub(crate) fn factor_with_pivots<T: RealField>(a: MatMut<T>, pivots: &mut [u64], scratch: &mut [MaybeUninit<u8>]) {
    let (mut order, stack) = MemStack::new(scratch).make_with(a.nrows(), |_| 0_usize);
    let (mut inverse, stack) = stack.make_with(a.nrows(), |_| 0_usize);
    lu_in_place(a, &mut order, &mut inverse, Par::Seq, stack, Default::default());
    // A row that lay above step `k` has since been swapped down, perhaps more than once.
    for k in 0..pivots.len() {
        pivots[k] = order[k] as u64;
        while pivots[k] < k as u64 {
            pivots[k] = pivots[pivots[k] as usize];
        }
    }
}

/// Plain Gaussian elimination, which passes over a pivot of zero.
fn eliminate<T: RealField + Copy>(mut a: MatMut<T>, pivots: &mut [u64]) {
    for (k, slot) in pivots.iter_mut().enumerate() {
        let candidates = (k..a.nrows()).map(|i| (i, abs(&a[(i, k)])));
        let (pivot, _) = candidates.fold((k, -one::<T>()), |best, next| if next.1 > best.1 { next } else { best });
        faer::perm::swap_rows_idx(a.rb_mut(), k, pivot);
        *slot = pivot as u64;
        let divisor = if a[(k, k)] == zero() { one() } else { a[(k, k)] };
        for i in k + 1..a.nrows() {
            a[(i, k)] /= divisor;
            for j in k + 1..a.ncols() {
                a[(i, j)] = a[(i, j)] - a[(i, k)] * a[(k, j)];
            }
        }
    }
}

/// The words are the addresses of the matrices, the right-hand sides, the solutions and no scratch space, then the size
/// of the batch, the numbers of rows and columns of a solution, and the flags `upper`, `transposed` and `unit_diagonal`.
///
/// # Safety
///
/// As for [`cholesky`].
unsafe extern "C" fn triangular_solve<T: RealField + Copy>(context: *const Context, words: *const usize) {
    // SAFETY: the caller's promises, and each task has columns of its own.
    unsafe {
        let [matrices, source, target, _, batch, n, columns, upper, transposed, unit] =
            words.cast::<[usize; 10]>().read();
        let blocks = if n == 0 { 0 } else { columns.div_ceil(COLUMNS_PER_BLOCK) };
        share_out(context, batch * blocks, (n * n).saturating_mul(columns.min(COLUMNS_PER_BLOCK)) / 2, |task| {
            let (number, first) = (task / blocks, task % blocks * COLUMNS_PER_BLOCK);
            let (width, start) =
                ((columns - first).min(COLUMNS_PER_BLOCK), (target as *mut T).add(number * n * columns + first));
            let mut x = MatMut::from_raw_parts_mut(start, n, width, columns as isize, 1);
            x.copy_from(input::<T>(source, number, [n, columns]).subcols(first, width));
            let mut a = input::<T>(matrices, number, [n, n]);
            if transposed != 0 {
                a = a.transpose();
            }
            if upper != transposed {
                (a, x) = (a.reverse_rows_and_cols(), x.reverse_rows_mut());
            }
            if unit != 0 {
                solve_unit_lower_triangular_in_place(a, x, Par::Seq);
            } else {
                solve_lower_triangular_in_place(a, x, Par::Seq);
            }
        });
    }
}
