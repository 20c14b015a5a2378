//! Terrace's Cranelift JIT backend.
//!
//! It only translates: the passes have optimized already. The function that it is given takes and returns contiguous
//! memrefs, and holds `arith`, `math` and `vector` ops, the plain loops and branches of `scan`, and flat accesses to
//! planned buffers. The [host code of a GPU](Role::GpuHost) also holds launches and transfers. Anything else is a located
//! error.
//!
//! The backend adds no checks of its own. It relies on the pipeline for accesses that stay in range, for divisions
//! that cannot trap, for shifts by less than the width, and for floats that fit the integers they become.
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
//! op. `spill` keeps the register allocator's work linear. `terrace-native` lowers the calling convention beforehand,
//! and loads and calls the code.

mod code;
mod emit;
mod host;
#[cfg(feature = "objects")]
mod object;
mod spill;
mod translate;

use cranelift_codegen::ir::Function;
pub use host::Host;
#[cfg(feature = "objects")]
pub use object::object;
use terrace_core::{Module, Result};
use terrace_native::Program;

/// What a module has been lowered for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It runs on this machine's CPU alone.
    Cpu,
    /// Its entry drives a GPU. The code is for [`Target::baseline`](terrace_native::Target::baseline), since it does little
    /// work and is often made on another machine than the one with the GPU.
    GpuHost,
}

impl Role {
    /// Compiles the function `entry` of a verified module.
    pub fn compile(self, module: &Module, entry: &str) -> Result<Program> {
        let (host, mut program, functions) = self.translate(module, entry)?;
        code::append(&host, functions, &mut program)?;
        Ok(program)
    }

    /// The CLIF of the function `entry`, after that of its parallel loops.
    pub fn emit_clif(self, module: &Module, entry: &str) -> Result<String> {
        let (.., functions) = self.translate(module, entry)?;
        Ok(functions.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
    }

    /// The assembly of the function `entry`, after that of its parallel loops.
    ///
    /// This is Cranelift's own listing, in which jumps to the next instruction have not been removed yet.
    pub fn emit_assembly(self, module: &Module, entry: &str) -> Result<String> {
        let (host, _, functions) = self.translate(module, entry)?;
        code::assembly(&host, functions)
    }

    fn translate(self, module: &Module, entry: &str) -> Result<(Host, Program, Vec<Function>)> {
        let has_device = self == Self::GpuHost;
        let host = if has_device { Host::baseline() } else { Host::detect() }?;
        let (program, functions) = translate::translate(&host, has_device, module, entry)?;
        Ok((host, program, functions))
    }
}

/// Compiles the function `entry` of a verified module for this machine's CPU.
pub fn compile(module: &Module, entry: &str) -> Result<Program> {
    Role::Cpu.compile(module, entry)
}
