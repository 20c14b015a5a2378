//! Terrace's Cranelift JIT backend.
//!
//! It only translates: the passes have optimized already. The function that it is given takes and returns contiguous
//! memrefs, and holds `arith`, `math` and `vector` ops, the plain loops and branches of `scan`, and flat accesses to
//! planned buffers. Anything else is a located error.
//!
//! The backend adds no checks of its own. It relies on the pipeline for accesses that stay in range, for divisions
//! that cannot trap, and for shifts by less than the width.
//!
//! ```
//! use std::sync::Arc;
//! use terrace_core::{Context, Module, Scalar, Source, Tensor};
//!
//! let mut context = Context::default();
//! terrace_dialects::register(&mut context);
//! let text = "func.func @square(%x: memref<f32>) -> memref<f32> {
//!     %out = buffer.output 0 : memref<f32>
//!     %0 = buffer.load %x[] : memref<f32>
//!     %1 = arith.mulf %0, %0 : f32
//!     buffer.store %1, %out[] : memref<f32>
//!     return %out : memref<f32>
//! }";
//! let module = Module::parse(&Arc::new(context), &Source::new("square.mlir", text))?;
//!
//! let program = terrace_cranelift::compile(&module, "square")?;
//! // SAFETY: it has just been compiled here, and its accesses are in range.
//! let mut caller = unsafe { terrace_native::Executable::load(program) }?.caller(1)?;
//! let results = caller.call(&[Tensor::splat(3.0_f32.into(), &[])?])?;
//! assert_eq!(results[0].get(0), Scalar::from(9.0_f32));
//! # Ok::<(), terrace_core::Diagnostic>(())
//! ```
//!
//! Inside, `translate` walks Terrace's IR and knows no instruction, and `emit` chooses CLIF instructions and knows no
//! op. `terrace-native` gathers what the code refers to, and loads and calls it.

mod code;
mod emit;
mod host;
mod translate;

pub use host::Host;
use terrace_core::{Module, Result};
use terrace_native::Program;

/// Compiles the function `entry` of a verified module for this machine.
pub fn compile(module: &Module, entry: &str) -> Result<Program> {
    let host = Host::detect()?;
    let (mut program, functions) = translate::translate(&host, module, entry)?;
    code::append(&host, functions, &mut program)?;
    Ok(program)
}

/// The CLIF of the function `entry`, after that of its parallel loops.
pub fn emit_clif(module: &Module, entry: &str) -> Result<String> {
    let (_, functions) = translate::translate(&Host::detect()?, module, entry)?;
    Ok(functions.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

/// The assembly of the function `entry`, after that of its parallel loops.
///
/// This is Cranelift's own listing, in which jumps to the next instruction have not been removed yet.
pub fn emit_assembly(module: &Module, entry: &str) -> Result<String> {
    let host = Host::detect()?;
    let (_, functions) = translate::translate(&host, module, entry)?;
    code::assembly(&host, functions)
}
