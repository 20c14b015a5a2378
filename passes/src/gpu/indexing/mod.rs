//! Turns each sort and scatter on buffers into launches that have the whole grid.
//!
//! ```text
//! nest (%i < 1048576) { %bins[%i] = f(%x[%i]) }          kernel.launch %block to 264, %thread to 512 {
//! buffer.scatter %counts at %bins ... combine add   =>     ... kernel.atomic add %one, %own[f(%x[%i])] ... }
//! ```
//!
//! | Op | Becomes |
//! |---|---|
//! | A sort of lines that fit a block | A bitonic [`network`] |
//! | A sort of very long lines by one key | A [`radix`] sort |
//! | A longer sort of integers, or by one key | Networks for tiles, and [`merges`] by rank |
//! | Any other sort | A [`bitonic`] sort, which leaves a permutation whatever the comparator does |
//! | A scatter in which few updates can meet | A thread for its [`own_rows`] |
//! | A scatter that combines integers, or overwrites | [`atomics`] whose order does not matter |
//! | A scatter of many scalars by a sum or an extreme | The same, on [`encodings`] of the updates |
//! | Any other scatter | A sort of the updates by their places, and a pass over its [`segments`] |
//!
//! A nest that only computes operands for such an op moves into its kernels. It expects what `place-on-device` leaves.

mod atomics;
mod bitonic;
mod encodings;
mod lines;
mod merges;
mod network;
mod own_rows;
mod radix;
mod segments;
mod sources;
mod updates;

use terrace_core::pass::Target;
use terrace_core::{Affine, Body, Builder, Element, Op, Result, Value};
use terrace_dialects::buffer::{self, Alloc};
use terrace_dialects::graph::{self, Predicate, Select};
use terrace_dialects::{index, shape};

use self::lines::{Key, Lines, to_buffers};
use self::sources::Sources;
use self::updates::Updates;
use super::threads_of_instance;
use crate::algorithms::{Key as SortKey, compares_words, is_unrolled_sort, searches};
use crate::support::{all_of, only_if};
use crate::updates::is_in_loop;
use crate::{Options, Pass, PassOption, stages};

pub(crate) static LAUNCH_INDEXING: Pass =
    Pass::on_functions("launch-indexing", "Turns sorts and scatters into launches of many blocks", run)
        .takes(&stages::BUFFERS)
        .with_options(&[PassOption::flag("reassociate", true, "Whether a scatter's floats may be regrouped")]);

/// The most elements that one thread sorts, and the most updates that it makes, rather than a launch. An estimate: they
/// take as long as two or three launches.
const MAX_SERIAL: i64 = 32;
/// The same for a scatter in a loop. An estimate: a launch would cut the loop's one kernel into many for each step.
const MAX_SERIAL_IN_LOOP: i64 = 256;
/// The most elements that an instance of a batch sorts by itself. An estimate: merging them takes about as many steps.
const MAX_SORTED_IN_INSTANCE: i64 = 64;
/// The dynamic lengths up to which lines have kernels of their own. An estimate: padding then takes at most eight times the work.
const SHORT_LINES: [i64; 2] = [16, 128];
/// The most bytes that a sort's inputs may have at one position. A guard: a warp's items must fit in shared memory.
const MAX_ITEM_BYTES: usize = 256;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    // All are studied first, since a launch hides what it writes, and a nest that has moved what it stored.
    let apart = |op: Op| body.cast(op).map(|scatter| own_rows::dimensions(body, scatter)).unwrap_or_default();
    let ops = body.walk().into_iter().filter(|&op| is_indexing(body, op));
    for (op, sources, apart) in Vec::from_iter(ops.map(|op| (op, Sources::of(body, op), apart(op)))) {
        let b = &mut Builder::before(body, op);
        if let Some(sort) = b.cast::<buffer::Sort>(op) {
            launch_sort(b, sort, &sources, options.target());
        } else if let Some(scatter) = b.cast::<buffer::Scatter>(op) {
            let updates = Updates::new(b, scatter, &sources);
            let (reassociate, target) = (options.flag("reassociate"), options.target());
            let is_launched = own_rows::launch(b, &updates, &apart, target)
                || atomics::launch(b, &updates, target)
                || encodings::launch(b, &updates, reassociate, target);
            if !is_launched {
                segments::launch(b, &updates, reassociate, target);
            }
        }
        b.erase(op);
        sources.erase(b);
    }
    Ok(())
}

fn launch_sort(b: &mut Builder, sort: buffer::Sort, sources: &Sources, target: &Target) {
    let sizes = shape::sizes(b, sort.outputs(b)[0]);
    let lines = Lines::new(b, sizes, sort.dimension(b));
    if lines.bound.is_some() || lines.count == 1 {
        return launch_lines(b, sort, &lines, sources, target);
    }
    // Many lines that turn out short would each fill a large tile with padding.
    let mut is_longer = None;
    for bound in SHORT_LINES.map(Some).into_iter().chain([None]) {
        let compare =
            |b: &mut Builder, predicate| bound.map(|it| index::compare(b, predicate, &lines.length, &it.into()));
        let fits = compare(b, Predicate::Le);
        let is_chosen = all_of(b, [is_longer, fits]);
        only_if(b, is_chosen, |b| launch_lines(b, sort, &lines.at_most(bound), sources, target));
        is_longer = compare(b, Predicate::Gt);
    }
}

fn launch_lines(b: &mut Builder, sort: buffer::Sort, lines: &Lines, sources: &Sources, target: &Target) {
    let (inputs, outputs, comparator) = (sort.inputs(b), sort.outputs(b), sort.comparator(b));
    let read = |b: &mut Builder, index: &[Affine]| sources.read(b, &inputs, index);
    let is_long = sorts_by_digits(b, &outputs, sort.dimension(b), target);
    let compares_words = compares_words(b, comparator);
    if let Some(compared) = SortKey::sole(b, comparator).filter(|_| is_long || !compares_words) {
        let of = |b: &mut Builder, item: &[Value]| compared.integer(b, comparator, item);
        let element = compared.element(b);
        // A key of 32 bits or more has become a signed integer.
        let has_sign = element.is_float() || element.is_signed() || element.bits() >= 32;
        let sort = if is_long { radix::sort } else { merges::sort_by_key };
        sort(b, lines, &read, &outputs, &Key { of: &of, bits: element.bits(), has_sign }, target);
    } else if compares_words {
        merges::sort(b, lines, &elements_of(b, &outputs), &read, &to_buffers(&outputs), target);
    } else {
        bitonic::sort(b, lines, &read, &outputs, comparator, target);
    }
}

/// Whether an op is one that this pass launches.
pub(super) fn is_indexing(body: &Body, op: Op) -> bool {
    body.is::<buffer::Sort>(op) || body.is::<buffer::Scatter>(op)
}

/// Whether a sort is left whole for this pass. Any other becomes loops or scalars, inside the kernel around it.
pub(crate) fn sorts_on_grid(body: &Body, sort: graph::Sort, target: &Target) -> bool {
    let types = body.types(&sort.inputs(body));
    let is_large = types[0].count().is_none_or(|count| count > MAX_SERIAL);
    let fits = types.iter().map(|ty| ty.element().bytes()).sum::<usize>() <= MAX_ITEM_BYTES;
    has_grid(body, sort.op(), target)
        && !is_unrolled_sort(body, sort)
        && is_large
        && fits
        && !is_empty(body, body.result(sort))
}

/// Whether some arrays are long enough for a radix sort, which takes one key as the comparator computes it.
pub(crate) fn sorts_by_digits(body: &Body, arrays: &[Value], dimension: usize, target: &Target) -> bool {
    let ty = body.ty(arrays[0]);
    radix::suits(ty.shape()[dimension].get(), ty.count(), &elements_of(body, arrays), target)
}

/// Whether a scatter is left whole for this pass.
pub(crate) fn scatters_on_grid(body: &Body, scatter: graph::Scatter, target: &Target) -> bool {
    let limit = if is_in_loop(body, scatter.op()) { MAX_SERIAL_IN_LOOP } else { MAX_SERIAL };
    let (updates, batch) = (scatter.updates(body)[0], body.ty(scatter.indices(body)[0]));
    // The loops would go through a window along its axes too.
    let window = |&axis: &usize| body.ty(updates).shape()[batch.rank() + axis].get();
    let steps = scatter.axes(body).iter().map(window).fold(batch.count(), |steps, size| steps?.checked_mul(size?));
    // Each step would be a launch, if its row were too large for one block.
    let has_large_rows =
        steps > Some(2) && body.ty(updates).count().is_some_and(|count| count > super::MAX_TEAM_POINTS);
    let is_large = steps.is_none_or(|steps| steps > limit) || has_large_rows;
    has_grid(body, scatter.op(), target)
        && is_large
        && !is_empty(body, updates)
        && !is_empty(body, body.result(scatter))
}

/// Whether an op may have launches of its own. One in the program of an instance may not.
pub(crate) fn has_grid(body: &Body, op: Op, target: &Target) -> bool {
    target.is_gpu && body.ancestors(op).all(|around| threads_of_instance(body, around).is_none())
}

/// Whether an op would be too much for the one thread that runs it in an instance, given the elements of each operand there.
pub(super) fn holds_up_an_instance(body: &Body, op: Op, elements: impl Fn(usize) -> i64) -> bool {
    if body.is::<graph::Scatter>(op) {
        return elements(body.operand_range(op, 1).start) > MAX_SERIAL_IN_LOOP;
    }
    let is_merge_sort = body.cast::<graph::Sort>(op).is_some_and(|sort| !is_unrolled_sort(body, sort))
        || body.cast::<graph::ArgSort>(op).is_some_and(|op| searches(op, body).is_none());
    is_merge_sort && elements(0) > MAX_SORTED_IN_INSTANCE
}

fn is_empty(body: &Body, tensor: Value) -> bool {
    body.ty(tensor).shape().iter().any(|&size| size == 0)
}

/// New buffers on the device, one for each of some elements.
fn scratch(b: &mut Builder, sizes: &[Affine], elements: &[Element]) -> Vec<Value> {
    let alloc = |&element: &Element| {
        let buffer = Alloc::of(b, sizes, element);
        super::place::mark(b, buffer);
        buffer
    };
    elements.iter().map(alloc).collect()
}

fn elements_of(body: &Body, values: &[Value]) -> Vec<Element> {
    values.iter().map(|&value| body.ty(value).element()).collect()
}

fn load_each(b: &mut Builder, buffers: &[Value], index: &[Affine]) -> Vec<Value> {
    buffers.iter().map(|&buffer| buffer::Load::element(b, buffer, index)).collect()
}

fn store_each(b: &mut Builder, values: &[Value], buffers: &[Value], index: &[Affine]) {
    values.iter().zip(buffers).for_each(|(&value, &buffer)| _ = buffer::Store::build(b, value, buffer, index));
}

fn select_each(b: &mut Builder, condition: Value, chosen: &[Value], otherwise: &[Value]) -> Vec<Value> {
    chosen.iter().zip(otherwise).map(|(&chosen, &otherwise)| Select::build(b, condition, chosen, otherwise)).collect()
}
