//! The rules for the ops that move or compute numbers.

use terrace_core::{Attribute, Builder, Context, Element, Mapping, Op, OpType, Result, Scalar, Tensor, Traits, Value};
use terrace_dialects::build::complex::{self, Complex, Parts};
use terrace_dialects::build::formula::{formula, formulas};
use terrace_dialects::graph::{self, Function};
use terrace_dialects::{arith, autodiff};

use super::{Splitter, Splitting, part_type};

pub(super) fn register(context: &mut Context) {
    for info in context.ops() {
        if info.dialect() == "graph" && info.traits.contains(Traits::ELEMENTWISE) {
            context.attach(info, Splitting(elementwise));
        }
    }
    for info in [
        graph::Broadcast::info(),
        graph::Reshape::info(),
        graph::Transpose::info(),
        graph::Reverse::info(),
        graph::Pad::info(),
        graph::Concatenate::info(),
        graph::Slice::info(),
        graph::Update::info(),
        graph::Extract::info(),
        graph::Insert::info(),
        graph::Gather::info(),
        graph::FromElements::info(),
        graph::RunningSum::info(),
        arith::Select::info(),
        autodiff::StopGradient::info(),
    ] {
        context.attach(info, Splitting::EACH_PART);
    }
    for info in [graph::Constant::info(), graph::OpaqueConstant::info(), arith::Constant::info()] {
        context.attach(info, Splitting(constant));
    }
    context.attach(graph::Iota::info(), Splitting(real_part_only));
    context.attach(graph::Dim::info(), Splitting(real_part_only));
    context.attach(graph::Contract::info(), Splitting(product));
    context.attach(graph::Convolution::info(), Splitting(product));
}

/// A copy of an op, with all that it holds, on real values in the place of its complex ones. Returns its results.
fn real_copy(b: &mut Builder, op: Op, mut replacement: impl FnMut(usize, Value) -> Value) -> Vec<Value> {
    let copy = b.clone_op(op, &mut Mapping::default());
    for (position, operand) in b.operands(op).to_vec().into_iter().enumerate() {
        if b.ty(operand).is_complex() {
            b.set_operand(copy, position, replacement(position, operand));
        }
    }
    for inner in b.with_nested(copy) {
        let arguments = b.blocks(inner).iter().flat_map(|&block| b.arguments(block));
        for value in Vec::from_iter(arguments.chain(b.results(inner)).copied()) {
            let ty = part_type(b.ty(value));
            b.set_type(value, ty);
        }
    }
    b.results(copy).to_vec()
}

pub(super) fn each_part(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let real = real_copy(b, op, |_, operand| splitter.parts(operand).real);
    let mut results = Vec::from_iter(real.into_iter().map(Parts::from));
    if b.operands(op).iter().any(|&operand| splitter.nonzero_parts(b, operand).imag.is_some()) {
        let imag = real_copy(b, op, |_, operand| splitter.parts(operand).imag.unwrap_or(operand));
        results.iter_mut().zip(imag).for_each(|(result, imag)| result.imag = Some(imag));
    }
    splitter.replace(b, op, results);
    Ok(())
}

/// For an op that reads no number, and gives only real ones.
fn real_part_only(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let results = real_copy(b, op, |_, operand| splitter.parts(operand).real);
    splitter.replace(b, op, results.into_iter().map(Parts::from));
    Ok(())
}

fn constant(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let value = b.attribute(op, "value").cloned().expect("the op was verified");
    let mut part = |pick: fn(Scalar) -> Scalar| -> Result<Value> {
        let value: Attribute = match &value {
            Attribute::Scalar(number) => pick(*number).into(),
            Attribute::Dense(tensor) => match tensor.as_splat() {
                Some(number) => Tensor::splat(pick(number), tensor.shape())?.into(),
                None => Tensor::from_elements(tensor.element().part(), tensor.shape(), tensor.iter().map(pick))?.into(),
            },
            _ => unreachable!("a constant is a number or a tensor"),
        };
        Ok(if b.has(op, Traits::CONSTANT) { b.constant(value) } else { graph::OpaqueConstant::build(b, value) })
    };
    let parts = Parts::new(part(Scalar::real)?, part(Scalar::imag)?);
    splitter.replace(b, op, [parts]);
    Ok(())
}

/// For an op that is linear in each of its two operands.
fn product(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let parts = |factor| if splitter.skips_zeros { splitter.nonzero_parts(b, factor) } else { splitter.parts(factor) };
    let [lhs, rhs] = [0, 1].map(|position| parts(b.operands(op)[position]));
    let result = lhs.product(b, rhs, |b, x, y| Ok(real_copy(b, op, |position, _| [x, y][position])[0]))?;
    splitter.replace(b, op, [result]);
    Ok(())
}

fn elementwise(op: Op, b: &mut Builder, splitter: &mut Splitter) -> Result<()> {
    let function = graph::function(b, op).expect("the op is elementwise");
    let operands = b.operands(op);
    let [z, w] = [operands[0], operands[operands.len() - 1]].map(|operand| splitter.parts(operand));
    let result = match function {
        Function::Add | Function::Sub | Function::Select | Function::Barrier => return each_part(op, b, splitter),
        Function::Complex => Parts::new(z.real, w.real),
        Function::Real => z.real.into(),
        Function::Imag => z.imag_or_zero(b).into(),
        Function::Convert => convert(b, z, b.ty(b.result(op)).element())?,
        _ => {
            let parts = [z.real, z.imag_or_zero(b), w.real, w.imag_or_zero(b)];
            let result =
                formulas(b, parts, |[x, y, u, v]| complex::apply(function, Complex::new(x, y), Complex::new(u, v)));
            Parts { real: result[0], imag: result.get(1).copied() }
        }
    };
    splitter.replace(b, op, [result]);
    Ok(())
}

fn convert(b: &mut Builder, z: Parts, to: Element) -> Result<Parts> {
    match z.imag {
        Some(imag) if to == Element::I1 => Ok(formula(b, [z.real, imag], |[x, y]| x.ne(0.0) | y.ne(0.0)).into()),
        _ if to.is_complex() => z.map(b, |b, part| Ok(graph::convert(b, part, to.part()))),
        _ => Ok(graph::convert(b, z.real, to).into()),
    }
}
