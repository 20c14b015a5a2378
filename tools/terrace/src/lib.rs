//! A compiler for tensor programs with loops and branches.
//!
//! A [`Compiler`] turns a [`Program`], such as Terrace IR, StableHLO or an ONNX model, into an [`Executable`], which runs
//! on [`Tensor`]s:
//!
//! ```
//! use terrace::{Compiler, Source, Tensor};
//!
//! let source = Source::new(
//!     "square.mlir",
//!     "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
//!        %y = graph.mul %x, %x : tensor<?xf32>
//!        return %y : tensor<?xf32>
//!      }",
//! );
//! let square = Compiler::default().strict_fp(true).compile(&source)?;
//!
//! let x = Tensor::new(&[3], &[1.0_f32, 2.0, 3.0])?;
//! let results = square.run(&[x])?;
//! assert_eq!(results[0].to_vec::<f32>()?, [1.0, 4.0, 9.0]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To write the program in Rust, or to use lazy tensors, see [`mod@array`]. To call it many times, keep a [`Caller`]. To
//! ship it compiled, make a [`Bundle`], or an [`Object`] for C.
//!
//! To add a dialect or a language, see [`ir`], [`dialects`] and [`passes`], then [`Compiler::frontend`] and [`opt`]. To add
//! a machine, see [`backend`].
//!
//! The commands, the formats and the devices are default features. `Cargo.toml` describes each.

// The rooms that a build lacks are the only users of a few items elsewhere.
#![cfg_attr(not(feature = "commands"), allow(dead_code))]

pub mod array;
pub mod backend;
mod call;
#[cfg(feature = "commands")]
pub mod command;
mod compile;
mod error;
mod formats;
mod inspect;
mod store;
mod toolkit;

use std::sync::Arc;

pub use backend::{Backend, Emit};
pub use call::caller::Caller;
pub use call::cancellation::Cancellation;
pub use call::executable::Executable;
pub use call::host::{HostError, HostOp};
pub use call::job::{rank, ranks};
pub use call::signature::{Parameter, Signature};
pub use call::state::State;
#[cfg(feature = "commands")]
pub use command::{opt, reference};
pub use compile::Compiler;
pub use compile::program::Program;
pub use compile::timings::Timings;
pub use error::Error;
#[cfg(feature = "numpy")]
pub use formats::numpy;
pub use formats::onnx::OnnxModel;
pub use formats::stablehlo;
pub use half::{bf16, f16};
pub use inspect::profile::{CountReport, KernelTime, Profile};
pub use inspect::report::Report;
#[cfg(feature = "ndarray")]
pub use ndarray;
#[cfg(feature = "num-complex")]
pub use num_complex::Complex;
pub use store::bundle::{Bundle, BundleOptions, Encoding};
pub use store::cache::Cache;
#[cfg(feature = "objects")]
pub use store::object::Object;
pub use terrace_core::{Context, Diagnostic, Element, Location, Module, Number, Scalar, Source, Tensor, Type};
pub use terrace_interp::{Interpreter, Step as InterpreterStep};
pub use terrace_native::{Activity, Argument, Counts, DeviceId, DeviceMemory, DeviceTensor, View, ViewMut};
pub use terrace_passes::Remark;
pub use toolkit::{dialects, ir, passes};

/// Registers the built-in dialects and what the built-in passes attach to them.
pub fn register(context: &mut Context) {
    terrace_dialects::register(context);
    terrace_passes::register(context);
    formats::register(context);
}

/// The registry of everything that is built in. It is made on first use, and then shared.
pub fn context() -> Arc<Context> {
    static SHARED: terrace_fork::Lazy<Arc<Context>> = terrace_fork::Lazy::new(|| context_with(|_| {}));
    SHARED.clone()
}

/// A new registry of everything that is built in, and of what `extend` adds.
pub fn context_with(extend: impl FnOnce(&mut Context)) -> Arc<Context> {
    let mut context = Context::default();
    register(&mut context);
    extend(&mut context);
    Arc::new(context)
}

/// Compiles a program with the default options.
pub fn compile(program: impl Into<Program>) -> Result<Executable, Error> {
    Compiler::default().compile(program)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
