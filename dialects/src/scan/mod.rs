//! Structured control flow, at every level. Regions use outer values freely.
//!
//! A loop's state keeps its type and its run-time shape from step to step.

mod branches;
mod channels;
mod editor;
mod loops;
mod parts;
mod recurrence;
mod syntax;

pub use branches::{Assert, If, Switch, Yield};
pub use channels::{Channel, channels, has_channels, set_channels};
pub use editor::Editor;
pub use loops::{For, Parallel, While};
pub use parts::{Parts, Sequence, State, Trace};
pub use recurrence::{Access, Accesses, Next, Scan};

pub(crate) fn register(context: &mut terrace_core::Context) {
    context.add_dialect("scan", "Structured control flow: scans, loops and branches");
    context.add_ops(branches::OPS);
    context.add_ops(loops::OPS);
    context.add_ops(recurrence::OPS);
}
