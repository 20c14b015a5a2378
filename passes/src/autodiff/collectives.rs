//! The derivatives of the collectives.
//!
//! The ranks together compute one function, from the arguments of all to the results of all, and that is what is
//! differentiated. So a reverse rule first adds up the cotangents that the ranks have for their copies of the result.

use terrace_core::{Builder, Context, Element, OpType, Scalar, Value};
use terrace_dialects::effect::{AllGather, AllReduce, Broadcast, Print, Rank, Reduction};
use terrace_dialects::graph::{self, Function, Predicate, Reduce, Reshape, Update, float_like};
use terrace_dialects::{index, shape};

use super::Derivative;
use super::masks::masked;
use super::sweep::Unary;
use crate::loops::{read_row, row_offsets};
use crate::support::repeated_like;

pub(super) fn register(context: &mut Context) {
    context.attach(Print::info(), Derivative::ZERO);
    context.attach(AllReduce::info(), Derivative::of_unary::<AllReduce>());
    context.attach(AllGather::info(), Derivative::of_unary::<AllGather>());
    context.attach(Broadcast::info(), Derivative::of_unary::<Broadcast>());
}

fn sum_over_ranks(b: &mut Builder, value: Value) -> Value {
    AllReduce::build(b, value, None, Reduction::Sum).results(b)[0]
}

/// A term times the partial derivative of a reduction by this rank's operand.
fn times_partial(op: AllReduce, b: &mut Builder, term: Value) -> Value {
    let own = b.operands(op.op())[0];
    match op.reduction(b) {
        Reduction::Sum => term,
        Reduction::Product => {
            let others = product_of_others(b, own);
            graph::apply(b, Function::Mul, &[term, others])
        }
        _ => {
            // Ties share it equally. Half floats could not count many ranks.
            let wins = graph::apply(b, Function::Compare(Predicate::Eq), &[own, b.result(op)]);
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

impl Unary for AllReduce {
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value {
        let part = times_partial(self, b, tangent);
        sum_over_ranks(b, part)
    }

    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value {
        let total = sum_over_ranks(b, cotangent);
        times_partial(self, b, total)
    }
}

impl Unary for AllGather {
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value {
        Self::build(b, tangent, None).results(b)[0]
    }

    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value {
        let total = sum_over_ranks(b, cotangent);
        let rank = Rank::build(b);
        read_row(b, total, rank.into())
    }
}

impl Unary for Broadcast {
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value {
        Self::build(b, tangent, self.root(b), None).results(b)[0]
    }

    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value {
        let total = sum_over_ranks(b, cotangent);
        let rank = Rank::build(b);
        let is_root = index::compare(b, Predicate::Eq, &rank.into(), &self.root(b).into());
        let mask = repeated_like(b, is_root, total);
        masked(b, mask, total)
    }
}
