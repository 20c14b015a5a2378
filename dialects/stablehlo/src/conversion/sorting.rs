//! The rules for sorting, and for finding the greatest elements.

use terrace_core::{Affine, Builder, Element, Result, Value, bail, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::ordering::{least_positions, sort_key, total_order_key};
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{make_all, narrow, unify};
use terrace_dialects::graph::{self, Gather, Predicate, Sort};
use terrace_dialects::scan::Assert;
use terrace_dialects::{index, shape};

use super::convert::rules;
use super::custom_calls::{all_inputs, inputs, setting};
use super::reduction::comparator;
use crate::ops::{self as hlo, CustomCall, chlo};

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
    let keys = formula(b, [operand], |[x]| !sort_key(if element.is_float() { total_order_key(x) } else { x }));
    let last = sizes.len() - 1;
    let positions = least_positions(b, keys, last, &k)?;
    // The values are read from the operand, since those made from the keys would have no derivative.
    Ok(vec![Gather::along(b, operand, positions, last), graph::convert(b, positions, Element::I32)])
}
