//! Sorts long lines by one key, a digit at a time from the lowest. Each digit takes two launches, with a block for each tile.
//!
//! The first counts the tile's items with each digit. The second ranks the items, puts them in order in shared memory, and
//! stores each run of one digit where the counts say. Keys are computed afresh from the items, and never stored.
//!
//! A block would take long to add up the counts of all the tiles before it. So the counts form a tree: each *level* above
//! the first has the totals of some nodes of the one below.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Element, Scalar, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::build::formula::{formula, formulas};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::kernel::{AtomicOperation, Ballot, Barrier, Shared, Shuffle, WARP};

use super::atomics::update;
use super::lines::{Item, Key, Line, Lines, Read};
use super::{elements_of, load_each, scratch, store_each};
use crate::gpu::grid::launch_threads;
use crate::gpu::reductions::on_first;
use crate::gpu::{div_rem, inside, launch};
use crate::schedule::nest::delinearize;
use crate::support::only_if;

/// The most bits in a digit. Each warp has a counter for each digit, and more would leave no room for the tile.
const DIGIT_BITS: u32 = 8;
const DIGITS: i64 = 1 << DIGIT_BITS;
/// The threads of a block. Each takes care of the digit with its number.
const THREADS: i64 = DIGITS;
/// The most items that a thread holds, and their most bytes. With more, `ptxas` takes over 128 registers, and a
/// multiprocessor holds only one block.
const THREAD_ITEMS: i64 = 16;
const THREAD_BYTES: i64 = 96;
const WARPS: i64 = THREADS / WARP;
/// The shared memory that the counters take, with room to spare.
const COUNTER_BYTES: i64 = 6 << 10;
/// The nodes that one node of the next level has the totals of. An estimate: a thread loads as many at once.
const FAN_IN: i64 = 16;
/// Shorter lines, and fewer items in all, are sorted sooner by networks and merges. An estimate: those then take half
/// as many launches.
const MIN_LENGTH: i64 = 1 << 14;
const MIN_ITEMS: i64 = 1 << 18;

/// Whether this is the way to sort lines of some length that have so many items in all.
pub(super) fn suits(length: Option<i64>, items: Option<i64>, elements: &[Element], target: &Target) -> bool {
    let is_long = length.is_some_and(|length| (MIN_LENGTH + 1..1 << 30).contains(&length));
    is_long && items.is_some_and(|items| items >= MIN_ITEMS) && room(elements, target) >= 2
}

/// How many items each thread has room for.
fn room(elements: &[Element], target: &Target) -> i64 {
    let bytes = elements.iter().map(|element| element.bytes() as i64).sum::<i64>();
    (((target.shared_bytes - COUNTER_BYTES) / THREADS).min(THREAD_BYTES) / bytes).min(THREAD_ITEMS)
}

pub(super) fn sort(b: &mut Builder, lines: &Lines, read: &Read, outputs: &[Value], key: &Key, target: &Target) {
    let elements = elements_of(b, outputs);
    let held = room(&elements, target);
    let tiles = index::ceil_div(b, &lines.length, held * THREADS).constant();
    let passes = key.bits.div_ceil(DIGIT_BITS);
    let mut nodes = vec![tiles];
    while let Some(&below) = nodes.last().filter(|&&count| count > FAN_IN) {
        nodes.push((below - 1) / FAN_IN + 1);
    }
    let counts = Counts::new(b, lines, nodes, passes, target);

    let spare = scratch(b, &lines.sizes, &elements);
    let mut buffers = [outputs, &spare];
    buffers.rotate_left(passes as usize % 2);
    for number in 0..passes {
        let [low, high] = [number, number + 1].map(|passed| key.bits * passed / passes);
        let stored = |b: &mut Builder, index: &[Affine]| load_each(b, buffers[0], index);
        let read: &Read = if number == 0 { read } else { &stored };
        let pass = Pass { lines, read, key, counts: &counts, number: number.into(), low, bits: high - low, held };
        pass.launch(b, |b, tile| pass.count(b, tile));
        pass.launch(b, |b, tile| pass.place(b, tile, buffers[1]));
        buffers.reverse();
    }
}

/// How many items with each digit there are in each node of each line's tree.
struct Counts {
    /// The nodes of each level.
    nodes: Vec<i64>,
    /// The first level, by line, tile and digit.
    of_tiles: Value,
    /// The others one after the other, by pass, line, node and digit.
    of_groups: Value,
}

impl Counts {
    fn new(b: &mut Builder, lines: &Lines, nodes: Vec<i64>, passes: u32, target: &Target) -> Self {
        let sizes =
            [i64::from(passes).into(), lines.count.clone(), nodes[1..].iter().sum::<i64>().into(), DIGITS.into()];
        let of_groups = scratch(b, &sizes, &[Element::I32])[0];
        let of_tiles = scratch(b, &[lines.count.clone(), nodes[0].into(), DIGITS.into()], &[Element::I32])[0];
        if nodes.len() > 1 {
            let count = index::product(b, &sizes);
            launch_threads(b, target, &count, |b, number, is_inside| {
                let (zero, index) = (integer(b, 0), delinearize(b, &number, &sizes));
                only_if(b, is_inside, |b| _ = Store::build(b, zero, of_groups, &index));
            });
        }
        Self { nodes, of_tiles, of_groups }
    }

    /// The buffer and the index of the count that a thread takes care of in a node.
    fn at(&self, pass: i64, tile: &Tile, level: usize, node: Affine) -> (Value, Vec<Affine>) {
        let (line, digit) = (tile.line_number.clone(), tile.thread.clone());
        match level {
            0 => (self.of_tiles, vec![line, node, digit]),
            _ => (self.of_groups, vec![pass.into(), line, node + self.nodes[1..level].iter().sum::<i64>(), digit]),
        }
    }
}

/// The launches for one digit.
struct Pass<'a> {
    lines: &'a Lines,
    read: &'a Read<'a>,
    key: &'a Key<'a>,
    counts: &'a Counts,
    number: i64,
    /// The digit's lowest bit in the key, and its bits.
    low: u32,
    bits: u32,
    /// The items that a thread holds.
    held: i64,
}

/// One thread's view of its tile.
struct Tile {
    line: Line,
    line_number: Affine,
    number: Affine,
    start: Affine,
    thread: Affine,
    warp: Affine,
    lane: Affine,
}

impl Pass<'_> {
    fn launch(&self, b: &mut Builder, fill: impl FnOnce(&mut Builder, &Tile)) {
        let tiles = self.counts.nodes[0];
        launch(b, self.lines.count.clone() * tiles, THREADS, |b, block, thread| {
            let (line_number, number) = div_rem(b, &block, tiles);
            let (warp, lane) = div_rem(b, &thread, WARP);
            let line = self.lines.line(b, &line_number);
            let start = number.clone() * (self.held * THREADS);
            fill(b, &Tile { line, line_number, number, start, thread, warp, lane });
        });
    }

    fn digit(&self, b: &mut Builder, item: &[Value]) -> Value {
        let key = (self.key.of)(b, item);
        formula(b, [key], |[key]| {
            let unsigned = if self.key.has_sign { key ^ (-1_i64 << (self.key.bits - 1)) } else { key };
            (unsigned >> i64::from(self.low)).convert(Element::I32) & self.last_digit()
        })
    }

    fn last_digit(&self) -> i64 {
        (1 << self.bits) - 1
    }

    fn is_inside(&self, b: &mut Builder, position: &Affine) -> Option<Value> {
        inside(b, position, &self.lines.length, self.held * THREADS)
    }

    /// A thread's items, each with whether it is inside the line. A warp has consecutive items, 32 at a time.
    fn fetch(&self, b: &mut Builder, tile: &Tile) -> Vec<(Item, Option<Value>)> {
        let item = |round: i64| {
            let position = tile.start.clone() + (tile.warp.clone() * self.held + round) * WARP + &tile.lane;
            let is_inside = self.is_inside(b, &position);
            let last = self.lines.length.clone() - 1;
            let position = if is_inside.is_some() { index::min(b, &position, &last) } else { position };
            ((self.read)(b, &tile.line.at(&position)), is_inside)
        };
        (0..self.held).map(item).collect()
    }

    fn count(&self, b: &mut Builder, tile: &Tile) {
        let counters = Shared::build(b, Type::memref([DIGITS], Element::I32));
        let own = std::slice::from_ref(&tile.thread);
        let (zero, one, items) = (integer(b, 0), integer(b, 1), self.fetch(b, tile));
        Store::build(b, zero, counters, own);
        Barrier::build(b);
        for (item, is_inside) in items {
            let digit = self.digit(b, &item);
            let digit = index::from_integer(b, digit);
            only_if(b, is_inside, |b| update(b, AtomicOperation::Add, one, counters, &[digit.into()]));
        }
        Barrier::build(b);
        let count = Load::element(b, counters, own);
        for level in 0..self.counts.nodes.len() {
            let node = index::div(b, &tile.number, FAN_IN.pow(level as u32));
            match self.counts.at(self.number, tile, level, node) {
                (buffer, index) if level == 0 => _ = Store::build(b, count, buffer, &index),
                (buffer, index) => update(b, AtomicOperation::Add, count, buffer, &index),
            }
        }
    }

    fn place(&self, b: &mut Builder, tile: &Tile, outputs: &[Value]) {
        // 1. Rank each item among those of its warp with the same digit. What is past the end of the line goes last.
        let counters = Shared::build(b, Type::memref([WARPS, DIGITS], Element::I16));
        let (items, zero) = (self.fetch(b, tile), integer(b, 0));
        let (in_earlier_tiles, in_line) = self.read_counts(b, tile);
        for part in 0..DIGITS / WARP {
            store_counter(b, zero, counters, &tile.warp, &(tile.lane.clone() + part * WARP));
        }
        let digit = |(item, is_inside): &(Item, Option<Value>)| {
            let digit = self.digit(b, item);
            is_inside.map_or(digit, |it| formula(b, [digit, it], |[digit, it]| digit.only_if(it, self.last_digit())))
        };
        let digits: Vec<_> = items.iter().map(digit).collect();
        let peers: Vec<_> = digits.iter().map(|&digit| self.peers(b, digit)).collect();
        let ranks = digits.iter().zip(peers).map(|(&digit, peers)| rank_in_warp(b, tile, counters, digit, peers));
        let ranks = Vec::from_iter(ranks);
        Barrier::build(b);

        // 2. Turn the counters into places in the tile, and find how far from those each digit's places in the line are.
        let shifts = Shared::build(b, Type::memref([DIGITS], Element::I32));
        let (mut in_earlier_warps, mut in_tile) = (Vec::new(), zero);
        for warp in 0..WARPS {
            let count = load_counter(b, counters, &warp.into(), &tile.thread);
            in_earlier_warps.push(in_tile);
            in_tile = add(b, in_tile, count);
        }
        let [tile_start, line_start] = sums_before(b, tile, [in_tile, in_line]);
        for (warp, earlier) in (0..WARPS).zip(in_earlier_warps) {
            let start = add(b, tile_start, earlier);
            store_counter(b, start, counters, &warp.into(), &tile.thread);
        }
        let shift =
            formula(b, [line_start, in_earlier_tiles, tile_start], |[line, earlier, tile]| line + earlier - tile);
        Store::build(b, shift, shifts, std::slice::from_ref(&tile.thread));
        Barrier::build(b);

        // 3. Put the tile in order, so that neighbouring threads store neighbouring items.
        let elements = elements_of(b, outputs);
        let row = |element| Shared::build(b, Type::memref([self.held * THREADS], element));
        let sorted: Vec<_> = elements.into_iter().map(row).collect();
        for (((item, _), digit), rank) in items.iter().zip(digits).zip(ranks) {
            let digit = index::from_integer(b, digit).into();
            let start = load_counter(b, counters, &tile.warp, &digit);
            let place = add(b, start, rank);
            let place = index::from_integer(b, place).into();
            store_each(b, item, &sorted, &[place]);
        }
        Barrier::build(b);
        for place in (0..self.held).map(|round| tile.thread.clone() + round * THREADS) {
            let item = load_each(b, &sorted, std::slice::from_ref(&place));
            let digit = self.digit(b, &item);
            let digit = index::from_integer(b, digit).into();
            let shift = Load::element(b, shifts, &[digit]);
            let (is_inside, shift) = (self.is_inside(b, &(place.clone() + &tile.start)), index::from_integer(b, shift));
            only_if(b, is_inside, |b| store_each(b, &item, outputs, &tile.line.at(&(place + shift))));
        }
    }

    /// How many items with the thread's digit there are in the tiles before this one, and in the whole line.
    fn read_counts(&self, b: &mut Builder, tile: &Tile) -> (Value, Value) {
        let zero = integer(b, 0);
        let (mut earlier, mut all) = (zero, zero);
        for (level, &nodes) in self.counts.nodes.iter().enumerate() {
            let node = index::div(b, &tile.number, FAN_IN.pow(level as u32));
            let is_top = nodes <= FAN_IN;
            let own = if is_top { node.clone() } else { div_rem(b, &node, FAN_IN).1 };
            for sibling in 0..if is_top { nodes } else { FAN_IN - 1 } {
                let other =
                    if is_top { sibling.into() } else { index::min(b, &(node.clone() - &own + sibling), &node) };
                let (buffer, index) = self.counts.at(self.number, tile, level, other);
                let (count, is_earlier) =
                    (Load::element(b, buffer, &index), index::compare(b, Predicate::Gt, &own, &sibling.into()));
                earlier =
                    formula(b, [earlier, count, is_earlier], |[sum, count, counts]| sum + count.only_if(counts, 0));
                all = if is_top { add(b, all, count) } else { all };
            }
        }
        (earlier, all)
    }

    /// A bit for each thread of the warp that has the same digit.
    fn peers(&self, b: &mut Builder, digit: Value) -> Value {
        let mut peers = integer(b, -1);
        for bit in 0..self.bits {
            let is_set = formula(b, [digit], |[digit]| (digit & (1_i64 << bit)).ne(0));
            let votes = Ballot::build(b, is_set);
            peers = formula(b, [peers, votes, is_set], |[peers, votes, is_set]| peers & votes.only_if(is_set, !votes));
        }
        peers
    }
}

/// Counts the warp's next items. Returns how many of its items so far, before this thread's, have the same digit.
fn rank_in_warp(b: &mut Builder, tile: &Tile, counters: Value, digit: Value, peers: Value) -> Value {
    let (lane, all) = (index::value(b, &tile.lane), integer(b, -1));
    let counts = formulas(b, [peers, lane, all], |[peers, lane, all]| {
        let before = peers & !(all << lane.convert(Element::I32));
        vec![before.apply(Function::Popcount, &[]), peers.apply(Function::Popcount, &[])]
    });

    let digit = index::from_integer(b, digit).into();
    Barrier::build(b);
    let so_far = load_counter(b, counters, &tile.warp, &digit);
    Barrier::build(b);
    let (total, among_peers) = (add(b, so_far, counts[1]), index::from_integer(b, counts[0]));
    on_first(b, &among_peers.into(), |b| store_counter(b, total, counters, &tile.warp, &digit));
    add(b, so_far, counts[0])
}

/// For each of some numbers, the sum of those that the threads before this one have.
fn sums_before<const N: usize>(b: &mut Builder, tile: &Tile, numbers: [Value; N]) -> [Value; N] {
    let totals = Shared::build(b, Type::memref([N as i64, WARPS], Element::I32));
    let (zero, lane) = (integer(b, 0), index::value(b, &tile.lane));
    let mut sums = [zero; N];
    for (row, (sum, mut total)) in (0_i64..).zip(sums.iter_mut().zip(numbers)) {
        for mask in (0..WARP.ilog2()).map(|bit| 1 << bit) {
            let theirs = Shuffle::build(b, total, mask);
            *sum = formula(b, [*sum, theirs, lane], |[sum, theirs, lane]| sum + theirs.only_if((lane & mask).ne(0), 0));
            total = add(b, total, theirs);
        }
        on_first(b, &tile.lane, |b| _ = Store::build(b, total, totals, &[row.into(), tile.warp.clone()]));
    }
    Barrier::build(b);
    for (row, sum) in (0_i64..).zip(&mut sums) {
        for warp in 0..WARPS - 1 {
            let total = Load::element(b, totals, &[row.into(), warp.into()]);
            let is_earlier = index::compare(b, Predicate::Gt, &tile.warp, &warp.into());
            *sum = formula(b, [*sum, total, is_earlier], |[sum, total, counts]| sum + total.only_if(counts, 0));
        }
    }
    sums
}

fn load_counter(b: &mut Builder, counters: Value, warp: &Affine, digit: &Affine) -> Value {
    let count = Load::element(b, counters, &[warp.clone(), digit.clone()]);
    graph::convert(b, count, Element::I32)
}

fn store_counter(b: &mut Builder, count: Value, counters: Value, warp: &Affine, digit: &Affine) {
    let count = graph::convert(b, count, Element::I16);
    Store::build(b, count, counters, &[warp.clone(), digit.clone()]);
}

fn integer(b: &mut Builder, number: i64) -> Value {
    b.constant(Scalar::int(Element::I32, number))
}

fn add(b: &mut Builder, lhs: Value, rhs: Value) -> Value {
    graph::apply(b, Function::Add, &[lhs, rhs])
}
