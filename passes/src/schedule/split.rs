//! Splits a long reduction into pieces that run in parallel, for `tile`.
//!
//! Each piece leaves partial results, and a second nest combines those in order. The pieces depend on the shape alone.

use terrace_core::{Affine, Body, Builder, Type, Value};
use terrace_dialects::buffer::{Alloc, Reshape, Subview};
use terrace_dialects::scan::{self, Parallel};
use terrace_dialects::structured::Nest;
use terrace_dialects::{index, shape};

use super::nest;
use crate::cost;

/// The most pieces. An estimate: enough for a large machine's cores, however many this host has.
const MAX_PIECES: i64 = 64;

/// The fewest positions of the reduced dimension in a piece. An estimate: the partial results are then a few percent of
/// the input.
const MIN_PIECE: i64 = 32;

/// The size of the piece of a dimension that starts at `offset`, when pieces have at most `size` positions.
pub(super) fn piece_size(b: &mut Builder, extent: &Affine, offset: &Affine, size: i64) -> Affine {
    match extent.as_constant() {
        Some(extent) if extent % size == 0 => size.into(),
        _ if size == 1 => size.into(),
        _ => index::min(b, &(extent.clone() - offset), &size.into()),
    }
}

/// Why a nest that has few tiles, and no reduction to split, stays on one thread.
pub(super) const TOO_FEW_RESULTS: &str = "it has too few independent results to share out";

/// Splits a nest along its first dimension of any size, or says why that cannot be done.
pub(super) fn reduction(body: &mut Body, nest: Nest, reassociate: bool) -> Result<(), &'static str> {
    let space = nest.space(body);
    let outermost = space.sizes.iter().position(|size| *size != 1);
    let dimension = outermost.filter(|d| space.reduced.contains(d)).ok_or(TOO_FEW_RESULTS)?;
    let Some(functions) = nest::regroupable(body, &space, reassociate) else {
        return Err(nest::why_ordered(body, &space, reassociate).expect("the terms may not be regrouped"));
    };
    if cost::points(&space.sizes).is_none() {
        return Err("a reduction over its outermost dimension is shared out only if all its sizes are static");
    }
    let extent = space.sizes[dimension].constant();
    if extent < 2 * MIN_PIECE {
        return Err("it reduces its outermost dimension, which is too short to share out");
    }
    let size = ((extent - 1) / MAX_PIECES / MIN_PIECE + 1) * MIN_PIECE;
    let (pieces, kept) = (Affine::from((extent - 1) / size + 1), shape::pick(&space.sizes, &space.kept()));
    let stacked = [std::slice::from_ref(&pieces), &kept].concat();

    let b = &mut Builder::before(body, nest);
    let elements: Vec<_> = space.inits.iter().map(|&init| b.ty(init).element()).collect();
    let partials: Vec<Value> = elements.iter().map(|&element| Alloc::of(b, &stacked, element)).collect();
    let region = b.new_block(&[Type::index()]);
    Parallel::build(b, &[pieces], region);

    nest::combine_partials(b, nest, &partials, &stacked, 0, &functions);

    let b = &mut b.moved_to_end(region);
    let piece = Affine::from(b.arguments(region)[0]);
    let length = piece_size(b, &extent.into(), &(piece.clone() * size), size);
    nest::restrict(b, nest, dimension, &(piece.clone() * size), length);
    let (origin, row) = ([vec![piece], vec![0.into(); kept.len()]].concat(), [&[1.into()], &kept[..]].concat());
    let row_of = |&partial: &Value| {
        let view = Subview::window(b, partial, &origin, &row);
        Reshape::build(b, view, &kept)
    };
    let rows: Vec<_> = partials.iter().map(row_of).collect();
    let identities = functions.iter().zip(elements).filter_map(|(function, element)| function.identity(element));
    let identities: Vec<_> = identities.map(|identity| b.constant(identity)).collect();
    b.set_operands(nest.op(), 0, &identities);
    b.set_operands(nest.op(), 1, &rows);
    b.insert(nest.op());
    scan::Yield::build(b, &[]);
    Ok(())
}
