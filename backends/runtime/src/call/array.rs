//! The types of the arrays that a call passes.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Error;

/// The spelling and the size of each element type, in the order of the IR's `Element` and of C's `terrace_element`.
const ELEMENTS: [(&str, usize); 16] = [
    ("i1", 1),
    ("i8", 1),
    ("i16", 2),
    ("i32", 4),
    ("i64", 8),
    ("ui8", 1),
    ("ui16", 2),
    ("ui32", 4),
    ("ui64", 8),
    ("f16", 2),
    ("bf16", 2),
    ("f32", 4),
    ("f64", 8),
    ("index", 8),
    ("complex<f32>", 8),
    ("complex<f64>", 16),
];

/// Generated code relies on the IR's limit, so as not to overflow.
const MAX_ELEMENTS: i64 = 1 << 39;

/// In an [`ArrayType`], a size that is known only at a call.
pub const DYNAMIC: i64 = -1;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub struct Element(usize);

impl Element {
    const I1: Self = Self(0);

    /// The element type at a position in the IR's list of them.
    #[inline]
    pub fn from_index(index: usize) -> Option<Self> {
        (index < ELEMENTS.len()).then_some(Self(index))
    }

    /// Its position in the IR's list of element types.
    #[inline]
    pub fn index(self) -> usize {
        self.0
    }

    /// Its spelling in the IR.
    pub fn name(self) -> &'static str {
        ELEMENTS[self.0].0
    }

    /// The size of one element.
    #[inline]
    pub fn bytes(self) -> usize {
        ELEMENTS[self.0].1
    }

    /// What the address of an array must be a multiple of. A complex number is aligned as its parts are.
    #[inline]
    pub fn alignment(self) -> usize {
        if self.name().starts_with("complex") { self.bytes() / 2 } else { self.bytes() }
    }

    /// How many bytes an array takes, unless a size is negative or the sizes that are not zero multiply to too much.
    #[inline]
    pub fn array_bytes(self, shape: &[i64]) -> Option<usize> {
        let bound = shape.iter().try_fold(1, |count: i64, &size| count.checked_mul(size.max(1)).filter(|_| size >= 0));
        (bound? <= MAX_ELEMENTS).then(|| shape.iter().product::<i64>() as usize * self.bytes())
    }

    /// Fails unless the bytes are valid elements. Generated code relies on an `i1` being 0 or 1.
    #[inline]
    pub fn check_values(self, bytes: &[u8]) -> Result<(), Error> {
        if self == Self::I1 && bytes.iter().fold(0, |bits, byte| bits | byte) > 1 {
            return Err(Error::Input("an i1 holds a byte other than 0 and 1".to_owned()));
        }
        Ok(())
    }
}

impl From<Element> for &str {
    fn from(element: Element) -> Self {
        element.name()
    }
}

impl TryFrom<String> for Element {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let index = ELEMENTS.iter().position(|element| element.0 == name);
        index.map(Self).ok_or_else(|| format!("`{name}` is no element type"))
    }
}

/// The type of an argument or a result. It displays as a tensor type of the IR.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArrayType {
    /// The type of its elements.
    pub element: Element,
    /// Its sizes, of which any may be [`DYNAMIC`]. A scalar has none.
    pub shape: Vec<i64>,
}

impl ArrayType {
    /// Whether an array is of this type.
    #[inline]
    pub fn admits(&self, element: Element, shape: &[i64]) -> bool {
        element == self.element
            && shape.len() == self.shape.len()
            && self.shape.iter().zip(shape).all(|(&declared, &size)| declared == DYNAMIC || declared == size)
    }

    /// The positions of its dynamic sizes.
    #[inline]
    pub fn dynamic_dimensions(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.len()).filter(|&dimension| self.shape[dimension] == DYNAMIC)
    }

    /// The error for an argument that it does not admit.
    #[cold]
    pub(super) fn mismatch(&self, argument: &str, element: Element, shape: &[i64]) -> Error {
        let given = Self { element, shape: shape.to_vec() };
        Error::Input(format!("{argument} must be {self}, but was given {given}"))
    }
}

impl fmt::Display for ArrayType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("tensor<")?;
        for &size in &self.shape {
            match size {
                DYNAMIC => f.write_str("?x")?,
                _ => write!(f, "{size}x")?,
            }
        }
        write!(f, "{}>", self.element.name())
    }
}
