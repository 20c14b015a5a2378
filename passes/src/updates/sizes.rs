//! Traces dynamic sizes through loops and branches, which [`shape::size`] does not see into.
//!
//! ```text
//! scan.for state(%a = %x) {                   scan.for state(%a = %x) {
//!   %n = graph.dim %a, 0                =>      %n = graph.dim %x, 0
//!   %b = graph.reshape %a to [%size_of_x]       use %a
//!   use %b
//! ```
//!
//! A state has the shape that it starts with, unless it grows. A branch's result has a size on which all regions agree.
//! A reshape that then changes nothing goes, so that a chain of updates is not broken. The checks must be explicit.

use terrace_core::{Affine, Body, Builder, Result, Value};
use terrace_dialects::graph::{Dim, Reshape};
use terrace_dialects::scan::Scan;
use terrace_dialects::{index, shape};

use super::channel_of;
use crate::support::{equal_sizes, replace_by_index};
use crate::{Options, Pass};

pub(crate) static TRACE_SIZES: Pass =
    Pass::on_functions("trace-sizes", "Traces dynamic sizes through loops and branches", run);

/// The most loops and branches that one size is followed through. A guard on compile time.
const MOST_STEPS: usize = 64;

fn run(body: &mut Body, _: &Options) -> Result<()> {
    for op in body.walk() {
        if let Some(query) = body.cast::<Dim>(op) {
            answer(&mut Builder::before(body, op), query);
        } else if let Some(reshape) = body.cast::<Reshape>(op) {
            let (input, result) = (reshape.input(body), reshape.result(body));
            if body.ty(input) == body.ty(result) && !body.ty(input).is_static() {
                let b = &mut Builder::before(body, op);
                let own = Vec::from_iter((0..b.ty(input).rank()).map(|d| size(b, input, d, &mut { MOST_STEPS })));
                if equal_sizes(b, &own, &reshape.sizes(b)) {
                    b.replace(op, [input]);
                }
            }
        }
    }
    // A question that is left over would count as a use of its tensor.
    body.erase_dead(&Vec::from_iter(body.find::<Dim>().into_iter().map(Dim::op)));
    Ok(())
}

/// Replaces a question about a size by its answer, if that needs another tensor than the one asked, or none.
pub(crate) fn answer(b: &mut Builder, query: Dim) {
    let (source, dimension) = (query.source(b), query.dimension(b));
    if b.is_argument(source) {
        return;
    }
    let traced = size(b, source, dimension, &mut { MOST_STEPS });
    if traced.as_value().and_then(|size| shape::queried(b, size)) != Some((source, dimension)) {
        replace_by_index(b, query, &traced);
    }
}

fn size(b: &mut Builder, value: Value, dimension: usize, fuel: &mut usize) -> Affine {
    let own = shape::size(b, value, dimension);
    index::expand(b, &own).substitute(|term| {
        let further =
            shape::queried(b, term).and_then(|(source, dimension)| through_control(b, source, dimension, fuel));
        further.unwrap_or(term.into())
    })
}

/// A size of a loop's state or a branch's result, from the values before that op.
fn through_control(b: &mut Builder, value: Value, dimension: usize, fuel: &mut usize) -> Option<Affine> {
    *fuel = fuel.checked_sub(1)?;
    if let Some(scan) = b.producer::<Scan>(value) {
        let state = scan.parts(b).states.into_iter().find(|state| state.result == value)?;
        return Some(size(b, state.initial, dimension, fuel));
    }
    let channel = channel_of(b, value)?;
    if let Some(initial) = channel.initial {
        return (!channel.grows(b)).then(|| size(b, initial, dimension, fuel));
    }
    let branch = b.definer(value)?;
    let regions = b.blocks(branch).to_vec().into_iter().zip(channel.yielded);
    let sizes: Vec<_> = regions.map(|(region, it)| size(&mut b.moved_into(region), it, dimension, fuel)).collect();
    if !sizes[1..].chunks(1).all(|other| equal_sizes(b, &sizes[..1], other)) {
        return None;
    }
    // A region may have asked an outer tensor, which can be asked again outside.
    let mut outside = Affine::from(sizes[0].constant());
    for &(term, factor) in sizes[0].terms() {
        let asked = shape::queried(b, term).filter(|&(source, _)| !b.is_defined_in(source, branch));
        let term = if b.is_defined_in(term, branch) {
            asked.map(|(source, d)| shape::size(b, source, d))?
        } else {
            term.into()
        };
        outside = outside + term * factor;
    }
    Some(outside)
}
