//! The driver for contractions that read each element about once, and so read it in place.
//!
//! These are matrix-vector products and their kin: batches of them, and products with only a few columns.
//! A kernel computes one *line* of the output at a time, and the left input is the matrix.
//! Threads share out blocks of lines, or slices of the depth where the output is small. The shape alone
//! decides both.

use super::axpy::axpy;
use super::dot::{self, dot};
use super::nest::{Loop, Nest, Offsets, Operands, iterations, split_innermost, walk};
use super::{Axis, DRIVER_BYTES, MAX_AXES, thin};
use crate::memory::ALIGNMENT;
use crate::simd::Simd;
use crate::team::{Team, part};

/// The bytes of matrix that repay waking a thread. An estimate: some microseconds of reading.
const BYTES_PER_THREAD: usize = 192 << 10;
/// The bytes of matrix in a block. An estimate: few enough to stay in the L1 cache for the next column, if there is
/// one.
const BLOCK_BYTES: usize = 16 << 10;
/// The fewest vectors in a block of the axpy form, so that it reads long runs. An estimate: about a page.
const AXPY_BLOCK_VECTORS: usize = 128;
/// The most slices of the depth. An estimate: more threads than this gain nothing on work that waits for memory.
const MAX_SLICES: usize = 32;
/// The fewest steps in a slice. An estimate: adding up the slices then costs under two percent.
const MIN_SLICE_DEPTH: usize = 64;
/// With at most this many rows or columns, repeating a dot form beats tiles. An estimate: they would not fill a tile.
const FEW_LINES: usize = 4;
/// The elements of matrix in a block of a long sum. An estimate: enough to keep all the slices busy.
const LONG_SUM_ELEMENTS: usize = 2 << 20;
/// The fewest terms in such a block. The axpy form may add to its output after every eight. Estimates, which trade
/// rounding error against the cost of a block.
const MIN_DOT_TERMS: usize = 64 << 10;
const MIN_AXPY_TERMS: usize = 2 << 10;

/// A line of the output, and the two innermost loops of its sums.
pub(super) struct Line<T> {
    pub(super) operands: Operands<T>,
    pub(super) along: Loop,
    /// Outer, then inner.
    pub(super) depth: [Loop; 2],
    /// Whether the output already holds the sum over earlier steps.
    pub(super) accumulate: bool,
}

impl<T> Line<T> {
    /// Calls `kernel` on parts of the depth that have at most `steps` steps. Each adds to what the last has left.
    #[inline(always)]
    pub(super) fn in_runs(&self, steps: usize, kernel: impl Fn(&Self)) {
        let [outer, inner] = self.depth;
        if outer.size * inner.size <= steps {
            return kernel(self);
        }
        let inner_steps = inner.size.min(steps);
        let outer_steps = steps / inner_steps;
        for run in (0..outer.size).step_by(outer_steps) {
            for first in (0..inner.size).step_by(inner_steps) {
                kernel(&Self {
                    operands: self.operands.at(outer.step * run + inner.step * first),
                    along: self.along,
                    depth: [
                        Loop { size: outer_steps.min(outer.size - run), ..outer },
                        Loop { size: inner_steps.min(inner.size - first), ..inner },
                    ],
                    accumulate: self.accumulate || run > 0 || first > 0,
                });
            }
        }
    }
}

type Kernel<V> = unsafe fn(&Line<<V as Simd>::Scalar>);

/// The kernel and its line, if `axes` are a plain matrix-vector product that is too small for threads.
///
/// Recurrences make such a call at every step, and building a [`Nest`] can take as long as the product.
#[inline(always)]
pub(super) fn small_product<V: Simd>(
    mut operands: Operands<V::Scalar>,
    axes: &[Axis],
) -> Option<(Kernel<V>, Line<V::Scalar>)> {
    let mut loops = axes.iter().filter(|axis| axis.size != 1).map(Loop::new);
    let (Some(first), Some(second), None) = (loops.next(), loops.next(), loops.next()) else { return None };
    let (mut along, mut depth) = if first.step.out == 0 { (second, first) } else { (first, second) };
    if along.step.lhs == 0 {
        (operands, along, depth) = (operands.swapped(), along.swapped(), depth.swapped());
    }
    let small = (1..2 * BYTES_PER_THREAD / size_of::<V::Scalar>()).contains(&along.size.saturating_mul(depth.size));
    if !small || along.step.out == 0 || along.step.rhs != 0 || depth.step.out != 0 {
        return None;
    }
    let kernel = match (along.step.lhs, depth.step.lhs) {
        (1, _) => axpy::<V>,
        (_, 1) if V::PICKS && 3 * depth.size <= 2 * V::LANES && along.size >= thin::MIN_ROWS => return None,
        (_, 1) => dot::<V>,
        _ => return None,
    };
    Some((kernel, Line { operands, along, depth: [Loop::ONCE, depth], accumulate: false }))
}

/// How to run a nest without packing.
#[derive(Clone, Copy)]
pub(super) struct Form {
    vectors: Vectors,
    /// Which of the output loops runs along a line.
    along: Option<usize>,
    /// Whether the right input is the matrix.
    swap: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Vectors {
    /// The dot form.
    AlongDepth,
    /// The axpy form.
    AlongLine,
}

impl Form {
    /// The most terms that it sums accurately, for so many elements of output.
    #[inline]
    pub(super) fn longest_sum(self, outputs: usize) -> usize {
        let fewest = match self.vectors {
            Vectors::AlongDepth => MIN_DOT_TERMS,
            Vectors::AlongLine => MIN_AXPY_TERMS,
        };
        (LONG_SUM_ELEMENTS / outputs).max(fewest)
    }

    /// The best form for `nest` with vectors of `lanes` elements, or none if it is better off with tiles.
    #[inline]
    pub(super) fn choose(nest: &Nest, lanes: usize) -> Option<Self> {
        let (rows, columns) = (iterations(nest.rows()), iterations(nest.columns()));
        let depth = split_innermost(nest.depth()).0;
        let outputs = nest.outputs();

        // The dot form runs along the side that has more lines, which then share the other side's vector.
        let (batch_end, rows_end) = (nest.batch().len(), outputs.len() - nest.columns().len());
        let (along, swap) = match (rows, columns) {
            (1, 1) => (batch_end.checked_sub(1), depth.step.lhs != 1),
            _ if rows >= columns => (Some(rows_end - 1), false),
            _ => (Some(outputs.len() - 1), true),
        };
        let dot = Self { vectors: Vectors::AlongDepth, along, swap };
        let matrix_step = if swap { depth.step.rhs } else { depth.step.lhs };
        let axpy = |index: usize| {
            let step = outputs[index].step;
            Self { vectors: Vectors::AlongLine, along: Some(index), swap: step.lhs != 1 && step.rhs == 1 }
        };

        if rows > 1 && columns > 1 {
            let fills_vectors = |each: &Loop| each.step == Offsets { lhs: 1, rhs: 1, out: 1 } && each.size >= lanes;
            let few_long_dots = rows.min(columns) <= FEW_LINES.min(lanes / 2) && depth.size >= 8 * lanes;
            return match nest.batch().iter().position(fills_vectors) {
                Some(batch) => Some(axpy(batch)),
                None => (few_long_dots && (depth.step.lhs, depth.step.rhs) == (1, 1)).then_some(dot),
            };
        }

        let is_adjacent =
            |&index: &usize| matches!((outputs[index].step.lhs, outputs[index].step.rhs), (1, 0 | 1) | (0, 1));
        let size = |&index: &usize| outputs[index].size;
        Some(match (0..outputs.len()).filter(is_adjacent).max_by_key(size) {
            Some(index) if matrix_step != 1 || outputs[index].size >= depth.size => axpy(index),
            _ if matrix_step == 1 && depth.size >= lanes / 2 => dot,
            // Nothing is adjacent, so gather along the longest loop.
            _ => (0..outputs.len())
                .max_by_key(size)
                .filter(|index| size(index) >= depth.size.min(lanes))
                .map_or(dot, axpy),
        })
    }
}

#[inline(always)]
pub(super) unsafe fn contract<V: Simd>(team: &Team, mut operands: Operands<V::Scalar>, nest: &mut Nest, form: Form) {
    let (outputs, depth) = nest.outputs_and_depth();
    if form.swap {
        operands = operands.swapped();
        for each in outputs.iter_mut().chain(&mut *depth) {
            *each = each.swapped();
        }
    }
    if let Some(along) = form.along {
        for index in along + 1..outputs.len() {
            outputs.swap(index - 1, index);
        }
    }
    let bytes = (iterations(outputs) * size_of::<V::Scalar>()).saturating_mul(iterations(depth));
    let (along, lines) = split_innermost(outputs);
    let plan = Plan { vectors: form.vectors, lines, along, depth };
    // SAFETY: the plan addresses the same elements as the nest.
    unsafe {
        if lines.is_empty() && bytes < 2 * BYTES_PER_THREAD {
            plan.run_line::<V>(operands, along.size);
        } else {
            plan.run::<V>(team, operands, bytes);
        }
    }
}

#[derive(Clone, Copy)]
struct Plan<'a> {
    vectors: Vectors,
    lines: &'a [Loop],
    along: Loop,
    depth: &'a [Loop],
}

impl Plan<'_> {
    /// Runs everything, which reads `bytes` bytes of matrix.
    #[inline(never)]
    unsafe fn run<V: Simd>(&self, team: &Team, operands: Operands<V::Scalar>, bytes: usize) {
        let element_bytes = size_of::<V::Scalar>();
        let granule = match self.vectors {
            Vectors::AlongDepth => dot::ROWS,
            Vectors::AlongLine => AXPY_BLOCK_VECTORS * V::LANES,
        };
        let block_size = (BLOCK_BYTES / element_bytes).div_ceil(iterations(self.depth)).next_multiple_of(granule);
        let lines = iterations(self.lines);
        let blocks = self.along.size.div_ceil(block_size) * lines;
        let threads = bytes / BYTES_PER_THREAD;

        if let Some((longest, depth)) = self.depth.iter().enumerate().max_by_key(|(_, each)| each.size) {
            let room = DRIVER_BYTES / (lines * self.along.size * element_bytes).next_multiple_of(ALIGNMENT);
            let slices = threads.min(depth.size / MIN_SLICE_DEPTH).min(room).min(MAX_SLICES);
            // An even number divides among the commonest numbers of threads.
            if slices & !1 > blocks {
                // SAFETY: the caller's promises, and the scratch has room for the slices.
                return unsafe { self.run_in_slices::<V>(team, operands, longest, slices & !1) };
            }
        }

        // Lines vary fastest, since those of a product with few columns share a block of the matrix.
        team.distribute(threads.max(1), blocks, &|_, blocks| {
            let (mut first, mut line) = (blocks.start / lines * block_size, blocks.start % lines);
            let mut left = blocks.len();
            while left > 0 {
                let start = operands.at(self.along.step * first);
                for at in walk(self.lines, line).take(left) {
                    // SAFETY: blocks are disjoint parts of what the caller vouches for.
                    unsafe { self.run_line::<V>(start.at(at), block_size.min(self.along.size - first)) };
                    left -= 1;
                }
                (first, line) = (first + block_size, 0);
            }
        });
    }

    /// Cuts depth loop `sliced` into `slices`, sums each into the caller's scratch, and adds those up in order.
    unsafe fn run_in_slices<V: Simd>(&self, team: &Team, operands: Operands<V::Scalar>, sliced: usize, slices: usize) {
        let size = self.along.size;
        let pitch = (iterations(self.lines) * size).next_multiple_of(ALIGNMENT / size_of::<V::Scalar>());
        let partial = Operands { out: team.caller().scratch.start().cast::<V::Scalar>(), ..operands };
        let along = Loop { size, step: Offsets { out: 1, ..self.along.step } };

        team.distribute(slices, slices, &|_, range| {
            let mut depth = [Loop::ONCE; MAX_AXES];
            let depth = &mut depth[..self.depth.len()];
            depth.copy_from_slice(self.depth);
            for slice in range {
                let steps = part(self.depth[sliced].size, slices, slice);
                depth[sliced].size = steps.len();
                let start = partial.at(depth[sliced].step * steps.start);
                for (line, at) in walk(self.lines, 0).enumerate() {
                    let operands = start.at(Offsets { out: (slice * pitch + line * size) as isize, ..at });
                    // SAFETY: reads part of the inputs, and writes this slice's own part of the scratch.
                    unsafe { Plan { along, depth, ..*self }.run_line::<V>(operands, size) };
                }
            }
        });

        // SAFETY: every slice has been written, and the output elements are those of the plan.
        unsafe {
            let totals = std::slice::from_raw_parts_mut(partial.out, iterations(self.lines) * size);
            for slice in 1..slices {
                let sums = std::slice::from_raw_parts(partial.out.add(slice * pitch), totals.len());
                totals.iter_mut().zip(sums).for_each(|(total, &sum)| *total = *total + sum);
            }
            for (totals, at) in totals.chunks(size).zip(walk(self.lines, 0)) {
                for (index, &total) in totals.iter().enumerate() {
                    *operands.at(at + self.along.step * index).out = total;
                }
            }
        }
    }

    /// Computes `size` elements of a line.
    #[inline(always)]
    unsafe fn run_line<V: Simd>(&self, operands: Operands<V::Scalar>, size: usize) {
        let kernel = match self.vectors {
            Vectors::AlongDepth => dot::<V>,
            Vectors::AlongLine => axpy::<V>,
        };
        let (inner, rest) = split_innermost(self.depth);
        let (outer, rest) = split_innermost(rest);
        let mut line = Line { operands, along: Loop { size, ..self.along }, depth: [outer, inner], accumulate: false };
        // SAFETY: together the calls cover the depth of the elements that the caller vouches for.
        unsafe {
            kernel(&line);
            if !rest.is_empty() {
                line.accumulate = true;
                for at in walk(rest, 1) {
                    line.operands = operands.at(at);
                    kernel(&line);
                }
            }
        }
    }
}
