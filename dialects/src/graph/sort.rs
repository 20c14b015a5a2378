//! Sorting.

use terrace_core::op::Constraint;
use terrace_core::op::constraint::TENSOR;
use terrace_core::{
    Behavior, Block, Body, Builder, Datum, Element, Machine, Result, Scalar, Tensor, Traits, Type, Value, check_room,
    ensure, for_each_index, ops,
};

use super::{Function, Predicate, Yield, apply, one, one_type};
use crate::shape::{Size, check_dimensions, check_range, check_rank, common_shape};

const KEYS: Constraint = Constraint::new("a tensor of i32 or i64 that has a dimension", |ty| {
    ty.is_tensor() && ty.rank() > 0 && matches!(ty.element(), Element::I32 | Element::I64)
});

ops! {
    /// Sorts tensors of one shape together along a dimension, and keeps equal elements in their order. The comparator
    /// takes an element of each input from one position, then from another, and yields whether the first must go
    /// before the second. Unless that is a strict weak order, the elements come in no particular order.
    Sort("graph.sort") {
        operands { inputs: many(TENSOR) }
        attributes { dimension: usize }
        regions { comparator: one }
        infers { results: many(TENSOR) }
        traits { PURE, REPEATS, SAME_SHAPE }
        syntax "$inputs along $dimension$attrs : $type(inputs) precedes$bindings $comparator"
    }

    /// The `i64` positions of the `count` least keys along the last dimension, from the least on. Equal keys keep their
    /// order. It is an error if there are fewer keys.
    ArgSort("graph.arg_sort") {
        operands { keys: one(KEYS) }
        indices { count }
        infers { positions: one(TENSOR) }
        traits { PURE }
        syntax "$keys first $count$attrs : $type(keys)"
    }
}

impl Sort {
    /// Sorts by the first input, in which NaN counts as greater than any number and the two zeros are equal.
    pub fn by_first(b: &mut Builder, inputs: &[Value], dimension: usize, descending: bool) -> Vec<Value> {
        let elements: Vec<Type> = inputs.iter().map(|&input| b.ty(input).element().into()).collect();
        let comparator = b.region(&elements.repeat(2), |b, arguments| {
            let (first, second) = (arguments[0], arguments[inputs.len()]);
            let [low, high] = if descending { [second, first] } else { [first, second] };
            let precedes = if elements[0].element().is_inexact() {
                let is_number = apply(b, Function::Compare(Predicate::Eq), &[low, low]);
                let follows = apply(b, Function::Compare(Predicate::Ge), &[low, high]);
                let may_precede = apply(b, Function::Not, &[follows]);
                apply(b, Function::And, &[is_number, may_precede])
            } else {
                apply(b, Function::Compare(Predicate::Lt), &[low, high])
            };
            Yield::build(b, &[precedes]);
        });
        Self::build(b, inputs, dimension, comparator).results(b)
    }
}

impl Behavior for Sort {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        verify_sort(body, &self.inputs(body), self.dimension(body))?;
        Ok(Some(body.types(&self.inputs(body))))
    }

    fn verify(self, body: &Body) -> Result<()> {
        verify_comparator(body, &self.inputs(body), self.comparator(body), Traits::empty())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let inputs = machine.get_all(&self.inputs(body));
        sorted(machine, &inputs, self.dimension(body), self.comparator(body))
    }
}

/// Checks that the inputs of a sort, on tensors or on buffers, fit together.
pub(crate) fn verify_sort(body: &Body, inputs: &[Value], dimension: usize) -> Result<()> {
    let types = body.types(inputs);
    ensure!(!types.is_empty(), "there must be at least one input");
    for ty in &types {
        ensure!(ty.shape() == types[0].shape(), "the inputs differ in shape: {} and {ty}", types[0]);
    }
    check_dimensions(&[dimension], types[0].rank())
}

pub(crate) fn verify_comparator(body: &Body, inputs: &[Value], block: Block, allowed: Traits) -> Result<()> {
    let elements: Vec<Type> = inputs.iter().map(|&input| body.ty(input).element().into()).collect();
    Yield::verify_on_pairs(body, block, "comparator", &elements, &[Element::I1.into()], allowed)
}

/// What a sort gives.
pub(crate) fn sorted(
    machine: &mut dyn Machine,
    inputs: &[Datum],
    dimension: usize,
    comparator: Block,
) -> Result<Vec<Datum>> {
    let mut lines = common_shape(inputs.iter().map(Datum::shape))?.to_vec();
    let length = std::mem::replace(&mut lines[dimension], 1);
    check_room(length as usize, (inputs.len() + 4) * size_of::<Datum>())?;
    let mut results: Vec<Tensor> = inputs.iter().map(|input| input.tensor().clone()).collect();
    for_each_index(&lines, |start| {
        let at = |position: i64| [&start[..dimension], &[position], &start[dimension + 1..]].concat();
        let item = |position| inputs.iter().map(|input| Ok(input.tensor().at(&at(position))?.into())).collect();
        let items = (0..length).map(item).collect::<Result<Vec<Vec<Datum>>>>()?;
        let sorted = merge_sort(items, &mut |first, second| {
            Ok(machine.run(comparator, [&first[..], second].concat())?[0].scalar().is_true())
        })?;
        (0..).zip(sorted).try_for_each(|(position, item)| {
            results.iter_mut().zip(item).try_for_each(|(result, value)| result.set(&at(position), value.scalar()))
        })
    })?;
    Ok(results.into_iter().map(Datum::from).collect())
}

impl Behavior for ArgSort {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (keys, count) = (body.ty(self.keys(body)), self.count(body));
        check_rank("counts", &count, 1)?;
        let (length, lines) = keys.shape().split_last().expect("the keys have a dimension");
        if let Some(count) = count[0].as_constant() {
            check_range(0, count, 1, length.get().unwrap_or(Type::MAX_ELEMENTS))?;
        }
        one_type(keys.with_element(Element::I64).with_shape(lines.iter().copied().chain([count[0].dim()])))
    }

    fn result_size(self, b: &mut Builder, _: Value, dimension: usize) -> Size {
        let keys = self.keys(b);
        if dimension + 1 < b.ty(keys).rank() {
            Size::SameAs(keys, dimension)
        } else {
            Size::Is(self.count(b).remove(0))
        }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (keys, count) = (machine.get(self.keys(body)).tensor(), machine.indices(&self.count(body))[0]);
        let (&length, lines) = keys.shape().split_last().expect("the keys have a dimension");
        check_range(0, count, 1, length)?;
        check_room(keys.count(), size_of::<Scalar>())?;
        let mut positions = Vec::new();
        for start in (0..keys.count()).step_by(length.max(1) as usize) {
            let mut line = Vec::from_iter(0..length);
            line.sort_by_cached_key(|&position| keys.get(start + position as usize).to_i128());
            positions.extend(line[..count as usize].iter().map(|&position| Scalar::int(Element::I64, position)));
        }
        one(Tensor::from_elements(Element::I64, &[lines, &[count]].concat(), positions)?)
    }
}

/// The standard library's sort may panic on a comparator that is not an order, and cannot pass on an error.
fn merge_sort<T>(mut items: Vec<T>, precedes: &mut dyn FnMut(&T, &T) -> Result<bool>) -> Result<Vec<T>> {
    if items.len() < 2 {
        return Ok(items);
    }
    let mut right = merge_sort(items.split_off(items.len() / 2), precedes)?.into_iter().peekable();
    let mut merged = Vec::new();
    for item in merge_sort(items, precedes)? {
        while right.peek().map_or(Ok(false), |next| precedes(next, &item))? {
            merged.extend(right.next());
        }
        merged.push(item);
    }
    merged.extend(right);
    Ok(merged)
}
