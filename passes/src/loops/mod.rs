//! Loop rewrites.

mod invariants;
mod lower;
mod raise;
mod rows;

use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[&raise::RAISE_SCANS, &invariants::HOIST_INVARIANTS, &lower::LOWER_SCANS];

pub(crate) fn register(_context: &mut Context) {}
