//! Moving scalars into and out of lanes, and changing the width of lanes.

use cranelift_codegen::ir::types::{I8, I8X16};
use cranelift_codegen::ir::{Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value};

use super::Emitter;
use super::layout::{VECTOR_BYTES, vector_of};
use crate::emit::{Constants, Control, Key, Lanes, Layout, Values};

impl Lanes for Emitter<'_> {
    fn broadcast(&mut self, layout: Layout, scalar: Value) -> Value {
        let lane = self.lane_from(layout, scalar);
        self.spread(lane)
    }

    fn assemble(&mut self, layout: Layout, scalars: &[Value]) -> Value {
        let lanes: Values = scalars.iter().map(|&scalar| self.lane_from(layout, scalar)).collect();
        self.pack(&lanes)
    }

    fn extract(&mut self, layout: Layout, vector: Value, index: usize) -> Value {
        let lane = self.lane(vector, index);
        if !layout.is_mask() {
            return lane;
        }
        let byte = self.resize(lane, I8, false);
        self.ins().band_imm_u(byte, 1)
    }

    fn shuffle(&mut self, layout: Layout, vectors: [Value; 2], picks: &[usize]) -> Option<Value> {
        if self.host.is_x86() && !self.host.isa().has_x86_pshufb_lowering() {
            return None;
        }
        let width = layout.register().lane_type().bytes() as usize;
        let start = |lane: usize| lane / picks.len() * VECTOR_BYTES + lane % picks.len() * width;
        let sources: [u8; VECTOR_BYTES] =
            std::array::from_fn(|i| (start(picks[i / width % picks.len()]) + i % width) as u8);
        let sources = self.cursor.func.dfg.immediates.push(sources[..].into());
        let [first, second] = vectors.map(|vector| self.reinterpret(vector, I8X16));
        let shuffled = self.ins().shuffle(first, second, sources);
        Some(self.reinterpret(shuffled, layout.register()))
    }
}

impl Emitter<'_> {
    /// A vector whose low lane is a float. That is free if the float came out of one.
    pub(super) fn in_low_lane(&mut self, float: Value) -> Value {
        match self.definition(float) {
            Some(InstructionData::BinaryImm8 { opcode: Opcode::Extractlane, arg, imm: 0 }) => arg,
            _ => self.shared(Key::InLowLane(float), |this| this.spread(float)),
        }
    }

    pub(super) fn spread(&mut self, lane: Value) -> Value {
        let ty = vector_of(self.ty(lane));
        self.ins().splat(ty, lane)
    }

    fn lane(&mut self, vector: Value, index: usize) -> Value {
        let ty = self.ty(vector).lane_type();
        match self.as_integer(vector) {
            Some(bits) => self.uniform(ty, bits),
            None => self.ins().extractlane(vector, index as u8),
        }
    }

    fn lane_from(&mut self, layout: Layout, scalar: Value) -> Value {
        if layout.is_mask() { self.all_bits_if(scalar, layout.register().lane_type()) } else { scalar }
    }

    /// An integer that has all bits set if `condition` holds, and none otherwise.
    pub(super) fn all_bits_if(&mut self, condition: Value, ty: Type) -> Value {
        let bit = self.resize(condition, ty, false);
        self.ins().ineg(bit)
    }

    fn pack(&mut self, lanes: &[Value]) -> Value {
        let first = if self.ty(lanes[0]).is_float() { self.in_low_lane(lanes[0]) } else { self.spread(lanes[0]) };
        (1..).zip(&lanes[1..]).fold(first, |vector, (index, &lane): (u8, _)| self.ins().insertlane(vector, lane, index))
    }

    /// The same bits under another type.
    pub(super) fn reinterpret(&mut self, value: Value, ty: Type) -> Value {
        let source = match self.definition(value) {
            _ if self.ty(value) == ty => return value,
            Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }) => arg,
            _ => value,
        };
        if self.ty(source) == ty {
            return source;
        }
        self.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), source)
    }

    /// Extends or truncates an integer, or as many of the low lanes of a vector as both types have.
    pub(super) fn resize(&mut self, value: Value, to: Type, signed: bool) -> Value {
        let from = self.ty(value);
        if from == to {
            return value;
        }
        let resized = match (to.is_vector(), from.lane_bits() < to.lane_bits(), signed) {
            (false, true, true) => self.ins().sextend(to, value),
            (false, true, false) => self.ins().uextend(to, value),
            (false, false, _) => self.ins().ireduce(to, value),
            (true, true, true) => self.ins().swiden_low(value),
            (true, true, false) => self.ins().uwiden_low(value),
            (true, false, _) => self.narrow(value, to),
        };
        self.resize(resized, to, signed)
    }

    /// Takes a step towards the narrower lanes of `to`.
    fn narrow(&mut self, vector: Value, to: Type) -> Value {
        // The mask that comes of comparing narrow vectors is widened, often only to select among narrow vectors.
        if let Some(narrower) = self.operand_of(vector, &[Opcode::SwidenLow, Opcode::UwidenLow]) {
            return narrower;
        }
        let from = self.ty(vector);
        let lanes = from.lane_count() as usize;
        if self.host.is_x86() && !self.host.isa().has_x86_pshufb_lowering() {
            let narrow_lane = |index| {
                let lane = self.lane(vector, index);
                self.ins().ireduce(to.lane_type(), lane)
            };
            let narrowed: Values = (0..lanes).map(narrow_lane).collect();
            return self.pack(&narrowed);
        }
        let (wide, narrow) = (from.lane_type().bytes() as usize, to.lane_type().bytes() as usize);
        let sources: [u8; VECTOR_BYTES] = std::array::from_fn(|i| (i / narrow % lanes * wide + i % narrow) as u8);
        let sources = self.cursor.func.dfg.immediates.push(sources[..].into());
        let bytes = self.reinterpret(vector, I8X16);
        let shuffled = self.ins().shuffle(bytes, bytes, sources);
        self.reinterpret(shuffled, to)
    }

    /// One where a mask is set, and zero elsewhere.
    pub(super) fn mask_to_integers(&mut self, mask: Value, to: Type) -> Value {
        let (mask, one) = (self.resize(mask, to, true), self.integer(to, 1));
        self.ins().band(mask, one)
    }
}
