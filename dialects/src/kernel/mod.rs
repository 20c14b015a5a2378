//! Work on a GPU: launches and transfers on the host, and what the threads of a kernel do together.
//!
//! Storage that has the attribute [`DEVICE`] lies in the device's memory, and so do its views. The host reaches it only
//! through these ops, which take effect in order. A kernel reaches nothing else.
//!
//! A kernel is a private function with the attribute [`THREADS`]. It takes the index of its block, that of its thread in
//! the block, and then the arguments of its launch. Its static `buffer.alloc`s are private to each thread. A vector access
//! in it is aligned to its size. A `scan.assert` that fails ends its thread, and makes the launch fail.
//!
//! Threads wait for each other, so the interpreter does not run kernels: the GPU simulator is their specification.

mod atomic;
mod host;
mod threads;

pub use atomic::{Atomic, AtomicOperation};
pub use host::{Download, Launch, LaunchFunc, Mirror, Read, Upload};
use terrace_core::{Body, Context, Op};
pub use threads::{Ballot, Barrier, LoadMatrices, Mma, Shared, Shuffle};

/// The attribute of a `buffer` op that gives storage, if that lies on the device. Such storage is aligned to 16 at least.
pub const DEVICE: &str = "device";

/// The attribute of a kernel that gives the number of threads in each of its blocks.
pub const THREADS: &str = "kernel.threads";

/// The attribute of a kernel that does nothing if an assertion has failed in an earlier launch. The host can launch it
/// without first waiting to see whether one has.
pub const GUARDED: &str = "kernel.guarded";

/// The threads of a warp, which are consecutive.
pub const WARP: i64 = 32;

/// The most threads in a block.
pub const MAX_THREADS: i64 = 1024;

/// The most shared memory in a block.
pub const MAX_SHARED_BYTES: i64 = 48 << 10;

pub(crate) fn register(context: &mut Context) {
    context.add_dialect("kernel", "Launches, transfers, shared memory and warps, for a GPU");
    context.add_ops(host::OPS);
    context.add_ops(threads::OPS);
    context.add_ops(atomic::OPS);
}

/// The number of threads in a block, if a function is a kernel.
pub fn threads(body: &Body) -> Option<i64> {
    body.attribute(body.root(), THREADS)?.as_int()
}

/// Whether a kernel is [`GUARDED`].
pub fn is_guarded(body: &Body) -> bool {
    body.attribute(body.root(), GUARDED).is_some()
}

/// Whether an op that gives storage gives it on the device.
pub fn is_on_device(body: &Body, op: Op) -> bool {
    body.attribute(op, DEVICE).is_some() || body.is::<Mirror>(op)
}
