//! Loads and stores, and all that can be wrong with one.

use std::ops::Range;

use smallvec::SmallVec;
use terrace_core::{Diagnostic, Result, Type};
use terrace_dialects::kernel::AtomicOperation;

use super::warp::{WARP, warps};
use super::{Block, Thread, indices};
use crate::arithmetic::Row;
use crate::code::{Access, Kernel};
use crate::count::Touch;
use crate::memory::{self, Conflict, Memory, Stamp, Storage};

/// The alignment of shared and private storage.
const LOCAL_ALIGNMENT: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Space {
    Global,
    Shared,
    Private,
    /// Where an argument points that lies in no allocation of the device.
    Nowhere,
}

/// The bytes that a buffer may reach.
#[derive(Clone, Copy)]
struct Window {
    space: Space,
    storage: usize,
    start: usize,
    bytes: usize,
    /// How much further on it starts for each thread.
    stride: usize,
}

/// The memory of one launch: its own storage, and then the allocations that it has borrowed.
pub(super) struct Windows {
    windows: Vec<Window>,
    storages: Vec<Storage>,
    borrowed: Vec<u64>,
}

impl Windows {
    pub(super) fn new(kernel: &Kernel) -> Result<Self> {
        let (mut windows, mut storages) = (Vec::new(), Vec::new());
        for (storage, local) in kernel.locals.iter().enumerate() {
            let padded = local.bytes.next_multiple_of(LOCAL_ALIGNMENT);
            let (space, stride) = if local.is_shared { (Space::Shared, 0) } else { (Space::Private, padded) };
            windows.push(Window { space, storage, start: 0, bytes: local.bytes, stride });
            storages.push(Storage::new(padded.max(stride * kernel.threads))?);
        }
        Ok(Self { windows, storages, borrowed: Vec::new() })
    }

    /// Adds the window for an argument, given its address and dynamic sizes. Returns that, and the offset in it.
    pub(super) fn open(&mut self, ty: Type, words: &[u64], memory: &mut Memory) -> [u64; 2] {
        let (number, start) = memory::split(words[0]);
        if let Some(storage) = memory.allocations.remove(&number) {
            self.storages.push(storage);
            self.borrowed.push(number);
        }
        let mut window = Window { space: Space::Nowhere, storage: 0, start: 0, bytes: 0, stride: 0 };
        if let Some(position) = self.borrowed.iter().position(|&borrowed| borrowed == number) {
            let storage = self.storages.len() - self.borrowed.len() + position;
            window = Window { space: Space::Global, storage, bytes: self.storages[storage].bytes.len(), ..window };
        }
        // What `buffer.flatten` gives has a negative size, and reaches all of its allocation.
        let sizes = ty.shape().iter().filter_map(|size| size.get()).chain(words[1..].iter().map(|&size| size as i64));
        let multiply = |bytes: usize, size| Some(bytes.saturating_mul(usize::try_from(size).ok()?));
        if let Some(bytes) = { sizes }.try_fold(ty.element().bytes(), multiply) {
            window = Window { start, bytes: bytes.min(window.bytes.saturating_sub(start)), ..window };
        }
        self.windows.push(window);
        [self.windows.len() as u64 - 1, (start - window.start) as u64]
    }

    pub(super) fn give_back(mut self, memory: &mut Memory) {
        let storages = self.storages.split_off(self.storages.len() - self.borrowed.len());
        memory.allocations.extend(self.borrowed.into_iter().zip(storages));
    }

    pub(super) fn discard_shared(&mut self) {
        for window in self.windows.iter().filter(|window| window.space == Space::Shared) {
            self.storages[window.storage].histories.reset(0..window.bytes, false);
        }
    }

    pub(super) fn discard_private(&mut self, local: usize, threads: &[Thread]) {
        let Window { storage, stride, .. } = self.windows[local];
        for thread in indices(threads) {
            self.storages[storage].histories.reset(thread * stride..(thread + 1) * stride, false);
        }
    }
}

/// An access, with what all threads need of it at hand.
struct Pattern<'a> {
    access: &'a Access,
    windows: Row<'a>,
    offsets: Row<'a>,
    lanes: SmallVec<[Row<'a>; 4]>,
    holes: Option<Row<'a>>,
    width: usize,
    bytes: usize,
}

impl Pattern<'_> {
    fn alignment(&self) -> usize {
        self.bytes.next_power_of_two()
    }

    fn lane(&self, range: &Range<usize>, lane: usize) -> Range<usize> {
        range.start + lane * self.width..range.start + (lane + 1) * self.width
    }
}

impl<'a> Block<'a> {
    pub(super) fn load(&mut self, access: &Access, threads: &[Thread]) -> Result<()> {
        let (pattern, mask) = (self.pattern(access), u64::MAX >> (64 - access.element.bits()));
        for thread in indices(threads) {
            let (storage, range) = self.locate(&pattern, thread, "load")?;
            let Storage { bytes, histories } = &mut self.windows.storages[storage];
            for (lane, row) in pattern.lanes.iter().enumerate() {
                row[thread].set(read_bits(&bytes[pattern.lane(&range, lane)]) & mask);
            }
            let outcome = histories.read(range.clone(), self.clock, Stamp::new(self.clock.phase, thread, access.site));
            match (outcome, pattern.holes) {
                (Ok(true), None) => {}
                (Ok(true), Some(holes)) => holes[thread].set(0),
                (Ok(false), Some(holes)) => {
                    let has_hole = |&lane: &usize| histories.holes(pattern.lane(&range, lane)).next().is_some();
                    holes[thread].set((0..pattern.lanes.len()).filter(has_hole).map(|lane| 1 << lane).sum());
                }
                _ if self.failed_assertion.is_some() => {}
                (Ok(false), None) => {
                    let message = format!("this load reads uninitialized {}", self.place(&pattern, thread));
                    return Err(self.fault(access.site, thread, message));
                }
                (Err(conflict), _) => return Err(self.race(&pattern, thread, "load", &conflict)),
            }
        }
        self.count(&pattern, threads, false);
        Ok(())
    }

    pub(super) fn store(&mut self, access: &Access, threads: &[Thread]) -> Result<()> {
        let pattern = self.pattern(access);
        for thread in indices(threads) {
            let (storage, range) = self.locate(&pattern, thread, "store")?;
            let Storage { bytes, histories } = &mut self.windows.storages[storage];
            let outcome = histories.write(range.clone(), self.clock, Stamp::new(self.clock.phase, thread, access.site));
            let holes = pattern.holes.map_or(0, |holes| holes[thread].get());
            for (lane, row) in pattern.lanes.iter().enumerate() {
                write_bits(&mut bytes[pattern.lane(&range, lane)], row[thread].get());
                if holes >> lane & 1 == 1 {
                    histories.spoil(pattern.lane(&range, lane));
                }
            }
            if let (Err(conflict), None) = (outcome, self.failed_assertion) {
                return Err(self.race(&pattern, thread, "store", &conflict));
            }
        }
        self.count(&pattern, threads, true);
        Ok(())
    }

    /// Counts an access that has succeeded. Private memory is taken to be registers.
    fn count(&mut self, pattern: &Pattern, threads: &[Thread], is_store: bool) {
        let Some(tally) = self.tally.take() else { return };
        for warp in warps(threads) {
            let touch = |thread: usize| {
                let (window, offset) = self.window(pattern, thread);
                let start = window.start + offset as usize;
                Touch { lane: thread % WARP, storage: window.storage, bytes: start..start + pattern.bytes }
            };
            let touches = || indices(warp).map(touch).collect::<SmallVec<[_; WARP]>>();
            match self.window(pattern, warp[0].into()).0.space {
                Space::Global => tally.add_global(&touches(), is_store),
                Space::Shared => tally.add_shared(&touches()),
                Space::Private | Space::Nowhere => {}
            }
        }
        self.tally = Some(tally);
    }

    pub(super) fn atomic(&mut self, access: &Access, operation: AtomicOperation, threads: &[Thread]) -> Result<()> {
        const KIND: &str = "atomic update";
        let pattern = self.pattern(access);
        for thread in indices(threads) {
            let (storage, range) = self.locate(&pattern, thread, KIND)?;
            let is_private = self.window(&pattern, thread).0.space == Space::Private;
            let Storage { bytes, histories } = &mut self.windows.storages[storage];
            let (old, new) = (read_bits(&bytes[range.clone()]), pattern.lanes[0][thread].get());
            write_bits(&mut bytes[range.clone()], operation.apply(old, new, access.element.bits()));
            match histories.update(range, operation, self.clock, Stamp::new(self.clock.phase, thread, access.site)) {
                _ if self.failed_assertion.is_some() => {}
                Err(conflict) => return Err(self.race(&pattern, thread, KIND, &conflict)),
                Ok(is_initialized) if is_private || !is_initialized => {
                    let state = if is_private { "" } else { "uninitialized " };
                    let message = format!("this {KIND} goes to {state}{}", self.place(&pattern, thread));
                    return Err(self.fault(access.site, thread, message));
                }
                Ok(_) => {}
            }
        }
        self.count(&pattern, threads, true);
        Ok(())
    }

    fn pattern<'p>(&self, access: &'p Access) -> Pattern<'p>
    where
        'a: 'p,
    {
        let (windows, offsets, width) = (self.row(access.window), self.row(access.offset), access.element.bytes());
        let lanes = access.lanes.iter().map(|&lane| self.row(lane)).collect();
        let holes = access.holes.map(|holes| self.row(holes));
        Pattern { access, windows, offsets, lanes, holes, width, bytes: width * access.lanes.len() }
    }

    fn window(&self, pattern: &Pattern, thread: usize) -> (&Window, u64) {
        (&self.windows.windows[pattern.windows[thread].get() as usize], pattern.offsets[thread].get())
    }

    /// The storage and the bytes that a thread's access goes to.
    #[inline]
    fn locate(&self, pattern: &Pattern, thread: usize, kind: &str) -> Result<(usize, Range<usize>)> {
        let (window, offset) = self.window(pattern, thread);
        let start = (window.start + thread * window.stride).wrapping_add(offset as usize);
        let is_inside = (offset as usize).saturating_add(pattern.bytes) <= window.bytes;
        if is_inside && start & (pattern.alignment() - 1) == 0 {
            return Ok((window.storage, start..start + pattern.bytes));
        }
        Err(self.stray(pattern, thread, kind, is_inside))
    }

    #[cold]
    fn stray(&self, pattern: &Pattern, thread: usize, kind: &str, is_inside: bool) -> Diagnostic {
        let (bytes, place) = (pattern.bytes, self.place(pattern, thread));
        let message = match self.window(pattern, thread).0.space {
            Space::Nowhere => format!("this {kind} goes to memory that is not the device's"),
            _ if is_inside => format!("misaligned: this {kind} of {bytes} bytes goes to {place}"),
            _ => format!("out of range: this {kind} of {bytes} bytes goes to {place}"),
        };
        self.fault(pattern.access.site, thread, message)
    }

    #[cold]
    fn race(&self, pattern: &Pattern, thread: usize, kind: &str, conflict: &Conflict) -> Diagnostic {
        let Conflict { stamp, is_write } = *conflict;
        let block = self.starts.partition_point(|&start| start <= stamp.phase()) - 1;
        let (other, excuse) = match stamp.thread() {
            _ if stamp.phase() < self.clock.block => (format!("block {block}"), "in the same launch"),
            Some(thread) => (format!("thread {thread}"), "with no barrier in between"),
            None => ("another thread".to_owned(), "with no barrier in between"),
        };
        let (done, place) = (if is_write { "written" } else { "read" }, self.place(pattern, thread));
        let message = format!("race: this {kind} goes to {place}, which {other} has {done} {excuse}");
        let error = self.fault(pattern.access.site, thread, message);
        match stamp.site() {
            Some(site) => error.with_label(&self.kernel.sites[site], format!("{done} here")),
            None => error,
        }
    }

    fn place(&self, pattern: &Pattern, thread: usize) -> String {
        let (window, offset) = self.window(pattern, thread);
        let space = match window.space {
            Space::Shared => "shared",
            Space::Private => "private",
            Space::Global | Space::Nowhere => "global",
        };
        format!("{space} memory at byte {} of {}", offset.cast_signed(), window.bytes)
    }
}

#[inline]
fn read_bits(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

#[inline]
fn write_bits(bytes: &mut [u8], bits: u64) {
    bytes.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, new)| *byte = new);
}
