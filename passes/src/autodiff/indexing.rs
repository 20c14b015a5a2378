//! The derivatives of gathers, and of scatters that add or overwrite. Other scatters are expanded into loops, and
//! sorts into gathers.

use rustc_hash::FxHashSet;
use terrace_core::{Affine, Attribute, Body, Builder, Context, Element, Op, OpType, Result, Scalar, Type, Value};
use terrace_dialects::build::formula::formula;
use terrace_dialects::graph::{
    self, Broadcast, Function, Gather, Iota, Reshape, Scatter, Sort, Update, Yield, float_like,
};
use terrace_dialects::{index, shape};

use super::linear::apply_to_tangents;
use super::{Derivative, Derivatives};
use crate::cleanup::long_dimensions;
use crate::fusion::scatter;
use crate::fusion::scatter::Rows;
use crate::support::filled;
use crate::updates::{Place, clamped_indices, indices_like, previous_version, reads_as_written};

pub(super) fn register(context: &mut Context) {
    context.attach(Gather::info(), Derivative::new(apply_to_tangents, gather_reverse));
    let scatter = Derivative::new(apply_to_tangents, scatter_reverse).with_expansion(|op, b, _, _| {
        let scatter = Scatter::wrap(op);
        let has_rule = scatter.adds(b) || scatter.overwrites(b);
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

fn gather_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (gather, cotangent) = (Gather::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let (input, axes, window) = (gather.input(b), gather.axes(b), gather.sizes(b));
    let (sizes, indices) = (shape::sizes(b, input), gather.indices(b));
    let start = |(indices, &axis): (Value, &usize)| {
        clamped_indices(b, indices, &0.into(), &(sizes[axis].clone() - &window[axis]))
    };
    let starts: Vec<_> = indices.into_iter().zip(&axes).map(start).collect();
    let (so_far, combiner) =
        (derivatives.get_or_zeros(b, input), graph::combiner(b, Function::Add, b.ty(input).element()));
    let scatter = Scatter::build(b, &[so_far], &starts, &[cotangent], axes, combiner);
    derivatives.set(input, b.result(scatter));
    Ok(())
}

/// For each element of a scatter's updates, the element of `whole` where it lands, or zero if it is skipped.
fn gather_back(b: &mut Builder, scatter: Scatter, whole: Value) -> Value {
    let place = if reads_as_written(b, scatter) {
        Some(Place::of(b, scatter.op()))
    } else {
        previous_version(b, b.result(scatter)).map(|_| Place::of_elements(b, scatter))
    };
    // This way touches nothing else of `whole`.
    if let Some(place @ Place::Windows { indices, axes, .. }) = &place {
        let landed = place.read(b, whole);
        let sizes = shape::sizes(b, scatter.updates(b)[0]);
        let landed = Reshape::build(b, landed, &sizes);
        return zero_outside(b, landed, indices, axes, whole);
    }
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
        let (start, margin) = (
            clamped_indices(b, indices, &(window[axis].clone() * -1), &sizes[axis]),
            indices_like(b, indices, &window[axis]),
        );
        graph::apply(b, Function::Add, &[start, margin])
    };
    let starts: Vec<_> = indices.into_iter().zip(&axes).map(start).collect();
    Gather::build(b, padded, &starts, &window, axes)
}

/// Clears the gathered windows whose indices are outside `whole`.
fn zero_outside(b: &mut Builder, mut windows: Value, indices: &[Value], axes: &[usize], whole: Value) -> Value {
    let sizes = shape::sizes(b, windows);
    for (&starts, &axis) in indices.iter().zip(axes) {
        let size = shape::size(b, whole, axis);
        let (starts, end) = (clamped_indices(b, starts, &(-1).into(), &size), indices_like(b, starts, &size));
        let is_inside = formula(b, [starts, end], |[start, end]| start.ge(0) & start.lt(end));
        let is_inside = Broadcast::build(b, is_inside, &sizes, Vec::from_iter(0..b.ty(starts).rank()));
        windows = formula(b, [windows, is_inside], |[window, is_inside]| window.only_if(is_inside, 0.0));
    }
    windows
}

/// `target`, with what a scatter would write there if it had other updates.
fn overwrite(b: &mut Builder, scatter: Scatter, target: Value, updates: Value) -> Value {
    let elements = [b.ty(target).element().into(); 2];
    let combiner = b.region(&elements, |b, arguments| _ = Yield::build(b, &arguments[1..]));
    let written = Scatter::build(b, &[target], &scatter.indices(b), &[updates], scatter.axes(b), combiner);
    b.result(written)
}

/// Whether no two windows of a scatter overlap, as when each lane of a batch writes to a row of its own.
fn has_distinct_windows(body: &Body, scatter: Scatter) -> bool {
    let (indices, updates) = (scatter.indices(body), body.ty(scatter.updates(body)[0]));
    let window = &updates.shape()[body.ty(indices[0]).rank()..];
    let thin = indices.iter().zip(scatter.axes(body)).filter(|&(_, axis)| window[axis] == 1);
    let (mut counted, mut constants) = (Vec::new(), Vec::new());
    for (&starts, _) in thin {
        // A narrow iota wraps around.
        let iota = body.producer::<Iota>(starts).filter(|_| body.ty(starts).element().bits() == 64);
        counted.extend(iota.map(|iota| iota.dimension(body)));
        if let Some(Attribute::Dense(numbers)) = body.constant_value(starts) {
            constants.push(numbers);
        }
    }
    let are_distinct = |count: usize| {
        let start = |position: usize| Vec::from_iter(constants.iter().map(|numbers| numbers.get(position).bits()));
        (0..count).map(start).collect::<FxHashSet<_>>().len() == count
    };
    long_dimensions(body, indices[0]).all(|d| counted.contains(&d))
        || (!constants.is_empty() && body.ty(indices[0]).count().is_some_and(|count| are_distinct(count as usize)))
}

/// Clears the elements of `landed` whose updates a later one overwrites. Each update's number is scattered, and read back.
fn only_last_writers(b: &mut Builder, scatter: Scatter, cotangent: Value, landed: Value) -> Value {
    let sizes = shape::sizes(b, landed);
    let count = index::product(b, &sizes);
    let numbers = Iota::build(b, std::slice::from_ref(&count), 0_usize, Type::tensor([count.dim()], Element::I64));
    let mut numbers = Reshape::build(b, numbers, &sizes);
    // These elements of the cotangent are cleared next. If they can hold the numbers, no other tensor need be filled.
    let element = b.ty(cotangent).element();
    let exact_integers = if element.is_half() { 1 << 8 } else { 1 << f32::MANTISSA_DIGITS };
    let board = if element == Element::F64 || count.as_constant().is_some_and(|count| count <= exact_integers) {
        numbers = graph::convert(b, numbers, element);
        cotangent
    } else {
        let target_sizes = shape::sizes(b, cotangent);
        filled(b, Scalar::int(Element::I64, 0), &target_sizes)
    };
    let writers = overwrite(b, scatter, board, numbers);
    let last = gather_back(b, scatter, writers);
    where_equal(b, last, numbers, landed)
}

/// `values` where two tensors are equal, and zero elsewhere.
fn where_equal(b: &mut Builder, lhs: Value, rhs: Value, values: Value) -> Value {
    formula(b, [lhs, rhs, values], |[lhs, rhs, values]| values.only_if(lhs.eq(rhs), 0.0))
}

fn scatter_reverse(op: Op, b: &mut Builder, derivatives: &mut Derivatives) -> Result<()> {
    let (scatter, cotangent) = (Scatter::wrap(op), derivatives.get_or_zeros(b, b.result(op)));
    let (updates, overwrites) = (scatter.updates(b)[0], scatter.overwrites(b));
    derivatives.accumulate(b, updates, |b| {
        let landed = gather_back(b, scatter, cotangent);
        let may_collide = overwrites && !has_distinct_windows(b, scatter);
        if may_collide { only_last_writers(b, scatter, cotangent, landed) } else { landed }
    });
    derivatives.accumulate(b, scatter.targets(b)[0], |b| {
        if !overwrites {
            return cotangent;
        }
        let zeros = float_like(b, updates, 0.0);
        overwrite(b, scatter, cotangent, zeros)
    });
    Ok(())
}
