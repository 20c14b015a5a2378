//! Tensors from numbers, scalars and sizes, and the way back to scalars.

use std::convert::Infallible;

use terrace_core::{Affine, Attribute, Builder, Element, Result, Scalar, Type, Value, for_each_index};

use super::{make, reshape};
use crate::build::sizes;
use crate::{graph, index};

/// A tensor whose elements are all one number.
pub fn fill(b: &mut Builder, number: Scalar, sizes: &[Affine]) -> Result<Value> {
    let scalar = b.constant(number);
    make(b, graph::Broadcast::state(scalar, sizes, []))
}

/// A tensor of zeros.
pub fn zeros(b: &mut Builder, element: Element, sizes: &[Affine]) -> Result<Value> {
    fill(b, Scalar::int(element, 0), sizes)
}

/// A tensor whose elements are their own positions along one dimension.
pub fn iota(b: &mut Builder, sizes: &[Affine], dimension: usize, element: Element) -> Result<Value> {
    let ty = Type::tensor(sizes.iter().map(Affine::dim), element);
    make(b, graph::Iota::state(sizes, dimension).with_results([ty]))
}

/// The numbers from 0 up to `count`.
pub fn range(b: &mut Builder, count: &Affine, element: Element) -> Result<Value> {
    iota(b, std::slice::from_ref(count), 0, element)
}

/// The tensor of rank 0 that holds a scalar.
pub fn single(b: &mut Builder, scalar: Value) -> Value {
    let ty = b.ty(scalar).to_tensor();
    match b.splat_value(scalar) {
        Some(number) => b.splat(ty, number),
        None => graph::FromElements::build(b, &[scalar], ty),
    }
}

/// The tensor of rank 0 that holds a size.
pub fn size_tensor(b: &mut Builder, size: &Affine, element: Element) -> Value {
    let scalar = sizes::to_scalar(b, size, element);
    single(b, scalar)
}

/// A tensor of `f16` or `bf16` as `f32`, and any other as it is.
pub fn widen(b: &mut Builder, tensor: Value) -> Value {
    if b.ty(tensor).element().is_half() { graph::convert(b, tensor, Element::F32) } else { tensor }
}

/// A tensor in the element type of another.
pub fn convert_like(b: &mut Builder, tensor: Value, like: Value) -> Value {
    graph::convert(b, tensor, b.ty(like).element())
}

/// The element of a tensor of rank 0. A scalar is its own.
pub fn element_of(b: &mut Builder, tensor: Value) -> Value {
    if b.ty(tensor).is_scalar() {
        return tensor;
    }
    if let Some(constant) = b.splat_value(tensor) {
        return b.constant(constant);
    }
    match b.definer(tensor) {
        Some(op) if b.is::<graph::FromElements>(op) || b.is::<graph::Broadcast>(op) => element_of(b, b.operands(op)[0]),
        _ => graph::Extract::build(b, tensor, &[]),
    }
}

/// The scalar in a tensor of one element.
pub fn only_element(b: &mut Builder, tensor: Value) -> Result<Value> {
    let tensor = if b.ty(tensor).count() == Some(1) { tensor } else { reshape(b, tensor, &[])? };
    Ok(elements(b, tensor)[0])
}

/// The elements of a tensor of static shape, as scalars.
pub fn elements(b: &mut Builder, tensor: Value) -> Vec<Value> {
    /// Each search for an equal op goes through those made so far, so only this many are shared.
    const MAX_SHARED: i64 = 256;
    if let Some(listed) = listed_elements(b, tensor) {
        return listed;
    }
    let ty = b.ty(tensor);
    let mut elements = Vec::new();
    let Ok(()) = for_each_index::<Infallible>(&ty.static_shape().unwrap_or_default(), |at| {
        let at = index::constants(at);
        elements.push(if ty.count() <= Some(MAX_SHARED) {
            sizes::shared(b, graph::Extract::state(tensor, &at), ty.element().into())
        } else {
            graph::Extract::build(b, tensor, &at)
        });
        Ok(())
    });
    elements
}

/// The elements of a scalar, of a constant, or of a tensor that was made from a list of them.
pub fn listed_elements(b: &mut Builder, value: Value) -> Option<Vec<Value>> {
    match b.constant_value(value).cloned() {
        Some(Attribute::Dense(tensor)) => Some(tensor.iter().map(|element| b.constant(element)).collect()),
        Some(Attribute::Scalar(number)) => Some(vec![b.constant(number)]),
        _ if b.ty(value).is_scalar() => Some(vec![value]),
        _ => Some(b.producer::<graph::FromElements>(value)?.elements(b)),
    }
}
