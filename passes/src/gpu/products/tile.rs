//! The shape of a block's part of a product, and which of its sums each thread has.

use terrace_core::{Affine, Builder, Element, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::kernel::{Shuffle, WARP};

use super::matrices::{COLUMNS, ROWS, SIDES};
use crate::gpu::cells::{carrier, reinterpret};
use crate::gpu::div_rem;
use crate::gpu::points::widest_run;

/// The side of the squares that tensor cores take their factors in.
pub(super) const FRAGMENT: i64 = 16;
/// The most neighbouring lines that a thread has.
const MAX_RUN: i64 = 4;

/// All its sizes are powers of two.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    /// That of the factors. Halves go to the tensor cores.
    pub(super) element: Element,
    /// Its rows and its columns.
    pub(super) sides: [i64; 2],
    /// The warps along each side.
    pub(super) warps: [i64; 2],
    /// How much of the depth one panel in shared memory holds.
    pub(super) depth: i64,
}

/// One thread's sums, row by row.
pub(super) struct Sums {
    pub(super) rows: Vec<Affine>,
    pub(super) columns: Vec<Affine>,
    /// The columns come in aligned runs of so many neighbours.
    pub(super) run: i64,
    pub(super) values: Vec<Value>,
}

impl Tile {
    pub(super) fn is_on_tensor_cores(self) -> bool {
        self.element.is_half()
    }

    pub(super) fn threads(self) -> i64 {
        self.warps[ROWS] * self.warps[COLUMNS] * WARP
    }

    /// The threads of a warp along a side. Those along the columns are neighbours.
    pub(super) fn lanes(self, side: usize) -> i64 {
        let lanes = if self.is_on_tensor_cores() { [8, 4] } else { [4, 8] };
        lanes[side]
    }

    /// How many lines a thread has along a side.
    pub(super) fn share(self, side: usize) -> i64 {
        self.sides[side] / self.warps[side] / self.lanes(side)
    }

    pub(super) fn sums_per_thread(self) -> usize {
        (self.share(ROWS) * self.share(COLUMNS)) as usize
    }

    /// The most elements that a thread reads from shared memory at once, without tensor cores.
    pub(super) fn widest_read(self) -> i64 {
        widest_run(self.element).min(MAX_RUN)
    }

    /// How many of a thread's lines along a side are neighbours.
    pub(super) fn run(self, side: usize) -> i64 {
        if self.is_on_tensor_cores() { [1, 2][side] } else { self.share(side).min(self.widest_read()) }
    }

    /// The first row and column of a thread's warp, and the thread's number in that warp.
    pub(super) fn warp_corner(self, b: &mut Builder, thread: &Affine) -> ([Affine; 2], Affine) {
        let (warp, lane) = div_rem(b, thread, WARP);
        let place: [Affine; 2] = div_rem(b, &warp, self.warps[COLUMNS]).into();
        (SIDES.map(|side| place[side].clone() * (self.sides[side] / self.warps[side])), lane)
    }

    /// A thread's rows and columns.
    pub(super) fn lines(self, b: &mut Builder, thread: &Affine) -> [Vec<Affine>; 2] {
        let (corner, lane) = self.warp_corner(b, thread);
        let own: [Affine; 2] = div_rem(b, &lane, self.lanes(COLUMNS)).into();
        SIDES.map(|side| {
            let run = self.run(side);
            let line = |i: i64| (own[side].clone() + i / run * self.lanes(side)) * run + i % run + &corner[side];
            (0..self.share(side)).map(line).collect()
        })
    }

    /// A thread's sums, in runs that are long enough to be stored well.
    pub(super) fn gather(self, b: &mut Builder, thread: &Affine, mut values: Vec<Value>) -> Sums {
        let [rows, columns] = self.lines(b, thread);
        if !self.is_on_tensor_cores() {
            return Sums { rows, columns, run: self.run(COLUMNS), values };
        }
        // Two neighbouring threads have a pair in each half of a fragment. They trade, so that each has four in one half.
        let (_, parity) = div_rem(b, thread, 2);
        let is_odd = index::compare(b, Predicate::Eq, &parity, &1.into());
        let pick = |b: &mut Builder, odd, even| graph::apply(b, Function::Select, &[is_odd, odd, even]);
        for four in values.chunks_mut(4) {
            for i in 0..2 {
                let (left, right) = (four[i], four[i + 2]);
                let given = pick(b, left, right);
                let taken = exchange(b, given, 1);
                (four[i], four[i + 2]) = (pick(b, taken, left), pick(b, right, taken));
            }
        }
        let starts = columns.iter().step_by(4).map(|pair| parity.clone() * (FRAGMENT / 2 - 2) + pair);
        let columns = starts.flat_map(|start| (0..4).map(move |i| start.clone() + i)).collect();
        Sums { rows, columns, run: 4, values }
    }
}

/// The value of the thread whose number differs in the bits of `mask`.
pub(super) fn exchange(b: &mut Builder, value: Value, mask: i64) -> Value {
    let element = b.ty(value).element();
    let bits = reinterpret(b, value, carrier(element));
    let other = Shuffle::build(b, bits, mask);
    reinterpret(b, other, element)
}
