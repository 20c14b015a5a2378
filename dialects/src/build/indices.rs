//! Gathers and scatters, with indices as NumPy takes them.

use terrace_core::{Affine, Attribute, Builder, Element, Result, Value, ensure};

use super::broadcast::{self, map};
use super::reductions::{assert_all, for_element};
use super::sizes;
use super::tensors::{either, iota, make, regroup, reshape, size_tensor, transpose, with_sizes, zeros};
use crate::graph::{self, Function, Predicate};
use crate::shape::{self, inverse, other_dimensions, pick};

/// Indices as `i64`.
pub fn integers(b: &mut Builder, indices: Value) -> Result<Value> {
    ensure!(b.ty(indices).element().is_signed(), "{} cannot hold indices", b.ty(indices));
    Ok(graph::convert(b, indices, Element::I64))
}

/// Indices into a dimension of `size`, with the negative ones counted from its end. Any other is a run-time error.
pub fn checked(b: &mut Builder, indices: Value, size: &Affine) -> Result<Value> {
    if let (Some(Attribute::Dense(known)), Some(size)) = (b.constant_value(indices), size.as_constant())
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
pub fn gather(b: &mut Builder, tensor: Value, indices: &[Value], axes: &[usize]) -> Result<Value> {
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

/// As [`gather`], for indices that are in range. So an axis may be empty if there are none, as when a detector has
/// found nothing. `graph.gather` fails on an empty axis, so a branch skips it.
pub fn gather_from_any(b: &mut Builder, tensor: Value, indices: &[Value], axes: &[usize]) -> Result<Value> {
    let indices = broadcast::together(b, indices)?;
    let own = shape::sizes(b, tensor);
    ensure!(
        !indices.is_empty() && axes.iter().all(|&axis| axis < own.len()),
        "{} has too few dimensions",
        b.ty(tensor)
    );
    let sizes = [shape::sizes(b, indices[0]), pick(&own, &other_dimensions(axes, own.len()))].concat();
    let choices = sizes::product(b, &pick(&own, axes));
    if b.ty(indices[0]).is_static() && choices != 0 {
        return gather(b, tensor, &indices, axes);
    }
    unless_empty(b, &choices, b.ty(tensor).element(), &sizes, |b| gather(b, tensor, &indices, axes))
}

/// The tensor of these sizes that `build` makes, or else zeros if `count` is 0.
pub fn unless_empty(
    b: &mut Builder,
    count: &Affine,
    element: Element,
    sizes: &[Affine],
    build: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    let is_empty = sizes::compare(b, Predicate::Eq, count, &0.into());
    let shaped = |b: &mut Builder| build(b).and_then(|built| reshape(b, built, sizes));
    let result = either(b, is_empty, |b| zeros(b, element, sizes), shaped)?;
    reshape(b, result, sizes)
}

/// As [`gather`] along one axis, but the dimensions of the indices take the place of that axis.
pub fn take(b: &mut Builder, tensor: Value, indices: Value, axis: usize) -> Result<Value> {
    let gathered = gather(b, tensor, &[indices], &[axis])?;
    put_back(b, gathered, b.ty(indices).rank(), axis)
}

/// As [`take`], by [`gather_from_any`].
pub fn take_from_any(b: &mut Builder, tensor: Value, indices: Value, axis: usize) -> Result<Value> {
    let gathered = gather_from_any(b, tensor, &[indices], &[axis])?;
    put_back(b, gathered, b.ty(indices).rank(), axis)
}

/// Moves the first `count` dimensions to `axis`.
fn put_back(b: &mut Builder, gathered: Value, count: usize, axis: usize) -> Result<Value> {
    let order = (axis..axis + count).chain(0..axis).chain(axis + count..b.ty(gathered).rank());
    transpose(b, gathered, &inverse(&Vec::from_iter(order)))
}

/// Indices for each dimension of a tensor: these along `axis`, and an element's own position along the others.
pub fn along_axis(b: &mut Builder, indices: Value, axis: usize) -> Result<Vec<Value>> {
    let sizes = shape::sizes(b, indices);
    (0..sizes.len()).map(|d| if d == axis { Ok(indices) } else { iota(b, &sizes, d, Element::I64) }).collect()
}

/// The opposite of [`gather`] along the first axes: it combines updates into a tensor, or without a function replaces
/// its elements. Indices that are out of range are skipped.
pub fn scatter(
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
