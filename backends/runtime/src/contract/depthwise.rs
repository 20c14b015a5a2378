//! The driver and the kernel for depthwise convolutions.
//!
//! Vectors run along a batch loop that is innermost in all three operands: the channels. A tile is one vector of each
//! of several rows, the pixels, which share each load of the weights.

use super::access::{Access, Adjacent};
use super::nest::{Loop, Nest, Offsets, Operands, Table, iterations, walk};
use super::pack::MAX_DEPTH;
use super::tile::store_lanes;
use crate::simd::Simd;
use crate::team::Team;

/// Enough sums to hide the latency of a multiply-add, which is four cycles on each of two units.
const TILE_ROWS: usize = 8;
/// The rows that a thread takes at a time. An estimate: enough tiles to repay filling their table.
const BLOCK_ROWS: usize = 16 * TILE_ROWS;
/// The multiply-adds that repay waking a thread. An estimate: some microseconds' worth.
const WORK_PER_THREAD: usize = 128 << 10;

/// One thread's working memory. Any bytes are a valid value.
struct Scratch {
    rows: Table<BLOCK_ROWS>,
    depth: Table<MAX_DEPTH>,
}

const _: () = assert!(size_of::<Scratch>() <= super::DRIVER_BYTES);

/// Whether `nest` is a depthwise convolution, with the weights as either input.
#[inline]
pub(super) fn suits(nest: &Nest) -> bool {
    let [rows, columns, depth] = [nest.rows(), nest.columns(), nest.depth()].map(iterations);
    let has_channels = matches!(nest.batch(), [.., Loop { step: Offsets { lhs: 1, rhs: 1, out: 1 }, size: 4.. }]);
    has_channels && rows.min(columns) == 1 && rows.max(columns) >= TILE_ROWS && depth <= MAX_DEPTH
}

pub(super) unsafe fn contract<V: Simd>(team: &Team, mut operands: Operands<V::Scalar>, nest: &mut Nest) {
    if nest.rows().is_empty() {
        nest.swap_inputs();
        operands = operands.swapped();
    }
    let Some((channels, batch)) = nest.batch().split_last() else { return };
    let [rows, depth] = [nest.rows(), nest.depth()].map(iterations);
    let (bands, work) = (rows.div_ceil(BLOCK_ROWS), iterations(nest.outputs()).saturating_mul(depth));
    team.distribute((work / WORK_PER_THREAD).max(1), iterations(batch) * bands, &|member, blocks| {
        // SAFETY: the member's scratch is large enough, aligned, initialized and this thread's alone.
        let scratch = unsafe { &mut *member.scratch.start().cast::<Scratch>() };
        let depth = scratch.depth.fill(nest.depth(), 0..depth, |at| (at.lhs, at.rhs));
        for block in blocks {
            let (Some(image), first) = (walk(batch, block / bands).next(), block % bands * BLOCK_ROWS) else { return };
            let rows = scratch.rows.fill(nest.rows(), first..rows.min(first + BLOCK_ROWS), |at| (at.lhs, at.out));
            // SAFETY: blocks are disjoint parts of what the caller vouches for.
            unsafe { multiply_block::<V>(operands.at(image), rows, depth, channels.size) };
        }
    });
}

/// The offsets of the rows in the left input and the output, or those of the steps in the two inputs.
type Pairs<'a> = (&'a [isize], &'a [isize]);

unsafe fn multiply_block<V: Simd>(operands: Operands<V::Scalar>, rows: Pairs, depth: Pairs, channels: usize) {
    // SAFETY: the tiles cover the rows and the channels once.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                for rows in rows.0.chunks(TILE_ROWS).zip(rows.1.chunks(TILE_ROWS)) {
                    let from = |channel: usize| operands.at(Offsets { lhs: 1, rhs: 1, out: 1 } * channel);
                    let whole = channels / V::LANES * V::LANES;
                    for channel in (0..whole).step_by(V::LANES) {
                        multiply_tile::<V>(from(channel), rows, depth, V::LANES);
                    }
                    if whole < channels {
                        multiply_tile::<V>(from(whole), rows, depth, channels - whole);
                    }
                }
            },
        );
    }
}

#[inline(always)]
unsafe fn multiply_tile<V: Simd>(operands: Operands<V::Scalar>, (lhs, out): Pairs, depth: Pairs, lanes: usize) {
    // SAFETY: reads and writes `lanes` channels of the rows. A spare row repeats the last, and is not stored.
    unsafe {
        let (mut rows, mut sums) = ([operands.lhs; TILE_ROWS], [V::zero(); TILE_ROWS]);
        for (index, row) in rows.iter_mut().enumerate() {
            *row = row.wrapping_offset(lhs[index.min(lhs.len() - 1)]);
        }
        for (&lhs_step, &rhs_step) in depth.0.iter().zip(depth.1) {
            let weights = Adjacent::load::<V>(operands.rhs.offset(rhs_step), 1, lanes);
            for (sum, row) in sums.iter_mut().zip(&rows) {
                *sum = Adjacent::load::<V>(row.offset(lhs_step), 1, lanes).mul_add(weights, *sum);
            }
        }
        for (index, &sum) in sums.iter().enumerate() {
            if let Some(&row) = out.get(index) {
                store_lanes(sum, operands.out.offset(row), lanes, false);
            }
        }
    }
}
