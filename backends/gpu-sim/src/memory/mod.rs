//! The device's memory, and what the host does with it.

mod history;

use std::ops::Range;

pub(crate) use history::{Clock, Conflict, Histories, Stamp};
use rustc_hash::FxHashMap;
use terrace_core::{Diagnostic, Result, bail, ensure};

/// How much memory the device has.
const CAPACITY: usize = 8 << 30;

/// The low bits of an address are an offset, and the others the number of an allocation.
const OFFSET_BITS: u32 = 36;

/// So that no address is one of the host's.
const FIRST_ALLOCATION: u64 = 1 << (62 - OFFSET_BITS);

/// Bytes, and who has touched them.
#[derive(Default)]
pub(crate) struct Storage {
    pub(crate) bytes: Vec<u8>,
    pub(crate) histories: Histories,
}

impl Storage {
    pub(crate) fn new(size: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        ensure!(bytes.try_reserve_exact(size).is_ok(), "out of memory: the simulator cannot allocate {size} bytes");
        bytes.resize(size, 0);
        Ok(Self { bytes, histories: Histories::new(size) })
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    /// By their numbers, which are never used again.
    pub(crate) allocations: FxHashMap<u64, Storage>,
    pub(crate) clock: Clock,
    allocated: u64,
}

/// The number of the allocation in which an address would lie, and the offset there.
pub(crate) fn split(address: u64) -> (u64, usize) {
    (address >> OFFSET_BITS, (address & ((1 << OFFSET_BITS) - 1)) as usize)
}

impl Memory {
    pub(crate) fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let free = CAPACITY - self.allocations.values().map(|storage| storage.bytes.len()).sum::<usize>();
        ensure!(bytes <= free, "out of memory: cannot allocate {bytes} bytes on the device, which has {free} free");
        self.allocated += 1;
        self.allocations.insert(FIRST_ALLOCATION + self.allocated, Storage::new(bytes)?);
        Ok((FIRST_ALLOCATION + self.allocated) << OFFSET_BITS)
    }

    pub(crate) fn free(&mut self, allocation: u64) -> Result<()> {
        match split(allocation) {
            (number, 0) if self.allocations.remove(&number).is_some() => Ok(()),
            _ => bail!("there is no allocation at {allocation:#x} to free"),
        }
    }

    pub(crate) fn discard(&mut self, allocation: u64, from: usize, is_initialized: bool) {
        if let Some(storage) = self.allocations.get_mut(&split(allocation).0) {
            storage.histories.reset(from..storage.bytes.len(), is_initialized);
        }
    }

    pub(crate) fn upload(&mut self, source: &[u8], target: u64) -> Result<()> {
        let (storage, range) = self.find(target, source.len())?;
        storage.bytes[range.clone()].copy_from_slice(source);
        storage.histories.reset(range, true);
        Ok(())
    }

    pub(crate) fn download(&mut self, source: u64, target: &mut [u8]) -> Result<()> {
        let (storage, range) = self.find(source, target.len())?;
        if let Some(hole) = storage.histories.holes(range.clone()).next() {
            bail!("byte {} of what is brought to the host is uninitialized", hole.start - range.start);
        }
        target.copy_from_slice(&storage.bytes[range]);
        Ok(())
    }

    pub(crate) fn copy(&mut self, source: u64, target: u64, bytes: usize) -> Result<()> {
        ensure!(source.abs_diff(target) >= bytes as u64, "the source and the target of a copy overlap");
        let (storage, from) = self.find(source, bytes)?;
        let (contents, holes) =
            (storage.bytes[from.clone()].to_vec(), Vec::from_iter(storage.histories.holes(from.clone())));
        self.upload(&contents, target)?;
        let (storage, to) = self.find(target, bytes)?;
        for hole in holes {
            storage.histories.reset(hole.start - from.start + to.start..hole.end - from.start + to.start, false);
        }
        Ok(())
    }

    fn find(&mut self, address: u64, bytes: usize) -> Result<(&mut Storage, Range<usize>)> {
        let (number, start) = split(address);
        let storage = self.allocations.get_mut(&number).filter(|storage| start + bytes <= storage.bytes.len());
        let outside = || Diagnostic::new(format!("a transfer of {bytes} bytes does not lie in memory of the device"));
        Ok((storage.ok_or_else(outside)?, start..start + bytes))
    }
}
