//! The stack frame, and the code that builds and leaves it.
//!
//! ```text
//! rsp, aligned to a cache line                                                        rbp
//! | arguments of calls | scratch | spill slots, from the widest | ... | saved registers | the caller's rbp
//! ```

use iced_x86::Mnemonic::{
    Add, And, Call, Cmp, Jb, Kmovq, Lea, Mov, Pop, Push, Ret, Sub, Test, Vmovsd, Vmovss, Vmovups, Vzeroupper,
};
use iced_x86::Register::{self, EAX, RBP, RBX, RSP, XMM0};
use regalloc2::{Edit, Output, PReg, SpillSlot};

use super::assembler::{Argument, Assembler, named};
use crate::x86::allocate::mask_registers;
use crate::x86::function::{CALLEE_SAVED, CALLER_SAVED, Function, GENERAL, MASK, VECTOR, shield};

const ALIGNMENT: usize = 64;
const PAGE: usize = 4096;

pub(super) struct Frame {
    pub(super) scratch: i32,
    slots: Vec<i32>,
    bytes: usize,
    saved: Vec<Register>,
}

impl Frame {
    pub(super) fn new(function: &Function, allocation: &Output, slot_bytes: &[u8]) -> Self {
        let scratch = function.argument_bytes.next_multiple_of(ALIGNMENT);
        let mut end = scratch + function.scratch_bytes.next_multiple_of(ALIGNMENT);
        let mut by_width: Vec<_> = (0..slot_bytes.len()).collect();
        by_width.sort_by_key(|&slot| std::cmp::Reverse(slot_bytes[slot]));
        let mut slots = vec![0; slot_bytes.len()];
        for slot in by_width {
            slots[slot] = end as i32;
            end += usize::from(slot_bytes[slot]);
        }

        let moved_to = allocation.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let used: regalloc2::PRegSet =
            allocation.allocs.iter().chain(moved_to).filter_map(|place| place.as_reg()).collect();
        let saved = CALLEE_SAVED.map(|number| PReg::new(number, GENERAL)).into_iter().filter(|&it| used.contains(it));
        let saved = saved.map(|register| named(register, 8)).collect();
        Self { scratch: scratch as i32, slots, bytes: end.next_multiple_of(ALIGNMENT), saved }
    }

    pub(super) fn slot(&self, slot: SpillSlot, bytes: usize) -> Argument {
        Argument::at(RSP, self.slots[slot.index()], bytes)
    }

    pub(super) fn enter(&self, code: &mut Assembler) {
        open(code, &self.saved);
        // A large frame must not step over the stack's guard page.
        for _ in 0..self.bytes / PAGE {
            code.put(Sub, &[RSP.into(), Argument::Immediate(PAGE as i64)]);
            code.put(Test, &[Argument::at(RSP, 0, 4), EAX.into()]);
        }
        if !self.bytes.is_multiple_of(PAGE) {
            code.put(Sub, &[RSP.into(), Argument::Immediate((self.bytes % PAGE) as i64)]);
        }
    }

    /// The caller may use SSE, which is slow while the upper halves of the vector registers are in use.
    pub(super) fn leave(&self, code: &mut Assembler) {
        code.put(Vzeroupper, &[]);
        close(code, &self.saved);
    }

    /// Writes the [shield](crate::emit::Calls::call_shielded) for floats of so many bytes.
    pub(super) fn shield(&self, code: &mut Assembler, lane_bytes: usize) {
        let general = CALLER_SAVED.map(|number| named(PReg::new(number, GENERAL), 8));
        let saved = [&general[..], &[RBX]].concat();
        open(code, &saved);
        let width = code.isa.vector_bytes();
        let vectors = (0..code.isa.vector_registers()).map(|number| (Vmovups, PReg::new(number, VECTOR), width));
        let masks = mask_registers(code.isa).map(|number| (Kmovq, PReg::new(number, MASK), 8));
        let place = |(position, (mnemonic, register, bytes))| {
            (mnemonic, named(register, bytes).into(), Argument::at(RSP, (position * width) as i32, bytes))
        };
        let kept: Vec<(_, Argument, _)> = vectors.chain(masks).enumerate().map(place).collect();
        code.put(Sub, &[RSP.into(), Argument::Immediate((kept.len() * width) as i64)]);
        kept.iter().for_each(|&(mnemonic, register, memory)| code.put(mnemonic, &[memory, register]));
        code.put(Vzeroupper, &[]);

        // Above `rbp` lie the caller's `rbp` and the return address. `rbx` counts the bytes that are done.
        let scratch = 16 + self.scratch;
        let lane = Argument::Memory(RBP, (RBX, 1), scratch + shield::LANES, lane_bytes as u8);
        let move_lane = if lane_bytes == 4 { Vmovss } else { Vmovsd };
        code.put(Mov, &[RBX.into(), Argument::Immediate(0)]);
        let next_lane = code.bytes.len();
        code.put(move_lane, &[XMM0.into(), lane]);
        code.put(Call, &[Argument::at(RBP, scratch + shield::CALLEE, 8)]);
        code.put(move_lane, &[lane, XMM0.into()]);
        code.put(Add, &[RBX.into(), Argument::Immediate(lane_bytes as i64)]);
        code.put(Cmp, &[RBX.into(), Argument::at(RBP, scratch + shield::LENGTH, 8)]);
        code.put(Jb, &[Argument::Target(next_lane)]);

        kept.iter().for_each(|&(mnemonic, register, memory)| code.put(mnemonic, &[register, memory]));
        close(code, &saved);
    }
}

/// Saves some registers, and aligns the stack.
fn open(code: &mut Assembler, saved: &[Register]) {
    code.put(Push, &[RBP.into()]);
    code.put(Mov, &[RBP.into(), RSP.into()]);
    saved.iter().for_each(|&register| code.put(Push, &[register.into()]));
    code.put(And, &[RSP.into(), Argument::Immediate(-(ALIGNMENT as i64))]);
}

/// Undoes [`open`], and returns.
fn close(code: &mut Assembler, saved: &[Register]) {
    code.put(Lea, &[RSP.into(), Argument::at(RBP, -8 * saved.len() as i32, 0)]);
    saved.iter().rev().chain([&RBP]).for_each(|&register| code.put(Pop, &[register.into()]));
    code.put(Ret, &[]);
}
