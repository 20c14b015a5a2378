//! Integer arithmetic, on scalars and vectors.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I16X8, I32};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};
use terrace_dialects::graph::Function;

use super::constants::sign_bit;
use super::{Emitter, Layout};

impl Emitter<'_> {
    /// Applies a function to integers, if it is one that they have.
    pub(crate) fn on_integers(
        &mut self,
        function: Function,
        signed: bool,
        layout: Layout,
        x: &[Value],
    ) -> Option<Value> {
        let lanes = layout.lanes;
        Some(match function {
            Function::Add => self.ins().iadd(x[0], x[1]),
            Function::Sub => self.ins().isub(x[0], x[1]),
            Function::Mul => self.multiply(x[0], x[1]),
            Function::Div => self.divide(lanes, signed, x[0], x[1]),
            Function::Rem => self.remainder(lanes, signed, x[0], x[1]),
            Function::Min if signed => self.ins().smin(x[0], x[1]),
            Function::Min => self.ins().umin(x[0], x[1]),
            Function::Max if signed => self.ins().smax(x[0], x[1]),
            Function::Max => self.ins().umax(x[0], x[1]),
            Function::Abs => self.ins().iabs(x[0]),
            Function::And => self.ins().band(x[0], x[1]),
            Function::Or => self.ins().bor(x[0], x[1]),
            Function::Xor => self.ins().bxor(x[0], x[1]),
            Function::ShiftLeft => self.shift(Opcode::Ishl, lanes, x[0], x[1]),
            Function::ShiftRightLogical => self.shift(Opcode::Ushr, lanes, x[0], x[1]),
            Function::ShiftRightArithmetic => self.shift(Opcode::Sshr, lanes, x[0], x[1]),
            Function::Popcount if layout.register() == I8X16 => self.ins().popcnt(x[0]),
            Function::Popcount => self.lane_by_lane(lanes, x, |this, x| this.ins().popcnt(x[0])),
            Function::LeadingZeros => self.lane_by_lane(lanes, x, |this, x| this.ins().clz(x[0])),
            _ => return None,
        })
    }

    /// Whether an integer is other than `constant`.
    pub(crate) fn differs_from(&mut self, value: Value, constant: i64) -> Value {
        self.ins().icmp_imm_s(IntCC::NotEqual, value, constant)
    }

    fn shift(&mut self, opcode: Opcode, lanes: usize, value: Value, amount: Value) -> Value {
        if let Some(amount) = self.as_integer(amount) {
            return self.shift_by(opcode, value, amount as u32);
        }
        // Cranelift shifts all lanes by the same amount.
        match self.operand_of(amount, &[Opcode::Splat]) {
            Some(amount) => self.binary(opcode, value, amount),
            None => self.lane_by_lane(lanes, &[value, amount], |this, x| this.binary(opcode, x[0], x[1])),
        }
    }

    fn shift_by(&mut self, opcode: Opcode, value: Value, amount: u32) -> Value {
        if amount == 0 {
            return value;
        }
        let amount = self.integer(I32, amount.into());
        self.binary(opcode, value, amount)
    }

    pub(super) fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        let ty = self.ty(lhs);
        let (inst, dfg) = self.ins().Binary(opcode, ty, lhs, rhs);
        dfg.first_result(inst)
    }

    fn multiply(&mut self, lhs: Value, rhs: Value) -> Value {
        match (self.as_integer(lhs), self.as_integer(rhs)) {
            (_, Some(factor)) if factor.is_power_of_two() => self.multiply_by(lhs, factor),
            (Some(factor), _) if factor.is_power_of_two() => self.multiply_by(rhs, factor),
            _ if self.ty(lhs) == I8X16 => self.multiply_bytes(lhs, rhs),
            _ => self.ins().imul(lhs, rhs),
        }
    }

    pub(super) fn multiply_by(&mut self, value: Value, factor: u64) -> Value {
        if factor.is_power_of_two() {
            return self.shift_by(Opcode::Ishl, value, factor.ilog2());
        }
        let factor = self.uniform(self.ty(value), factor);
        self.multiply(value, factor)
    }

    /// x86 cannot multiply bytes, so the even and the odd ones go separately, as halves of wider lanes.
    fn multiply_bytes(&mut self, lhs: Value, rhs: Value) -> Value {
        let (lhs, rhs) = (self.reinterpret(lhs, I16X8), self.reinterpret(rhs, I16X8));
        let (low_byte, even) = (self.integer(I16X8, 0xFF), self.ins().imul(lhs, rhs));
        let (lhs_odd, rhs_odd) = (self.shift_by(Opcode::Ushr, lhs, 8), self.ins().band_not(rhs, low_byte));
        let (even, odd) = (self.ins().band(even, low_byte), self.ins().imul(lhs_odd, rhs_odd));
        let product = self.ins().bor(even, odd);
        self.reinterpret(product, I8X16)
    }

    pub(crate) fn remainder(&mut self, lanes: usize, signed: bool, lhs: Value, rhs: Value) -> Value {
        match self.positive_constant(rhs) {
            Some(divisor) if divisor.is_power_of_two() && !signed => {
                let low_bits = self.uniform(self.ty(lhs), divisor - 1);
                self.ins().band(lhs, low_bits)
            }
            Some(divisor) => {
                let quotient = self.divide(lanes, signed, lhs, rhs);
                let multiple = self.multiply_by(quotient, divisor);
                self.ins().isub(lhs, multiple)
            }
            None => {
                let opcode = if signed { Opcode::Srem } else { Opcode::Urem };
                self.lane_by_lane(lanes, &[lhs, rhs], |this, x| this.binary(opcode, x[0], x[1]))
            }
        }
    }

    fn divide(&mut self, lanes: usize, signed: bool, lhs: Value, rhs: Value) -> Value {
        match self.positive_constant(rhs) {
            Some(1) => lhs,
            Some(divisor) if divisor.is_power_of_two() => self.divide_by_shifting(signed, lhs, divisor.ilog2()),
            Some(divisor) => {
                self.lane_by_lane(lanes, &[lhs], |this, x| this.divide_by_multiplying(signed, x[0], divisor))
            }
            None => {
                let opcode = if signed { Opcode::Sdiv } else { Opcode::Udiv };
                self.lane_by_lane(lanes, &[lhs, rhs], |this, x| this.binary(opcode, x[0], x[1]))
            }
        }
    }

    fn positive_constant(&self, value: Value) -> Option<u64> {
        self.as_integer(value).filter(|constant| (1..sign_bit(self.ty(value))).contains(constant))
    }

    fn divide_by_shifting(&mut self, signed: bool, value: Value, log2: u32) -> Value {
        if !signed {
            return self.shift_by(Opcode::Ushr, value, log2);
        }
        // A shift rounds down, so a negative number first gains one less than the divisor.
        let width = self.ty(value).lane_bits();
        let sign = self.shift_by(Opcode::Sshr, value, width - 1);
        let bias = self.shift_by(Opcode::Ushr, sign, width - log2);
        let biased = self.ins().iadd(value, bias);
        self.shift_by(Opcode::Sshr, biased, log2)
    }

    /// Granlund and Montgomery's division: the high half of a product with the reciprocal, rounded up. The reciprocal
    /// needs a bit more than a register has, and adding `value` makes up for that.
    fn divide_by_multiplying(&mut self, signed: bool, value: Value, divisor: u64) -> Value {
        let (ty, log2) = (self.ty(value), divisor.ilog2());
        let reciprocal = (1_u128 << (ty.bits() + log2 + u32::from(!signed))) / u128::from(divisor) + 1;
        let reciprocal = self.uniform(ty, reciprocal as u64);
        if signed {
            let high = self.ins().smulhi(value, reciprocal);
            let sum = self.ins().iadd(high, value);
            let rounded_down = self.shift_by(Opcode::Sshr, sum, log2);
            let sign = self.shift_by(Opcode::Sshr, value, ty.bits() - 1);
            return self.ins().isub(rounded_down, sign);
        }
        let high = self.ins().umulhi(value, reciprocal);
        let difference = self.ins().isub(value, high);
        let half_difference = self.shift_by(Opcode::Ushr, difference, 1);
        let half_sum = self.ins().iadd(half_difference, high);
        self.shift_by(Opcode::Ushr, half_sum, log2)
    }
}
