//! Recognizes a maximum, and a sum of exponentials that are shifted by it. One sweep over the keys can make both: it
//! shifts by the maximum so far, and scales what it has summed whenever that grows.

use terrace_core::Body;
use terrace_dialects::graph::{self, Function, Predicate};

use super::chain::{Chain, Source};

/// The last two reductions of a chain, if they are `m = max(x)` and `sum(exp(x - m))`.
#[derive(Clone, Copy)]
pub(super) struct Softmax {
    /// The links that make the two.
    pub(super) max: usize,
    pub(super) sum: usize,
    pub(super) exponent: Source,
    /// It is `m`, unless that is minus infinity.
    pub(super) shift: Source,
    pub(super) exponential: Source,
    pub(super) weights: Weights,
}

/// How the weights follow from the exponentials.
#[derive(Clone, Copy)]
pub(super) enum Weights {
    Same,
    /// They are multiplied or divided by a value of their row, which may be done to the product instead.
    Scaled(Function, Source),
    Other,
}

impl Softmax {
    pub(super) fn of(body: &Body, chain: &Chain) -> Option<Self> {
        let &[.., max, sum] = &chain.reductions(body)[..] else { return None };
        let term = |link: usize, function: Function, init: f64| {
            let space = chain.links[link].nest.space(body);
            let (&[start], &[term]) = (&space.inits[..], body.yielded(space.region)) else { return None };
            // A half rounds `x - m` so coarsely that the shift would show.
            let element = body.ty(term).element();
            let fits = element.is_float()
                && !element.is_half()
                && body.splat_value(start)?.to_f64() == init
                && graph::combining_function(body, space.combiner?, 0)? == function;
            fits.then(|| chain.origin(link, term))
        };
        let (exponent, exponential) = (term(max, Function::Max, f64::NEG_INFINITY)?, term(sum, Function::Add, 0.0)?);
        let shift_in = |source: Source| {
            let (Function::Exp, shifted) = chain.application(body, source)? else { return None };
            let (Function::Sub, operands) = chain.application(body, shifted[0])? else { return None };
            are_equal(body, chain, operands[0], exponent).then_some(operands[1])
        };
        let shift = shift_in(exponential).filter(|&shift| is_maximum(body, chain, shift, max))?;
        let is_exponential = |source: Source| shift_in(source).is_some_and(|it| are_equal(body, chain, it, shift));

        let factor = chain.origin(chain.last(), chain.products[1].factors[0]);
        let weights = match chain.application(body, factor) {
            _ if is_exponential(factor) => Weights::Same,
            Some((function @ (Function::Mul | Function::Div), operands))
                if is_exponential(operands[0]) && !chain.varies_along_keys(operands[1]) =>
            {
                Weights::Scaled(function, operands[1])
            }
            _ => Weights::Other,
        };
        Some(Self { max, sum, exponent, shift, exponential, weights })
    }
}

/// Whether an origin is the maximum that a link makes, or that with a constant in the place of minus infinity.
fn is_maximum(body: &Body, chain: &Chain, origin: Source, link: usize) -> bool {
    let maximum = Source::Reduction { link, position: 0 };
    let Some((Function::Select, choices)) = chain.application(body, origin) else { return origin == maximum };
    let Some((Function::Compare(Predicate::Eq), compared)) = chain.application(body, choices[0]) else { return false };
    let constant = |source: Source| match source {
        Source::Value { value, .. } => body.splat_value(value).map(|constant| constant.to_f64()),
        _ => None,
    };
    let is_guard = compared[0] == maximum && constant(compared[1]) == Some(f64::NEG_INFINITY);
    is_guard && constant(choices[1]).is_some() && choices[2] == maximum
}

/// Whether two origins are certain to be equal, as when two links compute the same.
fn are_equal(body: &Body, chain: &Chain, one: Source, other: Source) -> bool {
    /// How many ops deep the two are compared. A guard on compile time.
    const MAX_DEPTH: usize = 6;

    fn within(body: &Body, chain: &Chain, pair: [Source; 2], depth: usize) -> bool {
        match pair {
            [one, other] if one == other => true,
            [Source::Value { value, .. }, Source::Value { value: other, .. }] if value == other => true,
            _ => match pair.map(|source| chain.application(body, source).filter(|_| depth > 0)) {
                [Some((function, ones)), Some((same, others))]
                    if function == same && is_typed_by_operands(function) =>
                {
                    ones.into_iter().zip(others).all(|pair| within(body, chain, pair.into(), depth - 1))
                }
                _ => false,
            },
        }
    }
    within(body, chain, [one, other], MAX_DEPTH)
}

fn is_typed_by_operands(function: Function) -> bool {
    !matches!(function, Function::Convert | Function::Bitcast)
}
