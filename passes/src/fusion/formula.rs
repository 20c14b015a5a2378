//! The interface that says how one element of an op's result follows from elements of its operands.
//!
//! `scalarize` asks for each element at a constant index. `fuse` asks once, at the indices of an iteration space.

use terrace_core::{Affine, Block, Body, Builder, Context, Op, OpInfo, Type, Value};
use terrace_dialects::build::constants;
use terrace_dialects::graph::{self, Function};
use terrace_dialects::shape;

/// Gives the element of an operand at an index.
pub(super) type Read<'a> = dyn FnMut(&mut Builder, Value, &[Affine]) -> Value + 'a;

/// What getting an element takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Nothing but index arithmetic, so it is worth repeating for every use.
    Moves,
    /// Some work.
    Computes,
    /// Combining many terms.
    Reduces,
    /// A choice that can be made only for a constant index.
    Assembles,
}

/// How the terms of a reduction are combined.
#[derive(Clone, Copy)]
pub(super) enum Combiner {
    Sum,
    Region(Block),
}

impl Combiner {
    /// Combines the accumulated scalars, which come first in `operands`, with the new terms.
    pub(super) fn apply(self, b: &mut Builder, operands: &[Value]) -> Vec<Value> {
        match self {
            Self::Sum => vec![graph::apply(b, Function::Add, operands)],
            Self::Region(block) => b.clone_block(block, operands),
        }
    }
}

/// The points at which an op's formula is taken. Its results hold the points that are not reduced, in row-major order.
pub(super) struct Domain {
    pub(super) sizes: Vec<Affine>,
    pub(super) reduced: Vec<usize>,
    pub(super) ordered: bool,
    pub(super) inits: Vec<Value>,
    pub(super) combiner: Option<Combiner>,
}

/// The interface.
#[derive(Clone, Copy)]
pub(super) struct Formula {
    /// Its role, or none if this op has no formula after all.
    pub(super) role: fn(Op, &Body) -> Option<Role>,
    /// The element at an index of the domain, or the terms there.
    pub(super) at: fn(Op, &mut Builder, &[Affine], &mut Read) -> Vec<Value>,
    pub(super) domain: fn(Op, &mut Builder) -> Domain,
    /// The number of points in the domain, if that is static.
    pub(super) points: fn(Op, &Body) -> Option<i64>,
    /// Whether an element of the operand at a position may be read more than once.
    pub(super) rereads: fn(Op, &Body, usize) -> bool,
}

impl Formula {
    /// The formula of an op whose domain is its result.
    pub(super) const fn pointwise(
        role: fn(Op, &Body) -> Option<Role>,
        at: fn(Op, &mut Builder, &[Affine], &mut Read) -> Vec<Value>,
    ) -> Self {
        Self {
            role,
            at,
            domain: result_domain,
            points: |op, body| body.ty(body.result(op)).count(),
            rereads: |_, _, _| false,
        }
    }

    pub(super) fn attach(self, context: &mut Context, op: &'static OpInfo) {
        context.attach(op, self);
    }

    /// The formula and role of an op that gives tensors, if it has them.
    pub(super) fn of(body: &Body, op: Op) -> Option<(Self, Role)> {
        body.results(op).first().filter(|&&result| body.ty(result).is_tensor())?;
        let formula: Self = body.interface(op)?;
        Some((formula, (formula.role)(op, body)?))
    }
}

impl Domain {
    /// The results at an index along the dimensions that are kept. `terms` is asked for each point along the others, whose
    /// sizes are static.
    pub(super) fn unrolled(
        &self,
        b: &mut Builder,
        index: &[Affine],
        mut terms: impl FnMut(&mut Builder, &[Affine]) -> Vec<Value>,
    ) -> Vec<Value> {
        let inner = constants(&shape::pick(&self.sizes, &self.reduced)).expect("the terms are static");
        let kept = shape::other_dimensions(&self.reduced, self.sizes.len());
        let order = shape::inverse(&[kept.as_slice(), &self.reduced].concat());
        let mut values = self.inits.clone();
        for term in 0..inner.iter().product() {
            values.extend(terms(b, &shape::pick(&[index, &index_at(&inner, term)].concat(), &order)));
            if let Some(combiner) = self.combiner {
                values = combiner.apply(b, &values);
            }
        }
        values
    }
}

/// Whether an op's elements take nothing but index arithmetic.
pub(crate) fn only_moves(body: &Body, op: Op) -> bool {
    Formula::of(body, op).is_some_and(|(_, role)| role == Role::Moves)
}

pub(super) fn result_domain(op: Op, b: &mut Builder) -> Domain {
    let sizes = shape::sizes(b, b.result(op));
    Domain { sizes, reduced: Vec::new(), ordered: false, inits: Vec::new(), combiner: None }
}

/// The row-major position of an index in a shape, if it is inside.
pub(super) fn position_in(shape: &[i64], index: &[i64]) -> Option<usize> {
    let step = |position: i64, (&i, &size): (&i64, &i64)| (0..size).contains(&i).then(|| position * size + i);
    index.iter().zip(shape).try_fold(0, step).map(|position| position as usize)
}

/// The index at a row-major position in a shape.
pub(crate) fn index_at(shape: &[i64], mut position: i64) -> Vec<Affine> {
    let mut index = vec![Affine::default(); shape.len()];
    for (i, size) in index.iter_mut().zip(shape).rev() {
        (*i, position) = ((position % size).into(), position / size);
    }
    index
}

/// Every index of a static type, in row-major order.
pub(crate) fn indices(ty: Type) -> impl Iterator<Item = Vec<Affine>> {
    let shape = ty.static_shape().unwrap_or_default();
    (0..ty.count().unwrap_or_default()).map(move |position| index_at(&shape, position))
}
