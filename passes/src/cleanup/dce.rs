//! Dead code elimination, by mark and sweep.
//!
//! Only what the function returns and what has an effect is live at first, so a cycle through a loop's state dies unless
//! something outside it needs it. A write to a `buffer.alloc` is live only if something else needs that buffer. That an
//! op may fail or never end does not keep it.
//!
//! ```text
//! %sum, %unused = scan.for %i = 0 to %n state(%s = %a : f32, %u = %b : f32) { ... }
//!     =>   %sum = scan.for %i = 0 to %n state(%s = %a : f32) { ... }
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use terrace_core::{Affine, Body, Op, Result, Traits, Value};
use terrace_dialects::buffer::Alloc;
use terrace_dialects::scan::{self, Channel, For, Parts, Scan, While};

use super::effects::{Writes, has_own_effect, root};
use crate::loops::is_long_enough;
use crate::{Options, Pass};

pub(crate) static DCE: Pass =
    Pass::on_functions("dce", "Removes unneeded ops, loop states, traces, branch results and buffers", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let ops = body.walk();
    let live = Marker::mark_all(body, &ops);
    for op in ops {
        if live.contains(&Node::Op(op)) {
            sweep_channels(body, op, |value| live.contains(&Node::Value(value)));
        } else if !body.is_erased(op) && !body.has(op, Traits::TERMINATOR) {
            body.erase(op);
            body.note_rewrite("unused", op);
        }
    }
    Ok(())
}

/// All the values that some ops need, through any loops and branches.
pub(crate) fn values_needed_by(body: &Body, ops: impl IntoIterator<Item = Op>) -> FxHashSet<Value> {
    let mut marker = Marker::new(body, 0);
    // Visiting the function itself would mark all that it returns.
    marker.live.insert(Node::Op(body.root()));
    ops.into_iter().for_each(|op| marker.mark(Node::Op(op)));
    let value = |node| if let Node::Value(value) = node { Some(value) } else { None };
    marker.propagate().into_iter().filter_map(value).collect()
}

/// Removes what flows through a loop or branch and is not live.
fn sweep_channels(body: &mut Body, op: Op, is_live: impl Fn(Value) -> bool) {
    if let Some(scan) = body.cast::<Scan>(op) {
        let mut parts = scan.parts(body);
        let count = |parts: &Parts| parts.sequences.len() + parts.states.len() + parts.traces.len();
        let before = count(&parts);
        parts.sequences.retain(|sequence| sequence.rows.iter().any(|&row| is_live(row)));
        parts.states.retain(|state| is_live(state.result));
        parts.traces.retain(|trace| is_live(trace.result));
        if count(&parts) < before {
            scan.set_parts(body, &parts);
        }
    } else if !body.results(op).iter().all(|&result| is_live(result))
        && let Some(mut channels) = scan::channels(body, op)
    {
        channels.retain(|channel| is_live(channel.result));
        scan::set_channels(body, op, &channels);
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Op(Op),
    Value(Value),
}

struct Marker<'a> {
    body: &'a Body,
    live: FxHashSet<Node>,
    worklist: Vec<Node>,
    /// What else becomes live if a value does.
    needs: FxHashMap<Value, SmallVec<[Node; 2]>>,
}

impl<'a> Marker<'a> {
    fn new(body: &'a Body, capacity: usize) -> Self {
        let live = FxHashSet::with_capacity_and_hasher(capacity, Default::default());
        Self { body, live, worklist: Vec::new(), needs: FxHashMap::default() }
    }

    fn mark_all(body: &'a Body, ops: &[Op]) -> FxHashSet<Node> {
        let mut marker = Self::new(body, 2 * ops.len());
        marker.mark(Node::Op(body.root()));
        ops.iter().filter(|&&op| has_own_effect(body, op)).for_each(|&op| marker.mark_effect(op));
        marker.propagate()
    }

    /// What has been marked, and all that it needs.
    fn propagate(mut self) -> FxHashSet<Node> {
        while let Some(node) = self.worklist.pop() {
            match node {
                Node::Op(op) => self.visit_op(op),
                Node::Value(value) => self.visit_value(value),
            }
        }
        self.live
    }

    fn mark(&mut self, node: Node) {
        if self.live.insert(node) {
            self.worklist.push(node);
        }
    }

    fn mark_each(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.mark(Node::Value(value)));
    }

    /// Marks `needed` as soon as `value` is live.
    fn link(&mut self, value: Value, needed: Node) {
        if self.live.contains(&Node::Value(value)) {
            self.mark(needed);
        } else {
            self.needs.entry(value).or_default().push(needed);
        }
    }

    /// Marks all that is `needed` as soon as any of some values is live.
    fn link_all(&mut self, values: &[Value], needed: &[Value]) {
        for &value in values {
            needed.iter().for_each(|&needed| self.link(value, Node::Value(needed)));
        }
    }

    fn mark_effect(&mut self, op: Op) {
        let Some(targets) = Writes::of(self.body, op) else { return self.mark(Node::Op(op)) };
        for &target in targets {
            match root(self.body, target) {
                local if self.body.producer::<Alloc>(local).is_some() => self.link(local, Node::Op(op)),
                _ => self.mark(Node::Op(op)),
            }
        }
    }

    fn visit_value(&mut self, value: Value) {
        if let Some(op) = self.body.definer(value) {
            self.mark(Node::Op(op));
        }
        self.needs.remove(&value).into_iter().flatten().for_each(|needed| self.mark(needed));
    }

    fn visit_op(&mut self, op: Op) {
        let body = self.body;
        if let Some(parent) = body.parent_op(op) {
            self.mark(Node::Op(parent));
        }
        if body.blocks(op).is_empty() {
            self.mark_each(body.operands(op));
        } else if let Some(scan) = body.cast::<Scan>(op) {
            self.visit_scan(&scan.parts(body));
        } else if let Some(channels) = scan::channels(body, op) {
            self.visit_channels(op, &channels);
        } else {
            self.mark_each(body.operands(op));
            body.blocks(op).iter().filter_map(|&block| body.last(block)).for_each(|last| self.mark(Node::Op(last)));
        }
    }

    /// A channel lives or dies as a whole, and its result stands for it.
    fn visit_channels(&mut self, op: Op, channels: &[Channel]) {
        let body = self.body;
        match body.cast::<While>(op) {
            Some(repeat) => self.mark_each(body.yielded(repeat.test(body))),
            None if body.is::<For>(op) => self.mark_each(&body.operands(op)[channels.len()..]),
            None => self.mark_each(body.operands(op)),
        }
        for channel in channels {
            self.link_all(&channel.arguments, &[channel.result]);
            self.link_all(&[channel.result], &[channel.initial.as_slice(), &channel.yielded].concat());
        }
    }

    fn visit_scan(&mut self, parts: &Parts) {
        parts.steps.iter().flat_map(Affine::terms).for_each(|&(value, _)| self.mark(Node::Value(value)));
        self.mark_each(parts.stop.as_slice());
        for sequence in &parts.sequences {
            self.link_all(&sequence.rows, &[sequence.source]);
            // Running out of rows ends the scan or makes it fail, whether or not they are read.
            if !is_long_enough(self.body, sequence, parts.steps.as_ref()) {
                self.mark_each(&sequence.rows);
            }
        }
        for state in &parts.states {
            self.link_all(&state.previous, &[state.result]);
            self.link_all(&[state.result], &[state.initial, state.next]);
        }
        for trace in &parts.traces {
            let sizes = trace.row_shape.iter().flat_map(Affine::terms).map(|term| term.0);
            self.link_all(&[trace.result], &Vec::from_iter(sizes.chain([trace.row])));
        }
    }
}
