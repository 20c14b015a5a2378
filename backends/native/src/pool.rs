//! The memory of arrays that have been dropped, which waits to be used again.
//!
//! A GPU does its work in order, so a block may go to a new array while kernels that read the old one have yet to run.

use std::mem;

use rustc_hash::FxHashMap;

/// This much may always wait. An estimate: a small part of any GPU, and room for the shapes that a loop goes through.
const MIN_SPARE_BYTES: usize = 512 << 20;

/// An allocation on a device.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) address: u64,
    pub(crate) bytes: usize,
}

/// A block that no array holds.
pub(crate) struct Spare {
    pub(crate) block: Block,
    /// Whether another library has had it, whose work on it may still be under way.
    pub(crate) was_shared: bool,
}

#[derive(Default)]
pub(crate) struct Pool {
    by_size: FxHashMap<usize, Vec<Spare>>,
    spare_bytes: usize,
    used_bytes: usize,
    peak_used_bytes: usize,
}

/// The size of the block for an array. There are eight sizes between two powers of two, so that like arrays share one.
pub(crate) fn block_size(bytes: usize) -> usize {
    const SMALLEST: usize = 256;
    let step = 1 << bytes.max(SMALLEST).ilog2() >> 3;
    bytes.max(SMALLEST).checked_next_multiple_of(step).unwrap_or(bytes)
}

impl Pool {
    /// The newest block of a [size](block_size), which is the likeliest to be in the GPU's cache.
    pub(crate) fn take(&mut self, bytes: usize) -> Option<Spare> {
        let spare = self.by_size.get_mut(&bytes)?.pop()?;
        self.spare_bytes -= bytes;
        self.count_as_used(bytes);
        Some(spare)
    }

    /// Takes note of a block that an array now holds.
    pub(crate) fn count_as_used(&mut self, bytes: usize) {
        self.used_bytes += bytes;
        self.peak_used_bytes = self.peak_used_bytes.max(self.used_bytes);
    }

    pub(crate) fn put(&mut self, spare: Spare) {
        self.used_bytes -= spare.block.bytes;
        self.spare_bytes += spare.block.bytes;
        self.by_size.entry(spare.block.bytes).or_default().push(spare);
    }

    /// Whether more waits than the arrays have ever needed at once, as happens when their shapes keep changing.
    pub(crate) fn is_wasteful(&self) -> bool {
        self.spare_bytes > self.peak_used_bytes.max(MIN_SPARE_BYTES)
    }

    pub(crate) fn take_all(&mut self) -> Vec<Spare> {
        self.spare_bytes = 0;
        mem::take(&mut self.by_size).into_values().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_at_most_an_eighth_too_large() {
        assert_eq!([0, 256, 257, 1024, 1025, 1152].map(block_size), [256, 256, 288, 1024, 1152, 1152]);
        assert_eq!(block_size(usize::MAX), usize::MAX);
    }

    #[test]
    fn shapes_that_keep_changing_are_wasteful_but_one_large_array_is_not() {
        let mut pool = Pool::default();
        let wasteful = [2, 3].map(|factor| {
            let bytes = factor * MIN_SPARE_BYTES;
            pool.count_as_used(bytes);
            pool.put(Spare { block: Block { address: 0, bytes }, was_shared: false });
            pool.is_wasteful()
        });
        assert_eq!(wasteful, [false, true]);
        assert!(pool.take(2 * MIN_SPARE_BYTES).is_some() && !pool.is_wasteful());
    }
}
