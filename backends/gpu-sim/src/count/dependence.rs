//! Whether the counts of a kernel depend on what memory holds.
//!
//! If they do not for any kernel of a program, blocks can be skipped without changing the counts of later launches,
//! although those then read numbers that nothing has computed.

use crate::code::{Instruction, Kernel, Register};

/// Whether a loaded value can decide an address, an assertion, the length of a loop, or a branch around any of those.
pub(crate) fn depends_on_data(kernel: &Kernel) -> bool {
    let mut flow = Flow { is_data: vec![false; kernel.registers], decides: false };
    // A loop carries data back to earlier instructions.
    loop {
        let before = flow.is_data.clone();
        flow.follow(&kernel.code, false);
        if flow.decides || flow.is_data == before {
            return flow.decides;
        }
    }
}

/// Whether a branch has a loop with barriers on one side, and does nothing on the other. That is how a block makes again
/// what has not come out finite, which is too rare to count.
fn is_repair(cases: &[Vec<Instruction>]) -> bool {
    let [otherwise, then] = cases else { return false };
    let is_sweep = |it: &Instruction| matches!(it, Instruction::Loop { body, .. } if has_barrier(body));
    otherwise.iter().all(|it| matches!(it, Instruction::Move { .. }))
        && !otherwise.is_empty()
        && then.iter().any(is_sweep)
}

fn has_barrier(code: &[Instruction]) -> bool {
    code.iter().any(|instruction| match instruction {
        Instruction::Loop { body, .. } => has_barrier(body),
        Instruction::Switch { cases, .. } => cases.iter().any(|case| has_barrier(case)),
        other => matches!(other, Instruction::Barrier(_)),
    })
}

struct Flow {
    /// For each register, whether it may hold something that comes from a load.
    is_data: Vec<bool>,
    decides: bool,
}

impl Flow {
    /// `is_chosen` says that data decides whether this code runs.
    fn follow(&mut self, code: &[Instruction], is_chosen: bool) {
        for instruction in code {
            match instruction {
                Instruction::Compute { operands, target, .. } => self.derive(*target, operands.iter().copied()),
                Instruction::Sum { terms, target, .. } => self.derive(*target, terms.iter().map(|term| term.0)),
                Instruction::Shuffle { source, target, .. } | Instruction::Ballot { source, target, .. } => {
                    self.derive(*target, [*source])
                }
                // Several moves may have one target.
                Instruction::Move { source, target } => {
                    self.is_data[*target as usize] |= is_chosen || self.holds_data(*source);
                }
                Instruction::Load(access) | Instruction::Store(access) | Instruction::Atomic(access, _) => {
                    self.decides |= is_chosen || self.holds_data(access.window) || self.holds_data(access.offset);
                    if matches!(instruction, Instruction::Load(_)) {
                        self.fill(&access.lanes);
                    }
                }
                Instruction::Mma(mma) => self.fill(&mma.targets),
                Instruction::Deal { targets, .. } => self.fill(targets),
                Instruction::Switch { position, cases } => {
                    let is_chosen = is_chosen || (self.holds_data(*position) && !is_repair(cases));
                    cases.iter().for_each(|case| self.follow(case, is_chosen));
                }
                Instruction::Loop { test, condition, body } => {
                    self.follow(test, is_chosen);
                    self.decides |= is_chosen || self.holds_data(*condition);
                    self.follow(body, is_chosen);
                }
                Instruction::Assert { condition, .. } => self.decides |= is_chosen || self.holds_data(*condition),
                Instruction::Allocate(_) | Instruction::Barrier(_) => {}
            }
        }
    }

    fn holds_data(&self, register: Register) -> bool {
        self.is_data[register as usize]
    }

    fn derive(&mut self, target: Register, sources: impl IntoIterator<Item = Register>) {
        self.is_data[target as usize] = sources.into_iter().any(|source| self.holds_data(source));
    }

    fn fill(&mut self, registers: &[Register]) {
        registers.iter().for_each(|&register| self.is_data[register as usize] = true);
    }
}
