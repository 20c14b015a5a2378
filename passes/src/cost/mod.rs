//! The cost model: what the passes expect a program to cost, in simple instructions such as an addition or a load.
//!
//! `ops` prices the ops, `vectors` prices a nest for each way to vectorize it, and `machine` turns the target's caches
//! and multiprocessors into amounts of work. This file counts the elements and the steps that those prices apply to.
//!
//! Here and in the passes, the comment of a tuning constant ends by saying how the constant was chosen:
//!
//! - An *estimate* rests on the reasoning that follows it. The benchmark runs with it, but no sweep of it is on record.
//! - A *guard* only bounds the compiler's time or memory. It is a round number that is meant to be beyond what ordinary
//!   programs reach.

pub(crate) mod machine;
mod ops;
pub(crate) mod vectors;

pub(crate) use ops::{code_size, instructions, is_costly_function, longest_chain, price, static_work, step_work, work};
use terrace_core::{Affine, Block, Body, Op, Traits, Type};
use terrace_dialects::ranges::Ranges;
use terrace_dialects::scan::{For, Parallel, Scan};

/// What a dynamic size, or an unknown number of steps, is taken to be. An estimate: a choice that suits a large size
/// wastes little time on a small one, and a square matrix of this side fills a large GPU with tiles.
pub(crate) const ASSUMED_SIZE: i64 = 1024;

/// A dynamic size may turn out small, and a tile that is too small costs more than one that is too large. So tiles are
/// planned for a dynamic size that is this many times less than assumed. An estimate: a tile then has eight such rows.
const TILE_MARGIN: i64 = 4;

/// The fewest elements, and the least work in one call, that are worth a remark. An estimate: fewer elements fill only a
/// few vectors, and less work takes some tens of microseconds.
const REMARKABLE_ELEMENTS: i64 = 64;
const REMARKABLE_WORK: i64 = 1 << 16;

/// About how many points a space with these sizes has.
pub(crate) fn estimate<'a>(sizes: impl IntoIterator<Item = &'a Affine>) -> i64 {
    sizes.into_iter().map(|size| size.as_constant().unwrap_or(ASSUMED_SIZE)).fold(1, i64::saturating_mul)
}

/// The [`estimate`] by which tiles are planned, which has a margin for each dynamic size.
pub(crate) fn low_estimate<'a>(sizes: impl IntoIterator<Item = &'a Affine>) -> i64 {
    sizes.into_iter().map(|size| size.as_constant().unwrap_or(ASSUMED_SIZE / TILE_MARGIN)).fold(1, i64::saturating_mul)
}

/// How many points a space with these sizes has, if that is static.
pub(crate) fn points<'a>(sizes: impl IntoIterator<Item = &'a Affine>) -> Option<i64> {
    sizes.into_iter().try_fold(1, |points: i64, size| Some(points.saturating_mul(size.as_constant()?)))
}

/// The most that a size can be, if the range analysis finds it below what is assumed of a dynamic one.
pub(crate) fn bound(body: &Body, size: &Affine) -> Option<i64> {
    size.as_constant().or_else(|| {
        let most = Ranges::default().of_sum(body, size).most;
        (0..ASSUMED_SIZE.into()).contains(&most).then_some(most as i64)
    })
}

/// The most points that a space with these sizes has, if each size has a [`bound`].
pub(crate) fn most_points<'a>(body: &Body, sizes: impl IntoIterator<Item = &'a Affine>) -> Option<i64> {
    sizes.into_iter().try_fold(1, |points: i64, size| Some(points.saturating_mul(bound(body, size)?)))
}

/// About how many elements a value of a type has.
pub(crate) fn elements(ty: Type) -> i64 {
    ty.shape().iter().map(|size| size.get().unwrap_or(ASSUMED_SIZE)).fold(1, i64::saturating_mul)
}

/// About how often an op runs a region, each time that it runs itself.
pub(crate) fn steps(body: &Body, op: Op) -> i64 {
    if !body.has(op, Traits::REPEATS) {
        return 1;
    }
    let of_for = body.cast::<For>(op).and_then(|counted| counted.trip_count(body));
    let of_scan = || body.cast::<Scan>(op)?.steps(body).pop()?.as_constant();
    let of_parallel = || points(&body.cast::<Parallel>(op)?.count(body));
    of_for.or_else(of_scan).or_else(of_parallel).unwrap_or(ASSUMED_SIZE).max(1)
}

/// About how often a block runs in one call.
pub(crate) fn repetitions(body: &Body, block: Option<Block>) -> i64 {
    let around = block.and_then(|block| body.owner(block)).into_iter().flat_map(|owner| body.ancestors(owner));
    around.map(|op| steps(body, op)).fold(1, i64::saturating_mul)
}

/// Whether to say why an op is slow, if it takes `each` instructions for each of some elements.
pub(crate) fn is_worth_a_remark(body: &Body, op: Op, elements: i64, each: i64) -> bool {
    let total = elements.saturating_mul(each).saturating_mul(repetitions(body, body.parent(op)));
    elements >= REMARKABLE_ELEMENTS && total >= REMARKABLE_WORK
}
