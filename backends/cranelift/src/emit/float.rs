//! Floating-point arithmetic, on scalars and vectors.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::F32;
use cranelift_codegen::ir::{InstBuilder, Value};
use terrace_core::Scalar;
use terrace_dialects::graph::Function;

use super::constants::sign_bit;
use super::{Emitter, Layout};

/// Which of two numbers is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extreme {
    Min,
    Max,
}

impl Emitter<'_> {
    /// Applies a function to floats, if it is one that they have.
    pub(crate) fn on_floats(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value> {
        let rounds = self.host.isa().has_round();
        Some(match function {
            Function::Add => self.ins().fadd(x[0], x[1]),
            Function::Sub => self.ins().fsub(x[0], x[1]),
            Function::Mul => self.ins().fmul(x[0], x[1]),
            Function::Div => self.ins().fdiv(x[0], x[1]),
            Function::Sqrt => self.ins().sqrt(x[0]),
            Function::Min => self.extreme(Extreme::Min, x[0], x[1]),
            Function::Max => self.extreme(Extreme::Max, x[0], x[1]),
            Function::Neg => self.negate(x[0]),
            Function::Abs => self.magnitude(x[0]),
            Function::CopySign => {
                let magnitude = self.magnitude(x[0]);
                self.with_sign_of(x[1], magnitude)
            }
            Function::Fma if self.host.has_fma() => {
                let [lhs, rhs, addend] = [x[0], x[1], x[2]].map(|operand| self.expose_negation(operand));
                self.ins().fma(lhs, rhs, addend)
            }
            Function::Floor if rounds => self.ins().floor(x[0]),
            Function::Ceil if rounds => self.ins().ceil(x[0]),
            Function::Trunc if rounds => self.ins().trunc(x[0]),
            Function::RoundEven if rounds => self.ins().nearest(x[0]),
            Function::Round => {
                // With a whole half, the number just below a half would round up to one.
                let ty = layout.register();
                let half = if ty.lane_type() == F32 { 0.5_f32.next_down().into() } else { 0.5_f64.next_down() };
                let half = self.float(ty, half);
                let away_from_zero = self.with_sign_of(x[0], half);
                let nudged = self.ins().fadd(x[0], away_from_zero);
                self.on_floats(Function::Trunc, layout, &[nudged])?
            }
            Function::Rsqrt => {
                let (one, root) = (self.float(layout.register(), 1.0), self.ins().sqrt(x[0]));
                self.ins().fdiv(one, root)
            }
            _ => {
                let (callee, lane) = (self.output.math(function, layout.element)?, layout.scalar().register());
                self.lane_by_lane(layout.lanes, x, |this, x| this.call(callee, x, Some(lane))[0])
            }
        })
    }

    // For `fneg` and `fabs`, Cranelift spends two more instructions on building the mask, each time.
    fn negate(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let sign = self.uniform(ty, sign_bit(ty));
        let negated = self.ins().bxor(value, sign);
        self.negations.insert(negated, value);
        negated
    }

    fn magnitude(&mut self, value: Value) -> Value {
        let ty = self.ty(value);
        let all_but_sign = self.uniform(ty, sign_bit(ty) - 1);
        self.ins().band(value, all_but_sign)
    }

    fn with_sign_of(&mut self, signed: Value, magnitude: Value) -> Value {
        let ty = self.ty(signed);
        let mask = self.uniform(ty, sign_bit(ty));
        let sign = self.ins().band(signed, mask);
        self.ins().bor(sign, magnitude)
    }

    /// Spells a negation as the `fneg` that Cranelift folds into a fused multiply-add.
    fn expose_negation(&mut self, value: Value) -> Value {
        self.negations.get(&value).copied().map_or(value, |original| self.ins().fneg(original))
    }

    /// x86's minimum or maximum, which is `fallback` if the operands are equal or unordered.
    pub(crate) fn extreme_or(&mut self, which: Extreme, value: Value, fallback: Value) -> Value {
        let (lesser, greater) = if which == Extreme::Min { (value, fallback) } else { (fallback, value) };
        let (ty, wins) = (self.ty(value), self.ins().fcmp(FloatCC::LessThan, lesser, greater));
        if !ty.is_vector() {
            return self.ins().select(wins, value, fallback);
        }
        let wins = self.reinterpret(wins, ty);
        self.ins().bitselect(wins, value, fallback)
    }

    /// IEEE's minimum or maximum. Cranelift's own, on x86, branch or spend instructions on the payload of a NaN.
    fn extreme(&mut self, which: Extreme, lhs: Value, rhs: Value) -> Value {
        if !self.host.is_x86() {
            return if which == Extreme::Min { self.ins().fmin(lhs, rhs) } else { self.ins().fmax(lhs, rhs) };
        }
        // The two orders agree, unless the operands are zeros of both signs or one is NaN. Then each gives one operand.
        let (ty, first, second) = (self.ty(lhs), self.extreme_or(which, lhs, rhs), self.extreme_or(which, rhs, lhs));
        if which == Extreme::Min {
            return self.ins().bor(first, second);
        }
        if ty.is_vector() {
            let (ordered, unordered) = (self.ins().band(first, second), self.ins().fcmp(FloatCC::Unordered, lhs, rhs));
            let nan = self.reinterpret(unordered, ty);
            return self.ins().bor(ordered, nan);
        }
        // This is `x - 0` if they agree, `-0 - -0` for the two zeros, and NaN less something otherwise.
        let (either, difference) = (self.ins().bor(first, second), self.ins().bxor(first, second));
        self.ins().fsub(either, difference)
    }

    /// IEEE's minimum or maximum of a value and a constant that is not NaN.
    pub(crate) fn bounded(&mut self, which: Extreme, layout: Layout, value: Value, bound: Scalar) -> Value {
        let (constant, bound) = (self.constant(layout, |_| bound), bound.to_f64());
        if !self.host.is_x86() {
            return self.extreme(which, value, constant);
        }
        // A tie goes to `value`, which is wrong only if the bound is the zero that should beat the other.
        let result = self.extreme_or(which, constant, value);
        match which {
            Extreme::Min if bound == 0.0 && bound.is_sign_negative() => self.ins().bor(result, constant),
            Extreme::Max if bound == 0.0 && bound.is_sign_positive() => self.ins().fadd(result, constant),
            _ => result,
        }
    }
}
