//! Requests for derivatives, and control over how they are taken. The `differentiate` pass removes all of these ops.
//!
//! Only floating-point and complex scalars and tensors have derivatives. Wherever an op lists one for each argument or result, it
//! leaves out those of other types.
//!
//! Complex seeds and gradients follow JAX: the gradient of a real `f` by `x + iy` is `∂f/∂x - i ∂f/∂y`, and a seed times
//! the derivative of a holomorphic function is its gradient.

use std::collections::HashSet;

use terrace_core::op::Symbol;
use terrace_core::op::constraint::{ANY, NUMERIC};
use terrace_core::text::{Separated, SymbolName};
use terrace_core::{
    Attribute, Behavior, Body, Context, Datum, Location, Machine, Module, Result, Type, Value, ensure, ops,
};

use crate::effect::{is_observable, token_type};
use crate::func::Func;
use crate::shape::pick;

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("autodiff", "Requests for derivatives");
    context.add_ops(OPS);
}

ops! {
    /// Calls a function, and gives its results and then the gradient for each argument in `wrt`. There is a seed for
    /// each result, unless the only one but tokens is one real number, whose seed is then 1. With `checkpoint`, loops take memory
    /// in the square root of their steps, and run their steps twice.
    Reverse("autodiff.reverse") {
        operands { arguments: many(ANY), seeds: many(ANY) }
        attributes { callee: Symbol, wrt: Vec<usize>, checkpoint: bool }
        results { results: many(ANY) }
        syntax "$callee($arguments) wrt $wrt$( seeds($seeds))?$( checkpoint$checkpoint)?$attrs : $signature"
    }

    /// Calls a function, and gives its results and then how each changes as the arguments in `wrt` move along the
    /// `tangents`.
    Forward("autodiff.forward") {
        operands { arguments: many(ANY), tangents: many(ANY) }
        attributes { callee: Symbol, wrt: Vec<usize> }
        results { results: many(ANY) }
        syntax "$callee($arguments) wrt $wrt tangents($tangents)$attrs : $signature"
    }

    /// Its operand, taken as a constant by every derivative.
    StopGradient("autodiff.stop_gradient") {
        operands { operand: one(NUMERIC) }
        infers { result: one(NUMERIC) }
        traits { PURE, SAME_SHAPE, SAME_TYPES }
        syntax "$operand$attrs : $type(result)"
    }

    /// Calls a pure function whose derivatives are other functions. Each takes the arguments and the results, and then
    /// the tangents of the arguments (`forward`) or the seeds of the results (`reverse`). It returns the others.
    Custom("autodiff.custom") {
        operands { arguments: many(ANY) }
        attributes { callee: Symbol, forward: Option<Symbol>, reverse: Option<Symbol> }
        results { results: many(ANY) }
        traits { PURE, MAY_FAIL }
        syntax "$callee($arguments)$( forward $forward)?$( reverse $reverse)?$attrs : $signature"
    }
}

/// Whether values of a type have derivatives.
pub fn is_differentiable(ty: Type) -> bool {
    (ty.is_scalar() || ty.is_tensor()) && ty.element().is_inexact()
}

fn differentiable(types: &[Type]) -> Vec<Type> {
    types.iter().copied().filter(|&ty| is_differentiable(ty)).collect()
}

fn check_types(what: &str, body: &Body, values: &[Value], needed: &[Type]) -> Result<()> {
    let given = body.types(values);
    ensure!(given == needed, "the {what} must be ({}), not ({})", Separated(needed), Separated(&given));
    Ok(())
}

/// Checks the call in a request. Returns the types of the function's results and of the arguments in `wrt`.
fn check_request(body: &Body, ty: Type, arguments: &[Value], wrt: &[usize]) -> Result<(Vec<Type>, Vec<Type>)> {
    check_types("arguments", body, arguments, ty.inputs())?;
    for (i, &position) in wrt.iter().enumerate() {
        ensure!(position < arguments.len(), "there is no argument {position}");
        ensure!(!wrt[..i].contains(&position), "argument {position} is named twice");
        ensure!(
            is_differentiable(ty.inputs()[position]),
            "argument {position} is {}, which has no derivative",
            ty.inputs()[position]
        );
    }
    Ok((ty.results().to_vec(), pick(ty.inputs(), wrt)))
}

impl Behavior for Reverse {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let (results, wrt) =
            check_request(body, Func::type_in(module, &self.callee(body))?, &self.arguments(body), &self.wrt(body))?;
        let data: Vec<_> = results.iter().copied().filter(|&ty| ty != token_type()).collect();
        let is_one_number =
            matches!(data[..], [only] if only.rank() == 0 && is_differentiable(only) && !only.is_complex());
        if !(is_one_number && self.seeds(body).is_empty()) {
            check_types("seeds", body, &self.seeds(body), &differentiable(&results))?;
        }
        check_types("results", body, &self.results(body), &[results, wrt].concat())
    }
}

impl Behavior for Forward {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let (results, wrt) =
            check_request(body, Func::type_in(module, &self.callee(body))?, &self.arguments(body), &self.wrt(body))?;
        check_types("tangents", body, &self.tangents(body), &wrt)?;
        check_types("results", body, &self.results(body), &[results.clone(), differentiable(&results)].concat())
    }
}

impl Behavior for StopGradient {
    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        Ok(machine.get_all(&[self.operand(body)]))
    }
}

/// Checks that neither a function nor any that it reaches prints, communicates or the like.
fn check_unobservable(module: &Module, function: &str, call: &Location) -> Result<()> {
    let (mut pending, mut seen) = (vec![function], HashSet::new());
    while let Some(name) = pending.pop() {
        let Some(body) = module.lookup(name).filter(|_| seen.insert(name)) else { continue };
        for op in body.walk() {
            if is_observable(body, op) {
                let error =
                    body.error(op, format!("`{}` is an effect, in a function that must be pure", body.name(op)));
                return Err(error.with_label(call, "`autodiff.custom` may drop or repeat this call"));
            }
            // The rules of an inner `autodiff.custom` do not run here.
            pending.extend(body.attribute(op, "callee").and_then(|callee| match callee {
                Attribute::Symbol(callee) => Some(&**callee),
                _ => None,
            }));
        }
    }
    Ok(())
}

impl Behavior for Custom {
    fn verify_symbols(self, body: &Body, module: &Module) -> Result<()> {
        let ty = Func::type_in(module, &self.callee(body))?;
        check_types("arguments", body, &self.arguments(body), ty.inputs())?;
        check_types("results", body, &self.results(body), ty.results())?;
        check_unobservable(module, &self.callee(body), body.location(self.op()))?;
        for (rule, from, to) in
            [(self.forward(body), ty.inputs(), ty.results()), (self.reverse(body), ty.results(), ty.inputs())]
        {
            let Some(rule) = rule else { continue };
            let needed =
                Type::function([ty.inputs(), ty.results(), &differentiable(from)].concat(), differentiable(to));
            ensure!(
                Func::type_in(module, &rule)? == needed,
                "the rule {} must have the type {needed}",
                SymbolName(&rule)
            );
        }
        Ok(())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        machine.call(&self.callee(body), machine.get_all(&self.arguments(body)))
    }
}
