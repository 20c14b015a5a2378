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

use terrace_llvm::compile as generate;

/// LLVM splits a vector that is wider than the machine's registers.
const VECTOR_BYTES: usize = 64;
