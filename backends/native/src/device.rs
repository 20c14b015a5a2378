//! What host code needs of a GPU.

use std::time::Duration;

use serde::Serialize;
use terrace_core::Result;

use crate::DeviceId;

/// A GPU on which the kernels of one program are loaded. Its memory is known by 64-bit addresses.
///
/// Work takes effect in the order in which it is asked for, among all devices that have the same [memory](Self::memory).
/// It may still be under way when a method returns. So the failure of a kernel may come back from a later method, and
/// comes from [`Self::finish`] at the latest.
pub trait Device: Send {
    /// Which memory it has. Devices that give the same may use each other's addresses.
    fn memory(&self) -> DeviceId;

    /// The same GPU, for memory and transfers only.
    fn without_kernels(&self) -> Box<dyn Device>;

    /// Says that this thread is about to ask for much work, until it [leaves](Self::leave).
    fn enter(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends what a successful [`Self::enter`] began.
    fn leave(&mut self) -> Result<()> {
        Ok(())
    }

    /// Memory of unspecified contents, aligned to 256. The size is not zero.
    fn allocate(&mut self, bytes: usize) -> Result<u64>;

    /// Frees an allocation, once the work that uses it is done.
    fn free(&mut self, allocation: u64) -> Result<()>;

    /// Says that nothing may rely on what an allocation holds from this byte on.
    fn discard(&mut self, _allocation: u64, _from: usize) {}

    /// Copies to the device. `source` may change as soon as this returns.
    fn upload(&mut self, source: &[u8], target: u64) -> Result<()>;

    /// Copies from the device, and waits for that.
    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()>;

    /// Copies between ranges on the device that do not overlap.
    fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()>;

    /// Starts a kernel.
    fn launch(&mut self, launch: &Launch) -> Result<()>;

    /// Waits for all work. Returns the time that [timed](Launch::is_timed) kernels have taken since it was last called.
    fn finish(&mut self) -> Result<Duration>;

    /// The driver's handle of the stream that the work goes to, if other libraries can use this GPU too.
    fn stream(&self) -> Option<usize> {
        None
    }

    /// Makes the stream of another library wait for the work so far.
    ///
    /// # Safety
    /// The handle is that of a live stream of this GPU.
    #[allow(unsafe_code)]
    unsafe fn precede(&mut self, _stream: usize) -> Result<()> {
        Ok(())
    }

    /// Waits for the work of other libraries.
    fn finish_others(&mut self) -> Result<()> {
        Ok(())
    }
}

/// One run of a kernel, on a grid of one dimension.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The position of the kernel among the program's.
    pub kernel: usize,
    /// How many blocks there are: from 1 to `i32::MAX`.
    pub blocks: u32,
    /// How many threads each has.
    pub threads: u32,
    /// The address of the `u32` in which a failed assertion leaves its number. Then, for a scalar its bits, and for a
    /// buffer its address and its dynamic sizes.
    ///
    /// If the `u32` before that one is not zero, a [guarded](crate::Kernel::is_guarded) kernel only copies it to its own.
    pub parameters: &'a [u64],
    /// Whether to measure how long it runs.
    pub is_timed: bool,
}

/// What one call has asked of its device. Transfers of no bytes and launches of no blocks do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Activity {
    /// The kernels that were launched.
    pub launches: u64,
    /// The blocks of all of those.
    pub blocks: u64,
    /// The launches after which the host waited, to see whether an assertion had failed so far.
    pub checked_launches: u64,
    /// The transfers to the device.
    pub uploads: u64,
    /// Their size.
    pub uploaded_bytes: u64,
    /// The transfers from the device.
    pub downloads: u64,
    /// Their size.
    pub downloaded_bytes: u64,
    /// The bytes that were copied from one place on the device to another.
    pub copied_bytes: u64,
    /// The allocations on the device.
    pub allocations: u64,
    /// The time in kernels, if they were [timed](crate::Caller::time_kernels).
    #[serde(skip)]
    pub kernel_time: Option<Duration>,
}
