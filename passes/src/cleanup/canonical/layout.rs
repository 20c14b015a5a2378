//! Reshapes, transposes, reversals, pads and joins, and the reductions that only move elements.

use terrace_core::{Patterns, Rewriter, Rewritten};
use terrace_dialects::build::constants;
use terrace_dialects::graph::{
    self, Broadcast, Concatenate, Contract, Function, Pad, Reduce, Reshape, Reverse, Slice, Transpose,
};
use terrace_dialects::shape::{self, pick};

use super::facts::{moves_only_units, same_shape};
use super::replace_by;
use crate::support::Factor;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(idle_reshape).add(reshape_chain);
    patterns.add(transpose_chain).add(transpose_of_units);
    patterns.add(reverse_chain).add(reverse_of_units);
    patterns.add(idle_pad).add(idle_concatenate).add(part_of_join);
    patterns.add(reduce_of_units).add(contract_without_sums);
}

/// A reshape to the shape that a tensor has is that tensor.
fn idle_reshape(reshape: Reshape, r: &mut Rewriter) -> Option<Rewritten> {
    let input = reshape.input(r);
    same_shape(r, input, reshape.result(r)).then(|| r.replace(reshape, [input]))
}

/// Two reshapes are one, if the first cannot fail.
fn reshape_chain(outer: Reshape, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Reshape>(outer.input(r))?;
    let input = inner.input(r);
    (r.is_speculatable(inner.op()) || moves_only_units(r, inner)).then(|| {
        r.set_operand(outer.op(), 0, input);
        Rewritten
    })
}

/// Two transposes are one.
fn transpose_chain(outer: Transpose, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Transpose>(outer.input(r))?;
    let direct = Transpose::state(inner.input(r), pick(&inner.permutation(r), &outer.permutation(r)));
    Some(r.turn_into(outer, direct))
}

/// A transpose that moves only dimensions of size 1 is a reshape, or nothing.
fn transpose_of_units(transpose: Transpose, r: &mut Rewriter) -> Option<Rewritten> {
    let (input, permutation) = (transpose.input(r), transpose.permutation(r));
    if permutation.is_sorted() {
        return Some(r.replace(transpose, [input]));
    }
    permutation.iter().filter(|&&d| r.ty(input).shape()[d] != 1).is_sorted().then(|| {
        let sizes = pick(&shape::sizes(r, input), &permutation);
        r.turn_into(transpose, Reshape::state(input, &sizes))
    })
}

/// Two reversals are one, of the dimensions that only one of them names.
fn reverse_chain(outer: Reverse, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Reverse>(outer.input(r))?;
    let (input, first, second) = (inner.input(r), inner.dimensions(r), outer.dimensions(r));
    let dimensions: Vec<_> = (0..r.ty(input).rank()).filter(|d| first.contains(d) != second.contains(d)).collect();
    Some(r.turn_into(outer, Reverse::state(input, dimensions)))
}

/// Reversing only dimensions of size 1 does nothing.
fn reverse_of_units(reverse: Reverse, r: &mut Rewriter) -> Option<Rewritten> {
    let input = reverse.input(r);
    reverse.dimensions(r).iter().all(|&d| r.ty(input).shape()[d] == 1).then(|| r.replace(reverse, [input]))
}

/// A pad that adds nothing is its input.
fn idle_pad(pad: Pad, r: &mut Rewriter) -> Option<Rewritten> {
    let (input, ty) = (pad.input(r), r.ty(pad.result(r)));
    let adds_nothing = || [pad.low(r), pad.high(r), pad.interior(r)].iter().flatten().all(|&amount| amount == 0);
    (r.ty(input) == ty && (ty.is_static() || adds_nothing())).then(|| r.replace(pad, [input]))
}

/// Empty tensors need no joining, and neither does a single one.
fn idle_concatenate(join: Concatenate, r: &mut Rewriter) -> Option<Rewritten> {
    if let &[only] = r.operands(join.op()) {
        return Some(r.replace(join, [only]));
    }
    let (mut inputs, dimension) = (join.inputs(r), join.dimension(r));
    inputs.retain(|&input| !(r.ty(input).is_static() && r.ty(input).shape()[dimension] == 0));
    (1..r.operands(join.op()).len()).contains(&inputs.len()).then(|| {
        r.set_operands(join.op(), 0, &inputs);
        Rewritten
    })
}

/// A slice that is one of the tensors in a join is that tensor. JAX joins the indices of a gather or scatter in this way.
fn part_of_join(slice: Slice, r: &mut Rewriter) -> Option<Rewritten> {
    let join = r.producer::<Concatenate>(slice.input(r)).filter(|join| r.ty(join.result(r)).is_static())?;
    // Otherwise both the join and its part would stay alive.
    let is_only_sliced = r.users(join.result(r)).all(|user| r.is::<Slice>(user));
    if !is_only_sliced || !r.is_speculatable(join.op()) || slice.strides(r).iter().any(|&stride| stride != 1) {
        return None;
    }
    let (dimension, offsets) = (join.dimension(r), constants(&slice.offsets(r))?);
    let mut start = vec![0; offsets.len()];
    for input in join.inputs(r) {
        if start == offsets && r.ty(input) == r.ty(slice.result(r)) {
            return Some(r.replace(slice, [input]));
        }
        start[dimension] += r.ty(input).shape()[dimension].get()?;
    }
    None
}

/// A reduction over dimensions of size 1 combines each element with the initial value.
fn reduce_of_units(reduce: Reduce, r: &mut Rewriter) -> Option<Rewritten> {
    let &[input, init] = r.operands(reduce.op()) else { return None };
    if reduce.dimensions(r).iter().any(|&d| r.ty(input).shape()[d] != 1) {
        return None;
    }
    let function = graph::combining_function(r, reduce.combiner(r), 0)?;
    let sizes = pick(&shape::sizes(r, input), &reduce.kept_dimensions(r));
    let operands = [Broadcast::fill(r, init, &sizes), Reshape::build(r, input, &sizes)];
    Some(replace_by(r, reduce, function, &operands))
}

/// A contraction with nothing to sum over is a product of broadcasts.
fn contract_without_sums(contract: Contract, r: &mut Rewriter) -> Option<Rewritten> {
    if !contract.lhs_summed(r).is_empty() {
        return None;
    }
    let [lhs, rhs] = Factor::both(contract, r);
    // A static 1 would be repeated to match a dynamic size, rather than checked against it.
    if pick(r.ty(lhs.value).shape(), &lhs.batch) != pick(r.ty(rhs.value).shape(), &rhs.batch) {
        return None;
    }
    let mut sizes = pick(&shape::sizes(r, lhs.value), &lhs.order());
    let rows = Vec::from_iter(0..sizes.len());
    sizes.extend(pick(&shape::sizes(r, rhs.value), &rhs.free));
    let columns = (0..rhs.batch.len()).chain(rows.len()..sizes.len()).collect();
    let factors = [(lhs, rows), (rhs, columns)].map(|(factor, dimensions)| {
        let ordered = Transpose::build(r, factor.value, factor.order());
        Broadcast::build(r, ordered, &sizes, dimensions)
    });
    Some(replace_by(r, contract, Function::Mul, &factors))
}
