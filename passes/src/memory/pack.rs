//! Packs buffers with known lifetimes into few bytes. It knows nothing of the IR.
//!
//! The problem is NP-hard, so there are two heuristics, both of which put a buffer into the smallest gap that holds
//! it. The first takes the buffers in order of time, as an allocator would, in O(n log n). The second takes the largest
//! first, which usually packs tighter, but looks at every pair of buffers that are alive together. It runs when the
//! first has wasted space and there are not too many such pairs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// All sizes and offsets are multiples of this: the width of a vector.
const GRAIN: u64 = 16;
/// The alignment of buffers that are not small.
const CACHE_LINE: u64 = 64;
/// Buffers of fewer bytes are packed closely, so that many share a cache line.
const SMALL: u64 = 256;
/// The most pairs of buffers that the second heuristic may look at.
const MAX_CONFLICTS: usize = 250_000;

/// A stretch of time, both ends included.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub(super) first: usize,
    pub(super) last: usize,
}

impl Span {
    /// The shortest span that covers both.
    pub(super) fn hull(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// A buffer that needs a place.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub(super) bytes: u64,
    pub(super) lifetime: Span,
}

impl Request {
    fn size(self) -> u64 {
        self.bytes.next_multiple_of(GRAIN)
    }

    fn alignment(self) -> u64 {
        if self.bytes < SMALL { GRAIN } else { CACHE_LINE }
    }

    /// The first offset from `start` on that it may have.
    fn align(self, start: u64) -> u64 {
        start.next_multiple_of(self.alignment())
    }

    fn fits(self, start: u64, end: u64) -> bool {
        self.align(start) + self.size() <= end
    }
}

/// An offset for each request, and the bytes that they span.
#[derive(Debug)]
pub(super) struct Packing {
    pub(super) offsets: Vec<u64>,
    pub(super) bytes: u64,
}

impl Packing {
    fn new(count: usize) -> Self {
        Self { offsets: vec![0; count], bytes: 0 }
    }

    fn place(&mut self, buffer: usize, offset: u64, size: u64) {
        self.offsets[buffer] = offset;
        self.bytes = self.bytes.max(offset + size);
    }
}

/// Places the buffers so that those that are alive together do not overlap. Fails if their sizes overflow.
pub(super) fn pack(requests: &[Request]) -> Option<Packing> {
    // No offset exceeds this sum, so nothing below can overflow.
    requests.iter().try_fold(0, |sum: u64, request| sum.checked_add(request.bytes)?.checked_add(2 * CACHE_LINE))?;

    let mut order: Vec<_> = (0..requests.len()).filter(|&buffer| requests[buffer].bytes > 0).collect();
    order.sort_by_key(|&buffer| (requests[buffer].lifetime.first, Reverse(requests[buffer].bytes)));
    let (by_time, peak) = earliest_first(requests, &order);
    let by_size = if by_time.bytes > peak { largest_first(requests, order) } else { None };
    Some(by_size.filter(|by_size| by_size.bytes < by_time.bytes).unwrap_or(by_time))
}

/// Also returns the most bytes that are alive at once, which no packing can beat.
fn earliest_first(requests: &[Request], order: &[usize]) -> (Packing, u64) {
    let (mut packing, mut heap) = (Packing::new(requests.len()), Heap::default());
    let mut alive = BinaryHeap::<(Reverse<usize>, usize)>::new();
    let (mut load, mut peak) = (0, 0);
    for &buffer in order {
        let request = requests[buffer];
        while let Some(&(_, dead)) = alive.peek().filter(|(Reverse(last), _)| *last < request.lifetime.first) {
            alive.pop();
            heap.free(packing.offsets[dead], packing.offsets[dead] + requests[dead].size());
            load -= requests[dead].size();
        }
        packing.place(buffer, heap.allocate(request), request.size());
        alive.push((Reverse(request.lifetime.last), buffer));
        load += request.size();
        peak = peak.max(load);
    }
    (packing, peak)
}

/// The free space at one moment: gaps that do not touch, and everything from `top` up.
#[derive(Default)]
struct Heap {
    /// The end of each gap, by its start.
    gaps: BTreeMap<u64, u64>,
    /// The length and the start of each gap.
    by_length: BTreeSet<(u64, u64)>,
    top: u64,
}

impl Heap {
    fn allocate(&mut self, request: Request) -> u64 {
        // The tightest gap may be too badly aligned. One with room for any padding never is.
        let gap = [request.size(), request.size() + request.alignment() - GRAIN]
            .into_iter()
            .filter_map(|length| self.by_length.range((length, 0)..).next())
            .map(|&(length, start)| (start, start + length))
            .find(|&(start, end)| request.fits(start, end));
        let start = gap.map_or(self.top, |(start, _)| start);
        let offset = request.align(start);
        match self.take_gap(start) {
            Some(end) => self.add_gap(offset + request.size(), end),
            None => self.top = offset + request.size(),
        }
        self.add_gap(start, offset);
        offset
    }

    fn free(&mut self, mut start: u64, end: u64) {
        if let Some((&below, _)) = self.gaps.range(..start).next_back().filter(|&(_, &end)| end == start) {
            self.take_gap(below);
            start = below;
        }
        let end = self.take_gap(end).unwrap_or(end);
        if end == self.top { self.top = start } else { self.add_gap(start, end) }
    }

    fn add_gap(&mut self, start: u64, end: u64) {
        if start < end {
            self.gaps.insert(start, end);
            self.by_length.insert((end - start, start));
        }
    }

    /// Removes the gap that starts here, if there is one, and returns its end.
    fn take_gap(&mut self, start: u64) -> Option<u64> {
        let end = self.gaps.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(end)
    }
}

fn largest_first(requests: &[Request], mut order: Vec<usize>) -> Option<Packing> {
    let conflicts = conflicts(requests, &order)?;
    order.sort_by_key(|&buffer| Reverse(requests[buffer].bytes));
    let (mut packing, mut is_placed) = (Packing::new(requests.len()), vec![false; requests.len()]);
    for buffer in order {
        let placed = conflicts[buffer].iter().filter(|&&other| is_placed[other]);
        let taken = placed.map(|&other| (packing.offsets[other], packing.offsets[other] + requests[other].size()));
        packing.place(buffer, best_fit(requests[buffer], taken.collect()), requests[buffer].size());
        is_placed[buffer] = true;
    }
    Some(packing)
}

/// For each buffer, those that are alive together with it, unless that is too much. `order` is by first use.
fn conflicts(requests: &[Request], order: &[usize]) -> Option<Vec<Vec<usize>>> {
    let (mut conflicts, mut budget) = (vec![Vec::new(); requests.len()], MAX_CONFLICTS);
    for (position, &buffer) in order.iter().enumerate() {
        let later = &order[position + 1..];
        let count = later.partition_point(|&other| requests[other].lifetime.first <= requests[buffer].lifetime.last);
        budget = budget.checked_sub(count)?;
        conflicts[buffer].extend(&later[..count]);
        later[..count].iter().for_each(|&other| conflicts[other].push(buffer));
    }
    Some(conflicts)
}

/// The offset in the smallest gap between the `taken` ranges that holds a request, or else above them all.
fn best_fit(request: Request, mut taken: Vec<(u64, u64)>) -> u64 {
    taken.sort_unstable();
    let (mut top, mut best) = (0, None);
    for (start, end) in taken {
        if request.fits(top, start) && best.is_none_or(|(length, _)| start - top < length) {
            best = Some((start - top, top));
        }
        top = top.max(end);
    }
    request.align(best.map_or(top, |(_, start)| start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(bytes: u64, first: usize, last: usize) -> Request {
        Request { bytes, lifetime: Span { first, last } }
    }

    /// Requests of widely varying sizes that live for up to `longest` ticks.
    fn random_requests(mut seed: u64, count: usize, longest: u64) -> Vec<Request> {
        let mut below = |limit: u64| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) % limit
        };
        let random = |_| {
            let (first, scale) = (below(count as u64), below(16));
            request(below(2 << scale), first as usize, (first + below(longest)) as usize)
        };
        (0..count).map(random).collect()
    }

    /// Packs, checks every pair of buffers, and returns the size.
    fn checked_size(requests: &[Request]) -> u64 {
        let Packing { offsets, bytes } = pack(requests).unwrap();
        for (i, (a, &at)) in requests.iter().zip(&offsets).enumerate() {
            assert!(at + a.bytes <= bytes, "{a:?} at {at} leaves the arena");
            assert_eq!(at % if a.bytes < 256 { 16 } else { 64 }, 0, "{a:?} is misaligned");
            for (b, &bt) in requests[..i].iter().zip(&offsets) {
                let in_time = a.lifetime.first <= b.lifetime.last && b.lifetime.first <= a.lifetime.last;
                let in_space = at.max(bt) < (at + a.bytes).min(bt + b.bytes);
                assert!(!(in_time && in_space), "{a:?} at {at} overlaps {b:?} at {bt}");
            }
        }
        bytes
    }

    #[test]
    fn a_chain_needs_two_places() {
        let chain: Vec<_> = (0..50).map(|step| request(1024, step, step + 1)).collect();
        assert_eq!(checked_size(&chain), 2048);
    }

    #[test]
    fn a_small_buffer_does_not_split_the_room_for_a_large_one() {
        assert_eq!(checked_size(&[request(1024, 0, 1), request(256, 1, 2), request(2048, 2, 3)]), 2304);
    }

    #[test]
    fn empty_buffers_take_no_room() {
        assert_eq!(checked_size(&[]), 0);
        assert_eq!(checked_size(&[request(0, 0, 5), request(0, 1, 2)]), 0);
    }

    #[test]
    fn overflow_is_refused() {
        assert!(pack(&[request(u64::MAX, 0, 0)]).is_none());
        assert!(pack(&[request(1 << 63, 0, 1), request(1 << 63, 1, 2)]).is_none());
    }

    #[test]
    fn random_buffers_pack_close_to_their_peak() {
        for seed in 0..100 {
            let requests = random_requests(seed, 120, 1 + seed % 40);
            let alive = |time| requests.iter().filter(move |r| (r.lifetime.first..=r.lifetime.last).contains(&time));
            let peak: u64 = (0..120).map(|time| alive(time).map(|r| r.bytes).sum()).max().unwrap();
            assert!(checked_size(&requests) <= peak + peak / 4, "seed {seed}");
        }
    }

    #[test]
    fn many_buffers_do_not_overlap() {
        checked_size(&random_requests(1, 10_000, 40));
        checked_size(&random_requests(2, 4_000, 4_000));
    }
}
