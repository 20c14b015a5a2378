//! The steps in which rules make, rearrange and cut tensors. Each gives an error if its operands do not fit.

use std::convert::Infallible;

use terrace_core::{Affine, Attribute, Builder, Element, Result, Scalar, Tensor, Value, bail, ensure, for_each_index};

use super::sizes;
use super::tensors;
pub use super::tensors::{iota, make, reshape, squeeze};
use crate::graph::{self, Predicate};
use crate::shape::{self, other_dimensions};
use crate::{index, scan};

/// The sizes of a tensor that must have rank `N`.
pub fn dims<const N: usize>(b: &mut Builder, tensor: Value) -> Result<[Affine; N]> {
    let Ok(sizes) = shape::sizes(b, tensor).try_into() else { bail!("{} must have rank {N}", b.ty(tensor)) };
    Ok(sizes)
}

/// The batch size, the number of channels and the spatial sizes of an image.
pub fn image_dims(b: &mut Builder, image: Value) -> Result<(Affine, Affine, Vec<Affine>)> {
    let [batch, channels, space @ ..] = &shape::sizes(b, image)[..] else {
        bail!("{} must have a batch and channels", b.ty(image));
    };
    Ok((batch.clone(), channels.clone(), space.to_vec()))
}

/// The number that a size must be. `what` names it in the error.
pub fn fixed(size: &Affine, what: &str) -> Result<i64> {
    let Some(size) = size.as_constant() else { bail!("{what} must be static") };
    Ok(size)
}

/// The tensor of rank 0 that holds a scalar.
pub fn single(b: &mut Builder, scalar: Value) -> Value {
    let ty = b.ty(scalar).to_tensor();
    match b.splat_value(scalar) {
        Some(number) => b.splat(ty, number),
        None => graph::FromElements::build(b, &[scalar], ty),
    }
}

/// The elements of a scalar, of a constant, or of a tensor that was made from a list of them.
pub fn listed_elements(b: &mut Builder, value: Value) -> Option<Vec<Value>> {
    match b.constant_value(value).cloned() {
        Some(Attribute::Dense(tensor)) => Some(tensor.iter().map(|element| b.constant(element)).collect()),
        Some(Attribute::Scalar(number)) => Some(vec![b.constant(number)]),
        _ if b.ty(value).is_scalar() => Some(vec![value]),
        _ => Some(b.producer::<graph::FromElements>(value)?.elements(b)),
    }
}

/// The elements of a tensor of static shape, as scalars.
pub fn elements(b: &mut Builder, tensor: Value) -> Vec<Value> {
    /// Each search for an equal op goes through those made so far, so only this many are shared.
    const MAX_SHARED: i64 = 256;
    if let Some(listed) = listed_elements(b, tensor) {
        return listed;
    }
    let ty = b.ty(tensor);
    let mut elements = Vec::new();
    let Ok(()) = for_each_index::<Infallible>(&ty.static_shape().unwrap_or_default(), |at| {
        let at = index::constants(at);
        elements.push(if ty.count() <= Some(MAX_SHARED) {
            sizes::shared(b, graph::Extract::state(tensor, &at), ty.element().into())
        } else {
            graph::Extract::build(b, tensor, &at)
        });
        Ok(())
    });
    elements
}

/// The scalar in a tensor of one element.
pub fn only_element(b: &mut Builder, tensor: Value) -> Result<Value> {
    let tensor = if b.ty(tensor).count() == Some(1) { tensor } else { reshape(b, tensor, &[])? };
    Ok(elements(b, tensor)[0])
}

/// The tensor of rank 0 that holds a size.
pub fn size_tensor(b: &mut Builder, size: &Affine, element: Element) -> Value {
    let scalar = sizes::to_scalar(b, size, element);
    single(b, scalar)
}

/// A tensor whose elements are all one number.
pub fn fill(b: &mut Builder, number: Scalar, sizes: &[Affine]) -> Result<Value> {
    let scalar = b.constant(number);
    make(b, graph::Broadcast::state(scalar, sizes, []))
}

/// A tensor of zeros.
pub fn zeros(b: &mut Builder, element: Element, sizes: &[Affine]) -> Result<Value> {
    fill(b, Scalar::int(element, 0), sizes)
}

/// The numbers from 0 up to `count`.
pub fn range(b: &mut Builder, count: &Affine, element: Element) -> Result<Value> {
    iota(b, std::slice::from_ref(count), 0, element)
}

/// A tensor of `f16` or `bf16` as `f32`, and any other as it is.
pub fn widen(b: &mut Builder, tensor: Value) -> Value {
    if b.ty(tensor).element().is_half() { graph::convert(b, tensor, Element::F32) } else { tensor }
}

/// A tensor in the element type of another.
pub fn convert_like(b: &mut Builder, tensor: Value, like: Value) -> Value {
    graph::convert(b, tensor, b.ty(like).element())
}

/// The same tensor under sizes that are asked for once. That is for one whose own op does not tell them.
pub fn pinned(b: &mut Builder, tensor: Value) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    reshape(b, tensor, &sizes)
}

/// The tensor that one of two branches makes. Both give one type.
pub fn either(
    b: &mut Builder,
    condition: Value,
    then: impl FnOnce(&mut Builder) -> Result<Value>,
    otherwise: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    if let Some(known) = b.splat_value(condition) {
        return if known.is_true() { then(b) } else { otherwise(b) };
    }
    let blocks = [b.new_block(&[]), b.new_block(&[])];
    let results = [then(&mut b.moved_to_end(blocks[0]))?, otherwise(&mut b.moved_to_end(blocks[1]))?];
    for (block, result) in blocks.into_iter().zip(results) {
        scan::Yield::build(&mut b.moved_to_end(block), &[result]);
    }
    Ok(scan::If::build(b, condition, blocks[0], blocks[1], &[b.ty(results[0])]).results(b)[0])
}

/// Permutes the dimensions, all of which must be named.
pub fn transpose(b: &mut Builder, tensor: Value, permutation: &[usize]) -> Result<Value> {
    ensure!(permutation.len() == b.ty(tensor).rank(), "{} must have rank {}", b.ty(tensor), permutation.len());
    tensors::transpose(b, tensor, permutation)
}

/// Moves a dimension to another place.
pub fn move_axis(b: &mut Builder, tensor: Value, from: usize, to: usize) -> Result<Value> {
    let rank = b.ty(tensor).rank();
    ensure!(from.max(to) < rank, "{} has no dimension {}", b.ty(tensor), from.max(to));
    let mut order = other_dimensions(&[from], rank);
    order.insert(to, from);
    transpose(b, tensor, &order)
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

/// `count` positions along an axis, from `start` on and `stride` apart.
pub fn strided(b: &mut Builder, tensor: Value, axis: usize, [start, count]: [Affine; 2], stride: i64) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(axis < sizes.len(), "{} has no dimension {axis}", b.ty(tensor));
    let (mut offsets, mut strides) = (vec![Affine::from(0); sizes.len()], vec![1; sizes.len()]);
    (offsets[axis], sizes[axis], strides[axis]) = (start, count, stride);
    tensors::slice(b, tensor, &offsets, &sizes, &strides)
}

/// `count` consecutive positions along an axis, from `start` on.
pub fn narrow(
    b: &mut Builder,
    tensor: Value,
    axis: usize,
    start: impl Into<Affine>,
    count: impl Into<Affine>,
) -> Result<Value> {
    strided(b, tensor, axis, [start.into(), count.into()], 1)
}

/// As [`narrow`] along the first axis, but a part of a constant is a constant, which the passes can lay out as weights.
pub fn rows(b: &mut Builder, tensor: Value, start: &Affine, count: &Affine) -> Result<Value> {
    let part = narrow(b, tensor, 0, start, count)?;
    let (Some(Attribute::Dense(whole)), Some(start), Some(shape)) =
        (b.constant_value(tensor), start.as_constant(), b.ty(part).static_shape())
    else {
        return Ok(part);
    };
    let Some(bytes) = whole.bytes().filter(|_| part != tensor) else { return Ok(part) };
    let width = shape[1..].iter().product::<i64>() as usize * whole.element().bytes();
    let bytes = &bytes[start as usize * width..][..shape[0] as usize * width];
    Tensor::from_bytes(whole.element(), &shape, bytes).map(|rows| b.constant(rows))
}

/// One position along an axis, which the result lacks.
pub fn at(b: &mut Builder, tensor: Value, axis: usize, position: impl Into<Affine>) -> Result<Value> {
    let part = narrow(b, tensor, axis, position, 1)?;
    squeeze(b, part, &[axis])
}

/// Joins tensors along an axis. Their other sizes must agree.
pub fn concatenate(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
    let rank = parts.first().map_or(0, |&first| b.ty(first).rank());
    ensure!(axis < rank && parts.iter().all(|&part| b.ty(part).rank() == rank), "its inputs differ in rank");
    let mut shape = tensors::common_shape(b, parts);
    let parts = parts.iter().map(|&part| {
        shape[axis] = b.ty(part).shape()[axis];
        tensors::cast(b, part, &shape)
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

/// Pads the dimensions from `first` on. A negative amount removes elements.
pub fn pad(b: &mut Builder, tensor: Value, fill: Value, first: usize, edges: [&[Affine]; 2]) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(first + edges[0].len() <= sizes.len(), "{} has too few dimensions", b.ty(tensor));
    ensure!(b.ty(fill).element() == b.ty(tensor).element(), "{} cannot be padded with {}", b.ty(tensor), b.ty(fill));
    let edges = edges.map(|edge| {
        let amount = |d: usize| d.checked_sub(first).and_then(|d| edge.get(d)).cloned().unwrap_or_default();
        (0..sizes.len()).map(amount).collect::<Vec<_>>()
    });
    let padded = tensors::pad(b, tensor, fill, &edges, &vec![0; sizes.len()])?;
    sizes.iter_mut().enumerate().for_each(|(d, size)| *size = size.clone() + &edges[0][d] + &edges[1][d]);
    reshape(b, padded, &sizes)
}

/// Pads the end of one axis, or cuts it off, to give it a size.
pub fn resize_axis(b: &mut Builder, tensor: Value, axis: usize, size: &Affine, fill: Scalar) -> Result<Value> {
    let (own, fill) = (shape::size(b, tensor, axis), b.constant(fill));
    pad(b, tensor, fill, axis, [&[0.into()], &[size.clone() - own]])
}

/// The same tensor, which must have these sizes.
pub fn with_sizes(b: &mut Builder, tensor: Value, sizes: &[Affine]) -> Result<Value> {
    let (own, ty) = (shape::sizes(b, tensor), b.ty(tensor));
    let wanted = ty.with_shape(sizes.iter().map(Affine::dim));
    ensure!(ty.shape_may_equal(wanted), "expected {wanted}, found {ty}");
    for (own, size) in own.iter().zip(sizes) {
        sizes::require(b, own, Predicate::Eq, size, "the shapes do not match")?;
    }
    reshape(b, tensor, sizes)
}
