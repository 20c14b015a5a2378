//! Rewrites general reductions and convolutions as loops over whole tensors, whose ops all have derivatives.

use terrace_core::{Affine, Block, Builder, Element, Op, OpType, Result, Scalar, Value};
use terrace_dialects::graph::{
    self, Broadcast, Contract, Convolution, Extract, FromElements, Function, Reduce, ReduceWindow, Reshape, Slice,
    Transpose,
};
use terrace_dialects::index;
use terrace_dialects::scan::For;
use terrace_dialects::shape::{self, pick};

use super::sweep::reshaped_like;
use super::{Derivatives, Mode};
use crate::loops::{Editor, read_row};
use crate::rounding::{SHORT_CHAIN, widen_sums};
use crate::support::{filled, lift_combiner};

/// Replaces a reduction by a loop of `count` steps. Each combines the whole tensors that `terms` gives.
fn fold(
    b: &mut Builder,
    op: Op,
    (inits, combiner): (Vec<Value>, Block),
    count: Affine,
    terms: impl FnOnce(&mut Builder, Value) -> Vec<Value>,
) -> Result<bool> {
    let sizes = shape::sizes(b, b.result(op));
    let starts: Vec<_> = inits.into_iter().map(|init| Broadcast::fill(b, init, &sizes)).collect();
    let is_elementwise = b.ops(combiner).all(|op| op == b.terminator(combiner) || graph::function(b, op).is_some());
    let results = For::with(b, [0.into(), count], 1, &starts, |b, step, state| {
        let operands = [state, &terms(b, step)].concat();
        match is_elementwise {
            true => lift_combiner(b, combiner, &operands, |b, scalar| Broadcast::fill(b, scalar, &sizes)),
            false => combine_elements(b, combiner, &operands, &sizes),
        }
    });
    b.replace(op, results);
    Ok(true)
}

/// Applies any combiner to tensors, in a scan over their elements.
fn combine_elements(b: &mut Builder, combiner: Block, operands: &[Value], sizes: &[Affine]) -> Vec<Value> {
    let count = index::product(b, sizes);
    let flat: Vec<_> = operands.iter().map(|&tensor| Reshape::build(b, tensor, std::slice::from_ref(&count))).collect();
    let mut scan = Editor::create(b, count);
    let rows: Vec<_> = flat.into_iter().map(|flat| scan.add_sequence(b, flat, false)).collect();
    let inside = &mut scan.inside(b);
    let elements: Vec<_> = rows.into_iter().map(|row| Extract::build(inside, row, &[])).collect();
    for element in inside.clone_block(combiner, &elements) {
        let row = FromElements::build(inside, &[element], inside.ty(element).to_tensor());
        scan.add_trace(inside, row, Vec::new(), false);
    }
    scan.finish(b).traces.iter().map(|trace| Reshape::build(b, trace.result, sizes)).collect()
}

/// Gives the sums of a reduction the wider accumulators that they would lose as a plain loop. Returns whether it did.
fn widen(b: &mut Builder, op: Op, terms: &Affine) -> bool {
    let is_short = terms.as_constant().is_some_and(|terms| terms <= SHORT_CHAIN);
    let results = widen_sums(b, op, if is_short { Element::F32 } else { Element::F64 });
    results.map(|results| b.replace(op, results)).is_some()
}

pub(super) fn reduce(reduce: Reduce, b: &mut Builder) -> Result<bool> {
    let (inputs, kept, reduced) = (reduce.inputs(b), reduce.kept_dimensions(b), reduce.dimensions(b));
    let sizes = shape::sizes(b, inputs[0]);
    let count = index::product(b, &pick(&sizes, &reduced));
    if widen(b, reduce.op(), &count) {
        return Ok(true);
    }
    let stack = |&input: &Value| {
        let ordered = Transpose::build(b, input, [&reduced[..], &kept].concat());
        Reshape::build(b, ordered, &[vec![count.clone()], pick(&sizes, &kept)].concat())
    };
    let stacks: Vec<_> = inputs.iter().map(stack).collect();
    fold(b, reduce.op(), (reduce.inits(b), reduce.combiner(b)), count, |b, step| {
        stacks.iter().map(|&stack| read_row(b, stack, step.into())).collect()
    })
}

/// The index at a row-major position in a window.
fn offset_in(b: &mut Builder, window: &[i64], position: Value) -> Vec<Affine> {
    let (mut offset, mut rest) = (vec![Affine::default(); window.len()], Affine::from(position));
    for (i, &size) in offset.iter_mut().zip(window).rev() {
        let outer = index::div(b, &rest, size);
        (*i, rest) = (rest - outer.clone() * size, outer);
    }
    offset
}

/// The element at one offset of every window. It is clamped because no window may fit at all.
fn at_offset(
    b: &mut Builder,
    input: Value,
    offset: &[Affine],
    sizes: &[Affine],
    strides: &[i64],
    dilations: &[i64],
) -> Value {
    let offsets: Vec<_> = offset.iter().zip(dilations).map(|(i, &dilation)| i.clone() * dilation).collect();
    Slice::build(b, input, &offsets, sizes, strides, true)
}

pub(super) fn reduce_window(op: Op, b: &mut Builder, _: Mode, _: &Derivatives) -> Result<bool> {
    let reduce = ReduceWindow::wrap(op);
    let (window, strides, dilations) = (reduce.window(b), reduce.strides(b), reduce.dilations(b));
    let (sizes, count) = (shape::sizes(b, b.result(reduce)), window.iter().copied().fold(1, i64::saturating_mul));
    if widen(b, reduce.op(), &count.into()) {
        return Ok(true);
    }
    let terms = |b: &mut Builder, step: Value| -> Vec<Value> {
        let offset = offset_in(b, &window, step);
        reduce.inputs(b).into_iter().map(|input| at_offset(b, input, &offset, &sizes, &strides, &dilations)).collect()
    };
    let (inits, combiner) = (reduce.inits(b), reduce.combiner(b));
    let (Some(function @ (Function::Min | Function::Max)), &[init]) =
        (graph::combining_function(b, combiner, 0), &inits[..])
    else {
        return fold(b, reduce.op(), (inits, combiner), count.into(), terms);
    };
    // Ties share the derivative equally only if one reduction sees them all.
    let mut scan = Editor::create(b, count.into());
    let row = terms(&mut scan.inside(b), scan.parts.step)[0];
    let stack = scan.add_trace(b, row, sizes.clone(), false);
    scan.finish(b);
    let best = Reduce::with(b, function, stack, init, vec![0]);
    b.replace(reduce, [best]);
    Ok(true)
}

/// A sum, over the kernel's offsets, of one matrix product for each group.
pub(super) fn convolution(op: Op, b: &mut Builder, _: Mode, _: &Derivatives) -> Result<bool> {
    let convolution = Convolution::wrap(op);
    let (result, groups, mut window) = (convolution.result(b), convolution.groups(b), convolution.kernel_shape(b));
    let [channels, features] = window.split_off(window.len() - 2)[..] else { unreachable!("the op was verified") };
    let (element, mut pixels) = (b.ty(result).element(), shape::sizes(b, result));
    pixels.pop();
    let (wide, rank) = (graph::accumulator_for(element), pixels.len());
    let [image, kernel] = [convolution.image(b), convolution.kernel(b)].map(|operand| graph::convert(b, operand, wide));
    let count = window.iter().product::<i64>();
    let kernel = Reshape::build(b, kernel, &index::constants(&[count, channels, groups, features / groups]));
    let [strides, dilations] =
        [convolution.strides(b), convolution.dilations(b)].map(|steps| [&[1], &steps[..], &[1]].concat());

    let zeros =
        filled(b, Scalar::int(wide, 0), &[&[groups.into()], &pixels[..], &[(features / groups).into()]].concat());
    let sums = For::with(b, [0.into(), count.into()], 1, &[zeros], |b, step, state| {
        let offset = [vec![0.into()], offset_in(b, &window, step), vec![0.into()]].concat();
        let seen =
            at_offset(b, image, &offset, &[&pixels[..], &[(channels * groups).into()]].concat(), &strides, &dilations);
        let seen = Reshape::build(b, seen, &[&pixels[..], &[groups.into(), channels.into()]].concat());
        let weights = read_row(b, kernel, step.into());
        let term = Contract::build(b, seen, weights, [rank], [1], [rank + 1], [0]);
        vec![graph::apply(b, Function::Add, &[state[0], term])]
    });
    let grouped = Transpose::build(b, sums[0], (1..=rank).chain([0, rank + 1]).collect::<Vec<_>>());
    let narrowed = graph::convert(b, grouped, element);
    let merged = reshaped_like(b, narrowed, result);
    b.replace(convolution, [merged]);
    Ok(true)
}
