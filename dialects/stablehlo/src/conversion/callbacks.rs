//! The rule for JAX's callbacks, which become calls of the host functions `callback 0`, `callback 1` and so on.

use terrace_core::{Builder, Result, Value};
use terrace_dialects::host;

use super::custom_calls::{all_inputs, has_side_effect, setting};
use crate::ops::CustomCall;

pub(super) fn callback(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let name = format!("callback {}", setting(b, op, "index")?);
    let (arguments, types) = (all_inputs(b, op), b.types(&op.results(b)));
    Ok(match has_side_effect(b, op) {
        true => host::Call::build(b, &arguments, name, &types).results(b),
        false => host::Apply::build(b, &arguments, name, &types).results(b),
    })
}
