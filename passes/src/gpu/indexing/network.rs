//! Sorts each *tile* of some lines inside a block, by Batcher's bitonic network.
//!
//! A thread holds a few consecutive items in registers. It exchanges them with its own warp by shuffles, and with other
//! warps through shared memory. A tile that reaches past the end of its line is filled with items that go last.

use terrace_core::pass::Target;
use terrace_core::{Affine, Block, Builder, Element, Scalar, Type, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::kernel::{Barrier, Shared, WARP};
use terrace_dialects::scan::For;

use super::lines::{Item, Line, Lines, Read, Write};
use super::{load_each, select_each, store_each};
use crate::algorithms::is_less;
use crate::cost::machine;
use crate::gpu::scratch::shuffle;
use crate::gpu::{div_rem, inside, launch, power_of_two};
use crate::support::{all_of, only_if, when};

/// The bytes of the items that a thread holds, and the most items. An estimate: it needs registers for twice as many.
const THREAD_BYTES: i64 = 128;
const THREAD_ITEMS: i64 = 8;
/// The bounds on a block's threads. An estimate: few warps wait less at barriers, and 512 threads have 128 registers.
const MIN_THREADS: i64 = 128;
const MAX_THREADS: i64 = 512;
/// The smallest tile of a long line. An estimate: a block sorts it in about the time of a launch.
const MIN_TILE: i64 = 1024;

/// How items compare.
#[derive(Clone, Copy)]
pub(super) enum Order {
    /// As integers, from the first word on. Equal items are alike.
    Words,
    /// By a comparator of all but the last word, which is the item's first position and breaks ties.
    Stable(Block),
}

impl Order {
    /// Whether one item goes before another. Of two that differ exactly one does, whatever the comparator says.
    pub(super) fn precedes(self, b: &mut Builder, lines: &Lines, x: &[Value], y: &[Value]) -> Value {
        let Self::Stable(comparator) = self else { return is_less(b, x, y) };
        let last = x.len() - 1;
        let was_earlier = is_less(b, &x[last..], &y[last..]);
        let (early, late) = (select_each(b, was_earlier, x, y), select_each(b, was_earlier, y, x));
        let overtakes = b.clone_block(comparator, &[&late[..last], &early[..last]].concat())[0];
        let length = index::value(b, &lines.length);
        formula(b, [was_earlier, overtakes, late[last], length], |[was_earlier, overtakes, position, length]| {
            was_earlier ^ (overtakes & position.lt(length.convert(position.element())))
        })
    }
}

/// What a launch is given in each tile.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Given {
    /// Items in any order, as yet without their positions.
    Unsorted,
    /// Items that rise and then fall, or a rotation of such.
    Bitonic,
}

pub(super) struct Network<'a> {
    lines: &'a Lines,
    order: Order,
    elements: Vec<Element>,
    /// The items that a thread holds.
    held: i64,
    /// The threads that share a tile.
    sharers: i64,
    threads: i64,
}

/// One thread's view of its tile.
struct Sharer {
    thread: Affine,
    /// Its number among those that share the tile.
    lane: Affine,
    /// For each word, a row for each held item, with a column for each thread.
    shared: Vec<Value>,
}

impl<'a> Network<'a> {
    pub(super) fn new(lines: &'a Lines, order: Order, elements: Vec<Element>, target: &Target) -> Self {
        let floor = |count: i64| 1 << count.max(1).ilog2();
        let bytes = elements.iter().map(|element| element.bytes() as i64).sum::<i64>();
        let held = floor(THREAD_BYTES / bytes).clamp(2, THREAD_ITEMS);
        let most_threads = floor(machine::block_buffer_bytes(target) / (held * bytes)).clamp(WARP, MAX_THREADS);

        // Small tiles spread few items over more multiprocessors, but it is worth much to need no merge.
        let spread = power_of_two(lines.items() / target.multiprocessors, MIN_TILE, 1 << 30);
        let tile = match lines.bound {
            Some(length) if length <= 2 * spread => power_of_two(length, held, 2 * spread),
            Some(_) => spread,
            None => MIN_TILE,
        };
        let sharers = (tile / held).min(most_threads);
        Self { lines, order, elements, held, sharers, threads: sharers.max(MIN_THREADS).min(most_threads) }
    }

    /// The items in a tile.
    pub(super) fn tile(&self) -> i64 {
        self.held * self.sharers
    }

    /// Whether each line is one tile.
    pub(super) fn covers_lines(&self) -> bool {
        self.lines.bound.is_some_and(|bound| bound <= self.tile())
    }

    /// Sorts each tile.
    pub(super) fn launch(&self, b: &mut Builder, given: Given, read: &Read, write: &Write) {
        let Self { lines, sharers, threads, .. } = *self;
        let each = index::ceil_div(b, &lines.length, self.tile());
        let tiles = index::mul(b, &lines.count, &each);
        let blocks = index::ceil_div(b, &tiles, threads / sharers);
        launch(b, blocks, threads, |b, block, thread| {
            let (within, lane) =
                if sharers == threads { (0.into(), thread.clone()) } else { div_rem(b, &thread, sharers) };
            let tile = block * (threads / sharers) + within;
            let has_tile = inside(b, &tile, &tiles, threads / sharers);
            let tile = if has_tile.is_some() { index::min(b, &tile, &(tiles.clone() - 1)) } else { tile };
            let (line, number) = lines.locate(b, &tile, &each);
            let start = number * self.tile();
            let striped = |item: i64| start.clone() + &lane + item * sharers;
            let blocked = |item: i64| start.clone() + lane.clone() * self.held + item;

            let position = |item| if given == Given::Unsorted { striped(item) } else { blocked(item) };
            let mut items: Vec<_> = (0..self.held).map(|item| self.fetch(b, read, &line, &position(item))).collect();
            let sharer = Sharer { thread, lane: lane.clone(), shared: self.shared(b) };
            let levels = i64::from(sharers.ilog2());
            if given == Given::Unsorted {
                let descending = has_bit(b, &lane, &1.into());
                self.sort_held(b, &mut items, descending);
            }
            let first = if given == Given::Unsorted { 1 } else { levels };
            let state = For::with(b, [first.into(), (levels + 1).into()], 1, &items.concat(), |b, level, state| {
                self.merge_level(b, &sharer, &level.into(), state)
            });

            for (item, words) in (0..).zip(self.stripe(b, &sharer, &state)) {
                let is_inside = inside(b, &striped(item), &lines.length, self.tile());
                let is_wanted = all_of(b, [has_tile, is_inside]);
                only_if(b, is_wanted, |b| write(b, &words, &line, &striped(item)));
            }
        });
    }

    fn shared(&self, b: &mut Builder) -> Vec<Value> {
        // The extra columns put the items of one thread in different banks.
        let rows = |&element: &Element| {
            let padding = 16 / element.bytes().max(4) as i64;
            Shared::build(b, Type::memref([self.held, self.threads + padding], element))
        };
        self.elements.iter().map(rows).collect()
    }

    /// The item at a position, which may be past the end.
    fn fetch(&self, b: &mut Builder, read: &Read, line: &Line, position: &Affine) -> Item {
        let length = &self.lines.length;
        let is_inside = inside(b, position, length, self.tile());
        let clamped =
            if is_inside.is_some() { index::min(b, position, &(length.clone() - 1)) } else { position.clone() };
        let mut item = read(b, &line.at(&clamped));
        let mut filler = item.clone();
        match self.order {
            Order::Words => filler = self.elements.iter().map(|&it| b.constant(Scalar::highest(it))).collect(),
            Order::Stable(_) => {
                let (last, position) = (self.elements.len() - 1, index::value(b, position));
                filler.truncate(last);
                filler.push(graph::convert(b, position, self.elements[last]));
                item.extend(&filler[item.len()..]);
            }
        }
        is_inside.map_or(item.clone(), |is_inside| select_each(b, is_inside, &item, &filler))
    }

    fn sort_held(&self, b: &mut Builder, items: &mut [Item], descending: Value) {
        if items.len() > 1 {
            let (front, back) = items.split_at_mut(items.len() / 2);
            self.sort_held(b, front, descending);
            self.sort_held(b, back, descending);
            back.reverse();
            self.merge_held(b, items, descending);
        }
    }

    /// Sorts items that are bitonic.
    fn merge_held(&self, b: &mut Builder, items: &mut [Item], descending: Value) {
        if items.len() > 1 {
            let (front, back) = items.split_at_mut(items.len() / 2);
            for (low, high) in front.iter_mut().zip(back.iter_mut()) {
                let is_reversed = self.order.precedes(b, self.lines, high, low);
                let swaps = graph::apply(b, Function::Xor, &[is_reversed, descending]);
                (*low, *high) = (select_each(b, swaps, high, low), select_each(b, swaps, low, high));
            }
            self.merge_held(b, front, descending);
            self.merge_held(b, back, descending);
        }
    }

    /// Sorts the bitonic runs that `2^level` threads hold, alternately up and down. `state` has the words of each item.
    fn merge_level(&self, b: &mut Builder, sharer: &Sharer, level: &Affine, state: &[Value]) -> Vec<Value> {
        let span = index::apply(b, Function::ShiftLeft, &1.into(), level).into();
        let descending = has_bit(b, &sharer.lane, &span);
        let meet = |b: &mut Builder, distance: &Affine, own: &[Value], theirs: &[Value]| {
            let is_upper = has_bit(b, &sharer.lane, distance);
            let keeps_later = graph::apply(b, Function::Xor, &[is_upper, descending]);
            let pairs = own.chunks(self.elements.len()).zip(theirs.chunks(self.elements.len()));
            Vec::from_iter(pairs.flat_map(|(own, theirs)| {
                let is_earlier = self.order.precedes(b, self.lines, theirs, own);
                let takes = graph::apply(b, Function::Xor, &[is_earlier, keeps_later]);
                select_each(b, takes, theirs, own)
            }))
        };

        let mut state = state.to_vec();
        if self.sharers > WARP {
            let steps = level.clone() - i64::from(WARP.ilog2());
            state = For::with(b, [0.into(), steps], 1, &state, |b, step, own| {
                let distance = index::apply(b, Function::ShiftRightLogical, &span, &(Affine::from(step) + 1)).into();
                let partner: Affine = index::apply(b, Function::Xor, &sharer.thread, &distance).into();
                self.publish(b, sharer, own);
                let theirs = (0..self.held).map(|item| load_each(b, &sharer.shared, &[item.into(), partner.clone()]));
                let theirs = Vec::from_iter(theirs).concat();
                meet(b, &distance, own, &theirs)
            });
        }
        for distance in (0..self.sharers.min(WARP).ilog2()).rev().map(|bit| 1 << bit) {
            let is_due = index::compare(b, Predicate::Gt, &span, &distance.into());
            state = when(b, Some(is_due), &state, |b| {
                let theirs: Vec<_> = state.iter().map(|&word| shuffle(b, word, distance)).collect();
                meet(b, &distance.into(), &state, &theirs)
            });
        }
        let mut items: Vec<_> = state.chunks(self.elements.len()).map(<[_]>::to_vec).collect();
        self.merge_held(b, &mut items, descending);
        items.concat()
    }

    /// Lets the other threads read this one's items.
    fn publish(&self, b: &mut Builder, sharer: &Sharer, state: &[Value]) {
        Barrier::build(b);
        for (item, words) in (0..self.held).zip(state.chunks(self.elements.len())) {
            store_each(b, words, &sharer.shared, &[item.into(), sharer.thread.clone()]);
        }
        Barrier::build(b);
    }

    /// Deals a tile's items out in turn, so that neighbouring threads store neighbouring items.
    fn stripe(&self, b: &mut Builder, sharer: &Sharer, state: &[Value]) -> Vec<Item> {
        self.publish(b, sharer, state);
        let dealt = |item: i64| {
            let (holder, row) = div_rem(b, &(sharer.lane.clone() + item * self.sharers), self.held);
            load_each(b, &sharer.shared, &[row, sharer.thread.clone() - &sharer.lane + holder])
        };
        (0..self.held).map(dealt).collect()
    }
}

fn has_bit(b: &mut Builder, number: &Affine, bit: &Affine) -> Value {
    let masked = index::apply(b, Function::And, number, bit);
    index::compare(b, Predicate::Ne, &masked.into(), &0.into())
}
