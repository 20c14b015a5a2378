//! Ops that make, rearrange, repeat or join whole tensors.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{Behavior, Body, Op, Result, Tensor, Type, Value, ensure, ops};
use terrace_dialects::graph::one_type;
use terrace_dialects::shape::{check_dimensions, check_rank};

use super::{INTEGERS, RANK_ZERO, SHAPE, STATIC};

ops! {
    /// A constant.
    Constant("stablehlo.constant") {
        attributes { value: Tensor }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$attrs $value"
    }

    /// A tensor whose elements are their own positions along one dimension.
    Iota("stablehlo.iota") {
        attributes { iota_dimension: usize }
        results { result: one(STATIC) }
        traits { PURE }
        syntax "dim = $iota_dimension$attrs : $type(result)"
    }

    /// As `stablehlo.iota`, with the shape as an operand.
    DynamicIota("stablehlo.dynamic_iota") {
        operands { output_shape: one(SHAPE) }
        attributes { iota_dimension: usize }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$output_shape, dim = $iota_dimension$attrs : $signature"
    }

    /// The size of one dimension.
    GetDimensionSize("stablehlo.get_dimension_size") {
        operands { operand: one(TENSOR) }
        attributes { dimension: usize }
        results { result: one(INTEGERS) }
        traits { PURE }
        syntax "$operand, dim = $dimension$attrs : $signature"
    }

    /// Repeats a tensor along new leading dimensions.
    Broadcast("stablehlo.broadcast") {
        operands { operand: one(TENSOR) }
        attributes { broadcast_sizes: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, sizes = $broadcast_sizes$attrs : $signature"
    }

    /// Repeats a tensor, whose dimensions become the result's `broadcast_dimensions`, in any order.
    BroadcastInDim("stablehlo.broadcast_in_dim") {
        operands { operand: one(TENSOR) }
        attributes { broadcast_dimensions: Vec<usize> }
        results { result: one(STATIC) }
        traits { PURE }
        syntax "$operand, dims = $broadcast_dimensions$attrs : $signature"
    }

    /// As `stablehlo.broadcast_in_dim`, with the shape as an operand. A dynamic dimension must keep its size,
    /// unless it is among the `known_expanding_dimensions`.
    DynamicBroadcastInDim("stablehlo.dynamic_broadcast_in_dim") {
        operands { operand: one(TENSOR), output_dimensions: one(SHAPE) }
        attributes { broadcast_dimensions: Vec<usize>, known_expanding_dimensions: Option<Vec<usize>> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $output_dimensions, dims = $broadcast_dimensions$attrs : $signature"
    }

    /// The same elements in the same row-major order, under another shape.
    Reshape("stablehlo.reshape") {
        operands { operand: one(TENSOR) }
        results { result: one(STATIC) }
        traits { PURE }
        syntax "$operand$attrs : $signature"
    }

    /// As `stablehlo.reshape`, with the shape as an operand.
    DynamicReshape("stablehlo.dynamic_reshape") {
        operands { operand: one(TENSOR), output_shape: one(SHAPE) }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $output_shape$attrs : $signature"
    }

    /// Permutes dimensions.
    Transpose("stablehlo.transpose") {
        operands { operand: one(TENSOR) }
        attributes { permutation: Vec<usize> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, dims = $permutation$attrs : $signature"
    }

    /// Reverses the order of the elements along some dimensions.
    Reverse("stablehlo.reverse") {
        operands { operand: one(TENSOR) }
        attributes { dimensions: Vec<usize> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, dims = $dimensions$attrs : $common_type"
    }

    /// Puts copies of a number before, after and between the elements. A negative amount at an edge removes elements.
    Pad("stablehlo.pad") {
        operands { operand: one(TENSOR), padding_value: one(RANK_ZERO) }
        attributes { edge_padding_low: Vec<i64>, edge_padding_high: Vec<i64>, interior_padding: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $padding_value, low = $edge_padding_low, high = $edge_padding_high, \
                interior = $interior_padding$attrs : $signature"
    }

    /// As `stablehlo.pad`, with the amounts as operands.
    DynamicPad("stablehlo.dynamic_pad") {
        operands {
            operand: one(TENSOR),
            padding_value: one(RANK_ZERO),
            edge_padding_low: one(SHAPE),
            edge_padding_high: one(SHAPE),
            interior_padding: one(SHAPE),
        }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $padding_value, $edge_padding_low, $edge_padding_high, $interior_padding$attrs : $signature"
    }

    /// Joins tensors along one dimension.
    Concatenate("stablehlo.concatenate") {
        operands { inputs: many(TENSOR) }
        attributes { dimension: usize }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$inputs, dim = $dimension$attrs : $signature"
    }
}

/// Checks that each of some operands lists one integer for each dimension of `described`.
pub(super) fn verify_lists(body: &Body, lists: &[Value], described: Value) -> Result<()> {
    let rank = body.ty(described).rank();
    for ty in body.types(lists) {
        ensure!(ty.count() == Some(rank as i64), "{ty} does not have one element for each of {rank} dimensions");
    }
    Ok(())
}

fn verify_broadcast(body: &Body, op: Op, dimensions: &[usize]) -> Result<()> {
    check_rank("dims", dimensions, body.ty(body.operands(op)[0]).rank())?;
    check_dimensions(dimensions, body.ty(body.result(op)).rank())
}

impl Behavior for Constant {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        one_type(self.value(body).ty())
    }
}

impl Behavior for Iota {}

impl Behavior for DynamicIota {
    fn verify(self, body: &Body) -> Result<()> {
        verify_lists(body, &[self.output_shape(body)], self.result(body))
    }
}

impl Behavior for GetDimensionSize {
    fn verify(self, body: &Body) -> Result<()> {
        check_dimensions(&[self.dimension(body)], body.ty(self.operand(body)).rank())
    }
}

impl Behavior for Broadcast {
    fn verify(self, body: &Body) -> Result<()> {
        ensure!(self.broadcast_sizes(body).iter().all(|&size| size >= 0), "a size is negative");
        Ok(())
    }
}

impl Behavior for BroadcastInDim {
    fn verify(self, body: &Body) -> Result<()> {
        verify_broadcast(body, self.op(), &self.broadcast_dimensions(body))
    }
}

impl Behavior for DynamicBroadcastInDim {
    fn verify(self, body: &Body) -> Result<()> {
        verify_lists(body, &[self.output_dimensions(body)], self.result(body))?;
        verify_broadcast(body, self.op(), &self.broadcast_dimensions(body))
    }
}

impl Behavior for Reshape {}

impl Behavior for DynamicReshape {
    fn verify(self, body: &Body) -> Result<()> {
        verify_lists(body, &[self.output_shape(body)], self.result(body))
    }
}

impl Behavior for Transpose {
    fn verify(self, body: &Body) -> Result<()> {
        let (permutation, rank) = (self.permutation(body), body.ty(self.operand(body)).rank());
        check_rank("dims", &permutation, rank)?;
        check_dimensions(&permutation, rank)
    }
}

impl Behavior for Reverse {
    fn verify(self, body: &Body) -> Result<()> {
        check_dimensions(&self.dimensions(body), body.ty(self.operand(body)).rank())
    }
}

impl Behavior for Pad {
    fn verify(self, body: &Body) -> Result<()> {
        let rank = body.ty(self.operand(body)).rank();
        check_rank("low amounts", &self.edge_padding_low(body), rank)?;
        check_rank("high amounts", &self.edge_padding_high(body), rank)?;
        check_rank("interior amounts", &self.interior_padding(body), rank)
    }
}

impl Behavior for DynamicPad {
    fn verify(self, body: &Body) -> Result<()> {
        verify_lists(body, &body.operands(self.op())[2..], self.operand(body))
    }
}

impl Behavior for Concatenate {
    fn verify(self, body: &Body) -> Result<()> {
        let result = body.ty(self.result(body));
        for input in body.types(&self.inputs(body)) {
            ensure!(input.rank() == result.rank(), "{input} and {result} differ in rank");
        }
        check_dimensions(&[self.dimension(body)], result.rank())
    }
}
