//! The interface that gives an op a derivative, and the sweeps over a block that call it.

use rustc_hash::{FxHashMap, FxHashSet};
use terrace_core::{Block, Body, Builder, Mapping, Op, OpType, Result, Value, bail};
use terrace_dialects::graph::{Mul, Reshape, float_like};
use terrace_dialects::scan::Assert;
use terrace_dialects::shape;

use super::effects::check_repeatable;
use super::masks;

/// Which way derivatives flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// From operands to results, as tangents.
    Forward,
    /// From results to operands, as cotangents.
    Reverse,
}

type Rule = fn(Op, &mut Builder, &mut Derivatives) -> Result<()>;
type Expansion = fn(Op, &mut Builder, Mode, &Derivatives) -> Result<bool>;

/// An interface: how an op is differentiated.
#[derive(Clone, Copy)]
pub struct Derivative {
    forward: Rule,
    reverse: Rule,
    pub(super) expansion: Expansion,
    pub(super) is_zero: bool,
}

impl Derivative {
    /// For an op whose results do not change with small changes of its operands.
    pub const ZERO: Self = Self { is_zero: true, ..Self::new(|_, _, _| Ok(()), |_, _, _| Ok(())) };

    /// For an op that has no rules but an expansion.
    pub(crate) const NONE: Self = Self::new(missing, missing);

    /// A rule for each mode. `forward` builds after the op, and sets its results' derivatives from its operands'.
    /// `reverse` builds after the whole function, and accumulates its operands' derivatives from its results'.
    pub const fn new(forward: Rule, reverse: Rule) -> Self {
        Self { forward, reverse, expansion: |_, _, _, _| Ok(false), is_zero: false }
    }

    /// For an elementwise function of one operand. Its [`Slope`] serves both modes.
    pub const fn of_slope<T: Slope>() -> Self {
        Self::new(
            |op, b, derivatives| chain::<T>(op, b, derivatives, b.operands(op)[0], b.result(op)),
            |op, b, derivatives| chain::<T>(op, b, derivatives, b.result(op), b.operands(op)[0]),
        )
    }

    /// For an op with one differentiable operand and result, which come first.
    pub(super) const fn of_unary<T: Unary>() -> Self {
        let forward: Rule = |op, b, derivatives| {
            let tangent = derivatives.get_or_zeros(b, b.operands(op)[0]);
            derivatives.set(b.result(op), T::wrap(op).tangent(b, tangent));
            Ok(())
        };
        let reverse: Rule = |op, b, derivatives| {
            let cotangent = derivatives.get_or_zeros(b, b.result(op));
            derivatives.accumulate(b, b.operands(op)[0], |b| T::wrap(op).cotangent(b, cotangent));
            Ok(())
        };
        Self::new(forward, reverse)
    }

    /// Adds a step that may first replace the op by others, which have rules. It returns whether it did.
    #[must_use]
    pub(crate) const fn with_expansion(self, expansion: Expansion) -> Self {
        Self { expansion, ..self }
    }
}

/// An op that applies a function to each element of its one operand. See [`Derivative::of_slope`].
pub trait Slope: OpType {
    /// Builds the derivative of the function at each element. It has the operand's type.
    fn slope(self, b: &mut Builder) -> Value;
}

/// See [`Derivative::of_unary`].
pub(super) trait Unary: OpType {
    /// The tangent of the result, from that of the operand.
    fn tangent(self, b: &mut Builder, tangent: Value) -> Value;
    /// The cotangent of the operand, from that of the result.
    fn cotangent(self, b: &mut Builder, cotangent: Value) -> Value;
}

/// The chain rule, from the derivative of one side of an op to that of the other.
fn chain<T: Slope>(op: Op, b: &mut Builder, derivatives: &mut Derivatives, from: Value, to: Value) -> Result<()> {
    let known = derivatives.get_or_zeros(b, from);
    let (mask, known) = masks::split(b, known).map_or((None, known), |(mask, values)| (Some(mask), values));
    derivatives.accumulate(b, to, |b| {
        let slope = T::wrap(op).slope(b);
        let term = Mul::build(b, known, slope);
        mask.map_or(term, |mask| masks::masked(b, mask, term))
    });
    Ok(())
}

pub(super) fn missing(op: Op, b: &mut Builder, _: &mut Derivatives) -> Result<()> {
    bail!("cannot differentiate `{}`: it has no derivative rule", b.name(op))
}

/// The tangents or cotangents so far. A value without one has a derivative of zero.
pub struct Derivatives {
    pub(super) active: FxHashSet<Value>,
    known: FxHashMap<Value, Value>,
    /// The backward scan whose step is being built, if any.
    pub(super) backward_scan: Option<Op>,
}

impl Derivatives {
    pub(super) fn new(active: FxHashSet<Value>) -> Self {
        Self { active, known: FxHashMap::default(), backward_scan: None }
    }

    /// Whether a value lies on a path from an argument that is varied to a result.
    pub fn is_active(&self, value: Value) -> bool {
        self.active.contains(&value)
    }

    /// A value's derivative, unless it is zero.
    pub fn get(&self, value: Value) -> Option<Value> {
        self.known.get(&value).copied()
    }

    /// A value's derivative, made of zeros if need be.
    pub fn get_or_zeros(&self, b: &mut Builder, value: Value) -> Value {
        self.get(value).unwrap_or_else(|| float_like(b, value, 0.0))
    }

    /// Replaces a value's derivative.
    pub fn set(&mut self, value: Value, derivative: Value) {
        self.known.insert(value, derivative);
    }

    /// Adds to the derivative of a value, if that is active. `term` is called only then.
    pub fn accumulate(&mut self, b: &mut Builder, value: Value, term: impl FnOnce(&mut Builder) -> Value) {
        if self.is_active(value) {
            let term = term(b);
            let term = reshaped_like(b, term, value);
            let sum = self.get(value).map_or(term, |sum| masks::add(b, sum, term));
            self.set(value, sum);
        }
    }

    /// The active outer values that an op's regions use.
    pub(super) fn active_captures(&self, body: &Body, op: Op) -> Vec<Value> {
        body.captures(op).into_iter().filter(|&value| self.is_active(value)).collect()
    }

    /// Makes the tangents of the ops of a block, each after its op.
    pub(super) fn forward_sweep(&mut self, body: &mut Body, block: Block) -> Result<()> {
        for op in body.op_list(block) {
            if body.results(op).iter().any(|&result| self.is_active(result)) {
                let rule = body.interface::<Derivative>(op).unwrap_or(Derivative::NONE).forward;
                rule(op, &mut Builder::after(body, op), self).map_err(|error| error.at(body.location(op)))?;
            }
        }
        Ok(())
    }

    /// Makes the cotangents of `ops`, from the last to the first, at the builder's point.
    pub(super) fn reverse_sweep(&mut self, b: &mut Builder, ops: &[Op]) -> Result<()> {
        for &op in ops.iter().rev() {
            if b.results(op).iter().any(|&result| self.get(result).is_some()) {
                let (rule, location) =
                    (b.interface::<Derivative>(op).unwrap_or(Derivative::NONE).reverse, b.location(op).clone());
                rule(op, &mut b.located(location.clone()), self).map_err(|error| error.at(&location))?;
            }
        }
        Ok(())
    }

    /// Runs `sweep` with cotangents of its own, for a region of the reverse program.
    pub(super) fn scoped<T>(&mut self, sweep: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::take(&mut self.known);
        let outcome = sweep(self);
        self.known = outer;
        outcome
    }

    /// Copies the ops of a block, to compute its values again. `mapping` has its arguments, and gets its values.
    /// The caller must [silence](super::effects::silence) the copies.
    pub(super) fn recompute(&mut self, b: &mut Builder, block: Block, mapping: &mut Mapping) -> Result<Vec<Op>> {
        let mut originals = b.op_list(block);
        originals.pop();
        let mut copies = Vec::new();
        for op in originals {
            check_repeatable(b, op)?;
            // What held the first time holds again.
            if !b.is::<Assert>(op) {
                copies.push(b.clone_op(op, mapping));
            }
        }
        let active: Vec<_> =
            mapping.iter().filter(|&(original, _)| self.is_active(original)).map(|(_, copy)| copy).collect();
        self.active.extend(active);
        Ok(copies)
    }
}

/// A tensor with as many elements as `model`, under that one's type.
pub(super) fn reshaped_like(b: &mut Builder, tensor: Value, model: Value) -> Value {
    if b.ty(tensor) == b.ty(model) {
        return tensor;
    }
    let sizes = shape::sizes(b, model);
    Reshape::build(b, tensor, &sizes)
}
