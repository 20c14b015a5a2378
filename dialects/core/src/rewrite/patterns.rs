//! The worklist driver. It visits each op once, in order, and again only when the op or a neighbour has changed.

use std::collections::VecDeque;
use std::sync::Arc;

use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use super::{Rewriter, Rewritten};
use crate::{Body, Op, OpInfo, OpType, Result, Traits};

/// Patterns that undo each other are reported after this many rewrites for each op.
const REWRITES_PER_OP: usize = 1000;

type Apply = dyn Fn(Op, &mut Rewriter) -> Option<Rewritten> + Send + Sync;

#[derive(Clone)]
struct Pattern {
    name: &'static str,
    apply: Arc<Apply>,
}

/// A set of rewrite patterns, indexed by the op that they match.
#[derive(Clone, Default)]
pub struct Patterns {
    by_traits: Vec<(Traits, Pattern)>,
    by_op: FxHashMap<&'static OpInfo, Vec<Pattern>>,
}

impl Patterns {
    /// Adds a pattern for ops of one kind.
    pub fn add<T: OpType, F>(&mut self, pattern: F) -> &mut Self
    where
        F: Fn(T, &mut Rewriter) -> Option<Rewritten> + Send + Sync + 'static,
    {
        let apply = Arc::new(move |op, rewriter: &mut Rewriter| pattern(T::wrap(op), rewriter));
        self.by_op.entry(T::info()).or_default().push(Pattern { name: std::any::type_name::<F>(), apply });
        self
    }

    /// Adds a pattern for all ops with these traits. Such patterns are tried first.
    pub fn add_for_traits<F>(&mut self, traits: Traits, pattern: F) -> &mut Self
    where
        F: Fn(Op, &mut Rewriter) -> Option<Rewritten> + Send + Sync + 'static,
    {
        self.by_traits.push((traits, Pattern { name: std::any::type_name::<F>(), apply: Arc::new(pattern) }));
        self
    }

    /// Applies the patterns and erases dead ops until nothing changes.
    pub fn apply(&self, body: &mut Body) -> Result<()> {
        let mut worklist = Worklist::default();
        body.walk().into_iter().for_each(|op| worklist.push(op));
        let outer_journal = body.swap_journal(Some(Vec::new()));
        let outcome = self.drain(body, &mut worklist);
        body.swap_journal(outer_journal);
        outcome
    }

    fn drain(&self, body: &mut Body, worklist: &mut Worklist) -> Result<()> {
        let mut budget = REWRITES_PER_OP * (worklist.queue.len() + 1);
        while let Some(op) = worklist.pop() {
            if body.is_erased(op) || body.parent(op).is_none() {
                continue;
            }
            if body.is_dead(op) {
                body.erase(op);
                body.note_rewrite("unused", op);
            } else if let Some(pattern) = self.rewrite(body, op) {
                body.note_rewrite(pattern, op);
                let Some(left) = budget.checked_sub(1) else {
                    return Err(body.error(op, format!("the rewrites do not converge; the last was `{pattern}`")));
                };
                budget = left;
            } else {
                continue;
            }
            worklist.push_changed(body);
        }
        Ok(())
    }

    /// Applies the first pattern that matches, and returns its name.
    fn rewrite(&self, body: &mut Body, op: Op) -> Option<&'static str> {
        let info = body.info(op);
        let general = self.by_traits.iter().filter(|(traits, _)| info.traits.contains(*traits)).map(|entry| &entry.1);
        let mut candidates = general.chain(self.by_op.get(info).into_iter().flatten());
        let mut rewriter = Rewriter::before(body, op);
        candidates.find(|pattern| (pattern.apply)(op, &mut rewriter).is_some()).map(|pattern| pattern.name)
    }
}

#[derive(Default)]
struct Worklist {
    queue: VecDeque<Op>,
    queued: EntitySet<Op>,
}

impl Worklist {
    fn push(&mut self, op: Op) {
        if self.queued.insert(op) {
            self.queue.push_back(op);
        }
    }

    fn pop(&mut self) -> Option<Op> {
        let op = self.queue.pop_front()?;
        self.queued.remove(op);
        Some(op)
    }

    /// Queues the ops that changed, those that look at them as operands, and those that hold them.
    fn push_changed(&mut self, body: &mut Body) {
        let mut changed = body.swap_journal(None).unwrap_or_default();
        for op in changed.drain(..).filter(|&op| !body.is_erased(op)) {
            // An op that is still queued has been seen by none of its users, or has queued them already.
            if !self.queued.contains(op) {
                self.push(op);
                if !body.has(op, Traits::CONSTANT) {
                    body.results(op).iter().flat_map(|&result| body.users(result)).for_each(|user| self.push(user));
                }
            }
            if let Some(parent) = body.parent_op(op) {
                self.push(parent);
            }
        }
        body.swap_journal(Some(changed));
    }
}
