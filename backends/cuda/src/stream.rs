//! A queue of work, and points in it.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::sys::{CUevent, CUevent_flags, CUstream, CUstream_flags};
use terrace_core::Result;

use crate::context::Context;
use crate::driver::call;

pub(crate) struct Stream {
    context: Arc<Context>,
    handle: CUstream,
}

// SAFETY: a stream belongs to a context and not to a thread, and any number of threads may give it work.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// A stream that does not wait for the default one, which others in the process may use.
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(cuStreamCreate(&raw mut handle, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) }?;
        Ok(Self { context: context.clone(), handle })
    }

    pub(crate) fn handle(&self) -> CUstream {
        self.handle
    }

    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        unsafe { call!(cuStreamSynchronize(self.handle)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        self.context.destroy(|| self.wait().and(unsafe { call!(cuStreamDestroy_v2(self.handle)) }));
    }
}

pub(crate) struct Event {
    context: Arc<Context>,
    handle: CUevent,
}

impl Event {
    pub(crate) fn new(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self> {
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        unsafe { call!(cuEventCreate(&raw mut handle, flags as u32)) }?;
        Ok(Self { context: context.clone(), handle })
    }

    /// Makes it stand for the end of the work that a stream has been given so far.
    pub(crate) fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: both are alive.
        unsafe { call!(cuEventRecord(self.handle, stream.handle)) }
    }

    /// Waits for that work, which is none if it has never been recorded.
    pub(crate) fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        unsafe { call!(cuEventSynchronize(self.handle)) }
    }

    /// Makes the later work of any stream wait for that work.
    ///
    /// # Safety
    /// The stream is alive.
    pub(crate) unsafe fn precede(&self, stream: CUstream) -> Result<()> {
        // SAFETY: both are alive.
        unsafe { call!(cuStreamWaitEvent(stream, self.handle, 0)) }
    }

    /// The time from an earlier event, once both have come.
    pub(crate) fn since(&self, start: &Self) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both are alive, and it writes one float.
        unsafe { call!(cuEventElapsedTime(&raw mut milliseconds, start.handle, self.handle)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is not used again.
        self.context.destroy(|| unsafe { call!(cuEventDestroy_v2(self.handle)) });
    }
}
