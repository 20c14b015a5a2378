//! Spells out the accumulators of a reduction that sums in a wider type than that of its terms.

use terrace_core::{Body, Builder, Element, Op, Value};
use terrace_dialects::graph::{self, Function, Reduce, ReduceWindow};

/// The function of each result of a reduction, over dimensions or windows, if each has one.
fn functions(body: &Body, op: Op) -> Option<Vec<Function>> {
    let is_reduction = body.is::<Reduce>(op) || body.is::<ReduceWindow>(op);
    is_reduction.then(|| graph::combining_functions(body, body.blocks(op)[0]))?
}

/// Whether an op is a reduction that sums `f16` or `bf16`, which it does in `f32`.
pub(crate) fn is_half_sum(body: &Body, op: Op) -> bool {
    let mut results = functions(body, op).into_iter().flatten().zip(body.results(op));
    results.any(|(function, &result)| function == Function::Add && body.ty(result).element().is_half())
}

/// The results of a reduction whose sums of floats that are narrower than `wide` are made in that type, if it has any.
pub(crate) fn widen_sums(b: &mut Builder, op: Op, wide: Element) -> Option<Vec<Value>> {
    let functions = functions(b, op)?;
    let narrow = Vec::from_iter(b.results(op).iter().map(|&result| b.ty(result).element()));
    let accumulator = |(&function, &element): (&Function, &Element)| {
        let is_widened = function == Function::Add && element.is_float() && element.bits() < wide.bits();
        if is_widened { wide } else { element }
    };
    let accumulators = Vec::from_iter(functions.iter().zip(&narrow).map(accumulator));
    if accumulators == narrow {
        return None;
    }

    // The operands are the inputs, and then as many initial values.
    let operands = b.operands(op).to_vec().into_iter().zip(accumulators.iter().cycle());
    let operands = Vec::from_iter(operands.map(|(operand, &element)| graph::convert(b, operand, element)));
    let (inputs, inits) = operands.split_at(functions.len());
    let combiner = graph::combiner_of_each(b, &functions, &b.types(inits));
    let widened = b.create(match b.cast::<ReduceWindow>(op) {
        Some(op) => ReduceWindow::state(inputs, inits, op.window(b), op.strides(b), op.dilations(b), combiner),
        None => Reduce::state(inputs, inits, b.cast::<Reduce>(op)?.dimensions(b), combiner),
    });
    let results = b.results(widened).to_vec().into_iter().zip(narrow);
    Some(results.map(|(result, element)| graph::convert(b, result, element)).collect())
}

/// The results of a copy of an op on `f16` or `bf16` that computes in `f32`. The first is narrowed again.
pub(crate) fn in_f32(b: &mut Builder, op: Op) -> Vec<Value> {
    let mut wide = b.state(op).clone();
    wide.operands_mut().iter_mut().for_each(|operand| *operand = graph::convert(b, *operand, Element::F32));
    let mut results = b.compute(wide);
    results[0] = graph::convert(b, results[0], b.ty(b.result(op)).element());
    results
}
