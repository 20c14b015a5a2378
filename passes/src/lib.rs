//! Terrace's passes and pipelines.

mod algorithms;
mod autodiff;
mod branches;
mod bufferize;
mod catalog;
mod checks;
mod cleanup;
mod complex;
mod cost;
mod fusion;
mod gpu;
mod host;
mod layout;
mod loops;
mod memory;
pub mod packing;
pub mod pipelines;
mod rounding;
mod scalar;
mod schedule;
pub mod stages;
mod support;
mod updates;

pub use autodiff::{DIFFERENTIATE, Derivative, Derivatives, Mode, Slope};
pub use catalog::builtin_passes;
pub use checks::{Checker, Preconditions};
pub use cleanup::{CANONICALIZE, GroupRole, Groups, INLINE, Writes, has_own_effect};
pub use complex::{SPLIT_COMPLEX, Splitter, Splitting};
pub use host::{INSERT_PROBES, host_ops};
pub use layout::{Candidate, Layout, Layouts, Proposals};
pub use loops::{Batch, Batching};
pub use memory::{ORDER_FOR_MEMORY, planned_buffers};
pub use scalar::Counterparts;
use terrace_core::Context;
pub use terrace_core::pass::*;

/// Attaches the interfaces and canonicalizations that the built-in passes need to the built-in dialects.
pub fn register(context: &mut Context) {
    cleanup::register(context);
    complex::register(context);
    branches::register(context);
    loops::register(context);
    autodiff::register(context);
    checks::register(context);
    algorithms::register(context);
    fusion::register(context);
    bufferize::register(context);
    layout::register(context);
}
