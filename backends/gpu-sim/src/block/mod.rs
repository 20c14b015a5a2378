//! Runs the threads of a block in lockstep: each instruction once, for the threads that have come to it.

mod access;
mod warp;

use std::borrow::Cow;
use std::cell::Cell;

use terrace_core::text::SymbolName;
use terrace_core::{Diagnostic, Result, ensure};
use terrace_native::Launch;

use self::access::Windows;
use crate::arithmetic::Row;
use crate::code::{Instruction, Kernel, Register, Site};
use crate::count::Tally;
use crate::memory::{Clock, Memory};

/// The index of a thread in its block. Lists of them are in order.
type Thread = u16;

/// Runs every block of a launch, or those up to the first in which an assertion fails.
pub(crate) fn run_grid(
    kernel: &Kernel,
    launch: &Launch,
    memory: &mut Memory,
    registers: &mut Vec<u64>,
    tally: Option<&mut Tally>,
) -> Result<()> {
    let words = kernel.arguments[2..].iter().map(|(ty, registers)| registers.len() - usize::from(ty.is_memref()));
    ensure!(
        launch.threads as usize == kernel.threads && launch.parameters.len() == 1 + words.sum::<usize>(),
        "the launch does not fit the kernel"
    );
    if kernel.is_guarded {
        let (status, mut earlier) = (launch.parameters[0], [0; size_of::<u32>()]);
        memory.download(status - earlier.len() as u64, &mut earlier)?;
        if u32::from_le_bytes(earlier) != 0 {
            return memory.upload(&earlier, status);
        }
    }
    registers.resize(registers.len().max(kernel.registers * kernel.threads), 0);
    let mut block = Block {
        kernel,
        registers: Cell::from_mut(&mut registers[..]).as_slice_of_cells(),
        windows: Windows::new(kernel)?,
        clock: Clock { launch: memory.clock.phase + 1, ..memory.clock },
        starts: Vec::new(),
        has_ended: vec![false; kernel.threads],
        failed_assertion: None,
        tally,
    };
    block.receive(&launch.parameters[1..], memory);
    let outcome = block.run_all(launch.blocks);
    memory.clock = block.clock;
    block.windows.give_back(memory);
    outcome?;
    block.failed_assertion.map_or(Ok(()), |number| memory.upload(&number.to_le_bytes(), launch.parameters[0]))
}

struct Block<'a> {
    kernel: &'a Kernel,
    /// A row for each register.
    registers: Row<'a>,
    windows: Windows,
    clock: Clock,
    /// The first phase of each block so far.
    starts: Vec<u64>,
    /// For each thread, whether an assertion has ended it.
    has_ended: Vec<bool>,
    /// Once there is one the results no longer matter, and only accesses that would fault are reported.
    failed_assertion: Option<u32>,
    tally: Option<&'a mut Tally>,
}

impl<'a> Block<'a> {
    /// Sets the registers that are the same in every block.
    fn receive(&mut self, mut parameters: &[u64], memory: &mut Memory) {
        self.kernel.constants.iter().for_each(|&(register, bits)| self.fill(register, bits));
        self.row(self.kernel.arguments[1].1[0]).iter().zip(0..).for_each(|(cell, thread)| cell.set(thread));
        for (ty, registers) in &self.kernel.arguments[2..] {
            let words;
            (words, parameters) = parameters.split_at(registers.len() - usize::from(ty.is_memref()));
            let bits = if ty.is_memref() {
                [&self.windows.open(*ty, words, memory), &words[1..]].concat()
            } else {
                words.to_vec()
            };
            registers.iter().zip(bits).for_each(|(&register, bits)| self.fill(register, bits));
        }
    }

    fn run_all(&mut self, blocks: u32) -> Result<()> {
        let threads: Vec<Thread> = (0..self.kernel.threads as Thread).collect();
        for block in 0..blocks {
            self.clock.phase += 1;
            self.clock.block = self.clock.phase;
            self.starts.push(self.clock.phase);
            if self.tally.as_ref().is_some_and(|tally| !tally.runs(block)) {
                continue;
            }
            self.windows.discard_shared();
            self.fill(self.kernel.arguments[0].1[0], block.into());
            self.run(&self.kernel.code, &threads)?;
            self.tally.iter_mut().for_each(|tally| tally.end_block());
            if self.failed_assertion.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, code: &[Instruction], threads: &[Thread]) -> Result<()> {
        if let Some(tally) = &mut self.tally {
            tally.add_instructions(indices(threads), code.iter().map(Instruction::weight).sum());
        }
        let mut threads = Cow::Borrowed(threads);
        for instruction in code {
            if self.failed_assertion.is_some() {
                narrow(&mut threads, |thread| !self.has_ended[thread]);
            }
            if threads.is_empty() {
                break;
            }
            self.step(instruction, &threads)?;
        }
        Ok(())
    }

    fn step(&mut self, instruction: &Instruction, threads: &[Thread]) -> Result<()> {
        // Arithmetic also runs for the absent threads in between, which never look at what it gives.
        let span = usize::from(threads[0])..usize::from(threads[threads.len() - 1]) + 1;
        let part = |register| &self.row(register)[span.clone()];
        match instruction {
            Instruction::Compute { operation, operands, target } => operation(operands.map(part), part(*target)),
            Instruction::Sum { constant, terms, target } => {
                part(*target).iter().for_each(|sum| sum.set(constant.cast_unsigned()));
                for &(register, factor) in terms {
                    for (sum, term) in part(*target).iter().zip(part(register)) {
                        sum.set(sum.get().wrapping_add(term.get().wrapping_mul(factor.cast_unsigned())));
                    }
                }
            }
            Instruction::Move { source, target } => {
                let (source, target) = (self.row(*source), self.row(*target));
                indices(threads).for_each(|thread| target[thread].set(source[thread].get()));
            }
            Instruction::Load(access) => self.load(access, threads)?,
            Instruction::Store(access) => self.store(access, threads)?,
            Instruction::Atomic(access, operation) => self.atomic(access, *operation, threads)?,
            Instruction::Allocate(local) => self.windows.discard_private(*local, threads),
            Instruction::Switch { position, cases } => {
                let positions = self.row(*position);
                for (position, case) in cases.iter().enumerate().filter(|(_, case)| !case.is_empty()) {
                    let mut takers = Cow::Borrowed(threads);
                    narrow(&mut takers, |thread| (positions[thread].get() as usize).min(cases.len() - 1) == position);
                    self.run(case, &takers)?;
                }
            }
            Instruction::Loop { test, condition, body } => {
                let (mut threads, conditions) = (Cow::Borrowed(threads), self.row(*condition));
                while !threads.is_empty() {
                    self.run(test, &threads)?;
                    narrow(&mut threads, |thread| conditions[thread].get() != 0 && !self.has_ended[thread]);
                    self.run(body, &threads)?;
                }
            }
            Instruction::Assert { condition, number } => {
                let conditions = self.row(*condition);
                for thread in indices(threads).filter(|&thread| conditions[thread].get() == 0) {
                    self.has_ended[thread] = true;
                    self.failed_assertion.get_or_insert(*number);
                }
            }
            Instruction::Barrier(site) => self.barrier(*site, threads)?,
            Instruction::Shuffle { source, mask, target, site } => {
                self.check_warps(*site, threads)?;
                let (source, target) = (self.row(*source), self.row(*target));
                indices(threads).for_each(|thread| target[thread].set(source.get(thread ^ mask).map_or(0, Cell::get)));
            }
            Instruction::Ballot { source, target, site } => self.ballot(*source, *target, *site, threads)?,
            Instruction::Mma(mma) => self.mma(mma, threads)?,
            Instruction::Deal { rows, targets, is_transposed, site } => {
                self.check_warps(*site, threads)?;
                self.deal(rows, targets, *is_transposed, threads);
            }
        }
        Ok(())
    }

    fn barrier(&mut self, site: Site, threads: &[Thread]) -> Result<()> {
        let (present, all) = (threads.len(), self.kernel.threads);
        if present < all && self.failed_assertion.is_none() {
            let message = format!("barrier divergence: only {present} of the block's {all} threads reach this barrier");
            return Err(self.fault(site, threads[0].into(), message));
        }
        self.clock.phase += 1;
        Ok(())
    }

    fn row(&self, register: Register) -> Row<'a> {
        &self.registers[register as usize * self.kernel.threads..][..self.kernel.threads]
    }

    fn fill(&self, register: Register, bits: u64) {
        self.row(register).iter().for_each(|cell| cell.set(bits));
    }

    #[cold]
    fn fault(&self, site: Site, thread: usize, message: impl Into<String>) -> Diagnostic {
        let (block, kernel) = (self.starts.len() - 1, SymbolName(&self.kernel.name));
        let error = Diagnostic::new(message).at(&self.kernel.sites[site as usize]);
        error.with_note(format!("in thread {thread} of block {block} of {kernel}"))
    }
}

fn indices(threads: &[Thread]) -> impl Iterator<Item = usize> {
    threads.iter().map(|&thread| thread.into())
}

/// Keeps some threads. Mostly they all go the same way, and then nothing is allocated.
fn narrow(threads: &mut Cow<[Thread]>, stays: impl Fn(usize) -> bool) {
    match indices(threads).filter(|&thread| stays(thread)).count() {
        0 => *threads = Cow::Borrowed(&[]),
        count if count < threads.len() => threads.to_mut().retain(|&thread| stays(thread.into())),
        _ => {}
    }
}
