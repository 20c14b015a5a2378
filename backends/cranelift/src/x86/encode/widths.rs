//! Finds how many bytes each of the register allocator's moves must copy.
//!
//! The allocator does not say which value it moves, and floats share their registers with the widest vectors. So this
//! follows what each register and slot holds. A place that is live at the start of a block holds the same type from every
//! predecessor, so the state after the first predecessor serves.

use cranelift_codegen::entity::SecondaryMap;
use regalloc2::{Allocation, Edit, Output, PReg, RegClass};
use rustc_hash::FxHashMap;

use crate::emit::Block;
use crate::x86::function::{Function, VECTOR, XMM};

pub(super) struct Widths {
    /// For each of the allocator's edits.
    pub(super) moves: Vec<u8>,
    /// The most bytes that each spill slot holds.
    pub(super) slots: Vec<u8>,
}

/// The registers and slots that hold more than the narrowest vector.
type State = FxHashMap<Allocation, u8>;

impl Widths {
    pub(super) fn of(function: &Function, allocation: &Output) -> Self {
        let mut widths = Self { moves: Vec::new(), slots: vec![0; allocation.num_spillslots] };
        let mut entries = SecondaryMap::<Block, Option<State>>::new();
        let mut edits = allocation.edits.iter().peekable();
        let mut number = 0;
        for &block in &function.order {
            let mut state = entries[block].take().unwrap_or_default();
            let block = &function.blocks[block];
            for inst in block.insts.iter().map(Some).chain([None]) {
                let here = regalloc2::Inst::new(number);
                while let Some((_, edit)) = edits.next_if(|(point, _)| *point <= regalloc2::ProgPoint::before(here)) {
                    widths.follow(edit, &mut state);
                }
                let mut places = allocation.inst_allocs(here).iter();
                for operand in inst.into_iter().flat_map(|inst| &inst.operands) {
                    if let Some((value, &place)) = operand.written().and_then(|value| Some((value, places.next()?))) {
                        hold(&mut state, place, function.values[value].bytes);
                    }
                    places.by_ref().take(operand.reads().count()).for_each(drop);
                }
                number += 1;
            }
            for &successor in block.exit.successors() {
                entries[successor].get_or_insert_with(|| state.clone());
            }
        }
        widths
    }

    fn follow(&mut self, &Edit::Move { from, to }: &Edit, state: &mut State) {
        let bytes = match bank_of(from, to) {
            VECTOR => state.get(&from).copied().unwrap_or(XMM as u8),
            _ => 8,
        };
        hold(state, to, bytes);
        self.moves.push(bytes);
        if let Some(slot) = to.as_stack() {
            self.slots[slot.index()] = self.slots[slot.index()].max(bytes);
        }
    }
}

fn hold(state: &mut State, place: Allocation, bytes: u8) {
    if usize::from(bytes) > XMM {
        state.insert(place, bytes);
    } else {
        state.remove(&place);
    }
}

/// The kind of register that a move works on.
pub(super) fn bank_of(from: Allocation, to: Allocation) -> RegClass {
    from.as_reg().or(to.as_reg()).map(PReg::class).expect("no move is from one slot to another")
}
