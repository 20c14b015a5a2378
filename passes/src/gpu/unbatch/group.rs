//! The ops of one block that each instance of a batch runs in one go.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Body, Builder, Mapping, Op, Traits, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Contract, Convolution, Function, Predicate, Reduce, Scatter, Update};
use terrace_dialects::ranges::Ranges;
use terrace_dialects::scan::{Assert, For};
use terrace_dialects::structured::{Empty, Resize};
use terrace_dialects::{index, kernel, shape};

use super::cut::{Copier, Cut, Place};
use super::streams;
use crate::cleanup::effects::has_own_effect;
use crate::cost;
use crate::fusion::only_moves;
use crate::gpu::indexing::holds_up_an_instance;
use crate::schedule::nest::delinearize;
use crate::support::only_if;

/// How many ops before and after a group are considered for it. A guard on compile time.
const WINDOW: usize = 4096;

#[derive(Clone)]
pub(super) struct Group {
    /// In the order of their block.
    pub(super) members: Vec<Op>,
    pub(super) cuts: Vec<Cut>,
    /// The ops among the members that must follow them all.
    late: Vec<Op>,
    /// The members that stay where they are as well, for their other users.
    duplicated: FxHashSet<Op>,
}

impl Group {
    pub(super) fn of(op: Op, cuts: Vec<Cut>) -> Self {
        Self { members: vec![op], cuts, late: Vec::new(), duplicated: FxHashSet::default() }
    }

    /// Adds the later ops that take what the members give, as far as they `suit` it.
    pub(super) fn add_users(&mut self, body: &Body, suits: impl Fn(Op, &[Cut]) -> bool) {
        let mut own: FxHashSet<Value> = body.results(self.members[0]).iter().copied().collect();
        let mut late = Vec::new();
        let mut late_values = FxHashSet::<Value>::default();
        let mut may_fail = !is_quiet(body, self.members[0]);
        for op in body.following(self.members[0]).take(WINDOW).filter(|&op| !body.has(op, Traits::TERMINATOR)) {
            let inputs: Vec<_> = body.inputs(op).collect();
            let must_follow = inputs.iter().any(|input| late_values.contains(input));
            let takes_own = inputs.iter().any(|input| own.contains(input));
            if !must_follow && !takes_own && (!may_fail || body.is_speculatable(op) || body.is::<Empty>(op)) {
                continue;
            }
            let through = |cut: &Cut| {
                let seeds = inputs.iter().filter_map(|input| Some((*input, *cut.values.get(input)?)));
                let further = Cut::through(body, op, seeds.collect())?;
                let cuts_whole = |&(user, position): &(Op, usize)| {
                    let operand = body.operands(user)[position];
                    own.contains(&operand) && !cut.values.contains_key(&operand)
                };
                (!further.uses.keys().any(cuts_whole)).then_some(further)
            };
            let may_join = takes_own && !must_follow && can_repeat(body, op);
            let cuts = may_join.then(|| self.cuts.iter().map(through).collect::<Option<Vec<_>>>()).flatten();
            match cuts.filter(|cuts| suits(op, cuts)) {
                Some(cuts) => {
                    self.cuts.iter_mut().zip(cuts).for_each(|(cut, further)| cut.extend(further));
                    self.members.push(op);
                    self.late.append(&mut late);
                    own.extend(body.results(op));
                    may_fail |= !is_quiet(body, op);
                }
                // Nothing may move above an effect that it might rely on.
                None if !is_quiet(body, op) => break,
                None => {
                    late.push(op);
                    late_values.extend(body.results(op));
                }
            }
        }
    }

    /// Adds the ops before `start` that work only for the members, as far as they `suit` it. Those that cost nothing are
    /// added even if others use them too.
    pub(super) fn add_producers(&mut self, body: &Body, start: Op, suits: impl Fn(Op, &[Cut]) -> bool) {
        let mut inside: FxHashSet<Op> = self.members.iter().flat_map(|&op| body.with_nested(op)).collect();
        let mut needed: FxHashSet<Value> = self.members.iter().flat_map(|&op| body.inputs(op)).collect();
        let mut members = Vec::new();
        for op in std::iter::successors(Some(start), |&op| body.previous(op)).take(WINDOW) {
            if inside.contains(&op) {
                members.push(op);
                continue;
            }
            let results = body.results(op);
            let is_tensor_needed = results.iter().any(|result| needed.contains(result) && body.ty(*result).is_tensor());
            if !is_tensor_needed || !is_quiet(body, op) || body.has(op, Traits::CONSTANT) || !can_repeat(body, op) {
                continue;
            }
            let mut users = results.iter().flat_map(|&result| body.users(result));
            let is_private = users.all(|user| inside.contains(&user) && !self.duplicated.contains(&user));
            let is_free = only_moves(body, op) || body.is::<Empty>(op);
            let through = |cut: &Cut| cut.through_producer(body, op, |user| inside.contains(&user));
            let cuts = (is_private || is_free).then(|| self.cuts.iter().map(through).collect()).flatten();
            if let Some(cuts) = cuts.filter(|cuts: &Vec<_>| suits(op, cuts)) {
                self.cuts.iter_mut().zip(cuts).for_each(|(cut, further)| cut.extend(further));
                inside.extend(body.with_nested(op));
                needed.extend(body.inputs(op));
                self.duplicated.extend((!is_private).then_some(op));
                members.push(op);
            }
        }
        let found: FxHashSet<Op> = members.iter().copied().collect();
        self.members.retain(|op| !found.contains(op));
        self.members.extend(members.into_iter().rev());
    }

    /// The results that other ops take.
    fn outputs(&self, body: &Body) -> Vec<Value> {
        let inside: FxHashSet<Op> = self.members.iter().flat_map(|&op| body.with_nested(op)).collect();
        let results = self.members.iter().filter(|op| !self.duplicated.contains(op)).flat_map(|&op| body.results(op));
        results.copied().filter(|&result| body.users(result).any(|user| !inside.contains(&user))).collect()
    }

    /// Whether each tensor that the instances take or give has as many slabs as there are instances. A check of that
    /// among the members would come too late.
    fn has_sizes(&self, body: &mut Body, ranges: &mut Ranges, outputs: &[Value], counts: &[Affine]) -> bool {
        self.cuts.iter().zip(counts).all(|(cut, count)| {
            let taken = cut.uses.iter().map(|(&(op, position), &d)| (body.operands(op)[position], d));
            let mut tensors: Vec<_> = taken.filter(|(value, _)| !cut.values.contains_key(value)).collect();
            tensors.extend(outputs.iter().map(|output| (*output, cut.values[output])));
            // Asking for a size may make ops, whose order must not depend on that of a map.
            tensors.sort_unstable();
            let count = ranges.normalize(body, count);
            tensors.into_iter().all(|(tensor, d)| ranges.size(body, tensor, d) == count)
        })
    }

    /// Replaces the members by a loop over the instances, unless those cannot give all that is needed of them.
    pub(super) fn build(self, body: &mut Body, counts: &[Affine], threads: i64) -> bool {
        let (outputs, last) = (self.outputs(body), self.members[self.members.len() - 1]);
        if !outputs.iter().all(|output| self.cuts.iter().all(|cut| cut.values.contains_key(output))) {
            return false;
        }
        let mut ranges = Ranges::default();
        if !self.has_sizes(body, &mut ranges, &outputs, counts) {
            return false;
        }
        let mut sizes =
            |output: Value| Vec::from_iter((0..body.ty(output).rank()).map(|d| ranges.size(body, output, d)));
        let shapes: Vec<_> = outputs.iter().map(|&output| sizes(output)).collect();
        let b = &mut Builder::before(body, last);
        let comes_too_late = |term: Value| {
            let source = shape::queried(b, term).map_or(term, |(source, _)| source);
            let is_replaced = |op: &Op| self.members.contains(op) && !self.duplicated.contains(op);
            b.definer(source).is_some_and(|op| is_replaced(&op) || self.late.contains(&op))
        };
        if shapes.iter().flatten().chain(counts).flat_map(Affine::terms).any(|term| comes_too_late(term.0)) {
            return false;
        }

        let empty = |(&output, sizes): (&Value, &Vec<Affine>)| Empty::of(b, sizes, b.ty(output).element());
        let initial: Vec<_> = outputs.iter().zip(&shapes).map(empty).collect();
        let count = index::product(b, counts);
        if count.as_constant().is_none() && !self.members.iter().all(|&op| is_quiet(b, op)) {
            // No instance is left to make the assertions. Nothing else of this copy is used.
            let is_empty = index::compare(b, Predicate::Eq, &count, &0.into());
            let mut copies = Mapping::default();
            only_if(b, Some(is_empty), |b| self.members.iter().for_each(|&op| _ = b.clone_op(op, &mut copies)));
        }
        let wholes = For::with(b, [0.into(), count], 1, &initial, |b, instance, wholes| {
            let positions = delinearize(b, &instance.into(), counts);
            let places = Vec::from_iter(self.cuts.iter().zip(positions).map(|(cut, position)| Place { cut, position }));
            let mut copier = Copier::new(&places);
            self.members.iter().for_each(|&op| copier.copy(b, op));
            let fill = |(&output, &whole): (&Value, &Value)| {
                let offsets = copier.offsets(b, output);
                let slab = copier.copies.get(output);
                streams::write_through(b, slab, whole, &offsets)
                    .unwrap_or_else(|| Update::place(b, whole, slab, &offsets))
            };
            outputs.iter().zip(wholes).map(fill).collect()
        });
        let repeat = b.previous(last).expect("the loop stands there");
        b.set_attribute(repeat, kernel::THREADS, threads.into());

        self.late.iter().for_each(|&op| body.move_before(op, last));
        outputs.into_iter().zip(wholes).for_each(|(output, whole)| body.replace_uses(output, whole));
        for &op in self.members.iter().rev() {
            if !body.results(op).iter().any(|&result| body.is_used(result)) {
                body.erase(op);
            }
        }
        true
    }
}

/// Whether an op has no effect but to make tensors.
pub(super) fn is_quiet(body: &Body, op: Op) -> bool {
    body.has_only_effects(op, Traits::ALLOCATES)
}

/// Whether a kernel can run an op once for each instance.
pub(super) fn can_repeat(body: &Body, op: Op) -> bool {
    body.with_nested(op).all(|op| {
        let is_known = matches!(body.info(op).dialect(), "graph" | "scan" | "structured" | "arith");
        let is_instance_loop = super::threads_of_instance(body, op).is_some();
        let is_harmless = !has_own_effect(body, op) || body.is::<Assert>(op);
        is_known && is_harmless && !body.is::<Resize>(op) && !is_instance_loop
    })
}

/// What one instance has of the largest op among those in an op.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    /// The elements of a tensor that is computed.
    pub(super) elements: i64,
    /// The terms of those.
    pub(super) points: i64,
    /// The elements of a tensor that is the same in several instances, each of which needs room for it.
    pub(super) common: i64,
}

impl Extent {
    pub(super) fn of(body: &Body, root: Op, cuts: &[Cut]) -> Self {
        let extent = |op: Op| {
            let is_common = |result: &&Value| !cuts.iter().all(|cut| cut.values.contains_key(result));
            let results = body.results(op).iter().filter(is_common).filter(|_| !only_moves(body, op));
            let common = results.map(|&result| result_elements(body, result, cuts)).max().unwrap_or(0);
            Self { common, ..Self::of_one(body, op, cuts) }
        };
        let extents = body.with_nested(root).map(extent);
        extents.fold(Self::default(), |most, own| Self {
            elements: most.elements.max(own.elements),
            points: most.points.max(own.points),
            common: most.common.max(own.common),
        })
    }

    fn of_one(body: &Body, op: Op, cuts: &[Cut]) -> Self {
        let Some(&result) = body.results(op).first().filter(|_| computes(body, op)) else { return Self::default() };
        let of_operand = |position: usize| {
            slab_elements(body, body.operands(op)[position], cuts.iter().filter_map(|it| it.uses.get(&(op, position))))
        };
        let elements = if body.is::<Update>(op) {
            of_operand(1)
        } else if body.is::<Scatter>(op) {
            of_operand(body.operand_range(op, 2).start)
        } else {
            result_elements(body, result, cuts)
        };
        let points = if holds_up_an_instance(body, op, of_operand) {
            i64::MAX
        } else if let Some(contract) = body.cast::<Contract>(op) {
            let summed = shape::pick(body.ty(contract.lhs(body)).shape(), &contract.lhs_summed(body));
            elements.saturating_mul(cost::elements(body.ty(result).with_shape(summed)))
        } else if body.is::<Convolution>(op) {
            let features = body.ty(result).shape().last().and_then(|size| size.get()).unwrap_or(1);
            elements.saturating_mul(of_operand(1) / features.max(1))
        } else if body.is::<Reduce>(op) || !body.blocks(op).is_empty() && !body.is::<Scatter>(op) {
            body.operands(op).first().map_or(elements, |_| of_operand(0).max(elements))
        } else {
            elements
        };
        Self { elements, points, common: 0 }
    }
}

/// Whether an op does work for each element of a tensor. A choice of one whole tensor or another is mostly made for free.
fn computes(body: &Body, op: Op) -> bool {
    let is_whole_choice = graph::function(body, op) == Some(Function::Select)
        && body.producer::<Broadcast>(body.operands(op)[0]).is_some();
    let is_free = only_moves(body, op) || body.is::<Empty>(op) || body.has(op, Traits::CONSTANT) || is_whole_choice;
    !is_free && !body.has(op, Traits::REGION_EFFECTS)
}

/// The elements that one instance has of a result.
pub(super) fn result_elements(body: &Body, result: Value, cuts: &[Cut]) -> i64 {
    slab_elements(body, result, cuts.iter().filter_map(|cut| cut.values.get(&result)))
}

fn slab_elements<'a>(body: &Body, value: Value, cut: impl Iterator<Item = &'a usize>) -> i64 {
    let (ty, cut) = (body.ty(value), Vec::from_iter(cut.copied()));
    cost::elements(Type::tensor(shape::pick(ty.shape(), &shape::other_dimensions(&cut, ty.rank())), ty.element()))
}
