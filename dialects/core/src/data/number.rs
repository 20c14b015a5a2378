//! The Rust types of elements.

use bytemuck::{CheckedBitPattern, NoUninit};
use half::{bf16, f16};

use crate::{Element, Result, Scalar, Tensor, ensure};

/// A Rust type that is laid out as an [`Element`] is.
pub trait Number: NoUninit + CheckedBitPattern + Send + Sync + sealed::Sealed {
    /// That element type.
    const ELEMENT: Element;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! numbers {
    ($($ty:ty: $element:ident),*) => {$(
        impl sealed::Sealed for $ty {}

        impl Number for $ty {
            const ELEMENT: Element = Element::$element;
        }
    )*};
}

numbers!(bool: I1, i8: I8, i16: I16, i32: I32, i64: I64, u8: U8, u16: U16, u32: U32, u64: U64);
numbers!(f16: F16, bf16: BF16, f32: F32, f64: F64);
#[cfg(feature = "num-complex")]
numbers!(num_complex::Complex<f32>: C64, num_complex::Complex<f64>: C128);

impl<T: Number> From<T> for Scalar {
    fn from(number: T) -> Self {
        Self::read(T::ELEMENT, bytemuck::bytes_of(&number))
    }
}

impl Tensor {
    /// A tensor that holds a copy of some numbers, in row-major order. Fails unless the shape has as many.
    ///
    /// ```
    /// let matrix = terrace_core::Tensor::new(&[2, 2], &[1.0_f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(matrix.to_vec::<f32>()?[2], 3.0);
    /// # Ok::<(), terrace_core::Diagnostic>(())
    /// ```
    pub fn new<T: Number>(shape: &[i64], numbers: &[T]) -> Result<Self> {
        Self::from_bytes(T::ELEMENT, shape, bytemuck::cast_slice(numbers))
    }

    /// A tensor of rank 0.
    pub fn scalar(number: impl Into<Scalar>) -> Self {
        Self::splat(number.into(), &[]).expect("there is room for one number")
    }

    /// A copy of the elements, in row-major order. Fails unless they are of this type.
    pub fn to_vec<T: Number>(&self) -> Result<Vec<T>> {
        ensure!(self.element() == T::ELEMENT, "the elements are {}, not {}", self.element(), T::ELEMENT);
        let expanded = self.expanded()?;
        let numbers = bytemuck::checked::try_cast_slice(expanded.bytes().unwrap_or_default());
        numbers.map(<[T]>::to_vec).map_err(|_| crate::Diagnostic::new("an i1 holds a byte other than 0 and 1"))
    }
}
