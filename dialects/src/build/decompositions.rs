//! QR, eigenvalue and singular value decompositions and tridiagonal solves, of real or complex matrices. The `graph` op
//! of the same name says what each gives. Leading dimensions are a batch. `f16` and `bf16` compute in `f32`.

use terrace_core::{Affine, Builder, Element, OpState, Result, Scalar, Value, ensure};

use super::broadcast::in_dimensions;
use super::complex::Parts;
use super::linear_algebra::System;
use super::matrices::{Matrices, algebra, rank_of_matrices};
use super::tensors::{fill, resize_axis, widen};
use crate::graph::{self, Gather, Predicate, Signature};
use crate::shape;

/// Makes a decomposition of some real or complex operands, of which the last holds the matrices.
pub(super) fn decompose<const N: usize>(
    b: &mut Builder,
    operands: &[Value],
    state: impl FnOnce(&[Value]) -> OpState,
) -> Result<[Value; N]> {
    let matrices = operands[operands.len() - 1];
    rank_of_matrices(b, matrices)?;
    let element = b.ty(matrices).element();
    let mut inputs = Vec::new();
    for &operand in operands {
        let wide = widen(b, operand);
        inputs.extend(Parts::split(b, wide).values());
    }
    let op = b.try_create(state(&inputs))?;
    let results = Signature::of(b, op).expect("the op is a decomposition").group_results(b.results(op));
    Ok(std::array::from_fn(|position| {
        let result = results[position].join(b);
        if element.is_half() && b.ty(result).element().is_float() { graph::convert(b, result, element) } else { result }
    }))
}

/// The factors and the taus of `graph.qr`.
pub fn householder(b: &mut Builder, matrix: Value) -> Result<[Value; 2]> {
    decompose(b, &[matrix], graph::Qr::state)
}

/// `Q` and `R`, as NumPy's `qr` gives them. `Q` is square if `is_full`, and otherwise has no more columns than the matrix.
pub fn qr(b: &mut Builder, matrix: Value, is_full: bool) -> Result<[Value; 2]> {
    rank_of_matrices(b, matrix)?;
    let (element, wide) = (b.ty(matrix).element(), widen(b, matrix));
    let [factors, taus] = householder(b, wide)?.map(|result| Parts::split(b, result));
    let results = algebra(b, |algebra| {
        let (factors, taus) = (algebra.matrices(factors), algebra.row(taus));
        let ([rows, _], [_, least]) = (factors.sides(), taus.sides());
        let count = if is_full { rows } else { least };
        let (taus, signs) = without_skips(taus);
        let signs = signs.each(|b, signs| {
            let (last, one) = (b.ty(signs).rank() - 1, Scalar::float(b.ty(signs).element(), 1.0));
            if is_full { resize_axis(b, signs, last, &count, one) } else { Ok(signs) }
        });
        let q = Reflectors::new(factors, taus).first_columns(&count) * signs;
        [q.parts, factors.rows(0, &count).part(Predicate::Le).parts]
    })?;
    Ok(results.map(|parts| {
        let result = parts.join(b);
        if element.is_half() { graph::convert(b, result, element) } else { result }
    }))
}

/// A tau of zero skips a reflection, which any small change of the matrix would bring back. This gives the taus with
/// those reflections, and the sign by which each column of `Q` undoes its own. In that form `Q` has a derivative.
pub fn without_skips(taus: Matrices) -> (Matrices, Matrices) {
    let skips = taus.largest_part().map(|size| size.eq(0.0).convert(size.element()) * 2.0);
    (taus + skips, skips.map(|skip| 1.0 - skip))
}

/// The product `Q` of Householder reflectors, as `I - V T adjoint(V)`. A few matrix products apply it, which makes it
/// quick on every target and gives it derivatives.
#[derive(Clone, Copy)]
pub struct Reflectors<'f> {
    /// `V`, with a column for each reflector.
    pub vectors: Matrices<'f>,
    taus: Matrices<'f>,
}

impl<'f> Reflectors<'f> {
    /// Those in the factors of `graph.qr`, one for each in a row of taus.
    pub fn new(factors: Matrices<'f>, taus: Matrices<'f>) -> Self {
        let tails = factors.columns(0, &taus.sides()[1]);
        Self { vectors: tails.merged(Predicate::Gt, tails.filled(1.0).part(Predicate::Eq)), taus }
    }

    /// `Q * target`, or `adjoint(Q) * target`.
    pub fn apply(self, target: Matrices<'f>, is_adjoint: bool) -> Matrices<'f> {
        target - self.vectors.dot(self.weights(self.vectors.adjoint().dot(target), is_adjoint))
    }

    /// So many columns of `Q`.
    pub fn first_columns(self, count: &Affine) -> Matrices<'f> {
        let change = self.vectors.dot(self.first_weights(count));
        change.filled(1.0).part(Predicate::Eq) - change
    }

    /// So many columns of `T * adjoint(V)`, which is upper triangular.
    pub fn first_weights(self, count: &Affine) -> Matrices<'f> {
        self.weights(self.vectors.rows(0, count).adjoint(), false)
    }

    /// The product with `T`, which is `inverse(I + D S) * D`. `D` has the taus on its diagonal, and `S` is the part of
    /// `adjoint(V) * V` above the diagonal. The adjoint of `T` has the conjugates and the part below.
    fn weights(self, projections: Matrices<'f>, is_adjoint: bool) -> Matrices<'f> {
        let taus = if is_adjoint { self.taus.adjoint() } else { self.taus.transposed() };
        let system = System { upper: !is_adjoint, unit_diagonal: true, ..System::default() };
        (taus * self.vectors.adjoint().dot(self.vectors)).solve(system, taus * projections)
    }
}

/// The order of the columns in a QR factorization with pivoting. Those whose `marks` are not zero go first.
pub fn column_order(b: &mut Builder, matrix: Value, marks: Option<Value>) -> Result<Value> {
    let rank = rank_of_matrices(b, matrix)?;
    let (real, mut sizes) = (Parts::split(b, matrix).real, shape::sizes(b, matrix));
    sizes.remove(rank - 2);
    let element = b.ty(real).element();
    let marks = match marks {
        Some(marks) => {
            ensure!(
                matches!(b.ty(marks).element(), Element::I32 | Element::I64),
                "the marks must be i32 or i64, not {}",
                b.ty(marks)
            );
            graph::convert(b, marks, element)
        }
        None => fill(b, Scalar::float(element, 0.0), &sizes)?,
    };
    decompose(b, &[marks, matrix], graph::ColumnOrder::state).map(|[order]| order)
}

/// The columns of each matrix in the order that [`column_order`] gave.
pub fn reorder_columns(b: &mut Builder, matrix: Value, order: Value) -> Result<Value> {
    let (rank, sizes) = (rank_of_matrices(b, matrix)?, shape::sizes(b, matrix));
    let positions = in_dimensions(b, order, &sizes, &Vec::from_iter((0..rank - 2).chain([rank - 1])))?;
    Ok(Parts::split(b, matrix).map(b, |b, part| Ok(Gather::along(b, part, positions, rank - 1)))?.join(b))
}

/// The reduced matrix with the reflectors below it, and the taus.
pub fn hessenberg(b: &mut Builder, matrix: Value) -> Result<[Value; 2]> {
    decompose(b, &[matrix], graph::Hessenberg::state)
}

/// The eigenvalues and eigenvectors of the Hermitian matrix whose lower or upper triangle is given.
pub fn eigh(b: &mut Builder, matrix: Value, is_lower: bool, vectors: bool) -> Result<[Value; 2]> {
    let matrix = if is_lower { matrix } else { adjoint(b, matrix)? };
    decompose(b, &[matrix], |inputs| graph::Eigh::state(inputs, vectors))
}

/// `U`, the singular values and `adjoint(V)`, as NumPy's `svd` gives them.
pub fn svd(b: &mut Builder, matrix: Value, vectors: bool, is_full: bool) -> Result<[Value; 3]> {
    let [values, u, v] = decompose(b, &[matrix], |inputs| graph::Svd::state(inputs, vectors, vectors && is_full))?;
    Ok([u, values, adjoint(b, v)?])
}

/// The eigenvalues, and the left and the right eigenvectors.
pub fn eig(b: &mut Builder, matrix: Value, left: bool, right: bool) -> Result<[Value; 3]> {
    decompose(b, &[matrix], |inputs| graph::Eig::state(inputs, left, right))
}

/// `T`, `Z` and the eigenvalues.
pub fn schur(b: &mut Builder, matrix: Value, vectors: bool) -> Result<[Value; 3]> {
    decompose(b, &[matrix], |inputs| graph::Schur::state(inputs, vectors))
}

/// The solution, and the row of the first pivot that is zero. Each of the three bands has an element for each row.
pub fn tridiagonal_solve(b: &mut Builder, bands: [Value; 3], rhs: Value, perturbed: bool) -> Result<[Value; 2]> {
    let element = b.ty(rhs).element();
    for band in bands {
        ensure!(b.ty(band).element() == element, "{} does not go with {}", b.ty(band), b.ty(rhs));
    }
    decompose(b, &[&bands[..], &[rhs]].concat(), |inputs| graph::TridiagonalSolve::state(inputs, perturbed))
}

/// The conjugate transpose.
pub fn adjoint(b: &mut Builder, matrices: Value) -> Result<Value> {
    rank_of_matrices(b, matrices)?;
    Ok(Parts::split(b, matrices).adjoint(b)?.join(b))
}
