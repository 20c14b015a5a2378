//! Terrace's passes and pipelines.

mod algorithms;
mod autodiff;
mod branches;
mod bufferize;
mod checks;
mod cleanup;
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

pub use autodiff::{DIFFERENTIATE, Derivative, Derivatives, Mode, Slope};
pub use checks::{Checker, Preconditions};
pub use cleanup::{CANONICALIZE, GroupRole, Groups, Writes, has_own_effect};
pub use host::host_ops;
pub use layout::{Candidate, Layout, Layouts, Proposals};
pub use loops::{Batch, Batching};
pub use memory::planned_buffers;
pub use scalar::Counterparts;
use terrace_core::Context;
pub use terrace_core::pass::*;

/// Attaches the interfaces and canonicalizations that the built-in passes need to the built-in dialects.
pub fn register(context: &mut Context) {
    cleanup::register(context);
    branches::register(context);
    loops::register(context);
    autodiff::register(context);
    checks::register(context);
    algorithms::register(context);
    fusion::register(context);
    bufferize::register(context);
    layout::register(context);
    scalar::register(context);
}

/// The built-in passes, roughly in the order that a program meets them.
pub fn builtin_passes() -> Vec<&'static Pass> {
    [
        cleanup::PASSES,
        branches::PASSES,
        loops::PASSES,
        autodiff::PASSES,
        rounding::PASSES,
        layout::PASSES,
        host::PASSES,
        checks::PASSES,
        algorithms::PASSES,
        fusion::PASSES,
        bufferize::PASSES,
        schedule::PASSES,
        gpu::PASSES,
        memory::PASSES,
        scalar::PASSES,
    ]
    .concat()
}
