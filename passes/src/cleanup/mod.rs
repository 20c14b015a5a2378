//! Clean-ups that serve every level.

use terrace_core::Context;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] = &[];

pub(crate) fn register(_context: &mut Context) {}
