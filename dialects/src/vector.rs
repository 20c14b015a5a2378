//! A subset of upstream MLIR's `vector`: moving scalars into and out of lanes.

use terrace_core::op::constraint::{SCALAR, VECTOR};
use terrace_core::{
    Behavior, Body, Builder, Context, Datum, Element, Machine, Result, Scalar, Tensor, Type, Value, bail, ensure, ops,
};

use crate::graph::{self, Function, Predicate, one, one_type};

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("vector", "Lanes of vectors, as in upstream MLIR");
    context.add_ops(OPS);
}

ops! {
    /// A vector with one scalar in every lane.
    Broadcast("vector.broadcast") {
        operands { scalar: one(SCALAR) }
        results { result: one(VECTOR) }
        traits { PURE }
        syntax "$scalar$attrs : $type(scalar) to $type(result)"
    }

    /// A vector from its lanes.
    FromElements("vector.from_elements") {
        operands { elements: many(SCALAR) }
        results { result: one(VECTOR) }
        traits { PURE }
        syntax "$elements$attrs : $type(result)"
    }

    /// Picks lanes from two vectors, of which the second's are numbered after the first's. All three have one type.
    Shuffle("vector.shuffle") {
        operands { first: one(VECTOR), second: one(VECTOR) }
        attributes { mask: Vec<usize> }
        infers { result: one(VECTOR) }
        traits { PURE }
        syntax "$first, $second $mask$attrs : $type(first), $type(second)"
    }

    /// One lane of a vector.
    Extract("vector.extract") {
        operands { vector: one(VECTOR) }
        attributes { static_position: Vec<usize> }
        infers { result: one(SCALAR) }
        traits { PURE }
        syntax "$vector$static_position$attrs : $type(result) from $type(vector)"
    }
}

/// A scalar in every lane. It is a constant if the scalar is.
pub fn spread(b: &mut Builder, scalar: Value, ty: Type) -> Value {
    match b.splat_value(scalar) {
        Some(constant) => b.splat(ty, constant),
        None => Broadcast::build(b, scalar, ty),
    }
}

/// The mask of the first `count` lanes of a vector of this type. The count is an index, from 0 to the number of lanes.
pub fn first_lanes(b: &mut Builder, count: Value, ty: Type) -> Value {
    if let Some(count) = b.splat_value(count) {
        let lanes = (0..).map(|lane| Scalar::from(lane < count.to_i64()));
        let mask = Tensor::from_elements(Element::I1, &ty.static_shape().unwrap_or_default(), lanes);
        return b.constant(mask.expect("a vector of this size exists").like(ty.with_element(Element::I1)));
    }
    let bytes = ty.with_element(Element::U8);
    let lanes: Vec<_> =
        (0..ty.count().unwrap_or_default()).map(|lane| b.constant(Scalar::int(Element::U8, lane))).collect();
    let count = graph::convert(b, count, Element::U8);
    let operands = [FromElements::build(b, &lanes, bytes), Broadcast::build(b, count, bytes)];
    graph::apply(b, Function::Compare(Predicate::Lt), &operands)
}

impl Behavior for Broadcast {
    fn verify(self, body: &Body) -> Result<()> {
        let (scalar, vector) = (body.ty(self.scalar(body)), body.ty(self.result(body)));
        ensure!(scalar.element() == vector.element(), "cannot fill {vector} with {scalar}");
        Ok(())
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let ty = body.ty(self.result(body));
        one(Tensor::splat(machine.get(self.scalar(body)).scalar(), &ty.static_shape().unwrap_or_default())?.like(ty))
    }
}

impl Behavior for Shuffle {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let (ty, mask) = (body.ty(self.first(body)), self.mask(body));
        ensure!(body.ty(self.second(body)) == ty, "both vectors must be {ty}");
        let is_whole = ty.count() == Some(mask.len() as i64) && mask.iter().all(|&lane| lane < 2 * mask.len());
        ensure!(is_whole, "the mask must pick a lane of the two vectors for each lane of {ty}");
        one_type(ty)
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let sources = [self.first(body), self.second(body)].map(|vector| machine.get(vector).tensor());
        let (ty, count) = (sources[0].ty(), sources[0].count());
        let lanes = self.mask(body).into_iter().map(|lane| sources[lane / count].get(lane % count));
        one(Tensor::from_elements(ty.element(), sources[0].shape(), lanes)?.like(ty))
    }
}

impl Extract {
    /// The lane that it reads.
    pub fn lane(self, body: &Body) -> usize {
        self.static_position(body)[0]
    }
}

impl Behavior for Extract {
    fn infer(self, body: &Body) -> Result<Option<Vec<Type>>> {
        let vector = body.ty(self.vector(body));
        match self.static_position(body)[..] {
            [lane] if Some(lane as i64) < vector.count() => one_type(vector.element().into()),
            _ => bail!("the position must be one lane of {vector}"),
        }
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        one(machine.get(self.vector(body)).tensor().get(self.lane(body)))
    }
}
