//! Random numbers. Each is a function of the seed, the node, the steps of the loops around it and its own position.

use std::f64::consts::TAU;

use terrace_dialects::build::random::{halves, joined, threefry};

use super::prelude::*;

operators! {
    "Bernoulli-15(input) dtype seed" => |n, b| {
        let (chances, element) = (n.input(0)?, b.ty(n.input(0)?).element());
        let (sizes, result) = (shape::sizes(b, chances), n.element("dtype")?.unwrap_or(element));
        let draws = uniform(n, b, 0, computed_in(element)?, &sizes)?;
        map(b, [draws, chances], |[draw, chance]| draw.lt(chance.convert(draw.element())).convert(result))
    },
    "Multinomial-7(input) dtype sample_size seed" => multinomial,
    "RandomNormal-1() dtype mean scale seed shape" => |n, b| normal(n, b, declared(n)?),
    "RandomNormalLike-1(~input) dtype mean scale seed" => |n, b| like_input(n, b).and_then(|like| normal(n, b, like)),
    "RandomUniform-1() dtype high low seed shape" => |n, b| between(n, b, declared(n)?),
    "RandomUniformLike-1(~input) dtype high low seed" => |n, b| like_input(n, b).and_then(|like| between(n, b, like)),
}

/// The type and the sizes of an output.
type Wanted = (Element, Vec<Affine>);

fn declared(n: &Node) -> Result<Wanted> {
    let Some(shape) = n.ints("shape")? else { bail!("it needs the attribute `shape`") };
    Ok((n.element("dtype")?.unwrap_or(Element::F32), index::constants(&shape)))
}

fn like_input(n: &Node, b: &mut Builder) -> Result<Wanted> {
    let input = n.input(0)?;
    Ok((n.element("dtype")?.unwrap_or(b.ty(input).element()), shape::sizes(b, input)))
}

fn computed_in(element: Element) -> Result<Element> {
    ensure!(element.is_float(), "it is not defined on {element}");
    Ok(if element.is_half() { Element::F32 } else { element })
}

/// Enciphers a `ui64` under a key.
fn mix<'f>(counter: Term<'f>, key: Term<'f>) -> Term<'f> {
    let [low, high] = threefry(halves(counter), halves(key));
    joined(low, high)
}

/// The key of one of a node's independent draws, as a scalar. Nodes with the same `seed` get the same keys.
fn key(n: &Node, b: &mut Builder, draw: u64) -> Result<Value> {
    // A `seed` is an `f32`, so its bits never meet the number of a node.
    let stream = match n.optional_float("seed")? {
        Some(seed) => (seed as f32).to_bits().into(),
        None => !n.converter.next_stream(),
    };
    let [seed, stream, draw] =
        [n.converter.seed, stream, draw].map(|it| b.constant(Scalar::from_bits(Element::U64, it)));
    let counters = [stream, draw].into_iter().chain(n.converter.steps.borrow().clone());
    Ok(counters.fold(seed, |key, counter| {
        let counter = graph::convert(b, counter, Element::U64);
        formula(b, [counter, key], |[counter, key]| mix(counter, key))
    }))
}

/// Numbers of `f32` or `f64` from 0 up to 1, which is left out.
pub(super) fn uniform(n: &Node, b: &mut Builder, draw: u64, element: Element, sizes: &[Affine]) -> Result<Value> {
    let (digits, integer) = if element == Element::F64 { (53, Element::I64) } else { (24, Element::I32) };
    // This refuses sizes that no tensor has.
    zeros(b, element, sizes)?;
    let count = sizes::product(b, sizes);
    let positions = range(b, &count, Element::U64)?;
    let key = key(n, b, draw)?;
    let keys = graph::Broadcast::fill(b, key, &[count]);
    let draws = formula(b, [positions, keys], |[position, key]| {
        (mix(position, key) >> (64 - digits)).convert(integer).convert(element) * 0.5_f64.powi(digits as i32)
    });
    reshape(b, draws, sizes)
}

fn between(n: &Node, b: &mut Builder, (element, sizes): Wanted) -> Result<Value> {
    let (low, high) = (n.float("low", 0.0)?, n.float("high", 1.0)?);
    let draws = uniform(n, b, 0, computed_in(element)?, &sizes)?;
    map(b, [draws], |[draw]| (draw * (high - low) + low).convert(element))
}

/// By the Box-Muller transform.
fn normal(n: &Node, b: &mut Builder, (element, sizes): Wanted) -> Result<Value> {
    let (mean, scale, wide) = (n.float("mean", 0.0)?, n.float("scale", 1.0)?, computed_in(element)?);
    let draws = [uniform(n, b, 0, wide, &sizes)?, uniform(n, b, 1, wide, &sizes)?];
    map(b, draws, |[radial, angular]| {
        (((-radial).log1p() * -2.0).sqrt() * (angular * TAU).cos() * scale + mean).convert(element)
    })
}

/// Each sample is the class whose logarithm of a probability is greatest, after Gumbel noise is added.
fn multinomial(n: &Node, b: &mut Builder) -> Result<Value> {
    let (logits, result) = (widen(b, n.input(0)?), n.element("dtype")?.unwrap_or(Element::I32));
    ensure!(matches!(result, Element::I32 | Element::I64), "its `dtype` must be int32 or int64");
    let samples = n.optional_int("sample_size")?.map_or(Ok(1), |_| n.count("sample_size"))?;
    let ([batch, classes], element) = (dims(b, logits)?, computed_in(b.ty(logits).element())?);
    sizes::require(b, &classes, Predicate::Gt, &0.into(), "there is no class to draw")?;
    let operands = [unsqueeze(b, logits, 1)?, uniform(n, b, 0, element, &[batch, samples.into(), classes])?];
    let noisy = map(b, operands, |[logit, draw]| logit - (-draw.max(f64::from(f32::MIN_POSITIVE)).log()).log())?;
    let chosen = arg_best(b, noisy, 2, Predicate::Gt, false)?;
    Ok(graph::convert(b, chosen, result))
}
