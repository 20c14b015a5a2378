//! The methods that special functions are composed from, in `f64`.
//!
//! Each caller keeps to arguments for which its method converges quickly. Should one not converge, the result is NaN.

use std::f64::consts::PI;

use terrace_core::{Element, Size, Tensor, Type, Value};
use terrace_formulas::{Arithmetic, Table};

use crate::build::formula::{Operand, Term};
use crate::build::tensors::spread;
use crate::graph::Function;
use crate::scan::{Access, Accesses, Next, Scan};
use crate::shape;

const MOST_STEPS: i64 = 10_000;

/// Horner's rule. The coefficients start with the constant term.
pub(super) fn polynomial<'f>(x: Term<'f>, coefficients: impl IntoIterator<Item = f64>) -> Term<'f> {
    let descending = Vec::from_iter(coefficients).into_iter().rev().map(|coefficient| coefficient.beside(x));
    descending.reduce(|sum, coefficient| sum * x + coefficient).unwrap_or(x)
}

/// The coefficients of a fitted polynomial, in `f64`.
pub(super) fn coefficients(table: &Table) -> impl Iterator<Item = f64> {
    Arithmetic { is_single: false, fma: true }.constants(table).iter().copied()
}

/// The first `count` terms of a series that starts with 1. `ratio(k)` is that of term `k` to the term before it.
pub(super) fn terms(count: u32, ratio: impl Fn(f64) -> f64) -> impl Iterator<Item = f64> {
    (1..=count).scan(1.0, move |term, k| Some(std::mem::replace(term, *term * ratio(k.into()))))
}

/// A loop of at most `steps` steps, which gives its final states. A step gets an element of each table, and the states.
/// It gives the next states, and perhaps the scalar that makes it the last.
fn scan<'f, const T: usize, const N: usize>(
    steps: i64,
    tables: [&[f64]; T],
    start: [Term<'f>; N],
    step: impl FnOnce([Term<'f>; T], [Term<'f>; N]) -> ([Term<'f>; N], Option<Value>),
) -> [Term<'f>; N] {
    let like = start[0];
    let block = like.build(|b| b.new_block(&[Type::index()]));
    let elements = tables.map(|_| like.then(|b| b.push_argument(block, Type::tensor([0; 0], Element::F64))));
    let states = start.map(|initial| {
        initial.then(|b| {
            let ty = b.ty(initial.value());
            let state = b.push_argument(block, ty);
            // So the constants in a step take their sizes from outside the loop.
            for (dimension, size) in shape::sizes(b, initial.value()).into_iter().enumerate() {
                b.remember_size(state, dimension, Size::Is(size), &[initial.value()]);
            }
            state
        })
    });
    let (next, stop) = like.inside(block, || {
        step(elements.map(|element| element.then(|b| spread(b, element.value(), like.value()))), states)
    });
    let scan = like.build(|b| {
        Next::build(&mut b.moved_to_end(block), &next.map(Term::value), &[], stop);
        let tables = tables.map(|table| b.constant(Tensor::new(&[steps], table).expect("it has an element a step")));
        let [reads, carries, writes] = [T, N, 0].map(|count| Accesses(vec![Access::default(); count]));
        Scan::build(b, &tables, &start.map(Term::value), &[], &[steps.into()], reads, carries, writes, block)
    });
    std::array::from_fn(|position| like.then(|b| scan.results(b)[position]))
}

/// Advances each element of some states until it is done, and gives the first state. The last says where that is.
fn converge<'f, const N: usize>(
    start: [Term<'f>; N],
    advance: impl FnOnce([Term<'f>; N]) -> [Term<'f>; N],
) -> Term<'f> {
    let last = scan(MOST_STEPS, [], start, |[], states| {
        let advanced = advance(states);
        let next: [Term; N] = std::array::from_fn(|i| advanced[i].unless(states[N - 1], states[i]));
        (next, Some(next[N - 1].overall(Function::And).value()))
    });
    last[0].only_if(last[N - 1], f64::NAN)
}

/// The sum of at least `least_terms` terms after a first that is 1. `ratio(n)` is that of term `n` to the term before.
pub(super) fn series<'f>(
    is_wanted: Term<'f>,
    least_terms: Term<'f>,
    ratio: impl FnOnce(Term<'f>) -> Term<'f>,
) -> Term<'f> {
    let one = 1.0.beside(least_terms);
    converge([0.0.beside(one), one, one, !is_wanted], |[total, term, n, _]| {
        let term = term * ratio(n);
        let goes_on = term.abs().gt(total.abs() * (f64::EPSILON / 16.0)) | n.lt(least_terms);
        [total + term, term, n + 1.0, !goes_on]
    })
}

/// `first + a(1) / (b(1) + a(2) / ...)`, where `term(n)` gives `a(n)` and `b(n)`, by Lentz's method.
pub(super) fn continued_fraction<'f>(
    is_wanted: Term<'f>,
    first: Term<'f>,
    term: impl FnOnce(Term<'f>) -> [Term<'f>; 2],
) -> Term<'f> {
    let nonzero = |x: Term<'f>| x.unless(x.eq(0.0), 1e-300);
    let first = nonzero(first);
    let start = [first, first, f64::INFINITY.beside(first), 1.0.beside(first), !is_wanted];
    converge(start, |[total, above, below, n, _]| {
        let [numerator, denominator] = term(n);
        let above = nonzero(denominator + numerator / above);
        let below = nonzero(denominator + numerator / below);
        let factor = above / below;
        [total * factor, above, below, n + 1.0, !(factor - 1.0).abs().gt(f64::EPSILON)]
    })
}

/// The integral from 0 to `length`, by Gauss-Legendre quadrature.
pub(super) fn integral<'f>(length: Term<'f>, nodes: u32, integrand: impl FnOnce(Term<'f>) -> Term<'f>) -> Term<'f> {
    let (fractions, weights): (Vec<_>, Vec<_>) = (0..nodes).map(|node| quadrature_node(nodes, node)).unzip();
    let [sum] = scan(nodes.into(), [&fractions, &weights], [0.0.beside(length)], |[fraction, weight], [sum]| {
        ([sum + weight * integrand(length * fraction)], None)
    });
    length * sum
}

/// The position and the weight of a node, between 0 and 1. Newton's method finds a root of Legendre's polynomial.
fn quadrature_node(nodes: u32, node: u32) -> (f64, f64) {
    const NEWTON_STEPS: usize = 6;
    let degree = f64::from(nodes);
    let mut root = -libm::cos(PI * (f64::from(node) + 0.75) / (degree + 0.5));
    let mut slope = 0.0;
    for _ in 0..NEWTON_STEPS {
        let recurrence = |(last, before), k: f64| (((2.0 * k - 1.0) * root * last - (k - 1.0) * before) / k, last);
        let (value, before) = (1..=nodes).map(f64::from).fold((1.0, 0.0), recurrence);
        slope = degree * (before - root * value) / ((1.0 - root) * (1.0 + root));
        root -= value / slope;
    }
    ((root + 1.0) / 2.0, 1.0 / ((1.0 - root) * (1.0 + root) * slope * slope))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use terrace_core::{Builder, Context, Location, Module};
    use terrace_interp::Interpreter;

    use super::*;
    use crate::build::formula::formulas;
    use crate::func::{Argument, Func};

    #[test]
    fn an_iteration_that_does_not_converge_gives_nan() {
        let mut context = Context::default();
        crate::register(&mut context);
        let mut module = Module::new(&Arc::new(context));
        // The fraction is `x - x³ / (x - x³ / ...)`, which has a limit for an `x` up to a quarter.
        let fill = |b: &mut Builder, arguments: &[Value]| {
            Ok(formulas(b, [arguments[0]], |[x]| {
                vec![series(x.eq(x), x, |_| x), continued_fraction(x.eq(x), x, |_| [-x * x * x, x])]
            }))
        };
        let arguments = [Argument::new("x", Type::tensor([2], Element::F64))];
        Func::define(&mut module, "main", Location::default(), &arguments, fill).unwrap();

        let results = Interpreter::new(&module).call("main", &[Tensor::new(&[2], &[0.2, 1.0]).unwrap()]).unwrap();
        for (result, limit) in results.iter().zip([0.25, 0.1 + 0.002_f64.sqrt()]) {
            assert!((result.get(0).to_f64() - limit).abs() < 1e-15);
            assert!(result.get(1).to_f64().is_nan());
        }
    }
}
