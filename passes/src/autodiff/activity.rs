//! Finds the active values: those that depend on a varied argument and that a result depends on.
//!
//! It follows each state and result of a loop or branch separately, so the derivative carries nothing for the others.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Diagnostic, Op, Result, Traits, Type, TypeKind, Value};
use terrace_dialects::autodiff::is_differentiable;
use terrace_dialects::build::bits::is_step;
use terrace_dialects::effect::token_type;
use terrace_dialects::graph::Bitcast;
use terrace_dialects::scan::{self, Scan};

use super::Derivative;

/// Every op in a block, at any depth.
pub(super) fn ops_within(body: &Body, block: Block) -> Vec<Op> {
    body.ops(block).flat_map(|op| body.with_nested(op)).collect()
}

/// The active values of a block, whose results are what it yields.
pub(super) fn active_values(body: &Body, block: Block, arguments: &[Value]) -> Result<FxHashSet<Value>> {
    let ops = ops_within(body, block);
    let flow = Flow::of(body, &ops, is_differentiable);
    let (varied, useful) = (reachable(arguments, &flow.successors), reachable(body.yielded(block), &flow.predecessors));
    if let Some(op) = into_memory(body, &ops, &varied).or_else(|| through_bits(body, &ops, &varied, &useful)) {
        return Err(body.error(op, format!("cannot differentiate `{}`: it has no derivative rule", body.name(op))));
    }
    if let Some(value) = through_other_types(body, block, &ops, arguments) {
        let message = format!("cannot differentiate through a value of type {}", body.ty(value));
        let error = Diagnostic::new(message).at(&body.value_location(value));
        return Err(error.with_note("only floating-point scalars and tensors have derivatives, so lower it first"));
    }
    Ok(useful.intersection(&varied).copied().collect())
}

/// An op with an effect that takes a varied value. That could come back unnoticed, and the derivative would silently
/// miss its part.
fn into_memory(body: &Body, ops: &[Op], varied: &FxHashSet<Value>) -> Option<Op> {
    ops.iter().copied().find(|&op| {
        body.blocks(op).is_empty()
            && !body.has_only_effects(op, Traits::empty())
            && body.interface::<Derivative>(op).is_none()
            && body.operands(op).iter().any(|operand| varied.contains(operand))
    })
}

/// A bitcast that makes a useful number from the bits of a varied one, whose part would be missed as well.
fn through_bits(body: &Body, ops: &[Op], varied: &FxHashSet<Value>, useful: &FxHashSet<Value>) -> Option<Op> {
    let casts = || ops.iter().copied().filter(|&op| body.is::<Bitcast>(op));
    let bits: Vec<_> = casts().filter(|&op| varied.contains(&body.operands(op)[0])).map(|op| body.result(op)).collect();
    if bits.is_empty() {
        return None;
    }
    let is_integer = |ty: Type| ty.try_element().is_some_and(|element| !element.is_float() && element.bits() > 1);
    let derived = reachable(&bits, &Flow::of(body, ops, is_integer).successors);
    let is_useful = |value: Value| is_differentiable(body.ty(value)) && useful.contains(&value);
    casts().find(|&op| {
        let (bits, number) = (body.operands(op)[0], body.result(op));
        derived.contains(&bits) && is_useful(number) && !is_step(body, bits, body.ty(number).element())
    })
}

/// A value of a dialect's own type on the way from a varied argument to a result. Its part would be missed too.
fn through_other_types(body: &Body, block: Block, ops: &[Op], arguments: &[Value]) -> Option<Value> {
    fn is_other(ty: Type) -> bool {
        matches!(ty.kind(), TypeKind::Dialect | TypeKind::Opaque) && ty != token_type()
    }
    let results = ops.iter().flat_map(|&op| body.results(op)).copied();
    let mut others = results.filter(|&value| is_other(body.ty(value))).peekable();
    others.peek()?;
    let flow = Flow::of(body, ops, |ty| is_differentiable(ty) || is_other(ty));
    let numbers: Vec<_> = body.yielded(block).iter().copied().filter(|&it| is_differentiable(body.ty(it))).collect();
    let (varied, useful) = (reachable(arguments, &flow.successors), reachable(&numbers, &flow.predecessors));
    others.find(|value| varied.contains(value) && useful.contains(value))
}

type Edges = FxHashMap<Value, Vec<Value>>;

/// Which values are computed from which, among those of the types that it `follows`.
struct Flow {
    follows: fn(Type) -> bool,
    successors: Edges,
    predecessors: Edges,
}

impl Flow {
    fn of(body: &Body, ops: &[Op], follows: fn(Type) -> bool) -> Self {
        let mut flow = Self { follows, successors: Edges::default(), predecessors: Edges::default() };
        ops.iter().for_each(|&op| flow.add_op(body, op));
        flow
    }

    fn connect(&mut self, body: &Body, sources: &[Value], targets: &[Value]) {
        let [sources, targets]: [Vec<_>; 2] = [sources, targets]
            .map(|values| values.iter().copied().filter(|&value| (self.follows)(body.ty(value))).collect());
        sources.iter().for_each(|&source| self.successors.entry(source).or_default().extend(&targets));
        targets.iter().for_each(|&target| self.predecessors.entry(target).or_default().extend(&sources));
    }

    fn add_op(&mut self, body: &Body, op: Op) {
        if let Some(parts) = body.cast::<Scan>(op).map(|scan| scan.parts(body)) {
            parts.sequences.iter().for_each(|sequence| self.connect(body, &[sequence.source], &sequence.rows));
            parts.traces.iter().for_each(|trace| self.connect(body, &[trace.row], &[trace.result]));
            for state in &parts.states {
                self.connect(body, &[state.initial, state.next], &[&state.previous[..], &[state.result]].concat());
            }
        } else if let Some(channels) = scan::channels(body, op) {
            for channel in channels {
                let sources = [channel.initial.as_slice(), &channel.yielded].concat();
                self.connect(body, &sources, &[&channel.arguments[..], &[channel.result]].concat());
            }
        } else if !body.interface::<Derivative>(op).is_some_and(|derivative| derivative.is_zero) {
            self.connect(body, &[body.operands(op), &body.captures(op)].concat(), body.results(op));
        }
    }
}

fn reachable(starts: &[Value], edges: &Edges) -> FxHashSet<Value> {
    let (mut reached, mut pending) = (FxHashSet::default(), starts.to_vec());
    while let Some(value) = pending.pop() {
        if reached.insert(value) {
            pending.extend(edges.get(&value).into_iter().flatten());
        }
    }
    reached
}
