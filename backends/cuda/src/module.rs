//! Kernels that the driver has compiled.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunction, CUjit_option, CUmodule};
use terrace_core::{Diagnostic, Result};
use terrace_native::Kernel;

use crate::context::Context;
use crate::driver::call;

/// The room for the compiler's complaints.
const LOG_BYTES: usize = 4096;

pub(crate) struct Module {
    context: Arc<Context>,
    handle: CUmodule,
    functions: Vec<CUfunction>,
}

impl Module {
    pub(crate) fn load(context: &Arc<Context>, ptx: &str, kernels: &[Kernel]) -> Result<Self> {
        let mut module = Self { context: context.clone(), handle: compile(&c_string(ptx)?)?, functions: Vec::new() };
        for kernel in kernels {
            let (name, mut function) = (c_string(&kernel.name)?, ptr::null_mut());
            // SAFETY: the name ends in a zero, and it writes one handle.
            unsafe { call!(cuModuleGetFunction(&raw mut function, module.handle, name.as_ptr())) }?;
            module.functions.push(function);
        }
        Ok(module)
    }

    pub(crate) fn function(&self, kernel: usize) -> Result<CUfunction> {
        self.functions.get(kernel).copied().ok_or_else(|| Diagnostic::new("there is no such kernel"))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: none of its kernels is running, and the handle is not used again.
        self.context.destroy(|| unsafe { call!(cuModuleUnload(self.handle)) });
    }
}

fn compile(ptx: &CStr) -> Result<CUmodule> {
    let (mut handle, mut log) = (ptr::null_mut(), vec![0_u8; LOG_BYTES + 1]);
    let mut options = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    // An option that is a number goes in the place of a pointer.
    let mut values: [*mut c_void; 2] = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
    let (options, values) = (options.as_mut_ptr(), values.as_mut_ptr());
    // SAFETY: the text ends in a zero, both options have their values, and the log has that much room.
    let outcome = unsafe { call!(cuModuleLoadDataEx(&raw mut handle, ptx.as_ptr().cast(), 2, options, values)) };
    outcome.map(|()| handle).map_err(|reason| {
        let error = Diagnostic::new(format!("the CUDA driver cannot load the kernels: {}", reason.message()));
        let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
        log.lines().fold(error, Diagnostic::with_note)
    })
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Diagnostic::new("the PTX, or a kernel's name, holds a zero byte"))
}
