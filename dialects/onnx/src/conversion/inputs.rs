//! Marks the inputs of a model that decide a rank or an axis, so that the compiler waits for their values.
//!
//! ```text
//! func.func @main(%x: tensor<2x3xf32>, %axes: tensor<1xi64>)    =>    %axes: tensor<1xi64> {terrace.specialize}
//!   %y = onnx.node "ReduceSum" opset 13 (%x, %axes)
//! ```
//!
//! An input that only gives sizes stays dynamic, unless its own length is. Nodes that no value could help are refused
//! here already, rather than at the first call.

use rustc_hash::FxHashSet;
use terrace_core::pass::{Options, Pass};
use terrace_core::{Attribute, Body, Op, Result, Value};
use terrace_dialects::func::{Func, SPECIALIZE};

use super::fold::MAX_ELEMENTS;
use super::operator::{self, Operator};
use crate::ops;

/// The pass `mark-onnx-inputs`.
pub static MARK_ONNX_INPUTS: Pass =
    Pass::on_functions("mark-onnx-inputs", "Marks the inputs of an ONNX model that must be known to compile it", run);

fn run(body: &mut Body, _: &Options) -> Result<()> {
    let (Some(function), Some(entry)) = (Func::of(body), body.entry()) else { return Ok(()) };
    let (values, lengths) = (sources(body, '!', read_by), sources(body, '#', lengths_from));
    let is_needed = |argument: &Value| match (body.ty(*argument).count(), body.ty(*argument).rank()) {
        (Some(count), _) => count <= MAX_ELEMENTS && values.contains(argument),
        (None, rank) => rank == 1 && (values.contains(argument) || lengths.contains(argument)),
    };
    let are_needed: Vec<_> = body.arguments(entry).iter().map(is_needed).collect();
    if !are_needed.contains(&true) {
        return Ok(());
    }
    operator::unsupported(body).finish()?;
    function.edit_argument_attributes(body, |position, attributes| {
        if are_needed[position] {
            attributes.insert(SPECIALIZE, Attribute::Unit);
        }
    });
    Ok(())
}

/// The inputs of nodes that have this mark in their signatures, and all that `step` leads to from their nodes.
fn sources(body: &Body, mark: char, step: fn(&Body, Op) -> Vec<Value>) -> FxHashSet<Value> {
    let marked = |op| inputs_where(body, op, |input| input.starts_with(mark));
    let (mut pending, mut found): (Vec<_>, _) =
        (body.walk().into_iter().flat_map(marked).collect(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if found.insert(value) {
            pending.extend(body.definer(value).into_iter().flat_map(|op| step(body, op)));
        }
    }
    found
}

fn inputs_where(body: &Body, op: Op, is_wanted: impl Fn(&str) -> bool) -> Vec<Value> {
    let Some(operator) = body.cast(op).and_then(|node| Operator::of(body, node).ok()) else { return Vec::new() };
    let inputs = body.operands(op).iter().enumerate();
    inputs.filter(|(position, _)| operator.input(*position).is_some_and(&is_wanted)).map(|(_, &input)| input).collect()
}

/// The values whose elements a node, or a graph of it, reads.
fn read_by(body: &Body, op: Op) -> Vec<Value> {
    let yielded = body.blocks(op).iter().flat_map(|&graph| body.yielded(graph)).copied();
    inputs_where(body, op, |input| !input.starts_with('~')).into_iter().chain(yielded).collect()
}

/// The lists that a node passes on whole.
fn lengths_from(body: &Body, op: Op) -> Vec<Value> {
    let passes_on = |node: ops::Node| matches!(&*node.op_type(body), "Identity" | "Cast" | "Concat");
    if body.cast(op).is_some_and(passes_on) { body.operands(op).to_vec() } else { Vec::new() }
}
