//! Lets Ctrl-C stop a call.
//!
//! Python's handler for the signal only takes a note, which nothing reads while compiled code runs. So another goes in
//! front of it, to cancel the main thread's call as well.

use std::cell::OnceCell;
use std::sync::LazyLock;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use terrace::Cancellation;

static INTERRUPTED: LazyLock<Cancellation> = LazyLock::new(Cancellation::default);
static NEVER: LazyLock<Cancellation> = LazyLock::new(Cancellation::default);
thread_local!(static IS_MAIN: OnceCell<bool> = const { OnceCell::new() });

/// What cancels the call that this thread is about to make.
pub(crate) fn watch(py: Python<'_>) -> PyResult<&'static Cancellation> {
    if !(is_main_thread(py)? && raises_keyboard_interrupt(py)?) {
        return Ok(&NEVER);
    }
    INTERRUPTED.reset();
    #[cfg(unix)]
    handler::install();
    py.check_signals().map(|()| &*INTERRUPTED)
}

/// As [`watch`], for a thread that has released the GIL and cannot raise. Python raises an interrupt once the call is over.
pub(crate) fn watch_from_outside() -> &'static Cancellation {
    if IS_MAIN.with(|known| known.get() == Some(&false)) {
        return &NEVER;
    }
    Python::attach(|py| {
        watch(py).unwrap_or_else(|_| {
            // The interrupt came just before the call, and `watch` has taken it from Python.
            let _ = py.import("_thread").and_then(|thread| thread.call_method0("interrupt_main"));
            INTERRUPTED.cancel();
            &INTERRUPTED
        })
    })
}

fn is_main_thread(py: Python<'_>) -> PyResult<bool> {
    IS_MAIN.with(|known| {
        if let Some(&is_main) = known.get() {
            return Ok(is_main);
        }
        let threading = py.import("threading")?;
        let is_main =
            threading.call_method0("main_thread")?.getattr("ident")?.eq(threading.call_method0("get_ident")?)?;
        Ok(*known.get_or_init(|| is_main))
    })
}

/// A program with a handler of its own may want the call to finish.
fn raises_keyboard_interrupt(py: Python<'_>) -> PyResult<bool> {
    const SIGINT: i32 = 2;
    static GET_HANDLER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static DEFAULT: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    // `signal.getsignal` wraps this one, and takes longer than a whole call.
    let handler = GET_HANDLER.import(py, "_signal", "getsignal")?.call1((SIGINT,))?;
    Ok(handler.is(DEFAULT.import(py, "signal", "default_int_handler")?))
}

#[cfg(unix)]
#[allow(unsafe_code)]
mod handler {
    use std::ffi::c_int;
    use std::sync::OnceLock;
    use std::{mem, ptr};

    use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, sigaction, sighandler_t};

    type Handler = extern "C" fn(c_int);

    /// Python's handler. No other is ever wrapped, since that one might in turn have wrapped ours.
    static WRAPPED: OnceLock<sighandler_t> = OnceLock::new();

    /// Each `signal.signal` puts Python's handler back, and notebooks call that for every cell.
    pub(super) fn install() {
        // SAFETY: zeros are a valid `sigaction`, and with no new one the call only reads.
        let mut action: sigaction = unsafe {
            let mut current = mem::zeroed();
            sigaction(SIGINT, ptr::null(), &mut current);
            current
        };
        let is_plain = ![SIG_DFL, SIG_IGN].contains(&action.sa_sigaction) && action.sa_flags & SA_SIGINFO == 0;
        if is_plain && *WRAPPED.get_or_init(|| action.sa_sigaction) == action.sa_sigaction {
            action.sa_sigaction = cancel_and_forward as Handler as sighandler_t;
            // SAFETY: the handler has the signature that the flags ask for, and only touches atomics.
            unsafe { sigaction(SIGINT, &action, ptr::null_mut()) };
        }
    }

    extern "C" fn cancel_and_forward(signal: c_int) {
        if let Some(&wrapped) = WRAPPED.get() {
            // SAFETY: it was installed as a handler of this signature.
            unsafe { mem::transmute::<sighandler_t, Handler>(wrapped)(signal) };
        }
        super::INTERRUPTED.cancel();
    }
}
