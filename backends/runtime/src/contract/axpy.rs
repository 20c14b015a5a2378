//! The axpy form: vectors run along a line of the output, and each step of the depth adds to all their lanes.

use super::access::{Access, Adjacent, Repeated, Strided};
use super::nest::{Offsets, Operands};
use super::pack::MAX_DEPTH;
use super::unpacked::Line;
use crate::simd::{Number, Simd};

/// The most vectors of sums in registers. It hides the latency of a multiply-add, which is four cycles on each of two
/// units.
const GROUP: usize = 8;
/// A matrix that spans more than this is unlikely to be in a near cache. An estimate: half of the smallest L2 caches.
const CACHED_BYTES: usize = 128 << 10;
/// How many rows of such a matrix to read side by side. An estimate: few enough for prefetchers to follow.
const STREAMS: usize = 8;

pub(super) unsafe fn axpy<V: Simd>(line: &Line<V::Scalar>) {
    let inner = line.depth[1];
    let span = inner.size * inner.step.lhs.unsigned_abs() * size_of::<V::Scalar>();
    let streamed = span > CACHED_BYTES && line.along.size > 2 * GROUP * V::LANES && line.along.step.out == 1;
    // SAFETY: together the passes cover the line's depth.
    line.in_runs(if streamed { STREAMS } else { MAX_DEPTH }, |run| unsafe { pass::<V>(run) });
}

#[inline(always)]
unsafe fn pass<V: Simd>(line: &Line<V::Scalar>) {
    // SAFETY: each kernel gets the strides that it assumes.
    unsafe {
        match (line.along.step.lhs, line.along.step.rhs) {
            (1, 0) => adjacent::<V, Repeated>(line),
            (1, 1) => adjacent::<V, Adjacent>(line),
            (_, 0) => strided::<V, Repeated>(line),
            _ => strided::<V, Strided>(line),
        }
    }
}

#[inline(always)]
unsafe fn adjacent<V: Simd, Rhs: Access>(line: &Line<V::Scalar>) {
    // SAFETY: the groups cover the line once.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                // The narrower a group, the more chains of sums it needs to keep as many in flight.
                let mut done = groups::<V, Adjacent, Rhs, GROUP, 1>(line, 0);
                done = groups::<V, Adjacent, Rhs, 4, 2>(line, done);
                done = groups::<V, Adjacent, Rhs, 2, 4>(line, done);
                done = groups::<V, Adjacent, Rhs, 1, 4>(line, done);
                match line.along.size {
                    size if size == done => {}
                    // Computing some elements again is cheaper than a partial vector.
                    size if size > V::LANES && !line.accumulate => {
                        group::<V, Adjacent, Rhs, 1, 4>(line, size - V::LANES, V::LANES);
                    }
                    size => group::<V, Adjacent, Rhs, 1, 4>(line, done, size - done),
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn strided<V: Simd, Rhs: Access>(line: &Line<V::Scalar>) {
    // SAFETY: the groups cover the line once.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                let done = groups::<V, Strided, Rhs, 1, 1>(line, 0);
                if done < line.along.size {
                    group::<V, Strided, Rhs, 1, 1>(line, done, line.along.size - done);
                }
            },
        );
    }
}

/// Computes as many whole groups of `VECTORS` as fit from element `first` on, and returns where they end.
#[inline(always)]
unsafe fn groups<V: Simd, Lhs: Access, Rhs: Access, const VECTORS: usize, const CHAINS: usize>(
    line: &Line<V::Scalar>,
    mut first: usize,
) -> usize {
    while line.along.size - first >= VECTORS * V::LANES {
        // SAFETY: the group lies within the line.
        unsafe { group::<V, Lhs, Rhs, VECTORS, CHAINS>(line, first, V::LANES) };
        first += VECTORS * V::LANES;
    }
    first
}

/// Computes `VECTORS` vectors of `count` elements each, from element `first` on.
#[inline(always)]
unsafe fn group<V: Simd, Lhs: Access, Rhs: Access, const VECTORS: usize, const CHAINS: usize>(
    line: &Line<V::Scalar>,
    first: usize,
    count: usize,
) {
    let ([outer, inner], along) = (line.depth, line.along.step);
    let along = Offsets { lhs: Lhs::stride(along.lhs), rhs: Rhs::stride(along.rhs), out: along.out };
    let start = line.operands.at(along * first);
    // SAFETY: reads the group's elements at each step of the depth, and writes them once.
    unsafe {
        let mut chains = [[V::zero(); VECTORS]; CHAINS];
        for run in 0..outer.size {
            let mut at = start.at(outer.step * run);
            for _ in 0..inner.size / CHAINS {
                for sums in &mut chains {
                    accumulate::<V, Lhs, Rhs, VECTORS>(sums, at, along, count);
                    at = at.at(inner.step);
                }
            }
            for _ in 0..inner.size % CHAINS {
                accumulate::<V, Lhs, Rhs, VECTORS>(&mut chains[0], at, along, count);
                at = at.at(inner.step);
            }
        }
        let mut totals = chains[0];
        for sums in &chains[1..] {
            for (total, &sum) in totals.iter_mut().zip(sums) {
                *total = total.add(sum);
            }
        }
        if along.out == 1 && count == V::LANES {
            for (index, &total) in totals.iter().enumerate() {
                let out = start.out.add(index * V::LANES);
                if line.accumulate { V::load(out).add(total) } else { total }.store(out);
            }
        } else {
            let mut spilled = [totals[0].to_array(); VECTORS];
            for (lanes, total) in spilled.iter_mut().zip(&totals) {
                *lanes = total.to_array();
            }
            for (index, lanes) in spilled.iter().enumerate() {
                scatter(&lanes[..count], start.at(along * (index * V::LANES)).out, along.out, line.accumulate);
            }
        }
    }
}

#[inline(always)]
unsafe fn accumulate<V: Simd, Lhs: Access, Rhs: Access, const VECTORS: usize>(
    sums: &mut [V; VECTORS],
    at: Operands<V::Scalar>,
    along: Offsets,
    count: usize,
) {
    for (index, sum) in sums.iter_mut().enumerate() {
        let at = at.at(along * (index * V::LANES));
        // SAFETY: the caller vouches for `count` elements of each vector.
        *sum = unsafe { Lhs::load::<V>(at.lhs, along.lhs, count).mul_add(Rhs::load(at.rhs, along.rhs, count), *sum) };
    }
}

#[inline(never)]
unsafe fn scatter<T: Number>(sums: &[T], out: *mut T, stride: isize, accumulate: bool) {
    for (index, &sum) in sums.iter().enumerate() {
        // SAFETY: the caller vouches for an element for each sum.
        unsafe {
            let out = out.offset(index as isize * stride);
            *out = if accumulate { *out + sum } else { sum };
        }
    }
}
