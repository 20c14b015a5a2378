//! Factorizations of matrices, and the solve that uses their factors.
//!
//! The last two dimensions hold a matrix, and any before them are a batch. `f16` and `bf16` compute in `f32` and round
//! once, at the end. As in a contraction, the terms of the sums may be regrouped.

use std::ops::{Index, IndexMut};

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{
    Behavior, Body, Builder, Datum, Element, Machine, Result, Scalar, Tensor, Type, Value, check_room, ensure, ops,
};

use super::{Function, one, one_type};
use crate::index;
use crate::shape::{self, Size};

const MATRICES: Constraint = Constraint::new("a tensor of floats of rank 2 or more", |ty| {
    ty.is_tensor() && ty.element().is_float() && ty.rank() > 1
});

ops! {
    /// The lower triangular `L` for which `L * transpose(L)` is a symmetric matrix, of which only the lower triangle is
    /// read. If that is not positive definite, the lower triangle of `L` is all NaN. Leading dimensions are a batch.
    Cholesky("graph.cholesky") {
        operands { matrix: one(MATRICES) }
        infers { result: one(MATRICES) }
        traits { PURE, SAME_SHAPE }
        syntax "$matrix$attrs : $type(result)"
    }

    /// Factors a matrix of any shape as `L * U`, after reordering its rows by partial pivoting. Leading dimensions are
    /// a batch. The results are the *factors*, with `U` on and above the diagonal and `L` below it, without its
    /// diagonal of ones; the *pivots*, where step `k` swapped row `k` with row `pivots[k]`; and the *permutation*,
    /// where row `i` of `L * U` is row `permutation[i]` of the matrix. Both count from 0, in `i64`. A singular matrix
    /// leaves a zero on the diagonal.
    Lu("graph.lu") {
        operands { matrix: one(MATRICES) }
        infers { results: many(TENSOR) }
        traits { PURE }
        syntax "$matrix$attrs : $type(matrix)"
    }

    /// The `X` for which `A * X` is `rhs`. `A` is the lower triangle of the matrix, or the `upper` one, and is then
    /// `transposed` if that is asked for. With `unit_diagonal`, ones stand in for its diagonal. The rest of the matrix
    /// is not read. Leading dimensions are a batch, which the operands share.
    TriangularSolve("graph.triangular_solve") {
        operands { matrix: one(MATRICES), rhs: one(MATRICES) }
        attributes { upper: bool, transposed: bool, unit_diagonal: bool }
        infers { result: one(MATRICES) }
        traits { PURE }
        syntax "$matrix, $rhs$( upper$upper)?$( transposed$transposed)?$( unit_diagonal$unit_diagonal)?$attrs : \
                $type(matrix), $type(rhs)"
    }
}

fn is_square<T: PartialEq>(shape: &[T]) -> bool {
    shape[shape.len() - 2] == shape[shape.len() - 1]
}

/// Whether a matrix is square, and has the batch and the rows of a right-hand side.
fn is_system<T: PartialEq>(matrix: &[T], rhs: &[T]) -> bool {
    is_square(matrix) && matrix[..matrix.len() - 1] == rhs[..rhs.len() - 1]
}

impl Behavior for Cholesky {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.matrix(body));
        ensure!(is_square(ty.shape()), "the matrix is not square: {ty}");
        one_type(ty)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let input = machine.get(self.matrix(body)).tensor();
        ensure!(is_square(input.shape()), "the matrix is not square: {:?}", input.shape());
        one(Matrix::stack(input, Matrix::each(input)?.map(Matrix::cholesky))?)
    }
}

impl Lu {
    /// `L` and `U`, in one tensor.
    pub fn factors(self, body: &Body) -> Value {
        body.results(self.op())[0]
    }

    /// The row that each step swapped its own with.
    pub fn pivots(self, body: &Body) -> Value {
        body.results(self.op())[1]
    }

    /// The row of the matrix that each row of `L * U` is.
    pub fn permutation(self, body: &Body) -> Value {
        body.results(self.op())[2]
    }
}

impl Behavior for Lu {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = body.ty(self.matrix(body));
        let [batch @ .., rows, columns] = ty.shape() else { unreachable!("the operand holds matrices") };
        let steps = rows.get().zip(columns.get()).map(|(rows, columns)| rows.min(columns));
        let lists = [steps.into(), *rows].map(|length| Type::tensor([batch, &[length]].concat(), Element::I64));
        Ok(Some(vec![ty, lists[0], lists[1]]))
    }

    fn result_size(self, b: &mut Builder, result: Value, dimension: usize) -> Size {
        let matrix = self.matrix(b);
        if result != self.pivots(b) || dimension + 2 < b.ty(matrix).rank() {
            return Size::SameAs(matrix, dimension);
        }
        let [rows, columns] = [dimension, dimension + 1].map(|d| shape::size(b, matrix, d));
        Size::Is(if rows == columns { rows } else { index::min(b, &rows, &columns) })
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let input = machine.get(self.matrix(body)).tensor();
        let [batch @ .., rows, columns] = input.shape() else { unreachable!("the operand holds matrices") };
        let (factors, (pivots, permutations)): (Vec<_>, (Vec<_>, Vec<_>)) =
            Matrix::each(input)?.map(Matrix::lu).unzip();
        let lists = |lists: Vec<Vec<usize>>, length: i64| {
            let positions = lists.into_iter().flatten().map(|row| Scalar::int(Element::I64, row as i64));
            Tensor::from_elements(Element::I64, &[batch, &[length]].concat(), positions)
        };
        let results = [Matrix::stack(input, factors)?, lists(pivots, *rows.min(columns))?, lists(permutations, *rows)?];
        Ok(results.map(Datum::from).into())
    }
}

impl TriangularSolve {
    /// Whether `A` is upper triangular, so that the last row is solved first.
    pub fn runs_backward(self, body: &Body) -> bool {
        self.upper(body) != self.transposed(body)
    }
}

impl Behavior for TriangularSolve {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (matrix, rhs) = (body.ty(self.matrix(body)), body.ty(self.rhs(body)));
        ensure!(
            is_system(matrix.shape(), rhs.shape()) && matrix.element() == rhs.element(),
            "{matrix} is not a square matrix for the rows of {rhs}"
        );
        one_type(rhs)
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        Size::SameAs(self.rhs(b), dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let [matrix, rhs] = [self.matrix(body), self.rhs(body)].map(|operand| machine.get(operand).tensor());
        ensure!(
            is_system(matrix.shape(), rhs.shape()),
            "the operands' shapes do not match: {:?} and {:?}",
            matrix.shape(),
            rhs.shape()
        );
        let solve = |(a, mut x): (Matrix, Matrix)| {
            let entry = |i: usize, k: usize| if self.transposed(body) { a[(k, i)] } else { a[(i, k)] };
            let order: Vec<_> =
                if self.runs_backward(body) { (0..x.rows).rev().collect() } else { (0..x.rows).collect() };
            for (step, &i) in order.iter().enumerate() {
                for j in 0..x.columns {
                    let rest =
                        order[..step].iter().fold(x[(i, j)], |rest, &k| less_product(rest, entry(i, k), x[(k, j)]));
                    x[(i, j)] = if self.unit_diagonal(body) { rest } else { apply(Function::Div, [rest, entry(i, i)]) };
                }
            }
            x
        };
        one(Matrix::stack(rhs, Matrix::each(matrix)?.zip(Matrix::each(rhs)?).map(solve))?)
    }
}

fn apply<const N: usize>(function: Function, operands: [Scalar; N]) -> Scalar {
    function.evaluate(&operands, operands[0].element())
}

/// `rest - x * y`.
fn less_product(rest: Scalar, x: Scalar, y: Scalar) -> Scalar {
    apply(Function::Sub, [rest, apply(Function::Mul, [x, y])])
}

/// One matrix of a batch, in the type that it is computed in.
struct Matrix {
    rows: usize,
    columns: usize,
    elements: Vec<Scalar>,
}

impl Matrix {
    /// The matrices of a batch. There are none if they would have no rows, since no result has an element then.
    fn each(batch: &Tensor) -> Result<impl Iterator<Item = Self>> {
        let [outer @ .., rows, columns] = batch.shape() else { unreachable!("the operand holds matrices") };
        let count = if *rows == 0 { 0 } else { outer.iter().product::<i64>() as usize };
        let (rows, columns) = (*rows as usize, *columns as usize);
        let wide = super::accumulator_for(batch.element());
        check_room(count * rows * columns.max(1), 2 * size_of::<Scalar>())?;
        Ok((0..count).map(move |position| {
            let span = position * rows * columns..(position + 1) * rows * columns;
            Self { rows, columns, elements: span.map(|at| Scalar::float(wide, batch.get(at).to_f64())).collect() }
        }))
    }

    /// A batch of the same type as another.
    fn stack(like: &Tensor, matrices: impl IntoIterator<Item = Self>) -> Result<Tensor> {
        let elements = matrices.into_iter().flat_map(|matrix| matrix.elements);
        Tensor::from_elements(like.element(), like.shape(), elements.map(|x| Scalar::float(like.element(), x.to_f64())))
    }

    fn cholesky(mut self) -> Self {
        let (n, element) = (self.rows, self.elements[0].element());
        for j in 0..n {
            for i in j..n {
                let rest = (0..j).fold(self[(i, j)], |rest, k| less_product(rest, self[(i, k)], self[(j, k)]));
                self[(i, j)] =
                    if i == j { apply(Function::Sqrt, [rest]) } else { apply(Function::Div, [rest, self[(j, j)]]) };
            }
        }
        let is_definite = (0..n).all(|j| self[(j, j)].to_f64() > 0.0);
        for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
            if j > i || !is_definite {
                self[(i, j)] = Scalar::float(element, if j > i { 0.0 } else { f64::NAN });
            }
        }
        self
    }

    /// The factors, the pivots and the permutation.
    fn lu(mut self) -> (Self, (Vec<usize>, Vec<usize>)) {
        let (mut pivots, mut permutation) = (Vec::new(), Vec::from_iter(0..self.rows));
        for k in 0..self.rows.min(self.columns) {
            // The first of the largest wins, and NaN never does.
            let candidates = (k..self.rows).map(|i| (i, self[(i, k)].to_f64().abs()));
            let (pivot, _) = candidates.fold((k, -1.0), |best, next| if next.1 > best.1 { next } else { best });
            (0..self.columns).for_each(|j| self.elements.swap(k * self.columns + j, pivot * self.columns + j));
            permutation.swap(k, pivot);
            pivots.push(pivot);
            for i in k + 1..self.rows {
                if self[(k, k)].to_f64() != 0.0 {
                    self[(i, k)] = apply(Function::Div, [self[(i, k)], self[(k, k)]]);
                }
                for j in k + 1..self.columns {
                    self[(i, j)] = less_product(self[(i, j)], self[(i, k)], self[(k, j)]);
                }
            }
        }
        (self, (pivots, permutation))
    }
}

impl Index<(usize, usize)> for Matrix {
    type Output = Scalar;

    fn index(&self, (row, column): (usize, usize)) -> &Scalar {
        &self.elements[row * self.columns + column]
    }
}

impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Scalar {
        &mut self.elements[row * self.columns + column]
    }
}
