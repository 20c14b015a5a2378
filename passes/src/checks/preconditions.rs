//! What each built-in op on tensors requires of its operands at run time.

use terrace_core::{Affine, Context, Op, OpType, Result, Type};
use terrace_dialects::graph::{
    ArgSort, Broadcast, Cholesky, Concatenate, Contract, Convolution, Decomposition, Extract, Fft, Gather, Insert,
    Iota, Pad, Predicate, Reduce, ReduceWindow, Reshape, Scatter, Signature, Slice, Sort, TriangularSolve, Update,
};
use terrace_dialects::index;
use terrace_dialects::shape::{other_dimensions, pick};
use terrace_dialects::structured::{Empty, Generate, Resize};

use super::checker::{SHAPES_DIFFER, TOO_MANY_ELEMENTS};
use super::{Checker, generate};

/// An interface: states, through a [`Checker`], what an op needs in order not to fail. An elementwise op without it
/// needs operands of one shape.
#[derive(Clone, Copy)]
pub struct Preconditions(pub fn(Op, &mut Checker) -> Result<()>);

pub(super) fn register(context: &mut Context) {
    macro_rules! attach {
        ($($op:ty => $require:expr,)*) => {
            $(context.attach(<$op>::info(), Preconditions(|op, checker| $require(<$op>::wrap(op), checker)));)*
        };
    }
    attach! {
        Iota => valid_results,
        Empty => valid_results,
        Resize => valid_results,
        Convolution => valid_results,
        Generate => valid_results,
        Broadcast => broadcast,
        Reshape => reshape,
        Pad => pad,
        Concatenate => concatenate,
        Slice => slice,
        Update => update,
        Extract => extract,
        Insert => insert,
        Gather => gather,
        Scatter => scatter,
        Reduce => alike,
        ReduceWindow => alike,
        Sort => alike,
        ArgSort => arg_sort,
        Cholesky => cholesky,
        TriangularSolve => triangular_solve,
        Contract => contract,
        Fft => fft,
    }
    Decomposition::OPS.iter().for_each(|info| context.attach(info(), Preconditions(decomposition)));
}

/// For an op whose results may be larger than its operands.
fn valid_results(op: impl OpType, checker: &mut Checker) -> Result<()> {
    let results = checker.body().results(op.into()).to_vec();
    results.into_iter().try_for_each(|result| checker.require_valid_shape(result))
}

fn broadcast(op: Broadcast, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    let (input, sizes) = (op.input(body), op.sizes(body));
    for (d, (&from, to)) in body.ty(input).shape().iter().zip(op.dimensions(body)).enumerate() {
        if from != 1 {
            let from = checker.size(input, d);
            checker.require_equal(&[from], &sizes[to..=to], "cannot broadcast a dynamic dimension to another size")?;
        }
    }
    valid_results(op, checker)
}

fn reshape(op: Reshape, checker: &mut Checker) -> Result<()> {
    checker.require_same_count(op.input(checker.body()), op.result(checker.body()))
}

fn pad(op: Pad, checker: &mut Checker) -> Result<()> {
    let (sizes, interior) = (checker.sizes(op.input(checker.body())), op.interior(checker.body()));
    // This keeps the padded size from overflowing.
    let bounded = |(size, gap): (Affine, i64)| (size, Predicate::Le, (2 * Type::MAX_ELEMENTS / (gap + 1)).into());
    checker.require(sizes.into_iter().zip(interior).filter(|&(_, gap)| gap > 0).map(bounded), TOO_MANY_ELEMENTS)?;
    valid_results(op, checker)
}

fn concatenate(op: Concatenate, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    let (inputs, shared) = (op.inputs(body), other_dimensions(&[op.dimension(body)], body.ty(op.result(body)).rank()));
    let first = pick(&checker.sizes(inputs[0]), &shared);
    for &input in &inputs[1..] {
        let sizes = pick(&checker.sizes(input), &shared);
        checker.require_equal(&first, &sizes, SHAPES_DIFFER)?;
    }
    valid_results(op, checker)
}

/// Requires the window of a slice or an update to lie in the op's first operand. A clamped one is moved inside, and is
/// then clamped no more.
fn place_window(op: Op, counts: &[Affine], strides: &[i64], clamped: bool, checker: &mut Checker) -> Result<()> {
    let whole = checker.body().operands(op)[0];
    let mut offsets = checker.body().index_list(op, 0);
    for (d, offset) in offsets.iter_mut().enumerate() {
        let size = checker.size(whole, d);
        if !clamped {
            checker.require_window(offset, &counts[d], strides[d], &size)?;
            continue;
        }
        checker.require_window(&0.into(), &counts[d], strides[d], &size)?;
        let last = size - checker.extent(&counts[d], strides[d]);
        let in_range = [(0.into(), Predicate::Le, offset.clone()), (offset.clone(), Predicate::Le, last.clone())];
        if !checker.doubtful(in_range).is_empty() {
            let (position, last) = (checker.normalize(offset), checker.normalize(&last));
            *offset = index::clamp(&mut checker.builder(), &position, &last);
        }
    }
    if clamped {
        let b = &mut checker.builder();
        let plain = match b.cast::<Update>(op) {
            Some(update) => Update::state(whole, update.window(b), &offsets, strides, false),
            None => Slice::state(whole, &offsets, counts, strides, false),
        };
        let plain = plain.with_attributes(b.extra_attributes(op));
        b.mutate(op, plain);
    }
    Ok(())
}

fn slice(op: Slice, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    place_window(op.op(), &op.sizes(body), &op.strides(body), op.clamped(body), checker)
}

fn update(op: Update, checker: &mut Checker) -> Result<()> {
    let counts = checker.sizes(op.window(checker.body()));
    place_window(op.op(), &counts, &op.strides(checker.body()), op.clamped(checker.body()), checker)
}

fn extract(op: Extract, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    match generate::Access::of(body, op) {
        Some(access) => access.require_inside(checker),
        None => checker.require_inside(op.input(body), &op.index(body)),
    }
}

fn insert(op: Insert, checker: &mut Checker) -> Result<()> {
    checker.require_inside(op.target(checker.body()), &op.index(checker.body()))
}

fn gather(op: Gather, checker: &mut Checker) -> Result<()> {
    checker.require_same_shape(&op.indices(checker.body()))?;
    let sizes = checker.sizes(op.input(checker.body()));
    for (count, size) in op.sizes(checker.body()).iter().zip(&sizes) {
        checker.require_window(&0.into(), count, 1, size)?;
    }
    valid_results(op, checker)
}

fn scatter(op: Scatter, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    let (targets, indices, updates) = (op.targets(body), op.indices(body), op.updates(body));
    [&targets, &indices, &updates].into_iter().try_for_each(|group| checker.require_same_shape(group))?;
    let (batch, updated) = (checker.sizes(indices[0]), checker.sizes(updates[0]));
    checker.require_equal(&batch, &updated[..batch.len()], SHAPES_DIFFER)
}

/// The initial values of a reduction are scalars, which have no shape to compare.
fn alike(op: impl OpType, checker: &mut Checker) -> Result<()> {
    let operands = checker.body().operands(op.into()).to_vec();
    checker.require_same_shape(&operands)
}

fn arg_sort(op: ArgSort, checker: &mut Checker) -> Result<()> {
    let (keys, count) = (op.keys(checker.body()), op.count(checker.body()));
    let length = checker.size(keys, checker.body().ty(keys).rank() - 1);
    checker.require_window(&0.into(), &count[0], 1, &length)?;
    valid_results(op, checker)
}

fn contract(op: Contract, checker: &mut Checker) -> Result<()> {
    let body = checker.body();
    let (lhs, rhs, (lhs_paired, rhs_paired)) = (op.lhs(body), op.rhs(body), op.paired_dimensions(body));
    let (lhs, rhs) = (pick(&checker.sizes(lhs), &lhs_paired), pick(&checker.sizes(rhs), &rhs_paired));
    checker.require_equal(&lhs, &rhs, "the operands' shapes do not match")?;
    valid_results(op, checker)
}

fn fft(op: Fft, checker: &mut Checker) -> Result<()> {
    let parts = op.parts(checker.body());
    checker.require_same_shape(&parts)?;
    if let Some(length) = op.length(checker.body()).pop() {
        let given = checker.size(parts[0], op.dimension(checker.body()));
        let half = Fft::half_length(&mut checker.builder(), &length);
        let conditions = [(0.into(), Predicate::Le, length), (given, Predicate::Eq, half)];
        checker.require(conditions, "the operands are not half a spectrum of that length")?;
    }
    if op.half(checker.body()) { valid_results(op, checker) } else { Ok(()) }
}

fn cholesky(op: Cholesky, checker: &mut Checker) -> Result<()> {
    let sizes = checker.sizes(op.matrix(checker.body()));
    let (rows, columns) = sizes[sizes.len() - 2..].split_at(1);
    checker.require_equal(rows, columns, "the matrix is not square")
}

fn decomposition(op: Op, checker: &mut Checker) -> Result<()> {
    let signature = Signature::of(checker.body(), op).expect("the op is a decomposition");
    let (operands, results) = (checker.body().operands(op).to_vec(), checker.body().results(op).to_vec());
    let wanted = signature.operand_sizes(&mut checker.builder());
    // The matrices come last, and the other operands follow their shape.
    for (&operand, wanted) in operands.iter().zip(wanted).rev() {
        let message = if operand == signature.matrices() { "the matrix is not square" } else { SHAPES_DIFFER };
        let (own, wanted) = (checker.sizes(operand), Vec::from_iter(wanted.iter().map(|size| checker.normalize(size))));
        checker.require_equal(&own, &wanted, message)?;
    }
    results.into_iter().try_for_each(|result| checker.require_valid_shape(result))
}

fn triangular_solve(op: TriangularSolve, checker: &mut Checker) -> Result<()> {
    let (matrix, mut fitting) = (checker.sizes(op.matrix(checker.body())), checker.sizes(op.rhs(checker.body())));
    fitting[matrix.len() - 1] = fitting[matrix.len() - 2].clone();
    checker.require_equal(&matrix, &fitting, "the operands' shapes do not match")
}
