//! Says why a whole array is copied at each step of a loop.

use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::buffer;

use super::accesses::{Access, accesses};
use super::elide_copies::Obstacle;
use super::root;
use crate::cost;

/// Remarks on a copy that `elide-copies` had to leave, if it is costly.
pub(super) fn explain(body: &Body, copy: buffer::Copy, obstacle: Obstacle) {
    let Some(repeat) = body.ancestors(copy.op()).find(|&op| body.has(op, Traits::REPEATS)) else { return };
    let source = copy.source(body);
    let home = root(body, copy.target(body));
    let elements = cost::elements(body.ty(source));
    // Writing a part of an array, or filling it with a constant, is work that the program asks for.
    let is_asked_for = elements < cost::elements(body.ty(home)) || body.producer::<buffer::Constant>(source).is_some();
    if is_asked_for || !cost::is_worth_a_remark(body, copy.op(), elements, 1) {
        return;
    }

    let is_in_branch = body.parent_op(copy.op()) != Some(repeat);
    let reason = match obstacle {
        _ if is_duplicate(body, copy, repeat) => why_duplicated(body, source, repeat),
        Obstacle::SourceIsHeldElsewhere if is_in_branch => {
            "a branch passes it on, into the storage of the branch's result"
        }
        Obstacle::SourceIsHeldElsewhere => "its new value is stored elsewhere, as another array or a row of one",
        Obstacle::TargetIsRead => "its old value is still read while the new value is computed",
        Obstacle::SourceIsWritten => "its new value is also updated further",
        Obstacle::Check => "a check at run time stands between computing its new value and storing it",
        Obstacle::Unknown => "the compiler cannot prove that its new value may be computed in place",
    };
    let ty = body.ty(source).to_tensor();
    body.remark(copy, || format!("a {ty} is copied at each step of a loop: {reason}"));
}

/// Whether a copy fills a buffer of the step for an op that could not take the source itself.
fn is_duplicate(body: &Body, copy: buffer::Copy, repeat: Op) -> bool {
    let home = root(body, copy.target(body));
    let block = body.parent(copy.op()).expect("a copy is in a block");
    // The buffer of a branch's result may have taken the duplicate's place.
    let updates = |it: &Access| it.writes && it.op != copy.op() && body.ancestor_in(it.op, block).is_some();
    let is_updated = || accesses(body, home).is_some_and(|all| all.iter().any(updates));
    body.scope(home) == Some(block) || (body.is_defined_in(home, repeat) && is_updated())
}

/// Why `bufferize` gave an op a copy of its operand.
fn why_duplicated(body: &Body, source: Value, repeat: Op) -> &'static str {
    if !body.ty(source).is_contiguous() {
        return "this op needs its elements side by side, and they are a strided slice";
    }
    let origin = root(body, source);
    let may_change =
        accesses(body, origin).is_none_or(|all| all.iter().any(|it| it.writes && body.is_within(it.op, repeat)));
    if may_change {
        "this op updates it, and its old value is still needed"
    } else {
        "this op updates it, and the next step starts from its old value again"
    }
}
