//! Decides whether a loop, with those directly inside it, can be a nest.
//!
//! The steps of a loop are independent if any two accesses that may meet, one of them a store, have its position as the same
//! index in some dimension.

use terrace_core::{Affine, Body, Op, Traits, Value};
use terrace_dialects::scan::{Assert, For, If};

use super::InRange;
use super::reductions::Reduction;
use crate::cleanup::effects::{Storage, root};
use crate::support::Access;

pub(super) struct Plan {
    /// The loop, and those that make a box with it, from the outermost.
    pub(super) loops: Vec<For>,
    /// Whether the second of two loops stays a loop, and goes around the nest of the first.
    pub(super) interchanges: bool,
    /// What one point runs: the ops ahead of each inner loop, and then the innermost's own.
    pub(super) ops: Vec<Op>,
    /// The states, which pass through all of the loops.
    pub(super) reductions: Vec<Reduction>,
}

impl Plan {
    pub(super) fn of(body: &Body, repeat: For, in_range: &InRange) -> Option<Self> {
        let (mut loops, mut ops, mut innermost) = (vec![repeat], Vec::new(), repeat);
        while let Some(inner) = sole_inner_loop(body, repeat, innermost) {
            ops.extend(body.ops(innermost.region(body)).take_while(|&op| op != inner.op()));
            loops.push(inner);
            innermost = inner;
        }
        let ahead = ops.len();
        ops.extend(body.ops(innermost.region(body)).filter(|&op| !body.has(op, Traits::TERMINATOR)));
        let reductions = Reduction::of_states(body, innermost)?;
        let is_exact = reductions.iter().all(|reduction| matches!(reduction, Reduction::Exact(_)));
        if !is_exact || !is_straight(body, repeat, &ops, in_range) {
            return None;
        }

        let accesses = Accesses::of(body, repeat, &ops);
        let positions = Vec::from_iter(loops.iter().map(|repeat| repeat.position(body)));
        // A nest is never cancelled, so its work must be bounded by the memory that it touches.
        let inner_positions = ops.iter().filter_map(|&op| Some(body.cast::<For>(op)?.position(body)));
        let is_bounded = positions.iter().copied().chain(inner_positions).all(|it| accesses.any_moves_with(it));
        let conflicts = accesses.conflicts()?;
        let moves_past_store = |op: &Op| conflicts.iter().any(|pair| pair.iter().any(|access| access.op == *op));
        if !is_bounded || ops[..ahead].iter().any(moves_past_store) {
            return None;
        }
        let is_independent = |&position: &Value| conflicts.iter().all(|pair| accesses.separates(pair, position));
        let interchanges = match Vec::from_iter(positions.iter().map(is_independent))[..] {
            ref all if !all.contains(&false) => false,
            [true, false] if reductions.is_empty() && accesses.are_contiguous(positions[0]) => true,
            _ => return None,
        };
        Some(Self { loops, interchanges, ops, reductions })
    }
}

/// The loop that is all of a step, but for loads and arithmetic ahead of it, if its bounds are the same throughout `outermost`.
fn sole_inner_loop(body: &Body, outermost: For, outer: For) -> Option<For> {
    let region = outer.region(body);
    let inner = body.cast::<For>(body.previous(body.terminator(region))?)?;
    let only_reads = |op: Op| body.blocks(op).is_empty() && body.has_only_effects(op, Traits::READS);
    let states = &body.arguments(region)[1..];
    let passes_states = inner.initial(body) == states
        && body.results(inner.op()) == body.yielded(region)
        && states.iter().all(|&state| body.uses(state).len() == 1);
    let is_alone = body.ops(region).take_while(|&op| op != inner.op()).all(only_reads);
    (passes_states && is_alone && has_fixed_range(body, outermost, inner)).then_some(inner)
}

fn has_fixed_range(body: &Body, outermost: For, inner: For) -> bool {
    let bounds = inner.bounds(body);
    let is_fixed = bounds.iter().flat_map(Affine::terms).all(|&(term, _)| !body.is_defined_in(term, outermost.op()));
    is_fixed && inner.step(body) == 1 && inner.trip_count(body) != Some(0)
}

/// Whether all branches can run regardless of their conditions, and all loops are reductions that can run ahead of the rest.
fn is_straight(body: &Body, outermost: For, ops: &[Op], in_range: &InRange) -> bool {
    let mut has_stored = false;
    ops.iter().flat_map(|&op| body.with_nested(op)).all(|op| {
        let around = || body.ancestors(op).skip(1).take_while(|&around| around != outermost.op());
        if let Some(access) = Access::of(body, op) {
            has_stored |= access.writes;
            let is_in_reduction = around().any(|around| body.is::<For>(around) && ops.contains(&around));
            let may_run = in_range.contains(&op) || !around().any(|around| body.is::<If>(around));
            may_run && !(access.writes && is_in_reduction) && !body.is_defined_in(access.buffer, outermost.op())
        } else if let Some(inner) = body.cast::<For>(op) {
            let starts_alike = inner.initial(body).iter().all(|&start| !body.is_defined_in(start, outermost.op()));
            let reduces = Reduction::of_states(body, inner).is_some_and(|states| !states.is_empty());
            ops.contains(&op) && !has_stored && starts_alike && reduces && has_fixed_range(body, outermost, inner)
        } else {
            let is_scalar = body.results(op).iter().all(|&result| body.ty(result).is_scalar());
            let is_harmless = body.is::<If>(op) || body.has(op, Traits::TERMINATOR) || body.is_speculatable(op);
            is_scalar && is_harmless && !body.is::<Assert>(op)
        }
    })
}

/// The loads and stores in some ops, in order.
pub(super) fn accesses_of(body: &Body, ops: &[Op]) -> Vec<Access> {
    ops.iter().flat_map(|&op| body.with_nested(op)).filter_map(|op| Access::of(body, op)).collect()
}

/// The loads and stores of a step of a loop.
pub(super) struct Accesses<'a> {
    body: &'a Body,
    repeat: For,
    pub(super) all: Vec<Access>,
}

impl<'a> Accesses<'a> {
    pub(super) fn of(body: &'a Body, repeat: For, ops: &[Op]) -> Self {
        Self { body, repeat, all: accesses_of(body, ops) }
    }

    /// The pairs that may touch one element, of which at least one is a store. There is no answer if a pair is beyond analysis.
    fn conflicts(&self) -> Option<Vec<[&Access; 2]>> {
        let mut pairs = Vec::new();
        for (count, earlier) in self.all.iter().enumerate() {
            let mut varying = earlier.index.iter().flat_map(|index| self.varying_terms(index));
            if earlier.writes && varying.any(|(term, _)| self.body.definer(term).is_some()) {
                return None;
            }
            for later in self.all[count..].iter().filter(|later| earlier.writes || later.writes) {
                if self.are_disjoint(earlier, later) {
                    continue;
                }
                // A point stores last, so what it reads after a store must be just what it stored.
                if earlier.buffer != later.buffer || (earlier.writes && earlier.index != later.index) {
                    return None;
                }
                pairs.push([earlier, later]);
            }
        }
        Some(pairs)
    }

    /// Whether two accesses touch different elements, whichever steps they are at.
    pub(super) fn are_disjoint(&self, one: &Access, other: &Access) -> bool {
        let body = self.body;
        if one.buffer != other.buffer {
            let roots = [one, other].map(|access| root(body, access.buffer));
            let storage = roots.map(|root| Storage::of(body, root));
            let are_arguments = roots[0] != roots[1] && roots.iter().all(|&root| body.is_argument(root));
            return are_arguments || (storage[0] != storage[1] && !storage.contains(&None));
        }
        one.index.iter().zip(&other.index).any(|(own, its)| {
            let Some(distance) = (own.clone() - its).as_constant() else { return false };
            match self.varying_terms(own)[..] {
                [] => distance != 0,
                [(_, stride)] => distance.checked_rem(stride).is_some_and(|rest| rest != 0),
                _ => false,
            }
        })
    }

    /// Whether two accesses touch different elements at different values of a position.
    fn separates(&self, [one, other]: &[&Access; 2], position: Value) -> bool {
        let follows = |index: &Affine| matches!(self.varying_terms(index)[..], [(term, _)] if term == position);
        one.index.iter().zip(&other.index).any(|(own, its)| own == its && follows(own))
    }

    fn any_moves_with(&self, position: Value) -> bool {
        self.all.iter().any(|access| access.moves_with(position))
    }

    /// Whether each access stays in place along a position, or goes to the next element in memory.
    fn are_contiguous(&self, position: Value) -> bool {
        self.all.iter().all(|access| {
            let mut slopes = access.index.iter().rev().map(|index| index.coefficient(position));
            matches!(slopes.next(), None | Some(0 | 1)) && slopes.all(|slope| slope == 0)
        })
    }

    pub(super) fn varying_terms(&self, index: &Affine) -> Vec<(Value, i64)> {
        index.terms().iter().copied().filter(|&(term, _)| self.body.is_defined_in(term, self.repeat.op())).collect()
    }
}
