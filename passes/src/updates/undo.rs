//! Keeps only one version of a tensor alive at a time, for `order-updates`.
//!
//! ```text
//! %b = graph.insert %a[%i] with %x          %old = graph.extract %a[%i]
//! %j = graph.extract %b[%k]                 %b = graph.insert %a[%i] with %x
//! %y = graph.extract %a[%j]           =>    %j = graph.extract %b[%k]
//!                                           %again = graph.insert %b[%i] with %old
//!                                           %y = graph.extract %again[%j]
//! ```
//!
//! The versions form a tree. Before an op that uses another version than the last one, the updates on the path between
//! the two are undone and redone. This is Baker's rerooting of persistent arrays, done while compiling.

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Op, Value};
use terrace_dialects::graph::Dim;

use super::invariants::carry_invariants;
use super::place::{Place, previous_version};
use super::{MOST_UPDATES, is_loop, loops_around};
use crate::branches::is_branch;
use crate::support::add_result;

pub(super) fn keep_one_version(body: &mut Body) {
    let mut trees = Trees::default();
    for repeat in body.walk().into_iter().filter(|&op| is_loop(body, op)).collect::<Vec<_>>() {
        let carried = carry_invariants(body, repeat);
        for block in body.blocks(repeat).to_vec() {
            let alive = carried.iter().map(|&state| (state, Alive { version: state, holder: state }));
            trees.visit(body, block, &mut alive.collect());
        }
    }
}

/// A version other than the root of its tree.
#[derive(Clone, Copy)]
struct Node {
    root: Value,
    parent: Value,
    depth: usize,
}

/// The version of a tree that is alive, and the value that holds it.
#[derive(Clone, Copy)]
struct Alive {
    version: Value,
    holder: Value,
}

/// What is alive at some point, by the root of each tree.
type Current = FxHashMap<Value, Alive>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Direction {
    Undo,
    Redo,
}

#[derive(Default)]
struct Trees {
    nodes: FxHashMap<Value, Node>,
    /// What to write where, to undo or redo the update that gives a version.
    saved: FxHashMap<(Value, Direction), (Place, Value)>,
}

impl Trees {
    fn root(&self, version: Value) -> Value {
        self.nodes.get(&version).map_or(version, |node| node.root)
    }

    fn depth(&self, version: Value) -> usize {
        self.nodes.get(&version).map_or(0, |node| node.depth)
    }

    fn visit(&mut self, body: &mut Body, block: Block, current: &mut Current) {
        for op in body.op_list(block) {
            let parent = body.results(op).first().and_then(|&result| previous_version(body, result));
            if !current.is_empty() && !body.is::<Dim>(op) {
                self.supply_versions(body, op, current);
            }
            if is_branch(body, op) {
                self.visit_branch(body, op, current);
            }
            // A tensor from outside the loop is copied anyway, since the next step needs it.
            let is_in_step = |root| loops_around(body, op).next().is_some_and(|it| body.is_defined_in(root, it));
            if let Some(parent) = parent.filter(|&parent| is_in_step(self.root(parent))) {
                let (version, root) = (body.result(op), self.root(parent));
                self.nodes.insert(version, Node { root, parent, depth: self.depth(parent) + 1 });
                current.insert(root, Alive { version, holder: version });
            }
        }
    }

    /// A branch that only looks at other versions ends each region with the one that it began with, and passes that on.
    fn visit_branch(&mut self, body: &mut Body, branch: Op, current: &mut Current) {
        let regions = body.blocks(branch).to_vec();
        let mut ends = vec![current.clone(); regions.len()];
        for (&region, end) in regions.iter().zip(&mut ends) {
            self.visit(body, region, end);
        }
        let mut roots = Vec::from_iter(ends.iter().flat_map(|end| end.keys().copied()));
        roots.retain(|&root| !body.is_defined_in(root, branch));
        roots.sort_unstable();
        roots.dedup();
        for root in roots {
            let start @ Alive { version, holder } =
                *current.get(&root).unwrap_or(&Alive { version: root, holder: root });
            ends.iter_mut().for_each(|end| _ = end.entry(root).or_insert(start));
            let has_moved = ends.iter().any(|end| end[&root].holder != holder);
            let is_given = |(&region, end): (&Block, &Current)| body.yielded(region).contains(&end[&root].holder);
            if !has_moved || regions.iter().zip(&ends).any(is_given) {
                continue;
            }
            let restore =
                |(&region, end): (&Block, &Current)| self.reach(body, body.terminator(region), end[&root], version);
            let Some(yielded) = regions.iter().zip(&ends).map(restore).collect() else { continue };
            current.insert(root, Alive { version, holder: add_result(body, branch, yielded) });
        }
    }

    /// Builds, before an op, what turns the version that is alive into another.
    fn reach(&mut self, body: &mut Body, op: Op, alive: Alive, version: Value) -> Option<Value> {
        let mut holder = alive.holder;
        for step in self.path(alive.version, version)? {
            let (place, part) = self.saved.entry(step).or_insert_with(|| save(body, step));
            holder = place.write(&mut Builder::before(body, op), holder, *part);
        }
        Some(holder)
    }

    /// Brings to life each version that an op uses, unless the op uses another of the same tree too.
    fn supply_versions(&mut self, body: &mut Body, op: Op, current: &mut Current) {
        let used: Vec<_> = body.inputs(op).filter(|&input| current.contains_key(&self.root(input))).collect();
        for &version in &used {
            let root = self.root(version);
            if used.iter().any(|&other| other != version && self.root(other) == root) {
                continue;
            }
            let Some(holder) = self.reach(body, op, current[&root], version) else { continue };
            current.insert(root, Alive { version, holder });
            // The ops in a branch get their versions one by one.
            if holder != version && !is_branch(body, op) {
                body.replace_uses_if(version, holder, |body, user| body.is_within(user, op));
            }
        }
    }

    /// The updates to undo and redo on the way from one version to another.
    fn path(&self, mut from: Value, mut to: Value) -> Option<Vec<(Value, Direction)>> {
        let (mut undone, mut redone) = (Vec::new(), Vec::new());
        while from != to {
            if undone.len() + redone.len() == MOST_UPDATES {
                return None;
            } else if self.depth(from) >= self.depth(to) {
                undone.push((from, Direction::Undo));
                from = self.nodes[&from].parent;
            } else {
                redone.push((to, Direction::Redo));
                to = self.nodes[&to].parent;
            }
        }
        undone.extend(redone.into_iter().rev());
        Some(undone)
    }
}

/// Reads the place of the update that gives a version, just before that update or just after.
fn save(body: &mut Body, (version, direction): (Value, Direction)) -> (Place, Value) {
    let update = body.definer(version).expect("an update gives the version");
    let place = Place::of(&mut Builder::before(body, update), update);
    let target = body.operands(update)[0];
    let part = match direction {
        Direction::Undo => place.read(&mut Builder::before(body, update), target),
        Direction::Redo => place.read(&mut Builder::after(body, update), version),
    };
    (place, part)
}
