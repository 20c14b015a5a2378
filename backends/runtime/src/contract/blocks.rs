//! The driver for sums that are too long for the other drivers to make accurately.
//!
//! It cuts the depth into blocks, has each one contracted into the output, and gathers those results by Kahan's
//! compensated summation. So the error of the whole is that of one block. The totals lie in the caller's scratch, and an
//! output that is too large for that is made piece by piece.

use std::slice;

use super::nest::{Loop, Nest, Operands, iterations, walk};
use super::{Axis, DRIVER_BYTES, MAX_AXES, contract_block};
use crate::simd::{Float, Simd};
use crate::team::Team;

/// The scratch for the totals, which follows that of the other drivers. An estimate: it stays in an L2 cache.
pub(super) const TOTALS_BYTES: usize = 256 << 10;

/// Cuts fall on multiples of this many steps, where they can, so that only the last piece has a partial vector. It is
/// four of the widest vectors.
const GRANULE: i64 = 64;

/// Runs a contraction in blocks of at most `depth` terms.
#[inline(never)]
pub(super) unsafe fn contract<V: Simd<Scalar: Float>>(
    team: &Team,
    operands: Operands<V::Scalar>,
    axes: &[Axis],
    depth: usize,
) {
    let room = TOTALS_BYTES / size_of::<Total<V::Scalar>>();
    // SAFETY: the scratch has this room, aligned and initialized, and no other driver touches it.
    let totals = unsafe {
        let start = team.caller().scratch.start().add(DRIVER_BYTES);
        slice::from_raw_parts_mut(start.cast::<Total<V::Scalar>>(), room)
    };
    cut(operands, axes, Kind::Output, room, &mut |operands, axes| {
        let mut nest = Nest::EMPTY;
        nest.extend(axes);
        let totals = &mut totals[..iterations(nest.outputs())];
        let outputs = || walk(nest.outputs(), 0).map(|at| operands.at(at).out);
        totals.fill(Total::ZERO);
        // SAFETY: the pieces and the blocks are parts of what the caller vouches for.
        unsafe {
            cut(operands, axes, Kind::Depth, depth, &mut |operands, axes| {
                contract_block::<V>(team, operands, axes);
                totals.iter_mut().zip(outputs()).for_each(|(total, out)| total.add(*out));
            });
            totals.iter().zip(outputs()).for_each(|(total, out)| *out = total.sum);
        }
    });
}

#[derive(Clone, Copy)]
enum Kind {
    Output,
    Depth,
}

/// Halves the axes of one kind until they have at most `limit` points, and visits the pieces in order.
fn cut<T>(operands: Operands<T>, axes: &[Axis], kind: Kind, limit: usize, visit: &mut dyn FnMut(Operands<T>, &[Axis])) {
    let is_of_kind = |axis: &Axis| (axis.out == 0) == matches!(kind, Kind::Depth);
    let candidates = axes.iter().enumerate().filter(|(_, axis)| is_of_kind(axis) && axis.size > 1);
    let points = candidates.clone().fold(1, |points: usize, (_, axis)| points.saturating_mul(axis.size as usize));
    // Square pieces of the output reuse the most, and the outermost cuts of the depth leave the longest runs.
    let chosen = candidates.max_by_key(|(_, axis)| match kind {
        Kind::Output => axis.size.unsigned_abs(),
        Kind::Depth => axis.lhs.unsigned_abs() + axis.rhs.unsigned_abs(),
    });
    let Some((position, axis)) = chosen.filter(|_| points > limit) else { return visit(operands, axes) };

    let half = if axis.size > 2 * GRANULE { axis.size / 2 / GRANULE * GRANULE } else { axis.size / 2 };
    let mut part = [*axis; MAX_AXES];
    let part = &mut part[..axes.len()];
    part.copy_from_slice(axes);
    for (first, size) in [(0, half), (half, axis.size - half)] {
        part[position].size = size;
        cut(operands.at(Loop::new(axis).step * first as usize), part, kind, limit, visit);
    }
}

#[derive(Clone, Copy)]
struct Total<T> {
    sum: T,
    /// How much too large the sum is.
    error: T,
}

impl<T: Float> Total<T> {
    const ZERO: Self = Self { sum: T::ZERO, error: T::ZERO };

    fn add(&mut self, term: T) {
        let corrected = term - self.error;
        let sum = self.sum + corrected;
        let error = (sum - self.sum) - corrected;
        // The error of an infinite sum would turn the next one into NaN.
        *self = Self { sum, error: if error.into().is_finite() { error } else { T::ZERO } };
    }
}
