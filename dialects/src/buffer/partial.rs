//! Accesses to the first lanes of a vector, for the end of a row.

use terrace_core::op::constraint::{INDEX, MEMREF, VECTOR};
use terrace_core::{Behavior, Body, Datum, Machine, Result, Scalar, Tensor, Value, ensure, ops};

use super::access::{lane_index, verify_access};
use crate::graph::one;

ops! {
    /// Reads `count` consecutive elements into the first lanes of a vector, and no memory beyond them. The other lanes
    /// are unspecified. The count is from 0 to the number of lanes.
    LoadFirst("buffer.load_first") {
        operands { buffer: one(MEMREF), count: one(INDEX) }
        indices { index }
        results { result: one(VECTOR) }
        traits { READS }
        syntax "$count of $buffer$index$attrs : $type(buffer) as $type(result)"
    }

    /// Writes the first `count` lanes of a vector, and no memory beyond them.
    StoreFirst("buffer.store_first") {
        operands { value: one(VECTOR), buffer: one(MEMREF), count: one(INDEX) }
        indices { index }
        syntax "$count of $value, $buffer$index$attrs : $type(buffer)"
    }
}

/// The number of lanes that an access to such a vector covers.
fn lanes(body: &Body, machine: &dyn Machine, count: Value, vector: Value) -> Result<usize> {
    let (count, ty) = (machine.get(count).scalar().to_i64(), body.ty(vector));
    ensure!(count >= 0 && Some(count) <= ty.count(), "{ty} does not have {count} lanes");
    Ok(count as usize)
}

impl Behavior for LoadFirst {
    fn verify(self, body: &Body) -> Result<()> {
        verify_access(body.ty(self.buffer(body)), &self.index(body), body.ty(self.result(body)))
    }

    fn may_fail(self, _: &Body) -> bool {
        true
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (buffer, ty) = (machine.get(self.buffer(body)).buffer(), body.ty(self.result(body)));
        let (first, count) =
            (machine.indices(&self.index(body)), lanes(body, machine, self.count(body), self.result(body))?);
        let lane = |lane: usize| {
            let bits = if lane < count { buffer.load(&lane_index(&first, lane))?.bits() } else { 0 };
            Ok(Scalar::from_bits(ty.element(), bits))
        };
        one(Tensor::from_fn(ty.element(), &ty.static_shape().unwrap_or_default(), |index| lane(index[0] as usize))?
            .like(ty))
    }
}

impl Behavior for StoreFirst {
    fn verify(self, body: &Body) -> Result<()> {
        verify_access(body.ty(self.buffer(body)), &self.index(body), body.ty(self.value(body)))
    }

    fn evaluate(self, body: &Body, machine: &mut dyn Machine) -> Result<Vec<Datum>> {
        let (buffer, first) = (machine.get(self.buffer(body)).buffer(), machine.indices(&self.index(body)));
        let count = lanes(body, machine, self.count(body), self.value(body))?;
        for (lane, value) in machine.get(self.value(body)).tensor().iter().take(count).enumerate() {
            buffer.store(&lane_index(&first, lane), value)?;
        }
        Ok(Vec::new())
    }
}
