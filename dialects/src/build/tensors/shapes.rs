//! Asks for the shapes of tensors, and makes shapes agree.

use terrace_core::text::Separated;
use terrace_core::{Affine, Builder, Dim, Result, Value, bail, ensure};

use super::{make, reshape};
use crate::build::sizes;
use crate::graph::{self, Predicate};
use crate::{index, scan, shape};

/// The dimension that an axis names. A negative one counts from the end.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    ensure!((-(rank as i64)..rank as i64).contains(&axis), "there is no axis {axis}: the rank is {rank}");
    Ok(axis.rem_euclid(rank as i64) as usize)
}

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

/// The numbers that some expressions are, if all are constant.
pub fn constants(expressions: &[Affine]) -> Option<Vec<i64>> {
    expressions.iter().map(Affine::as_constant).collect()
}

/// Whether a tensor is known to have these sizes.
pub fn has_sizes(b: &mut Builder, value: Value, sizes: &[Affine]) -> bool {
    b.ty(value).shape().iter().copied().eq(sizes.iter().map(Affine::dim)) && shape::sizes(b, value) == sizes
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

/// The same tensor under sizes that are asked for once. That is for one whose own op does not tell them.
pub fn pinned(b: &mut Builder, tensor: Value) -> Result<Value> {
    let sizes = shape::sizes(b, tensor);
    reshape(b, tensor, &sizes)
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
