//! Parallel loops in generated code.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use crate::workspace::Context;

/// The body of a parallel loop. Runs iterations `begin..end` and returns zero, or a status that says what failed.
///
/// `worker_memory` is [`worker_bytes`](crate::Requirements::worker_bytes) of aligned memory that no other
/// running task has. `thread` is the number to give to [`contract_f32`](crate::contract_f32).
pub type Task =
    unsafe extern "C" fn(env: *const u8, worker_memory: *mut u8, thread: usize, begin: i64, end: i64) -> u32;

/// Runs `task` on non-empty chunks that partition `0..count`, on the workspace's threads.
///
/// Returns zero, or the status of the lowest chunk that failed; chunks above that one may not have run. If
/// another workspace is using the pool, the whole loop runs on this thread.
///
/// # Safety
///
/// `context` comes from [`Workspace::context`](crate::Workspace::context) and is not otherwise in use, so `task`
/// uses it only for contractions on its own thread. `task` may be called with `env` on disjoint chunks from several
/// threads at once.
pub unsafe extern "C" fn parallel_for(context: *mut Context, task: Task, env: *const u8, count: i64) -> u32 {
    // SAFETY: the caller passes a live context.
    let team = unsafe { (*context).members.all() };
    let env = Env(env);
    let failure = LowestFailure { begin: AtomicUsize::new(usize::MAX), status: Mutex::new(0) };
    team.distribute(team.threads(), count.max(0) as usize, &|member, chunk| {
        if chunk.start < failure.begin.load(Relaxed) {
            // SAFETY: chunks are disjoint, and no other running task has this member's memory.
            let status =
                unsafe { task(env.get(), member.memory.start(), member.number, chunk.start as i64, chunk.end as i64) };
            if status != 0 {
                failure.record(chunk.start, status);
            }
        }
    });
    failure.status.into_inner().unwrap_or_else(PoisonError::into_inner)
}

struct Env(*const u8);

// SAFETY: the caller of `parallel_for` vouches that tasks may share their environment.
unsafe impl Sync for Env {}

impl Env {
    fn get(&self) -> *const u8 {
        self.0
    }
}

struct LowestFailure {
    /// Where the chunk begins. Changes only while `status` is locked.
    begin: AtomicUsize,
    status: Mutex<u32>,
}

impl LowestFailure {
    #[cold]
    fn record(&self, begin: usize, status: u32) {
        let mut lowest = self.status.lock().unwrap_or_else(PoisonError::into_inner);
        if begin < self.begin.fetch_min(begin, Relaxed) {
            *lowest = status;
        }
    }
}
