//! The values that programs compute with: in constants, in the folder and in the interpreter.

mod buffer;
mod number;
mod scalar;
mod tensor;

pub use buffer::Buffer;
pub use number::Number;
pub use scalar::Scalar;
pub use tensor::{Tensor, check_room};

use crate::Attribute;

/// What an SSA value holds at run time.
///
/// The accessors panic on the wrong variant, which a verified program never gives them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Datum {
    /// A scalar.
    Scalar(Scalar),
    /// A tensor or a vector.
    Tensor(Tensor),
    /// A view of memory.
    Buffer(Buffer),
}

impl Datum {
    /// A scalar, or the first element of a tensor.
    #[track_caller]
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            _ => self.tensor().get(0),
        }
    }

    /// The value of an integer scalar.
    #[track_caller]
    pub fn int(&self) -> i64 {
        self.scalar().to_i64()
    }

    /// The tensor or vector.
    #[track_caller]
    pub fn tensor(&self) -> &Tensor {
        match self {
            Self::Tensor(tensor) => tensor,
            _ => panic!("expected a tensor"),
        }
    }

    /// The buffer.
    #[track_caller]
    pub fn buffer(&self) -> &Buffer {
        match self {
            Self::Buffer(buffer) => buffer,
            _ => panic!("expected a buffer"),
        }
    }

    /// The sizes of the dimensions.
    pub fn shape(&self) -> &[i64] {
        match self {
            Self::Scalar(_) => &[],
            Self::Tensor(tensor) => tensor.shape(),
            Self::Buffer(buffer) => buffer.shape(),
        }
    }

    /// The value of a constant.
    pub fn from_attribute(attribute: &Attribute) -> Option<Self> {
        match attribute {
            Attribute::Scalar(scalar) => Some((*scalar).into()),
            Attribute::Dense(tensor) => Some(tensor.clone().into()),
            _ => None,
        }
    }

    /// The constant with this value. A buffer has none.
    pub fn into_attribute(self) -> Option<Attribute> {
        match self {
            Self::Scalar(scalar) => Some(scalar.into()),
            Self::Tensor(tensor) => Some(tensor.into()),
            Self::Buffer(_) => None,
        }
    }
}

impl From<Scalar> for Datum {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl From<Buffer> for Datum {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(buffer)
    }
}

/// The distance in elements between neighbours along each dimension of a row-major array.
pub fn row_major_strides(shape: &[i64]) -> Vec<i64> {
    let mut strides = vec![1_i64; shape.len()];
    for d in (1..shape.len()).rev() {
        strides[d - 1] = strides[d].saturating_mul(shape[d]);
    }
    strides
}

/// Visits every index of `shape` in row-major order, until `visit` fails.
pub fn for_each_index<E>(shape: &[i64], mut visit: impl FnMut(&[i64]) -> Result<(), E>) -> Result<(), E> {
    if shape.iter().any(|&size| size <= 0) {
        return Ok(());
    }
    let mut index = vec![0; shape.len()];
    loop {
        visit(&index)?;
        let Some(advanced) = (0..shape.len()).rfind(|&d| index[d] + 1 < shape[d]) else {
            return Ok(());
        };
        index[advanced] += 1;
        index[advanced + 1..].fill(0);
    }
}
