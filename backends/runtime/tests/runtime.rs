//! The runtime as generated code sees it. Contractions are checked in depth beside their kernels.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::{mem, ptr, slice, thread};

use terrace_runtime::{
    ALIGNMENT, ALL_THREADS, Axis, Requirements, Workspace, allocate, contract_f32, math, parallel_for, reallocate,
};

fn workspace(threads: usize, require: impl FnOnce(&mut Requirements)) -> Workspace {
    let mut requirements = Requirements::default();
    require(&mut requirements);
    Workspace::new(&requirements, threads).unwrap()
}

fn parallel_workspace(threads: usize) -> Workspace {
    workspace(threads, |needs| (needs.parallel_loops, needs.worker_bytes) = (true, 8))
}

fn run_loop<F: Fn(*mut u8, Range<i64>) -> u32 + Sync>(workspace: &mut Workspace, count: i64, body: F) -> u32 {
    unsafe extern "C" fn task<F: Fn(*mut u8, Range<i64>) -> u32>(
        env: *const u8,
        memory: *mut u8,
        _thread: usize,
        begin: i64,
        end: i64,
    ) -> u32 {
        // SAFETY: the environment is the body.
        unsafe { (*env.cast::<F>())(memory, begin..end) }
    }
    // SAFETY: the body is `Sync`, and cannot reach the borrowed workspace.
    unsafe { parallel_for(workspace.context(), task::<F>, ptr::from_ref(&body).cast(), count) }
}

fn assert_runs_each_iteration_once(workspace: &mut Workspace, count: i64) {
    let visits: Vec<_> = (0..count).map(|_| AtomicU32::new(0)).collect();
    let status = run_loop(workspace, count, |_, chunk| {
        let empty = chunk.is_empty();
        chunk.for_each(|index| _ = visits[index as usize].fetch_add(1, Relaxed));
        u32::from(empty)
    });
    assert_eq!(status, 0);
    assert!(visits.iter().all(|visits| visits.load(Relaxed) == 1));
}

#[test]
fn the_arena_is_aligned_and_zeroed() {
    for bytes in [0, 1, 1000, 1 << 20] {
        let mut workspace = workspace(4, |needs| needs.arena_bytes = bytes);
        assert_eq!(workspace.total_bytes(), bytes);
        assert!(!workspace.arena().is_null() && workspace.arena().addr().is_multiple_of(ALIGNMENT));
        // SAFETY: the arena has this many bytes.
        assert!(unsafe { slice::from_raw_parts(workspace.arena(), bytes) }.iter().all(|&byte| byte == 0));
    }
}

#[test]
fn absurd_requirements_are_errors() {
    for size in [usize::MAX, isize::MAX as usize - 4096] {
        let mut requirements = [(); 3].map(|()| Requirements::default());
        requirements[0].arena_bytes = size;
        requirements[1].worker_bytes = size;
        requirements[2].allocation_sites = size;
        for requirements in &requirements {
            assert!(Workspace::new(requirements, 1).unwrap_err().bytes() >= size);
        }
    }
}

#[test]
fn sites_keep_their_blocks_until_outgrown() {
    let mut workspace = workspace(1, |needs| needs.allocation_sites = 2);
    // SAFETY: the context is fresh.
    let mut block = |site, bytes| unsafe { allocate(workspace.context(), site, bytes) };
    assert!(!block(0, 0).is_null());
    let first = block(0, 100);
    assert!(!first.is_null() && first.addr().is_multiple_of(ALIGNMENT));
    assert_ne!(block(1, 100), first);
    assert_eq!([block(0, 0), block(0, 40), block(0, 100)], [first; 3]);

    assert!(block(0, usize::MAX).is_null());
    assert!(block(0, isize::MAX as usize - 4096).is_null());
    assert!(block(2, 1).is_null());
    assert!(!block(0, 5000).is_null());
    assert_eq!(workspace.total_bytes(), 5100);
}

#[test]
fn a_block_that_grows_keeps_its_contents() {
    let mut workspace = workspace(1, |needs| needs.allocation_sites = 1);
    let contents = [1, 2, 3, 4];
    // SAFETY: the context is fresh, and each source is `contents` or the block that was last returned.
    unsafe {
        let first = reallocate(workspace.context(), 0, 100, contents.as_ptr(), 4);
        assert_eq!(reallocate(workspace.context(), 0, 50, first, 4), first);
        assert!(reallocate(workspace.context(), 0, usize::MAX, first, 4).is_null());
        let larger = reallocate(workspace.context(), 0, 5000, first, 4);
        assert_eq!(std::slice::from_raw_parts(larger, 4), contents);
    }
    assert_eq!(workspace.total_bytes(), 5000);
}

#[test]
fn a_loop_runs_each_iteration_once() {
    for threads in [0, 1, 2, 3, 16] {
        let mut workspace = parallel_workspace(threads);
        for count in [-1, 0, 1, 2, 7, 100, 1001] {
            assert_runs_each_iteration_once(&mut workspace, count);
        }
    }
}

#[test]
fn chunks_of_the_longest_loop_do_not_overflow() {
    let chunks = Mutex::new(Vec::new());
    run_loop(&mut parallel_workspace(3), i64::MAX, |_, chunk| {
        chunks.lock().unwrap().push(chunk);
        0
    });
    let mut chunks = chunks.into_inner().unwrap();
    chunks.sort_by_key(|chunk| chunk.start);
    assert_eq!(chunks.iter().try_fold(0, |end, chunk| (chunk.start == end).then_some(chunk.end)), Some(i64::MAX));
}

#[test]
fn the_lowest_failure_wins() {
    let mut workspace = parallel_workspace(4);
    for first in 1..300 {
        let status = run_loop(&mut workspace, 300, |_, mut chunk| {
            thread::yield_now();
            chunk.find(|&index| index >= first).map_or(0, |index| 1000 - index as u32)
        });
        assert_eq!(status, 1000 - first as u32);
    }
}

#[test]
fn workers_take_part_each_with_its_own_memory() {
    let mut workspace = parallel_workspace(3);
    loop {
        let memories = Mutex::new(HashSet::new());
        run_loop(&mut workspace, 24, |memory, _| {
            memories.lock().unwrap().insert((memory.addr(), thread::current().id()));
            thread::yield_now();
            0
        });
        let pairs = memories.into_inner().unwrap();
        let owners: HashMap<_, _> = pairs.iter().copied().collect();
        assert_eq!(owners.len(), pairs.len(), "two threads had the same memory");
        assert!(owners.len() <= 3 && owners.keys().all(|address| address.is_multiple_of(ALIGNMENT)));
        // The pool may have been busy, or its workers slow to wake.
        if owners.len() > 1 {
            break;
        }
    }
}

#[test]
fn several_threads_call_at_once() {
    thread::scope(|scope| {
        for threads in 2..6 {
            let mut workspace = parallel_workspace(threads);
            scope
                .spawn(move || (0..2000).for_each(|round| assert_runs_each_iteration_once(&mut workspace, round % 50)));
        }
    });
}

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system allocator does the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises, passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises, passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_call_allocates_nothing() {
    let mut workspace = workspace(2, |needs| (needs.parallel_loops, needs.contractions) = (true, true));
    let (ones, mut out) = (vec![1.0; 80 * 80], vec![0.0; 80 * 80]);
    let axes = [(80, 0, 80), (0, 1, 1), (1, 80, 0)].map(|(lhs, rhs, out)| Axis { size: 80, lhs, rhs, out });

    let before = ALLOCATIONS.get();
    assert_eq!(run_loop(&mut workspace, 100, |_, _| 7), 7);
    // SAFETY: the axes stay inside the matrices.
    unsafe {
        contract_f32(workspace.context(), ALL_THREADS, ones.as_ptr(), ones.as_ptr(), out.as_mut_ptr(), axes.as_ptr(), 3)
    };
    assert_eq!(ALLOCATIONS.get(), before);
    assert!(out.iter().all(|&sum| sum == 80.0));
}

#[test]
fn maths_functions_are_found_by_their_c_names() {
    let names = "exp expm1 log log1p tanh sin cos tan erf erfc cbrt pow atan2 fmod fma floor ceil trunc roundeven";
    for name in names.split(' ') {
        assert!(math::lookup(name).is_some() && math::lookup(&format!("{name}f")).is_some(), "{name}");
    }
    assert_eq!(math::lookup("sinl"), None);

    // SAFETY: these are the functions' signatures.
    let (roundeven, powf) = unsafe {
        (
            mem::transmute::<*const u8, extern "C" fn(f64) -> f64>(math::lookup("roundeven").unwrap()),
            mem::transmute::<*const u8, extern "C" fn(f32, f32) -> f32>(math::lookup("powf").unwrap()),
        )
    };
    assert_eq!([0.5, 1.5, 2.5, -3.5].map(|x| roundeven(x)), [0.0, 2.0, 2.0, -4.0]);
    assert_eq!(powf(2.0, 3.0), 8.0);
}

#[test]
fn erfcf_is_right_where_single_precision_loses_the_most() {
    assert_eq!(math::erfcf(1.332_548_7), 0.059_496_228);
}
