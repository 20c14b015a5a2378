//! The rules for loops, branches and calls. The new op takes over the regions, whose ops are lowered in their turn.

use terrace_core::op::AttributeValue;
use terrace_core::{Block, Body, Builder, Dictionary, Op, OpInfo, OpState, OpType, Result, Type, Value, bail};
use terrace_dialects::build::tensors::{cast, element_of};
use terrace_dialects::{func, graph, index, scan};

use super::convert::{by_rule_of, rules};
use crate::ops as hlo;
use crate::ops::chlo;

rules! {
    hlo::While => while_loop,
    hlo::If => |op, b| {
        let (condition, (branches, types)) = (element_of(b, op.pred(b)), take_branches(op.op(), b)?);
        Ok(scan::If::build(b, condition, branches[0], branches[1], &types).results(b))
    },
    hlo::Case => |op, b| {
        let (integer, (branches, types)) = (element_of(b, op.index(b)), take_branches(op.op(), b)?);
        let position = index::from_integer(b, integer);
        Ok(scan::Switch::build(b, position, &branches, &types).results(b))
    },
    hlo::Composite => composite,
    hlo::OptimizationBarrier => barrier,
    hlo::Tuple => |_, _| not_flattened(),
    hlo::GetTupleElement => |_, _| not_flattened(),
    hlo::CreateToken => |_, _| not_flattened(),
    hlo::AfterAll => |_, _| not_flattened(),
}

/// What a barrier forbids matters to the rounding of floats only.
fn barrier(op: hlo::OptimizationBarrier, b: &mut Builder) -> Result<Vec<Value>> {
    let values = op.values(b).into_iter();
    let guard = |value| match b.ty(value).try_element() {
        Some(element) if element.is_inexact() => graph::Barrier::build(b, value),
        _ => value,
    };
    Ok(values.map(guard).collect())
}

/// JAX exports a CHLO function as a composite of that name, and its own rule does better than the decomposition.
/// That is not so for a loop or a product, which the composite also spells otherwise than the op does.
pub(super) fn chlo_function(body: &Body, op: hlo::Composite) -> Option<&'static OpInfo> {
    let info = body.context().op(&op.name(body))?;
    let is_function = info.dialect() == "chlo" && ![chlo::Scan::info(), chlo::RaggedDot::info()].contains(&info);
    is_function.then_some(info)
}

fn composite(op: hlo::Composite, b: &mut Builder) -> Result<Vec<Value>> {
    let (inputs, callee, types) = (op.inputs(b), op.decomposition(b), b.types(&op.results(b)));
    let Some(info) = chlo_function(b, op) else {
        return Ok(func::Call::build(b, &inputs, callee, &types).results(b));
    };
    let attributes = Dictionary::from_attribute(b.attribute(op.op(), "composite_attributes")).unwrap_or_default();
    let mut state = OpState::new(info).with_attributes(&attributes).with_results(types);
    state.set_all_operands(&inputs)?;
    by_rule_of(b, state)
}

fn not_flattened() -> Result<Value> {
    bail!("run `flatten-tuples` first")
}

fn while_loop(op: hlo::While, b: &mut Builder) -> Result<Vec<Value>> {
    let (initial, test, step) = (op.initial(b), op.cond(b), op.step(b));
    let terminator = b.terminator(test);
    let (outcome, inside) = (b.yielded(test)[0], &mut Builder::before(b, terminator));
    let outcome = element_of(inside, outcome);
    inside.mutate(terminator, scan::Yield::state(&[outcome]));
    let state = b.types(&initial);
    yield_as(b, step, &state)?;
    b.take_blocks(op.op());
    Ok(scan::While::build(b, &initial, test, step).results(b))
}

/// An op's regions, made to yield its result types, and those types.
fn take_branches(op: Op, b: &mut Builder) -> Result<(Vec<Block>, Vec<Type>)> {
    let types = b.types(b.results(op));
    b.blocks(op).to_vec().into_iter().try_for_each(|block| yield_as(b, block, &types))?;
    Ok((b.take_blocks(op), types))
}

/// Ends a block with a `scan.yield` of exactly these types.
fn yield_as(b: &mut Builder, block: Block, types: &[Type]) -> Result<()> {
    let (terminator, returned) = (b.terminator(block), b.yielded(block).to_vec());
    let b = &mut Builder::before(b, terminator);
    let values = returned.into_iter().zip(types).map(|(value, ty)| cast(b, value, ty.shape()));
    let values = values.collect::<Result<Vec<_>>>()?;
    b.mutate(terminator, scan::Yield::state(&values));
    Ok(())
}
