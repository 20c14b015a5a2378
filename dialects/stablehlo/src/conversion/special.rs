//! The rules for the special functions.

use terrace_core::{Attribute, Builder, Result, Value, bail};
use terrace_dialects::build::special::apply;

use super::convert::rules;
use super::custom_calls::inputs;
use crate::ops::{CustomCall, chlo};

rules! {
    chlo::Lgamma => |op, b| apply(b, "lgamma", &[op.operand(b)]),
    chlo::Digamma => |op, b| apply(b, "digamma", &[op.operand(b)]),
    chlo::ErfInv => |op, b| apply(b, "erfinv", &[op.operand(b)]),
    chlo::BesselI1e => |op, b| apply(b, "i1e", &[op.operand(b)]),
    chlo::Zeta => |op, b| apply(b, "zeta", &[op.x(b), op.q(b)]),
    chlo::Polygamma => |op, b| apply(b, "polygamma", &[op.n(b), op.x(b)]),
}

/// A function that JAX calls a routine for.
pub(super) fn routine(op: CustomCall, b: &mut Builder, name: &str) -> Result<Vec<Value>> {
    let [operand] = inputs(b, op)?;
    apply(b, name, &[operand]).map(|result| vec![result])
}

/// The function that the call's `backend_config` names.
pub(super) fn named(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let Some(Attribute::String(name)) = b.attribute(op.op(), "backend_config").cloned() else {
        bail!("`backend_config` must be the name of a function");
    };
    let operands = op.inputs(b);
    apply(b, &name, &operands).map(|result| vec![result])
}
