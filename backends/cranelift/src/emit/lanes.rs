//! Working on one lane at a time, for want of a vector instruction.

use super::{Emit, Layout, Value, Values};

impl dyn Emit + '_ {
    /// Applies a scalar operation to each lane of operands that have the layout `from`.
    pub(crate) fn lane_by_lane(
        &mut self,
        from: Layout,
        to: Layout,
        operands: &[Value],
        mut operation: impl FnMut(&mut Self, &[Value]) -> Option<Value>,
    ) -> Option<Value> {
        if !from.is_vector() {
            return operation(self, operands);
        }
        let apply = |lane| {
            let scalars: Values = operands.iter().map(|&operand| self.extract(from, operand, lane)).collect();
            operation(self, &scalars)
        };
        let results: Values = (0..from.lanes).map(apply).collect::<Option<_>>()?;
        Some(self.assemble(to, &results))
    }

    /// As [`Conversions::convert`](super::Conversions::convert), for any types.
    pub(crate) fn converted(&mut self, value: Value, from: Layout, to: Layout) -> Option<Value> {
        self.convert(value, from, to)
            .or_else(|| self.lane_by_lane(from, to, &[value], |this, x| this.convert(x[0], from.scalar(), to.scalar())))
    }

    /// As [`Lanes::shuffle`](super::Lanes::shuffle), for any lanes.
    pub(crate) fn shuffled(&mut self, layout: Layout, vectors: [Value; 2], picks: &[usize]) -> Value {
        self.shuffle(layout, vectors, picks).unwrap_or_else(|| {
            let pick = |&pick: &usize| self.extract(layout, vectors[pick / layout.lanes], pick % layout.lanes);
            let lanes: Values = picks.iter().map(pick).collect();
            self.assemble(layout, &lanes)
        })
    }
}
