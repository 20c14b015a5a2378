//! Brings every loop to the one form that reverse mode handles: a scan with a number of steps, no stop and no taps.
//!
//! A loop whose length depends on its data runs once to count its steps. That costs time, but traces can then be
//! allocated once and checkpoints placed evenly. It is the run that counts that has the effects.

use terrace_core::{Affine, Block, Builder, Mapping, Result, Value};
use terrace_dialects::graph::{Concatenate, Reshape};
use terrace_dialects::scan::{self, Access, Channel, For, Scan, State, While};
use terrace_dialects::{index, shape};

use super::effects::{check_repeatable, silence_all};
use crate::loops::{Editor, add_step_counter, read_row, tapped_rows};

/// A scan that runs a copy of a loop's body. `leading` gives the arguments that precede the state.
fn counted_scan(
    b: &mut Builder,
    steps: Affine,
    initial: &[Value],
    block: Block,
    leading: impl FnOnce(&mut Builder, Value) -> Vec<Value>,
) -> Vec<Value> {
    let mut scan = Editor::create(b, steps);
    let previous = scan.add_states(b, initial);
    let inside = &mut scan.inside(b);
    let arguments = [leading(inside, scan.parts.step), previous].concat();
    let next = inside.clone_block(block, &arguments);
    scan.parts.states.iter_mut().zip(next).for_each(|(state, next)| state.next = next);
    scan.finish(b).states.iter().map(|state| state.result).collect()
}

pub(super) fn for_to_scan(op: For, b: &mut Builder) -> bool {
    let (bounds, stride) = (op.bounds(b), op.step(b));
    let distance = index::max(b, &(bounds[1].clone() - &bounds[0] + (stride - 1)), &0.into());
    let steps = index::div(b, &distance, stride);
    let position = |b: &mut Builder, step: Value| vec![index::value(b, &(Affine::from(step) * stride + &bounds[0]))];
    let results = counted_scan(b, steps, &op.initial(b), op.region(b), position);
    b.replace(op, results);
    true
}

pub(super) fn while_to_scan(op: While, b: &mut Builder) -> Result<bool> {
    check_repeatable(b, op.op())?;
    let (counting, zero) = (b.clone_op(op.op(), &mut Mapping::default()), b.index(0));
    let mut channels = scan::channels(b, counting).unwrap_or_default();
    let mut counter = Channel::new(b, counting, Some(zero), vec![zero]);
    let step = b.blocks(counting)[1];
    counter.yielded = vec![index::value(&mut b.moved_into(step), &(Affine::from(counter.arguments[1]) + 1))];
    let steps = counter.result.into();
    channels.push(counter);
    scan::set_channels(b, counting, &channels);
    let results = counted_scan(b, steps, &op.initial(b), op.region(b), |_, _| Vec::new());
    let again = results.first().and_then(|&result| b.definer(result));
    b.replace(op, results);
    silence_all(b, again.as_slice())?;
    Ok(true)
}

/// Gives a scan the number of steps that it takes in place of its stop condition.
pub(super) fn count_steps(scan: Scan, b: &mut Builder) -> Result<bool> {
    let mut parts = scan.parts(b);
    if parts.stop.take().is_none() {
        return Ok(false);
    }
    check_repeatable(b, scan.op())?;
    let counting = b.clone_op(scan.op(), &mut Mapping::default());
    let mut counting = Editor::open(b, b.cast(counting).expect("a copy of a scan is a scan"));
    parts.steps = Some(add_step_counter(b, &mut counting).into());
    counting.parts.traces.clear();
    counting.finish(b);
    scan.set_parts(b, &parts);
    silence_all(b, &[scan.op()])?;
    Ok(true)
}

/// Makes each tap of a sequence a sequence, and the history of a state a row of states that shifts.
pub(super) fn expand_taps(scan: Scan, b: &mut Builder) -> bool {
    let mut editor = Editor::open(b, scan);
    let (sequences, states) = (std::mem::take(&mut editor.parts.sequences), std::mem::take(&mut editor.parts.states));
    let mut accesses =
        sequences.iter().map(|sequence| &sequence.access).chain(states.iter().map(|state| &state.access));
    if accesses.all(|access| access.taps.is_empty()) {
        return false;
    }
    let steps = editor.parts.steps.clone().expect("the steps have been counted");
    let mut replacements = Vec::new();
    for sequence in sequences {
        for (tap, &row) in sequence.rows.iter().enumerate() {
            let rows = tapped_rows(b, &sequence, tap, &steps, false);
            replacements.push((row, editor.add_sequence(b, rows, false)));
        }
    }
    for state in states {
        if state.access.taps.is_empty() {
            editor.parts.states.push(state);
        } else {
            shift_register(b, &mut editor, &state, &mut replacements);
        }
    }
    editor.finish_replacing(b, replacements);
    true
}

fn shift_register(b: &mut Builder, editor: &mut Editor, state: &State, replacements: &mut Vec<(Value, Value)>) {
    let first = editor.parts.states.len();
    for age in 0..state.access.reach_back() {
        let initial = read_row(b, state.initial, age.into());
        editor.add_state(b, initial, Access::default());
    }
    let history = &mut editor.parts.states[first..];
    let newer: Vec<_> = history.iter().skip(1).map(|slot| slot.previous[0]).chain([state.next]).collect();
    history.iter_mut().zip(newer).for_each(|(slot, newer)| slot.next = newer);
    let tapped = state.access.skipped_rows().into_iter().map(|position| history[position as usize].previous[0]);
    replacements.extend(state.previous.iter().copied().zip(tapped));

    let results: Vec<_> = history.iter().map(|slot| slot.result).collect();
    let sizes = shape::sizes(b, state.initial);
    let after = &mut Builder::after(b, editor.scan);
    let rows: Vec<_> = results.into_iter().map(|result| stack_of_one(after, result, &sizes)).collect();
    replacements.push((state.result, Concatenate::build(after, &rows, 0_usize)));
}

fn stack_of_one(b: &mut Builder, row: Value, stack_sizes: &[Affine]) -> Value {
    Reshape::build(b, row, &[&[1.into()], &stack_sizes[1..]].concat())
}
