//! The rules for ops that become a loop over one dimension, each of whose steps works on whole tensors.

use terrace_core::{Affine, Builder, Context, Element, Result, Scalar, Value, ensure};
use terrace_dialects::graph::{self, Broadcast, Function, Reduce, Slice, Update};
use terrace_dialects::scan::For;
use terrace_dialects::stablehlo::{self as hlo, Transposition, chlo};
use terrace_dialects::{index, shape};

use super::convert::rules;
use super::elementwise::total_order_key;
use super::formula::formula;
use super::tensors::{cast, constant_like, iota, make, transpose};

pub(super) fn register(context: &mut Context) {
    rules! { context;
        hlo::TriangularSolve => triangular_solve,
        chlo::TopK => top_k,
    }
}

/// A list with one entry replaced.
fn with_entry(list: &[Affine], position: usize, entry: impl Into<Affine>) -> Vec<Affine> {
    let mut list = list.to_vec();
    list[position] = entry.into();
    list
}

/// Solving from the right is solving the transposed system from the left.
fn triangular_solve(op: hlo::TriangularSolve, b: &mut Builder) -> Result<Value> {
    let (ty, from_left) = (b.ty(op.b(b)), *op.left_side(b));
    ensure!(ty.rank() == 2, "a batch of systems is not supported");
    let wide = if ty.element().is_half() { Element::F32 } else { ty.element() };
    let flip =
        |b: &mut Builder, matrix: Value, wanted: bool| transpose(b, matrix, if wanted { &[1, 0] } else { &[0, 1] });
    let is_flipped = (op.transpose_a(b) == Transposition::None) != from_left;
    let [matrix, rhs] = [op.a(b), op.b(b)].map(|operand| graph::convert(b, operand, wide));
    let (matrix, rhs) = (flip(b, matrix, is_flipped)?, flip(b, rhs, !from_left)?);
    let solution = substitute(b, matrix, rhs, *op.lower(b) != is_flipped, *op.unit_diagonal(b))?;
    let solution = flip(b, solution, !from_left)?;
    Ok(graph::convert(b, solution, ty.element()))
}

/// Forward or back substitution. Each step finishes one row, and eliminates it from those that are still to come.
fn substitute(b: &mut Builder, matrix: Value, rhs: Value, is_lower: bool, has_unit_diagonal: bool) -> Result<Value> {
    let (matrix, sizes) = (cast(b, matrix, &[b.ty(rhs).shape()[0]; 2])?, shape::sizes(b, rhs));
    if sizes[0] == 0 {
        return Ok(rhs);
    }
    let positions = iota(b, &sizes, 0, Element::I64)?;
    let solved = For::with(b, [0.into(), sizes[0].clone()], 1, &[rhs], |b, step, state| {
        let current = if is_lower { step.into() } else { sizes[0].clone() - 1 - step };
        let (at_row, row_sizes) = ([current.clone(), 0.into()], with_entry(&sizes, 0, 1));
        let mut row = Slice::window(b, state[0], &at_row, &row_sizes);
        if !has_unit_diagonal {
            let pivot = graph::Extract::build(b, matrix, &[current.clone(), current.clone()]);
            let pivot = Broadcast::fill(b, pivot, &row_sizes);
            row = graph::apply(b, Function::Div, &[row, pivot]);
        }
        let column = Slice::window(b, matrix, &[0.into(), current.clone()], &with_entry(&sizes, 1, 1));
        let [columns, rows] = [column, row].map(|part| Broadcast::build(b, part, &sizes, [0, 1]));
        let here = index::value(b, &current);
        let here = graph::convert(b, here, Element::I64);
        let terms = [state[0], columns, rows, positions, Broadcast::fill(b, here, &sizes)];
        let eliminated = formula(b, terms, |[rhs, column, row, position, here]| {
            rhs.unless(if is_lower { position.gt(here) } else { position.lt(here) }, rhs - column * row)
        });
        vec![Update::place(b, eliminated, row, &at_row)]
    });
    Ok(solved[0])
}

/// Takes the first of the greatest elements that remain, `k` times over.
fn top_k(op: chlo::TopK, b: &mut Builder) -> Result<Vec<Value>> {
    let (operand, element, k) = (op.operand(b), b.ty(op.operand(b)).element(), op.k(b) as i64);
    let sizes = shape::sizes(b, operand);
    let last = sizes.len() - 1;
    ensure!(
        sizes[last].as_constant().is_some_and(|size| size <= i32::MAX.into()),
        "the last size must be static and fit in i32"
    );
    let keys = formula(b, [operand], |[x]| match element {
        Element::I1 => x.convert(Element::U8),
        _ if element.is_float() => total_order_key(x),
        _ => x,
    });
    let (least, taken) = (Scalar::lowest(b.ty(keys).element()), Scalar::highest(Element::I32));
    let [least_key, no_position] = [least, taken].map(|scalar| b.constant(scalar));
    let (outer, result_sizes) = (Vec::from_iter(0..last), with_entry(&sizes, last, k));
    let initial = [iota(b, &sizes, last, Element::I32)?, make(b, Broadcast::state(no_position, &result_sizes, []))?];
    if k == 0 {
        return Ok(vec![Slice::window(b, operand, &vec![0.into(); sizes.len()], &result_sizes), initial[1]]);
    }
    let round = |b: &mut Builder, step: Value, state: &[Value]| {
        let (remaining, [lowest, gone]) = (state[0], [least, taken].map(|scalar| constant_like(b, keys, scalar)));
        let terms = [keys, remaining, lowest, gone];
        let candidates = formula(b, terms, |[key, position, lowest, gone]| key.unless(position.eq(gone), lowest));
        let best = Reduce::with(b, Function::Max, candidates, least_key, vec![last]);
        let terms = [keys, Broadcast::build(b, best, &sizes, outer.clone()), remaining, gone];
        let ties = formula(b, terms, |[key, best, position, gone]| gone.unless(key.eq(best), position));
        let first = Reduce::with(b, Function::Min, ties, no_position, vec![last]);
        let terms = [remaining, Broadcast::build(b, first, &sizes, outer.clone()), gone];
        let remaining = formula(b, terms, |[position, first, gone]| position.unless(position.eq(first), gone));
        let found = graph::Reshape::build(b, first, &with_entry(&sizes, last, 1));
        vec![remaining, Update::place(b, state[1], found, &with_entry(&vec![0.into(); sizes.len()], last, step))]
    };
    let positions = For::with(b, [0.into(), k.into()], 1, &initial, round)[1];
    // The values are read from the operand, since those made from the keys would have no derivative.
    let mut indices = (0..last).map(|d| iota(b, &result_sizes, d, Element::I32)).collect::<Result<Vec<_>>>()?;
    indices.push(positions);
    let window: Vec<_> = sizes.iter().map(|size| index::min(b, size, &1.into())).collect();
    let values = graph::Gather::build(b, operand, &indices, &window, Vec::from_iter(0..=last));
    Ok(vec![graph::Reshape::build(b, values, &result_sizes), positions])
}
