//! Estimates how many registers a loop needs, to tell how many are left for its constants.

use rustc_hash::FxHashSet;
use terrace_core::{Block, Body, Value};

use crate::emit::Layout;

/// What the instructions for one op may need beyond its operands. An estimate: a result and one scratch register.
const TEMPORARIES: usize = 2;

/// The most floats and vectors that are live at once in the body of a loop, apart from constants. There is no answer
/// if it holds other regions, which have better uses for the registers.
pub(super) fn vector_registers(body: &Body, region: Block) -> Option<usize> {
    let counts = |value: &&Value| {
        Layout::of(body.ty(**value)).is_some_and(Layout::needs_vector_register)
            && body.constant_value(**value).is_none()
    };
    let (mut local, mut outer, mut peak) = (FxHashSet::default(), FxHashSet::default(), 0);
    for op in std::iter::successors(body.last(region), |&op| body.previous(op)) {
        if !body.blocks(op).is_empty() {
            return None;
        }
        for result in body.results(op) {
            local.remove(result);
        }
        for &operand in body.operands(op).iter().filter(counts) {
            if body.scope(operand) == Some(region) { &mut local } else { &mut outer }.insert(operand);
        }
        peak = peak.max(local.len());
    }
    Some(peak + outer.len() + TEMPORARIES)
}
