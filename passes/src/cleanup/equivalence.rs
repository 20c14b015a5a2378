//! Whether two ops compute the same, and a hash that agrees with that.

use std::hash::{Hash, Hasher};
use std::iter::zip;

use rustc_hash::{FxHashMap, FxHasher};
use terrace_core::{Attribute, Block, Body, Mapping, Op, Traits, Value};

/// A number that is the same for equivalent ops.
pub(super) fn fingerprint(body: &Body, op: Op) -> u64 {
    fingerprint_given(body, op, |value| value)
}

/// Extends `leaders`, which takes each value to the first of those that equal it, over the pure ones among `ops`.
pub(crate) fn number_values(body: &Body, ops: impl Iterator<Item = Op>, leaders: &mut Mapping) {
    let mut seen = FxHashMap::default();
    for op in ops.filter(|&op| body.is_pure(op)) {
        let first = *seen.entry(fingerprint_given(body, op, |value| leaders.get(value))).or_insert(op);
        if first != op && ops_match(body, op, first, leaders) {
            leaders.extend(body.results(op), body.results(first));
        }
    }
}

fn fingerprint_given(body: &Body, op: Op, leader: impl Fn(Value) -> Value) -> u64 {
    let mut hasher = FxHasher::default();
    hash_op(body, op, &mut hasher, |value| Some(leader(value)));
    for nested in body.nested(op) {
        hash_op(body, nested, &mut hasher, |value| (!body.is_defined_in(value, op)).then(|| leader(value)));
    }
    hasher.finish()
}

fn hash_op(body: &Body, op: Op, hasher: &mut FxHasher, identity: impl Fn(Value) -> Option<Value>) {
    body.info(op).hash(hasher);
    slots(body, op).for_each(|slot| slot.hash(hasher));
    body.results(op).iter().for_each(|&result| body.ty(result).hash(hasher));
    let mut operands = body.operands(op);
    if body.has(op, Traits::COMMUTATIVE)
        && let [lhs, rhs, rest @ ..] = operands
    {
        let (lhs, rhs) = (identity(*lhs), identity(*rhs));
        (lhs.min(rhs), lhs.max(rhs)).hash(hasher);
        operands = rest;
    }
    operands.iter().for_each(|&operand| identity(operand).hash(hasher));
}

/// Whether two ops are the same but for the order of commutative operands and the names of the values inside them.
pub(super) fn are_equivalent(body: &Body, a: Op, b: Op) -> bool {
    ops_match(body, a, b, &mut Mapping::default())
}

/// `counterparts` takes the values inside `a` to those inside `b`, and any others that are known to be equal to one of them.
fn ops_match(body: &Body, a: Op, b: Op, counterparts: &mut Mapping) -> bool {
    let info = body.info(a);
    let groups = info.operands.len() + info.index_lists.len();
    info == body.info(b)
        && (0..groups).all(|group| body.operand_range(a, group) == body.operand_range(b, group))
        && operands_match(body, a, b, counterparts)
        && types_match(body, body.results(a), body.results(b))
        && slots(body, a).eq(slots(body, b))
        && body.extra_attributes(a) == body.extra_attributes(b)
        && body.blocks(a).len() == body.blocks(b).len()
        && zip(body.blocks(a), body.blocks(b)).all(|(&a, &b)| blocks_match(body, a, b, counterparts))
}

fn operands_match(body: &Body, a: Op, b: Op, counterparts: &Mapping) -> bool {
    let same = |a: &[Value], b: &[Value]| zip(a, b).all(|(&a, &b)| counterparts.get(a) == counterparts.get(b));
    match (body.operands(a), body.operands(b)) {
        (ours, theirs) if same(ours, theirs) => true,
        ([lhs, rhs, rest @ ..], theirs) if body.has(a, Traits::COMMUTATIVE) => {
            same(&[*rhs, *lhs], theirs) && same(rest, &theirs[2..])
        }
        _ => false,
    }
}

fn blocks_match(body: &Body, a: Block, b: Block, counterparts: &mut Mapping) -> bool {
    counterparts.extend(body.arguments(a), body.arguments(b));
    types_match(body, body.arguments(a), body.arguments(b))
        && body.ops(a).count() == body.ops(b).count()
        && zip(body.ops(a), body.ops(b)).all(|(a, b)| {
            counterparts.extend(body.results(a), body.results(b));
            ops_match(body, a, b, counterparts)
        })
}

fn types_match(body: &Body, a: &[Value], b: &[Value]) -> bool {
    a.iter().map(|&value| body.ty(value)).eq(b.iter().map(|&value| body.ty(value)))
}

/// An op's declared attributes, and the numbers of its index lists.
fn slots(body: &Body, op: Op) -> impl Iterator<Item = Option<&Attribute>> {
    let (info, state) = (body.info(op), body.state(op));
    (0..info.attributes.len() + info.index_lists.len()).map(|position| state.slot(position))
}
