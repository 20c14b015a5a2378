//! The derivatives of branches, and the forward derivatives of the plain loops.
//!
//! The reverse of a branch is a branch on the same condition, in which each arm computes its values again. So only the
//! arm that was taken runs, and what another would have given, such as NaN, cannot leak in.

use terrace_core::{Block, Body, Builder, Context, Mapping, Op, OpState, OpType, Result};
use terrace_dialects::scan::{self, Channel, For, If, Switch, While, Yield};

use super::exposure::{self, Originals};
use super::sweep::missing;
use super::{Derivative, Derivatives, Mode, effects, normalize};

pub(super) fn register(context: &mut Context) {
    context.attach(If::info(), Derivative::new(forward, reverse));
    context.attach(Switch::info(), Derivative::new(forward, reverse));
    let repetition = Derivative::new(forward, missing);
    let counted = repetition
        .with_expansion(|op, b, mode, _| Ok(mode == Mode::Reverse && normalize::for_to_scan(For::wrap(op), b)));
    let tested = repetition
        .with_expansion(|op, b, mode, _| Ok(mode == Mode::Reverse && normalize::while_to_scan(While::wrap(op), b)?));
    context.attach(For::info(), counted);
    context.attach(While::info(), tested);
}

/// Gives each active channel a twin for its tangent.
fn forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (mut channels, blocks) = (scan::channels(b, op).unwrap_or_default(), b.blocks(op).to_vec());
    let is_active = |channel: &&Channel| {
        channel.arguments.iter().chain([&channel.result]).any(|&value| derivatives.is_active(value))
    };
    let active: Vec<_> = channels.iter().filter(is_active).cloned().collect();
    let mut twins = Vec::new();
    for channel in &active {
        let initial = channel.initial.map(|initial| derivatives.get_or_zeros(&mut b.moved_before(op), initial));
        let twin = Channel::new(b, op, initial, channel.yielded.clone());
        for (&argument, &tangent) in channel.arguments.iter().zip(&twin.arguments) {
            derivatives.set(argument, tangent);
        }
        derivatives.set(channel.result, twin.result);
        twins.push(twin);
    }
    blocks.iter().try_for_each(|&block| derivatives.forward_sweep(b, block))?;
    for twin in &mut twins {
        for (yielded, &block) in twin.yielded.iter_mut().rev().zip(blocks.iter().rev()) {
            *yielded = derivatives.get_or_zeros(&mut b.moved_into(block), *yielded);
        }
    }
    channels.extend(twins);
    scan::set_channels(b, op, &channels);
    Ok(())
}

fn reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let captures = derivatives.active_captures(b, op);
    let so_far: Vec<_> = captures.iter().filter_map(|&capture| Some((capture, derivatives.get(capture)?))).collect();
    let cotangents: Vec<_> = b.results(op).iter().map(|&result| derivatives.get(result)).collect();
    let mut state = OpState::new(b.info(op)).with_results(b.types(&captures));
    state.set_all_operands(b.operands(op))?;
    for arm in b.blocks(op).to_vec() {
        let block = b.new_block(&[]);
        let b = &mut b.moved_to_end(block);
        derivatives.scoped(|derivatives| {
            let mut mapping = Mapping::default();
            let ops = derivatives.recompute(b, arm, &mut mapping)?;
            so_far.iter().for_each(|&(capture, cotangent)| derivatives.set(capture, cotangent));
            for (yielded, &cotangent) in mapping.get_all(b.yielded(arm)).into_iter().zip(&cotangents) {
                cotangent.into_iter().for_each(|cotangent| derivatives.accumulate(b, yielded, |_| cotangent));
            }
            derivatives.reverse_sweep(b, &ops)?;
            let totals: Vec<_> = captures.iter().map(|&capture| derivatives.get_or_zeros(b, capture)).collect();
            Yield::build(b, &totals);
            effects::silence_all(b, &ops)?;
            if let Some(repeat) = derivatives.backward_scan {
                reuse_reads(b, repeat, (op, arm), Originals::new(&mapping), &ops);
            }
            Result::<_>::Ok(())
        })?;
        state.push_blocks(&[block]);
    }
    captures.iter().zip(b.compute(state)).for_each(|(&capture, total)| derivatives.set(capture, total));
    Ok(())
}

/// In a loop, lets the copy of an arm take from the branch itself what it would read from the large tensors of a step.
fn reuse_reads(b: &mut Builder, repeat: Op, (branch, arm): (Op, Block), mut originals: Originals, copies: &[Op]) {
    // The copy of an arm has no owner yet, so what it holds is in no op.
    let varies = |body: &Body, value| body.is_defined_in(value, repeat) || !body.is_defined_in(value, body.root());
    for &copy in copies.iter().rev() {
        if b.is_erased(copy) {
            continue;
        }
        exposure::answer_queries_about(b, copy);
        if b.is_dead(copy) {
            b.erase(copy);
        } else if exposure::needs_few_elements(b, copy, varies) {
            for part in b.results(copy).to_vec().into_iter().filter(|&part| b.is_used(part)).collect::<Vec<_>>() {
                if let Some(original) = b.ty(part).is_static().then(|| originals.find_or_add(b, part)).flatten() {
                    let result = exposure::expose(b, branch, arm, original);
                    b.replace_uses(part, result);
                }
            }
            b.erase_dead(&[copy]);
        }
    }
}
