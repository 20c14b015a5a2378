//! Checked calls of the driver.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::LazyLock;

use cudarc::driver::sys::{self, CUresult};
use terrace_core::{Diagnostic, Result, ensure};

/// Calls a function of the driver, once that is [loaded](load), and turns its status into a `Result`.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        static EXISTS: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| $crate::driver::has(stringify!($function)));
        let status = EXISTS.then(|| cudarc::driver::sys::$function($($argument),*));
        $crate::driver::check(stringify!($function), status)
    }};
}

pub(crate) use call;

/// Loads and initializes the driver.
pub(crate) fn load() -> Result<()> {
    // SAFETY: loading the driver runs nothing but its own initialization.
    static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| unsafe { sys::is_culib_present() });
    ensure!(*IS_PRESENT, "there is no CUDA driver: the library libcuda cannot be loaded");
    // SAFETY: it takes no pointers.
    let outcome = unsafe { call!(cuInit(0)) };
    outcome.map_err(|error| Diagnostic::new(format!("there is no usable CUDA device: {}", error.message())))
}

/// Whether the driver has a function. `cudarc` would panic at one that is missing.
pub(crate) fn has(function: &str) -> bool {
    // SAFETY: the driver is present, and the symbol is not used.
    unsafe { sys::culib().get::<*const ()>(function.as_bytes()) }.is_ok()
}

/// The outcome of a call, whose status is absent if the function is.
pub(crate) fn check(function: &str, status: Option<CUresult>) -> Result<()> {
    let Some(status) = status else {
        return Err(Diagnostic::new(format!("the CUDA driver is too old: it lacks {function}")));
    };
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let name =
        describe(status, "cuGetErrorName", sys::cuGetErrorName).unwrap_or_else(|| format!("error {}", status as u32));
    let reason = describe(status, "cuGetErrorString", sys::cuGetErrorString).map(|reason| format!(" ({reason})"));
    Err(Diagnostic::new(format!("{function} failed with {name}{}", reason.unwrap_or_default())))
}

/// The text that one of the driver's functions has for a status.
fn describe(
    status: CUresult,
    name: &str,
    function: unsafe fn(CUresult, *mut *const c_char) -> CUresult,
) -> Option<String> {
    let mut text = ptr::null();
    // SAFETY: the function exists, and writes one pointer.
    let is_known = has(name) && unsafe { function(status, &raw mut text) } == CUresult::CUDA_SUCCESS && !text.is_null();
    // SAFETY: that points to a static string that ends in a zero.
    is_known.then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}
