//! Spreads independent work, such as that on each function, over threads.
//!
//! The threads last as long as the work does. A pool that outlived it would be missing in a forked process.

use std::sync::{Mutex, PoisonError};
use std::{panic, thread};

use crate::{Body, Module};

/// A module with fewer ops is done before a thread has started.
const MIN_OPS: usize = 2048;

/// It holds the deepest nesting that the parser allows. Only the pages that are touched cost anything.
const STACK_BYTES: usize = 64 << 20;

impl Module {
    /// Does some work on each body, on as many threads as the context allows. The results are in the bodies' order.
    pub(crate) fn map_bodies<'a, R: Send>(&'a self, work: impl Fn(&'a Body) -> R + Sync) -> Vec<R> {
        map(self.useful_threads(), self.bodies().iter(), work)
    }

    /// As [`Self::map_bodies`], for work that edits them.
    pub fn map_bodies_mut<R: Send>(&mut self, work: impl Fn(&mut Body) -> R + Sync) -> Vec<R> {
        map(self.useful_threads(), self.bodies_mut().iter_mut(), work)
    }

    fn useful_threads(&self) -> usize {
        let ops: usize = self.bodies().iter().map(Body::ops_made).sum();
        self.context().threads().min(ops / MIN_OPS + 1)
    }
}

/// `items.map(work)`, where each thread takes the next item as soon as it is free.
pub(crate) fn map<T, R: Send>(
    threads: usize,
    items: impl ExactSizeIterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.map(work).collect();
    }
    let queue = Mutex::new(items.enumerate());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || std::iter::from_fn(next).map(|(position, item)| (position, work(item))).collect::<Vec<_>>();
    let mut results = thread::scope(|scope| {
        // The work gets done without a thread that cannot start.
        let spawn = |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, drain).ok();
        let others: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut results = drain();
        for other in others {
            results.extend(other.join().unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        results
    });
    results.sort_unstable_by_key(|&(position, _)| position);
    results.into_iter().map(|(_, result)| result).collect()
}
