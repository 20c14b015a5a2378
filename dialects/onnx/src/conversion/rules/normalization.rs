//! Softmax and the normalization layers.

use super::layout::to_matrix;
use super::prelude::*;

operators! {
    "BatchNormalization-7(X, scale, B, input_mean, input_var) epsilon momentum spatial \
        training_mode" in f32 => batch_norm,
    "GroupNormalization-18(X, scale, bias) epsilon num_groups stash_type" in f32 => group_norm,
    "Hardmax-1(input) axis" => |n, b| along_axis_or_rest(n, b, hardmax),
    "InstanceNormalization-6(input, scale, B) epsilon" in f32 => |n, b| {
        let (x, rank) = (n.input(0)?, b.ty(n.input(0)?).rank());
        let normalized = Moments::of(b, x, &Vec::from_iter(2..rank))?.normalize(b, x, epsilon(n)?)?;
        scale_channels(b, normalized, n.input(1)?, n.input(2)?)
    },
    "LRN-1(X) alpha beta bias size" in f32 => local_response,
    "LayerNormalization-17(X, Scale, B?) axis epsilon stash_type" => layer_norm,
    "LogSoftmax-1(input) axis" in f32 => |n, b| along_axis_or_rest(n, b, log_softmax),
    "LpNormalization-1(input) axis p" in f32 => lp_normalization,
    "MeanVarianceNormalization-9(X) axes epsilon" in f32 => mean_variance,
    "RMSNormalization-23(X, scale) axis epsilon stash_type" => rms_norm,
    "Softmax-1(input) axis" in f32 => |n, b| along_axis_or_rest(n, b, softmax),
}

/// Before opset 13, these operators take all the dimensions from their axis on as one.
fn along_axis_or_rest(
    n: &Node,
    b: &mut Builder,
    build: fn(&mut Builder, Value, usize) -> Result<Value>,
) -> Result<Value> {
    let (x, is_old) = (n.input(0)?, n.opset() < 13);
    let (axis, sizes) = (n.axis(b, x, if is_old { 1 } else { -1 })?, shape::sizes(b, x));
    if !is_old || axis == sizes.len() - 1 {
        return build(b, x, axis);
    }
    let rows = to_matrix(b, x, axis)?;
    let rows = build(b, rows, 1)?;
    reshape(b, rows, &sizes)
}

fn below_greatest(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let greatest = reduce_keeping(b, Function::Max, x, &[axis])?;
    map(b, [x, greatest], |[x, greatest]| x - greatest)
}

/// The exponentials of some numbers, and their sums along an axis.
pub(super) fn exponentials(b: &mut Builder, x: Value, axis: usize) -> Result<[Value; 2]> {
    let terms = graph::apply(b, Function::Exp, &[x]);
    Ok([terms, reduce_keeping(b, Function::Add, terms, &[axis])?])
}

fn softmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let shifted = below_greatest(b, x, axis)?;
    let operands = exponentials(b, shifted, axis)?;
    broadcast::apply(b, Function::Div, &operands)
}

pub(super) fn log_softmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let shifted = below_greatest(b, x, axis)?;
    let [_, sum] = exponentials(b, shifted, axis)?;
    let logarithm = graph::apply(b, Function::Log, &[sum]);
    broadcast::apply(b, Function::Sub, &[shifted, logarithm])
}

fn hardmax(b: &mut Builder, x: Value, axis: usize) -> Result<Value> {
    let (best, sizes, element) = (arg_best(b, x, axis, Predicate::Gt, false)?, shape::sizes(b, x), b.ty(x).element());
    let operands = [unsqueeze(b, best, axis)?, iota(b, &sizes, axis, Element::I64)?];
    map(b, operands, |[best, position]| position.eq(best).convert(element))
}

fn epsilon(n: &Node) -> Result<f64> {
    n.float("epsilon", 1e-5)
}

fn mean_keeping(b: &mut Builder, x: Value, axes: &[usize]) -> Result<Value> {
    let mean = mean(b, x, axes)?;
    keep_dims(b, mean, axes)
}

fn mean_square(b: &mut Builder, x: Value, axes: &[usize]) -> Result<Value> {
    let squares = graph::apply(b, Function::Mul, &[x, x]);
    mean_keeping(b, squares, axes)
}

fn inverse_deviation(b: &mut Builder, variance: Value, epsilon: f64) -> Value {
    formula(b, [variance], |[variance]| 1.0 / (variance + epsilon).sqrt())
}

/// A mean and a variance, which broadcast against the tensor that they are of.
struct Moments {
    mean: Value,
    variance: Value,
}

impl Moments {
    fn of(b: &mut Builder, x: Value, axes: &[usize]) -> Result<Self> {
        let mean = mean_keeping(b, x, axes)?;
        let deviations = broadcast::apply(b, Function::Sub, &[x, mean])?;
        Ok(Self { mean, variance: mean_square(b, deviations, axes)? })
    }

    fn normalize(&self, b: &mut Builder, x: Value, epsilon: f64) -> Result<Value> {
        let factor = inverse_deviation(b, self.variance, epsilon);
        map(b, [x, self.mean, factor], |[x, mean, factor]| (x - mean) * factor)
    }
}

/// A list with a number for each channel of `x`, made to broadcast against it.
pub(super) fn for_channels(b: &mut Builder, list: Value, x: Value) -> Result<Value> {
    let (list, (_, channels, _)) = (convert_like(b, list, x), image_dims(b, x)?);
    let list = with_sizes(b, list, &[channels])?;
    align(b, list, 1, b.ty(x).rank())
}

fn scale_channels(b: &mut Builder, x: Value, scale: Value, bias: Value) -> Result<Value> {
    let operands = [x, for_channels(b, scale, x)?, for_channels(b, bias, x)?];
    map(b, operands, |[x, scale, bias]| x * scale + bias)
}

/// In training the outputs go on with the running moments, and then with the batch's mean and inverse deviation.
fn batch_norm(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let given = n.input(0)?;
    let sizes = shape::sizes(b, given);
    // Unless it is spatial, each element of a sample has parameters of its own.
    let is_spatial = n.is_one("spatial", true)? && sizes.len() != 1;
    let x = if is_spatial || sizes.is_empty() { given } else { to_matrix(b, given, 1)? };
    let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|position| {
        let list = convert_like(b, n.input(position)?, x);
        if is_spatial { Ok(list) } else { flatten(b, list) }
    });
    let mut moments = [mean?, variance?];
    let mut statistics = Vec::new();
    let trains = if n.opset() < 14 { n.output_count() > 1 } else { n.is_one("training_mode", false)? };
    if trains {
        let momentum = n.float("momentum", 0.9)?;
        let current = Moments::of(b, x, &shape::other_dimensions(&[1], b.ty(x).rank()))?;
        for (position, (moment, current)) in (3..).zip(moments.iter_mut().zip([current.mean, current.variance])) {
            let current = flatten(b, current)?;
            let updated = map(b, [*moment, current], |[old, current]| old * momentum + current * (1.0 - momentum))?;
            statistics.push(convert_like(b, updated, n.input(position)?));
            *moment = current;
        }
    }
    let inverse = inverse_deviation(b, moments[1], epsilon(n)?);
    if trains && n.opset() < 14 {
        statistics.extend([moments[0], inverse]);
    }
    // In this form the factor can move into the weights of a convolution before it.
    let factor = broadcast::apply(b, Function::Mul, &[scale?, inverse])?;
    let offset = map(b, [bias?, moments[0], factor], |[bias, mean, factor]| bias - mean * factor)?;
    let y = scale_channels(b, x, factor, offset)?;
    Ok([vec![reshape(b, y, &sizes)?], statistics].concat())
}

/// The first input in the type that `stash_type` asks for, unless its own is wider.
fn stashed(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, stash) = (widen(b, n.input(0)?), n.element("stash_type")?);
    Ok(if stash == Some(Element::F64) { graph::convert(b, x, Element::F64) } else { x })
}

fn group_norm(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, groups) = (stashed(n, b)?, n.count("num_groups")?);
    let (grouped, sizes) = (split(b, x, 1, groups)?, shape::sizes(b, x));
    let mut y = Moments::of(b, grouped, &Vec::from_iter(2..=sizes.len()))?.normalize(b, grouped, epsilon(n)?)?;
    // The scale and the bias were once for each group.
    if n.opset() >= 21 {
        y = reshape(b, y, &sizes)?;
    }
    let y = scale_channels(b, y, n.input(1)?, n.input(2)?)?;
    let y = reshape(b, y, &sizes)?;
    Ok(convert_like(b, y, n.input(0)?))
}

fn last_axes(n: &Node, b: &Builder) -> Result<Vec<usize>> {
    let x = n.input(0)?;
    Ok((n.axis(b, x, -1)?..b.ty(x).rank()).collect())
}

/// Applies a function to a tensor and to a parameter that is broadcast to it.
fn with_parameter(b: &mut Builder, function: Function, x: Value, parameter: Value) -> Result<Value> {
    let (parameter, sizes) = (convert_like(b, parameter, x), shape::sizes(b, x));
    let parameter = broadcast::expand(b, parameter, &sizes)?;
    broadcast::apply(b, function, &[x, parameter])
}

fn layer_norm(n: &Node, b: &mut Builder) -> Result<Vec<Value>> {
    let (x, axes, epsilon) = (stashed(n, b)?, last_axes(n, b)?, epsilon(n)?);
    let moments = Moments::of(b, x, &axes)?;
    let normalized = moments.normalize(b, x, epsilon)?;
    let mut y = with_parameter(b, Function::Mul, normalized, n.input(1)?)?;
    if let Some(bias) = n.optional(2)? {
        y = with_parameter(b, Function::Add, y, bias)?;
    }
    let (stash, factor) =
        (n.element("stash_type")?.unwrap_or(Element::F32), inverse_deviation(b, moments.variance, epsilon));
    Ok(vec![convert_like(b, y, n.input(0)?), graph::convert(b, moments.mean, stash), graph::convert(b, factor, stash)])
}

fn rms_norm(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, axes, scale) = (stashed(n, b)?, last_axes(n, b)?, n.input(1)?);
    let mean_square = mean_square(b, x, &axes)?;
    let factor = inverse_deviation(b, mean_square, epsilon(n)?);
    let normalized = broadcast::apply(b, Function::Mul, &[x, factor])?;
    let y = with_parameter(b, Function::Mul, normalized, scale)?;
    Ok(convert_like(b, y, scale))
}

fn mean_variance(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, rank, epsilon) = (n.input(0)?, b.ty(n.input(0)?).rank(), n.float("epsilon", 1e-9)?);
    // The default also serves a lower rank.
    let named = n.ints("axes")?.unwrap_or_else(|| [0, 2, 3].into_iter().filter(|&axis| axis < rank as i64).collect());
    let axes = if named.is_empty() { (0..rank).collect() } else { node::axis_set(&named, rank)? };
    let Moments { mean, variance } = Moments::of(b, x, &axes)?;
    let deviation = formula(b, [variance], |[variance]| variance.sqrt() + epsilon);
    map(b, [x, mean, deviation], |[x, mean, deviation]| (x - mean) / deviation)
}

/// The greatest magnitude is divided out first, so that no power overflows or vanishes.
fn lp_normalization(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, axes) = (n.input(0)?, [n.axis(b, n.input(0)?, -1)?]);
    let magnitudes = graph::apply(b, Function::Abs, &[x]);
    let greatest = reduce_keeping(b, Function::Max, magnitudes, &axes)?;
    let scaled =
        map(b, [x, greatest], |[x, greatest]| x / greatest.unless(greatest.eq(0.0) | !greatest.finite(), 1.0))?;
    let norm = super::reduction::lp_norm(b, scaled, &axes, n.int("p", 2)?)?;
    let norm = keep_dims(b, norm, &axes)?;
    map(b, [scaled, norm], |[x, norm]| x / norm.unless(norm.eq(0.0), 1.0))
}

fn local_response(n: &Node, b: &mut Builder) -> Result<Value> {
    let (x, size, ty) = (n.input(0)?, n.count("size")?, b.ty(n.input(0)?));
    let (alpha, beta, bias) = (n.float("alpha", 1e-4)?, n.float("beta", 0.75)?, n.float("bias", 1.0)?);
    let (squares, zero) = (graph::apply(b, Function::Mul, &[x, x]), b.constant(Scalar::int(ty.element(), 0)));
    let padded = pad_from(b, squares, zero, 1, [&[((size - 1) / 2).into()], &[(size / 2).into()]])?;
    let (window, ones) = (Vec::from_iter((0..ty.rank()).map(|d| if d == 1 { size } else { 1 })), vec![1; ty.rank()]);
    let combiner = graph::combiner(b, Function::Add, ty.element());
    let sums = make(b, graph::ReduceWindow::state(&[padded], &[zero], window, ones.clone(), ones, combiner))?;
    let sizes = shape::sizes(b, x);
    let sums = reshape(b, sums, &sizes)?;
    map(b, [x, sums], |[x, sum]| x / (sum * (alpha / size as f64) + bias).pow(beta))
}
