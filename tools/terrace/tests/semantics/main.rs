//! What programs mean, shown on every backend.

mod algorithms;
mod arithmetic;
mod buffers;
mod control;
mod decompositions;
mod fourier;
mod harness;
mod long_code;
mod rounding;
mod shapes;
mod sizes;
mod sums;

use terrace::Backend;

/// The backends that run on this machine.
fn backends() -> impl Iterator<Item = Backend> {
    let llvm = cfg!(feature = "llvm").then_some(Backend::Llvm);
    [Backend::Cranelift, Backend::GpuSim, Backend::Interpreter].into_iter().chain(llvm)
}
