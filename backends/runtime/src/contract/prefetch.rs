//! Fetches the next part of an operand while tiles work on this one.
//!
//! A panel is short runs of memory that lie far apart, which the processor's own prefetchers do not follow. Fetched all
//! at once they would stall it, so the kernel asks for one run every few steps.

use std::ptr;

use crate::simd::Simd;

/// A cache line of x86 and of most Arm cores.
const LINE_BYTES: usize = 64;

/// What is left to fetch: `runs` runs of `lines` cache lines, `pitch` bytes apart.
#[derive(Clone, Copy)]
pub(super) struct Prefetch {
    start: *const u8,
    pitch: isize,
    runs: usize,
    lines: usize,
    /// The kernel's steps from one run to the next.
    pace: usize,
}

impl Prefetch {
    pub(super) const NOTHING: Self = Self { start: ptr::null(), pitch: 0, runs: 0, lines: 0, pace: 0 };

    /// Spreads `runs` runs of `length` elements, which are `pitch` elements apart, over `steps` of the kernel.
    pub(super) fn new<T>(start: *const T, runs: usize, length: usize, pitch: isize, steps: usize) -> Self {
        let pitch = pitch * size_of::<T>() as isize;
        let straddles = !(start.addr() | pitch.unsigned_abs()).is_multiple_of(LINE_BYTES);
        let lines = (length * size_of::<T>()).div_ceil(LINE_BYTES) + usize::from(straddles);
        Self { start: start.cast(), pitch, runs, lines, pace: (steps / runs).max(1) }
    }

    /// Fetches one run, and returns how many steps should pass before the next.
    #[inline(always)]
    pub(super) unsafe fn advance<V: Simd>(&mut self) -> usize {
        if self.runs == 0 {
            return usize::MAX;
        }
        for line in 0..self.lines {
            // SAFETY: the caller vouches for the instruction set.
            unsafe { V::prefetch(self.start.wrapping_add(line * LINE_BYTES)) };
        }
        (self.start, self.runs) = (self.start.wrapping_offset(self.pitch), self.runs - 1);
        self.pace
    }
}
