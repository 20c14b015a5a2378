//! Addresses and the memory plan.

mod address;
mod flatten;
mod lifetimes;
mod pack;
mod plan;

pub(crate) use address::address;
use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[&plan::PLAN_MEMORY, &flatten::FLATTEN_BUFFERS];

pub(crate) fn register(_context: &mut Context) {}
