//! The eigenvalues and eigenvectors of a general matrix, which is balanced first.

use faer::diag::DiagMut;
use faer::linalg::evd;
use faer::{MatMut, MatRef, Par, c64};

use crate::balance::{equilibrate, isolate};
use crate::number::{Number, norm};
use crate::spectra::{eigenvectors, normalize_phase, wanted};
use crate::work::{Room, Work, column, column_mut, normalize_scale};
use crate::{Failure, Problem, schur, substitution};

/// Up to this size LAPACK runs the plain QR algorithm, as `schur` does, so the eigenvalues come in the order that NumPy's
/// users know. Beyond it faer's algorithm is much faster.
const MAX_PLAIN_QR: usize = 75;

pub(crate) fn room<T: Number>(problem @ Problem { rows: n, flags, .. }: Problem) -> Room {
    let [left, right] = flags.map(eigenvectors);
    let lent = evd::evd_scratch::<T>(n, left, right, Par::Seq, Default::default());
    let own = 2 * (T::PARTS + c64::PARTS) * n * n + 10 * n;
    Room { lent, numbers: own + schur::room::<T>(problem).numbers }
}

pub(crate) fn eig<T: Eigenvalues>(Problem { rows: n, flags, .. }: Problem, work: &mut Work) -> Result<(), Failure> {
    if n == 0 {
        return Ok(());
    }
    let (mut a, order, scales) = (work.read::<T>(n, n), work.positions(n), work.list(n));
    let mut scale = normalize_scale(a.as_mut())?;
    let dense = isolate(a.as_mut(), order);
    equilibrate(a.as_mut(), dense, scales);
    scale *= normalize_scale(a.as_mut())?;

    let values = work.list::<c64>(n);
    let mut vectors = flags.map(|is_wanted| work.zeros::<c64>(n, if is_wanted { n } else { 0 }));
    if n <= MAX_PLAIN_QR || by_faer(a.as_ref(), values, &mut vectors, work).is_err() {
        by_schur(a, values, &mut vectors, work)?;
    }
    work.write_with(n, |_, k| values[k].times(scale));

    let balanced = work.list::<c64>(n);
    for (mut vectors, is_left) in vectors.into_iter().zip([true, false]) {
        for j in 0..vectors.ncols() {
            let vector = column_mut(vectors.as_mut(), j);
            balanced.copy_from_slice(vector);
            for i in 0..n {
                vector[order[i] as usize] = balanced[i].times(if is_left { scales[i].recip() } else { scales[i] });
            }
            let length = norm(vector);
            vector.iter_mut().for_each(|x| *x /= length);
            normalize_phase(vector);
        }
        work.write(vectors.as_ref());
    }
    Ok(())
}

/// Fills the values, and the left and the right vectors unless they have no columns.
fn by_schur<T: Number>(
    mut a: MatMut<T>,
    values: &mut [c64],
    vectors: &mut [MatMut<c64>; 2],
    work: &mut Work,
) -> Result<(), Failure> {
    let n = a.nrows();
    let basis = schur::reduce(a.as_mut(), vectors.iter().any(|vectors| vectors.ncols() > 0), work)?;
    values.iter_mut().enumerate().for_each(|(k, value)| *value = schur::eigenvalue(a.as_ref(), k));

    let weights = work.list::<c64>(n);
    for (vectors, is_left) in vectors.iter_mut().zip([true, false]) {
        for (k, &value) in values.iter().enumerate().take(vectors.ncols()) {
            let solve = if is_left { substitution::left_vector } else { substitution::right_vector };
            solve(a.as_ref(), k, value, weights);
            let vector = column_mut(vectors.as_mut(), k);
            vector.fill(c64::ZERO);
            for (j, &weight) in weights.iter().enumerate().filter(|&(_, &weight)| weight != c64::ZERO) {
                vector.iter_mut().zip(column(basis.as_ref(), j)).for_each(|(x, z)| *x += z.to_complex() * weight);
            }
        }
    }
    Ok(())
}

/// As [`by_schur`]. It fails on a large Jordan block, because faer lets such vectors overflow.
fn by_faer<T: Eigenvalues>(
    a: MatRef<T>,
    values: &mut [c64],
    vectors: &mut [MatMut<c64>; 2],
    work: &mut Work,
) -> Result<(), Failure> {
    /// Undoing the balance multiplies by up to 1e140.
    const MAX_ELEMENT: f64 = 1e150;

    let mut packed = vectors.each_ref().map(|vectors| work.zeros::<T>(a.nrows(), vectors.ncols()));
    T::eigenvalues(a, values, packed.each_mut().map(wanted), work)?;
    for (vectors, packed) in vectors.iter_mut().zip(packed) {
        for j in 0..vectors.ncols() {
            let vector = column_mut(vectors.as_mut(), j);
            vector.iter_mut().enumerate().for_each(|(i, x)| *x = T::vector_element(packed.as_ref(), values, i, j));
            if !(MAX_ELEMENT.recip()..MAX_ELEMENT).contains(&norm(vector)) {
                return Err(Failure);
            }
        }
    }
    Ok(())
}

/// What differs between the eigenvalue problems of real and of complex matrices.
pub(crate) trait Eigenvalues: Number {
    /// Fills the values, and those of the left and the right vectors that are wanted.
    fn eigenvalues(
        a: MatRef<Self>,
        values: &mut [c64],
        vectors: [Option<MatMut<Self>>; 2],
        work: &mut Work,
    ) -> Result<(), Failure>;

    /// Element `i` of eigenvector `j`.
    fn vector_element(vectors: MatRef<Self>, values: &[c64], i: usize, j: usize) -> c64;
}

impl Eigenvalues for f64 {
    fn eigenvalues(
        a: MatRef<Self>,
        values: &mut [c64],
        [left, right]: [Option<MatMut<Self>>; 2],
        work: &mut Work,
    ) -> Result<(), Failure> {
        let [re, im] = [(); 2].map(|()| work.list::<f64>(values.len()));
        let [real, imaginary] = [&mut *re, &mut *im].map(DiagMut::from_slice_mut);
        evd::evd_real(a, real, imaginary, left, right, Par::Seq, work.stack, Default::default()).or(Err(Failure))?;
        values.iter_mut().enumerate().for_each(|(k, value)| *value = c64::new(re[k], im[k]));
        Ok(())
    }

    /// Two columns hold the parts of the first vector of a conjugate pair.
    fn vector_element(vectors: MatRef<Self>, values: &[c64], i: usize, j: usize) -> c64 {
        let part = |j| column(vectors, j)[i];
        match values[j].im {
            0.0 => c64::new(part(j), 0.0),
            0.0.. => c64::new(part(j), part(j + 1)),
            _ => c64::new(part(j - 1), -part(j)),
        }
    }
}

impl Eigenvalues for c64 {
    fn eigenvalues(
        a: MatRef<Self>,
        values: &mut [c64],
        [left, right]: [Option<MatMut<Self>>; 2],
        work: &mut Work,
    ) -> Result<(), Failure> {
        let values = DiagMut::from_slice_mut(values);
        evd::evd_cplx(a, values, left, right, Par::Seq, work.stack, Default::default()).or(Err(Failure))
    }

    fn vector_element(vectors: MatRef<Self>, _: &[c64], i: usize, j: usize) -> c64 {
        vectors[(i, j)]
    }
}
