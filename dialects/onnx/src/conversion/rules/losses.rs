//! Losses of classifiers.

use super::normalization::log_softmax;
use super::prelude::*;

operators! {
    "NegativeLogLikelihoodLoss-12(input, target, weight?) ignore_index reduction" in f32 => |n, b| {
        loss(n, b, n.input(0)?)
    },
    "SoftmaxCrossEntropyLoss-12(scores, labels, weights?) ignore_index reduction" in f32 => |n, b| {
        image_dims(b, n.input(0)?)?;
        let logarithms = log_softmax(b, n.input(0)?, 1)?;
        Ok(vec![loss(n, b, logarithms)?, logarithms])
    },
}

fn loss(n: &Node, b: &mut Builder, logarithms: Value) -> Result<Value> {
    let ((batch, classes, rest), element) = (image_dims(b, logarithms)?, b.ty(logarithms).element());
    let labels = with_sizes(b, n.input(1)?, &[vec![batch], rest].concat())?;
    let (labels, ignored) = (integers(b, labels)?, n.optional_int("ignore_index")?);
    let is_ignored =
        formula(b, [labels], |[label]| ignored.map_or_else(|| label.lt(label), |ignored| label.eq(ignored)));
    let labels = formula(b, [labels, is_ignored], |[label, is_ignored]| label.unless(is_ignored, 0));
    let (labels, axes) = (checked(b, labels, &classes)?, Vec::from_iter(0..b.ty(labels).rank()));

    let weights = match n.optional(2)? {
        Some(weights) => with_sizes(b, weights, &[classes]).and_then(|weights| take(b, weights, labels, 0))?,
        None => fill(b, Scalar::int(element, 1), &[])?,
    };
    let weights = map(b, [weights, is_ignored], |[weight, is_ignored]| weight.unless(is_ignored, 0.0))?;
    let labels = unsqueeze(b, labels, 1)?;
    let indices = along_axis(b, labels, 1)?;
    let chosen = gather(b, logarithms, &indices, &Vec::from_iter(0..indices.len()))?;
    let operands = [squeeze(b, chosen, &[1])?, weights, is_ignored];
    let losses = map(b, operands, |[chosen, weight, is_ignored]| (-chosen * weight).unless(is_ignored, 0.0))?;
    match n.choice("reduction", if n.is_blank("reduction") { "sum" } else { "mean sum none" })? {
        "none" => Ok(losses),
        "sum" => reduce(b, Function::Add, losses, &axes),
        _ => {
            let sums = [reduce(b, Function::Add, losses, &axes)?, reduce(b, Function::Add, weights, &axes)?];
            broadcast::apply(b, Function::Div, &sums)
        }
    }
}
