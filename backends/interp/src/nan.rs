//! Finds the op that first gives a NaN.

use terrace_core::{Datum, Diagnostic, Result, Scalar, Traits};

use crate::Step;

pub(crate) fn refuse(step: &Step) -> Result<()> {
    let (body, op) = (step.body(), step.op());
    // What a loop or branch gives has been looked at inside it, and fresh storage holds anything.
    if body.has(op, Traits::REGION_EFFECTS) || body.has(op, Traits::ALLOCATES) || body.has(op, Traits::CONSTANT) {
        return Ok(());
    }
    let Some(position) = step.results().find_map(|result| floats(result).position(is_nan)) else { return Ok(()) };
    let has_floats = step.operands().any(|operand| floats(operand).next().is_some());
    let is_argument = |&operand: &_| body.definer(operand).is_none() && body.scope(operand) == body.entry();
    let is_public = body.attribute(body.root(), "sym_visibility").is_none_or(|it| it.as_str() == Some("public"));
    let only_moves_nan = has_floats && step.operands().flat_map(floats).all(is_nan);
    if only_moves_nan && !(is_public && body.operands(op).iter().any(is_argument)) {
        return Ok(());
    }
    let error = Diagnostic::new(format!("`{}` gives NaN, first at element {position}", step.name()));
    Err(match step.operands().position(|operand| floats(operand).any(is_nan)) {
        Some(operand) => error.with_note(format!("its operand {operand} holds NaN already")),
        None => error.with_note("none of its operands holds NaN"),
    })
}

fn is_nan(number: Scalar) -> bool {
    number.to_f64().is_nan()
}

fn floats(datum: &Datum) -> impl Iterator<Item = Scalar> {
    let (scalar, tensor) = match datum {
        Datum::Scalar(scalar) => (Some(*scalar), None),
        Datum::Tensor(tensor) => (None, Some(tensor.iter())),
        _ => (None, None),
    };
    scalar.into_iter().chain(tensor.into_iter().flatten()).take_while(|number| number.element().is_float())
}
