//! Floating-point arithmetic, on scalars and vectors.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstBuilder, Value};
use terrace_dialects::graph::Function;

use super::Emitter;
use crate::emit::{Constants, Extreme, Floats, Layout};

impl Floats for Emitter<'_> {
    fn on_floats(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value> {
        let rounds = self.host.isa().has_round();
        Some(match function {
            Function::Add => self.ins().fadd(x[0], x[1]),
            Function::Sub => self.ins().fsub(x[0], x[1]),
            Function::Mul => self.ins().fmul(x[0], x[1]),
            Function::Div => self.ins().fdiv(x[0], x[1]),
            Function::Sqrt => self.ins().sqrt(x[0]),
            Function::And => self.ins().band(x[0], x[1]),
            Function::Or => self.ins().bor(x[0], x[1]),
            Function::Xor => self.ins().bxor(x[0], x[1]),
            // On x86, Cranelift's own branch or spend instructions on the payload of a NaN.
            Function::Min if !self.host.is_x86() => self.ins().fmin(x[0], x[1]),
            Function::Max if !self.host.is_x86() => self.ins().fmax(x[0], x[1]),
            Function::Neg => self.negate(layout, x[0]),
            Function::Fma if self.host.has_fma() => {
                let [lhs, rhs, addend] = [x[0], x[1], x[2]].map(|operand| self.expose_negation(operand));
                self.ins().fma(lhs, rhs, addend)
            }
            Function::Floor if rounds => self.ins().floor(x[0]),
            Function::Ceil if rounds => self.ins().ceil(x[0]),
            Function::Trunc if rounds => self.ins().trunc(x[0]),
            Function::RoundEven if rounds => self.ins().nearest(x[0]),
            _ => return None,
        })
    }

    fn extreme_or(&mut self, which: Extreme, _: Layout, value: Value, fallback: Value) -> Value {
        let (lesser, greater) = if which == Extreme::Min { (value, fallback) } else { (fallback, value) };
        let (ty, wins) = (self.ty(value), self.ins().fcmp(FloatCC::LessThan, lesser, greater));
        if !ty.is_vector() {
            return self.ins().select(wins, value, fallback);
        }
        let wins = self.reinterpret(wins, ty);
        self.ins().bitselect(wins, value, fallback)
    }

    fn has_extreme_or(&self) -> bool {
        self.host.is_x86()
    }
}

impl Emitter<'_> {
    /// For `fneg`, Cranelift spends two more instructions on building the mask, each time.
    fn negate(&mut self, layout: Layout, value: Value) -> Value {
        let sign = self.splat(layout, layout.sign_bit());
        let negated = self.ins().bxor(value, sign);
        self.negations.insert(negated, value);
        negated
    }

    /// Spells a negation as the `fneg` that Cranelift folds into a fused multiply-add.
    fn expose_negation(&mut self, value: Value) -> Value {
        self.negations.get(&value).copied().map_or(value, |original| self.ins().fneg(original))
    }
}
