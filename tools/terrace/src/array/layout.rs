//! Rearranging arrays, and reading and replacing parts of them. An axis of -1 is the last.

use terrace_core::{Affine, Builder, Element, Result, Scalar, Value, ensure};
use terrace_dialects::build::{self, cast, element_of, make};
use terrace_dialects::graph::{
    self, Concatenate, Function, Gather, Predicate, Reduce, Reverse, Scatter, Slice, Update,
};
use terrace_dialects::scan::Assert;
use terrace_dialects::{index, shape};

use super::operand::{axis, broadcast_to, position, positions, scalar, with_common_element};
use super::trace::op;
use super::{Array, Operand, Shape};

impl Array {
    /// The same elements in the same row-major order. One size may be -1, and is then what the others leave.
    #[track_caller]
    pub fn reshape(&self, shape: impl Shape) -> Self {
        op([self.into()].into_iter().chain(shape.into_sizes()), |b, operands| {
            let mut sizes = positions(b, &operands[1..])?;
            if let Some(open) = sizes.iter().position(|size| *size == -1) {
                sizes[open] = 1.into();
                let whole = shape::sizes(b, operands[0]);
                let (whole, others) = (index::product(b, &whole), index::product(b, &sizes));
                sizes[open] = match others.as_constant() {
                    Some(divisor) if divisor < 1 => terrace_core::bail!("the other sizes leave -1 open"),
                    Some(divisor) => index::div(b, &whole, divisor),
                    None => {
                        let operands = [whole, others].map(|count| index::value(b, &count));
                        graph::apply(b, Function::Div, &operands).into()
                    }
                };
            }
            build::reshape(b, operands[0], &sizes)
        })
    }

    /// Repeats it so that its dimensions become the last of a shape.
    #[track_caller]
    pub fn broadcast_to(&self, shape: impl Shape) -> Self {
        op([self.into()].into_iter().chain(shape.into_sizes()), |b, operands| {
            let sizes = positions(b, &operands[1..])?;
            broadcast_to(b, operands[0], &sizes)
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
        op([self.into()], |b, operands| with_unit_axis(b, operands[0], at))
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
            let (start, end) = (bound(b, operands[0], along, operands[1])?, bound(b, operands[0], along, operands[2])?);
            window(b, operands[0], along, start.clone(), end - start)
        })
    }

    /// One row, which must be in range. A negative Rust number counts from the end.
    #[track_caller]
    pub fn at(&self, row: impl Into<Operand>) -> Self {
        op([self.into(), row.into()], |b, operands| {
            let row = bound(b, operands[0], axis(0, b.ty(operands[0]).rank())?, operands[1])?;
            let one_row = window(b, operands[0], 0, row, 1.into())?;
            build::squeeze(b, one_row, &[0])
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
            let row = broadcast_to(b, value, &sizes)?;
            make(b, Update::state(target, row, &offsets, vec![1; sizes.len()], false))
        })
    }

    /// The row for each of some indices, which must be in range. The result has their dimensions, and then those of a row.
    #[track_caller]
    pub fn take(&self, indices: &Self) -> Self {
        op([self.into(), indices.into()], |b, operands| {
            let (mut sizes, batch) = (row_for_indices(b, operands[0], operands[1])?, b.ty(operands[1]).rank());
            sizes[0] = 1.into();
            let rows = make(b, Gather::state(operands[0], &operands[1..], &sizes, [0]))?;
            build::squeeze(b, rows, &[batch])
        })
    }

    /// This array with `values` added to the rows that [`Self::take`] would give. A row that is named twice gets both.
    #[track_caller]
    pub fn add_at(&self, indices: &Self, values: impl Into<Operand>) -> Self {
        op([self.into(), values.into(), indices.into()], |b, operands| {
            let (target, values, indices) = (operands[0], with_common_element(b, &operands[..2])?[1], operands[2]);
            let (row, batch) = (row_for_indices(b, target, indices)?.split_off(1), shape::sizes(b, indices));
            let values = broadcast_to(b, values, &[&batch[..], &row].concat())?;
            let element = b.ty(target).element();
            ensure!(Function::Add.accepts(element), "cannot add {element}");
            let (updates, combiner) =
                (with_unit_axis(b, values, batch.len() as i64)?, graph::combiner(b, Function::Add, element));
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
            let (rank, fill) = (b.ty(operands[0]).rank(), with_common_element(b, &operands[..2])?[1]);
            let (fill, mut edges) = (scalar(b, fill)?, [(); 2].map(|()| vec![Affine::default(); rank]));
            for (edge, &amount) in edges.iter_mut().zip(&operands[2..]) {
                edge[axis(along, rank)?] = position(b, amount)?;
            }
            build::pad(b, operands[0], fill, &edges, &vec![0; rank])
        })
    }

    /// Joins arrays along an axis.
    #[track_caller]
    pub fn concatenate(parts: &[Self], along: i64) -> Self {
        op(parts.iter().map(Operand::from), |b, parts| join(b, parts, along))
    }

    /// Joins arrays of one shape along a new axis.
    #[track_caller]
    pub fn stack(parts: &[Self], at: i64) -> Self {
        op(parts.iter().map(Operand::from), |b, parts| {
            let parts = parts.iter().map(|&part| with_unit_axis(b, part, at)).collect::<Result<Vec<_>>>()?;
            join(b, &parts, at)
        })
    }
}

fn with_unit_axis(b: &mut Builder, value: Value, at: i64) -> Result<Value> {
    let mut sizes = shape::sizes(b, value);
    sizes.insert(axis(at, sizes.len() + 1)?, 1.into());
    build::reshape(b, value, &sizes)
}

fn join(b: &mut Builder, parts: &[Value], along: i64) -> Result<Value> {
    ensure!(!parts.is_empty(), "there is nothing to join");
    let types = b.types(parts);
    let along = axis(along, types[0].rank())?;
    let settle = |&part: &Value| {
        let known = |d: usize| types.iter().find_map(|ty| ty.shape().get(d)?.get()).into();
        let sizes = b.ty(part).shape().iter().enumerate();
        cast(b, part, &Vec::from_iter(sizes.map(|(d, &size)| if d == along { size } else { known(d) })))
    };
    let parts = parts.iter().map(settle).collect::<Result<Vec<_>>>()?;
    make(b, Concatenate::state(&parts, along))
}

/// A position along an axis.
fn bound(b: &mut Builder, array: Value, along: usize, given: Value) -> Result<Affine> {
    let at = position(b, given)?;
    let is_from_the_end = b.ty(given).is_scalar() && at.as_constant().is_some_and(|at| at < 0);
    Ok(if is_from_the_end { shape::size(b, array, along) + at } else { at })
}

fn window(b: &mut Builder, array: Value, along: usize, start: Affine, length: Affine) -> Result<Value> {
    let mut sizes = shape::sizes(b, array);
    let mut offsets = vec![Affine::default(); sizes.len()];
    (offsets[along], sizes[along]) = (start, length);
    make(b, Slice::state(array, &offsets, &sizes, vec![1; sizes.len()], false))
}

/// Asserts that some indices name rows of an array, and returns its sizes.
fn row_for_indices(b: &mut Builder, array: Value, indices: Value) -> Result<Vec<Affine>> {
    let (sizes, ty) = (shape::sizes(b, array), b.ty(indices));
    ensure!(!ty.element().is_float() && ty.element() != Element::I1, "indices are integers, not {}", ty.element());
    // As unsigned numbers, the negative ones are too large as well.
    let (rows, batch) = (index::value(b, &sizes[axis(0, sizes.len())?]), shape::sizes(b, indices));
    let (rows, indices) = (graph::convert(b, rows, Element::U64), graph::convert(b, indices, Element::U64));
    let rows = broadcast_to(b, rows, &batch)?;
    let (is_inside, all) =
        (graph::apply(b, Function::Compare(Predicate::Lt), &[indices, rows]), b.constant(Scalar::from(true)));
    let all = Reduce::with(b, Function::And, is_inside, all, (0..batch.len()).collect());
    let all = element_of(b, all);
    Assert::build(b, all, "index out of range");
    Ok(sizes)
}
