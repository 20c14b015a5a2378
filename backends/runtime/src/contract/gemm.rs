//! The driver for matrix products: blocks for threads and caches, around [`pack`] and [`tile`].
//!
//! ```text
//! for each block of the output              in parallel, sharing nothing
//!   for each slab of the depth
//!     pack the rows, if they are scattered  they stay in the L2 cache
//!     for each panel of columns             the next one is prefetched meanwhile
//!       for each strip of rows
//!         multiply one tile
//! ```
//!
//! Columns that are adjacent in memory are read where they are, and the first strip packs them as it goes. Weights that
//! the compiler has laid out in panels need no such copy. Those that come from main memory arrive while the last panel is
//! multiplied.
//!
//! An output element is the sum, in order, of one chain of multiply-adds for each slab. The threads decide the
//! blocks, but never the slabs.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use super::nest::{Loop, Nest, Offsets, Operands, Table, iterations, split_innermost, walk};
use super::pack::{MAX_DEPTH, Panels, depth_offsets, pack};
use super::prefetch::Prefetch;
use super::tile::{self, Panel, Rows, TILE_ROWS};
use crate::memory::ALIGNMENT;
use crate::simd::Simd;
use crate::team::{Team, part};

/// The most slabs whose sums are added one after another. It bounds the rounding error, and was not chosen for speed.
pub(super) const MAX_SLABS: usize = 64;

/// The most of the left input in a slab of a block. An estimate: half of a small L2 cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The most rows in a block. It sizes the tables of rows, and is 128 whole tiles.
const MAX_ROWS: usize = 768;
/// The most columns in a block. It sizes the scratch, and is a multiple of every panel's width.
const MAX_COLUMNS: usize = 1024;
/// The width of the widest panel. Narrower ones are prefetched together, since memory serves short runs slowly.
const PANEL_BYTES: usize = 256;
/// An input of at most this size is likely to be in a near cache. An estimate: half of the smallest L2 caches.
const CACHED_BYTES: usize = 128 << 10;
/// Every thread can keep a right input of this size in its own cache, from one step of a recurrence to the next. An estimate:
/// half of a common L2 cache.
const RESIDENT_BYTES: usize = 256 << 10;
/// The fewest rows that repay a thread's reading all of it. An estimate: two strips.
const MIN_OWN_ROWS: usize = 8;
/// What a small L1 cache holds of one operand. An estimate: half of 32 KiB.
const L1_BYTES: usize = 16 << 10;

/// With at most this many rows, each column is used too few times to repay packing. An estimate: packing takes about as
/// long as three tiles.
const FEW_ROWS: usize = 3 * TILE_ROWS;

/// The vector multiply-adds that repay waking a thread. An estimate: a few microseconds' worth.
const WORK_PER_THREAD: usize = 16 << 10;
/// Spare blocks let a fast thread relieve a slow one. An estimate: a straggler then costs a quarter of a share.
const BLOCKS_PER_THREAD: usize = 4;
/// A block up to this size spends too long fetching to be cut for balance alone. Estimates: its parts would mostly
/// repeat its packing.
const EFFICIENT_ROWS: usize = 512;
const EFFICIENT_COLUMNS: usize = 128;
/// With at most this many rows a product waits for distant columns, which arrive fastest in wide blocks. An estimate,
/// made when products of 16 to 32 rows with large weights were found to be slow.
const MEMORY_BOUND_ROWS: usize = 64;

/// One thread's working memory. Any bytes are a valid value.
#[repr(C, align(64))]
pub(super) struct Scratch {
    packed_panel: MaybeUninit<[u8; PANEL_BYTES * MAX_DEPTH]>,
    packed_rows: MaybeUninit<[u8; BLOCK_BYTES + ALIGNMENT * MAX_DEPTH]>,
    packed_starts: [isize; MAX_ROWS],
    rows: Table<MAX_ROWS>,
    columns: Table<MAX_COLUMNS>,
    depth: Table<MAX_DEPTH>,
}

const _: () = assert!(align_of::<Scratch>() <= ALIGNMENT);

pub(super) unsafe fn contract<V: Simd>(team: &Team, mut operands: Operands<V::Scalar>, nest: &mut Nest) {
    if is_faster_swapped::<V>(nest) {
        nest.swap_inputs();
        operands = operands.swapped();
    }
    // SAFETY: the same elements, whichever input is the left one.
    unsafe { multiply::<V>(team, operands, nest) }
}

/// Runs a product with vectors along its columns.
pub(super) unsafe fn multiply<V: Simd>(team: &Team, operands: Operands<V::Scalar>, nest: &Nest) {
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

/// Whether vectors had better run along the rows than along the columns.
pub(super) fn is_faster_swapped<V: Simd>(nest: &Nest) -> bool {
    let depth = split_innermost(nest.depth()).0;
    let side = |loops, input: fn(Offsets) -> isize| {
        let inner = split_innermost(loops).0.step;
        Side { lines: iterations(loops), across: input(inner), down: input(depth.step), out: inner.out }
    };
    let (rows, columns) = (side(nest.rows(), |step| step.lhs), side(nest.columns(), |step| step.rhs));
    cost::<V>(columns, rows, nest.depth()) < cost::<V>(rows, columns, nest.depth())
}

/// The rows or the columns of a product.
#[derive(Clone, Copy)]
struct Side {
    lines: usize,
    /// The distance in its input from one line to the next, and from one step of the depth to the next.
    across: isize,
    down: isize,
    /// The distance between lines in the output.
    out: isize,
}

/// Roughly the cycles that a product takes with vectors along `columns`.
fn cost<V: Simd>(rows: Side, columns: Side, depth: &[Loop]) -> f32 {
    let (inner_depth, depth) = (split_innermost(depth).0.size, iterations(depth));
    let vectors = |side: Side| side.lines.div_ceil(V::LANES) as f32;
    let lanes = V::LANES as f32;

    // The cycles for one vector. Tiles with few sums wait for their latency.
    let multiply = if columns.lines <= V::LANES { 0.7 } else { 0.5 };
    let pack = |side: Side| match (side.across, side.down) {
        (1, _) => 1.5,
        (_, 1) => 4.0,
        _ => lanes,
    };
    let pack_rows = if is_scattered::<V>(rows.down, inner_depth.min(MAX_DEPTH), V::LANES) { pack(rows) } else { 0.0 };
    let store = if columns.out == 1 { 1.0 } else { 2.0 * lanes.min(columns.lines as f32) };

    let sums = rows.lines.max(4) as f32 * vectors(columns);
    let step = sums * multiply + vectors(columns) * pack(columns) + vectors(rows) * pack_rows;
    depth as f32 * step + depth.div_ceil(MAX_DEPTH) as f32 * sums * store
}

/// Whether `steps` runs of `width` elements, `step` apart, would thrash the cache if they were read in place.
fn is_scattered<V: Simd>(step: isize, steps: usize, width: usize) -> bool {
    step.unsigned_abs() > width && step.unsigned_abs() * steps * size_of::<V::Scalar>() > L1_BYTES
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
    /// How far apart the columns of a panel are in the right input, and how far the steps, if both are evenly spaced.
    spacing: Option<(isize, isize)>,
    /// Whether a panel that could be read in place is worth a copy.
    columns_copied: bool,
    /// Whether the right input is too large to count on finding it in a near cache.
    columns_distant: bool,
    rows_scattered: bool,
    vector: PhantomData<fn(V)>,
}

impl<'a, V: Simd> Plan<'a, V> {
    const PANEL_WIDTH: usize = V::TILE_VECTORS * V::LANES;
    const ELEMENT_BYTES: usize = size_of::<V::Scalar>();
    const FETCH_WIDTH: usize = PANEL_BYTES / Self::ELEMENT_BYTES;

    fn new(nest: &'a Nest, threads: usize) -> Self {
        let [batch, rows, columns, depth] = [nest.batch(), nest.rows(), nest.columns(), nest.depth()].map(iterations);
        let inner_depth = split_innermost(nest.depth()).0;
        let slabs = Cut::new(depth, 1, MAX_DEPTH);
        let slab_depth = slabs.part(0).len();
        let steps = inner_depth.size.min(slab_depth);

        let inner_columns = split_innermost(nest.columns()).0;
        let holds_panels = inner_columns.size.is_multiple_of(Self::PANEL_WIDTH);
        let across = if holds_panels { Some(inner_columns.step.rhs) } else { rhs_spacing(nest.columns()) };
        let spacing = across.zip(rhs_spacing(nest.depth()));
        let work = (batch * rows.max(TILE_ROWS) * columns.div_ceil(V::LANES)).saturating_mul(depth);
        let mut plan = Self {
            nest,
            threads: threads.min(work / WORK_PER_THREAD).max(1),
            rows: Cut::new(rows, TILE_ROWS, (BLOCK_BYTES / (slab_depth * Self::ELEMENT_BYTES)).min(MAX_ROWS)),
            columns: Cut::new(columns, Self::PANEL_WIDTH, MAX_COLUMNS),
            slabs,
            spacing,
            columns_copied: rows > FEW_ROWS && is_scattered::<V>(inner_depth.step.rhs, steps, Self::PANEL_WIDTH),
            columns_distant: columns * depth * Self::ELEMENT_BYTES > CACHED_BYTES,
            rows_scattered: is_scattered::<V>(inner_depth.step.lhs, steps, V::LANES),
            vector: PhantomData,
        };
        let is_read_in_place = matches!(spacing, Some((1, _))) && !plan.columns_copied;
        let is_resident = is_read_in_place && columns * depth * Self::ELEMENT_BYTES <= RESIDENT_BYTES;
        if is_resident && plan.threads > 1 && plan.blocks() == 1 && rows >= MIN_OWN_ROWS * plan.threads {
            // Each thread keeps its own rows, as in the loops before and after a product.
            plan.rows = Cut { granule: 2, parts: plan.threads, ..plan.rows };
            plan.columns_distant = false;
        }
        plan.cut_for_threads();
        plan
    }

    fn blocks(&self) -> usize {
        iterations(self.nest.batch()) * self.rows.parts * self.columns.parts
    }

    /// Cuts the longer side of the blocks until the threads can share them evenly.
    fn cut_for_threads(&mut self) {
        let waits_for_memory = self.columns_distant && self.rows.length <= MEMORY_BOUND_ROWS;
        while self.threads > 1 {
            let (blocks, rows, columns) =
                (self.blocks(), self.rows.divisible_extent(), self.columns.divisible_extent());
            let plenty = blocks >= self.threads * BLOCKS_PER_THREAD;
            let small = rows <= EFFICIENT_ROWS && columns <= EFFICIENT_COLUMNS;
            let enough = blocks.is_multiple_of(self.threads) && (plenty || small || waits_for_memory);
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
        let (row_lhs, row_out) = scratch.rows.fill(self.nest.rows(), rows, |at| (at.lhs, at.out));
        let (column_rhs, column_out) = scratch.columns.fill(self.nest.columns(), columns, |at| (at.rhs, at.out));

        for slab in 0..self.slabs.parts {
            let steps = self.slabs.part(slab);
            let (depth_lhs, depth_rhs) = scratch.depth.fill(self.nest.depth(), steps.clone(), |at| (at.lhs, at.rhs));
            let mut rows =
                Rows { lhs: operands.lhs, starts: row_lhs, depth: depth_lhs, out: row_out, accumulate: slab > 0 };
            if self.rows_scattered && column_rhs.len() > Self::PANEL_WIDTH {
                let packed =
                    Panels { start: scratch.packed_rows.as_mut_ptr().cast(), width: V::LANES, depth: steps.len() };
                // SAFETY: the caller vouches for the rows, and the cuts make them fit the scratch.
                unsafe { pack::<V>(operands.lhs, row_lhs, depth_lhs, packed) };
                let starts = &mut scratch.packed_starts[..row_lhs.len()];
                starts.iter_mut().enumerate().for_each(|(row, start)| *start = packed.offset(row) as isize);
                let depth = &const { &depth_offsets(V::LANES) }[..steps.len()];
                rows = Rows { lhs: packed.start, starts, depth, ..rows };
            }

            let mut ahead = Prefetch::NOTHING;
            for first in (0..column_rhs.len()).step_by(Self::PANEL_WIDTH) {
                if self.columns_distant && first.is_multiple_of(Self::FETCH_WIDTH) {
                    let panels = (column_rhs.len() - first).min(Self::FETCH_WIDTH).div_ceil(Self::PANEL_WIDTH);
                    let time = panels * row_lhs.len().div_ceil(TILE_ROWS) * steps.len();
                    ahead = match column_rhs.get(first + Self::FETCH_WIDTH..) {
                        Some(next @ [_, ..]) => self.prefetch(operands.rhs, next, slab, time),
                        _ => self.prefetch(operands.rhs, column_rhs, slab + 1, time),
                    };
                }
                let columns = first..column_rhs.len().min(first + Self::PANEL_WIDTH);
                let packed = NonNull::from(&mut scratch.packed_panel).cast();
                // SAFETY: the rows and the panel are the operands' elements, or packed copies of them.
                unsafe {
                    let panel =
                        self.panel(operands, &column_rhs[columns.clone()], &column_out[columns], depth_rhs, packed);
                    tile::multiply::<V>(&rows, &panel, &mut ahead);
                }
            }
        }
    }

    /// Makes ready the columns at offsets `rhs` and `out`. `packed` is room for a panel.
    unsafe fn panel<'p>(
        &self,
        operands: Operands<V::Scalar>,
        rhs: &[isize],
        out: &'p [isize],
        depth: &[isize],
        packed: NonNull<V::Scalar>,
    ) -> Panel<'p, V::Scalar> {
        let width = Self::PANEL_WIDTH;
        let panel = Panel { rhs: packed.as_ptr(), step: width as isize, copy: None, out: operands.out, columns: out };
        match self.spacing {
            // Reading a partial vector in place would overrun the operand.
            Some((1, step)) if rhs.len().is_multiple_of(V::LANES) => {
                let copy = self.columns_copied.then_some(packed);
                Panel { rhs: operands.rhs.wrapping_offset(rhs[0] + depth[0]), step, copy, ..panel }
            }
            _ => {
                // SAFETY: the caller vouches for the columns and for the room.
                unsafe {
                    pack::<V>(operands.rhs, rhs, depth, Panels { start: packed.as_ptr(), width, depth: depth.len() })
                };
                panel
            }
        }
    }

    /// Fetches the first of `columns` in a slab, if there is such a slab, during `time` steps of the kernel.
    fn prefetch(&self, rhs: *const V::Scalar, columns: &[isize], slab: usize, time: usize) -> Prefetch {
        let Some((across, down)) = self.spacing.filter(|_| slab < self.slabs.parts) else { return Prefetch::NOTHING };
        let (steps, width) = (self.slabs.part(slab), columns.len().min(Self::FETCH_WIDTH));
        let start = rhs.wrapping_offset(columns[0] + down * steps.start as isize);
        match (across, down) {
            (1, _) => Prefetch::new(start, steps.len(), width, down, time),
            (_, 1) => Prefetch::new(start, width, steps.len(), across, time),
            _ => Prefetch::NOTHING,
        }
    }
}

/// How far each iteration of `loops` is from the last in the right input, if that never changes.
fn rhs_spacing(loops: &[Loop]) -> Option<isize> {
    let is_even = loops.windows(2).all(|pair| pair[0].step.rhs == pair[1].step.rhs * pair[1].size as isize);
    is_even.then(|| split_innermost(loops).0.step.rhs)
}
