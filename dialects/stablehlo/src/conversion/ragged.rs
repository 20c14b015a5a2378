//! The rule for a product with a ragged dimension. Each group gets a copy of `lhs` that is zero outside the group, and
//! one dense product does the rest.

use terrace_core::{Builder, Element, Result, Value, ensure};
use terrace_dialects::build::broadcast::in_dimensions;
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::tensors::{iota, make, move_axis};
use terrace_dialects::graph::{self, Broadcast, Contract, Iota};
use terrace_dialects::shape::{self, other_dimensions};

use super::contraction::product;
use super::convert::rules;
use crate::ops::{RaggedDimensions, chlo};

rules! {
    chlo::RaggedDot => |op, b| {
        let (numbers, group_sizes) = (op.ragged_dot_dimension_numbers(b), op.group_sizes(b));
        product(op.op(), b, None, |b, lhs, rhs| ragged_product(b, [lhs, rhs], group_sizes, numbers))
    },
}

fn ragged_product(
    b: &mut Builder,
    [lhs, rhs]: [Value; 2],
    group_sizes: Value,
    numbers: RaggedDimensions,
) -> Result<Value> {
    let (lhs_batch, rhs_batch) = (numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions);
    let (mut lhs_summed, mut rhs_summed) = (numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions);
    let ragged = numbers.lhs_ragged_dimensions[0];
    if lhs_batch.contains(&ragged) {
        return make(b, Contract::state(lhs, rhs, lhs_batch, rhs_batch, lhs_summed, rhs_summed));
    }
    let rank = b.ty(lhs).rank();
    let free = other_dimensions(&[&lhs_batch[..], &lhs_summed].concat(), rank);
    let is_summed = lhs_summed.contains(&ragged);
    let peers = if is_summed { &lhs_summed } else { &free };
    let outer = Vec::from_iter(lhs_batch.iter().chain(peers.iter().take_while(|&&d| d != ragged)).copied());
    let grouped = by_group(b, lhs, ragged, &outer, group_sizes)?;
    if !is_summed {
        lhs_summed.push(rank);
        rhs_summed.extend(numbers.rhs_group_dimensions);
        return make(b, Contract::state(grouped, rhs, lhs_batch, rhs_batch, lhs_summed, rhs_summed));
    }
    let groups = lhs_batch.len() + free.len();
    let sums = make(b, Contract::state(grouped, rhs, lhs_batch, rhs_batch, lhs_summed, rhs_summed))?;
    move_axis(b, sums, groups, 0)
}

/// A tensor with a new last dimension over the groups, and zeros outside each group. The sizes of the groups are one
/// list, or a list for each position along the `outer` dimensions.
fn by_group(b: &mut Builder, tensor: Value, ragged: usize, outer: &[usize], group_sizes: Value) -> Result<Value> {
    let (rank, list_rank) = (b.ty(tensor).rank(), b.ty(group_sizes).rank() - 1);
    ensure!(list_rank == 0 || list_rank == outer.len(), "the sizes of the groups must have rank {}", outer.len() + 1);
    let counts = graph::convert(b, group_sizes, Element::I64);
    let groups = shape::size(b, counts, list_rank);
    let square = [groups.clone(), groups.clone()];
    let pairs = [iota(b, &square, 0, Element::I64)?, iota(b, &square, 1, Element::I64)?];
    let precedes = formula(b, pairs, |[earlier, later]| earlier.lt(later).convert(Element::I64));
    let starts = make(b, Contract::state(counts, precedes, [], [], [list_rank], [0]))?;

    let sizes = [shape::sizes(b, tensor), vec![groups]].concat();
    let places = [&outer[..list_rank], &[rank]].concat();
    let starts = in_dimensions(b, starts, &sizes, &places)?;
    let counts = in_dimensions(b, counts, &sizes, &places)?;
    let copies = make(b, Broadcast::state(tensor, &sizes, Vec::from_iter(0..rank)))?;
    let positions = Iota::like(b, copies, ragged);
    Ok(formula(b, [copies, positions, starts, counts], |[x, position, start, count]| {
        let offset = position.convert(Element::I64) - start;
        x.unless(offset.lt(0) | offset.ge(count), 0)
    }))
}
