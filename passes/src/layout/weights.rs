//! Folds the constant scales that follow a product into its constant weights, as batch normalization allows.
//!
//! ```text
//! %y = graph.convolution %x, %w                     %y = graph.convolution %x, (%w * %scale)
//! %z = (%y - %mean) * %scale + %offset        =>    %z = %y + (%offset - %mean * %scale)
//! ```
//!
//! The constants may differ from feature to feature. It changes the rounding, so it is not legal under strict floating
//! point. It is declined if a scale is zero, or if any weight or constant would overflow or lose its precision.

use terrace_core::{Attribute, Body, Builder, Element, Op, Result, Scalar, Tensor, Value, row_major_strides};
use terrace_dialects::graph::{self, Broadcast, Contract, Convolution, Function, Reshape, Transpose};
use terrace_dialects::shape::{self, inverse};

use super::conversions::foldable;
use crate::{Options, Pass};

pub(crate) static FOLD_SCALES: Pass =
    Pass::on_functions("fold-scales", "Folds constant scales, as of batch normalization, into constant weights", run);

/// How many ops deep the constants for the features are evaluated. A guard on compile time.
const MAX_DEPTH: usize = 8;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for op in body.walk() {
        if !body.is_erased(op)
            && let Some((weights, feature)) = weights_of(body, op)
            && let Some(tail) = Tail::after(body, body.result(op), feature)
        {
            fold(body, op, &weights, feature, &tail)?;
        }
    }
    Ok(())
}

/// The constant that a product multiplies by, and its dimension that holds the features.
struct Weights {
    constant: Value,
    dimension: usize,
}

/// A product's weights, and the dimension of its result that holds the features.
fn weights_of(body: &Body, op: Op) -> Option<(Weights, usize)> {
    let candidates = match body.cast::<Contract>(op) {
        Some(contract) => {
            let (batch, lhs, rhs) = (contract.lhs_batch(body).len(), contract.lhs_free(body), contract.rhs_free(body));
            let last = |side: usize, free: &[usize], first: usize| Some((side, *free.last()?, first + free.len() - 1));
            [last(1, &rhs, batch + lhs.len()), last(0, &lhs, batch)]
        }
        None => {
            let last = body.ty(body.cast::<Convolution>(op)?.kernel(body)).rank() - 1;
            [Some((1, last, last)), None]
        }
    };
    matches!(body.ty(body.result(op)).element(), Element::F32 | Element::F64).then_some(())?;
    candidates.into_iter().flatten().find_map(|(side, mut dimension, feature)| {
        let mut constant = body.operands(op)[side];
        while let Some(transpose) = body.producer::<Transpose>(constant).filter(|_| body.uses(constant).len() == 1) {
            (constant, dimension) = (transpose.input(body), transpose.permutation(body)[dimension]);
        }
        // A splat takes no memory until it is scaled.
        foldable(body, constant)?.bytes()?;
        Some((Weights { constant, dimension }, feature))
    })
}

/// The ops after a product that amount to `product * scales + offsets`.
struct Tail {
    /// The arithmetic, each op with the position of the operand that comes from the product.
    steps: Vec<(Op, usize)>,
    scales: Vec<f64>,
    offsets: Vec<f64>,
    has_offsets: bool,
}

impl Tail {
    fn after(body: &Body, mut value: Value, mut feature: usize) -> Option<Self> {
        let count = body.ty(value).shape()[feature].get()? as usize;
        let mut tail =
            Self { steps: Vec::new(), scales: vec![1.0; count], offsets: vec![0.0; count], has_offsets: false };
        let mut is_scaled = false;
        while let Some(op) = body.sole_user(value) {
            if let Some(transpose) = body.cast::<Transpose>(op) {
                feature = inverse(&transpose.permutation(body))[feature];
            } else {
                let (position, function) = (body.uses(value)[0].position(), graph::function(body, op));
                let (Some(function), &[_, _]) = (function, body.operands(op)) else { break };
                let Some(constants) = per_feature(body, body.operands(op)[1 - position], Some(feature), MAX_DEPTH)
                else {
                    break;
                };
                let step: fn(f64, f64, f64) -> (f64, f64) = match (function, position) {
                    (Function::Add, _) => |scale, offset, c| (scale, offset + c),
                    (Function::Sub, 0) => |scale, offset, c| (scale, offset - c),
                    (Function::Mul, _) => |scale, offset, c| (scale * c, offset * c),
                    (Function::Div, 0) => |scale, offset, c| (scale / c, offset / c),
                    _ => break,
                };
                for ((scale, offset), constant) in
                    tail.scales.iter_mut().zip(&mut tail.offsets).zip(constants.iter().cycle())
                {
                    (*scale, *offset) = step(*scale, *offset, constant.to_f64());
                }
                let is_scaling = matches!(function, Function::Mul | Function::Div);
                is_scaled |= is_scaling;
                tail.has_offsets |= !is_scaling;
                tail.steps.push((op, position));
            }
            value = body.result(op);
        }
        (is_scaled && count > 0).then_some(tail)
    }
}

/// The elements of a value that is made of constants and changes along the dimension `feature` at most: one for each
/// feature, or one for all.
fn per_feature(body: &Body, value: Value, feature: Option<usize>, depth: usize) -> Option<Vec<Scalar>> {
    let (op, ty, depth) = (body.definer(value)?, body.ty(value), depth.checked_sub(1)?);
    let only_features = (0..ty.rank()).all(|d| Some(d) == feature || ty.shape()[d] == 1);
    if let Some(splat) = body.splat_value(value) {
        return Some(vec![splat]);
    }
    if let Some(Attribute::Dense(tensor)) = body.constant_value(value) {
        return only_features.then(|| tensor.iter().collect());
    }
    if let Some(broadcast) = body.cast::<Broadcast>(op) {
        let feature = broadcast.dimensions(body).into_iter().position(|d| Some(d) == feature);
        return per_feature(body, broadcast.input(body), feature, depth);
    }
    if let Some(input) = body.cast::<Reshape>(op).map(|reshape| reshape.input(body)).filter(|_| only_features) {
        // Features that come from several dimensions may repeat in any pattern.
        let mut long = (0..body.ty(input).rank()).filter(|&d| body.ty(input).shape()[d] != 1);
        let (feature, None) = (long.next(), long.next()) else { return None };
        return per_feature(body, input, feature, depth);
    }
    let (function, operands) = graph::application(body, value)?;
    let operands = operands.iter().map(|&it| per_feature(body, it, feature, depth)).collect::<Option<Vec<_>>>()?;
    let at = |i: usize| function.evaluate(&Vec::from_iter(operands.iter().map(|all| all[i % all.len()])), ty.element());
    operands
        .iter()
        .all(|all| !all.is_empty())
        .then(|| (0..operands.iter().map(Vec::len).max().unwrap_or(0)).map(at).collect())
}

fn fold(body: &mut Body, product: Op, weights: &Weights, feature: usize, tail: &Tail) -> Result<()> {
    let old = foldable(body, weights.constant).expect("the weights are a constant");
    let (element, stride) = (old.element(), row_major_strides(old.shape())[weights.dimension] as usize);
    let least = if element == Element::F32 { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
    let mut is_faithful = tail.scales.iter().all(|scale| scale.is_normal());
    let scaled = old.iter().enumerate().map(|(position, weight)| {
        let (weight, scale) = (weight.to_f64(), tail.scales[position / stride % tail.scales.len()]);
        let scaled = Scalar::float(element, weight * scale);
        is_faithful &= scaled.to_f64().is_finite() && scaled.to_f64().abs() >= weight.abs().min(least);
        scaled
    });
    let scaled = Tensor::from_elements(element, old.shape(), scaled)?;
    let offsets = tail.offsets.iter().map(|&offset| Scalar::float(element, offset));
    let offsets = Tensor::from_elements(element, &[tail.offsets.len() as i64], offsets)?;
    if !is_faithful || offsets.iter().any(|offset| !offset.to_f64().is_finite()) {
        return Ok(());
    }

    for &(step, position) in &tail.steps {
        let operand = body.operands(step)[position];
        Builder::before(body, step).replace(step, [operand]);
    }
    let (result, b) = (body.result(product), &mut Builder::after(body, product));
    let scaled = b.constant(scaled);
    b.replace_uses(weights.constant, scaled);
    if tail.has_offsets {
        let (uses, offsets, sizes) = (b.uses(result).to_vec(), b.constant(offsets), shape::sizes(b, result));
        let offsets = Broadcast::build(b, offsets, &sizes, [feature]);
        let sum = graph::apply(b, Function::Add, &[result, offsets]);
        uses.into_iter().for_each(|usage| b.set_operand(usage.op(), usage.position(), sum));
    }
    body.erase_dead(body.definer(weights.constant).as_slice());
    Ok(())
}
