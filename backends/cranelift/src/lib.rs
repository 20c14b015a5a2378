//! Terrace's Cranelift JIT backend.
//!
//! It only translates: the passes have optimized already. The function that it is given takes and returns contiguous
//! memrefs, and holds `arith`, `math` and `vector` ops, the plain loops and branches of `scan`, and flat accesses to
//! planned buffers. The [host code of a GPU](Host::of_gpu()?) also holds launches and transfers. Anything else is a located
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
//! Inside, `translate` walks Terrace's IR and knows no instruction. It drives one of two emitters, which know no op,
//! through the traits in `emit`. `clif` builds Cranelift's IR, for any CPU. Cranelift's vectors end at 128 bits, so on x86
//! with AVX2 or AVX-512 `x86` chooses the instructions itself, and hands them to Cranelift's register allocator.
//! `terrace-native` lowers the calling convention beforehand, and loads and calls the code.

mod clif;
mod emit;
mod host;
#[cfg(feature = "objects")]
mod object;
mod program;
mod translate;
mod x86;

use cranelift_codegen::ir::UserFuncName;
pub use host::Host;
#[cfg(feature = "objects")]
pub use object::object;
use terrace_core::{Module, Result};
use terrace_native::Program;

use crate::program::{Generator, Translation};

impl Host {
    /// Compiles the function `entry` of a verified module.
    pub fn compile(&self, module: &Module, entry: &str) -> Result<Program> {
        match self.wide_isa() {
            Some(isa) => self.translate(x86::Generator::new(isa), module, entry)?.compile(),
            None => self.translate(clif::Generator::new(self), module, entry)?.compile(),
        }
    }

    /// The assembly of the function `entry`, after that of its parallel loops.
    ///
    /// With 128-bit vectors this is Cranelift's own listing, in which jumps to the next instruction have not been removed yet.
    pub fn emit_assembly(&self, module: &Module, entry: &str) -> Result<String> {
        match self.wide_isa() {
            Some(isa) => self.translate(x86::Generator::new(isa), module, entry)?.assembly(),
            None => self.translate(clif::Generator::new(self), module, entry)?.assembly(),
        }
    }

    /// The CLIF of the function `entry`, after that of its parallel loops. Its vectors have at most 128 bits.
    pub fn emit_clif(&self, module: &Module, entry: &str) -> Result<String> {
        let narrow = self.clone().with_vector_limit(clif::VECTOR_BYTES);
        let translation = narrow.translate(clif::Generator::new(&narrow), module, entry)?;
        let texts = translation.functions.into_iter().map(|(name, mut function)| {
            function.name = UserFuncName::testcase(name);
            function.to_string()
        });
        Ok(texts.collect::<Vec<_>>().join("\n"))
    }

    fn translate<G: Generator>(&self, generator: G, module: &Module, entry: &str) -> Result<Translation<G>> {
        Translation::new(generator, self, module, entry)
    }
}

/// Compiles the function `entry` of a verified module for this machine's CPU.
pub fn compile(module: &Module, entry: &str) -> Result<Program> {
    Host::detect()?.compile(module, entry)
}
