//! What crosses between C and Rust: statuses, messages, handles and pointers.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use terrace_runtime::call;

/// `terrace_status`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[allow(missing_docs)]
pub enum Status {
    Ok = 0,
    Program = 1,
    Usage = 2,
    Run = 3,
    Input = 4,
    Cancelled = 5,
    Machine = 6,
    Internal = 7,
}

impl Status {
    /// An error of this kind that has no location.
    pub fn because(self, reason: impl Display) -> Error {
        Error { status: self, message: format!("error: {reason}") }
    }
}

/// Why a function has failed.
#[derive(Debug)]
pub struct Error {
    /// Its kind.
    pub status: Status,
    /// The whole text, from `error:` on.
    pub message: String,
}

impl From<call::Error> for Error {
    fn from(error: call::Error) -> Self {
        let status = match error {
            call::Error::Program(_) => Status::Program,
            call::Error::Input(_) => Status::Input,
            call::Error::Run(_) => Status::Run,
        };
        status.because(error)
    }
}

/// What the body of an exported function returns.
pub type Result<T = ()> = std::result::Result<T, Error>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function, and keeps the message of its error or its panic.
#[inline]
pub fn guard(body: impl FnOnce() -> Result) -> Status {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Status::Internal.because(format_args!("a bug in Terrace: {}", text.unwrap_or("it has panicked"))))
    });
    let Err(error) = outcome else { return Status::Ok };
    // A thread that is ending may have no place for the message any more.
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&error.message)));
    error.status
}

#[unsafe(no_mangle)]
extern "C" fn terrace_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The text with U+FFFD for each NUL, at which C would cut it short.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// An output that C passes a pointer for, or null. It need not hold a value yet.
pub type Output<'a, T> = Option<&'a mut MaybeUninit<T>>;

pub(crate) fn give<T>(output: Output<T>, value: T) {
    if let Some(output) = output {
        output.write(value);
    }
}

/// Runs the body of an exported function that makes a handle. `name` is the output's in the header.
pub fn create<T>(output: Output<Option<Box<T>>>, name: &str, make: impl FnOnce() -> Result<T>) -> Status {
    guard(|| {
        let handle = required(output, name)?.write(None);
        *handle = Some(Box::new(make()?));
        Ok(())
    })
}

/// Drops a handle.
pub fn free<T>(handle: Option<Box<T>>) {
    guard(|| {
        drop(handle);
        Ok(())
    });
}

/// What a pointer that may not be null points to. `name` is the parameter's in the header.
#[inline]
pub fn required<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Status::Usage.because(format_args!("`{name}` is null")))
}

/// An array that C passes as a pointer, which may be null if it is empty.
///
/// # Safety
/// Unless it is null, `start` is valid for reading `count` items during `'a`.
pub unsafe fn items<'a, T>(start: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    required(ptr::NonNull::new(start.cast_mut()), name)?;
    if !start.is_aligned() || count > isize::MAX as usize / size_of::<T>() {
        return Err(Status::Usage.because(format_args!("`{name}` is misaligned, or cannot have {count} items")));
    }
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// A string, unless the pointer is null.
///
/// # Safety
/// Unless it is null, `start` points to bytes that end in a NUL and last for `'a`.
pub unsafe fn string<'a>(start: *const c_char) -> Option<&'a CStr> {
    // SAFETY: the caller's promise.
    (!start.is_null()).then(|| unsafe { CStr::from_ptr(start) })
}
