//! The rules for ops that make, rearrange, repeat or join whole tensors.

use terrace_core::{Affine, Attribute, Builder, Element, Op, Result, Scalar, Tensor, Type, Value, bail, ensure};
use terrace_dialects::build::broadcast::{expand_statically, in_dimensions};
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{self, cast, element_of};
use terrace_dialects::scan::Assert;
use terrace_dialects::{graph, index, shape};

use super::convert::rules;
use super::strides::dilate;
use crate::ops::{self as hlo, chlo};

rules! {
    hlo::Constant => |op, b| Ok(b.constant(op.value(b))),
    chlo::Constant => |op, b| Ok(b.constant(op.value(b))),
    chlo::ConstantLike => |op, b| match op.value(b) {
        Attribute::Scalar(number) => Ok(graph::filled_like(b, op.operand(b), number)),
        Attribute::Opaque(text) if let Some(number) = complex_number(&text) => {
            Ok(graph::filled_like(b, op.operand(b), number))
        }
        _ => bail!("its value must be a number"),
    },
    hlo::GetDimensionSize => get_dimension_size,
    hlo::Iota => |op, b| iota(op.op(), b, op.iota_dimension(b), None),
    hlo::DynamicIota => |op, b| iota(op.op(), b, op.iota_dimension(b), Some(op.output_shape(b))),
    hlo::Broadcast => broadcast,
    hlo::BroadcastInDim => |op, b| broadcast_in_dim(op.op(), b, op.operand(b), op.broadcast_dimensions(b), None),
    hlo::DynamicBroadcastInDim => dynamic_broadcast_in_dim,
    hlo::Reshape => |op, b| reshape(op.op(), b, None),
    hlo::DynamicReshape => |op, b| reshape(op.op(), b, Some(op.output_shape(b))),
    hlo::Transpose => |op, b| tensors::transpose(b, op.operand(b), &op.permutation(b)),
    hlo::Reverse => |op, b| tensors::reverse(b, op.operand(b), op.dimensions(b)),
    hlo::Pad => |op, b| {
        let edges = [op.edge_padding_low(b), op.edge_padding_high(b)].map(|edge| index::constants(&edge));
        pad(op.op(), b, &edges, &index::constants(&op.interior_padding(b)))
    },
    hlo::DynamicPad => dynamic_pad,
    hlo::Concatenate => |op, b| tensors::concatenate(b, &op.inputs(b), op.dimension(b)),
}

/// The sizes of an op's result: those in its shape operand if it has one, and else those in its type.
fn result_sizes(op: Op, b: &mut Builder, shape: Option<Value>) -> Vec<Affine> {
    let result = b.result(op);
    match shape {
        Some(shape) => positions::read(b, shape),
        None => shape::sizes(b, result),
    }
}

fn get_dimension_size(op: hlo::GetDimensionSize, b: &mut Builder) -> Result<Value> {
    let ty = b.ty(op.result(b));
    ensure!(ty.rank() == 0, "its result has rank 0");
    let size = shape::size(b, op.operand(b), op.dimension(b));
    if let Some(size) = size.as_constant() {
        return Ok(b.splat(ty, Scalar::int(ty.element(), size)));
    }
    let (size, highest) = (index::value(b, &size), Scalar::highest(ty.element()).to_i128());
    if let Some(highest) = i64::try_from(highest).ok().filter(|&highest| highest < Type::MAX_ELEMENTS) {
        let fits = index::compare(b, graph::Predicate::Le, &size.into(), &highest.into());
        Assert::build(b, fits, format!("the size does not fit in {}", ty.element()));
    }
    let size = graph::convert(b, size, ty.element());
    Ok(graph::FromElements::build(b, &[size], ty))
}

fn iota(op: Op, b: &mut Builder, dimension: usize, shape: Option<Value>) -> Result<Value> {
    let sizes = result_sizes(op, b, shape);
    tensors::iota(b, &sizes, dimension, b.ty(b.result(op)).element())
}

fn broadcast(op: hlo::Broadcast, b: &mut Builder) -> Result<Value> {
    let (operand, leading) = (op.operand(b), index::constants(&op.broadcast_sizes(b)));
    let sizes = [&leading[..], &shape::sizes(b, operand)].concat();
    expand_statically(b, operand, &sizes)
}

fn dynamic_broadcast_in_dim(op: hlo::DynamicBroadcastInDim, b: &mut Builder) -> Result<Value> {
    let (shape, expanding) = (b.ty(op.operand(b)).shape(), op.known_expanding_dimensions(b).unwrap_or_default());
    let known = (0..shape.len()).map(|d| if expanding.contains(&d) { 1.into() } else { shape[d] });
    let operand = cast(b, op.operand(b), &Vec::from_iter(known))?;
    broadcast_in_dim(op.op(), b, operand, op.broadcast_dimensions(b), Some(op.output_dimensions(b)))
}

fn broadcast_in_dim(
    op: Op,
    b: &mut Builder,
    operand: Value,
    dimensions: Vec<usize>,
    shape: Option<Value>,
) -> Result<Value> {
    let sizes = result_sizes(op, b, shape);
    in_dimensions(b, operand, &sizes, &dimensions)
}

fn reshape(op: Op, b: &mut Builder, shape: Option<Value>) -> Result<Value> {
    let (operand, sizes) = (b.operands(op)[0], result_sizes(op, b, shape));
    tensors::reshape(b, operand, &sizes)
}

fn pad(op: Op, b: &mut Builder, edges: &[Vec<Affine>; 2], interior: &[Affine]) -> Result<Value> {
    let (mut operand, fill) = (b.operands(op)[0], b.operands(op)[1]);
    let element = b.ty(operand).element();
    ensure!(b.ty(fill) == Type::scalar(element).to_tensor(), "the padding value must hold {element}");
    let fill = element_of(b, fill);
    for (d, gap) in interior.iter().enumerate().filter(|(_, gap)| gap.as_constant().is_none()) {
        operand = dilate(b, operand, fill, d, gap)?;
    }
    tensors::pad(b, operand, fill, edges, &Vec::from_iter(interior.iter().map(|gap| gap.as_constant().unwrap_or(0))))
}

fn dynamic_pad(op: hlo::DynamicPad, b: &mut Builder) -> Result<Value> {
    let [low, high, interior] = [op.edge_padding_low(b), op.edge_padding_high(b), op.interior_padding(b)]
        .map(|amounts| positions::read(b, amounts));
    pad(op.op(), b, &[low, high], &interior)
}

/// The value of upstream's `#complex.number<:f32 1.0, 2.0>`.
fn complex_number(text: &str) -> Option<Scalar> {
    let (part, numbers) = text.strip_prefix("#complex.number<:")?.strip_suffix('>')?.split_once(' ')?;
    let ty = Type::scalar(Element::from_name(part)?.to_complex()?).to_tensor();
    Tensor::parse(&format!("({numbers})"), ty).ok()?.as_splat()
}
