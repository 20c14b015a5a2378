//! The ways to compute `graph.arg_sort`: the runtime's routine, a search for each position, or a sort.

use terrace_core::{Affine, Body, Builder, Context, Element, OpType, Scalar, Value};
use terrace_dialects::build::formula::{Term, formula};
use terrace_dialects::graph::{self, ArgSort, Broadcast, Function, Iota, Reduce, Reshape, Slice, Sort, Update};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use crate::gpu::MAX_TEAM_POINTS;
use crate::host::routines::{Library, Routine, has_operand_for_index};
use crate::updates::is_in_loop;

/// Up to this many positions are found sooner one by one than by a merge sort of all. An estimate: the searches work on
/// vectors, and the sort does not.
const FEW: i64 = 32;
/// Searches that read up to this many keys of a line in all are quicker than the routine, unless they find over half
/// of them. Measured on x86-64.
const SHORT_SEARCHES: i64 = 8192;
/// On a GPU, searches of up to this many keys in all stay in the kernel around them. An estimate: one for each thread.
const GPU_SEARCHES: i64 = 256;
/// The most threads that the routine has scratch space for. A guard on memory.
const MAX_PARTS: i64 = 64;
/// How many more than twice the wanted keys the routine collects before it chooses again. An estimate: choosing then
/// takes little time for each key.
const EXTRA_CANDIDATES: i64 = 16;

pub(super) fn register(context: &mut Context) {
    context.attach(ArgSort::info(), Library(|op, b| routine(ArgSort::wrap(op), b)));
}

/// The number of positions, if a search for each is better than a merge sort.
pub(crate) fn searches(op: ArgSort, body: &Body) -> Option<i64> {
    op.count(body)[0].as_constant().filter(|count| (1..=FEW).contains(count))
}

/// Whether a GPU too should search for each position, which it can do inside one kernel with the ops around.
pub(super) fn is_searched_on_gpu(op: ArgSort, body: &Body) -> bool {
    let keys = body.ty(op.keys(body)).count();
    let most_keys = if is_in_loop(body, op.op()) { MAX_TEAM_POINTS } else { GPU_SEARCHES };
    searches(op, body).is_some_and(|count| count == 1 || keys.is_some_and(|keys| keys <= most_keys))
}

fn routine(op: ArgSort, b: &mut Builder) -> Option<Routine> {
    let (keys, count) = (op.keys(b), op.count(b).remove(0));
    let mut sizes = shape::sizes(b, keys);
    let length = sizes.pop()?;
    let is_short = |searches: i64| {
        length.as_constant().is_some_and(|length| (2 * searches..=SHORT_SEARCHES / searches).contains(&length))
    };
    if searches(op, b).is_some_and(|searches| searches == 1 || is_short(searches)) {
        return None;
    }
    let lines = index::product(b, &sizes);
    let parts = index::min(b, &lines, &MAX_PARTS.into());
    let part_words = match count == length {
        true => length.clone(),
        false => index::min(b, &length, &(count.clone() * 2 + EXTRA_CANDIDATES)) * 2,
    };
    let prefix = if has_operand_for_index(b, op.op()) { "dynamic_" } else { "" };
    Some(Routine {
        name: format!("{prefix}arg_sort_{}", b.ty(keys).element()),
        scratch_bytes: index::mul(b, &parts, &part_words) * size_of::<u64>() as i64,
        parameters: vec![lines, length, count, parts, part_words],
    })
}

/// Writes the op out, and gives its result.
pub(super) fn expand(op: ArgSort, b: &mut Builder) -> Value {
    let keys = op.keys(b);
    let (sizes, last) = (shape::sizes(b, keys), b.ty(keys).rank() - 1);
    // Positions that are as narrow as the keys share their vectors.
    let is_short = sizes[last].as_constant().is_some_and(|length| length < i32::MAX.into());
    let element = if is_short { b.ty(keys).element() } else { Element::I64 };
    let positions = Iota::build(b, &sizes, last, b.ty(keys).with_element(element));
    let found = match searches(op, b) {
        Some(count) => search(b, keys, positions, count),
        None => {
            let sorted = Sort::by_first(b, &[keys, positions], last, false)[1];
            let wanted = shape::sizes(b, op.positions(b));
            Slice::window(b, sorted, &vec![0.into(); sizes.len()], &wanted)
        }
    };
    graph::convert(b, found, Element::I64)
}

/// Finds the first position of the least key, and then `count - 1` times that of the key which follows the last one found.
fn search(b: &mut Builder, keys: Value, positions: Value, count: i64) -> Value {
    let sizes = shape::sizes(b, keys);
    let (_, lines) = sizes.split_last().expect("the op was verified");
    let along_lines = |entry: Affine, others: &[Affine]| [others, &[entry]].concat();
    let spread = |b: &mut Builder, each: Value| Broadcast::build(b, each, &sizes, Vec::from_iter(0..lines.len()));
    let least = |b: &mut Builder, terms: Value| {
        let none = b.constant(Scalar::highest(b.ty(terms).element()));
        Reduce::with(b, Function::Min, terms, none, vec![lines.len()])
    };

    let empty = Empty::of(b, &along_lines(count.into(), lines), b.ty(positions).element());
    let [before_key, before_position] = [keys, positions].map(|like| {
        let lowest = b.constant(Scalar::lowest(b.ty(like).element()));
        Broadcast::fill(b, lowest, lines)
    });
    let round = |b: &mut Builder, step: Value, state: &[Value]| {
        let [last_key, last_position] = [state[1], state[2]].map(|last| spread(b, last));
        let remaining = formula(b, [keys, positions, last_key, last_position], |[key, position, last, at]| {
            hidden_unless(key, key.gt(last) | (key.eq(last) & position.gt(at)))
        });
        let key = least(b, remaining);
        let terms = [keys, positions, last_key, last_position, spread(b, key)];
        let ties = formula(b, terms, |[key, position, last, at, found]| {
            hidden_unless(position, key.eq(found) & (key.gt(last) | position.gt(at)))
        });
        let position = least(b, ties);
        let column = Reshape::build(b, position, &along_lines(1.into(), lines));
        let offsets = along_lines(step.into(), &vec![0.into(); lines.len()]);
        vec![Update::place(b, state[0], column, &offsets), key, position]
    };
    For::with(b, [0.into(), count.into()], 1, &[empty, before_key, before_position], round)[0]
}

/// An integer where a condition holds, and elsewhere what a minimum passes over.
fn hidden_unless<'f>(integer: Term<'f>, condition: Term<'f>) -> Term<'f> {
    integer.only_if(condition, Scalar::highest(integer.element()))
}
