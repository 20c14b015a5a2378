//! Common subexpression elimination.
//!
//! A pure op is replaced by an equivalent one that dominates it. A load is replaced by the value last loaded from or
//! stored to the same place, if nothing can have written there since. Allocations are never merged. An assertion goes if
//! one of the same condition dominates it, since it cannot fail then.
//!
//! ```text
//! %a = graph.add %x, %y : f32                  %a = graph.add %x, %y : f32
//! buffer.store %a, %m[%i] : memref<8xf32>      buffer.store %a, %m[%i] : memref<8xf32>
//! %b = graph.add %y, %x : f32              =>  return %a, %a : f32, f32
//! %c = buffer.load %m[%i] : memref<8xf32>
//! return %b, %c : f32, f32
//! ```

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_core::{Block, Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Load, Store};
use terrace_dialects::scan::Assert;

use super::equivalence::{are_equivalent, fingerprint};
use super::known_memory::KnownMemory;
use crate::{Options, Pass};

pub(crate) static CSE: Pass = Pass::on_functions("cse", "Merges equivalent pure ops and repeated loads", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    Available::default().visit_regions(body, body.root());
    Ok(())
}

/// What has been computed on the way to the op being visited.
#[derive(Default)]
struct Available {
    /// The blocks around that op. An earlier op dominates it exactly if it is in one of them.
    scopes: Vec<Block>,
    by_fingerprint: FxHashMap<u64, SmallVec<[Op; 2]>>,
    /// The block in which each condition was last asserted.
    asserted: FxHashMap<Value, Block>,
    memory: KnownMemory,
}

impl Available {
    fn visit_regions(&mut self, body: &mut Body, op: Op) {
        for region in 0..body.blocks(op).len() {
            let block = body.blocks(op)[region];
            self.scopes.push(block);
            let mut next = body.first(block);
            while let Some(op) = next {
                next = body.next(op);
                self.visit(body, op);
            }
            self.scopes.pop();
        }
    }

    fn visit(&mut self, body: &mut Body, op: Op) {
        if body.has(op, Traits::CONSTANT) {
            body.unify_constant(op);
        } else if let Some(load) = body.cast::<Load>(op) {
            if let Some(known) = self.memory.load(body, load, &self.scopes) {
                Builder::before(body, op).replace(op, [known]);
                body.note_rewrite("known_load", op);
            }
        } else if let Some(store) = body.cast::<Store>(op) {
            self.memory.store(body, store);
        } else if let Some(assert) = body.cast::<Assert>(op) {
            self.assert(body, assert);
        } else {
            self.memory.forget_writes_of(body, op);
            // A step of a loop also follows the writes of the steps before it.
            if body.has(op, Traits::REPEATS) {
                body.nested(op).into_iter().for_each(|nested| self.memory.forget_writes_of(body, nested));
            }
            self.visit_regions(body, op);
            if body.is_pure(op) {
                self.merge(body, op);
            }
        }
    }

    fn assert(&mut self, body: &mut Body, assert: Assert) {
        let condition = assert.condition(body);
        if self.asserted.get(&condition).is_some_and(|block| self.scopes.contains(block)) {
            body.erase(assert);
            body.note_rewrite("asserted", assert);
        } else {
            self.asserted.extend(self.scopes.last().map(|&block| (condition, block)));
        }
    }

    fn merge(&mut self, body: &mut Body, op: Op) {
        let candidates = self.by_fingerprint.entry(fingerprint(body, op)).or_default();
        candidates.retain(|earlier| body.parent(*earlier).is_some_and(|block| self.scopes.contains(&block)));
        match candidates.iter().find(|&&earlier| are_equivalent(body, op, earlier)) {
            Some(&earlier) => {
                let results = SmallVec::<[_; 4]>::from_slice(body.results(earlier));
                Builder::before(body, op).replace(op, results);
                body.note_rewrite("repeated", op);
            }
            None => candidates.push(op),
        }
    }
}
