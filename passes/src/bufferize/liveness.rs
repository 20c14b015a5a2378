//! Where each tensor is used, and so whether an op may overwrite the buffer that holds it.
//!
//! It is taken from the tensors before anything is rewritten. Ops are numbered in textual order.

use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Op, Traits, Value};
use terrace_dialects::graph;

/// One tensor's definition and uses.
#[derive(Default)]
struct Life {
    definition: usize,
    uses: Vec<usize>,
}

/// An op around the one being decided.
struct Enclosure {
    /// The ops in all of its regions.
    nested: RangeInclusive<usize>,
    /// The ops in the region that holds the one being decided.
    region: RangeInclusive<usize>,
    repeats: bool,
}

pub(super) struct Liveness {
    /// Each op's own number, and that of the last op that it holds.
    spans: FxHashMap<Op, (usize, usize)>,
    regions: FxHashMap<Block, RangeInclusive<usize>>,
    on_tensors: FxHashSet<Op>,
    lives: FxHashMap<Value, Life>,
    /// For each root buffer, the tensors so far that lie in it.
    tenants: FxHashMap<Value, Vec<Life>>,
}

impl Liveness {
    pub(super) fn new(body: &Body) -> Self {
        let (spans, regions, on_tensors, lives, tenants) = Default::default();
        let mut liveness = Self { spans, regions, on_tensors, lives, tenants };
        liveness.number(body, body.root(), &mut 0);
        liveness
    }

    fn number(&mut self, body: &Body, op: Op, next: &mut usize) {
        let own = *next;
        *next += 1;
        if body.operands(op).iter().chain(body.results(op)).any(|&value| body.ty(value).is_tensor()) {
            self.on_tensors.insert(op);
        }
        for operand in body.operands(op).iter().filter(|_| !body.is::<graph::Dim>(op)) {
            self.lives.get_mut(operand).into_iter().for_each(|life| life.uses.push(own));
        }
        for &block in body.blocks(op) {
            let first = *next;
            self.define(body, body.arguments(block), first);
            body.ops(block).for_each(|nested| self.number(body, nested, next));
            self.regions.insert(block, first..=*next - 1);
        }
        self.define(body, body.results(op), own);
        self.spans.insert(op, (own, *next - 1));
    }

    fn define(&mut self, body: &Body, values: &[Value], definition: usize) {
        let tensors = values.iter().filter(|&&value| body.ty(value).is_tensor());
        self.lives.extend(tensors.map(|&tensor| (tensor, Life { definition, uses: Vec::new() })));
    }

    /// Whether an op had a tensor among its operands or results.
    pub(super) fn involves_tensors(&self, op: Op) -> bool {
        self.on_tensors.contains(&op)
    }

    /// Records that a tensor lies in a root buffer.
    pub(super) fn settle(&mut self, tensor: Value, root: Value) {
        self.tenants.entry(root).or_default().extend(self.lives.remove(&tensor));
    }

    /// Keeps a tensor alive to the end of an op.
    pub(super) fn extend_through(&mut self, tensor: Value, op: Op) {
        self.lives.get_mut(&tensor).into_iter().for_each(|life| life.uses.push(self.spans[&op].1));
    }

    /// Whether `op` may overwrite a root buffer that one of its operands lies in: it has no other operand there, and
    /// no tensor there is used once it has started.
    pub(super) fn may_overwrite(&mut self, body: &Body, op: Op, root: Value) -> bool {
        let own = self.spans[&op].0;
        let uses = self.tenants.get(&root).into_iter().flatten().flat_map(|life| &life.uses);
        if uses.filter(|&&usage| usage == own).count() > 1 || self.is_used_later(body, op, own, root) {
            return false;
        }
        // Forgetting the tensors that are over keeps a long chain of updates linear.
        let region = &self.regions[&body.parent(op).expect("the op is in a block")];
        self.tenants.entry(root).or_default().retain(|life| !region.contains(&life.definition));
        true
    }

    /// Whether no tensor in a root buffer is used once `op` has ended.
    pub(super) fn is_over_after(&self, body: &Body, op: Op, root: Value) -> bool {
        !self.is_used_later(body, op, self.spans[&op].1, root)
    }

    /// Whether a tensor in a root buffer may be used after the op numbered `now`, which is `op` or inside it.
    fn is_used_later(&self, body: &Body, op: Op, now: usize, root: Value) -> bool {
        let enclosure = |inner: Op| {
            let (block, outer) = body.parent(inner).zip(body.parent_op(inner))?;
            let (first, last) = self.spans[&outer];
            Some(Enclosure {
                nested: first + 1..=last,
                region: self.regions[&block].clone(),
                repeats: body.has(outer, Traits::REPEATS),
            })
        };
        let enclosures: Vec<_> = body.ancestors(op).filter_map(enclosure).collect();
        let may_follow = |life: &Life, usage: usize| {
            let mut around = enclosures.iter().filter(|enclosure| enclosure.nested.contains(&usage));
            let in_next_step = around.clone().any(|outer| outer.repeats && !outer.nested.contains(&life.definition));
            in_next_step || (usage > now && !around.any(|outer| !outer.repeats && !outer.region.contains(&usage)))
        };
        self.tenants.get(&root).into_iter().flatten().any(|life| life.uses.iter().any(|&usage| may_follow(life, usage)))
    }
}
