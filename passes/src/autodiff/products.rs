//! The derivatives of contractions and of the common reductions. The others are expanded into loops.

use terrace_core::{Body, Builder, Context, Op, OpType, Result, Value};
use terrace_dialects::graph::{
    self, Broadcast, Contract, Convolution, Function, Predicate, Reduce, ReduceWindow, Transpose, float_like,
};
use terrace_dialects::shape::{self, inverse};

use super::linear::{apply_to_tangents, sum, total};
use super::masks::masked;
use super::{Derivative, Derivatives, expansions};
use crate::support::{Factor, repeated_like};

pub(super) fn register(context: &mut Context) {
    context.attach(Contract::info(), Derivative::new(contract_forward, contract_reverse));
    let reduce = Derivative::new(reduce_forward, reduce_reverse).with_expansion(|op, b, _, _| {
        let reduce = Reduce::wrap(op);
        if simple_function(b, reduce).is_some() { Ok(false) } else { expansions::reduce(reduce, b) }
    });
    context.attach(Reduce::info(), reduce);
    context.attach(ReduceWindow::info(), Derivative::NONE.with_expansion(expansions::reduce_window));
    context.attach(Convolution::info(), Derivative::NONE.with_expansion(expansions::convolution));
}

fn contract_forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    for position in 0..2 {
        let Some(tangent) = derivatives.get(b.operands(op)[position]) else { continue };
        let mut term = b.state(op).clone();
        term.operands_mut()[position] = tangent;
        let term = b.create(term);
        derivatives.accumulate(b, b.result(op), |b| b.result(term));
    }
    Ok(())
}

/// `dimensions`, in the order in which their `partners` increase.
fn sorted_by(dimensions: &[usize], partners: &[usize]) -> Vec<usize> {
    let mut pairs: Vec<_> = partners.iter().zip(dimensions).collect();
    pairs.sort();
    pairs.into_iter().map(|(_, &dimension)| dimension).collect()
}

fn contract_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (contract, cotangent) = (Contract::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let [lhs, rhs] = Factor::both(contract, b);
    let mut dimensions = 0..;
    let [batch, rows, columns] =
        [&lhs.batch, &lhs.free, &rhs.free].map(|group| dimensions.by_ref().take(group.len()).collect::<Vec<_>>());
    derivatives.accumulate(b, lhs.value, |b| {
        let product =
            Contract::build(b, cotangent, rhs.value, batch.clone(), rhs.batch.clone(), columns, rhs.free.clone());
        let order = [&lhs.batch[..], &lhs.free, &sorted_by(&lhs.summed, &rhs.summed)].concat();
        Transpose::build(b, product, inverse(&order))
    });
    derivatives.accumulate(b, rhs.value, |b| {
        let product = Contract::build(b, lhs.value, cotangent, lhs.batch, batch, lhs.free, rows);
        Transpose::build(b, product, inverse(&[rhs.batch, sorted_by(&rhs.summed, &lhs.summed), rhs.free].concat()))
    });
    Ok(())
}

/// The function of a sum, minimum or maximum of one tensor.
fn simple_function(body: &Body, reduce: Reduce) -> Option<Function> {
    let function =
        graph::combining_function(body, reduce.combiner(body), 0).filter(|_| reduce.inputs(body).len() == 1)?;
    matches!(function, Function::Add | Function::Min | Function::Max).then_some(function)
}

/// Repeats a tensor of a reduction's result shape to the shape of its input.
fn spread(b: &mut Builder, reduce: Reduce, reduced: Value) -> Value {
    let sizes = shape::sizes(b, reduce.inputs(b)[0]);
    Broadcast::build(b, reduced, &sizes, reduce.kept_dimensions(b))
}

/// The elements that equal their minimum or maximum, and the initial value where that does. They share its derivative
/// equally.
struct Winners {
    of_input: Value,
    of_init: Value,
    /// How many there are for each result, but at least one.
    count: Value,
}

impl Winners {
    fn of(b: &mut Builder, reduce: Reduce) -> Self {
        let (input, result) = (reduce.inputs(b)[0], b.result(reduce));
        let (best, init) = (spread(b, reduce, result), repeated_like(b, reduce.inits(b)[0], result));
        let masks =
            [[input, best], [init, result]].map(|pair| graph::apply(b, Function::Compare(Predicate::Eq), &pair));
        let [elements, init] = masks.map(|mask| graph::convert(b, mask, b.ty(input).element()));
        let (elements, one) = (sum(b, elements, reduce.dimensions(b)), float_like(b, result, 1.0));
        let count = graph::apply(b, Function::Add, &[elements, init]);
        Self { of_input: masks[0], of_init: masks[1], count: graph::apply(b, Function::Max, &[count, one]) }
    }
}

fn reduce_forward(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (reduce, result) = (Reduce::wrap(op), b.result(op));
    if simple_function(b, reduce) == Some(Function::Add) {
        return apply_to_tangents(op, b, derivatives);
    }
    let (winners, tangent) = (Winners::of(b, reduce), derivatives.get_or_zeros(b, reduce.inputs(b)[0]));
    let kept = masked(b, winners.of_input, tangent);
    let mut shares = sum(b, kept, reduce.dimensions(b));
    if let Some(tangent) = derivatives.get(reduce.inits(b)[0]) {
        let tangents = repeated_like(b, tangent, result);
        let kept = masked(b, winners.of_init, tangents);
        shares = graph::apply(b, Function::Add, &[shares, kept]);
    }
    derivatives.set(result, graph::apply(b, Function::Div, &[shares, winners.count]));
    Ok(())
}

fn reduce_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (reduce, cotangent) = (Reduce::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let (input, init) = (reduce.inputs(b)[0], reduce.inits(b)[0]);
    if simple_function(b, reduce) == Some(Function::Add) {
        derivatives.accumulate(b, input, |b| spread(b, reduce, cotangent));
        derivatives.accumulate(b, init, |b| total(b, cotangent));
        return Ok(());
    }
    let winners = Winners::of(b, reduce);
    let share = graph::apply(b, Function::Div, &[cotangent, winners.count]);
    derivatives.accumulate(b, input, |b| {
        let shares = spread(b, reduce, share);
        masked(b, winners.of_input, shares)
    });
    derivatives.accumulate(b, init, |b| {
        let shares = masked(b, winners.of_init, share);
        total(b, shares)
    });
    Ok(())
}
