//! Arrays in memory that someone else owns.

use std::{ptr, slice};

use terrace_runtime::ALIGNMENT;
use terrace_runtime::call::Element;

/// The values of `terrace_element` start at 1.
pub(crate) fn element_from_code(code: i32) -> Option<Element> {
    Element::from_index(usize::try_from(code).ok()?.checked_sub(1)?)
}

pub(crate) fn element_code(element: Element) -> i32 {
    element.index() as i32 + 1
}

#[unsafe(no_mangle)]
extern "C" fn terrace_element_size(element: i32) -> usize {
    element_from_code(element).map_or(0, Element::bytes)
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
