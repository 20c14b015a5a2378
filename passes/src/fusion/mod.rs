//! From graph ops to registers and structured ops.

mod decompose;
mod formula;
mod formulas;
mod fuse;
mod scalarize;
mod scatter;
mod siblings;
mod windows;

pub(crate) use decompose::loop_nest;
pub(crate) use formula::index_at;
pub(crate) use scatter::to_loops as scatter_to_loops;
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] =
    &[&windows::ADD_INTO_WINDOWS, &scalarize::SCALARIZE, &decompose::DECOMPOSE, &fuse::FUSE, &siblings::MERGE_SIBLINGS];

pub(crate) fn register(context: &mut Context) {
    formulas::register(context);
}
