//! Which routine of the runtime computes a factorization or solve that is too large to unroll, and with what words.

use terrace_core::{Affine, Builder, Context, Op, OpType, Value};
use terrace_dialects::graph::{Cholesky, Decomposition, Lu, Signature, TriangularSolve};
use terrace_dialects::{index, shape};

use super::{Algorithm, MAX_WORK, is_unrolled};
use crate::host::routines::{Library, Routine};

/// What a routine may lose of its scratch space to alignment. A safe bound: four cache lines.
const SLACK: i64 = 256;

pub(super) fn register(context: &mut Context) {
    context.attach(Cholesky::info(), Library(|op, b| cholesky(Cholesky::wrap(op), b)));
    context.attach(Lu::info(), Library(|op, b| lu(Lu::wrap(op), b)));
    context.attach(TriangularSolve::info(), Library(|op, b| solve(TriangularSolve::wrap(op), b)));
    Decomposition::OPS.iter().for_each(|info| context.attach(info(), Library(decomposition)));
}

fn cholesky(op: Cholesky, b: &mut Builder) -> Option<Routine> {
    let (name, [batch, rows, _]) = describe(op, b, "cholesky", op.matrix(b))?;
    let scratch = rows.clone() * 8 + SLACK;
    Some(Routine { name, scratch_bytes: index::mul(b, &batch, &scratch), parameters: vec![batch, rows, scratch] })
}

fn lu(op: Lu, b: &mut Builder) -> Option<Routine> {
    let (name, [batch, rows, columns]) = describe(op, b, "lu", op.matrix(b))?;
    let scratch = rows.clone() * 24 + SLACK;
    Some(Routine {
        name,
        scratch_bytes: index::mul(b, &batch, &scratch),
        parameters: vec![batch, rows, columns, scratch],
    })
}

fn solve(op: TriangularSolve, b: &mut Builder) -> Option<Routine> {
    let (name, sizes) = describe(op, b, "triangular_solve", op.rhs(b))?;
    let flags = [op.upper(b), op.transposed(b), op.unit_diagonal(b)].map(|flag| i64::from(flag).into());
    Some(Routine { name, parameters: [sizes, flags].concat(), scratch_bytes: 0.into() })
}

/// The routine brings its own scratch space.
fn decomposition(op: Op, b: &mut Builder) -> Option<Routine> {
    if is_unrolled(b, op) {
        return None;
    }
    let signature = Signature::of(b, op)?;
    let (sizes, width) = (shape::sizes(b, signature.matrices()), b.ty(signature.matrices()).element().bytes() as i64);
    let (batch, [rows, columns]) = sizes.split_last_chunk()?;
    let mut parameters = vec![index::product(b, batch), rows.clone(), columns.clone(), width.into()];
    parameters.extend(signature.flags.map(|flag| Affine::from(i64::from(flag))));
    for array in [b.operands(op), b.results(op)].concat() {
        let sizes = shape::sizes(b, array);
        parameters.push(index::product(b, &sizes[batch.len()..]) * b.ty(array).element().bytes() as i64);
    }
    Some(Routine { name: signature.algorithm(), parameters, scratch_bytes: 0.into() })
}

/// The routine's full name, and the numbers of matrices, rows and columns in an operand, if a call is worth making.
fn describe(op: impl Algorithm, b: &mut Builder, routine: &str, matrices: Value) -> Option<(String, [Affine; 3])> {
    let element = b.ty(matrices).element();
    if element.is_half() || op.work(b).is_some_and(|work| work <= MAX_WORK) {
        return None;
    }
    let sizes = shape::sizes(b, matrices);
    let (batch, [rows, columns]) = sizes.split_last_chunk()?;
    Some((format!("{routine}_{element}"), [index::product(b, batch), rows.clone(), columns.clone()]))
}
