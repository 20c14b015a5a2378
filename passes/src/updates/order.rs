//! In a loop, lets an update of a large tensor work in place although the old tensor is read after it.
//!
//! ```text
//! %b = graph.insert %a[%i] with %x          %y = graph.extract %a[%i]
//! %y = graph.extract %a[%i]           =>    %b = graph.insert %a[%i] with %x
//! ```
//!
//! Each such read moves ahead of the update, with the ops and the assertions that it needs. Effects keep their order.
//! For a read that needs the update's result, the update is [undone](super::undo). It is always legal, once the checks
//! are explicit.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Op, Result, Traits, Value};
use terrace_dialects::graph::Dim;

use super::{is_large, is_loop, overwritten_by, undo};
use crate::branches::is_branch;
use crate::{Options, Pass};

pub(crate) static ORDER_UPDATES: Pass =
    Pass::on_functions("order-updates", "Reads old elements before an update, or else undoes the update", run);

/// The most ops that move for one read. A guard on compile time.
const MOST_MOVED: usize = 512;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    hoist_in(body, entry, false);
    undo::keep_one_version(body);
    Ok(())
}

/// Moves the reads in a block and in those inside it. Returns the large tensors from outside that it overwrites.
fn hoist_in(body: &mut Body, block: Block, repeats: bool) -> Vec<Value> {
    let ops = body.op_list(block);
    let mut order = None;
    let mut outer = Vec::new();
    for (position, &op) in ops.iter().enumerate() {
        let mut overwritten = overwritten_by(body, op).to_vec();
        if is_loop(body, op) || is_branch(body, op) {
            for region in body.blocks(op).to_vec() {
                overwritten.extend(hoist_in(body, region, repeats || is_loop(body, op)));
            }
        }
        overwritten.retain(|&tensor| repeats && is_large(body, tensor));
        for &tensor in &overwritten {
            order.get_or_insert_with(|| Order::new(body, block, &ops)).hoist_readers(body, tensor, position);
        }
        outer.extend(overwritten.into_iter().filter(|&tensor| body.scope(tensor) != Some(block)));
    }
    outer.sort_unstable();
    outer.dedup();
    outer
}

/// The ops of a block as they stood at first.
struct Order<'a> {
    block: Block,
    ops: &'a [Op],
    positions: FxHashMap<Op, usize>,
    /// The positions of the ops that are not pure.
    effects: Vec<usize>,
    /// The positions of the ops that have moved up.
    moved: FxHashSet<usize>,
}

impl<'a> Order<'a> {
    fn new(body: &Body, block: Block, ops: &'a [Op]) -> Self {
        let positions = ops.iter().copied().zip(0..).collect();
        let effects = (0..ops.len()).filter(|&position| !body.is_pure(ops[position])).collect();
        Self { block, ops, positions, effects, moved: FxHashSet::default() }
    }

    fn hoist_readers(&mut self, body: &mut Body, tensor: Value, update: usize) {
        if self.moved.contains(&update) {
            return;
        }
        let reads = |&user: &Op| {
            !body.is::<Dim>(user)
                && !body.has(user, Traits::TERMINATOR)
                && !overwritten_by(body, user).contains(&tensor)
        };
        let readers = body.users(tensor).filter(reads).filter_map(|user| body.ancestor_in(user, self.block));
        let mut late: Vec<_> =
            readers.map(|reader| self.positions[&reader]).filter(|&reader| reader > update).collect();
        late.sort_unstable();
        late.dedup();
        for reader in late {
            for position in self.needed_for(body, reader, update).unwrap_or_default() {
                body.move_before(self.ops[position], self.ops[update]);
                self.moved.insert(position);
            }
        }
    }

    /// The ops after `update` that must run for `reader` to, in order, unless `update` is among them.
    fn needed_for(&self, body: &Body, reader: usize, update: usize) -> Option<Vec<usize>> {
        let (mut needed, mut pending) = (FxHashSet::default(), vec![reader]);
        while let Some(position) = pending.pop() {
            if position == update || needed.len() > MOST_MOVED {
                return None;
            }
            if position < update || self.moved.contains(&position) || !needed.insert(position) {
                continue;
            }
            let op = self.ops[position];
            pending.extend(body.inputs(op).filter_map(|input| self.positions.get(&body.definer(input)?)));
            let earlier_effects = &self.effects[..self.effects.partition_point(|&effect| effect < position)];
            // An assertion inside the update guards nothing outside it.
            let must_follow = |&&effect: &&usize| !body.is_pure(op) || (effect != update && !body.is_speculatable(op));
            pending.extend(earlier_effects.last().filter(must_follow));
        }
        let mut needed = Vec::from_iter(needed);
        needed.sort_unstable();
        Some(needed)
    }
}
