//! Global memory moves in sectors of 32 bytes, through a cache.
//!
//! On a full GPU all resident threads compete for the caches. So the blocks of a launch, which run here one after
//! another, have a cache of only one block's share. It is empty at each launch, and a sector stays in it until as many
//! others as it holds have been moved since that sector's last use. A sector moves once to be read, and once to be written.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use terrace_native::Counts;

use super::Touch;

const SECTOR_BYTES: usize = 32;

/// A thread's share of the caches. An H100 has 128 bytes of L1 and 190 of L2 for each of its 270,000 resident threads.
const SECTORS_PER_THREAD: usize = 8;

/// A multiprocessor holds 2,048 threads but only 32 blocks, so a smaller block has the share of one of this size.
const MIN_SHARE_THREADS: usize = 64;

/// A storage, and the position of a sector in it.
type SectorId = (usize, usize);

/// What a launch has done with a sector.
#[derive(Default)]
struct Sector {
    /// A bit for each byte that was read before the launch had written it.
    read: u32,
    /// A bit for each byte that was written.
    written: u32,
    /// The number of moved sectors at which it leaves the cache.
    expiry: u64,
    /// Whether it has been written since it came into the cache.
    is_dirty: bool,
}

pub(super) struct Cache {
    capacity: u64,
    sectors: FxHashMap<SectorId, Sector>,
}

impl Cache {
    pub(super) fn new(threads: usize) -> Self {
        let capacity = threads.max(MIN_SHARE_THREADS) * SECTORS_PER_THREAD;
        Self { capacity: capacity as u64, sectors: FxHashMap::default() }
    }

    /// Counts one warp's load or store.
    pub(super) fn request(&mut self, touches: &[Touch], is_store: bool, counts: &mut Counts) {
        let mut distinct_bytes = 0;
        for (id, bytes) in by_sector(touches) {
            let sector = self.sectors.entry(id).or_default();
            let is_cached = counts.sectors_moved < sector.expiry;
            sector.is_dirty &= is_cached;
            let hits = if is_store { sector.is_dirty } else { is_cached };
            if is_store {
                sector.written |= bytes;
                sector.is_dirty = true;
            } else {
                sector.read |= bytes & !sector.written;
            }
            counts.sectors_requested += 1;
            counts.sectors_moved += u64::from(!hits);
            sector.expiry = counts.sectors_moved + self.capacity;
            distinct_bytes += u64::from(bytes.count_ones());
        }
        counts.sectors_if_coalesced += distinct_bytes.div_ceil(SECTOR_BYTES as u64);
    }

    pub(super) fn sectors_needed(&self) -> u64 {
        let holding = |bytes: fn(&Sector) -> u32| {
            let count: u64 = self.sectors.values().map(|sector| u64::from(bytes(sector).count_ones())).sum();
            count.div_ceil(SECTOR_BYTES as u64)
        };
        holding(|sector| sector.read) + holding(|sector| sector.written)
    }
}

/// The sectors that a warp touches, each with a bit for each byte. An aligned access lies within one sector.
fn by_sector(touches: &[Touch]) -> SmallVec<[(SectorId, u32); 32]> {
    let of_thread = |Touch { storage, bytes, .. }: &Touch| {
        ((*storage, bytes.start / SECTOR_BYTES), ((1 << bytes.len()) - 1) << (bytes.start % SECTOR_BYTES))
    };
    let mut sectors: SmallVec<[(SectorId, u32); 32]> = touches.iter().map(of_thread).collect();
    sectors.sort_unstable_by_key(|&(id, _)| id);
    sectors.dedup_by(|(id, bytes), (kept_id, kept_bytes)| {
        let is_same = id == kept_id;
        *kept_bytes |= if is_same { *bytes } else { 0 };
        is_same
    });
    sectors
}
