//! Scatters by sorting the entries by their rows. The entries of one row are then a *segment*, in their first order.
//!
//! One thread for each column goes through a segment, so any combiner takes its updates in index order. If they may be
//! regrouped, a thread takes a *chunk* of a fixed length instead, so that no long segment holds up the rest. It updates the
//! rows whose segments start in its chunk, and *carries* what it has of an earlier one to the next launch. The carries
//! are segments again. The chunks follow from the shapes, so results are the same from run to run.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Element, Scalar, Type, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, Predicate, Select};
use terrace_dialects::index;
use terrace_dialects::scan::{For, While, Yield};

use super::lines::{Key, Lines, to_buffers};
use super::updates::Updates;
use super::{elements_of, load_each, merges, radix, scratch, select_each, sorts_by_digits, store_each};
use crate::algorithms::Packing;
use crate::cost::{estimate, machine};
use crate::gpu::grid::launch_threads;
use crate::gpu::power_of_two;
use crate::gpu::reductions::on_first;
use crate::rounding::regroups_exactly;
use crate::schedule::nest::delinearize;
use crate::support::{only_if, when};

/// The entries that a thread reads at once. An estimate: enough to hide the time of a load.
const BATCH: i64 = 8;
/// The longest chunk. An estimate: four batches take about as long as a launch.
const MAX_CHUNK: i64 = 32;
/// Up to this many entries are never cut into chunks. An estimate: even as one segment they take only a few launches' time.
const FEW_ENTRIES: i64 = 128;
/// Up to this many carries are not cut into chunks, unless their segments are long on average. An estimate: all updates
/// must go to one row for these to take long.
const FEW_CARRIES: i64 = 4096;
/// How often a dynamic number of entries is cut into chunks. An estimate: that leaves a few hundred of 100,000.
const DYNAMIC_LEVELS: usize = 3;
/// The most columns that a thread takes, and the fewest threads that then share a row. An estimate: they share the work on
/// the entries, and still read whole sectors.
const MAX_COLUMNS: i64 = 4;
const MIN_SHARERS: i64 = 16;

pub(super) fn launch(b: &mut Builder, updates: &Updates, reassociate: bool, target: &Target) {
    let mut level = Level { updates, count: updates.entries.clone(), entries: sort(b, updates, target), target };
    if let Some(identities) = identities(b, updates, reassociate) {
        let mut levels = 0;
        while level.needs_chunks(levels) {
            level = level.launch_chunks(b, &identities);
            levels += 1;
        }
    }
    level.launch_segments(b);
}

fn sort(b: &mut Builder, updates: &Updates, target: &Target) -> Entries {
    let row_bits = updates.rows.as_constant().map_or(u64::BITS, |rows| Packing::bits_below(rows + 1) + 1);
    let packing = Packing::new(row_bits, &updates.entries);
    let lines = Lines::new(b, vec![updates.entries.clone()], 0);
    let words = scratch(b, &lines.sizes, &packing.elements());
    let read = |b: &mut Builder, index: &[Affine]| {
        let (row, entry) = (updates.row(b, &index[0]), index::value(b, &index[0]));
        packing.pack(b, row, entry)
    };
    if let Some(rows) = updates.rows.as_constant().filter(|_| sorts_by_digits(b, &words, 0, target)) {
        let of = |b: &mut Builder, words: &[Value]| packing.key(b, words, Element::I64);
        radix::sort(
            b,
            &lines,
            &read,
            &words,
            &Key { of: &of, bits: Packing::bits_below(rows + 1), has_sign: false },
            target,
        );
    } else {
        merges::sort(b, &lines, &packing.elements(), &read, &to_buffers(&words), target);
    }
    Entries::Sorted { words, packing }
}

/// What a chunk starts from for each target, if the updates may be regrouped.
fn identities(b: &Builder, updates: &Updates, reassociate: bool) -> Option<Vec<Scalar>> {
    let elements = elements_of(b, &updates.targets).into_iter();
    if updates.overwrite(b) {
        return Some(elements.map(|element| Scalar::int(element, 0)).collect());
    }
    let identity = |(function, element): (Function, Element)| {
        let is_exact = regroups_exactly(function, element);
        function.identity(element).filter(|_| is_exact || reassociate)
    };
    graph::combining_functions(b, updates.combiner)?.into_iter().zip(elements).map(identity).collect()
}

/// Entries in which those of each row stand together.
enum Entries {
    /// The row and the number of each of the scatter's own.
    Sorted { words: Vec<Value>, packing: Packing },
    /// The row that each chunk carries, and the columns for each target.
    Carried { rows: Value, values: Vec<Value> },
}

/// The entries that one launch takes.
struct Level<'a> {
    updates: &'a Updates<'a>,
    count: Affine,
    entries: Entries,
    target: &'a Target,
}

/// One of those.
#[derive(Clone, Copy)]
struct Entry {
    /// The number of rows, if it has none.
    row: Value,
    /// Where its values are.
    source: Value,
}

impl Level<'_> {
    fn needs_chunks(&self, levels_before: usize) -> bool {
        let Some(count) = self.count.as_constant() else { return levels_before < DYNAMIC_LEVELS };
        let has_long_segments = count / estimate([&self.updates.rows]) > MAX_CHUNK;
        count > FEW_ENTRIES && (levels_before == 0 || count > FEW_CARRIES || has_long_segments)
    }

    /// The entry at a position, which has no row unless that is below `end`.
    fn entry(&self, b: &mut Builder, position: &Affine, end: &Affine) -> Entry {
        let clamped = index::clamp(b, position, &(self.count.clone() - 1));
        let (row, source) = match &self.entries {
            Entries::Sorted { words, packing } => {
                let words = load_each(b, words, &[clamped]);
                (packing.key(b, &words, Element::Index), packing.position(b, &words, Element::Index))
            }
            Entries::Carried { rows, .. } => {
                (Load::element(b, *rows, std::slice::from_ref(&clamped)), index::value(b, &clamped))
            }
        };
        let [position, end, none] = [position, end, &self.updates.rows].map(|it| index::value(b, it));
        let row =
            formula(b, [row, position, end, none], |[row, at, end, none]| row.only_if(at.ge(0) & at.lt(end), none));
        Entry { row, source }
    }

    /// The values of an entry, column by column.
    fn values(&self, b: &mut Builder, source: Value, columns: &[Affine]) -> Vec<Value> {
        let of_column = |column: &Affine| match &self.entries {
            Entries::Sorted { .. } => self.updates.values(b, &source.into(), column),
            Entries::Carried { values, .. } => load_each(b, values, &[source.into(), column.clone()]),
        };
        columns.iter().flat_map(of_column).collect()
    }

    fn combine(&self, b: &mut Builder, totals: &[Value], values: &[Value]) -> Vec<Value> {
        let Updates { targets, combiner, .. } = self.updates;
        let columns = totals.chunks(targets.len()).zip(values.chunks(targets.len()));
        columns.flat_map(|(totals, values)| b.clone_block(*combiner, &[totals, values].concat())).collect()
    }

    fn load_row(&self, b: &mut Builder, row: Value, columns: &[Affine]) -> Vec<Value> {
        let of_column = |column| {
            let place = self.updates.place(b, &row.into(), column);
            load_each(b, &self.updates.targets, &place)
        };
        columns.iter().flat_map(of_column).collect()
    }

    fn store_row(&self, b: &mut Builder, totals: &[Value], row: Value, columns: &[Affine]) {
        for (totals, column) in totals.chunks(self.updates.targets.len()).zip(columns) {
            let place = self.updates.place(b, &row.into(), column);
            store_each(b, totals, &self.updates.targets, &place);
        }
    }

    /// Whether a row is in range and differs from another.
    fn is_other_row(&self, b: &mut Builder, row: Value, other: Value) -> Value {
        let none = index::value(b, &self.updates.rows);
        formula(b, [row, other, none], |[row, other, none]| row.ne(other) & row.ne(none))
    }

    /// How many columns a thread takes.
    fn columns_each(&self) -> i64 {
        let Some(columns) = self.updates.columns.as_constant() else { return 1 };
        let mut choices = (0..=MAX_COLUMNS.ilog2()).rev().map(|bits| 1 << bits);
        let fits = |each: i64| each * self.updates.targets.len() as i64 <= MAX_COLUMNS;
        choices.find(|&each| fits(each) && columns % each == 0 && columns / each >= MIN_SHARERS).unwrap_or(1)
    }

    /// Launches threads for each of `count` positions. `fill` gets the position and the thread's columns.
    fn launch_columns(&self, b: &mut Builder, count: &Affine, fill: impl FnOnce(&mut Builder, &Affine, &[Affine])) {
        let each = self.columns_each();
        let sharers = index::div(b, &self.updates.columns, each);
        let threads = index::mul(b, count, &sharers);
        launch_threads(b, self.target, &threads, |b, number, is_inside| {
            only_if(b, is_inside, |b| {
                let index = delinearize(b, &number, &[count.clone(), sharers.clone()]);
                fill(b, &index[0], &Vec::from_iter((0..each).map(|column| sharers.clone() * column + &index[1])));
            });
        });
    }

    /// Gives each segment to the threads of its first entry.
    fn launch_segments(&self, b: &mut Builder) {
        self.launch_columns(b, &self.count, |b, position, columns| {
            let first = self.entry(b, position, &self.count);
            let before = self.entry(b, &(position.clone() - 1), &self.count);
            let starts = self.is_other_row(b, first.row, before.row);
            only_if(b, Some(starts), |b| {
                let mut state = vec![b.constant(Scalar::int(Element::I1, 1)), index::value(b, position)];
                state.extend(self.load_row(b, first.row, columns));
                let types: Vec<Type> = b.types(&state);
                let test = b.region(&types, |b, state| _ = Yield::build(b, &state[..1]));
                let step = b.region(&types, |b, state| {
                    let next = self.continue_segment(b, first, &state[1].into(), &state[2..], columns);
                    Yield::build(b, &next);
                });
                let results = While::build(b, &state, test, step).results(b);
                self.store_row(b, &results[2..], first.row, columns);
            });
        });
    }

    /// Takes a batch from a position on. Gives whether the segment goes on, the next position, and the totals.
    fn continue_segment(
        &self,
        b: &mut Builder,
        first: Entry,
        position: &Affine,
        totals: &[Value],
        columns: &[Affine],
    ) -> Vec<Value> {
        let entries: Vec<_> = (0..=BATCH).map(|step| self.entry(b, &(position.clone() + step), &self.count)).collect();
        let belongs = |b: &mut Builder, entry: &Entry| formula(b, [entry.row, first.row], |[row, own]| row.eq(own));
        let mut totals = totals.to_vec();
        for entry in &entries[..BATCH as usize] {
            // The first entry is in the cache.
            let belongs = belongs(b, entry);
            let source = Select::build(b, belongs, entry.source, first.source);
            let values = self.values(b, source, columns);
            let combined = self.combine(b, &totals, &values);
            totals = select_each(b, belongs, &combined, &totals);
        }
        [vec![belongs(b, &entries[BATCH as usize]), index::value(b, &(position.clone() + BATCH))], totals].concat()
    }

    /// Returns the carries.
    fn launch_chunks(self, b: &mut Builder, identities: &[Scalar]) -> Self {
        let Updates { targets, rows, columns, .. } = self.updates;
        let wanted = estimate([&self.count, columns]) / machine::busy_threads(self.target);
        let length = power_of_two(wanted, BATCH, MAX_CHUNK);
        let chunks = index::ceil_div(b, &self.count, length);
        let carried_rows = scratch(b, std::slice::from_ref(&chunks), &[Element::Index])[0];
        let carries = scratch(b, &[chunks.clone(), columns.clone()], &elements_of(b, targets));

        self.launch_columns(b, &chunks, |b, chunk, columns| {
            let start = chunk.clone() * length;
            let end = index::min(b, &(start.clone() + length), &self.count);
            let [before, first] = [-1, 0].map(|step| self.entry(b, &(start.clone() + step), &end).row);
            let nothing = Vec::from_iter(identities.iter().map(|&identity| b.constant(identity))).repeat(columns.len());
            let initial = [&[before, b.constant(Scalar::int(Element::I1, 0))], &nothing[..], &nothing].concat();
            let state = For::with(b, [0.into(), length.into()], BATCH, &initial, |b, offset, state| {
                self.continue_chunk(b, &(start.clone() + offset), &end, state, columns)
            });

            for (carry, column) in state[2 + nothing.len()..].chunks(targets.len()).zip(columns) {
                store_each(b, carry, &carries, &[chunk.clone(), column.clone()]);
            }
            let none = index::value(b, rows);
            let row = formula(b, [first, before, none], |[first, before, none]| first.only_if(first.eq(before), none));
            on_first(b, &columns[0], |b| _ = Store::build(b, row, carried_rows, std::slice::from_ref(chunk)));
        });
        Self { count: chunks, entries: Entries::Carried { rows: carried_rows, values: carries }, ..self }
    }

    /// Takes a batch of a chunk. The state is the last row, whether that started in the chunk, its totals and the carries.
    fn continue_chunk(
        &self,
        b: &mut Builder,
        position: &Affine,
        end: &Affine,
        state: &[Value],
        columns: &[Affine],
    ) -> Vec<Value> {
        let (mut previous, mut is_own) = (state[0], state[1]);
        let (totals, carries) = state[2..].split_at(state.len() / 2 - 1);
        let (mut totals, mut carries) = (totals.to_vec(), carries.to_vec());
        let entries: Vec<_> = (0..=BATCH).map(|step| self.entry(b, &(position.clone() + step), end)).collect();

        // All is read before anything is written, so that the loads overlap.
        let mut batch = Vec::new();
        for pair in entries.windows(2) {
            let Entry { row, source } = pair[0];
            let is_new = graph::apply(b, Function::Compare(Predicate::Ne), &[row, previous]);
            let starts = self.is_other_row(b, row, previous);
            let old = when(b, Some(starts), &totals, |b| self.load_row(b, row, columns));
            batch.push((pair, is_new, old, self.values(b, source, columns)));
            previous = row;
        }
        for (pair, is_new, old, values) in batch {
            let so_far = select_each(b, is_new, &old, &totals);
            totals = self.combine(b, &so_far, &values);
            is_own = graph::apply(b, Function::Or, &[is_own, is_new]);
            carries = select_each(b, is_own, &carries, &totals);
            let ends = self.is_other_row(b, pair[0].row, pair[1].row);
            let is_due = graph::apply(b, Function::And, &[ends, is_own]);
            only_if(b, Some(is_due), |b| self.store_row(b, &totals, pair[0].row, columns));
        }
        [vec![previous, is_own], totals, carries].concat()
    }
}
