//! Single elements of tensors, and lanes of vectors.

use std::iter::zip;

use terrace_core::{Affine, Body, Dim, Patterns, Rewriter, Rewritten, Scalar, Value, row_major_strides};
use terrace_dialects::graph::{Broadcast, Extract, FromElements, Reshape, Slice};
use terrace_dialects::structured::Empty;
use terrace_dialects::{index, vector};

use super::facts::{fits_its_input, long_dimensions, moves_only_units};
use super::windows::{index_in_input, is_static};

pub(super) fn register(patterns: &mut Patterns) {
    patterns.add(extract_of_elements).add(extract_of_broadcast).add(extract_of_slice);
    patterns.add(extract_of_unit_reshape).add(extract_of_static_reshape);
    patterns.add(extract_of_empty).add(reassembled_tensor);
    patterns.add(lane_of_broadcast).add(lane_of_elements).add(equal_lanes);
}

/// The number that an index is, if it is certain to be inside a dimension.
fn inside(index: &Affine, size: Dim) -> Option<i64> {
    index.as_constant().zip(size.get()).and_then(|(i, size)| (0..size).contains(&i).then_some(i))
}

/// The row-major position that an op reads, if that is constant and in range.
fn position(body: &Body, extract: Extract) -> Option<i64> {
    let mut index = zip(extract.index(body), body.ty(extract.input(body)).shape());
    index.try_fold(0, |position, (i, &size)| Some(position * size.get()? + inside(&i, size)?))
}

/// Whether an op's index is certain to be in range, but for the dimensions whose check is `kept`.
fn needs_only_checks(body: &Body, extract: Extract, kept: impl Fn(usize) -> bool) -> bool {
    let index = zip(extract.index(body), body.ty(extract.input(body)).shape());
    index.enumerate().all(|(d, (i, &size))| kept(d) || inside(&i, size).is_some())
}

/// An element of a tensor made from scalars is one of them.
fn extract_of_elements(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let elements = r.producer::<FromElements>(extract.input(r))?;
    let element = r.operands(elements.op())[position(r, extract)? as usize];
    Some(r.replace(extract, [element]))
}

/// An element that is unspecified may as well be zero, which needs no memory.
fn extract_of_empty(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    r.producer::<Empty>(extract.input(r)).and(position(r, extract))?;
    let zero = Scalar::int(r.ty(extract.result(r)).element(), 0);
    let zero = r.constant(zero);
    Some(r.replace(extract, [zero]))
}

/// An element of a broadcast is one of its input.
fn extract_of_broadcast(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let broadcast = r.producer::<Broadcast>(extract.input(r)).filter(|&broadcast| fits_its_input(r, broadcast))?;
    let (input, dimensions, outer) = (broadcast.input(r), broadcast.dimensions(r), extract.index(r));
    if !needs_only_checks(r, extract, |d| long_dimensions(r, input).any(|long| dimensions[long] == d)) {
        return None;
    }
    if r.ty(input).is_scalar() {
        return Some(r.replace(extract, [input]));
    }
    let index =
        zip(r.ty(input).shape(), dimensions).map(|(&size, d)| if size == 1 { 0.into() } else { outer[d].clone() });
    Some(r.turn_into(extract, Extract::state(input, &index.collect::<Vec<_>>())))
}

/// An element of a static slice is one of its input.
fn extract_of_slice(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let slice = r.producer::<Slice>(extract.input(r)).filter(|&slice| is_static(r, slice))?;
    let (input, strides) = (slice.input(r), slice.strides(r));
    let is_whole = |d: usize| strides[d] == 1 && r.ty(input).shape()[d] == r.ty(slice.result(r)).shape()[d];
    let index = needs_only_checks(r, extract, is_whole).then(|| index_in_input(r, slice, extract.index(r)))?;
    Some(r.turn_into(extract, Extract::state(input, &index)))
}

/// An index can skip the dimensions of size 1 that a reshape adds or removes.
fn extract_of_unit_reshape(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let reshape = r.producer::<Reshape>(extract.input(r)).filter(|&reshape| moves_only_units(r, reshape))?;
    let (input, result) = (reshape.input(r), reshape.result(r));
    let outer = needs_only_checks(r, extract, |d| r.ty(result).shape()[d] != 1).then(|| extract.index(r))?;
    let mut index = vec![Affine::from(0); r.ty(input).rank()];
    zip(long_dimensions(r, input), long_dimensions(r, result)).for_each(|(d, e)| index[d] = outer[e].clone());
    Some(r.turn_into(extract, Extract::state(input, &index)))
}

/// A constant position is the same on both sides of a static reshape.
fn extract_of_static_reshape(extract: Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let input = r.producer::<Reshape>(extract.input(r))?.input(r);
    let (position, shape) = (position(r, extract)?, r.ty(input).static_shape()?);
    let index: Vec<_> = zip(row_major_strides(&shape), shape).map(|(stride, size)| position / stride % size).collect();
    Some(r.turn_into(extract, Extract::state(input, &index::constants(&index))))
}

/// All the elements of a tensor, in order, are that tensor.
fn reassembled_tensor(gathered: FromElements, r: &mut Rewriter) -> Option<Rewritten> {
    let elements = r.operands(gathered.op());
    let source = r.producer::<Extract>(*elements.first()?)?.input(r);
    let is_in_place = |(&element, expected): (&Value, i64)| {
        r.producer::<Extract>(element).is_some_and(|op| op.input(r) == source && position(r, op) == Some(expected))
    };
    if r.ty(source).count() != Some(elements.len() as i64) || !zip(elements, 0..).all(is_in_place) {
        return None;
    }
    let sizes = index::constants(&r.ty(gathered.result(r)).static_shape()?);
    Some(r.turn_into(gathered, Reshape::state(source, &sizes)))
}

/// Every lane of a broadcast is its scalar.
fn lane_of_broadcast(extract: vector::Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let scalar = r.producer::<vector::Broadcast>(extract.vector(r))?.scalar(r);
    Some(r.replace(extract, [scalar]))
}

/// A lane of a vector made from scalars is one of them.
fn lane_of_elements(extract: vector::Extract, r: &mut Rewriter) -> Option<Rewritten> {
    let scalar = r.operands(r.producer::<vector::FromElements>(extract.vector(r))?.op())[extract.lane(r)];
    Some(r.replace(extract, [scalar]))
}

/// A vector with one scalar in every lane is a broadcast.
fn equal_lanes(gathered: vector::FromElements, r: &mut Rewriter) -> Option<Rewritten> {
    let (&scalar, others) = r.operands(gathered.op()).split_first()?;
    others.iter().all(|&other| other == scalar).then(|| r.turn_into(gathered, vector::Broadcast::state(scalar)))
}
