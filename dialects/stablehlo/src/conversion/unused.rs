//! Lets an unsupported op pass if nothing needs it.
//!
//! The conversion leaves a stand-in for each such op that has no effect. If there are any, calls are inlined and dead
//! code is removed, and only the stand-ins that remain are refused. Other programs pay nothing for this.
//!
//! ```text
//! %unread = stablehlo.custom_call @lapack_ssyevd_ffi(%x)
//! return %x                                                 =>    return %x
//! ```

use std::sync::Arc;

use terrace_core::op::constraint::ANY;
use terrace_core::{Behavior, Body, Builder, Diagnostic, Module, Op, Refusals, Result, Rewritten, Traits, ops};
use terrace_passes::{Pipeline, builtin_passes, has_own_effect};

use super::custom_calls;
use crate::ops::{self as hlo, CustomCall};

ops! {
    /// Stands for an op that could not be converted. It never outlives the conversion.
    Unsupported("import.unsupported") {
        operands { inputs: many(ANY) }
        attributes { original: Arc<str>, reason: Arc<str> }
        results { results: many(ANY) }
        traits { PURE }
    }
}

impl Behavior for Unsupported {}

/// Whether the refusal of an op can wait: it has no effect, and it may be Terrace that is at fault and not the op.
pub(super) fn can_wait(body: &Body, op: Op) -> bool {
    if let Some(call) = body.cast::<CustomCall>(op) {
        return !has_effect(body, op) && custom_calls::may_be_unsupported(body, call);
    }
    if !body.has(op, Traits::REPEATS) || body.is::<hlo::While>(op) {
        return false;
    }
    // The region works on single elements, and so cannot hold control flow.
    let nested = body.nested(op);
    let is_control_flow = |&inner: &Op| !body.blocks(inner).is_empty();
    nested.iter().any(is_control_flow) && !nested.iter().any(|&inner| has_effect(body, inner))
}

fn has_effect(body: &Body, op: Op) -> bool {
    let Some(call) = body.cast::<CustomCall>(op) else { return has_own_effect(body, op) };
    // A call without results, once its tokens are gone, can only be there for an effect.
    body.results(op).is_empty() || custom_calls::has_side_effect(body, call)
}

/// Replaces an op by a stand-in.
pub(super) fn postpone(op: Op, b: &mut Builder, reason: &Diagnostic) -> Rewritten {
    let (inputs, types) = (b.operands(op).to_vec(), b.types(b.results(op)));
    let stand_in = Unsupported::build(b, &inputs, b.name(op), reason.message(), &types);
    b.replace(op, stand_in.results(b))
}

/// Removes the stand-ins that nothing needs, and refuses the others.
pub(super) fn settle(module: &mut Module, refusals: &mut Refusals) -> Result<()> {
    if module.bodies().iter().all(|body| body.find::<Unsupported>().is_empty()) {
        return Ok(());
    }
    Pipeline::parse("inline,dce", &builtin_passes())?.run(module)?;
    for body in module.bodies() {
        for op in body.find::<Unsupported>() {
            let name = op.original(body);
            refusals.add(&name, body.location(op.op()), format!("cannot lower `{name}`: {}", op.reason(body)));
        }
    }
    Ok(())
}
