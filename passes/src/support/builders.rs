//! Builds loops, branches, iteration spaces and filled tensors.

use terrace_core::{Affine, Block, Body, Builder, Mapping, Op, Rewritten, Scalar, Type, Value};
use terrace_dialects::graph::{self, Broadcast, Function, Pad};
use terrace_dialects::scan::{self, Channel, For, If, Yield};
use terrace_dialects::structured::Space;
use terrace_dialects::{index, shape};

type Step<'a> = dyn FnMut(&mut Builder, &[Affine], &[Value]) -> Vec<Value> + 'a;

/// Nested loops around `step`, one for each pair of bounds that has other than one position.
pub(crate) fn loop_nest(
    b: &mut Builder,
    bounds: &[[Affine; 2]],
    outer: &[Affine],
    state: &[Value],
    step: &mut Step,
) -> Vec<Value> {
    let Some((first, rest)) = bounds.split_first() else { return step(b, outer, state) };
    if first[1].clone() - &first[0] == 1 {
        return loop_nest(b, rest, &[outer, &first[..1]].concat(), state, step);
    }
    For::with(b, first.clone(), 1, state, |b, position, state| {
        loop_nest(b, rest, &[outer, &[position.into()]].concat(), state, step)
    })
}

/// Builds ops that run only if a condition holds, if there is one. Returns what they give, or else `otherwise`.
pub(crate) fn when(
    b: &mut Builder,
    condition: Option<Value>,
    otherwise: &[Value],
    then: impl FnOnce(&mut Builder) -> Vec<Value>,
) -> Vec<Value> {
    let Some(condition) = condition else { return then(b) };
    let then = b.region(&[], |b, _| {
        let results = then(b);
        Yield::build(b, &results);
    });
    let skipped = b.region(&[], |b, _| _ = Yield::build(b, otherwise));
    If::build(b, condition, then, skipped, &b.types(otherwise)).results(b)
}

/// As [`when`], for ops that give nothing.
pub(crate) fn only_if(b: &mut Builder, condition: Option<Value>, then: impl FnOnce(&mut Builder)) {
    when(b, condition, &[], |b| {
        then(b);
        Vec::new()
    });
}

/// Whether all of some conditions hold, if there are any.
pub(crate) fn all_of(b: &mut Builder, conditions: impl IntoIterator<Item = Option<Value>>) -> Option<Value> {
    conditions.into_iter().flatten().reduce(|x, y| graph::apply(b, Function::And, &[x, y]))
}

/// The body of a structured op of some rank, which `fill` builds from the index. It returns the terms to yield.
pub(crate) fn region_of(
    b: &mut Builder,
    rank: usize,
    fill: impl FnOnce(&mut Builder, &[Affine]) -> Vec<Value>,
) -> Block {
    b.region(&vec![Type::index(); rank], |b, indices| {
        let terms = fill(b, &indices.iter().map(|&i| i.into()).collect::<Vec<_>>());
        graph::Yield::build(b, &terms);
    })
}

/// Tensors of some sizes, from their elements at each index.
pub(crate) fn tabulate(
    b: &mut Builder,
    sizes: &[Affine],
    elements: impl FnOnce(&mut Builder, &[Affine]) -> Vec<Value>,
) -> Vec<Value> {
    let region = region_of(b, sizes.len(), elements);
    b.compute(Space::parallel(sizes.to_vec(), region).generate())
}

/// The index of a point of an iteration space, which is the constant 0 wherever the size is 1.
pub(crate) fn own_point(index: &[impl Clone + Into<Affine>], sizes: &[Affine]) -> Vec<Affine> {
    index.iter().zip(sizes).map(|(i, size)| if *size == 1 { 0.into() } else { i.clone().into() }).collect()
}

/// Applies an elementwise combiner to vectors or tensors. `spread` repeats a scalar from outside it to their shape.
pub(crate) fn lift_combiner(
    b: &mut Builder,
    combiner: Block,
    operands: &[Value],
    spread: impl Fn(&mut Builder, Value) -> Value,
) -> Vec<Value> {
    let mut mapping = Mapping::default();
    mapping.extend(b.arguments(combiner), operands);
    let lifted = |b: &mut Builder, mapping: &Mapping, scalar| {
        if mapping.contains(scalar) { mapping.get(scalar) } else { spread(b, scalar) }
    };
    let mut ops = b.op_list(combiner);
    ops.pop();
    for op in ops {
        let ty = b.ty(operands[0]).with_element(b.ty(b.result(op)).element());
        let result = b.reapply(op, ty, |b, operand| lifted(b, &mapping, operand));
        mapping.insert(b.result(op), result);
    }
    b.yielded(combiner).to_vec().into_iter().map(|scalar| lifted(b, &mapping, scalar)).collect()
}

/// A tensor whose elements are all one number.
pub(crate) fn filled(b: &mut Builder, number: Scalar, sizes: &[Affine]) -> Value {
    let scalar = b.constant(number);
    Broadcast::fill(b, scalar, sizes)
}

/// A tensor of the shape of `model` whose elements are all one scalar.
pub(crate) fn repeated_like(b: &mut Builder, scalar: Value, model: Value) -> Value {
    let sizes = shape::sizes(b, model);
    Broadcast::fill(b, scalar, &sizes)
}

/// Replaces an op that gives an `index` by an expression.
pub(crate) fn replace_by_index(b: &mut Builder, op: impl Into<Op>, expression: &Affine) -> Rewritten {
    let value = index::value(b, expression);
    b.replace(op, [value])
}

/// How far apart a pad puts the elements of its input.
pub(crate) fn pad_strides(b: &Builder, pad: Pad) -> Vec<i64> {
    pad.interior(b).iter().map(|gap| gap + 1).collect()
}

/// Applies an elementwise op to other operands, which may have another shape or be scalars.
pub(crate) fn reapply_to(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    let ty = b.ty(operands[0]).with_element(b.ty(b.result(op)).element());
    let mut operands = operands.iter().copied();
    b.reapply(op, ty, |_, _| operands.next().expect("each operand has a replacement"))
}

/// Gives a branch one more result, from what each region is to yield for it.
pub(crate) fn add_result(body: &mut Body, branch: Op, yielded: Vec<Value>) -> Value {
    let mut channels = scan::channels(body, branch).expect("a branch has channels");
    channels.push(Channel::new(body, branch, None, yielded));
    scan::set_channels(body, branch, &channels);
    channels[channels.len() - 1].result
}
