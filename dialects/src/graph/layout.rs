//! Ops that rearrange, repeat or join whole tensors.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::{SCALAR, TENSOR};
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Dim, Machine, Result, Scalar, Tensor, Type, Value, ensure, for_each_index,
    ops,
};

use super::{one, one_type};
use crate::index;
use crate::shape::{self, Size, check_dimensions, check_rank, extent, inverse, pick, tensor_type};

const SCALAR_OR_TENSOR: Constraint = Constraint::new("a scalar or tensor", |ty| ty.is_scalar() || ty.is_tensor());

ops! {
    /// Repeats a scalar or tensor. The input's dimensions become the result's `dimensions`, which increase.
    /// A dimension keeps its size, unless that size is a static 1.
    Broadcast("graph.broadcast") {
        operands { input: one(SCALAR_OR_TENSOR) }
        indices { sizes }
        attributes { dimensions: Vec<usize> }
        infers { result: one(TENSOR) }
        traits { PURE, SIZED }
        syntax "$input to $sizes dims $dimensions$attrs : $type(input) -> $type(result)"
    }

    /// The same elements in the same row-major order, under another shape. It also makes a size static or dynamic.
    Reshape("graph.reshape") {
        operands { input: one(TENSOR) }
        indices { sizes }
        infers { result: one(TENSOR) }
        traits { PURE, SIZED }
        syntax "$input to $sizes$attrs : $type(input) -> $type(result)"
    }

    /// Permutes dimensions. Dimension `d` of the result is dimension `permutation[d]` of the input.
    Transpose("graph.transpose") {
        operands { input: one(TENSOR) }
        attributes { permutation: Vec<usize> }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$input dims $permutation$attrs : $type(input) -> $type(result)"
    }

    /// Reverses the order of the elements along some dimensions.
    Reverse("graph.reverse") {
        operands { input: one(TENSOR) }
        attributes { dimensions: Vec<usize> }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_SHAPE }
        syntax "$input dims $dimensions$attrs : $type(result)"
    }

    /// Puts copies of a scalar before, after and between the elements along each dimension. No amount is negative.
    Pad("graph.pad") {
        operands { input: one(TENSOR), fill: one(SCALAR) }
        attributes { low: Vec<i64>, high: Vec<i64>, interior: Vec<i64> }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$input with $fill low $low high $high interior $interior$attrs : $type(input) -> $type(result)"
    }

    /// Joins tensors along one dimension.
    Concatenate("graph.concatenate") {
        operands { inputs: many(TENSOR) }
        attributes { dimension: usize }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$inputs along $dimension$attrs : $signature"
    }
}

/// A tensor whose element at each index is the element of `input` at `source(index)`.
fn rearranged(input: &Tensor, shape: &[i64], source: impl Fn(&[i64]) -> Vec<i64>) -> Result<Vec<Datum>> {
    one(match input.as_splat() {
        Some(value) => Tensor::splat(value, shape)?,
        None => Tensor::from_fn(input.element(), shape, |index| input.at(&source(index)))?,
    })
}

impl Broadcast {
    /// A tensor whose elements are all one scalar.
    pub fn fill(b: &mut Builder, scalar: Value, sizes: &[Affine]) -> Value {
        Self::build(b, scalar, sizes, [])
    }
}

/// A value of the shape of `model` whose elements are all `number`.
pub fn filled_like(b: &mut Builder, model: Value, number: Scalar) -> Value {
    let ty = b.ty(model).with_element(number.element());
    if ty.is_static() {
        return b.splat(ty, number);
    }
    let scalar = b.constant(number);
    let sizes = shape::sizes(b, model);
    Broadcast::fill(b, scalar, &sizes)
}

/// A value of the type and shape of `model`, a float or floats, whose elements are all `number`.
pub fn float_like(b: &mut Builder, model: Value, number: f64) -> Value {
    let number = Scalar::float(b.ty(model).element(), number);
    filled_like(b, model, number)
}

/// The number that all the elements of a value are, if it is a constant or a broadcast of one that cannot fail.
pub fn uniform(body: &Body, value: Value) -> Option<Scalar> {
    let Some(broadcast) = body.producer::<Broadcast>(value) else { return body.splat_value(value) };
    let input = broadcast.input(body);
    let number = body.splat_value(input)?;
    let mut sizes = body.ty(input).shape().iter().zip(broadcast.dimensions(body));
    sizes.all(|(&size, dimension)| size == 1 || size == body.ty(value).shape()[dimension]).then_some(number)
}

impl Behavior for Broadcast {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (input, sizes, dimensions) = (body.ty(self.input(body)), self.sizes(body), self.dimensions(body));
        check_rank("dims", &dimensions, input.rank())?;
        check_dimensions(&dimensions, sizes.len())?;
        ensure!(dimensions.is_sorted(), "the dims must increase: transpose first");
        for (&from, &dimension) in input.shape().iter().zip(&dimensions) {
            let to = sizes[dimension].dim();
            ensure!(from == 1 || from.may_equal(to), "cannot broadcast a dimension of size {from} to size {to}");
        }
        one_type(tensor_type(&sizes, input))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (shape, dimensions) = (machine.indices(&self.sizes(body)), self.dimensions(body));
        let Datum::Tensor(input) = machine.get(self.input(body)) else {
            return one(Tensor::splat(machine.get(self.input(body)).scalar(), &shape)?);
        };
        let declared = body.ty(self.input(body)).shape();
        for (d, &to) in pick(&shape, &dimensions).iter().enumerate() {
            let from = input.shape()[d];
            ensure!(declared[d] == 1 || from == to, "cannot broadcast a dynamic dimension of size {from} to size {to}");
        }
        rearranged(input, &shape, |index| {
            dimensions.iter().zip(declared).map(|(&d, &size)| if size == 1 { 0 } else { index[d] }).collect()
        })
    }
}

impl Behavior for Reshape {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let input = body.ty(self.input(body));
        let result = tensor_type(&self.sizes(body), input);
        ensure!(
            Dim::from(input.count()).may_equal(result.count().into()),
            "{input} and {result} differ in their number of elements"
        );
        one_type(result)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.get(self.input(body)).tensor().reshaped(&machine.indices(&self.sizes(body)))?)
    }
}

impl Behavior for Transpose {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (input, permutation) = (body.ty(self.input(body)), self.permutation(body));
        check_rank("dims", &permutation, input.rank())?;
        check_dimensions(&permutation, input.rank())?;
        one_type(input.with_shape(pick(input.shape(), &permutation)))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        Size::SameAs(self.input(b), self.permutation(b)[dimension])
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, permutation) = (machine.get(self.input(body)).tensor(), self.permutation(body));
        let undo = inverse(&permutation);
        rearranged(input, &pick(input.shape(), &permutation), |index| pick(index, &undo))
    }
}

impl Behavior for Reverse {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let input = body.ty(self.input(body));
        check_dimensions(&self.dimensions(body), input.rank())?;
        one_type(input)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, dimensions) = (machine.get(self.input(body)).tensor(), self.dimensions(body));
        let mirror = |(d, &i): (usize, &i64)| if dimensions.contains(&d) { input.shape()[d] - 1 - i } else { i };
        rearranged(input, input.shape(), |index| index.iter().enumerate().map(mirror).collect())
    }
}

impl Pad {
    fn padded(self, body: &Body, dimension: usize, size: i64) -> i64 {
        let border = self.low(body)[dimension] + self.high(body)[dimension];
        extent(size, self.interior(body)[dimension] + 1).saturating_add(border)
    }
}

impl Behavior for Pad {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let input = body.ty(self.input(body));
        ensure!(body.ty(self.fill(body)) == input.element().into(), "the fill value must be {}", input.element());
        for amounts in [self.low(body), self.high(body), self.interior(body)] {
            check_rank("amounts of each kind", &amounts, input.rank())?;
            ensure!(
                amounts.iter().all(|amount| (0..Type::MAX_ELEMENTS).contains(amount)),
                "an amount of padding is negative or too large"
            );
        }
        one_type(input.with_shape(
            input.shape().iter().enumerate().map(|(d, size)| size.get().map(|size| self.padded(body, d, size))),
        ))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let (input, interior) = (self.input(b), self.interior(b)[dimension]);
        let size = shape::size(b, input, dimension);
        let gaps = if interior == 0 { 0.into() } else { index::max(b, &(size.clone() - 1), &0.into()) * interior };
        Size::Is(size + gaps + self.padded(b, dimension, 0))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, low, interior) = (machine.get(self.input(body)).tensor(), self.low(body), self.interior(body));
        let shape: Vec<_> = input.shape().iter().enumerate().map(|(d, &size)| self.padded(body, d, size)).collect();
        let mut result = Tensor::splat(machine.get(self.fill(body)).scalar(), &shape)?;
        for_each_index(input.shape(), |index| {
            let target: Vec<_> = (0..index.len()).map(|d| low[d] + index[d] * (interior[d] + 1)).collect();
            result.set(&target, input.at(index)?)
        })?;
        one(result)
    }
}

impl Behavior for Concatenate {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (types, dimension) = (body.types(&self.inputs(body)), self.dimension(body));
        ensure!(!types.is_empty(), "there is nothing to concatenate");
        check_dimensions(&[dimension], types[0].rank())?;
        let mut shape = types[0].shape().to_vec();
        for ty in &types[1..] {
            let fits =
                ty.rank() == shape.len() && (0..shape.len()).all(|d| d == dimension || shape[d] == ty.shape()[d]);
            ensure!(
                fits && ty.element() == types[0].element(),
                "cannot join {} and {ty} along dimension {dimension}",
                types[0]
            );
            shape[dimension] = shape[dimension].zip(ty.shape()[dimension], i64::saturating_add);
        }
        one_type(types[0].with_shape(shape))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let inputs = self.inputs(b);
        if dimension != self.dimension(b) {
            return Size::SameAs(inputs[0], dimension);
        }
        Size::Is(inputs.into_iter().fold(0.into(), |sum: Affine, input| sum + shape::size(b, input, dimension)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (inputs, dimension) = (machine.get_all(&self.inputs(body)), self.dimension(body));
        let mut shape = inputs[0].shape().to_vec();
        shape[dimension] = inputs.iter().map(|input| input.shape()[dimension]).fold(0, i64::saturating_add);
        let mut result = Tensor::zeros(inputs[0].tensor().element(), &shape)?;
        let mut offset = 0;
        for input in inputs.iter().map(Datum::tensor) {
            let fits = (0..shape.len()).all(|d| d == dimension || shape[d] == input.shape()[d]);
            ensure!(fits, "the operands' shapes differ: {:?} and {:?}", inputs[0].shape(), input.shape());
            for_each_index(input.shape(), |index| {
                let mut target = index.to_vec();
                target[dimension] += offset;
                result.set(&target, input.at(index)?)
            })?;
            offset += input.shape()[dimension];
        }
        one(result)
    }
}
