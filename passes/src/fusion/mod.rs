//! From graph ops to registers and structured ops.

mod addressing;
mod borders;
mod decompose;
mod formula;
mod formulas;
mod fuse;
mod pairs;
mod scalarize;
pub(crate) mod scatter;
mod seams;
mod siblings;

pub(crate) use formula::{index_at, indices, only_moves};
use terrace_core::Context;

pub(crate) use self::decompose::DECOMPOSE;
pub(crate) use self::fuse::FUSE;
pub(crate) use self::scalarize::SCALARIZE;
pub(crate) use self::seams::SPLIT_AT_SEAMS;
pub(crate) use self::siblings::MERGE_SIBLINGS;

pub(crate) fn register(context: &mut Context) {
    formulas::register(context);
}
