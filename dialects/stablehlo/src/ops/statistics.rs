//! Random numbers, and normalization by the statistics of a batch.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Attribute, Behavior, Body, Element, Op, Result, ensure, ops};
use terrace_dialects::shape::check_dimensions;

use super::layout::verify_lists;
use super::{FLOATS, INTEGERS, RANK_ZERO, RngAlgorithm, RngDistribution, SHAPE};

ops! {
    /// Random numbers: uniform from `a` up to `b`, or normal with the mean `a` and the deviation `b`. Each use gives
    /// others, in an order that is the same whenever the program is loaded.
    Rng("stablehlo.rng") {
        operands { a: one(RANK_ZERO), b: one(RANK_ZERO), shape: one(SHAPE) }
        attributes { rng_distribution: RngDistribution }
        results { result: one(TENSOR) }
        syntax "$a, $b, $shape, distribution = $rng_distribution$attrs : $signature"
    }

    /// The next state of a generator, and random bits. They are the ones that XLA gives on a CPU.
    RngBitGenerator("stablehlo.rng_bit_generator") {
        operands { initial_state: one(INTEGERS) }
        attributes { rng_algorithm: RngAlgorithm }
        results { results: many(TENSOR) }
        traits { PURE }
        syntax "$initial_state, algorithm = $rng_algorithm$attrs : $signature"
    }

    /// Normalizes each feature by a given mean and variance, then scales and shifts it.
    BatchNormInference("stablehlo.batch_norm_inference") {
        operands { operand: one(FLOATS), scale: one(FLOATS), offset: one(FLOATS), mean: one(FLOATS), variance: one(FLOATS) }
        attributes { epsilon: Attribute, feature_index: usize }
        results { result: one(FLOATS) }
        traits { PURE }
    }

    /// The same by the operand's own mean and variance, which it gives too.
    BatchNormTraining("stablehlo.batch_norm_training") {
        operands { operand: one(FLOATS), scale: one(FLOATS), offset: one(FLOATS) }
        attributes { epsilon: Attribute, feature_index: usize }
        results { results: many(FLOATS) }
        traits { PURE }
    }

    /// The gradients of `stablehlo.batch_norm_training` for its operand, its scale and its offset.
    BatchNormGrad("stablehlo.batch_norm_grad") {
        operands {
            operand: one(FLOATS),
            scale: one(FLOATS),
            mean: one(FLOATS),
            variance: one(FLOATS),
            grad_output: one(FLOATS),
        }
        attributes { epsilon: Attribute, feature_index: usize }
        results { results: many(FLOATS) }
        traits { PURE }
    }
}

impl Behavior for Rng {
    fn verify(self, body: &Body) -> Result<()> {
        let element = body.ty(self.result(body)).element();
        let bounds = body.types(&[self.a(body), self.b(body)]);
        ensure!(bounds.iter().all(|ty| ty.element() == element), "`a` and `b` must hold {element}");
        let is_normal = self.rng_distribution(body) == RngDistribution::Normal;
        ensure!(!element.is_complex(), "a distribution gives real numbers, not {element}");
        ensure!(element.is_float() || !is_normal, "a normal distribution gives floats, not {element}");
        verify_lists(body, &[self.shape(body)], self.result(body))
    }
}

impl Behavior for RngBitGenerator {
    fn verify(self, body: &Body) -> Result<()> {
        let [_, bits] = body.types(&self.results(body))[..] else {
            terrace_core::bail!("the results are the next state and the bits");
        };
        ensure!(bits.is_static() && bits.element() != Element::I1, "the bits cannot be {bits}");
        Ok(())
    }
}

/// Checks an op whose operands have one element for each feature, apart from the first and the one that is `whole` too.
fn verify_normalization(body: &Body, op: Op, feature: usize, whole: usize) -> Result<()> {
    let types = body.types(body.operands(op));
    check_dimensions(&[feature], types[0].rank())?;
    for (position, &ty) in types.iter().enumerate().skip(1) {
        let needed = if position == whole { types[0] } else { types[0].with_shape([types[0].shape()[feature]]) };
        ensure!(ty.element() == needed.element() && ty.shape_may_equal(needed), "operand {position} must be {needed}");
    }
    ensure!(matches!(body.attribute(op, "epsilon"), Some(Attribute::Scalar(_))), "`epsilon` must be a number");
    Ok(())
}

impl Behavior for BatchNormInference {
    fn verify(self, body: &Body) -> Result<()> {
        verify_normalization(body, self.op(), self.feature_index(body), 0)
    }
}

impl Behavior for BatchNormTraining {
    fn verify(self, body: &Body) -> Result<()> {
        verify_normalization(body, self.op(), self.feature_index(body), 0)
    }
}

impl Behavior for BatchNormGrad {
    fn verify(self, body: &Body) -> Result<()> {
        verify_normalization(body, self.op(), self.feature_index(body), 4)
    }
}
