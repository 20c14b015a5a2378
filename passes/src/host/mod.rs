//! Where compiled code turns to something else: the interpreter, the runtime's routines, or whoever has called it.

mod interpreted;
mod outline;
mod polls;
mod probes;
pub(crate) mod routines;

pub use interpreted::host_ops;

use crate::Pass;

pub(crate) static PASSES: &[&Pass] =
    &[&interpreted::OUTLINE_HOST_OPS, &routines::CALL_ROUTINES, &polls::INSERT_POLLS, &probes::INSERT_PROBES];
