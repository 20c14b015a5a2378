//! The Schur form, by Francis's implicitly shifted QR algorithm on the Hessenberg form.

use std::ops::Range;

use faer::{MatMut, MatRef, c64};

use crate::balance::isolate;
use crate::householder::{self, Direction, block_room, make_reflector, reflect_rows};
use crate::number::{Number, unit_scale};
use crate::work::{Room, Work, normalize_scale};
use crate::{Failure, Problem};

/// After this many sweeps without a new eigenvalue, one takes an arbitrary shift to break a cycle.
const PATIENCE: usize = 10;
/// The iteration gives up after this many sweeps for each row.
const MAX_SWEEPS: usize = 30;

pub(crate) fn room<T: Number>(Problem { rows: n, .. }: Problem) -> Room {
    Room::of::<T>(2 * n * n + 3 * n + block_room(n, n, n))
}

pub(crate) fn schur<T: Number>(problem: Problem, work: &mut Work) -> Result<(), Failure> {
    let Problem { rows: n, flags: [wants_vectors, _], .. } = problem;
    if n == 0 {
        return Ok(());
    }
    let (mut t, order) = (work.read::<T>(n, n), work.positions(n));
    let scale = normalize_scale(t.as_mut())?;
    isolate(t.as_mut(), order);
    let mut z = reduce(t.as_mut(), wants_vectors, work)?;
    if wants_vectors {
        restore_rows(z.as_mut(), order);
    }

    work.write_with(n, |i, j| t[(i, j)].times(scale));
    work.write(z.as_ref());
    work.write_with(n, |_, k| eigenvalue(t.as_ref(), k).times(scale));
    Ok(())
}

/// Replaces a matrix that has some rows by its Schur form. Gives the Schur vectors, or a matrix without rows.
pub(crate) fn reduce<'w, T: Number>(
    mut t: MatMut<T>,
    wants_vectors: bool,
    work: &mut Work<'w, '_>,
) -> Result<MatMut<'w, T>, Failure> {
    let n = t.nrows();
    let (taus, spare) = (work.list(n - 1), work.list(n));
    householder::reduce_to_hessenberg(t.as_mut(), taus, spare);

    let mut z = work.zeros::<T>(if wants_vectors { n } else { 0 }, n);
    if wants_vectors {
        z.as_mut().diagonal_mut().fill(T::ONE);
        let (tails, target) = (t.as_ref().get(1.., ..), z.as_mut().get_mut(1.., 1..));
        householder::apply(tails, taus, Direction::Plain, target, work.list(block_room(n, n, n)));
    }
    (0..n).for_each(|j| (j + 2..n).for_each(|i| t[(i, j)] = T::ZERO));
    Similarity { t: t.as_mut(), z: z.as_mut(), spare }.converge()?;
    Ok(z)
}

/// Moves each row `i` to `order[i]`, and sorts `order`.
fn restore_rows<T: Number>(mut matrix: MatMut<T>, order: &mut [u64]) {
    for i in 0..order.len() {
        while order[i] != i as u64 {
            let home = order[i] as usize;
            faer::perm::swap_rows_idx(matrix.as_mut(), i, home);
            order.swap(i, home);
        }
    }
}

/// The eigenvalue at a position on the diagonal of a Schur form.
pub(crate) fn eigenvalue<T: Number>(t: MatRef<T>, k: usize) -> c64 {
    let frequency = |k: usize| t[(k + 1, k)].modulus().sqrt() * t[(k, k + 1)].modulus().sqrt();
    let below = if k + 1 < t.nrows() { frequency(k) } else { 0.0 };
    let above = if k > 0 { frequency(k - 1) } else { 0.0 };
    t[(k, k)].to_complex() + c64::new(0.0, below - above)
}

/// A Hessenberg matrix `t` and a unitary one `z`, which change so that `z t zᴴ` stays the same.
struct Similarity<'a, T> {
    t: MatMut<'a, T>,
    z: MatMut<'a, T>,
    spare: &'a mut [T],
}

impl<T: Number> Similarity<'_, T> {
    /// Sweeps over the last block that has no zero on its subdiagonal, until eigenvalues split off at its end.
    fn converge(&mut self) -> Result<(), Failure> {
        let (mut end, mut sweeps) = (self.t.nrows(), 0);
        while end > 0 {
            let start = (1..end).rev().find(|&k| self.is_negligible(k)).unwrap_or(0);
            if start > 0 {
                self.t[(start, start - 1)] = T::ZERO;
            }
            let is_pair = T::IS_REAL && end - start == 2;
            if is_pair {
                self.standardize_pair(start);
            }
            if is_pair || end - start == 1 {
                (end, sweeps) = (start, 0);
                continue;
            }
            sweeps += 1;
            if sweeps > MAX_SWEEPS * self.t.nrows().max(PATIENCE) {
                return Err(Failure);
            }
            let shift = if sweeps % PATIENCE == 0 { self.arbitrary_shift(start..end) } else { self.shift(end - 2) };
            self.sweep(start..end, shift);
        }
        Ok(())
    }

    /// Whether the element before the diagonal in row `k` is as good as zero, by the test of Ahues and Tisseur.
    fn is_negligible(&self, k: usize) -> bool {
        let size = |i: usize, j: usize| if i.max(j) < self.t.nrows() { self.t[(i, j)].taxicab() } else { 0.0 };
        let tiny = f64::MIN_POSITIVE / f64::EPSILON;
        let (below, above) = (size(k, k - 1), size(k - 1, k));
        let mut nearby = size(k - 1, k - 1) + size(k, k);
        if nearby == 0.0 {
            nearby = size(k + 1, k) + if k > 1 { size(k - 1, k - 2) } else { 0.0 };
        }
        let gap = (self.t[(k - 1, k - 1)] - self.t[(k, k)]).taxicab();
        let scale = unit_scale(below.max(above).max(gap).max(size(k, k)));
        let keeps_eigenvalues = below * scale * above <= tiny.max(f64::EPSILON * size(k, k) * scale * gap);
        below <= tiny || (below <= f64::EPSILON * nearby && keeps_eigenvalues)
    }

    /// The 2 by 2 block at `k`, row by row and scaled to about 1, with the factor that undoes the scaling.
    fn pair(&self, k: usize) -> ([T; 4], f64) {
        let block = [(k, k), (k, k + 1), (k + 1, k), (k + 1, k + 1)].map(|at| self.t[at]);
        let scale = unit_scale(block.iter().map(|x| x.taxicab()).sum());
        (block.map(|x| x.times(scale)), scale.recip())
    }

    /// Wilkinson's shift: the eigenvalue of the block at `k` that is nearer to its last element.
    fn shift(&self, k: usize) -> c64 {
        let (block, scale) = self.pair(k);
        let [a, b, c, d] = block.map(T::to_complex);
        let half_gap = (a - d) / 2.0;
        let root = faer::traits::math_utils::sqrt(&(half_gap * half_gap + b * c));
        let far = half_gap + if (half_gap * root.conjugated()).re < 0.0 { -root } else { root };
        (if far == c64::ZERO { d } else { d - (b * c).over(far) }).times(scale)
    }

    fn arbitrary_shift(&self, block: Range<usize>) -> c64 {
        let reach: f64 = block.clone().skip(1).rev().take(2).map(|k| self.t[(k, k - 1)].taxicab()).sum();
        self.t[(block.end - 1, block.end - 1)].to_complex() + c64::new(0.75, 0.66).times(reach)
    }

    /// One QR step, which chases a bulge down the block. A real matrix takes the shift's conjugate in the same step.
    fn sweep(&mut self, block: Range<usize>, shift: c64) {
        let at = |i: usize, j: usize| self.t[(block.start + i, block.start + j)];
        let first = at(0, 0).to_complex() - shift;
        let mut bulge = if T::IS_REAL {
            let scale = unit_scale(first.taxicab() + at(1, 0).taxicab());
            let below = at(1, 0).times(scale);
            let top = T::from_real((first.times(scale) * first.conjugated()).re) + below * at(0, 1);
            [top, below * (at(0, 0) + at(1, 1) - T::from_real(2.0 * shift.re)), below * at(2, 1)]
        } else {
            [T::from_parts(first.re, first.im), at(1, 0), T::ZERO]
        };
        for k in block.start..block.end - 1 {
            let bulge = &mut bulge[..(block.end - k).min(if T::IS_REAL { 3 } else { 2 })];
            if k > block.start {
                bulge.iter_mut().zip(k..).for_each(|(x, i)| *x = std::mem::replace(&mut self.t[(i, k - 1)], T::ZERO));
            }
            let tau = make_reflector(bulge);
            if k > block.start {
                self.t[(k, k - 1)] = bulge[0];
            }
            self.reflect(k, &bulge[1..], tau, block.end.min(k + bulge.len() + 1));
        }
    }

    /// Applies a reflector to the rows and columns from `k` on. Those columns are zero from the row `end` on.
    fn reflect(&mut self, k: usize, tail: &[T], tau: T, end: usize) {
        let span = k..k + 1 + tail.len();
        householder::reflect_columns(tail, tau.conjugated(), self.t.as_mut().get_mut(span.clone(), k..));
        reflect_rows(tail, tau, self.t.as_mut().get_mut(..end, span.clone()), self.spare);
        reflect_rows(tail, tau, self.z.as_mut().get_mut(.., span), self.spare);
    }

    /// Makes the real block at `k` triangular if its eigenvalues are real, and otherwise makes its diagonal constant.
    fn standardize_pair(&mut self, k: usize) {
        let measure = |this: &Self| {
            let [a, b, c, d] = this.pair(k).0.map(T::re);
            ((a - d) / 2.0, b, c)
        };
        let (half_gap, b, c) = measure(self);
        if half_gap != 0.0 && half_gap * half_gap + b * c < 0.0 {
            let length = (b + c).hypot(2.0 * half_gap);
            let cosine = ((1.0 + (b + c).abs() / length) / 2.0).sqrt();
            self.rotate(k, cosine, -half_gap / (length * cosine) * (b + c).signum());
            let mean = (self.t[(k, k)] + self.t[(k + 1, k + 1)]).times(0.5);
            (self.t[(k, k)], self.t[(k + 1, k + 1)]) = (mean, mean);
        }
        // Rounding may have made the eigenvalues real.
        let (half_gap, b, c) = measure(self);
        let is_complex = half_gap == 0.0 && b != 0.0 && b.signum() != c.signum();
        if c != 0.0 && !is_complex {
            let offset = half_gap + (half_gap * half_gap + b * c).max(0.0).sqrt().copysign(half_gap);
            let (cosine, sine) = if b == 0.0 { (0.0, 1.0) } else { (offset, c) };
            let length = cosine.hypot(sine);
            self.rotate(k, cosine / length, sine / length);
            self.t[(k + 1, k)] = T::ZERO;
        }
    }

    /// Rotates the rows and the columns `k` and `k + 1`.
    fn rotate(&mut self, k: usize, cosine: f64, sine: f64) {
        let rotate_columns = |mut matrix: MatMut<T>| {
            for i in 0..matrix.nrows() {
                let (x, y) = (matrix[(i, k)], matrix[(i, k + 1)]);
                matrix[(i, k)] = x.times(cosine) + y.times(sine);
                matrix[(i, k + 1)] = y.times(cosine) - x.times(sine);
            }
        };
        rotate_columns(self.t.as_mut().get_mut(.., k..).transpose_mut());
        rotate_columns(self.t.as_mut().get_mut(..k + 2, ..));
        rotate_columns(self.z.as_mut());
    }
}
