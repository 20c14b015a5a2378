//! The rules for the special functions, which are computed in `f64` whatever their type.

use terrace_core::{Builder, Context, Element, Result, Value, ensure};
use terrace_dialects::build::formula::{Term, formula};
use terrace_dialects::build::special::gamma::{bessel_i1e, erf_inv, polygamma, zeta};
pub(super) use terrace_dialects::build::special::gamma::{digamma, lgamma};
use terrace_dialects::build::unify;
use terrace_dialects::graph;

use super::convert::rules;
use super::custom_calls::inputs;
use crate::ops::{CustomCall, chlo};

pub(super) fn register(context: &mut Context) {
    rules! { context;
        chlo::Lgamma => |op, b| in_f64(b, op.operand(b), lgamma),
        chlo::Digamma => |op, b| in_f64(b, op.operand(b), digamma),
        chlo::ErfInv => |op, b| {
            let element = b.ty(op.operand(b)).element();
            in_f64(b, op.operand(b), |x| erf_inv(x, element))
        },
        chlo::BesselI1e => |op, b| in_f64(b, op.operand(b), bessel_i1e),
        chlo::Zeta => |op, b| both_in_f64(b, [op.x(b), op.q(b)], zeta),
        chlo::Polygamma => |op, b| both_in_f64(b, [op.n(b), op.x(b)], polygamma),
    }
}

/// A function that JAX calls a routine for.
pub(super) fn routine(op: CustomCall, b: &mut Builder, function: fn(Term) -> Term) -> Result<Vec<Value>> {
    let [operand] = inputs(b, op)?;
    ensure!(b.ty(operand).element().is_float(), "{} does not hold floats", b.ty(operand));
    in_f64(b, operand, function).map(|result| vec![result])
}

fn in_f64(b: &mut Builder, operand: Value, function: impl FnOnce(Term) -> Term) -> Result<Value> {
    Ok(formula(b, [operand], |[x]| function(x.convert(Element::F64)).convert(x.element())))
}

fn both_in_f64(
    b: &mut Builder,
    operands: [Value; 2],
    function: fn(&mut Builder, Value, Value) -> Value,
) -> Result<Value> {
    let operands = unify(b, &operands)?;
    let [first, second] = [0, 1].map(|position| graph::convert(b, operands[position], Element::F64));
    let result = function(b, first, second);
    Ok(graph::convert(b, result, b.ty(operands[0]).element()))
}
