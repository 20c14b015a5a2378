//! Inside a branch its condition is known, so a branch or select on it folds.
//!
//! ```text
//! scan.if %c {                            scan.if %c {
//!   %y = graph.select not %c, %a, %b  =>    use %b
//!   use %y }                              }
//! ```

use terrace_core::{Block, Body, Op, Patterns, Rewriter, Rewritten, Scalar, Value};
use terrace_dialects::graph::Select;
use terrace_dialects::scan::{If, Switch};

use super::condition::Condition;
use crate::cleanup::same_shape;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(repeated_if).add(repeated_select).add(repeated_switch);
}

/// The regions around an op, the innermost first, each with its owner.
fn regions_around(body: &Body, op: Op) -> impl Iterator<Item = (Op, Block)> {
    body.ancestors(op).filter_map(|inner| body.parent_op(inner).zip(body.parent(inner)))
}

/// What all the elements of `value` are where `op` runs, if an `if` around it tells.
pub(super) fn known_truth(body: &Body, op: Op, value: Value) -> Option<bool> {
    regions_around(body, op).find_map(|(owner, region)| {
        let branch = body.cast::<If>(owner)?;
        let (tested, asked) = (Condition::of(body, branch.condition(body))?, Condition::of(body, value)?);
        let holding = if region == branch.then(body) { tested } else { tested.negated() };
        (holding.flag == asked.flag).then_some(holding == asked)
    })
}

/// An `if` on a known condition is one on a constant.
fn repeated_if(branch: If, r: &mut Rewriter) -> Option<Rewritten> {
    let truth = known_truth(r, branch.op(), branch.condition(r))?;
    let constant = r.splat_value(branch.condition(r)).is_none().then(|| r.constant(Scalar::from(truth)))?;
    r.set_operand(branch.op(), 0, constant);
    Some(Rewritten)
}

/// A select on a known condition is what it chooses, if the shapes are certain to agree.
fn repeated_select(select: Select, r: &mut Rewriter) -> Option<Rewritten> {
    let chosen = if known_truth(r, select.op(), select.condition(r))? { select.on_true(r) } else { select.on_false(r) };
    r.operands(select.op()).iter().all(|&other| same_shape(r, chosen, other)).then(|| r.replace(select, [chosen]))
}

/// A switch in a case of one on the same position is a switch on a constant. In the default that holds only if it has
/// no more cases to tell apart.
fn repeated_switch(switch: Switch, r: &mut Rewriter) -> Option<Rewritten> {
    let position = regions_around(r, switch.op()).find_map(|(owner, region)| {
        let cases = r.cast::<Switch>(owner).filter(|outer| outer.position(r) == switch.position(r))?.cases(r);
        let case = cases.iter().position(|&case| case == region)?;
        (case + 1 < cases.len() || switch.cases(r).len() <= cases.len()).then_some(case)
    })?;
    let constant = r.splat_value(switch.position(r)).is_none().then(|| r.index(position as i64))?;
    r.set_operand(switch.op(), 0, constant);
    Some(Rewritten)
}
