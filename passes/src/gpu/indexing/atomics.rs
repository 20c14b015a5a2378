//! Scatters by atomic updates of integers, which give the same result in any order.
//!
//! - A sum, minimum, maximum or bitwise function of integers goes straight into the targets. If those are small, each block
//!   first gathers its share in shared memory, so that few updates meet in global memory.
//! - A scatter that overwrites finds the last entry for each row as a maximum, and then lets only that one write.

use terrace_core::pass::Target;
use terrace_core::{Affine, Builder, Element, Scalar, Type, Value};
use terrace_dialects::buffer::{Flatten, Load, Store};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::kernel::{Atomic, AtomicOperation, Barrier, Shared};
use terrace_dialects::scan::For;

use super::updates::Updates;
use super::{elements_of, load_each, scratch, store_each};
use crate::cost::{machine, points};
use crate::gpu::cells::{carrier, reinterpret};
use crate::gpu::grid::launch_threads;
use crate::memory::address;
use crate::schedule::nest::delinearize;
use crate::support::{all_of, only_if};

/// The threads of a block that has its own copy of the targets. An estimate: two such blocks keep a multiprocessor busy.
const PRIVATE_THREADS: i64 = 512;
/// The updates that a thread of such a block reads at once. An estimate: enough to hide the time of a load.
const BATCH: i64 = 4;
/// The fewest updates of each element that repay a block's own copy. An estimate: it clears and reads each once.
const MIN_COLLISIONS: i64 = 4;
/// The most rows for each entry that are worth clearing. An estimate: beyond it, a sort of the entries moves less memory.
const MAX_ROWS_PER_ENTRY: i64 = 64;

/// Returns whether the scatter is such.
pub(super) fn launch(b: &mut Builder, updates: &Updates, target: &Target) -> bool {
    let functions = graph::combining_functions(b, updates.combiner);
    let as_they_are = |_: &mut Builder, values: Vec<Value>, _: &[Affine]| values;
    if let Some(totals) = functions.and_then(|it| Totals::new(b, updates, it, updates.targets.clone(), &as_they_are)) {
        totals.launch(b, target);
        return true;
    }
    let sizes = updates.entries.as_constant().zip(updates.rows.as_constant());
    let is_dense =
        sizes.is_some_and(|(entries, rows)| entries <= i32::MAX.into() && rows / entries <= MAX_ROWS_PER_ENTRY);
    if is_dense && updates.overwrite(b) {
        launch_last_writers(b, updates, target);
        return true;
    }
    false
}

/// Gives the integers for the values of an update, and its place.
type Encode<'a> = dyn Fn(&mut Builder, Vec<Value>, &[Affine]) -> Vec<Value> + 'a;

/// Buffers in the shape of the targets, into each of which an atomic operation combines an integer for each update.
pub(super) struct Totals<'a> {
    updates: &'a Updates<'a>,
    functions: Vec<Function>,
    operations: Vec<AtomicOperation>,
    buffers: Vec<Value>,
    encode: &'a Encode<'a>,
}

impl<'a> Totals<'a> {
    /// Fails unless each function is an atomic operation on its buffer's elements.
    pub(super) fn new(
        b: &Builder,
        updates: &'a Updates,
        functions: Vec<Function>,
        buffers: Vec<Value>,
        encode: &'a Encode,
    ) -> Option<Self> {
        let typed = functions.iter().zip(elements_of(b, &buffers));
        let operations =
            typed.map(|(&function, element)| AtomicOperation::of(function, element)).collect::<Option<_>>()?;
        Some(Self { updates, functions, operations, buffers, encode })
    }

    pub(super) fn launch(&self, b: &mut Builder, target: &Target) {
        match self.private_size(b, target) {
            Some(size) => self.launch_private(b, size, target),
            None => self.launch_direct(b, target),
        }
    }

    /// The elements in a block's own copy of a target, if it should have one.
    fn private_size(&self, b: &Builder, target: &Target) -> Option<i64> {
        let Updates { entries, rows, columns, .. } = self.updates;
        let size = points([rows, columns])?;
        let bytes = elements_of(b, &self.buffers).iter().map(|element| element.bytes() as i64).sum::<i64>();
        let fits = size <= machine::block_buffer_bytes(target) / bytes;
        let collides = points([entries, columns]).is_none_or(|count| count / size >= MIN_COLLISIONS * BATCH);
        (fits && collides).then_some(size)
    }

    fn combine(&self, b: &mut Builder, values: &[Value], buffers: &[Value], index: &[Affine]) {
        for ((&operation, &value), &buffer) in self.operations.iter().zip(values).zip(buffers) {
            update(b, operation, value, buffer, index);
        }
    }

    fn launch_direct(&self, b: &mut Builder, target: &Target) {
        let updates = self.updates;
        for_each_update(b, updates, &updates.columns, target, |b, entry, row, column| {
            let (values, place) = (updates.values(b, entry, column), updates.place(b, row, column));
            let integers = (self.encode)(b, values, &place);
            self.combine(b, &integers, &self.buffers, &place);
        });
    }

    fn launch_private(&self, b: &mut Builder, size: i64, target: &Target) {
        let updates @ Updates { entries, rows, columns, .. } = self.updates;
        let count = index::mul(b, entries, columns);
        let blocks = index::ceil_div(b, &count, (MIN_COLLISIONS * size).max(PRIVATE_THREADS * BATCH));
        let most = machine::busy_threads(target) / PRIVATE_THREADS;
        let blocks = index::min(b, &blocks, &most.max(1).into());
        crate::gpu::launch(b, blocks.clone(), PRIVATE_THREADS, |b, block, thread| {
            let elements = elements_of(b, &self.buffers);
            let own: Vec<_> = elements.iter().map(|&element| Shared::build(b, Type::memref([size], element))).collect();
            let identity =
                |(function, &element): (&Function, &Element)| function.identity(element).map(|it| b.constant(it));
            let identities: Vec<_> = self.functions.iter().zip(&elements).filter_map(identity).collect();
            let each_element = [thread.clone(), size.into()];
            For::with(b, each_element.clone(), PRIVATE_THREADS, &[], |b, element, _| {
                store_each(b, &identities, &own, &[element.into()]);
                Vec::new()
            });
            Barrier::build(b);

            // The block takes every so many batches, from the one with its own number.
            let batches = index::ceil_div(b, &count, PRIVATE_THREADS * BATCH);
            let remaining = batches - &block + &blocks - 1;
            let rounds = index::apply(b, Function::Div, &remaining, &blocks);
            For::with(b, [0.into(), rounds.into()], 1, &[], |b, round, _| {
                let first = (index::mul(b, &round.into(), &blocks) + &block) * (PRIVATE_THREADS * BATCH) + &thread;
                let read = |step: i64| self.read(b, &(first.clone() + step * PRIVATE_THREADS), &count);
                for (is_wanted, element, values) in Vec::from_iter((0..BATCH).map(read)) {
                    only_if(b, is_wanted, |b| self.combine(b, &values, &own, &[element]));
                }
                Vec::new()
            });
            Barrier::build(b);

            For::with(b, each_element, PRIVATE_THREADS, &[], |b, element, _| {
                let index = delinearize(b, &element.into(), &[rows.clone(), columns.clone()]);
                let (values, place) = (load_each(b, &own, &[element.into()]), updates.place(b, &index[0], &index[1]));
                for (i, &operation) in self.operations.iter().enumerate() {
                    let counts = graph::apply(b, Function::Compare(Predicate::Ne), &[values[i], identities[i]]);
                    only_if(b, Some(counts), |b| update(b, operation, values[i], self.buffers[i], &place));
                }
                Vec::new()
            });
        });
    }

    /// One of `count` updates, or one past those: whether it has a place, its element in a block's copy, and its values.
    fn read(&self, b: &mut Builder, number: &Affine, count: &Affine) -> (Option<Value>, Affine, Vec<Value>) {
        let updates @ Updates { entries, rows, columns, .. } = self.updates;
        let exists = index::compare(b, Predicate::Lt, number, count);
        let number = index::min(b, number, &(count.clone() - 1));
        let index = delinearize(b, &number, &[entries.clone(), columns.clone()]);
        let row = updates.row(b, &index[0]).into();
        let is_inside = index::compare(b, Predicate::Lt, &row, rows);
        let element = index::mul(b, &row, columns) + &index[1];
        let some_row = index::min(b, &row, &(rows.clone() - 1));
        let (values, place) = (updates.values(b, &index[0], &index[1]), updates.place(b, &some_row, &index[1]));
        (all_of(b, [Some(exists), Some(is_inside)]), element, (self.encode)(b, values, &place))
    }
}

fn launch_last_writers(b: &mut Builder, updates: &Updates, target: &Target) {
    let last = scratch(b, std::slice::from_ref(&updates.rows), &[Element::I32])[0];
    launch_threads(b, target, &updates.rows, |b, row, has_row| {
        let first = b.constant(Scalar::int(Element::I32, 0));
        only_if(b, has_row, |b| _ = Store::build(b, first, last, &[row]));
    });
    for_each_update(b, updates, &1.into(), target, |b, entry, row, _| {
        let entry = index::value(b, entry);
        let entry = graph::convert(b, entry, Element::I32);
        update(b, AtomicOperation::SignedMax, entry, last, std::slice::from_ref(row));
    });
    for_each_update(b, updates, &updates.columns, target, |b, entry, row, column| {
        let (winner, values) = (Load::element(b, last, std::slice::from_ref(row)), updates.values(b, entry, column));
        let winner = index::from_integer(b, winner).into();
        let (wins, place) = (index::compare(b, Predicate::Eq, &winner, entry), updates.place(b, row, column));
        only_if(b, Some(wins), |b| store_each(b, &values, &updates.targets, &place));
    });
}

/// Launches a thread for each of some columns of each entry. If the entry is in range, `fill` gets it, its row and the column.
fn for_each_update(
    b: &mut Builder,
    updates: &Updates,
    columns: &Affine,
    target: &Target,
    fill: impl FnOnce(&mut Builder, &Affine, &Affine, &Affine),
) {
    let sizes = [updates.entries.clone(), columns.clone()];
    let count = index::product(b, &sizes);
    launch_threads(b, target, &count, |b, number, has_update| {
        only_if(b, has_update, |b| {
            let index = delinearize(b, &number, &sizes);
            let row = updates.row(b, &index[0]).into();
            let is_inside = index::compare(b, Predicate::Lt, &row, &updates.rows);
            only_if(b, Some(is_inside), |b| fill(b, &index[0], &row, &index[1]));
        });
    });
}

/// Combines an integer into an element of any buffer.
pub(super) fn update(b: &mut Builder, operation: AtomicOperation, value: Value, buffer: Value, index: &[Affine]) {
    let (root, offset) = address(b, buffer, index);
    let (row, bits) = (Flatten::build(b, root, &[0.into()]), reinterpret(b, value, carrier(b.ty(value).element())));
    Atomic::build(b, bits, row, &[offset], operation);
}
