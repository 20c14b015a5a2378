//! Packs buffers with known lifetimes into few bytes. It knows nothing of the IR.
//!
//! ```
//! use terrace_passes::packing::{Request, check, pack};
//!
//! let requests = [Request::new(100, 0..2), Request::new(50, 1..3), Request::new(100, 2..4)];
//! let packing = pack(&requests, 0).expect("the sizes do not overflow");
//! assert_eq!(packing.bytes(), 150);
//! assert_eq!(check(&requests, packing.offsets()), Ok(()));
//! ```

mod check;
mod greedy;
mod search;
mod stacking;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use check::{Violation, check};
pub(crate) use stacking::supports;

/// An effort for [`pack`] that takes about a second on a hard problem.
pub const THOROUGH: u64 = 300_000_000;

/// A buffer that needs a place.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    size: u64,
    alignment: u64,
    start: i64,
    end: i64,
}

impl Request {
    /// A buffer of `size` bytes at any offset. Another may take its place from the end of its lifetime on.
    pub fn new(size: u64, lifetime: Range<i64>) -> Self {
        Self { size, alignment: 1, start: lifetime.start, end: lifetime.end }
    }

    /// The same, at a multiple of `alignment`.
    #[must_use]
    pub fn aligned(self, alignment: u64) -> Self {
        Self { alignment: alignment.max(1), ..self }
    }

    fn takes_room(&self) -> bool {
        self.size > 0 && self.start < self.end
    }
}

/// An offset for each request, and the bytes that they span.
#[derive(Clone, Debug)]
pub struct Packing {
    offsets: Vec<u64>,
    bytes: u64,
}

impl Packing {
    fn new(count: usize) -> Self {
        Self { offsets: vec![0; count], bytes: 0 }
    }

    fn place(&mut self, buffer: usize, offset: u64, size: u64) {
        self.offsets[buffer] = offset;
        self.bytes = self.bytes.max(offset + size);
    }

    /// The offset of each request.
    pub fn offsets(&self) -> &[u64] {
        &self.offsets
    }

    /// The size of the arena.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// Places the buffers so that those that are alive together do not overlap. Fails if their sizes overflow.
///
/// The problem is NP-hard. With no `effort` heuristics answer in O(n log n). Otherwise a search improves on them for
/// that many steps, or until it meets the [`peak`]. The answer depends on nothing but the arguments.
pub fn pack(requests: &[Request], effort: u64) -> Option<Packing> {
    // No offset exceeds this sum, so nothing below can overflow.
    let padded = |sum: u64, request: &Request| sum.checked_add(request.size)?.checked_add(request.alignment);
    requests.iter().try_fold(0, padded)?.checked_mul(2)?;

    let peak = peak(requests);
    let greedy = greedy::pack(requests, peak);
    let improved =
        if effort > 0 && greedy.bytes > peak { search::improve(requests, greedy.bytes, effort) } else { None };
    Some(improved.unwrap_or(greedy))
}

/// The most bytes that are alive at once, which no packing can beat.
pub fn peak(requests: &[Request]) -> u64 {
    let changes =
        |request: &Request| [(request.start, i128::from(request.size)), (request.end, -i128::from(request.size))];
    let mut changes: Vec<_> = requests.iter().filter(|request| request.takes_room()).flat_map(changes).collect();
    changes.sort_unstable();
    let loads = changes.into_iter().scan(0, |load, (_, change)| {
        *load += change;
        Some(*load)
    });
    loads.max().unwrap_or(0).try_into().unwrap_or(u64::MAX)
}
