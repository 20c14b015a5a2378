//! What ops take: arrays, numbers and shapes, and how they are made to agree.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::element_of;
use terrace_dialects::build::positions::read_one;
use terrace_dialects::graph::{self, Function};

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

#[cfg(feature = "num-complex")]
numbers!(crate::Complex<f32>, crate::Complex<f64>);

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
    let fits = match given.element() {
        _ if element.is_complex() => true,
        source if source.is_complex() => false,
        _ if element.is_float() => true,
        source => !source.is_float() && converted.to_i128() == given.to_i128(),
    };
    ensure!(fits, "the number {given} does not fit {element}");
    Ok(b.constant(converted))
}

/// Gives the numbers among some operands the element type of the arrays, which must agree.
pub(super) fn with_common_element(b: &mut Builder, operands: &[Value]) -> Result<Vec<Value>> {
    let types = b.types(operands);
    let widest_number = types.iter().max_by_key(|ty| (ty.is_complex(), ty.element().is_float()));
    let element = types.iter().find(|ty| ty.is_tensor()).or(widest_number);
    let Some(element) = element.map(|ty| ty.element()) else { return Ok(Vec::new()) };
    if let Some(odd) = types.iter().find(|ty| ty.is_tensor() && ty.element() != element) {
        bail!("cannot mix {element} and {}: cast one of them", odd.element());
    }
    operands.iter().map(|&it| if b.ty(it).is_scalar() { number_as(b, it, element) } else { Ok(it) }).collect()
}

/// The number in a scalar, or in a tensor of rank 0.
pub(super) fn scalar(b: &mut Builder, value: Value) -> Result<Value> {
    ensure!(b.ty(value).rank() == 0, "expected one number, not {}", b.ty(value));
    Ok(element_of(b, value))
}

pub(super) fn positions(b: &mut Builder, values: &[Value]) -> Result<Vec<Affine>> {
    values.iter().map(|&value| read_one(b, value)).collect()
}
