//! Rewrites the body of an instance for the threads that run it together.
//!
//! Every thread computes every scalar, so all take the same branches. They share out each nest, and the first makes the
//! stores that stand outside nests. A barrier goes between two ops if one may touch what the other writes.

use terrace_core::{Affine, Block, Body, Builder, Op, Result, Traits};
use terrace_dialects::buffer::{Alloc, Store};
use terrace_dialects::index;
use terrace_dialects::kernel::{Barrier, Shared, WARP};
use terrace_dialects::scan::For;
use terrace_dialects::structured::Nest;

use super::reductions::{Work, on_first};
use super::scratch::Scratch;
use super::storage::padded_bytes;
use super::{div_rem, inside};
use crate::cleanup::effects::Storage;
use crate::cost::estimate;
use crate::schedule::axes::is_in_nest;
use crate::schedule::linear::Kernel;
use crate::schedule::nest;
use crate::support::Access;

pub(super) struct Team {
    /// This thread's number, which is the constant zero if it is alone.
    pub(super) thread: Affine,
    pub(super) threads: i64,
    pub(super) reassociate: bool,
}

/// An access since the last barrier.
#[derive(Clone, Copy, PartialEq)]
struct Touch {
    /// It is unknown for a buffer that a loop or branch has passed on.
    storage: Option<Storage>,
    writes: bool,
    is_by_first: bool,
}

impl Touch {
    fn conflicts_with(&self, other: &Self) -> bool {
        let may_overlap = Storage::may_overlap(self.storage, other.storage);
        may_overlap && (self.writes || other.writes) && !(self.is_by_first && other.is_by_first)
    }
}

fn touches(body: &Body, op: Op) -> Vec<Touch> {
    let touch = |buffer, writes, is_by_first| Touch { storage: Storage::of(body, buffer), writes, is_by_first };
    if let Some(nest) = body.cast::<Nest>(op) {
        nest::accesses(body, nest).iter().map(|access| touch(access.buffer, access.writes, false)).collect()
    } else {
        Vec::from_iter(Access::of(body, op).map(|access| touch(access.buffer, access.writes, access.writes)))
    }
}

impl Team {
    /// The instance's own buffers take their part of `shared_bytes` first.
    pub(super) fn share(&self, body: &mut Body, region: Block, mut shared_bytes: i64) -> Result<()> {
        if self.threads > 1 {
            for alloc in body.op_list(region).into_iter().filter(|&op| body.is::<Alloc>(op)).collect::<Vec<_>>() {
                body.mutate(alloc, Shared::state());
                shared_bytes -= padded_bytes(body.ty(body.result(alloc))).unwrap_or_default();
            }
            separate(body, region, Vec::new());
        }
        self.distribute(body, &mut Scratch::new(region, shared_bytes), region)
    }

    fn distribute(&self, body: &mut Body, scratch: &mut Scratch, block: Block) -> Result<()> {
        let ops = body.op_list(block);
        for run in ops.chunk_by(|&one, &next| body.is::<Store>(one) && body.is::<Store>(next)).collect::<Vec<_>>() {
            if let Some(nest) = body.cast::<Nest>(run[0]) {
                let kernel = Kernel::new(body, nest)?.merged(body);
                let b = &mut Builder::before(body, nest);
                self.nest(b, scratch, &Work::new(b, &kernel, self.reassociate));
                b.erase(nest);
            } else if body.is::<Store>(run[0]) && self.threads > 1 {
                let b = &mut Builder::after(body, run[run.len() - 1]);
                on_first(b, &self.thread, |b| run.iter().for_each(|&store| b.insert(store)));
            } else {
                body.blocks(run[0])
                    .to_vec()
                    .into_iter()
                    .try_for_each(|region| self.distribute(body, scratch, region))?;
            }
        }
        Ok(())
    }

    fn nest(&self, b: &mut Builder, scratch: &mut Scratch, work: &Work) {
        let sizes = work.kept_sizes();
        let takes_block = sizes.is_empty() && work.functions.is_some() && work.terms() > 2 * WARP && self.threads > 1;
        let rows = takes_block.then(|| scratch.take(b, &work.row_types(b, self.threads))).flatten();
        let Self { thread, threads, .. } = self;
        if *threads == 1 {
            return work.run_alone(b);
        }
        if work.kernel.outputs.is_empty() {
            let vectors = work.vectors(b, estimate(&sizes) > *threads);
            let count = index::product(b, &vectors.1);
            For::with(b, [thread.clone(), count], *threads, &[], |b, position, _| {
                work.map(b, &vectors, &position.into());
                Vec::new()
            });
        } else if let Some(rows) = rows {
            let sums = work.reduce_share(b, &[], thread, *threads);
            let sums = work.across_block(b, sums, thread, &rows);
            on_first(b, thread, |b| work.finish(b, &[], &sums));
        } else {
            // All threads make the same number of rounds, so that whole warps meet at the shuffles.
            let group = work.group(threads / estimate(&sizes).max(1));
            let (count, (place, lane)) = (index::product(b, &sizes), div_rem(b, thread, group));
            For::with(b, [0.into(), count.clone()], threads / group, &[], |b, first, _| {
                let position = place + first;
                let is_inside = inside(b, &position, &count, threads / group);
                work.reduce(b, &position, is_inside, &lane, group);
                Vec::new()
            });
        }
    }
}

/// Inserts the barriers of a block, given the accesses that may be under way at its start. Returns those at its end.
fn separate(body: &mut Body, block: Block, mut pending: Vec<Touch>) -> Vec<Touch> {
    let barrier = |body: &mut Body, before: Op, pending: &mut Vec<Touch>| {
        Barrier::build(&mut Builder::before(body, before));
        pending.clear();
    };
    for op in body.op_list(block) {
        let (regions, own) = (body.blocks(op).to_vec(), touches(body, op));
        if body.is::<Nest>(op) || regions.is_empty() {
            if own.iter().any(|touch| pending.iter().any(|earlier| earlier.conflicts_with(touch))) {
                barrier(body, op, &mut pending);
            }
            merge(&mut pending, own);
        } else if body.has(op, Traits::REPEATS) {
            // Each region of a loop starts with nothing under way that it could conflict with, whichever ran before it.
            let mut within = Vec::new();
            let outside_nests = body.nested(op).into_iter().filter(|&op| !is_in_nest(body, op));
            merge(&mut within, outside_nests.flat_map(|op| touches(body, op)));
            let conflicts =
                |pending: &[Touch]| within.iter().any(|touch| pending.iter().any(|it| it.conflicts_with(touch)));
            if conflicts(&pending) {
                barrier(body, op, &mut pending);
            }
            for region in regions {
                let mut left = separate(body, region, Vec::new());
                if conflicts(&left) {
                    barrier(body, body.terminator(region), &mut left);
                }
                merge(&mut pending, left);
            }
        } else {
            let before = pending.clone();
            regions.into_iter().for_each(|region| merge(&mut pending, separate(body, region, before.clone())));
        }
    }
    pending
}

fn merge(known: &mut Vec<Touch>, touches: impl IntoIterator<Item = Touch>) {
    for touch in touches {
        if !known.contains(&touch) {
            known.push(touch);
        }
    }
}
