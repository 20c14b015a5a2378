//! Sorts items that compare as integers. Blocks sort tiles, and each further launch merges several runs into one.
//!
//! A thread places one item. Its rank in the merged run is its rank in its own, plus the number of items before it in each
//! of the others, which it finds by binary searches that go side by side.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Element, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, Predicate, Select};
use terrace_dialects::index;
use terrace_dialects::scan::For;

use super::lines::{Key, Line, Lines, Read, Write, to_buffers};
use super::network::{Given, Network, Order};
use super::{load_each, scratch, store_each};
use crate::algorithms::{Packing, is_less, rounds};
use crate::gpu::grid::launch_threads;
use crate::support::only_if;

/// The searches that take about as long as a launch. An estimate, for a dozen steps each.
const SEARCHES_PER_LAUNCH: i64 = 1 << 20;
/// The bounds on the runs that merge at once. An estimate: each takes a thread three registers.
const MIN_WAYS: i64 = 4;
const MAX_WAYS: i64 = 16;

/// Sorts items whose words have some elements.
pub(super) fn sort(b: &mut Builder, lines: &Lines, elements: &[Element], read: &Read, write: &Write, target: &Target) {
    let network = Network::new(lines, Order::Words, elements.to_vec(), target);
    if network.covers_lines() {
        return network.launch(b, Given::Unsorted, read, write);
    }

    let tiles = index::ceil_div(b, &lines.length, network.tile());
    let mut buffers = [(); 2].map(|()| scratch(b, &lines.sizes, elements));
    network.launch(b, Given::Unsorted, read, &to_buffers(&buffers[0]));
    let mut merge = |b: &mut Builder, merge: Merge, last: Option<&Write>| {
        merge.launch(b, &buffers[0], last.unwrap_or(&to_buffers(&buffers[1])), target);
        buffers.reverse();
    };
    if let Some(tiles) = tiles.as_constant() {
        let (passes, ways) = plan(tiles, lines.items());
        for pass in 0..passes {
            let run = network.tile() * ways.pow(pass);
            let ways = ways.min((tiles - 1) / ways.pow(pass) + 1);
            let last = (pass + 1 == passes).then_some(write);
            merge(b, Merge { lines, run: run.into(), run_bits: i64::from(run.ilog2()).into(), ways }, last);
        }
        return;
    }

    // Each step of the host's loop merges to the other buffers and back, until one more merge is enough.
    let way_bits = i64::from(MIN_WAYS.ilog2());
    let after = |b: &mut Builder, doublings: Affine| {
        let run_bits = doublings + i64::from(network.tile().ilog2());
        let run = index::apply(b, Function::ShiftLeft, &1.into(), &run_bits).into();
        Merge { lines, run, run_bits, ways: MIN_WAYS }
    };
    let doublings = rounds(b, &tiles);
    let steps = index::div(b, &(doublings + (way_bits - 1)), 2 * way_bits);
    For::with(b, [0.into(), steps.clone()], 1, &[], |b, step, _| {
        for further in [0, way_bits] {
            let next = after(b, Affine::from(step) * (2 * way_bits) + further);
            merge(b, next, None);
        }
        Vec::new()
    });
    let last = after(b, steps * (2 * way_bits));
    merge(b, last, Some(write));
}

/// Sorts any items by a key. Only the keys and their positions are sorted, and
/// each item is read again when its place is known.
pub(super) fn sort_by_key(b: &mut Builder, lines: &Lines, read: &Read, outputs: &[Value], key: &Key, target: &Target) {
    let packing = Packing::new(key.signed_bits(), &lines.length);
    let read_words = |b: &mut Builder, index: &[Affine]| {
        let (item, position) = (read(b, index), index::value(b, lines.position(index)));
        let key = (key.of)(b, &item);
        packing.pack(b, key, position)
    };
    let write = |b: &mut Builder, words: &[Value], line: &Line, position: &Affine| {
        let source = packing.position(b, words, Element::Index).into();
        let item = read(b, &line.at(&source));
        store_each(b, &item, outputs, &line.at(position));
    };
    sort(b, lines, &packing.elements(), &read_words, &write, target);
}

/// How many passes merge some tiles, and how many runs each merges into one.
fn plan(tiles: i64, items: i64) -> (u32, i64) {
    let most = (SEARCHES_PER_LAUNCH / items + 1).clamp(MIN_WAYS, MAX_WAYS);
    let passes = (tiles - 1).ilog(most) + 1;
    (passes, (2..most).find(|ways| ways.saturating_pow(passes) >= tiles).unwrap_or(most))
}

struct Merge<'a> {
    lines: &'a Lines,
    /// The length of the runs that are sorted.
    run: Affine,
    /// Its logarithm, rounded down.
    run_bits: Affine,
    ways: i64,
}

/// A search of another run for the number of its items that go before one.
struct Search {
    start: Affine,
    /// The most that the number can be.
    limit: Value,
    /// Whether the run comes before the item's own, so that it wins ties.
    is_earlier: Value,
    /// For an item of one word, the greatest word that goes before it.
    bound: Option<Value>,
}

impl Merge<'_> {
    fn launch(&self, b: &mut Builder, sources: &[Value], write: &Write, target: &Target) {
        let Self { lines, run, run_bits, ways } = self;
        let count = index::mul(b, &lines.count, &lines.length);
        launch_threads(b, target, &count, |b, number, has_item| {
            only_if(b, has_item, |b| {
                let (line, position) = lines.locate(b, &number, &lines.length);
                let item = load_each(b, sources, &line.at(&position));
                let runs_before = index::apply(b, Function::Div, &position, run).into();
                let own: Affine = index::apply(b, Function::Rem, &runs_before, &(*ways).into()).into();
                let own_offset = index::mul(b, &own, run);
                let first = index::mul(b, &runs_before, run) - &own_offset;
                let searches: Vec<_> = (0..ways - 1).map(|other| self.search(b, &item, &first, &own, other)).collect();

                let counter = lines.position_element();
                let none = vec![b.constant(Scalar::int(counter, 0)); searches.len()];
                let counts = For::with(b, [0.into(), run_bits.clone() + 1], 1, &none, |b, step, counts| {
                    let stride = index::apply(b, Function::ShiftLeft, &1.into(), &(run_bits.clone() - step));
                    let stride = graph::convert(b, stride, counter);
                    let steps = searches.iter().zip(counts);
                    steps.map(|(search, &count)| search.advance(b, &item, sources, &line, count, stride)).collect()
                });
                let others = counts.into_iter().reduce(|sum, count| graph::apply(b, Function::Add, &[sum, count]));
                let others = graph::convert(b, others.expect("there is another run"), Element::Index);
                write(b, &item, &line, &(position - own_offset + others));
            });
        });
    }

    /// The search of one of the runs from `first` on, of which the item's `own` is not counted.
    fn search(&self, b: &mut Builder, item: &[Value], first: &Affine, own: &Affine, other: i64) -> Search {
        let length = &self.lines.length;
        let is_earlier = index::compare(b, Predicate::Lt, &other.into(), own);
        let [before, after] = [other, other + 1].map(|runs| index::value(b, &(self.run.clone() * runs + first)));
        let start = Select::build(b, is_earlier, before, after).into();
        let start = index::min(b, &start, length);
        let limit = index::apply(b, Function::Min, &(length.clone() - &start), &self.run);
        let limit = graph::convert(b, limit, self.lines.position_element());
        let &[word] = item else { return Search { start, limit, is_earlier, bound: None } };

        let bound = formula(b, [word, is_earlier], |[word, is_earlier]| word.only_if(is_earlier, word - 1));
        let limit = formula(b, [limit, bound, word], |[limit, bound, word]| limit.unless(bound.gt(word), 0));
        Search { start, limit, is_earlier, bound: Some(bound) }
    }
}

impl Search {
    /// Adds `stride` to the count, if that many more go before the item. An empty run has the item before it read.
    fn advance(
        &self,
        b: &mut Builder,
        item: &[Value],
        runs: &[Value],
        line: &Line,
        count: Value,
        stride: Value,
    ) -> Value {
        let tried = formula(b, [count, stride, self.limit], |[count, stride, limit]| (count + stride).min(limit));
        let position = self.start.clone() + graph::convert(b, tried, Element::Index) - 1;
        let other = load_each(b, runs, &line.at(&position));
        let goes_before = match self.bound {
            Some(bound) => formula(b, [other[0], bound], |[other, bound]| other.le(bound)),
            None => {
                let (precedes, follows) = (is_less(b, &other, item), is_less(b, item, &other));
                formula(b, [precedes, follows, self.is_earlier], |[precedes, follows, wins]| {
                    precedes | (wins & !follows)
                })
            }
        };
        Select::build(b, goes_before, tried, count)
    }
}
