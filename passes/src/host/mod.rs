//! Where compiled code turns to something else: the interpreter, the runtime's routines, or whoever has called it.

mod interpreted;
mod outline;
mod polls;
mod probes;
pub(crate) mod routines;

pub use interpreted::host_ops;

pub(crate) use self::interpreted::{OUTLINE_HOST_OPS, lacks_routine};
pub(crate) use self::polls::INSERT_POLLS;
pub use self::probes::INSERT_PROBES;
pub(crate) use self::routines::CALL_ROUTINES;
