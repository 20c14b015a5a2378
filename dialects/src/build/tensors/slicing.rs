//! Cuts parts out of tensors, and pads them.

use terrace_core::{Affine, Attribute, Builder, Result, Scalar, Tensor, Type, Value, ensure};

use super::{constants, has_sizes, make, reshape, squeeze};
use crate::{graph, index, shape};

/// A window that must be in range.
pub fn slice(b: &mut Builder, value: Value, offsets: &[Affine], sizes: &[Affine], strides: &[i64]) -> Result<Value> {
    let is_dense = offsets.iter().all(|offset| *offset == 0) && strides.iter().all(|&stride| stride == 1);
    if is_dense && has_sizes(b, value, sizes) {
        return Ok(value);
    }
    make(b, graph::Slice::state(value, offsets, sizes, strides, false))
}

/// `count` positions along an axis, from `start` on and `stride` apart.
pub fn strided(b: &mut Builder, tensor: Value, axis: usize, [start, count]: [Affine; 2], stride: i64) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(axis < sizes.len(), "{} has no dimension {axis}", b.ty(tensor));
    let (mut offsets, mut strides) = (vec![Affine::from(0); sizes.len()], vec![1; sizes.len()]);
    (offsets[axis], sizes[axis], strides[axis]) = (start, count, stride);
    slice(b, tensor, &offsets, &sizes, &strides)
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

/// Pads with a scalar. A negative amount at an edge removes elements.
pub fn pad(b: &mut Builder, value: Value, fill: Value, edges: &[Vec<Affine>; 2], interior: &[i64]) -> Result<Value> {
    let (rank, zero) = (interior.len(), Affine::from(0));
    let too_large = |amount: &Affine| amount.constant().unsigned_abs() > Type::MAX_ELEMENTS.unsigned_abs();
    ensure!(!edges.iter().flatten().any(too_large), "an amount of padding is too large");
    let added = edges.each_ref().map(|edge| edge.iter().map(|amount| index::max(b, amount, &zero)).collect::<Vec<_>>());
    let padded = match added.each_ref().map(|edge| constants(edge)) {
        [Some(low), Some(high)] => pad_statically(b, value, fill, [&low, &high, interior])?,
        _ => {
            let inner = pad_statically(b, value, fill, [&vec![0; rank], &vec![0; rank], interior])?;
            let sizes: Vec<_> = (0..rank).map(|d| shape::size(b, inner, d) + &added[0][d] + &added[1][d]).collect();
            let background = make(b, graph::Broadcast::state(fill, &sizes, []))?;
            make(b, graph::Update::state(background, inner, &added[0], vec![1; rank], false))?
        }
    };
    let removed = |side: usize, d: usize| added[side][d].clone() - &edges[side][d];
    let offsets: Vec<_> = (0..rank).map(|d| removed(0, d)).collect();
    let sizes: Vec<_> = (0..rank).map(|d| shape::size(b, padded, d) - removed(0, d) - removed(1, d)).collect();
    slice(b, padded, &offsets, &sizes, &vec![1; rank])
}

fn pad_statically(b: &mut Builder, value: Value, fill: Value, amounts: [&[i64]; 3]) -> Result<Value> {
    if amounts.into_iter().flatten().all(|&amount| amount == 0) {
        return Ok(value);
    }
    make(b, graph::Pad::state(value, fill, amounts[0], amounts[1], amounts[2]))
}

/// Pads the dimensions from `first` on. A negative amount removes elements.
pub fn pad_from(b: &mut Builder, tensor: Value, fill: Value, first: usize, edges: [&[Affine]; 2]) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(first + edges[0].len() <= sizes.len(), "{} has too few dimensions", b.ty(tensor));
    ensure!(b.ty(fill).element() == b.ty(tensor).element(), "{} cannot be padded with {}", b.ty(tensor), b.ty(fill));
    let edges = edges.map(|edge| {
        let amount = |d: usize| d.checked_sub(first).and_then(|d| edge.get(d)).cloned().unwrap_or_default();
        (0..sizes.len()).map(amount).collect::<Vec<_>>()
    });
    let padded = pad(b, tensor, fill, &edges, &vec![0; sizes.len()])?;
    sizes.iter_mut().enumerate().for_each(|(d, size)| *size = size.clone() + &edges[0][d] + &edges[1][d]);
    reshape(b, padded, &sizes)
}

/// Pads the end of one axis, or cuts it off, to give it a size.
pub fn resize_axis(b: &mut Builder, tensor: Value, axis: usize, size: &Affine, fill: Scalar) -> Result<Value> {
    let (own, fill) = (shape::size(b, tensor, axis), b.constant(fill));
    pad_from(b, tensor, fill, axis, [&[0.into()], &[size.clone() - own]])
}
