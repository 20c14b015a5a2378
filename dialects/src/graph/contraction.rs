//! Sums of products: the general contraction and the convolution.

use terrace_core::op::constraint::TENSOR;
use terrace_core::{
    Behavior, Body, Builder, Datum, Machine, Result, Scalar, Tensor, Type, Value, bail, ensure, for_each_index, ops,
    row_major_strides,
};

use super::accumulator::Accumulator;
use super::reduction::{dynamic_window_count, window_count};
use super::{Function, one, one_type};
use crate::shape::{self, Size, check_dimensions, check_steps, other_dimensions, pick};

ops! {
    /// Multiplies two tensors and sums over pairs of dimensions, from +0 and in any order. With nothing to sum over it
    /// is the plain product. The result has the batch dimensions, then the rest of `lhs`, then the rest of `rhs`.
    /// A batch dimension is static if it is in either operand. `f16` and `bf16` accumulate in `f32`.
    /// A complex product is made of the four products of the operands' parts.
    Contract("graph.contract") {
        operands { lhs: one(TENSOR), rhs: one(TENSOR) }
        attributes { lhs_batch: Vec<usize>, rhs_batch: Vec<usize>, lhs_summed: Vec<usize>, rhs_summed: Vec<usize> }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$lhs, $rhs batch $lhs_batch x $rhs_batch over $lhs_summed x $rhs_summed$attrs : $signature"
    }

    /// Correlates an image of shape (batch, space..., channels) with a kernel of shape (space..., channels in a group,
    /// features), wherever the kernel fits. The result is (batch, space..., features). Channels and features are
    /// split evenly into `groups`. Padding and other layouts are separate ops. It accumulates as `graph.contract` does.
    Convolution("graph.convolution") {
        operands { image: one(TENSOR), kernel: one(TENSOR) }
        attributes { strides: Vec<i64>, dilations: Vec<i64>, groups: i64 }
        infers { result: one(TENSOR) }
        traits { PURE }
        syntax "$image, $kernel strides $strides dilations $dilations groups $groups$attrs : $signature"
    }
}

fn check_elements(lhs: Type, rhs: Type) -> Result<()> {
    ensure!(
        lhs.element() == rhs.element(),
        "the operands' element types differ: {} and {}",
        lhs.element(),
        rhs.element()
    );
    ensure!(Function::Mul.accepts(lhs.element()), "cannot multiply {}", lhs.element());
    Ok(())
}

fn dot(index: &[i64], strides: &[i64]) -> i64 {
    index.iter().zip(strides).map(|(i, stride)| i * stride).sum()
}

/// For each index of `summed`, its distance from the first term in each operand.
fn term_offsets(summed: &[i64], lhs_strides: &[i64], rhs_strides: &[i64]) -> Result<Vec<(i64, i64)>> {
    let mut offsets = Vec::new();
    ensure!(offsets.try_reserve_exact(summed.iter().product::<i64>() as usize).is_ok(), "out of memory");
    for_each_index(summed, |index| {
        offsets.push((dot(index, lhs_strides), dot(index, rhs_strides)));
        Result::<()>::Ok(())
    })?;
    Ok(offsets)
}

/// Adds to `sum` the products of the elements at `offsets` from `first`, in order.
fn sum_of_products([lhs, rhs]: [&Tensor; 2], first: (i64, i64), offsets: &[(i64, i64)], sum: Accumulator) -> Scalar {
    let factor = |tensor: &Tensor, position: i64| Accumulator::widen(tensor.get(position as usize));
    let of_parts = |lhs_part: fn(Scalar) -> Scalar, rhs_part: fn(Scalar) -> Scalar| {
        let mut sum = sum.of_part();
        for offset in offsets {
            let factors = [lhs_part(factor(lhs, first.0 + offset.0)), rhs_part(factor(rhs, first.1 + offset.1))];
            sum.add(Function::Mul.evaluate(&factors, factors[0].element()));
        }
        sum.total()
    };
    let real = of_parts(Scalar::real, Scalar::real);
    if !lhs.element().is_complex() {
        return real;
    }
    let crossed = [of_parts(Scalar::real, Scalar::imag), of_parts(Scalar::imag, Scalar::real)];
    Scalar::complex(
        Function::Sub.evaluate(&[real, of_parts(Scalar::imag, Scalar::imag)], real.element()),
        Function::Add.evaluate(&crossed, real.element()),
    )
}

impl Contract {
    /// The dimensions of `lhs` that are neither batched nor summed.
    pub fn lhs_free(self, body: &Body) -> Vec<usize> {
        other_dimensions(&[self.lhs_batch(body), self.lhs_summed(body)].concat(), body.ty(self.lhs(body)).rank())
    }

    /// The dimensions of `rhs` that are neither batched nor summed.
    pub fn rhs_free(self, body: &Body) -> Vec<usize> {
        other_dimensions(&[self.rhs_batch(body), self.rhs_summed(body)].concat(), body.ty(self.rhs(body)).rank())
    }

    /// The dimensions of `lhs` and `rhs` that must have equal sizes.
    pub fn paired_dimensions(self, body: &Body) -> (Vec<usize>, Vec<usize>) {
        ([self.lhs_batch(body), self.lhs_summed(body)].concat(), [self.rhs_batch(body), self.rhs_summed(body)].concat())
    }

    /// The result's counterpart of one list for each operand's dimensions.
    fn in_result<T: Clone>(self, body: &Body, lhs: &[T], rhs: &[T]) -> Vec<T> {
        [pick(lhs, &self.lhs_batch(body)), pick(lhs, &self.lhs_free(body)), pick(rhs, &self.rhs_free(body))].concat()
    }
}

impl Behavior for Contract {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (lhs, rhs) = (body.ty(self.lhs(body)), body.ty(self.rhs(body)));
        check_elements(lhs, rhs)?;
        let (lhs_paired, rhs_paired) = self.paired_dimensions(body);
        let same_batch = self.lhs_batch(body).len() == self.rhs_batch(body).len();
        ensure!(
            same_batch && lhs_paired.len() == rhs_paired.len(),
            "the batch and summed dimensions must come in pairs"
        );
        check_dimensions(&lhs_paired, lhs.rank())?;
        check_dimensions(&rhs_paired, rhs.rank())?;
        for (l, r) in lhs_paired.into_iter().zip(rhs_paired) {
            ensure!(
                lhs.shape()[l].may_equal(rhs.shape()[r]),
                "dimension {l} of {lhs} does not match dimension {r} of {rhs}"
            );
        }
        // Passes exchange the operands, which must not change what is static.
        let mut shape = self.in_result(body, lhs.shape(), rhs.shape());
        for (size, other) in shape.iter_mut().zip(pick(rhs.shape(), &self.rhs_batch(body))) {
            *size = size.get().or(other.get()).into();
        }
        one_type(lhs.with_shape(shape))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let dimensions = |operand: Value| (0..b.ty(operand).rank()).map(|d| (operand, d)).collect::<Vec<_>>();
        let (operand, dimension) = self.in_result(b, &dimensions(self.lhs(b)), &dimensions(self.rhs(b)))[dimension];
        Size::SameAs(operand, dimension)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (lhs, rhs) = (machine.get(self.lhs(body)).tensor(), machine.get(self.rhs(body)).tensor());
        let (lhs_paired, rhs_paired) = self.paired_dimensions(body);
        let fits = pick(lhs.shape(), &lhs_paired) == pick(rhs.shape(), &rhs_paired);
        ensure!(fits, "the operands' shapes do not match: {:?} and {:?}", lhs.shape(), rhs.shape());

        let (lhs_strides, rhs_strides) = (row_major_strides(lhs.shape()), row_major_strides(rhs.shape()));
        let (lhs_summed, rhs_summed) = (self.lhs_summed(body), self.rhs_summed(body));
        let offsets = term_offsets(
            &pick(lhs.shape(), &lhs_summed),
            &pick(&lhs_strides, &lhs_summed),
            &pick(&rhs_strides, &rhs_summed),
        )?;
        let lhs_steps = self.in_result(body, &lhs_strides, &vec![0; rhs_strides.len()]);
        let rhs_steps = [
            pick(&rhs_strides, &self.rhs_batch(body)),
            vec![0; self.lhs_free(body).len()],
            pick(&rhs_strides, &self.rhs_free(body)),
        ]
        .concat();
        let start = Scalar::float(lhs.element(), if lhs_summed.is_empty() { -0.0 } else { 0.0 });
        let sum = Accumulator::new(machine, start, offsets.len() as i64);
        one(Tensor::from_fn(lhs.element(), &self.in_result(body, lhs.shape(), rhs.shape()), |index| {
            Ok(sum_of_products([lhs, rhs], (dot(index, &lhs_steps), dot(index, &rhs_steps)), &offsets, sum))
        })?)
    }
}

impl Convolution {
    /// The kernel's shape, which is static.
    pub fn kernel_shape(self, body: &Body) -> Vec<i64> {
        body.ty(self.kernel(body)).static_shape().expect("the op was verified")
    }

    /// The size of the result's dimension `d`, given the image's.
    fn result_extent(self, body: &Body, d: usize, size: i64) -> i64 {
        let kernel = self.kernel_shape(body);
        match d {
            0 => size,
            _ if d == kernel.len() - 1 => kernel[d],
            _ => window_count(size, kernel[d - 1], self.strides(body)[d - 1], self.dilations(body)[d - 1]),
        }
    }
}

impl Behavior for Convolution {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (image, kernel, groups) = (body.ty(self.image(body)), body.ty(self.kernel(body)), self.groups(body));
        check_elements(image, kernel)?;
        let kernel_shape = kernel.static_shape();
        let Some([window @ .., channels, features]) = kernel_shape.as_deref() else {
            bail!("the kernel must have a static shape of rank 2 or more");
        };
        ensure!(image.rank() == kernel.rank(), "the image and the kernel differ in rank");
        check_steps("kernel sizes", window, window.len())?;
        check_steps("strides", &self.strides(body), window.len())?;
        check_steps("dilations", &self.dilations(body), window.len())?;
        ensure!(groups > 0 && features % groups == 0, "{features} features cannot be split into {groups} groups");
        let needed = channels.saturating_mul(groups);
        ensure!(image.shape()[image.rank() - 1] == needed, "the image must have {needed} channels");
        one_type(image.with_shape(
            image.shape().iter().enumerate().map(|(d, size)| size.get().map(|size| self.result_extent(body, d, size))),
        ))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let Some(d) = dimension.checked_sub(1) else { return Size::SameAs(self.image(b), 0) };
        let size = shape::size(b, self.image(b), dimension);
        dynamic_window_count(b, size, self.kernel_shape(b)[d], self.strides(b)[d], self.dilations(b)[d])
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (image, kernel) = (machine.get(self.image(body)).tensor(), machine.get(self.kernel(body)).tensor());
        let last = image.shape().len() - 1;
        let (image_strides, kernel_strides) = (row_major_strides(image.shape()), row_major_strides(kernel.shape()));
        let scaled = |factors: Vec<i64>| {
            factors.iter().zip(&image_strides[1..]).map(|(f, s)| f.saturating_mul(*s)).collect::<Vec<_>>()
        };
        let offsets =
            term_offsets(&kernel.shape()[..last], &[scaled(self.dilations(body)), vec![1]].concat(), &kernel_strides)?;
        let steps = [vec![image_strides[0]], scaled(self.strides(body))].concat();
        let (channels, features) = (kernel.shape()[last - 1], kernel.shape()[last] / self.groups(body));
        let shape: Vec<_> =
            image.shape().iter().enumerate().map(|(d, &size)| self.result_extent(body, d, size)).collect();
        let sum = Accumulator::new(machine, Scalar::int(image.element(), 0), offsets.len() as i64);
        one(Tensor::from_fn(image.element(), &shape, |index| {
            let first = (dot(index, &steps) + index[last] / features * channels, index[last]);
            Ok(sum_of_products([image, kernel], first, &offsets, sum))
        })?)
    }
}
