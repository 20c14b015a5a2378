//! The rules for factorizations and solves, as ops and as the LAPACK routines that JAX calls on a CPU.

use terrace_core::{Affine, Builder, Dim, Element, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::tensors::{cast, make, make_all, transpose};
use terrace_dialects::graph::{self, Function, Iota, Reduce};
use terrace_dialects::shape;

use super::convert::rules;
use super::custom_calls::{inputs, setting};
use crate::ops::{self as hlo, CustomCall, Transposition};

rules! {
    hlo::Cholesky => |op, b| cholesky(b, op.a(b), op.lower(b).is_some_and(|lower| lower.0)),
    hlo::TriangularSolve => |op, b| {
        let system = System {
            from_left: op.left_side(b).0,
            upper: !op.lower(b).0,
            transposed: op.transpose_a(b) != Transposition::None,
            unit_diagonal: op.unit_diagonal(b).0,
        };
        system.solve(b, op.a(b), op.b(b))
    },
}

fn rank_of_matrices(b: &Builder, tensor: Value) -> Result<usize> {
    let ty = b.ty(tensor);
    ensure!(ty.rank() >= 2 && ty.element().is_float(), "{ty} does not hold matrices of floats");
    Ok(ty.rank())
}

fn transpose_if(b: &mut Builder, wanted: bool, matrices: Value) -> Result<Value> {
    let rank = rank_of_matrices(b, matrices)?;
    let last = if wanted { [rank - 1, rank - 2] } else { [rank - 2, rank - 1] };
    transpose(b, matrices, &Vec::from_iter((0..rank - 2).chain(last)))
}

/// The size that some dimensions must share, which is static if any of them is.
fn shared(sizes: &[Dim]) -> Dim {
    sizes.iter().find_map(|size| size.get()).into()
}

/// Matrices under a type whose last two sizes are alike.
fn square(b: &mut Builder, matrices: Value) -> Result<Value> {
    let (batch, sides) = b.ty(matrices).shape().split_at(rank_of_matrices(b, matrices)? - 2);
    cast(b, matrices, &[batch, &[shared(sides); 2]].concat())
}

fn cholesky(b: &mut Builder, matrix: Value, is_lower: bool) -> Result<Value> {
    let matrix = square(b, matrix)?;
    let matrix = transpose_if(b, !is_lower, matrix)?;
    let factor = make(b, graph::Cholesky::state(matrix))?;
    transpose_if(b, !is_lower, factor)
}

struct System {
    from_left: bool,
    upper: bool,
    transposed: bool,
    unit_diagonal: bool,
}

impl System {
    /// Solving from the right is solving the transposed system from the left.
    fn solve(self, b: &mut Builder, matrix: Value, rhs: Value) -> Result<Value> {
        let (matrix, rhs) = (square(b, matrix)?, transpose_if(b, !self.from_left, rhs)?);
        let ([known, given], last) = ([matrix, rhs].map(|operand| b.ty(operand).shape()), b.ty(rhs).rank() - 1);
        ensure!(known.len() == given.len(), "the operands differ in rank");
        let outer: Vec<_> = (0..last).map(|d| shared(&[known[d], given[d]])).collect();
        let matrix = cast(b, matrix, &[&outer[..], &[outer[last - 1]]].concat())?;
        let rhs = cast(b, rhs, &[&outer[..], &[given[last]]].concat())?;
        let transposed = self.transposed == self.from_left;
        let solution = make(b, graph::TriangularSolve::state(matrix, rhs, self.upper, transposed, self.unit_diagonal))?;
        transpose_if(b, !self.from_left, solution)
    }
}

/// Whether one of LAPACK's options is the first of its letters.
fn is_first(b: &Builder, op: CustomCall, name: &str, letters: &str) -> Result<bool> {
    let given = setting(b, op, name)?;
    let Some(position) = letters.bytes().position(|letter| i64::from(letter) == given) else {
        bail!("`{name}` must be the code of one of the letters {letters}");
    };
    Ok(position == 0)
}

/// The row and the column of each element of some matrices.
fn coordinates(b: &mut Builder, matrices: Value) -> [Value; 2] {
    let rank = b.ty(matrices).rank();
    [rank - 2, rank - 1].map(|dimension| Iota::like(b, matrices, dimension))
}

/// LAPACK's `info`: the first position on each diagonal, counted from 1, where `failed` is true, or else 0.
fn info(b: &mut Builder, failed: Value) -> Value {
    let ([rows, columns], rank) = (coordinates(b, failed), b.ty(failed).rank());
    let none = Scalar::highest(Element::I32);
    let candidates = formula(b, [failed, rows, columns], |[failed, row, column]| {
        (row + 1).convert(Element::I32).unless(!(failed & row.eq(column)), none.to_i64())
    });
    let start = b.constant(none);
    let first = Reduce::with(b, Function::Min, candidates, start, vec![rank - 2, rank - 1]);
    formula(b, [first], |[first]| first.unless(first.eq(none.to_i64()), 0))
}

/// The other triangle stays as it was. A failure is always put down to the first pivot.
pub(super) fn potrf(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let ([matrix], is_lower) = (inputs(b, op)?, is_first(b, op, "uplo", "LU")?);
    let matrix = square(b, matrix)?;
    let factor = cholesky(b, matrix, is_lower)?;
    let [rows, columns] = coordinates(b, factor);
    let result = formula(b, [factor, matrix, rows, columns], |[factor, old, row, column]| {
        factor.unless(if is_lower { row.lt(column) } else { row.gt(column) }, old)
    });
    let mut sizes = shape::sizes(b, factor);
    sizes.iter_mut().rev().take(2).for_each(|size| *size = terrace_dialects::index::min(b, size, &1.into()));
    let corner = graph::Slice::window(b, factor, &vec![Affine::from(0); sizes.len()], &sizes);
    let failed = formula(b, [corner], |[x]| x.nan());
    Ok(vec![result, info(b, failed)])
}

pub(super) fn getrf(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [matrix] = inputs(b, op)?;
    let results = make_all(b, graph::Lu::state(matrix))?;
    let pivots = formula(b, [results[1]], |[row]| (row + 1).convert(Element::I32));
    let is_zero = formula(b, [results[0]], |[x]| x.eq(0.0));
    Ok(vec![results[0], pivots, info(b, is_zero)])
}

pub(super) fn trsm(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let system = System {
        from_left: is_first(b, op, "side", "LR")?,
        upper: is_first(b, op, "uplo", "UL")?,
        transposed: !is_first(b, op, "trans_x", "NTC")?,
        unit_diagonal: is_first(b, op, "diag", "UN")?,
    };
    let [matrix, rhs] = inputs(b, op)?;
    Ok(vec![system.solve(b, matrix, rhs)?])
}
