//! Makes a product of `i32`s that are bytes less their zero points into a product of the bytes, for the 8-bit kernels.
//!
//! ```text
//! %x = convert(%a) - %za                          %p = graph.contract convert(%a), convert(%b)
//! %y = convert(%b) - %zb                  =>      %r = %p - %za * (sum(%b) - depth * %zb) - %zb * sum(%a)
//! %r = graph.contract %x, %y
//! ```
//!
//! The sums of constant weights are made now. The kernels multiply unsigned bytes by signed ones, four steps of the depth
//! at a time. So one of two factors of the same type changes its type and its zero point, and one summed dimension is made
//! innermost and padded to a multiple of four. Convolutions go the same way. Integers wrap, so no result changes. It is
//! always legal, once the checks are explicit.

mod bytes;

use terrace_core::{Affine, Body, Builder, Element, Op, Result, Scalar, Tensor, Type, Value};
use terrace_dialects::build::reductions::reduce;
use terrace_dialects::build::sizes;
use terrace_dialects::graph::{self, Broadcast, Contract, Convolution, Function, Transpose, Update};
use terrace_dialects::shape::{self, inverse, other_dimensions, pick};
use terrace_dialects::structured::Empty;
use terrace_dialects::{buffer, index};

use self::bytes::{Bytes, transposed};
use super::conversions::dense;
use crate::support::Factor;
use crate::{Options, Pass};

pub(crate) static NARROW_PRODUCTS: Pass =
    Pass::on_functions("narrow-products", "Makes products of widened 8-bit integers fit the 8-bit kernels", run);

const QUAD: i64 = buffer::Contract::BYTE_RUN;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let products: Vec<_> = body.walk().into_iter().filter_map(|op| Some((op, Side::both(body, op)?))).collect();
    for (product, sides) in &products {
        let b = &mut Builder::before(body, *product);
        let [lhs, rhs] = [0, 1].map(|side| b.operands(*product)[side]);
        if let (Some(lhs), Some(rhs)) = (Bytes::of(b, lhs)?, Bytes::of(b, rhs)?)
            && sides[0].accepts(&lhs)
            && sides[1].accepts(&rhs)
        {
            let factors = with_opposite_signs(b, lhs, rhs)?;
            narrow(b, *product, sides, &factors)?;
        }
    }
    if !products.is_empty() {
        body.erase_dead(&body.walk());
    }
    Ok(())
}

/// What the dimensions of one factor are to a product.
struct Side {
    /// Those that the result has too, in its order, and where they are in it.
    kept: Vec<usize>,
    places: Vec<usize>,
    /// The summed dimension that the kernels take in runs of four.
    run: usize,
    /// Whether it is the image of a convolution, which is summed over windows.
    slides: bool,
}

impl Side {
    /// The two factors of a product of `i32`s, if the kernels suit its form.
    fn both(body: &Body, op: Op) -> Option<[Self; 2]> {
        let is_product = body.is::<Contract>(op) || body.is::<Convolution>(op);
        if !is_product || body.ty(body.result(op)).element() != Element::I32 {
            return None;
        }
        match body.cast::<Contract>(op) {
            Some(contract) => Self::of_contraction(body, contract),
            None => Self::of_convolution(body, body.cast(op)?),
        }
    }

    fn of_contraction(body: &Body, contract: Contract) -> Option<[Self; 2]> {
        let [lhs, rhs] = Factor::both(contract, body);
        if lhs.free.is_empty() && rhs.free.is_empty() {
            return None;
        }
        let needs_no_padding = |d: usize| body.ty(lhs.value).shape()[d].get().is_some_and(|size| size % QUAD == 0);
        let run = (0..lhs.summed.len()).max_by_key(|&pair| (needs_no_padding(lhs.summed[pair]), lhs.summed[pair]))?;
        let side = |factor: &Factor, first_free: usize| Self {
            kept: [&factor.batch[..], &factor.free].concat(),
            places: (0..factor.batch.len()).chain(first_free..first_free + factor.free.len()).collect(),
            run: factor.summed[run],
            slides: false,
        };
        Some([side(&lhs, lhs.batch.len()), side(&rhs, lhs.batch.len() + lhs.free.len())])
    }

    fn of_convolution(body: &Body, convolution: Convolution) -> Option<[Self; 2]> {
        let kernel = convolution.kernel_shape(body);
        let last = kernel.len() - 1;
        // Padding would have to go between the groups.
        if convolution.groups(body) > 1 && kernel[last - 1] % QUAD != 0 {
            return None;
        }
        let image = Self { kept: Vec::new(), places: Vec::new(), run: last, slides: true };
        Some([image, Self { kept: vec![last], places: vec![last], run: last - 1, slides: false }])
    }

    /// Whether the zero point is the same for all the terms of a sum.
    fn accepts(&self, factor: &Bytes) -> bool {
        factor.zero.is_none_or(|zero| zero.dimension.is_none_or(|dimension| self.kept.contains(&dimension)))
    }

    /// The factor's zero point for each element of the result.
    fn zero_points(&self, b: &mut Builder, factor: &Bytes, sizes: &[Affine]) -> Option<Value> {
        let zero = factor.zero?;
        let place = self.kept.iter().position(|&d| Some(d) == zero.dimension).map(|position| self.places[position]);
        let widened = graph::convert(b, zero.values, Element::I32);
        Some(Broadcast::build(b, widened, sizes, Vec::from_iter(place)))
    }

    /// The sum of the factor's bytes that go into each element of the result.
    fn sums(&self, b: &mut Builder, product: Op, data: Value, sizes: &[Affine]) -> Result<Value> {
        if self.slides {
            return window_sums(b, b.cast(product).expect("only a convolution slides"), data, sizes);
        }
        let rank = b.ty(data).rank();
        let summed = other_dimensions(&self.kept, rank);
        let sums = match dense(b, data) {
            Some(weights) => b.constant(constant_sums(&weights, &self.kept, &summed)?),
            None => {
                let ordered = transposed(b, data, &[&self.kept[..], &summed].concat())?;
                let widened = graph::convert(b, ordered, Element::I32);
                reduce(b, Function::Add, widened, &Vec::from_iter(self.kept.len()..rank))?
            }
        };
        Ok(Broadcast::build(b, sums, sizes, self.places.clone()))
    }
}

/// Changes the type of one factor if both have the same. That gives it a zero point, and so costs the sums of the other.
fn with_opposite_signs(b: &mut Builder, lhs: Bytes, rhs: Bytes) -> Result<[Bytes; 2]> {
    if b.ty(lhs.data).element() != b.ty(rhs.data).element() {
        return Ok([lhs, rhs]);
    }
    let flips_rhs = rhs.zero.is_some() || (lhs.zero.is_none() && dense(b, lhs.data).is_some());
    Ok(if flips_rhs { [lhs, rhs.flipped(b)?] } else { [lhs.flipped(b)?, rhs] })
}

fn narrow(b: &mut Builder, product: Op, sides: &[Side; 2], factors: &[Bytes; 2]) -> Result<()> {
    let (result, uses) = (b.result(product), b.uses(b.result(product)).to_vec());
    let [lhs_length, rhs_length] = [0, 1].map(|side| shape::size(b, factors[side].data, sides[side].run));
    let length = if rhs_length.as_constant().is_some() { rhs_length } else { lhs_length };
    let has_groups = b.cast::<Convolution>(product).is_some_and(|convolution| convolution.groups(b) > 1);
    let padded = (!has_groups).then(|| index::ceil_div(b, &length, QUAD) * QUAD).filter(|padded| *padded != length);
    for side in 0..2 {
        let (mut data, run) = (factors[side].data, sides[side].run);
        let mut sizes = shape::sizes(b, data);
        if length.as_constant().is_some() && sizes[run].as_constant().is_none() {
            sizes[run] = length.clone();
            data = graph::Reshape::build(b, data, &sizes);
        }
        let data = in_runs(b, data, run, padded.as_ref())?;
        let widened = graph::convert(b, data, Element::I32);
        b.set_operand(product, side, widened);
    }

    let b = &mut Builder::after(b, product);
    let sizes = shape::sizes(b, result);
    let zeros = [0, 1].map(|side| sides[side].zero_points(b, &factors[side], &sizes));
    let mut corrected = result;
    for (side, other) in [(0, 1), (1, 0)] {
        let Some(zero) = zeros[side] else { continue };
        let mut sums = sides[other].sums(b, product, factors[other].data, &sizes)?;
        if let (1, Some(other_zero)) = (other, zeros[other]) {
            let depth = depth(b, factors[1].data, &sides[1]);
            let depth = Broadcast::fill(b, depth, &sizes);
            sums = less_product(b, sums, depth, other_zero);
        }
        corrected = less_product(b, corrected, zero, sums);
    }
    uses.into_iter().for_each(|usage| b.set_operand(usage.op(), usage.position(), corrected));
    Ok(())
}

/// `total - lhs * rhs`.
fn less_product(b: &mut Builder, total: Value, lhs: Value, rhs: Value) -> Value {
    let product = graph::apply(b, Function::Mul, &[lhs, rhs]);
    graph::apply(b, Function::Sub, &[total, product])
}

/// The number of terms in a sum, as an `i32`.
fn depth(b: &mut Builder, data: Value, side: &Side) -> Value {
    let summed = pick(&shape::sizes(b, data), &other_dimensions(&side.kept, b.ty(data).rank()));
    let depth = index::product(b, &summed);
    sizes::to_scalar(b, &depth, Element::I32)
}

/// The same bytes, stored with the dimension `run` innermost. Zeros fill that up to `padded`, if it is given.
fn in_runs(b: &mut Builder, data: Value, run: usize, padded: Option<&Affine>) -> Result<Value> {
    let (element, rank) = (b.ty(data).element(), b.ty(data).rank());
    let zero = Scalar::int(element, 0);
    // `select-kernels` lays constants out.
    if let Some(weights) = dense(b, data) {
        let Some(padded) = padded.and_then(Affine::as_constant) else { return Ok(data) };
        let mut shape = weights.shape().to_vec();
        let length = std::mem::replace(&mut shape[run], padded);
        let at = |index: &[i64]| if index[run] < length { weights.at(index) } else { Ok(zero) };
        return Ok(b.constant(Tensor::from_fn(element, &shape, at)?));
    }
    if run == rank - 1 && padded.is_none() && b.producer::<Transpose>(data).is_none() {
        return Ok(data);
    }
    let order = [other_dimensions(&[run], rank), vec![run]].concat();
    let ordered = transposed(b, data, &order)?;
    let mut sizes = shape::sizes(b, ordered);
    let storage = match padded {
        Some(padded) => {
            sizes[rank - 1] = padded.clone();
            let zero = b.constant(zero);
            Broadcast::fill(b, zero, &sizes)
        }
        None => Empty::of(b, &sizes, element),
    };
    let stored = Update::place(b, storage, ordered, &vec![Affine::default(); rank]);
    transposed(b, stored, &inverse(&order))
}

fn constant_sums(weights: &Tensor, kept: &[usize], summed: &[usize]) -> Result<Tensor> {
    let shape = pick(weights.shape(), kept);
    let mut sums = vec![0_i32; shape.iter().product::<i64>() as usize];
    let rows = weights.transposed(&[summed, kept].concat())?.expanded()?;
    let is_signed = weights.element() == Element::I8;
    for row in rows.bytes().unwrap_or_default().chunks(sums.len().max(1)) {
        for (sum, &byte) in sums.iter_mut().zip(row) {
            *sum = sum.wrapping_add(if is_signed { byte.cast_signed().into() } else { byte.into() });
        }
    }
    Tensor::from_elements(Element::I32, &shape, sums.into_iter().map(|sum| Scalar::int(Element::I32, sum.into())))
}

/// The sum of the window and of the group of channels that go into each element of a convolution's result.
fn window_sums(b: &mut Builder, convolution: Convolution, image: Value, sizes: &[Affine]) -> Result<Value> {
    let (mut window, groups, last) = (convolution.kernel_shape(b), convolution.groups(b), sizes.len() - 1);
    let features = window[last];
    let mut grouped = shape::sizes(b, image);
    let channels = b.ty(image).shape()[last].get().expect("the op was verified");
    grouped.splice(last.., [groups.into(), (channels / groups).into()]);
    let image = graph::Reshape::build(b, image, &grouped);
    let widened = graph::convert(b, image, Element::I32);
    let pixels = reduce(b, Function::Add, widened, &[last + 1])?;

    window[last - 1..].copy_from_slice(&[1, groups]);
    let ones = b.splat(Type::tensor(window, Element::I32), Scalar::int(Element::I32, 1));
    let (strides, dilations) = (convolution.strides(b), convolution.dilations(b));
    let sums = Convolution::build(b, pixels, ones, strides, dilations, groups);
    if groups == 1 {
        return Ok(Broadcast::build(b, sums, sizes, Vec::from_iter(0..=last)));
    }
    let by_group = [&sizes[..last], &[groups.into(), (features / groups).into()]].concat();
    let repeated = Broadcast::build(b, sums, &by_group, Vec::from_iter(0..=last));
    Ok(graph::Reshape::build(b, repeated, sizes))
}
