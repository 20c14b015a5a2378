//! A GPU that is simulated on the CPU. It is the specification of kernels, as the interpreter is of all else.
//!
//! It fails, at the op that is to blame, for what a real GPU may get silently wrong:
//!
//! - a race: two threads touch one byte and at least one writes it, unless they are in one block and a barrier lies in
//!   between;
//! - a barrier that only some threads of a block reach, and a shuffle or `kernel.mma` that only some of a warp reach;
//! - an access outside the buffer that the kernel was given, even if that lands in the same arena;
//! - an access that is not aligned to its size;
//! - a use of memory that nothing has written in this call. Merely copying such memory is allowed, and the copy is
//!   then uninitialized too.
//!
//! `translate` turns each kernel into the registers and instructions of `code`. `block` runs those for all the threads of
//! a block in lockstep, one block after another. `memory` finds races from who has last touched each byte, so what is
//! found does not depend on that order. If asked, `count` also counts what would decide a launch's speed.

mod arithmetic;
mod block;
mod code;
mod count;
mod memory;
mod translate;

use std::time::{Duration, Instant};

use terrace_core::{Diagnostic, Module, Result};
use terrace_dialects::kernel;
use terrace_fork::{Lazy, LongGuard, LongLock};
use terrace_native::{Counter, Counts, Device, DeviceId, Launch};

use self::code::Kernel;
use self::count::Tally;
use self::memory::Memory;

/// A device that holds the kernels of one module.
#[derive(Default)]
pub struct Simulator {
    kernels: Vec<Kernel>,
    registers: Vec<u64>,
    kernel_time: Duration,
    counter: Option<Counter>,
    /// Whether skipping some blocks leaves the counts of all the others as they are.
    may_sample: bool,
}

impl Simulator {
    /// Loads the kernels of a verified module. Fails if one holds what a GPU cannot run.
    pub fn new(module: &Module) -> Result<Self> {
        let kernels = module.bodies().iter().filter_map(|body| Some(translate::kernel(body, kernel::threads(body)?)));
        let kernels = kernels.collect::<Result<_>>()?;
        Ok(Self { kernels, registers: Vec::new(), kernel_time: Duration::ZERO, counter: None, may_sample: false })
    }

    /// Makes it add the counts of each launch and each wait to a counter.
    #[must_use]
    pub fn counting(self, counter: Counter) -> Self {
        Self { counter: Some(counter), may_sample: !self.kernels.iter().any(count::depends_on_data), ..self }
    }

    /// How many blocks of each launch run, unless all do. What the others would write must then pass for initialized.
    fn sample(&self) -> Option<u32> {
        self.counter.as_ref().filter(|_| self.may_sample)?.sample()
    }
}

/// All simulators are one GPU, so that an array which one program leaves there serves another.
fn memory() -> Result<LongGuard<'static, Memory>> {
    static MEMORY: Lazy<LongLock<Memory>> = Lazy::new(LongLock::default);
    MEMORY.lock().map_err(|reason| Diagnostic::new(format!("cannot use the simulated GPU: {reason}")))
}

impl Device for Simulator {
    fn memory(&self) -> DeviceId {
        DeviceId::new("gpu-sim", 0)
    }

    fn without_kernels(&self) -> Box<dyn Device> {
        Box::new(Self::default())
    }

    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let allocation = memory()?.allocate(bytes)?;
        self.discard(allocation, 0);
        Ok(allocation)
    }

    fn free(&mut self, allocation: u64) -> Result<()> {
        memory()?.free(allocation)
    }

    fn discard(&mut self, allocation: u64, from: usize) {
        if let Ok(mut memory) = memory() {
            memory.discard(allocation, from, self.sample().is_some());
        }
    }

    fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        memory()?.upload(source, target)
    }

    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        if let Some(counter) = &self.counter {
            let mut counts = Counts::default();
            counts.waits = 1;
            counter.add(counts);
        }
        memory()?.download(source, target)
    }

    fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        memory()?.copy(source, target, bytes)
    }

    fn launch(&mut self, launch: &Launch) -> Result<()> {
        let kernel = self.kernels.get(launch.kernel).ok_or_else(|| Diagnostic::new("there is no such kernel"))?;
        let (mut memory, start) = (memory()?, Instant::now());
        let mut tally = self.counter.as_ref().map(|_| Tally::new(launch.blocks, kernel.threads, self.sample()));
        block::run_grid(kernel, launch, &mut memory, &mut self.registers, tally.as_mut())?;
        if let Some((counter, tally)) = self.counter.as_ref().zip(tally) {
            counter.add(tally.finish());
        }
        if launch.is_timed {
            self.kernel_time += start.elapsed();
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<Duration> {
        Ok(std::mem::take(&mut self.kernel_time))
    }
}

impl std::fmt::Debug for Simulator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Simulator({} kernels)", self.kernels.len())
    }
}
