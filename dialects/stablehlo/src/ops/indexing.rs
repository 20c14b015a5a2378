//! Ops that read or replace parts of a tensor.

use terrace_core::op::constraint::TENSOR;
use terrace_core::text::{Parser, Printer};
use terrace_core::{Behavior, Body, OpState, Result, Value, ensure, ops};
use terrace_dialects::shape::{check_dimensions, check_rank, check_steps};

use super::layout::verify_lists;
use super::reduction::verify_combiner;
use super::syntax::{parse_tail, print_tail};
use super::{GatherDimensions, INTEGERS, ONE_INTEGER, SHAPE, ScatterDimensions};

ops! {
    /// The elements from each start up to each limit, a stride apart.
    Slice("stablehlo.slice") {
        operands { operand: one(TENSOR) }
        attributes { start_indices: Vec<i64>, limit_indices: Vec<i64>, strides: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "%operand [start:limit:stride, ...] : signature"
    }

    /// As `stablehlo.slice`, with the bounds as operands.
    RealDynamicSlice("stablehlo.real_dynamic_slice") {
        operands { operand: one(TENSOR), start_indices: one(SHAPE), limit_indices: one(SHAPE), strides: one(SHAPE) }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $start_indices, $limit_indices, $strides$attrs : $signature"
    }

    /// A window of static size. One that is out of range is moved inside.
    DynamicSlice("stablehlo.dynamic_slice") {
        operands { operand: one(TENSOR), start_indices: many(ONE_INTEGER) }
        attributes { slice_sizes: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $($start_indices, )?sizes = $slice_sizes$attrs : $signature"
    }

    /// A tensor with a window replaced. One that is out of range is moved inside.
    DynamicUpdateSlice("stablehlo.dynamic_update_slice") {
        operands { operand: one(TENSOR), update: one(TENSOR), start_indices: many(ONE_INTEGER) }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$operand, $update$(, $start_indices)?$attrs : $signature"
    }

    /// Reads a slice for each index. One that is out of range is moved inside.
    Gather("stablehlo.gather") {
        operands { operand: one(TENSOR), start_indices: one(INTEGERS) }
        attributes { dimension_numbers: GatherDimensions, slice_sizes: Vec<i64> }
        results { result: one(TENSOR) }
        traits { PURE }
    }

    /// As `stablehlo.gather`, with the sizes of a slice as an operand.
    DynamicGather("stablehlo.dynamic_gather") {
        operands { operand: one(TENSOR), start_indices: one(INTEGERS), slice_sizes: one(SHAPE) }
        attributes { dimension_numbers: GatherDimensions }
        results { result: one(TENSOR) }
        traits { PURE }
    }

    /// Combines a window of updates into the inputs for each index. Elements that fall out of range are skipped.
    /// The operands are the inputs, then the indices, then the updates.
    Scatter("stablehlo.scatter") {
        operands { operands: many(TENSOR) }
        attributes { scatter_dimension_numbers: ScatterDimensions }
        regions { update_computation: one }
        results { results: many(TENSOR) }
        traits { REGION_EFFECTS, REPEATS }
    }

    /// The slices of `operand` at some indices along `dim`. The first `batch_dims` dimensions of the two are paired.
    TorchIndexSelect("stablehlo.torch_index_select") {
        operands { operand: one(TENSOR), index: one(INTEGERS) }
        attributes { dim: usize, batch_dims: usize }
        results { result: one(TENSOR) }
        traits { PURE }
    }
}

impl Behavior for Slice {
    fn verify(self, body: &Body) -> Result<()> {
        let (starts, limits) = (self.start_indices(body), self.limit_indices(body));
        let operand = body.ty(self.operand(body));
        check_rank("starts", &starts, operand.rank())?;
        check_rank("limits", &limits, operand.rank())?;
        for ((start, limit), size) in starts.into_iter().zip(limits).zip(operand.shape()) {
            let fits = 0 <= start && start <= limit && size.get().is_none_or(|size| limit <= size);
            ensure!(fits, "{start}:{limit} is not a range in a dimension of size {size}");
        }
        check_steps("strides", &self.strides(body), operand.rank())
    }

    fn parse(parser: &mut Parser) -> Result<OpState> {
        let operand = parser.operand()?;
        let ranges = parser.list("[", "]", |parser| {
            let start = parser.integer::<i64>()?;
            parser.expect(":")?;
            Ok([start, parser.integer()?, if parser.eat(":") { parser.integer()? } else { 1 }])
        })?;
        let column = |part: usize| ranges.iter().map(|range| range[part]).collect::<Vec<_>>();
        parse_tail(parser, Self::state(operand, column(0), column(1), column(2)))
    }

    fn print(self, printer: &mut Printer) {
        let body = printer.body();
        let ranges = self.start_indices(body).into_iter().zip(self.limit_indices(body)).zip(self.strides(body));
        printer.space();
        printer.value(self.operand(body));
        printer.text(" [");
        printer.separated(ranges, |printer, ((start, limit), stride)| match stride {
            1 => printer.text(format_args!("{start}:{limit}")),
            _ => printer.text(format_args!("{start}:{limit}:{stride}")),
        });
        printer.text("]");
        print_tail(printer, self.op(), &["start_indices", "limit_indices", "strides"]);
    }
}

impl Behavior for RealDynamicSlice {
    fn verify(self, body: &Body) -> Result<()> {
        verify_lists(body, &body.operands(self.op())[1..], self.operand(body))
    }
}

impl Behavior for DynamicSlice {
    fn verify(self, body: &Body) -> Result<()> {
        let rank = body.ty(self.operand(body)).rank();
        check_rank("start indices", &self.start_indices(body), rank)?;
        check_sizes(&self.slice_sizes(body), rank)
    }
}

impl Behavior for DynamicUpdateSlice {
    fn verify(self, body: &Body) -> Result<()> {
        check_rank("start indices", &self.start_indices(body), body.ty(self.operand(body)).rank())
    }
}

fn check_sizes(sizes: &[i64], rank: usize) -> Result<()> {
    ensure!(sizes.iter().all(|&size| size >= 0), "a size is negative");
    check_rank("sizes", sizes, rank)
}

/// Checks the dimension numbers of a gather or scatter. `slices` is the gather's result or the scatter's updates.
fn verify_dimensions(body: &Body, numbers: &GatherDimensions, [operand, indices, slices]: [Value; 3]) -> Result<()> {
    let (rank, indices, slices) = (body.ty(operand).rank(), body.ty(indices), body.ty(slices));
    let (vector_dim, batching) = (numbers.index_vector_dim, &numbers.operand_batching_dims[..]);
    ensure!(vector_dim <= indices.rank(), "`index_vector_dim` is beyond the rank of {indices}");
    let components = indices.shape().get(vector_dim).copied().unwrap_or(1.into());
    ensure!(
        components == numbers.start_index_map.len() as i64,
        "an index has {components} components, but {} dimensions are indexed",
        numbers.start_index_map.len()
    );
    check_dimensions(&[&numbers.start_index_map, batching].concat(), rank)?;

    let dropped = [&numbers.collapsed_slice_dims, batching].concat();
    check_dimensions(&dropped, rank)?;
    check_rank("window dimensions", &numbers.offset_dims, rank - dropped.len())?;
    check_dimensions(&numbers.offset_dims, slices.rank())?;
    ensure!(numbers.offset_dims.is_sorted(), "the window dimensions must increase");
    let needed = indices.rank() - usize::from(vector_dim < indices.rank()) + numbers.offset_dims.len();
    ensure!(slices.rank() == needed, "{slices} must have rank {needed}");

    check_rank("batching dimensions of the indices", &numbers.start_indices_batching_dims, batching.len())?;
    check_dimensions(&numbers.start_indices_batching_dims, indices.rank())?;
    for (&dimension, &counterpart) in batching.iter().zip(&numbers.start_indices_batching_dims) {
        let fits =
            counterpart != vector_dim && body.ty(operand).shape()[dimension].may_equal(indices.shape()[counterpart]);
        ensure!(fits, "batching dimension {dimension} does not match dimension {counterpart} of {indices}");
    }
    Ok(())
}

impl Behavior for Gather {
    fn verify(self, body: &Body) -> Result<()> {
        let tensors = [self.operand(body), self.start_indices(body), self.result(body)];
        check_sizes(&self.slice_sizes(body), body.ty(tensors[0]).rank())?;
        verify_dimensions(body, &self.dimension_numbers(body), tensors)
    }
}

impl Behavior for DynamicGather {
    fn verify(self, body: &Body) -> Result<()> {
        let tensors = [self.operand(body), self.start_indices(body), self.result(body)];
        verify_lists(body, &[self.slice_sizes(body)], tensors[0])?;
        verify_dimensions(body, &self.dimension_numbers(body), tensors)
    }
}

impl Scatter {
    /// Its inputs, its indices and its updates.
    pub fn groups(self, body: &Body) -> (Vec<Value>, Value, Vec<Value>) {
        let operands = body.operands(self.op());
        let count = operands.len() / 2;
        (operands[..count].to_vec(), operands[count], operands[count + 1..].to_vec())
    }
}

impl Behavior for Scatter {
    fn verify(self, body: &Body) -> Result<()> {
        let count = self.results(body).len();
        ensure!(
            count > 0 && self.operands(body).len() == 2 * count + 1,
            "there must be one tensor of indices, and an input and updates for each result"
        );
        let ((inputs, indices, updates), numbers) = (self.groups(body), self.scatter_dimension_numbers(body).into());
        ensure!(INTEGERS.accepts(body.ty(indices)), "the indices must be {}", INTEGERS.description());
        for (input, update) in inputs.into_iter().zip(updates) {
            verify_dimensions(body, &numbers, [input, indices, update])?;
        }
        verify_combiner(body, self.op(), self.update_computation(body))
    }
}

impl Behavior for TorchIndexSelect {
    fn verify(self, body: &Body) -> Result<()> {
        check_dimensions(&[self.dim(body)], body.ty(self.operand(body)).rank())?;
        let limit = self.dim(body).min(body.ty(self.index(body)).rank());
        ensure!(self.batch_dims(body) <= limit, "there can be at most {limit} batch dimensions");
        Ok(())
    }
}
