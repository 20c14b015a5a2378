//! Broadcasts. They absorb the layout ops around them, and come as late as they can.

use terrace_core::{Body, Op, OpType, Patterns, Rewriter, Rewritten, Traits, Value};
use terrace_dialects::graph::{self, Broadcast, FromElements, Reshape, Reverse, Slice, Transpose};
use terrace_dialects::index;
use terrace_dialects::shape::{inverse, pick};

use super::facts::{fits_its_input, long_dimensions, moves_only_units};
use crate::support::repeated_like;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add_for_traits(Traits::ELEMENTWISE, compute_before_broadcast);
    patterns.add(broadcast_chain).add(broadcast_of_reshape).add(broadcast_of_element).add(broadcast_of_units);
    patterns.add(transpose_of_broadcast).add(reshape_of_broadcast);
    patterns.add(moved_fill::<Reshape>).add(moved_fill::<Reverse>).add(moved_fill::<Slice>);
}

/// Two broadcasts are one, if the second cannot fail.
fn broadcast_chain(outer: Broadcast, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Broadcast>(outer.input(r))?;
    let dimensions = pick(&outer.dimensions(r), &inner.dimensions(r));
    let direct = Broadcast::state(inner.input(r), &outer.sizes(r), dimensions);
    (fits_its_input(r, inner) && fits_its_input(r, outer)).then(|| r.turn_into(outer, direct))
}

/// A broadcast that repeats nothing is a reshape.
fn broadcast_of_units(broadcast: Broadcast, r: &mut Rewriter) -> Option<Rewritten> {
    let (input, result) = (broadcast.input(r), broadcast.result(r));
    let repeats = long_dimensions(r, input).count() != long_dimensions(r, result).count();
    let is_reshape = r.ty(input).is_tensor() && !repeats && fits_its_input(r, broadcast);
    is_reshape.then(|| r.turn_into(broadcast, Reshape::state(input, &broadcast.sizes(r))))
}

/// A broadcast of a tensor made from one scalar is a broadcast of that scalar.
fn broadcast_of_element(broadcast: Broadcast, r: &mut Rewriter) -> Option<Rewritten> {
    let &[scalar] = r.operands(r.producer::<FromElements>(broadcast.input(r))?.op()) else { return None };
    Some(r.turn_into(broadcast, Broadcast::state(scalar, &broadcast.sizes(r), [])))
}

/// Makes an op a broadcast of `input` whose long dimensions go to `targets`, if those increase and leave places for the
/// dimensions of size 1. The op's first list is its sizes.
fn rebroadcast(op: Op, input: Value, targets: Vec<usize>, r: &mut Rewriter) -> Option<Rewritten> {
    let (mut targets, mut dimensions) = (targets.into_iter(), Vec::new());
    for &size in r.ty(input).shape() {
        let free = dimensions.last().map_or(0, |last| last + 1);
        let dimension = if size == 1 { free } else { targets.next()? };
        dimensions.push((free..r.ty(r.result(op)).rank()).contains(&dimension).then_some(dimension)?);
    }
    Some(r.turn_into(op, Broadcast::state(input, &r.index_list(op, 0), dimensions)))
}

/// A broadcast can add and remove dimensions of size 1 itself.
fn broadcast_of_reshape(broadcast: Broadcast, r: &mut Rewriter) -> Option<Rewritten> {
    let reshape = r.producer::<Reshape>(broadcast.input(r)).filter(|&reshape| moves_only_units(r, reshape))?;
    let dimensions = broadcast.dimensions(r);
    let targets = long_dimensions(r, reshape.result(r)).map(|d| dimensions[d]).collect();
    rebroadcast(broadcast.op(), reshape.input(r), targets, r)
}

/// The same, for a reshape that follows it.
fn reshape_of_broadcast(reshape: Reshape, r: &mut Rewriter) -> Option<Rewritten> {
    let broadcast = r.producer::<Broadcast>(reshape.input(r))?;
    if !moves_only_units(r, reshape) || !fits_its_input(r, broadcast) {
        return None;
    }
    let moves = long_dimensions(r, reshape.input(r)).zip(long_dimensions(r, reshape.result(r)));
    let (input, dimensions) = (broadcast.input(r), broadcast.dimensions(r));
    let target = |d: usize| moves.clone().find(|&(from, _)| from == dimensions[d]).map(|(_, to)| to);
    let targets = long_dimensions(r, input).map(target).collect::<Option<_>>()?;
    rebroadcast(reshape.op(), input, targets, r)
}

/// A transpose that keeps the order of the dimensions of a broadcast's input is part of the broadcast.
fn transpose_of_broadcast(transpose: Transpose, r: &mut Rewriter) -> Option<Rewritten> {
    let (broadcast, permutation) = (r.producer::<Broadcast>(transpose.input(r))?, transpose.permutation(r));
    let dimensions = pick(&inverse(&permutation), &broadcast.dimensions(r));
    let sizes = pick(&broadcast.sizes(r), &permutation);
    dimensions.is_sorted().then(|| r.turn_into(transpose, Broadcast::state(broadcast.input(r), &sizes, dimensions)))
}

/// Copies of one element stay so however they are moved.
fn moved_fill<T: OpType>(op: T, r: &mut Rewriter) -> Option<Rewritten> {
    let op = op.into();
    let element = r.producer::<Broadcast>(r.operands(op)[0])?.input(r);
    if r.ty(element).rank() > 0 || !r.is_speculatable(op) {
        return None;
    }
    let sizes = index::constants(&r.ty(r.result(op)).static_shape()?);
    Some(r.turn_into(op, Broadcast::state(element, &sizes, [])))
}

/// `f(broadcast(x), broadcast(y))` is `broadcast(f(x, y))`, which computes each element once. Splats and broadcasts of
/// scalars go with any broadcast.
fn compute_before_broadcast(op: Op, r: &mut Rewriter) -> Option<Rewritten> {
    let broadcasts = r.operands(op).iter().filter_map(|&operand| r.producer::<Broadcast>(operand));
    let model = broadcasts.max_by_key(|broadcast| r.ty(broadcast.input(r)).is_tensor())?;
    let function = graph::function(r, op)?;
    if !r.operands(op).iter().all(|&operand| goes_with(r, operand, model)) {
        return None;
    }
    let small = model.input(r);
    let operands: Vec<_> = r.operands(op).to_vec().into_iter().map(|operand| shrink(r, operand, small)).collect();
    let ty = r.ty(small).with_element(r.ty(r.result(op)).element());
    let computed = r.compute(function.state(&operands).with_results([ty]))[0];
    Some(r.turn_into(op, Broadcast::state(computed, &model.sizes(r), model.dimensions(r))))
}

/// Whether an operand repeats its elements wherever `model` does.
fn goes_with(body: &Body, operand: Value, model: Broadcast) -> bool {
    let Some(broadcast) = body.producer::<Broadcast>(operand) else { return body.splat_value(operand).is_some() };
    let (ty, small) = (body.ty(broadcast.input(body)), body.ty(model.input(body)));
    (ty.is_scalar() || (ty.shape() == small.shape() && broadcast.dimensions(body) == model.dimensions(body)))
        && broadcast.sizes(body) == model.sizes(body)
}

/// What an operand is before it is repeated, in the shape of `small`.
fn shrink(r: &mut Rewriter, operand: Value, small: Value) -> Value {
    let input = match r.splat_value(operand) {
        Some(number) => r.constant(number),
        None => r.producer::<Broadcast>(operand).map_or(operand, |broadcast| broadcast.input(r)),
    };
    if r.ty(input).kind() == r.ty(small).kind() { input } else { repeated_like(r, input, small) }
}
