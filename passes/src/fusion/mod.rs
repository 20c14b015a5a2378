//! From graph ops to registers and structured ops.

mod decompose;
mod formula;
mod formulas;
mod fuse;
mod scalarize;
mod siblings;
mod windows;

pub(crate) use decompose::{loop_nest, scatter as scatter_to_loops};
pub(crate) use formula::index_at;
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] =
    &[&windows::ADD_INTO_WINDOWS, &scalarize::SCALARIZE, &decompose::DECOMPOSE, &fuse::FUSE, &siblings::MERGE_SIBLINGS];

pub(crate) fn register(context: &mut Context) {
    formulas::register(context);
}
