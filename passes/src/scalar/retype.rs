//! Gives scalars and vectors another element type of the same width.

use terrace_core::{Attribute, Body, Element, Op, Scalar, Tensor, Value};
use terrace_dialects::func::Func;
use terrace_dialects::graph;

/// Changes the element type of each scalar and vector that the function takes, or that one of `ops` defines.
/// The caller keeps their definers and users valid.
pub(super) fn retype(body: &mut Body, ops: &[Op], change: impl Fn(Element) -> Element) {
    let is_changed = |value: &Value| {
        let ty = body.ty(*value);
        (ty.is_scalar() || ty.is_vector()) && change(ty.element()) != ty.element()
    };
    let root = [body.root()];
    let changed: Vec<Value> = root.iter().chain(ops).flat_map(|&op| defined_by(body, op)).filter(is_changed).collect();
    for value in changed {
        let ty = body.ty(value);
        body.set_type(value, ty.with_element(change(ty.element())));
    }
}

/// Ends a change of types: erases the casts that it has made idle, and brings the function's type up to date.
pub(super) fn finish(body: &mut Body, idle_casts: Vec<Op>) {
    for cast in idle_casts {
        body.replace_uses(body.result(cast), body.operands(cast)[0]);
        body.erase(cast);
    }
    if let Some(function) = Func::of(body) {
        function.refresh_type(body);
    }
}

/// An op's results, and the arguments of its regions.
pub(super) fn defined_by(body: &Body, op: Op) -> impl Iterator<Item = Value> {
    body.results(op).iter().chain(body.blocks(op).iter().flat_map(|&block| body.arguments(block))).copied()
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
