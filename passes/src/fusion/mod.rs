//! From graph ops to registers and structured ops.

use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[];

pub(crate) fn register(_context: &mut Context) {}
