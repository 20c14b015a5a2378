//! Chooses a product's tile, and into how many pieces its depth is split, by an estimate of the cycles that they take.

use terrace_core::Element;
use terrace_core::pass::Target;
use terrace_dialects::kernel::WARP;

use super::matrices::{COLUMNS, DEPTH, ROWS, SIDES};
use super::panels::Layout;
use super::tile::{FRAGMENT, Tile};
use crate::gpu::power_of_two;
use crate::rounding::SHORT_CHAIN;

/// A deeper sum of floats is made in blocks. An estimate of where accuracy outweighs the totals, which take twice the
/// registers of the sums.
pub(super) const MAX_PLAIN_DEPTH: i64 = 4096;
/// The fewest lines along a side of a tile, and the fewest steps in a panel without tensor cores.
pub(super) const MIN_SIDE: i64 = FRAGMENT;
const MIN_STEPS: i64 = 8;
/// The most bytes along the depth of a panel: a cache line.
const MAX_PANEL_BYTES: i64 = 128;

// Estimates for one multiprocessor, in cycles.
/// From the start of a panel's loads until it can be multiplied.
const LATENCY: f64 = 800.0;
/// The blocks that wait for their loads at the same time.
const OVERLAPPING_BLOCKS: f64 = 3.0;
/// The warps that wait for shared memory at any time, and so leave their lanes idle unless there are others.
const STALLED_WARPS: f64 = 2.5;
/// More warps than this hide no more of those waits, or have no room in the registers.
const ENOUGH_WARPS: f64 = 8.0;
/// The launch that adds up the pieces, and the bytes of those that it moves in a cycle.
const SECOND_LAUNCH: f64 = 5000.0;
const BYTES_PER_CYCLE: f64 = 16.0;

/// What a plan is made for. Dynamic sizes are estimates.
pub(super) struct Problem {
    /// That of the factors.
    pub(super) element: Element,
    pub(super) batch: i64,
    pub(super) extents: [i64; 3],
    pub(super) has_static_depth: bool,
    /// Whether the terms may be added in any order, and whether there is room for several partial results.
    pub(super) may_regroup: bool,
    pub(super) may_split: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Plan {
    pub(super) tile: Tile,
    /// How many blocks share the depth of each tile.
    pub(super) pieces: i64,
    /// Whether each makes its sums in blocks.
    pub(super) is_blocked: bool,
}

impl Problem {
    pub(super) fn plan(&self, target: &Target) -> Plan {
        let powers = |least: i64, most: i64| (least.ilog2()..=most.ilog2()).map(|bits| 1 << bits);
        let largest = 1 << target.tile_side.ilog2();
        let sides = |side: usize| powers(MIN_SIDE, power_of_two(self.extents[side], MIN_SIDE, largest));
        let mut plans = Vec::new();
        for pieces in powers(1, if self.may_split { SHORT_CHAIN } else { 1 }) {
            let steps = divided(self.extents[DEPTH], pieces);
            let is_deep = !self.has_static_depth || steps > MAX_PLAIN_DEPTH;
            let is_blocked = self.may_regroup && is_deep && self.element.is_float();
            for sides in sides(ROWS).flat_map(|rows| sides(COLUMNS).map(move |columns| [rows, columns])) {
                let tile = Tile { element: self.element, sides, warps: warps(self.element, sides), depth: 0 };
                let fitting = depths(self.element, steps)
                    .map(|depth| Tile { depth, ..tile })
                    .find(|&tile| fits_registers(&[tile], is_blocked, target) && fits_shared_memory(&[tile], target));
                plans.extend(fitting.map(|tile| Plan { tile, pieces, is_blocked }));
            }
        }
        let best =
            plans.into_iter().min_by(|one, other| self.cycles(*one, target).total_cmp(&self.cycles(*other, target)));
        best.expect("the smallest tile fits any target")
    }

    fn cycles(&self, Plan { tile, pieces, .. }: Plan, target: &Target) -> f64 {
        let tiles = SIDES.map(|side| divided(self.extents[side], tile.sides[side]) as f64);
        let blocks = self.batch as f64 * tiles[ROWS] * tiles[COLUMNS] * pieces as f64;
        let rounds = (blocks / target.multiprocessors as f64).ceil();
        let panels = divided(divided(self.extents[DEPTH], pieces), tile.depth) as f64;

        // A step multiplies each row by each column, and moves each of them through shared memory.
        let (terms_per_cycle, lines_per_cycle) = match tile.element.bytes() {
            _ if tile.is_on_tensor_cores() => (1024.0, 20.0),
            ..=4 => (128.0, 8.0),
            _ => (64.0, 4.0),
        };
        let [rows, columns] = tile.sides.map(|side| side as f64);
        let step = rows * columns / terms_per_cycle + (rows + columns) / lines_per_cycle;
        let warps = (rounds * (tile.threads() / WARP) as f64).clamp(1.0, ENOUGH_WARPS);
        let step = step * (1.0 + STALLED_WARPS / warps);
        let waiting = (rounds / OVERLAPPING_BLOCKS).ceil() * LATENCY;
        let summing = panels * (rounds * step * tile.depth as f64).max(waiting) + waiting;
        if pieces == 1 {
            return summing;
        }
        let written_and_read = 2.0 * rounds * rows * columns * sum_bytes(tile.element) as f64;
        summing + SECOND_LAUNCH + written_and_read / BYTES_PER_CYCLE
    }
}

/// How many parts of a size a positive count takes.
pub(super) fn divided(count: i64, size: i64) -> i64 {
    (count - 1) / size + 1
}

/// The depths that a panel may have in a sum of so many steps, from the best on.
pub(super) fn depths(element: Element, steps: i64) -> impl Iterator<Item = i64> + Clone {
    let least = if element.is_half() { FRAGMENT } else { MIN_STEPS };
    let most = MAX_PANEL_BYTES / if element.is_half() { element.bytes() as i64 } else { sum_bytes(element) };
    (least.ilog2()..=power_of_two(steps, least, most).ilog2()).rev().map(|bits| 1 << bits)
}

/// The bytes of registers that a sum takes.
fn sum_bytes(element: Element) -> i64 {
    element.bytes().max(4) as i64
}

/// Four warps, or eight for a large tile, each of whose parts is as square as can be.
fn warps(element: Element, sides: [i64; 2]) -> [i64; 2] {
    let area = sides[ROWS] * sides[COLUMNS];
    let least_area = if element.is_half() { FRAGMENT * FRAGMENT } else { FRAGMENT * FRAGMENT / 4 };
    let count = if area > 64 * 64 { 8 } else { (area / least_area).min(4) };
    let mut warps = [1, 1];
    for _ in 0..count.ilog2() {
        let is_tall = sides[ROWS] / warps[ROWS] >= sides[COLUMNS] / warps[COLUMNS];
        warps[if is_tall { ROWS } else { COLUMNS }] *= 2;
    }
    warps
}

/// Whether the sums of some tiles, with the totals of the last, leave half of a thread's registers for the rest.
pub(super) fn fits_registers(tiles: &[Tile], is_blocked: bool, target: &Target) -> bool {
    let totals = tiles.last().filter(|_| is_blocked).map_or(0, |last| 2 * last.sums_per_thread());
    let sums = tiles.iter().map(|tile| tile.sums_per_thread()).sum::<usize>() + totals;
    let registers = sums as i64 * sum_bytes(tiles[0].element) / 4;
    2 * registers < target.thread_registers
}

/// Whether a block has room for the panels of some tiles, which take turns.
pub(super) fn fits_shared_memory(tiles: &[Tile], target: &Target) -> bool {
    let slots = SIDES.map(|side| tiles.iter().map(|&tile| Layout::most_slots(tile, side)).max().unwrap_or(0));
    (slots[ROWS] + slots[COLUMNS]) * (tiles[0].element.bytes() as i64) < target.shared_bytes
}
