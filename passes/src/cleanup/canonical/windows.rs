//! Slices and updates.

use std::iter::zip;

use terrace_core::op::AttributeValue;
use terrace_core::{Affine, Body, Op, Patterns, Rewriter, Rewritten, Value};
use terrace_dialects::graph::{self, Reshape, Scatter, Slice, Update};
use terrace_dialects::index;

use super::facts::same_shape;

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(unclamp_slice).add(whole_slice).add(slice_chain);
    patterns.add(unclamp_update).add(whole_update).add(empty_update).add(scatter_of_one_window);
}

/// For each dimension where it is static, the greatest offset at which a window fits in an op's first operand.
pub(super) fn room(body: &Body, op: Op, window: Value) -> Vec<Option<i64>> {
    let strides = Vec::<i64>::from_attribute(body.attribute(op, "strides")).unwrap_or_default();
    let sizes = zip(body.ty(body.operands(op)[0]).shape(), body.ty(window).shape());
    let room = |whole: i64, count: i64, stride: i64| if count == 0 { whole } else { whole - (count - 1) * stride - 1 };
    zip(sizes, strides).map(|((whole, count), stride)| Some(room(whole.get()?, count.get()?, stride))).collect()
}

/// Where a clamped window lies, if that is known.
fn clamped_offsets(body: &Body, op: Op, window: Value) -> Option<Vec<Affine>> {
    let place = |(offset, room): (Affine, Option<i64>)| match room? {
        0 => Some(0.into()),
        room => Some(offset.as_constant()?.clamp(0, room).into()),
    };
    zip(body.index_list(op, 0), room(body, op, window)).map(place).collect()
}

/// A window at a known place needs no clamping.
fn unclamp_slice(slice: Slice, r: &mut Rewriter) -> Option<Rewritten> {
    let offsets = slice.clamped(r).then(|| clamped_offsets(r, slice.op(), slice.result(r)))??;
    let plain = Slice::state(slice.input(r), &offsets, &slice.sizes(r), slice.strides(r), false);
    Some(r.turn_into(slice, plain))
}

fn unclamp_update(update: Update, r: &mut Rewriter) -> Option<Rewritten> {
    let offsets = update.clamped(r).then(|| clamped_offsets(r, update.op(), update.window(r)))??;
    let plain = Update::state(update.target(r), update.window(r), &offsets, update.strides(r), false);
    Some(r.turn_into(update, plain))
}

/// Whether a window of the shape of the whole is certain to fit.
fn is_aligned(offsets: &[Affine], strides: &[i64], clamped: bool) -> bool {
    strides.iter().all(|&stride| stride == 1) && (clamped || offsets.iter().all(|offset| *offset == 0))
}

/// A slice of everything is its input.
fn whole_slice(slice: Slice, r: &mut Rewriter) -> Option<Rewritten> {
    let input = slice.input(r);
    (same_shape(r, input, slice.result(r)) && is_aligned(&slice.offsets(r), &slice.strides(r), slice.clamped(r)))
        .then(|| r.replace(slice, [input]))
}

/// An update of everything is its window.
fn whole_update(update: Update, r: &mut Rewriter) -> Option<Rewritten> {
    let window = update.window(r);
    (same_shape(r, window, update.target(r)) && is_aligned(&update.offsets(r), &update.strides(r), update.clamped(r)))
        .then(|| r.replace(update, [window]))
}

/// An update of nothing is its target.
fn empty_update(update: Update, r: &mut Rewriter) -> Option<Rewritten> {
    let target = update.target(r);
    (r.ty(update.window(r)).count() == Some(0) && r.is_speculatable(update.op())).then(|| r.replace(update, [target]))
}

/// A scatter of one window, to a known place that is in range, is an update.
fn scatter_of_one_window(scatter: Scatter, r: &mut Rewriter) -> Option<Rewritten> {
    let (&[target], &[updates]) = (&scatter.targets(r)[..], &scatter.updates(r)[..]) else { return None };
    let (whole, shape) = (r.ty(target).static_shape()?, r.ty(updates).static_shape()?);
    let (batch, window) = shape.split_at(shape.len() - whole.len());
    let mut offsets = vec![0; whole.len()];
    for (indices, axis) in zip(scatter.indices(r), scatter.axes(r)) {
        offsets[axis] = r.splat_value(indices)?.to_i128().try_into().ok()?;
    }
    let fits = (0..whole.len()).all(|d| (0..=whole[d] - window[d]).contains(&offsets[d]));
    let (function, replaces) = (graph::combining_function(r, scatter.combiner(r), 0), scatter.overwrites(r));
    (fits && batch.iter().all(|&size| size == 1) && (replaces || function.is_some())).then(|| {
        let (offsets, sizes) = (index::constants(&offsets), index::constants(window));
        let mut new = Reshape::build(r, updates, &sizes);
        if let Some(function) = function {
            let old = Slice::build(r, target, &offsets, &sizes, vec![1; sizes.len()], false);
            new = graph::apply(r, function, &[old, new]);
        }
        let updated = Update::place(r, target, new, &offsets);
        r.replace(scatter, [updated])
    })
}

/// Whether a slice has constant offsets and is certain to be in range.
pub(super) fn is_static(body: &Body, slice: Slice) -> bool {
    !slice.clamped(body) && body.is_speculatable(slice.op())
}

/// Where an index of a slice is in its input.
pub(super) fn index_in_input(body: &Body, slice: Slice, index: Vec<Affine>) -> Vec<Affine> {
    zip(index, zip(slice.offsets(body), slice.strides(body))).map(|(i, (offset, stride))| i * stride + offset).collect()
}

/// Two static slices are one.
fn slice_chain(outer: Slice, r: &mut Rewriter) -> Option<Rewritten> {
    let inner = r.producer::<Slice>(outer.input(r))?;
    if !is_static(r, outer) || !is_static(r, inner) || r.ty(outer.result(r)).count() == Some(0) {
        return None;
    }
    let (input, offsets, sizes) = (inner.input(r), index_in_input(r, inner, outer.offsets(r)), outer.sizes(r));
    let strides = zip(&sizes, zip(inner.strides(r), outer.strides(r)));
    let strides: Vec<_> = strides.map(|(size, (inner, outer))| if *size == 1 { 1 } else { inner * outer }).collect();
    let direct = Slice::build(r, input, &offsets, &sizes, strides, false);
    Some(r.replace(outer, [direct]))
}
