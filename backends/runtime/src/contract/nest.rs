//! A contraction as a canonical nest of loops, and walks through its elements.

use std::ops::{Add, Mul, Range};

use super::{Axis, MAX_AXES};

/// A distance in elements within each operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Offsets {
    pub(super) lhs: isize,
    pub(super) rhs: isize,
    pub(super) out: isize,
}

impl Offsets {
    pub(super) const ZERO: Self = Self { lhs: 0, rhs: 0, out: 0 };
}

impl Add for Offsets {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self { lhs: self.lhs + other.lhs, rhs: self.rhs + other.rhs, out: self.out + other.out }
    }
}

impl Mul<usize> for Offsets {
    type Output = Self;

    #[inline]
    fn mul(self, times: usize) -> Self {
        let times = times as isize;
        Self { lhs: self.lhs * times, rhs: self.rhs * times, out: self.out * times }
    }
}

/// An element of each operand.
#[derive(Clone, Copy)]
pub(super) struct Operands<T> {
    pub(super) lhs: *const T,
    pub(super) rhs: *const T,
    pub(super) out: *mut T,
}

// SAFETY: threads only read the inputs, and the drivers give each its own output elements.
unsafe impl<T> Sync for Operands<T> {}

impl<T> Operands<T> {
    pub(super) fn swapped(self) -> Self {
        Self { lhs: self.rhs, rhs: self.lhs, ..self }
    }

    #[inline(always)]
    pub(super) fn at(&self, offsets: Offsets) -> Self {
        Self {
            lhs: self.lhs.wrapping_offset(offsets.lhs),
            rhs: self.rhs.wrapping_offset(offsets.rhs),
            out: self.out.wrapping_offset(offsets.out),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Loop {
    pub(super) size: usize,
    pub(super) step: Offsets,
}

impl Loop {
    /// Stands in for a loop that is absent.
    pub(super) const ONCE: Self = Self { size: 1, step: Offsets::ZERO };

    #[inline]
    pub(super) fn new(axis: &Axis) -> Self {
        let step = Offsets { lhs: axis.lhs as isize, rhs: axis.rhs as isize, out: axis.out as isize };
        Self { size: axis.size.max(0) as usize, step }
    }

    /// This loop once the inputs are exchanged.
    #[inline]
    pub(super) fn swapped(self) -> Self {
        Self { step: Offsets { lhs: self.step.rhs, rhs: self.step.lhs, ..self.step }, ..self }
    }

    #[inline]
    fn role(&self) -> Role {
        match (self.step.lhs != 0, self.step.rhs != 0, self.step.out != 0) {
            (_, _, false) => Role::Depth,
            (true, false, true) => Role::Row,
            (false, true, true) => Role::Column,
            (true, true, true) | (false, false, true) => Role::Batch,
        }
    }

    /// How far a step moves in the memory whose order this loop should follow.
    #[inline]
    fn reach(&self) -> usize {
        match self.step.out {
            0 => self.step.lhs.unsigned_abs() + self.step.rhs.unsigned_abs(),
            out => out.unsigned_abs(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Batch,
    Row,
    Column,
    Depth,
}

/// Loops grouped by [`Role`], in that order. Within a group the shortest step is innermost, no loop runs just
/// once, and no two neighbours could be one loop.
pub(super) struct Nest {
    loops: [Loop; MAX_AXES],
    /// Group `i` is `loops[bounds[i]..bounds[i + 1]]`.
    bounds: [usize; 5],
}

impl Nest {
    pub(super) const EMPTY: Self = Self { loops: [Loop { size: 0, step: Offsets::ZERO }; MAX_AXES], bounds: [0; 5] };

    /// Adds loops in place: moving a whole nest would be a good part of the cost of a small contraction.
    #[inline]
    pub(super) fn extend(&mut self, axes: &[Axis]) {
        for axis in axes.iter().filter(|axis| axis.size != 1) {
            self.insert(Loop::new(axis));
        }
        for inner in (1..self.len()).rev() {
            self.merge_outward(inner);
        }
    }

    #[inline]
    fn insert(&mut self, new: Loop) {
        let group = new.role() as usize;
        let mut position = self.len();
        while position > self.bounds[group + 1]
            || (position > self.bounds[group] && self.loops[position - 1].reach() < new.reach())
        {
            self.loops[position] = self.loops[position - 1];
            position -= 1;
        }
        self.loops[position] = new;
        for (index, bound) in self.bounds.iter_mut().enumerate() {
            *bound += usize::from(index > group);
        }
    }

    /// Merges a loop with the one around it, if that just continues it. Such loops have the same role.
    #[inline]
    fn merge_outward(&mut self, position: usize) {
        let (outer, inner) = (self.loops[position - 1], self.loops[position]);
        if inner.size != 0 && outer.step == inner.step * inner.size {
            self.loops[position - 1] = Loop { size: outer.size * inner.size, step: inner.step };
            let len = self.len();
            self.loops.copy_within(position + 1..len, position);
            for bound in &mut self.bounds {
                *bound -= usize::from(*bound > position);
            }
        }
    }

    /// Exchanges the inputs, so that rows become columns and columns rows.
    pub(super) fn swap_inputs(&mut self) {
        let [_, rows, columns, depth, len] = self.bounds;
        for each in &mut self.loops[..len] {
            *each = each.swapped();
        }
        self.loops[rows..depth].rotate_left(columns - rows);
        self.bounds[Role::Column as usize] = rows + (depth - columns);
    }

    #[inline]
    fn len(&self) -> usize {
        self.bounds[4]
    }

    #[inline]
    fn group(&self, role: Role) -> &[Loop] {
        &self.loops[self.bounds[role as usize]..self.bounds[role as usize + 1]]
    }

    /// The loops that index the output, and both inputs or neither.
    #[inline]
    pub(super) fn batch(&self) -> &[Loop] {
        self.group(Role::Batch)
    }

    /// The loops that index the output and the left input.
    #[inline]
    pub(super) fn rows(&self) -> &[Loop] {
        self.group(Role::Row)
    }

    /// The loops that index the output and the right input.
    #[inline]
    pub(super) fn columns(&self) -> &[Loop] {
        self.group(Role::Column)
    }

    /// The loops that are summed over.
    #[inline]
    pub(super) fn depth(&self) -> &[Loop] {
        self.group(Role::Depth)
    }

    /// The batch, row and column loops.
    #[inline]
    pub(super) fn outputs(&self) -> &[Loop] {
        &self.loops[..self.bounds[Role::Depth as usize]]
    }

    /// The output loops and the depth loops, for a driver that has no more use for the roles.
    #[inline]
    pub(super) fn outputs_and_depth(&mut self) -> (&mut [Loop], &mut [Loop]) {
        let [.., depth, len] = self.bounds;
        self.loops[..len].split_at_mut(depth)
    }
}

/// How often the body of nested `loops` runs.
#[inline]
pub(super) fn iterations(loops: &[Loop]) -> usize {
    loops.iter().map(|each| each.size).product()
}

/// The innermost of `loops`, and those around it.
#[inline]
pub(super) fn split_innermost(loops: &[Loop]) -> (Loop, &[Loop]) {
    loops.split_last().map_or((Loop::ONCE, loops), |(inner, outer)| (*inner, outer))
}

/// The offsets of the iterations of nested `loops`, none of them empty, from iteration `start` on.
#[inline]
pub(super) fn walk(loops: &[Loop], start: usize) -> Walk<'_> {
    let (inner, outer) = split_innermost(loops);
    let mut walk = Walk { inner, outer, indices: [0; MAX_AXES], run_start: Offsets::ZERO, index: 0 };
    if start > 0 {
        walk.index = start % inner.size;
        let mut rest = start / inner.size;
        for (index, each) in walk.indices.iter_mut().zip(outer).rev() {
            (*index, rest) = (rest % each.size, rest / each.size);
            walk.run_start = walk.run_start + each.step * *index;
        }
    }
    walk
}

/// An odometer. See [`walk`].
pub(super) struct Walk<'a> {
    inner: Loop,
    index: usize,
    outer: &'a [Loop],
    indices: [usize; MAX_AXES],
    /// Where the current run of the inner loop began.
    run_start: Offsets,
}

impl Iterator for Walk<'_> {
    type Item = Offsets;

    #[inline(always)]
    fn next(&mut self) -> Option<Offsets> {
        if self.index == self.inner.size {
            self.run_start = carry(self.outer, &mut self.indices)?;
            self.index = 0;
        }
        self.index += 1;
        Some(self.run_start + self.inner.step * (self.index - 1))
    }
}

/// Advances `indices` to the next iteration of `loops`, and returns its offsets.
#[inline]
fn carry(loops: &[Loop], indices: &mut [usize; MAX_AXES]) -> Option<Offsets> {
    let turning = (0..loops.len()).rfind(|&level| indices[level] + 1 < loops[level].size)?;
    let mut offsets = Offsets::ZERO;
    for (level, (index, each)) in indices.iter_mut().zip(loops).enumerate() {
        *index = if level > turning { 0 } else { *index + usize::from(level == turning) };
        offsets = offsets + each.step * *index;
    }
    Some(offsets)
}

/// The offsets in two of the operands of some iterations of a group of loops.
pub(super) struct Table<const N: usize>([isize; N], [isize; N]);

impl<const N: usize> Table<N> {
    /// Takes the iterations in `range`, which is not empty, and the operands that `pick` chooses.
    #[inline(always)]
    pub(super) fn fill(
        &mut self,
        loops: &[Loop],
        range: Range<usize>,
        pick: impl Fn(Offsets) -> (isize, isize),
    ) -> (&[isize], &[isize]) {
        let (firsts, seconds) = (&mut self.0[..range.len()], &mut self.1[..range.len()]);
        let (inner, outer) = split_innermost(loops);
        let (skipped_runs, mut skipped) = if range.start < inner.size {
            (0, range.start)
        } else {
            (range.start / inner.size, range.start % inner.size)
        };
        let mut done = 0;
        for start in walk(outer, skipped_runs) {
            let (mut at, end) = (start + inner.step * skipped, range.len().min(done + inner.size - skipped));
            for (first, second) in firsts[done..end].iter_mut().zip(&mut seconds[done..end]) {
                ((*first, *second), at) = (pick(at), at + inner.step);
            }
            (done, skipped) = (end, 0);
            if done == range.len() {
                break;
            }
        }
        (firsts, seconds)
    }
}
