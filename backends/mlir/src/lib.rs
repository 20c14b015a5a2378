//! Terrace's bridge to upstream MLIR. It needs the feature `mlir`, and MLIR 22.
//!
//! [`export`] writes a module in upstream's dialects and [`import`] reads those. [`transform`] does both around a
//! pipeline of upstream's passes, and an [`Engine`] runs upstream's dialects with no code of Terrace's.
//!
//! Inside, `session` holds MLIR's context, and `tree` copies MLIR's IR into plain values, so that the rules of `import`
//! never touch it. `export` writes text, which MLIR then parses, verifies and prints.

#![cfg(feature = "mlir")]

mod engine;
mod export;
mod import;
mod locations;
mod session;
mod tree;

use std::ops::Range;
use std::sync::Arc;

pub use engine::Engine;
use locations::Sources;
use session::Session;
use terrace_core::{Attribute, Context, Module, Result, Source};

/// The unit attribute of an argument or result whose integers are unsigned. Upstream's arithmetic has no such types.
const UNSIGNED: &str = "terrace.unsigned";

/// The text of a module in upstream's dialects, which MLIR has verified. The module must be at the level that
/// [`upstream_lowering`](terrace_passes::pipelines::upstream_lowering) leaves.
pub fn export(module: &Module) -> Result<String> {
    let session = Session::new(Sources::of(module));
    session.print(&session.parse_export(&export::text(module)?)?)
}

/// Reads a range of a text in upstream's dialects. What is not supported is refused, all in one error.
pub fn import(context: &Arc<Context>, source: &Arc<Source>, range: Range<usize>) -> Result<Module> {
    let session = Session::new(Sources::parsed(source));
    import::module(context, &session, session.parse_range(source, range)?)
}

/// The text of MLIR's bytecode.
pub fn disassemble(bytecode: &[u8]) -> Result<String> {
    let session = Session::new(Sources::default());
    session.print(&session.parse(bytecode)?)
}

/// Exports a module as [`export`] does, runs a pipeline of upstream's passes, and imports what that leaves.
pub fn transform(module: &mut Module, pipeline: &str) -> Result<()> {
    let session = Session::new(Sources::of(module));
    let mut exported = session.parse_export(&export::text(module)?)?;
    session.run(pipeline, &mut exported)?;
    let mut imported = import::module(module.context(), &session, exported)?;
    std::mem::swap(module.bodies_mut(), imported.bodies_mut());
    Ok(())
}

/// Whether an attribute of a function or a parameter means the same on both sides, whichever dialects they know.
fn is_portable(name: &str, attribute: &Attribute) -> bool {
    match attribute {
        Attribute::Array(items) => name.contains('.') && items.iter().all(|item| is_portable(name, item)),
        Attribute::Unit | Attribute::Scalar(_) | Attribute::String(_) | Attribute::Ints(_) => name.contains('.'),
        _ => false,
    }
}
