//! Turns a state that only sums outer products into one contraction after the scan.
//!
//! This is how the gradient of a recurrence's weights is accumulated. It regroups the sum, and starts it from +0.
//!
//! ```text
//! %sum = scan.scan %t to 9 state(%s = %zero) {         %us, %vs = scan.scan %t to 9 trace(...) {
//!   scan.next %s + outer(%u, %v)                  =>     scan.next emit %u, %v
//! }                                                    }
//!                                                      %sum = graph.contract %us, %vs over [0] x [0]
//! ```

use terrace_core::{Body, Builder, Op, Scalar, Value};
use terrace_dialects::graph::{self, Broadcast, Contract, Function, Reshape, Transpose};
use terrace_dialects::scan::{Editor, Scan, State};
use terrace_dialects::shape::{self, pick};

use super::{Budget, add_trace, bytes, goes_backward, total_bytes};
use crate::support;

/// A sum of at most this many elements is cheap enough to update in the loop. An estimate: it stays in the L1 cache,
/// and is too small for a kernel.
pub(crate) const LARGEST_KEPT_SUM: i64 = 256;

pub(super) fn sink(body: &mut Body, scan: Scan, budget: &mut Budget) {
    // The sums of a scan that ends its block have no reader.
    let Some(after) = body.next(scan.op()) else { return };
    let mut editor = Editor::open(body, scan);
    let mut sums = Vec::new();
    editor.parts.states.retain(|state| {
        let terms = terms(body, state).filter(|terms| {
            let factors = terms.iter().flat_map(|term| &term.product.factors);
            budget.try_spend(total_bytes(body, factors.map(|factor| &factor.value)))
        });
        terms.map(|terms| sums.push((state.clone(), terms))).is_none()
    });
    if sums.is_empty() {
        return;
    }

    let backward = goes_backward(&editor.parts);
    let mut trace = |factor: &Factor| add_trace(body, &mut editor, factor.value, backward);
    let all_terms = sums.iter().flat_map(|(_, terms)| terms);
    let mut stacks =
        all_terms.map(|term| term.product.factors.each_ref().map(&mut trace)).collect::<Vec<_>>().into_iter();
    editor.finish(body);

    let b = &mut Builder::before(body, after);
    for (state, terms) in sums {
        let mut total = state.initial;
        for (term, stacks) in terms.iter().zip(&mut stacks) {
            let location = b.location(term.adder).clone();
            let b = &mut b.located(location);
            let sum = term.product.sum_over_steps(b, stacks);
            let is_first =
                term.function == Function::Add && graph::uniform(b, total).is_some_and(|start| start.bits() == 0);
            total = if is_first { sum } else { graph::apply(b, term.function, &[total, sum]) };
        }
        b.replace_uses(state.result, total);
    }
    body.erase_dead(&body.op_list(scan.region(body)));
}

/// A product that each step adds or subtracts.
struct Term {
    adder: Op,
    function: Function,
    product: Product,
}

/// The terms that a step adds to a state, if the state is for nothing else and is worth the change.
fn terms(body: &Body, state: &State) -> Option<Vec<Term>> {
    let ty = body.ty(state.initial);
    let is_large = ty.is_tensor() && ty.count()? > LARGEST_KEPT_SUM;
    // A contraction would round half floats less often, and would lose a sum that is -0 throughout.
    let keeps_meaning = is_large
        && !ty.element().is_half()
        && (!ty.element().is_float() || graph::uniform(body, state.initial)? != Scalar::float(ty.element(), -0.0));
    if !keeps_meaning || !state.access.taps.is_empty() {
        return None;
    }
    let (mut sum, mut terms) = (state.previous[0], Vec::new());
    while sum != state.next {
        let adder = body.sole_user(sum).filter(|&adder| body.parent(adder) == body.scope(sum))?;
        let (function, term) = match (graph::function(body, adder)?, body.operands(adder)) {
            (function @ (Function::Add | Function::Sub), &[lhs, term]) if lhs == sum => (function, term),
            (Function::Add, &[term, _]) => (Function::Add, term),
            _ => return None,
        };
        let product = Product::of(body, term)?;
        let is_smaller =
            |factor: &Factor| body.ty(factor.value).is_static() && 2 * bytes(body, factor.value) <= bytes(body, term);
        product.factors.iter().all(is_smaller).then_some(())?;
        terms.push(Term { adder, function, product });
        sum = body.result(adder);
    }
    body.sole_user(sum).map(|_| terms)
}

/// What a dimension of a factor is in a product.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Axis {
    /// This dimension of the result.
    Result(usize),
    /// Summed over, with the other factor's dimension of the same number.
    Summed(usize),
    /// Of size 1, and stretched.
    Stretched,
}

struct Factor {
    value: Value,
    axes: Vec<Axis>,
}

/// A product of two tensors, in the notation of `einsum`.
struct Product {
    factors: [Factor; 2],
}

impl Product {
    /// The product that a value is, if one op alone uses it.
    fn of(body: &Body, value: Value) -> Option<Self> {
        body.sole_user(value)?;
        let Some(transpose) = body.producer::<Transpose>(value) else { return Self::untransposed(body, value) };
        let (input, moved_to) = (transpose.input(body), shape::inverse(&transpose.permutation(body)));
        let mut product = body.sole_user(input).and_then(|_| Self::untransposed(body, input))?;
        for axis in product.factors.iter_mut().flat_map(|factor| &mut factor.axes) {
            if let Axis::Result(dimension) = axis {
                *dimension = moved_to[*dimension];
            }
        }
        Some(product)
    }

    fn untransposed(body: &Body, value: Value) -> Option<Self> {
        if let Some(contract) = body.producer::<Contract>(value) {
            let [lhs, rhs] = support::Factor::both(contract, body);
            let factor = |side: &support::Factor, skipped: usize| {
                let batch = (0..side.batch.len()).map(Axis::Result);
                let free = (0..side.free.len()).map(|n| Axis::Result(side.batch.len() + skipped + n));
                let axes = Vec::from_iter(batch.chain(free).chain((0..side.summed.len()).map(Axis::Summed)));
                Factor { value: side.value, axes: pick(&axes, &shape::inverse(&side.order())) }
            };
            return Some(Self { factors: [factor(&lhs, 0), factor(&rhs, lhs.free.len())] });
        }
        let (Function::Mul, &[lhs, rhs]) = graph::application(body, value)? else { return None };
        let whole = body.ty(value).shape();
        let factor = |operand: Value| {
            let broadcast = body.producer::<Broadcast>(operand)?;
            let value = broadcast.input(body);
            let axis = |(&size, d): (_, usize)| if whole[d] == size { Axis::Result(d) } else { Axis::Stretched };
            let axes = body.ty(value).shape().iter().zip(broadcast.dimensions(body)).map(axis).collect();
            Some(Factor { value, axes })
        };
        let factors = [factor(lhs)?, factor(rhs)?];
        let is_spanned = |d| factors.iter().any(|factor| factor.axes.contains(&Axis::Result(d)));
        (0..whole.len()).all(is_spanned).then_some(Self { factors })
    }

    /// Contracts the stacks of the two factors.
    fn sum_over_steps(&self, b: &mut Builder, stacks: [Value; 2]) -> Value {
        let mut sides = [0, 1].map(|side| self.factors[side].squeeze(b, stacks[side]));
        // The factor with the result's first dimension goes first, which usually spares a transposition.
        sides.sort_by_key(|side| side.axes.iter().min().copied());
        let [lhs, rhs] = sides;
        let (mut batch, mut summed) = ([Vec::new(), Vec::new()], [vec![0], vec![0]]);
        let mut order = Vec::new();
        for (left, &axis) in lhs.axes.iter().enumerate() {
            let Some(right) = rhs.axes.iter().position(|&other| other == axis) else { continue };
            let pairs = if matches!(axis, Axis::Summed(_)) { &mut summed } else { &mut batch };
            pairs[0].push(left + 1);
            pairs[1].push(right + 1);
            order.extend(Some(axis).filter(|axis| matches!(axis, Axis::Result(_))));
        }
        order.extend(lhs.axes.iter().filter(|axis| !rhs.axes.contains(axis)));
        order.extend(rhs.axes.iter().filter(|axis| !lhs.axes.contains(axis)));
        let ([lhs_batch, rhs_batch], [lhs_summed, rhs_summed]) = (batch, summed);
        let sum = Contract::build(b, lhs.value, rhs.value, lhs_batch, rhs_batch, lhs_summed, rhs_summed);
        let mut permutation = Vec::from_iter(0..order.len());
        permutation.sort_by_key(|&dimension| order[dimension]);
        if permutation.is_sorted() { sum } else { Transpose::build(b, sum, permutation) }
    }
}

impl Factor {
    /// Its stack, without the stretched dimensions. The axes leave out the first dimension, which is the steps.
    fn squeeze(&self, b: &mut Builder, stack: Value) -> Self {
        let kept: Vec<_> = (0..self.axes.len()).filter(|&d| self.axes[d] != Axis::Stretched).collect();
        let mut sizes = shape::sizes(b, stack);
        let row = pick(&sizes.split_off(1), &kept);
        let value = if kept.len() < self.axes.len() { Reshape::build(b, stack, &[sizes, row].concat()) } else { stack };
        Self { value, axes: pick(&self.axes, &kept) }
    }
}
