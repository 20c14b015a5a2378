//! The memory and threads that one call of a compiled program uses.

use std::{mem, ptr};

use serde::{Deserialize, Serialize};

use crate::contract::{ByteContractions, Contractions, SCRATCH_BYTES};
use crate::memory::{Block, OutOfMemory};
use crate::team::Members;

/// What a compiled program needs from its [`Workspace`]. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Requirements {
    /// The size of the arena, which the whole call shares.
    pub arena_bytes: usize,
    /// The size of the memory that each thread of a parallel loop has to itself.
    pub worker_bytes: usize,
    /// How many sites call [`allocate`] or [`reallocate`]. They are numbered from zero.
    pub allocation_sites: usize,
    /// Whether the program calls [`parallel_for`](crate::parallel_for), or a routine that shares out its work.
    pub parallel_loops: bool,
    /// Whether the program calls [`contract_f32`](crate::contract_f32) or its kin.
    pub contractions: bool,
}

impl Requirements {
    /// The memory that each thread has to itself: that for parallel loops, and the kernels' packing space.
    pub fn thread_bytes(&self) -> usize {
        self.worker_bytes.saturating_add(if self.contractions { SCRATCH_BYTES } else { 0 })
    }
}

/// Everything that a call needs, acquired ahead of it. Serves any number of calls, one at a time.
#[derive(Debug)]
pub struct Workspace {
    arena: Block,
    context: Context,
}

/// The part of a [`Workspace`] that generated code passes back to the runtime. Opaque.
#[derive(Debug)]
pub struct Context {
    pub(crate) members: Members,
    pub(crate) contractions: Contractions,
    pub(crate) byte_contractions: ByteContractions,
    /// Scratch space for the routines that only learn at run time how much they need.
    pub(crate) spare: Block,
    sites: Vec<Block>,
}

impl Workspace {
    /// Acquires what `requirements` asks for, for calls that use up to `threads` threads, the caller's included.
    ///
    /// Starts the pool threads that are still missing, unless the program has nothing to give them.
    /// Zero threads count as one.
    pub fn new(requirements: &Requirements, threads: usize) -> Result<Self, OutOfMemory> {
        let &Requirements { arena_bytes, worker_bytes, allocation_sites, parallel_loops, contractions } = requirements;
        let arena = Block::zeroed(arena_bytes)?;

        let mut sites = Vec::new();
        let bytes = allocation_sites.saturating_mul(size_of::<Block>());
        sites.try_reserve_exact(allocation_sites).map_err(|_| OutOfMemory { bytes })?;
        sites.resize_with(allocation_sites, Block::default);

        let threads = if parallel_loops || contractions { threads } else { 1 };
        let members = Members::new(threads, worker_bytes, if contractions { SCRATCH_BYTES } else { 0 })?;
        Ok(Self {
            arena,
            context: Context {
                members,
                contractions: Contractions::fastest(),
                byte_contractions: ByteContractions::fastest(),
                spare: Block::default(),
                sites,
            },
        })
    }

    /// The start of the arena, aligned to [`ALIGNMENT`](crate::ALIGNMENT). It is zero at first, and keeps its
    /// contents from call to call.
    pub fn arena(&mut self) -> *mut u8 {
        self.arena.start()
    }

    /// The first argument of the runtime's functions, for one call. Valid until the workspace moves or is
    /// asked for its context again.
    pub fn context(&mut self) -> *mut Context {
        &raw mut self.context
    }

    /// The bytes held now: the arena, each thread's memory, the routines' scratch space and the blocks of the allocation sites.
    pub fn total_bytes(&self) -> usize {
        let blocks = [&self.arena, &self.context.spare].into_iter().chain(&self.context.sites);
        self.context.members.bytes() + blocks.map(Block::len).sum::<usize>()
    }
}

/// Returns at least `bytes` bytes of unspecified contents, aligned to [`ALIGNMENT`](crate::ALIGNMENT), or null
/// if there is no such memory or no such site.
///
/// Each site owns one block, which it replaces only when it is too small. So the result is valid until the
/// site allocates again or the workspace is dropped.
///
/// # Safety
///
/// `context` comes from [`Workspace::context`] and is not otherwise in use: a [`Task`](crate::Task) may not
/// allocate.
pub unsafe extern "C" fn allocate(context: *mut Context, site: usize, bytes: usize) -> *mut u8 {
    // SAFETY: the caller has the context to itself.
    let sites = unsafe { &mut (*context).sites };
    let Some(block) = sites.get_mut(site) else { return ptr::null_mut() };
    block.reserve(bytes).unwrap_or(ptr::null_mut())
}

/// As [`allocate`], but the result starts with the `kept` bytes at `source`, which may lie in the site's own block.
/// After a failure that block is as it was.
///
/// # Safety
///
/// As for [`allocate`]. `source` is valid for reading `kept` bytes, and those are at most `bytes`.
pub unsafe extern "C" fn reallocate(
    context: *mut Context,
    site: usize,
    bytes: usize,
    source: *const u8,
    kept: usize,
) -> *mut u8 {
    // SAFETY: the caller has the context to itself.
    let sites = unsafe { &mut (*context).sites };
    let Some(block) = sites.get_mut(site) else { return ptr::null_mut() };
    let mut outgrown = None;
    if block.len() < bytes {
        let Ok(larger) = Block::zeroed(bytes) else { return ptr::null_mut() };
        outgrown = Some(mem::replace(block, larger));
    }
    if !ptr::eq(source, block.start()) {
        // SAFETY: the block has room for `kept` bytes, and the one that it replaces is not yet freed.
        unsafe { ptr::copy(source, block.start(), kept) };
    }
    drop(outgrown);
    block.start()
}
