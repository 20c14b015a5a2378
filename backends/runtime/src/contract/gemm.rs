//! The driver for matrix products: blocks for threads and caches, around [`pack`] and [`tile`].
//!
//! ```text
//! for each block of the output              in parallel, sharing nothing
//!   for each slab of the depth
//!     pack the block's columns              they stay in the L2 cache
//!     for each band of rows
//!       pack the band, if it is scattered
//!       for each strip of the band          it stays in the L1 cache
//!         for each panel of columns
//!           multiply one tile
//! ```
//!
//! An output element is the sum, in order, of one chain of multiply-adds for each slab. The threads decide the
//! blocks, but never the slabs.

use std::array;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use super::nest::{Loop, Nest, Operands, iterations, split_innermost, walk};
use super::pack::{MAX_DEPTH, Panels, depth_offsets, is_contiguous, pack};
use super::tile::{self, Panel, Strip, TILE_ROWS};
use crate::memory::ALIGNMENT;
use crate::simd::Simd;
use crate::team::{Team, part};

/// Half of a small L2 cache.
const PACKED_COLUMN_BYTES: usize = 256 << 10;
/// A multiple of every panel's width.
const MAX_COLUMNS: usize = 1024;
const MAX_PANELS: usize = 64;
/// A whole number of strips, and of vectors.
const BAND_ROWS: usize = 48;
/// What a small L1 cache holds of one operand.
const L1_BYTES: usize = 16 << 10;

/// With at most this many rows, each column is used too few times to repay packing.
const FEW_ROWS: usize = 3 * TILE_ROWS;
/// The depth of a slab that is read in place from afar: about as many streams as prefetchers follow.
const STREAMED_DEPTH: usize = 32;

/// The vector multiply-adds that repay waking a thread: a few microseconds' worth.
const WORK_PER_THREAD: usize = 16 << 10;
/// Spare blocks let a fast thread relieve a slow one.
const BLOCKS_PER_THREAD: usize = 4;
/// A block up to this size spends too long fetching to be cut for balance alone.
const EFFICIENT_ROWS: usize = 512;
const EFFICIENT_COLUMNS: usize = 128;

/// One thread's working memory. Any bytes are a valid value.
#[repr(C, align(64))]
pub(super) struct Scratch {
    packed_columns: MaybeUninit<[u8; PACKED_COLUMN_BYTES]>,
    packed_band: MaybeUninit<[f64; BAND_ROWS * MAX_DEPTH]>,
    column_rhs: [isize; MAX_COLUMNS],
    column_out: [isize; MAX_COLUMNS],
    depth_lhs: [isize; MAX_DEPTH],
    depth_rhs: [isize; MAX_DEPTH],
}

const _: () = assert!(align_of::<Scratch>() <= ALIGNMENT);

pub(super) unsafe fn contract<V: Simd>(team: &Team, mut operands: Operands<V::Scalar>, nest: &mut Nest) {
    let depth = nest.depth();
    let (lhs_step, rhs_step) = (|each: &Loop| each.step.lhs, |each: &Loop| each.step.rhs);
    if cost::<V>(nest.columns(), nest.rows(), depth, lhs_step) < cost::<V>(nest.rows(), nest.columns(), depth, rhs_step)
    {
        nest.swap_inputs();
        operands = operands.swapped();
    }
    let plan = Plan::<V>::new(nest, team.threads());
    team.distribute(plan.threads, plan.blocks(), &|member, blocks| {
        // SAFETY: the member's scratch is large enough, aligned, initialized and this thread's alone.
        let scratch = unsafe { &mut *member.scratch.start().cast::<Scratch>() };
        for block in blocks {
            // SAFETY: blocks are disjoint parts of what the caller vouches for.
            unsafe { plan.multiply_block(&operands, block, scratch) };
        }
    });
}

/// Roughly the cycles that a product takes with vectors along `columns`, in whose input a loop moves by `step`.
fn cost<V: Simd>(rows: &[Loop], columns: &[Loop], depth: &[Loop], step: impl Fn(&Loop) -> isize) -> f32 {
    let (column, inner_depth) = (split_innermost(columns).0, split_innermost(depth).0);
    let [rows, columns, depth] = [rows, columns, depth].map(iterations);
    let vectors = columns.div_ceil(V::LANES);
    let lanes = V::LANES as f32;

    // The cycles for one vector. Tiles with few sums wait for their latency.
    let multiply = if vectors == 1 { 0.7 } else { 0.5 };
    let pack = match (step(&column), step(&inner_depth)) {
        (1, _) => 1.5,
        (_, 1) => 4.0,
        _ => lanes,
    };
    let store = if column.step.out == 1 { 1.0 } else { 2.0 * lanes.min(columns as f32) };
    let (rows, slabs) = (rows.max(4) as f32, depth.div_ceil(MAX_DEPTH) as f32);
    vectors as f32 * (depth as f32 * (rows * multiply + pack) + rows * slabs * store)
}

/// A length cut into parts that are whole granules, but for the last.
#[derive(Clone, Copy)]
struct Cut {
    length: usize,
    granule: usize,
    parts: usize,
}

impl Cut {
    /// The fewest parts of at most `limit`, which is at least a granule.
    fn new(length: usize, granule: usize, limit: usize) -> Self {
        let parts = if length <= limit / granule * granule { 1 } else { length.div_ceil(limit / granule * granule) };
        Self { length, granule, parts }
    }

    #[inline]
    fn part(&self, index: usize) -> Range<usize> {
        if self.parts == 1 {
            return 0..self.length;
        }
        let granules = part(self.length.div_ceil(self.granule), self.parts, index);
        granules.start * self.granule..self.length.min(granules.end * self.granule)
    }

    /// The length of a typical part, or zero if there can be no more parts.
    fn divisible_extent(&self) -> usize {
        if self.parts * self.granule < self.length { self.length / self.parts } else { 0 }
    }
}

struct Plan<'a, V: Simd> {
    nest: &'a Nest,
    threads: usize,
    rows: Cut,
    columns: Cut,
    slabs: Cut,
    /// Whether to leave the columns unpacked where they are adjacent.
    columns_in_place: bool,
    /// Whether a row's elements are so far apart that reading them in place would thrash the cache.
    rows_scattered: bool,
    vector: PhantomData<fn(V)>,
}

impl<'a, V: Simd> Plan<'a, V> {
    const PANEL_WIDTH: usize = V::TILE_VECTORS * V::LANES;
    const ELEMENT_BYTES: usize = size_of::<V::Scalar>();

    fn new(nest: &'a Nest, threads: usize) -> Self {
        let [batch, rows, columns, depth] = [nest.batch(), nest.rows(), nest.columns(), nest.depth()].map(iterations);
        let (column, inner_depth) = (split_innermost(nest.columns()).0, split_innermost(nest.depth()).0);
        let span = |step: isize| step.unsigned_abs() * inner_depth.size.min(MAX_DEPTH) * Self::ELEMENT_BYTES;

        let columns_adjacent = nest.columns().len() == 1 && column.step.rhs == 1;
        let columns_compact = span(inner_depth.step.rhs) <= L1_BYTES && nest.depth().len() <= 1;
        let columns_in_place = columns_adjacent && (columns_compact || rows <= FEW_ROWS);
        let streamed = columns_in_place && span(inner_depth.step.rhs) > PACKED_COLUMN_BYTES;
        let slabs = Cut::new(depth, 1, if streamed { STREAMED_DEPTH } else { MAX_DEPTH });

        let packable = PACKED_COLUMN_BYTES / (slabs.part(0).len() * Self::ELEMENT_BYTES);
        let work = (batch * rows.max(TILE_ROWS) * columns.div_ceil(V::LANES)).saturating_mul(depth);
        let mut plan = Self {
            nest,
            threads: threads.min(work / WORK_PER_THREAD).max(1),
            rows: Cut { length: rows, granule: TILE_ROWS, parts: 1 },
            columns: Cut::new(
                columns,
                Self::PANEL_WIDTH,
                packable.min(MAX_COLUMNS).min(MAX_PANELS * Self::PANEL_WIDTH),
            ),
            slabs,
            columns_in_place,
            rows_scattered: inner_depth.step.lhs.unsigned_abs() > V::LANES && span(inner_depth.step.lhs) > L1_BYTES,
            vector: PhantomData,
        };
        plan.cut_for_threads();
        plan
    }

    fn blocks(&self) -> usize {
        iterations(self.nest.batch()) * self.rows.parts * self.columns.parts
    }

    /// Cuts the longer side of the blocks until the threads can share them evenly.
    fn cut_for_threads(&mut self) {
        while self.threads > 1 {
            let (blocks, rows, columns) =
                (self.blocks(), self.rows.divisible_extent(), self.columns.divisible_extent());
            let plenty = blocks >= self.threads * BLOCKS_PER_THREAD;
            let small = rows <= EFFICIENT_ROWS && columns <= EFFICIENT_COLUMNS;
            let enough = blocks.is_multiple_of(self.threads) && (plenty || small);
            if enough || blocks >= 2 * self.threads * BLOCKS_PER_THREAD || rows.max(columns) == 0 {
                break;
            }
            // Each cut between rows packs the columns once more, whereas rows are mostly read in place.
            if rows > 2 * columns { self.rows.parts += 1 } else { self.columns.parts += 1 }
        }
    }

    unsafe fn multiply_block(&self, operands: &Operands<V::Scalar>, block: usize, scratch: &mut Scratch) {
        let (block, rows) = (block / self.rows.parts, self.rows.part(block % self.rows.parts));
        let (batch, columns) = (block / self.columns.parts, self.columns.part(block % self.columns.parts));
        let Some(batch) = walk(self.nest.batch(), batch).next() else { return };
        let operands = operands.at(batch);

        let column_rhs = &mut scratch.column_rhs[..columns.len()];
        let column_out = &mut scratch.column_out[..columns.len()];
        for ((rhs, out), at) in
            column_rhs.iter_mut().zip(&mut *column_out).zip(walk(self.nest.columns(), columns.start))
        {
            (*rhs, *out) = (at.rhs, at.out);
        }

        let mut depth = walk(self.nest.depth(), 0);
        for slab in 0..self.slabs.parts {
            let steps = self.slabs.part(slab).len();
            let (depth_lhs, depth_rhs) = (&mut scratch.depth_lhs[..steps], &mut scratch.depth_rhs[..steps]);
            for ((lhs, rhs), at) in depth_lhs.iter_mut().zip(&mut *depth_rhs).zip(&mut depth) {
                (*lhs, *rhs) = (at.lhs, at.rhs);
            }
            let slab = Slab::<V> {
                operands,
                column_rhs,
                column_out,
                depth_lhs,
                depth_rhs,
                accumulate: slab > 0,
                packed_columns: scratch.packed_columns.as_mut_ptr().cast(),
                packed_band: scratch.packed_band.as_mut_ptr().cast(),
            };
            // SAFETY: the slab is part of the block, and the cuts make it fit the scratch.
            unsafe { self.multiply_slab(&slab, rows.clone()) };
        }
    }

    unsafe fn multiply_slab(&self, slab: &Slab<V>, rows: Range<usize>) {
        let mut storage = [const { MaybeUninit::uninit() }; MAX_PANELS];
        // SAFETY: the caller vouches for the slab.
        let panels = unsafe { slab.panels(self.columns_in_place, &mut storage) };
        let pack_rows = self.rows_scattered && panels.len() > 1;

        let mut offsets = walk(self.nest.rows(), rows.start);
        let (mut lhs, mut out) = ([0; BAND_ROWS], [0; BAND_ROWS]);
        for first in rows.clone().step_by(BAND_ROWS) {
            let count = BAND_ROWS.min(rows.end - first);
            for ((lhs, out), at) in lhs[..count].iter_mut().zip(&mut out).zip(&mut offsets) {
                (*lhs, *out) = (at.lhs, at.out);
            }
            // SAFETY: these rows are the block's.
            unsafe { slab.multiply_band(&lhs[..count], &out[..count], pack_rows, panels) };
        }
    }
}

/// A block's columns over part of the depth, as offsets from `operands`.
struct Slab<'a, V: Simd> {
    operands: Operands<V::Scalar>,
    column_rhs: &'a [isize],
    column_out: &'a [isize],
    depth_lhs: &'a [isize],
    depth_rhs: &'a [isize],
    accumulate: bool,
    packed_columns: *mut V::Scalar,
    packed_band: *mut V::Scalar,
}

impl<'a, V: Simd> Slab<'a, V> {
    /// Makes the columns ready for tiles. `in_place` requires that they are adjacent.
    unsafe fn panels<'s>(
        &self,
        in_place: bool,
        storage: &'s mut [MaybeUninit<Panel<'a, V::Scalar>>; MAX_PANELS],
    ) -> &'s [Panel<'a, V::Scalar>] {
        let (width, count) = (Plan::<V>::PANEL_WIDTH, self.column_rhs.len());
        let first_packed = match in_place {
            true if count.is_multiple_of(V::LANES) => count,
            // Reading a partial vector in place would overrun the operand.
            true => count / width * width,
            false => 0,
        };
        let packed = Panels { start: self.packed_columns, width, depth: self.depth_rhs.len() };
        let packed_depth = const { &depth_offsets(Plan::<V>::PANEL_WIDTH) };
        if first_packed < count {
            // SAFETY: the caller vouches for the columns and for room to pack them.
            unsafe { pack::<V>(self.operands.rhs, &self.column_rhs[first_packed..], self.depth_rhs, packed) };
        }

        let storage = &mut storage[..count.div_ceil(width)];
        for (index, (slot, out)) in storage.iter_mut().zip(self.column_out.chunks(width)).enumerate() {
            let (rhs, depth) = match (index * width).checked_sub(first_packed) {
                Some(column) => (packed.line(column).cast_const(), &packed_depth[..packed.depth]),
                None => (self.operands.rhs.wrapping_offset(self.column_rhs[index * width]), self.depth_rhs),
            };
            slot.write(Panel { rhs, depth, out, dense: out.len().is_multiple_of(V::LANES) && is_contiguous(out) });
        }
        // SAFETY: the loop wrote every slot.
        unsafe { storage.assume_init_ref() }
    }

    /// Multiplies the rows that start at offsets `lhs` and `out` by all of the `panels`.
    unsafe fn multiply_band(&self, lhs: &[isize], out: &[isize], pack_rows: bool, panels: &[Panel<V::Scalar>]) {
        let packed = Panels { start: self.packed_band, width: V::LANES, depth: self.depth_lhs.len() };
        let packed_depth = const { &depth_offsets(V::LANES) };
        if pack_rows {
            // SAFETY: the caller vouches for the rows and for room to pack them.
            unsafe { pack::<V>(self.operands.lhs, lhs, self.depth_lhs, packed) };
        }
        let mut first = 0;
        while first < lhs.len() {
            let rows = match lhs.len() - first {
                // Two strips of four keep more sums in flight than one of six and one of two.
                7 | 8 => 4,
                left => left.min(TILE_ROWS),
            };
            let row = |index: usize| first + index.min(rows - 1);
            let strip = Strip {
                rows,
                lhs: array::from_fn(|index| match pack_rows {
                    true => packed.line(row(index)).cast_const(),
                    false => self.operands.lhs.wrapping_offset(lhs[row(index)]),
                }),
                out: array::from_fn(|index| self.operands.out.wrapping_offset(out[row(index)])),
                depth: if pack_rows { &packed_depth[..packed.depth] } else { self.depth_lhs },
                accumulate: self.accumulate,
            };
            for panel in panels {
                // SAFETY: the strip and the panel are the operands' elements, or packed copies of them.
                unsafe { tile::multiply::<V>(&strip, panel) };
            }
            first += rows;
        }
    }
}
