//! Runs hand-written kernels, under host code that Cranelift has compiled.

mod arithmetic;
mod atomics;
mod counts;
mod faults;
mod harness;
mod host;
mod kernels;

use terrace_gpu_sim::Simulator as Device;
