//! Runs compiled code against the interpreter. The LLVM backend runs these modules too, but for `instructions`.

mod calls;
mod control;
mod elementwise;
mod harness;
mod instructions;
mod memory;

use terrace_core::{Module, Result};
use terrace_cranelift::Host;

/// The bytes in the widest vector, for each emitter and set of instructions that this machine can run.
fn widths() -> Vec<usize> {
    [16, 32, 64].into_iter().filter(|&bytes| bytes <= Host::detect().unwrap().vector_bytes()).collect()
}

fn generate(module: &Module, entry: &str, width: usize) -> Result<terrace_native::Program> {
    Host::detect()?.with_vector_limit(width).compile(module, entry)
}
