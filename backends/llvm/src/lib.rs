//! Terrace's LLVM backend: machine code for this machine, and PTX for NVIDIA's GPUs. It needs the feature `llvm`, and
//! LLVM 22.
//!
//! [`compile`] takes what the Cranelift backend takes, with vectors of any width, and gives a program with the same
//! contract. [`ptx`] takes the kernels of a module. Neither adds checks of its own, and both keep to IEEE arithmetic: a
//! multiply fuses with an add only where the IR says `math.fma`.
//!
//! ```
//! use std::sync::Arc;
//! use terrace_core::{Context, Module, Source};
//!
//! let mut context = Context::default();
//! terrace_dialects::register(&mut context);
//! let text = "func.func private @halve(%block: index, %thread: index, %x: memref<64xf32>)
//!         attributes {kernel.threads = 64 : i64} {
//!     %half = arith.constant 0.5 : f32
//!     %0 = buffer.load %x[%thread] : memref<64xf32>
//!     %1 = arith.mulf %0, %half : f32
//!     buffer.store %1, %x[%thread] : memref<64xf32>
//!     return
//! }";
//! let module = Module::parse(&Arc::new(context), &Source::new("halve.mlir", text))?;
//!
//! assert!(terrace_llvm::ptx(&module, "sm_90")?.contains("mul.rn.f32"));
//! # Ok::<(), terrace_core::Diagnostic>(())
//! ```
//!
//! Inside, `translate` walks the ops that every platform has, `cpu` and `gpu` add their own, `emit` writes instructions
//! and knows no op, and `machine` runs LLVM.

#![cfg(feature = "llvm")]

mod cpu;
mod emit;
mod gpu;
mod machine;
mod translate;

pub use cpu::{Host, compile, emit_assembly, emit_llvm, target};
pub use gpu::{emit_kernel_llvm, ptx};
