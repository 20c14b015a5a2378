//! Leaves the job when the process exits, be that by returning from `main`, by a panic there or by `exit`.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::process;
use std::sync::OnceLock;

use crate::member::Member;

/// With the process that has joined. A child that it forks has not.
static MEMBER: OnceLock<(&Member, u32)> = OnceLock::new();

pub(crate) fn leave_at_exit(member: &'static Member) {
    if MEMBER.set((member, process::id())).is_ok() {
        register();
    }
}

fn leave(status: c_int) {
    if let Some((member, _)) = MEMBER.get().filter(|(_, process)| *process == process::id()) {
        member.leave(status);
    }
}

/// glibc tells a handler the exit status, so the other ranks learn of a failure even if they wait for nothing.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn register() {
    use std::ffi::c_void;

    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    }
    extern "C" fn handler(status: c_int, _: *mut c_void) {
        leave(status);
    }
    // SAFETY: the handler has the declared signature, and does not read its argument.
    unsafe { on_exit(handler, std::ptr::null_mut()) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn register() {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> c_int;
    }
    extern "C" fn handler() {
        leave(0);
    }
    // SAFETY: the handler has the declared signature.
    unsafe { atexit(handler) };
}
