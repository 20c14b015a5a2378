//! Loop rewrites.

mod bulk;
mod canonicalize;
mod invariants;
mod lower;
mod raise;
mod rows;

pub use bulk::{Batch, Batching};
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[
    &raise::RAISE_SCANS,
    &invariants::HOIST_INVARIANTS,
    &bulk::HOIST_SEQUENCE_WORK,
    &bulk::SINK_TRACE_WORK,
    &lower::LOWER_SCANS,
];

pub(crate) fn register(context: &mut Context) {
    bulk::register(context);
    canonicalize::register(context.canonicalizations_mut());
}
