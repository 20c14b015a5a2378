//! Makes, reshapes, rearranges and cuts tensors.

mod creation;
mod layout;
mod shapes;
mod slicing;

use terrace_core::{Builder, OpState, Result, Value};

pub use self::creation::*;
pub use self::layout::*;
pub use self::shapes::*;
pub use self::slicing::*;
use crate::scan;

/// Makes an op that has one result.
pub fn make(b: &mut Builder, state: OpState) -> Result<Value> {
    b.try_create(state).map(|op| b.result(op))
}

/// Makes an op that has any number of results.
pub fn make_all(b: &mut Builder, state: OpState) -> Result<Vec<Value>> {
    b.try_create(state).map(|op| b.results(op).to_vec())
}

/// The tensor that one of two branches makes. Both give one type.
pub fn either(
    b: &mut Builder,
    condition: Value,
    then: impl FnOnce(&mut Builder) -> Result<Value>,
    otherwise: impl FnOnce(&mut Builder) -> Result<Value>,
) -> Result<Value> {
    if let Some(known) = b.splat_value(condition) {
        return if known.is_true() { then(b) } else { otherwise(b) };
    }
    let blocks = [b.new_block(&[]), b.new_block(&[])];
    let results = [then(&mut b.moved_to_end(blocks[0]))?, otherwise(&mut b.moved_to_end(blocks[1]))?];
    for (block, result) in blocks.into_iter().zip(results) {
        scan::Yield::build(&mut b.moved_to_end(block), &[result]);
    }
    Ok(scan::If::build(b, condition, blocks[0], blocks[1], &[b.ty(results[0])]).results(b)[0])
}
