//! Reorders independent ops so that fewer bytes are alive at once.
//!
//! ```text
//! fill %a; fill %b; sum %a; sum %b    =>    fill %a; sum %a; fill %b; sum %b
//! ```
//!
//! It is list scheduling. An op waits for its operands and for the earlier accesses that it conflicts with. Effects keep
//! their order, and nothing moves above one that may fail. A ready op that frees as much as it takes runs at once.
//! Otherwise the next is the one that a depth-first walk from the results, with the hungriest operand first as Sethi and
//! Ullman have it, reaches first. The new order is kept only if the peak is lower.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Op, Result, Traits, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::scan::While;
use terrace_dialects::shape::inverse;

use super::lifetimes::Lifetimes;
use super::plan::estimated_bytes;
use crate::cleanup::effects::{Storage, has_own_effect};
use crate::packing::{self, Request};
use crate::{Options, Pass, Writes, stages};

/// `order-for-memory`, after which the kernels stand in their final order.
pub static ORDER_FOR_MEMORY: Pass =
    Pass::on_functions("order-for-memory", "Reorders independent ops to lower the peak of live bytes", run)
        .takes(&stages::BUFFERS);

/// Smaller buffers are not worth moving ops for. An estimate: moving them would save a few cache lines.
const MIN_BYTES: u64 = 1024;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    let mut temporaries: Vec<_> = body.find::<Alloc>().into_iter().map(|alloc| alloc.result(body)).collect();
    temporaries.retain(|buffer| !body.yielded(entry).contains(buffer));
    let mut by_block = BTreeMap::<Block, Vec<Value>>::new();
    for &buffer in temporaries.iter().filter(|&&buffer| estimated_bytes(body.ty(buffer)) >= MIN_BYTES) {
        by_block.entry(body.scope(buffer).expect("it is in a block")).or_default().push(buffer);
    }

    let mut changes = Vec::new();
    for (block, buffers) in by_block.into_iter().filter(|(_, buffers)| buffers.len() > 1) {
        let graph = Graph::of(body, block, &buffers);
        let written = Vec::from_iter(0..graph.nodes.len());
        let orders = [graph.schedule(&written), graph.schedule(&graph.depth_first_ranks())];
        let best = orders.into_iter().min_by_key(|order| graph.peak(order)).expect("there are two");
        if graph.peak(&best) < graph.peak(&written) {
            let ops = |order: Vec<usize>| order.into_iter().map(|node| graph.nodes[node].op).collect::<Vec<_>>();
            changes.push((block, ops(written), ops(best)));
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    // A block knows nothing of the buffers around it and inside its ops, so the whole function has the last word.
    let before = peak(body, &temporaries);
    changes.iter().for_each(|(block, _, new)| arrange(body, *block, new));
    if peak(body, &temporaries) >= before {
        changes.iter().for_each(|(block, old, _)| arrange(body, *block, old));
    }
    Ok(())
}

fn peak(body: &Body, buffers: &[Value]) -> u64 {
    let lifetimes = body.analysis::<Lifetimes>();
    let request = |&buffer: &Value| Request::new(estimated_bytes(body.ty(buffer)), lifetimes.range(buffer));
    packing::peak(&buffers.iter().map(request).collect::<Vec<_>>())
}

fn arrange(body: &mut Body, block: Block, ops: &[Op]) {
    let terminator = body.terminator(block);
    ops.iter().for_each(|&op| body.move_before(op, terminator));
}

/// An op of the block. Those that it waits for come earlier.
struct Node {
    op: Op,
    awaits: Vec<usize>,
    /// The block's buffers that it reads or writes.
    touches: Vec<usize>,
}

struct Graph {
    nodes: Vec<Node>,
    /// For each buffer, its bytes and the nodes that touch it.
    buffers: Vec<(u64, Vec<usize>)>,
}

/// The last node to write some storage, and those that have read it since.
#[derive(Default)]
struct History {
    writer: Option<usize>,
    readers: Vec<usize>,
}

/// The storage that an op, with all that it holds, accesses, and whether it writes there. There is no answer if that is
/// not known.
fn accesses(body: &Body, ops: &[Op]) -> Option<Vec<(Storage, bool)>> {
    let mut found = Vec::new();
    for &op in ops.iter().filter(|&&op| !body.has(op, Traits::PURE)) {
        let written = Writes::of(body, op);
        for operand in body.operands(op).iter().filter(|&&operand| body.ty(operand).is_memref()) {
            // A buffer that a loop, a branch or an unknown op takes may come out under another name.
            let written = written.or(body.has(op, Traits::READS).then_some(&[]))?;
            found.push((Storage::of(body, *operand)?, written.contains(operand)));
        }
    }
    Some(found)
}

impl Graph {
    fn of(body: &Body, block: Block, buffers: &[Value]) -> Self {
        let numbers: FxHashMap<_, _> = buffers.iter().map(|&buffer| Storage::Own(buffer)).zip(0..).collect();
        let sizes = buffers.iter().map(|&buffer| (estimated_bytes(body.ty(buffer)), Vec::new()));
        let mut graph = Self { nodes: Vec::new(), buffers: sizes.collect() };
        let (mut positions, mut histories) = (FxHashMap::default(), FxHashMap::<Storage, History>::default());
        let (mut last_effect, mut last_fence, mut guard) = (None, 0, None);
        let is_movable = |&op: &Op| !body.has(op, Traits::CONSTANT) && !body.has(op, Traits::TERMINATOR);
        for (node, op) in body.ops(block).filter(is_movable).enumerate() {
            let ops = [vec![op], body.nested(op)].concat();
            let inputs = ops.iter().flat_map(|&op| body.operands(op)).filter_map(|&operand| body.definer(operand));
            let mut awaits: Vec<usize> = inputs.filter_map(|definer| positions.get(&definer).copied()).collect();
            awaits.extend(guard);

            let accesses = accesses(body, &ops);
            let may_stop =
                |&op: &Op| body.is::<While>(op) || (has_own_effect(body, op) && Writes::of(body, op).is_none());
            let is_guard = accesses.is_none() || ops.iter().any(may_stop);
            if accesses.is_none() {
                awaits.extend(std::mem::replace(&mut last_fence, node)..node);
            }
            if is_guard || accesses.iter().flatten().any(|&access| access == (Storage::Outside, true)) {
                awaits.extend(last_effect.replace(node));
            }
            guard = if is_guard { Some(node) } else { guard };

            let mut touches = Vec::new();
            for (storage, writes) in accesses.unwrap_or_default() {
                let history = histories.entry(storage).or_default();
                awaits.extend(history.writer);
                if writes {
                    awaits.append(&mut history.readers);
                    history.writer = Some(node);
                } else {
                    history.readers.push(node);
                }
                touches.extend(numbers.get(&storage));
            }
            awaits.retain(|&other| other != node);
            for list in [&mut awaits, &mut touches] {
                list.sort_unstable();
                list.dedup();
            }
            touches.iter().for_each(|&buffer: &usize| graph.buffers[buffer].1.push(node));
            positions.insert(op, node);
            graph.nodes.push(Node { op, awaits, touches });
        }
        graph
    }

    /// The most bytes that are alive at once in an order.
    fn peak(&self, order: &[usize]) -> u64 {
        let times = inverse(order);
        let request = |(bytes, users): &(u64, Vec<usize>)| {
            let times = users.iter().map(|&node| times[node] as i64);
            Some(Request::new(*bytes, times.clone().min()?..times.max()? + 1))
        };
        packing::peak(&self.buffers.iter().filter_map(request).collect::<Vec<_>>())
    }

    /// When a depth-first walk from the last ops leaves each node.
    fn depth_first_ranks(&self) -> Vec<usize> {
        // The most bytes that any op on the way to a node touches, less those that the node leaves behind.
        let (mut needs, mut hunger) = (Vec::<u64>::new(), Vec::new());
        for (number, node) in self.nodes.iter().enumerate() {
            let touched = node.touches.iter().map(|&buffer| &self.buffers[buffer]);
            let total = |sum: u64, buffer: &(u64, Vec<usize>)| sum.saturating_add(buffer.0);
            let need = node.awaits.iter().map(|&other| needs[other]).fold(touched.clone().fold(0, total), u64::max);
            hunger.push(need - touched.filter(|(_, users)| users.last() != Some(&number)).fold(0, total));
            needs.push(need);
        }
        let mut is_awaited = vec![false; self.nodes.len()];
        self.nodes.iter().flat_map(|node| &node.awaits).for_each(|&other| is_awaited[other] = true);
        let hungriest_last = |mut nodes: Vec<usize>| {
            nodes.sort_by_key(|&node| (hunger[node], Reverse(node)));
            nodes.into_iter().map(|node| (node, false))
        };
        let mut stack =
            Vec::from_iter(hungriest_last((0..self.nodes.len()).filter(|&node| !is_awaited[node]).collect()));
        let (mut is_entered, mut order) = (vec![false; self.nodes.len()], Vec::new());
        while let Some((node, is_leaving)) = stack.pop() {
            if is_leaving {
                order.push(node);
            } else if !std::mem::replace(&mut is_entered[node], true) {
                stack.push((node, true));
                stack.extend(hungriest_last(self.nodes[node].awaits.clone()));
            }
        }
        inverse(&order)
    }

    /// An order that follows `ranks`, except that a ready op which frees memory goes first.
    fn schedule(&self, ranks: &[usize]) -> Vec<usize> {
        let mut successors = vec![Vec::new(); self.nodes.len()];
        for (number, node) in self.nodes.iter().enumerate() {
            node.awaits.iter().for_each(|&other| successors[other].push(number));
        }
        let mut waiting: Vec<_> = self.nodes.iter().map(|node| node.awaits.len()).collect();
        let mut users_left: Vec<_> = self.buffers.iter().map(|(_, users)| users.len()).collect();
        let frees = |node: usize, users_left: &[usize]| {
            let growth = self.nodes[node].touches.iter().map(|&buffer| {
                let (bytes, users) = &self.buffers[buffer];
                i128::from(*bytes)
                    * (i128::from(users_left[buffer] == users.len()) - i128::from(users_left[buffer] == 1))
            });
            growth.sum::<i128>() <= 0
        };
        let first = (0..self.nodes.len()).filter(|&node| waiting[node] == 0);
        let mut ready: BTreeSet<_> = first.map(|node| (!frees(node, &users_left), ranks[node], node)).collect();
        let mut order = Vec::new();
        while let Some((.., node)) = ready.pop_first() {
            order.push(node);
            for &buffer in &self.nodes[node].touches {
                users_left[buffer] -= 1;
                for &last in self.buffers[buffer].1.iter().take_while(|_| users_left[buffer] == 1) {
                    if frees(last, &users_left) && ready.remove(&(true, ranks[last], last)) {
                        ready.insert((false, ranks[last], last));
                    }
                }
            }
            for &successor in &successors[node] {
                waiting[successor] -= 1;
                if waiting[successor] == 0 {
                    ready.insert((!frees(successor, &users_left), ranks[successor], successor));
                }
            }
        }
        order
    }
}
