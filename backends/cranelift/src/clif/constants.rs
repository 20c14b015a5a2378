//! Constants.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64};
use cranelift_codegen::ir::{Constant, InstBuilder, InstructionData, Opcode, Type, Value};

use super::layout::vector_of;
use super::{Emitter, Invariant};
use crate::emit::{Constants, Layout};

/// For how many instructions a constant stays in its register without being used. An estimate: about one copy of an
/// unrolled body.
const CONSTANT_LIFETIME: usize = 8;

/// A vector constant that was loaded in the current block.
pub(super) struct RecentConstant {
    key: (Type, Constant),
    value: Value,
    last_use: usize,
}

impl Constants for Emitter<'_> {
    fn constant(&mut self, layout: Layout, lane: &dyn Fn(usize) -> u64) -> Value {
        let ty = layout.register();
        if !layout.is_vector() {
            return self.uniform(ty, lane(0));
        }
        let bits = |index: usize| lane(index % layout.lanes);
        self.vector(ty, |index| if layout.is_mask() { bits(index).wrapping_neg() } else { bits(index) })
    }

    fn as_integer(&self, value: Value) -> Option<u64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits() as u64),
            InstructionData::UnaryConst { opcode: Opcode::Vconst, constant_handle } => {
                let bytes = self.cursor.func.dfg.constants.get(constant_handle).as_slice();
                let bits = u128::from_le_bytes(bytes.try_into().ok()?);
                let ty = self.ty(value);
                (bits.rotate_left(ty.lane_bits()) == bits).then_some(bits as u64 & all_ones(ty))
            }
            _ => None,
        }
    }

    /// x86 reads such a scalar straight from the pool.
    fn last_operand(&mut self, layout: Layout, bits: u64) -> Value {
        match layout.register() {
            F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.splat(layout, bits),
        }
    }
}

impl Emitter<'_> {
    /// An integer, or a vector with it in every lane.
    pub(super) fn integer(&mut self, ty: Type, value: i64) -> Value {
        self.uniform(ty, value as u64)
    }

    /// A float, or a vector with it in every lane.
    pub(super) fn float(&mut self, ty: Type, value: f64) -> Value {
        self.uniform(ty, if ty.lane_type() == F32 { (value as f32).to_bits().into() } else { value.to_bits() })
    }

    /// A scalar or vector with these bits in every lane.
    pub(super) fn uniform(&mut self, ty: Type, bits: u64) -> Value {
        if ty.is_vector() {
            self.vector(ty, |_| bits)
        } else if ty.is_float() {
            // This is one load, where `f32const` would take a detour through an integer register.
            let vector = self.vector(vector_of(ty), |_| bits);
            self.ins().extractlane(vector, 0)
        } else {
            self.ins().iconst(ty, (bits & all_ones(ty)) as i64)
        }
    }

    fn vector(&mut self, ty: Type, lane: impl Fn(usize) -> u64) -> Value {
        let place = |index: u32| u128::from(lane(index as usize) & all_ones(ty)) << (index * ty.lane_bits());
        let bits: u128 = (0..ty.lane_count()).map(place).sum();
        let constants = &mut self.cursor.func.dfg.constants;
        let constant = *self.pool.entry(bits).or_insert_with(|| constants.insert(bits.to_le_bytes()[..].into()));
        let key = Invariant::Vector(ty, bits);
        match self.loops.last_mut() {
            Some(innermost) if innermost.invariants.contains_key(&key) => {}
            Some(innermost) if innermost.spare_registers > 0 => innermost.spare_registers -= 1,
            _ => return self.local_vector(ty, constant),
        }
        self.invariant(key, |cursor| cursor.ins().vconst(ty, constant))
    }

    /// Loads a constant, unless that was done a moment ago, as it is for each copy in an unrolled loop.
    fn local_vector(&mut self, ty: Type, constant: Constant) -> Value {
        let now = self.cursor.func.dfg.num_insts();
        self.recent_constants.retain(|recent| now - recent.last_use <= CONSTANT_LIFETIME);
        if let Some(recent) = self.recent_constants.iter_mut().find(|recent| recent.key == (ty, constant)) {
            recent.last_use = now;
            return recent.value;
        }
        let value = self.ins().vconst(ty, constant);
        self.recent_constants.push(RecentConstant { key: (ty, constant), value, last_use: now });
        value
    }
}

/// Every bit of a lane.
fn all_ones(ty: Type) -> u64 {
    u64::MAX >> (64 - ty.lane_bits())
}
