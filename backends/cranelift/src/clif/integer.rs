//! Integer arithmetic, on scalars and vectors.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32};
use cranelift_codegen::ir::{InstBuilder, Opcode, Value};
use terrace_dialects::graph::Function;

use super::Emitter;
use crate::emit::{Constants, Integers, Layout};

impl Integers for Emitter<'_> {
    fn on_integers(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Option<Value> {
        let is_scalar = !layout.is_vector();
        let has_bytes = layout.register() == I8X16;
        Some(match function {
            Function::Add => self.ins().iadd(x[0], x[1]),
            Function::Sub => self.ins().isub(x[0], x[1]),
            Function::Mul if !has_bytes => self.ins().imul(x[0], x[1]),
            Function::Div if is_scalar => self.binary(if signed { Opcode::Sdiv } else { Opcode::Udiv }, x[0], x[1]),
            Function::Rem if is_scalar => self.binary(if signed { Opcode::Srem } else { Opcode::Urem }, x[0], x[1]),
            Function::Min if signed => self.ins().smin(x[0], x[1]),
            Function::Min => self.ins().umin(x[0], x[1]),
            Function::Max if signed => self.ins().smax(x[0], x[1]),
            Function::Max => self.ins().umax(x[0], x[1]),
            Function::Abs => self.ins().iabs(x[0]),
            Function::And => self.ins().band(x[0], x[1]),
            Function::Or => self.ins().bor(x[0], x[1]),
            Function::Xor => self.ins().bxor(x[0], x[1]),
            Function::ShiftLeft => self.shift(Opcode::Ishl, x[0], x[1])?,
            Function::ShiftRightLogical => self.shift(Opcode::Ushr, x[0], x[1])?,
            Function::ShiftRightArithmetic => self.shift(Opcode::Sshr, x[0], x[1])?,
            Function::Popcount if is_scalar || has_bytes => self.ins().popcnt(x[0]),
            Function::LeadingZeros if is_scalar => self.ins().clz(x[0]),
            _ => return None,
        })
    }

    fn multiply_high(&mut self, signed: bool, layout: Layout, lhs: Value, rhs: Value) -> Option<Value> {
        (!layout.is_vector()).then(|| self.binary(if signed { Opcode::Smulhi } else { Opcode::Umulhi }, lhs, rhs))
    }

    fn product_fits(&mut self, lhs: Value, rhs: Value) -> Value {
        let (_, overflows) = self.ins().smul_overflow(lhs, rhs);
        self.ins().icmp_imm_s(IntCC::Equal, overflows, 0)
    }
}

impl Emitter<'_> {
    /// Cranelift shifts all lanes by the same amount.
    fn shift(&mut self, opcode: Opcode, value: Value, amount: Value) -> Option<Value> {
        let amount = match self.as_integer(amount) {
            Some(constant) => self.integer(I32, constant as i64),
            None if self.ty(amount).is_vector() => self.operand_of(amount, &[Opcode::Splat])?,
            None => amount,
        };
        Some(self.binary(opcode, value, amount))
    }

    pub(super) fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        let ty = self.ty(lhs);
        let (inst, dfg) = self.ins().Binary(opcode, ty, lhs, rhs);
        dfg.first_result(inst)
    }
}
