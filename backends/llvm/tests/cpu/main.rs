//! Runs compiled code against the interpreter. The contract is Cranelift's, and so are the tests.

#![cfg(feature = "llvm")]

#[path = "../../../cranelift/tests/backend/calls.rs"]
mod calls;
#[path = "../../../cranelift/tests/backend/control.rs"]
mod control;
#[path = "../../../cranelift/tests/backend/elementwise.rs"]
mod elementwise;
#[path = "../../../cranelift/tests/backend/harness.rs"]
mod harness;
#[path = "../../../cranelift/tests/backend/memory.rs"]
mod memory;

/// LLVM splits a vector that is wider than the machine's registers.
fn widths() -> Vec<usize> {
    vec![64]
}

fn generate(module: &terrace_core::Module, entry: &str, _: usize) -> terrace_core::Result<terrace_native::Program> {
    terrace_llvm::compile(module, entry)
}
