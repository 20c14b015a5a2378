//! Merges structured ops of one shape into one with several results.
//!
//! ```text
//! %e = generate (%i, %j) { exp ... }                %s, %e = generate (%i, reduce %j) {
//! %s = generate (%i, reduce %j) { %e[%i, %j] }  =>    %x = exp ...
//!                                                     graph.yield %x, %x }
//! ```
//!
//! An op without reductions moves down into a later one that reads its results, or reads what it reads. That is legal
//! when the later op reads those results only at its own index, and nothing in between uses them.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Op, Result, Value};
use terrace_dialects::graph::{Extract, Insert, Update};
use terrace_dialects::structured::{Generate, Space};

use crate::cost::machine;
use crate::schedule::nest::aligned_depth;
use crate::{Options, Pass};

/// How many ops back a partner is looked for. A guard on compile time.
const WINDOW: usize = 64;

pub(crate) static MERGE_SIBLINGS: Pass =
    Pass::on_functions("merge-siblings", "Merges structured ops of one shape that share data", run);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let max_ops = machine::ops_in_registers(options.target());
    let positions: FxHashMap<Op, usize> = body.walk().into_iter().zip(0..).collect();
    for later in body.find::<Generate>() {
        while let Some(earlier) = find_partner(body, later, &positions, max_ops) {
            merge(body, earlier, later);
        }
    }
    Ok(())
}

fn tensors_read(body: &Body, block: Block) -> Vec<Value> {
    body.ops(block).filter_map(|op| body.cast::<Extract>(op)).map(|extract| extract.input(body)).collect()
}

fn find_partner(body: &Body, later: Generate, positions: &FxHashMap<Op, usize>, max_ops: usize) -> Option<Generate> {
    let space = later.space(body);
    let (read, size) = (tensors_read(body, space.region), body.ops(space.region).count());
    // Reading a tensor after it has been updated would force the update to copy it.
    let mut updated = Vec::new();
    for op in std::iter::successors(body.previous(later.op()), |&op| body.previous(op)).take(WINDOW) {
        let Some(earlier) = body.cast::<Generate>(op) else {
            if body.is::<Update>(op) || body.is::<Insert>(op) {
                updated.push(body.operands(op)[0]);
            } else if !body.blocks(op).is_empty() {
                return None;
            }
            continue;
        };
        if !earlier.inits(body).is_empty()
            || earlier.sizes(body) != space.sizes
            || size + body.ops(earlier.region(body)).count() > max_ops
        {
            continue;
        }
        let (results, its_reads) = (body.results(op), tensors_read(body, earlier.region(body)));
        let is_related = read
            .iter()
            .any(|tensor| results.contains(tensor) || (space.inits.is_empty() && its_reads.contains(tensor)));
        let can_wait = |user: Op| match body.is_within(user, later.op()) {
            true => reads_own_point(body, user, &space),
            false => body
                .ancestor_in(user, body.parent(op).expect("it is in a block"))
                .is_some_and(|user| positions[&user] > positions[&later.op()]),
        };
        if is_related
            && !its_reads.iter().any(|tensor| updated.contains(tensor))
            && results.iter().flat_map(|&result| body.users(result)).all(can_wait)
        {
            return Some(earlier);
        }
    }
    None
}

fn reads_own_point(body: &Body, op: Op, space: &Space) -> bool {
    let read = body.cast::<Extract>(op).filter(|_| body.ancestor_in(op, space.region).is_some());
    let point = body.arguments(space.region);
    read.is_some_and(|read| aligned_depth(&read.index(body), point, &space.sizes) == point.len())
}

fn merge(body: &mut Body, earlier: Generate, later: Generate) {
    let block = later.region(body);
    let (indices, start) = (body.arguments(block).to_vec(), body.first(block).expect("a region has ops"));
    let elements = body.inline_block(earlier.region(body), &indices, start);
    let mut yielded = Vec::new();
    for (result, element) in earlier.results(body).into_iter().zip(elements) {
        let reads: Vec<_> = body.users(result).filter(|&user| body.ancestor_in(user, block).is_some()).collect();
        reads.into_iter().for_each(|read| _ = Builder::before(body, read).replace(read, [element]));
        if body.is_used(result) {
            let merged = body.push_result(later.op(), body.ty(result));
            body.replace_uses(result, merged);
            yielded.push(element);
        }
    }
    body.set_operands(body.terminator(block), 0, &[body.yielded(block), &yielded].concat());
    body.erase(earlier);
}
