//! Arrays in memory that someone else owns.

use std::fmt::Write;
use std::{ptr, slice};

use terrace_runtime::ALIGNMENT;

/// The spelling and the size of each `terrace_element`, from 1 on.
const ELEMENTS: [(&str, usize); 14] = [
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
];

/// Generated code relies on the IR's limit, so as not to overflow.
const MAX_ELEMENTS: i64 = 1 << 39;

/// `TERRACE_DYNAMIC`.
pub(crate) const DYNAMIC: i64 = -1;

/// A valid `terrace_element`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element(usize);

impl Element {
    pub(crate) fn from_code(code: i32) -> Option<Self> {
        usize::try_from(code).ok()?.checked_sub(1).filter(|&index| index < ELEMENTS.len()).map(Self)
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        ELEMENTS.iter().position(|element| element.0 == name).map(Self)
    }

    pub(crate) fn code(self) -> i32 {
        self.0 as i32 + 1
    }

    /// Its spelling in the IR.
    pub fn name(self) -> &'static str {
        ELEMENTS[self.0].0
    }

    pub(crate) fn bytes(self) -> usize {
        ELEMENTS[self.0].1
    }

    /// How many bytes an array takes, unless a size is negative or those that are not zero multiply to too much.
    pub(crate) fn array_bytes(self, shape: &[i64]) -> Option<usize> {
        let bound = shape.iter().try_fold(1, |count: i64, &size| count.checked_mul(size.max(1)).filter(|_| size >= 0));
        (bound? <= MAX_ELEMENTS).then(|| shape.iter().product::<i64>() as usize * self.bytes())
    }

    /// The type of an array, as the IR spells it.
    pub(crate) fn tensor_type(self, shape: &[i64]) -> String {
        let mut text = String::from("tensor<");
        for &size in shape {
            _ = if size == DYNAMIC { write!(text, "?x") } else { write!(text, "{size}x") };
        }
        text + self.name() + ">"
    }
}

#[unsafe(no_mangle)]
extern "C" fn terrace_element_size(element: i32) -> usize {
    Element::from_code(element).map_or(0, Element::bytes)
}

/// Some bytes. Their start is never null.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    start: *mut u8,
    bytes: usize,
}

impl Buffer {
    pub(crate) const EMPTY: Self = Self { start: ptr::without_provenance_mut(ALIGNMENT), bytes: 0 };

    pub(crate) fn new(start: *mut u8, bytes: usize) -> Self {
        if start.is_null() { Self::EMPTY } else { Self { start, bytes } }
    }

    pub(crate) fn start(self) -> *mut u8 {
        self.start
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        let end = |buffer: Self| buffer.start.addr().saturating_add(buffer.bytes);
        self.start.addr().max(other.start.addr()) < end(self).min(end(other))
    }

    /// Borrows them.
    ///
    /// # Safety
    /// They are alive during `'a`, and nothing writes them.
    pub unsafe fn as_slice<'a>(self) -> &'a [u8] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts(self.start, self.bytes) }
    }

    /// Borrows them to write.
    ///
    /// # Safety
    /// They are alive and writable during `'a`, and nothing else touches them.
    pub unsafe fn as_mut_slice<'a>(self) -> &'a mut [u8] {
        // SAFETY: the caller's promise.
        unsafe { slice::from_raw_parts_mut(self.start, self.bytes) }
    }
}

impl From<&[u8]> for Buffer {
    fn from(bytes: &[u8]) -> Self {
        Self::new(bytes.as_ptr().cast_mut(), bytes.len())
    }
}

/// An argument or a result of a call.
#[derive(Clone, Debug)]
pub struct Array {
    /// The type of its elements.
    pub element: Element,
    /// The sizes of its dimensions.
    pub shape: Vec<i64>,
    /// Where its elements start.
    pub data: Buffer,
}

impl Array {
    /// Changes it without allocating, unless its rank grows.
    pub fn set(&mut self, shape: &[i64], data: Buffer) {
        shape.clone_into(&mut self.shape);
        self.data = data;
    }
}
