//! Narrows a loop to the steps at which its checks pass and its clamps do nothing, and takes those out of it.
//!
//! Copies of the loop as it was take the steps before and after, if there may be any.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Block, Body, Builder, Mapping, Op, Value};
use terrace_dialects::graph::{self, Function, Predicate};
use terrace_dialects::index;
use terrace_dialects::scan::{Assert, For, If};

use super::InRange;
use super::assumptions::{Analysis, Assumption, as_index, provided};
use crate::bufferize::resolve;
use crate::support::{Access, all_of, redirect};

/// What becomes of an op in the interior.
enum Edit {
    Erase,
    Inline(Block),
    Redirect(Value, Vec<Affine>),
}

pub(super) fn isolate(body: &mut Body, repeat: For, in_range: &mut InRange) {
    let mut survey =
        Survey { analysis: Analysis::new(body, repeat), assumptions: Vec::new(), edits: Vec::new(), in_range };
    survey.block(repeat.region(survey.analysis.body), false);
    let Survey { assumptions, edits, .. } = survey;

    let converted = &mut FxHashMap::default();
    let steps = interior(&mut Builder::before(body, repeat), repeat, &assumptions, converted);
    narrow(body, repeat, steps);
    for (op, edit) in edits {
        match edit {
            Edit::Erase => body.erase(op),
            Edit::Inline(block) => {
                let results = body.inline_block(block, &[], op);
                Builder::before(body, op).replace(op, results);
            }
            Edit::Redirect(buffer, index) => {
                let b = &mut Builder::before(body, repeat);
                let index = Vec::from_iter(index.iter().map(|position| as_index(b, converted, position)));
                redirect(body, op, buffer, &index);
            }
        }
    }
    body.erase_dead(&body.nested(repeat.op()));
}

struct Survey<'a> {
    analysis: Analysis<'a>,
    assumptions: Vec<Assumption>,
    /// An op comes after those in its regions.
    edits: Vec<(Op, Edit)>,
    in_range: &'a mut InRange,
}

impl<'a> Survey<'a> {
    fn ask<T>(&mut self, question: impl FnOnce(&mut Analysis<'a>, &mut Vec<Assumption>) -> Option<T>) -> Option<T> {
        Some(provided(|list| question(&mut self.analysis, list))?.assume(&mut self.assumptions))
    }

    fn block(&mut self, block: Block, is_conditional: bool) {
        for op in self.analysis.body.op_list(block) {
            let body = &*self.analysis.body;
            let regions = body.blocks(op).to_vec();
            if let Some(access) = Access::of(body, op) {
                self.access(access, is_conditional);
            } else if let Some(condition) = body.cast::<Assert>(op).map(|check| check.condition(body)) {
                let passes = self.ask(|analysis, list| analysis.assume_true(condition, list));
                self.edits.extend(passes.map(|()| (op, Edit::Erase)));
            } else if let Some(condition) = body.cast::<If>(op).map(|branch| branch.condition(body)) {
                match self.ask(|analysis, list| analysis.test(condition, list)) {
                    Some(holds) => {
                        let taken = regions[usize::from(!holds)];
                        self.block(taken, is_conditional);
                        self.edits.push((op, Edit::Inline(taken)));
                    }
                    None => regions.into_iter().for_each(|region| self.block(region, true)),
                }
            } else {
                regions.into_iter().for_each(|region| self.block(region, is_conditional));
            }
        }
    }

    fn access(&mut self, access: Access, is_conditional: bool) {
        let (buffer, index) = resolve(self.analysis.body, access.buffer, access.index);
        if is_conditional
            && !self.in_range.contains(&access.op)
            && self.ask(|analysis, list| analysis.assume_inside(buffer, &index, list)).is_some()
        {
            self.in_range.insert(access.op);
        }
        let simplified = |position: Affine| {
            // A sum of positions and outer values needs no assumption.
            let expanded = index::expand(self.analysis.body, &position);
            if !self.analysis.is_computed(&expanded) {
                return expanded;
            }
            self.ask(|analysis, list| analysis.index(&position, list)).unwrap_or(position)
        };
        let index = index.into_iter().map(simplified).collect();
        self.edits.push((access.op, Edit::Redirect(buffer, index)));
    }
}

/// The range of steps at which all the assumptions hold. It lies within the loop's own, and may be empty.
fn interior(
    b: &mut Builder,
    repeat: For,
    assumptions: &[Assumption],
    converted: &mut FxHashMap<Value, Value>,
) -> [Affine; 2] {
    let (position, bounds) = (repeat.position(b), repeat.bounds(b));
    let (mut first, mut end, mut gate) = (bounds[0].clone(), bounds[1].clone(), None);
    for assumption in assumptions {
        let expression = match assumption {
            Assumption::NotNegative(expression) => expression,
            Assumption::Holds(condition) => {
                gate = all_of(b, [gate, Some(*condition)]);
                continue;
            }
        };
        let slope = expression.coefficient(position);
        let rest = as_index(b, converted, &(expression.clone() - Affine::from(position) * slope));
        // Division rounds toward zero, so its dividend must not be negative.
        if (slope == 0 || slope < -1) && rest.as_constant().is_none_or(|rest| rest < 0) {
            let holds = index::compare(b, Predicate::Le, &0.into(), &rest);
            gate = all_of(b, [gate, Some(holds)]);
        }
        if slope > 0 {
            let deficit = if slope == 1 { rest * -1 } else { index::max(b, &(rest * -1), &0.into()) };
            let least = index::ceil_div(b, &deficit, slope);
            first = index::max(b, &first, &least);
        } else if slope < 0 {
            let most = index::div(b, &rest, -slope);
            end = index::min(b, &end, &(most + 1));
        }
    }
    if first != bounds[0] {
        first = index::min(b, &first, &bounds[1]);
    }
    if end != bounds[1] {
        end = index::max(b, &end, &first);
    }
    if let Some(gate) = gate {
        let operands = [gate, index::value(b, &end), index::value(b, &first)];
        end = graph::apply(b, Function::Select, &operands).into();
    }
    [first, end]
}

/// Gives a loop new bounds, and has copies of it take the other steps.
fn narrow(body: &mut Body, repeat: For, [first, end]: [Affine; 2]) {
    let (op, bounds) = (repeat.op(), repeat.bounds(body));
    if first != bounds[0] {
        let head = Builder::before(body, op).clone_op(op, &mut Mapping::default());
        body.set_index_list(head, 0, &[bounds[0].clone(), first.clone()]);
        let state = body.results(head).to_vec();
        body.set_operands(op, 0, &state);
    }
    if end != bounds[1] {
        let tail = Builder::after(body, op).clone_op(op, &mut Mapping::default());
        body.set_index_list(tail, 0, &[end.clone(), bounds[1].clone()]);
        let state = body.results(op).to_vec();
        for (&old, new) in state.iter().zip(body.results(tail).to_vec()) {
            body.replace_uses(old, new);
        }
        body.set_operands(tail, 0, &state);
    }
    body.set_index_list(op, 0, &[first, end]);
}
