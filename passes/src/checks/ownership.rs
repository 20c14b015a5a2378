//! Makes sure that a function writes only memory of its own, and uses it only while it lasts.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Builder, Op, Result, Traits, Value};
use terrace_dialects::buffer::{Alloc, Constant, Copy, Dim, Store, duplicate};
use terrace_dialects::scan::{self, Scan};
use terrace_dialects::shape::first_working_op;

/// Gives private copies to the arguments that may be written, and to results that are not buffers of their own.
/// Refuses writes to constants, and buffers that outlive the step of a loop that allocates them.
pub(super) fn enforce(body: &mut Body, ops: &[Op]) -> Result<()> {
    let (mut seen, mut written_arguments) = (FxHashSet::default(), Vec::new());
    for &op in ops {
        if body.has(op, Traits::REPEATS) {
            refuse_carried_allocations(body, op)?;
        }
        let Some(target) = written(body, op) else { continue };
        for origin in origins(body, target, &mut seen, |_| true) {
            if let Some(constant) = body.producer::<Constant>(origin) {
                let error = body.error(op, "this may write to a constant");
                return Err(error.with_label(body.location(constant.op()), "the constant"));
            }
            written_arguments.extend(body.definer(origin).is_none().then_some(origin));
        }
    }

    let entry = body.entry().expect("the function has a body");
    for argument in written_arguments {
        let uses: Vec<_> = body.uses(argument).iter().copied().filter(|usage| !body.is::<Dim>(usage.op())).collect();
        let top = first_working_op(body, entry);
        let private = duplicate(&mut Builder::before(body, top), argument);
        uses.into_iter().for_each(|usage| body.set_operand(usage.op(), usage.position(), private));
    }
    let (terminator, mut returned) = (body.terminator(entry), FxHashSet::default());
    for (position, result) in body.yielded(entry).to_vec().into_iter().enumerate() {
        if body.ty(result).is_memref() && !(body.producer::<Alloc>(result).is_some() && returned.insert(result)) {
            let private = duplicate(&mut Builder::before(body, terminator), result);
            body.set_operand(terminator, position, private);
        }
    }
    Ok(())
}

fn written(body: &Body, op: Op) -> Option<Value> {
    let stored = body.cast::<Store>(op).map(|store| store.buffer(body));
    stored.or_else(|| body.cast::<Copy>(op).map(|copy| copy.target(body)))
}

fn refuse_carried_allocations(body: &Body, op: Op) -> Result<()> {
    let mut seen = FxHashSet::default();
    for &carried in body.blocks(op).iter().flat_map(|&block| body.yielded(block)) {
        if !body.ty(carried).is_memref() {
            continue;
        }
        let local = origins(body, carried, &mut seen, |value| body.is_defined_in(value, op));
        if let Some(alloc) = local.into_iter().find_map(|origin| body.producer::<Alloc>(origin)) {
            let error = body.error(op, "a loop cannot carry a buffer that its body allocates");
            return Err(error.with_label(body.location(alloc.op()), "this lasts only until it runs again"));
        }
    }
    Ok(())
}

/// The storage that a buffer may be a view of, through the values that are `wanted` and were not `seen` before.
fn origins(body: &Body, buffer: Value, seen: &mut FxHashSet<Value>, wanted: impl Fn(Value) -> bool) -> Vec<Value> {
    let (mut pending, mut origins) = (vec![buffer], Vec::new());
    while let Some(value) = pending.pop() {
        if wanted(value) && seen.insert(value) {
            match sources(body, value) {
                Some(sources) => pending.extend(sources),
                None => origins.push(value),
            }
        }
    }
    origins
}

/// The buffers whose memory a view, or a value that flows through a loop or branch, may be.
pub(super) fn sources(body: &Body, buffer: Value) -> Option<Vec<Value>> {
    let op = body.definer(buffer).or_else(|| body.owner(body.scope(buffer)?))?;
    if body.has(op, Traits::VIEW) {
        return Some(vec![body.operands(op)[0]]);
    }
    if let Some(scan) = body.cast::<Scan>(op) {
        let mut states = scan.parts(body).states.into_iter();
        let state = states.find(|state| state.result == buffer || state.previous.contains(&buffer))?;
        return Some(vec![state.initial, state.next]);
    }
    let mut channels = scan::channels(body, op)?.into_iter();
    let channel = channels.find(|channel| channel.result == buffer || channel.arguments.contains(&buffer))?;
    Some(channel.initial.into_iter().chain(channel.yielded).collect())
}
