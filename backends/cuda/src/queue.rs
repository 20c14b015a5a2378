//! The one stream that all programs and arrays on a GPU share, and the transfers on it.
//!
//! Its order is all that keeps a kernel from reading an array too early, or from overwriting memory that is still read.

use std::num::NonZeroUsize;
use std::sync::{Arc, Weak};
use std::thread;

use terrace_core::{Diagnostic, Result};
use terrace_fork::{Lazy, LongGuard, LongLock};

use crate::context::Context;
use crate::driver;
use crate::staging::Staging;
use crate::stream::Stream;

/// The least that a thread of a transfer copies. An estimate: that takes several times as long as starting the thread.
const MIN_BYTES_PER_THREAD: usize = 2 << 20;

/// The most threads of a transfer. An estimate: so many copy about as fast as the bus does.
const MAX_THREADS: usize = 8;

pub(crate) struct Queue {
    pub(crate) context: Arc<Context>,
    /// It comes before the pinned memory, so that dropping it waits for the transfers first.
    pub(crate) stream: Stream,
    /// One for each thread of the widest transfer so far.
    stagings: LongLock<Vec<Staging>>,
}

impl Queue {
    /// That of the GPU with this number.
    pub(crate) fn of(number: usize) -> Result<Arc<Self>> {
        static ALL: LongLock<Vec<(usize, Weak<Queue>)>> = LongLock::new(Vec::new());
        let mut all = lock(&ALL)?;
        if let Some(queue) = all.iter().filter(|(known, _)| *known == number).find_map(|(_, queue)| queue.upgrade()) {
            return Ok(queue);
        }
        let context = Context::retain(number)?;
        let stream = context.run(|| Stream::new(&context))?;
        let queue = Arc::new(Self { context, stream, stagings: LongLock::default() });
        all.retain(|(known, _)| *known != number);
        all.push((number, Arc::downgrade(&queue)));
        Ok(queue)
    }

    pub(crate) fn upload(&self, source: &[u8], target: u64) -> Result<()> {
        let bytes = part_bytes(source.len());
        let parts = source.chunks(bytes).zip((target..).step_by(bytes));
        self.transfer(parts.collect(), |staging, (part, target)| staging.upload(&self.stream, part, target))
    }

    pub(crate) fn download(&self, source: u64, target: &mut [u8]) -> Result<()> {
        let bytes = part_bytes(target.len());
        let parts = target.chunks_mut(bytes).zip((source..).step_by(bytes));
        self.transfer(parts.collect(), |staging, (part, source)| staging.download(&self.stream, source, part))
    }

    /// Moves each part on a thread of its own, since one thread cannot fill pinned memory as fast as the bus empties it.
    fn transfer<P: Send>(&self, parts: Vec<P>, step: impl Fn(&mut Staging, P) -> Result<()> + Sync) -> Result<()> {
        let mut stagings = lock(&self.stagings)?;
        while stagings.len() < parts.len() {
            stagings.push(self.context.run(|| Staging::new(&self.context))?);
        }
        let run = |(staging, part)| self.context.run(|| step(staging, part));
        let mut jobs = stagings.iter_mut().zip(parts);
        let own = jobs.next();
        thread::scope(|scope| {
            let helpers = Vec::from_iter(jobs.map(|job| thread::Builder::new().spawn_scoped(scope, || run(job))));
            let outcome = own.map_or(Ok(()), run);
            let outcomes = helpers.into_iter().map(|helper| match helper {
                Ok(helper) => helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(reason) => Err(Diagnostic::new(format!("cannot start a thread for a transfer: {reason}"))),
            });
            outcomes.fold(outcome, Result::and)
        })
    }
}

/// How much of a transfer each thread takes.
fn part_bytes(bytes: usize) -> usize {
    const PAGE: usize = 4096;
    static CORES: Lazy<usize> = Lazy::new(|| thread::available_parallelism().map_or(1, NonZeroUsize::get));
    let threads = (bytes / MIN_BYTES_PER_THREAD).clamp(1, MAX_THREADS.min(*CORES));
    bytes.div_ceil(threads).max(1).next_multiple_of(PAGE)
}

fn lock<T>(lock: &LongLock<T>) -> Result<LongGuard<'_, T>> {
    driver::check_process()?;
    lock.lock().map_err(|reason| Diagnostic::new(format!("cannot use the GPU: {reason}")))
}
