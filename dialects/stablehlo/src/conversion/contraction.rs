//! The rules for sums of products.

use terrace_core::{Affine, Builder, Element, Op, Result, Scalar, Value, bail, ensure};
use terrace_dialects::build::einsum::einsum;
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{make, pad, reshape, reverse, transpose};
use terrace_dialects::shape::{self, inverse};
use terrace_dialects::{graph, index};

use super::convert::rules;
use super::reduction::{edges, gaps, or_ones};
use crate::ops::{self as hlo, Algorithm, ConvDimensions, Flags};

/// The attributes of either kind of convolution.
struct Convolution {
    layouts: ConvDimensions,
    /// The strides, and the dilations of the image and of the kernel.
    steps: [Option<Vec<i64>>; 3],
    reversal: Option<Flags>,
    feature_groups: i64,
    batch_groups: i64,
}

macro_rules! attributes_of {
    ($op:ident, $b:ident) => {
        Convolution {
            layouts: $op.dimension_numbers($b),
            steps: [$op.window_strides($b), $op.lhs_dilation($b), $op.rhs_dilation($b)],
            reversal: $op.window_reversal($b),
            feature_groups: $op.feature_group_count($b),
            batch_groups: $op.batch_group_count($b),
        }
    };
}

rules! {
    hlo::Dot => dot,
    hlo::DotGeneral => dot_general,
    hlo::Einsum => |op, b| product(op.op(), b, None, |b, lhs, rhs| einsum(b, &op.einsum_config(b), &[lhs, rhs])),
    hlo::UnaryEinsum => |op, b| einsum(b, &op.einsum_config(b), &[op.operand(b)]),
    hlo::Convolution => |op, b| {
        let edges = edges(op.padding(b), b.ty(op.lhs(b)).rank() - 2);
        convolution(op.op(), b, attributes_of!(op, b), edges)
    },
    hlo::DynamicConv => |op, b| {
        let pairs = positions::read(b, op.padding(b));
        let edges = [0, 1].map(|side| pairs.iter().skip(side).step_by(2).cloned().collect());
        convolution(op.op(), b, attributes_of!(op, b), edges)
    },
}

/// Builds a product of an op's first two operands in a type that holds both of them and the result, and then converts
/// it to the result's type. On `i1` that is whether any term is true, so the terms are counted.
pub(super) fn product(
    op: Op,
    b: &mut Builder,
    algorithm: Option<Algorithm>,
    build: impl FnOnce(&mut Builder, Value, Value) -> Result<Value>,
) -> Result<Value> {
    let mut factors = [b.operands(op)[0], b.operands(op)[1]];
    for (factor, precision) in factors.iter_mut().zip(algorithm.iter().flat_map(Algorithm::operand_types)) {
        *factor = precision.map_or(*factor, |precision| graph::convert(b, *factor, precision));
    }
    let result = b.ty(b.result(op)).element();
    let accumulation = algorithm.and_then(|algorithm| algorithm.accumulation_type());
    let elements = factors.map(|factor| b.ty(factor).element()).into_iter().chain(accumulation);
    let common = match elements.fold(result, common_type) {
        Element::I1 => Element::I64,
        other => other,
    };
    let [lhs, rhs] = factors.map(|factor| graph::convert(b, factor, common));
    let product = build(b, lhs, rhs)?;
    Ok(graph::convert(b, product, result))
}

/// The type in which numbers of two types are multiplied. Integers wrap, so only their width matters.
fn common_type(first: Element, second: Element) -> Element {
    if first.is_complex() || second.is_complex() {
        return common_type(first.part(), second.part()).to_complex().expect("one of the parts is f32 or f64");
    }
    let (lesser, greater) = match (first.is_float(), first.bits()) < (second.is_float(), second.bits()) {
        true => (first, second),
        false => (second, first),
    };
    let does_not_fit = greater.is_half() && lesser != greater && lesser.bits() > 8;
    if does_not_fit { Element::F32 } else { greater }
}

fn dot(op: hlo::Dot, b: &mut Builder) -> Result<Value> {
    product(op.op(), b, None, |b, lhs, rhs| {
        make(b, graph::Contract::state(lhs, rhs, [], [], [b.ty(lhs).rank() - 1], [0]))
    })
}

fn dot_general(op: hlo::DotGeneral, b: &mut Builder) -> Result<Value> {
    let numbers = op.dot_dimension_numbers(b);
    let (lhs_batch, rhs_batch) = (numbers.lhs_batching_dimensions, numbers.rhs_batching_dimensions);
    let (lhs_summed, rhs_summed) = (numbers.lhs_contracting_dimensions, numbers.rhs_contracting_dimensions);
    product(op.op(), b, op.algorithm(b), |b, lhs, rhs| {
        make(b, graph::Contract::state(lhs, rhs, lhs_batch, rhs_batch, lhs_summed, rhs_summed))
    })
}

fn convolution(op: Op, b: &mut Builder, attributes: Convolution, edges: [Vec<Affine>; 2]) -> Result<Value> {
    let Convolution { layouts, steps, reversal, feature_groups, batch_groups } = attributes;
    let [strides, spacing, dilations] = steps.map(|steps| or_ones(steps, edges[0].len()));
    let Flags(reversal) = reversal.unwrap_or_default();
    product(op, b, None, |b, image, kernel| {
        let image = transpose(b, image, &layouts.input)?;
        let image = batch_groups_to_channels(b, image, batch_groups)?;
        let zero = b.constant(Scalar::int(b.ty(image).element(), 0));
        let edges = edges.map(|edge| [vec![0.into()], edge, vec![0.into()]].concat());
        let image = pad(b, image, zero, &edges, &[vec![0], gaps(&spacing), vec![0]].concat())?;

        let kernel = transpose(b, kernel, &layouts.kernel)?;
        let kernel = reverse(b, kernel, (0..reversal.len()).filter(|&d| reversal[d]).collect())?;
        let output =
            make(b, graph::Convolution::state(image, kernel, strides, dilations, feature_groups * batch_groups))?;
        transpose(b, output, &inverse(&layouts.output))
    })
}

/// Splits the batch into groups and lays them side by side as groups of channels, which meet the same features.
fn batch_groups_to_channels(b: &mut Builder, image: Value, groups: i64) -> Result<Value> {
    if groups == 1 {
        return Ok(image);
    }
    let sizes = shape::sizes(b, image);
    let [batch, space @ .., channels] = &sizes[..] else { bail!("the image has no batch or no channels") };
    ensure!(batch.constant() % groups == 0, "the batch cannot be split into {groups} groups");
    let batch = index::div(b, batch, groups);
    let split = reshape(b, image, &[&[groups.into(), batch.clone()], space, std::slice::from_ref(channels)].concat())?;
    let moved = transpose(b, split, &(1..sizes.len()).chain([0, sizes.len()]).collect::<Vec<_>>())?;
    reshape(b, moved, &[&[batch], space, &[channels.clone() * groups]].concat())
}
