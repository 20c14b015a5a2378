//! Aligned blocks of memory whose allocation may fail.

use std::alloc::{self, Layout};
use std::{error, fmt, ptr, slice};

/// The alignment in bytes of all memory that the runtime hands out: a cache line, and the widest vector.
pub const ALIGNMENT: usize = 64;

/// The system refused an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    pub(crate) bytes: usize,
}

impl OutOfMemory {
    /// The size of the request that failed.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot allocate {} bytes", self.bytes)
    }
}

impl error::Error for OutOfMemory {}

/// Owned bytes that start on a multiple of [`ALIGNMENT`], and share no cache line with anything else.
#[derive(Debug)]
pub struct Block {
    start: *mut u8,
    len: usize,
    allocation: Option<(*mut u8, Layout)>,
}

// SAFETY: a block owns its allocation, which belongs to no thread.
unsafe impl Send for Block {}
// SAFETY: a shared block only reveals its address; whoever writes through that answers for it.
unsafe impl Sync for Block {}

impl Block {
    /// A block of `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        if len == 0 {
            return Ok(Self::default());
        }
        // Asked for a large alignment, the system allocator clears every page itself. Asked for none, it
        // maps pages that cost nothing until they are touched.
        let error = OutOfMemory { bytes: len };
        let layout = Layout::array::<u8>(len.saturating_add(2 * ALIGNMENT)).map_err(|_| error)?;
        // SAFETY: the layout's size is not zero.
        let base = unsafe { alloc::alloc_zeroed(layout) };
        if base.is_null() {
            return Err(error);
        }
        let start = base.map_addr(|address| address.next_multiple_of(ALIGNMENT));
        Ok(Self { start, len, allocation: Some((base, layout)) })
    }

    /// The start of at least `len` bytes. The block is replaced if it is too small, and its contents are then lost.
    #[inline]
    pub fn reserve(&mut self, len: usize) -> Result<*mut u8, OutOfMemory> {
        if self.len < len {
            // Free first, so that the old block and the new need not fit together.
            *self = Self::default();
            *self = Self::zeroed(len)?;
        }
        Ok(self.start)
    }

    /// The first byte. Aligned and not null even when the block is empty.
    pub fn start(&self) -> *mut u8 {
        self.start
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl Default for Block {
    fn default() -> Self {
        Self { start: ptr::without_provenance_mut(ALIGNMENT), len: 0, allocation: None }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some((base, layout)) = self.allocation {
            // SAFETY: `zeroed` allocated `base` with this layout, and nothing else frees it.
            unsafe { alloc::dealloc(base, layout) };
        }
    }
}

/// The part with a number, of an array at an address that is cut into parts of one length.
///
/// # Safety
///
/// That part exists, and nothing else uses it during `'a`.
pub(crate) unsafe fn part<'a, T>(address: usize, number: usize, length: usize) -> &'a mut [T] {
    // An empty array may lie anywhere.
    if length == 0 {
        return &mut [];
    }
    // SAFETY: the caller's promises.
    unsafe { slice::from_raw_parts_mut((address as *mut T).add(number * length), length) }
}

/// As [`part`], for reading.
///
/// # Safety
///
/// That part exists, and nothing writes it during `'a`.
pub(crate) unsafe fn input<'a, T>(address: usize, number: usize, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller's promises.
    unsafe { slice::from_raw_parts((address as *const T).add(number * length), length) }
}
