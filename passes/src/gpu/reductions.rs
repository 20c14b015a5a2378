//! Shares out the points of a nest, and the terms of its reductions, among threads. Which thread takes what follows from
//! the shapes alone, so results are the same from run to run.

use terrace_core::{Affine, Body, Builder, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::kernel::{Barrier, WARP};
use terrace_dialects::scan::For;
use terrace_dialects::{index, shape};

use super::points::{Lanes, Point};
use super::scratch::shuffle;
use super::{div_rem, power_of_two};
use crate::cost::{estimate, points};
use crate::rounding::{SHORT_CHAIN, Totals};
use crate::schedule::linear::Kernel;
use crate::schedule::nest::{self, delinearize};
use crate::support::{loop_nest, only_if, when};

/// A reduction with at most this many terms is left to one thread, and so keeps their order. An estimate: they would
/// fill half a warp. The CPU has the same limit.
const SHORT: i64 = 16;

/// A nest, with its dimensions in the order in which threads go through them.
pub(super) struct Work<'a> {
    pub(super) kernel: &'a Kernel,
    kept: Vec<usize>,
    reduced: Vec<usize>,
    /// The function of each reduction, if several threads may share its terms.
    pub(super) functions: Option<Vec<Function>>,
}

impl<'a> Work<'a> {
    pub(super) fn new(b: &Builder, kernel: &'a Kernel, reassociate: bool) -> Self {
        let (reduced, kept) = kernel.looped().partition(|&d| kernel.is_reduced(d));
        let mut work = Self { kernel, kept, reduced, functions: None };
        if work.terms() > SHORT {
            work.functions = nest::regroupable(b, &kernel.space, reassociate);
        }
        work
    }

    pub(super) fn kept_sizes(&self) -> Vec<Affine> {
        shape::pick(&self.kernel.space.sizes, &self.kept)
    }

    /// The point at some positions along the kept dimensions, and then along any reduced ones.
    fn point(&self, index: &[Affine]) -> Point<'a> {
        let mut full = vec![Affine::default(); self.kernel.indices.len()];
        self.kept.iter().chain(&self.reduced).zip(index).for_each(|(&d, position)| full[d] = position.clone());
        Point::new(self.kernel, full)
    }

    /// The bounds of plain loops over some dimensions.
    fn bounds(&self, dimensions: &[usize]) -> Vec<[Affine; 2]> {
        dimensions.iter().map(|&d| [0.into(), self.kernel.space.sizes[d].clone()]).collect()
    }

    /// Runs the whole nest in one thread.
    pub(super) fn run_alone(&self, b: &mut Builder) {
        loop_nest(b, &self.bounds(&self.kept), &[], &[], &mut |b, index, _| {
            self.reduce_alone(b, index);
            Vec::new()
        });
    }

    /// About how many terms each result has.
    pub(super) fn terms(&self) -> i64 {
        estimate(self.reduced.iter().map(|&d| &self.kernel.space.sizes[d]))
    }

    /// Whether the terms lie side by side in memory, so that neighbouring threads should take neighbouring terms.
    pub(super) fn is_along_rows(&self) -> bool {
        let kernel = self.kernel;
        let is_consecutive_in_all = |along: Option<&usize>, across: &[usize]| {
            let moves = |address, d| kernel.stride(address, d) != Some(0);
            let mut addresses = kernel.addresses.values();
            along.is_some_and(|&d| {
                addresses.any(|it| kernel.stride(it, d) == Some(1) && across.iter().all(|&e| moves(it, e)))
            })
        };
        self.kept.is_empty() || is_consecutive_in_all(self.reduced.last(), &self.kept[self.kept.len() - 1..])
    }

    /// How many threads of a warp share each result, if there are `threads` to spare for it.
    pub(super) fn group(&self, threads: i64) -> i64 {
        let wanted = if self.is_along_rows() { threads.max(8) } else { threads };
        if self.functions.is_some() { power_of_two(wanted.min(self.terms() / 2), 1, WARP) } else { 1 }
    }

    /// The lanes that a thread takes of a nest without reductions, and how many threads that makes along each dimension.
    pub(super) fn vectors(&self, b: &mut Builder, is_wanted: bool) -> (Lanes, Vec<Affine>) {
        let (mut counts, last) = (self.kept_sizes(), self.kept.last().filter(|_| is_wanted));
        let lanes = last.map_or(Lanes::ONE, |&last| Lanes::along(b, self.kernel, last));
        counts.last_mut().into_iter().for_each(|count| *count = index::ceil_div(b, count, lanes.count));
        (lanes, counts)
    }

    /// Runs one thread's points of a nest without reductions.
    pub(super) fn map(&self, b: &mut Builder, (lanes, counts): &(Lanes, Vec<Affine>), position: &Affine) {
        let mut index = delinearize(b, position, counts);
        let Some(last) = index.len().checked_sub(1).filter(|_| lanes.count > 1) else {
            return drop(self.point(&index).run(b));
        };
        index[last] = index[last].clone() * lanes.count;
        let size = &self.kernel.space.sizes[lanes.dimension];
        let is_whole = super::inside(b, &(index[last].clone() + (lanes.count - 1)), size, lanes.count);
        only_if(b, is_whole, |b| _ = self.point(&index).run_lanes(b, *lanes));
        if let Some(is_whole) = is_whole {
            let is_ragged = graph::apply(b, Function::Not, &[is_whole]);
            when(b, Some(is_ragged), &[], |b| {
                For::with(b, [index[last].clone(), size.clone()], 1, &[], |b, position, _| {
                    index[last] = position.into();
                    self.point(&index).run(b)
                })
            });
        }
    }

    /// Combines all the terms of the results at an index, and stores those.
    fn reduce_alone(&self, b: &mut Builder, index: &[Affine]) {
        if self.compensated_totals(b, 1).is_some() {
            let sums = self.reduce_share(b, index, &0.into(), 1);
            return self.finish(b, index, &sums);
        }
        let space = &self.kernel.space;
        let results = loop_nest(b, &self.bounds(&self.reduced), index, &space.inits, &mut |b, index, sums| {
            let terms = self.point(index).run(b);
            space.combiner.map_or(terms.clone(), |combiner| b.clone_block(combiner, &[sums, &terms].concat()))
        });
        self.point(index).store_results(b, &results);
    }

    /// The totals for each of `sharers` threads, if its share of a sum of floats may be too long to add up plainly.
    fn compensated_totals(&self, b: &Builder, sharers: i64) -> Option<Totals<'_>> {
        let terms = points(self.reduced.iter().map(|&d| &self.kernel.space.sizes[d]));
        let totals = Totals(self.functions.as_deref()?);
        let is_long = terms.is_none_or(|terms| terms / sharers > SHORT_CHAIN);
        (is_long && totals.has_float_sum(b, &self.kernel.space.inits)).then_some(totals)
    }

    fn functions(&self) -> &[Function] {
        self.functions.as_deref().expect("the terms may be regrouped")
    }

    pub(super) fn identities(&self, b: &mut Builder) -> Vec<Value> {
        Totals(self.functions()).identities(b, &self.kernel.space.inits)
    }

    pub(super) fn combine(&self, b: &mut Builder, sums: &[Value], terms: &[Value]) -> Vec<Value> {
        (0..sums.len()).map(|i| graph::apply(b, self.functions()[i], &[sums[i], terms[i]])).collect()
    }

    /// Combines the terms that fall to one of `sharers` threads, without the initial values.
    pub(super) fn reduce_share(&self, b: &mut Builder, index: &[Affine], sharer: &Affine, sharers: i64) -> Vec<Value> {
        let mut counts = shape::pick(&self.kernel.space.sizes, &self.reduced);
        let last = counts.len() - 1;
        let mut lanes = Lanes::along(b, self.kernel, self.reduced[last]);
        if counts[last].as_constant().is_none_or(|count| count % lanes.count != 0)
            || self.terms() < sharers * lanes.count
        {
            lanes = Lanes::ONE;
        }
        counts[last] = index::div(b, &counts[last], lanes.count);
        let (total, identities) = (index::product(b, &counts), self.identities(b));
        let compensated = self.compensated_totals(b, sharers);
        let start = compensated.map_or(identities.clone(), |totals| totals.start(b, &identities));
        let state = For::with(b, [sharer.clone(), total], sharers, &start, |b, position, state| {
            let mut within = delinearize(b, &position.into(), &counts);
            within[last] = within[last].clone() * lanes.count;
            let point = self.point(&[index, &within].concat());
            point.run_lanes(b, lanes).into_iter().fold(state.to_vec(), |state, terms| match compensated {
                Some(totals) => totals.add(b, &state, &terms),
                None => self.combine(b, &state, &terms),
            })
        });
        Totals(self.functions()).finish(state)
    }

    /// Gives each of `group` neighbours in a warp the combination of all their sums.
    pub(super) fn across_warp(&self, b: &mut Builder, mut sums: Vec<Value>, group: i64) -> Vec<Value> {
        for mask in (0..group.ilog2()).map(|bit| 1 << bit) {
            let others: Vec<_> = sums.iter().map(|&sum| shuffle(b, sum, mask)).collect();
            sums = self.combine(b, &sums, &others);
        }
        sums
    }

    /// Gives the first thread of a block the combination of all the sums. `rows` has an element of shared memory for each
    /// sum and warp, which no thread is still to read.
    pub(super) fn across_block(
        &self,
        b: &mut Builder,
        sums: Vec<Value>,
        thread: &Affine,
        rows: &[Value],
    ) -> Vec<Value> {
        let (sums, warps) = (self.across_warp(b, sums, WARP), b.ty(rows[0]).count().expect("it is static"));
        if warps == 1 {
            return sums;
        }
        let (warp, lane) = div_rem(b, thread, WARP);
        on_first(b, &lane, |b| {
            rows.iter().zip(&sums).for_each(|(&row, &sum)| _ = Store::build(b, sum, row, std::slice::from_ref(&warp)))
        });
        Barrier::build(b);
        let (_, source) = div_rem(b, thread, warps);
        let sums = rows.iter().map(|&row| Load::element(b, row, std::slice::from_ref(&source))).collect();
        self.across_warp(b, sums, warps)
    }

    /// The types of the rows that [`Self::across_block`] takes.
    pub(super) fn row_types(&self, body: &Body, threads: i64) -> Vec<Type> {
        self.kernel.space.inits.iter().map(|&init| Type::memref([threads / WARP], body.ty(init).element())).collect()
    }

    /// Stores the results at an index, given their terms' combination.
    pub(super) fn finish(&self, b: &mut Builder, index: &[Affine], sums: &[Value]) {
        let results = self.combine(b, &self.kernel.space.inits, sums);
        self.point(index).store_results(b, &results);
    }

    /// Computes the result at a position, if it `is_inside`, with the `group` neighbours of which this thread is `lane`.
    pub(super) fn reduce(
        &self,
        b: &mut Builder,
        position: &Affine,
        is_inside: Option<Value>,
        lane: &Affine,
        group: i64,
    ) {
        let index = delinearize(b, position, &self.kept_sizes());
        if group == 1 {
            return only_if(b, is_inside, |b| self.reduce_alone(b, &index));
        }
        let identities = self.identities(b);
        let sums = when(b, is_inside, &identities, |b| self.reduce_share(b, &index, lane, group));
        let sums = self.across_warp(b, sums, group);
        only_if(b, is_inside, |b| on_first(b, lane, |b| self.finish(b, &index, &sums)));
    }
}

/// Builds ops that only the thread with the number zero runs.
pub(super) fn on_first(b: &mut Builder, number: &Affine, build: impl FnOnce(&mut Builder)) {
    let is_first = (*number != 0).then(|| index::compare(b, Predicate::Eq, number, &0.into()));
    only_if(b, is_first, build);
}
