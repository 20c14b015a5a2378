//! Addresses and the memory plan.

use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[];

pub(crate) fn register(_context: &mut Context) {}
