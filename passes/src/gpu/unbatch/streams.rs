//! Moves into a loop the work on its sequences and traces, so that neither need be stored.
//!
//! ```text
//! %keys = random(%seeds) : [T, N]                     %sums = scan.for %t state(%x, %sum) {
//! %ys = scan.for %t state(%x, %ys) {          =>        %y = f(%x, random(%seeds)[%t])
//!   %y = f(%x, %keys[%t]); %ys[%t] = %y }               scan.yield ..., %sum + %y }
//! graph.reduce %ys over [0]                           graph.reduce %sums over [0] : [1, N]
//! ```
//!
//! That pays where a step is wide enough to fill the GPU by itself.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Builder, Op, Traits, Value};
use terrace_dialects::graph::{self, Concatenate, Pad, Reduce, Slice, Transpose, Update};
use terrace_dialects::scan::{self, Channel, For};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, shape};

use super::cut::{Copier, Cut, Place};
use super::group::{Group, is_quiet, result_elements};
use crate::cost;
use crate::fusion::only_moves;
use crate::rounding::{SHORT_CHAIN, Totals, regroups_exactly};
use crate::support::filled;

/// The ops between a trace and its reduction that are looked for. A guard on compile time.
const MAX_TRACE_OPS: usize = 256;

fn is_pointwise(body: &Body, op: Op) -> bool {
    body.has(op, Traits::ELEMENTWISE) || only_moves(body, op) || body.is::<Concatenate>(op) || body.is::<Pad>(op)
}

/// Computes each row of a sequence where it is read. Work on fewer than `width` elements a row stays outside.
pub(super) fn compute_rows_inside(body: &mut Body, repeat: For, width: i64) {
    let position = repeat.position(body);
    for op in body.op_list(repeat.region(body)) {
        let Some(slice) = body.cast::<Slice>(op).filter(|it| !body.is_defined_in(it.input(body), repeat.op())) else {
            continue;
        };
        let (source, mut offsets) = (slice.input(body), slice.offsets(body));
        let is_row = |d: &usize| offsets[*d].coefficient(position) != 0 && slice.sizes(body)[*d] == 1;
        let Some(along) = (0..offsets.len()).find(is_row) else { continue };
        let is_wide = |op: Op, cuts: &[Cut]| {
            let result = body.result(op);
            cuts[0].values.contains_key(&result) && result_elements(body, result, cuts) >= width
        };
        let mut cut = Cut::default();
        cut.uses.insert((op, 0), along);
        let mut group = Group::of(op, vec![cut]);
        group.add_producers(body, repeat.op(), |op, cuts| is_pointwise(body, op) && is_wide(op, cuts));
        let producers = &group.members[1..];
        if producers.iter().all(|&op| only_moves(body, op)) {
            continue;
        }

        let places = [Place { cut: &group.cuts[0], position: std::mem::take(&mut offsets[along]) }];
        let mut copier = Copier::new(&places);
        producers.iter().for_each(|&producer| copier.copy(&mut Builder::before(body, op), producer));
        body.set_operand(op, 0, copier.copies.get(source));
        body.set_index_list(op, 0, &offsets);
        body.erase_dead(producers);
    }
}

/// Has a loop total the terms of each reduction over its traces as it goes.
pub(super) fn reduce_traces_inside(body: &mut Body, repeat: For, reassociate: bool) {
    let traces = traces(body, repeat);
    let mut reached: Vec<Value> =
        body.results(repeat.op()).iter().copied().filter(|it| traces.contains_key(it)).collect();
    let (mut seen, mut reductions) = (FxHashSet::default(), Vec::new());
    while let Some(value) = reached.pop().filter(|_| seen.len() < MAX_TRACE_OPS) {
        for user in body.users(value).filter(|&user| body.parent(user) == body.parent(repeat.op()) && seen.insert(user))
        {
            reductions.extend(body.cast::<Reduce>(user));
            reached.extend(is_pointwise(body, user).then(|| body.result(user)));
        }
    }
    for reduce in reductions {
        let along = |d: usize| TraceReduction::of(body, repeat, &traces, reduce, d, reassociate);
        if let Some(reduction) = reduce.dimensions(body).into_iter().find_map(along) {
            reduction.move_inside(body, repeat, &traces);
        }
    }
    let (unread, kept): (Vec<_>, Vec<_>) = (scan::channels(body, repeat.op()).unwrap_or_default().into_iter())
        .partition(|channel| traces.contains_key(&channel.result) && !body.is_used(channel.result));
    let (updates, starts): (Vec<_>, Vec<_>) = unread.iter().map(|it| (traces[&it.result].op(), it.initial)).unzip();
    scan::set_channels(body, repeat.op(), &kept);
    updates.into_iter().for_each(|update| body.erase(update));
    body.erase_dead(&Vec::from_iter(starts.into_iter().flatten().filter_map(|start| body.definer(start))));
}

/// Has a loop write each trace in the layout of its one reader, if that is a transpose.
pub(super) fn transpose_traces_inside(body: &mut Body, repeat: For) {
    for channel in scan::channels(body, repeat.op()).unwrap_or_default() {
        let reader = body.sole_user(channel.result).and_then(|user| body.cast::<Transpose>(user));
        let Some((transpose, (empty, update))) = reader.zip(only_written(body, &channel)) else { continue };
        let order = transpose.permutation(body);
        let (sizes, offsets) = (shape::pick(&empty.sizes(body), &order), shape::pick(&update.offsets(body), &order));
        let (element, window) = (body.ty(channel.result).element(), update.window(body));
        let whole = Empty::of(&mut Builder::before(body, repeat), &sizes, element);
        let window = Transpose::build(&mut Builder::before(body, update), window, order);
        redirect(body, repeat, &channel, whole, window, &offsets);
        Builder::before(body, transpose).replace(transpose, [channel.result]);
    }
}

/// Has the loop that writes a slab as its trace write it at some offsets in a larger tensor. Returns what that becomes.
pub(super) fn write_through(b: &mut Builder, slab: Value, whole: Value, offsets: &[Affine]) -> Option<Value> {
    let repeat = b.producer::<For>(slab)?;
    let channel = scan::channels(b, repeat.op())?.swap_remove(b.position(slab));
    let (empty, update) = only_written(b, &channel)?;
    let (sizes, window) = (empty.sizes(b), update.window(b));
    let within: Vec<_> = update.offsets(b).into_iter().zip(offsets).map(|(own, offset)| own + offset).collect();
    let readers = b.uses(slab).to_vec();
    redirect(b, repeat, &channel, whole, window, &within);
    let part = Slice::window(&mut Builder::after(b, repeat), slab, offsets, &sizes);
    readers.into_iter().for_each(|usage| b.set_operand(usage.op(), usage.position(), part));
    Some(slab)
}

/// Makes a channel that is [`only_written`] start as another tensor, and take another window at other offsets.
fn redirect(body: &mut Body, repeat: For, channel: &Channel, whole: Value, window: Value, offsets: &[Affine]) {
    let (ty, update) = (body.ty(whole), body.definer(channel.yielded[0]).expect("an update gives it"));
    body.set_operand(repeat.op(), body.position(channel.result), whole);
    [channel.arguments[0], channel.result].into_iter().for_each(|value| body.set_type(value, ty));
    let b = &mut Builder::before(body, update);
    let updated = Update::place(b, channel.arguments[0], window, offsets);
    b.replace(update, [updated]);
}

/// The start and the one update of a state that a loop fills without reading it.
fn only_written(body: &Body, channel: &Channel) -> Option<(Empty, Update)> {
    let (empty, update) = (body.producer::<Empty>(channel.initial?)?, body.producer::<Update>(channel.yielded[0])?);
    let is_only_written = body.uses(channel.arguments[0]).len() == 1
        && update.target(body) == channel.arguments[0]
        && body.uses(channel.yielded[0]).len() == 1;
    (is_only_written && update.strides(body).iter().all(|&stride| stride == 1)).then_some((empty, update))
}

/// For each result of which every step writes one row and reads none, the op that does so.
fn traces(body: &mut Body, repeat: For) -> FxHashMap<Value, Update> {
    let [first, steps] = <[Affine; 2]>::try_from(repeat.bounds(body)).expect("a loop has two bounds");
    let position = repeat.position(body);
    let mut traces = FxHashMap::default();
    for channel in scan::channels(body, repeat.op()).unwrap_or_default() {
        let Some((empty, update)) = only_written(body, &channel) else { continue };
        let offsets = Vec::from_iter(update.offsets(body).iter().map(|offset| index::expand(body, offset)));
        let (sizes, window) = (empty.sizes(body), update.window(body));
        let row = shape::sizes(&mut Builder::before(body, update), window);
        let Some((number, rest)) = offsets.split_first() else { continue };
        let takes_each_row = (first == 0 && repeat.step(body) == 1 && sizes[0] == steps && row[0] == 1)
            && (*number == Affine::from(position) || *number == index::expand(body, &steps) - 1 - position);
        if takes_each_row && rest.iter().all(|offset| *offset == 0) && row[1..] == sizes[1..] {
            traces.insert(channel.result, update);
        }
    }
    traces
}

/// A reduction whose terms at each position along one dimension follow from one step of a loop.
struct TraceReduction {
    reduce: Reduce,
    function: graph::Function,
    along: usize,
    /// The ops that make the terms.
    ops: Vec<Op>,
    cut: Cut,
    /// The row that a step writes.
    row: Affine,
}

impl TraceReduction {
    fn of(
        body: &Body,
        repeat: For,
        traces: &FxHashMap<Value, Update>,
        reduce: Reduce,
        along: usize,
        reassociate: bool,
    ) -> Option<Self> {
        let &[terms] = &reduce.inputs(body)[..] else { return None };
        let (function, element) =
            (graph::combining_function(body, reduce.combiner(body), 0)?, body.ty(terms).element());
        let is_exact = regroups_exactly(function, element);
        if function.identity(element).is_none() || element.is_half() || !(is_exact || reassociate) {
            return None;
        }

        // The terms must not move above a check of their shapes.
        if !body.following(repeat.op()).take_while(|&op| op != reduce.op()).all(|op| is_quiet(body, op)) {
            return None;
        }

        let mut cut = Cut::default();
        cut.uses.insert((reduce.op(), 0), along);
        let mut group = Group::of(reduce.op(), vec![cut]);
        group.add_producers(body, reduce.op(), |op, _| is_pointwise(body, op));
        let (mut ops, cut) = (group.members, group.cuts.swap_remove(0));
        ops.pop();

        // The other operands must be there before the loop, or be rows that one step writes.
        let later: FxHashSet<Op> = body.following(repeat.op()).filter(|op| !ops.contains(op)).collect();
        let uses = ops.iter().flat_map(|&op| (0..body.operands(op).len()).map(move |position| (op, position)));
        let mut rows = Vec::new();
        for (op, position) in uses.chain([(reduce.op(), 0)]) {
            let operand = body.operands(op)[position];
            match body.definer(operand) {
                Some(source) if source == repeat.op() => {
                    let update = traces.get(&operand).filter(|_| cut.uses.get(&(op, position)) == Some(&0))?;
                    rows.push(update.offsets(body).swap_remove(0));
                }
                Some(source) if later.contains(&source) => return None,
                _ => {}
            }
        }
        let row = rows.first().filter(|&first| rows.iter().all(|row| row == first))?.clone();
        Some(Self { reduce, function, along, ops, cut, row })
    }

    fn move_inside(self, body: &mut Body, repeat: For, traces: &FxHashMap<Value, Update>) {
        let Self { reduce, function, along, ops, cut, row } = self;
        let (terms, end) = (reduce.inputs(body)[0], body.terminator(repeat.region(body)));
        let places = [Place { cut: &cut, position: row }];
        let mut copier = Copier::new(&places);
        traces.iter().for_each(|(&trace, update)| copier.copies.insert(trace, update.window(body)));
        ops.iter().for_each(|&op| copier.copy(&mut Builder::before(body, end), op));
        let row = copier.copies.get(terms);

        let b = &mut Builder::before(body, repeat);
        let mut sizes = shape::sizes(b, terms);
        sizes[along] = 1.into();
        let identity = function.identity(b.ty(terms).element()).expect("the terms may be regrouped");
        let (start, functions) = (filled(b, identity, &sizes), [function]);
        let is_long = repeat.trip_count(b).unwrap_or(cost::ASSUMED_SIZE) > SHORT_CHAIN;
        let initial = if is_long { Totals(&functions).start(b, &[start]) } else { vec![start] };

        let channels = scan::channels(body, repeat.op()).expect("it is a loop");
        let mut added: Vec<_> =
            initial.into_iter().map(|it| Channel::new(body, repeat.op(), Some(it), vec![it])).collect();
        let state: Vec<_> = added.iter().map(|channel| channel.arguments[0]).collect();
        let b = &mut Builder::before(body, end);
        let next = if is_long {
            Totals(&functions).add(b, &state, &[row])
        } else {
            vec![graph::apply(b, function, &[state[0], row])]
        };
        added.iter_mut().zip(next).for_each(|(channel, next)| channel.yielded = vec![next]);
        body.set_operand(reduce.op(), 0, added[0].result);
        scan::set_channels(body, repeat.op(), &[channels, added].concat());
        body.erase_dead(&ops);
    }
}
