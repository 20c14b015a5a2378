//! Multiplies panels, and sums a tile over a stretch of the depth.

use terrace_core::{Affine, Builder, Type, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::kernel::{Barrier, LoadMatrices, Mma};
use terrace_dialects::scan::For;
use terrace_dialects::{index, shape};

use super::matrices::{COLUMNS, ROWS, SIDES};
use super::panels::{Panel, Reader};
use super::tile::{FRAGMENT, Tile};
use crate::gpu::div_rem;
use crate::gpu::points::load_run;
use crate::rounding::fusible_product;
use crate::support::when;

/// The most that a thread reads from shared memory in one pass of its loop, without tensor cores. An estimate: `ptxas`
/// starts all those reads early, and they should leave it half of the registers.
const UNROLLED_BYTES: i64 = 512;

/// What one thread needs to multiply the panels of a tile.
pub(super) struct Multiplier {
    pub(super) tile: Tile,
    pub(super) panels: [Panel; 2],
    pub(super) thread: Affine,
}

impl Multiplier {
    /// Adds to `sums` the terms between two bounds of the depth, for the tile at a corner. The first bound is at the start
    /// of a panel. The panels are free again afterwards.
    pub(super) fn sum(
        &self,
        b: &mut Builder,
        readers: &[Reader; 2],
        corner: &[Affine; 2],
        [first, end]: [Affine; 2],
        sums: &[Value],
    ) -> Vec<Value> {
        // Whatever `meanwhile` builds runs while the loads are under way.
        let fill = |b: &mut Builder, first: &Affine, stage: &Affine, meanwhile: &dyn Fn(&mut Builder) -> Vec<Value>| {
            let fetched = SIDES.map(|side| readers[side].fetch(b, &self.thread, &corner[side], first));
            let results = meanwhile(b);
            fetched.into_iter().zip(SIDES).for_each(|(it, side)| readers[side].stash(b, it, self.panels[side], stage));
            Barrier::build(b);
            results
        };
        let length = (end.clone() - &first).as_constant();
        let has_terms = length.is_none().then(|| index::compare(b, Predicate::Lt, &first, &end));
        when(b, has_terms, sums, |b| {
            fill(b, &first, &0.into(), &|_| Vec::new());
            let mut state = [&[b.index(0)], sums].concat();
            if length.is_none_or(|length| length > self.tile.depth) {
                state = For::with(b, [first + self.tile.depth, end], self.tile.depth, &state, |b, next, state| {
                    let (stage, other) = (state[0].into(), Affine::from(1) - state[0]);
                    let sums = fill(b, &next.into(), &other, &|b| self.multiply(b, &stage, &state[1..]));
                    [vec![index::value(b, &other)], sums].concat()
                });
            }
            let sums = self.multiply(b, &state[0].into(), &state[1..]);
            Barrier::build(b);
            sums
        })
    }

    /// Adds the product of the panels in one stage to `sums`.
    pub(super) fn multiply(&self, b: &mut Builder, stage: &Affine, sums: &[Value]) -> Vec<Value> {
        let tile = self.tile;
        if tile.is_on_tensor_cores() {
            return self.multiply_fragments(b, stage, sums.to_vec());
        }
        let lines = tile.lines(b, &self.thread);
        let read_bytes = (tile.share(ROWS) + tile.share(COLUMNS)) * tile.element.bytes() as i64;
        let unrolled = 1 << (UNROLLED_BYTES / read_bytes).clamp(tile.widest_read(), tile.depth).ilog2();
        For::with(b, [0.into(), tile.depth.into()], unrolled, sums, |b, first, sums| {
            let mut sums = sums.to_vec();
            for offset in (0..unrolled).step_by(tile.widest_read() as usize) {
                let first = Affine::from(first) + offset;
                let [lhs, rhs] = SIDES.map(|side| self.read_steps(b, stage, side, &lines[side], &first));
                for (rows, columns) in lhs.iter().zip(&rhs) {
                    let pairs = rows.iter().flat_map(|&row| columns.iter().map(move |&column| (row, column)));
                    for ((row, column), sum) in pairs.zip(&mut sums) {
                        let term = fusible_product(b, row, column);
                        *sum = graph::apply(b, Function::Add, &[*sum, term]);
                    }
                }
            }
            sums
        })
    }

    /// For each of [`Tile::widest_read`] steps, a factor's elements in some lines.
    fn read_steps(
        &self,
        b: &mut Builder,
        stage: &Affine,
        side: usize,
        lines: &[Affine],
        first: &Affine,
    ) -> Vec<Vec<Value>> {
        let (panel, steps, run) = (self.panels[side], self.tile.widest_read(), self.tile.run(side));
        let mut read = |line: &Affine, step: i64, count: i64| {
            load_run(b, panel.buffer, panel.slot(stage, line, &(first.clone() + step)), count, self.tile.element)
        };
        if panel.layout.is_along_depth {
            let by_line: Vec<_> = lines.iter().map(|line| read(line, 0, steps)).collect();
            return (0..steps as usize).map(|step| by_line.iter().map(|line| line[step]).collect()).collect();
        }
        let starts = lines.iter().step_by(run as usize);
        (0..steps).map(|step| starts.clone().flat_map(|line| read(line, step, run)).collect()).collect()
    }

    fn multiply_fragments(&self, b: &mut Builder, stage: &Affine, mut sums: Vec<Value>) -> Vec<Value> {
        let (tile, width) = (self.tile, self.tile.share(COLUMNS) as usize);
        for first in (0..tile.depth).step_by(FRAGMENT as usize) {
            let [lhs, rhs] = [ROWS, COLUMNS].map(|side| self.read_fragments(b, stage, side, first));
            // An instruction takes half of a fragment's columns.
            let halves: Vec<_> = rhs.iter().flat_map(|it| [[it[0], it[2]], [it[1], it[3]]]).collect();
            for (i, rows) in lhs.iter().enumerate() {
                for (j, columns) in halves.iter().enumerate() {
                    let places = [0, 1, width, width + 1].map(|offset| 2 * (i * width + j) + offset);
                    let mma = Mma::build(b, rows, columns, &shape::pick(&sums, &places), Type::from(tile.element));
                    places.into_iter().zip(mma.results(b)).for_each(|(place, result)| sums[place] = result);
                }
            }
        }
        sums
    }

    /// The fragments of the warp's lines of a factor, from a step on. Each has the quarters that `kernel.mma` takes.
    fn read_fragments(&self, b: &mut Builder, stage: &Affine, side: usize, first: i64) -> Vec<Vec<Value>> {
        const QUARTER: i64 = FRAGMENT / 2;
        let (tile, panel) = (self.tile, self.panels[side]);
        let (corner, lane) = tile.warp_corner(b, &self.thread);
        let (quarter, row) = div_rem(b, &lane, QUARTER);
        let (later, lower) = div_rem(b, &quarter, 2);
        let (line, step) = (lower * QUARTER + &corner[side], later * QUARTER + first);
        let (line, step) = if panel.layout.is_along_depth { (line + row, step) } else { (line, step + row) };
        let read = |offset: i64| {
            let slot = panel.slot(stage, &(line.clone() + offset), &step);
            LoadMatrices::build(b, panel.buffer, &[slot], !panel.layout.is_along_depth).results(b)
        };
        (0..tile.sides[side] / tile.warps[side]).step_by(FRAGMENT as usize).map(read).collect()
    }
}
