//! Copies part of an operand into panels that a tile reads in order.
//!
//! The operand is seen as *lines*, its rows or its columns, that run along the depth. Both directions are
//! tables of offsets, so the windows of a convolution pack like any matrix. A panel holds `width` lines side by
//! side, one step of the depth after another. Zeros fill up the last vector of the last panel.

use super::access::{Access, Adjacent};
use crate::simd::{MAX_LANES, Simd};

/// The most steps of depth in a panel. It is also the most terms that a kernel's accumulator is promised to take.
pub(super) const MAX_DEPTH: usize = 512;
/// How many lines to pack side by side when the source is ordered by depth first. An estimate: a cache line of each
/// stays in the L1 cache.
const LINES_AT_ONCE: usize = 256;

/// Panels in memory, each `width` lines by `depth` steps.
#[derive(Clone, Copy)]
pub(super) struct Panels<T> {
    pub(super) start: *mut T,
    /// A power of two, and at least a vector.
    pub(super) width: usize,
    pub(super) depth: usize,
}

impl<T> Panels<T> {
    /// Where the first element of a line is. The next ones are `width` apart.
    #[inline(always)]
    pub(super) fn offset(&self, line: usize) -> usize {
        let within = line & (self.width - 1);
        (line - within) * self.depth + within
    }
}

/// The offset of each step of depth in a panel of this width.
pub(super) const fn depth_offsets(width: usize) -> [isize; MAX_DEPTH] {
    let mut offsets = [0; MAX_DEPTH];
    let mut step = 0;
    while step < MAX_DEPTH {
        offsets[step] = (step * width) as isize;
        step += 1;
    }
    offsets
}

/// Whether `offsets` are those of adjacent elements.
#[inline(always)]
pub(super) fn is_contiguous(offsets: &[isize]) -> bool {
    // No early exit, so that this vectorizes.
    offsets.iter().zip(0..).fold(0, |differs, (offset, index)| differs | ((offset - offsets[0]) ^ index)) == 0
}

/// Copies `source[line + step]`, for each of `lines` and each step of `depth`, into `panels`.
pub(super) unsafe fn pack<V: Simd>(
    source: *const V::Scalar,
    lines: &[isize],
    depth: &[isize],
    panels: Panels<V::Scalar>,
) {
    debug_assert_eq!(depth.len(), panels.depth);
    // SAFETY: each square reads only its own lines and steps, and writes their place in the panels.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                // Work in squares of a vector's size, and follow the source through memory.
                let group = if is_contiguous(depth) { V::LANES } else { LINES_AT_ONCE };
                for (first, lines) in (0..).step_by(group).zip(lines.chunks(group)) {
                    pack_group::<V>(source, first, lines, depth, panels);
                }
            },
        );
    }
}

/// Packs up to `LINES_AT_ONCE` lines, a few steps of all of them at a time.
#[inline(always)]
unsafe fn pack_group<V: Simd>(
    source: *const V::Scalar,
    first: usize,
    lines: &[isize],
    depth: &[isize],
    panels: Panels<V::Scalar>,
) {
    let mut adjacent = [false; LINES_AT_ONCE];
    for (adjacent, lines) in adjacent.iter_mut().zip(lines.chunks(V::LANES)) {
        *adjacent = is_contiguous(lines);
    }
    for (index, steps) in depth.chunks(V::LANES).enumerate() {
        let steps_adjacent = is_contiguous(steps);
        for (vector, (lines, &lines_adjacent)) in lines.chunks(V::LANES).zip(&adjacent).enumerate() {
            let square = Square::<V> {
                source,
                lines,
                steps,
                target: panels
                    .start
                    .wrapping_add(panels.offset(first + vector * V::LANES) + index * V::LANES * panels.width),
                width: panels.width,
            };
            // SAFETY: the square is part of what the caller vouches for, and is laid out as each method needs.
            unsafe {
                if lines_adjacent {
                    square.copy();
                } else if steps_adjacent {
                    square.transpose();
                } else {
                    square.gather();
                }
            }
        }
    }
}

/// At most a vector's worth of lines and of steps.
struct Square<'a, V: Simd> {
    source: *const V::Scalar,
    lines: &'a [isize],
    steps: &'a [isize],
    target: *mut V::Scalar,
    width: usize,
}

impl<V: Simd> Square<'_, V> {
    /// Requires adjacent lines.
    #[inline(always)]
    unsafe fn copy(&self) {
        for (index, step) in self.steps.iter().enumerate() {
            // SAFETY: the lines are the elements that follow the first.
            unsafe {
                let vector = Adjacent::load::<V>(self.source.offset(self.lines[0] + step), 1, self.lines.len());
                vector.store(self.target.add(index * self.width));
            }
        }
    }

    /// Requires adjacent steps.
    #[inline(always)]
    unsafe fn transpose(&self) {
        // SAFETY: the steps are the elements that follow the first.
        unsafe {
            let mut square = [V::zero(); MAX_LANES];
            for (index, vector) in square[..V::LANES].iter_mut().enumerate() {
                if let Some(line) = self.lines.get(index) {
                    *vector = Adjacent::load::<V>(self.source.offset(line + self.steps[0]), 1, self.steps.len());
                }
            }
            V::transpose(&mut square);
            for (index, vector) in square[..V::LANES].iter().enumerate() {
                if index < self.steps.len() {
                    vector.store(self.target.add(index * self.width));
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn gather(&self) {
        for (index, step) in self.steps.iter().enumerate() {
            // SAFETY: reads exactly the square's elements, and writes one vector for each step.
            unsafe {
                let target = self.target.add(index * self.width);
                if self.lines.len() == V::LANES {
                    for lane in 0..V::LANES {
                        *target.add(lane) = *self.source.offset(self.lines[lane] + step);
                    }
                } else {
                    V::zero().store(target);
                    for (lane, line) in self.lines.iter().enumerate() {
                        *target.add(lane) = *self.source.offset(line + step);
                    }
                }
            }
        }
    }
}
