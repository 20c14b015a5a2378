//! The two sides of a contraction, seen alike.

use terrace_core::{Body, Element, Value};
use terrace_dialects::graph::{Contract, Convert};

/// One operand of a contraction, with its dimensions by role.
pub(crate) struct Factor {
    pub(crate) value: Value,
    pub(crate) batch: Vec<usize>,
    pub(crate) free: Vec<usize>,
    pub(crate) summed: Vec<usize>,
}

impl Factor {
    pub(crate) fn both(op: Contract, body: &Body) -> [Self; 2] {
        [
            Self {
                value: op.lhs(body),
                batch: op.lhs_batch(body),
                free: op.lhs_free(body),
                summed: op.lhs_summed(body),
            },
            Self {
                value: op.rhs(body),
                batch: op.rhs_batch(body),
                free: op.rhs_free(body),
                summed: op.rhs_summed(body),
            },
        ]
    }

    /// Its dimensions: those of the batch, then the free ones, then the summed ones.
    pub(crate) fn order(&self) -> Vec<usize> {
        [&self.batch[..], &self.free, &self.summed].concat()
    }
}

/// The 8-bit integers that a value of `i32` is a conversion of.
pub(crate) fn widened_bytes(body: &Body, value: Value) -> Option<Value> {
    let input = body.operands(body.producer::<Convert>(value)?.op())[0];
    let widens =
        matches!(body.ty(input).element(), Element::I8 | Element::U8) && body.ty(value).element() == Element::I32;
    widens.then_some(input)
}
