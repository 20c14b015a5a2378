//! Wraps the entry in a function that also returns its gradients.

use terrace_core::text::{Separated, SymbolName};
use terrace_core::{Attribute, Module, Result, bail, ensure};
use terrace_dialects::autodiff::{Reverse, is_differentiable};
use terrace_dialects::func::Func;
use terrace_dialects::pairs;
use terrace_dialects::symbols::CONSTRAINTS;

use crate::Signature;
use crate::compile::entry;

/// Adds a function that gives the entry's result, and then its gradient for each argument in `wrt`. Returns the new
/// function's signature.
pub(crate) fn wrap(module: &mut Module, entry: &Signature, wrt: &[usize], checkpoint: bool) -> Result<Signature> {
    let (body, function) = entry::choose(module, Some(entry.name()))?;
    let (location, ty) = (body.location(function.op()).clone(), function.function_type(body));
    let (attributes, constraints) = (function.arg_attrs(body), body.attribute(function.op(), CONSTRAINTS).cloned());
    check(entry, wrt).map_err(|error| error.at(&location))?;

    let mut name = format!("{}_grad", entry.name());
    while module.lookup(&name).is_some() {
        name.push('_');
    }
    let signature = entry.with_gradients(&name, wrt);
    let results = Vec::from_iter(ty.results().iter().copied().chain(wrt.iter().map(|&position| ty.inputs()[position])));
    // The entry of a bundle has its complex arguments as pairs already.
    let has_pairs = |position: usize| entry.arguments()[position].ty() != ty.inputs()[position];
    let mut wrapper = Func::new_body(module.context(), &name, location, ty.inputs(), |b, arguments| {
        let mut results =
            Reverse::build(b, arguments, &[], entry.name(), wrt.to_vec(), checkpoint, &results).results(b);
        for (gradient, &position) in results[1..].iter_mut().zip(wrt).filter(|&(_, &position)| has_pairs(position)) {
            let parts = pairs::unpack(b, *gradient, entry.arguments()[position].ty()).map(|parts| parts.conj(b));
            *gradient = parts.and_then(|parts| pairs::pack(b, parts)).expect("the argument holds pairs");
        }
        results
    });
    Func::of(&wrapper).expect("it is a function").edit_result_attributes(&mut wrapper, |position, attributes| {
        if position > 0 && has_pairs(wrt[position - 1]) {
            attributes.insert(pairs::COMPLEX, Attribute::Unit);
        }
    });
    for (name, inherited) in [("arg_attrs", attributes), (CONSTRAINTS, constraints)] {
        inherited.into_iter().for_each(|attribute| wrapper.set_attribute(wrapper.root(), name, attribute));
    }
    module.bodies_mut().push(wrapper);
    Ok(signature)
}

fn check(entry: &Signature, wrt: &[usize]) -> Result<()> {
    let name = SymbolName(entry.name());
    ensure!(
        matches!(entry.results(), [only] if only.ty().rank() == 0 && is_differentiable(only.ty()) && !only.ty().is_complex()),
        "a gradient needs one floating-point number as the result, but {name} returns ({})",
        Separated(entry.results())
    );
    for (i, &position) in wrt.iter().enumerate() {
        let described = entry.describe_argument(position);
        let Some(argument) = entry.arguments().get(position) else {
            bail!(
                "there is no {described} to differentiate by: {name} takes {}, counted from 0",
                entry.arguments().len()
            );
        };
        ensure!(!wrt[..i].contains(&position), "the gradient for {described} is asked for twice");
        ensure!(is_differentiable(argument.ty()), "{described} is {}, which has no gradient", argument.ty());
    }
    Ok(())
}
