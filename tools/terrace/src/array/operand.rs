//! What ops take: arrays, numbers and shapes, and how they are made to agree.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::{element_of, make};
use terrace_dialects::graph::{self, Broadcast, FromElements, Function};
use terrace_dialects::{index, shape};

use super::Array;

/// An array, a Rust number, or the name of a size of a function's arguments.
#[derive(Clone, Debug)]
pub struct Operand(pub(super) Kind);

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Array(Array),
    Number(Scalar),
    Size(String),
}

impl Operand {
    pub(super) fn array(&self) -> Option<&Array> {
        if let Kind::Array(array) = &self.0 { Some(array) } else { None }
    }
}

impl From<Array> for Operand {
    fn from(array: Array) -> Self {
        Self(Kind::Array(array))
    }
}

impl From<&Array> for Operand {
    fn from(array: &Array) -> Self {
        array.clone().into()
    }
}

impl From<Scalar> for Operand {
    fn from(number: Scalar) -> Self {
        Self(Kind::Number(number))
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Operand {
            fn from(number: $ty) -> Self {
                Scalar::from(number).into()
            }
        }
    )*};
}

numbers!(bool, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64);

impl From<usize> for Operand {
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

impl From<&str> for Operand {
    fn from(name: &str) -> Self {
        Self(Kind::Size(name.to_owned()))
    }
}

/// The sizes of some dimensions: `()`, `[2, 3]`, a `Vec`, or a tuple such as `(x.size(0), 3)` or `("n", 3)`.
///
/// A size is a number, an integer array of rank 0, or a name that an [argument](Array::argument) has declared.
pub trait Shape {
    #[doc(hidden)]
    fn into_sizes(self) -> Vec<Operand>;
}

impl<T: Into<Operand>, const N: usize> Shape for [T; N] {
    fn into_sizes(self) -> Vec<Operand> {
        self.map(Into::into).into()
    }
}

impl<T: Into<Operand>> Shape for Vec<T> {
    fn into_sizes(self) -> Vec<Operand> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<T: Into<Operand> + Clone> Shape for &[T] {
    fn into_sizes(self) -> Vec<Operand> {
        self.to_vec().into_sizes()
    }
}

macro_rules! tuple_shapes {
    ($(($($ty:ident $position:tt),*))*) => {$(
        impl<$($ty: Into<Operand>),*> Shape for ($($ty,)*) {
            fn into_sizes(self) -> Vec<Operand> {
                vec![$(self.$position.into()),*]
            }
        }
    )*};
}

tuple_shapes!(() (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4));

/// A Rust number as an element type. One that would lose its fraction or wrap around is refused.
pub(super) fn number_as(b: &mut Builder, number: Value, element: Element) -> Result<Value> {
    let Some(given) = b.splat_value(number) else { return Ok(graph::convert(b, number, element)) };
    let converted = Function::Convert.evaluate(&[given], element);
    let is_exact = !given.element().is_float() && converted.to_i128() == given.to_i128();
    ensure!(element.is_float() || is_exact, "the number {given} does not fit {element}");
    Ok(b.constant(converted))
}

/// Gives the numbers among some operands the element type of the arrays, which must agree.
pub(super) fn with_common_element(b: &mut Builder, operands: &[Value]) -> Result<Vec<Value>> {
    let types = b.types(operands);
    let element = types.iter().find(|ty| ty.is_tensor()).or(types.iter().max_by_key(|ty| ty.element().is_float()));
    let Some(element) = element.map(|ty| ty.element()) else { return Ok(Vec::new()) };
    if let Some(odd) = types.iter().find(|ty| ty.is_tensor() && ty.element() != element) {
        bail!("cannot mix {element} and {}: cast one of them", odd.element());
    }
    operands.iter().map(|&it| if b.ty(it).is_scalar() { number_as(b, it, element) } else { Ok(it) }).collect()
}

/// The sizes that NumPy broadcasts some shapes to.
pub(super) fn common_sizes(shapes: &[Vec<Affine>]) -> Result<Vec<Affine>> {
    let rank = shapes.iter().map(Vec::len).max().unwrap_or(0);
    let mut common = vec![Affine::from(1); rank];
    for shape in shapes {
        for (so_far, size) in common[rank - shape.len()..].iter_mut().zip(shape) {
            match (so_far.as_constant(), size.as_constant()) {
                (_, Some(1)) => {}
                (Some(1), _) | (None, Some(_)) => *so_far = size.clone(),
                (Some(first), Some(second)) => {
                    ensure!(first == second, "cannot broadcast the sizes {first} and {second} together")
                }
                _ => {}
            }
        }
    }
    Ok(common)
}

/// Repeats a scalar or tensor so that its dimensions become the last of `sizes`.
pub(super) fn broadcast_to(b: &mut Builder, value: Value, sizes: &[Affine]) -> Result<Value> {
    let ty = b.ty(value);
    ensure!(ty.rank() <= sizes.len(), "cannot broadcast {ty} to rank {}", sizes.len());
    if ty.is_tensor() && ty.shape().iter().copied().eq(sizes.iter().map(Affine::dim)) && shape::sizes(b, value) == sizes
    {
        return Ok(value);
    }
    make(b, Broadcast::state(value, sizes, Vec::from_iter(sizes.len() - ty.rank()..sizes.len())))
}

/// Some operands as tensors of one shape.
pub(super) fn broadcast_together(b: &mut Builder, operands: &[Value]) -> Result<Vec<Value>> {
    let sizes = common_sizes(&Vec::from_iter(operands.iter().map(|&operand| shape::sizes(b, operand))))?;
    operands.iter().map(|&operand| broadcast_to(b, operand, &sizes)).collect()
}

/// The number in a scalar, or in a tensor of rank 0.
pub(super) fn scalar(b: &mut Builder, value: Value) -> Result<Value> {
    ensure!(b.ty(value).rank() == 0, "expected one number, not {}", b.ty(value));
    Ok(match b.producer::<FromElements>(value) {
        Some(wrapped) => wrapped.elements(b)[0],
        None if b.ty(value).is_scalar() => value,
        None if let Some(repeated) = b.producer::<Broadcast>(value) => return scalar(b, repeated.input(b)),
        None => element_of(b, value),
    })
}

/// A tensor of rank 0 that holds a scalar.
pub(super) fn wrap(b: &mut Builder, scalar: Value) -> Value {
    FromElements::build(b, &[scalar], b.ty(scalar).to_tensor())
}

/// A size or a position. Arithmetic on sizes is looked through, so that what is static stays so.
pub(super) fn position(b: &mut Builder, value: Value) -> Result<Affine> {
    /// A position that a loop of the host's has counted up is not worth following to its start.
    const MAX_DEPTH: usize = 12;
    fn follow(b: &mut Builder, value: Value, depth: usize) -> Result<Affine> {
        let is_size = b.ty(value).element() == Element::Index && b.ty(value).is_tensor() && depth < MAX_DEPTH;
        if let Some((function, &[lhs, rhs])) = graph::application(b, value).filter(|_| is_size) {
            let (lhs, rhs) = (follow(b, lhs, depth + 1)?, follow(b, rhs, depth + 1)?);
            match (function, rhs.as_constant()) {
                (Function::Add, _) => return Ok(lhs + rhs),
                (Function::Sub, _) => return Ok(lhs - rhs),
                (Function::Mul, _) => return Ok(index::mul(b, &lhs, &rhs)),
                (Function::Div, Some(divisor @ 1..)) => return Ok(index::div(b, &lhs, divisor)),
                _ => {}
            }
        }
        let number = scalar(b, value)?;
        Ok(match b.splat_value(number) {
            Some(constant) => i64::try_from(constant.to_i128()).unwrap_or(i64::MAX).into(),
            None => index::from_integer(b, number).into(),
        })
    }
    let ty = b.ty(value);
    let is_integer = ty.rank() == 0 && !ty.element().is_float() && ty.element() != Element::I1;
    ensure!(is_integer, "a size or position is one integer, not {ty}");
    follow(b, value, 0)
}

pub(super) fn positions(b: &mut Builder, values: &[Value]) -> Result<Vec<Affine>> {
    values.iter().map(|&value| position(b, value)).collect()
}

/// An axis among `rank`, where -1 is the last.
pub(super) fn axis(axis: i64, rank: usize) -> Result<usize> {
    let counted = if axis < 0 { axis + rank as i64 } else { axis };
    ensure!((0..rank as i64).contains(&counted), "there is no axis {axis} among {rank}");
    Ok(counted as usize)
}
