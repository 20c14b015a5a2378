//! Follows the elements of small tensors through the ops that a frontend builds, since those may hold shapes.
//!
//! An op on constants is evaluated. An op on tensors whose elements are at hand as scalars is repeated on the scalars.

use rustc_hash::FxHashMap;
use terrace_core::{Affine, Attribute, Body, Builder, Datum, Element, Op, OpType, Scalar, Tensor, Traits, Value};

use super::{listed_elements, sizes};
use crate::fold::Folder;
use crate::graph::{self, Broadcast, Concatenate, FromElements, Function, Gather, Reshape, Reverse, Slice};
use crate::graph::{Extract, Reduce, Transpose};
use crate::scan;

/// The most elements of a tensor that is followed.
pub const MAX_ELEMENTS: i64 = 256;

/// Applies a function to scalars, for a result of some type, as [`compute`] does.
pub type Compute<'a> = &'a dyn Fn(&mut Builder, Function, &[Value], Element) -> Value;

/// What is known of the results of the ops so far.
#[derive(Default)]
pub struct Known {
    constants: FxHashMap<Value, Attribute>,
    elements: FxHashMap<Value, Vec<Value>>,
}

impl Known {
    fn constant(&self, body: &Body, value: Value) -> Option<Datum> {
        Datum::from_attribute(self.constants.get(&value).or_else(|| body.constant_value(value))?)
    }

    /// Records the scalars that are the elements of a tensor.
    pub fn list(&mut self, tensor: Value, elements: Vec<Value>) {
        self.elements.insert(tensor, elements);
    }

    /// The elements of a value as scalars, if they are known.
    pub fn elements(&self, b: &mut Builder, value: Value) -> Option<Vec<Value>> {
        match self.constants.get(&value) {
            Some(Attribute::Dense(tensor)) => Some(tensor.iter().map(|element| b.constant(element)).collect()),
            Some(scalar) => Some(vec![b.constant(scalar.clone())]),
            None => self.elements.get(&value).cloned().or_else(|| listed_elements(b, value)),
        }
    }

    /// A tensor as a constant, or else as a list of its elements, as far as those are known.
    pub fn simplest(&self, b: &mut Builder, tensor: Value) -> Value {
        if let Some(constant) = self.constants.get(&tensor).cloned() {
            return b.constant(constant);
        }
        let (ty, Some(elements)) = (b.ty(tensor), self.elements.get(&tensor)) else { return tensor };
        let numbers: Option<Vec<_>> = elements.iter().map(|&element| b.splat_value(element)).collect();
        match numbers.and_then(|numbers| Tensor::from_elements(ty.element(), &ty.static_shape()?, numbers).ok()) {
            Some(constant) => b.constant(Attribute::Dense(constant)),
            None => FromElements::build(b, elements, ty),
        }
    }

    /// Finds what it can about the results of the latest op.
    pub fn learn(&mut self, b: &mut Builder, op: Op) {
        self.learn_by(b, op, &compute);
    }

    /// As [`Self::learn`], for a frontend that knows more about its sizes.
    pub fn learn_by(&mut self, b: &mut Builder, op: Op, compute: Compute) {
        let is_small = |value: &Value| b.ty(*value).count().is_some_and(|count| count <= MAX_ELEMENTS);
        let gives_little = b.has(op, Traits::PURE) && b.results(op).iter().all(is_small);
        let is_small = gives_little && b.operands(op).iter().all(is_small);
        let reads_a_part = b.is::<Slice>(op) || b.is::<Gather>(op) || b.is::<Extract>(op);
        // Weights are better laid out when the passes see that they are constants.
        let is_cheap = is_small || (gives_little && reads_a_part) || b.is::<Reshape>(op);
        if is_cheap
            && b.results(op).iter().all(|&result| b.ty(result).is_static())
            && !b.has(op, Traits::CONSTANT)
            && let Some(results) = Folder::evaluate(b, op, |value| self.constant(b, value))
        {
            let results = b.results(op).iter().zip(results);
            self.constants.extend(results.filter_map(|(&result, datum)| Some((result, datum.into_attribute()?))));
        } else if let (true, &[result]) = (is_small, b.results(op))
            && b.ty(result).is_tensor()
            && let Some(elements) = self.result_elements(b, op, compute)
        {
            self.elements.insert(result, elements);
        } else if b.is::<scan::Assert>(op)
            && self.constant(b, b.operands(op)[0]).is_some_and(|it| it.scalar().is_true())
        {
            b.erase(op);
        }
    }

    fn result_elements(&self, b: &mut Builder, op: Op, compute: Compute) -> Option<Vec<Value>> {
        let (operands, element) = (b.operands(op).to_vec(), b.ty(b.result(op)).element());
        let is_listed = |operand: &Value| {
            b.ty(*operand).is_scalar()
                || b.producer::<FromElements>(*operand).is_some()
                || self.elements.contains_key(operand)
                || self.constant(b, *operand).is_some()
        };
        if !operands.iter().all(is_listed) {
            return None;
        }
        let lists = operands.iter().map(|&operand| self.elements(b, operand)).collect::<Option<Vec<_>>>()?;
        if let Some(function) = graph::function(b, op) {
            let at = |position: usize| lists.iter().map(|list| list[position]).collect::<Vec<_>>();
            return Some((0..lists[0].len()).map(|position| compute(b, function, &at(position), element)).collect());
        }
        if let Some(reduce) = b.cast::<Reduce>(op).filter(|_| b.ty(b.result(op)).count() == Some(1)) {
            let function = graph::combining_function(b, reduce.combiner(b), 0)?;
            return Some(vec![lists[0].iter().fold(lists[1][0], |all, &x| compute(b, function, &[all, x], element))]);
        }
        self.moved(b, op, &lists)
    }

    /// The elements of an op that only moves those of its operands. It is run on their positions instead.
    fn moved(&self, body: &Body, op: Op, lists: &[Vec<Value>]) -> Option<Vec<Value>> {
        let moves_one =
            [Reshape::info(), Transpose::info(), Reverse::info(), Broadcast::info(), Slice::info(), Gather::info()];
        let moved = match body.info(op) {
            info if moves_one.contains(&info) => 1,
            info if info == Concatenate::info() => lists.len(),
            _ => return None,
        };
        let (mut positions, mut first) = (FxHashMap::default(), 0..);
        for &operand in &body.operands(op)[..moved] {
            let (shape, count) = (body.ty(operand).static_shape()?, body.ty(operand).count()?);
            let numbers = first.by_ref().take(count as usize).map(Scalar::index);
            positions.insert(operand, Datum::from(Tensor::from_elements(Element::Index, &shape, numbers).ok()?));
        }
        if body.operands(op)[moved..].iter().any(|operand| positions.contains_key(operand)) {
            return None;
        }
        let results = Folder::evaluate(body, op, |it| positions.get(&it).cloned().or_else(|| self.constant(body, it)))?;
        let all = lists[..moved].concat();
        Some(results[0].tensor().iter().map(|position| all[position.to_i64() as usize]).collect())
    }
}

/// A function of scalars. Wide integers that are not all constant are computed as sizes.
pub fn compute(b: &mut Builder, function: Function, operands: &[Value], result: Element) -> Value {
    let is_wide = |element| matches!(element, Element::I32 | Element::I64);
    let are_sizes = operands.iter().all(|&operand| is_wide(b.ty(operand).element()))
        && operands.iter().any(|&operand| b.splat_value(operand).is_none());
    let sizes: Vec<Affine> = operands.iter().filter(|_| are_sizes).map(|&it| sizes::of_scalar(b, it)).collect();
    let size = match (function, &sizes[..]) {
        (Function::Compare(predicate), [x, y]) => return sizes::compare(b, predicate, x, y),
        (Function::Convert, [x]) if is_wide(result) => x.clone(),
        (Function::Neg, [x]) => x.clone() * -1,
        (Function::Add, [x, y]) => x.clone() + y,
        (Function::Sub, [x, y]) => x.clone() - y,
        (Function::Mul, [x, y]) => sizes::mul(b, x, y),
        (Function::Div, [x, y]) => sizes::div(b, x, y),
        (Function::Min, [x, y]) => sizes::min(b, x, y),
        (Function::Max, [x, y]) => sizes::max(b, x, y),
        _ => return sizes::apply(b, function, operands, result),
    };
    sizes::to_scalar(b, &size, result)
}
