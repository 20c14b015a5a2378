//! The part of `terrace.h` that needs no compiler: errors, signatures, calls, and the loader of linked objects.
//!
//! The header documents each exported function, and what it asks of its pointers is that function's safety contract. The
//! Rust items here serve `terrace-c`, which adds the compiler as another kind of [`Code`], and are not for other use.

// C speaks in raw pointers.
#![allow(unsafe_code)]

mod array;
pub mod boundary;
mod caller;
mod function;
mod object;

use std::ffi::c_char;

pub use array::{Array, Buffer};
pub use boundary::{Error, Result, Status};
pub use caller::Engine;
pub use function::{Code, Function};

#[unsafe(no_mangle)]
extern "C" fn terrace_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
