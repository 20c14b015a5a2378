//! The [`Formula`] of each graph op.

use terrace_core::{Affine, Body, Builder, Context, Op, OpType, Scalar, Traits, Type, Value};
use terrace_dialects::build::constants;
use terrace_dialects::graph::{
    self, Broadcast, Concatenate, Constant, Contract, Convolution, Function, Gather, Insert, Iota, Pad, Reduce,
    ReduceWindow, Reshape, Reverse, Slice, Transpose, Update,
};
use terrace_dialects::shape::{self, inverse, pick};
use terrace_dialects::{buffer, index};

use super::borders;
use super::formula::{Combiner, Domain, Formula, Read, Role, index_at, position_in, result_domain};
use crate::cleanup::{long_dimensions, same_size};
use crate::rounding::{SHORT_CHAIN, fusible_product, is_half_sum};
use crate::support::{Factor, pad_strides};

pub(super) fn register(context: &mut Context) {
    let moves = |_, _: &Body| Some(Role::Moves);
    let computes = |_, _: &Body| Some(Role::Computes);
    let reduces = |op, body: &Body| (!is_half_sum(body, op)).then_some(Role::Reduces);
    for info in context.ops() {
        if info.dialect() == "graph" && info.traits.contains(Traits::ELEMENTWISE) {
            Formula::pointwise(computes, elementwise).attach(context, info);
        }
    }
    Formula::pointwise(constant_role, splat).attach(context, Constant::info());
    Formula::pointwise(moves, iota).attach(context, Iota::info());
    Formula { rereads: broadcast_rereads, ..Formula::pointwise(moves, broadcast) }.attach(context, Broadcast::info());
    Formula::pointwise(reshape_role, reshape).attach(context, Reshape::info());
    Formula::pointwise(moves, transpose).attach(context, Transpose::info());
    Formula::pointwise(moves, reverse).attach(context, Reverse::info());
    Formula::pointwise(|op, body| (!Slice::wrap(op).clamped(body)).then_some(Role::Moves), slice)
        .attach(context, Slice::info());
    Formula { rereads: |_, _, _| true, ..Formula::pointwise(computes, gather) }.attach(context, Gather::info());
    Formula::pointwise(assembles, pad).attach(context, Pad::info());
    Formula::pointwise(assembles, concatenate).attach(context, Concatenate::info());
    Formula::pointwise(assembles, update).attach(context, Update::info());
    Formula::pointwise(assembles, insert).attach(context, Insert::info());
    Formula {
        domain: reduce_domain,
        points: |op, body| body.ty(body.operands(op)[0]).count(),
        ..Formula::pointwise(reduces, |op, b, index, read| read_each(b, &Reduce::wrap(op).inputs(b), index, read))
    }
    .attach(context, Reduce::info());
    Formula {
        role: reduces,
        at: window_terms,
        domain: window_domain,
        points: |op, body| points(op, body, ReduceWindow::wrap(op).window(body).into_iter().map(Some)),
        rereads: windows_overlap,
    }
    .attach(context, ReduceWindow::info());
    Formula {
        role: contract_role,
        at: contract_term,
        domain: contract_domain,
        points: contract_points,
        rereads: contract_rereads,
    }
    .attach(context, Contract::info());
    Formula {
        role: |op, body| (!body.ty(body.result(op)).element().is_half()).then_some(Role::Reduces),
        at: convolution_term,
        domain: convolution_domain,
        points: |op, body| {
            points(op, body, Convolution::wrap(op).kernel_shape(body).into_iter().rev().skip(1).map(Some))
        },
        rereads: |_, _, _| true,
    }
    .attach(context, Convolution::info());
}

fn read_each(b: &mut Builder, tensors: &[Value], index: &[Affine], read: &mut Read) -> Vec<Value> {
    tensors.iter().map(|&tensor| read(b, tensor, index)).collect()
}

/// The number of an op's result elements times some further sizes.
fn points(op: Op, body: &Body, mut sizes: impl Iterator<Item = Option<i64>>) -> Option<i64> {
    sizes.try_fold(body.ty(body.result(op)).count()?, |points, size| Some(points.saturating_mul(size?)))
}

fn elementwise(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let ty = b.ty(b.result(op)).element().into();
    vec![b.reapply(op, ty, |b, operand| read(b, operand, index))]
}

fn constant_role(op: Op, body: &Body) -> Option<Role> {
    body.splat_value(body.result(op)).map(|_| Role::Moves)
}

fn splat(op: Op, b: &mut Builder, _: &[Affine], _: &mut Read) -> Vec<Value> {
    let value = b.splat_value(b.result(op)).expect("only a splat has this formula");
    vec![b.constant(value)]
}

fn iota(op: Op, b: &mut Builder, index: &[Affine], _: &mut Read) -> Vec<Value> {
    let element = b.ty(b.result(op)).element();
    let position = index::value(b, &index[Iota::wrap(op).dimension(b)]);
    vec![graph::convert(b, position, element)]
}

fn broadcast(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (input, dimensions) = (Broadcast::wrap(op).input(b), Broadcast::wrap(op).dimensions(b));
    if b.ty(input).is_scalar() {
        return vec![input];
    }
    let source = dimensions
        .iter()
        .zip(b.ty(input).shape())
        .map(|(&d, &size)| if size == 1 { 0.into() } else { index[d].clone() });
    vec![read(b, input, &source.collect::<Vec<_>>())]
}

fn broadcast_rereads(op: Op, body: &Body, _: usize) -> bool {
    long_dimensions(body, body.operands(op)[0]).count() != long_dimensions(body, body.result(op)).count()
}

/// The index into `from` of an element of `to`, if each dimension of `from` is split into whole dimensions of `to`. The
/// dynamic dimensions of the two must be equal, pair by pair.
fn split_index(from: Type, to: Type, index: &[Affine]) -> Option<Vec<Affine>> {
    if buffer::Reshape::only_moves_unit_dimensions(from.shape(), to.shape()) {
        return Some(buffer::Reshape::carry(to.shape(), index, from.shape(), &0.into()));
    }
    let mut pieces = to.shape().iter().map(|size| size.get()).zip(index);
    let merge = |size: Option<i64>| {
        let Some(size) = size else {
            return pieces
                .find(|&(piece, _)| piece != Some(1))
                .filter(|(piece, _)| piece.is_none())
                .map(|(_, i)| i.clone());
        };
        let (mut covered, mut position) = (1, Affine::default());
        while covered < size {
            let (piece, i) = pieces.next()?;
            (covered, position) = (covered * piece?, position * piece? + i);
        }
        (covered == size).then_some(position)
    };
    let source = from.shape().iter().map(|size| size.get()).map(merge).collect();
    pieces.all(|(piece, _)| piece == Some(1)).then_some(source)?
}

fn reshape_role(op: Op, body: &Body) -> Option<Role> {
    let [input, result] = [body.operands(op)[0], body.result(op)];
    let dynamic = |value: Value| {
        let shape = body.ty(value).shape();
        (0..shape.len()).filter(move |&d| shape[d].is_dynamic()).map(move |d| (value, d))
    };
    // The counts of elements are equal, so the last pair is equal if the others are.
    let others = dynamic(input).count().saturating_sub(1);
    let keeps_sizes = dynamic(input).zip(dynamic(result)).take(others).all(|(from, to)| same_size(body, from, to));
    let splits = split_index(body.ty(input), body.ty(result), &vec![0.into(); body.ty(result).rank()]).is_some();
    if splits && keeps_sizes { Some(Role::Moves) } else { assembles(op, body) }
}

fn reshape(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (input, to) = (Reshape::wrap(op).input(b), b.ty(b.result(op)));
    let by_position = || {
        let position = position_in(&to.static_shape()?, &constants(index)?)?;
        Some(index_at(&b.ty(input).static_shape()?, position as i64))
    };
    let source =
        split_index(b.ty(input), to, index).or_else(by_position).expect("the index is constant, as the role requires");
    vec![read(b, input, &source)]
}

fn transpose(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (input, permutation) = (Transpose::wrap(op).input(b), Transpose::wrap(op).permutation(b));
    vec![read(b, input, &pick(index, &inverse(&permutation)))]
}

fn reverse(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (input, mut source) = (Reverse::wrap(op).input(b), index.to_vec());
    for d in Reverse::wrap(op).dimensions(b) {
        source[d] = shape::size(b, input, d) - 1 - &index[d];
    }
    vec![read(b, input, &source)]
}

fn slice(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let slice = Slice::wrap(op);
    let (input, strides) = (slice.input(b), slice.strides(b));
    let source: Vec<_> =
        slice.offsets(b).into_iter().enumerate().map(|(d, offset)| offset + index[d].clone() * strides[d]).collect();
    vec![read(b, input, &source)]
}

fn gather(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let gather = Gather::wrap(op);
    let (input, sizes) = (gather.input(b), gather.sizes(b));
    let (batch, window) = index.split_at(index.len() - sizes.len());
    let mut source = window.to_vec();
    for (indices, axis) in gather.indices(b).into_iter().zip(gather.axes(b)) {
        let start = read(b, indices, batch);
        let (start, last) = (index::from_integer(b, start), shape::size(b, input, axis) - &sizes[axis]);
        source[axis] = index::clamp(b, &start.into(), &last) + &window[axis];
    }
    vec![read(b, input, &source)]
}

/// The role of an op that can be taken apart when it has static shapes and no index operands.
fn assembles(op: Op, body: &Body) -> Option<Role> {
    let is_known = |&value: &Value| body.ty(value).is_static() && body.ty(value) != Type::index();
    let is_plain = body.attribute(op, "clamped").is_none();
    (is_plain && body.operands(op).iter().all(is_known)).then_some(Role::Assembles)
}

/// The index in a window of a constant index in the whole, if the window covers it.
fn in_window(index: &[Affine], offsets: &[i64], strides: &[i64], window: Type) -> Option<Vec<Affine>> {
    let locate = |d: usize| {
        let distance = index[d].constant() - offsets[d];
        let inside = distance % strides[d] == 0 && (0..window.shape()[d].get()?).contains(&(distance / strides[d]));
        inside.then(|| (distance / strides[d]).into())
    };
    (0..index.len()).map(locate).collect()
}

fn pad(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let pad = Pad::wrap(op);
    if constants(index).is_none() || !b.ty(pad.input(b)).is_static() {
        return vec![borders::padded_element(pad, b, index, read)];
    }
    let (input, fill) = (pad.input(b), pad.fill(b));
    vec![
        in_window(index, &pad.low(b), &pad_strides(b, pad), b.ty(input)).map_or(fill, |source| read(b, input, &source)),
    ]
}

fn concatenate(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    if constants(index).is_none() || !b.types(b.operands(op)).iter().all(|ty| ty.is_static()) {
        return vec![borders::joined_element(Concatenate::wrap(op), b, index, read)];
    }
    let (d, mut offsets) = (Concatenate::wrap(op).dimension(b), vec![0; index.len()]);
    let found = b.operands(op).iter().find_map(|&input| {
        let source = in_window(index, &offsets, &vec![1; index.len()], b.ty(input));
        offsets[d] += b.ty(input).shape()[d].get()?;
        Some((input, source?))
    });
    let (input, source) = found.expect("the inputs cover the result");
    vec![read(b, input, &source)]
}

fn update(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let update = Update::wrap(op);
    let (target, window, offsets) =
        (update.target(b), update.window(b), constants(&update.offsets(b)).unwrap_or_default());
    vec![match in_window(index, &offsets, &update.strides(b), b.ty(window)) {
        Some(source) => read(b, window, &source),
        None => read(b, target, index),
    }]
}

fn insert(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (insert, target) = (Insert::wrap(op), Insert::wrap(op).target(b));
    vec![if insert.index(b) == index { insert.element(b) } else { read(b, target, index) }]
}

fn reduce_domain(op: Op, b: &mut Builder) -> Domain {
    let reduce = Reduce::wrap(op);
    let (sizes, combiner) = (shape::sizes(b, b.operands(op)[0]), Some(Combiner::Region(reduce.combiner(b))));
    Domain { sizes, reduced: reduce.dimensions(b), ordered: false, inits: reduce.inits(b), combiner }
}

/// The domain of `kept` sizes, followed by `reduced` sizes over which terms are summed from zero.
fn sum_domain(op: Op, b: &mut Builder, kept: Vec<Affine>, reduced: Vec<Affine>) -> Domain {
    let zero = Scalar::int(b.ty(b.result(op)).element(), 0);
    Domain {
        reduced: (kept.len()..kept.len() + reduced.len()).collect(),
        sizes: [kept, reduced].concat(),
        ordered: false,
        inits: vec![b.constant(zero)],
        combiner: Some(Combiner::Sum),
    }
}

fn window_domain(op: Op, b: &mut Builder) -> Domain {
    let (reduce, kept) = (ReduceWindow::wrap(op), result_domain(op, b).sizes);
    Domain {
        reduced: (kept.len()..2 * kept.len()).collect(),
        sizes: [kept, index::constants(&reduce.window(b))].concat(),
        ordered: reduce.window(b).into_iter().fold(1, i64::saturating_mul) <= SHORT_CHAIN,
        inits: reduce.inits(b),
        combiner: Some(Combiner::Region(reduce.combiner(b))),
    }
}

fn windows_overlap(op: Op, body: &Body, _: usize) -> bool {
    let reduce = ReduceWindow::wrap(op);
    let (strides, dilations) = (reduce.strides(body), reduce.dilations(body));
    reduce.window(body).iter().enumerate().any(|(d, size)| (size - 1).saturating_mul(dilations[d]) >= strides[d])
}

/// Where an offset in the window at a position lies.
fn slide(position: &[Affine], offset: &[Affine], strides: &[i64], dilations: &[i64]) -> Vec<Affine> {
    (0..strides.len()).map(|d| position[d].clone() * strides[d] + offset[d].clone() * dilations[d]).collect()
}

fn window_terms(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let (reduce, (position, offset)) = (ReduceWindow::wrap(op), index.split_at(index.len() / 2));
    let source = slide(position, offset, &reduce.strides(b), &reduce.dilations(b));
    read_each(b, &reduce.inputs(b), &source, read)
}

fn contract_role(op: Op, body: &Body) -> Option<Role> {
    let role = if Contract::wrap(op).lhs_summed(body).is_empty() { Role::Computes } else { Role::Reduces };
    (!body.ty(body.result(op)).element().is_half()).then_some(role)
}

fn contract_points(op: Op, body: &Body) -> Option<i64> {
    let [lhs, _] = Factor::both(Contract::wrap(op), body);
    points(op, body, lhs.summed.iter().map(|&d| body.ty(lhs.value).shape()[d].get()))
}

fn contract_domain(op: Op, b: &mut Builder) -> Domain {
    let (lhs, summed, result) = (Contract::wrap(op).lhs(b), Contract::wrap(op).lhs_summed(b), result_domain(op, b));
    if summed.is_empty() {
        return result;
    }
    let summed = summed.into_iter().map(|d| shape::size(b, lhs, d)).collect();
    sum_domain(op, b, result.sizes, summed)
}

fn contract_rereads(op: Op, body: &Body, position: usize) -> bool {
    let other = &Factor::both(Contract::wrap(op), body)[1 - position];
    other.free.iter().any(|&d| body.ty(other.value).shape()[d] != 1)
}

fn contract_term(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let [lhs, rhs] = Factor::both(Contract::wrap(op), b);
    let (batch, rest) = index.split_at(lhs.batch.len());
    let (rows, rest) = rest.split_at(lhs.free.len());
    let (columns, summed) = rest.split_at(rhs.free.len());
    let factors = [(lhs, rows), (rhs, columns)]
        .map(|(factor, free)| read(b, factor.value, &pick(&[batch, free, summed].concat(), &inverse(&factor.order()))));
    vec![if summed.is_empty() {
        graph::apply(b, Function::Mul, &factors)
    } else {
        fusible_product(b, factors[0], factors[1])
    }]
}

/// (batch, space..., group, feature in the group; then, reduced, window..., channel in the group). The group is left
/// out when there is only one, and the feature when each group has only one.
fn convolution_domain(op: Op, b: &mut Builder) -> Domain {
    let (mut kernel, groups) = (Convolution::wrap(op).kernel_shape(b), Convolution::wrap(op).groups(b));
    let mut kept = result_domain(op, b).sizes;
    if let Some(features) = kernel.pop().filter(|&features| groups > 1 && features != groups) {
        kept.splice(kept.len() - 1.., [groups.into(), (features / groups).into()]);
    }
    sum_domain(op, b, kept, index::constants(&kernel))
}

fn convolution_term(op: Op, b: &mut Builder, index: &[Affine], read: &mut Read) -> Vec<Value> {
    let convolution = Convolution::wrap(op);
    let (shape, groups, strides) = (convolution.kernel_shape(b), convolution.groups(b), convolution.strides(b));
    let (space, (image, kernel)) = (strides.len(), (convolution.image(b), convolution.kernel(b)));
    let (kept, reduced) = index.split_at(index.len() - space - 1);
    let group = if groups > 1 { kept[space + 1].clone() } else { 0.into() };
    let channel = group.clone() * shape[space] + &reduced[space];
    let within = if groups > 1 && groups == shape[space + 1] { 0.into() } else { kept[kept.len() - 1].clone() };
    let feature = group * (shape[space + 1] / groups) + within;
    let pixel = slide(&kept[1..], reduced, &strides, &convolution.dilations(b));
    let factors =
        [read(b, image, &[&kept[..1], &pixel, &[channel]].concat()), read(b, kernel, &[reduced, &[feature]].concat())];
    vec![fusible_product(b, factors[0], factors[1])]
}
