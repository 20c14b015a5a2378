//! How loops and branches are bufferized. A loop keeps each tensor state in one buffer. It carries only the
//! buffers of the states that grow, since those move.

use terrace_core::{Block, Builder, Context, Op, OpType, Result, Value};
use terrace_dialects::buffer::{self, Alloc, duplicate};
use terrace_dialects::scan::{self, Channel, For, If, Switch, While};
use terrace_dialects::{index, shape, structured};

use super::driver::{Bufferize, Bufferizer, own_buffer};
use super::root;
use crate::support::equal_sizes;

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
    let blocks = b.blocks(op).to_vec();
    let mut homes = Vec::new();
    for state in partition(b, op).0 {
        if let [tested, _] = state.arguments[..] {
            // The body, or the result, still needs what the test was given.
            bufferizer.liveness.extend_through(tested, b.terminator(blocks[0]));
        }
        if let Some(resize) = b.producer::<structured::Resize>(state.yielded[0]).filter(|_| state.grows(b)) {
            bufferizer.liveness.extend_through(resize.input(b), op);
        }
        let home = bufferizer.writable(b, op, state.initial.expect("the state of a loop has a start"));
        homes.push((state, home));
    }
    let (growing, steady): (Vec<_>, Vec<_>) = homes.into_iter().partition(|(state, _)| state.grows(b));
    for (state, first) in &growing {
        carry(op, state, *first, b, bufferizer);
    }
    for (state, home) in &steady {
        state.arguments.iter().for_each(|&argument| bufferizer.assign(b, argument, *home));
    }
    blocks.iter().try_for_each(|&block| bufferizer.block(b, block))?;

    let step = blocks[blocks.len() - 1];
    let end = &mut b.moved_into(step);
    // A resize may free the old buffer, so it comes after everything that reads it.
    let resizes: Vec<_> = growing.iter().map(|(state, _)| take_resize(end, step, state)).collect();
    let moves = steady.iter().map(|(state, home)| (end.yielded(step)[end.position(state.result)], *home)).collect();
    move_all(end, moves);
    resizes.into_iter().for_each(|resize| end.insert(resize));

    let others = partition(b, op).1;
    scan::set_channels(b, op, &others);
    steady.iter().for_each(|(state, home)| bufferizer.assign(b, state.result, *home));
    Ok(())
}

/// Makes a loop carry the buffer of a state that grows, from `first` on.
fn carry(op: Op, state: &Channel, first: Value, b: &mut Builder, bufferizer: &mut Bufferizer) {
    let first = if b.producer::<Alloc>(first).is_some() { first } else { duplicate(b, first) };
    let position = b.position(state.result);
    b.set_operand(op, position, first);
    for &value in state.arguments.iter().chain([&state.result]) {
        let ty = b.ty(value).to_memref();
        b.set_type(value, ty);
        bufferizer.liveness.settle(value, value);
    }
}

/// Gives a state that grows a resize of its own at the end of the step, from a source that no other state disturbs.
fn take_resize(end: &mut Builder, step: Block, state: &Channel) -> Op {
    let (position, terminator) = (end.position(state.result), end.terminator(step));
    let early: buffer::Resize = end.producer(end.yielded(step)[position]).expect("the state grows");
    let (mut source, rows) = (early.source(end), early.rows(end));
    if state.arguments.last() != Some(&source) {
        source = own_buffer(end, source, step, &[]);
    }
    let location = end.location(early.op()).clone();
    let late = end.located(location).create(buffer::Resize::state(source, rows));
    let resized = end.result(late);
    end.set_operand(terminator, position, resized);
    if end.is_dead(early.op()) {
        end.erase(early);
    }
    late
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
    let (common, chosen): (Vec<_>, Vec<_>) = tensors.into_iter().partition(|channel| {
        let first = channel.yielded[0];
        channel.yielded.iter().all(|&other| other == first) && !b.is_defined_in(first, op)
    });
    common.iter().for_each(|channel| bufferizer.assign(b, channel.result, channel.yielded[0]));

    let mut moves: Vec<Vec<(Value, Value)>> = vec![Vec::new(); blocks.len()];
    let mut taken = Vec::new();
    for mut channel in chosen {
        let ty = b.ty(channel.result);
        let inherited = inherited_buffer(op, &channel, &taken, b, bufferizer);
        taken.extend(inherited.map(|buffer| root(b, buffer)));
        let new = || ty.static_shape().map(|shape| Alloc::of(b, &index::constants(&shape), ty.element()));
        if let Some(home) = inherited.or_else(new) {
            moves.iter_mut().zip(&channel.yielded).for_each(|(moves, &source)| moves.push((source, home)));
            bufferizer.assign(b, channel.result, home);
            continue;
        }
        // Only the branch that is taken knows the size, so it yields a buffer.
        for (region, &block) in blocks.iter().enumerate() {
            let taken: Vec<_> = kept.iter().map(|other| other.yielded[region]).collect();
            channel.yielded[region] = own_buffer(&mut b.moved_into(block), channel.yielded[region], block, &taken);
        }
        b.set_type(channel.result, ty.to_memref());
        bufferizer.liveness.settle(channel.result, channel.result);
        kept.push(channel);
    }
    blocks.iter().zip(moves).for_each(|(&block, moves)| move_all(&mut b.moved_into(block), moves));
    scan::set_channels(b, op, &kept);
    Ok(())
}

/// A buffer from before a branch that one of its regions passes on, if the others may give their results in it too.
fn inherited_buffer(
    op: Op,
    channel: &Channel,
    taken: &[Value],
    b: &mut Builder,
    bufferizer: &Bufferizer,
) -> Option<Value> {
    let is_free = |&buffer: &Value| {
        !b.is_defined_in(buffer, op)
            && b.ty(buffer).is_contiguous()
            && !taken.contains(&root(b, buffer))
            && bufferizer.is_free_after(b, op, buffer)
    };
    let buffer = channel.yielded.iter().copied().find(is_free)?;
    let wanted = shape::sizes(b, buffer);
    let mut regions = b.blocks(op).to_vec().into_iter().zip(&channel.yielded);
    let has_size = |(block, &yielded)| {
        let sizes = shape::sizes(&mut b.moved_into(block), yielded);
        equal_sizes(b, &sizes, &wanted)
    };
    regions.all(has_size).then_some(buffer)
}
