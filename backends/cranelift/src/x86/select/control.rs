//! Blocks, branches and calls.

use iced_x86::Mnemonic;
use regalloc2::PReg;
use rustc_hash::FxHashMap;
use terrace_native::Slot;

use super::{Emitter, Invariant, Loop, Origin, general};
use crate::emit::{Available, Block, Calls, Constants, Control, Key, Layout, Memory, Value, Values};
use crate::x86::function::{ARGUMENTS, Address, Base, BlockData, Exit, GENERAL, Kind, Operand, VECTOR, shield};

impl Control for Emitter {
    fn block(&mut self, parameters: &[Layout]) -> Block {
        let parameters = parameters.iter().map(|&layout| self.function.values.push(self.class(layout))).collect();
        self.function.blocks.push(BlockData { parameters, ..BlockData::default() })
    }

    fn enter(&mut self, block: Block) -> Values {
        self.current = block;
        self.function.order.push(block);
        self.function.blocks[block].depth = self.loops.len();
        self.function.blocks[block].parameters.clone()
    }

    fn mark_cold(&mut self) {
        self.function.blocks[self.current].is_cold = true;
    }

    fn jump(&mut self, target: Block, arguments: &[Value]) {
        let parameters = self.function.blocks[target].parameters.clone();
        let pass = |(&argument, parameter): (&Value, Value)| {
            let class = self.function.values[parameter];
            let argument = match class.lane_bytes {
                0 => argument,
                width => self.mask_for(self.lanes_of_mask(class).with_integers(width.into()), argument),
            };
            self.in_register(argument)
        };
        let arguments = arguments.iter().zip(parameters).map(pass).collect();
        self.function.blocks[self.current].exit = Exit::Jump(target, arguments);
    }

    /// Each edge gets a block of its own, for the register allocator's moves.
    fn branch(&mut self, condition: Value, then: (Block, &[Value]), otherwise: (Block, &[Value])) {
        let (flag, source) = (self.set_flags(condition), self.current);
        let edges = [then, otherwise].map(|(target, arguments)| {
            let edge = self.block(&[]);
            self.enter(edge);
            self.jump(target, arguments);
            edge
        });
        self.function.blocks[source].exit = Exit::Branch(flag, edges);
    }

    fn finish_with(&mut self, status: Value) {
        self.function.blocks[self.current].exit = Exit::Return(self.in_register(status));
    }

    fn enter_loop(&mut self, head: Block, arguments: &[Value], spare_registers: usize) -> Values {
        self.jump(head, arguments);
        if let Some(outer) = self.loops.last() {
            self.function.blocks[outer.head].starts_inner_loop = false;
        }
        self.function.blocks[head].starts_inner_loop = true;
        self.loops.push(Loop { head, entry: self.current, invariants: FxHashMap::default(), spare_registers });
        self.enter(head)
    }

    fn leave_loop(&mut self) {
        self.loops.pop();
    }

    fn available(&mut self) -> &mut Available {
        &mut self.available
    }
}

impl Calls for Emitter {
    fn set_frame(&mut self, frame: Value) {
        self.frame = frame;
    }

    fn frame(&self) -> Value {
        self.frame
    }

    fn slot(&mut self, slot: Slot) -> Value {
        if self.loops.is_empty() {
            return self.shared(Key::Slot(slot), |this| this.load(Layout::INDEX, this.frame, slot.offset() as i32));
        }
        self.invariant(Invariant::Slot(slot), Mnemonic::Mov, general(8), self.address_of(slot))
    }

    fn call(&mut self, function: Slot, arguments: &[Value], result: Option<Layout>) -> Option<Value> {
        let mut operands = vec![Operand::Memory(self.address_of(function), 8)];
        let (mut generals, mut floats, mut stacked_bytes) = (ARGUMENTS.into_iter(), 0.., 0);
        for &argument in arguments {
            let bank = self.function.values[argument].bank;
            if let Some(number) = if bank == GENERAL { generals.next() } else { floats.next() } {
                operands.push(Operand::ReadFixed(argument, PReg::new(number, bank)));
                continue;
            }
            let place = Operand::Memory(Address::at(Base::Arguments, stacked_bytes as i32), 8);
            self.push(Kind::Effect, Mnemonic::Mov, &[place, Operand::Read(argument, 8)]);
            stacked_bytes += 8;
        }
        self.function.argument_bytes = self.function.argument_bytes.max(stacked_bytes);
        let result = result.map(|layout| {
            let value = self.function.values.push(self.class(layout));
            operands.push(Operand::WriteFixed(
                value,
                PReg::new(0, if layout.element.is_float() { VECTOR } else { GENERAL }),
            ));
            value
        });
        self.push(Kind::Call, Mnemonic::Call, &operands);
        result
    }

    fn call_shielded(&mut self, function: Slot, layout: Layout, argument: Value) -> Value {
        let scratch = self.scratch(shield::LANES as usize + layout.bytes());
        let callee = self.load(Layout::INDEX, self.frame, function.offset() as i32);
        let length = self.splat(Layout::INDEX, layout.bytes() as u64);
        self.store(Layout::INDEX, callee, scratch, shield::CALLEE);
        self.store(Layout::INDEX, length, scratch, shield::LENGTH);
        self.store(layout, argument, scratch, shield::LANES);
        self.push(Kind::Shield(layout.lane_bytes() as u8), Mnemonic::Call, &[]);
        self.load(layout, scratch, shield::LANES)
    }

    fn scratch(&mut self, bytes: usize) -> Value {
        self.function.scratch_bytes = self.function.scratch_bytes.max(bytes);
        let address = self.compute(Mnemonic::Lea, general(8), &[Operand::Memory(Address::at(Base::Scratch, 0), 0)]);
        self.noted(address, Origin::Scratch)
    }
}

impl Emitter {
    fn address_of(&self, slot: Slot) -> Address {
        Address::at(Base::Register(self.frame), slot.offset() as i32)
    }
}
