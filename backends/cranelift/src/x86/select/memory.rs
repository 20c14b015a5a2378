//! Addresses, loads and stores.

use iced_x86::Mnemonic::{Mov, Movzx, Vmovd, Vmovsd, Vmovss, Vmovups, Vpextrw};
use terrace_core::Element;
use terrace_dialects::graph::Function;

use super::masks::masked_move;
use super::{Emitter, Origin, general, vector};
use crate::emit::{Choices, Constants, IntCC, Layout, Memory, Value};
use crate::x86::function::Operand::{self, Immediate, Read};
use crate::x86::function::{Address, Base, Kind};

impl Memory for Emitter {
    fn load(&mut self, layout: Layout, address: Value, displacement: i32) -> Value {
        if layout.is_mask() {
            let in_bytes = layout.with_element(Element::I8);
            let bytes = self.load(in_bytes, address, displacement);
            return self.mask_of_bytes(in_bytes, bytes);
        }
        let source = [Operand::Memory(self.address(address, displacement), layout.bytes() as u8)];
        let mnemonic = match (layout.needs_vector_register(), layout.bytes()) {
            (true, 2) => {
                let pair = self.compute(Movzx, general(4), &source);
                return self.compute(Vmovd, vector(4), &[Read(pair, 4)]);
            }
            (true, 4) => Vmovss,
            (true, 8) => Vmovsd,
            (true, _) => Vmovups,
            (false, ..4) => Movzx,
            (false, _) => Mov,
        };
        self.define(Kind::Load, mnemonic, self.class(layout), &source)
    }

    fn store(&mut self, layout: Layout, mut value: Value, address: Value, displacement: i32) {
        if layout.is_mask() {
            value = self.ones_where(layout.with_element(Element::I8), value);
        }
        let bytes = layout.bytes() as u8;
        let (place, register) = (Operand::Memory(self.address(address, displacement), bytes), Read(value, bytes));
        match (layout.needs_vector_register(), bytes) {
            (true, 2) => self.push(Kind::Effect, Vpextrw, &[place, register, Immediate(0)]),
            (true, 4) => self.push(Kind::Effect, Vmovss, &[place, register]),
            (true, 8) => self.push(Kind::Effect, Vmovsd, &[place, register]),
            (true, _) => self.push(Kind::Effect, Vmovups, &[place, register]),
            (false, _) => self.push(Kind::Effect, Mov, &[place, self.immediate(layout, value).unwrap_or(register)]),
        }
    }

    fn load_first(&mut self, layout: Layout, count: Value, address: Value, displacement: i32) -> Option<Value> {
        let (mask, class) = (self.first_lanes(count)?, vector(layout.bytes()));
        let source = Operand::Memory(self.address(address, displacement), class.bytes);
        let loaded = self.compute(masked_move(layout), class, &[Operand::Zeroing(mask), source]);
        Some(if layout.is_mask() { self.mask_of_bytes(layout.with_element(Element::I8), loaded) } else { loaded })
    }

    fn store_first(
        &mut self,
        layout: Layout,
        count: Value,
        mut value: Value,
        address: Value,
        displacement: i32,
    ) -> Option<()> {
        let (mask, bytes) = (self.first_lanes(count)?, vector(layout.bytes()).bytes);
        if layout.is_mask() {
            value = self.ones_where(layout.with_element(Element::I8), value);
        }
        let place = Operand::Memory(self.address(address, displacement), bytes);
        self.push(Kind::Effect, masked_move(layout), &[place, Operand::Merging(mask), Read(value, bytes)]);
        Some(())
    }

    fn load_flag(&mut self, address: Value) -> Value {
        self.load(Layout::INDEX.with_integers(1), address, 0)
    }
}

impl Emitter {
    fn mask_of_bytes(&mut self, layout: Layout, bytes: Value) -> Value {
        let zero = self.splat(layout, 0);
        self.compare_integers(layout, IntCC::SignedGreaterThan, bytes, zero)
    }

    /// Absorbs as much of the arithmetic behind an address as an operand can hold.
    fn address(&self, value: Value, displacement: i32) -> Address {
        match self.origins[value] {
            Origin::Scratch => Address::at(Base::Scratch, displacement),
            Origin::Applied(Function::Add, layout, terms) if layout.bytes() == 8 => {
                self.sum_address(terms, displacement)
            }
            _ => Address::at(Base::Register(value), displacement),
        }
    }

    /// The address `lhs + rhs + displacement`.
    pub(super) fn sum_address(&self, [lhs, rhs]: [Value; 2], displacement: i32) -> Address {
        let constant = self.as_integer(rhs).and_then(|constant| i32::try_from(constant as i64).ok());
        if let Some(total) = constant.and_then(|constant| displacement.checked_add(constant)) {
            return Address::at(Base::Register(lhs), total);
        }
        let (base, index) = match (self.scaled_index(lhs), self.scaled_index(rhs)) {
            (Some(index), None) => (rhs, index),
            (_, index) => (lhs, index.unwrap_or((rhs, 1))),
        };
        Address { base: Base::Register(base), index: Some(index), displacement }
    }

    /// The register and the scale of a value that is a short shift.
    fn scaled_index(&self, value: Value) -> Option<(Value, u8)> {
        let Origin::Applied(Function::ShiftLeft, _, [index, amount]) = self.origins[value] else { return None };
        self.as_integer(amount).filter(|amount| *amount <= 3).map(|amount| (index, 1 << amount))
    }
}
