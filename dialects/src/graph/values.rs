//! Ops that make tensors from no other tensor, and the op that asks for a size.

use terrace_core::op::constraint::{INDEX, NUMERIC, SCALAR, TENSOR};
use terrace_core::{
    Attribute, Behavior, Body, Builder, Context, Datum, Diagnostic, Element, Machine, Result, Scalar, Tensor, Type,
    Value, ensure, ops,
};

use super::{one, one_type};
use crate::shape::{self, check_dimensions, tensor_type};

pub(super) fn register(context: &mut Context) {
    context.add_ops(OPS);
    context.add_constant_maker(|value| value.ty().map(|_| Constant::state(value.clone())));
}

ops! {
    /// A constant.
    Constant("graph.constant") {
        attributes { value: Attribute }
        infers { result: one(NUMERIC) }
        traits { PURE, CONSTANT }
        syntax "$attrs $value"
    }

    /// A constant whose value the optimizer treats as unknown.
    OpaqueConstant("graph.opaque_constant") {
        attributes { value: Attribute }
        infers { result: one(NUMERIC) }
        traits { PURE }
        syntax "$attrs $value"
    }

    /// A tensor whose elements are their own positions along one dimension.
    Iota("graph.iota") {
        indices { sizes }
        attributes { dimension: usize }
        results { result: one(TENSOR) }
        traits { PURE, SIZED }
        syntax "$sizes along $dimension$attrs : $type(result)"
    }

    /// A tensor of static shape from its elements, in row-major order.
    FromElements("graph.from_elements") {
        operands { elements: many(SCALAR) }
        results { result: one(TENSOR) }
        traits { PURE }
        syntax "$elements$attrs : $type(result)"
    }

    /// The size of one dimension of a tensor.
    Dim("graph.dim") {
        operands { source: one(TENSOR) }
        attributes { dimension: usize }
        infers { result: one(INDEX) }
        traits { PURE, NEVER_FAILS }
        syntax "$source, $dimension$attrs : $type(source)"
    }
}

/// Implements `Behavior` for an op whose result is its `value` attribute.
macro_rules! constant_behavior {
    ($($op:ty),*) => {$(
        impl terrace_core::Behavior for $op {
            fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
                let ty = self.value(body).ty();
                one_type(ty.ok_or_else(|| Diagnostic::new("a constant is a number or a `dense<...>` literal"))?)
            }

            fn evaluate(self, body: &Body, _: &mut dyn Machine) -> Result<Vec<Datum>> {
                Ok(Datum::from_attribute(&self.value(body)).into_iter().collect())
            }
        }
    )*};
}

constant_behavior!(Constant, OpaqueConstant, crate::arith::Constant);

impl Iota {
    /// The position along one dimension of each element of a tensor, in `i64`.
    pub fn like(b: &mut Builder, tensor: Value, dimension: usize) -> Value {
        let sizes = shape::sizes(b, tensor);
        Self::build(b, &sizes, dimension, b.ty(tensor).with_element(Element::I64))
    }
}

impl Behavior for Iota {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        check_dimensions(&[self.dimension(body)], self.sizes(body).len())?;
        let ty = body.ty(self.result(body));
        ensure!(ty.element().bits() > 1, "positions do not fit in i1");
        one_type(tensor_type(&self.sizes(body), ty))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (element, dimension) = (body.ty(self.result(body)).element(), self.dimension(body));
        one(Tensor::from_fn(element, &machine.indices(&self.sizes(body)), |at| {
            Ok(Scalar::int(element, at[dimension]))
        })?)
    }
}

/// Implements `Behavior` for an op whose operands are the `elements` of its result.
macro_rules! from_elements_behavior {
    ($($op:ty),*) => {$(
        impl Behavior for $op {
            fn verify(self, body: &Body) -> Result<()> {
                let ty = body.ty(self.result(body));
                let given = body.types(&self.elements(body));
                ensure!(ty.count() == Some(given.len() as i64), "{ty} does not have {} elements", given.len());
                ensure!(given.iter().all(|it| it.element() == ty.element()), "the elements must be {}", ty.element());
                Ok(())
            }

            fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                let ty = body.ty(self.result(body));
                let elements = body.operands(self.op()).iter().map(|&value| machine.get(value).scalar());
                one(Tensor::from_elements(ty.element(), &ty.static_shape().unwrap_or_default(), elements)?.like(ty))
            }
        }
    )*};
}

from_elements_behavior!(FromElements, crate::vector::FromElements);

/// Implements `Behavior` for an op that gives the size of a `dimension` of its `source`.
macro_rules! dim_behavior {
    ($($op:ty),*) => {$(
        impl Behavior for $op {
            fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
                check_dimensions(&[self.dimension(body)], body.ty(self.source(body)).rank())?;
                one_type(Type::index())
            }


            fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
                one(Scalar::index(machine.get(self.source(body)).shape()[self.dimension(body)]))
            }
        }
    )*};
}

dim_behavior!(Dim, crate::buffer::Dim);
