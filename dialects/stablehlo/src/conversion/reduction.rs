//! The rules for ops that apply a region to elements.
//!
//! Such a region works on tensors of rank 0. It is lowered where it stands, and then written out again: on scalars to
//! make a combiner, or on whole tensors for a map.

use terrace_core::{Affine, Block, Builder, Element, Mapping, Op, Result, Scalar, Type, Value, ensure};
use terrace_dialects::build::formula::formula;
use terrace_dialects::build::positions;
use terrace_dialects::build::tensors::{
    cast, constants, element_of, iota, make, make_all, pad, reshape, spread, unify,
};
use terrace_dialects::{graph, index, shape};

use super::convert::{is_foreign, lower, rules};
use super::totals::running_total;
use crate::ops::{self as hlo, Padding};

rules! {
    hlo::Reduce => reduce,
    hlo::ReduceWindow => reduce_window,
    hlo::SelectAndScatter => select_and_scatter,
    hlo::Map => map,
}

fn reduce(op: hlo::Reduce, b: &mut Builder) -> Result<Vec<Value>> {
    let ((inputs, inits), mut dimensions) = (inputs_and_inits(b, op.op())?, op.dimensions(b));
    dimensions.sort_unstable();
    let combiner = combiner(b, op.reducer(b))?;
    make_all(b, graph::Reduce::state(&inputs, &inits, dimensions, combiner))
}

fn reduce_window(op: hlo::ReduceWindow, b: &mut Builder) -> Result<Vec<Value>> {
    let window = op.window_dimensions(b);
    let [strides, spacing, dilations] =
        [op.window_strides(b), op.base_dilations(b), op.window_dilations(b)].map(|steps| or_ones(steps, window.len()));
    let edges = edges(op.padding(b), window.len());
    reduce_over(op.op(), b, [window, strides, spacing, dilations], edges)
}

/// The custom call that is `stablehlo.reduce_window` with operands for its attributes.
pub(super) fn dynamic_reduce_window(op: hlo::CustomCall, b: &mut Builder) -> Result<Vec<Value>> {
    let (operands, count) = (op.inputs(b), op.results(b).len());
    let is_complete =
        count > 0 && operands.len() == 2 * count + 5 && op.reducer(b).is_some() && b.blocks(op.op()).len() == 1;
    ensure!(is_complete, "there must be a reducer, inputs, their initial values and five lists");
    let (rank, lists) = (b.ty(operands[0]).rank(), &operands[2 * count..]);
    let steps =
        lists[..4].iter().map(|&list| positions::read_exactly(b, list, rank)).collect::<Result<Vec<_>>>()?.concat();
    let padding = positions::read_exactly(b, lists[4], 2 * rank)?;
    let Some(steps) = constants(&steps) else {
        return running_total(op, b, [&steps[..rank], &steps[rank..], &padding]);
    };
    ensure!(steps.iter().all(|&step| step > 0), "the sizes, strides and dilations must be positive");
    let edges = [0, 1].map(|side| padding.iter().skip(side).step_by(2).cloned().collect());
    reduce_over(op.op(), b, std::array::from_fn(|list| steps[list * rank..][..rank].to_vec()), edges)
}

fn reduce_over(op: Op, b: &mut Builder, steps: [Vec<i64>; 4], mut edges: [Vec<Affine>; 2]) -> Result<Vec<Value>> {
    let ((mut inputs, inits), [window, strides, spacing, dilations]) = (inputs_and_inits(b, op)?, steps);
    let combiner = combiner(b, b.blocks(op)[0])?;
    // StableHLO leaves the grouping of a window open, and `graph` does so only for the functions that it knows. So any
    // other total that runs from the end becomes a forward total of the reversed inputs, which takes linear time.
    let is_dense = [&strides, &spacing, &dilations].iter().all(|steps| steps.iter().all(|&step| step == 1));
    let is_compound = graph::combining_functions(b, combiner).is_none();
    let turned = backward_total(b.ty(inputs[0]), &window, &edges).filter(|_| is_dense && is_compound);
    let turn = |b: &mut Builder, tensor| turned.map_or(tensor, |d| graph::Reverse::build(b, tensor, vec![d]));
    if turned.is_some() {
        edges.reverse();
        swap_sides(b, combiner);
    }
    for (input, &init) in inputs.iter_mut().zip(&inits) {
        let ordered = turn(b, *input);
        *input = pad(b, ordered, init, &edges, &gaps(&spacing))?;
    }
    let results = make_all(b, graph::ReduceWindow::state(&inputs, &inits, window, strides, dilations, combiner))?;
    Ok(results.into_iter().map(|result| turn(b, result)).collect())
}

/// The dimension along which each window reaches from its own element to the last, if it is long.
fn backward_total(ty: Type, window: &[i64], [low, high]: &[Vec<Affine>; 2]) -> Option<usize> {
    /// The longest window that keeps index order, as the semantics promise.
    const LONGEST_ORDERED: i64 = 128;
    let dimension = window.iter().position(|&size| size > LONGEST_ORDERED)?;
    let fits = |d: usize| {
        let has_size = if d == dimension { ty.shape()[d] == window[d] } else { window[d] == 1 };
        has_size && low[d] == 0 && high[d] == window[d] - 1
    };
    (0..window.len()).all(fits).then_some(dimension)
}

/// Makes a combiner put the new scalars on the left of those so far.
fn swap_sides(b: &mut Builder, combiner: Block) {
    let mut arguments = b.arguments(combiner).to_vec();
    let count = arguments.len() / 2;
    arguments.rotate_left(count);
    b.set_arguments(combiner, &arguments);
}

/// Finds the row-major position of the element that each window selects, and scatters the source to those positions.
fn select_and_scatter(op: hlo::SelectAndScatter, b: &mut Builder) -> Result<Value> {
    let sizes = shape::sizes(b, op.operand(b));
    let count = [index::product(b, &sizes)];
    let positions = iota(b, &count, 0, Element::I64)?;
    let positions = reshape(b, positions, &sizes)?;
    let selected = select_in_windows(op, b, positions)?;

    let source = promote_all(b, op.op(), &[op.source(b)])?[0];
    let source = cast(b, source, b.ty(selected).shape())?;
    let windows = [shape::sizes(b, source), vec![1.into()]].concat();
    let updates = reshape(b, source, &windows)?;
    let init = promote_all(b, op.op(), &[op.init_value(b)])?[0];
    let target = make(b, graph::Broadcast::state(init, &count, []))?;
    let combiner = combiner(b, op.scatter(b))?;
    let scattered = make(b, graph::Scatter::state(&[target], &[selected], &[updates], [0], combiner))?;
    reshape(b, scattered, &sizes)
}

/// The one of `positions` that each window selects. Padding has the position -1, and loses to any element.
fn select_in_windows(op: hlo::SelectAndScatter, b: &mut Builder, positions: Value) -> Result<Value> {
    let (operand, ty) = (op.operand(b), b.ty(op.operand(b)));
    let inits = [Scalar::int(ty.element(), 0), Scalar::int(Element::I64, -1)].map(|init| b.constant(init));
    let (edges, ones) = (edges(op.padding(b), ty.rank()), vec![1; ty.rank()]);
    let inputs = [pad(b, operand, inits[0], &edges, &gaps(&ones))?, pad(b, positions, inits[1], &edges, &gaps(&ones))?];

    let select = op.select(b);
    let combiner = scalar_region(b, select, &b.types(&inits).repeat(2), |b, arguments, captures| {
        let (best, best_at, next, next_at) = (arguments[0], arguments[1], arguments[2], arguments[3]);
        let prefers_best = replay(b, select, &[best, next], captures)?[0];
        let stays = formula(b, [prefers_best, best_at, next_at], |[prefers_best, best_at, next_at]| {
            next_at.lt(0) | (best_at.ge(0) & prefers_best)
        });
        Ok(vec![graph::Select::build(b, stays, best, next), graph::Select::build(b, stays, best_at, next_at)])
    })?;
    let [window, strides] = [op.window_dimensions(b), op.window_strides(b)].map(|steps| or_ones(steps, ty.rank()));
    Ok(make_all(b, graph::ReduceWindow::state(&inputs, &inits, window, strides, ones, combiner))?[1])
}

fn map(op: hlo::Map, b: &mut Builder) -> Result<Vec<Value>> {
    let (inputs, block) = (unify(b, &op.inputs(b))?, op.computation(b));
    let captures = lower_region(b, block, |b, outer| spread(b, outer, inputs[0]))?;
    replay(b, block, &inputs, captures)
}

pub(super) fn or_ones(steps: Option<Vec<i64>>, rank: usize) -> Vec<i64> {
    steps.unwrap_or_else(|| vec![1; rank])
}

/// The amounts of padding before and after each dimension.
pub(super) fn edges(padding: Option<Padding>, rank: usize) -> [Vec<Affine>; 2] {
    padding.map_or([vec![0; rank], vec![0; rank]], |padding| padding.amounts()).map(|edge| index::constants(&edge))
}

/// The interior padding that dilates by some factors.
pub(super) fn gaps(dilations: &[i64]) -> Vec<i64> {
    dilations.iter().map(|dilation| dilation - 1).collect()
}

/// A tensor in an element type that is the same or wider.
pub(super) fn promote(b: &mut Builder, tensor: Value, to: Element) -> Result<Value> {
    let from = b.ty(tensor).element();
    let is_same_kind = from.is_float() == to.is_float() && from.is_complex() == to.is_complex();
    ensure!(is_same_kind && from.bits() <= to.bits(), "{from} cannot be promoted to {to}");
    Ok(graph::convert(b, tensor, to))
}

/// One tensor for each result of an op, in one shape and in the results' element types.
pub(super) fn promote_all(b: &mut Builder, op: Op, tensors: &[Value]) -> Result<Vec<Value>> {
    let (tensors, results) = (unify(b, tensors)?, b.types(b.results(op)));
    tensors.into_iter().zip(results).map(|(tensor, result)| promote(b, tensor, result.element())).collect()
}

fn inputs_and_inits(b: &mut Builder, op: Op) -> Result<(Vec<Value>, Vec<Value>)> {
    let (operands, count) = (b.operands(op).to_vec(), b.results(op).len());
    let (inputs, inits) = (promote_all(b, op, &operands[..count])?, promote_all(b, op, &operands[count..2 * count])?);
    ensure!(b.ty(inits[0]).rank() == 0, "an initial value must have rank 0");
    Ok((inputs, inits.into_iter().map(|init| element_of(b, init)).collect()))
}

/// The comparator that does what a region does. That takes the two elements of each input side by side.
pub(super) fn comparator(b: &mut Builder, block: Block, inputs: &[Value]) -> Result<Block> {
    let elements: Vec<Type> = inputs.iter().map(|&input| b.ty(input).element().into()).collect();
    let pairs: Vec<_> = elements.iter().flat_map(|element| [element.to_tensor(); 2]).collect();
    ensure!(b.types(b.arguments(block)) == pairs, "the comparator must take two elements of each input");
    scalar_region(b, block, &elements.repeat(2), |b, arguments, captures| {
        let pairs = (0..inputs.len()).flat_map(|input| [arguments[input], arguments[inputs.len() + input]]);
        replay(b, block, &Vec::from_iter(pairs), captures)
    })
}

/// The combiner that does what a region does.
pub(super) fn combiner(b: &mut Builder, block: Block) -> Result<Block> {
    let scalars: Vec<_> = b.arguments(block).iter().map(|&argument| b.ty(argument).element().into()).collect();
    scalar_region(b, block, &scalars, |b, arguments, captures| replay(b, block, arguments, captures))
}

/// A region that takes `scalars` and yields what `fill` builds. `fill` gets the outer values of `source` as scalars.
fn scalar_region(
    b: &mut Builder,
    source: Block,
    scalars: &[Type],
    fill: impl FnOnce(&mut Builder, &[Value], Mapping) -> Result<Vec<Value>>,
) -> Result<Block> {
    let captures = lower_region(b, source, element_of)?;
    let region = b.new_block(scalars);
    let (arguments, b) = (b.arguments(region).to_vec(), &mut b.moved_to_end(region));
    let results = fill(b, &arguments, captures)?;
    graph::Yield::build(b, &results);
    Ok(region)
}

/// Lowers the ops of a region, and lets `adapt` make a stand-in for each outer value that they use.
fn lower_region(b: &mut Builder, block: Block, mut adapt: impl FnMut(&mut Builder, Value) -> Value) -> Result<Mapping> {
    for op in b.op_list(block) {
        let name = b.name(op);
        // The driver will come to an op that fails here, and say why.
        ensure!(!is_foreign(b, op) || lower(op, &mut Builder::before(b, op)).is_ok(), "`{name}` stays in its region");
    }
    let mut captures = Mapping::default();
    for op in b.op_list(block) {
        let name = b.name(op);
        ensure!(
            op == b.terminator(block) || graph::function(b, op).is_some(),
            "`{name}` in its region is not elementwise"
        );
        for operand in b.operands(op).to_vec() {
            let ty = b.ty(operand);
            ensure!(ty.is_tensor() && ty.rank() == 0, "its region works on {ty}, and not only on single elements");
            if b.scope(operand) != Some(block) && !captures.contains(operand) {
                captures.insert(operand, adapt(b, operand));
            }
        }
    }
    Ok(captures)
}

/// Writes out the elementwise ops of a lowered region for other arguments, and returns its results.
fn replay(b: &mut Builder, block: Block, arguments: &[Value], mut mapping: Mapping) -> Result<Vec<Value>> {
    mapping.extend(b.arguments(block), arguments);
    for op in b.op_list(block) {
        let Some(function) = graph::function(b, op) else { continue };
        let operands = mapping.get_all(b.operands(op));
        let (result, location) = (b.result(op), b.location(op).clone());
        let ty = b.ty(operands[0]).with_element(b.ty(result).element());
        mapping.insert(result, make(&mut b.located(location), function.state(&operands).with_results([ty]))?);
    }
    Ok(mapping.get_all(b.yielded(block)))
}
