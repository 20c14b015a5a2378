//! Reductions, over whole dimensions or over windows, and running sums.

use terrace_core::op::constraint::{SCALAR, TENSOR};
use terrace_core::{
    Affine, Behavior, Block, Body, Builder, Datum, Machine, Result, Tensor, Traits, Type, Value, ensure,
    for_each_index, ops,
};

use super::accumulator::Accumulator;
use super::combiner::combiner_syntax;
use super::{Function, Yield, one, one_type};
use crate::index;
use crate::shape::{self, Size, check_dimensions, check_steps, extent, inverse, other_dimensions, pick};

ops! {
    /// Combines the elements along some dimensions, which increase. It starts from `inits` and goes in index order,
    /// but the terms of a sum or product may be regrouped. Several inputs of one shape are reduced together.
    /// If the combiner is one function for each input, a sum of `f16` or `bf16` accumulates in `f32`.
    Reduce("graph.reduce") {
        operands { inputs: many(TENSOR), inits: many(SCALAR) }
        attributes { dimensions: Vec<usize> }
        regions { combiner: one }
        infers { results: many(TENSOR) }
        traits { PURE, REPEATS }
        syntax "$inputs from $inits over $dimensions$attrs : $type(inputs) -> $type(results)"
    }

    /// Combines the elements of each window that fits in the inputs, starting from `inits`, in index order.
    /// Only the terms of a long window may be regrouped. Sums accumulate as those of `graph.reduce` do.
    ReduceWindow("graph.reduce_window") {
        operands { inputs: many(TENSOR), inits: many(SCALAR) }
        attributes { window: Vec<i64>, strides: Vec<i64>, dilations: Vec<i64> }
        regions { combiner: one }
        infers { results: many(TENSOR) }
        traits { PURE, REPEATS }
        syntax "$inputs from $inits window $window strides $strides dilations $dilations$attrs : $type(inputs) -> $type(results)"
    }

    /// For each element, the sum of `init` and of the elements up to that one along a dimension, or from that one on if
    /// it goes `backward`. It accumulates as `graph.reduce` does, and rounds each total once.
    RunningSum("graph.running_sum") {
        operands { input: one(TENSOR), init: one(SCALAR) }
        attributes { dimension: usize, backward: bool }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_SHAPE }
        syntax "$input from $init along $dimension$( backward$backward)?$attrs : $type(result)"
    }
}

/// Checks that there are inputs, that they have one shape, and that `inits` fit them. Returns their types.
fn input_types(body: &Body, inputs: &[Value], inits: &[Value]) -> Result<Vec<Type>> {
    ensure!(!inputs.is_empty() && inputs.len() == inits.len(), "each input needs one initial value");
    let types = body.types(inputs);
    for (ty, init) in types.iter().zip(body.types(inits)) {
        ensure!(ty.shape() == types[0].shape(), "the inputs differ in shape: {} and {ty}", types[0]);
        ensure!(init.element() == ty.element(), "the initial value for {ty} is {init}");
    }
    Ok(types)
}

/// For each index of `shape`, combines the inputs' elements at `source(index, offset)` for each offset in `window`.
fn reduce_each(
    body: &Body,
    machine: &mut dyn Machine,
    (inputs, inits, combiner): (Vec<Datum>, Vec<Datum>, Block),
    shape: &[i64],
    window: &[i64],
    source: impl Fn(&[i64], &[i64]) -> Vec<i64>,
) -> Result<Vec<Datum>> {
    shape::common_shape(inputs.iter().map(Datum::shape))?;
    let mut results =
        inits.iter().map(|init| Tensor::zeros(init.scalar().element(), shape)).collect::<Result<Vec<_>>>()?;
    let sums = special_sums(body, machine, &inits, combiner, window);
    for_each_index(shape, |index| {
        let (mut accumulated, mut sums) = (inits.clone(), sums.clone());
        for_each_index(window, |offset| {
            let source = source(index, offset);
            for (input, sum) in inputs.iter().zip(&mut sums) {
                let term = input.tensor().at(&source)?;
                sum.iter_mut().for_each(|sum| sum.add(term));
                accumulated.push(term.into());
            }
            machine.run(combiner, std::mem::take(&mut accumulated)).map(|combined| accumulated = combined)
        })?;
        let totals = sums.iter().zip(accumulated).map(|(sum, plain)| sum.map_or(plain.scalar(), |sum| sum.total()));
        results.iter_mut().zip(totals).try_for_each(|(result, total)| result.set(index, total))
    })?;
    Ok(results.into_iter().map(Datum::from).collect())
}

/// For each result of a reduction, its accumulator if it is a sum that rounds otherwise than its combiner would.
fn special_sums(
    body: &Body,
    machine: &dyn Machine,
    inits: &[Datum],
    combiner: Block,
    window: &[i64],
) -> Vec<Option<Accumulator>> {
    let Some(functions) = super::combining_functions(body, combiner) else { return vec![None; inits.len()] };
    let terms = window.iter().copied().fold(1, i64::saturating_mul);
    let sum = |(function, init): (Function, &Datum)| {
        let sum = Accumulator::new(machine, init.scalar(), terms);
        (function == Function::Add && !sum.is_plain()).then_some(sum)
    };
    functions.into_iter().zip(inits).map(sum).collect()
}

impl Reduce {
    /// Reduces one tensor with one function.
    pub fn with(b: &mut Builder, function: Function, input: Value, init: Value, dimensions: Vec<usize>) -> Value {
        let combiner = super::combiner(b, function, b.ty(input).element());
        let op = Self::build(b, &[input], &[init], dimensions, combiner);
        b.result(op)
    }

    /// The dimensions of the inputs that the results have.
    pub fn kept_dimensions(self, body: &Body) -> Vec<usize> {
        other_dimensions(&self.dimensions(body), body.ty(self.inputs(body)[0]).rank())
    }
}

impl Behavior for Reduce {
    combiner_syntax!();

    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let types = input_types(body, &self.inputs(body), &self.inits(body))?;
        check_dimensions(&self.dimensions(body), types[0].rank())?;
        ensure!(self.dimensions(body).is_sorted(), "the dimensions must increase");
        Ok(Some(types.iter().map(|ty| ty.with_shape(pick(ty.shape(), &self.kept_dimensions(body)))).collect()))
    }

    fn verify(self, body: &Body) -> Result<()> {
        Yield::verify_combiner(body, self.combiner(body), &body.types(&self.inits(body)), Traits::empty())
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        Size::SameAs(self.inputs(b)[0], self.kept_dimensions(b)[dimension])
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (inputs, kept, reduced) =
            (machine.get_all(&self.inputs(body)), self.kept_dimensions(body), self.dimensions(body));
        let (shape, window) = (pick(inputs[0].shape(), &kept), pick(inputs[0].shape(), &reduced));
        let order = inverse(&[kept, reduced].concat());
        let parts = (inputs, machine.get_all(&self.inits(body)), self.combiner(body));
        reduce_each(body, machine, parts, &shape, &window, |index, offset| pick(&[index, offset].concat(), &order))
    }
}

/// How many windows of `window` elements, `dilation` apart, fit in `size` when they start `stride` apart.
pub(super) fn window_count(size: i64, window: i64, stride: i64, dilation: i64) -> i64 {
    (size.saturating_sub(extent(window, dilation)).saturating_add(stride) / stride).max(0)
}

/// As [`window_count`], for a size that is known only at run time.
pub(super) fn dynamic_window_count(b: &mut Builder, size: Affine, window: i64, stride: i64, dilation: i64) -> Size {
    let room = index::max(b, &(size - extent(window, dilation) + stride), &0.into());
    Size::Is(index::div(b, &room, stride))
}

impl ReduceWindow {
    fn count(self, body: &Body, d: usize, size: i64) -> i64 {
        window_count(size, self.window(body)[d], self.strides(body)[d], self.dilations(body)[d])
    }
}

impl Behavior for ReduceWindow {
    combiner_syntax!();

    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let types = input_types(body, &self.inputs(body), &self.inits(body))?;
        check_steps("window sizes", &self.window(body), types[0].rank())?;
        check_steps("strides", &self.strides(body), types[0].rank())?;
        check_steps("dilations", &self.dilations(body), types[0].rank())?;
        let shape =
            types[0].shape().iter().enumerate().map(|(d, size)| size.get().map(|size| self.count(body, d, size)));
        Ok(Some(types.iter().map(|ty| ty.with_shape(shape.clone())).collect()))
    }

    fn verify(self, body: &Body) -> Result<()> {
        Yield::verify_combiner(body, self.combiner(body), &body.types(&self.inits(body)), Traits::empty())
    }

    fn result_size(self, b: &mut Builder, _: Value, d: usize) -> Size {
        let size = shape::size(b, self.inputs(b)[0], d);
        dynamic_window_count(b, size, self.window(b)[d], self.strides(b)[d], self.dilations(b)[d])
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (inputs, strides, dilations) =
            (machine.get_all(&self.inputs(body)), self.strides(body), self.dilations(body));
        let shape: Vec<_> = inputs[0].shape().iter().enumerate().map(|(d, &size)| self.count(body, d, size)).collect();
        let parts = (inputs, machine.get_all(&self.inits(body)), self.combiner(body));
        reduce_each(body, machine, parts, &shape, &self.window(body), |index, offset| {
            (0..index.len()).map(|d| index[d] * strides[d] + offset[d] * dilations[d]).collect()
        })
    }
}

impl Behavior for RunningSum {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let ty = input_types(body, &[self.input(body)], &[self.init(body)])?[0];
        check_dimensions(&[self.dimension(body)], ty.rank())?;
        ensure!(Function::Add.accepts(ty.element()), "cannot add {}", ty.element());
        one_type(ty)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, dimension) = (machine.get(self.input(body)).tensor(), self.dimension(body));
        let mut lines = input.shape().to_vec();
        let length = lines[dimension];
        lines[dimension] = length.min(1);
        let start = Accumulator::new(machine, machine.get(self.init(body)).scalar(), length);
        let mut totals = Tensor::zeros(input.element(), input.shape())?;
        for_each_index(&lines, |line| {
            let (mut index, mut sum) = (line.to_vec(), start);
            (0..length).try_for_each(|step| {
                index[dimension] = if self.backward(body) { length - 1 - step } else { step };
                sum.add(input.at(&index)?);
                totals.set(&index, sum.total())
            })
        })?;
        one(totals)
    }
}
