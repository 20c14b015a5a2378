//! NumPy's broadcasting.
//!
//! A dynamic size may turn out to be 1. So where two dynamic sizes are not known to be equal, a branch at run time repeats
//! the tensor that needs it. The functions whose names end in `statically` repeat only a static 1, and need no branch.

use terrace_core::{Affine, Body, Builder, Result, Value, bail, ensure};

use super::formula::{Term, formula};
use super::sizes;
use super::tensors::{either, has_sizes, make, reshape, transpose};
use crate::graph::{self, Function, Predicate};
use crate::{index, shape};

/// A formula of tensors that are broadcast together.
pub fn map<const N: usize>(
    b: &mut Builder,
    operands: [Value; N],
    write: impl for<'f> FnOnce([Term<'f>; N]) -> Term<'f>,
) -> Result<Value> {
    let operands = together(b, &operands)?;
    Ok(formula(b, std::array::from_fn(|position| operands[position]), write))
}

/// As [`map`], for one function.
pub fn apply(b: &mut Builder, function: Function, operands: &[Value]) -> Result<Value> {
    let operands = together(b, operands)?;
    Ok(graph::apply(b, function, &operands))
}

/// Some tensors, broadcast to one shape.
pub fn together(b: &mut Builder, tensors: &[Value]) -> Result<Vec<Value>> {
    let mut sizes = Vec::new();
    for &tensor in tensors {
        let own = shape::sizes(b, tensor);
        sizes = join_shapes(b, &sizes, &own)?;
    }
    tensors.iter().map(|&tensor| expand(b, tensor, &sizes)).collect()
}

/// Some scalars and tensors, broadcast to one shape. Their dynamic sizes must be that shape's.
pub fn together_statically(b: &mut Builder, values: &[Value]) -> Result<Vec<Value>> {
    let mut sizes = Vec::new();
    for &value in values {
        sizes = join_shapes_statically(&sizes, &shape::sizes(b, value))?;
    }
    values.iter().map(|&value| expand_statically(b, value, &sizes)).collect()
}

/// The shape that two shapes broadcast to.
pub fn join_shapes(b: &mut Builder, lhs: &[Affine], rhs: &[Affine]) -> Result<Vec<Affine>> {
    aligned(lhs, rhs).map(|[lhs, rhs]| join(b, &lhs, &rhs)).collect()
}

/// As [`join_shapes`], but of two dynamic sizes the first serves for both.
pub fn join_shapes_statically(lhs: &[Affine], rhs: &[Affine]) -> Result<Vec<Affine>> {
    aligned(lhs, rhs).map(|[lhs, rhs]| Ok(evident_join(&lhs, &rhs)?.unwrap_or(lhs))).collect()
}

/// The sizes of two shapes in pairs, with ones in front of the shorter.
fn aligned(lhs: &[Affine], rhs: &[Affine]) -> impl Iterator<Item = [Affine; 2]> {
    let rank = lhs.len().max(rhs.len());
    let [lhs, rhs] = [lhs, rhs].map(|sizes| [&vec![1.into(); rank - sizes.len()], sizes].concat());
    lhs.into_iter().zip(rhs).map(Into::into)
}

/// The size that two sizes broadcast to. It is [`expand`] that checks dynamic ones.
pub fn join(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Result<Affine> {
    Ok(match evident_join(lhs, rhs)? {
        Some(size) => size,
        _ if is_capped(b, lhs, rhs) || is_joined_from(b, rhs, lhs) => rhs.clone(),
        _ if is_capped(b, rhs, lhs) || is_joined_from(b, lhs, rhs) => lhs.clone(),
        _ => {
            let is_one = sizes::compare(b, Predicate::Eq, lhs, &1.into());
            sizes::select(b, is_one, rhs, lhs)
        }
    })
}

/// The size that two sizes broadcast to, unless they are different dynamic ones.
fn evident_join(lhs: &Affine, rhs: &Affine) -> Result<Option<Affine>> {
    Ok(match (lhs.as_constant(), rhs.as_constant()) {
        _ if lhs == rhs || *rhs == 1 => Some(lhs.clone()),
        (Some(1), _) | (None, Some(_)) => Some(rhs.clone()),
        (Some(lhs), Some(rhs)) => bail!("cannot broadcast the sizes {lhs} and {rhs} together"),
        (Some(_), None) => Some(lhs.clone()),
        (None, None) => None,
    })
}

fn application<const N: usize>(body: &Body, size: &Affine, wanted: Function) -> Option<[Affine; N]> {
    let (_, operands) = graph::application(body, size.as_value()?).filter(|found| found.0 == wanted)?;
    Some(std::array::from_fn(|position| index::expand(body, &operands[position].into())))
}

/// Whether `capped` is `size` cut off above 1, as the first rows of a table are. Then neither is 1 unless both are.
fn is_capped(body: &Body, capped: &Affine, size: &Affine) -> bool {
    application(body, capped, Function::Min).is_some_and(|[own, cap]| own == *size && cap.as_constant() > Some(1))
}

/// Whether `joined` is what [`join`] made of `size` and another.
fn is_joined_from(body: &Body, joined: &Affine, size: &Affine) -> bool {
    let Some([condition, rhs, lhs]) = application(body, joined, Function::Select) else { return false };
    application(body, &condition, Function::Compare(Predicate::Eq)) == Some([lhs.clone(), 1.into()])
        && [lhs, rhs].contains(size)
}

/// Repeats a tensor to a shape, at whose end its own dimensions go.
pub fn expand(b: &mut Builder, mut tensor: Value, sizes: &[Affine]) -> Result<Value> {
    let first = first_dimension(b, tensor, sizes)?;
    for (dimension, wanted) in sizes[first..].iter().enumerate() {
        let own = shape::size(b, tensor, dimension);
        if own.as_constant().is_none() && own != *wanted && *wanted != 1 && !is_capped(b, &own, wanted) {
            tensor = stretch(b, tensor, dimension, wanted)?;
        }
    }
    expand_statically(b, tensor, sizes)
}

/// As [`expand`], for a scalar or a tensor whose dynamic sizes must be the shape's.
pub fn expand_statically(b: &mut Builder, value: Value, sizes: &[Affine]) -> Result<Value> {
    let first = first_dimension(b, value, sizes)?;
    in_dimensions(b, value, sizes, &Vec::from_iter(first..sizes.len()))
}

/// Where a value's dimensions start, if they go at the end of a shape.
fn first_dimension(body: &Body, value: Value, sizes: &[Affine]) -> Result<usize> {
    let ty = body.ty(value);
    ensure!(ty.rank() <= sizes.len(), "cannot broadcast {ty} to rank {}", sizes.len());
    Ok(sizes.len() - ty.rank())
}

/// Repeats a scalar or a tensor to a shape. Its own dimensions go to `places`, which may be in any order.
pub fn in_dimensions(b: &mut Builder, value: Value, sizes: &[Affine], places: &[usize]) -> Result<Value> {
    let mut order = Vec::from_iter(0..places.len());
    order.sort_by_key(|&dimension| places[dimension]);
    let ordered = transpose(b, value, &order)?;
    if b.ty(ordered).is_tensor() && has_sizes(b, ordered, sizes) {
        return Ok(ordered);
    }
    make(b, graph::Broadcast::state(ordered, sizes, shape::pick(places, &order)))
}

/// Gives a dynamic dimension the size `wanted`, which it must have unless it is 1.
fn stretch(b: &mut Builder, tensor: Value, dimension: usize, wanted: &Affine) -> Result<Value> {
    let own = shape::sizes(b, tensor);
    let [single, sizes] =
        [1.into(), wanted.clone()].map(|size| [&own[..dimension], &[size], &own[dimension + 1..]].concat());
    let repeat =
        |b: &mut Builder, tensor| make(b, graph::Broadcast::state(tensor, &sizes, Vec::from_iter(0..own.len())));
    let is_one = sizes::compare(b, Predicate::Eq, &own[dimension], &1.into());
    if b.splat_value(is_one) == Some(false.into()) {
        return repeat(b, tensor);
    }
    let repeat_single = |b: &mut Builder| reshape(b, tensor, &single).and_then(|source| repeat(b, source));
    let stretched = either(b, is_one, repeat_single, |b| repeat(b, tensor))?;
    reshape(b, stretched, &sizes)
}
