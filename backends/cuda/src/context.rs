//! The primary context of a GPU.

use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUcontext, CUdevice};
use terrace_core::{Result, ensure};

use crate::driver::{self, call};

/// Whatever is made in it keeps it alive, and may only be made or used inside [`Self::run`].
pub(crate) struct Context {
    device: CUdevice,
    handle: CUcontext,
}

// SAFETY: a context may be current in any number of threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(crate) fn retain(number: usize) -> Result<Arc<Self>> {
        driver::load()?;
        let (mut count, mut device, mut handle) = (0, 0, ptr::null_mut());
        // SAFETY: each of these writes one value through its pointer.
        unsafe {
            call!(cuDeviceGetCount(&raw mut count))?;
            ensure!(number < count as usize, "there is no CUDA device {number}: the driver has found {count}");
            call!(cuDeviceGet(&raw mut device, number as i32))?;
            call!(cuDevicePrimaryCtxRetain(&raw mut handle, device))?;
        }
        Ok(Arc::new(Self { device, handle }))
    }

    /// Does some work with this as the thread's current context.
    pub(crate) fn run<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut current = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(cuCtxGetCurrent(&raw mut current)) }?;
        if current == self.handle {
            return work();
        }
        self.push()?;
        let (outcome, restored) = (work(), Self::pop());
        outcome.and_then(|value| restored.map(|()| value))
    }

    /// Makes this the thread's current context, until [`Self::pop`].
    pub(crate) fn push(&self) -> Result<()> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(self.handle)) }
    }

    pub(crate) fn pop() -> Result<()> {
        let mut popped = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(cuCtxPopCurrent_v2(&raw mut popped)) }
    }

    /// Destroys something while it is dropped, when there is nobody left to tell of a failure.
    pub(crate) fn destroy(&self, work: impl FnOnce() -> Result<()>) {
        let _ = self.run(work);
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and nothing that was made in it is left.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}
