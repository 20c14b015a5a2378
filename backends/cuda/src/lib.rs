//! An NVIDIA GPU as a [`Device`]. It needs only the driver, which is loaded when a device is first opened, and which
//! compiles the PTX.
//!
//! All work goes to one stream in the device's primary context. That context is current only during a method, so any
//! thread may call one, and other users of CUDA in the process are left as they were.

// Nearly all of it calls the driver.
#![allow(unsafe_code)]

mod context;
mod driver;
mod module;
mod staging;
mod stopwatch;
mod stream;

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, ptr};

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result};
use terrace_native::{Device, DeviceId, Launch, Program};

use self::context::Context;
use self::driver::call;
use self::module::Module;
use self::staging::Staging;
use self::stopwatch::Stopwatch;
use self::stream::Stream;

/// A GPU that holds the kernels of one program.
pub struct Cuda {
    number: usize,
    context: Arc<Context>,
    /// It comes before all that its work may use, so that dropping it waits for that work first.
    stream: Stream,
    module: Module,
    staging: Staging,
    stopwatch: Stopwatch,
}

// SAFETY: the driver's handles belong to a context and not to a thread, and so does the pinned memory.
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
        let context = Context::retain(number)?;
        context.run(|| {
            let module = Module::load(&context, ptx, &needs.kernels)?;
            let (stream, staging) = (Stream::new(&context)?, Staging::new(&context)?);
            Ok(Self { number, context: context.clone(), stream, module, staging, stopwatch: Stopwatch::new(&context) })
        })
    }
}

impl Device for Cuda {
    fn memory(&self) -> DeviceId {
        DeviceId::new("cuda", self.number)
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
        self.context.run(|| self.stream.wait().and(unsafe { call!(cuMemFree_v2(allocation)) }))
    }

    fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        self.context.run(|| self.staging.upload(&self.stream, source, target))
    }

    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        self.context.run(|| self.staging.download(&self.stream, source, target))
    }

    fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        // SAFETY: it touches only the device's memory.
        self.context.run(|| unsafe { call!(cuMemcpyDtoDAsync_v2(target, source, bytes, self.stream.handle())) })
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let (function, stream) = (self.module.function(launch.kernel)?, self.stream.handle());
        let pointers = launch.parameters.iter().map(|word| ptr::from_ref(word).cast_mut().cast());
        let mut pointers: SmallVec<[*mut c_void; 32]> = pointers.collect();
        let (blocks, threads, parameters) = (launch.blocks, launch.threads, pointers.as_mut_ptr());
        // SAFETY: there is a word for each of the kernel's parameters, and the driver copies them before it returns.
        let start = || unsafe {
            call!(cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, parameters, ptr::null_mut()))
        };
        self.context.run(|| if launch.is_timed { self.stopwatch.time(&self.stream, start) } else { start() })
    }

    fn finish(&mut self) -> Result<Duration> {
        self.context.run(|| self.stream.wait().and(self.stopwatch.take()))
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cuda").finish_non_exhaustive()
    }
}
