//! The rules for sorting, and for finding the greatest elements.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{iota, make, make_all, narrow, unify};
use terrace_dialects::graph::{self, Broadcast, Function, Gather, Predicate, Reduce, Sort, Update};
use terrace_dialects::scan::{Assert, For};
use terrace_dialects::{index, shape};

use super::convert::rules;
use super::custom_calls::{all_inputs, inputs, setting};
use super::elementwise::total_order_key;
use super::reduction::comparator;
use crate::ops::{self as hlo, CustomCall, chlo};

/// Up to this many elements are found sooner one by one than by sorting all.
const FEW: i64 = 32;

rules! {
    hlo::Sort => sort,
    chlo::TopK => |op, b| top_k(b, op.operand(b), (op.k(b) as i64).into()),
}

fn sort(op: hlo::Sort, b: &mut Builder) -> Result<Vec<Value>> {
    let inputs = unify(b, &op.inputs(b))?;
    let dimension = op.dimension(b).unwrap_or(-1).rem_euclid(b.ty(inputs[0]).rank() as i64) as usize;
    let comparator = comparator(b, op.comparator(b), &inputs)?;
    make_all(b, Sort::state(&inputs, dimension, comparator))
}

/// The exact answer is the best approximation. The operands are the inputs, as many initial values, and perhaps `k`.
pub(super) fn approximate_top_k(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let (operands, results) = (all_inputs(b, op), op.results(b));
    let (&[region], true) = (b.blocks(op.op()), !results.is_empty() && operands.len() >= 2 * results.len()) else {
        bail!("there must be a comparator, and an input and an initial value for each result");
    };
    let (inputs, dimension) = (unify(b, &operands[..results.len()])?, setting(b, op, "reduction_dim")? as usize);
    let comparator = comparator(b, region, &inputs)?;
    let sorted = make_all(b, Sort::state(&inputs, dimension, comparator))?;
    // Unless it aggregates, it gives more than `k`.
    let declared = b.ty(results[0]).shape().get(dimension).and_then(|size| size.get());
    let count = match (declared, operands.get(2 * results.len())) {
        (Some(count), _) => count.into(),
        (None, Some(&k)) => positions::read_exactly(b, k, 1)?.remove(0),
        (None, None) => setting(b, op, "top_k")?.into(),
    };
    sorted.into_iter().map(|tensor| narrow(b, tensor, dimension, 0, &count)).collect()
}

pub(super) fn dynamic_top_k(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let [operand, k] = inputs(b, op)?;
    let k = positions::read_exactly(b, k, 1)?.remove(0);
    top_k(b, operand, k)
}

/// A list with one entry replaced.
fn with_entry(list: &[Affine], position: usize, entry: impl Into<Affine>) -> Vec<Affine> {
    let mut list = list.to_vec();
    list[position] = entry.into();
    list
}

fn top_k(b: &mut Builder, operand: Value, k: Affine) -> Result<Vec<Value>> {
    let (sizes, element) = (shape::sizes(b, operand), b.ty(operand).element());
    let Some(length) = sizes.last() else { bail!("the operand has no last dimension") };
    for (lhs, rhs) in [(&k, length), (length, &i64::from(i32::MAX).into())] {
        const MISFIT: &str = "the last size must be at least `k`, and fit in i32";
        match lhs.as_constant().zip(rhs.as_constant()) {
            Some((lhs, rhs)) => ensure!((0..=rhs).contains(&lhs), "{MISFIT}"),
            None => {
                let holds = index::compare(b, Predicate::Le, lhs, rhs);
                Assert::build(b, holds, MISFIT);
            }
        }
    }
    let keys = formula(b, [operand], |[x]| match element {
        Element::I1 => x.convert(Element::U8),
        _ if element.is_float() => total_order_key(x),
        _ => x,
    });
    let last = sizes.len() - 1;
    let all = iota(b, &sizes, last, Element::I32)?;
    let positions = match k.as_constant() {
        Some(k @ 1..=FEW) => select_greatest(b, keys, all, k)?,
        _ => {
            let ranked = Sort::by_first(b, &[keys, all], last, true)[1];
            narrow(b, ranked, last, 0, &k)?
        }
    };
    // The values are read from the operand, since those made from the keys would have no derivative.
    Ok(vec![Gather::along(b, operand, positions, last), positions])
}

/// Takes the position of the first of the greatest keys that remain, `k` times over.
fn select_greatest(b: &mut Builder, keys: Value, positions: Value, k: i64) -> Result<Value> {
    let (sizes, last) = (shape::sizes(b, keys), b.ty(keys).rank() - 1);
    let (least, taken) = (Scalar::lowest(b.ty(keys).element()), Scalar::highest(Element::I32));
    let [least_key, no_position] = [least, taken].map(|scalar| b.constant(scalar));
    let outer = Vec::from_iter(0..last);
    let initial = [positions, make(b, Broadcast::state(no_position, &with_entry(&sizes, last, k), []))?];
    let round = |b: &mut Builder, step: Value, state: &[Value]| {
        let (remaining, [lowest, gone]) = (state[0], [least, taken].map(|scalar| graph::filled_like(b, keys, scalar)));
        let terms = [keys, remaining, lowest, gone];
        let candidates = formula(b, terms, |[key, position, lowest, gone]| key.unless(position.eq(gone), lowest));
        let best = Reduce::with(b, Function::Max, candidates, least_key, vec![last]);
        let terms = [keys, Broadcast::build(b, best, &sizes, outer.clone()), remaining, gone];
        let ties = formula(b, terms, |[key, best, position, gone]| gone.unless(key.eq(best), position));
        let first = Reduce::with(b, Function::Min, ties, no_position, vec![last]);
        let terms = [remaining, Broadcast::build(b, first, &sizes, outer.clone()), gone];
        let remaining = formula(b, terms, |[position, first, gone]| position.unless(position.eq(first), gone));
        let found = graph::Reshape::build(b, first, &with_entry(&sizes, last, 1));
        vec![remaining, Update::place(b, state[1], found, &with_entry(&vec![0.into(); sizes.len()], last, step))]
    };
    Ok(For::with(b, [0.into(), k.into()], 1, &initial, round)[1])
}
