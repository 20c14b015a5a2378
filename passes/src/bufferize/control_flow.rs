//! How loops and branches are bufferized. A loop keeps each tensor state in one buffer, and carries none.

use terrace_core::{Builder, Context, Op, OpType, Result, Value};
use terrace_dialects::buffer::{self, Alloc};
use terrace_dialects::scan::{self, Channel, For, If, Switch, While};
use terrace_dialects::shape;

use super::driver::{Bufferize, Bufferizer, duplicate, own_buffer};
use super::root;

pub(super) fn register(context: &mut Context) {
    context.attach(For::info(), Bufferize(repetition));
    context.attach(While::info(), Bufferize(repetition));
    context.attach(If::info(), Bufferize(branches));
    context.attach(Switch::info(), Bufferize(branches));
}

/// An op's channels: those that hold tensors, and the others.
fn partition(b: &Builder, op: Op) -> (Vec<Channel>, Vec<Channel>) {
    scan::channels(b, op).unwrap_or_default().into_iter().partition(|channel| b.ty(channel.result).is_tensor())
}

fn repetition(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let (states, blocks) = (partition(b, op).0, b.blocks(op).to_vec());
    let homes: Vec<Value> =
        states.iter().filter_map(|state| state.initial).map(|initial| bufferizer.writable(b, op, initial)).collect();
    for (state, &home) in states.iter().zip(&homes) {
        if let [tested, _] = state.arguments[..] {
            // The body, or the result, still needs what the test was given.
            bufferizer.liveness.extend_through(tested, op);
        }
        state.arguments.iter().for_each(|&argument| bufferizer.assign(b, argument, home));
    }
    blocks.iter().try_for_each(|&block| bufferizer.block(b, block))?;

    let (states, others) = partition(b, op);
    let terminator = b.terminator(blocks[blocks.len() - 1]);
    move_all(
        &mut b.moved_before(terminator),
        states.iter().map(|state| state.yielded[0]).zip(homes.iter().copied()).collect(),
    );
    scan::set_channels(b, op, &others);
    states.iter().zip(homes).for_each(|(state, home)| bufferizer.assign(b, state.result, home));
    Ok(())
}

/// Copies each source to its target as if all at once. A copy waits for those that read what it overwrites, and a
/// temporary breaks each cycle.
fn move_all(b: &mut Builder, mut moves: Vec<(Value, Value)>) {
    moves.retain(|(source, target)| source != target);
    while !moves.is_empty() {
        let reader_of = |target: Value| moves.iter().position(|&(source, _)| root(b, source) == root(b, target));
        match moves.iter().position(|&(_, target)| reader_of(target).is_none()) {
            Some(ready) => {
                let (source, target) = moves.remove(ready);
                buffer::Copy::build(b, source, target);
            }
            None => {
                let blocking = reader_of(moves[0].1).expect("no move is ready");
                moves[blocking].0 = duplicate(b, moves[blocking].0);
            }
        }
    }
}

fn branches(op: Op, b: &mut Builder, bufferizer: &mut Bufferizer) -> Result<()> {
    let blocks = b.blocks(op).to_vec();
    blocks.iter().try_for_each(|&block| bufferizer.block(b, block))?;
    let (tensors, mut kept) = partition(b, op);
    let mut homes = Vec::new();
    for mut channel in tensors {
        let (first, ty) = (channel.yielded[0], b.ty(channel.result));
        let home = if channel.yielded.iter().all(|&other| other == first) && !b.is_defined_in(first, op) {
            first
        } else if ty.is_static() {
            let sizes = shape::sizes(b, first);
            let home = Alloc::of(b, &sizes, ty.element());
            for (&block, &source) in blocks.iter().zip(&channel.yielded) {
                let terminator = b.terminator(block);
                buffer::Copy::build(&mut b.moved_before(terminator), source, home);
            }
            home
        } else {
            // Only the branch that is taken knows the size, so it yields a buffer.
            for (region, &block) in blocks.iter().enumerate() {
                let (terminator, taken) =
                    (b.terminator(block), kept.iter().map(|other| other.yielded[region]).collect::<Vec<_>>());
                channel.yielded[region] =
                    own_buffer(&mut b.moved_before(terminator), channel.yielded[region], block, &taken);
            }
            b.set_type(channel.result, ty.to_memref());
            kept.push(channel.clone());
            channel.result
        };
        homes.push((channel.result, home));
    }
    scan::set_channels(b, op, &kept);
    homes.into_iter().for_each(|(result, home)| bufferizer.assign(b, result, home));
    Ok(())
}
