//! The dot form: vectors run along the depth, and each output element is the sum of a vector's lanes.

use super::access::{Access, Adjacent, Strided};
use super::nest::{Offsets, Operands};
use super::unpacked::Line;
use crate::simd::Simd;

/// How many rows of the matrix share each load of the vector. An estimate: their sums still fit in sixteen registers.
pub(super) const ROWS: usize = 4;
/// The most vectors that are summed before their total is set aside, which bounds the rounding error. It follows from
/// the accuracy that sums are promised.
const RUN_VECTORS: usize = 512;

pub(super) unsafe fn dot<V: Simd>(line: &Line<V::Scalar>) {
    let step = line.depth[1].step;
    // SAFETY: each kernel gets the strides that it assumes.
    line.in_runs(RUN_VECTORS * V::LANES, |run| unsafe {
        match (step.lhs, step.rhs) {
            (1, 1) => kernel::<V, Adjacent, Adjacent, 2>(run),
            (1, _) => kernel::<V, Adjacent, Strided, 1>(run),
            _ => kernel::<V, Strided, Strided, 1>(run),
        }
    });
}

/// Each row has `CHAINS` separate sums, to hide the latency of a multiply-add.
#[inline(always)]
unsafe fn kernel<V: Simd, Lhs: Access, Rhs: Access, const CHAINS: usize>(line: &Line<V::Scalar>) {
    // SAFETY: covers the line once, in groups only where its elements share the right input.
    unsafe {
        V::enable(
            #[inline(always)]
            move || {
                let along = line.along;
                let grouped = if along.step.rhs == 0 { along.size / ROWS * ROWS } else { 0 };
                for group in 0..grouped / ROWS {
                    rows::<V, Lhs, Rhs, ROWS, CHAINS>(line, line.operands.at(along.step * (group * ROWS)));
                }
                for row in grouped..along.size {
                    rows::<V, Lhs, Rhs, 1, 4>(line, line.operands.at(along.step * row));
                }
            },
        );
    }
}

/// Computes the `COUNT` elements of `line` from `start` on.
#[inline(always)]
unsafe fn rows<V: Simd, Lhs: Access, Rhs: Access, const COUNT: usize, const CHAINS: usize>(
    line: &Line<V::Scalar>,
    start: Operands<V::Scalar>,
) {
    let ([outer, inner], along) = (line.depth, line.along.step);
    let step = Offsets { lhs: Lhs::stride(inner.step.lhs), rhs: Rhs::stride(inner.step.rhs), out: 0 };
    // SAFETY: reads each step of the depth once for each row, and writes the rows' elements.
    unsafe {
        let mut chains = [[V::zero(); COUNT]; CHAINS];
        for run in 0..outer.size {
            let mut at = start.at(outer.step * run);
            let mut left = inner.size;
            while left >= CHAINS * V::LANES {
                for sums in &mut chains {
                    accumulate::<V, Lhs, Rhs, COUNT>(sums, at, step, along.lhs, V::LANES);
                    at = at.at(step * V::LANES);
                }
                left -= CHAINS * V::LANES;
            }
            while left > 0 {
                let count = left.min(V::LANES);
                accumulate::<V, Lhs, Rhs, COUNT>(&mut chains[0], at, step, along.lhs, count);
                at = at.at(step * V::LANES);
                left -= count;
            }
        }
        for row in 0..COUNT {
            let mut total = chains[0][row];
            for sums in &chains[1..] {
                total = total.add(sums[row]);
            }
            let out = start.at(along * row).out;
            *out = if line.accumulate { *out + total.sum() } else { total.sum() };
        }
    }
}

/// Adds the products of `count` steps to the sums of rows that are `pitch` apart.
#[inline(always)]
unsafe fn accumulate<V: Simd, Lhs: Access, Rhs: Access, const COUNT: usize>(
    sums: &mut [V; COUNT],
    at: Operands<V::Scalar>,
    step: Offsets,
    pitch: isize,
    count: usize,
) {
    // SAFETY: the caller vouches for `count` steps of each row.
    unsafe {
        let rhs = Rhs::load::<V>(at.rhs, step.rhs, count);
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum = Lhs::load::<V>(at.lhs.offset(row as isize * pitch), step.lhs, count).mul_add(rhs, *sum);
        }
    }
}
