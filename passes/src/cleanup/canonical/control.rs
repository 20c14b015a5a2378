//! Assertions, branches and the plain loops.

use terrace_core::{Block, Body, Element, Op, OpType, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::graph::{Convert, Extract};
use terrace_dialects::scan::{self, Assert, For, If, Switch, While};
use terrace_dialects::shape::pick;

use crate::cleanup::unroll::has_static_state;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(assert_true);
    patterns.add(constant_if).add(needless_results::<If>);
    patterns.add(constant_switch).add(boolean_switch).add(needless_results::<Switch>);
    patterns.add(loop_without_steps).add(loop_of_one_step).add(unchanging_states::<For>);
    patterns.add(unchanging_states::<While>);
}

/// An assertion that holds does nothing.
fn assert_true(assert: Assert, r: &mut Rewriter) -> Option<Rewritten> {
    r.splat_value(assert.condition(r))?.is_true().then(|| r.replace(assert, []))
}

/// Replaces an op by one run of one of its regions.
fn replace_by_region(op: Op, block: Block, arguments: &[Value], r: &mut Rewriter) -> Rewritten {
    let results = r.inline_block(block, arguments, op);
    r.replace(op, results)
}

/// An `if` on a constant is the branch that it takes.
fn constant_if(branch: If, r: &mut Rewriter) -> Option<Rewritten> {
    let taken = if r.splat_value(branch.condition(r))?.is_true() { branch.then(r) } else { branch.otherwise(r) };
    Some(replace_by_region(branch.op(), taken, &[], r))
}

/// A switch on a constant, or with one case, is the case that it takes.
fn constant_switch(switch: Switch, r: &mut Rewriter) -> Option<Rewritten> {
    let taken = match r.blocks(switch.op()) {
        &[only] => only,
        _ => switch.case(r, r.splat_value(switch.position(r))?.to_i64()),
    };
    Some(replace_by_region(switch.op(), taken, &[], r))
}

/// A switch between two cases on a converted `i1`, which is how JAX writes a conditional, is an `if`.
fn boolean_switch(switch: Switch, r: &mut Rewriter) -> Option<Rewritten> {
    let &[otherwise, then] = r.blocks(switch.op()) else { return None };
    let flag = unconverted_flag(r, switch.position(r))?;
    let condition = if r.ty(flag).is_scalar() { flag } else { Extract::build(r, flag, &[]) };
    Some(r.turn_into(switch, If::state(condition, then, otherwise)))
}

/// The `i1`, or the tensor of rank 0 that holds it, from which a number was converted.
fn unconverted_flag(body: &Body, mut number: Value) -> Option<Value> {
    while body.ty(number).element() != Element::I1 {
        number = match body.producer::<Convert>(number) {
            Some(convert) => convert.operand(body),
            None => Some(body.producer::<Extract>(number)?.input(body)).filter(|&input| body.ty(input).rank() == 0)?,
        };
    }
    Some(number)
}

/// Replaces each channel of an op for which `known` has a value by that value, and removes those that are `unused`.
fn remove_channels(
    op: Op,
    known: impl Fn(&Body, usize) -> Option<Value>,
    unused: impl Fn(&Body, Value) -> bool,
    r: &mut Rewriter,
) -> Option<Rewritten> {
    let mut results = r.results(op).iter().enumerate();
    results.find(|&(position, &result)| unused(r, result) || known(r, position).is_some())?;
    let mut kept = Vec::new();
    for (position, channel) in scan::channels(r, op)?.into_iter().enumerate() {
        match known(r, position) {
            Some(value) => {
                channel.arguments.iter().chain([&channel.result]).for_each(|&old| r.replace_uses(old, value))
            }
            None if unused(r, channel.result) => {}
            None => kept.push(position),
        }
    }
    // The replacements may have changed what the other channels yield.
    let kept = pick(&scan::channels(r, op)?, &kept);
    scan::set_channels(r, op, &kept);
    Some(Rewritten)
}

/// A branch need not give a result that is unused, or that is the same on every path.
fn needless_results<T: OpType>(branch: T, r: &mut Rewriter) -> Option<Rewritten> {
    let op = branch.into();
    let common = |body: &Body, position: usize| {
        let mut yielded = body.blocks(op).iter().map(|&block| body.yielded(block)[position]);
        yielded.next().filter(|&first| yielded.len() > 0 && yielded.all(|other| other == first))
    };
    remove_channels(op, common, |body, result| !body.is_used(result), r)
}

/// A state that each step hands on, or sets to what it started as, is its initial value.
fn unchanging_states<T: OpType>(repeat: T, r: &mut Rewriter) -> Option<Rewritten> {
    let (op, step) = (repeat.into(), *r.blocks(repeat.into()).last()?);
    let leading = r.arguments(step).len() - r.results(op).len();
    let unchanging = |body: &Body, position: usize| {
        let (initial, next) = (body.operands(op)[position], body.yielded(step)[position]);
        (next == initial || next == body.arguments(step)[leading + position]).then_some(initial)
    };
    remove_channels(op, unchanging, |_, _| false, r)
}

/// A loop that takes no step gives its initial state.
fn loop_without_steps(repeat: For, r: &mut Rewriter) -> Option<Rewritten> {
    let bounds = repeat.bounds(r);
    (bounds[0] == bounds[1] || repeat.trip_count(r) == Some(0)).then(|| {
        let initial = repeat.initial(r);
        r.replace(repeat, initial)
    })
}

/// A loop that takes one step is that step.
fn loop_of_one_step(repeat: For, r: &mut Rewriter) -> Option<Rewritten> {
    (repeat.trip_count(r) == Some(1) && has_static_state(r, repeat)).then(|| {
        let lower = repeat.bounds(r)[0].constant();
        let arguments = [vec![r.index(lower)], repeat.initial(r)].concat();
        replace_by_region(repeat.op(), repeat.region(r), &arguments, r)
    })
}
