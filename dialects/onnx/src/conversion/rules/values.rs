//! Operators that make tensors from attributes and sizes.

use terrace_core::{Attribute, Tensor, Type};

use super::prelude::*;

operators! {
    "Constant-1() value value_float value_floats value_int value_ints" => constant,
    "ConstantOfShape-9(#input) value" => |n, b| {
        let number = match n.settings.get("value") {
            None => 0_f32.into(),
            Some(Attribute::Dense(tensor)) if tensor.count() == 1 => tensor.get(0),
            _ => bail!("its value must be a tensor of one element"),
        };
        let sizes = n.sizes(b, 0)?;
        fill(b, number, &sizes)
    },
    "EyeLike-9(~input) dtype k" => |n, b| {
        let (like, k) = (n.input(0)?, n.int("k", 0)?);
        let (sizes, element) = (dims::<2>(b, like)?, n.element("dtype")?.unwrap_or(b.ty(like).element()));
        let diagonal = diagonals(b, &sizes)?;
        map(b, [diagonal], |[diagonal]| diagonal.eq(k).convert(element))
    },
    "Identity-1(input)" => |n, _| Ok(n.inputs.clone()),
    "OneHot-9(indices, depth, values) axis" => one_hot,
    "Range-11(start, limit, delta) stash_type" in f32 => arithmetic_range,
    "Shape-1(~data) start end" => |n, b| {
        let sizes = shape::sizes(b, n.input(0)?);
        let rank = sizes.len() as i64;
        let place = |axis: i64| (if axis < 0 { axis + rank } else { axis }).clamp(0, rank) as usize;
        let part = sizes.get(place(n.int("start", 0)?)..place(n.int("end", rank)?)).unwrap_or_default();
        let elements: Vec<_> = part.iter().map(|size| sizes::to_scalar(b, size, Element::I64)).collect();
        Ok(graph::FromElements::build(b, &elements, Type::tensor([part.len() as i64], Element::I64)))
    },
    "Size-1(~data)" => |n, b| {
        let sizes = shape::sizes(b, n.input(0)?);
        let count = sizes::product(b, &sizes);
        Ok(size_tensor(b, &count, Element::I64))
    },
    "Trilu-14(input, k?) upper" => triangle,
}

fn constant(n: &Node, b: &mut Builder) -> Result<Value> {
    let list =
        |element, numbers: &[Scalar]| Tensor::from_elements(element, &[numbers.len() as i64], numbers.iter().copied());
    let tensor = match Vec::from_iter(n.settings.iter())[..] {
        [("value", Attribute::Dense(tensor))] if tensor.ty().is_tensor() => tensor.clone(),
        [("value_float" | "value_int", Attribute::Scalar(number))] => Tensor::splat(*number, &[])?,
        [("value_floats", Attribute::Numbers(element, numbers))] => list(*element, numbers)?,
        [("value_ints", Attribute::Ints(numbers))] => {
            list(Element::I64, &Vec::from_iter(numbers.iter().map(|&number| Scalar::int(Element::I64, number))))?
        }
        _ => bail!("it needs exactly one value"),
    };
    Ok(b.constant(tensor))
}

/// For each element of a matrix, its column less its row.
pub(super) fn diagonals(b: &mut Builder, sizes: &[Affine; 2]) -> Result<Value> {
    let positions = [iota(b, sizes, 0, Element::I64)?, iota(b, sizes, 1, Element::I64)?];
    map(b, positions, |[row, column]| column - row)
}

fn triangle(n: &Node, b: &mut Builder) -> Result<Value> {
    let (input, is_upper) = (n.input(0)?, n.flag("upper", true)?);
    let sizes = shape::sizes(b, input);
    let Some(matrix) = sizes.last_chunk() else { bail!("{} is not made of matrices", b.ty(input)) };
    let k = if n.has_input(1) { n.size(b, 1)? } else { 0.into() };
    let operands = [diagonals(b, matrix)?, size_tensor(b, &k, Element::I64)];
    let is_outside = map(b, operands, |[diagonal, k]| if is_upper { diagonal.lt(k) } else { diagonal.gt(k) })?;
    map(b, [input, is_outside], |[x, is_outside]| x.unless(is_outside, 0))
}

fn one_hot(n: &Node, b: &mut Builder) -> Result<Value> {
    let (indices, values) = (graph::convert(b, n.input(0)?, Element::I64), with_sizes(b, n.input(2)?, &[2.into()])?);
    let (rank, depth) = (b.ty(indices).rank() + 1, n.scalar(b, 1)?);
    let (axis, depth) = (node::axis(n.int("axis", -1)?, rank)?, sizes::of_scalar(b, depth));
    let classes = range(b, &depth, Element::I64)?;
    let operands = [unsqueeze(b, indices, axis)?, align(b, classes, axis, rank)?, size_tensor(b, &depth, Element::I64)];
    let is_hot = map(b, operands, |[index, class, depth]| index.unless(index.lt(0), index + depth).eq(class))?;
    let [off, on] = [at(b, values, 0, 0)?, at(b, values, 0, 1)?];
    broadcast::apply(b, Function::Select, &[is_hot, on, off])
}

fn arithmetic_range(n: &Node, b: &mut Builder) -> Result<Value> {
    ensure!(n.int("stash_type", 1)? == 1, "a `stash_type` other than FLOAT is not supported");
    let [start, limit, delta] = [n.scalar(b, 0)?, n.scalar(b, 1)?, n.scalar(b, 2)?];
    let element = b.ty(start).element();
    ensure!(b.types(&[limit, delta]) == [element.into(); 2], "its inputs differ in type");
    let count = if element.is_float() {
        let [start, limit, delta] = [start, limit, delta].map(|scalar| sizes::convert(b, scalar, Element::F64));
        let distance = sizes::apply(b, Function::Sub, &[limit, start], Element::F64);
        let steps = sizes::apply(b, Function::Div, &[distance, delta], Element::F64);
        let steps = sizes::apply(b, Function::Ceil, &[steps], Element::F64);
        sizes::of_scalar(b, steps)
    } else {
        let [start, limit, delta] = [start, limit, delta].map(|scalar| sizes::of_scalar(b, scalar));
        // Beyond this the count would wrap.
        for (predicate, bound) in [(Predicate::Lt, 1 << 61), (Predicate::Gt, -1 << 61)] {
            for input in [&start, &limit, &delta] {
                sizes::require(b, input, predicate, &bound.into(), "its inputs must lie between -2^61 and 2^61")?;
            }
        }
        sizes::require(b, &delta, Predicate::Ne, &0.into(), "its delta is zero")?;
        let is_rising = sizes::compare(b, Predicate::Gt, &delta, &0.into());
        let shortfall = sizes::select(b, is_rising, &(delta.clone() - 1), &(delta.clone() + 1));
        sizes::div(b, &(limit - start + shortfall), &delta)
    };
    let count = sizes::max(b, &count, &0.into());
    let operands = [range(b, &count, element)?, single(b, delta), single(b, start)];
    map(b, operands, |[position, delta, start]| position * delta + start)
}
