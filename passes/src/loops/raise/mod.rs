//! Raises counted `scan.while` loops to `scan.scan`, and finds their sequences and traces.
//!
//! A loop is counted if its test compares a counter with an invariant bound, and the counter cannot wrap on the way.
//! A test may also have two such comparisons, if it is known which fails first. If a short loop starts at one of two
//! neighbouring steps, the earlier moves into a branch before it, so that the count is a constant.
//! A row that is read at a position that follows the step, and is provably in range, comes from a sequence. A state
//! of which each step replaces the next row, until all are replaced, is a trace.
//!
//! ```text
//! scan.while state(%i = 0, %ys = %any) { %i < 9 } do {        scan.scan %t to 9 sequence(%x = %xs backward) trace(...) {
//!   %y = f(graph.slice %xs[8 - %i])                      =>     scan.next emit f(%x)
//!   scan.yield %i + 1, graph.update %ys[%i] with %y           }
//! }
//! ```

mod accesses;
mod counters;
mod linear;

use terrace_core::{Affine, Body, Builder, Result, Type};
use terrace_dialects::index;
use terrace_dialects::scan::{self, Access, Accesses, Editor, Next, Scan, While};

use self::counters::{Count, Counter};
use self::linear::Linear;
use super::rows::prepend;
use super::unroll::is_short_and_small;
use crate::cleanup::holds_one;
use crate::{Options, Pass};

pub(crate) static RAISE_SCANS: Pass =
    Pass::on_functions("raise-scans", "Raises counted while loops to scans with sequences and traces", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for op in body.find::<While>() {
        if body.is_erased(op.op()) || has_growing_state(body, op) {
            continue;
        }
        hoist_from_test(body, op);
        let mut linear = Linear::new(op.op());
        let Some(mut count) = Count::of(body, op, &mut linear) else { continue };
        if let Some(step) = count.optional_step(body, &mut linear)
            && is_short_and_small(body, op.region(body), step.later_steps)
        {
            step.peel(&mut Builder::before(body, op), op);
            count = count.starting_after(body, op, &step);
        }
        let steps = count.build(&mut Builder::before(body, op));
        let scan = make_scan(body, op, &steps);
        replace_counters(body, scan, &steps);
        if steps != 0 {
            linear.enter(scan.parts(body).step, count.symbolic().unwrap_or(steps) - 1);
            accesses::raise_sequences(body, scan, &mut linear);
            accesses::raise_traces(body, scan, &mut linear);
        }
    }
    Ok(())
}

/// The states of a scan keep their shapes.
fn has_growing_state(body: &Body, loop_op: While) -> bool {
    scan::channels(body, loop_op.op()).into_iter().flatten().any(|channel| channel.grows(body))
}

/// Brings the bound out of the test, which runs at least once.
fn hoist_from_test(body: &mut Body, loop_op: While) {
    let test = loop_op.test(body);
    for op in body.op_list(test) {
        let is_invariant = body.operands(op).iter().all(|&operand| body.scope(operand) != Some(test));
        let is_small = body.results(op).iter().all(|&result| holds_one(body.ty(result)));
        if is_invariant && is_small && body.blocks(op).is_empty() && body.is_speculatable(op) {
            body.move_before(op, loop_op.op());
        }
    }
}

/// Turns the loop, where it stands, into a scan with the same states.
fn make_scan(body: &mut Body, loop_op: While, steps: &Affine) -> Scan {
    let (initial, block) = (loop_op.initial(body), loop_op.region(body));
    for op in body.op_list(loop_op.test(body)).into_iter().rev() {
        body.erase(op);
    }
    let states = body.arguments(block).to_vec();
    let step = body.push_argument(block, Type::index());
    body.set_arguments(block, &prepend(step, &states));
    body.mutate(body.terminator(block), Next::state(body.yielded(block), &[], None));
    let (none, plain) = (Accesses::default, Accesses(vec![Access::default(); initial.len()]));
    let scan = Scan::state(&[], &initial, &[], std::slice::from_ref(steps), none(), plain, none(), block);
    body.mutate(loop_op.op(), scan.with_attributes(body.extra_attributes(loop_op.op())));
    body.cast(loop_op.op()).expect("it is now a scan")
}

/// Computes from the step each state that counts, whether or not the test looked at it.
fn replace_counters(body: &mut Body, scan: Scan, steps: &Affine) {
    let mut editor = Editor::open(body, scan);
    let parts = &mut editor.parts;
    let first = body.first(scan.region(body)).expect("a step has a terminator");
    let mut replacements = Vec::new();
    parts.states.retain(|state| {
        let Some(counter) = Counter::of(body, state.initial, state.previous[0], state.next) else { return true };
        let b = &mut Builder::before(body, scan);
        replacements.push((state.previous[0], counter.after(&mut b.moved_before(first), parts.step)));
        if b.is_used(state.result) {
            let steps = index::value(b, steps);
            replacements.push((state.result, counter.after(b, steps)));
        }
        false
    });
    editor.finish_replacing(body, replacements);
}
