//! Keeps JAX's convention for complex seeds and gradients, which are the conjugates of those that the parts get.

use terrace_core::{Attribute, Body, Builder, Module, Result, Value};
use terrace_dialects::autodiff::{Custom, Reverse};
use terrace_dialects::build::complex::conjugate;
use terrace_dialects::func::{Call, Func};

/// Conjugates the seeds and gradients of each request for reverse mode, and of each custom rule for it.
pub(super) fn conjugate_cotangents(module: &mut Module) -> Result<()> {
    for position in 0..module.bodies().len() {
        let body = &mut module.bodies_mut()[position];
        body.find().into_iter().for_each(|request| conjugate_request(body, request));
        for custom in body.find::<Custom>() {
            if let Some(rule) = conjugated_rule(module, &module.bodies()[position], custom)? {
                let name = Attribute::Symbol(rule.symbol().unwrap_or_default().into());
                module.bodies_mut()[position].set_attribute(custom.op(), "reverse", name);
                module.bodies_mut().push(rule);
            }
        }
    }
    Ok(())
}

fn conjugates(b: &mut Builder, values: &[Value]) -> Vec<Value> {
    values.iter().map(|&value| conjugate(b, value)).collect()
}

fn conjugate_request(body: &mut Body, request: Reverse) {
    let (arguments, seeds, results) = (request.arguments(body), request.seeds(body), request.results(body));
    if !seeds.iter().chain(&results).any(|&value| body.ty(value).is_complex()) {
        return;
    }
    let b = &mut Builder::before(body, request);
    let (callee, wrt, seeds) = (request.callee(b), request.wrt(b), conjugates(b, &seeds));
    let values = results.len() - wrt.len();
    let results =
        Reverse::build(b, &arguments, &seeds, callee, wrt, request.checkpoint(b), &b.types(&results)).results(b);
    let gradients = conjugates(b, &results[values..]);
    b.replace(request, [&results[..values], &gradients].concat());
}

/// A function that calls the reverse rule of an op, and conjugates the seeds before and the gradients after.
fn conjugated_rule(module: &Module, body: &Body, custom: Custom) -> Result<Option<Body>> {
    let values = [custom.arguments(body), custom.results(body)].concat();
    let Some(rule) = custom.reverse(body).filter(|_| values.iter().any(|&value| body.ty(value).is_complex())) else {
        return Ok(None);
    };
    let ty = Func::type_in(module, &rule)?;
    let mut names = (0..).map(|number| format!("{}_conjugated{number}", &*rule));
    let name = names.find(|name| module.lookup(name).is_none()).expect("there is no last name");
    let location = body.location(custom.op()).clone();
    let mut wrapper = Func::new_body(module.context(), &name, location, ty.inputs(), |b, arguments| {
        let (given, seeds) = arguments.split_at(values.len());
        let arguments = [given, &conjugates(b, seeds)].concat();
        let gradients = Call::build(b, &arguments, &*rule, ty.results()).results(b);
        conjugates(b, &gradients)
    });
    wrapper.set_attribute(wrapper.root(), "sym_visibility", "private".into());
    Ok(Some(wrapper))
}
