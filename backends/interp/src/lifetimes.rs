//! After which op each array can be freed.

use cranelift_entity::SecondaryMap;
use terrace_core::{Analysis, Block, Body, Op, Value};

pub(crate) struct Lifetimes(SecondaryMap<Op, Vec<Value>>);

impl Analysis for Lifetimes {
    fn compute(body: &Body) -> Self {
        let mut lifetimes = Self(SecondaryMap::new());
        lifetimes.visit(body, body.root(), &mut SecondaryMap::new());
        lifetimes
    }
}

impl Lifetimes {
    /// The values that nothing needs once an op has run.
    pub(crate) fn ending_at(&self, op: Op) -> &[Value] {
        &self.0[op]
    }

    fn visit(&mut self, body: &Body, owner: Op, order: &mut SecondaryMap<Op, usize>) {
        for &block in body.blocks(owner) {
            body.ops(block).enumerate().for_each(|(position, op)| order[op] = position);
            let results = body.ops(block).flat_map(|op| body.results(op));
            for &value in body.arguments(block).iter().chain(results).filter(|&&value| !body.ty(value).is_scalar()) {
                // The owner reads what its regions yield, and an argument that is never used is left to it too.
                let last = last_user(body, block, value, order).filter(|&op| body.next(op).is_some());
                self.0[last.unwrap_or(owner)].push(value);
            }
            body.ops(block).for_each(|op| self.visit(body, op, order));
        }
    }
}

/// The last op of a block that defines a value, uses it, or holds a use of it.
fn last_user(body: &Body, block: Block, value: Value, order: &SecondaryMap<Op, usize>) -> Option<Op> {
    let users = body.users(value).filter_map(|user| body.ancestor_in(user, block));
    users.chain(body.definer(value)).max_by_key(|&op| order[op])
}
