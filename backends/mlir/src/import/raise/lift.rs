//! Lifts the scalars of a point to tensors.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Body, Builder, Element, OpState, Result, Scalar, Value};
use terrace_dialects::build::{element_of, iota};
use terrace_dialects::graph::{self, Broadcast, Extract, Function, Predicate, Reduce};
use terrace_dialects::index;
use terrace_dialects::scan::Assert;
use terrace_dialects::shape::{other_dimensions, pick};

use super::Nest;
use crate::import::build::transpose;

/// What one dimension of a lifted tensor stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Axis {
    /// A dimension of the space.
    Plain(usize),
    /// Two of them, of which the second is reduced: the element for `i` and `k` is at `i * stride + k * dilation`.
    Window { position: usize, stride: i64, offset: usize, dilation: i64 },
}

/// The values that a scalar has over the space. Without axes it is that scalar.
#[derive(Clone)]
pub(super) struct Lifted {
    pub(super) value: Value,
    pub(super) axes: Vec<Axis>,
}

impl Lifted {
    pub(super) fn scalar(value: Value) -> Self {
        Self { value, axes: Vec::new() }
    }

    /// A tensor whose dimensions are these of the space.
    pub(super) fn over(b: &mut Builder, tensor: Value, dimensions: &[usize]) -> Self {
        let value = if dimensions.is_empty() { element_of(b, tensor) } else { tensor };
        Self { value, axes: dimensions.iter().map(|&d| Axis::Plain(d)).collect() }
    }

    /// The dimensions of its plain axes.
    pub(super) fn plain(&self) -> Vec<usize> {
        self.axes.iter().filter_map(|axis| if let Axis::Plain(d) = axis { Some(*d) } else { None }).collect()
    }

    pub(super) fn has_windows(&self) -> bool {
        self.plain().len() < self.axes.len()
    }

    /// Its tensor, with the axes in the order of those in `order`.
    pub(super) fn arranged(&self, b: &mut Builder, order: &[Axis]) -> Result<Value> {
        let positions = order.iter().filter_map(|axis| self.axes.iter().position(|own| own == axis));
        transpose(b, self.value, &Vec::from_iter(positions))
    }
}

pub(super) struct Lifter<'a> {
    pub(super) nest: &'a Nest,
    /// The index along each dimension.
    pub(super) point: Vec<Value>,
    pub(super) reduced: Vec<usize>,
    known: FxHashMap<Value, Lifted>,
}

impl<'a> Lifter<'a> {
    pub(super) fn new(body: &Body, nest: &'a Nest, reduced: Vec<usize>) -> Self {
        Self {
            nest,
            point: body.arguments(nest.point)[..nest.sizes.len()].to_vec(),
            reduced,
            known: Default::default(),
        }
    }

    pub(super) fn sizes(&self, dimensions: &[usize]) -> Vec<Affine> {
        pick(&self.nest.sizes, dimensions)
    }

    /// Lifts a scalar. The previous element of an output is its initial one.
    pub(super) fn lift(&mut self, b: &mut Builder, value: Value) -> Result<Lifted> {
        if b.scope(value) != Some(self.nest.point) {
            return Ok(Lifted::scalar(value));
        }
        if let Some(known) = self.known.get(&value) {
            return Ok(known.clone());
        }
        let position = b.position(value);
        let lifted = if let Some(op) = b.definer(value) {
            let b = &mut b.located(b.location(op).clone());
            if let Some(extract) = b.cast::<Extract>(op) {
                let (input, index) = (extract.input(b), extract.index(b));
                self.read(b, input, &index)?
            } else {
                let (state, element) = (b.state(op).clone(), b.ty(value).element());
                let operands = b.operands(op).to_vec().into_iter().map(|operand| self.lift(b, operand));
                let operands = operands.collect::<Result<_>>()?;
                self.elementwise(b, state, operands, element)?
            }
        } else if let Some(output) = position.checked_sub(self.point.len()).map(|n| &self.nest.outputs[n]) {
            self.read(b, output.initial, &output.index)?
        } else {
            let positions = iota(b, &self.sizes(&[position]), 0, Element::Index)?;
            Lifted::over(b, positions, &[position])
        };
        self.known.insert(value, lifted.clone());
        Ok(lifted)
    }

    pub(super) fn apply(&mut self, b: &mut Builder, function: Function, operands: [Lifted; 2]) -> Result<Lifted> {
        let element =
            if matches!(function, Function::Compare(_)) { Element::I1 } else { b.ty(operands[0].value).element() };
        let state = function.state(&[operands[0].value, operands[1].value]);
        self.elementwise(b, state, operands.into(), element)
    }

    /// Makes an op over all the axes of its operands.
    fn elementwise(
        &mut self,
        b: &mut Builder,
        mut state: OpState,
        mut operands: Vec<Lifted>,
        element: Element,
    ) -> Result<Lifted> {
        let mut varying = operands.iter().filter(|operand| !operand.axes.is_empty());
        let first = varying.next().cloned();
        let axes = match first {
            None => Vec::new(),
            Some(first) if varying.all(|other| other.axes == first.axes) => {
                for operand in &mut operands {
                    operand.value = crate::import::build::spread_like(b, operand.value, first.value);
                }
                first.axes
            }
            Some(_) => {
                operands = operands.into_iter().map(|operand| self.unfold(b, operand)).collect::<Result<_>>()?;
                let dimensions = union(&operands);
                for operand in &mut operands {
                    operand.value = self.spread(b, operand.clone(), &dimensions)?;
                }
                dimensions.into_iter().map(Axis::Plain).collect()
            }
        };
        state.operands_mut().iter_mut().zip(&operands).for_each(|(slot, operand)| *slot = operand.value);
        let ty = if axes.is_empty() { element.into() } else { b.ty(operands[0].value).with_element(element) };
        let op = b.create(state.with_results([ty]));
        Ok(Lifted { value: b.result(op), axes })
    }

    /// The tensor over some dimensions, which include all that the value varies with.
    pub(super) fn spread(&mut self, b: &mut Builder, lifted: Lifted, dimensions: &[usize]) -> Result<Value> {
        let lifted = self.unfold(b, lifted)?;
        let order: Vec<_> = dimensions.iter().map(|&d| Axis::Plain(d)).collect();
        let present: Vec<_> = (0..order.len()).filter(|&position| lifted.axes.contains(&order[position])).collect();
        let arranged = lifted.arranged(b, &order)?;
        let is_complete = present.len() == order.len() && !order.is_empty();
        Ok(if is_complete { arranged } else { Broadcast::build(b, arranged, &self.sizes(dimensions), present) })
    }

    /// Asserts that a condition holds at every point.
    pub(super) fn require(&mut self, b: &mut Builder, condition: Lifted, message: &str) -> Result<()> {
        let condition = self.unfold(b, condition)?;
        let mut holds = condition.value;
        if !condition.axes.is_empty() {
            let always = b.constant(Scalar::from(true));
            let all = Reduce::with(b, Function::And, holds, always, Vec::from_iter(0..condition.axes.len()));
            holds = element_of(b, all);
        }
        for size in self.sizes(&other_dimensions(&condition.plain(), self.point.len())) {
            if size.as_constant().is_none_or(|size| size == 0) {
                let is_empty = index::compare(b, Predicate::Eq, &size, &0.into());
                holds = graph::apply(b, Function::Or, &[holds, is_empty]);
            }
        }
        Assert::build(b, holds, message);
        Ok(())
    }
}

/// The dimensions of the plain axes of several values, in order.
pub(super) fn union<'a>(values: impl IntoIterator<Item = &'a Lifted>) -> Vec<usize> {
    let mut dimensions: Vec<_> = values.into_iter().flat_map(Lifted::plain).collect();
    dimensions.sort_unstable();
    dimensions.dedup();
    dimensions
}
