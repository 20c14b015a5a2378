//! The dimensions along which one op on tensors treats each position by itself.

use terrace_core::{Attribute, Body, Dim, Op, Traits, Value};
use terrace_dialects::graph::{
    ArgSort, Broadcast, Concatenate, Contract, Convert, Convolution, Gather, Iota, Pad, Reduce, ReduceWindow, Reshape,
    Reverse, Scatter, Slice, Sort, Transpose, Update,
};
use terrace_dialects::structured::Empty;

use crate::algorithms::is_on_matrices;
use crate::cleanup::{constant_size, same_size};
use crate::schedule::is_vote_of_instances;
use crate::support::Factor;

/// Dimensions that go together: at each position along them, the results follow from that position of the operands.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Link {
    /// The position of each operand that has the dimension, and its dimension. The others are needed whole.
    pub(super) operands: Vec<(usize, usize)>,
    /// The dimension of every result.
    pub(super) results: Option<usize>,
    /// An operand of indices that only count along the dimension, as those do that `vmap` adds to a gather.
    pub(super) counter: Option<usize>,
}

impl Link {
    fn new(operands: impl IntoIterator<Item = (usize, usize)>, results: usize) -> Self {
        Self { operands: operands.into_iter().collect(), results: Some(results), counter: None }
    }
}

pub(super) fn links(body: &Body, op: Op) -> Vec<Link> {
    let operands = body.operands(op);
    let tensors = || (0..operands.len()).filter(|&position| body.ty(operands[position]).is_tensor());
    if is_vote_of_instances(body, op) {
        let unanswered = |d: usize| Link { operands: vec![(0, d)], ..Link::default() };
        return (0..body.ty(operands[0]).rank()).map(unanswered).collect();
    }
    let Some(&result) = body.results(op).first().filter(|&&result| body.ty(result).is_tensor()) else {
        return Vec::new();
    };
    let rank = body.ty(result).rank();
    let in_all_operands = |is_linked: &dyn Fn(usize) -> bool| {
        (0..rank).filter(|&d| is_linked(d)).map(|d| Link::new(tensors().map(|position| (position, d)), d)).collect()
    };

    if body.has(op, Traits::ELEMENTWISE) || body.is::<Iota>(op) || body.is::<Empty>(op) {
        in_all_operands(&|_| true)
    } else if let Some(broadcast) = body.cast::<Broadcast>(op) {
        let (dimensions, shape) = (broadcast.dimensions(body), body.ty(operands[0]).shape());
        let source = |d: usize| dimensions.iter().position(|&own| own == d).filter(|&source| shape[source] != 1);
        (0..rank).map(|d| Link::new(source(d).map(|source| (0, source)), d)).collect()
    } else if body.is::<Reshape>(op) {
        through_reshape(body, operands[0], result)
    } else if let Some(transpose) = body.cast::<Transpose>(op) {
        transpose.permutation(body).into_iter().enumerate().map(|(d, source)| Link::new([(0, source)], d)).collect()
    } else if let Some(reverse) = body.cast::<Reverse>(op) {
        in_all_operands(&|d| !reverse.dimensions(body).contains(&d))
    } else if body.is::<Slice>(op) {
        // A window that is as large as the whole has been checked to start at zero.
        in_all_operands(&|d| same_size(body, (operands[0], d), (result, d)))
    } else if body.is::<Update>(op) {
        in_all_operands(&|d| same_size(body, (operands[0], d), (operands[1], d)))
    } else if let Some(pad) = body.cast::<Pad>(op) {
        in_all_operands(&|d| [pad.low(body)[d], pad.high(body)[d], pad.interior(body)[d]] == [0; 3])
    } else if let Some(concatenate) = body.cast::<Concatenate>(op) {
        in_all_operands(&|d| d != concatenate.dimension(body))
    } else if let Some(reduce) = body.cast::<Reduce>(op) {
        let kept = reduce.kept_dimensions(body).into_iter().enumerate();
        kept.map(|(d, source)| Link::new(tensors().map(|position| (position, source)), d)).collect()
    } else if let Some(reduce) = body.cast::<ReduceWindow>(op) {
        in_all_operands(&|d| reduce.window(body)[d] == 1 && reduce.strides(body)[d] == 1)
    } else if let Some(contract) = body.cast::<Contract>(op) {
        let [lhs, rhs] = Factor::both(contract, body);
        let shared = lhs.batch.iter().zip(&rhs.batch).map(|(&left, &right)| vec![(0, left), (1, right)]);
        let own = lhs.free.iter().map(|&d| vec![(0, d)]).chain(rhs.free.iter().map(|&d| vec![(1, d)]));
        shared.chain(own).zip(0..).map(|(operands, d)| Link::new(operands, d)).collect()
    } else if body.is::<Convolution>(op) {
        vec![Link::new([(0, 0)], 0)]
    } else if let Some(sort) = body.cast::<Sort>(op) {
        in_all_operands(&|d| d != sort.dimension(body))
    } else if body.is::<ArgSort>(op) {
        in_all_operands(&|d| d + 1 < rank)
    } else if is_on_matrices(body, op) {
        in_all_operands(&|d| d + 2 < body.ty(operands[0]).rank())
    } else if let Some(gather) = body.cast::<Gather>(op) {
        through_gather(body, gather)
    } else if let Some(scatter) = body.cast::<Scatter>(op) {
        through_scatter(body, scatter)
    } else {
        Vec::new()
    }
}

/// A reshape keeps a dimension that has as many elements before it and after it on both sides.
fn through_reshape(body: &Body, input: Value, result: Value) -> Vec<Link> {
    let known = |value: Value| {
        let size = |d: usize| constant_size(body, (value, d)).map_or(Dim::DYNAMIC, Dim::from);
        Vec::from_iter((0..body.ty(value).rank()).map(size))
    };
    let (from, to) = (&known(input)[..], &known(result)[..]);
    let dynamic = |shape: &[Dim]| Vec::from_iter((0..shape.len()).filter(|&d| shape[d].is_dynamic()));
    // The counts of elements are equal, so the last pair is equal if the others are.
    let mut others = dynamic(from).into_iter().zip(dynamic(to)).rev().skip(1);
    if !others.all(|(d, e)| same_size(body, (input, d), (result, e))) {
        return Vec::new();
    }
    let extent = |sizes: &[Dim]| (dynamic(sizes).len(), sizes.iter().filter_map(|size| size.get()).product::<i64>());
    let place = |shape: &[Dim], d: usize| (extent(&shape[..d]), shape[d], extent(&shape[d + 1..]));
    let kept = |e: usize| (0..from.len()).find(|&d| place(from, d) == place(to, e)).map(|d| Link::new([(0, d)], e));
    (0..to.len()).filter_map(kept).collect()
}

fn through_gather(body: &Body, gather: Gather) -> Vec<Link> {
    let (input, result, axes) = (gather.input(body), gather.result(body), gather.axes(body));
    let (indices, first_index) = (gather.indices(body), 1);
    let batch_rank = body.ty(result).rank() - body.ty(input).rank();
    let across_batch = (0..batch_rank).map(|d| {
        let mut link = Link::new((0..indices.len()).map(|number| (first_index + number, d)), d);
        if let Some(number) = counter(body, input, &indices, &axes, (result, batch_rank), d) {
            link.operands.push((0, axes[number]));
            link.counter = Some(first_index + number);
        }
        link
    });
    let across_window =
        whole_dimensions(body, input, &axes, (result, batch_rank)).map(|d| Link::new([(0, d)], batch_rank + d));
    across_batch.chain(across_window).collect()
}

fn through_scatter(body: &Body, scatter: Scatter) -> Vec<Link> {
    let (target, update, axes) = (scatter.targets(body)[0], scatter.updates(body)[0], scatter.axes(body));
    let group = |group: usize, d: usize| body.operand_range(scatter.op(), group).map(move |position| (position, d));
    let batch_rank = body.ty(update).rank() - body.ty(target).rank();
    let across_batch = (0..batch_rank).filter_map(|d| {
        let number = counter(body, target, &scatter.indices(body), &axes, (update, batch_rank), d)?;
        let link = Link::new(group(0, axes[number]).chain(group(1, d)).chain(group(2, d)), axes[number]);
        Some(Link { counter: Some(body.operand_range(scatter.op(), 1).start + number), ..link })
    });
    let across_window = whole_dimensions(body, target, &axes, (update, batch_rank))
        .map(|d| Link::new(group(0, d).chain(group(2, batch_rank + d)), d));
    across_batch.chain(across_window).collect()
}

/// A tensor with a window for each position in a batch, and the number of the batch's dimensions.
type Windows = (Value, usize);

/// The dimensions of a table that each window spans.
fn whole_dimensions(body: &Body, table: Value, axes: &[usize], windows: Windows) -> impl Iterator<Item = usize> {
    let is_whole = move |d: &usize| !axes.contains(d) && same_size(body, (table, *d), (windows.0, windows.1 + d));
    (0..body.ty(table).rank()).filter(is_whole)
}

/// Which of some indices gives each position along one dimension of the batch its own slab of the table.
fn counter(body: &Body, table: Value, indices: &[Value], axes: &[usize], windows: Windows, d: usize) -> Option<usize> {
    indices.iter().zip(axes).position(|(&index, &axis)| {
        let is_thin = body.ty(windows.0).shape()[windows.1 + axis] == 1;
        is_thin && counts_along(body, index, d) && same_size(body, (table, axis), (index, d))
    })
}

/// Whether each element of a tensor is its own position along a dimension.
fn counts_along(body: &Body, tensor: Value, d: usize) -> bool {
    if let Some(Attribute::Dense(numbers)) = body.constant_value(tensor) {
        let (size, stride) = (numbers.shape()[d], numbers.shape()[d + 1..].iter().product::<i64>());
        return numbers.iter().zip(0..).all(|(number, position): (_, i64)| number.to_i64() == position / stride % size);
    }
    if let Some(broadcast) = body.producer::<Broadcast>(tensor) {
        let (input, source) = (broadcast.input(body), broadcast.dimensions(body).iter().position(|&own| own == d));
        return source.is_some_and(|source| body.ty(input).shape()[source] != 1 && counts_along(body, input, source));
    }
    let is_wide = |value: Value| body.ty(value).element().is_integer() && body.ty(value).element().bits() >= 32;
    let source = body.producer::<Convert>(tensor).map_or(tensor, |convert| convert.operand(body));
    body.producer::<Iota>(source).is_some_and(|iota| iota.dimension(body) == d) && is_wide(source) && is_wide(tensor)
}
