//! Ops whose positions are data.
//!
//! Both take one tensor of `indices` for each of their `axes`. These all have one shape, the *batch*. Each position in
//! the batch names a window, which starts at those indices along the axes and at zero elsewhere.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{
    Behavior, Block, Body, Builder, Datum, Dim, Machine, Result, Tensor, Traits, Type, Value, ensure, for_each_index,
    ops,
};

use super::combiner::combiner_syntax;
use super::{Function, Iota, Reshape, Yield, one, one_type};
use crate::index;
use crate::shape::{self, Size, check_dimensions, check_range, check_rank, common_shape};

const INTEGERS: Constraint = Constraint::new("a tensor of integers", |ty| {
    ty.is_tensor() && ty.element().is_integer() && ty.element().bits() > 1
});

ops! {
    /// Reads a window of `sizes` for each position in the batch. A window that is out of range is moved inside.
    /// The result has the batch's dimensions, then the window's.
    Gather("graph.gather") {
        operands { input: one(TENSOR), indices: many(INTEGERS) }
        indices { sizes }
        attributes { axes: Vec<usize> }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$input at $indices axes $axes sizes $sizes$attrs : $type(input), $type(indices) -> $type(result)"
    }

    /// Combines a window of `updates` into the `targets` for each position in the batch, in index order. The updates
    /// have the batch's dimensions, then the window's. Elements that fall out of range are skipped.
    Scatter("graph.scatter") {
        operands { targets: many(TENSOR), indices: many(INTEGERS), updates: many(TENSOR) }
        attributes { axes: Vec<usize> }
        regions { combiner: one }
        infers { results: many(TENSOR) }
        traits { PURE, REPEATS, SAME_SHAPE }
        syntax "$targets at $indices axes $axes with $updates$attrs : $signature"
    }
}

/// The shape of the batch.
fn batch_type(body: &Body, indices: &[Value], axes: &[usize], rank: usize) -> Result<&'static [Dim]> {
    ensure!(
        !indices.is_empty() && indices.len() == axes.len(),
        "there must be one or more axes, each with a tensor of indices"
    );
    check_dimensions(axes, rank)?;
    let batch = body.ty(indices[0]).shape();
    ensure!(indices.iter().all(|&other| body.ty(other).shape() == batch), "the indices differ in shape");
    Ok(batch)
}

/// Where the window of one position in the batch starts.
fn window_start(indices: &[Datum], axes: &[usize], rank: usize, position: &[i64]) -> Result<Vec<i64>> {
    let mut start = vec![0; rank];
    for (indices, &axis) in indices.iter().zip(axes) {
        start[axis] = indices.tensor().at(position)?.to_i128().try_into().unwrap_or(i64::MAX);
    }
    Ok(start)
}

impl Gather {
    /// For each of some `positions` along one dimension, the element of `input` that lies there and at the position's
    /// own index along the other dimensions.
    pub fn along(b: &mut Builder, input: Value, positions: Value, dimension: usize) -> Value {
        let axes = Vec::from_iter(0..b.ty(input).rank());
        let index = |&axis: &usize| if axis == dimension { positions } else { Iota::like(b, positions, axis) };
        let indices: Vec<_> = axes.iter().map(index).collect();
        // An empty tensor has no window of one element.
        let window: Vec<_> = shape::sizes(b, input).iter().map(|size| index::min(b, size, &1.into())).collect();
        let (elements, sizes) = (Self::build(b, input, &indices, &window, axes), shape::sizes(b, positions));
        Reshape::build(b, elements, &sizes)
    }
}

impl Behavior for Gather {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (input, sizes) = (body.ty(self.input(body)), self.sizes(body));
        let batch = batch_type(body, &self.indices(body), &self.axes(body), input.rank())?;
        check_rank("sizes", &sizes, input.rank())?;
        for (count, size) in
            sizes.iter().zip(input.shape()).filter_map(|(count, size)| count.as_constant().zip(size.get()))
        {
            check_range(0, count, 1, size)?;
        }
        one_type(input.with_shape(batch.iter().copied().chain(sizes.iter().map(|size| size.dim()))))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let indices = self.indices(b)[0];
        match dimension.checked_sub(b.ty(indices).rank()) {
            None => Size::SameAs(indices, dimension),
            Some(d) => Size::Is(self.sizes(b).swap_remove(d)),
        }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, indices) = (machine.get(self.input(body)).tensor(), machine.get_all(&self.indices(body)));
        let batch = common_shape(indices.iter().map(Datum::shape))?;
        let sizes = machine.indices(&self.sizes(body));
        let axes = self.axes(body);
        sizes.iter().zip(input.shape()).try_for_each(|(&count, &size)| check_range(0, count, 1, size))?;
        one(Tensor::from_fn(input.element(), &[batch, &sizes].concat(), |index| {
            let (position, offset) = index.split_at(batch.len());
            let start = window_start(&indices, &axes, sizes.len(), position)?;
            input.at(&(0..sizes.len())
                .map(|d| start[d].clamp(0, input.shape()[d] - sizes[d]) + offset[d])
                .collect::<Vec<_>>())
        })?)
    }
}

impl Scatter {
    /// Whether it has one target, and adds the updates to that.
    pub fn adds(self, body: &Body) -> bool {
        super::combining_functions(body, self.combiner(body)).is_some_and(|functions| functions == [Function::Add])
    }

    /// Whether it has one target, and the updates replace the elements of that.
    pub fn overwrites(self, body: &Body) -> bool {
        body.yielded(self.combiner(body)) == &body.arguments(self.combiner(body))[1..]
    }
}

impl Behavior for Scatter {
    combiner_syntax!();

    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let targets = self.targets(body);
        verify_scatter(body, [&targets, &self.indices(body), &self.updates(body)], &self.axes(body))?;
        Ok(Some(body.types(&targets)))
    }

    fn verify(self, body: &Body) -> Result<()> {
        verify_scatter_combiner(body, &self.targets(body), self.combiner(body), Traits::empty())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let operands =
            [self.targets(body), self.indices(body), self.updates(body)].map(|group| machine.get_all(&group));
        scattered(machine, operands, &self.axes(body), self.combiner(body))
    }
}

/// Checks that the operands of a scatter, on tensors or on buffers, fit together.
pub(crate) fn verify_scatter(body: &Body, [targets, indices, updates]: [&[Value]; 3], axes: &[usize]) -> Result<()> {
    let (targets, updates) = (body.types(targets), body.types(updates));
    ensure!(!targets.is_empty() && targets.len() == updates.len(), "each target needs one tensor of updates");
    let batch = batch_type(body, indices, axes, targets[0].rank())?;
    for (target, update) in targets.iter().zip(&updates) {
        ensure!(
            target.shape() == targets[0].shape() && update.shape() == updates[0].shape(),
            "the targets, or the updates, differ in shape"
        );
        let fits = update.rank() == batch.len() + target.rank() && update.shape().starts_with(batch);
        ensure!(fits && update.element() == target.element(), "{update} is not a window of {target} for each index");
    }
    Ok(())
}

pub(crate) fn verify_scatter_combiner(body: &Body, targets: &[Value], combiner: Block, allowed: Traits) -> Result<()> {
    let elements: Vec<Type> = targets.iter().map(|&target| body.ty(target).element().into()).collect();
    Yield::verify_combiner(body, combiner, &elements, allowed)
}

/// The targets of a scatter, once it has run.
pub(crate) fn scattered(
    machine: &mut dyn Machine,
    [targets, indices, updates]: [Vec<Datum>; 3],
    axes: &[usize],
    combiner: Block,
) -> Result<Vec<Datum>> {
    let shape = common_shape(targets.iter().map(Datum::shape))?;
    let batch = common_shape(indices.iter().map(Datum::shape))?;
    ensure!(common_shape(updates.iter().map(Datum::shape))?.starts_with(batch), "the operands' shapes differ");
    let mut results: Vec<_> = targets.iter().map(|target| target.tensor().clone()).collect();
    for_each_index(updates[0].shape(), |index| {
        let (position, offset) = index.split_at(batch.len());
        let start = window_start(&indices, axes, shape.len(), position)?;
        let target: Vec<_> = start.iter().zip(offset).map(|(start, offset)| start.saturating_add(*offset)).collect();
        let Ok(old) = results.iter().map(|result| result.at(&target)).collect::<Result<Vec<_>>>() else {
            return Ok(());
        };
        let new = updates.iter().map(|update| update.tensor().at(index)).collect::<Result<Vec<_>>>()?;
        let combined = machine.run(combiner, old.into_iter().chain(new).map(Datum::from).collect())?;
        results.iter_mut().zip(combined).try_for_each(|(result, value)| result.set(&target, value.scalar()))
    })?;
    Ok(results.into_iter().map(Datum::from).collect())
}
