//! Addresses, loads and stores.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8X16, I16, I32, I32X4, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use terrace_core::Element;
use terrace_native::Slot;

use super::layout::vector_of;
use super::{Emitter, Key, Layout};

/// A vector may start at any element, so it is not known to be aligned.
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

/// What an address is relative to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Base {
    /// An address that has been computed.
    Register(Value),
    /// The address in a slot of the frame.
    Slot(Slot),
}

impl Emitter<'_> {
    pub(crate) fn base(&mut self, base: Base) -> Value {
        match base {
            Base::Register(address) => address,
            Base::Slot(slot) => self.slot(slot),
        }
    }

    /// Reads a slot that the caller has set.
    pub(crate) fn slot(&mut self, slot: Slot) -> Value {
        let (frame, offset) = (self.frame, slot.offset() as i32);
        self.invariant(Key::Slot(slot), |cursor| cursor.ins().load(I64, MemFlagsData::trusted(), frame, offset))
    }

    pub(crate) fn set_slot(&mut self, slot: Slot, value: Value) {
        let frame = self.frame;
        self.ins().store(MemFlagsData::trusted(), value, frame, slot.offset() as i32);
    }

    /// `index * factor`, as a shift where possible, which an addressing mode can absorb.
    pub(crate) fn scaled(&mut self, index: Value, factor: i64) -> Value {
        self.shared(Key::Scaled(index, factor), |this| this.multiply_by(index, factor as u64))
    }

    /// `lhs + rhs`, for addresses and indices.
    pub(crate) fn sum(&mut self, lhs: Value, rhs: Value) -> Value {
        self.shared(Key::Sum(lhs, rhs), |this| this.ins().iadd(lhs, rhs))
    }

    /// `value + constant`.
    pub(crate) fn displaced(&mut self, value: Value, constant: i64) -> Value {
        if constant == 0 { value } else { self.ins().iadd_imm_s(value, constant) }
    }

    /// Reads a register as [`Self::stack_array`] wrote it.
    pub(crate) fn load_register(&mut self, ty: Type, address: Value, displacement: i64) -> Value {
        let (address, offset) = self.addressing_mode(address, displacement);
        self.ins().load(ty, UNALIGNED, address, offset)
    }

    /// Reads a scalar or a vector, and no byte beyond it.
    pub(crate) fn load(&mut self, layout: Layout, address: Value, displacement: i64) -> Value {
        if layout.is_mask() {
            let bytes = self.load(layout.with_element(Element::I8), address, displacement);
            let zero = self.integer(I8X16, 0);
            let mask = self.ins().icmp(IntCC::SignedGreaterThan, bytes, zero);
            return self.resize(mask, layout.register(), true);
        }
        let Some(piece) = narrow_piece(layout) else {
            return self.load_register(layout.register(), address, displacement);
        };
        let piece = self.load_register(piece, address, displacement);
        let vector = if self.ty(piece) == I16 {
            let extended = self.ins().uextend(I32, piece);
            self.ins().scalar_to_vector(I32X4, extended)
        } else {
            self.splat(piece)
        };
        self.reinterpret(vector, layout.register())
    }

    /// Writes a scalar or a vector, and no byte beyond it.
    pub(crate) fn store(&mut self, layout: Layout, mut value: Value, address: Value, displacement: i64) {
        if layout.is_mask() {
            value = self.mask_to_integers(value, I8X16);
        }
        if let Some(piece) = narrow_piece(layout) {
            let pieces = self.reinterpret(value, vector_of(piece));
            value = self.ins().extractlane(pieces, 0);
        }
        let (address, offset) = self.addressing_mode(address, displacement);
        self.ins().store(UNALIGNED, value, address, offset);
    }

    fn addressing_mode(&mut self, address: Value, displacement: i64) -> (Value, i32) {
        match i32::try_from(displacement) {
            Ok(offset) => (address, offset),
            Err(_) => (self.displaced(address, displacement), 0),
        }
    }
}

/// The scalar as which a narrow vector travels. A float goes straight to a vector register.
fn narrow_piece(layout: Layout) -> Option<Type> {
    match layout.lanes * layout.element.bytes() {
        _ if !layout.is_vector() => None,
        2 => Some(I16),
        4 => Some(F32),
        8 => Some(F64),
        _ => None,
    }
}
