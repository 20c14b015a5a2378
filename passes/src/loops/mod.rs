//! Loop rewrites.

mod bulk;
mod canonicalize;
mod cumulative;
mod elements;
mod invariants;
mod lower;
mod merge;
mod raise;
mod recompute;
mod rows;
mod shorten;
mod unroll;

pub(crate) use bulk::LARGEST_KEPT_SUM;
pub use bulk::{Batch, Batching};
pub(crate) use cumulative::{Accumulation, accumulate, raise_running_totals};
pub(crate) use rows::{add_step_counter, is_long_enough, read_row, row_offsets, take_rows, tapped_rows};
use terrace_core::Context;
pub(crate) use terrace_dialects::scan::Editor;

pub(crate) use self::bulk::HOIST_SEQUENCE_WORK;
pub(crate) use self::bulk::SINK_TRACE_WORK;
pub(crate) use self::cumulative::RAISE_RUNNING_TOTALS;
pub(crate) use self::elements::RAISE_ELEMENT_LOOPS;
pub(crate) use self::invariants::HOIST_INVARIANTS;
pub(crate) use self::lower::LOWER_SCANS;
pub(crate) use self::merge::MERGE_SCANS;
pub(crate) use self::merge::MERGE_STATES;
pub(crate) use self::raise::RAISE_SCANS;
pub(crate) use self::recompute::RECOMPUTE_TRACES;
pub(crate) use self::shorten::SHORTEN_TRACES;
pub(crate) use self::unroll::UNROLL_SCANS;

pub(crate) fn register(context: &mut Context) {
    bulk::register(context);
    canonicalize::register(context.canonicalizations_mut());
}
