//! Drops a trace that only a later scan reads, if that scan can cheaply compute its rows from others that it has.
//!
//! A gradient that a frontend derived stores every factor of its backward loop, though many follow from each other.
//!
//! ```text
//! %ys, %ds = scan.scan ... {                          %ys = scan.scan ... {
//!   scan.next emit %y, 1 - %y }                 =>      scan.next emit %y }
//! scan.scan sequence(%y = %ys, %d = %ds) {            scan.scan sequence(%y = %ys) {
//!   ... %d ... }                                        ... 1 - %y ... }
//! ```
//!
//! Of a large row that is a broadcast, only what it repeats is stored. It never makes another tensor live longer. Only ops that cannot fail are repeated.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Dim, Mapping, Op, Result, Value};
use terrace_dialects::graph::{self, Broadcast, Reshape, Transpose};
use terrace_dialects::scan::{Editor, Parts, Scan, Sequence, Trace};

use super::rows;
use crate::support::equal_sizes;
use crate::updates::is_large;
use crate::{Options, Pass, cost};

pub(crate) static RECOMPUTE_TRACES: Pass =
    Pass::on_functions("recompute-traces", "Computes cheap rows again in the scan that reads them", run);

/// The most ops that take the place of one row. An estimate: more would cost more than storing and loading it.
const MAX_OPS: usize = 4;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for writer in body.find::<Scan>() {
        let users = body.results(writer.op()).iter().filter_map(|&result| body.cast::<Scan>(body.sole_user(result)?));
        let mut readers: Vec<_> = users.collect();
        readers.sort_by_key(|reader| reader.op());
        readers.dedup();
        for reader in readers {
            broadcast_in_reader(body, writer, reader);
            recompute(body, writer, reader);
        }
    }
    Ok(())
}

/// Where a large row is a broadcast, stores only what that repeats. The mask of a batched select is such a row.
fn broadcast_in_reader(body: &mut Body, writer: Scan, reader: Scan) {
    for Link { trace, sequence } in links(&writer.parts(body), &reader.parts(body)) {
        let Some(broadcast) = body.producer::<Broadcast>(trace.row) else { continue };
        let (small, dimensions) = (broadcast.input(body), broadcast.dimensions(body));
        let is_small = body.ty(small).is_tensor() && body.ty(small).rank() < body.ty(trace.row).rank();
        let has_its_sizes = equal_sizes(body, &broadcast.sizes(body), &trace.row_shape);
        if !is_large(body, trace.row) || !is_small || !has_its_sizes || body.sole_user(trace.result).is_none() {
            continue;
        }
        let size = |(&size, &d): (&Dim, &usize)| size.get().map_or(trace.row_shape[d].clone(), Affine::from);
        let small_shape = body.ty(small).shape().iter().zip(&dimensions).map(size).collect();
        let (mut written, mut read) = (Editor::open(body, writer), Editor::open(body, reader));
        let stack = written.add_trace(body, small, small_shape, trace.backward);
        let row = read.add_sequence(body, stack, sequence.access.backward);
        let start = body.first(reader.region(body)).expect("a region has ops");
        let whole = Broadcast::build(&mut Builder::before(body, start), row, &trace.row_shape, dimensions);
        read.parts.sequences.retain(|kept| kept.rows != sequence.rows);
        written.parts.traces.retain(|kept| kept.result != trace.result);
        read.finish_replacing(body, vec![(sequence.rows[0], whole)]);
        written.finish(body);
    }
}

fn recompute(body: &mut Body, writer: Scan, reader: Scan) {
    let mut written = writer.parts(body);
    let mut read = Editor::open(body, reader);
    let mut links = links(&written, &read.parts);
    let Some(is_reversed) = links.first().map(Link::is_reversed) else { return };
    links.retain(|link| link.is_reversed() == is_reversed);
    // Each row is then settled before those that are computed from it.
    let order: FxHashMap<Op, usize> = body.ops(writer.region(body)).zip(0..).collect();
    links.sort_by_key(|link| body.definer(link.trace.row).and_then(|op| order.get(&op)));

    let (mut at_hand, mut replacements) = (argument_rows(body, &written), Vec::new());
    let first_users = rows::first_users(body, reader.region(body));
    for Link { trace, sequence } in links {
        let mut recipe = Recipe { writer, at_hand: &at_hand, ops: Vec::new(), inputs: Vec::new() };
        let may_go = body.sole_user(trace.result).is_some();
        let user = first_users.get(&sequence.rows[0]).filter(|_| may_go && recipe.find(body, trace.row));
        let Some(&user) = user else {
            at_hand.insert(trace.row, Source::Read(sequence.rows[0]));
            continue;
        };
        let (Recipe { ops, inputs, .. }, mut mapping) = (recipe, Mapping::default());
        for input in inputs {
            if let Source::Argument(source, tap) = &at_hand[&input] {
                let steps = written.steps.as_ref().expect("the writer takes all of its steps");
                let stack = rows::tapped_rows(&mut Builder::before(body, reader), source, *tap, steps, trace.backward);
                at_hand.insert(input, Source::Read(read.add_sequence(body, stack, sequence.access.backward)));
            }
            if let Source::Read(row) = at_hand[&input] {
                mapping.insert(input, row);
            }
        }
        let b = &mut Builder::before(body, user);
        ops.into_iter().for_each(|op| _ = b.clone_op(op, &mut mapping));
        replacements.push((sequence.rows[0], mapping.get(trace.row)));
        read.parts.sequences.retain(|kept| kept.rows != sequence.rows);
        written.traces.retain(|kept| kept.result != trace.result);
    }
    if !replacements.is_empty() {
        writer.set_parts(body, &written);
        read.finish_replacing(body, replacements);
    }
}

/// A trace, and the sequence without taps that it is to the reader.
struct Link {
    trace: Trace,
    sequence: Sequence,
}

impl Link {
    /// Whether the reader starts with the row of the writer's last step.
    fn is_reversed(&self) -> bool {
        self.trace.backward != self.sequence.access.backward
    }
}

fn links(written: &Parts, read: &Parts) -> Vec<Link> {
    let traces: FxHashMap<_, _> = written.traces.iter().map(|trace| (trace.result, trace)).collect();
    let plain = read.sequences.iter().filter(|sequence| sequence.access.taps.is_empty());
    plain
        .filter_map(|sequence| {
            Some(Link { trace: Trace::clone(traces.get(&sequence.source)?), sequence: sequence.clone() })
        })
        .collect()
}

/// How the reader can have a value of the writer's step.
enum Source {
    /// As this row of its own.
    Read(Value),
    /// By reading what the writer read at this tap.
    Argument(Sequence, usize),
}

/// The rows that the writer reads from the function's arguments, which live to the end anyway.
fn argument_rows(body: &Body, written: &Parts) -> FxHashMap<Value, Source> {
    let is_usable = |sequence: &&Sequence| {
        written.stop.is_none()
            && body.is_argument(sequence.source)
            && rows::is_long_enough(body, sequence, written.steps.as_ref())
    };
    let mut sources = FxHashMap::default();
    for sequence in written.sequences.iter().filter(is_usable) {
        sources.extend(sequence.rows.iter().zip(0..).map(|(&row, tap)| (row, Source::Argument(sequence.clone(), tap))));
    }
    sources
}

/// The ops of the writer that give a row, in order, and the values at hand that they start from.
struct Recipe<'a> {
    writer: Scan,
    at_hand: &'a FxHashMap<Value, Source>,
    ops: Vec<Op>,
    inputs: Vec<Value>,
}

impl Recipe<'_> {
    /// Whether there is a cheap way to `row`.
    fn find(&mut self, body: &Body, row: Value) -> bool {
        let mut pending = vec![row];
        while let Some(value) = pending.pop() {
            if self.at_hand.contains_key(&value) {
                self.inputs.push(value);
            } else if body.is_defined_in(value, self.writer.op()) {
                let Some(op) = body.definer(value).filter(|&op| is_cheap(body, op, row)) else { return false };
                // An op that is needed again must come before this user too.
                self.ops.retain(|&known| known != op);
                self.ops.insert(0, op);
                pending.extend(body.operands(op));
            }
            if self.ops.len() > MAX_OPS {
                return false;
            }
        }
        // The sequence of an input is as long as the one that goes, so the reader ends or fails as before.
        !self.inputs.is_empty()
    }
}

/// Whether an op takes at most an instruction for each element of `row`.
fn is_cheap(body: &Body, op: Op, row: Value) -> bool {
    let moves = body.is::<Broadcast>(op) || body.is::<Reshape>(op) || body.is::<Transpose>(op);
    let fits = |value: Value| body.ty(value).count().is_some_and(|count| Some(count) <= body.ty(row).count());
    (moves || graph::function(body, op).is_some_and(|function| cost::price(function) <= 1))
        && fits(body.result(op))
        && body.is_speculatable(op)
}
