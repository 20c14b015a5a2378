//! A rough measure of what it costs to run an op.

use terrace_core::{Body, Op, Traits, Value};
use terrace_dialects::graph::{
    self, Broadcast, Contract, Convolution, Dim, Extract, FromElements, Reshape, Slice, Sort,
};

use crate::algorithms::is_on_matrices;

/// What a dynamic size, or the number of steps of a loop, is taken to be.
const NOMINAL_SIZE: i64 = 64;

/// How often a sort is taken to read and write each element.
const SORTING_ROUNDS: i64 = 8;

/// About how many elements a value has.
pub(super) fn elements(body: &Body, value: Value) -> i64 {
    body.ty(value).shape().iter().fold(1, |count, size| count.saturating_mul(size.get().unwrap_or(NOMINAL_SIZE)))
}

/// About how many simple instructions an op takes, with all that it holds.
pub(super) fn work(body: &Body, op: Op) -> i64 {
    if body.has(op, Traits::REGION_EFFECTS) {
        let inside = body.blocks(op).iter().flat_map(|&block| body.ops(block));
        let once = inside.map(|nested| work(body, nested)).fold(1, i64::saturating_add);
        return once.saturating_mul(if body.has(op, Traits::REPEATS) { NOMINAL_SIZE } else { 1 });
    }
    if is_free(body, op) {
        return 0;
    }
    let counts = body.operands(op).iter().chain(body.results(op)).map(|&value| elements(body, value));
    match graph::function(body, op) {
        Some(function) => elements(body, body.result(op)).saturating_mul(function.cost() as i64),
        // For a matrix product the three counts multiply to the square of the number of terms.
        None if body.is::<Contract>(op) || body.is::<Convolution>(op) => {
            2 * counts.fold(1, i64::saturating_mul).isqrt()
        }
        None if is_on_matrices(body, op) => {
            let matrix = body.ty(body.operands(op)[0]).shape();
            elements(body, body.result(op)).saturating_mul(matrix[matrix.len() - 1].get().unwrap_or(NOMINAL_SIZE) + 4)
        }
        None if body.is::<Sort>(op) => counts.fold(0, i64::saturating_add).saturating_mul(SORTING_ROUNDS),
        None => counts.max().unwrap_or(1),
    }
}

/// Whether an op only names elements that are there already.
fn is_free(body: &Body, op: Op) -> bool {
    body.info(op).traits.intersects(Traits::CONSTANT | Traits::TERMINATOR)
        || body.is::<Broadcast>(op)
        || body.is::<Reshape>(op)
        || body.is::<Slice>(op)
        || body.is::<Extract>(op)
        || body.is::<FromElements>(op)
        || body.is::<Dim>(op)
}
