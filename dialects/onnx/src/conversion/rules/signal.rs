//! Fourier transforms, and their windows.

use std::f64::consts::TAU;

use terrace_dialects::build::complex::Parts;
use terrace_dialects::build::fourier::Transform;

use super::prelude::*;

operators! {
    "BlackmanWindow-17(size) output_datatype periodic" => |n, b| cosine_window(n, b, [0.42, 0.5, 0.08]),
    "DFT-17(input, dft_length?, !axis?) axis inverse onesided" in f32 => dft,
    "HammingWindow-17(size) alpha beta output_datatype periodic" => |n, b| {
        let [alpha, beta] = if n.opset() < 29 { [25.0 / 46.0, 21.0 / 46.0] } else { [0.54, 0.46] };
        cosine_window(n, b, [n.float("alpha", alpha)?, n.float("beta", beta)?, 0.0])
    },
    "HannWindow-17(size) output_datatype periodic" => |n, b| cosine_window(n, b, [0.5, 0.5, 0.0]),
    "STFT-17(signal, frame_step, window?, frame_length?) onesided" in f32 => stft,
}

fn cosine_window(n: &Node, b: &mut Builder, [level, first, second]: [f64; 3]) -> Result<Value> {
    let (size, element) = (n.size(b, 0)?, n.element("output_datatype")?.unwrap_or(Element::F32));
    let period = size.clone() - i64::from(!n.flag("periodic", true)?);
    let operands = [range(b, &size, Element::F64)?, size_tensor(b, &period, Element::F64)];
    map(b, operands, |[position, period]| {
        let angle = position * TAU / period;
        (level - angle.cos() * first + (angle * 2.0).cos() * second).convert(element)
    })
}

fn dft(n: &Node, b: &mut Builder) -> Result<Value> {
    let (input, rank) = (n.input(0)?, b.ty(n.input(0)?).rank());
    let given = if n.has_input(2) {
        fixed(&n.size(b, 2)?, "the axis")?
    } else {
        n.int("axis", if n.opset() < 20 { 1 } else { -2 })?
    };
    let (axis, is_inverse, is_onesided) =
        (node::axis(given, rank)?, n.flag("inverse", false)?, n.flag("onesided", false)?);
    ensure!(axis + 1 < rank, "the last dimension is not one of the signal");
    let size = shape::size(b, input, axis);
    let natural = if is_inverse && is_onesided { (size - 1) * 2 } else { size };
    let length = if n.has_input(1) { n.size(b, 1)? } else { natural };
    let kind = match (is_inverse, is_onesided) {
        (false, false) => Transform::Forward,
        (true, false) => Transform::Inverse,
        (false, true) => Transform::ForwardHalf,
        (true, true) => Transform::InverseHalf,
    };
    transform(b, input, kind, axis, length)
}

/// Transforms along an axis. The last dimension holds the real part, and perhaps the imaginary one.
fn transform(b: &mut Builder, signal: Value, kind: Transform, axis: usize, length: Affine) -> Result<Value> {
    let (last, element) = (b.ty(signal).rank() - 1, b.ty(signal).element());
    let count = shape::size(b, signal, last);
    sizes::require(b, &count, Predicate::Le, &2.into(), "the last dimension must have size 1 or 2")?;
    let input = if count == 1 {
        squeeze(b, signal, &[last])?.into()
    } else {
        let both = resize_axis(b, signal, last, &2.into(), Scalar::int(element, 0))?;
        Parts::new(at(b, both, last, 0)?, at(b, both, last, 1)?)
    };
    let output = kind.apply(b, input, &[(axis, length)])?;
    stack(b, &output.values(), last)
}

/// It is computed in `f64`. In `f32` the faint bins of a steady frame cancel to exactly zero, and models that divide by them
/// for a phase, as Kokoro does, give NaN where ONNX Runtime does not.
fn stft(n: &Node, b: &mut Builder) -> Result<Value> {
    let (given, step) = (n.input(0)?, n.size(b, 1)?);
    // A real signal may lack the dimension for its parts.
    let signal = if b.ty(given).rank() == 2 { unsqueeze(b, given, 2)? } else { given };
    let ([_, samples, _], window) = (dims(b, signal)?, n.optional(2)?);
    let length = match window {
        _ if n.has_input(3) => n.size(b, 3)?,
        Some(window) => dims::<1>(b, window)?[0].clone(),
        None => samples.clone(),
    };
    sizes::require(b, &step, Predicate::Gt, &0.into(), "the step must be positive")?;
    sizes::require(b, &length, Predicate::Le, &samples, "the signal is shorter than a frame")?;
    let sizes = [sizes::div(b, &(samples - &length), &step) + 1, length.clone()];
    let operands =
        [iota(b, &sizes, 0, Element::I64)?, iota(b, &sizes, 1, Element::I64)?, size_tensor(b, &step, Element::I64)];
    let sources = map(b, operands, |[frame, offset, step]| frame * step + offset)?;
    let (frames, element) = (take(b, signal, sources, 1)?, b.ty(signal).element());
    ensure!(element.is_float(), "it is not defined on {element}");
    let mut frames = graph::convert(b, frames, Element::F64);
    if let Some(window) = window {
        let window = with_sizes(b, window, &sizes[1..])?;
        let window = unsqueeze(b, window, 1)?;
        frames = map(b, [frames, window], |[sample, weight]| sample * weight.convert(Element::F64))?;
    }
    let kind = if n.flag("onesided", true)? { Transform::ForwardHalf } else { Transform::Forward };
    let spectra = transform(b, frames, kind, 2, length)?;
    Ok(graph::convert(b, spectra, element))
}
