//! The rules for ops that read or replace parts of a tensor.
//!
//! `graph.gather` and `graph.scatter` take one tensor for each component of an index, and lay out their windows as the
//! batch's dimensions followed by all of the operand's. StableHLO's other layouts become reshapes and transposes.

use terrace_core::{Affine, Builder, Element, Op, Result, Scalar, Value, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{self, cast, element_of, iota, make, make_all, reshape, squeeze, transpose};
use terrace_dialects::shape::{self, inverse, other_dimensions, pick};
use terrace_dialects::{graph, index};

use super::convert::rules;
use super::reduction::{combiner, promote_all};
use super::strides::stride;
use crate::ops::{self as hlo, GatherDimensions};

rules! {
    hlo::Slice => |op, b| {
        let bounds = [op.start_indices(b), op.limit_indices(b)].map(|bound| index::constants(&bound));
        slice(b, op.operand(b), bounds, &op.strides(b))
    },
    hlo::RealDynamicSlice => real_dynamic_slice,
    hlo::DynamicSlice => dynamic_slice,
    hlo::DynamicUpdateSlice => dynamic_update_slice,
    hlo::Gather => |op, b| gather(op.op(), b, op.dimension_numbers(b), index::constants(&op.slice_sizes(b))),
    hlo::DynamicGather => |op, b| {
        let sizes = positions::read(b, op.slice_sizes(b));
        gather(op.op(), b, op.dimension_numbers(b), sizes)
    },
    hlo::TorchIndexSelect => index_select,
    hlo::Scatter => scatter,
}

fn slice(b: &mut Builder, operand: Value, [starts, limits]: [Vec<Affine>; 2], strides: &[i64]) -> Result<Value> {
    let count = |d: usize| index::div(b, &(limits[d].clone() - &starts[d] + (strides[d] - 1)), strides[d]);
    let sizes: Vec<_> = (0..strides.len()).map(count).collect();
    tensors::slice(b, operand, &starts, &sizes, strides)
}

fn real_dynamic_slice(op: hlo::RealDynamicSlice, b: &mut Builder) -> Result<Value> {
    let strides = positions::read(b, op.strides(b));
    let fixed: Vec<_> = strides.iter().map(|stride| stride.as_constant().unwrap_or(1)).collect();
    ensure!(fixed.iter().all(|&stride| stride > 0), "the strides must be positive");
    let bounds = [op.start_indices(b), op.limit_indices(b)].map(|bound| positions::read(b, bound));
    let window = slice(b, op.operand(b), bounds, &fixed)?;
    let mut dynamic = strides.iter().enumerate().filter(|(_, step)| step.as_constant().is_none());
    dynamic.try_fold(window, |tensor, (d, step)| stride(b, tensor, d, step))
}

fn offsets(b: &mut Builder, starts: Vec<Value>) -> Vec<Affine> {
    let offset = |start: Value| match b.splat_value(start) {
        Some(constant) => i64::try_from(constant.to_i128()).unwrap_or(i64::MAX).max(0).into(),
        None => {
            let integer = element_of(b, start);
            index::from_integer(b, integer).into()
        }
    };
    starts.into_iter().map(offset).collect()
}

fn dynamic_slice(op: hlo::DynamicSlice, b: &mut Builder) -> Result<Value> {
    let (offsets, sizes) = (offsets(b, op.start_indices(b)), index::constants(&op.slice_sizes(b)));
    make(b, graph::Slice::state(op.operand(b), &offsets, &sizes, vec![1; sizes.len()], true))
}

fn dynamic_update_slice(op: hlo::DynamicUpdateSlice, b: &mut Builder) -> Result<Value> {
    let offsets = offsets(b, op.start_indices(b));
    make(b, graph::Update::state(op.operand(b), op.update(b), &offsets, vec![1; offsets.len()], true))
}

/// Indices in the form that `graph` takes.
struct Indices {
    batch: Vec<Affine>,
    components: Vec<Value>,
    axes: Vec<usize>,
}

impl Indices {
    fn split(b: &mut Builder, indices: Value, numbers: &GatherDimensions) -> Result<Self> {
        let (mut sizes, vector_dim) = (shape::sizes(b, indices), numbers.index_vector_dim);
        let batch = pick(&sizes, &other_dimensions(&[vector_dim], sizes.len()));
        let (mut components, mut offsets) = (Vec::new(), vec![Affine::from(0); sizes.len()]);
        for position in 0..numbers.start_index_map.len() as i64 {
            if vector_dim < sizes.len() {
                (offsets[vector_dim], sizes[vector_dim]) = (position.into(), 1.into());
            }
            let component = tensors::slice(b, indices, &offsets, &sizes, &vec![1; sizes.len()])?;
            components.push(reshape(b, component, &batch)?);
        }
        for &dimension in &numbers.start_indices_batching_dims {
            components.push(iota(b, &batch, dimension - usize::from(dimension > vector_dim), Element::I64)?);
        }
        let mut axes = [&numbers.start_index_map[..], &numbers.operand_batching_dims].concat();
        if axes.is_empty() {
            // The batch's shape has to come from some tensor.
            let zero = b.constant(Scalar::int(Element::I64, 0));
            components.push(make(b, graph::Broadcast::state(zero, &batch, []))?);
            axes.push(0);
        }
        Ok(Self { batch, components, axes })
    }
}

/// The dimensions of the operand that a slice or window lacks.
fn dropped_dimensions(numbers: &GatherDimensions) -> Vec<usize> {
    [&numbers.collapsed_slice_dims[..], &numbers.operand_batching_dims].concat()
}

/// The dimensions of a gather's result or a scatter's updates, with those of the batch first.
fn batch_first(numbers: &GatherDimensions, rank: usize) -> Vec<usize> {
    [other_dimensions(&numbers.offset_dims, rank), numbers.offset_dims.clone()].concat()
}

/// Gives a tensor of rank 0 an axis to be indexed along.
fn with_an_axis(b: &mut Builder, tensor: Value) -> Result<Value> {
    if b.ty(tensor).rank() == 0 { reshape(b, tensor, &[1.into()]) } else { Ok(tensor) }
}

fn gather(op: Op, b: &mut Builder, numbers: GatherDimensions, mut sizes: Vec<Affine>) -> Result<Value> {
    let (operand, indices, mut dropped) = (b.operands(op)[0], b.operands(op)[1], dropped_dimensions(&numbers));
    if sizes.is_empty() {
        (sizes, dropped) = (vec![1.into()], vec![0]);
    }
    let (operand, Indices { batch, components, axes }) =
        (with_an_axis(b, operand)?, Indices::split(b, indices, &numbers)?);
    let slices = make(b, graph::Gather::state(operand, &components, &sizes, axes))?;
    let slices = squeeze(b, slices, &dropped.iter().map(|d| batch.len() + d).collect::<Vec<_>>())?;
    transpose(b, slices, &inverse(&batch_first(&numbers, b.ty(slices).rank())))
}

fn index_select(op: hlo::TorchIndexSelect, b: &mut Builder) -> Result<Value> {
    let (dimension, paired) = (op.dim(b), op.batch_dims(b));
    let (operand, index_rank) = (op.operand(b), b.ty(op.index(b)).rank());
    let mut sizes = shape::sizes(b, operand);
    let after_indices = dimension + index_rank - paired;
    let trailing = sizes.len() - dimension - 1;

    let numbers = GatherDimensions {
        offset_dims: (paired..dimension).chain(after_indices..after_indices + trailing).collect(),
        collapsed_slice_dims: vec![dimension],
        operand_batching_dims: (0..paired).collect(),
        start_indices_batching_dims: (0..paired).collect(),
        start_index_map: vec![dimension],
        index_vector_dim: index_rank,
    };
    dropped_dimensions(&numbers).into_iter().for_each(|d| sizes[d] = 1.into());
    gather(op.op(), b, numbers, sizes)
}

fn scatter(op: hlo::Scatter, b: &mut Builder) -> Result<Vec<Value>> {
    let ((inputs, indices, updates), numbers) = (op.groups(b), op.scatter_dimension_numbers(b).into());
    let (inputs, updates) = (promote_all(b, op.op(), &inputs)?, promote_all(b, op.op(), &updates)?);
    let (shape, Indices { batch, components, axes }) = (b.ty(inputs[0]).shape(), Indices::split(b, indices, &numbers)?);
    let kept = other_dimensions(&dropped_dimensions(&numbers), shape.len());
    let arrange = |update: Value| {
        let update = transpose(b, update, &batch_first(&numbers, b.ty(update).rank()))?;
        let leading = batch.iter().map(Affine::dim);
        let trailing = b.ty(update).shape()[batch.len()..].iter().copied();
        let update = cast(b, update, &leading.chain(trailing).collect::<Vec<_>>())?;
        let mut sizes = shape::sizes(b, update);
        let mut window = vec![Affine::from(1); shape.len().max(1)];
        kept.iter().zip(sizes.drain(batch.len()..)).for_each(|(&d, size)| window[d] = size);
        reshape(b, update, &[sizes, window].concat())
    };
    let updates = updates.into_iter().map(arrange).collect::<Result<Vec<_>>>()?;
    let targets = inputs.into_iter().map(|input| with_an_axis(b, input)).collect::<Result<Vec<_>>>()?;
    let components = whole_windows_only(b, components, &axes, [targets[0], updates[0]])?;
    let combiner = combiner(b, op.update_computation(b))?;
    let results = make_all(b, graph::Scatter::state(&targets, &components, &updates, axes, combiner))?;
    results.into_iter().map(|result| if shape.is_empty() { reshape(b, result, &[]) } else { Ok(result) }).collect()
}

/// Moves each window that sticks out of the target right past its end. XLA drops such a window whole, where
/// `graph.scatter` would write the part that is inside.
fn whole_windows_only(
    b: &mut Builder,
    mut components: Vec<Value>,
    axes: &[usize],
    [target, updates]: [Value; 2],
) -> Result<Vec<Value>> {
    let batch = shape::sizes(b, components[0]);
    for (starts, &axis) in components.iter_mut().zip(axes) {
        let window = shape::size(b, updates, batch.len() + axis);
        if window == 1 {
            continue;
        }
        let size = shape::size(b, target, axis);
        let mut for_each_start = |position: Affine| {
            let position = index::value(b, &position);
            let integer = graph::convert(b, position, Element::I64);
            make(b, graph::Broadcast::state(integer, &batch, []))
        };
        let last = for_each_start(size.clone() - &window)?;
        let end = for_each_start(size)?;
        *starts = formula(b, [*starts, last, end], |[start, last, end]| {
            let start = start.convert(Element::I64);
            start.unless(start.lt(0) | start.gt(last), end)
        });
    }
    Ok(components)
}
