//! What a block does for its rows: it sweeps over the keys, and makes the scores of one tile after another in registers.
//!
//! Each reduction takes a sweep, and so does the second product. A softmax takes one for both of its reductions, and for
//! the product too if the weights allow. That product is made again plainly if any of it is not finite, so NaN and
//! infinities come out as in the plain program.

use terrace_core::{Affine, Builder, Element, Scalar, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, Predicate, float_like};
use terrace_dialects::index;
use terrace_dialects::kernel::{Barrier, Shared, WARP};
use terrace_dialects::scan::For;

use super::chain::{Chain, Source, Written};
use super::elements::Elements;
use super::softmax::{Softmax, Weights};
use crate::gpu::points::store_run;
use crate::gpu::products::matrices::{COLUMNS, Matrices, ROWS, SIDES};
use crate::gpu::products::multiply::Multiplier;
use crate::gpu::products::panels::{Layout, Panel, Reader, STAGES};
use crate::gpu::products::tile::{Tile, exchange};
use crate::gpu::reductions::on_first;
use crate::gpu::{div_rem, inside};
use crate::rounding::Totals;
use crate::schedule::linear::Kernel;
use crate::schedule::nest::regroupable;
use crate::support::{all_of, only_if, when};

/// The tiles of the two products. They have the same rows, and each warp has whole rows.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    pub(super) scores: Tile,
    pub(super) results: Tile,
    /// Whether the sums of the second product are made in blocks.
    pub(super) is_blocked: bool,
}

/// One thread's view of a block.
pub(super) struct Sweeper<'a> {
    chain: &'a Chain,
    kernels: &'a [Kernel],
    matrices: &'a [Matrices<'a>; 2],
    tiles: Tiles,
    multipliers: [Multiplier; 2],
    score_readers: [Reader<'a>; 2],
    value_reader: Reader<'a>,
    /// The block's first row, and its first column of the result.
    corner: [Affine; 2],
    thread: Affine,
    /// The thread's rows and keys in a tile of scores.
    lines: [Vec<Affine>; 2],
    /// The reductions that are done, with their values in each of those rows.
    reduced: Vec<(Source, Vec<Value>)>,
}

/// A thread's scores in one row of a tile: runs of them, and whether each has keys unless that is certain.
struct Row<'a>(Vec<(Elements<'a>, Option<Value>)>);

impl Row<'_> {
    /// The values of a source. `filler` stands for those past the last key.
    fn values(&mut self, b: &mut Builder, source: Source, filler: Value) -> Vec<Value> {
        let mut all = Vec::new();
        for (elements, is_inside) in &mut self.0 {
            for value in elements.values(b, source) {
                all.push(
                    is_inside.map_or(value, |is_inside| graph::apply(b, Function::Select, &[is_inside, value, filler])),
                );
            }
        }
        all
    }

    /// The values of a source, combined.
    fn combined(&mut self, b: &mut Builder, source: Source, function: Function, identity: Value) -> Value {
        let values = self.values(b, source, identity);
        combine(b, function, &values)
    }
}

impl<'a> Sweeper<'a> {
    pub(super) fn new(
        b: &mut Builder,
        chain: &'a Chain,
        kernels: &'a [Kernel],
        matrices: &'a [Matrices<'a>; 2],
        tiles: Tiles,
        corner: [Affine; 2],
        thread: Affine,
    ) -> Self {
        let score_readers = SIDES.map(|side| Reader::new(b, &matrices[0], tiles.scores, side));
        let value_reader = Reader::new(b, &matrices[1], tiles.results, COLUMNS);
        let weights = Layout::new(tiles.results, ROWS, true);
        let lhs = Panel::sharing(b, tiles.scores, [score_readers[ROWS].layout(), weights]);
        let rhs = Panel::sharing(b, tiles.scores, [score_readers[COLUMNS].layout(), value_reader.layout()]);
        let multiplier = |tile: Tile, i: usize| Multiplier { tile, panels: [lhs[i], rhs[i]], thread: thread.clone() };
        let multipliers = [multiplier(tiles.scores, 0), multiplier(tiles.results, 1)];
        let lines = tiles.scores.lines(b, &thread);
        Self {
            chain,
            kernels,
            matrices,
            tiles,
            multipliers,
            score_readers,
            value_reader,
            corner,
            thread,
            lines,
            reduced: Vec::new(),
        }
    }

    /// Makes all the sweeps, and returns the thread's sums of the second product.
    pub(super) fn run(&mut self, b: &mut Builder) -> Vec<Value> {
        let softmax = Softmax::of(b, self.chain);
        for link in self.chain.reductions(b).into_iter().filter(|&link| softmax.is_none_or(|it| link < it.max)) {
            self.reduce(b, link);
        }
        let Some(sums) = softmax.and_then(|softmax| self.reduce_online(b, softmax)) else { return self.weigh(b) };
        let are_finite: Vec<_> = sums.iter().map(|&sum| formula(b, [sum], |[sum]| sum.finite())).collect();
        let is_finite = combine(b, Function::And, &are_finite);
        let is_troubled = graph::apply(b, Function::Not, &[is_finite]);
        let is_troubled = self.in_any_thread(b, is_troubled);
        when(b, Some(is_troubled), &sums, |b| self.weigh(b))
    }

    /// Stores values of rows, once each.
    pub(super) fn store(&self, b: &mut Builder, kept: &[&Written]) {
        let (tile, indices) = (self.tiles.scores, &self.kernels[0].indices);
        let (_, lane) = div_rem(b, &self.thread, tile.lanes(COLUMNS));
        let is_first = index::compare(b, Predicate::Eq, &(lane + &self.corner[COLUMNS]), &0.into());
        for (row, line) in self.lines[ROWS].iter().enumerate() {
            let position = line.clone() + &self.corner[ROWS];
            let is_inside = inside(b, &position, &self.matrices[0].extents[ROWS], tile.sides[ROWS]);
            let is_ours = all_of(b, [Some(is_first), is_inside]);
            only_if(b, is_ours, |b| {
                let at = self.matrices[0].index(b, &[(ROWS, &position)]);
                let place = |term: Value| at[indices.iter().position(|&i| i == term).expect("it is an index")].clone();
                for written in kept {
                    let value = self.of_row(b, row, written.source);
                    Store::build(
                        b,
                        value,
                        written.base,
                        &Vec::from_iter(written.index.iter().map(|i| i.substitute(place))),
                    );
                }
            });
        }
    }

    /// Loops over the tiles of keys. `step` gets the first key, the thread's scores and the state.
    fn sweep(
        &self,
        b: &mut Builder,
        start: &[Value],
        step: impl Fn(&mut Builder, &Affine, &mut [Row], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let (matrices, tile) = (&self.matrices[0], self.tiles.scores);
        let [_, keys, depth] = &matrices.extents;
        let zeros = vec![matrices.kernel.space.inits[0]; tile.sums_per_thread()];
        let count = matrices.lanes(COLUMNS, tile.run(COLUMNS)).count;
        For::with(b, [0.into(), keys.clone()], tile.sides[COLUMNS], start, |b, first, state| {
            let corner = [self.corner[ROWS].clone(), first.into()];
            let scores = self.multipliers[0].sum(b, &self.score_readers, &corner, [0.into(), depth.clone()], &zeros);
            let mut rows = Vec::new();
            for (row, scores) in scores.chunks(self.lines[COLUMNS].len()).enumerate() {
                let starts = self.lines[COLUMNS].iter().step_by(count as usize);
                let runs = starts.zip(scores.chunks(count as usize)).map(|(line, scores)| {
                    let key = line.clone() + first;
                    let clamped = matrices.clamp(b, COLUMNS, &key, count, tile.sides[COLUMNS]);
                    let mut elements = self.elements(b, row, &clamped, scores.len());
                    elements.provide(Source::Score, scores);
                    (elements, inside(b, &key, keys, tile.sides[COLUMNS]))
                });
                rows.push(Row(runs.collect()));
            }
            step(b, &first.into(), &mut rows, state)
        })
    }

    /// Some elements of one of the thread's rows, from a key on. A row past the end repeats the last.
    fn elements(&self, b: &mut Builder, row: usize, key: &Affine, count: usize) -> Elements<'a> {
        let (matrices, position) = (&self.matrices[0], self.lines[ROWS][row].clone() + &self.corner[ROWS]);
        let position = matrices.clamp(b, ROWS, &position, 1, self.tiles.scores.sides[ROWS]);
        let index = matrices.index(b, &[(ROWS, &position), (COLUMNS, key)]);
        let mut elements = Elements::new(self.chain, self.kernels, index, count);
        self.reduced.iter().for_each(|(source, values)| elements.provide(*source, &[values[row]]));
        elements
    }

    /// A value that does not vary along the keys.
    fn of_row(&self, b: &mut Builder, row: usize, source: Source) -> Value {
        self.elements(b, row, &0.into(), 1).values(b, source)[0]
    }

    /// Makes the reductions of a link.
    fn reduce(&mut self, b: &mut Builder, link: usize) {
        let (space, rows) = (&self.kernels[link].space, self.lines[ROWS].len());
        let functions = regroupable(b, space, true).expect("the chain has checked that");
        let identities = Totals(&functions).identities(b, &space.inits);
        let terms: Vec<_> = b.yielded(space.region).iter().map(|&value| Source::Value { link, value }).collect();
        let of_all_rows = functions.repeat(rows);
        let totals = Totals(&of_all_rows);
        let start = totals.start(b, &identities.repeat(rows));
        let shares = totals.finish(self.sweep(b, &start, |b, _, rows, state| {
            let mut block = Vec::new();
            for row in rows {
                block.extend((0..terms.len()).map(|i| row.combined(b, terms[i], functions[i], identities[i])));
            }
            totals.add(b, state, &block)
        }));
        for (position, &function) in functions.iter().enumerate() {
            let finish = |&share: &Value| {
                let total = self.across_row(b, function, share);
                graph::apply(b, function, &[space.inits[position], total])
            };
            let values = shares[position..].iter().step_by(functions.len()).map(finish).collect();
            self.reduced.push((Source::Reduction { link, position }, values));
        }
    }

    /// Makes the two reductions of a softmax. Returns the second product if it could make that too.
    fn reduce_online(&mut self, b: &mut Builder, softmax: Softmax) -> Option<Vec<Value>> {
        let [max, sum] = [softmax.max, softmax.sum].map(|link| Source::Reduction { link, position: 0 });
        let [lowest, zero] = [softmax.max, softmax.sum].map(|link| self.kernels[link].space.inits[0]);
        let (count, width) = (self.lines[ROWS].len(), self.tiles.results.share(COLUMNS) as usize);
        let weighs = !matches!(softmax.weights, Weights::Other);
        let additions = vec![Function::Add; count];
        let totals = Totals(&additions);
        let products = if weighs { self.no_products(b) } else { Vec::new() };
        let start = [vec![lowest; count], totals.start(b, &vec![zero; count]), products].concat();
        // The state is the maximum of each row, the total and the error of its sum, and then its products.
        let state = self.sweep(b, &start, |b, first, rows, state| {
            let (mut maxima, mut scales, mut sums, mut weights) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for (row, &before) in rows.iter_mut().zip(state) {
                let own = row.combined(b, softmax.exponent, Function::Max, lowest);
                let of_tile = self.across_row(b, Function::Max, own);
                let after = graph::apply(b, Function::Max, &[before, of_tile]);
                let [old_shift, shift] = [before, after].map(|maximum| at_least_finite(b, maximum));
                row.0.iter_mut().for_each(|(elements, _)| elements.provide(max, &[shift]));
                let exponentials = row.values(b, softmax.exponential, zero);
                maxima.push(after);
                scales.push(formula(b, [old_shift, shift], |[old, new]| (old - new).apply(Function::Exp, &[])));
                sums.push(combine(b, Function::Add, &exponentials));
                weights.extend(exponentials);
            }
            let scaled = scale_rows(b, Function::Mul, &state[count..3 * count], &scales, 1);
            let sums = totals.add(b, &scaled, &sums);
            let mut products = scale_rows(b, Function::Mul, &state[3 * count..], &scales, width);
            if weighs {
                products = self.add_products(b, first, &weights, &products);
            }
            [maxima, sums, products].concat()
        });

        self.reduced.push((max, state[..count].to_vec()));
        // Where the maximum is not finite, its own term decides the plain program's sum, which is then 0 or NaN.
        let has_keys = index::compare(b, Predicate::Gt, &self.matrices[0].extents[COLUMNS], &0.into());
        let finish = |row: usize| {
            let total = self.across_row(b, Function::Add, state[count + row]);
            let shift = self.of_row(b, row, softmax.shift);
            formula(b, [total, state[row], shift, has_keys], |[total, maximum, shift, has_keys]| {
                total.only_if(maximum.finite(), (maximum - shift).apply(Function::Exp, &[])).only_if(has_keys, total)
            })
        };
        let sums = (0..count).map(finish).collect();
        self.reduced.push((sum, sums));

        let products = state.get(3 * count..3 * count + count * width)?;
        let Weights::Scaled(function, source) = softmax.weights else { return Some(products.to_vec()) };
        let scales: Vec<_> = (0..count).map(|row| self.of_row(b, row, source)).collect();
        Some(scale_rows(b, function, products, &scales, width))
    }

    /// Makes the second product, once all the reductions are done.
    fn weigh(&self, b: &mut Builder) -> Vec<Value> {
        let source = Source::Value { link: self.chain.last(), value: self.matrices[1].factors[ROWS] };
        let zero = b.constant(Scalar::int(self.tiles.results.element, 0));
        let start = self.no_products(b);
        let mut sums = self.sweep(b, &start, |b, first, rows, state| {
            let weights: Vec<_> = rows.iter_mut().flat_map(|row| row.values(b, source, zero)).collect();
            self.add_products(b, first, &weights, state)
        });
        sums.truncate(self.tiles.results.sums_per_thread());
        sums
    }

    fn zeros(&self) -> Vec<Value> {
        vec![self.matrices[1].kernel.space.inits[0]; self.tiles.results.sums_per_thread()]
    }

    /// The state of the second product before the first key. It begins with the sums.
    fn no_products(&self, b: &mut Builder) -> Vec<Value> {
        let zeros = self.zeros();
        if self.tiles.is_blocked { Totals(&vec![Function::Add; zeros.len()]).start(b, &zeros) } else { zeros }
    }

    /// That state after one more tile of keys, of which the thread has these weights.
    fn add_products(&self, b: &mut Builder, first: &Affine, weights: &[Value], state: &[Value]) -> Vec<Value> {
        let (multiplier, [rows, keys]) = (&self.multipliers[1], &self.lines);
        let (depth, run) = (self.tiles.results.depth, self.tiles.scores.run(COLUMNS) as usize);
        let panels = self.tiles.scores.sides[COLUMNS] / depth;
        let keys_in_panel = keys.len() / panels as usize;
        let fetch = |b: &mut Builder, panel: i64| {
            let first = first.clone() + panel * depth;
            (panel < panels).then(|| self.value_reader.fetch(b, &self.thread, &self.corner[COLUMNS], &first))
        };

        let mut sums = if self.tiles.is_blocked { self.zeros() } else { state.to_vec() };
        let (mut panel, mut next) = (0, fetch(b, 0));
        while let Some(fetched) = next {
            let (stage, [lhs, rhs]) = (Affine::from(panel % STAGES), multiplier.panels);
            for (row, weights) in rows.iter().zip(weights.chunks(keys.len())) {
                let weights = &weights[panel as usize * keys_in_panel..][..keys_in_panel];
                for (key, run) in keys.iter().step_by(run).zip(weights.chunks(run)) {
                    store_run(b, run, lhs.buffer, lhs.slot(&stage, row, key));
                }
            }
            self.value_reader.stash(b, fetched, rhs, &stage);
            Barrier::build(b);
            panel += 1;
            next = fetch(b, panel);
            sums = multiplier.multiply(b, &stage, &sums);
        }
        Barrier::build(b);
        if self.tiles.is_blocked { Totals(&vec![Function::Add; sums.len()]).add(b, state, &sums) } else { sums }
    }

    /// Gives each thread of a row the combination of all their values.
    fn across_row(&self, b: &mut Builder, function: Function, value: Value) -> Value {
        across(b, function, value, self.tiles.scores.lanes(COLUMNS))
    }

    /// Tells all the threads of the block whether a condition holds in any of them.
    fn in_any_thread(&self, b: &mut Builder, condition: Value) -> Value {
        let warps = self.tiles.scores.threads() / WARP;
        let vote = graph::convert(b, condition, Element::I32);
        let vote = across(b, Function::Or, vote, WARP);
        let votes = Shared::build(b, Type::memref([warps], Element::I32));
        let (warp, lane) = div_rem(b, &self.thread, WARP);
        on_first(b, &lane, |b| _ = Store::build(b, vote, votes, &[warp]));
        Barrier::build(b);
        let votes: Vec<_> = (0..warps).map(|warp| Load::element(b, votes, &[warp.into()])).collect();
        let outcome = combine(b, Function::Or, &votes);
        graph::convert(b, outcome, Element::I1)
    }
}

fn combine(b: &mut Builder, function: Function, values: &[Value]) -> Value {
    values[1..].iter().fold(values[0], |total, &value| graph::apply(b, function, &[total, value]))
}

/// Gives each of `group` neighbours in a warp the combination of all their values.
fn across(b: &mut Builder, function: Function, value: Value, group: i64) -> Value {
    (0..group.ilog2()).fold(value, |value, bit| {
        let other = exchange(b, value, 1 << bit);
        graph::apply(b, function, &[value, other])
    })
}

/// Applies a function to each value and the scale of its row. The values are one or more matrices of this width.
fn scale_rows(b: &mut Builder, function: Function, values: &[Value], scales: &[Value], width: usize) -> Vec<Value> {
    let scale = |(i, &value): (usize, &Value)| graph::apply(b, function, &[value, scales[i / width % scales.len()]]);
    values.iter().enumerate().map(scale).collect()
}

/// The lowest finite float in place of minus infinity, so that keys that are masked so far have no weight.
fn at_least_finite(b: &mut Builder, maximum: Value) -> Value {
    let lowest = if b.ty(maximum).element() == Element::F64 { f64::MIN } else { f32::MIN.into() };
    let lowest = float_like(b, maximum, lowest);
    graph::apply(b, Function::Max, &[maximum, lowest])
}
