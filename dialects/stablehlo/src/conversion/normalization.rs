//! The rules for batch normalization.

use terrace_core::{Affine, Attribute, Builder, Element, Op, Result, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::tensors::{cast, unify};
use terrace_dialects::graph::{self, Broadcast, Function, Reduce};
use terrace_dialects::{index, shape};

use super::convert::rules;
use crate::ops as hlo;

rules! {
    hlo::BatchNormInference => |op, b| {
        let (batch, [x, scale, offset, mean, variance]) = Batch::of(b, op.op(), op.feature_index(b))?;
        let y = batch.normalize(b, x, [scale, offset, mean, variance]);
        Ok(batch.narrow(b, &[y]))
    },
    hlo::BatchNormTraining => training,
    hlo::BatchNormGrad => gradients,
}

fn training(op: hlo::BatchNormTraining, b: &mut Builder) -> Result<Vec<Value>> {
    let (batch, [x, scale, offset]) = Batch::of(b, op.op(), op.feature_index(b))?;
    let [_, mean] = batch.sum_and_mean(b, x);
    let means = batch.spread(b, mean);
    let squares = formula(b, [x, means], |[x, mean]| (x - mean) * (x - mean));
    let [_, variance] = batch.sum_and_mean(b, squares);
    let y = batch.normalize(b, x, [scale, offset, mean, variance]);
    Ok(batch.narrow(b, &[y, mean, variance]))
}

fn gradients(op: hlo::BatchNormGrad, b: &mut Builder) -> Result<Vec<Value>> {
    let (batch, [x, scale, mean, variance, dy]) = Batch::of(b, op.op(), op.feature_index(b))?;
    let (deviation, dy) = (batch.deviation(b, variance), unify(b, &[dy, x])?[0]);
    let [scales, means, deviations] = [scale, mean, deviation].map(|each| batch.spread(b, each));
    let normal = formula(b, [x, means, deviations], |[x, mean, deviation]| (x - mean) / deviation);
    let weighted = graph::Mul::build(b, dy, normal);
    let [[of_scale, slope], [of_offset, level]] = [weighted, dy].map(|terms| batch.sum_and_mean(b, terms));
    let [slopes, levels] = [slope, level].map(|each| batch.spread(b, each));
    let dx =
        formula(b, [dy, normal, slopes, levels, scales, deviations], |[dy, normal, slope, level, scale, deviation]| {
            (dy - level - normal * slope) * (scale / deviation)
        });
    Ok(batch.narrow(b, &[dx, of_scale, of_offset]))
}

/// The shape of an op's first operand, and what else its formulas share.
struct Batch {
    sizes: Vec<Affine>,
    feature: usize,
    epsilon: f64,
    element: Element,
}

impl Batch {
    /// Also gives the operands, in `f32` if they are narrower, since a sum would soon stop growing in those.
    fn of<const N: usize>(b: &mut Builder, op: Op, feature: usize) -> Result<(Self, [Value; N])> {
        let mut operands: [Value; N] = b.operands(op).try_into().expect("the op was verified");
        let (ty, epsilon) = (b.ty(operands[0]), b.attribute(op, "epsilon").and_then(Attribute::as_splat));
        for operand in &mut operands {
            let shape = if b.ty(*operand).rank() == 1 { &ty.shape()[feature..=feature] } else { ty.shape() };
            *operand = cast(b, *operand, shape)?;
            if ty.element().is_half() {
                *operand = graph::convert(b, *operand, Element::F32);
            }
        }
        let (sizes, epsilon) = (shape::sizes(b, operands[0]), epsilon.expect("the op was verified").to_f64());
        Ok((Self { sizes, feature, epsilon, element: ty.element() }, operands))
    }

    fn narrow(&self, b: &mut Builder, results: &[Value]) -> Vec<Value> {
        results.iter().map(|&result| graph::convert(b, result, self.element)).collect()
    }

    fn spread(&self, b: &mut Builder, of_features: Value) -> Value {
        Broadcast::build(b, of_features, &self.sizes, [self.feature])
    }

    fn deviation(&self, b: &mut Builder, variance: Value) -> Value {
        formula(b, [variance], |[variance]| (variance + self.epsilon).sqrt())
    }

    fn sum_and_mean(&self, b: &mut Builder, terms: Value) -> [Value; 2] {
        let (element, others) = (b.ty(terms).element(), shape::other_dimensions(&[self.feature], self.sizes.len()));
        let count = index::product(b, &shape::pick(&self.sizes, &others));
        let (count, zero) = (index::value(b, &count), b.constant(Scalar::int(element, 0)));
        let (count, sum) = (graph::convert(b, count, element), Reduce::with(b, Function::Add, terms, zero, others));
        let counts = Broadcast::fill(b, count, &self.sizes[self.feature..=self.feature]);
        [sum, graph::Div::build(b, sum, counts)]
    }

    fn normalize(&self, b: &mut Builder, x: Value, [scale, offset, mean, variance]: [Value; 4]) -> Value {
        let deviation = self.deviation(b, variance);
        let [scale, offset, mean, deviation] = [scale, offset, mean, deviation].map(|each| self.spread(b, each));
        formula(b, [x, scale, offset, mean, deviation], |[x, scale, offset, mean, deviation]| {
            scale * ((x - mean) / deviation) + offset
        })
    }
}
