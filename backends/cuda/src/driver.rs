//! Checked calls of the driver.

use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use cudarc::driver::sys::{self, CUresult};
use terrace_core::{Diagnostic, Result, ensure};
use terrace_fork::{Lazy, generation};

/// Calls a function of the driver, once that is [loaded](load), and turns its status into a `Result`.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        static EXISTS: terrace_fork::Lazy<bool> = terrace_fork::Lazy::new(|| $crate::driver::has(stringify!($function)));
        $crate::driver::check_process().and_then(|()| {
            let status = EXISTS.then(|| cudarc::driver::sys::$function($($argument),*));
            $crate::driver::check(stringify!($function), status)
        })
    }};
}

pub(crate) use call;

/// The [`generation`] of the process that has started the driver, or the greatest number if none has.
static STARTED_IN: AtomicU32 = AtomicU32::new(u32::MAX);

/// Fails in a forked child, where the driver has lost its threads and its hold on the GPU.
pub(crate) fn check_process() -> Result<()> {
    if generation() <= STARTED_IN.load(Ordering::Relaxed) {
        return Ok(());
    }
    let error = Diagnostic::new("cannot use the GPU: this process was forked from one that had started CUDA");
    Err(error.with_note("fork before the GPU is first used, or start a new process, as Python's `spawn` does"))
}

/// Loads and initializes the driver.
pub(crate) fn load() -> Result<()> {
    // SAFETY: loading the driver runs nothing but its own initialization.
    static IS_PRESENT: Lazy<bool> = Lazy::new(|| unsafe { sys::is_culib_present() });
    ensure!(*IS_PRESENT, "there is no CUDA driver: the library libcuda cannot be loaded");
    STARTED_IN.fetch_min(generation(), Ordering::Relaxed);
    check_process()?;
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
