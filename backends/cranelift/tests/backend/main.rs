//! Runs compiled code against the interpreter.

mod calls;
mod control;
mod elementwise;
mod harness;
mod instructions;
mod memory;
