//! The steps that rules are written in. Each gives an error if its operands do not fit.

use terrace_core::{Affine, Block, Builder, Element, Result, Scalar, Type, Value, bail, ensure};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::shape::{self, inverse, other_dimensions, pick};

use super::broadcast::{self, map};
use super::{fold, sizes};
use crate::import::formula::formula;
use crate::import::tensors::{self, make_all};
pub(super) use crate::import::tensors::{iota, make, reshape, squeeze};

/// The sizes of a tensor that must have rank `N`.
pub(super) fn dims<const N: usize>(b: &mut Builder, tensor: Value) -> Result<[Affine; N]> {
    let Ok(sizes) = shape::sizes(b, tensor).try_into() else { bail!("{} must have rank {N}", b.ty(tensor)) };
    Ok(sizes)
}

/// The batch size, the number of channels and the spatial sizes of an image.
pub(super) fn image_dims(b: &mut Builder, image: Value) -> Result<(Affine, Affine, Vec<Affine>)> {
    let [batch, channels, space @ ..] = &shape::sizes(b, image)[..] else {
        bail!("{} must have a batch and channels", b.ty(image));
    };
    Ok((batch.clone(), channels.clone(), space.to_vec()))
}

pub(super) fn fixed(size: &Affine, what: &str) -> Result<i64> {
    let Some(size) = size.as_constant() else { bail!("{what} must be static") };
    Ok(size)
}

/// The tensor of rank 0 that holds a scalar.
pub(super) fn single(b: &mut Builder, scalar: Value) -> Value {
    let ty = b.ty(scalar).to_tensor();
    match b.splat_value(scalar) {
        Some(number) => b.splat(ty, number),
        None => graph::FromElements::build(b, &[scalar], ty),
    }
}

/// The scalar in a tensor of one element.
pub(super) fn only_element(b: &mut Builder, tensor: Value) -> Result<Value> {
    let tensor = if b.ty(tensor).count() == Some(1) { tensor } else { reshape(b, tensor, &[])? };
    Ok(fold::elements(b, tensor)[0])
}

/// The tensor of rank 0 that holds a size.
pub(super) fn size_tensor(b: &mut Builder, size: &Affine, element: Element) -> Value {
    let scalar = sizes::to_scalar(b, size, element);
    single(b, scalar)
}

pub(super) fn fill(b: &mut Builder, number: Scalar, sizes: &[Affine]) -> Result<Value> {
    let scalar = b.constant(number);
    make(b, graph::Broadcast::state(scalar, sizes, []))
}

pub(super) fn zeros(b: &mut Builder, element: Element, sizes: &[Affine]) -> Result<Value> {
    fill(b, Scalar::int(element, 0), sizes)
}

/// The numbers from 0 up to `count`.
pub(super) fn range(b: &mut Builder, count: &Affine, element: Element) -> Result<Value> {
    iota(b, std::slice::from_ref(count), 0, element)
}

/// A tensor of `f16` or `bf16` as `f32`, and any other as it is.
pub(super) fn widen(b: &mut Builder, tensor: Value) -> Value {
    if b.ty(tensor).element().is_half() { graph::convert(b, tensor, Element::F32) } else { tensor }
}

/// A tensor in the element type of another.
pub(super) fn convert_like(b: &mut Builder, tensor: Value, like: Value) -> Value {
    graph::convert(b, tensor, b.ty(like).element())
}

/// The same tensor under sizes that are asked for once. That is for one whose own op does not tell them.
pub(super) fn pinned(b: &mut Builder, tensor: Value) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    reshape(b, tensor, &sizes)
}

pub(super) fn transpose(b: &mut Builder, tensor: Value, permutation: &[usize]) -> Result<Value> {
    ensure!(permutation.len() == b.ty(tensor).rank(), "{} must have rank {}", b.ty(tensor), permutation.len());
    tensors::transpose(b, tensor, permutation)
}

/// Moves a dimension to another place.
pub(super) fn move_axis(b: &mut Builder, tensor: Value, from: usize, to: usize) -> Result<Value> {
    let rank = b.ty(tensor).rank();
    ensure!(from.max(to) < rank, "{} has no dimension {}", b.ty(tensor), from.max(to));
    let mut order = other_dimensions(&[from], rank);
    order.insert(to, from);
    transpose(b, tensor, &order)
}

/// Replaces some consecutive dimensions by others with as many elements.
pub(super) fn regroup(b: &mut Builder, tensor: Value, old: std::ops::Range<usize>, new: &[Affine]) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(old.end <= sizes.len(), "{} has too few dimensions", b.ty(tensor));
    sizes.splice(old, new.iter().cloned());
    reshape(b, tensor, &sizes)
}

/// Makes some consecutive dimensions one.
pub(super) fn merge(b: &mut Builder, tensor: Value, old: std::ops::Range<usize>) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    let count = sizes::product(b, sizes.get(old.clone()).unwrap_or_default());
    regroup(b, tensor, old, &[count])
}

/// Makes a dimension two, of which the first has `groups` as its size.
pub(super) fn split(b: &mut Builder, tensor: Value, axis: usize, groups: i64) -> Result<Value> {
    ensure!(axis < b.ty(tensor).rank(), "{} has no dimension {axis}", b.ty(tensor));
    let size = shape::size(b, tensor, axis);
    let each = sizes::div(b, &size, &groups.into());
    regroup(b, tensor, axis..axis + 1, &[groups.into(), each])
}

pub(super) fn flatten(b: &mut Builder, tensor: Value) -> Result<Value> {
    merge(b, tensor, 0..b.ty(tensor).rank())
}

pub(super) fn unsqueeze(b: &mut Builder, tensor: Value, axis: usize) -> Result<Value> {
    regroup(b, tensor, axis..axis, &[1.into()])
}

/// Appends dimensions of size 1, so that a tensor broadcasts from `axis` on in one of `rank`.
pub(super) fn align(b: &mut Builder, tensor: Value, axis: usize, rank: usize) -> Result<Value> {
    let own = b.ty(tensor).rank();
    ensure!(axis + own <= rank, "{} has too many dimensions", b.ty(tensor));
    regroup(b, tensor, own..own, &vec![1.into(); rank - axis - own])
}

/// Repeats each element along an axis.
pub(super) fn repeat(b: &mut Builder, tensor: Value, axis: usize, times: &Affine) -> Result<Value> {
    if *times == 1 {
        return Ok(tensor);
    }
    let mut sizes = shape::sizes(b, tensor);
    sizes.insert(axis + 1, times.clone());
    let repeated = make(b, graph::Broadcast::state(tensor, &sizes, other_dimensions(&[axis + 1], sizes.len())))?;
    merge(b, repeated, axis..axis + 2)
}

/// `count` positions along an axis, from `start` on and `stride` apart.
pub(super) fn strided(
    b: &mut Builder,
    tensor: Value,
    axis: usize,
    [start, count]: [Affine; 2],
    stride: i64,
) -> Result<Value> {
    let mut sizes = shape::sizes(b, tensor);
    ensure!(axis < sizes.len(), "{} has no dimension {axis}", b.ty(tensor));
    let (mut offsets, mut strides) = (vec![Affine::from(0); sizes.len()], vec![1; sizes.len()]);
    (offsets[axis], sizes[axis], strides[axis]) = (start, count, stride);
    tensors::slice(b, tensor, &offsets, &sizes, &strides)
}

pub(super) fn narrow(
    b: &mut Builder,
    tensor: Value,
    axis: usize,
    start: impl Into<Affine>,
    count: impl Into<Affine>,
) -> Result<Value> {
    strided(b, tensor, axis, [start.into(), count.into()], 1)
}

/// One position along an axis, which the result lacks.
pub(super) fn at(b: &mut Builder, tensor: Value, axis: usize, position: impl Into<Affine>) -> Result<Value> {
    let part = narrow(b, tensor, axis, position, 1)?;
    squeeze(b, part, &[axis])
}

pub(super) fn concatenate(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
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
pub(super) fn stack(b: &mut Builder, parts: &[Value], axis: usize) -> Result<Value> {
    let parts = parts.iter().map(|&part| unsqueeze(b, part, axis)).collect::<Result<Vec<_>>>()?;
    concatenate(b, &parts, axis)
}

/// Pads the dimensions from `first` on. A negative amount removes elements.
pub(super) fn pad(b: &mut Builder, tensor: Value, fill: Value, first: usize, edges: [&[Affine]; 2]) -> Result<Value> {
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
pub(super) fn resize_axis(b: &mut Builder, tensor: Value, axis: usize, size: &Affine, fill: Scalar) -> Result<Value> {
    let (own, fill) = (shape::size(b, tensor, axis), b.constant(fill));
    pad(b, tensor, fill, axis, [&[0.into()], &[size.clone() - own]])
}

/// The function that does the work of `function` on a type. Booleans have no order of their own.
pub(super) fn for_element(function: Function, element: Element) -> Result<Function> {
    let function = match (function, element) {
        (Function::Max | Function::Add, Element::I1) => Function::Or,
        (Function::Min | Function::Mul, Element::I1) => Function::And,
        _ => function,
    };
    ensure!(function.accepts(element), "it is not defined on {element}");
    Ok(function)
}

/// Combines the elements along some axes, which the result lacks.
pub(super) fn reduce(b: &mut Builder, function: Function, tensor: Value, axes: &[usize]) -> Result<Value> {
    let (element, mut axes) = (b.ty(tensor).element(), axes.to_vec());
    if axes.is_empty() {
        return Ok(tensor);
    }
    axes.sort_unstable();
    let function = for_element(function, element)?;
    let identity = function.identity(element).filter(|_| function != Function::Add);
    let (start, combiner) =
        (b.constant(identity.unwrap_or(Scalar::int(element, 0))), graph::combiner(b, function, element));
    make(b, graph::Reduce::state(&[tensor], &[start], axes, combiner))
}

/// Puts dimensions of size 1 where a reduction took some away.
pub(super) fn keep_dims(b: &mut Builder, reduced: Value, axes: &[usize]) -> Result<Value> {
    let mut kept = shape::sizes(b, reduced).into_iter();
    let size = |d| if axes.contains(&d) { 1.into() } else { kept.next().unwrap_or_default() };
    let sizes: Vec<_> = (0..b.ty(reduced).rank() + axes.len()).map(size).collect();
    reshape(b, reduced, &sizes)
}

/// As [`reduce`], but the result broadcasts against the tensor.
pub(super) fn reduce_keeping(b: &mut Builder, function: Function, tensor: Value, axes: &[usize]) -> Result<Value> {
    let reduced = reduce(b, function, tensor, axes)?;
    keep_dims(b, reduced, axes)
}

/// The mean along some axes, which the result lacks.
pub(super) fn mean(b: &mut Builder, tensor: Value, axes: &[usize]) -> Result<Value> {
    let (sum, sizes) = (reduce(b, Function::Add, tensor, axes)?, shape::sizes(b, tensor));
    let count = sizes::product(b, &pick(&sizes, axes));
    let count = size_tensor(b, &count, b.ty(tensor).element());
    map(b, [sum, count], |[sum, count]| sum / count)
}

/// The combiner of a value and its position that keeps the best value. NaN is the best of all. Among equals it keeps
/// the first position, or the last.
pub(super) fn best_combiner(b: &mut Builder, element: Element, better: Predicate, last: bool) -> Block {
    b.region(&[element, Element::I64, element, Element::I64].map(Type::from), |b, arguments| {
        let (best, best_at, next, next_at) = (arguments[0], arguments[1], arguments[2], arguments[3]);
        let wins = formula(b, [best, best_at, next, next_at], |[best, best_at, next, next_at]| {
            let wins_ties = if last { next_at.gt(best_at) } else { next_at.lt(best_at) };
            let wins = next.compare(better, best) | (next.eq(best) & wins_ties);
            if element.is_float() { wins | (next.nan() & (best.eq(best) | wins_ties)) } else { wins }
        });
        let kept = [graph::Select::build(b, wins, next, best), graph::Select::build(b, wins, next_at, best_at)];
        graph::Yield::build(b, &kept);
    })
}

/// The position of the greatest element along an axis if `better` is `Gt`, and of the least if it is `Lt`.
pub(super) fn arg_best(b: &mut Builder, tensor: Value, axis: usize, better: Predicate, last: bool) -> Result<Value> {
    let (element, sizes) = (b.ty(tensor).element(), shape::sizes(b, tensor));
    let worst = if better == Predicate::Gt { Scalar::lowest(element) } else { Scalar::highest(element) };
    let starts = [worst, Scalar::int(Element::I64, if last { -1 } else { i64::MAX })].map(|start| b.constant(start));
    let (positions, combiner) = (iota(b, &sizes, axis, Element::I64)?, best_combiner(b, element, better, last));
    Ok(make_all(b, graph::Reduce::state(&[tensor, positions], &starts, [axis], combiner))?[1])
}

/// Stops the program unless a tensor is true everywhere.
pub(super) fn assert_all(b: &mut Builder, holds: Value, message: &str) -> Result<()> {
    let all = reduce(b, Function::And, holds, &Vec::from_iter(0..b.ty(holds).rank()))?;
    let all = only_element(b, all)?;
    sizes::assert(b, all, message);
    Ok(())
}

/// Indices as `i64`.
pub(super) fn integers(b: &mut Builder, indices: Value) -> Result<Value> {
    ensure!(b.ty(indices).element().is_signed(), "{} cannot hold indices", b.ty(indices));
    Ok(graph::convert(b, indices, Element::I64))
}

/// Indices into a dimension of `size`, with the negative ones counted from its end. Any other is a run-time error.
pub(super) fn checked(b: &mut Builder, indices: Value, size: &Affine) -> Result<Value> {
    if let (Some(terrace_core::Attribute::Dense(known)), Some(size)) = (b.constant_value(indices), size.as_constant())
        && known.element().is_signed()
        && known.iter().all(|index| (0..size).contains(&index.to_i64()))
    {
        return integers(b, indices);
    }
    let (indices, size) = (integers(b, indices)?, size_tensor(b, size, Element::I64));
    let indices = map(b, [indices, size], |[index, size]| index.unless(index.lt(0), index + size))?;
    let is_inside = map(b, [indices, size], |[index, size]| index.ge(0) & index.lt(size))?;
    assert_all(b, is_inside, "index out of range").map(|()| indices)
}

/// The elements at some indices along `axes`, which are moved into range. The indices are broadcast together, and the
/// result has their dimensions and then the tensor's others.
pub(super) fn gather(b: &mut Builder, tensor: Value, indices: &[Value], axes: &[usize]) -> Result<Value> {
    let (indices, mut window) = (broadcast::together(b, indices)?, shape::sizes(b, tensor));
    ensure!(
        !indices.is_empty() && axes.iter().all(|&axis| axis < window.len()),
        "{} has too few dimensions",
        b.ty(tensor)
    );
    let sizes = [shape::sizes(b, indices[0]), pick(&window, &other_dimensions(axes, window.len()))].concat();
    if sizes.contains(&0.into()) {
        return zeros(b, b.ty(tensor).element(), &sizes);
    }
    axes.iter().for_each(|&axis| window[axis] = 1.into());
    let gathered = make(b, graph::Gather::state(tensor, &indices, &window, axes))?;
    reshape(b, gathered, &sizes)
}

/// As [`gather`] along one axis, but the dimensions of the indices take the place of that axis.
pub(super) fn take(b: &mut Builder, tensor: Value, indices: Value, axis: usize) -> Result<Value> {
    let (gathered, added) = (gather(b, tensor, &[indices], &[axis])?, b.ty(indices).rank());
    let order = (axis..axis + added).chain(0..axis).chain(axis + added..b.ty(gathered).rank());
    transpose(b, gathered, &inverse(&Vec::from_iter(order)))
}

/// Indices for each dimension of a tensor: these along `axis`, and an element's own position along the others.
pub(super) fn along_axis(b: &mut Builder, indices: Value, axis: usize) -> Result<Vec<Value>> {
    let sizes = shape::sizes(b, indices);
    (0..sizes.len()).map(|d| if d == axis { Ok(indices) } else { iota(b, &sizes, d, Element::I64) }).collect()
}

/// The opposite of [`gather`] along the first axes: it combines updates into a tensor, or without a function replaces
/// its elements. Indices that are out of range are skipped.
pub(super) fn scatter(
    b: &mut Builder,
    target: Value,
    indices: &[Value],
    updates: Value,
    function: Option<Function>,
) -> Result<Value> {
    let (indices, sizes, element) = (broadcast::together(b, indices)?, shape::sizes(b, target), b.ty(target).element());
    ensure!((1..=sizes.len()).contains(&indices.len()), "{} cannot take {} indices", b.ty(target), indices.len());
    let (batch, window) = (shape::sizes(b, indices[0]), &sizes[indices.len()..]);
    let updates = with_sizes(b, updates, &[&batch, window].concat())?;
    let updates = regroup(b, updates, batch.len()..batch.len(), &vec![1.into(); indices.len()])?;
    let combiner = match function {
        Some(function) => graph::combiner(b, for_element(function, element)?, element),
        None => b.region(&[element.into(); 2], |b, arguments| _ = graph::Yield::build(b, &arguments[1..])),
    };
    make(b, graph::Scatter::state(&[target], &indices, &[updates], Vec::from_iter(0..indices.len()), combiner))
}

/// The same tensor, which must have these sizes.
pub(super) fn with_sizes(b: &mut Builder, tensor: Value, sizes: &[Affine]) -> Result<Value> {
    let (own, ty) = (shape::sizes(b, tensor), b.ty(tensor));
    let wanted = ty.with_shape(sizes.iter().map(Affine::dim));
    ensure!(ty.shape_may_equal(wanted), "expected {wanted}, found {ty}");
    for (own, size) in own.iter().zip(sizes) {
        sizes::require(b, own, Predicate::Eq, size, "the shapes do not match")?;
    }
    reshape(b, tensor, sizes)
}
