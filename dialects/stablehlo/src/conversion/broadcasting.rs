//! The rule for CHLO's ops that broadcast: it broadcasts the operands, and applies the rule of the plain op.

use terrace_core::op::AttributeValue;
use terrace_core::{Affine, Builder, Context, Op, OpState, Result, Value};
use terrace_dialects::build::broadcast::together;
use terrace_dialects::build::tensors::reshape;
use terrace_dialects::shape;

use super::convert::{Rule, by_rule_of};
use crate::ops::chlo::BROADCASTING_OPS;

pub(super) fn register(context: &mut Context) {
    for info in Vec::from_iter(BROADCASTING_OPS.iter().filter_map(|(name, _)| context.op(name))) {
        context.attach(info, Rule(broadcast_and_apply));
    }
}

fn broadcast_and_apply(op: Op, b: &mut Builder) -> Result<Vec<Value>> {
    let mut operands = b.operands(op).to_vec();
    if let (Some(places), 2) = (Vec::<usize>::from_attribute(b.attribute(op, "broadcast_dimensions")), operands.len()) {
        let rank = b.ty(operands[0]).rank().max(b.ty(operands[1]).rank());
        for operand in &mut operands {
            *operand = placed(b, *operand, &places, rank)?;
        }
    }
    let operands = together(b, &operands)?;

    let plain =
        BROADCASTING_OPS.iter().find(|(name, _)| *name == b.name(op)).and_then(|(_, plain)| b.context().op(plain));
    let result = b.ty(operands[0]).with_element(b.ty(b.result(op)).element());
    let mut state = OpState::new(plain.expect("the plain op is registered")).with_results([result]);
    state.set_all_operands(&operands)?;
    for name in ["comparison_direction", "compare_type"] {
        if let Some(attribute) = b.attribute(op, name) {
            state.set_attribute(name, attribute.clone());
        }
    }
    by_rule_of(b, state)
}

/// A tensor of lower rank with its dimensions at `places`, and sizes of 1 between them.
fn placed(b: &mut Builder, tensor: Value, places: &[usize], rank: usize) -> Result<Value> {
    if b.ty(tensor).rank() == rank {
        return Ok(tensor);
    }
    let mut sizes = vec![Affine::from(1); rank];
    for (&place, size) in places.iter().zip(shape::sizes(b, tensor)) {
        sizes[place] = size;
    }
    reshape(b, tensor, &sizes)
}
