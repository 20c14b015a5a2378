//! Clamps the integers of a gather before they become indices, for `vectorize`. Indices are computed lane by lane, while
//! integers stay in vectors.
//!
//! ```text
//! %i = graph.convert %x : i32 to index             %c = graph.min %x, %last : i32
//! %c = graph.min %i, %last : index          =>     %i = graph.convert %c : i32 to index
//! ```

use terrace_core::{Body, Builder, Element, Op, Scalar, Type};
use terrace_dialects::graph::{self, Convert, Function};
use terrace_dialects::ranges::Interval;
use terrace_dialects::structured::Nest;

pub(super) fn clamp_before_converting(body: &mut Body, nest: Nest) {
    for op in body.op_list(nest.region(body)) {
        move_clamp(&mut Builder::before(body, op), op);
    }
}

fn move_clamp(b: &mut Builder, clamp: Op) -> Option<()> {
    let (function @ (Function::Min | Function::Max), &[index, limit]) = (graph::function(b, clamp)?, b.operands(clamp))
    else {
        return None;
    };
    let convert = b.producer::<Convert>(index).filter(|_| b.ty(index) == Type::index())?;
    let (integer, limit) = (convert.operand(b), b.splat_value(limit)?.to_i64());
    let element = b.ty(integer).element();
    let keeps_order = element.is_integer() && element != Element::I1 && Interval::of_type(element).fits(Element::I64);
    if !keeps_order || !Interval::point(limit).fits(element) || b.parent(convert.op()) != b.parent(clamp) {
        return None;
    }
    let limit = b.constant(Scalar::int(element, limit));
    let clamped = graph::apply(b, function, &[integer, limit]);
    let index = graph::convert(b, clamped, Element::Index);
    b.replace(clamp, [index]);
    Some(())
}
