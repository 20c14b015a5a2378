//! Computes a buffer in the memory of one that its nest is the last to read.
//!
//! ```text
//! %b = buffer.alloc [64]
//! structured.nest (%i < 64) {              structured.nest (%i < 64) {
//!   %x = buffer.load %a[%i]         =>       %x = buffer.load %a[%i]
//!   buffer.store f(%x), %b[%i] }             buffer.store f(%x), %a[%i] }
//! ```
//!
//! It is legal when the two have the same sizes, the nest reads the old buffer only at the point that it is about to
//! write, and nothing uses the old one afterwards or the new one before. A result also takes over a donated argument
//! that is dead by the time it is first written.

use rustc_hash::FxHashMap;
use terrace_core::{Body, Builder, Result, Value};
use terrace_dialects::buffer::{Alloc, Load, Store};
use terrace_dialects::shape;
use terrace_dialects::structured::Nest;

use super::accesses::{Schedule, accesses, reads_where_written};
use super::is_donated;
use crate::support::equal_sizes;
use crate::{Options, Pass, stages};

pub(crate) static REUSE_BUFFERS: Pass =
    Pass::on_functions("reuse-buffers", "Computes buffers in place of dead inputs and donated arguments", run)
        .takes(&stages::BUFFERS);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let Some(entry) = body.entry() else { return Ok(()) };
    let mut schedules = FxHashMap::default();
    for nest in body.find::<Nest>() {
        let (block, ops) = (body.parent(nest.op()).expect("a nest is in a block"), body.op_list(nest.region(body)));
        let schedule = schedules.entry(block).or_insert_with(|| Schedule::new(body, block));
        let is_local =
            |body: &Body, buffer| body.producer::<Alloc>(buffer).is_some() && body.scope(buffer) == Some(block);
        for store in ops.iter().filter_map(|&op| body.cast::<Store>(op)).collect::<Vec<_>>() {
            let inputs = ops.iter().filter_map(|&op| body.cast::<Load>(op)).map(|load| load.buffer(body));
            let (new, inputs) = (store.buffer(body), inputs.filter(|&old| is_local(body, old)).collect::<Vec<_>>());
            if is_local(body, new) {
                take_over(body, new, &inputs, schedule);
            }
        }
    }

    let donated: Vec<_> =
        body.arguments(entry).iter().copied().filter(|&argument| is_donated(body, argument)).collect();
    for position in (0..body.yielded(entry).len()).filter(|_| !donated.is_empty()) {
        let result = body.yielded(entry)[position];
        if body.producer::<Alloc>(result).is_some() {
            take_over(body, result, &donated, schedules.entry(entry).or_insert_with(|| Schedule::new(body, entry)));
        }
    }
    Ok(())
}

/// Replaces an allocation by the first of `candidates` that can stand for it.
fn take_over(body: &mut Body, new: Value, candidates: &[Value], schedule: &Schedule) {
    let alloc = body.definer(new).expect("the buffer is an allocation");
    for &old in candidates {
        if old != new && body.ty(old) == body.ty(new) && is_free_for(body, old, new, schedule) == Some(true) {
            let b = &mut Builder::before(body, alloc);
            let is_earlier = b.definer(old).is_none_or(|op| schedule.time(b, op) < schedule.time(b, alloc));
            if is_earlier && have_equal_sizes(b, old, new) {
                b.replace(alloc, [old]);
                return;
            }
        }
    }
}

fn have_equal_sizes(b: &mut Builder, one: Value, other: Value) -> bool {
    let (ones, others) = (shape::sizes(b, one), shape::sizes(b, other));
    equal_sizes(b, &ones, &others)
}

/// Whether all that `old` holds has been read by the time that `new` is written in its place.
fn is_free_for(body: &Body, old: Value, new: Value, schedule: &Schedule) -> Option<bool> {
    let own = accesses(body, new)?;
    let first = own.iter().map(|access| schedule.time(body, access.op)).min()?;
    let is_over = accesses(body, old)?.iter().all(|access| {
        let time = schedule.time(body, access.op);
        // In a loop, a later step would read what this one has overwritten.
        let runs_once = || body.parent_op(access.op).is_some_and(|nest| body.parent(nest) == Some(schedule.block));
        time < first || (time == first && runs_once() && reads_where_written(body, access, &own, old))
    });
    Some(is_over)
}
