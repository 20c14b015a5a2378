//! The derivatives of the collectives.
//!
//! The ranks together compute one function, from the arguments of all to the results of all, and that is what is
//! differentiated. So a reverse rule first adds up the cotangents that the ranks have for their copies of the result.

use terrace_core::{Builder, Context, Element, Op, OpType, Result, Scalar, Value};
use terrace_dialects::effect::{AllGather, AllReduce, Broadcast, Print, Rank, Reduction};
use terrace_dialects::graph::{self, Function, Predicate, Reduce, Reshape, Update, float_like};
use terrace_dialects::{index, shape};

use super::masks::masked;
use super::{Derivative, Derivatives};
use crate::loops::{read_row, row_offsets};

pub(super) fn register(context: &mut Context) {
    context.attach(Print::info(), Derivative::ZERO);
    context.attach(AllReduce::info(), Derivative::new(forward_reduce, reverse_reduce));
    context.attach(AllGather::info(), Derivative::new(forward_gather, reverse_gather));
    context.attach(Broadcast::info(), Derivative::new(forward_broadcast, reverse_broadcast));
}

/// The tensor that a collective takes, and the one that it gives.
fn ends(op: Op, b: &Builder) -> (Value, Value) {
    (b.operands(op)[0], b.results(op)[0])
}

fn sum_over_ranks(b: &mut Builder, value: Value) -> Value {
    AllReduce::build(b, value, None, Reduction::Sum).results(b)[0]
}

/// A term times the partial derivative of a reduction by this rank's operand.
fn times_partial(op: AllReduce, b: &mut Builder, term: Value) -> Value {
    let (own, result) = ends(op.op(), b);
    match op.reduction(b) {
        Reduction::Sum => term,
        Reduction::Product => {
            let others = product_of_others(b, own);
            graph::apply(b, Function::Mul, &[term, others])
        }
        _ => {
            // Ties share it equally. Half floats could not count many ranks.
            let wins = graph::apply(b, Function::Compare(Predicate::Eq), &[own, result]);
            let one_or_none = graph::convert(b, wins, Element::I32);
            let winners = sum_over_ranks(b, one_or_none);
            let winners = graph::convert(b, winners, b.ty(own).element());
            let share = graph::apply(b, Function::Div, &[term, winners]);
            masked(b, wins, share)
        }
    }
}

/// Dividing the whole product by this rank's factor would be wrong where that is zero.
fn product_of_others(b: &mut Builder, own: Value) -> Value {
    let (all, rank) = (AllGather::build(b, own, None).results(b)[0], Rank::build(b));
    let (ones, sizes) = (float_like(b, own, 1.0), [vec![1.into()], shape::sizes(b, own)].concat());
    let row = Reshape::build(b, ones, &sizes);
    let others = Update::place(b, all, row, &row_offsets(rank.into(), sizes.len()));
    let one = b.constant(Scalar::float(b.ty(own).element(), 1.0));
    Reduce::with(b, Function::Mul, others, one, vec![0])
}

fn forward_reduce(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (own, result) = ends(op, b);
    let tangent = derivatives.get_or_zeros(b, own);
    let part = times_partial(AllReduce::wrap(op), b, tangent);
    derivatives.set(result, sum_over_ranks(b, part));
    Ok(())
}

fn forward_gather(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (own, result) = ends(op, b);
    let tangent = derivatives.get_or_zeros(b, own);
    derivatives.set(result, AllGather::build(b, tangent, None).results(b)[0]);
    Ok(())
}

fn forward_broadcast(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let ((own, result), root) = (ends(op, b), Broadcast::wrap(op).root(b));
    let tangent = derivatives.get_or_zeros(b, own);
    derivatives.set(result, Broadcast::build(b, tangent, root, None).results(b)[0]);
    Ok(())
}

/// Accumulates for a collective's operand this rank's `part` of the cotangents of all ranks.
fn reverse(
    op: Op,
    b: &mut Builder,
    derivatives: &mut Derivatives,
    part: impl FnOnce(&mut Builder, Value) -> Value,
) -> Result<()> {
    let (own, result) = ends(op, b);
    let cotangent = derivatives.get_or_zeros(b, result);
    derivatives.accumulate(b, own, |b| {
        let total = sum_over_ranks(b, cotangent);
        part(b, total)
    });
    Ok(())
}

fn reverse_reduce(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    reverse(op, b, derivatives, |b, total| times_partial(AllReduce::wrap(op), b, total))
}

fn reverse_gather(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    reverse(op, b, derivatives, |b, total| {
        let rank = Rank::build(b);
        read_row(b, total, rank.into())
    })
}

fn reverse_broadcast(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    reverse(op, b, derivatives, |b, total| {
        let (root, rank, sizes) = (Broadcast::wrap(op).root(b), Rank::build(b), shape::sizes(b, total));
        let is_root = index::compare(b, Predicate::Eq, &rank.into(), &root.into());
        let mask = graph::Broadcast::fill(b, is_root, &sizes);
        masked(b, mask, total)
    })
}
