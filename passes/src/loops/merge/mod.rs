//! Joins scans that can run in step, and states that are always equal.

mod scans;
mod states;

pub(crate) use scans::MERGE_SCANS;
pub(crate) use states::MERGE_STATES;
