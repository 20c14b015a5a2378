//! An NVIDIA GPU as a [`Device`]. It needs only the driver, which is loaded when a device is first opened, and which
//! compiles the PTX.
//!
//! The work of all programs on a GPU goes to one stream in its primary context. That context is current only during a
//! method or a call, so any thread may make one, and other users of CUDA in the process are left as they were.

// Nearly all of it calls the driver.
#![allow(unsafe_code)]

mod context;
mod driver;
mod module;
mod queue;
mod staging;
mod stopwatch;
mod stream;

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, ptr};

use cudarc::driver::sys::CUevent_flags;
use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result};
use terrace_native::{Device, DeviceId, Launch, Program};

use self::context::Context;
use self::driver::call;
use self::module::Module;
use self::queue::Queue;
use self::stopwatch::Stopwatch;
use self::stream::Event;

/// A GPU that holds the kernels of one program.
pub struct Cuda {
    number: usize,
    context: Arc<Context>,
    queue: Arc<Queue>,
    module: Option<Module>,
    stopwatch: Stopwatch,
}

// SAFETY: the driver's handles belong to a context and not to a thread.
unsafe impl Send for Cuda {}

impl Cuda {
    /// Loads a program's [PTX](Program::ptx) on the GPU of this number. Fails, saying why, without a driver or that GPU.
    ///
    /// # Safety
    /// The PTX is as a backend made it for this program, and its kernels are launched only by that program's host code.
    pub unsafe fn new(number: usize, program: &Program) -> Result<Self> {
        let (Some(ptx), Some(needs)) = (&program.ptx, &program.frame.device) else {
            return Err(Diagnostic::new("the program has not been compiled for CUDA"));
        };
        let mut cuda = Self::open(number)?;
        cuda.module = Some(cuda.context.run(|| Module::load(&cuda.context, ptx, &needs.kernels))?);
        Ok(cuda)
    }

    /// The GPU of this number, without kernels. Fails as [`Self::new`] does.
    pub fn open(number: usize) -> Result<Self> {
        Ok(Self::on(number, Queue::of(number)?))
    }

    fn on(number: usize, queue: Arc<Queue>) -> Self {
        let context = queue.context.clone();
        Self { number, stopwatch: Stopwatch::new(&context), context, queue, module: None }
    }
}

impl Device for Cuda {
    fn memory(&self) -> DeviceId {
        DeviceId::new("cuda", self.number)
    }

    fn without_kernels(&self) -> Box<dyn Device> {
        Box::new(Self::on(self.number, self.queue.clone()))
    }

    fn enter(&mut self) -> Result<()> {
        self.context.push()
    }

    fn leave(&mut self) -> Result<()> {
        Context::pop()
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: it writes one address.
        let outcome = self.context.run(|| unsafe { call!(cuMemAlloc_v2(&raw mut address, bytes)) });
        let explain = |error: Diagnostic| format!("cannot allocate {bytes} bytes on the GPU: {}", error.message());
        outcome.map(|()| address).map_err(|error| Diagnostic::new(explain(error)))
    }

    fn free(&mut self, allocation: u64) -> Result<()> {
        // SAFETY: the driver checks the address, and no work is left that could use it.
        self.context.run(|| self.queue.stream.wait().and(unsafe { call!(cuMemFree_v2(allocation)) }))
    }

    fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        self.queue.upload(source, target)
    }

    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        self.queue.download(source, target)
    }

    fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        // SAFETY: it touches only the device's memory.
        self.context.run(|| unsafe { call!(cuMemcpyDtoDAsync_v2(target, source, bytes, self.queue.stream.handle())) })
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let module = self.module.as_ref().ok_or_else(|| Diagnostic::new("there is no such kernel"))?;
        let (function, stream) = (module.function(launch.kernel)?, self.queue.stream.handle());
        let pointers = launch.parameters.iter().map(|word| ptr::from_ref(word).cast_mut().cast());
        let mut pointers: SmallVec<[*mut c_void; 32]> = pointers.collect();
        let (blocks, threads, parameters) = (launch.blocks, launch.threads, pointers.as_mut_ptr());
        // SAFETY: there is a word for each of the kernel's parameters, and the driver copies them before it returns.
        let start = || unsafe {
            call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, ptr::null_mut()))
        };
        self.context.run(|| if launch.is_timed { self.stopwatch.time(&self.queue.stream, start) } else { start() })
    }

    fn finish(&mut self) -> Result<Duration> {
        self.context.run(|| self.queue.stream.wait().and(self.stopwatch.take()))
    }

    fn stream(&self) -> Option<usize> {
        Some(self.queue.stream.handle().expose_provenance())
    }

    unsafe fn precede(&mut self, stream: usize) -> Result<()> {
        self.context.run(|| {
            let event = Event::new(&self.context, CUevent_flags::CU_EVENT_DISABLE_TIMING)?;
            event.record(&self.queue.stream)?;
            // SAFETY: the caller's promise. The driver keeps what it needs of the event.
            unsafe { event.precede(ptr::with_exposed_provenance_mut(stream)) }
        })
    }

    fn finish_others(&mut self) -> Result<()> {
        // SAFETY: it takes no pointers.
        self.context.run(|| unsafe { call!(cuCtxSynchronize()) })
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // Its kernels must end before they are unloaded.
        if self.module.is_some() {
            self.context.destroy(|| self.queue.stream.wait());
        }
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cuda").finish_non_exhaustive()
    }
}
