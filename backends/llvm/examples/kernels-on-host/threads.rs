//! Runs the threads of a grid as coroutines, and gives them the instructions through which they meet.
//!
//! The instructions follow the PTX manual. Nothing here looks for races or divergence: the GPU simulator does that.

use std::cell::{Cell, RefCell};
use std::ptr;

use corosensei::{Coroutine, Yielder};
use terrace_core::{Element, Scalar};

const WARP: usize = 32;

/// What a thread waits for.
#[derive(Clone, Copy, PartialEq)]
enum Wait {
    Warp,
    Block,
    NextBlock,
}

#[derive(Clone, Copy)]
struct Thread {
    block: u32,
    number: usize,
    yielder: *const Yielder<(), Wait>,
}

/// The registers that a thread shows to its warp.
type Offer = [u32; 6];

thread_local! {
    static RUNNING: Cell<Thread> = const { Cell::new(Thread { block: 0, number: 0, yielder: ptr::null() }) };
    static OFFERS: RefCell<[Offer; WARP]> = RefCell::default();
}

/// The functions that `shims.ll` declares.
pub(crate) fn shims() -> [(&'static str, *const ()); 7] {
    [
        ("shim.read.ptx.sreg.tid.x", thread_index as _),
        ("shim.read.ptx.sreg.ctaid.x", block_index as _),
        ("shim.barrier.cta.sync.aligned.all", barrier as _),
        ("shim.shfl.sync.bfly.i32", shuffle as _),
        ("shim.ldmatrix.pair", matrix_pair as _),
        ("shim.ballot", ballot as _),
        ("shim.mma.sum", mma_sum as _),
    ]
}

/// Runs the blocks in turn. In each, a warp at a time goes on to the next barrier.
pub(crate) fn run_grid(blocks: u32, threads: usize, kernel: impl Fn() + Copy + 'static) {
    let start = |number| {
        Coroutine::new(move |yielder, ()| {
            for block in 0.. {
                RUNNING.set(Thread { block, number, yielder });
                kernel();
                wait(Wait::NextBlock);
            }
        })
    };
    let mut coroutines: Vec<_> = (0..threads).map(start).collect();
    for _ in 0..blocks {
        let mut waits = vec![Wait::Block; threads];
        while waits.contains(&Wait::Block) {
            for (lanes, waits) in coroutines.chunks_mut(WARP).zip(waits.chunks_mut(WARP)) {
                let mut over = Wait::Block;
                while waits.contains(&over) {
                    for (lane, wait) in lanes.iter_mut().zip(&mut *waits).filter(|(_, wait)| **wait == over) {
                        *wait = lane.resume(()).as_yield().expect("a thread always waits for another block");
                    }
                    over = Wait::Warp;
                }
            }
        }
    }
}

fn wait(until: Wait) {
    let thread = RUNNING.get();
    // SAFETY: only a coroutine gets here, and its yielder lives as long as it does.
    unsafe { &*thread.yielder }.suspend(until);
    RUNNING.set(thread);
}

/// Offers registers, and once the whole warp has, reads what the thread in this lane needs of them.
fn exchange<T>(offer: Offer, read: impl FnOnce(usize, &[Offer; WARP]) -> T) -> T {
    let lane = RUNNING.get().number % WARP;
    OFFERS.with_borrow_mut(|offers| offers[lane] = offer);
    wait(Wait::Warp);
    let result = OFFERS.with_borrow(|offers| read(lane, offers));
    wait(Wait::Warp);
    result
}

extern "C" fn thread_index() -> u32 {
    RUNNING.get().number as u32
}

extern "C" fn block_index() -> u32 {
    RUNNING.get().block
}

extern "C" fn barrier(_: u32) {
    wait(Wait::Block);
}

/// `shfl.sync.bfly`. A thread keeps its own value if the lane that it asks for lies beyond the clamp.
extern "C" fn shuffle(members: u32, value: u32, mask: u32, control: u32) -> u32 {
    assert_eq!(members, u32::MAX, "the whole warp takes part");
    let (clamp, segment) = (control as usize % WARP, (control as usize >> 8) % WARP);
    exchange([value; 6], |lane, offers| {
        let (source, last) = (lane ^ (mask as usize % WARP), lane & segment | clamp & !segment);
        offers[if source <= last { source } else { lane }][0]
    })
}

/// What `ldmatrix.m8n8.x4` gives of one matrix, whose rows eight threads point to.
extern "C" fn matrix_pair(row: *const [u32; 4], is_transposed: bool, matrix: u32) -> u32 {
    // SAFETY: the instruction takes the address of 16 aligned bytes of shared memory.
    let [r0, r1, r2, r3] = unsafe { *row };
    exchange([r0, r1, r2, r3, 0, 0], |lane, offers| {
        let rows = &offers[8 * matrix as usize..];
        let element = |row: usize, column: usize| rows[row][column / 2] >> (column % 2 * 16) & 0xFFFF;
        let (group, pair) = (lane / 4, lane % 4);
        if is_transposed { element(2 * pair, group) | element(2 * pair + 1, group) << 16 } else { rows[group][pair] }
    })
}

/// `vote.sync.ballot`, for a vote that is 0 or 1.
extern "C" fn ballot(members: u32, vote: u32) -> u32 {
    assert_eq!(members, u32::MAX, "the whole warp takes part");
    exchange([vote; 6], |_, offers| offers.iter().zip(0..).map(|(offer, lane)| offer[0] << lane).sum())
}

/// The result `d[i]` of `mma.m16n8k16`, from the registers of A and of B, and `c[i]`.
#[allow(clippy::too_many_arguments, reason = "they are the instruction's")]
extern "C" fn mma_sum(is_bf16: u32, i: u32, a0: u32, a1: u32, a2: u32, a3: u32, b0: u32, b1: u32, c: f32) -> f32 {
    let element = if is_bf16 == 0 { Element::F16 } else { Element::BF16 };
    exchange([a0, a1, a2, a3, b0, b1], |lane, offers| {
        let (row, column) = (lane / 4 + i as usize / 2 * 8, lane % 4 * 2 + i as usize % 2);
        let factor = |group: usize, register: usize, k: usize| {
            let pair = offers[group * 4 + k % 8 / 2][register];
            Scalar::from_bits(element, u64::from(pair >> (k % 2 * 16) & 0xFFFF)).to_f64() as f32
        };
        (0..16).fold(c, |sum, k| sum + factor(row % 8, row / 8 + k / 8 * 2, k) * factor(column, 4 + k / 8, k))
    })
}
