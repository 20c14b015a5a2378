//! Memory: storage, views of it, and accesses.
//!
//! A `memref` is an address and sizes. It is row-major unless its type has strides. Every access must be in range: the
//! interpreter checks that, and a pipeline adds checks to the buffer ops that are in a program when it starts.

mod access;
mod globals;
mod indexing;
mod partial;
mod routines;
mod storage;
mod views;

pub use access::{Apply, Contract, Copy, Elementary, Load, Store};
pub use globals::{GetGlobal, Global, ReadGlobal, WriteGlobal};
pub use indexing::{Scatter, Sort};
pub use partial::{LoadFirst, StoreFirst};
pub use routines::{Call, Routine};
pub use storage::{Alloc, Arena, Constant, Output, Resize, duplicate};
pub(crate) use storage::{CONTIGUOUS, verify_dynamic_sizes};
pub use views::{Dim, Flatten, Reshape, Subview, View};

pub(crate) fn register(context: &mut terrace_core::Context) {
    context.add_dialect("buffer", "Storage, views, loads and stores");
    context.add_ops(access::OPS);
    context.add_ops(partial::OPS);
    context.add_ops(indexing::OPS);
    context.add_ops(globals::OPS);
    context.add_ops(routines::OPS);
    context.add_ops(storage::OPS);
    context.add_ops(views::OPS);
}
