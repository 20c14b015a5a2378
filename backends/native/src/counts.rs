//! What a simulated GPU counts of the work that decides a real one's speed.

use std::ops::AddAssign;
use std::sync::Arc;
use std::{fmt, mem};

use serde::Serialize;
use terrace_fork::ShortLock;

/// The sums over some launches. A sector is 32 aligned bytes of global memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// The kernels that were launched.
    pub launches: u64,
    /// Their blocks.
    pub blocks: u64,
    /// The threads of those blocks.
    pub threads: u64,
    /// The instructions of all threads.
    pub instructions: u64,
    /// The instructions of the thread that ran the most, in each launch.
    pub longest_chain: u64,
    /// The sectors that each load or store of a warp touched.
    pub sectors_requested: u64,
    /// The fewest sectors that could hold the bytes of each such load or store.
    pub sectors_if_coalesced: u64,
    /// The requested sectors that missed the cache.
    pub sectors_moved: u64,
    /// The fewest sectors that could hold the distinct bytes that each launch read, and those that it wrote.
    pub sectors_needed: u64,
    /// The passes over the banks of shared memory that would be needed without conflicts.
    pub shared_accesses: u64,
    /// The further passes, for threads that went to different words of one bank.
    pub bank_conflicts: u64,
    /// The times that the host waited for data from the device.
    pub waits: u64,
    /// The blocks that were not run, and whose share of the other counts is an estimate.
    pub skipped_blocks: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.launches += other.launches;
        self.blocks += other.blocks;
        self.threads += other.threads;
        self.instructions += other.instructions;
        self.longest_chain += other.longest_chain;
        self.sectors_requested += other.sectors_requested;
        self.sectors_if_coalesced += other.sectors_if_coalesced;
        self.sectors_moved += other.sectors_moved;
        self.sectors_needed += other.sectors_needed;
        self.shared_accesses += other.shared_accesses;
        self.bank_conflicts += other.bank_conflicts;
        self.waits += other.waits;
        self.skipped_blocks += other.skipped_blocks;
    }
}

/// Where a device leaves its counts, for a profiler to take. Clones are one counter.
#[derive(Clone, Default)]
pub struct Counter(Arc<ShortLock<CounterState>>);

#[derive(Default)]
struct CounterState {
    counts: Counts,
    sample: Option<u32>,
}

impl Counter {
    /// Adds to the counts.
    pub fn add(&self, counts: Counts) {
        self.0.lock().counts += counts;
    }

    /// What has been added since this was last called.
    pub fn take(&self) -> Counts {
        mem::take(&mut self.0.lock().counts)
    }

    /// Says that nobody will look at the results of later calls, so that the device may run only this many blocks of a
    /// launch. `None` takes that back.
    pub fn set_sample(&self, blocks: Option<u32>) {
        self.0.lock().sample = blocks;
    }

    /// What [`Self::set_sample`] has allowed.
    pub fn sample(&self) -> Option<u32> {
        self.0.lock().sample
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Counter")
    }
}
