//! Complex numbers where they leave the compiled code: in signatures, globals, and the ops that the host runs.
//!
//! There a complex tensor travels as *pairs*: a real tensor with a last dimension of 2, which has the same bytes. The
//! attribute [`COMPLEX`] says which values are such pairs, so that whoever is outside still sees complex numbers.

use terrace_core::op::AttributeValue;
use terrace_core::{Body, Builder, Dictionary, Op, Result, Tensor, Type, Value, bail};

use crate::build::complex::Parts;
use crate::build::{at, element_of, single, stack};

/// The attribute that marks pairs. On an argument or result of a function it is a unit. On an op it lists positions among
/// the operands and then the results.
pub const COMPLEX: &str = "terrace.complex";

/// The type that a value travels as: pairs if it is complex, and otherwise its own.
pub fn pair_type(ty: Type) -> Type {
    if !ty.is_complex() {
        return ty;
    }
    Type::tensor(ty.shape().iter().copied().chain([2.into()]), ty.element().part())
}

/// The complex tensor that pairs of some type stand for.
pub fn complex_type(pairs: Type) -> Result<Type> {
    let element = pairs.try_element().filter(|element| element.is_float()).and_then(|part| part.to_complex());
    match (element, element.map(|_| pairs.shape())) {
        (Some(element), Some([shape @ .., last])) if *last == 2 => Ok(Type::tensor(shape.iter().copied(), element)),
        _ => bail!("`{COMPLEX}` marks pairs of f32 or f64, and not {pairs}"),
    }
}

/// The type that is seen from outside of a function's argument or result, which has these attributes.
pub fn declared_type(ty: Type, attributes: &Dictionary) -> Result<Type> {
    if attributes.get(COMPLEX).is_some() { complex_type(ty) } else { Ok(ty) }
}

/// The types that the host sees of an op's operands and results.
pub(crate) fn host_types(body: &Body, op: Op) -> Result<[Vec<Type>; 2]> {
    let mut types = body.types(&[body.operands(op), body.results(op)].concat());
    let Some(positions) = Option::<Vec<usize>>::from_attribute(body.attribute(op, COMPLEX)) else {
        bail!("`{COMPLEX}` must list positions");
    };
    for position in positions.unwrap_or_default() {
        let Some(ty) = types.get_mut(position) else { bail!("`{COMPLEX}` has no value {position} to mark") };
        *ty = complex_type(*ty)?;
    }
    let results = types.split_off(body.operands(op).len());
    Ok([types, results])
}

/// A tensor as it travels.
pub fn to_pairs(tensor: Tensor) -> Result<Tensor> {
    if !tensor.element().is_complex() {
        return Ok(tensor);
    }
    let (part, shape) = (tensor.element().part(), [tensor.shape(), &[2]].concat());
    tensor.reinterpreted(part, &shape)
}

/// A tensor that has travelled, as one of the `declared` type again.
pub fn from_pairs(tensor: Tensor, declared: Type) -> Result<Tensor> {
    if !declared.is_complex() || tensor.element().is_complex() {
        return Ok(tensor);
    }
    let (element, shape) = (complex_type(tensor.ty())?.element(), tensor.shape().to_vec());
    tensor.reinterpreted(element, &shape[..shape.len() - 1])
}

/// Makes pairs of the parts of a scalar or tensor.
pub fn pack(b: &mut Builder, parts: Parts) -> Result<Value> {
    let (ty, parts) = (b.ty(parts.real), [parts.real, parts.imag_or_zero(b)]);
    let tensors = parts.map(|part| if ty.is_scalar() { single(b, part) } else { part });
    stack(b, &tensors, ty.rank())
}

/// The parts of the scalar or tensor of a `declared` type that some pairs stand for.
pub fn unpack(b: &mut Builder, pairs: Value, declared: Type) -> Result<Parts> {
    let mut part = |position: i64| -> Result<Value> {
        let tensor = at(b, pairs, declared.rank(), position)?;
        Ok(if declared.is_scalar() { element_of(b, tensor) } else { tensor })
    };
    Ok(Parts::new(part(0)?, part(1)?))
}
