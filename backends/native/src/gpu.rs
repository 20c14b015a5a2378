//! A program's hold on its device: the memory that it keeps there, and the functions that its host code calls.
#![allow(unsafe_code)]

use std::{mem, slice};

use serde::{Deserialize, Serialize};
use terrace_core::{Diagnostic, Result, Tensor, bail};

use crate::caller::Call;
use crate::{Activity, Device, DeviceNeeds, Launch};

/// An `extern "C"` function through which host code reaches its device. It takes [`Word::CALL`](crate::Word::CALL) and
/// then 64-bit words. It returns zero if it has failed, and the code must then fail too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Service {
    /// `(site, bytes) -> address`, as [`terrace_runtime::allocate`].
    Allocate,
    /// `(site, bytes, source, kept) -> address`, as [`terrace_runtime::reallocate`].
    Reallocate,
    /// `(source, target, bytes)`.
    Upload,
    /// `(source, target, bytes)`.
    Download,
    /// `(kernel, blocks, parameters, count)`. It fills in the first of the [parameters](Launch::parameters).
    Launch,
}

impl Service {
    pub(crate) fn address(self) -> *const u8 {
        match self {
            Self::Allocate => allocate as *const u8,
            Self::Reallocate => reallocate as *const u8,
            Self::Upload => upload as *const u8,
            Self::Download => download as *const u8,
            Self::Launch => launch as *const u8,
        }
    }
}

#[derive(Clone, Copy)]
struct Block {
    address: u64,
    bytes: usize,
}

pub(crate) struct Gpu {
    device: Box<dyn Device>,
    needs: DeviceNeeds,
    failures: Vec<Diagnostic>,
    /// The allocations that last as long as the program.
    lasting: Vec<u64>,
    arena: u64,
    status: u64,
    sites: Vec<Option<Block>>,
    activity: Activity,
    /// Why a service has failed.
    failure: Option<Diagnostic>,
}

impl Gpu {
    pub(crate) fn new(device: Box<dyn Device>, needs: DeviceNeeds, failures: Vec<Diagnostic>) -> Result<Self> {
        let (sites, (lasting, activity, failure)) = (vec![None; needs.allocation_sites], Default::default());
        let mut gpu = Self { device, needs, failures, lasting, arena: 0, status: 0, sites, activity, failure };
        gpu.arena = gpu.reserve(gpu.needs.arena_bytes)?;
        gpu.status = gpu.reserve(size_of::<u32>())?;
        gpu.clear_status()?;
        Ok(gpu)
    }

    pub(crate) fn arena(&self) -> u64 {
        self.arena
    }

    pub(crate) fn activity(&self) -> Activity {
        self.activity
    }

    /// Gives a constant or a global its place on the device.
    pub(crate) fn store(&mut self, tensor: &Tensor) -> Result<u64> {
        let expanded = tensor.expanded()?;
        let bytes = expanded.bytes().unwrap_or_default();
        let address = self.reserve(bytes.len())?;
        self.upload(bytes, address).map(|()| address)
    }

    pub(crate) fn begin_call(&mut self, times_kernels: bool) {
        self.activity = Activity { kernel_time: times_kernels.then(Default::default), ..Activity::default() };
        self.device.discard(self.arena, 0);
    }

    /// Waits for the device, whatever the outcome of the host code. Where that has only seen a service fail, the error
    /// gets its reason.
    pub(crate) fn end_call(&mut self, outcome: Result<()>) -> Result<()> {
        let finished = self.device.finish().map(|time| {
            self.activity.kernel_time = self.activity.kernel_time.and(Some(time));
        });
        let outcome = outcome.map_err(|error| match (self.failure.take(), error.location()) {
            (Some(reason), Some(location)) => reason.at(location),
            (reason, _) => reason.unwrap_or(error),
        });
        outcome.and(finished)
    }

    fn reserve(&mut self, bytes: usize) -> Result<u64> {
        let Block { address, .. } = self.acquire(bytes)?;
        self.lasting.push(address);
        Ok(address)
    }

    fn acquire(&mut self, bytes: usize) -> Result<Block> {
        self.activity.allocations += 1;
        Ok(Block { address: self.device.allocate(bytes.max(1))?, bytes })
    }

    fn clear_status(&mut self) -> Result<()> {
        self.device.upload(&0_u32.to_le_bytes(), self.status)
    }

    fn allocate(&mut self, site: usize, bytes: usize) -> Result<u64> {
        // Free first, so that the old block and the new need not fit together.
        if let Some(outgrown) = self.sites[site].take_if(|block| block.bytes < bytes) {
            self.device.free(outgrown.address)?;
        }
        let block = self.sites[site].map_or_else(|| self.acquire(bytes), Ok)?;
        self.sites[site] = Some(block);
        self.device.discard(block.address, 0);
        Ok(block.address)
    }

    fn reallocate(&mut self, site: usize, bytes: usize, source: u64, kept: usize) -> Result<u64> {
        // The device does not copy between ranges that overlap.
        let can_stay = |block: &Block| {
            let overlaps = source != block.address && source.abs_diff(block.address) < kept as u64;
            block.bytes >= bytes && !overlaps
        };
        let block = self.sites[site].filter(can_stay).map_or_else(|| self.acquire(bytes), Ok)?;
        let outgrown = self.sites[site].replace(block).filter(|old| old.address != block.address);
        let moves = kept > 0 && source != block.address;
        let copied = if moves { self.device.copy(source, block.address, kept) } else { Ok(()) };
        copied.and(outgrown.map_or(Ok(()), |old| self.device.free(old.address)))?;
        self.device.discard(block.address, kept);
        Ok(block.address)
    }

    fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        self.activity.uploads += 1;
        self.activity.uploaded_bytes += source.len() as u64;
        self.device.upload(source, target)
    }

    fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        if target.is_empty() {
            return Ok(());
        }
        self.activity.downloads += 1;
        self.activity.downloaded_bytes += target.len() as u64;
        self.device.download(source, target)
    }

    fn launch(&mut self, kernel: usize, blocks: i64, parameters: &mut [u64]) -> Result<()> {
        let blocks = match i32::try_from(blocks.max(0)) {
            Ok(0) => return Ok(()),
            Ok(blocks) => blocks.cast_unsigned(),
            Err(_) => bail!("a launch has at most {} blocks, not {blocks}", i32::MAX),
        };
        self.activity.launches += 1;
        self.activity.blocks += u64::from(blocks);
        parameters[0] = self.status;
        let (threads, is_timed) = (self.needs.kernels[kernel].threads, self.activity.kernel_time.is_some());
        self.device.launch(&Launch { kernel, blocks, threads, parameters, is_timed })?;
        if self.needs.kernels[kernel].assertions.is_empty() { Ok(()) } else { self.check_assertions(kernel) }
    }

    fn check_assertions(&mut self, kernel: usize) -> Result<()> {
        self.activity.checked_launches += 1;
        let mut status = [0; size_of::<u32>()];
        self.device.download(self.status, &mut status)?;
        let Some(position) = u32::from_le_bytes(status).checked_sub(1) else { return Ok(()) };
        self.clear_status()?;
        let status = self.needs.kernels[kernel].assertions.get(position as usize);
        let failure = status.and_then(|&status| self.failures.get(status.checked_sub(1)? as usize));
        Err(failure.cloned().unwrap_or_else(|| Diagnostic::new("a kernel has failed")))
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let sites = mem::take(&mut self.sites).into_iter().flatten().map(|block| block.address);
        for allocation in sites.chain(mem::take(&mut self.lasting)) {
            // There is nobody left to tell.
            let _ = self.device.free(allocation);
        }
    }
}

/// Does some work for host code, and keeps the reason if that fails.
fn serve(call: &mut Call, work: impl FnOnce(&mut Gpu) -> Result<u64>) -> u64 {
    let Some(gpu) = &mut call.gpu else { return 0 };
    work(gpu).unwrap_or_else(|reason| {
        gpu.failure = Some(reason);
        0
    })
}

extern "C" fn allocate(call: &mut Call, site: usize, bytes: usize) -> u64 {
    serve(call, |gpu| gpu.allocate(site, bytes))
}

extern "C" fn reallocate(call: &mut Call, site: usize, bytes: usize, source: u64, kept: usize) -> u64 {
    serve(call, |gpu| gpu.reallocate(site, bytes, source, kept))
}

unsafe extern "C" fn upload(call: &mut Call, source: *const u8, target: u64, bytes: usize) -> u64 {
    // SAFETY: the code passes a buffer of its own, of this size.
    let source = unsafe { slice::from_raw_parts(source, bytes) };
    serve(call, |gpu| gpu.upload(source, target).map(|()| 1))
}

unsafe extern "C" fn download(call: &mut Call, source: u64, target: *mut u8, bytes: usize) -> u64 {
    // SAFETY: the code passes a buffer that it may write, of this size.
    let target = unsafe { slice::from_raw_parts_mut(target, bytes) };
    serve(call, |gpu| gpu.download(source, target).map(|()| 1))
}

unsafe extern "C" fn launch(call: &mut Call, kernel: usize, blocks: i64, parameters: *mut u64, count: usize) -> u64 {
    // SAFETY: the code passes an array on its stack, of this length.
    let parameters = unsafe { slice::from_raw_parts_mut(parameters, count) };
    serve(call, |gpu| gpu.launch(kernel, blocks, parameters).map(|()| 1))
}
