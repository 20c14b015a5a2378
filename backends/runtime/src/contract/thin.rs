//! The driver and the kernel for a tall matrix with short rows times a small matrix, such as 256x3 by 3x3.
//!
//! A row of the output would leave most of a vector empty. So a vector holds several whole rows, as they lie in memory. The
//! same rows of the left input fit two vectors, from which each step of the depth picks a factor for each lane.

use super::nest::{Loop, Nest, Offsets, Operands, split_innermost};
use crate::simd::{Float, MAX_LANES, Number, Simd};
use crate::team::Team;

/// The vectors of sums in flight. An estimate: with their inputs they fit sixteen registers.
const GROUPS: usize = 3;
/// With fewer rows, preparing the right input takes too much of the time. An estimate.
pub(super) const MIN_ROWS: usize = 32;
/// The multiply-adds that repay waking a thread. An estimate: some microseconds' worth.
const WORK_PER_THREAD: usize = 256 << 10;

/// A product whose left input and output are dense and row-major.
#[derive(Clone, Copy)]
pub(super) struct Form {
    rows: usize,
    columns: Loop,
    depth: Loop,
    /// How many rows a vector holds.
    height: usize,
    /// Whether the right input is the tall one.
    swap: bool,
}

impl Form {
    #[inline]
    pub(super) fn choose<V: Simd>(nest: &Nest) -> Option<Self> {
        let ([], &[depth], true) = (nest.batch(), nest.depth(), V::PICKS) else { return None };
        let ((rows, []), (columns, [])) = (split_innermost(nest.rows()), split_innermost(nest.columns())) else {
            return None;
        };
        let swap = columns.size > rows.size;
        let [rows, columns, depth] =
            if swap { [columns, rows, depth].map(Loop::swapped) } else { [rows, columns, depth] };
        let dense = Offsets { lhs: depth.size as isize, rhs: 0, out: columns.size as isize };
        if rows.size < MIN_ROWS
            || rows.step != dense
            || depth.step.lhs != 1
            || (columns.size > 1 && columns.step.out != 1)
        {
            return None;
        }
        // Two rows of one column are as quick in the dot form.
        let height = (V::LANES / columns.size).min(2 * V::LANES / depth.size);
        (height > 1 && height * columns.size > 2).then_some(Self { rows: rows.size, columns, depth, height, swap })
    }
}

pub(super) unsafe fn contract<V: Simd<Scalar: Float>>(team: &Team, operands: Operands<V::Scalar>, form: Form) {
    let operands = if form.swap { operands.swapped() } else { operands };
    let (columns, depth) = (form.columns.size, form.depth.size);
    let threads = (form.rows * columns * depth / WORK_PER_THREAD).max(1);
    team.distribute(threads, form.rows, &|_, rows| {
        let first = operands.at(Offsets { lhs: depth as isize, rhs: 0, out: columns as isize } * rows.start);
        // SAFETY: the ranges are disjoint parts of what the caller vouches for.
        unsafe {
            V::enable(
                #[inline(always)]
                move || multiply::<V>(first, Form { rows: rows.len(), ..form }),
            );
        }
    });
}

#[inline(always)]
unsafe fn multiply<V: Simd<Scalar: Float>>(operands: Operands<V::Scalar>, form: Form) {
    let Form { rows, height, .. } = form;
    let (columns, depth) = (form.columns.size, form.depth.size);
    let (mut row_starts, mut lane_columns) = ([V::Scalar::ZERO; MAX_LANES], [V::Scalar::ZERO; MAX_LANES]);
    for row in 0..height {
        for column in 0..columns {
            row_starts[row * columns + column] = V::Scalar::from_position(row * depth);
            lane_columns[row * columns + column] = V::Scalar::from_position(column);
        }
    }
    // SAFETY: whole vectors are read and written only where they end within the rows. The spare lanes of one store are
    // overwritten by the next.
    unsafe {
        let (row_starts, lane_columns) = (V::load(row_starts.as_ptr()), V::load(lane_columns.as_ptr()));
        let mut weights = [V::zero(); MAX_LANES];
        for (step, weights) in weights[..depth].iter_mut().enumerate() {
            let (start, stride) = (operands.at(form.depth.step * step).rhs, form.columns.step.rhs);
            let row = if stride == 1 { V::load_first(start, columns) } else { V::load_strided(start, stride, columns) };
            *weights = V::pick([row; 2], lane_columns, 0);
        }
        let (weights, mut row) = (&weights[..depth], 0);

        let reach = (GROUPS - 1) * height + (2 * V::LANES).div_ceil(depth).max(V::LANES.div_ceil(columns));
        while row + reach <= rows {
            let mut inputs = [[V::zero(); 2]; GROUPS];
            for (group, input) in inputs.iter_mut().enumerate() {
                let start = operands.lhs.add((row + group * height) * depth);
                *input = [V::load(start), V::load(start.add(V::LANES))];
            }
            for sums in sums(inputs, row_starts, weights) {
                sums.store(operands.out.add(row * columns));
                row += height;
            }
        }
        while row < rows {
            let (start, count) = (operands.lhs.add(row * depth), height.min(rows - row));
            let low = (count * depth).min(V::LANES);
            let input = [V::load_first(start, low), V::load_first(start.add(low), count * depth - low)];
            let [sums] = sums([input], row_starts, weights);
            sums.store_first(operands.out.add(row * columns), count * columns);
            row += count;
        }
    }
}

#[inline(always)]
unsafe fn sums<V: Simd, const COUNT: usize>(inputs: [[V; 2]; COUNT], row_starts: V, weights: &[V]) -> [V; COUNT] {
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        let mut sums = [V::zero(); COUNT];
        for (step, &weights) in weights.iter().enumerate() {
            for (sum, &input) in sums.iter_mut().zip(&inputs) {
                *sum = V::pick(input, row_starts, step).mul_add(weights, *sum);
            }
        }
        sums
    }
}
