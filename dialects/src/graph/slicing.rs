//! Ops that read or replace a part of a tensor.

use terrace_core::op::constraint::{SCALAR, TENSOR};
use terrace_core::{
    Affine, Behavior, Body, Builder, Datum, Dim, Machine, Result, Tensor, Type, Value, ensure, for_each_index, ops,
};

use super::{one, one_type};
use crate::shape::{check_range, check_rank, check_steps, extent, tensor_type};

ops! {
    /// A window of a tensor. A window that is out of range is an error, unless it is `clamped`, which moves it inside.
    Slice("graph.slice") {
        operands { input: one(TENSOR) }
        indices { offsets, sizes }
        attributes { strides: Vec<i64>, clamped: bool }
        infers { result: one(TENSOR) }
        traits { PURE, SIZED }
        syntax "$input$offsets$( clamped$clamped)? sizes $sizes strides $strides$attrs : $type(input) -> $type(result)"
    }

    /// A tensor with a window replaced. The window is placed as that of `graph.slice` is.
    Update("graph.update") {
        operands { target: one(TENSOR), window: one(TENSOR) }
        indices { offsets }
        attributes { strides: Vec<i64>, clamped: bool }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_SHAPE }
        syntax "$target$offsets$( clamped$clamped)? strides $strides with $window$attrs : $type(window) into $type(target)"
    }

    /// One element of a tensor. An index that is out of range is an error.
    Extract("graph.extract") {
        operands { input: one(TENSOR) }
        indices { index }
        infers { result: one(SCALAR) }
        traits { PURE }
        syntax "$input$index$attrs : $type(input)"
    }

    /// A tensor with one element replaced. An index that is out of range is an error.
    Insert("graph.insert") {
        operands { target: one(TENSOR), element: one(SCALAR) }
        indices { index }
        infers { result: one(TENSOR) }
        traits { PURE, SAME_SHAPE }
        syntax "$target$index with $element$attrs : $type(target)"
    }
}

/// Checks all that is static about a window of `whole`.
pub(crate) fn verify_window(
    whole: Type,
    offsets: &[Affine],
    window: &[Dim],
    strides: &[i64],
    clamped: bool,
) -> Result<()> {
    check_rank("offsets", offsets, whole.rank())?;
    check_rank("sizes", window, whole.rank())?;
    check_steps("strides", strides, whole.rank())?;
    for d in 0..whole.rank() {
        if let (Some(count), Some(size)) = (window[d].get(), whole.shape()[d].get()) {
            check_range(offsets[d].as_constant().filter(|_| !clamped).unwrap_or(0), count, strides[d], size)?;
        }
    }
    Ok(())
}

/// Where a window starts at run time.
fn place_window(
    whole: &[i64],
    mut offsets: Vec<i64>,
    window: &[i64],
    strides: &[i64],
    clamped: bool,
) -> Result<Vec<i64>> {
    for (d, offset) in offsets.iter_mut().enumerate() {
        if clamped {
            *offset = (*offset).min(whole[d].saturating_sub(extent(window[d], strides[d]))).max(0);
        }
        check_range(*offset, window[d], strides[d], whole[d])?;
    }
    Ok(offsets)
}

fn in_whole(index: &[i64], offsets: &[i64], strides: &[i64]) -> Vec<i64> {
    (0..index.len()).map(|d| offsets[d] + index[d] * strides[d]).collect()
}

fn are_constant(offsets: &[Affine]) -> bool {
    offsets.iter().all(|offset| offset.as_constant().is_some())
}

impl Slice {
    /// The window of consecutive elements at `offsets`, which must be in range.
    pub fn window(b: &mut Builder, input: Value, offsets: &[Affine], sizes: &[Affine]) -> Value {
        Self::build(b, input, offsets, sizes, vec![1; sizes.len()], false)
    }
}

impl Behavior for Slice {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let input = body.ty(self.input(body));
        let result = tensor_type(&self.sizes(body), input);
        verify_window(input, &self.offsets(body), result.shape(), &self.strides(body), self.clamped(body))?;
        one_type(result)
    }

    fn may_fail(self, body: &Body) -> bool {
        let is_static = body.ty(self.input(body)).is_static() && body.ty(self.result(body)).is_static();
        !(is_static && (self.clamped(body) || are_constant(&self.offsets(body))))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (input, sizes, strides) =
            (machine.get(self.input(body)).tensor(), machine.indices(&self.sizes(body)), self.strides(body));
        let offsets =
            place_window(input.shape(), machine.indices(&self.offsets(body)), &sizes, &strides, self.clamped(body))?;
        one(Tensor::from_fn(input.element(), &sizes, |index| input.at(&in_whole(index, &offsets, &strides)))?)
    }
}

impl Update {
    /// Replaces the consecutive elements at `offsets`, which must be in range.
    pub fn place(b: &mut Builder, target: Value, window: Value, offsets: &[Affine]) -> Value {
        Self::build(b, target, window, offsets, vec![1; offsets.len()], false)
    }
}

impl Behavior for Update {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (target, window) = (body.ty(self.target(body)), body.ty(self.window(body)));
        ensure!(target.element() == window.element(), "cannot put {window} into {target}");
        verify_window(target, &self.offsets(body), window.shape(), &self.strides(body), self.clamped(body))?;
        one_type(target)
    }

    fn may_fail(self, body: &Body) -> bool {
        let is_static = body.ty(self.target(body)).is_static() && body.ty(self.window(body)).is_static();
        !(is_static && (self.clamped(body) || are_constant(&self.offsets(body))))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (mut result, window) =
            (machine.get(self.target(body)).tensor().clone(), machine.get(self.window(body)).tensor());
        let (offsets, strides) = (machine.indices(&self.offsets(body)), self.strides(body));
        let offsets = place_window(result.shape(), offsets, window.shape(), &strides, self.clamped(body))?;
        for_each_index(window.shape(), |index| result.set(&in_whole(index, &offsets, &strides), window.at(index)?))?;
        one(result)
    }
}

/// Checks the index of one element of `whole`.
pub(crate) fn verify_element_access(whole: Type, index: &[Affine]) -> Result<()> {
    check_rank("indices", index, whole.rank())
}

/// Whether an index is certain to be inside `whole`.
pub(crate) fn is_inside(whole: Type, index: &[Affine]) -> bool {
    let inside =
        |(i, size): (&Affine, &Dim)| i.as_constant().zip(size.get()).is_some_and(|(i, size)| (0..size).contains(&i));
    index.iter().zip(whole.shape()).all(inside)
}

impl Behavior for Extract {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let input = body.ty(self.input(body));
        verify_element_access(input, &self.index(body))?;
        one_type(input.element().into())
    }

    fn may_fail(self, body: &Body) -> bool {
        !is_inside(body.ty(self.input(body)), &self.index(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.get(self.input(body)).tensor().at(&machine.indices(&self.index(body)))?)
    }
}

impl Behavior for Insert {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (target, element) = (body.ty(self.target(body)), body.ty(self.element(body)));
        ensure!(target.element() == element.element(), "cannot put {element} into {target}");
        verify_element_access(target, &self.index(body))?;
        one_type(target)
    }

    fn may_fail(self, body: &Body) -> bool {
        !is_inside(body.ty(self.target(body)), &self.index(body))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let mut result = machine.get(self.target(body)).tensor().clone();
        result.set(&machine.indices(&self.index(body)), machine.get(self.element(body)).scalar())?;
        one(result)
    }
}
