//! Drops the instructions that nothing needs, folds each load into its only use, and picks the forms of multiply-adds.
//!
//! ```text
//! v1 = vmovups [v0]
//! v3 = vmulps v1, v2      =>     v3 = vmulps v2, [v0]
//! v4 = vsubps v2, v2
//! ```

use cranelift_codegen::entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::function::{Base, BlockData, Exit, Function, Inst, Kind, Operand};
use crate::emit::Value;

pub(super) fn simplify(function: &mut Function) {
    let usage = drop_unused(function);
    let mut depths = SecondaryMap::new();
    let mut position = usage.instructions;
    for &block in &function.order {
        let block = &mut function.blocks[block];
        let written = block.insts.iter().flat_map(|inst| &inst.operands).filter_map(|operand| operand.written());
        written.chain(block.parameters.iter().copied()).for_each(|value| depths[value] = block.depth);
        fold_block(block, &usage, &depths, &mut position);
    }
}

/// How the values are used. Positions count the instructions and exits from the function's end.
#[derive(Default)]
struct Usage {
    counts: SecondaryMap<Value, u32>,
    last: SecondaryMap<Value, usize>,
    instructions: usize,
}

impl Usage {
    fn step_back(&mut self, values: impl IntoIterator<Item = Value>) {
        self.instructions += 1;
        for value in values {
            if self.counts[value] == 0 {
                self.last[value] = self.instructions;
            }
            self.counts[value] += 1;
        }
    }
}

fn drop_unused(function: &mut Function) -> Usage {
    let mut usage = Usage::default();
    for &block in function.order.iter().rev() {
        let BlockData { insts, exit, .. } = &mut function.blocks[block];
        usage.step_back(exit.values().iter().copied());
        let mut needs_flags = matches!(exit, Exit::Branch(..));
        insts.reverse();
        insts.retain(|inst| {
            let is_needed = match inst.kind {
                Kind::Effect | Kind::Call | Kind::Shield(_) | Kind::Parameters => true,
                Kind::SetsFlags => std::mem::take(&mut needs_flags),
                _ => inst.operands.iter().filter_map(|operand| operand.written()).any(|value| usage.counts[value] > 0),
            };
            if is_needed {
                needs_flags |= inst.kind == Kind::ReadsFlags;
                usage.step_back(inst.operands.iter().flat_map(|operand| operand.reads()));
            }
            is_needed
        });
        insts.reverse();
    }
    usage
}

/// The loads of a block that have one use, and would still read the same there.
#[derive(Default)]
struct Loads {
    /// The place in the block of each, and what it reads.
    pending: FxHashMap<Value, (usize, Operand)>,
    folded: Vec<usize>,
}

impl Loads {
    fn fits(&self, value: Value, bytes: u8) -> bool {
        matches!(self.pending.get(&value), Some(&(_, Operand::Memory(_, loaded))) if loaded >= bytes)
    }

    fn fold_into(&mut self, operand: &mut Operand) {
        if let Operand::Source(value, bytes) = *operand
            && self.fits(value, bytes)
            && let Some((place, Operand::Memory(address, _))) = self.pending.remove(&value)
        {
            *operand = Operand::Memory(address, bytes);
            self.folded.push(place);
        }
    }
}

fn fold_block(block: &mut BlockData, usage: &Usage, depths: &SecondaryMap<Value, usize>, position: &mut usize) {
    let mut loads = Loads::default();
    for (place, inst) in block.insts.iter_mut().enumerate() {
        // A value from outside a loop is needed again in its next step.
        let dies = |value: Value| usage.last[value] == *position && depths[value] == block.depth;
        match (inst.kind, &mut inst.operands[..]) {
            (Kind::MultiplyAdd(_), _) => choose_form(inst, &loads, dies),
            (Kind::Commutative, [_, Operand::Read(lhs, _), Operand::Source(rhs, bytes), ..])
                if loads.fits(*lhs, *bytes) && !loads.fits(*rhs, *bytes) =>
            {
                std::mem::swap(lhs, rhs);
            }
            (Kind::Commutative, [Operand::Update(_, lhs, _), Operand::Source(rhs, bytes)])
                if !loads.fits(*rhs, *bytes) && dies(*rhs) && (!dies(*lhs) || loads.fits(*lhs, *bytes)) =>
            {
                std::mem::swap(lhs, rhs);
            }
            _ => {}
        }
        inst.operands.iter_mut().for_each(|operand| loads.fold_into(operand));
        match (inst.kind, &inst.operands[..]) {
            (Kind::Load, &[Operand::Write(value, _), memory]) if usage.counts[value] == 1 => {
                loads.pending.insert(value, (place, memory));
            }
            (Kind::Effect | Kind::Call | Kind::Shield(_), _) => {
                loads
                    .pending
                    .retain(|_, (_, memory)| matches!(memory, Operand::Memory(at, _) if at.base == Base::Pool));
            }
            _ => {}
        }
        *position -= 1;
    }
    *position -= 1;

    loads.folded.sort_unstable();
    let mut places = 0..;
    block.insts.retain(|_| places.next().is_some_and(|place| loads.folded.binary_search(&place).is_err()));
}

/// A multiply-add overwrites one of its three operands, and may take another from memory. It should overwrite one that is
/// not needed again, and the addend if it can, which is the accumulator of a sum.
fn choose_form(inst: &mut Inst, loads: &Loads, dies: impl Fn(Value) -> bool) {
    use Operand::{Read, Source, Update, Write};
    let (Kind::MultiplyAdd(forms), &[Write(result, width), Read(a, _), Read(b, _), Source(c, bytes)]) =
        (inst.kind, &inst.operands[..])
    else {
        unreachable!("a multiply-add has three operands and a result")
    };
    // Each is a form, and then the operand that it overwrites, the one in a register, and the one that may be in memory.
    let [form132, form213, form231] = *forms;
    let choices = [
        (form231, [c, a, b]),
        (form231, [c, b, a]),
        (form213, [a, b, c]),
        (form213, [b, a, c]),
        (form132, [a, c, b]),
        (form132, [b, c, a]),
    ];
    let extra_instructions = |[overwritten, _, source]: [Value; 3]| (!dies(overwritten), !loads.fits(source, bytes));
    let (mnemonic, [overwritten, register, source]) =
        choices.into_iter().min_by_key(|choice| extra_instructions(choice.1)).expect("there are six");
    let operands = [Update(result, overwritten, width), Read(register, width), Source(source, bytes)];
    *inst = Inst { kind: Kind::Pure, mnemonic, operands: operands[..].into() };
}
