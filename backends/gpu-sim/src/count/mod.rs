//! Counts what decides the speed of one launch on a real GPU.

mod banks;
mod dependence;
mod sectors;

use std::ops::Range;

pub(crate) use dependence::depends_on_data;
use terrace_native::Counts;

use self::sectors::Cache;

/// The bytes that one thread of a warp touches in a load or a store.
pub(crate) struct Touch {
    pub(crate) lane: usize,
    /// Which of the launch's storages they lie in.
    pub(crate) storage: usize,
    pub(crate) bytes: Range<usize>,
}

/// The counts of a launch that is under way.
pub(crate) struct Tally {
    blocks: u32,
    /// How many of them run.
    sample: u32,
    /// For each thread of the present block, its instructions so far.
    chains: Vec<u64>,
    cache: Cache,
    counts: Counts,
}

impl Tally {
    pub(crate) fn new(blocks: u32, threads: usize, sample: Option<u32>) -> Self {
        let sample = sample.map_or(blocks, |sample| sample.clamp(1, blocks));
        Self { blocks, sample, chains: vec![0; threads], cache: Cache::new(threads), counts: Counts::default() }
    }

    /// Whether a block is in the sample, which is spread evenly and has the first block.
    pub(crate) fn runs(&self, block: u32) -> bool {
        u64::from(block) * u64::from(self.sample) % u64::from(self.blocks) < u64::from(self.sample)
    }

    pub(crate) fn add_instructions(&mut self, threads: impl Iterator<Item = usize>, count: usize) {
        threads.for_each(|thread| self.chains[thread] += count as u64);
    }

    /// Counts one warp's load or store of global memory.
    pub(crate) fn add_global(&mut self, touches: &[Touch], is_store: bool) {
        self.cache.request(touches, is_store, &mut self.counts);
    }

    /// Counts one warp's load or store of shared memory.
    pub(crate) fn add_shared(&mut self, touches: &[Touch]) {
        for passes in banks::passes(touches) {
            self.counts.shared_accesses += 1;
            self.counts.bank_conflicts += passes - 1;
        }
    }

    pub(crate) fn end_block(&mut self) {
        for chain in self.chains.iter_mut().map(std::mem::take) {
            self.counts.instructions += chain;
            self.counts.longest_chain = self.counts.longest_chain.max(chain);
        }
    }

    /// The counts of the whole launch, for which the sample stands.
    pub(crate) fn finish(self) -> Counts {
        let mut counts = self.counts;
        counts.sectors_needed = self.cache.sectors_needed();
        for sum in [
            &mut counts.instructions,
            &mut counts.sectors_requested,
            &mut counts.sectors_if_coalesced,
            &mut counts.sectors_moved,
            &mut counts.sectors_needed,
            &mut counts.shared_accesses,
            &mut counts.bank_conflicts,
        ] {
            *sum = (u128::from(*sum) * u128::from(self.blocks) / u128::from(self.sample)) as u64;
        }
        counts.launches = 1;
        counts.blocks = self.blocks.into();
        counts.threads = counts.blocks * self.chains.len() as u64;
        counts.skipped_blocks = (self.blocks - self.sample).into();
        counts
    }
}
