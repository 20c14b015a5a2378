//! A program's hold on its device: the memory that it keeps there, and the work that it asks for.

use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Element, Result, Tensor, bail};

use crate::device_tensor::Allocation;
use crate::pool::Block;
use crate::{Activity, Device, DeviceMemory, DeviceNeeds, DeviceTensor, Launch, Program};

/// The most launches with assertions that one wait covers. An estimate: the wait is then a small part of their time.
const MAX_UNCHECKED: usize = 255;

const STATUS_BYTES: usize = size_of::<u32>();

/// Room for what a global held before the current call.
#[derive(Clone, Copy)]
struct Backup {
    global: u64,
    saved: u64,
    bytes: usize,
}

pub(crate) struct Gpu {
    device: Box<dyn Device>,
    memory: DeviceMemory,
    needs: DeviceNeeds,
    failures: Vec<Diagnostic>,
    /// The allocations that last as long as the program.
    lasting: Vec<u64>,
    backups: Vec<Backup>,
    arena: u64,
    /// A status that is always zero, and then one for each unchecked launch and for the next launch.
    statuses: u64,
    /// The kernels with assertions that have been launched since the host last looked at the statuses.
    unchecked: Vec<usize>,
    max_unchecked: usize,
    sites: Vec<Option<Block>>,
    /// The site that holds each result of each call of the host. These come after the code's own.
    host_sites: FxHashMap<(usize, usize), usize>,
    activity: Activity,
}

impl Gpu {
    pub(crate) fn new(device: Box<dyn Device>, needs: DeviceNeeds, program: &Program) -> Result<Self> {
        let mut gpu = Self {
            memory: DeviceMemory::of(&*device),
            device,
            sites: vec![None; needs.allocation_sites],
            needs,
            failures: program.failures.clone(),
            lasting: Vec::new(),
            backups: Vec::new(),
            arena: 0,
            statuses: 0,
            unchecked: Vec::new(),
            // A global that is written after the last assertion has no backup, so a failure must stop the code at once.
            max_unchecked: if program.globals.is_empty() { MAX_UNCHECKED } else { 1 },
            host_sites: FxHashMap::default(),
            activity: Activity::default(),
        };
        gpu.arena = gpu.reserve(gpu.needs.arena_bytes)?;
        gpu.statuses = gpu.reserve((1 + MAX_UNCHECKED) * STATUS_BYTES)?;
        gpu.clear_statuses()?;
        Ok(gpu)
    }

    pub(crate) fn memory(&self) -> DeviceMemory {
        self.memory.clone()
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

    /// A new array of unspecified contents.
    pub(crate) fn array(&mut self, element: Element, shape: &[i64]) -> Result<Allocation> {
        let (allocation, is_new) = self.memory.array(&mut *self.device, element, shape)?;
        self.activity.allocations += u64::from(is_new);
        Ok(allocation)
    }

    /// A new array that holds a tensor.
    pub(crate) fn keep(&mut self, tensor: &Tensor) -> Result<DeviceTensor> {
        let allocation = self.array(tensor.element(), tensor.shape())?;
        self.upload(tensor.expanded()?.bytes().unwrap_or_default(), allocation.block.address)?;
        Ok(DeviceTensor::on_device(Arc::new(allocation)))
    }

    /// Takes one result of one call of the host, in place of the last.
    pub(crate) fn receive(&mut self, result: (usize, usize), bytes: &[u8]) -> Result<u64> {
        let site = *self.host_sites.entry(result).or_insert_with(|| {
            self.sites.push(None);
            self.sites.len() - 1
        });
        let address = self.allocate(site, bytes.len())?;
        self.upload(bytes, address).map(|()| address)
    }

    /// Makes each failed call put back the global at this address.
    pub(crate) fn add_backup(&mut self, global: u64, bytes: usize) -> Result<()> {
        if bytes > 0 {
            let saved = self.reserve(bytes)?;
            self.backups.push(Backup { global, saved, bytes });
        }
        Ok(())
    }

    /// If it succeeds, [`Self::end_call`] must follow.
    pub(crate) fn begin_call(&mut self, times_kernels: bool) -> Result<()> {
        self.activity = Activity { kernel_time: times_kernels.then(Default::default), ..Activity::default() };
        self.device.discard(self.arena, 0);
        self.backups.iter().try_for_each(|backup| self.device.copy(backup.global, backup.saved, backup.bytes))?;
        self.device.enter()
    }

    /// Rolls back a failed call. The device's work goes on, unless the call must wait for it. Every step is taken, and
    /// the first error is returned.
    pub(crate) fn end_call(&mut self, has_succeeded: bool, must_wait: bool) -> Result<()> {
        let to_restore = if has_succeeded { &[] } else { &self.backups[..] };
        let restored = to_restore.iter().try_for_each(|it| self.device.copy(it.saved, it.global, it.bytes));
        let finished = if must_wait || self.activity.kernel_time.is_some() { self.wait() } else { Ok(()) };
        restored.and(finished).and(self.device.leave())
    }

    pub(crate) fn wait(&mut self) -> Result<()> {
        let time = self.device.finish()?;
        self.activity.kernel_time.iter_mut().for_each(|sum| *sum += time);
        Ok(())
    }

    pub(crate) fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        if bytes == 0 || source == target {
            return Ok(());
        }
        self.activity.copied_bytes += bytes as u64;
        self.device.copy(source, target, bytes)
    }

    /// Memory that lasts as long as the program.
    fn reserve(&mut self, bytes: usize) -> Result<u64> {
        let Block { address, .. } = self.acquire(bytes)?;
        self.lasting.push(address);
        Ok(address)
    }

    fn acquire(&mut self, bytes: usize) -> Result<Block> {
        self.activity.allocations += 1;
        self.memory.allocate(&mut *self.device, bytes)
    }

    fn clear_statuses(&mut self) -> Result<()> {
        self.device.upload(&[0; (1 + MAX_UNCHECKED) * STATUS_BYTES], self.statuses)
    }

    pub(crate) fn allocate(&mut self, site: usize, bytes: usize) -> Result<u64> {
        // Free first, so that the old block and the new need not fit together.
        if let Some(outgrown) = self.sites[site].take_if(|block| block.bytes < bytes) {
            self.device.free(outgrown.address)?;
        }
        let block = self.sites[site].map_or_else(|| self.acquire(bytes), Ok)?;
        self.sites[site] = Some(block);
        self.device.discard(block.address, 0);
        Ok(block.address)
    }

    pub(crate) fn reallocate(&mut self, site: usize, bytes: usize, source: u64, kept: usize) -> Result<u64> {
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

    pub(crate) fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        if source.is_empty() {
            return Ok(());
        }
        self.activity.uploads += 1;
        self.activity.uploaded_bytes += source.len() as u64;
        self.device.upload(source, target)
    }

    pub(crate) fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        self.check_assertions()?;
        if target.is_empty() {
            return Ok(());
        }
        self.activity.downloads += 1;
        self.activity.downloaded_bytes += target.len() as u64;
        self.device.download(source, target)
    }

    pub(crate) fn launch(&mut self, kernel: usize, blocks: i64, parameters: &mut [u64]) -> Result<()> {
        let blocks = match i32::try_from(blocks.max(0)) {
            Ok(0) => return Ok(()),
            Ok(blocks) => blocks.cast_unsigned(),
            Err(_) => bail!("a launch has at most {} blocks, not {blocks}", i32::MAX),
        };
        if !self.needs.kernels[kernel].is_guarded {
            self.check_assertions()?;
        }
        self.activity.launches += 1;
        self.activity.blocks += u64::from(blocks);
        parameters[0] = self.statuses + ((1 + self.unchecked.len()) * STATUS_BYTES) as u64;
        let (threads, is_timed) = (self.needs.kernels[kernel].threads, self.activity.kernel_time.is_some());
        self.device.launch(&Launch { kernel, blocks, threads, parameters, is_timed })?;
        if !self.needs.kernels[kernel].assertions.is_empty() {
            self.unchecked.push(kernel);
        }
        if self.unchecked.len() < self.max_unchecked { Ok(()) } else { self.check_assertions() }
    }

    /// Waits for the launches whose assertions may have failed, if there are any, and fails with the first that has.
    pub(crate) fn check_assertions(&mut self) -> Result<()> {
        if self.unchecked.is_empty() {
            return Ok(());
        }
        self.activity.checked_launches += 1;
        let mut room = [[0; STATUS_BYTES]; MAX_UNCHECKED];
        let statuses = &mut room[..self.unchecked.len()];
        let downloaded = self.device.download(self.statuses + STATUS_BYTES as u64, statuses.as_flattened_mut());
        let mut outcomes = self.unchecked.drain(..).zip(statuses);
        let failed = outcomes.find_map(|(kernel, status)| Some((kernel, u32::from_le_bytes(*status).checked_sub(1)?)));
        drop(outcomes);
        if downloaded.is_err() || failed.is_some() {
            let cleared = self.clear_statuses();
            downloaded.and(cleared)?;
        }
        let Some((kernel, position)) = failed else { return Ok(()) };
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
