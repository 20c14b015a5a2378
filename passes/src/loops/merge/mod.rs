//! Joins scans that can run in step, and states that are always equal.

mod scans;
mod states;

pub(super) use scans::MERGE_SCANS;
pub(super) use states::MERGE_STATES;
