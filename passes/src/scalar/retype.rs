//! Gives scalars and vectors another element type of the same width.

use terrace_core::{Attribute, Body, Builder, Element, Op, Scalar, Tensor, Value};
use terrace_dialects::graph;

/// Changes the element type of each scalar and vector, and erases the casts that this makes idle. The caller keeps
/// their other definers and users valid.
pub(super) fn retype(body: &mut Body, change: impl Fn(Element) -> Element) {
    body.convert_types(|ty| if ty.is_scalar() || ty.is_vector() { ty.with_element(change(ty.element())) } else { ty });
    for op in body.walk() {
        if is_idle_cast(body, op, &change) {
            let operand = body.operands(op)[0];
            Builder::before(body, op).replace(op, [operand]);
        }
    }
}

/// Whether an op is a cast of a scalar or vector that does nothing once the element types have changed.
pub(super) fn is_idle_cast(body: &Body, op: Op, change: impl Fn(Element) -> Element) -> bool {
    let element = |value: Value| change(body.ty(value).element());
    (body.is::<graph::Convert>(op) || body.is::<graph::Bitcast>(op))
        && !body.ty(body.result(op)).is_tensor()
        && element(body.operands(op)[0]) == element(body.result(op))
}

/// The value of an op that is a constant, opaque or not.
pub(super) fn constant(body: &Body, op: Op) -> Option<Attribute> {
    let opaque = body.cast::<graph::OpaqueConstant>(op).map(|constant| constant.value(body));
    opaque.or_else(|| body.constant_value(*body.results(op).first()?).cloned())
}

/// A scalar or vector constant with the same bits as another element type.
pub(super) fn reinterpret(constant: &Attribute, element: Element) -> Attribute {
    let cast = |scalar: Scalar| Scalar::from_bits(element, scalar.bits());
    match constant {
        Attribute::Scalar(scalar) => cast(*scalar).into(),
        Attribute::Dense(lanes) if lanes.element() != element => {
            let cast = Tensor::from_elements(element, lanes.shape(), lanes.iter().map(cast));
            cast.expect("a vector of this size exists").like(lanes.ty()).into()
        }
        _ => constant.clone(),
    }
}
