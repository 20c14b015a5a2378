//! Hermitian eigenvalues and singular values, from faer. A matrix is scaled first, and the vectors are normalized afterwards.

use faer::diag::DiagMut;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors, SvdParams};
use faer::{Auto, MatMut, MatRef, Par, Spec};

use crate::householder::{self, Direction, block_room};
use crate::number::{Number, first_largest};
use crate::work::{Room, Work, column_mut, normalize_scale};
use crate::{Failure, Problem};

pub(crate) fn eigh_room<T: Number>(Problem { rows: n, flags: [wants_vectors, _], .. }: Problem) -> Room {
    let lent = evd::self_adjoint_evd_scratch::<T>(n.max(1), eigenvectors(wants_vectors), Par::Seq, Default::default());
    Room { lent, ..Room::of::<T>(2 * n * n + n) }
}

pub(crate) fn eigh<T: Number>(problem: Problem, work: &mut Work) -> Result<(), Failure> {
    let Problem { rows: n, flags: [wants_vectors, _], .. } = problem;
    let mut a = work.read::<T>(n, n);
    for j in 0..n {
        column_mut(a.as_mut(), j)[..j].fill(T::ZERO);
        a[(j, j)] = T::from_real(a[(j, j)].re());
    }
    let scale = normalize_scale(a.as_mut())?;

    let (values, mut vectors) = (work.list::<T>(n), work.zeros(n, if wants_vectors { n } else { 0 }));
    let (diagonal, target) = (DiagMut::from_slice_mut(values), wanted(&mut vectors));
    evd::self_adjoint_evd(a.as_ref(), diagonal, target, Par::Seq, work.stack, Default::default()).or(Err(Failure))?;
    for j in 0..vectors.ncols() {
        normalize_phase(column_mut(vectors.as_mut(), j));
    }
    work.write_with(n, |_, k| values[k].re() * scale);
    work.write(vectors.as_ref());
    Ok(())
}

/// The sizes in the SVD of a matrix, which is transposed if it is wide.
struct SvdSizes {
    long: usize,
    short: usize,
    /// How many vectors of the long side are wanted.
    long_vectors: usize,
    /// How many vectors of the short side are wanted.
    short_vectors: usize,
    /// Whether faer gets only the `R` of a QR factorization, which is quicker for a tall matrix.
    is_reduced: bool,
}

impl SvdSizes {
    fn of(Problem { rows, columns, flags: [wants_vectors, is_full], .. }: Problem) -> Self {
        let (long, short) = (rows.max(columns), rows.min(columns));
        let count = |count| if wants_vectors { count } else { 0 };
        let long_vectors = count(if is_full { long } else { short });
        Self { long, short, long_vectors, short_vectors: count(short), is_reduced: long >= 2 * short }
    }

    fn block_room(&self) -> usize {
        block_room(self.long, self.short, self.short.max(self.long_vectors))
    }
}

/// faer's own QR step is turned off, since it would lose small singular values.
fn svd_parameters<T: Number>() -> Spec<SvdParams, T> {
    SvdParams { qr_ratio_threshold: f64::INFINITY, ..Auto::<T>::auto() }.into()
}

pub(crate) fn svd_room<T: Number>(problem: Problem) -> Room {
    let sizes @ SvdSizes { long, short, long_vectors, is_reduced, .. } = SvdSizes::of(problem);
    let vectors = match problem.flags {
        [false, _] => ComputeSvdVectors::No,
        [true, false] => ComputeSvdVectors::Thin,
        [true, true] => ComputeSvdVectors::Full,
    };
    let rows = if is_reduced { short } else { long };
    let lent = svd::svd_scratch::<T>(rows, short, vectors, vectors, Par::Seq, svd_parameters());
    Room { lent, ..Room::of::<T>(long * (short + long_vectors) + 2 * short * (short + 1) + sizes.block_room()) }
}

pub(crate) fn svd<T: Number>(problem: Problem, work: &mut Work) -> Result<(), Failure> {
    let sizes @ SvdSizes { long, short, long_vectors, short_vectors, is_reduced } = SvdSizes::of(problem);
    let is_wide = problem.rows < problem.columns;
    let mut a = if is_wide {
        MatMut::from_column_major_slice_mut(work.read_list::<T>(long * short), long, short)
    } else {
        work.read(long, short)
    };
    let scale = normalize_scale(a.as_mut())?;

    let (values, mut u, mut v) =
        (work.list::<T>(short), work.zeros(long, long_vectors), work.zeros(short, short_vectors));
    if is_reduced {
        let (taus, mut r, spare) = (work.list(short), work.zeros(short, short), work.list(sizes.block_room()));
        householder::factor(a.as_mut(), taus, spare);
        r.copy_from_triangular_upper(a.as_ref().get(..short, ..));
        u.as_mut().diagonal_mut().fill(T::ONE);
        svd_by_faer(r.as_ref(), values, u.as_mut().get_mut(..short, ..short_vectors), v.as_mut(), work)?;
        householder::apply(a.as_ref(), taus, Direction::Plain, u.as_mut(), spare);
    } else {
        svd_by_faer(a.as_ref(), values, u.as_mut(), v.as_mut(), work)?;
    }
    if is_wide {
        (u, v) = (v, u);
    }
    for j in 0..short_vectors {
        let phase = normalize_phase(column_mut(v.as_mut(), j));
        column_mut(u.as_mut(), j).iter_mut().for_each(|x| *x *= phase);
    }

    // The vectors of a transpose are the conjugates of those of the matrix.
    let fix = |x: T| if is_wide { x.conjugated() } else { x };
    work.write_with(short, |_, k| values[k].re().abs() * scale);
    work.write_with(u.ncols(), |i, j| fix(u[(i, j)]));
    work.write_with(v.ncols(), |i, j| fix(v[(i, j)]));
    Ok(())
}

fn svd_by_faer<T: Number>(
    a: MatRef<T>,
    values: &mut [T],
    mut u: MatMut<T>,
    mut v: MatMut<T>,
    work: &mut Work,
) -> Result<(), Failure> {
    let (values, u, v) = (DiagMut::from_slice_mut(values), wanted(&mut u), wanted(&mut v));
    svd::svd(a, values, u, v, Par::Seq, work.stack, svd_parameters()).or(Err(Failure))
}

pub(crate) fn eigenvectors(are_wanted: bool) -> ComputeEigenvectors {
    if are_wanted { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

/// Vectors that are not wanted have no columns.
pub(crate) fn wanted<'a, T>(vectors: &'a mut MatMut<T>) -> Option<MatMut<'a, T>> {
    (vectors.ncols() > 0).then(|| vectors.as_mut())
}

/// Makes the largest element of a unit vector real and positive, and gives the factor that did so.
pub(crate) fn normalize_phase<T: Number>(vector: &mut [T]) -> T {
    let largest = first_largest(vector.iter().map(|x| x.modulus_squared()));
    let modulus = vector[largest].modulus();
    let phase = vector[largest].conjugated().over(T::from_real(modulus));
    // Adding zero turns -0 into 0.
    vector.iter_mut().for_each(|x| *x = *x * phase + T::ZERO);
    vector[largest] = T::from_real(modulus);
    phase
}
