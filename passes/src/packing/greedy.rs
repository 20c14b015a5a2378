//! Two heuristics, both of which put a buffer into the smallest gap that holds it.
//!
//! The first takes the buffers in order of time, as an allocator would, in O(n log n). The second takes the largest
//! first, which usually packs tighter, but looks at every pair of buffers that are alive together. It runs when the
//! first has wasted space and there are not too many such pairs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use super::{Packing, Request};

/// The most pairs of buffers that the second heuristic may look at. A guard on compile time.
const MAX_CONFLICTS: usize = 250_000;

pub(super) fn pack(requests: &[Request], peak: u64) -> Packing {
    let mut order: Vec<_> = (0..requests.len()).filter(|&buffer| requests[buffer].takes_room()).collect();
    order.sort_by_key(|&buffer| (requests[buffer].start, Reverse(requests[buffer].size)));
    let by_time = earliest_first(requests, &order);
    let by_size = if by_time.bytes > peak { largest_first(requests, order) } else { None };
    by_size.filter(|by_size| by_size.bytes < by_time.bytes).unwrap_or(by_time)
}

impl Request {
    /// The first offset from `start` on that it may have.
    fn align(self, start: u64) -> u64 {
        start.next_multiple_of(self.alignment)
    }

    fn fits(self, start: u64, end: u64) -> bool {
        self.align(start) + self.size <= end
    }
}

fn earliest_first(requests: &[Request], order: &[usize]) -> Packing {
    let (mut packing, mut heap) = (Packing::new(requests.len()), Heap::default());
    let mut alive = BinaryHeap::<(Reverse<i64>, usize)>::new();
    for &buffer in order {
        let request = requests[buffer];
        while let Some(&(_, dead)) = alive.peek().filter(|(Reverse(end), _)| *end <= request.start) {
            alive.pop();
            heap.free(packing.offsets[dead], packing.offsets[dead] + requests[dead].size);
        }
        packing.place(buffer, heap.allocate(request), request.size);
        alive.push((Reverse(request.end), buffer));
    }
    packing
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
        let gap = [request.size, request.size + request.alignment - 1]
            .into_iter()
            .filter_map(|length| self.by_length.range((length, 0)..).next())
            .map(|&(length, start)| (start, start + length))
            .find(|&(start, end)| request.fits(start, end));
        let start = gap.map_or(self.top, |(start, _)| start);
        let offset = request.align(start);
        match self.take_gap(start) {
            Some(end) => self.add_gap(offset + request.size, end),
            None => self.top = offset + request.size,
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
    order.sort_by_key(|&buffer| Reverse(requests[buffer].size));
    let (mut packing, mut is_placed) = (Packing::new(requests.len()), vec![false; requests.len()]);
    for buffer in order {
        let placed = conflicts[buffer].iter().filter(|&&other| is_placed[other]);
        let taken = placed.map(|&other| (packing.offsets[other], packing.offsets[other] + requests[other].size));
        packing.place(buffer, best_fit(requests[buffer], taken.collect()), requests[buffer].size);
        is_placed[buffer] = true;
    }
    Some(packing)
}

/// For each buffer, those that are alive together with it, unless that is too much. `order` is by first use.
fn conflicts(requests: &[Request], order: &[usize]) -> Option<Vec<Vec<usize>>> {
    let (mut conflicts, mut budget) = (vec![Vec::new(); requests.len()], MAX_CONFLICTS);
    for (position, &buffer) in order.iter().enumerate() {
        let later = &order[position + 1..];
        let count = later.partition_point(|&other| requests[other].start < requests[buffer].end);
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
