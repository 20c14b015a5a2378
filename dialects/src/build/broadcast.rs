//! NumPy's broadcasting, in which a dynamic size may turn out to be 1.
//!
//! Where two dynamic sizes are not known to be equal, a branch at run time repeats the tensor that needs it.

use terrace_core::{Affine, Body, Builder, Result, Value, bail, ensure};

use super::arrays::{either, reshape};
use super::formula::{Term, formula};
use super::sizes;
use super::tensors::{has_sizes, make};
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

/// The shape that two shapes broadcast to.
pub fn join_shapes(b: &mut Builder, lhs: &[Affine], rhs: &[Affine]) -> Result<Vec<Affine>> {
    let rank = lhs.len().max(rhs.len());
    let [lhs, rhs] = [lhs, rhs].map(|sizes| [&vec![1.into(); rank - sizes.len()], sizes].concat());
    lhs.iter().zip(&rhs).map(|(lhs, rhs)| join(b, lhs, rhs)).collect()
}

/// The size that two sizes broadcast to. It is [`expand`] that checks dynamic ones.
pub fn join(b: &mut Builder, lhs: &Affine, rhs: &Affine) -> Result<Affine> {
    Ok(match (lhs.as_constant(), rhs.as_constant()) {
        _ if lhs == rhs || *rhs == 1 => lhs.clone(),
        (Some(1), _) | (None, Some(_)) => rhs.clone(),
        (Some(lhs), Some(rhs)) => bail!("the sizes {lhs} and {rhs} cannot be broadcast together"),
        (Some(_), None) => lhs.clone(),
        _ if is_capped(b, lhs, rhs) || is_joined_from(b, rhs, lhs) => rhs.clone(),
        _ if is_capped(b, rhs, lhs) || is_joined_from(b, lhs, rhs) => lhs.clone(),
        _ => {
            let is_one = sizes::compare(b, Predicate::Eq, lhs, &1.into());
            sizes::select(b, is_one, rhs, lhs)
        }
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
    let ty = b.ty(tensor);
    ensure!(ty.rank() <= sizes.len(), "{ty} cannot be broadcast to rank {}", sizes.len());
    let first = sizes.len() - ty.rank();
    for (dimension, wanted) in sizes[first..].iter().enumerate() {
        let own = shape::size(b, tensor, dimension);
        if own.as_constant().is_none() && own != *wanted && *wanted != 1 && !is_capped(b, &own, wanted) {
            tensor = stretch(b, tensor, dimension, wanted)?;
        }
    }
    if has_sizes(b, tensor, sizes) {
        return Ok(tensor);
    }
    make(b, graph::Broadcast::state(tensor, sizes, Vec::from_iter(first..sizes.len())))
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
