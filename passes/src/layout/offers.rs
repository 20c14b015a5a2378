//! The layouts that each `graph` op offers. A convolution offers none, so its neighbours come to have channels last.

use terrace_core::{Affine, Attribute, Body, Builder, Context, Op, OpType, Traits};
use terrace_dialects::graph::{
    Broadcast, Concatenate, Contract, Iota, Pad, Reduce, ReduceWindow, Reverse, Slice, Transpose, Update,
};
use terrace_dialects::shape::{inverse, pick};

use super::interface::row_major;
use super::{Candidate, Layout, Layouts, Proposals};
use crate::cost::elements;
use crate::support::Factor;

/// What an element costs when windows slide along the innermost dimension, which keeps vectors from loading it whole.
/// An estimate: less than a conversion that scatters, and more than one that does not.
const STRIDED_WINDOW: f64 = 2.0;
/// What an element of a factor costs when the kernel has to transpose it while packing. An estimate: less than any
/// conversion, since packing moves the element anyway.
const TRANSPOSED_FACTOR: f64 = 0.5;
/// The most layouts of each factor that a contraction combines. A guard on compile time.
const MAX_FACTOR_LAYOUTS: usize = 3;

pub(crate) fn register(context: &mut Context) {
    for info in context.ops() {
        if info.dialect() == "graph" && info.traits.contains(Traits::ELEMENTWISE) {
            context.attach(info, Layouts::new(any_order, |_, _, _| {}));
        }
    }
    for info in [Pad::info(), Slice::info(), Update::info()] {
        context.attach(info, Layouts::new(any_order, permute_lists));
    }
    context.attach(Concatenate::info(), Layouts::new(any_order, renumber_dimension));
    context.attach(Iota::info(), Layouts::new(any_order, renumber_dimension));
    context.attach(Reverse::info(), Layouts::new(any_order, adapt_reverse));
    context.attach(Transpose::info(), Layouts::new(offer_transpose, adapt_transpose));
    context.attach(Broadcast::info(), Layouts::new(offer_broadcast, adapt_broadcast));
    context.attach(Reduce::info(), Layouts::new(offer_reduce, adapt_reduce));
    context.attach(ReduceWindow::info(), Layouts::new(offer_windows, permute_lists));
    context.attach(Contract::info(), Layouts::new(offer_contract, adapt_contract));
}

/// For an op whose tensors all have the same dimensions.
fn any_order(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    proposals.along_axes(body, op, body.ty(body.result(op)).rank(), |value| row_major(body, value))
}

/// Where some dimensions stand in a layout.
fn positions(layout: &Layout, dimensions: &[usize]) -> Vec<usize> {
    pick(&inverse(layout), dimensions)
}

fn sorted(mut dimensions: Vec<usize>) -> Vec<usize> {
    dimensions.sort_unstable();
    dimensions
}

fn permute_index_lists(op: Op, b: &mut Builder, layout: &Layout) {
    let lists: Vec<Vec<Affine>> = (0..b.info(op).index_lists.len()).map(|list| b.index_list(op, list)).collect();
    lists.iter().enumerate().for_each(|(list, entries)| b.set_index_list(op, list, &pick(entries, layout)));
}

/// For an op whose lists all have an entry for each dimension.
fn permute_lists(op: Op, b: &mut Builder, choice: &Candidate) {
    let layout = &choice.results[0];
    for name in b.info(op).attributes.iter().map(|field| field.name) {
        if let Some(Attribute::Ints(list)) = b.attribute(op, name) {
            let permuted = Attribute::Ints(pick(list, layout).into());
            b.set_attribute(op, name, permuted);
        }
    }
    permute_index_lists(op, b, layout);
}

fn renumber_dimension(op: Op, b: &mut Builder, choice: &Candidate) {
    let dimension = b.attribute(op, "dimension").and_then(Attribute::as_int).expect("the op was verified");
    b.set_attribute(op, "dimension", (inverse(&choice.results[0])[dimension as usize] as i64).into());
    permute_index_lists(op, b, &choice.results[0]);
}

fn adapt_reverse(op: Op, b: &mut Builder, choice: &Candidate) {
    let dimensions = sorted(positions(&choice.results[0], &Reverse::wrap(op).dimensions(b)));
    let state = Reverse::state(b.operands(op)[0], dimensions);
    b.mutate(op, state);
}

/// A transpose only renames dimensions. Any moving of elements is a conversion on one of its sides.
fn offer_transpose(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    let permutation = Transpose::wrap(op).permutation(body);
    let axes = |value| if value == body.result(op) { permutation.clone() } else { row_major(body, value) };
    proposals.along_axes(body, op, permutation.len(), axes)
}

fn adapt_transpose(op: Op, b: &mut Builder, _: &Candidate) {
    let state = Transpose::state(b.operands(op)[0], row_major(b, b.result(op)));
    b.mutate(op, state);
}

fn offer_broadcast(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    let (result, dimensions) = (body.result(op), Broadcast::wrap(op).dimensions(body));
    let axes = |value| if value == result { row_major(body, value) } else { dimensions.clone() };
    proposals.along_axes(body, op, body.ty(result).rank(), axes)
}

fn adapt_broadcast(op: Op, b: &mut Builder, choice: &Candidate) {
    let (broadcast, layout) = (Broadcast::wrap(op), &choice.results[0]);
    let dimensions = sorted(positions(layout, &broadcast.dimensions(b)));
    let state = Broadcast::state(broadcast.input(b), &pick(&broadcast.sizes(b), layout), dimensions);
    b.mutate(op, state);
}

/// The reduced dimensions keep their order, and so the terms do.
fn offer_reduce(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    let (reduce, rank) = (Reduce::wrap(op), body.ty(body.operands(op)[0]).rank());
    let axes = |value| if body.definer(value) == Some(op) { reduce.kept_dimensions(body) } else { (0..rank).collect() };
    let mut candidates = proposals.along_axes(body, op, rank, axes);
    candidates.retain(|candidate| positions(&candidate.operands[0], &reduce.dimensions(body)).is_sorted());
    candidates
}

fn adapt_reduce(op: Op, b: &mut Builder, choice: &Candidate) {
    let dimensions = positions(&choice.operands[0], &Reduce::wrap(op).dimensions(b));
    b.set_attribute(op, "dimensions", Attribute::Ints(dimensions.into_iter().map(|d| d as i64).collect()));
}

fn offer_windows(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    let (window, strides) = (ReduceWindow::wrap(op).window(body), ReduceWindow::wrap(op).strides(body));
    let spanned: Vec<_> = (0..window.len()).filter(|&d| window[d] > 1).collect();
    let mut candidates = any_order(op, body, proposals);
    candidates.retain(|candidate| positions(&candidate.results[0], &spanned).is_sorted());
    for candidate in candidates.iter_mut().filter(|it| it.results[0].last().is_some_and(|&d| strides[d] > 1)) {
        candidate.cost = STRIDED_WINDOW * elements(body.ty(body.operands(op)[0])) as f64;
    }
    candidates
}

/// The result's dimensions for a factor's free ones, which are numbered from `first`, in the order of a layout.
fn in_result(factor: &Factor, layout: &Layout, first: usize) -> Vec<usize> {
    layout.iter().filter_map(|d| factor.free.iter().position(|free| free == d)).map(|free| first + free).collect()
}

/// The layout of a contraction's result, if the factors have these layouts and are perhaps exchanged.
fn product_layout([lhs, rhs]: &[Factor; 2], layouts: &[Layout], swapped: bool) -> Layout {
    let batch = lhs.batch.len();
    let (rows, columns) = (in_result(lhs, &layouts[0], batch), in_result(rhs, &layouts[1], batch + lhs.free.len()));
    let (outer, inner) = if swapped { (columns, rows) } else { (rows, columns) };
    (0..batch).chain(outer).chain(inner).collect()
}

/// The kernels take any strides, but are quickest on the batched 2-D form: (batch, rows, depth) by (batch, depth, columns).
fn offer_contract(op: Op, body: &Body, proposals: &Proposals) -> Vec<Candidate> {
    let factors = Factor::both(Contract::wrap(op), body);
    let [lhs, rhs] = &factors;
    let best = [[&lhs.batch, &lhs.free, &lhs.summed], [&rhs.batch, &rhs.summed, &rhs.free]];
    let [lefts, rights] = [0, 1].map(|side| {
        let mut layouts = proposals.of(body, factors[side].value);
        layouts.truncate(MAX_FACTOR_LAYOUTS);
        let best: Layout = best[side].into_iter().flatten().copied().collect();
        layouts.extend(Some(best).filter(|best| !layouts.contains(best)));
        layouts
    });
    // A matrix by a vector is as quick either way round.
    let is_matrix_product = !lhs.free.is_empty() && !rhs.free.is_empty();
    let cost = |factor: &Factor, layout: &Layout, is_rows: bool| {
        let wanted = if is_rows { &factor.summed } else { &factor.free };
        let is_transposed = is_matrix_product && layout.last().is_some_and(|innermost| !wanted.contains(innermost));
        if is_transposed { TRANSPOSED_FACTOR * elements(body.ty(factor.value)) as f64 } else { 0.0 }
    };
    let mut candidates = Vec::new();
    for swapped in [false, true].into_iter().take(1 + usize::from(is_matrix_product)) {
        for operands in lefts.iter().flat_map(|left| rights.iter().map(|right| vec![left.clone(), right.clone()])) {
            let cost = cost(lhs, &operands[0], !swapped) + cost(rhs, &operands[1], swapped);
            let results = vec![product_layout(&factors, &operands, swapped)];
            candidates.push(Candidate { cost, ..Candidate::new(operands, results) });
        }
    }
    candidates
}

fn adapt_contract(op: Op, b: &mut Builder, choice: &Candidate) {
    let factors = Factor::both(Contract::wrap(op), b);
    let swapped = choice.results[0] != product_layout(&factors, &choice.operands, false);
    let [(lhs, lhs_batch, lhs_summed), (rhs, rhs_batch, rhs_summed)] = [swapped, !swapped].map(|side| {
        let (factor, layout) = (&factors[usize::from(side)], &choice.operands[usize::from(side)]);
        (factor.value, positions(layout, &factor.batch), positions(layout, &factor.summed))
    });
    b.mutate(op, Contract::state(lhs, rhs, lhs_batch, rhs_batch, lhs_summed, rhs_summed));
}
