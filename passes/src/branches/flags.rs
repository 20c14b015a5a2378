//! Sees through the flags by which one branch tells a later one which way it went, as after an early `return`.
//!
//! ```text
//! %done, %value = scan.if %c { yield true, %a } else { yield false, %unset }     %r = scan.if %c { use %a }
//! %r = scan.if %done { use %value }                                          =>
//! ```

use terrace_core::{Body, Op, Patterns, Rewriter, Rewritten, Traits, Use, Value};
use terrace_dialects::graph::{Not, Select};
use terrace_dialects::scan::If;

use super::condition::Condition;
use super::known::known_truth;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(repeated_condition).add(unread_on_other_path);
}

/// What a region of an `if` gives at a position, if that is a constant flag.
fn constant_flags(body: &Body, branch: If, position: usize) -> [Option<bool>; 2] {
    [branch.then(body), branch.otherwise(body)].map(|region| {
        let yielded = body.yielded(region)[position];
        body.splat_value(yielded).filter(|_| body.ty(yielded) == body.ty(branch.condition(body))).map(|it| it.is_true())
    })
}

/// A result that is true on one path and false on the other is the condition, or its negation.
fn repeated_condition(branch: If, r: &mut Rewriter) -> Option<Rewritten> {
    let (result, is_negated) = r.results(branch.op()).iter().enumerate().find_map(|(position, &result)| {
        let [Some(then), Some(otherwise)] = constant_flags(r, branch, position) else { return None };
        (then != otherwise && r.is_used(result)).then_some((result, otherwise))
    })?;
    let condition = branch.condition(r);
    let flag = if is_negated { Not::build(r, condition) } else { condition };
    r.replace_uses(result, flag);
    Some(Rewritten)
}

/// A tensor that one path passes on is the result, if nothing reads the result after the other path.
fn unread_on_other_path(branch: If, r: &mut Rewriter) -> Option<Rewritten> {
    let (op, regions) = (branch.op(), [branch.then(r), branch.otherwise(r)]);
    let is_tensor = |result: &Value| r.ty(*result).is_tensor() && r.is_used(*result);
    let (result, passed) = r.results(op).iter().copied().filter(is_tensor).find_map(|result| {
        let passed = regions.map(|region| r.yielded(region)[r.position(result)]);
        let is_only_path =
            |&path: &usize| !r.is_defined_in(passed[path], op) && is_unread_after(r, branch, 1 - path, result);
        (0..2).find(is_only_path).map(|path| (result, passed[path]))
    })?;
    r.replace_uses(result, passed);
    Some(Rewritten)
}

/// Whether nothing reads a result of an `if` when that has run the region at position `path`.
fn is_unread_after(body: &Body, branch: If, path: usize, result: Value) -> bool {
    let of_results = body.results(branch.op()).iter().enumerate();
    let flags = of_results.filter_map(|(position, &flag)| Some((flag, constant_flags(body, branch, position)[path]?)));
    flags.chain([(branch.condition(body), path == 0)]).any(|(flag, truth)| is_unread_if(body, result, flag, truth))
}

/// Whether nothing reads a value when a flag has some truth.
fn is_unread_if(body: &Body, value: Value, flag: Value, truth: bool) -> bool {
    body.uses(value).iter().all(|&usage| {
        known_truth(body, usage.op(), flag) == Some(!truth)
            || is_side_not_chosen(body, usage, flag, truth)
            || is_passed_on_unread(body, usage, flag, truth)
    })
}

fn is_side_not_chosen(body: &Body, usage: Use, flag: Value, truth: bool) -> bool {
    let Some(select) = body.cast::<Select>(usage.op()) else { return false };
    let (tested, known) = (Condition::of(body, select.condition(body)), Condition::of(body, flag));
    // A select fails unless its sides have one shape.
    tested.zip(known).is_some_and(|(tested, known)| {
        let unchosen = if (tested == known) == truth { 2 } else { 1 };
        tested.flag == known.flag && usage.position() == unchosen && body.ty(select.result(body)).is_static()
    })
}

/// Whether a use yields a value from an outer `if` along with the flag, and the same holds of the results there.
fn is_passed_on_unread(body: &Body, usage: Use, flag: Value, truth: bool) -> bool {
    let is_outer_if = |&owner: &Op| body.is::<If>(owner) && body.has(usage.op(), Traits::TERMINATOR);
    let Some(results) = body.parent_op(usage.op()).filter(is_outer_if).map(|outer| body.results(outer)) else {
        return false;
    };
    let beside = body.operands(usage.op()).iter().position(|&yielded| yielded == flag);
    beside.is_some_and(|position| is_unread_if(body, results[usage.position()], results[position], truth))
}
