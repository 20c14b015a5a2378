//! Gradients of closures.

use terrace_core::{Scalar, ensure};
use terrace_dialects::autodiff::{Reverse, StopGradient, is_differentiable};
use terrace_dialects::build::make_all;

use super::control::{Region, combine};
use super::outline::Excerpt;
use super::structure::{leaves, operands, refill};
use super::trace::{Order, current, here, traced};
use super::{Array, Arrays};

/// The one number that `loss` gives for some parameters, and its gradient with respect to each. Any other array that the closure
/// uses is taken as constant. Gradients nest, and go through loops and branches.
///
/// ```
/// use terrace::Tensor;
/// use terrace::array::{Array, grad};
///
/// let (cube, slope) = grad(&Array::from(Tensor::scalar(2.0)), |x| x * x * x);
/// assert_eq!((cube.value()?, slope.value()?), (Tensor::scalar(8.0), Tensor::scalar(12.0)));
/// # Ok::<(), terrace::Error>(())
/// ```
#[track_caller]
pub fn grad<P: Arrays>(parameters: &P, loss: impl FnOnce(&P) -> Array) -> (Array, P) {
    let (loss, (), gradients) = grad_with(parameters, |parameters| (loss(parameters), ()));
    (loss, gradients)
}

/// As [`grad`], for a closure that also gives other arrays, such as a last state. They must have static shapes.
#[track_caller]
pub fn grad_with<P: Arrays, A: Arrays>(parameters: &P, loss: impl FnOnce(&P) -> (Array, A)) -> (Array, A, P) {
    let (site, varied) = (here(), operands(parameters));
    traced(|| {
        let (model, region) = Region::trace(&site, Order::Passed, &[], parameters, 0, |parameters| loss(&parameters));
        let (name, mut function) = (current(|trace| format!("loss{}", trace.functions.len())), None);
        let count = leaves(&model).len();
        let results = combine(&site, &varied, [region], count + varied.len(), |b, varied, regions, token| {
            let (region, types) = (&regions[0], b.types(&regions[0].yielded));
            ensure!(
                types[0].rank() == 0 && is_differentiable(types[0]),
                "a loss is one floating-point number, not {}",
                types[0]
            );
            let odd = b.types(varied).into_iter().find(|&ty| !is_differentiable(ty));
            odd.map_or(Ok(()), |ty| terrace_core::bail!("{ty} has no gradient"))?;

            let (mut results, mut seeds) = (region.yielded.clone(), Vec::new());
            for (position, &ty) in types.iter().enumerate().filter(|&(_, &ty)| is_differentiable(ty)) {
                ensure!(ty.is_static(), "what comes with a loss must have a static shape, unlike {ty}");
                seeds.push(b.splat(ty, Scalar::int(ty.element(), (position == 0).into())));
                if position > 0 {
                    results[position] = StopGradient::build(&mut region.end(b), results[position]);
                }
            }
            results.extend(region.token);
            let mut ops = b.op_list(region.block);
            ops.pop();
            let (excerpt, own) = (Excerpt { body: b, ops: &ops, results: &results }, b.arguments(region.block));
            let captures: Vec<_> = excerpt.inputs().into_iter().filter(|input| !own.contains(input)).collect();
            function = Some(excerpt.function(&name, &[own, &captures].concat(), &site));
            let types = [b.types(&results), b.types(varied)].concat();
            ops.into_iter().rev().for_each(|op| b.erase(op));

            let (arguments, wrt) = ([varied, token.as_slice(), &captures].concat(), Vec::from_iter(0..varied.len()));
            let mut given =
                make_all(b, Reverse::state(&arguments, &seeds, name.as_str(), wrt, false).with_results(types))?;
            given[count..].rotate_left(usize::from(token.is_some()));
            Ok(given)
        });
        current(|trace| trace.functions.extend(function.map(|function| (name, function))));
        let results = &mut results.into_iter();
        let (loss, others) = refill(&model, results);
        (loss, others, refill(parameters, results))
    })
}
