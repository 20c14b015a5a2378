//! Finds the work on all pairs of some points, which a GPU computes again sooner than it stores and loads it.
//!
//! ```text
//! %d = graph.sub %x[%i, %k], %x[%j, %k]             generate (%i, reduce %j) {
//! %r = graph.reduce (%d * %d) over [2]        =>      yield exp(-(%d0 * %d0 + %d1 * %d1 + %d2 * %d2))
//! graph.reduce exp(-%r) over [1]                    } combine graph.add
//! ```

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::graph::{Contract, Reduce};

use super::formula::Role;
use crate::cost;
use crate::rounding::SHORT_CHAIN;

/// The fewest elements that are worth computing twice. An estimate: fewer stay in the cache.
const MIN_ELEMENTS: i64 = 1 << 20;
/// How many times fewer elements they must come from. An estimate: those then stay in the cache.
const MIN_EXPANSION: i64 = 16;
/// The most instructions that an element may take again. An estimate: about as long as storing and loading an `f64`.
const MAX_INSTRUCTIONS: i64 = 160;
/// The most terms of a reduction that keeps their order wherever it is computed.
const ORDERED_TERMS: i64 = 16;
/// The most terms of a product that is computed where it is read. An estimate: a deeper one repays tiles.
const MAX_DEPTH: i64 = 8;

/// What computing the elements of a value takes.
#[derive(Clone, Copy)]
struct Footprint {
    /// The elements in memory that all of them come from.
    stored: i64,
    /// The instructions for one.
    instructions: i64,
}

/// Changes the roles of some fusible ops, which come with their consumers first. A short reduction then counts as any
/// other computation, and pairwise work as if it only moved elements.
pub(super) fn recast(body: &Body, ops: &mut [(Op, Role)]) {
    let mut footprints = FxHashMap::<Value, Footprint>::default();
    // For each value, how many times over its code may repeat that of an op before it.
    let mut unrolled = FxHashMap::<Value, i64>::default();
    for (op, role) in ops.iter_mut().rev() {
        let (op, result) = (*op, body.results(*op)[0]);
        let mut tensors = body.operands(op).to_vec();
        let mut seen = FxHashSet::default();
        tensors.retain(|&operand| body.ty(operand).is_tensor() && seen.insert(operand));
        let in_memory = |&value: &Value| Footprint { stored: cost::elements(body.ty(value)), instructions: 1 };
        let parts =
            Vec::from_iter(tensors.iter().map(|it| footprints.get(it).copied().unwrap_or_else(|| in_memory(it))));
        let stored = parts.iter().fold(0, |sum: i64, part| sum.saturating_add(part.stored));
        let instructions: i64 = parts.iter().map(|part| part.instructions).sum();
        let copies = tensors.iter().filter_map(|tensor| unrolled.get(tensor)).copied().max().unwrap_or(1);
        if *role == Role::Moves {
            unrolled.insert(result, copies);
            footprints.insert(result, Footprint { stored, instructions });
            continue;
        }

        let elements = cost::elements(body.ty(result));
        let is_pairwise = elements >= MIN_ELEMENTS && stored.saturating_mul(MIN_EXPANSION) <= elements;
        let most_terms = match body.is::<Contract>(op) {
            true => MAX_DEPTH,
            false if is_pairwise => SHORT_CHAIN,
            false => ORDERED_TERMS,
        };
        let is_short = |&terms: &i64| (1..=most_terms).contains(&terms) && terms * copies <= SHORT_CHAIN;
        let Some(terms) = terms(body, op).filter(is_short) else { continue };
        unrolled.insert(result, terms * copies);
        let instructions = terms * (instructions + cost::instructions(body, op));
        let stays_in_block = body.users(result).all(|user| body.parent(user) == body.parent(op));
        *role = Role::Computes;
        if is_pairwise && terms <= ORDERED_TERMS && instructions <= MAX_INSTRUCTIONS && stays_in_block {
            *role = Role::Moves;
            footprints.insert(result, Footprint { stored, instructions });
        }
    }
}

/// The terms of each element of an elementwise op, a reduction or a contraction, if their number is static.
fn terms(body: &Body, op: Op) -> Option<i64> {
    let reduced = match (body.cast::<Reduce>(op), body.cast::<Contract>(op)) {
        (Some(reduce), _) if body.results(op).len() == 1 => reduce.dimensions(body),
        (_, Some(contract)) => contract.lhs_summed(body),
        _ => return body.has(op, Traits::ELEMENTWISE).then_some(1),
    };
    let shape = body.ty(body.operands(op)[0]).shape();
    reduced.into_iter().try_fold(1, |terms: i64, d| Some(terms.saturating_mul(shape[d].get()?)))
}
