//! From CLIF to machine code in executable memory.

#![allow(unsafe_code)]

use std::fmt::Display;
use std::{mem, ptr};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::{CompiledCode, Context, ir};
use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};
use terrace_core::{Diagnostic, Result, ensure};
use terrace_runtime::ALIGNMENT;

use crate::Host;
use crate::program::Entry;

/// The machine code of a program's tasks and of its entry function. Dropping it frees the memory.
pub(crate) struct Code {
    memory: ArenaMemoryProvider,
    /// Where each function starts. The entry function is the last.
    addresses: Vec<usize>,
}

// SAFETY: shared code only reveals its addresses. The provider is not touched again until it is dropped.
unsafe impl Sync for Code {}

impl Code {
    pub(crate) fn load(host: &Host, functions: Vec<ir::Function>) -> Result<Self> {
        let compiled = generate(host, functions, false)?;
        let size = compiled.iter().map(|code| code.code_buffer().len().next_multiple_of(ALIGNMENT)).sum();
        let memory = ArenaMemoryProvider::new_with_size(size).map_err(no_memory)?;
        let mut code = Self { memory, addresses: Vec::new() };
        let mut next = code.memory.allocate(size, ALIGNMENT as u64, JITMemoryKind::Executable).map_err(no_memory)?;
        for bytes in compiled.iter().map(CompiledCode::code_buffer) {
            code.addresses.push(next.expose_provenance());
            // SAFETY: the allocation is still writable, and has room for every function with its padding.
            unsafe {
                ptr::copy_nonoverlapping(bytes.as_ptr(), next, bytes.len());
                next = next.add(bytes.len().next_multiple_of(ALIGNMENT));
            }
        }
        code.memory.finalize(BranchProtection::None).map_err(no_memory)?;
        Ok(code)
    }

    pub(crate) fn tasks(&self) -> &[usize] {
        &self.addresses[..self.addresses.len() - 1]
    }

    /// The entry function, which lasts as long as `self`.
    pub(crate) fn entry(&self) -> Entry {
        let address = ptr::with_exposed_provenance::<u8>(self.addresses[self.addresses.len() - 1]);
        // SAFETY: the last function was translated with this signature, in the platform's calling convention.
        unsafe { mem::transmute::<*const u8, Entry>(address) }
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: whoever calls the code keeps it alive, so none of it is running.
        unsafe { self.memory.free_memory() }
    }
}

/// The assembly of each function, under its name.
pub(crate) fn assembly(host: &Host, functions: Vec<ir::Function>) -> Result<String> {
    let names: Vec<_> = functions.iter().map(|function| function.name.to_string()).collect();
    let listings = generate(host, functions, true)?.into_iter().map(|code| code.vcode.unwrap_or_default());
    Ok(names.iter().zip(listings).map(|(name, listing)| format!("{name}:\n{listing}")).collect::<Vec<_>>().join("\n"))
}

fn generate(host: &Host, functions: Vec<ir::Function>, with_listing: bool) -> Result<Vec<CompiledCode>> {
    let mut context = Context::new();
    let compile = |function| {
        context.clear();
        context.func = function;
        context.set_disasm(with_listing);
        let code = context
            .compile(host.isa(), &mut ControlPlane::default())
            .map_err(|error| Diagnostic::new(format!("Cranelift cannot compile the program: {:?}", error.inner)))?;
        ensure!(code.buffer.relocs().is_empty(), "the program needs an instruction that this machine lacks");
        Ok(context.take_compiled_code().expect("it has just been compiled"))
    };
    functions.into_iter().map(compile).collect()
}

fn no_memory(reason: impl Display) -> Diagnostic {
    Diagnostic::new(format!("cannot get executable memory: {reason}"))
}
