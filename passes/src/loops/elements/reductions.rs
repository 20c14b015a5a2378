//! Recognizes a loop's state as a reduction: each step combines it with terms that do not depend on it.

use rustc_hash::FxHashSet;
use terrace_core::{Body, Element, Op, Traits, Value};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::scan::{For, If};

use crate::rounding::regroups_exactly;

#[derive(Clone, Copy)]
pub(super) enum Reduction {
    /// The order of its terms does not matter. So the term of a step is what the step makes of the function's identity.
    Exact(Function),
    /// This one op takes the state and gives the next, and rounds.
    Ordered(Op),
}

impl Reduction {
    /// The reduction of each of a loop's states, if all are reductions.
    pub(super) fn of_states(body: &Body, repeat: For) -> Option<Vec<Self>> {
        let region = repeat.region(body);
        let states = body.arguments(region)[1..].iter().zip(body.yielded(region));
        let reduction = |(&state, &next): (&Value, &Value)| {
            if body.ty(state).element() == Element::Index || body.uses(next).len() != 1 {
                return None;
            }
            exact(body, repeat, state, next).map(Self::Exact).or_else(|| ordered(body, repeat, state, next))
        };
        states.map(reduction).collect()
    }
}

fn ordered(body: &Body, repeat: For, state: Value, next: Value) -> Option<Reduction> {
    let op = body.definer(next).filter(|&op| body.parent_op(op) == Some(repeat.op()))?;
    let is_alone = body.uses(state).len() == 1 && body.operands(op).contains(&state);
    let has_float_terms = body.operands(op).iter().all(|&operand| body.ty(operand).element().is_float());
    (is_alone && has_float_terms && body.operands(op).len() > 1 && graph::function(body, op).is_some())
        .then_some(Reduction::Ordered(op))
}

/// Follows the state through a step. It may only meet one function, and choices between two of its own versions.
fn exact(body: &Body, repeat: For, state: Value, next: Value) -> Option<Function> {
    let (mut versions, mut found) = (FxHashSet::from_iter([state]), None);
    let mut ops = body.nested(repeat.op());
    ops.retain(|&op| op != body.terminator(repeat.region(body)));
    for op in ops {
        let is_version = Vec::from_iter(body.operands(op).iter().map(|operand| versions.contains(operand)));
        if !is_version.contains(&true) {
            continue;
        }
        if body.has(op, Traits::TERMINATOR) {
            let branch = body.parent_op(op).filter(|&owner| body.is::<If>(owner))?;
            versions.extend(body.results(branch).iter().zip(is_version).filter(|it| it.1).map(|it| *it.0));
            continue;
        }
        let function = match (graph::function(body, op)?, &is_version[..]) {
            (Function::Select, [false, true, true]) => None,
            (Function::Sub, [true, false]) => Some(Function::Add),
            (function, [true, false] | [false, true]) => Some(function),
            _ => return None,
        };
        if function.is_some_and(|function| *found.get_or_insert(function) != function) {
            return None;
        }
        versions.insert(body.result(op));
    }
    let is_chosen_among_versions = |&version: &Value| {
        let regions = body.producer::<If>(version).map_or(&[][..], |branch| body.blocks(branch.op()));
        regions.iter().all(|&region| versions.contains(&body.yielded(region)[body.position(version)]))
    };
    let yields_once = body.yielded(repeat.region(body)).iter().filter(|it| versions.contains(it)).eq([&next]);
    let (function, element) = (found?, body.ty(state).element());
    let is_exact = regroups_exactly(function, element);
    let is_reduction = yields_once && is_exact && versions.iter().all(is_chosen_among_versions);
    function.identity(element).filter(|_| is_reduction).map(|_| function)
}
