//! How PJRT calls a function: with one pointer to a struct, which starts with its own size and holds the arguments and the
//! results. A null return means success.
//!
//! The framework vouches for every pointer in such a struct. The types here are only ever read from one, so they are
//! safe to use.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::{ptr, slice};

use super::status::Status;
use crate::error::{Code, Error, Result};

/// How every struct starts.
#[repr(C)]
pub(super) struct Header {
    pub(super) size: usize,
    extensions: *const c_void,
}

// SAFETY: the plugin's own headers lead only to statics.
unsafe impl Sync for Header {}

impl Header {
    pub(super) const fn of<T>() -> Self {
        Self { size: size_of::<T>(), extensions: ptr::null() }
    }

    pub(super) const fn extended<E>(self, extension: &'static E) -> Self {
        Self { extensions: ptr::from_ref(extension).cast(), ..self }
    }
}

/// An object that the plugin has handed out, or a struct of the framework's.
#[repr(transparent)]
pub(super) struct Handle<T>(NonNull<T>);

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the framework keeps it alive for the call.
        unsafe { self.0.as_ref() }
    }
}

/// An argument that the plugin has no use for, such as its only client.
pub(super) type Unused = *const c_void;

/// A field for a result.
#[repr(transparent)]
pub(super) struct Out<T>(MaybeUninit<T>);

impl<T> Out<T> {
    pub(super) fn set(&mut self, value: T) {
        self.0.write(value);
    }
}

/// A pointer and a length.
#[repr(C)]
pub(super) struct Slice<T> {
    start: *const T,
    length: usize,
}

// SAFETY: it stands for a shared reference.
unsafe impl<T: Sync> Sync for Slice<T> {}

impl<T> Slice<T> {
    /// For a result. The items must live for as long as PJRT says, which is that of the object that was asked.
    pub(super) const fn of(items: &[T]) -> Self {
        Self { start: items.as_ptr(), length: items.len() }
    }
}

impl<T> Deref for Slice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the framework keeps the items alive for the call.
        unsafe { items(self.start, self.length) }
    }
}

/// A slice whose start may be null if it is empty.
///
/// # Safety
/// Otherwise as for [`slice::from_raw_parts`].
pub(super) unsafe fn items<'a, T>(start: *const T, length: usize) -> &'a [T] {
    // SAFETY: the caller's.
    if length == 0 { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
}

pub(super) const fn text(text: &str) -> Slice<u8> {
    Slice::of(text.as_bytes())
}

/// Bytes that the framework frees when it has read them.
#[repr(C)]
#[expect(clippy::box_collection, reason = "the owner must be one word")]
pub(super) struct OwnedBytes {
    bytes: Slice<u8>,
    owner: Box<Vec<u8>>,
    free: extern "C" fn(Box<Vec<u8>>),
}

impl From<Vec<u8>> for OwnedBytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes: Slice::of(&bytes), owner: Box::new(bytes), free }
    }
}

extern "C" fn free<T>(_: Box<T>) {}

pub(super) type Function = unsafe extern "C" fn(*mut Header) -> Option<Box<Status>>;

/// Runs the body of a function. No panic reaches the framework.
pub(super) fn guard(body: impl FnOnce() -> Result) -> Option<Box<Status>> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(body));
    outcome
        .unwrap_or_else(|_| Err(Error::new(Code::Internal, "Terrace has panicked, which is a bug")))
        .err()
        .map(Status::new)
}

/// Defines functions of PJRT. The parameters are the fields of the struct after its header, in order. Fields at the end may
/// be left out. The body gets a mutable reference to each field, and may use `?`.
macro_rules! functions {
    ($($(#[$doc:meta])* fn $name:ident($($field:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        $(#[$doc])*
        #[allow(clippy::needless_question_mark)]
        pub(super) unsafe extern "C" fn $name(
            header: *mut super::convention::Header,
        ) -> Option<Box<super::status::Status>> {
            #[repr(C)]
            struct Arguments {
                _header: super::convention::Header,
                $($field: $ty,)*
            }
            super::convention::guard(|| {
                let ends = [0, $(std::mem::offset_of!(Arguments, $field) + size_of::<$ty>()),*];
                // SAFETY: every struct has a header.
                if unsafe { (*header).size } < ends[ends.len() - 1] {
                    let message = concat!("the framework's PJRT is too old for ", stringify!($name));
                    return Err(crate::error::Error::invalid(message));
                }
                // SAFETY: the struct has these fields, and nothing else uses it during the call.
                let Arguments { $($field,)* .. } = unsafe { &mut *header.cast::<Arguments>() };
                let () = $body;
                Ok(())
            })
        }
    )*};
}

pub(super) use functions;
