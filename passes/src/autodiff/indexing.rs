//! The derivatives of gathers, and of scatters that add or overwrite. Other scatters are expanded into loops, and
//! sorts into gathers.

use terrace_core::{Affine, Body, Builder, Context, Element, Op, OpType, Result, Scalar, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{self, Function, Gather, Iota, Reshape, Scatter, Sort, Update, Yield, float_like};
use terrace_dialects::{index, shape};

use super::linear::apply_to_tangents;
use super::{Derivative, Derivatives};
use crate::fusion::scatter;
use crate::fusion::scatter::Rows;
use crate::support::{filled, repeated_like};

pub(super) fn register(context: &mut Context) {
    context.attach(Gather::info(), Derivative::new(apply_to_tangents, gather_reverse));
    let scatter = Derivative::new(apply_to_tangents, scatter_reverse).with_expansion(|op, b, _, _| {
        let scatter = Scatter::wrap(op);
        let has_rule = scatter.targets(b).len() == 1 && (adds(b, scatter) || overwrites(b, scatter));
        if has_rule { Ok(false) } else { scatter::lower(scatter, b, Rows::None).map(|_| true) }
    });
    context.attach(Scatter::info(), scatter);
    context.attach(Sort::info(), Derivative::NONE.with_expansion(|op, b, _, _| Ok(sort_positions(Sort::wrap(op), b))));
}

/// Sorts the positions along with the inputs, and gathers the results. Only integers then leave the sort.
fn sort_positions(sort: Sort, b: &mut Builder) -> bool {
    let (inputs, dimension) = (sort.inputs(b), sort.dimension(b));
    let operands = [&inputs[..], &[Iota::like(b, inputs[0], dimension)]].concat();
    let elements: Vec<_> = operands.iter().map(|&operand| b.ty(operand).element().into()).collect();
    let comparator = b.region(&elements.repeat(2), |b, arguments| {
        let compared: Vec<_> =
            arguments.chunks(operands.len()).flat_map(|item| &item[..inputs.len()]).copied().collect();
        let precedes = b.clone_block(sort.comparator(b), &compared);
        Yield::build(b, &precedes);
    });
    let positions = Sort::build(b, &operands, dimension, comparator).results(b)[inputs.len()];
    let sorted: Vec<_> = inputs.into_iter().map(|input| Gather::along(b, input, positions, dimension)).collect();
    b.replace(sort, sorted);
    true
}

fn adds(body: &Body, scatter: Scatter) -> bool {
    graph::combining_function(body, scatter.combiner(body), 0) == Some(Function::Add)
}

fn overwrites(body: &Body, scatter: Scatter) -> bool {
    body.yielded(scatter.combiner(body)) == &body.arguments(scatter.combiner(body))[1..]
}

/// A tensor of the shape of `model` whose elements are all one index.
fn indices_like(b: &mut Builder, model: Value, position: &Affine) -> Value {
    let position = index::value(b, position);
    repeated_like(b, position, model)
}

/// Integers as indices, moved into `least..=most`.
fn clamped(b: &mut Builder, mut integers: Value, least: &Affine, most: &Affine) -> Value {
    if b.ty(integers).element() == Element::U64 {
        integers = formula(b, [integers], |[integer]| integer.min(1_i64 << 62));
    }
    let positions = graph::convert(b, integers, Element::Index);
    let (least, most) = (indices_like(b, positions, least), indices_like(b, positions, most));
    formula(b, [positions, least, most], |[position, least, most]| position.min(most).max(least))
}

fn gather_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (gather, cotangent) = (Gather::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let (input, axes, window) = (gather.input(b), gather.axes(b), gather.sizes(b));
    let (sizes, indices) = (shape::sizes(b, input), gather.indices(b));
    let start =
        |(indices, &axis): (Value, &usize)| clamped(b, indices, &0.into(), &(sizes[axis].clone() - &window[axis]));
    let starts: Vec<_> = indices.into_iter().zip(&axes).map(start).collect();
    let (so_far, combiner) =
        (derivatives.get_or_zeros(b, input), graph::combiner(b, Function::Add, b.ty(input).element()));
    let scatter = Scatter::build(b, &[so_far], &starts, &[cotangent], axes, combiner);
    derivatives.set(input, b.result(scatter));
    Ok(())
}

/// For each element of a scatter's updates, the element of `whole` where it lands, or zero if it is skipped.
fn gather_back(b: &mut Builder, scatter: Scatter, whole: Value) -> Value {
    let (sizes, axes, mut batch) = (shape::sizes(b, whole), scatter.axes(b), shape::sizes(b, scatter.updates(b)[0]));
    let window = batch.split_off(batch.len() - sizes.len());
    // A margin of zeros takes whatever sticks out.
    let margins: Vec<Affine> =
        (0..sizes.len()).map(|d| if axes.contains(&d) { window[d].clone() } else { 0.into() }).collect();
    let padded_size = |d: usize| {
        if axes.contains(&d) { window[d].clone() * 2 + &sizes[d] } else { index::max(b, &sizes[d], &window[d]) }
    };
    let padded_sizes: Vec<_> = (0..sizes.len()).map(padded_size).collect();
    let zeros = filled(b, Scalar::int(b.ty(whole).element(), 0), &padded_sizes);
    let (padded, indices) = (Update::place(b, zeros, whole, &margins), scatter.indices(b));
    let start = |(indices, &axis): (Value, &usize)| {
        let (start, margin) =
            (clamped(b, indices, &(window[axis].clone() * -1), &sizes[axis]), indices_like(b, indices, &window[axis]));
        graph::apply(b, Function::Add, &[start, margin])
    };
    let starts: Vec<_> = indices.into_iter().zip(&axes).map(start).collect();
    Gather::build(b, padded, &starts, &window, axes)
}

/// A number from 1 up for each element of the updates, and for each element of the target the number of the update
/// that is written there last, or 0.
fn last_writers(b: &mut Builder, scatter: Scatter) -> (Value, Value) {
    let (sizes, target_sizes) = (shape::sizes(b, scatter.updates(b)[0]), shape::sizes(b, scatter.targets(b)[0]));
    let count = index::product(b, &sizes);
    let positions =
        Iota::build(b, std::slice::from_ref(&count), 0_usize, terrace_core::Type::tensor([count.dim()], Element::I64));
    let numbers = formula(b, [positions], |[position]| position + 1.0);
    let numbers = Reshape::build(b, numbers, &sizes);
    let nobody = filled(b, Scalar::int(Element::I64, 0), &target_sizes);
    let overwrite = b.region(&[Element::I64.into(); 2], |b, arguments| {
        Yield::build(b, &arguments[1..]);
    });
    let writers = Scatter::build(b, &[nobody], &scatter.indices(b), &[numbers], scatter.axes(b), overwrite);
    (numbers, b.result(writers))
}

/// `values` where two tensors are equal, and zero elsewhere.
fn where_equal(b: &mut Builder, lhs: Value, rhs: Value, values: Value) -> Value {
    formula(b, [lhs, rhs, values], |[lhs, rhs, values]| values.only_if(lhs.eq(rhs), 0.0))
}

fn scatter_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (scatter, cotangent) = (Scatter::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let writers = overwrites(b, scatter).then(|| last_writers(b, scatter));
    derivatives.accumulate(b, scatter.updates(b)[0], |b| {
        let landed = gather_back(b, scatter, cotangent);
        let Some((numbers, writers)) = writers else { return landed };
        let last = gather_back(b, scatter, writers);
        where_equal(b, last, numbers, landed)
    });
    derivatives.accumulate(b, scatter.targets(b)[0], |b| {
        let Some((_, writers)) = writers else { return cotangent };
        let nobody = float_like(b, writers, 0.0);
        where_equal(b, writers, nobody, cotangent)
    });
    Ok(())
}
