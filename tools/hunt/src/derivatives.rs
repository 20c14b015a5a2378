//! Compares derivatives in both modes with finite differences, along a random direction.

use fastrand::Rng;
use terrace::{Compiler, Interpreter};
use terrace_core::{Attribute, Location, Module, Result, Scalar, Tensor, ensure};
use terrace_dialects::autodiff::{Forward, Reverse, is_differentiable};
use terrace_dialects::func::Func;
use terrace_dialects::shape::pick;

use crate::data::{self, Floats};

const STEP: f64 = 1e-7;

/// How far a derivative may be from a difference, relative to the sizes of the function and of its slope.
const TOLERANCE: f64 = 1e-6;

/// Returns a program that computes the derivatives, for which it adds arguments, and whether the function was smooth
/// enough there to check them.
pub(crate) fn check(
    original: &Module,
    arguments: &mut Vec<Tensor>,
    may_checkpoint: bool,
    rng: &mut Rng,
) -> Result<(Module, bool)> {
    let wrt = Vec::from_iter((0..arguments.len()).filter(|&n| is_differentiable(arguments[n].ty())));
    let direction = |&n: &usize| data::tensor(rng, arguments[n].element(), arguments[n].shape(), Floats::Small);
    let directions = Vec::from_iter(wrt.iter().map(direction));
    let value_at = |step: f64| -> Result<f64> {
        let mut moved = arguments.clone();
        for (&n, direction) in wrt.iter().zip(&directions) {
            let elements = arguments[n].iter().zip(direction.iter());
            let elements = elements.map(|(x, d)| Scalar::float(x.element(), x.to_f64() + step * d.to_f64()));
            moved[n] = Tensor::from_elements(direction.element(), direction.shape(), elements)?;
        }
        Ok(Interpreter::new(original).call("main", &moved)?[0].get(0).to_f64())
    };
    let (before, value, after) = (value_at(-STEP)?, value_at(0.0)?, value_at(STEP)?);
    let (left, right) = ((value - before) / STEP, (after - value) / STEP);
    let (slope, slack) = ((left + right) / 2.0, TOLERANCE * (1.0 + value.abs() + left.abs().min(right.abs())));
    // At a kink or a jump the two sides differ.
    let is_smooth = (left - right).abs() <= slack;

    arguments.extend(directions.iter().cloned());
    let requests = with_requests(original, &wrt, rng.u8(..4) == 0 && may_checkpoint);
    let module = Compiler::default().import(requests.clone())?;
    let interpreted = Interpreter::new(&module).call("main", arguments)?;
    // The whole pipeline rewrites loops before it differentiates them.
    let compiled = Compiler::default().strict_fp(true).cache(None).compile(requests)?.run(arguments)?;
    for (how, results) in [("interpreted", interpreted), ("compiled", compiled)] {
        let terms =
            results[1..].iter().zip(&directions).flat_map(|(gradient, along)| gradient.iter().zip(along.iter()));
        let reverse = terms.map(|(g, d)| g.to_f64() * d.to_f64()).sum();
        for (mode, found) in [("forward", results[0].get(0).to_f64()), ("reverse", reverse)] {
            ensure!(
                !is_smooth || (found - slope).abs() <= slack,
                "a derivative differs\n  {how} {mode} mode gives {found}, and finite differences {slope}"
            );
        }
    }
    Ok((module, is_smooth))
}

/// A program whose `@main` also takes a direction, and gives the original's slope along that and then its gradients.
fn with_requests(original: &Module, wrt: &[usize], checkpoint: bool) -> Module {
    let mut module = original.clone();
    let body = module.bodies_mut().iter_mut().find(|body| body.symbol() == Some("main")).expect("it has been run");
    let function = Func::of(body).expect("it has been run");
    body.set_attribute(function.op(), "sym_name", Attribute::String("smooth".into()));

    let ty = function.function_type(body);
    let varied = pick(ty.inputs(), wrt);
    let (inputs, results) = ([ty.inputs(), &varied].concat(), [ty.results(), &varied].concat());
    let wrapper = Func::new_body(module.context(), "main", Location::default(), &inputs, |b, all| {
        let (arguments, directions) = all.split_at(ty.inputs().len());
        let forward = Forward::build(b, arguments, directions, "smooth", wrt.to_vec(), &ty.results().repeat(2));
        let reverse = Reverse::build(b, arguments, &[], "smooth", wrt.to_vec(), checkpoint, &results);
        [&forward.results(b)[1..], &reverse.results(b)[1..]].concat()
    });
    module.bodies_mut().push(wrapper);
    module
}
