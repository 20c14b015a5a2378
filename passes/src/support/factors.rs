//! The two sides of a contraction, seen alike.

use terrace_core::{Body, Value};
use terrace_dialects::graph::Contract;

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
