//! The threads of one workspace, and how they divide a range of work.
//!
//! The range is cut into chunks, and each member is dealt a contiguous share of them: the same one every time,
//! so that its data stays in that core's cache. A member works through its share from the front, then helps
//! the others from the back of theirs.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::memory::{Block, OutOfMemory};
use crate::pool::Pool;

/// Small enough that a chunk's number fits the 16 bits it has in a [`Share`].
const MAX_THREADS: usize = 1024;
/// More chunks balance the load better, and each costs an atomic update and a call. An estimate: a straggler then costs
/// an eighth of a share.
const CHUNKS_PER_THREAD: usize = 8;

/// The caller, then the pool's workers in order.
#[derive(Debug)]
pub(crate) struct Members {
    members: Vec<Member>,
    pool: &'static Pool,
}

/// The members that share one piece of work. The first is the thread that hands it out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Team<'a> {
    members: &'a [Member],
    pool: &'static Pool,
}

/// What one thread has to itself.
#[derive(Debug)]
pub(crate) struct Member {
    /// Its position among the members.
    pub(crate) number: usize,
    /// For generated code.
    pub(crate) memory: Block,
    /// For contractions.
    pub(crate) scratch: Block,
    share: Share,
}

impl Members {
    pub(crate) fn new(threads: usize, memory_bytes: usize, scratch_bytes: usize) -> Result<Self, OutOfMemory> {
        let member = |number| {
            let (memory, scratch) = (Block::zeroed(memory_bytes)?, Block::zeroed(scratch_bytes)?);
            Ok(Member { number, memory, scratch, share: Share::default() })
        };
        let members = (0..threads.clamp(1, MAX_THREADS)).map(member).collect::<Result<Vec<_>, _>>()?;
        let pool = Pool::with_workers(members.len() - 1);
        Ok(Self { members, pool })
    }

    pub(crate) fn bytes(&self) -> usize {
        self.members.iter().map(|member| member.memory.len() + member.scratch.len()).sum()
    }

    pub(crate) fn all(&self) -> Team<'_> {
        Team { members: &self.members, pool: self.pool }
    }

    /// The member with this number alone, or all if there is none.
    pub(crate) fn team(&self, thread: usize) -> Team<'_> {
        self.members
            .get(thread)
            .map_or(self.all(), |member| Team { members: std::slice::from_ref(member), pool: self.pool })
    }
}

impl Team<'_> {
    pub(crate) fn threads(&self) -> usize {
        self.members.len()
    }

    pub(crate) fn caller(&self) -> &Member {
        &self.members[0]
    }

    /// Calls `work` on non-empty ranges that partition `0..count`, from at most `threads` threads. No two calls
    /// that run at once get the same member.
    pub(crate) fn distribute(&self, threads: usize, count: usize, work: &(dyn Fn(&Member, Range<usize>) + Sync)) {
        let threads = threads.min(self.threads()).min(count);
        if threads > 1
            && let Some(mut pool) = self.pool.try_acquire()
        {
            let members = &self.members[..threads];
            let chunks = count.min(threads * CHUNKS_PER_THREAD);
            for (index, member) in members.iter().enumerate() {
                member.share.deal(part(chunks, threads, index));
            }
            pool.run(threads, &move |index| {
                let member = &members[index];
                while let Some(chunk) = member.share.take_first() {
                    work(member, part(count, chunks, chunk));
                }
                for other in members[index + 1..].iter().chain(&members[..index]) {
                    while let Some(chunk) = other.share.take_last() {
                        work(member, part(count, chunks, chunk));
                    }
                }
            });
        } else if count > 0 {
            work(self.caller(), 0..count);
        }
    }
}

/// Part `index` of `0..count`, cut into `parts` parts whose lengths differ by at most one.
pub(crate) fn part(count: usize, parts: usize, index: usize) -> Range<usize> {
    let (length, longer) = (count / parts, count % parts);
    let start = |index: usize| index * length + index.min(longer);
    start(index)..start(index + 1)
}

/// A range of chunks that nobody has taken yet, in one word. The pool orders the work itself, so relaxed
/// accesses do.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Share(AtomicU32);

impl Share {
    fn deal(&self, chunks: Range<usize>) {
        self.0.store(Self::encode(chunks), Relaxed);
    }

    fn take_first(&self) -> Option<usize> {
        self.take(Range::next)
    }

    fn take_last(&self) -> Option<usize> {
        self.take(Range::next_back)
    }

    fn take(&self, pop: impl Fn(&mut Range<usize>) -> Option<usize>) -> Option<usize> {
        let shorten = |word| {
            let mut chunks = Self::decode(word);
            pop(&mut chunks).map(|_| Self::encode(chunks))
        };
        pop(&mut Self::decode(self.0.fetch_update(Relaxed, Relaxed, shorten).ok()?))
    }

    fn encode(chunks: Range<usize>) -> u32 {
        (chunks.start << 16 | chunks.end) as u32
    }

    fn decode(word: u32) -> Range<usize> {
        (word >> 16) as usize..(word & 0xffff) as usize
    }
}
