//! The rules for random numbers, by the counter-based generators Philox-4x32-10 and Threefry-2x32-20.
//!
//! The specification leaves the bits open. Which counter each element gets follows XLA, so that JAX's `rbg` keys give
//! the same numbers here as there.

use std::f64::consts::TAU;

use terrace_core::op::AttributeValue;
use terrace_core::{Affine, Body, Builder, Element, Module, Result, Tensor, Type, Value, bail, ensure};
use terrace_dialects::buffer::{Global, ReadGlobal, WriteGlobal};
use terrace_dialects::build::formula::{Term, formula, formulas};
use terrace_dialects::build::random::{halves, joined, philox, threefry};
use terrace_dialects::build::tensors::{constants, iota, make, narrow, regroup, reshape, stack};
use terrace_dialects::build::{positions, unify};
use terrace_dialects::graph::{self, Broadcast, Extract, FromElements};
use terrace_dialects::{index, shape};

use super::convert::rules;
use super::custom_calls::inputs;
use crate::ops::{self as hlo, CustomCall, RngAlgorithm, RngDistribution};

/// The global that holds the state of `stablehlo.rng`.
const STATE: &str = "stablehlo.rng.state";

rules! {
    hlo::Rng => rng,
    hlo::RngBitGenerator => |op, b| {
        let bits = op.results(b)[1];
        let sizes = shape::sizes(b, bits);
        generate(b, op.rng_algorithm(b), op.initial_state(b), &sizes, b.ty(bits).element()).map(Vec::from)
    },
}

pub(super) fn dynamic_bit_generator(op: CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let algorithm = RngAlgorithm::from_attribute(b.attribute(op.op(), "rng_algorithm"));
    let ([state, shape], Some(algorithm), &[_, bits]) = (inputs(b, op)?, algorithm, &op.results(b)[..]) else {
        bail!("there must be an algorithm and two results");
    };
    let sizes = positions::read_exactly(b, shape, b.ty(bits).rank())?;
    generate(b, algorithm, state, &sizes, b.ty(bits).element()).map(Vec::from)
}

/// Gives a module the state that its `stablehlo.rng` ops share, if it has any.
pub(super) fn add_state(module: &mut Module) -> Result<()> {
    let user = module.bodies().iter().find_map(|body| Some(body.location(body.find::<hlo::Rng>().first()?.op())));
    let Some(location) = user.cloned() else { return Ok(()) };
    ensure!(module.lookup(STATE).is_none(), "the name @{STATE} is reserved");
    let mut body = Body::new(module.context());
    Global::build(&mut Builder::root(&mut body, location), STATE, Tensor::zeros(Element::U64, &[3])?);
    module.bodies_mut().push(body);
    Ok(())
}

fn rng(op: hlo::Rng, b: &mut Builder) -> Result<Value> {
    let (sizes, element) = (positions::read(b, op.shape(b)), b.ty(op.result(b)).element());
    let draw = |b: &mut Builder| -> Result<Value> {
        let state = ReadGlobal::build(b, STATE, Type::tensor([3], Element::U64));
        let [next, bits] = generate(b, RngAlgorithm::Philox, state, &sizes, Element::U64)?;
        WriteGlobal::build(b, next, STATE);
        Ok(bits)
    };
    let (bits, first) = (draw(b)?, make(b, Broadcast::state(op.a(b), &sizes, []))?);
    let second = make(b, Broadcast::state(op.b(b), &sizes, []))?;
    if op.rng_distribution(b) == RngDistribution::Normal {
        let more_bits = draw(b)?;
        return Ok(formula(b, [bits, more_bits, first, second], |[bits, more_bits, mean, deviation]| {
            let normal = ((1.0 - fraction(bits)).log() * -2.0).sqrt() * (fraction(more_bits) * TAU).cos();
            (mean.convert(Element::F64) + deviation.convert(Element::F64) * normal).convert(element)
        }));
    }
    Ok(formula(b, [bits, first, second], |[bits, low, high]| {
        let [from, to] =
            [low, high].map(|bound| bound.convert(if element.is_float() { Element::F64 } else { Element::U64 }));
        let drawn = (from + if element.is_float() { fraction(bits) * (to - from) } else { bits % (to - from) })
            .convert(element);
        // Rounding may reach the upper bound, which is excluded.
        drawn.unless(drawn.ge(high), low)
    }))
}

/// A number from 0 up to 1, made of the top bits of a `ui64`.
fn fraction(bits: Term) -> Term {
    (bits >> 11).convert(Element::F64) * 0.5_f64.powi(53)
}

/// The next state, and a tensor of random bits. The state is a key and then a counter.
fn generate(
    b: &mut Builder,
    algorithm: RngAlgorithm,
    state: Value,
    sizes: &[Affine],
    element: Element,
) -> Result<[Value; 2]> {
    let (ty, is_threefry) = (b.ty(state), algorithm == RngAlgorithm::ThreeFry);
    let length = ty.count().filter(|&length| length == 2 || (length == 3 && !is_threefry));
    let (Some(length), 1, Element::U64) = (length, ty.rank(), ty.element()) else {
        bail!("the state must be two ui64, or three for Philox, and not {ty}");
    };
    ensure!(element != Element::I1 && !element.is_complex(), "the bits cannot be {element}");
    let words: Vec<_> = (0..length).map(|position| Extract::build(b, state, &[position.into()])).collect();
    let is_wide = element.bits() == 64;
    let (counter, bits) =
        if is_threefry { threefry_bits(b, &words, sizes, is_wide) } else { philox_bits(b, &words, sizes, is_wide) }?;
    let next = FromElements::build(b, &[&words[..1], &counter[..words.len() - 1]].concat(), ty);
    Ok([next, formula(b, [bits], |[bits]| bits.convert(element.to_unsigned()).bitcast(element))])
}

/// Takes the elements of some tensors in turn along a dimension, and drops any beyond `length`.
fn interleave(b: &mut Builder, parts: &[Value], dimension: usize, length: &Affine) -> Result<Value> {
    let stacked = stack(b, parts, dimension + 1)?;
    let count = shape::size(b, parts[0], dimension) * parts.len() as i64;
    let all = regroup(b, stacked, dimension..dimension + 2, &[count])?;
    narrow(b, all, dimension, 0, length)
}

/// The next counter, and the bits in `ui64` or `ui32`. A state without the counter's high word uses the key for that.
fn philox_bits(b: &mut Builder, state: &[Value], sizes: &[Affine], is_wide: bool) -> Result<(Vec<Value>, Value)> {
    let (key, low, high) = (state[0], state[1], state[2 % state.len()]);
    let (count, per_block) = (index::product(b, sizes), if is_wide { 2 } else { 4 });
    let blocks = [index::div(b, &(count.clone() + (per_block - 1)), per_block)];
    let offsets = iota(b, &blocks, 0, Element::U64)?;
    let [keys, lows, highs] = [key, low, high].map(|word| Broadcast::fill(b, word, &blocks));
    let parts = formulas(b, [keys, lows, highs, offsets], |[key, low, high, offset]| {
        let [[x0, x1], [x2, x3]] = advance([low, high], offset).map(halves);
        let block = philox([x0, x1, x2, x3], halves(key));
        if is_wide { vec![joined(block[0], block[1]), joined(block[2], block[3])] } else { block.into() }
    });
    let bits = interleave(b, &parts, 0, &count)?;
    let used = index::value(b, &blocks[0]);
    let used = graph::convert(b, used, Element::U64);
    let counter = formulas(b, [low, high, used], |[low, high, used]| advance([low, high], used).into());
    Ok((counter, reshape(b, bits, sizes)?))
}

/// Adds to a counter of 128 bits.
fn advance<'f>([low, high]: [Term<'f>; 2], steps: Term<'f>) -> [Term<'f>; 2] {
    let sum = low + steps;
    [sum, high + sum.lt(low).convert(Element::U64)]
}

/// As [`philox_bits`]. Two narrow elements share a block. They are neighbours along the first dimension whose size is
/// even, or else along the longest.
fn threefry_bits(b: &mut Builder, state: &[Value], sizes: &[Affine], is_wide: bool) -> Result<(Vec<Value>, Value)> {
    let whole = if sizes.is_empty() { vec![1.into()] } else { sizes.to_vec() };
    let (mut blocks, mut paired) = (whole.clone(), 0);
    if !is_wide {
        let Some(shape) = constants(&whole) else { bail!("Threefry needs a static shape for fewer than 64 bits") };
        let longest = (0..shape.len()).rev().max_by_key(|&d| shape[d]);
        paired = shape.iter().position(|size| size % 2 == 0).or(longest).unwrap_or_default();
        blocks[paired] = ((shape[paired] + 1) / 2).into();
    }
    let count = [index::product(b, &blocks)];
    let offsets = iota(b, &count, 0, Element::U64)?;
    let offsets = reshape(b, offsets, &blocks)?;
    let [keys, counters] = [state[0], state[1]].map(|word| Broadcast::fill(b, word, &blocks));
    let parts = formulas(b, [keys, counters, offsets], |[key, counter, offset]| {
        let [low, high] = threefry(halves(counter + offset), halves(key));
        if is_wide { vec![joined(low, high)] } else { vec![low, high] }
    });
    let bits = interleave(b, &parts, paired, &whole[paired])?;
    let used = index::value(b, &count[0]);
    let used = graph::convert(b, used, Element::U64);
    Ok((vec![graph::Add::build(b, state[1], used)], reshape(b, bits, sizes)?))
}

/// JAX's primitive `threefry2x32`, on two words of keys and two of counters that all have one shape.
pub(super) fn threefry_call(op: hlo::CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let words = inputs::<4>(b, op)?;
    ensure!(words.iter().all(|&word| b.ty(word).element() == Element::U32), "the operands must be ui32");
    let words = unify(b, &words)?.try_into().expect("there are as many");
    Ok(formulas(b, words, |[k0, k1, c0, c1]| threefry([c0, c1], [k0, k1]).into()))
}
