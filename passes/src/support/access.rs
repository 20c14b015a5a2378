//! Loads and stores, seen alike.

use terrace_core::{Affine, Body, Op, Value};
use terrace_dialects::buffer::{Load, LoadFirst, Store, StoreFirst};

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
        let writes = is_store(body, op);
        let is_access = writes || body.is::<Load>(op) || body.is::<LoadFirst>(op);
        is_access.then(|| Self {
            op,
            buffer: body.operands(op)[usize::from(writes)],
            index: body.index_list(op, 0),
            writes,
        })
    }

    /// How many elements it covers, if that is a constant.
    pub(crate) fn lanes(&self, body: &Body) -> Option<usize> {
        let loaded = body.cast::<LoadFirst>(self.op).map(|load| load.count(body));
        let count = match loaded.or_else(|| Some(body.cast::<StoreFirst>(self.op)?.count(body))) {
            Some(count) => body.splat_value(count)?.to_i64(),
            None => body.ty(self.value(body)).count()?,
        };
        count.try_into().ok()
    }

    /// What is loaded or stored.
    pub(crate) fn value(&self, body: &Body) -> Value {
        if self.writes { body.operands(self.op)[0] } else { body.result(self.op) }
    }

    pub(crate) fn moves_with(&self, index: Value) -> bool {
        self.index.iter().any(|i| i.coefficient(index) != 0)
    }
}

fn is_store(body: &Body, op: Op) -> bool {
    body.is::<Store>(op) || body.is::<StoreFirst>(op)
}

/// Points a load or a store at another place.
pub(crate) fn redirect(body: &mut Body, op: Op, buffer: Value, index: &[Affine]) {
    let position = usize::from(is_store(body, op));
    body.set_operand(op, position, buffer);
    body.set_index_list(op, 0, index);
}
