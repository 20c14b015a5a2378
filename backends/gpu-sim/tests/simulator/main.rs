//! Runs hand-written kernels, under host code that Cranelift has compiled.

mod faults;
mod harness;
mod host;
mod kernels;
