//! Keeps values in memory while they wait for a distant use, if a function has many such values.
//!
//! The register allocator lists the live values of every block, so its cost is the product of the two. The gradient of
//! long straight-line code has a residual and a branch or check for each step, which makes that quadratic. Such values
//! would be spilled anyway, as would those that live through many calls, so nothing is lost by doing it here:
//!
//! ```text
//! v1 = fmul v0, v0                  v1 = fmul v0, v0
//!                                   store v1, arena+8
//! ... many blocks ...        =>     ... many blocks ...
//!                                   v3 = load arena+8
//! v2 = fadd v1, v0                  v2 = fadd v3, v0
//! ```
//!
//! A load stays outside the short loops around its use. The slots lie in the arena, since they might not fit on a stack.
//! It relies on the emitter's layout: a definition precedes its uses, and a loop follows the block that enters it.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, MemFlagsData, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// A use is distant if its value must live through more blocks and calls than this. A guard on the register allocator's
/// work, which is blocks times live values.
const MAX_SPAN: usize = 32;

/// With no more values than this that have distant uses, a function is left as it is. An estimate of where that work
/// starts to show.
const MAX_LONG_LIVED: usize = 256;

const SLOT_ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// Spills to the arena at the parameter `arena`, of which `used` bytes are taken. Returns how many are taken then.
pub(crate) fn spill_long_lived(function: &mut Function, arena: Value, used: usize) -> usize {
    let distant = distant_uses(function);
    let long_lived: FxHashSet<_> = distant.iter().map(|usage| usage.value).collect();
    if long_lived.len() <= MAX_LONG_LIVED {
        return used;
    }
    let mut slots = Slots { arena, end: used, offsets: FxHashMap::default() };
    let mut reloads = FxHashMap::default();
    for DistantUse { value, user, reload_before } in distant {
        let reloaded =
            *reloads.entry((value, reload_before)).or_insert_with(|| slots.reload(function, value, reload_before));
        function.dfg.map_inst_values(user, |operand| if operand == value { reloaded } else { operand });
    }
    slots.end
}

struct DistantUse {
    value: Value,
    user: Inst,
    reload_before: Inst,
}

/// Where a block lies among the loops.
#[derive(Clone, Copy, Default)]
struct Place {
    /// The position of the last loop longer than `MAX_SPAN` that starts here or earlier.
    last_long_loop: usize,
    /// The jump into the outermost shorter loop around it.
    short_loop_entry: Option<Inst>,
}

/// For each block and instruction, how many blocks and calls come before it.
#[derive(Default)]
struct Positions {
    blocks: SecondaryMap<Block, usize>,
    instructions: SecondaryMap<Inst, usize>,
}

impl Positions {
    fn of(function: &Function) -> Self {
        let mut positions = Self::default();
        let mut next = 0;
        for block in function.layout.blocks() {
            positions.blocks[block] = next;
            for instruction in function.layout.block_insts(block) {
                positions.instructions[instruction] = next;
                next += usize::from(function.dfg.insts[instruction].opcode().is_call());
            }
            next += 1;
        }
        positions
    }
}

fn distant_uses(function: &Function) -> Vec<DistantUse> {
    let positions = Positions::of(function);
    let places = places(function, &positions);
    let mut distant = Vec::new();
    for block in function.layout.blocks() {
        let Place { last_long_loop, short_loop_entry } = places[block];
        for user in function.layout.block_insts(block) {
            for value in function.dfg.inst_values(user) {
                let defined_at = match function.dfg.value_def(value) {
                    // The function's own parameters are few, and one of them leads to the slots.
                    ValueDef::Param(home, _) if Some(home) == function.layout.entry_block() => continue,
                    ValueDef::Param(home, _) => positions.blocks[home],
                    definition => positions.instructions[definition.unwrap_inst()],
                };
                // A value that a loop uses lives through all of the loop.
                if positions.instructions[user] > defined_at + MAX_SPAN || last_long_loop > defined_at {
                    distant.push(DistantUse { value, user, reload_before: short_loop_entry.unwrap_or(user) });
                }
            }
        }
    }
    distant
}

fn places(function: &Function, positions: &Positions) -> SecondaryMap<Block, Place> {
    let layout = &function.layout;
    // For the first block of each loop, the position of the last jump back to it.
    let mut loop_ends = SecondaryMap::<Block, Option<usize>>::new();
    for block in layout.blocks() {
        for head in function.block_successors(block) {
            if positions.blocks[head] <= positions.blocks[block] {
                loop_ends[head] = layout.last_inst(block).map(|jump| positions.instructions[jump]);
            }
        }
    }

    let mut places = SecondaryMap::new();
    let mut last_long_loop = 0;
    let mut short_loop: Option<(usize, Inst)> = None;
    for block in layout.blocks() {
        let position = positions.blocks[block];
        short_loop.take_if(|(end, _)| *end < position);
        match loop_ends[block] {
            Some(end) if end - position >= MAX_SPAN => last_long_loop = position,
            Some(end) if short_loop.is_none() => {
                let entry = layout.prev_block(block).and_then(|before| layout.last_inst(before));
                short_loop = entry.map(|entry| (end, entry));
            }
            _ => {}
        }
        places[block] = Place { last_long_loop, short_loop_entry: short_loop.map(|(_, entry)| entry) };
    }
    places
}

/// The place in the arena of each value that has been spilled.
struct Slots {
    arena: Value,
    end: usize,
    offsets: FxHashMap<Value, usize>,
}

impl Slots {
    fn reload(&mut self, function: &mut Function, value: Value, before: Inst) -> Value {
        let offset = self.offsets.get(&value).copied().unwrap_or_else(|| self.spill(function, value));
        let ty = function.dfg.value_type(value);
        let mut cursor = FuncCursor::new(function).at_inst(before);
        let (address, offset) = self.address(&mut cursor, offset);
        cursor.ins().load(ty, SLOT_ACCESS, address, offset)
    }

    /// Stores a value in a new slot as soon as it is defined, and returns the slot's offset.
    fn spill(&mut self, function: &mut Function, value: Value) -> usize {
        let bytes = function.dfg.value_type(value).bytes() as usize;
        let slot = self.end.next_multiple_of(bytes);
        self.end = slot + bytes;
        self.offsets.insert(value, slot);
        let mut cursor = match function.dfg.value_def(value) {
            ValueDef::Param(block, _) => FuncCursor::new(function).at_first_insertion_point(block),
            definition => FuncCursor::new(function).after_inst(definition.unwrap_inst()),
        };
        let (address, offset) = self.address(&mut cursor, slot);
        cursor.ins().store(SLOT_ACCESS, value, address, offset);
        slot
    }

    fn address(&self, cursor: &mut FuncCursor, slot: usize) -> (Value, i32) {
        match i32::try_from(slot) {
            Ok(offset) => (self.arena, offset),
            Err(_) => (cursor.ins().iadd_imm_s(self.arena, slot as i64), 0),
        }
    }
}
