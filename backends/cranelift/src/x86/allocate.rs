//! Presents a function to regalloc2.

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use regalloc2::{Ctx, InstRange, MachineEnv, Output, PReg, PRegSet, RegAllocError, RegClass, RegallocOptions, VReg};
use smallvec::SmallVec;

use super::Isa;
use super::function::{CALLEE_SAVED, CALLER_SAVED, Exit, Function, GENERAL, Kind, MASK, Operand, RAX, VECTOR};
use crate::emit::Value;

/// The allocator numbers the instructions along the function's order, and counts each block's exit as one. The
/// allocations of an instruction come in the order of its operands: what each writes, and then what it reads.
pub(super) fn run<'c>(function: &Function, isa: Isa, context: &'c mut Ctx) -> Result<&'c Output, RegAllocError> {
    let options = RegallocOptions { validate_ssa: cfg!(debug_assertions), ..RegallocOptions::default() };
    regalloc2::run_with_ctx(&View::of(function, isa), &environment(isa), &options, context)
}

fn set_of(bank: RegClass, numbers: impl IntoIterator<Item = usize>) -> PRegSet {
    numbers.into_iter().map(|number| PReg::new(number, bank)).collect()
}

/// `k0` cannot mask an instruction.
pub(super) fn mask_registers(isa: Isa) -> std::ops::Range<usize> {
    1..isa.pick(1, 8)
}

fn environment(isa: Isa) -> MachineEnv {
    // The upper vector registers take longer instructions.
    MachineEnv {
        preferred_regs_by_class: [
            set_of(GENERAL, CALLER_SAVED),
            set_of(VECTOR, 0..16),
            set_of(MASK, mask_registers(isa)),
        ],
        non_preferred_regs_by_class: [
            set_of(GENERAL, CALLEE_SAVED),
            set_of(VECTOR, 16..isa.vector_registers()),
            PRegSet::empty(),
        ],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

#[derive(Default)]
struct View {
    values: usize,
    blocks: Vec<BlockView>,
    insts: Vec<InstView>,
    operands: Vec<regalloc2::Operand>,
    clobbered_by_calls: PRegSet,
}

#[derive(Default)]
struct BlockView {
    insts: std::ops::Range<usize>,
    parameters: SmallVec<[VReg; 4]>,
    arguments: SmallVec<[VReg; 4]>,
    predecessors: SmallVec<[regalloc2::Block; 2]>,
    successors: SmallVec<[regalloc2::Block; 2]>,
    is_cold: bool,
}

struct InstView {
    operands: std::ops::Range<usize>,
    role: Role,
}

#[derive(PartialEq)]
enum Role {
    Plain,
    Call,
    Branch,
    Return,
}

impl View {
    fn of(function: &Function, isa: Isa) -> Self {
        let mut view = Self { values: function.values.len(), ..Self::default() };
        view.clobbered_by_calls = set_of(GENERAL, CALLER_SAVED);
        view.clobbered_by_calls.union_from(set_of(VECTOR, 0..isa.vector_registers()));
        view.clobbered_by_calls.union_from(set_of(MASK, mask_registers(isa)));
        view.blocks.resize_with(function.order.len(), BlockView::default);

        let virtual_register = |value: Value| VReg::new(value.index(), function.values[value].bank);
        let mut numbers = SecondaryMap::new();
        function.order.iter().enumerate().for_each(|(number, &block)| numbers[block] = number);
        for (number, &block) in function.order.iter().enumerate() {
            let (block, first) = (&function.blocks[block], view.insts.len());
            for inst in &block.insts {
                let role = if inst.kind == Kind::Call { Role::Call } else { Role::Plain };
                view.push(role, &inst.operands, virtual_register);
            }
            match block.exit {
                Exit::Return(status) => view.push(Role::Return, &[Operand::ReadFixed(status, RAX)], virtual_register),
                _ => view.push(Role::Branch, &[], virtual_register),
            }
            for &successor in block.exit.successors() {
                view.blocks[numbers[successor]].predecessors.push(regalloc2::Block::new(number));
                view.blocks[number].successors.push(regalloc2::Block::new(numbers[successor]));
            }
            let own = &mut view.blocks[number];
            own.insts = first..view.insts.len();
            own.parameters = block.parameters.iter().copied().map(virtual_register).collect();
            own.arguments = block.exit.values().iter().copied().map(virtual_register).collect();
            own.is_cold = block.is_cold;
        }
        view
    }

    fn push(&mut self, role: Role, operands: &[Operand], register: impl Fn(Value) -> VReg) {
        use regalloc2::Operand as Constraint;
        let first = self.operands.len();
        for &operand in operands {
            match operand {
                Operand::Write(value, _) => self.operands.push(Constraint::reg_def(register(value))),
                Operand::WriteFixed(value, fixed) => {
                    self.operands.push(Constraint::reg_fixed_def(register(value), fixed))
                }
                Operand::ReadFixed(value, fixed) => {
                    self.operands.push(Constraint::reg_fixed_use(register(value), fixed))
                }
                Operand::Source(value, _) => self.operands.push(Constraint::any_use(register(value))),
                Operand::Update(result, value, _) => {
                    let input = self.operands.len() - first + 1;
                    self.operands.push(Constraint::reg_reuse_def(register(result), input));
                    self.operands.push(Constraint::reg_use(register(value)));
                }
                _ => self.operands.extend(operand.reads().map(|value| Constraint::reg_use(register(value)))),
            }
        }
        self.insts.push(InstView { operands: first..self.operands.len(), role });
    }
}

impl regalloc2::Function for View {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn num_vregs(&self) -> usize {
        self.values
    }

    fn entry_block(&self) -> regalloc2::Block {
        regalloc2::Block::new(0)
    }

    fn block_insns(&self, block: regalloc2::Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(regalloc2::Inst::new(insts.start), regalloc2::Inst::new(insts.end))
    }

    fn block_succs(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: regalloc2::Block) -> &[regalloc2::Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: regalloc2::Block) -> &[VReg] {
        &self.blocks[block.index()].parameters
    }

    fn branch_blockparams(&self, block: regalloc2::Block, _: regalloc2::Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn is_block_cold(&self, block: regalloc2::Block) -> bool {
        self.blocks[block.index()].is_cold
    }

    fn is_ret(&self, inst: regalloc2::Inst) -> bool {
        self.insts[inst.index()].role == Role::Return
    }

    fn is_branch(&self, inst: regalloc2::Inst) -> bool {
        self.insts[inst.index()].role == Role::Branch
    }

    fn inst_operands(&self, inst: regalloc2::Inst) -> &[regalloc2::Operand] {
        &self.operands[self.insts[inst.index()].operands.clone()]
    }

    /// A register that takes a result must not be listed.
    fn inst_clobbers(&self, inst: regalloc2::Inst) -> PRegSet {
        if self.insts[inst.index()].role != Role::Call {
            return PRegSet::empty();
        }
        let mut clobbered = self.clobbered_by_calls;
        for operand in self.inst_operands(inst).iter().filter(|operand| operand.kind() == regalloc2::OperandKind::Def) {
            if let regalloc2::OperandConstraint::FixedReg(result) = operand.constraint() {
                clobbered.remove(result);
            }
        }
        clobbered
    }

    /// `encode` gives each slot the bytes that it needs.
    fn spillslot_size(&self, _: RegClass) -> usize {
        1
    }
}
