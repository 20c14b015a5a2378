//! The partial results of a product whose depth is split, and the launch that adds them up in order.

use terrace_core::{Affine, Builder, Element, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::graph::{self, Function};
use terrace_dialects::index;
use terrace_dialects::kernel::WARP;
use terrace_dialects::scan::For;

use super::matrices::{COLUMNS, Matrices, ROWS};
use super::results::{Epilogue, Output};
use super::tile::Sums;
use crate::gpu::points::{load_run, store_run, widest_run};
use crate::gpu::{inside, launch, place};
use crate::schedule::nest::delinearize;
use crate::support::only_if;

/// The threads in a block of the second launch. An estimate: its results are few, and should still spread.
const THREADS: i64 = 4 * WARP;
/// How many pieces a thread loads at a time. An estimate of what hides the wait for them.
const IN_FLIGHT: i64 = 16;

/// For each piece and each matrix of the batch, the sums of all its tiles. Its sizes are static.
pub(super) struct Pieces {
    buffer: Value,
    element: Element,
    /// The pieces, the batch, and the rows and columns up to the end of their last tile.
    shape: [i64; 4],
}

impl Pieces {
    pub(super) fn new(b: &mut Builder, shape: [i64; 4], element: Element) -> Self {
        let buffer = Alloc::of(b, &[shape.iter().product::<i64>().into()], element);
        place::mark(b, buffer);
        Self { buffer, element, shape }
    }

    fn offset(&self, index: [&Affine; 4]) -> Affine {
        index.into_iter().zip(self.shape).fold(0.into(), |offset: Affine, (position, size)| offset * size + position)
    }

    /// Stores a thread's sums of the tile at a corner.
    pub(super) fn store(&self, b: &mut Builder, piece: &Affine, batch: &Affine, corner: &[Affine; 2], sums: &Sums) {
        let count = sums.run as usize;
        for (row, values) in sums.rows.iter().zip(sums.values.chunks(sums.columns.len())) {
            for (column, run) in sums.columns.iter().step_by(count).zip(values.chunks(count)) {
                let (row, column) = (row.clone() + &corner[ROWS], column.clone() + &corner[COLUMNS]);
                store_run(b, run, self.buffer, self.offset([piece, batch, &row, &column]));
            }
        }
    }

    /// Launches a thread for each run of results. `batch` has the dimensions of the batch.
    pub(super) fn add_up(&self, b: &mut Builder, matrices: &Matrices, batch: &[usize], epilogue: Option<&Epilogue>) {
        let lanes = matrices.lanes(COLUMNS, widest_run(self.element).min(4)).count;
        let runs = index::div(b, &matrices.extents[COLUMNS], lanes);
        let counts = [self.shape[1].into(), matrices.extents[ROWS].clone(), runs];
        let count = index::product(b, &counts);
        let blocks = index::ceil_div(b, &count, THREADS);
        launch(b, blocks, THREADS, |b, block, thread| {
            let position = block * THREADS + thread;
            let is_inside = inside(b, &position, &count, THREADS);
            only_if(b, is_inside, |b| {
                let index = delinearize(b, &position, &counts);
                let place = [index[1].clone(), index[2].clone() * lanes];
                let zeros = vec![matrices.kernel.space.inits[0]; lanes as usize];
                let group = self.shape[0].min(IN_FLIGHT);
                let totals = For::with(b, [0.into(), self.shape[0].into()], group, &zeros, |b, first, totals| {
                    (0..group).fold(totals.to_vec(), |totals, i| {
                        let offset =
                            self.offset([&(Affine::from(first) + i), &index[0], &place[ROWS], &place[COLUMNS]]);
                        let sums = load_run(b, self.buffer, offset, lanes, self.element);
                        totals
                            .iter()
                            .zip(sums)
                            .map(|(&total, sum)| graph::apply(b, Function::Add, &[total, sum]))
                            .collect()
                    })
                });
                let matrices = &matrices.in_batch(b, batch, &index[0]);
                Output { matrices, epilogue }.finish(b, &place, &totals);
            });
        });
    }
}
