//! Loads and stores, seen alike.

use terrace_core::{Affine, Body, Op, Value};
use terrace_dialects::buffer::{Load, Store};

/// A load, a store, or the write of one of a nest's reductions.
pub(crate) struct Access {
    /// The load or store, or else the nest.
    pub(crate) op: Op,
    pub(crate) buffer: Value,
    pub(crate) index: Vec<Affine>,
    pub(crate) writes: bool,
}

impl Access {
    /// The access that an op makes, if it is a load or a store.
    pub(crate) fn of(body: &Body, op: Op) -> Option<Self> {
        let writes = body.is::<Store>(op);
        let buffer = if writes { body.cast::<Store>(op)?.buffer(body) } else { body.cast::<Load>(op)?.buffer(body) };
        Some(Self { op, buffer, index: body.index_list(op, 0), writes })
    }

    /// What is loaded or stored.
    pub(crate) fn value(&self, body: &Body) -> Value {
        if self.writes { body.operands(self.op)[0] } else { body.result(self.op) }
    }

    pub(crate) fn moves_with(&self, index: Value) -> bool {
        self.index.iter().any(|i| i.coefficient(index) != 0)
    }
}

/// Points a load or a store at another place.
pub(crate) fn redirect(body: &mut Body, op: Op, buffer: Value, index: &[Affine]) {
    let position = usize::from(body.is::<Store>(op));
    body.set_operand(op, position, buffer);
    body.set_index_list(op, 0, index);
}
