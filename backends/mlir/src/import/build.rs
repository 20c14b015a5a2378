//! What the rules build with.

use terrace_core::{Affine, Block, Builder, Element, Result, Scalar, Type, Value, ensure};
pub(super) use terrace_dialects::build::{make, make_all, transpose};
use terrace_dialects::graph::{self, Broadcast, Predicate};
use terrace_dialects::scan::{Assert, For, Yield};
use terrace_dialects::{buffer, index, shape};

/// A value as a type that may differ in signedness, and in which sizes are static. The layout of a buffer stays.
pub(super) fn conform(b: &mut Builder, mut value: Value, ty: Type) -> Result<Value> {
    let from = b.ty(value);
    ensure!(from.kind() == ty.kind() && from.shape_may_equal(ty), "{from} cannot become {ty}");
    if from.shape() != ty.shape() {
        let sizes = shape::sizes(b, value);
        let sizes = declared_sizes(b, sizes, ty)?;
        value = match from.is_memref() && !from.is_contiguous() {
            true => buffer::Subview::window(b, value, &vec![0.into(); sizes.len()], &sizes),
            false => reshape(b, value, &sizes)?,
        };
    }
    if from.element() == ty.element() {
        return Ok(value);
    }
    ensure!(!ty.is_memref() && from.element().bits() == ty.element().bits(), "{from} cannot become {ty}");
    Ok(graph::bitcast(b, value, ty.element()))
}

/// Sizes that are constants exactly where those of a type are static.
pub(super) fn declared_sizes(b: &mut Builder, mut sizes: Vec<Affine>, ty: Type) -> Result<Vec<Affine>> {
    for (size, declared) in sizes.iter_mut().zip(ty.shape()) {
        if let Some(declared) = declared.get() {
            require_equal(b, size, &declared.into(), &format!("a dynamic size must be {declared} here"))?;
            *size = declared.into();
        } else if let Some(constant) = size.as_constant() {
            *size = b.index(constant).into();
        }
    }
    Ok(sizes)
}

/// The sizes of a type, with one of `dynamic` for each that is not static.
pub(super) fn with_dynamic(ty: Type, dynamic: &[Value]) -> Vec<Affine> {
    let mut dynamic = dynamic.iter().copied();
    ty.shape()
        .iter()
        .filter_map(|size| size.get().map(Affine::from).or_else(|| dynamic.next().map(Affine::from)))
        .collect()
}

pub(super) fn require_equal(b: &mut Builder, lhs: &Affine, rhs: &Affine, message: &str) -> Result<()> {
    if lhs != rhs {
        ensure!(lhs.as_constant().is_none() || rhs.as_constant().is_none(), "{message}");
        let agree = index::compare(b, Predicate::Eq, lhs, rhs);
        Assert::build(b, agree, message);
    }
    Ok(())
}

/// A tensor or a buffer under other sizes.
pub(super) fn reshape(b: &mut Builder, array: Value, sizes: &[Affine]) -> Result<Value> {
    if !b.ty(array).is_memref() {
        terrace_dialects::build::reshape(b, array, sizes)
    } else if shape::sizes(b, array) == sizes {
        Ok(array)
    } else {
        make(b, buffer::Reshape::state(array, sizes))
    }
}

pub(super) fn zeros(b: &mut Builder, sizes: &[Affine], element: Element) -> Value {
    let zero = b.constant(Scalar::int(element, 0));
    Broadcast::fill(b, zero, sizes)
}

/// A scalar, repeated to the shape of a value if that is a tensor.
pub(super) fn spread_like(b: &mut Builder, scalar: Value, like: Value) -> Value {
    if b.ty(like).is_scalar() || !b.ty(scalar).is_scalar() {
        return scalar;
    }
    let sizes = shape::sizes(b, like);
    Broadcast::fill(b, scalar, &sizes)
}

pub(super) fn affine(values: &[Value]) -> Vec<Affine> {
    values.iter().map(|&value| value.into()).collect()
}

/// An element of a tensor or a buffer. A scalar is its own.
pub(super) fn read(b: &mut Builder, array: Value, index: &[Affine]) -> Result<Value> {
    match b.ty(array) {
        ty if ty.is_scalar() => Ok(array),
        ty if ty.is_tensor() => make(b, graph::Extract::state(array, index)),
        ty => make(b, buffer::Load::state(array, index).with_results([ty.element().into()])),
    }
}

/// A block that ends in a `scan.yield` of what `fill` returns.
pub(super) fn block(
    b: &mut Builder,
    arguments: &[Type],
    fill: impl FnOnce(&mut Builder, &[Value]) -> Result<Vec<Value>>,
) -> Result<Block> {
    let block = b.new_block(arguments);
    let (arguments, b) = (b.arguments(block).to_vec(), &mut b.moved_to_end(block));
    let yielded = fill(b, &arguments)?;
    Yield::build(b, &yielded);
    Ok(block)
}

/// The positions of a loop: from `lower`, `step` apart, and below `upper`.
pub(super) struct Range {
    pub(super) lower: Affine,
    pub(super) upper: Affine,
    pub(super) step: Affine,
}

impl Range {
    pub(super) fn up_to(size: &Affine) -> Self {
        Self { lower: 0.into(), upper: size.clone(), step: 1.into() }
    }
}

/// Makes the next state from the position in each loop and the state.
pub(super) type Step<'a> = dyn FnMut(&mut Builder, &[Value], &[Value]) -> Result<Vec<Value>> + 'a;

/// Nested loops around `step`. Returns the final state.
pub(super) fn loops(b: &mut Builder, ranges: &[Range], state: &[Value], step: &mut Step) -> Result<Vec<Value>> {
    let Some((range, inner)) = ranges.split_first() else { return step(b, &[], state) };
    let [lower, upper, stride] = [&range.lower, &range.upper, &range.step].map(|bound| index::expand(b, bound));
    let fixed = stride.as_constant().filter(|&stride| stride > 0);
    let bounds = if fixed.is_some() { [lower.clone(), upper] } else { [0.into(), count(b, upper - &lower, &stride)] };
    let types = [vec![Type::index()], b.types(state)].concat();
    let region = block(b, &types, |b, arguments| {
        let mut position = arguments[0];
        if fixed.is_none() {
            let distance = index::mul(b, &position.into(), &stride);
            position = index::value(b, &(distance + &lower));
        }
        loops(b, inner, &arguments[1..], &mut |b, rest, state| step(b, &[&[position], rest].concat(), state))
    })?;
    make_all(b, For::state(state, &bounds, fixed.unwrap_or(1), region))
}

/// How many steps cover a distance.
fn count(b: &mut Builder, distance: Affine, step: &Affine) -> Affine {
    let is_positive = index::compare(b, Predicate::Gt, step, &0.into());
    Assert::build(b, is_positive, "the step of a loop must be positive");
    let operands = [distance + step - 1, step.clone()].map(|operand| index::value(b, &operand));
    graph::apply(b, graph::Function::Div, &operands).into()
}
