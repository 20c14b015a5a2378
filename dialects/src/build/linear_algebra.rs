//! Cholesky and LU factorizations and triangular solves, of real or complex matrices. Leading dimensions are a batch.
//!
//! A complex matrix is *embedded* in a real one of twice the size, in which `a + bi` is the block `[[a, -b], [b, a]]`. The
//! Cholesky factor of the embedding is the embedding of the factor, and a triangle with a real diagonal stays a triangle.

use terrace_core::{Builder, Dim, Result, Value, ensure};

use super::complex::Parts;
use super::decompositions::decompose;
use super::matrices::{algebra, rank_of_matrices, transposed};
use super::tensors::{at, cast, make, make_all, merge, regroup, stack};
use crate::graph::{self, Predicate};
use crate::shape;

/// The size that some dimensions must share, which is static if any of them is.
fn shared(sizes: &[Dim]) -> Dim {
    sizes.iter().find_map(|size| size.get()).into()
}

/// Matrices under a type whose last two sizes are alike.
pub fn square(b: &mut Builder, matrices: Value) -> Result<Value> {
    let (batch, sides) = b.ty(matrices).shape().split_at(rank_of_matrices(b, matrices)? - 2);
    cast(b, matrices, &[batch, &[shared(sides); 2]].concat())
}

/// Transposes matrices, if that is wanted.
pub fn transpose_if(b: &mut Builder, wanted: bool, matrices: Value) -> Result<Value> {
    if wanted { transposed(b, matrices) } else { rank_of_matrices(b, matrices).map(|_| matrices) }
}

/// The lower `L` for which the matrix is `L * adjoint(L)`, or the upper `U` for which it is `adjoint(U) * U`. Only that
/// triangle of the matrix is read. See `graph.cholesky`.
pub fn cholesky(b: &mut Builder, matrix: Value, is_lower: bool) -> Result<Value> {
    let matrix = square(b, matrix)?;
    let matrix = transpose_if(b, !is_lower, matrix)?;
    let parts = Parts::split(b, matrix);
    let factor = if parts.imag.is_none() {
        make(b, graph::Cholesky::state(matrix))?
    } else {
        let embedded = embed(b, parts, Predicate::Gt)?;
        let factor = make(b, graph::Cholesky::state(embedded))?;
        let rank = b.ty(factor).rank();
        let [first_columns, _] = deinterleave(b, factor, rank - 1, matrix)?;
        let [real, imag] = deinterleave(b, first_columns, rank - 2, matrix)?;
        let exact = algebra(b, |a| a.matrices(real).with_imag(a.matrices(imag).part(Predicate::Gt)).parts)?;
        exact.join(b)
    };
    transpose_if(b, !is_lower, factor)
}

/// The factors, the pivots and the permutation. See `graph.lu`.
pub fn lu(b: &mut Builder, matrix: Value) -> Result<[Value; 3]> {
    rank_of_matrices(b, matrix)?;
    if b.ty(matrix).element().is_complex() {
        return decompose(b, &[matrix], graph::ComplexLu::state);
    }
    let results = make_all(b, graph::Lu::state(matrix))?;
    Ok([results[0], results[1], results[2]])
}

/// How a triangular system is made from a matrix. The default is `A * X = rhs`, with the lower triangle as `A`.
#[derive(Clone, Copy, Debug, Default)]
pub struct System {
    /// Whether the system is `X * A = rhs`.
    pub from_right: bool,
    /// Whether the upper triangle is read.
    pub upper: bool,
    /// Whether `A` is the transpose of the triangle.
    pub transposed: bool,
    /// Whether `A` is also conjugated.
    pub conjugated: bool,
    /// Whether ones stand in for the diagonal.
    pub unit_diagonal: bool,
}

impl System {
    /// The solution `X`.
    pub fn solve(self, b: &mut Builder, matrix: Value, rhs: Value) -> Result<Value> {
        let [matrix, rhs] = [matrix, rhs].map(|operand| Parts::split(b, operand));
        Ok(self.solve_parts(b, matrix, rhs)?.join(b))
    }

    /// Solving from the right is solving the transposed system from the left.
    pub(super) fn solve_parts(self, b: &mut Builder, matrix: Parts, rhs: Parts) -> Result<Parts> {
        let (matrix, rhs) = (matrix.map(b, square)?, rhs.map(b, |b, part| transpose_if(b, self.from_right, part))?);
        let [known, given] = [matrix, rhs].map(|operand| b.ty(operand.real).shape());
        ensure!(known.len() == given.len(), "the operands differ in rank");
        let last = given.len() - 1;
        let outer: Vec<_> = (0..last).map(|d| shared(&[known[d], given[d]])).collect();
        let matrix = matrix.map(b, |b, part| cast(b, part, &[&outer[..], &[outer[last - 1]]].concat()))?;
        let rhs = rhs.map(b, |b, part| cast(b, part, &[&outer[..], &[given[last]]].concat()))?;

        let from_left = Self { from_right: false, transposed: self.transposed != self.from_right, ..self };
        let solution = match matrix.imag {
            None => rhs.map(b, |b, part| from_left.solve_real(b, matrix.real, part))?,
            Some(_) => from_left.solve_complex(b, matrix, rhs)?,
        };
        solution.map(b, |b, part| transpose_if(b, self.from_right, part))
    }

    fn solve_real(self, b: &mut Builder, matrix: Value, rhs: Value) -> Result<Value> {
        make(b, graph::TriangularSolve::state(matrix, rhs, self.upper, self.transposed, self.unit_diagonal))
    }

    /// Each equation is first multiplied by a number of about unit size that makes its diagonal element real.
    fn solve_complex(self, b: &mut Builder, matrix: Parts, rhs: Parts) -> Result<Parts> {
        let upper = self.upper != self.transposed;
        let (matrix, rhs) = algebra(b, |algebra| {
            let (a, rhs) = (algebra.matrices(matrix), algebra.matrices(rhs));
            let a = if self.transposed { a.transposed() } else { a };
            let a = if self.conjugated { a.conj() } else { a };
            if self.unit_diagonal {
                return (a.parts, rhs.parts);
            }
            // Masking first keeps what is not read out of the derivatives.
            let a = a.part(if upper { Predicate::Le } else { Predicate::Ge });
            let diagonal = a.diagonal().transposed();
            let size = diagonal.largest_part();
            let phase = diagonal.conj() * size.reciprocal() + size.map(|size| size.eq(0.0).convert(size.element()));
            ((a * phase).parts, (rhs * phase).parts)
        })?;
        let embedded = embed(b, matrix, if upper { Predicate::Lt } else { Predicate::Gt })?;
        let (rows, imag) = (b.ty(embedded).rank() - 2, rhs.imag_or_zero(b));
        let stacked = interleave(b, [rhs.real, imag], rows)?;
        let solved = Self { upper, unit_diagonal: self.unit_diagonal, ..Self::default() }.solve_parts(
            b,
            embedded.into(),
            stacked.into(),
        )?;
        let [real, imag] = deinterleave(b, solved.real, rows, rhs.real)?;
        Ok(Parts::new(real, imag))
    }
}

/// Embeds the triangle in which the row so compares with the column, and the real part of the diagonal.
fn embed(b: &mut Builder, matrix: Parts, triangle: Predicate) -> Result<Value> {
    let [imag, negated] = algebra(b, |algebra| {
        let imag = algebra.matrices(matrix).imag().part(triangle);
        [imag, -imag].map(|it| it.parts.real)
    })?;
    let rank = b.ty(imag).rank();
    let rows = [interleave(b, [matrix.real, negated], rank - 1)?, interleave(b, [imag, matrix.real], rank - 1)?];
    interleave(b, rows, rank - 2)
}

/// Takes the positions along an axis from two tensors in turn.
fn interleave(b: &mut Builder, halves: [Value; 2], axis: usize) -> Result<Value> {
    let stacked = stack(b, &halves, axis + 1)?;
    merge(b, stacked, axis..axis + 2)
}

/// Undoes [`interleave`]. The halves are as long along the axis as `like` is.
fn deinterleave(b: &mut Builder, tensor: Value, axis: usize, like: Value) -> Result<[Value; 2]> {
    let length = shape::size(b, like, axis);
    let pairs = regroup(b, tensor, axis..axis + 1, &[length, 2.into()])?;
    Ok([at(b, pairs, axis + 1, 0)?, at(b, pairs, axis + 1, 1)?])
}
