//! Rearranging arrays, and reading and replacing parts of them. An axis of -1 is the last.

use terrace_core::{Affine, Builder, Element, Result, Value, ensure};
use terrace_dialects::build::broadcast::expand_statically;
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::positions::read_one;
use terrace_dialects::build::reductions::assert_all;
use terrace_dialects::build::{self, axis, make, sizes};
use terrace_dialects::graph::{self, Function, Reverse, Scatter, Update};
use terrace_dialects::shape;

use super::operand::{positions, scalar, with_common_element};
use super::trace::op;
use super::{Array, Operand, Shape};

impl Array {
    /// The same elements in the same row-major order. One size may be -1, and is then what the others leave.
    #[track_caller]
    pub fn reshape(&self, shape: impl Shape) -> Self {
        op([self.into()].into_iter().chain(shape.into_sizes()), |b, operands| {
            let mut wanted = positions(b, &operands[1..])?;
            if let Some(open) = wanted.iter().position(|size| *size == -1) {
                wanted[open] = 1.into();
                let own = shape::sizes(b, operands[0]);
                let whole = sizes::product(b, &own);
                let others = sizes::product(b, &wanted);
                ensure!(others.as_constant().is_none_or(|count| count > 0), "the other sizes leave -1 open");
                wanted[open] = sizes::div(b, &whole, &others);
            }
            build::reshape(b, operands[0], &wanted)
        })
    }

    /// Repeats it so that its dimensions become the last of a shape.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl Shape) -> Self {
        op([self.into()].into_iter().chain(shape.into_sizes()), |b, operands| {
            let sizes = positions(b, &operands[1..])?;
            expand_statically(b, operands[0], &sizes)
        })
    }

    /// Permutes the dimensions: dimension `d` of the result is `permutation[d]` of this array.
    #[track_caller]
    pub fn permute(&self, permutation: &[usize]) -> Self {
        op([self.into()], |b, operands| make(b, graph::Transpose::state(operands[0], permutation)))
    }

    /// Exchanges the last two dimensions.
    #[track_caller]
    pub fn transpose(&self) -> Self {
        op([self.into()], |b, operands| {
            let rank = b.ty(operands[0]).rank();
            let mut permutation = Vec::from_iter(0..rank);
            permutation.swap(axis(-2, rank)?, rank - 1);
            build::transpose(b, operands[0], &permutation)
        })
    }

    /// Adds a dimension of size 1, which becomes this axis.
    #[track_caller]
    pub fn expand_dims(&self, at: i64) -> Self {
        op([self.into()], |b, operands| build::unsqueeze(b, operands[0], axis(at, b.ty(operands[0]).rank() + 1)?))
    }

    /// Reverses the order of the elements along an axis.
    #[track_caller]
    pub fn flip(&self, along: i64) -> Self {
        op([self.into()], |b, operands| make(b, Reverse::state(operands[0], [axis(along, b.ty(operands[0]).rank())?])))
    }

    /// The elements from `start` up to `end` along an axis, which must be in range. A negative Rust number counts from the end.
    #[track_caller]
    pub fn slice(&self, along: i64, start: impl Into<Operand>, end: impl Into<Operand>) -> Self {
        op([self.into(), start.into(), end.into()], |b, operands| {
            let along = axis(along, b.ty(operands[0]).rank())?;
            let start = bound(b, operands[0], along, operands[1])?;
            let end = bound(b, operands[0], along, operands[2])?;
            build::narrow(b, operands[0], along, &start, end - &start)
        })
    }

    /// One row, which must be in range. A negative Rust number counts from the end.
    #[track_caller]
    pub fn at(&self, row: impl Into<Operand>) -> Self {
        op([self.into(), row.into()], |b, operands| {
            let row = bound(b, operands[0], axis(0, b.ty(operands[0]).rank())?, operands[1])?;
            build::at(b, operands[0], 0, row)
        })
    }

    /// This array with one row replaced, as [`Self::at`] finds it. The value is broadcast to a row.
    #[track_caller]
    pub fn with_row(&self, row: impl Into<Operand>, value: impl Into<Operand>) -> Self {
        op([self.into(), value.into(), row.into()], |b, operands| {
            let (target, value) = (operands[0], with_common_element(b, &operands[..2])?[1]);
            let (mut sizes, mut offsets) = (shape::sizes(b, target), vec![Affine::default(); b.ty(target).rank()]);
            offsets[axis(0, sizes.len())?] = bound(b, target, axis(0, sizes.len())?, operands[2])?;
            sizes[0] = 1.into();
            let row = expand_statically(b, value, &sizes)?;
            make(b, Update::state(target, row, &offsets, vec![1; sizes.len()], false))
        })
    }

    /// The row for each of some indices, which must be in range. The result has their dimensions, and then those of a row.
    #[track_caller]
    pub fn take(&self, indices: &Self) -> Self {
        op([self.into(), indices.into()], |b, operands| {
            row_for_indices(b, operands[0], operands[1])?;
            build::indices::take(b, operands[0], operands[1], 0)
        })
    }

    /// This array with `values` added to the rows that [`Self::take`] would give. A row that is named twice gets both.
    #[track_caller]
    pub fn add_at(&self, indices: &Self, values: impl Into<Operand>) -> Self {
        op([self.into(), values.into(), indices.into()], |b, operands| {
            let (target, values, indices) = (operands[0], with_common_element(b, &operands[..2])?[1], operands[2]);
            let (row, batch) = (row_for_indices(b, target, indices)?.split_off(1), shape::sizes(b, indices));
            let values = expand_statically(b, values, &[&batch[..], &row].concat())?;
            let element = b.ty(target).element();
            ensure!(Function::Add.accepts(element), "cannot add {element}");
            let updates = build::unsqueeze(b, values, batch.len())?;
            let combiner = graph::combiner(b, Function::Add, element);
            make(b, Scatter::state(&[target], &[indices], &[updates], [0], combiner))
        })
    }

    /// Puts copies of a number before and after the elements along an axis.
    #[track_caller]
    pub fn pad(
        &self,
        along: i64,
        before: impl Into<Operand>,
        after: impl Into<Operand>,
        fill: impl Into<Operand>,
    ) -> Self {
        op([self.into(), fill.into(), before.into(), after.into()], |b, operands| {
            let fill = with_common_element(b, &operands[..2])?[1];
            let fill = scalar(b, fill)?;
            let along = axis(along, b.ty(operands[0]).rank())?;
            let amounts = positions(b, &operands[2..])?;
            build::pad_from(b, operands[0], fill, along, [&amounts[..1], &amounts[1..]])
        })
    }

    /// Joins arrays along an axis.
    #[track_caller]
    pub fn concatenate(parts: &[Self], along: i64) -> Self {
        op(parts.iter().map(Operand::from), |b, parts| {
            build::concatenate(b, parts, axis(along, common_rank(b, parts)?)?)
        })
    }

    /// Joins arrays of one shape along a new axis.
    #[track_caller]
    pub fn stack(parts: &[Self], at: i64) -> Self {
        op(parts.iter().map(Operand::from), |b, parts| build::stack(b, parts, axis(at, common_rank(b, parts)? + 1)?))
    }
}

fn common_rank(b: &Builder, parts: &[Value]) -> Result<usize> {
    ensure!(!parts.is_empty(), "there is nothing to join");
    Ok(b.ty(parts[0]).rank())
}

/// A position along an axis.
fn bound(b: &mut Builder, array: Value, along: usize, given: Value) -> Result<Affine> {
    let at = read_one(b, given)?;
    let is_from_the_end = b.ty(given).is_scalar() && at.as_constant().is_some_and(|at| at < 0);
    Ok(if is_from_the_end { shape::size(b, array, along) + at } else { at })
}

/// Asserts that some indices name rows of an array, and returns its sizes.
fn row_for_indices(b: &mut Builder, array: Value, indices: Value) -> Result<Vec<Affine>> {
    let (sizes, ty) = (shape::sizes(b, array), b.ty(indices));
    ensure!(ty.element().is_integer() && ty.element() != Element::I1, "indices are integers, not {}", ty.element());
    let rows = build::size_tensor(b, &sizes[axis(0, sizes.len())?], Element::U64);
    let rows = build::spread(b, rows, indices);
    // As unsigned numbers, the negative ones are too large as well.
    let is_inside = formula(b, [indices, rows], |[index, rows]| index.convert(Element::U64).lt(rows));
    assert_all(b, is_inside, "index out of range")?;
    Ok(sizes)
}
