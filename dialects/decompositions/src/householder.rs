//! Householder reflectors as LAPACK makes and stores them, and the factorizations that consist of them.
//!
//! A reflector is `I - tau v vᴴ`. The vector `v` is a one followed by the *tail*, which is stored in place of the elements
//! that the reflector's adjoint clears.

use faer::linalg::matmul::matmul;
use faer::perm::swap_cols_idx;
use faer::{Accum, MatMut, MatRef, Par};

use crate::number::{Number, dot, first_largest, largest_part, norm, subtract_multiple, unit_scale};
use crate::work::{Room, Work, column, column_mut};
use crate::{Failure, Problem};

/// The most reflectors that are applied together, as matrix products.
const BLOCK: usize = 48;
/// Up to this many reflectors are applied one at a time. An estimate, as [`BLOCK`] is.
const FEW: usize = 8;
/// The lengths of the vectors whose reflectors need no scaling, being far from overflow and underflow.
const MODERATE: std::ops::Range<f64> = 1e-100..1e100;

pub(crate) fn room<T: Number>(Problem { rows, columns, .. }: Problem) -> Room {
    Room::of::<T>(rows * columns + 3 * rows.max(columns) + block_room(rows, rows.min(columns), columns))
}

/// How many numbers [`apply`] needs, for so many reflectors and a target of this size.
pub(crate) fn block_room(rows: usize, reflectors: usize, columns: usize) -> usize {
    let block = if reflectors <= FEW { 0 } else { reflectors.min(BLOCK) };
    block * (rows + block + columns)
}

pub(crate) fn qr<T: Number>(Problem { rows, columns, .. }: Problem, work: &mut Work) -> Result<(), Failure> {
    let (mut a, taus) = (work.read::<T>(rows, columns), work.list(rows.min(columns)));
    factor(a.as_mut(), taus, work.list(block_room(rows, taus.len(), columns)));
    work.write(a.as_ref());
    work.write_list(taus);
    Ok(())
}

/// Leaves `R` and the tails in `a`.
pub(crate) fn factor<T: Number>(a: MatMut<T>, taus: &mut [T], spare: &mut [T]) {
    let count = taus.len();
    let width = if count <= FEW { 1 } else { count.div_ceil(2).min(BLOCK) };
    let mut rest = a;
    for taus in taus.chunks_mut(width) {
        let (mut panel, mut right) = rest.split_at_col_mut(taus.len());
        match taus {
            [tau] => *tau = make_reflector(column_mut(panel.as_mut(), 0)),
            _ => factor(panel.as_mut(), taus, spare),
        }
        apply(panel.as_ref(), taus, Direction::Adjoint, right.as_mut(), spare);
        rest = right.get_mut(taus.len().., ..);
    }
}

/// Takes the columns that are marked first, and then always the one that is farthest from the span of those before it.
pub(crate) fn column_order<T: Number>(Problem { rows, columns, .. }: Problem, work: &mut Work) -> Result<(), Failure> {
    let marks = work.read_list::<f64>(columns);
    let (mut a, order) = (work.read::<T>(rows, columns), work.positions(columns));
    let mut marked = 0;
    for j in (0..columns).filter(|&j| marks[j] != 0.0) {
        swap_cols_idx(a.as_mut(), marked, j);
        order.swap(marked, j);
        marked += 1;
    }
    for k in 0..rows.min(columns) {
        if k >= marked {
            let farthest = k + first_largest((k..columns).map(|j| norm(&column(a.as_ref(), j)[k..])));
            swap_cols_idx(a.as_mut(), k, farthest);
            order.swap(k, farthest);
        }
        factor(a.as_mut().get_mut(k.., k..), &mut [T::ZERO], &mut []);
    }
    work.write_positions(order);
    Ok(())
}

pub(crate) fn hessenberg<T: Number>(Problem { rows: n, .. }: Problem, work: &mut Work) -> Result<(), Failure> {
    let (mut a, taus) = (work.read::<T>(n, n), work.list(n.saturating_sub(1)));
    reduce_to_hessenberg(a.as_mut(), taus, work.list(n));
    work.write(a.as_ref());
    work.write_list(taus);
    Ok(())
}

/// Leaves `Qᴴ A Q` in `a`, with the tails of `Q` below its subdiagonal. `spare` holds a column.
pub(crate) fn reduce_to_hessenberg<T: Number>(mut a: MatMut<T>, taus: &mut [T], spare: &mut [T]) {
    for (k, tau) in taus.iter_mut().enumerate() {
        let (done, mut rest) = a.as_mut().split_at_col_mut(k + 1);
        let vector = &mut column_mut(done, k)[k + 1..];
        *tau = make_reflector(vector);
        reflect_rows(&vector[1..], *tau, rest.as_mut(), spare);
        reflect_columns(&vector[1..], tau.conjugated(), rest.get_mut(k + 1.., ..));
    }
}

/// Makes the reflector whose adjoint takes `x` to a real multiple of the first axis, and gives its `tau`. That multiple
/// and the tail replace `x`. The multiple has the other sign than `x[0]`, unless there is nothing to do.
pub(crate) fn make_reflector<T: Number>(x: &mut [T]) -> T {
    if x[0].im() == 0.0 && x[1..].iter().all(|&x| x == T::ZERO) {
        return T::ZERO;
    }
    let (mut length, mut scale) = (norm(x), 1.0);
    if !MODERATE.contains(&length) {
        scale = unit_scale(largest_part(x));
        x.iter_mut().for_each(|x| *x = x.times(scale));
        length = norm(x);
    }
    let (alpha, beta) = (x[0], T::from_real(-length.copysign(x[0].re())));
    let inverse = T::ONE.over(alpha - beta);
    x[1..].iter_mut().for_each(|x| *x *= inverse);
    x[0] = beta.times(scale.recip());
    (beta - alpha).over(beta)
}

/// Multiplies by a reflector from the left.
pub(crate) fn reflect_columns<T: Number>(tail: &[T], tau: T, mut target: MatMut<T>) {
    if tau == T::ZERO {
        return;
    }
    for j in 0..target.ncols() {
        let [head, rest @ ..] = column_mut(target.as_mut(), j) else { unreachable!("a reflector has a head") };
        let weight = tau * (*head + dot(tail, rest));
        *head -= weight;
        subtract_multiple(rest, weight, tail);
    }
}

/// Multiplies by a reflector from the right. `spare` holds a column.
pub(crate) fn reflect_rows<T: Number>(tail: &[T], tau: T, mut target: MatMut<T>, spare: &mut [T]) {
    if tau == T::ZERO {
        return;
    }
    let image = &mut spare[..target.nrows()];
    image.copy_from_slice(column(target.as_ref(), 0));
    tail.iter().zip(1..).for_each(|(&v, j)| subtract_multiple(image, -v, column(target.as_ref(), j)));
    for (j, &v) in [T::ONE].iter().chain(tail).enumerate() {
        subtract_multiple(column_mut(target.as_mut(), j), tau * v.conjugated(), image);
    }
}

/// Which of `Q` and `Qᴴ` to multiply by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Plain,
    Adjoint,
}

/// Multiplies from the left by `Q`, the product of the reflectors whose tails lie below the diagonal of `tails`.
pub(crate) fn apply<T: Number>(
    tails: MatRef<T>,
    taus: &[T],
    direction: Direction,
    mut target: MatMut<T>,
    spare: &mut [T],
) {
    let is_adjoint = direction == Direction::Adjoint;
    let width = if taus.len() <= FEW { 1 } else { BLOCK };
    let blocks = taus.len().div_ceil(width);
    for step in 0..blocks {
        let start = width * if is_adjoint { step } else { blocks - 1 - step };
        let (tails, target) = (tails.get(start.., start..), target.as_mut().get_mut(start.., ..));
        match taus[start..taus.len().min(start + width)] {
            [tau] => reflect_columns(&column(tails, 0)[1..], if is_adjoint { tau.conjugated() } else { tau }, target),
            ref taus => apply_block(tails, taus, is_adjoint, target, spare),
        }
    }
}

/// Subtracts `V W` from the target `C`. The weights `W` follow from `Vᴴ C` and `Vᴴ V` by substitution.
fn apply_block<T: Number>(tails: MatRef<T>, taus: &[T], is_adjoint: bool, target: MatMut<T>, spare: &mut [T]) {
    let (rows, count, columns) = (target.nrows(), taus.len(), target.ncols());
    let (basis, spare) = spare.split_at_mut(rows * count);
    let (overlaps, weights) = spare.split_at_mut(count * count);
    let mut basis = MatMut::from_column_major_slice_mut(basis, rows, count);
    let mut overlaps = MatMut::from_column_major_slice_mut(overlaps, count, count);
    let mut weights = MatMut::from_column_major_slice_mut(&mut weights[..count * columns], count, columns);

    for k in 0..count {
        let vector = column_mut(basis.as_mut(), k);
        vector.copy_from_slice(column(tails, k));
        vector[..k].fill(T::ZERO);
        vector[k] = T::ONE;
    }
    let basis = basis.as_ref();
    matmul(overlaps.as_mut(), Accum::Replace, basis.adjoint(), basis, T::ONE, Par::Seq);
    matmul(weights.as_mut(), Accum::Replace, basis.adjoint(), target.as_ref(), T::ONE, Par::Seq);
    for j in 0..columns {
        let weights = column_mut(weights.as_mut(), j);
        for step in 0..count {
            let k = if is_adjoint { step } else { count - 1 - step };
            let (tau, later) = if is_adjoint { (taus[k].conjugated(), k + 1..count) } else { (taus[k], 0..k) };
            weights[k] *= tau;
            let weight = weights[k];
            subtract_multiple(&mut weights[later.clone()], weight, &column(overlaps.as_ref(), k)[later]);
        }
    }
    matmul(target, Accum::Add, basis, weights.as_ref(), -T::ONE, Par::Seq);
}
