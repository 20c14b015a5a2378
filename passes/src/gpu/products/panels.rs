//! Panels: the lines of a factor that a tile needs, over a stretch of the depth, in shared memory.
//!
//! Each factor has room for two *stages*, so that one panel is filled while the other is multiplied. The padding of the
//! panels, and the order in which threads fill them, spread every access over all the banks.

use terrace_core::{Affine, Builder, Element, Op, Scalar, Type, Value};
use terrace_dialects::buffer::Store;
use terrace_dialects::graph::{self, Function};
use terrace_dialects::kernel::Shared;
use terrace_dialects::vector;

use super::matrices::{COLUMNS, DEPTH, Matrices, loads_of};
use super::tile::Tile;
use crate::gpu::points::{Lanes, Neighbours, Point, packed, widest_run};
use crate::gpu::{div_rem, inside};

pub(super) const STAGES: i64 = 2;
/// The bytes of the widest access, and how many of those the banks of shared memory serve at once.
const SLICE_BYTES: i64 = 16;
const SLICES: i64 = 8;
/// The least that is read from global memory at once.
const SECTOR_BYTES: i64 = 32;
/// The padding of a panel that is filled across its rows. It puts the elements of a sector into different banks.
const TRANSPOSED_PADDING: i64 = 4;
/// The most loads for each element of a factor whose results wait in registers while a panel is multiplied. An estimate:
/// more would crowd out the sums.
const MAX_WAITING_LOADS: usize = 2;

/// How a panel lies in shared memory.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    /// Whether each row in memory is one line of the factor. Otherwise it is one step of the depth.
    pub(super) is_along_depth: bool,
    rows: i64,
    pitch: i64,
}

impl Layout {
    /// The layout for a factor that is read along its depth or its lines.
    pub(super) fn new(tile: Tile, side: usize, is_read_along_depth: bool) -> Self {
        // Without tensor cores, a thread needs its neighbouring columns side by side.
        let is_transposed = is_read_along_depth && side == COLUMNS && !tile.is_on_tensor_cores();
        let is_along_depth = is_read_along_depth && !is_transposed;
        let (rows, width) =
            if is_along_depth { (tile.sides[side], tile.depth) } else { (tile.depth, tile.sides[side]) };
        let padding = if is_transposed { TRANSPOSED_PADDING } else { SLICE_BYTES / tile.element.bytes() as i64 };
        Self { is_along_depth, rows, pitch: width + padding }
    }

    /// The elements of all its stages.
    pub(super) fn slots(self) -> i64 {
        STAGES * self.rows * self.pitch
    }

    /// The most that [`Self::slots`] can be for a side of a tile.
    pub(super) fn most_slots(tile: Tile, side: usize) -> i64 {
        Self::new(tile, side, true).slots().max(Self::new(tile, side, false).slots())
    }
}

/// Room for the panels of one factor.
#[derive(Clone, Copy)]
pub(super) struct Panel {
    pub(super) buffer: Value,
    pub(super) layout: Layout,
}

impl Panel {
    /// Panels of several layouts in the same memory.
    pub(super) fn sharing<const N: usize>(b: &mut Builder, tile: Tile, layouts: [Layout; N]) -> [Self; N] {
        let slots = layouts.iter().map(|layout| layout.slots()).max().unwrap_or(0);
        let buffer = Shared::build(b, Type::memref([slots], tile.element));
        layouts.map(|layout| Self { buffer, layout })
    }

    pub(super) fn slot(self, stage: &Affine, line: &Affine, step: &Affine) -> Affine {
        let (row, column) = if self.layout.is_along_depth { (line, step) } else { (step, line) };
        (stage.clone() * self.layout.rows + row) * self.layout.pitch + column
    }
}

/// How the threads of a block read a factor from global memory.
pub(super) struct Reader<'a> {
    matrices: &'a Matrices<'a>,
    tile: Tile,
    side: usize,
    loads: Vec<Op>,
    /// The axis along which neighbouring threads, and each thread's lanes, read.
    axis: usize,
    lanes: Lanes,
}

/// One thread's part of a panel, on its way from global memory.
pub(super) struct Fetched<'a>(Vec<Run<'a>>);

struct Run<'a> {
    line: Affine,
    step: Affine,
    points: Neighbours<'a>,
    /// Whether it is within the depth, unless that is certain.
    is_inside: Option<Value>,
}

impl<'a> Reader<'a> {
    /// Reads along the axis that has the widest loads, or else consecutive ones.
    pub(super) fn new(b: &Builder, matrices: &'a Matrices<'a>, tile: Tile, side: usize) -> Self {
        let kernel = matrices.kernel;
        let loads = loads_of(b, kernel, matrices.factors[side]);
        let most = widest_run(tile.element).min(tile.sides[side] * tile.depth / tile.threads()).min(SLICES);
        let along = |axis: usize| {
            let longest = matrices.lanes(axis, most.min(if axis == DEPTH { tile.depth } else { tile.sides[side] }));
            let mut choices = (1..=longest.count.ilog2()).rev().map(|bits| Lanes { count: 1 << bits, ..longest });
            let wide = choices.find(|lanes| loads.iter().any(|&load| lanes.is_whole(b, kernel, load)));
            (axis, wide.unwrap_or(Lanes { count: 1, ..longest }))
        };
        let merit = |(_, lanes): (usize, Lanes)| {
            (lanes.count, loads.iter().any(|load| kernel.stride(&kernel.addresses[load], lanes.dimension) == Some(1)))
        };
        let (lines, depth) = (along(side), along(DEPTH));
        let (axis, lanes) = if merit(lines) >= merit(depth).max((1, true)) { lines } else { depth };
        Self { matrices, tile, side, loads, axis, lanes }
    }

    pub(super) fn layout(&self) -> Layout {
        Layout::new(self.tile, self.side, self.axis == DEPTH)
    }

    fn is_transposing(&self) -> bool {
        self.axis == DEPTH && !self.layout().is_along_depth
    }

    /// The runs of a panel are numbered. For each digit of such a number, from the lowest on, this gives its base and how
    /// far it moves along the axis of the reads and across it.
    fn digits(&self) -> Vec<(i64, [i64; 2])> {
        let (tile, count) = (self.tile, self.lanes.count);
        let lines = tile.sides[self.side];
        let (length, rows) = if self.axis == DEPTH { (tile.depth, lines) } else { (lines, tile.depth) };
        let bytes = tile.element.bytes() as i64;
        if self.is_transposing() {
            let sector = (SECTOR_BYTES / bytes).min(length);
            return vec![(sector / count, [count, 0]), (rows, [0, 1]), (length / sector, [sector, 0])];
        }
        // Short rows that are written together must lie so far apart that their padding adds up to a row.
        let apart = (length * bytes / SLICE_BYTES).clamp(1, SLICES);
        vec![(length / count, [count, 0]), (SLICES / apart, [0, apart]), (apart, [0, 1]), (rows / SLICES, [0, SLICES])]
    }

    /// The line and the step of the run with a number that is below `limit`.
    fn place(&self, b: &mut Builder, mut number: Affine, mut limit: i64) -> [Affine; 2] {
        let mut place = [Affine::default(), Affine::default()];
        for (base, moves) in self.digits().into_iter().filter(|&(base, _)| base > 1) {
            let digit;
            (number, digit) = if base < limit { div_rem(b, &number, base) } else { (0.into(), number) };
            limit /= base;
            place = [0, 1].map(|i| digit.clone() * moves[i] + &place[i]);
        }
        if self.axis == DEPTH {
            place.reverse();
        }
        place
    }

    /// Starts the loads of the panel that begins at a line and a step. Past an end it reads the last elements again.
    pub(super) fn fetch(&self, b: &mut Builder, thread: &Affine, corner: &Affine, first: &Affine) -> Fetched<'a> {
        let Self { matrices, tile, side, .. } = *self;
        let runs = tile.sides[side] * tile.depth / self.lanes.count;
        let own = self.place(b, thread.clone(), tile.threads());
        let count = |axis: usize| if axis == self.axis { self.lanes.count } else { 1 };
        let fetch_run = |round: i64| {
            let moved = self.place(b, (round * tile.threads()).into(), runs);
            let [line, step] = [0, 1].map(|i| own[i].clone() + &moved[i]);
            let down = step.clone() + first;
            let is_inside = inside(b, &down, &matrices.extents[DEPTH], tile.depth);
            let across = matrices.clamp(b, side, &(line.clone() + corner), count(side), tile.sides[side]);
            let down = matrices.clamp(b, DEPTH, &down, count(DEPTH), tile.depth);
            let index = matrices.index(b, &[(side, &across), (DEPTH, &down)]);
            let mut points = Point::new(matrices.kernel, index).neighbours(self.lanes);
            self.loads.iter().for_each(|&load| _ = points.load(b, load));
            if self.loads.len() > MAX_WAITING_LOADS {
                points.values(b, matrices.factors[side]);
            }
            Run { line, step, points, is_inside }
        };
        Fetched((0..runs / tile.threads()).map(fetch_run).collect())
    }

    /// Computes the factor from what was fetched, and stores it in a stage. Zeros stand for the steps past the end.
    pub(super) fn stash(&self, b: &mut Builder, fetched: Fetched, panel: Panel, stage: &Affine) {
        for Run { line, step, mut points, is_inside } in fetched.0 {
            let values = points.values(b, self.matrices.factors[self.side]);
            for (run, offset) in values.chunks(if self.is_transposing() { 1 } else { values.len() }).zip(0..) {
                let run = packed(b, run);
                let stored = zero_unless(b, is_inside, run);
                Store::build(b, stored, panel.buffer, &[panel.slot(stage, &line, &(step.clone() + offset))]);
            }
        }
    }
}

/// A scalar or a vector, or zeros if there is a condition and it does not hold.
pub(super) fn zero_unless(b: &mut Builder, condition: Option<Value>, value: Value) -> Value {
    let Some(condition) = condition else { return value };
    let ty = b.ty(value);
    let zero = b.splat(ty, Scalar::int(ty.element(), 0));
    let condition = if ty.is_vector() { vector::spread(b, condition, ty.with_element(Element::I1)) } else { condition };
    graph::apply(b, Function::Select, &[condition, value, zero])
}
