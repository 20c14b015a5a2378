//! Writes the machine code of a function whose registers have been assigned.

mod assembler;
mod frame;
mod widths;

pub(super) use assembler::Assembler;
pub(crate) use assembler::prepare;
use cranelift_codegen::entity::SecondaryMap;
use iced_x86::{Mnemonic, Register};
use regalloc2::{Allocation, Edit, Output, ProgPoint};
use smallvec::SmallVec;
use terrace_runtime::ALIGNMENT;

use self::assembler::{Argument, named};
use self::frame::Frame;
use self::widths::Widths;
use super::function::{Address, Base, Exit, Function, GENERAL, Inst, Kind, Operand, VECTOR};
use crate::emit::Block;
use crate::program::Code;

/// A short loop that starts at such a boundary is fetched in one piece.
const LOOP_ALIGNMENT: usize = 64;

pub(super) fn function(function: &Function, allocation: &Output, code: &mut Assembler, with_listing: bool) -> Code {
    let widths = Widths::of(function, allocation);
    code.bytes.clone_from(&function.pool);
    code.align(ALIGNMENT);
    code.listing = with_listing.then(String::new);
    let entry = code.bytes.len();

    let mut writer = Writer {
        function,
        allocation,
        frame: Frame::new(function, allocation, &widths.slots),
        move_bytes: widths.moves,
        first_insts: SecondaryMap::new(),
        code,
        places: SecondaryMap::new(),
        jumps: Vec::new(),
    };
    let mut number = 0;
    for &block in &function.order {
        writer.first_insts[block] = number;
        number += function.blocks[block].insts.len() + 1;
    }
    writer.frame.enter(writer.code);
    writer.blocks();
    writer.link();
    Code { bytes: std::mem::take(&mut code.bytes), entry, listing: code.listing.take().unwrap_or_default() }
}

/// What a jump or a call leads to.
#[derive(Clone, Copy, PartialEq)]
enum Label {
    Block(Block),
    Shield(u8),
}

struct Writer<'a> {
    function: &'a Function,
    allocation: &'a Output,
    frame: Frame,
    move_bytes: Vec<u8>,
    /// The allocator's number for the first instruction of each block.
    first_insts: SecondaryMap<Block, usize>,
    code: &'a mut Assembler,
    /// Where each block starts, once it has been written.
    places: SecondaryMap<Block, Option<usize>>,
    /// The end of each instruction whose target was not known yet.
    jumps: Vec<(usize, Label)>,
}

impl Writer<'_> {
    /// Writes the blocks in their order, but the cold ones last, and none that only jumps.
    fn blocks(&mut self) {
        let function = self.function;
        let is_written = |&block: &Block| block == function.order[0] || self.destination(block) == block;
        let mut order: Vec<_> = function.order.iter().copied().filter(is_written).collect();
        order[1..].sort_by_key(|&block| function.blocks[block].is_cold);
        for (position, &block) in order.iter().enumerate() {
            let data = &function.blocks[block];
            if data.starts_inner_loop {
                self.code.align(LOOP_ALIGNMENT);
            }
            self.places[block] = Some(self.code.bytes.len());
            self.code.note(format_args!("{block}:"));
            let first = self.first_insts[block];
            let mut edits = self.edits(block).peekable();
            for (number, inst) in (first..).zip(data.insts.iter().map(Some).chain([None])) {
                let here = regalloc2::Inst::new(number);
                while let Some(edit) = edits.next_if(|&edit| self.allocation.edits[edit].0 <= ProgPoint::before(here)) {
                    self.copy(edit);
                }
                match inst {
                    Some(inst) => self.inst(inst, self.allocation.inst_allocs(here)),
                    None => self.exit(&data.exit, order.get(position + 1).copied()),
                }
            }
        }
    }

    /// The numbers of the allocator's edits in a block.
    fn edits(&self, block: Block) -> std::ops::Range<usize> {
        let before = |number: usize| self.allocation.edits.partition_point(|(point, _)| point.inst().index() < number);
        let first = self.first_insts[block];
        before(first)..before(first + self.function.blocks[block].insts.len() + 1)
    }

    /// The first block on the way from this one that does anything.
    fn destination(&self, mut block: Block) -> Block {
        while let data = &self.function.blocks[block]
            && let Exit::Jump(target, _) = data.exit
            && data.insts.is_empty()
            && !data.starts_inner_loop
            && self.edits(block).is_empty()
        {
            block = target;
        }
        block
    }

    fn exit(&mut self, exit: &Exit, next: Option<Block>) {
        let target = match *exit {
            Exit::Jump(target, _) => self.destination(target),
            Exit::Branch(flag, targets) => {
                let [then, otherwise] = targets.map(|target| self.destination(target));
                if Some(then) == next {
                    self.jump(flag.opposite().jump(), Label::Block(otherwise));
                    then
                } else {
                    self.jump(flag.jump(), Label::Block(then));
                    otherwise
                }
            }
            Exit::Return(_) => return self.frame.leave(self.code),
            Exit::Unfinished => unreachable!("every block has been finished"),
        };
        if Some(target) != next {
            self.jump(Mnemonic::Jmp, Label::Block(target));
        }
    }

    fn jump(&mut self, mnemonic: Mnemonic, label: Label) {
        /// A distance that takes four bytes to write.
        const FAR: usize = 1 << 20;
        let known = match label {
            Label::Block(block) => {
                self.code.note(format_args!("  {} {block}", format!("{mnemonic:?}").to_lowercase()));
                self.places[block]
            }
            Label::Shield(bytes) => {
                self.code.note(format_args!("  call shield{bytes}"));
                None
            }
        };
        self.code.put_unlisted(mnemonic, &[Argument::Target(known.unwrap_or(self.code.bytes.len() + FAR))]);
        if known.is_none() {
            self.jumps.push((self.code.bytes.len(), label));
        }
    }

    /// Writes the shields, and fills in the targets that were not known.
    fn link(&mut self) {
        let mut shields = [None; 2];
        for (end, label) in std::mem::take(&mut self.jumps) {
            let target = match label {
                Label::Block(block) => self.places[block].expect("every destination has been written"),
                Label::Shield(bytes) => *shields[usize::from(bytes == 8)].get_or_insert_with(|| {
                    let start = self.code.bytes.len();
                    self.code.note(format_args!("shield{bytes}:"));
                    self.frame.shield(self.code, bytes.into());
                    start
                }),
            };
            self.code.bytes[end - 4..end].copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
    }

    fn copy(&mut self, edit: usize) {
        let (Edit::Move { from, to }, bytes) = (&self.allocation.edits[edit].1, self.move_bytes[edit]);
        let mnemonic = match widths::bank_of(*from, *to) {
            GENERAL => Mnemonic::Mov,
            VECTOR => Mnemonic::Vmovaps,
            _ => Mnemonic::Kmovq,
        };
        self.code.put(mnemonic, &[self.place(*to, bytes), self.place(*from, bytes)]);
    }

    fn place(&self, place: Allocation, bytes: u8) -> Argument {
        match place.as_stack() {
            Some(slot) => self.frame.slot(slot, bytes.into()),
            None => register(place, bytes).into(),
        }
    }

    fn inst(&mut self, inst: &Inst, places: &[Allocation]) {
        match inst.kind {
            Kind::Parameters => return,
            Kind::Shield(bytes) => return self.jump(Mnemonic::Call, Label::Shield(bytes)),
            // The callee may use SSE, which is slow while the upper halves of the vector registers are in use.
            Kind::Call => self.code.put(Mnemonic::Vzeroupper, &[]),
            _ => {}
        }
        let mut places = places.iter().copied();
        let mut next = || places.next().expect("each operand has been allocated");
        let mut arguments = SmallVec::<[Argument; 5]>::new();
        for &operand in &inst.operands {
            arguments.push(match operand {
                Operand::Write(_, bytes) | Operand::Read(_, bytes) | Operand::Source(_, bytes) => {
                    self.place(next(), bytes)
                }
                Operand::Update(.., bytes) => {
                    next();
                    self.place(next(), bytes)
                }
                Operand::Memory(address, bytes) => self.memory(address, bytes, &mut next),
                Operand::Immediate(value) => Argument::Immediate(value),
                Operand::Merging(_) => Argument::Mask(register(next(), 8), false),
                Operand::Zeroing(_) => Argument::Mask(register(next(), 8), true),
                Operand::ReadFixed(..) | Operand::WriteFixed(..) => {
                    next();
                    continue;
                }
            });
        }
        self.code.put(inst.mnemonic, &arguments);
    }

    fn memory(&self, address: Address, bytes: u8, mut next: impl FnMut() -> Allocation) -> Argument {
        let (base, start) = match address.base {
            Base::Register(_) => (register(next(), 8), 0),
            Base::Pool => (Register::RIP, 0),
            Base::Arguments => (Register::RSP, 0),
            Base::Scratch => (Register::RSP, self.frame.scratch),
        };
        let index = address.index.map_or((Register::None, 1), |(_, scale)| (register(next(), 8), scale));
        Argument::Memory(base, index, start + address.displacement, bytes)
    }
}

fn register(place: Allocation, bytes: u8) -> Register {
    named(place.as_reg().expect("the operand must be in a register"), bytes.into())
}
