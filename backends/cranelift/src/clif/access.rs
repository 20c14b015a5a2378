//! Loads and stores.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I16, I32, I32X4};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use terrace_core::Element;

use super::Emitter;
use super::layout::vector_of;
use crate::emit::{Layout, Memory};

/// A vector may start at any element, so it is not known to be aligned.
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

impl Memory for Emitter<'_> {
    fn load(&mut self, layout: Layout, address: Value, displacement: i32) -> Value {
        if layout.is_mask() {
            let bytes = self.load(layout.with_element(Element::I8), address, displacement);
            let zero = self.integer(I8X16, 0);
            let mask = self.ins().icmp(IntCC::SignedGreaterThan, bytes, zero);
            return self.resize(mask, layout.register(), true);
        }
        let Some(piece) = narrow_piece(layout) else {
            return self.ins().load(layout.register(), UNALIGNED, address, displacement);
        };
        let piece = self.ins().load(piece, UNALIGNED, address, displacement);
        let vector = if self.ty(piece) == I16 {
            let extended = self.ins().uextend(I32, piece);
            self.ins().scalar_to_vector(I32X4, extended)
        } else {
            self.spread(piece)
        };
        self.reinterpret(vector, layout.register())
    }

    fn store(&mut self, layout: Layout, mut value: Value, address: Value, displacement: i32) {
        if layout.is_mask() {
            value = self.mask_to_integers(value, I8X16);
        }
        if let Some(piece) = narrow_piece(layout) {
            let pieces = self.reinterpret(value, vector_of(piece));
            value = self.ins().extractlane(pieces, 0);
        }
        self.ins().store(UNALIGNED, value, address, displacement);
    }

    fn load_flag(&mut self, address: Value) -> Value {
        self.ins().atomic_load(I8, MemFlagsData::trusted(), address)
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
