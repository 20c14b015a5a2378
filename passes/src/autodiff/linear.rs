//! The derivatives of the ops that only move or add up elements. The forward rule is the op itself, and the reverse
//! rule its transpose.

use terrace_core::{Affine, Builder, Context, Mapping, Op, OpType, Result, Scalar, Value};
use terrace_dialects::autodiff::is_differentiable;
use terrace_dialects::graph::{
    self, Broadcast, Concatenate, Extract, FromElements, Function, Insert, Pad, Reduce, Reshape, Reverse, RunningSum,
    Slice, Transpose, Update, float_like,
};
use terrace_dialects::{index, shape};

use super::{Derivative, Derivatives};
use crate::cleanup::long_dimensions;
use crate::fusion::indices;
use crate::support::pad_strides;

pub(super) fn register(context: &mut Context) {
    /// Attaches a transpose that gets the typed op and the cotangent of its result.
    macro_rules! transposes {
        ($($op:ty => $transpose:ident),* $(,)?) => {$(
            context.attach(<$op>::info(), Derivative::new(apply_to_tangents, |op, b, derivatives| {
                let cotangent = derivatives.get_or_zeros(b, b.result(op));
                $transpose(<$op>::wrap(op), b, derivatives, cotangent);
                Ok(())
            }));
        )*};
    }
    transposes! {
        Broadcast => broadcast, Reshape => reshape, Transpose => transpose, Reverse => reverse, Pad => pad,
        Concatenate => concatenate, Slice => slice, Update => update, Extract => extract, Insert => insert,
        FromElements => from_elements, RunningSum => running_sum,
    }
}

/// The forward rule of an op that is linear in all its floating-point operands together.
pub(super) fn apply_to_tangents(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let mut mapping = Mapping::default();
    for operand in b.operands(op).to_vec() {
        if is_differentiable(b.ty(operand)) {
            mapping.insert(operand, derivatives.get_or_zeros(b, operand));
        }
    }
    let tangent = b.clone_op(op, &mut mapping);
    derivatives.set(b.result(op), b.result(tangent));
    Ok(())
}

/// The sum over some dimensions.
pub(super) fn sum(b: &mut Builder, tensor: Value, dimensions: Vec<usize>) -> Value {
    if dimensions.is_empty() {
        return tensor;
    }
    let zero = b.constant(Scalar::int(b.ty(tensor).element(), 0));
    Reduce::with(b, Function::Add, tensor, zero, dimensions)
}

/// The sum of all elements, as a scalar.
pub(super) fn total(b: &mut Builder, tensor: Value) -> Value {
    let sum = sum(b, tensor, (0..b.ty(tensor).rank()).collect());
    Extract::build(b, sum, &[])
}

fn broadcast(op: Broadcast, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let input = op.input(b);
    derivatives.accumulate(b, input, |b| {
        if b.ty(input).is_scalar() {
            return total(b, cotangent);
        }
        let kept = shape::pick(&op.dimensions(b), &Vec::from_iter(long_dimensions(b, input)));
        let summed = sum(b, cotangent, shape::other_dimensions(&kept, b.ty(cotangent).rank()));
        let sizes = shape::sizes(b, input);
        Reshape::build(b, summed, &sizes)
    });
}

fn reshape(op: Reshape, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let input = op.input(b);
    let sizes = shape::sizes(b, input);
    derivatives.accumulate(b, input, |b| Reshape::build(b, cotangent, &sizes));
}

fn transpose(op: Transpose, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    derivatives.accumulate(b, op.input(b), |b| Transpose::build(b, cotangent, shape::inverse(&op.permutation(b))));
}

fn reverse(op: Reverse, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    derivatives.accumulate(b, op.input(b), |b| Reverse::build(b, cotangent, op.dimensions(b)));
}

fn pad(op: Pad, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let input = op.input(b);
    let low = index::constants(&op.low(b));
    let strides = pad_strides(b, op);
    let sizes = shape::sizes(b, input);
    derivatives.accumulate(b, input, |b| Slice::build(b, cotangent, &low, &sizes, strides.clone(), false));
    derivatives.accumulate(b, op.fill(b), |b| {
        let zeros = float_like(b, input, 0.0);
        let padding = Update::build(b, cotangent, zeros, &low, strides, false);
        total(b, padding)
    });
}

fn concatenate(op: Concatenate, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let (d, mut offsets) = (op.dimension(b), vec![Affine::default(); b.ty(cotangent).rank()]);
    for input in op.inputs(b) {
        let sizes = shape::sizes(b, input);
        derivatives.accumulate(b, input, |b| Slice::window(b, cotangent, &offsets, &sizes));
        offsets[d] = sizes[d].clone() + &offsets[d];
    }
}

/// Only the window of the input's cotangent is touched, so a small slice of a large tensor stays cheap.
fn slice(op: Slice, b: &mut Builder, derivatives: &mut Derivatives, mut cotangent: Value) {
    let (input, offsets, strides, clamped) = (op.input(b), op.offsets(b), op.strides(b), op.clamped(b));
    if let Some(so_far) = derivatives.get(input) {
        let window = Slice::build(b, so_far, &offsets, &op.sizes(b), strides.clone(), clamped);
        cotangent = graph::apply(b, Function::Add, &[window, cotangent]);
    }
    let whole = derivatives.get_or_zeros(b, input);
    derivatives.set(input, Update::build(b, whole, cotangent, &offsets, strides, clamped));
}

fn update(op: Update, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let (window, offsets, strides, clamped) = (op.window(b), op.offsets(b), op.strides(b), op.clamped(b));
    let sizes = shape::sizes(b, window);
    derivatives.accumulate(b, window, |b| Slice::build(b, cotangent, &offsets, &sizes, strides.clone(), clamped));
    derivatives.accumulate(b, op.target(b), |b| {
        let zeros = float_like(b, window, 0.0);
        Update::build(b, cotangent, zeros, &offsets, strides, clamped)
    });
}

fn extract(op: Extract, b: &mut Builder, derivatives: &mut Derivatives, mut cotangent: Value) {
    let (input, index) = (op.input(b), op.index(b));
    if let Some(so_far) = derivatives.get(input) {
        let element = Extract::build(b, so_far, &index);
        cotangent = graph::apply(b, Function::Add, &[element, cotangent]);
    }
    let whole = derivatives.get_or_zeros(b, input);
    derivatives.set(input, Insert::build(b, whole, cotangent, &index));
}

fn insert(op: Insert, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    let (element, index) = (op.element(b), op.index(b));
    derivatives.accumulate(b, element, |b| Extract::build(b, cotangent, &index));
    derivatives.accumulate(b, op.target(b), |b| {
        let zero = float_like(b, element, 0.0);
        Insert::build(b, cotangent, zero, &index)
    });
}

fn from_elements(op: FromElements, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    for (element, index) in op.elements(b).into_iter().zip(indices(b.ty(cotangent))) {
        derivatives.accumulate(b, element, |b| Extract::build(b, cotangent, &index));
    }
}

fn running_sum(op: RunningSum, b: &mut Builder, derivatives: &mut Derivatives, cotangent: Value) {
    derivatives.accumulate(b, op.input(b), |b| {
        let zero = float_like(b, op.init(b), 0.0);
        RunningSum::build(b, cotangent, zero, op.dimension(b), !op.backward(b))
    });
    derivatives.accumulate(b, op.init(b), |b| total(b, cotangent));
}
