//! Loop-invariant code motion, out of every op whose regions repeat, and at any level.
//!
//! An op moves only if it could run where it would not have, or is a load that nothing in the loop can disturb. Tensor
//! work never leaves a branch, and nothing costly leaves a loop that may not run. A large broadcast or iota is free to
//! read and dear to store, so it stays unless an op that leaves needs it.
//!
//! ```text
//! scan.for %i = 0 to 9 state(%x = %a) {         %e = graph.exp %w
//!   scan.yield %x * graph.exp %w           =>   scan.for %i = 0 to 9 state(%x = %a) { scan.yield %x * %e }
//! }
//! ```
//!
//! One walk in program order takes each op straight to the outermost place where it may stand.

mod memory;

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use terrace_core::{Block, Body, Builder, Mapping, Op, Result, Traits, Value};
use terrace_dialects::buffer::Load;
use terrace_dialects::graph::{Broadcast, Iota};
use terrace_dialects::scan::{For, Parallel, Scan, While};

use self::memory::Effects;
use crate::cost;
use crate::gpu::threads_of_instance;
use crate::{Options, Pass};

pub(crate) static HOIST_INVARIANTS: Pass =
    Pass::on_functions("hoist-invariants", "Moves what does not change out of loops", run);

/// A broadcast or iota of at most this many elements is worth keeping in registers. An estimate: a few vectors.
const LARGEST_STORED_BROADCAST: i64 = 16;

/// Roughly how many instructions it is worth risking on a loop that may not run. An estimate: less than a microsecond's
/// worth.
const MOST_SPECULATED_WORK: i64 = 1024;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let mut hoister = Hoister::default();
    for block in body.blocks(body.root()).to_vec() {
        hoister.visit_block(body, block);
    }
    Ok(())
}

/// A region around the op being visited.
struct Frame {
    owner: Op,
    repeats: bool,
    /// Whether it runs at least once whenever its owner does.
    is_certain: bool,
    effects: OnceCell<Effects>,
}

/// What limits how far an op may move.
#[derive(Clone, Copy)]
enum Mobility {
    /// A few instructions on scalars, vectors or addresses.
    Anywhere,
    /// A little tensor work.
    OutOfLoops,
    /// More than a little.
    OutOfCertainLoops,
    Load(Load),
}

#[derive(Default)]
struct Hoister {
    /// The regions around the current op, the outermost first. An op's depth is the number of those around it.
    frames: Vec<Frame>,
    depths: FxHashMap<Block, usize>,
    /// The broadcasts and iotas that stayed, and the depth that each could have had.
    deferred: FxHashMap<Value, usize>,
}

impl Hoister {
    fn visit_block(&mut self, body: &mut Body, block: Block) {
        self.depths.insert(block, self.frames.len());
        let mut next = body.first(block);
        while let Some(op) = next {
            next = body.next(op);
            for position in 0..body.blocks(op).len() {
                let region = body.blocks(op)[position];
                let (repeats, is_certain) = (body.has(op, Traits::REPEATS), certainly_runs(body, op, region));
                self.frames.push(Frame { owner: op, repeats, is_certain, effects: OnceCell::new() });
                self.visit_block(body, region);
                self.frames.pop();
            }
            match self.destination(body, op) {
                Some(depth) if is_free_to_read(body, op) => drop(self.deferred.insert(body.result(op), depth)),
                Some(depth) => self.hoist(body, op, depth),
                None => {}
            }
        }
    }

    fn depth(&self, body: &Body, value: Value) -> usize {
        body.scope(value).and_then(|block| self.depths.get(&block)).copied().unwrap_or(usize::MAX)
    }

    /// The depth just outside the outermost loop that an op can leave.
    fn destination(&self, body: &Body, op: Op) -> Option<usize> {
        let possible_depth = |value: &Value| self.deferred.get(value).copied().unwrap_or(self.depth(body, *value));
        let mut least = body.operands(op).iter().map(possible_depth).max().unwrap_or(0);
        // Outside the instances of a GPU's batch, anything but what sizes are made of would take a launch of its own.
        if !body.types(body.results(op)).iter().all(|ty| ty.is_scalar() && !ty.element().is_float()) {
            let instances = self.frames.iter().rposition(|frame| threads_of_instance(body, frame.owner).is_some());
            least = least.max(instances.map_or(0, |depth| depth + 1));
        }
        if !self.frames.get(least..)?.iter().any(|frame| frame.repeats) {
            return None;
        }
        let mobility = mobility(body, op)?;
        if !body.blocks(op).is_empty() {
            least = body.captures(op).into_iter().map(|value| self.depth(body, value)).fold(least, usize::max);
        }
        let crossed = (least..self.frames.len()).rev().take_while(|&depth| self.frames[depth].lets_out(body, mobility));
        crossed.filter(|&depth| self.frames[depth].repeats).last()
    }

    fn hoist(&self, body: &mut Body, op: Op, depth: usize) {
        let anchor = self.frames[depth].owner;
        // Each entry is an op that has just moved or been copied, and may use what stayed behind.
        let mut moved = vec![op];
        body.move_before(op, anchor);
        while let Some(user) = moved.pop() {
            for position in 0..body.operands(user).len() {
                let operand = body.operands(user)[position];
                if let Some(stayed) = body.definer(operand).filter(|_| self.depth(body, operand) > depth) {
                    let copy = Builder::before(body, user).clone_op(stayed, &mut Mapping::default());
                    body.set_operand(user, position, body.result(copy));
                    moved.push(copy);
                }
            }
        }
    }
}

impl Frame {
    fn lets_out(&self, body: &Body, mobility: Mobility) -> bool {
        match mobility {
            // Another dialect's region may be a world of its own, such as a device.
            _ if !self.repeats && !body.has(self.owner, Traits::REGION_EFFECTS) => false,
            Mobility::Anywhere => true,
            Mobility::OutOfLoops => self.repeats,
            Mobility::OutOfCertainLoops => self.is_certain,
            Mobility::Load(load) => {
                let effects = self.effects.get_or_init(|| Effects::of(body, self.owner));
                // A load that runs in any case fails no more often for running first, unless a check guards it.
                let is_safe = memory::is_in_range(body, load) || (self.is_certain && !effects.may_stop());
                is_safe && !effects.may_write(body, load.buffer(body))
            }
        }
    }
}

fn certainly_runs(body: &Body, op: Op, region: Block) -> bool {
    let is_positive = |count: &terrace_core::Affine| count.as_constant().is_some_and(|count| count > 0);
    body.cast::<For>(op).is_some_and(|op| op.trip_count(body).is_some_and(|count| count > 0))
        || body.cast::<Scan>(op).is_some_and(|op| op.steps(body).iter().all(is_positive))
        || body.cast::<Parallel>(op).is_some_and(|op| op.count(body).iter().all(is_positive))
        || body.cast::<While>(op).is_some_and(|op| op.test(body) == region)
}

fn mobility(body: &Body, op: Op) -> Option<Mobility> {
    if let Some(load) = body.cast::<Load>(op) {
        return Some(Mobility::Load(load));
    }
    if !body.is_speculatable(op) {
        return None;
    }
    if body.has(op, Traits::REGION_EFFECTS) {
        return Some(Mobility::OutOfCertainLoops);
    }
    if !body.results(op).iter().any(|&result| body.ty(result).is_tensor()) {
        return Some(Mobility::Anywhere);
    }
    let is_little =
        is_free_to_read(body, op) || cost::static_work(body, op).is_some_and(|work| work <= MOST_SPECULATED_WORK);
    Some(if is_little { Mobility::OutOfLoops } else { Mobility::OutOfCertainLoops })
}

fn is_free_to_read(body: &Body, op: Op) -> bool {
    (body.is::<Broadcast>(op) || body.is::<Iota>(op))
        && body.ty(body.result(op)).count().is_none_or(|count| count > LARGEST_STORED_BROADCAST)
}
