//! The process-wide pool of threads. A forked child makes a pool of its own.
//!
//! A fork and join takes well under a microsecond when warm, because each worker spins on a mailbox of its own
//! for a while before it parks. A job is only *offered*: the caller starts on it at once, and afterwards
//! takes back the offers that nobody accepted. So a worker that is asleep, descheduled or lost to a `fork`
//! delays no one.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use std::{hint, ptr};

use terrace_fork::ShortLock;

/// How long a waiting thread keeps its core. An estimate: about what putting it to sleep and waking it would take.
const SPIN_TIME: Duration = Duration::from_micros(30);
/// How long an idle worker stays awake, giving way to other threads, before it parks. An estimate: longer than the gaps
/// between the parallel loops of one call.
const IDLE_TIME: Duration = Duration::from_micros(300);
/// How long a caller polls for a straggler, giving way to other threads, before it naps between polls. An estimate:
/// about a time slice, after which the straggler is probably not running.
const JOIN_TIME: Duration = Duration::from_millis(2);
/// How long such a nap is. An estimate: about the shortest sleep that the system gives.
const NAP_TIME: Duration = Duration::from_micros(50);
/// Reading the clock costs more than a poll. An estimate: this many polls make its cost small.
const POLLS_PER_CLOCK_READ: usize = 32;

/// The workers of one process.
#[derive(Debug, Default)]
pub(crate) struct Pool {
    /// Whoever holds this lock has the whole pool.
    workers: Mutex<Vec<Worker>>,
    /// How many there are, readable while the pool is busy.
    started: AtomicUsize,
}

impl Pool {
    /// This process's pool, grown to `count` workers, or as near as the system allows.
    pub(crate) fn with_workers(count: usize) -> &'static Self {
        let pool = Self::current();
        if pool.started.load(Relaxed) >= count {
            return pool;
        }
        let mut workers = pool.workers.lock().unwrap_or_else(PoisonError::into_inner);
        while workers.len() < count {
            let Some(worker) = Worker::start(workers.len() + 1) else { break };
            workers.push(worker);
        }
        pool.started.store(workers.len(), Relaxed);
        pool
    }

    /// The parent's pool has no threads in a child, and may be locked for ever.
    fn current() -> &'static Self {
        static LATEST: ShortLock<Option<(u32, &Pool)>> = ShortLock::new(None);
        let generation = terrace_fork::generation();
        let mut latest = LATEST.lock();
        latest.take_if(|(made_in, _)| *made_in != generation);
        latest.get_or_insert_with(|| (generation, Box::leak(Box::default()))).1
    }

    /// Takes the pool, unless another caller has it.
    pub(crate) fn try_acquire(&self) -> Option<Lease<'_>> {
        self.workers.try_lock().ok().map(Lease)
    }
}

/// Exclusive use of the pool.
pub(crate) struct Lease<'a>(MutexGuard<'a, Vec<Worker>>);

impl Lease<'_> {
    /// Calls `job(0)` on this thread, and `job(i)` for `i` in `1..threads` on each worker that turns up
    /// before that ends. Returns when all of these calls have.
    pub(crate) fn run(&mut self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let job = Job(job);
        let offers =
            Offers { job: ptr::from_ref(&job).cast_mut().cast(), to: &self.0[..self.0.len().min(threads - 1)] };
        for worker in offers.to {
            worker.mailbox.0.store(offers.job, Release);
            worker.thread.unpark();
        }
        job.0(0);
    }
}

/// Puts a closure behind a thin pointer.
struct Job<'a>(&'a (dyn Fn(usize) + Sync));

/// A job that workers may be using. Dropping this ends that, so the job outlives its use even in a panic.
struct Offers<'a> {
    job: *mut (),
    to: &'a [Worker],
}

impl Drop for Offers<'_> {
    fn drop(&mut self) {
        for worker in self.to {
            // Failure means that the worker accepted.
            _ = worker.mailbox.0.compare_exchange(self.job, EMPTY, Relaxed, Relaxed);
        }
        for worker in self.to {
            let finished = || worker.mailbox.0.load(Acquire) == EMPTY;
            if !poll(JOIN_TIME, finished) {
                while !finished() {
                    thread::sleep(NAP_TIME);
                }
            }
        }
    }
}

/// Holds `EMPTY`, the address of an offered [`Job`], or `ACCEPTED`. Aligned so as to have a pair of cache lines,
/// which processors fetch together, to itself.
#[derive(Debug)]
#[repr(align(128))]
struct Mailbox(AtomicPtr<()>);

const EMPTY: *mut () = ptr::null_mut();
const ACCEPTED: *mut () = ptr::without_provenance_mut(1);

#[derive(Debug)]
struct Worker {
    mailbox: Arc<Mailbox>,
    thread: Thread,
}

impl Worker {
    fn start(index: usize) -> Option<Self> {
        let mailbox = Arc::new(Mailbox(AtomicPtr::new(EMPTY)));
        let inbox = Arc::clone(&mailbox);
        let handle = thread::Builder::new().name(format!("terrace-{index}")).spawn(move || serve(&inbox, index));
        Some(Self { mailbox, thread: handle.ok()?.thread().clone() })
    }
}

fn serve(Mailbox(mailbox): &Mailbox, index: usize) -> ! {
    loop {
        if !poll(IDLE_TIME, || mailbox.load(Relaxed) != EMPTY) {
            // An offer made since the last poll has left a token, and this returns at once.
            thread::park();
        }
        if let Ok(job) = mailbox.fetch_update(Acquire, Relaxed, |offer| (offer != EMPTY).then_some(ACCEPTED)) {
            // SAFETY: `Offers` keeps an accepted job alive until the mailbox is empty again.
            unsafe { (*job.cast::<Job>()).0(index) };
            mailbox.store(EMPTY, Release);
        }
    }
}

/// Waits for `ready` without sleeping. Returns false if `patience` runs out first.
fn poll(patience: Duration, ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..POLLS_PER_CLOCK_READ {
            if ready() {
                return true;
            }
            hint::spin_loop();
        }
        match start.get_or_insert_with(Instant::now).elapsed() {
            waited if waited > patience => return false,
            // With more threads than cores, the one we wait for may need this core.
            waited if waited > SPIN_TIME => thread::yield_now(),
            _ => {}
        }
    }
}
