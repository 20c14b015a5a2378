//! Large blocks of memory that wait to be used again.
//!
//! Fresh memory costs a page fault for every 4 KiB, which can be more than the work that fills it. But a process holds
//! thousands of programs, so they cannot each keep their own.

use std::collections::VecDeque;

use terrace_fork::ShortLock;

/// Anything smaller is left to its owner or to the allocator, which reuses small blocks well.
pub(crate) const MIN_BYTES: usize = 16 << 10;

/// Enough for the results of a step of training, and few enough to search.
const MAX_ITEMS: usize = 256;

/// The most that waits, unless the newest item alone is larger. It is a small part of any machine that runs JAX.
const MAX_BYTES: usize = 256 << 20;

/// Items with their sizes. The newest is last, and the oldest goes first.
pub(crate) struct Spares<T>(ShortLock<VecDeque<(T, usize)>>);

impl<T> Spares<T> {
    pub(crate) const fn new() -> Self {
        Self(ShortLock::new(VecDeque::new()))
    }

    /// The newest item that fits, which is the likeliest to be in a cache.
    pub(crate) fn take(&self, fits: impl Fn(&T) -> bool) -> Option<T> {
        let mut items = self.0.lock();
        let position = items.iter().rposition(|(item, _)| fits(item))?;
        items.remove(position).map(|(item, _)| item)
    }

    pub(crate) fn put(&self, item: T, bytes: usize) {
        let mut items = self.0.lock();
        let mut total = bytes + items.iter().map(|(_, bytes)| bytes).sum::<usize>();
        let mut evicted = Vec::new();
        while (total > MAX_BYTES || items.len() >= MAX_ITEMS)
            && let Some((oldest, bytes)) = items.pop_front()
        {
            total -= bytes;
            evicted.push(oldest);
        }
        items.push_back((item, bytes));
        // Freeing takes a while, so it comes after this.
        drop(items);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_items_make_room() {
        let spares = Spares::new();
        (0..3).for_each(|item| spares.put(item, MAX_BYTES / 2));
        assert_eq!([0, 1, 2].map(|wanted| spares.take(|&item| item == wanted)), [None, Some(1), Some(2)]);
    }

    #[test]
    fn the_newest_item_stays_however_large() {
        let spares = Spares::new();
        (0..2).for_each(|item| spares.put(item, 2 * MAX_BYTES));
        assert_eq!([spares.take(|_| true), spares.take(|_| true)], [Some(1), None]);
    }
}
