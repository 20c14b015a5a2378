//! Who has last read and written each byte, which is enough to find every race.
//!
//! Time goes in *phases*. One starts with each block and after each barrier. An earlier access is unordered with the
//! present one if it was made by an earlier block of this launch, or by another thread in this phase.

use std::iter;
use std::ops::Range;

use terrace_dialects::kernel::AtomicOperation;

use crate::code::Site;

const PAGE_BITS: u32 = 12;
const PAGE: usize = 1 << PAGE_BITS;

const THREAD_BITS: u32 = 11;
const SITE_BITS: u32 = 13;

/// The present phase, and those with which the present block and launch began.
#[derive(Clone, Copy, Default)]
pub(crate) struct Clock {
    pub(crate) launch: u64,
    pub(crate) block: u64,
    pub(crate) phase: u64,
}

impl Clock {
    fn is_earlier_block(self, stamp: Stamp) -> bool {
        (self.launch..self.block).contains(&stamp.phase())
    }

    fn is_unordered(self, earlier: Stamp, now: Stamp) -> bool {
        self.is_earlier_block(earlier) || earlier.phase() == self.phase && earlier.thread() != now.thread()
    }
}

/// When an access was made, by which thread and op. The forty bits of its phase last for days of simulation.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stamp(u64);

impl Stamp {
    const SEVERAL_THREADS: u64 = (1 << THREAD_BITS) - 1;
    const UNKNOWN_SITE: u64 = (1 << SITE_BITS) - 1;

    pub(crate) fn new(phase: u64, thread: usize, site: Site) -> Self {
        Self((phase << SITE_BITS | Self::UNKNOWN_SITE.min(site.into())) << THREAD_BITS | thread as u64)
    }

    /// Makes it stand for a further access too, which does not race with it. It keeps what others may yet race with.
    #[inline]
    fn join(&mut self, now: Self, clock: Clock) {
        if self.phase() == clock.phase {
            self.0 |= if self.thread() == now.thread() { 0 } else { Self::SEVERAL_THREADS };
        } else if !clock.is_earlier_block(*self) {
            *self = now;
        }
    }

    pub(crate) fn phase(self) -> u64 {
        self.0 >> (SITE_BITS + THREAD_BITS)
    }

    /// The thread, unless there were several.
    pub(crate) fn thread(self) -> Option<u64> {
        Some(self.0 & Self::SEVERAL_THREADS).filter(|&thread| thread != Self::SEVERAL_THREADS)
    }

    /// The op, unless the kernel has too many to tell.
    pub(crate) fn site(self) -> Option<usize> {
        Some((self.0 >> THREAD_BITS) & Self::UNKNOWN_SITE)
            .filter(|&site| site != Self::UNKNOWN_SITE)
            .map(|site| site as usize)
    }
}

/// An earlier access that races with the present one.
pub(crate) struct Conflict {
    pub(crate) stamp: Stamp,
    pub(crate) is_write: bool,
}

#[derive(Clone, Copy, Default)]
struct History {
    write: Stamp,
    /// The read that a write is most likely to race with.
    read: Stamp,
    /// The operation of the write, if that was atomic.
    operation: Option<AtomicOperation>,
    is_initialized: bool,
}

/// The histories of [`PAGE`] bytes, with one for each piece of the narrowest size that they have been touched in.
#[derive(Clone)]
struct Page {
    piece_bits: u32,
    pieces: Vec<History>,
}

impl Page {
    fn uniform(history: History) -> Self {
        Self { piece_bits: PAGE_BITS, pieces: vec![history] }
    }

    #[cold]
    fn refine(&mut self, piece_bits: u32) {
        let parts = 1 << (self.piece_bits - piece_bits);
        let pieces = self.pieces.iter().flat_map(|&history| iter::repeat_n(history, parts)).collect();
        *self = Self { piece_bits, pieces };
    }
}

#[derive(Default)]
pub(crate) struct Histories(Vec<Page>);

impl Histories {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(vec![Page::uniform(History::default()); bytes.div_ceil(PAGE)])
    }

    /// Records a read within a page. Returns whether all of it is initialized.
    #[inline]
    pub(crate) fn read(&mut self, range: Range<usize>, clock: Clock, now: Stamp) -> Result<bool, Conflict> {
        let mut is_initialized = true;
        for history in self.pieces(range) {
            if clock.is_unordered(history.write, now) {
                return Err(Conflict { stamp: history.write, is_write: true });
            }
            is_initialized &= history.is_initialized;
            history.read.join(now, clock);
        }
        Ok(is_initialized)
    }

    /// Records a write within a page.
    #[inline]
    pub(crate) fn write(&mut self, range: Range<usize>, clock: Clock, now: Stamp) -> Result<(), Conflict> {
        for history in self.pieces(range) {
            for (stamp, is_write) in [(history.write, true), (history.read, false)] {
                if clock.is_unordered(stamp, now) {
                    return Err(Conflict { stamp, is_write });
                }
            }
            (history.write, history.operation, history.is_initialized) = (now, None, true);
        }
        Ok(())
    }

    /// Records an atomic update within a page. Returns whether all of it is initialized.
    pub(crate) fn update(
        &mut self,
        range: Range<usize>,
        operation: AtomicOperation,
        clock: Clock,
        now: Stamp,
    ) -> Result<bool, Conflict> {
        let mut is_initialized = true;
        for history in self.pieces(range) {
            if clock.is_unordered(history.read, now) {
                return Err(Conflict { stamp: history.read, is_write: false });
            }
            if history.operation == Some(operation) {
                history.write.join(now, clock);
            } else if clock.is_unordered(history.write, now) {
                return Err(Conflict { stamp: history.write, is_write: true });
            } else {
                (history.write, history.operation) = (now, Some(operation));
            }
            is_initialized &= history.is_initialized;
        }
        Ok(is_initialized)
    }

    /// Says that what has just been written within a page was uninitialized.
    pub(crate) fn spoil(&mut self, range: Range<usize>) {
        self.pieces(range).iter_mut().for_each(|history| history.is_initialized = false);
    }

    /// Forgets the accesses to some bytes.
    pub(crate) fn reset(&mut self, range: Range<usize>, is_initialized: bool) {
        let history = History { is_initialized, ..History::default() };
        for part in by_pages(range) {
            if part.len() == PAGE {
                self.0[part.start / PAGE] = Page::uniform(history);
            } else {
                self.pieces(part).fill(history);
            }
        }
    }

    /// The uninitialized pieces of a range, in order.
    pub(crate) fn holes(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        by_pages(range).flat_map(|part| {
            let Page { piece_bits, pieces } = &self.0[part.start / PAGE];
            let starts = (part.start >> piece_bits << piece_bits..part.end).step_by(1 << piece_bits);
            let holes = starts.filter(move |start| !pieces[(start % PAGE) >> piece_bits].is_initialized);
            holes.map(move |start| start.max(part.start)..(start + (1 << piece_bits)).min(part.end))
        })
    }

    /// The histories of exactly these bytes of one page.
    #[inline]
    fn pieces(&mut self, range: Range<usize>) -> &mut [History] {
        let (page, start) = (&mut self.0[range.start / PAGE], range.start % PAGE);
        let needed = (start | range.len()).trailing_zeros();
        if needed < page.piece_bits {
            page.refine(needed);
        }
        &mut page.pieces[start >> page.piece_bits..(start + range.len()) >> page.piece_bits]
    }
}

fn by_pages(range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let pages = range.start / PAGE..range.end.div_ceil(PAGE);
    pages
        .map(move |page| range.start.max(page * PAGE)..range.end.min((page + 1) * PAGE))
        .filter(|part| !part.is_empty())
}
