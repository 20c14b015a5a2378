//! Reshapes, transposes, repeats and joins tensors.

use terrace_core::{Affine, Builder, Result, Value, ensure};

use super::{cast, common_shape, has_sizes, make};
use crate::build::sizes;
use crate::graph;
use crate::shape::{self, other_dimensions};

/// The same elements under other sizes.
pub fn reshape(b: &mut Builder, value: Value, sizes: &[Affine]) -> Result<Value> {
    if has_sizes(b, value, sizes) { Ok(value) } else { make(b, graph::Reshape::state(value, sizes)) }
}

/// Replaces some consecutive dimensions by others with as many elements.
pub fn regroup(b: &mut Builder, tensor: Value, old: std::ops::Range<usize>, new: &[Affine]) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(old.end <= sizes.len(), "{} has too few dimensions", b.ty(tensor));
    sizes.splice(old, new.iter().cloned());
    reshape(b, tensor, &sizes)
}

/// Makes some consecutive dimensions one.
pub fn merge(b: &mut Builder, tensor: Value, old: std::ops::Range<usize>) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    let count = sizes::product(b, sizes.get(old.clone()).unwrap_or_default());
    regroup(b, tensor, old, &[count])
}

/// Makes a dimension two, of which the first has `groups` as its size.
pub fn split(b: &mut Builder, tensor: Value, axis: usize, groups: i64) -> Result<Value> {
    ensure!(axis < b.ty(tensor).rank(), "{} has no dimension {axis}", b.ty(tensor));
    let size = shape::size(b, tensor, axis);
    let each = sizes::div(b, &size, &groups.into());
    regroup(b, tensor, axis..axis + 1, &[groups.into(), each])
}

/// The elements in row-major order, as a vector.
pub fn flatten(b: &mut Builder, tensor: Value) -> Result<Value> {
    merge(b, tensor, 0..b.ty(tensor).rank())
}

/// Removes dimensions whose size is 1.
pub fn squeeze(b: &mut Builder, value: Value, dimensions: &[usize]) -> Result<Value> {
    let sizes = shape::sizes(b, value);
    reshape(b, value, &shape::pick(&sizes, &shape::other_dimensions(dimensions, sizes.len())))
}

/// Adds a dimension of size 1, which becomes `axis`.
pub fn unsqueeze(b: &mut Builder, tensor: Value, axis: usize) -> Result<Value> {
    regroup(b, tensor, axis..axis, &[1.into()])
}

/// Appends dimensions of size 1, so that a tensor broadcasts from `axis` on in one of `rank`.
pub fn align(b: &mut Builder, tensor: Value, axis: usize, rank: usize) -> Result<Value> {
    let own = b.ty(tensor).rank();
    ensure!(axis + own <= rank, "{} has too many dimensions", b.ty(tensor));
    regroup(b, tensor, own..own, &vec![1.into(); rank - axis - own])
}

/// Permutes the dimensions, all of which must be named.
pub fn transpose(b: &mut Builder, tensor: Value, permutation: &[usize]) -> Result<Value> {
    ensure!(permutation.len() == b.ty(tensor).rank(), "{} must have rank {}", b.ty(tensor), permutation.len());
    if permutation.is_sorted() { Ok(tensor) } else { make(b, graph::Transpose::state(tensor, permutation)) }
}

/// Moves a dimension to another place.
pub fn move_axis(b: &mut Builder, tensor: Value, from: usize, to: usize) -> Result<Value> {
    let rank = b.ty(tensor).rank();
    ensure!(from.max(to) < rank, "{} has no dimension {}", b.ty(tensor), from.max(to));
    let mut order = other_dimensions(&[from], rank);
    order.insert(to, from);
    transpose(b, tensor, &order)
}

/// Reverses the order of the elements along some dimensions.
pub fn reverse(b: &mut Builder, value: Value, dimensions: Vec<usize>) -> Result<Value> {
    if dimensions.is_empty() { Ok(value) } else { make(b, graph::Reverse::state(value, dimensions)) }
}

/// A tensor of rank 0, repeated to the shape of another. Any other tensor stays as it is.
pub fn spread(b: &mut Builder, value: Value, like: Value) -> Value {
    if b.ty(value).rank() > 0 || b.ty(like).rank() == 0 {
        return value;
    }
    let sizes = shape::sizes(b, like);
    graph::Broadcast::build(b, value, &sizes, [])
}

/// Repeats each element along an axis.
pub fn repeat(b: &mut Builder, tensor: Value, axis: usize, times: &Affine) -> Result<Value> {
    if *times == 1 {
        return Ok(tensor);
    }
    let mut sizes = shape::sizes(b, tensor);
    sizes.insert(axis + 1, times.clone());
    let repeated = make(b, graph::Broadcast::state(tensor, &sizes, other_dimensions(&[axis + 1], sizes.len())))?;
    merge(b, repeated, axis..axis + 2)
}

/// Joins tensors along an axis. Their other sizes must agree.
pub fn concatenate(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
    let rank = parts.first().map_or(0, |&first| b.ty(first).rank());
    ensure!(axis < rank && parts.iter().all(|&part| b.ty(part).rank() == rank), "its inputs differ in rank");
    let mut shape = common_shape(b, parts);
    let parts = parts.iter().map(|&part| {
        shape[axis] = b.ty(part).shape()[axis];
        cast(b, part, &shape)
    });
    match &parts.collect::<Result<Vec<_>>>()?[..] {
        [only] => Ok(*only),
        parts => make(b, graph::Concatenate::state(parts, axis)),
    }
}

/// Joins tensors along a new axis.
pub fn stack(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
    let parts = parts.iter().map(|&part| unsqueeze(b, part, axis)).collect::<Result<Vec<_>>>()?;
    concatenate(b, &parts, axis)
}
