//! Runs compiled code against the interpreter. The LLVM backend runs these modules too, but for `instructions`.

mod calls;
mod control;
mod elementwise;
mod harness;
mod instructions;
mod memory;

use terrace_cranelift::compile as generate;

const VECTOR_BYTES: usize = 16;
