//! Chooses the order in which each tensor's dimensions are stored, for the whole function at once.
//!
//! ```text
//! %a = graph.transpose %x dims [0, 3, 1, 2]
//! %b = graph.tanh %a                            =>    %c = graph.tanh %x
//! %c = graph.transpose %b dims [0, 2, 3, 1]
//! ```
//!
//! Each op offers candidates, and each value that a loop or branch passes on may have any layout. Where a value is made
//! in one layout and used in another, a conversion is paid for, once for all the uses that want the same. Costs grow with
//! the steps of the loops around. `pbqp` finds a cheap assignment, which is written out as transposes. Arguments and
//! results stay row-major. No result changes by a bit.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Op, Result, Value};
use terrace_dialects::graph::{Contract, Dim, Transpose};
use terrace_dialects::scan::{self, Scan};
use terrace_dialects::shape::{after_definition, inverse, pick};

use super::conversions::{self, foldable, matters};
use super::interface::row_major;
use super::pbqp::Problem;
use super::{Candidate, Layout, Layouts, Proposals};
use crate::cost::repetitions;
use crate::{Options, Pass};

pub(crate) static ASSIGN_LAYOUTS: Pass =
    Pass::on_functions("assign-layouts", "Chooses each tensor's layout so that few conversions remain", run);

/// What it costs to leave row-major order, so that nothing changes for no gain. It is the cost of one element, and so
/// only breaks ties.
const RELUCTANCE: f64 = 1.0;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let ops = body.walk();
    let has_choice = |&op: &Op| {
        let is_weight = |&factor: &Value| matters(body, factor) && foldable(body, factor).is_some();
        (body.is::<Transpose>(op) && matters(body, body.result(op)))
            || (body.is::<Contract>(op) && body.operands(op).iter().any(is_weight))
    };
    if !ops.iter().any(has_choice) {
        return Ok(());
    }
    let mut nodes: Vec<_> = ops.into_iter().flat_map(|op| Node::all_of(body, op)).collect();
    gather_candidates(body, &mut nodes);
    let choices = problem(body, &nodes).solve();
    for (node, choice) in nodes.iter().zip(choices) {
        node.apply(body, &node.candidates[choice]);
    }
    conversions::simplify(body)
}

/// What makes one choice: an op, or one value's path through a loop or branch.
struct Node {
    op: Op,
    /// A path has none.
    interface: Option<Layouts>,
    /// The operands that it takes, by op and position.
    uses: Vec<(Op, usize)>,
    results: Vec<Value>,
    candidates: Vec<Candidate>,
}

impl Node {
    fn all_of(body: &Body, op: Op) -> Vec<Self> {
        let node = |interface, uses, results| Self { op, interface, uses, results, candidates: Vec::new() };
        let mut nodes = Vec::new();
        if let Some(interface) = body.interface(op) {
            let uses = (0..body.operands(op).len()).map(|position| (op, position)).collect();
            nodes.push(node(Some(interface), uses, body.results(op).to_vec()));
        } else if let Some(scan) = body.cast::<Scan>(op) {
            let (parts, next) = (scan.parts(body), body.terminator(scan.region(body)));
            for (position, state) in parts.states.iter().enumerate().filter(|(_, state)| state.access.taps.is_empty()) {
                let uses = vec![(op, parts.sequences.len() + position), (next, position)];
                nodes.push(node(None, uses, vec![state.previous[0], state.result]));
            }
        }
        for channel in scan::channels(body, op).into_iter().flatten().filter(|channel| !channel.grows(body)) {
            let yielding =
                body.blocks(op).iter().rev().take(channel.yielded.len()).map(|&block| body.terminator(block));
            let users = yielding.chain(channel.initial.map(|_| op));
            let uses = users.map(|user| (user, body.position(channel.result))).collect();
            nodes.push(node(None, uses, [channel.arguments, vec![channel.result]].concat()));
        }
        nodes.retain(|node| node.values(body).any(|value| matters(body, value)));
        nodes
    }

    /// Its operands and then its results.
    fn values(&self, body: &Body) -> impl Iterator<Item = Value> {
        self.uses.iter().map(|&(op, position)| body.operands(op)[position]).chain(self.results.iter().copied())
    }

    fn offer(&self, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
        if let Some(interface) = self.interface {
            return (interface.offer)(self.op, body, proposals);
        }
        let layouts = distinct(self.values(body).flat_map(|value| proposals.of(body, value)));
        let same =
            |layout: Layout| Candidate::new(vec![layout.clone(); self.uses.len()], vec![layout; self.results.len()]);
        layouts.into_iter().map(same).collect()
    }

    /// Makes the op work in the chosen layouts, between transposes.
    fn apply(&self, body: &mut Body, choice: &Candidate) {
        if choice.layouts().all(|layout| layout.is_sorted()) {
            return;
        }
        for (&(user, position), layout) in self.uses.iter().zip(&choice.operands).filter(|it| !it.1.is_sorted()) {
            let operand = body.operands(user)[position];
            let converted = Transpose::build(&mut Builder::before(body, user), operand, layout.clone());
            body.set_operand(user, position, converted);
        }
        if let Some(interface) = self.interface {
            (interface.adapt)(self.op, &mut Builder::before(body, self.op), choice);
        }
        for (&result, layout) in self.results.iter().zip(&choice.results).filter(|it| !it.1.is_sorted()) {
            let (ty, next) = (body.ty(result), after_definition(body, result));
            body.set_type(result, ty.with_shape(pick(ty.shape(), layout)));
            let restored =
                Transpose::build(&mut Builder::before(body, self.op).moved_before(next), result, inverse(layout));
            body.replace_uses_if(result, restored, |body, user| body.definer(restored) != Some(user));
        }
    }
}

fn distinct(layouts: impl Iterator<Item = Layout>) -> Vec<Layout> {
    let mut layouts = Vec::from_iter(layouts);
    layouts.sort_unstable();
    layouts.dedup();
    layouts
}

/// Spreads each layout that a node offers to its neighbours, until none is new.
fn gather_candidates(body: &Body, nodes: &mut [Node]) {
    let mut neighbours = FxHashMap::<Value, Vec<usize>>::default();
    for (number, node) in nodes.iter().enumerate() {
        node.values(body).for_each(|value| neighbours.entry(value).or_default().push(number));
    }
    let (mut proposals, mut pending) = (Proposals::default(), BTreeSet::from_iter(0..nodes.len()));
    while let Some(number) = pending.pop_first() {
        let node = &mut nodes[number];
        node.candidates = node.offer(body, &proposals);
        for (value, layout) in node.candidates.iter().flat_map(|it| node.values(body).zip(it.layouts())) {
            // A constant takes any layout, so it has nothing to pass from one user to another.
            if body.constant_value(value).is_none() && proposals.add(value, layout) {
                pending.extend(&neighbours[&value]);
            }
        }
    }
}

/// A node of the problem, with the layout that each of its choices gives one value.
type Port = (usize, Vec<Layout>);

fn problem(body: &Body, nodes: &[Node]) -> Problem {
    let mut problem = Problem::default();
    let (mut makers, mut takers) = (FxHashMap::<Value, Port>::default(), FxHashMap::<(Op, usize), Port>::default());
    for node in nodes {
        let weight = repetitions(body, body.parent(node.op)) as f64;
        let changes = |it: &Candidate| it.layouts().filter(|layout| !layout.is_sorted()).count() as f64;
        let number =
            problem.add_node(node.candidates.iter().map(|it| it.cost * weight + RELUCTANCE * changes(it)).collect());
        let port = |layout: &dyn Fn(&Candidate) -> Layout| (number, node.candidates.iter().map(layout).collect());
        takers.extend(node.uses.iter().enumerate().map(|(i, &usage)| (usage, port(&|it| it.operands[i].clone()))));
        makers.extend(node.results.iter().enumerate().map(|(i, &result)| (result, port(&|it| it.results[i].clone()))));
    }

    let fixed = problem.add_node(vec![0.0]);
    let values = BTreeSet::from_iter(nodes.iter().flat_map(|node| node.values(body)));
    for value in values.into_iter().filter(|&value| matters(body, value) && foldable(body, value).is_none()) {
        let unchanged = (fixed, vec![row_major(body, value)]);
        let uses = body.uses(value).iter().filter(|usage| !body.is::<Dim>(usage.op()));
        let uses: Vec<_> =
            uses.map(|usage| takers.get(&(usage.op(), usage.position())).unwrap_or(&unchanged)).collect();
        let weight = repetitions(body, body.scope(value)) as f64;
        let cost = |from: &Layout, to: &Layout| weight * conversions::cost(body.ty(value), from, to);
        connect(&mut problem, makers.get(&value).unwrap_or(&unchanged), &uses, cost);
    }
    problem
}

/// Charges for the conversions between the maker of a value and its takers.
fn connect(problem: &mut Problem, (maker, made): &Port, takers: &[&Port], cost: impl Fn(&Layout, &Layout) -> f64) {
    if let [(taker, taken)] = takers {
        return problem.add_edge(*maker, *taker, |i, j| cost(&made[i], &taken[j]));
    }
    // A node in between chooses the layout that is made and a second one, whose conversion all takers share.
    let seconds = distinct(takers.iter().flat_map(|(_, taken)| taken).chain(made).cloned());
    let firsts = distinct(made.iter().cloned());
    let pairs: Vec<_> = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second))).collect();
    let shared = problem.add_node(pairs.iter().map(|(first, second)| cost(first, second)).collect());
    problem.add_edge(*maker, shared, |i, j| if made[i] == *pairs[j].0 { 0.0 } else { f64::INFINITY });
    for (taker, taken) in takers {
        problem.add_edge(
            shared,
            *taker,
            |i, j| if taken[j] == *pairs[i].1 { 0.0 } else { cost(pairs[i].0, &taken[j]) },
        );
    }
}
