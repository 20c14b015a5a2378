//! Linear quantization to integers, and products of quantized tensors.

use super::convolution::{add_bias, convolve};
use super::prelude::*;

operators! {
    "ConvInteger-10(x, w, x_zero_point?, w_zero_point?) auto_pad dilations group kernel_shape pads strides" => |n, b| {
        integer_convolution(n, b, [(0, 2), (1, 3)])
    },
    "DequantizeLinear-10(x, x_scale, x_zero_point?) axis block_size output_dtype" => dequantize,
    "DynamicQuantizeLinear-11(x)" => quantize_dynamically,
    "MatMulInteger-10(A, B, a_zero_point?, b_zero_point?)" => |n, b| integer_product(n, b, [(0, 2), (1, 3)]),
    "QLinearConv-10(x, x_scale, x_zero_point, w, w_scale, w_zero_point, y_scale, y_zero_point, B?) auto_pad dilations \
        group kernel_shape pads strides" => |n, b| {
        let sums = integer_convolution(n, b, [(0, 2), (3, 5)])?;
        let (sums, rank) = (add_bias(b, sums, n.optional(8)?)?, b.ty(sums).rank());
        let scales = [n.input(1)?, along(b, n.input(4)?, 1, rank)?];
        requantize(n, b, sums, scales)
    },
    "QLinearMatMul-10(a, a_scale, a_zero_point, b, b_scale, b_zero_point, y_scale, y_zero_point)" => |n, b| {
        let (sums, scales) = (integer_product(n, b, [(0, 2), (3, 5)])?, [for_rows(b, n.input(1)?)?, n.input(4)?]);
        requantize(n, b, sums, scales)
    },
    // `saturate` bears only on floats of 8 bits.
    "QuantizeLinear-10(x, y_scale, y_zero_point?) axis block_size output_dtype precision saturate" => quantize,
}

/// A parameter that is one number, or a list with one for each position along an axis, made to broadcast.
fn along(b: &mut Builder, parameter: Value, axis: usize, rank: usize) -> Result<Value> {
    if b.ty(parameter).count() == Some(1) {
        return reshape(b, parameter, &[]);
    }
    dims::<1>(b, parameter)?;
    align(b, parameter, axis, rank)
}

/// As [`along`] the rows of a matrix, unless it is a matrix already.
fn for_rows(b: &mut Builder, parameter: Value) -> Result<Value> {
    if b.ty(parameter).rank() < 2 { along(b, parameter, 0, 2) } else { Ok(parameter) }
}

/// A scale or a zero point for each element of the first input.
fn per_element(n: &Node, b: &mut Builder, parameter: Value) -> Result<Value> {
    let (x, sizes) = (n.input(0)?, shape::sizes(b, n.input(0)?));
    let parameter = if b.ty(parameter).count() == Some(1) {
        reshape(b, parameter, &[])?
    } else if n.int("block_size", 0)? == 0 {
        along(b, parameter, n.axis(b, x, 1)?, sizes.len())?
    } else {
        let (axis, block, mut blocks) = (n.axis(b, x, 1)?, n.count("block_size")?, sizes.clone());
        blocks[axis] = sizes::div_up(b, &sizes[axis], block);
        let parameter = with_sizes(b, parameter, &blocks)?;
        let repeated = repeat(b, parameter, axis, &block.into())?;
        narrow(b, repeated, axis, 0, &sizes[axis])?
    };
    broadcast::expand(b, parameter, &sizes)
}

fn zero_point(n: &Node, b: &mut Builder, position: usize, element: Element) -> Result<Value> {
    n.optional(position)?.map_or_else(|| zeros(b, element, &[]), Ok)
}

/// Rounds and adds the zero point, in whose type the result is. The conversion saturates.
fn rounded(b: &mut Builder, scaled: Value, zero: Value) -> Result<Value> {
    let element = b.ty(zero).element();
    ensure!(!element.is_float() && element != Element::I1, "it cannot quantize to {element}");
    let scaled = widen(b, scaled);
    map(b, [scaled, zero], |[x, zero]| (x.round_even() + zero.convert(x.element())).convert(element))
}

fn quantize(n: &Node, b: &mut Builder) -> Result<Value> {
    let (scale, declared) = (per_element(n, b, n.input(1)?)?, n.element("output_dtype")?);
    let zero = zero_point(n, b, 2, declared.unwrap_or(Element::U8))?;
    ensure!(declared.is_none_or(|it| it == b.ty(zero).element()), "`output_dtype` is not the type of the zero point");
    // Half precision cannot tell the steps of 16 bits apart, and misrounds those of 8.
    let scale = widen(b, scale);
    let own = Some(b.ty(scale).element()).filter(|element| element.is_float()).unwrap_or(Element::F64);
    let (precision, zero) = (n.element("precision")?.unwrap_or(own), per_element(n, b, zero)?);
    let scaled = map(b, [n.input(0)?, scale], |[x, scale]| x.convert(precision) / scale.convert(precision))?;
    rounded(b, scaled, zero)
}

fn dequantize(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, scale) = (n.input(0)?, per_element(n, b, n.input(1)?)?);
    let (zero, element) =
        (zero_point(n, b, 2, Element::I32)?, n.element("output_dtype")?.unwrap_or(b.ty(scale).element()));
    let operands = [x, per_element(n, b, zero)?, scale].map(|operand| graph::convert(b, operand, Element::F32));
    map(b, operands, |[x, zero, scale]| ((x - zero) * scale).convert(element))
}

fn quantize_dynamically(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (x, axes) = (n.input(0)?, Vec::from_iter(0..b.ty(n.input(0)?).rank()));
    // The extremes of each row come first, since the threads can find those while they compute the rows.
    let (outer, last) = axes.split_at(axes.len().saturating_sub(1));
    let (least, most) = (reduce(b, Function::Min, x, last)?, reduce(b, Function::Max, x, last)?);
    let (least, most) = (reduce(b, Function::Min, least, outer)?, reduce(b, Function::Max, most, outer)?);
    let scale = formula(b, [least, most], |[least, most]| {
        let spread = most.max(0.0) - least.min(0.0);
        (spread / 255.0).unless(spread.eq(0.0), 1.0)
    });
    let zero = formula(b, [least, scale], |[least, scale]| (-least.min(0.0) / scale).round_even().convert(Element::U8));
    let scaled = broadcast::apply(b, Function::Div, &[x, scale])?;
    Ok(vec![rounded(b, scaled, zero)?, scale, zero])
}

/// An input less its zero point, as `i32`.
fn centered(
    n: &Node,
    b: &mut Builder,
    (input, zero): (usize, usize),
    place: impl FnOnce(&mut Builder, Value) -> Result<Value>,
) -> Result<Value> {
    let zero = zero_point(n, b, zero, Element::I32)?;
    let (zero, sizes) = (place(b, zero)?, shape::sizes(b, n.input(input)?));
    let zero = broadcast::expand(b, zero, &sizes)?;
    map(b, [n.input(input)?, zero], |[x, zero]| x.convert(Element::I32) - zero.convert(Element::I32))
}

fn integer_product(n: &Node, b: &mut Builder, [lhs, rhs]: [(usize, usize); 2]) -> Result<Value> {
    let (lhs, rhs) = (centered(n, b, lhs, for_rows)?, centered(n, b, rhs, |_, zero| Ok(zero))?);
    matmul(b, lhs, rhs)
}

fn integer_convolution(n: &Node, b: &mut Builder, [image, weights]: [(usize, usize); 2]) -> Result<Value> {
    let image = centered(n, b, image, |b, zero| reshape(b, zero, &[]))?;
    let weights = centered(n, b, weights, |b, zero| along(b, zero, 0, b.ty(image).rank()))?;
    convolve(n, b, image, weights)
}

/// Quantizes sums of products whose factors have these scales.
fn requantize(n: &Node, b: &mut Builder, sums: Value, [lhs, rhs]: [Value; 2]) -> Result<Value> {
    let (scale, zero) = (reshape(b, n.input(6)?, &[])?, reshape(b, n.input(7)?, &[])?);
    let scales = [lhs, rhs, scale].map(|scale| widen(b, scale));
    let factor = map(b, scales, |[lhs, rhs, scale]| (lhs * rhs / scale).convert(Element::F64))?;
    let scaled = map(b, [sums, factor], |[sum, factor]| sum.convert(Element::F64) * factor)?;
    rounded(b, scaled, zero)
}
