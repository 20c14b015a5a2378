//! The walks and edits that many passes make, in terms of the basic ones.

use super::{Block, Body, Builder, Op, Value};
use crate::{OpState, Rewritten, Type};

impl Body {
    /// An op, and then every op nested in it.
    pub fn with_nested(&self, op: Op) -> impl Iterator<Item = Op> + use<> {
        std::iter::once(op).chain(self.nested(op))
    }

    /// The ops after this one in its block.
    pub fn following(&self, op: Op) -> impl Iterator<Item = Op> {
        std::iter::successors(self.next(op), |&op| self.next(op))
    }

    /// Whether an op is `holder`, or is nested in it.
    pub fn is_within(&self, op: Op, holder: Op) -> bool {
        self.ancestors(op).any(|around| around == holder)
    }

    /// Whether a value is an argument of the function.
    pub fn is_argument(&self, value: Value) -> bool {
        self.definer(value).is_none() && self.scope(value) == self.entry()
    }

    /// Erases the dead ones among some ops. The last goes first, so whole chains go.
    pub fn erase_dead(&mut self, ops: &[Op]) {
        for &op in ops.iter().rev() {
            if !self.is_erased(op) && self.is_dead(op) {
                self.erase(op);
            }
        }
    }
}

impl Builder<'_> {
    /// A builder with the same location that inserts before a block's terminator.
    pub fn moved_into(&mut self, block: Block) -> Builder<'_> {
        self.moved_before(self.terminator(block))
    }

    /// As [`Self::create`], but it returns the op's results.
    pub fn compute(&mut self, state: OpState) -> Vec<Value> {
        let op = self.create(state);
        self.results(op).to_vec()
    }

    /// Makes an op like an elementwise one, on what `operand` gives for each of its operands, with a result of type `ty`.
    pub fn reapply(&mut self, op: Op, ty: Type, mut operand: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let mut state = self.state(op).clone().with_results([ty]);
        state.operands_mut().iter_mut().for_each(|value| *value = operand(self, *value));
        let copy = self.create(state);
        self.result(copy)
    }

    /// As [`Body::mutate`], for a pattern.
    pub fn turn_into(&mut self, op: impl Into<Op>, state: OpState) -> Rewritten {
        self.mutate(op.into(), state);
        Rewritten
    }
}
