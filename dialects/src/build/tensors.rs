//! Builders for the rules. Each makes no op that would change nothing, and gives an error if its operands do not fit.

use crate::graph::{self, Predicate};
use crate::{index, scan, shape};
use terrace_core::text::Separated;
use terrace_core::{Affine, Builder, Dim, Element, OpState, Result, Scalar, Type, Value, ensure};

/// Makes an op that has one result.
pub fn make(b: &mut Builder, state: OpState) -> Result<Value> {
    b.try_create(state).map(|op| b.result(op))
}

/// Makes an op that has any number of results.
pub fn make_all(b: &mut Builder, state: OpState) -> Result<Vec<Value>> {
    b.try_create(state).map(|op| b.results(op).to_vec())
}

/// The same tensor under a shape in which other sizes are dynamic. A size that becomes static is checked.
pub fn cast(b: &mut Builder, value: Value, wanted: &[Dim]) -> Result<Value> {
    let ty = b.ty(value);
    if ty.shape() == wanted {
        return Ok(value);
    }
    let fits = ty.shape_may_equal(ty.with_shape(wanted.iter().copied()));
    ensure!(fits, "{ty} does not have the shape [{}]", Separated(wanted));
    let mut sizes = shape::sizes(b, value);
    for (size, wanted) in sizes.iter_mut().zip(wanted) {
        match (size.as_constant(), wanted.get()) {
            (Some(known), None) => *size = b.index(known).into(),
            (None, Some(wanted)) => {
                let agrees = index::compare(b, Predicate::Eq, size, &wanted.into());
                scan::Assert::build(b, agrees, format!("a dynamic size must be {wanted} here"));
                *size = wanted.into();
            }
            _ => {}
        }
    }
    make(b, graph::Reshape::state(value, &sizes))
}

/// The shape of some tensors of one rank, with each size static if it is in any of them.
pub fn common_shape(b: &Builder, values: &[Value]) -> Vec<Dim> {
    let size = |d: usize| values.iter().find_map(|&value| b.ty(value).shape().get(d)?.get()).into();
    (0..values.first().map_or(0, |&first| b.ty(first).rank())).map(size).collect()
}

/// Some tensors, cast to their common shape.
pub fn unify(b: &mut Builder, values: &[Value]) -> Result<Vec<Value>> {
    let shape = common_shape(b, values);
    values.iter().map(|&value| cast(b, value, &shape)).collect()
}

/// The element of a tensor of rank 0.
pub fn element_of(b: &mut Builder, tensor: Value) -> Value {
    match b.splat_value(tensor) {
        Some(constant) => b.constant(constant),
        None => graph::Extract::build(b, tensor, &[]),
    }
}

/// A constant of the same kind and shape as another value.
pub fn constant_like(b: &mut Builder, like: Value, value: Scalar) -> Value {
    let ty = b.ty(like).with_element(value.element());
    if ty.is_static() {
        return b.splat(ty, value);
    }
    let (scalar, sizes) = (b.constant(value), shape::sizes(b, like));
    graph::Broadcast::fill(b, scalar, &sizes)
}

/// A tensor of rank 0, repeated to the shape of another. Any other tensor stays as it is.
pub fn spread(b: &mut Builder, value: Value, like: Value) -> Value {
    if b.ty(value).rank() > 0 || b.ty(like).rank() == 0 {
        return value;
    }
    let sizes = shape::sizes(b, like);
    graph::Broadcast::build(b, value, &sizes, [])
}

/// A tensor whose elements are their own positions along one dimension.
pub fn iota(b: &mut Builder, sizes: &[Affine], dimension: usize, element: Element) -> Result<Value> {
    let ty = Type::tensor(sizes.iter().map(Affine::dim), element);
    make(b, graph::Iota::state(sizes, dimension).with_results([ty]))
}

/// Whether a tensor is known to have these sizes.
pub fn has_sizes(b: &mut Builder, value: Value, sizes: &[Affine]) -> bool {
    b.ty(value).shape().iter().copied().eq(sizes.iter().map(Affine::dim)) && shape::sizes(b, value) == sizes
}

/// The same elements under other sizes.
pub fn reshape(b: &mut Builder, value: Value, sizes: &[Affine]) -> Result<Value> {
    if has_sizes(b, value, sizes) { Ok(value) } else { make(b, graph::Reshape::state(value, sizes)) }
}

/// Removes dimensions whose size is 1.
pub fn squeeze(b: &mut Builder, value: Value, dimensions: &[usize]) -> Result<Value> {
    let sizes = shape::sizes(b, value);
    reshape(b, value, &shape::pick(&sizes, &shape::other_dimensions(dimensions, sizes.len())))
}

/// Permutes dimensions.
pub fn transpose(b: &mut Builder, value: Value, permutation: &[usize]) -> Result<Value> {
    if permutation.is_sorted() { Ok(value) } else { make(b, graph::Transpose::state(value, permutation)) }
}

/// Reverses the order of the elements along some dimensions.
pub fn reverse(b: &mut Builder, value: Value, dimensions: Vec<usize>) -> Result<Value> {
    if dimensions.is_empty() { Ok(value) } else { make(b, graph::Reverse::state(value, dimensions)) }
}

/// A window that must be in range.
pub fn slice(b: &mut Builder, value: Value, offsets: &[Affine], sizes: &[Affine], strides: &[i64]) -> Result<Value> {
    let is_dense = offsets.iter().all(|offset| *offset == 0) && strides.iter().all(|&stride| stride == 1);
    if is_dense && has_sizes(b, value, sizes) {
        return Ok(value);
    }
    make(b, graph::Slice::state(value, offsets, sizes, strides, false))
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

/// The numbers that some expressions are, if all are constant.
pub fn constants(expressions: &[Affine]) -> Option<Vec<i64>> {
    expressions.iter().map(Affine::as_constant).collect()
}
