//! Executable memory.
#![allow(unsafe_code)]

use std::fmt::Display;
use std::ptr;

use cranelift_jit::{ArenaMemoryProvider, BranchProtection, JITMemoryKind, JITMemoryProvider};
use terrace_core::{Diagnostic, Result};
use terrace_runtime::ALIGNMENT;

/// Bytes that can be read and executed. Dropping it frees the memory.
pub(crate) struct Image {
    memory: ArenaMemoryProvider,
    start: usize,
}

// SAFETY: a shared image only reveals its address. The provider is not touched again until it is dropped.
unsafe impl Sync for Image {}

impl Image {
    pub(crate) fn load(bytes: &[u8]) -> Result<Self> {
        let size = bytes.len().max(1).next_multiple_of(ALIGNMENT);
        let mut image = Self { memory: ArenaMemoryProvider::new_with_size(size).map_err(no_memory)?, start: 0 };
        let start = image.memory.allocate(size, ALIGNMENT as u64, JITMemoryKind::Executable).map_err(no_memory)?;
        // SAFETY: the allocation is still writable, and has room for the bytes.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), start, bytes.len()) };
        image.start = start.expose_provenance();
        image.memory.finalize(BranchProtection::None).map_err(no_memory)?;
        Ok(image)
    }

    pub(crate) fn start(&self) -> usize {
        self.start
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: whoever calls the code keeps it alive, so none of it is running.
        unsafe { self.memory.free_memory() }
    }
}

fn no_memory(reason: impl Display) -> Diagnostic {
    Diagnostic::new(format!("cannot get executable memory: {reason}"))
}
