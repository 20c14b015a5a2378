//! Reads the tensors that hold sizes and positions as index expressions.
//!
//! A frontend computes a dynamic shape with tensors: it asks for sizes, does arithmetic on them, and joins the results.
//! Seeing through that keeps static sizes static, and lets later passes tell which dynamic ones are equal.

use terrace_core::{Affine, Attribute, Builder, Element, Result, Scalar, Type, Value, ensure, row_major_strides};

use super::element_of;
use crate::graph::{self, Function};
use crate::index;

/// How many ops deep an element is followed. A position that a long chain of ops has counted up is not worth it.
const DEPTH: usize = 12;

/// The elements of a small tensor of integers, whose shape is static. Its arithmetic is taken not to wrap in `i32`.
pub fn read(b: &mut Builder, list: Value) -> Vec<Affine> {
    let reader = Reader { size_types: &[Element::I32, Element::I64, Element::Index], depth: DEPTH };
    (0..b.ty(list).count().unwrap_or(0)).map(|position| reader.element(b, list, position)).collect()
}

/// As [`read`], for a tensor that nothing has verified to hold `count` integers.
pub fn read_exactly(b: &mut Builder, list: Value, count: usize) -> Result<Vec<Affine>> {
    let ty = b.ty(list);
    ensure!(ty.element().is_integer() && ty.count() == Some(count as i64), "{ty} is not {count} integers");
    Ok(read(b, list))
}

/// The integer in a scalar or in a tensor of rank 0. Only arithmetic on `index` is followed, so the rest may wrap.
pub fn read_one(b: &mut Builder, value: Value) -> Result<Affine> {
    let ty = b.ty(value);
    let is_integer = ty.rank() == 0 && ty.element().is_integer() && ty.element() != Element::I1;
    ensure!(is_integer, "a size or position is one integer, not {ty}");
    Ok(Reader { size_types: &[Element::Index], depth: DEPTH }.element(b, value, 0))
}

#[derive(Clone, Copy)]
struct Reader {
    /// The element types whose arithmetic is that of sizes.
    size_types: &'static [Element],
    depth: usize,
}

impl Reader {
    /// The element at a row-major position of a static tensor, or a scalar itself.
    fn element(self, b: &mut Builder, value: Value, position: i64) -> Affine {
        match b.constant_value(value) {
            Some(Attribute::Dense(tensor)) => return constant(tensor.get(position as usize)),
            Some(&Attribute::Scalar(number)) => return constant(number),
            _ => {}
        }
        let followed = self.depth.checked_sub(1).and_then(|depth| Self { depth, ..self }.follow(b, value, position));
        followed.unwrap_or_else(|| {
            let ty = b.ty(value);
            let at = coordinates(ty, position);
            let scalar = if at.is_empty() { element_of(b, value) } else { graph::Extract::build(b, value, &at) };
            index::from_integer(b, scalar).into()
        })
    }

    /// An element in terms of the operands of the op that makes it.
    fn follow(self, b: &mut Builder, value: Value, mut position: i64) -> Option<Affine> {
        let op = b.definer(value)?;
        let operands = b.operands(op).to_vec();
        if b.is::<graph::FromElements>(op) {
            return Some(self.element(b, operands[position as usize], 0));
        }
        if b.is::<graph::Reshape>(op) || b.is::<graph::Broadcast>(op) {
            let keeps_positions = b.ty(operands[0]).count() == b.ty(value).count();
            return keeps_positions.then(|| self.element(b, operands[0], position));
        }
        if b.cast::<graph::Concatenate>(op).is_some_and(|join| join.dimension(b) == 0) {
            for part in operands {
                match b.ty(part).count()? {
                    count if position < count => return Some(self.element(b, part, position)),
                    count => position -= count,
                }
            }
            return None;
        }

        let function = graph::function(b, op)?;
        if !operands.iter().chain([&value]).all(|&it| self.size_types.contains(&b.ty(it).element())) {
            return None;
        }
        let mut operand = |which: usize| self.element(b, operands[which], position);
        match function {
            Function::Convert => Some(operand(0)),
            Function::Add => Some(operand(0) + operand(1)),
            Function::Sub => Some(operand(0) - operand(1)),
            Function::Mul => {
                let factors = [operand(0), operand(1)];
                Some(index::product(b, &factors))
            }
            Function::Div => {
                let divisor = operand(1).as_constant().filter(|&divisor| divisor > 0)?;
                let dividend = operand(0);
                Some(index::div(b, &dividend, divisor))
            }
            _ => None,
        }
    }
}

/// The most negative number would read as a dynamic size.
fn constant(number: Scalar) -> Affine {
    (number.to_i128().clamp((-i64::MAX).into(), i64::MAX.into()) as i64).into()
}

fn coordinates(ty: Type, position: i64) -> Vec<Affine> {
    let shape = ty.static_shape().unwrap_or_default();
    shape.iter().zip(row_major_strides(&shape)).map(|(size, stride)| (position / stride % size).into()).collect()
}
