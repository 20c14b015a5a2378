//! Marks the loops that `vmap` makes of a `while`: each goes on while any instance does, and a step changes only those.
//!
//! ```text
//! scan.while state(%x) {                        scan.while state(%x, %on = test(%x0)) {
//!   scan.yield any(test(%x))                      scan.yield any(%on)
//! } do(%x) {                              =>    } do(%x, %on) {
//!   scan.yield select(test(%x), f(%x), %x)        %y = select(%on, f(%x), %x)
//! }                                               scan.yield %y, test(%y)
//!                                               } attributes {instances_stop_alone}
//! ```
//!
//! Any group of instances may then stop as soon as none of its own goes on. The test also becomes a state, so that it is
//! made once for each step.

use terrace_core::{Attribute, Body, Builder, Mapping, Op, Result, Value};
use terrace_dialects::graph::{self, Broadcast, Extract, Function, Reduce};
use terrace_dialects::scan::{self, Channel, While};
use terrace_dialects::structured::Nest;

use super::INSTANCES_STOP_ALONE;
use crate::cleanup::number_values;
use crate::{Options, Pass};

pub(crate) static MARK_BATCHED_LOOPS: Pass =
    Pass::on_functions("mark-batched-loops", "Marks the loops in which each instance of a batch stops by itself", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for repeat in body.find::<While>() {
        if let Some((any, repeated)) = batched_test(body, repeat) {
            carry_test(body, repeat, any, &repeated);
            body.set_attribute(repeat.op(), INSTANCES_STOP_ALONE, Attribute::Unit);
        }
    }
    Ok(())
}

/// Whether an op is the reduction that asks whether any instance of a marked loop goes on.
pub(crate) fn is_vote_of_instances(body: &Body, op: Op) -> bool {
    let is_in_test = |repeat: While| {
        body.parent(op) == Some(repeat.test(body)) && body.attribute(repeat.op(), INSTANCES_STOP_ALONE).is_some()
    };
    let is_of_all = |nest: Nest| nest.sizes(body).len() == 1 && nest.reduced(body) == [0];
    let is_reduction = body.is::<Reduce>(op) || body.cast(op).is_some_and(is_of_all);
    is_reduction && body.parent_op(op).and_then(|parent| body.cast(parent)).is_some_and(is_in_test)
}

/// The reduction that asks whether any instance goes on, and the values in the body that say again which ones do.
fn batched_test(body: &Body, repeat: While) -> Option<(Reduce, Vec<Value>)> {
    let (test, step) = (repeat.test(body), repeat.region(body));
    let any = body.producer::<Reduce>(body.producer::<Extract>(body.yielded(test)[0])?.input(body))?;
    let ([goes_on], [init]) = (&any.inputs(body)[..], &any.inits(body)[..]) else { return None };
    let is_any = graph::combining_function(body, any.combiner(body), 0) == Some(Function::Or)
        && body.splat_value(*init).is_some_and(|init| !init.is_true());
    let is_only_a_test = body.ops(test).all(|op| body.is_pure(op) || op == body.terminator(test));
    if !is_any || !is_only_a_test || body.ty(*goes_on).rank() == 0 || body.parent(any.op()) != Some(test) {
        return None;
    }

    let mut leaders = Mapping::default();
    leaders.extend(body.arguments(step), body.arguments(test));
    number_values(body, body.ops(test).chain(body.ops(step)), &mut leaders);
    let guard = |(&next, &previous): (&Value, &Value)| {
        let (Function::Select, &[condition, _, kept]) = graph::application(body, next)? else { return None };
        let condition = body.producer::<Broadcast>(condition).map_or(condition, |spread| spread.input(body));
        (kept == previous && leaders.get(condition) == *goes_on).then_some(condition)
    };
    let repeated = body.yielded(step).iter().zip(body.arguments(step)).map(guard).collect::<Option<_>>()?;
    Some((any, repeated))
}

fn carry_test(body: &mut Body, repeat: While, any: Reduce, repeated: &[Value]) {
    let (test, step, goes_on) = (repeat.test(body), repeat.region(body), any.inputs(body)[0]);
    let ops: Vec<_> = body.ops(test).take_while(|&op| op != any.op()).collect();
    let test_at = |body: &mut Body, place: Op, state: Vec<Value>| {
        let (b, mut mapping) = (&mut Builder::before(body, place), Mapping::default());
        mapping.extend(b.arguments(test), &state);
        ops.iter().for_each(|&op| _ = b.clone_op(op, &mut mapping));
        mapping.get(goes_on)
    };
    let first = test_at(body, repeat.op(), repeat.initial(body));
    let next = test_at(body, body.terminator(step), body.yielded(step).to_vec());

    let mut channels = scan::channels(body, repeat.op()).expect("it is a loop");
    let carried = Channel::new(body, repeat.op(), Some(first), vec![next]);
    let [in_test, in_step] = carried.arguments[..] else { unreachable!("the loop has two regions") };
    channels.push(carried);
    scan::set_channels(body, repeat.op(), &channels);
    body.set_operand(any.op(), 0, in_test);
    for &condition in repeated {
        body.replace_uses_if(condition, in_step, |body, user| body.ancestor_in(user, step).is_some());
    }
    body.erase_dead(&body.nested(repeat.op()));
}
