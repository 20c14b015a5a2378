//! Addresses and the memory plan.

mod address;
mod flatten;
mod lifetimes;
mod order;
mod plan;
mod symbolic;

pub(crate) use address::address;
pub use plan::planned_buffers;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[&order::ORDER_FOR_MEMORY, &plan::PLAN_MEMORY, &flatten::FLATTEN_BUFFERS];
