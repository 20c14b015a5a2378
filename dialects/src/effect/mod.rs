//! Printing, and what the ranks of a job say to each other.
//!
//! Each op but `start`, `rank` and `ranks` is an effect: no pass drops, repeats or reorders it. It may take a token
//! `after` its other operands, and then gives the next token as its last result. Effects run in the order of the
//! program, which is always an order that their tokens allow, so `flatten-tuples` erases the tokens.

mod collective;
mod world;

use std::sync::Arc;

pub use collective::{Collective, Reduction};
use terrace_core::op::Constraint;
use terrace_core::op::constraint::{ANY, INDEX, TENSOR};
use terrace_core::text::{Numbers, Parser, Separated};
use terrace_core::{
    Behavior, Body, Builder, Context, Datum, DialectType, Dim, Machine, Op, Result, Scalar, Tensor, Type, Value,
    ensure, ops,
};
use terrace_fork::Lazy;
pub use world::{Alone, Job, World};

use crate::graph::{one, one_type};
use crate::pairs;
use crate::scan::Parallel;
use crate::shape::Size;

const TOKEN: Constraint = Constraint::of::<Token>();

struct Token;

impl DialectType for Token {
    const NAME: &'static str = "!effect.token";
    const DOC: &'static str = "Orders effects. It holds no data.";

    fn parse(_: &mut Parser) -> Result<Self> {
        Ok(Self)
    }
}

/// `!effect.token`, which holds no data.
pub fn token_type() -> Type {
    static TYPE: Lazy<Type> = Lazy::new(|| Token.into());
    *TYPE
}

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("effect", "Printing, messages and collectives, ordered by tokens");
    context.add_type::<Token>();
    context.add_ops(OPS);
}

ops! {
    /// A token that follows nothing.
    Start("effect.start") {
        infers { token: one(TOKEN) }
        traits { PURE }
        syntax "$attrs"
    }

    /// The number of this rank, from 0.
    Rank("effect.rank") {
        infers { result: one(INDEX) }
        traits { READS }
        syntax "$attrs"
    }

    /// How many ranks the job has.
    Ranks("effect.ranks") {
        infers { result: one(INDEX) }
        traits { READS }
        syntax "$attrs"
    }

    /// Prints a label and tensors on one line. Large tensors are abridged.
    Print("effect.print") {
        operands { values: many(TENSOR), token: maybe(TOKEN) }
        attributes { label: Arc<str> }
        infers { results: many(TOKEN) }
        syntax "$label($values)$( after $token)?$attrs$( : $type(values))?"
    }

    /// Sends a tensor to a rank, which may be this one. It does not wait for that rank to receive it.
    Send("effect.send") {
        operands { value: one(TENSOR), peer: one(INDEX), token: maybe(TOKEN) }
        attributes { tag: usize }
        infers { results: many(TOKEN) }
        syntax "$value to $peer tag $tag$( after $token)?$attrs : $type(value)"
    }

    /// Waits for the oldest tensor that a rank has sent to this one with the same tag. It must have the declared type,
    /// and decides the dynamic sizes.
    Receive("effect.receive") {
        operands { peer: one(INDEX), token: maybe(TOKEN) }
        attributes { tag: usize, value_type: Type }
        infers { results: many(ANY) }
        syntax "from $peer tag $tag$( after $token)?$attrs : $value_type"
    }

    /// Gives every rank the `sum`, `product`, `min` or `max` of the tensors of all, element by element and in the order
    /// of the ranks. Those must have one shape.
    AllReduce("effect.all_reduce") {
        operands { value: one(TENSOR), token: maybe(TOKEN) }
        attributes { reduction: Reduction }
        infers { results: many(ANY) }
        traits { SAME_SHAPE }
        syntax "$reduction $value$( after $token)?$attrs : $type(value)"
    }

    /// Gives every rank the tensors of all, which must have one shape, stacked along a new, dynamic first dimension.
    AllGather("effect.all_gather") {
        operands { value: one(TENSOR), token: maybe(TOKEN) }
        infers { results: many(ANY) }
        syntax "$value$( after $token)?$attrs : $type(value)"
    }

    /// Gives every rank the tensor of the root. All must name the same root, and pass tensors of one shape.
    Broadcast("effect.broadcast") {
        operands { value: one(TENSOR), root: one(INDEX), token: maybe(TOKEN) }
        infers { results: many(ANY) }
        traits { SAME_SHAPE }
        syntax "$value from $root$( after $token)?$attrs : $type(value)"
    }
}

/// Whether an op itself prints, communicates or calls the host for an effect, so that it shows how often it runs.
pub fn is_observable(body: &Body, op: Op) -> bool {
    communicates(body, op) || body.is::<Print>(op) || body.is::<crate::host::Call>(op)
}

/// Whether an op is a send, a receive or a collective.
pub fn communicates(body: &Body, op: Op) -> bool {
    let is_collective = body.is::<AllReduce>(op) || body.is::<AllGather>(op) || body.is::<Broadcast>(op);
    is_collective || body.is::<Send>(op) || body.is::<Receive>(op)
}

/// The types of an effect's results: that of its value, if it has one, and then that of the next token.
fn result_types(op: Op, body: &Body, value: Option<Type>, token: Option<Value>) -> Result<Option<Vec<Type>>> {
    let is_unordered = body.ancestors(op).any(|outer| body.is::<Parallel>(outer));
    ensure!(!is_unordered, "the steps of `scan.parallel` have no order, so they cannot hold `{}`", body.name(op));
    Ok(Some(value.into_iter().chain(token.map(|_| token_type())).collect()))
}

/// As [`result_types`], for the results themselves.
fn results(value: Option<Tensor>, token: Option<Value>) -> Result<Vec<Datum>> {
    Ok(value.map(Datum::from).into_iter().chain(token.map(|_| token_datum())).collect())
}

/// What the interpreter holds for a token.
fn token_datum() -> Datum {
    Scalar::from(false).into()
}

/// The rank that an operand names.
fn rank_at(machine: &dyn Machine, operand: Value) -> Result<usize> {
    let (rank, ranks) = (machine.get(operand).int(), World::of(machine).job().ranks()?);
    ensure!((0..ranks as i64).contains(&rank), "there is no rank {rank}: the job has {ranks}");
    Ok(rank as usize)
}

fn take_part(machine: &dyn Machine, collective: Collective, value: Value, token: Option<Value>) -> Result<Vec<Datum>> {
    let own = machine.get(value).tensor().expanded()?;
    let outcome = World::of(machine).job().collective(collective, &own, &|| machine.is_cancelled())?;
    results(Some(outcome), token)
}

impl Behavior for Start {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        one_type(token_type())
    }

    fn evaluate(self, _: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(token_datum())
    }
}

impl Behavior for Rank {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        one_type(Type::index())
    }

    fn evaluate(self, _: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Scalar::index(World::of(machine).job().rank()? as i64))
    }
}

impl Behavior for Ranks {
    fn infer(self, _: &Body) -> Result<Option<Vec<Type>>> {
        one_type(Type::index())
    }

    fn evaluate(self, _: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(Scalar::index(World::of(machine).job().ranks()? as i64))
    }
}

impl Behavior for Print {
    fn verify(self, body: &Body) -> Result<()> {
        pairs::host_types(body, self.op()).map(drop)
    }

    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        result_types(self.op(), body, None, self.token(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (label, [types, _]) = (self.label(body), pairs::host_types(body, self.op())?);
        let declared = |(value, ty)| pairs::from_pairs(machine.get(value).tensor().clone(), ty);
        let values = self.values(body).into_iter().zip(types).map(declared).collect::<Result<Vec<_>>>()?;
        let separator = if label.is_empty() || values.is_empty() { "" } else { ": " };
        let listed = Separated(values.iter().map(Numbers));
        World::of(machine).print(&format!("{label}{separator}{listed}"))?;
        results(None, self.token(body))
    }
}

impl Behavior for Send {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        result_types(self.op(), body, None, self.token(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (peer, value) = (rank_at(machine, self.peer(body))?, machine.get(self.value(body)).tensor().expanded()?);
        World::of(machine).job().send(peer, self.tag(body), &value)?;
        results(None, self.token(body))
    }
}

impl Behavior for Receive {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = self.value_type(body);
        ensure!(ty.is_tensor(), "only a tensor can be received, not {ty}");
        result_types(self.op(), body, Some(ty), self.token(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (peer, declared) = (rank_at(machine, self.peer(body))?, self.value_type(body));
        let value = World::of(machine).job().receive(peer, self.tag(body), &|| machine.is_cancelled())?;
        let fits = crate::host::fits(declared, &value);
        ensure!(fits, "this expects {declared}, but rank {peer} has sent {}", value.ty());
        results(Some(value), self.token(body))
    }
}

impl Behavior for AllReduce {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        result_types(self.op(), body, Some(body.ty(self.value(body))), self.token(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        take_part(machine, Collective::Reduce(self.reduction(body)), self.value(body), self.token(body))
    }
}

impl Behavior for AllGather {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let row = body.ty(self.value(body));
        ensure!(row.rank() < Type::MAX_RANK, "a tensor has at most {} dimensions", Type::MAX_RANK);
        let stacked = row.with_shape([&[Dim::DYNAMIC], row.shape()].concat());
        result_types(self.op(), body, Some(stacked), self.token(body))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        dimension.checked_sub(1).map_or(Size::Unknown, |inner| Size::SameAs(self.value(b), inner))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        take_part(machine, Collective::Gather, self.value(body), self.token(body))
    }
}

impl Behavior for Broadcast {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        result_types(self.op(), body, Some(body.ty(self.value(body))), self.token(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let root = rank_at(machine, self.root(body))?;
        take_part(machine, Collective::Broadcast { root }, self.value(body), self.token(body))
    }
}
