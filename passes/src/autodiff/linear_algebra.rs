//! The derivatives of the factorizations and of the triangular solve. An element that an op does not read has none.

use terrace_core::{Affine, Builder, Context, Op, OpType, Result, Scalar, Value};
use terrace_dialects::graph::{
    self, Broadcast, Cholesky, Contract, Gather, Iota, Lu, Predicate, Select, Slice, Sort, Transpose, TriangularSolve,
    Update, float_like,
};
use terrace_dialects::{index, shape};

use super::sweep::{Unary, reshaped_like};
use super::{Derivative, Derivatives};
use crate::support::filled;

pub(super) fn register(context: &mut Context) {
    context.attach(Cholesky::info(), Derivative::of_unary::<Cholesky>());
    context.attach(Lu::info(), Derivative::of_unary::<Lu>());
    context.attach(TriangularSolve::info(), Derivative::new(solve_forward, solve_reverse));
}

impl Unary for Cholesky {
    /// `dL = L Φ(L⁻¹ dA L⁻ᵀ)`, where `Φ` is [`halved_lower`].
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value {
        let l = b.result(self);
        let mirrored = transposed(b, tangent);
        let symmetric = merged(b, Predicate::Ge, tangent, mirrored);
        let solved = solve_both_sides(b, Triangle::lower(l), symmetric, Triangle::lower(l).transposed());
        let halved = halved_lower(b, solved);
        let tangent = product(b, l, halved);
        part(b, Predicate::Ge, tangent)
    }

    /// `Ā = Φ(S + Sᵀ)`, where `S = L⁻ᵀ Φ(Lᵀ L̄) L⁻¹`.
    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value {
        let l = b.result(self);
        let (upper, cotangent) = (transposed(b, l), part(b, Predicate::Ge, cotangent));
        let projected = product(b, upper, cotangent);
        let halved = halved_lower(b, projected);
        let solved = solve_both_sides(b, Triangle::lower(l).transposed(), halved, Triangle::lower(l));
        let mirrored = transposed(b, solved);
        let symmetric = graph::Add::build(b, solved, mirrored);
        halved_lower(b, symmetric)
    }
}

/// `dX = A⁻¹ (dB - dA X)`.
fn solve_forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (op, x) = (TriangularSolve::wrap(op), b.result(op));
    let (a, mut rhs) = (Triangle::of(b, op), derivatives.get_or_zeros(b, op.rhs(b)));
    if let Some(tangent) = derivatives.get(a.matrix) {
        let read = part(b, a.elements_read(), tangent);
        let tangent = if a.transposed { transposed(b, read) } else { read };
        let change = product(b, tangent, x);
        rhs = graph::Sub::build(b, rhs, change);
    }
    derivatives.set(x, a.solve(b, rhs));
    Ok(())
}

/// `B̄ = A⁻ᵀ X̄` and `Ā = -B̄ Xᵀ`.
fn solve_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (op, x) = (TriangularSolve::wrap(op), b.result(op));
    let (a, cotangent) = (Triangle::of(b, op), derivatives.get_or_zeros(b, x));
    let solved = a.transposed().solve(b, cotangent);
    derivatives.accumulate(b, op.rhs(b), |_| solved);
    derivatives.accumulate(b, a.matrix, |b| {
        let (left, right) = if a.transposed { (x, solved) } else { (solved, x) };
        let right = transposed(b, right);
        let outer = product(b, left, right);
        let negated = graph::Neg::build(b, outer);
        part(b, a.elements_read(), negated)
    });
    Ok(())
}

impl Unary for Lu {
    /// `dL = L tril(F)` and `dU = triu(F) U`, where `F = L⁻¹ P dA U⁻¹` and `tril` leaves out the diagonal.
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value {
        let [l, u] = square_factors(b, self);
        let permuted = take_rows(b, tangent, self.permutation(b));
        let solved = solve_both_sides(b, l, permuted, u);
        let [lower, upper] = [Predicate::Gt, Predicate::Le].map(|side| part(b, side, solved));
        let (lower, upper) = (product(b, l.matrix, lower), product(b, upper, u.matrix));
        merged(b, Predicate::Gt, lower, upper)
    }

    /// `Ā = Pᵀ L⁻ᵀ (tril(Lᵀ L̄) + triu(Ū Uᵀ)) U⁻ᵀ`.
    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value {
        let [l, u] = square_factors(b, self);
        let [left, right] = [l, u].map(|factor| transposed(b, factor.matrix));
        let (lower, upper) = (product(b, left, cotangent), product(b, cotangent, right));
        let projected = merged(b, Predicate::Gt, lower, upper);
        let solved = solve_both_sides(b, l.transposed(), projected, u.transposed());
        let (permutation, last) = (self.permutation(b), b.ty(cotangent).rank() - 2);
        let rows = Iota::like(b, permutation, last);
        let inverse = Sort::by_first(b, &[permutation, rows], last, false)[1];
        take_rows(b, solved, inverse)
    }
}

/// `L` and `U`, each made square by the rest of an identity matrix.
fn square_factors(b: &mut Builder, op: Lu) -> [Triangle; 2] {
    let (factors, sizes) = (op.factors(b), shape::sizes(b, op.factors(b)));
    let (batch, [rows, columns]) = sizes.split_last_chunk().expect("the op was verified");
    let square = |side: &Affine| [batch, &[side.clone(), side.clone()]].concat();
    [(rows, false), (columns, true)].map(|(side, upper)| {
        let ones = filled(b, Scalar::int(b.ty(factors).element(), 1), &square(side));
        let (identity, origin) = (part(b, Predicate::Eq, ones), vec![0.into(); sizes.len()]);
        let placed = if rows == columns {
            reshaped_like(b, factors, identity)
        } else {
            let overlap = [rows, columns].map(|size| index::min(b, size, side));
            let window = Slice::window(b, factors, &origin, &[batch, &overlap].concat());
            Update::place(b, identity, window, &origin)
        };
        let matrix = merged(b, if upper { Predicate::Le } else { Predicate::Gt }, placed, identity);
        Triangle { matrix, upper, transposed: false, unit_diagonal: !upper }
    })
}

pub(super) fn take_rows(b: &mut Builder, matrices: Value, rows: Value) -> Value {
    let (sizes, last) = (shape::sizes(b, matrices), b.ty(rows).rank() - 1);
    let positions = Broadcast::build(b, rows, &sizes, Vec::from_iter(0..=last));
    Gather::along(b, matrices, positions, last)
}

/// A triangular matrix, as a solve takes it.
#[derive(Clone, Copy)]
struct Triangle {
    matrix: Value,
    upper: bool,
    transposed: bool,
    unit_diagonal: bool,
}

impl Triangle {
    fn of(b: &Builder, op: TriangularSolve) -> Self {
        Self {
            matrix: op.matrix(b),
            upper: op.upper(b),
            transposed: op.transposed(b),
            unit_diagonal: op.unit_diagonal(b),
        }
    }

    fn lower(matrix: Value) -> Self {
        Self { matrix, upper: false, transposed: false, unit_diagonal: false }
    }

    fn transposed(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// How the row of an element that is read compares with its column.
    fn elements_read(self) -> Predicate {
        match (self.upper, self.unit_diagonal) {
            (false, false) => Predicate::Ge,
            (false, true) => Predicate::Gt,
            (true, false) => Predicate::Le,
            (true, true) => Predicate::Lt,
        }
    }

    fn solve(self, b: &mut Builder, rhs: Value) -> Value {
        TriangularSolve::build(b, self.matrix, rhs, self.upper, self.transposed, self.unit_diagonal)
    }
}

/// `left⁻¹ middle right⁻¹`.
fn solve_both_sides(b: &mut Builder, left: Triangle, middle: Value, right: Triangle) -> Value {
    let half = left.solve(b, middle);
    let half = transposed(b, half);
    let whole = right.transposed().solve(b, half);
    transposed(b, whole)
}

fn transposed(b: &mut Builder, matrices: Value) -> Value {
    let rank = b.ty(matrices).rank();
    Transpose::build(b, matrices, Vec::from_iter((0..rank - 2).chain([rank - 1, rank - 2])))
}

fn product(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
    let rank = b.ty(lhs).rank();
    let batch = Vec::from_iter(0..rank - 2);
    Contract::build(b, lhs, rhs, batch.clone(), batch, [rank - 1], [rank - 2])
}

/// `inside` where the row so compares with the column, and `outside` elsewhere.
fn merged(b: &mut Builder, side: Predicate, inside: Value, outside: Value) -> Value {
    let rank = b.ty(inside).rank();
    let [rows, columns] = [rank - 2, rank - 1].map(|dimension| Iota::like(b, inside, dimension));
    let mask = graph::Compare::build(b, rows, columns, side);
    Select::build(b, mask, inside, outside)
}

/// As [`merged`], with zeros outside.
fn part(b: &mut Builder, side: Predicate, matrices: Value) -> Value {
    let zeros = float_like(b, matrices, 0.0);
    merged(b, side, matrices, zeros)
}

/// The lower triangle, with half of the diagonal.
fn halved_lower(b: &mut Builder, matrices: Value) -> Value {
    let (half, lower) = (float_like(b, matrices, 0.5), part(b, Predicate::Gt, matrices));
    let halved = graph::Mul::build(b, matrices, half);
    merged(b, Predicate::Eq, halved, lower)
}
