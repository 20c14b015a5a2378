//! Comparisons and selects.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{I8X16, I16X8, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value};
use terrace_core::Element;

use super::Emitter;
use crate::emit::{Choices, Constants, Control, Key, Layout};

/// Through how many logical operators a scalar condition is followed, to find comparisons of floats. A guard on compile
/// time.
const MAX_LOGIC_DEPTH: usize = 3;

impl Choices for Emitter<'_> {
    fn compare_integers(&mut self, layout: Layout, condition: IntCC, lhs: Value, rhs: Value) -> Value {
        let outcome = self.ins().icmp(condition, lhs, rhs);
        self.resize(outcome, layout.with_element(Element::I1).register(), true)
    }

    fn compare_floats(&mut self, layout: Layout, table: [bool; 4], lhs: Value, rhs: Value) -> Value {
        let result = layout.with_element(Element::I1);
        let condition = match table {
            [false, false, false, false] => return self.splat(result, 0),
            [true, false, false, false] => FloatCC::LessThan,
            [true, true, false, false] => FloatCC::LessThanOrEqual,
            [false, true, false, false] => FloatCC::Equal,
            [false, true, true, false] => FloatCC::GreaterThanOrEqual,
            [false, false, true, false] => FloatCC::GreaterThan,
            [true, true, true, false] => FloatCC::Ordered,
            [true, false, true, true] => FloatCC::Equal.complement(),
            [false, false, false, true] => FloatCC::Ordered.complement(),
            // Not every instruction set has the rest.
            [true, false, true, false] => {
                let (less, greater) =
                    (self.ins().fcmp(FloatCC::LessThan, lhs, rhs), self.ins().fcmp(FloatCC::LessThan, rhs, lhs));
                let either = self.ins().bor(less, greater);
                return self.resize(either, result.register(), true);
            }
            [.., true] => {
                let opposite = self.compare_floats(layout, table.map(|holds| !holds), lhs, rhs);
                let truth = self.splat(result, 1);
                return self.ins().bxor(opposite, truth);
            }
        };
        let outcome = self.ins().fcmp(condition, lhs, rhs);
        self.resize(outcome, result.register(), true)
    }

    fn select(&mut self, _: Layout, condition: Value, on_true: Value, on_false: Value) -> Value {
        let ty = self.ty(on_true);
        if self.ty(condition).is_vector() {
            let mask = self.resize(condition, ty.as_int(), true);
            return self.blend(mask, on_true, on_false);
        }
        // For floats and vectors, Cranelift's `select` on x86 is a branch, which data would often mispredict.
        if ty.is_int() || !self.host.is_x86() {
            return self.ins().select(condition, on_true, on_false);
        }
        if ty.is_vector() {
            let lane = self.all_bits_if(condition, I64);
            let mask = self.spread(lane);
            return self.blend(mask, on_true, on_false);
        }
        let mask = self.low_lane_mask(condition, MAX_LOGIC_DEPTH);
        let mask = if ty.bits() == 64 { self.resize(mask, I64X2, true) } else { mask };
        let (on_true, on_false) = (self.in_low_lane(on_true), self.in_low_lane(on_false));
        let chosen = self.blend(mask, on_true, on_false);
        self.ins().extractlane(chosen, 0)
    }
}

impl Emitter<'_> {
    fn blend(&mut self, mask: Value, on_true: Value, on_false: Value) -> Value {
        let ty = self.ty(on_true);
        let lanes = if ty == I16X8 { I8X16 } else { ty.as_int() };
        let [mask, on_true, on_false] = [mask, on_true, on_false].map(|vector| self.reinterpret(vector, lanes));
        let chosen = if self.host.isa().has_blendv_lowering(lanes) {
            self.ins().blendv(mask, on_true, on_false)
        } else {
            self.ins().bitselect(mask, on_true, on_false)
        };
        self.reinterpret(chosen, ty)
    }

    /// A vector whose low lane, of 32 or 64 bits, is the mask of a scalar condition. Floats are compared again, as
    /// vectors, which saves the trip through the flags and an integer register.
    fn low_lane_mask(&mut self, condition: Value, depth: usize) -> Value {
        self.shared(Key::LowLaneMask(condition), |this| match this.definition(condition) {
            Some(InstructionData::FloatCompare { cond, args, .. }) => {
                let [lhs, rhs] = args.map(|operand| this.in_low_lane(operand));
                this.ins().fcmp(cond, lhs, rhs)
            }
            Some(InstructionData::Binary { opcode: opcode @ (Opcode::Band | Opcode::Bor | Opcode::Bxor), args })
                if this.compares_floats(condition, depth) =>
            {
                let masks = args.map(|operand| this.low_lane_mask(operand, depth - 1));
                let ty = if masks.iter().all(|&mask| this.ty(mask) == I32X4) { I32X4 } else { I64X2 };
                let [lhs, rhs] = masks.map(|mask| this.resize(mask, ty, true));
                this.binary(opcode, lhs, rhs)
            }
            _ if let Some(bit) = this.as_integer(condition) => this.uniform(I64X2, (bit & 1).wrapping_neg()),
            _ => {
                let lane = this.all_bits_if(condition, I64);
                this.ins().scalar_to_vector(I64X2, lane)
            }
        })
    }

    /// Whether a condition is logic on nothing but constants and comparisons of floats.
    fn compares_floats(&self, condition: Value, depth: usize) -> bool {
        match self.definition(condition) {
            Some(InstructionData::FloatCompare { .. } | InstructionData::UnaryImm { .. }) => true,
            Some(InstructionData::Binary { opcode: Opcode::Band | Opcode::Bor | Opcode::Bxor, args }) => {
                depth > 0 && args.iter().all(|&operand| self.compares_floats(operand, depth - 1))
            }
            _ => false,
        }
    }
}
