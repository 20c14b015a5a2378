//! Reads the operands that hold shapes as index expressions.
//!
//! JAX computes a dynamic shape with tensors: it asks for sizes, does arithmetic on them, and concatenates the results.
//! Seeing through that lets later passes tell which sizes are equal. Arithmetic on sizes is taken not to wrap.

use terrace_core::{Affine, Attribute, Builder, Element, Result, Type, Value, ensure};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::index;

/// How many ops deep an element is followed.
const DEPTH: usize = 10;

/// The elements of a small tensor of integers, whose shape is static.
pub(super) fn read(b: &mut Builder, list: Value) -> Vec<Affine> {
    (0..b.ty(list).count().unwrap_or(0)).map(|position| element(b, list, position, DEPTH)).collect()
}

/// As [`read`], for a tensor that nothing has verified to hold `count` integers.
pub(super) fn read_exactly(b: &mut Builder, list: Value, count: usize) -> Result<Vec<Affine>> {
    let ty = b.ty(list);
    ensure!(!ty.element().is_float() && ty.count() == Some(count as i64), "{ty} is not {count} integers");
    Ok(read(b, list))
}

/// The element at a row-major position of a static tensor, or a scalar itself.
fn element(b: &mut Builder, value: Value, position: i64, depth: usize) -> Affine {
    if let Some(traced) = depth.checked_sub(1).and_then(|depth| trace(b, value, position, depth)) {
        return traced;
    }
    let ty = b.ty(value);
    let scalar = if ty.is_scalar() { value } else { graph::Extract::build(b, value, &coordinates(ty, position)) };
    index::from_integer(b, scalar).into()
}

fn coordinates(ty: Type, position: i64) -> Vec<Affine> {
    let shape = ty.static_shape().unwrap_or_default();
    let strides = terrace_core::row_major_strides(&shape);
    shape.iter().zip(strides).map(|(size, stride)| (position / stride % size).into()).collect()
}

/// Whether a value is static and wide enough for sizes.
fn holds_sizes(b: &Builder, value: Value) -> bool {
    let ty = b.ty(value);
    ty.is_static() && matches!(ty.element(), Element::I32 | Element::I64 | Element::Index)
}

fn trace(b: &mut Builder, value: Value, mut position: i64, depth: usize) -> Option<Affine> {
    if let Some(Attribute::Dense(tensor)) = b.constant_value(value) {
        // The most negative number would read as a dynamic size.
        return Some(
            (tensor.get(position as usize).to_i128().clamp((-i64::MAX).into(), i64::MAX.into()) as i64).into(),
        );
    }
    let op = b.definer(value)?;
    let operands = b.operands(op).to_vec();
    if !holds_sizes(b, value) || !operands.iter().all(|&operand| holds_sizes(b, operand)) {
        return None;
    }
    if b.is::<graph::FromElements>(op) {
        return Some(element(b, operands[position as usize], 0, depth));
    }
    if b.is::<graph::Reshape>(op) || (b.is::<graph::Broadcast>(op) && b.ty(operands[0]).count() == b.ty(value).count())
    {
        return Some(element(b, operands[0], position, depth));
    }
    if b.cast::<graph::Concatenate>(op).is_some_and(|join| join.dimension(b) == 0) {
        for part in operands {
            match b.ty(part).count()? {
                count if position < count => return Some(element(b, part, position, depth)),
                count => position -= count,
            }
        }
        return None;
    }
    let function = graph::function(b, op)?;
    let mut operand = |which: usize| element(b, operands[which], position, depth);
    match function {
        Function::Convert => Some(operand(0)),
        Function::Add => Some(operand(0) + operand(1)),
        Function::Sub => Some(operand(0) - operand(1)),
        Function::Mul => {
            let (lhs, rhs) = (operand(0), operand(1));
            Some(index::mul(b, &lhs, &rhs))
        }
        _ => None,
    }
}
