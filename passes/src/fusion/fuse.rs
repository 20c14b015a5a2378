//! Turns graph ops into structured ops, computing producers inside their consumers.
//!
//! ```text
//! %d = graph.sub %x, %y                      structured.generate (%i < 8, reduce %j < 64) from(%zero) {
//! %s = graph.reduce %d from %zero       =>     %d = graph.sub (%x[%i, %j], %y[%i, %j])
//!        over [1] combine graph.add            graph.yield %d
//!                                            } combine graph.add
//! ```
//!
//! Ops that only move elements become index expressions in every consumer. An op that computes is fused only if that
//! repeats none of its work: all its uses lead to one structured op in the same block, which needs each element once.
//! It is always legal, once the checks are explicit.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Affine, Body, Builder, Op, Result, Traits, Use, Value};
use terrace_dialects::graph::{
    Contract, Convert, Convolution, Extract, Gather, Insert, Reshape, Slice, Transpose, Update, Yield,
};
use terrace_dialects::shape;
use terrace_dialects::structured::Space;

use super::addressing::index_arithmetic;
use super::formula::{Domain, Formula, Role};
use super::{borders, pairs};
use crate::support::{own_point, region_of, widened_bytes};
use crate::updates::{is_in_loop, overwritten_by};
use crate::{Options, Pass, PassOption};

/// The longest chain of ops in one structured op. A guard on the stack.
const MAX_DEPTH: usize = 96;

pub(crate) static FUSE: Pass =
    Pass::on_functions("fuse", "Turns graph ops into structured ops, fusing producers into consumers", run)
        .with_options(&[PassOption::flag(
            "widen-late",
            false,
            "Whether f16 and bf16 are widened wherever they are read, for tensor cores",
        )]);

fn run(body: &mut Body, options: &Options) -> Result<()> {
    let is_border = |op: Op| options.target().is_gpu && borders::has_elements(body, op);
    let role = |op: Op| Some((op, if is_border(op) { Role::Moves } else { fusible_role(body, op)? }));
    let mut ops: Vec<_> = body.walk().into_iter().rev().filter_map(role).collect();
    let mut pinned = parts_of_updated_tensors(body, &ops);
    pinned.extend(conversions_for_convolutions(body, &ops).into_iter().map(|op| (op, 0)));
    let is_widening = |op: Op| body.is::<Convert>(op) && body.ty(body.operands(op)[0]).element().is_half();
    let is_late = |op: Op| (options.flag("widen-late") && is_widening(op)) || widens_bytes_for_products(body, op);
    ops.iter_mut().filter(|(op, _)| is_late(*op)).for_each(|(_, role)| *role = Role::Moves);
    if options.target().is_gpu {
        let addressing = index_arithmetic(body);
        ops.iter_mut().filter(|(op, _)| addressing.contains(op)).for_each(|(_, role)| *role = Role::Moves);
        pairs::recast(body, &mut ops);
    }
    let inlined = choose_inlined(body, &ops, &pinned);
    // Consumers go first, so a producer that still has uses when its turn comes is one that must be stored.
    for &(op, _) in &ops {
        if body.is_dead(op) {
            body.erase(op);
        } else if !is_view(body, op, &pinned) {
            materialize(&mut Builder::before(body, op), op, &inlined);
        }
    }
    Ok(())
}

fn fusible_role(body: &Body, op: Op) -> Option<Role> {
    Formula::of(body, op).map(|(_, role)| role).filter(|&role| role != Role::Assembles)
}

/// Whether an op only widens the factor of some products, whose kernels read the bytes themselves.
fn widens_bytes_for_products(body: &Body, op: Op) -> bool {
    let is_product = |user: Op| body.is::<Contract>(user) || body.is::<Convolution>(user);
    widened_bytes(body, body.result(op)).is_some() && body.users(body.result(op)).all(is_product)
}

/// Ops that cannot be views. Each can be computed where it is read only if that is by one of so many first fusible ops.
type Pinned = FxHashMap<Op, usize>;

/// The slices and gathers of tensors that are also updated. Reading through one of them after the update, or through a
/// view, would keep the old tensor alive and force the update to copy it whole.
fn parts_of_updated_tensors(body: &Body, fusible: &[(Op, Role)]) -> Pinned {
    let (mut first_updates, mut passed) = (FxHashMap::default(), 0);
    for op in body.walk() {
        passed += usize::from(fusible.iter().nth_back(passed).is_some_and(|&(next, _)| next == op));
        let is_update = body.is::<Update>(op) || body.is::<Insert>(op);
        // Outside loops a copy of the whole is made only once, and may cost less than copies of the parts.
        let overwritten = if is_update || is_in_loop(body, op) { overwritten_by(body, op) } else { &[] };
        for &tensor in overwritten {
            first_updates.entry(tensor).or_insert(passed);
        }
    }
    let takes_part =
        |usage: &&Use| usage.position() == 0 && (body.is::<Slice>(usage.op()) || body.is::<Gather>(usage.op()));
    let parts = |(tensor, passed)| body.uses(tensor).iter().filter(takes_part).map(move |usage| (usage.op(), passed));
    first_updates.into_iter().flat_map(parts).collect()
}

/// The transposes that bring a convolution's channels together. It reads each element many times, and its kernel is slow
/// on windows that are scattered.
fn conversions_for_convolutions(body: &Body, ops: &[(Op, Role)]) -> Vec<Op> {
    let moves = |value: Value| body.definer(value).filter(|&op| fusible_role(body, op) == Some(Role::Moves));
    let scatters =
        |transpose: Transpose| transpose.permutation(body).iter().enumerate().next_back().is_some_and(|(d, &e)| d != e);
    let operands = ops.iter().filter(|(op, _)| body.is::<Convolution>(*op)).flat_map(|&(op, _)| body.operands(op));
    let conversion = |&operand: &Value| {
        let chain = std::iter::successors(moves(operand), |&op| moves(*body.operands(op).first()?));
        chain.take(MAX_DEPTH).find(|&op| body.cast(op).is_some_and(scatters))
    };
    operands.filter_map(conversion).collect()
}

/// Whether an op can be left to become a view of a tensor that is stored anyway.
fn is_view(body: &Body, op: Op, pinned: &Pinned) -> bool {
    let moves = |op: &Op| fusible_role(body, *op) == Some(Role::Moves) && !pinned.contains_key(op);
    let mut chain = std::iter::successors(Some(op), |&op| body.definer(*body.operands(op).first()?))
        .take(MAX_DEPTH)
        .take_while(moves);
    moves(&op) && chain.all(|op| body.is::<Slice>(op) || body.is::<Reshape>(op))
}

/// Where the elements of a value are needed.
#[derive(Clone, Copy, PartialEq)]
enum Demand {
    /// Once each, by the structured op for `root`, at the index at which the operand `path` is read.
    Once { root: Op, path: Option<Use> },
    /// Repeatedly, in several places or whole.
    Stored,
}

/// The ops whose elements are computed where they are read. `ops` has consumers before producers.
fn choose_inlined(body: &Body, ops: &[(Op, Role)], pinned: &Pinned) -> FxHashSet<Op> {
    let mut evaluations: FxHashMap<Op, (Demand, usize)> = FxHashMap::default();
    let mut inlined = FxHashSet::default();
    // The position of the last structured op that computes an op's elements.
    let mut last_readers: FxHashMap<Op, usize> = FxHashMap::default();
    for (position, &(op, role)) in ops.iter().rev().enumerate().rev() {
        let uses = body.uses(body.result(op));
        let mut demands =
            uses.iter().map(|&usage| operand_demand(body, usage, evaluations.get(&usage.op()).map(|entry| entry.0)));
        let demand = demands.next().filter(|&first| demands.all(|other| other == first)).unwrap_or(Demand::Stored);
        let depth = uses.iter().filter_map(|usage| evaluations.get(&usage.op())).map(|entry| entry.1 + 1).max();
        let last_reader =
            uses.iter().filter_map(|usage| last_readers.get(&usage.op())).fold(position, |a, &b| a.max(b));
        let can_inline = depth < Some(MAX_DEPTH) && pinned.get(&op).is_none_or(|&deadline| last_reader < deadline);
        let is_inlined = match (role, demand) {
            (Role::Moves, _) => can_inline && depth.is_some(),
            (Role::Computes, Demand::Once { root, .. }) => can_inline && body.parent(root) == body.parent(op),
            _ => false,
        };
        last_readers.insert(op, if is_inlined { last_reader } else { position });
        if is_inlined {
            inlined.insert(op);
            evaluations.insert(op, (demand, depth.unwrap_or_default()));
        } else {
            let own = if is_view(body, op, pinned) { Demand::Stored } else { Demand::Once { root: op, path: None } };
            evaluations.insert(op, (own, 0));
        }
    }
    inlined
}

/// What one use asks of a value, given where the user is evaluated.
fn operand_demand(body: &Body, usage: Use, evaluation: Option<Demand>) -> Demand {
    let user = usage.op();
    match (evaluation, body.interface::<Formula>(user)) {
        (Some(same), _) if body.has(user, Traits::ELEMENTWISE) => same,
        (Some(Demand::Once { root, .. }), Some(formula)) if !(formula.rereads)(user, body, usage.position()) => {
            Demand::Once { root, path: Some(usage) }
        }
        _ => Demand::Stored,
    }
}

/// Replaces an op by a structured op.
fn materialize(b: &mut Builder, op: Op, inlined: &FxHashSet<Op>) {
    let formula: Formula = b.interface(op).expect("the op is fusible");
    let domain = (formula.domain)(op, b);
    let region = region_of(b, domain.sizes.len(), |b, index| {
        let mut reader = Reader { inlined, known: FxHashMap::default() };
        (formula.at)(op, b, &own_point(index, &domain.sizes), &mut |b, tensor, index| reader.read(b, tensor, index))
    });
    let combiner = domain.combiner.map(|combiner| {
        b.region(&b.types(&domain.inits).repeat(2), |b, arguments| {
            let combined = combiner.apply(b, arguments);
            Yield::build(b, &combined);
        })
    });
    let Domain { sizes, reduced, ordered, inits, .. } = domain;
    let mut results = b.compute(Space { sizes, reduced, ordered, inits, region, combiner }.generate());
    if b.ty(results[0]) != b.ty(b.result(op)) {
        let sizes = shape::sizes(b, b.result(op));
        results[0] = Reshape::build(b, results[0], &sizes);
    }
    b.replace(op, results);
}

/// Reads elements inside the body of one structured op.
struct Reader<'a> {
    inlined: &'a FxHashSet<Op>,
    known: FxHashMap<Value, Vec<(Vec<Affine>, Value)>>,
}

impl Reader<'_> {
    fn read(&mut self, b: &mut Builder, tensor: Value, index: &[Affine]) -> Value {
        if let Some((_, element)) = self.known.get(&tensor).and_then(|known| known.iter().find(|(at, _)| at == index)) {
            return *element;
        }
        let producer = b.definer(tensor).filter(|op| self.inlined.contains(op));
        let element = match producer.and_then(|op| Some((op, b.interface::<Formula>(op)?))) {
            Some((op, formula)) => {
                let b = &mut b.located(b.location(op).clone());
                let mut at = |b: &mut Builder, index: &[Affine]| {
                    (formula.at)(op, b, index, &mut |b, tensor, index| self.read(b, tensor, index))
                };
                match (formula.role)(op, b) {
                    Some(Role::Reduces) => (formula.domain)(op, b).unrolled(b, index, at)[0],
                    _ => at(b, index)[0],
                }
            }
            None => Extract::build(b, tensor, index),
        };
        self.known.entry(tensor).or_default().push((index.to_vec(), element));
        element
    }
}
