//! Memory beside guard pages, where even a read whose value is discarded faults.
#![allow(unsafe_code)]

use region::{Allocation, Protection, page};
use terrace::View;
use terrace_core::{Result, Tensor};

/// It makes floats NaN.
const POISON: u8 = 0xFF;

pub(crate) struct Fenced {
    pages: Allocation,
    start: usize,
    len: usize,
}

impl Fenced {
    /// Some bytes that end where a guard page starts, or else start where one ends.
    pub(crate) fn poisoned(len: usize, is_at_end: bool) -> Self {
        let open = (len + 1).next_multiple_of(page::size());
        let pages = region::alloc(open + 2 * page::size(), Protection::NONE).expect("generated tensors are small");
        let mut fenced = Self { pages, start: page::size() + if is_at_end { open - len } else { 0 }, len };
        fenced.bytes().fill(POISON);
        fenced
    }

    pub(crate) fn for_tensor(like: &Tensor, is_at_end: bool) -> Self {
        Self::poisoned(like.count() * like.element().bytes(), is_at_end)
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the bytes lie between the guard pages, and have just been made writable.
        unsafe { std::slice::from_raw_parts_mut(self.open(Protection::READ_WRITE), self.len) }
    }

    /// The bytes, which it is now a fault to write to.
    fn freeze(&mut self) -> &[u8] {
        // SAFETY: the bytes lie between the guard pages, and have just been made readable.
        unsafe { std::slice::from_raw_parts(self.open(Protection::READ), self.len) }
    }

    fn open(&mut self, protection: Protection) -> *mut u8 {
        let (base, inner) = (self.pages.as_mut_ptr::<u8>(), self.pages.len() - 2 * page::size());
        // SAFETY: the pages are its own, and nothing borrows them.
        unsafe { region::protect(base.wrapping_add(page::size()), inner, protection) }.expect("they are mapped");
        base.wrapping_add(self.start)
    }
}

pub(crate) fn copies(tensors: &[Tensor], is_at_end: bool) -> Result<Vec<Fenced>> {
    let copy = |tensor: &Tensor| {
        let mut memory = Fenced::for_tensor(tensor, is_at_end);
        memory.bytes().copy_from_slice(tensor.expanded()?.bytes().unwrap_or_default());
        Ok(memory)
    };
    tensors.iter().map(copy).collect()
}

/// The copies of some tensors, which it is now a fault to write to.
pub(crate) fn views<'a>(copies: &'a mut [Fenced], tensors: &'a [Tensor]) -> Result<Vec<View<'a>>> {
    let pairs = copies.iter_mut().zip(tensors);
    pairs.map(|(memory, like)| View::from_bytes(like.element(), like.shape(), memory.freeze())).collect()
}
