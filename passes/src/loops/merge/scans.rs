//! Joins the small scans of a block that take the same steps, so that their chains of dependent ops overlap.
//!
//! An op's *depth* is the most scans on any path of dependences that leads to it. Only scans of one depth are joined.
//! They are independent, and as every dependence on a scan leads to a greater depth, the groups form no cycle either.
//!
//! Order is a dependence too: an op with effects keeps its place among all ops that have effects or may fail. Of two
//! pure ops that both fail, either may be the one that is reported.
//!
//! ```text
//! %a = scan.scan %t to 9 state(%x) { scan.next f(%x) }       %a, %b = scan.scan %t to 9 state(%x, %y) {
//! %b = scan.scan %t to 9 state(%y) { scan.next g(%y) }   =>    scan.next f(%x), g(%y)
//!                                                            }
//! ```

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Op, Result, Traits};
use terrace_dialects::scan::{Editor, Scan, Trace, While};

use super::states::equal_values;
use crate::loops::rows;
use crate::{Options, Pass, PassOption, cost};

// The default is an estimate: a core overlaps independent work only within a window of a few hundred instructions.
pub(crate) static MERGE_SCANS: Pass =
    Pass::on_functions("merge-scans", "Joins independent scans that take the same steps", run).with_options(&[
        PassOption::int("max-work", 256, 0..=1 << 48, "The most simple instructions in a step of a joined scan"),
    ]);

/// A scan is compared with this many of the latest groups at its depth. A guard on compile time.
const GROUPS_TRIED: usize = 8;

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let holders = std::iter::once(body.root()).chain(body.walk());
    let blocks: Vec<_> = holders.flat_map(|op| body.blocks(op)).copied().collect();
    for block in blocks.into_iter().rev() {
        if body.ops(block).filter(|&op| body.is::<Scan>(op)).count() < 2 {
            continue;
        }
        let mut graph = Dependences::of(body, block);
        let pairs = choose(body, &graph, options.int("max-work"));
        if pairs.is_empty() {
            continue;
        }
        pairs.iter().for_each(|&(first, later)| graph.unite(first.op(), later.op()));
        let end = body.terminator(block);
        graph.order().into_iter().for_each(|op| body.move_before(op, end));
        pairs.into_iter().for_each(|(first, later)| absorb(body, first, later));
    }
    Ok(())
}

/// Pairs each scan that is to join a group with the first of that group.
fn choose(body: &Body, graph: &Dependences, budget: i64) -> Vec<(Scan, Scan)> {
    let (mut groups, mut pairs) = (FxHashMap::<_, Vec<(Scan, i64)>>::default(), Vec::new());
    for &op in &graph.ops {
        let Some(scan) = body.cast::<Scan>(op) else { continue };
        let Some(cost) = cost::step_work(body, scan).filter(|&cost| cost <= budget) else { continue };
        let peers = groups.entry(graph.nodes[&op].depth).or_default();
        let mut latest = peers.iter_mut().rev().take(GROUPS_TRIED);
        match latest.find(|(first, total)| total + cost <= budget && take_same_steps(body, *first, scan)) {
            Some((first, total)) => {
                *total += cost;
                pairs.push((*first, scan));
            }
            None => peers.push((scan, cost)),
        }
    }
    pairs
}

fn take_same_steps(body: &Body, a: Scan, b: Scan) -> bool {
    let bounds = a.steps(body).pop().zip(b.steps(body).pop());
    bounds.is_some_and(|(ours, theirs)| rows::difference(body, &ours, &theirs) == Some(0))
        && match (a.next(body).stop(body), b.next(body).stop(body)) {
            (Some(ours), Some(theirs)) => {
                equal_values(body, &[a, b]).is_some_and(|equal| equal.get(ours) == equal.get(theirs))
            }
            (ours, theirs) => ours == theirs,
        }
}

/// Moves all of `later` into `first`.
fn absorb(body: &mut Body, first: Scan, later: Scan) {
    let mut editor = Editor::open(body, first);
    let added = later.parts(body);
    let known_states = editor.parts.states.len();
    let mut arguments = vec![editor.parts.step];
    let mut results = Vec::new();
    for sequence in added.sequences {
        arguments.extend(editor.add_tapped_sequence(body, sequence.source, sequence.access));
    }
    for state in added.states {
        let state = editor.add_state(body, state.initial, state.access);
        arguments.extend(&state.previous);
        results.push(state.result);
    }
    let mut yielded = body.inline_block(later.region(body), &arguments, first.next(body).op()).into_iter();
    editor.parts.states[known_states..].iter_mut().zip(&mut yielded).for_each(|(state, next)| state.next = next);
    for (trace, row) in added.traces.into_iter().zip(yielded) {
        let result = body.push_result(first.op(), body.ty(trace.result));
        editor.parts.traces.push(Trace { row, result, ..trace });
        results.push(result);
    }
    Builder::before(body, later).replace(later, results);
    editor.finish(body);
}

/// Which ops of a block must come before which. Constants and the terminator are left out: they stay where they are.
struct Dependences {
    ops: Vec<Op>,
    nodes: FxHashMap<Op, Node>,
}

struct Node {
    depth: usize,
    needs: Vec<Op>,
}

impl Dependences {
    fn of(body: &Body, block: Block) -> Self {
        let stays = |op: Op| body.info(op).traits.intersects(Traits::CONSTANT | Traits::TERMINATOR);
        let ops: Vec<_> = body.ops(block).filter(|&op| !stays(op)).collect();
        let mut nodes = FxHashMap::<Op, Node>::default();
        let (mut last_effect, mut fallible) = (None, Vec::new());
        for &op in &ops {
            let inputs = body.inputs(op);
            let mut needs: Vec<_> =
                inputs.filter_map(|input| body.definer(input)).filter(|op| nodes.contains_key(op)).collect();
            if !body.is_pure(op) || may_not_end(body, op) {
                needs.extend(last_effect.replace(op));
                needs.append(&mut fallible);
            } else if !body.is_speculatable(op) {
                needs.extend(last_effect);
                fallible.push(op);
            }
            let depth = needs.iter().map(|&need| nodes[&need].depth + usize::from(body.is::<Scan>(need))).max();
            nodes.insert(op, Node { depth: depth.unwrap_or(0), needs });
        }
        Self { ops, nodes }
    }

    /// Makes `first` wait for all that `later` does, and stand in for it.
    fn unite(&mut self, first: Op, later: Op) {
        let needs = self.nodes.get_mut(&later).map(|node| std::mem::replace(&mut node.needs, vec![first]));
        self.nodes.entry(first).and_modify(|node| node.needs.extend(needs.into_iter().flatten()));
    }

    /// The ops in their old order, but for those that must come earlier now.
    fn order(mut self) -> Vec<Op> {
        let mut order = Vec::with_capacity(self.ops.len());
        let mut pending: Vec<_> = self.ops.iter().rev().map(|&op| (op, false)).collect();
        while let Some((op, is_ready)) = pending.pop() {
            if is_ready {
                order.push(op);
            } else if let Some(node) = self.nodes.remove(&op) {
                pending.push((op, true));
                pending.extend(node.needs.into_iter().rev().map(|need| (need, false)));
            }
        }
        order
    }
}

/// Whether an op is or holds a loop without a bound, which could hide an error that comes after it.
fn may_not_end(body: &Body, op: Op) -> bool {
    let is_unbounded =
        |op: Op| body.is::<While>(op) || body.cast::<Scan>(op).is_some_and(|scan| scan.steps(body).is_empty());
    body.with_nested(op).any(is_unbounded)
}
