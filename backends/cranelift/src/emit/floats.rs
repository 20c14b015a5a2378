//! Floating-point arithmetic that is more than one instruction.

use terrace_core::Scalar;
use terrace_dialects::graph::Function::{
    self, Abs, Add, And, CopySign, Div, Max, Min, Or, Round, Rsqrt, Sqrt, Sub, Trunc, Xor,
};

use super::{Emit, Layout, Value};

/// Which of two numbers is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extreme {
    Min,
    Max,
}

impl dyn Emit + '_ {
    /// Applies a function to floats, unless that takes a call.
    pub(crate) fn float(&mut self, function: Function, layout: Layout, x: &[Value]) -> Option<Value> {
        if let Some(result) = self.on_floats(function, layout, x) {
            return Some(result);
        }
        match function {
            Min => self.extreme(Extreme::Min, layout, x[0], x[1]),
            Max => self.extreme(Extreme::Max, layout, x[0], x[1]),
            Abs => {
                let all_but_sign = self.splat(layout, layout.sign_bit() - 1);
                self.on_floats(And, layout, &[x[0], all_but_sign])
            }
            CopySign => {
                let magnitude = self.float(Abs, layout, &[x[0]])?;
                self.with_sign_of(layout, x[1], magnitude)
            }
            Round => {
                // With a whole half, the number just below a half would round up to one.
                let half = if layout.lane_bytes() == 4 { 0.5_f32.next_down().into() } else { 0.5_f64.next_down() };
                let half = self.number(layout, half);
                let away_from_zero = self.with_sign_of(layout, x[0], half)?;
                let nudged = self.on_floats(Add, layout, &[x[0], away_from_zero])?;
                self.on_floats(Trunc, layout, &[nudged])
            }
            Rsqrt => {
                let root = self.on_floats(Sqrt, layout, x)?;
                let one = self.number(layout, 1.0);
                self.on_floats(Div, layout, &[one, root])
            }
            _ => None,
        }
    }

    fn with_sign_of(&mut self, layout: Layout, signed: Value, magnitude: Value) -> Option<Value> {
        let mask = self.splat(layout, layout.sign_bit());
        let sign = self.on_floats(And, layout, &[signed, mask])?;
        self.on_floats(Or, layout, &[sign, magnitude])
    }

    /// IEEE's minimum or maximum, from x86's.
    fn extreme(&mut self, which: Extreme, layout: Layout, lhs: Value, rhs: Value) -> Option<Value> {
        // The two orders agree, unless the operands are zeros of both signs or one is NaN. Then each gives one operand.
        let orders = [self.extreme_or(which, layout, lhs, rhs), self.extreme_or(which, layout, rhs, lhs)];
        let either = self.on_floats(Or, layout, &orders)?;
        if which == Extreme::Min {
            return Some(either);
        }
        // This is `x - 0` if they agree, `-0 - -0` for the two zeros, and NaN less something otherwise.
        let difference = self.on_floats(Xor, layout, &orders)?;
        self.on_floats(Sub, layout, &[either, difference])
    }

    /// IEEE's minimum or maximum of a value and a constant that is not NaN.
    pub(crate) fn bounded(&mut self, function: Function, layout: Layout, value: Value, bound: Scalar) -> Option<Value> {
        let constant = self.splat(layout, bound.bits());
        if !self.has_extreme_or() {
            return self.float(function, layout, &[value, constant]);
        }
        // A tie goes to `value`, which is wrong only if the bound is the zero that should beat the other.
        let which = if function == Min { Extreme::Min } else { Extreme::Max };
        let result = self.extreme_or(which, layout, constant, value);
        let bound = bound.to_f64();
        match which {
            Extreme::Min if bound == 0.0 && bound.is_sign_negative() => self.on_floats(Or, layout, &[result, constant]),
            Extreme::Max if bound == 0.0 && bound.is_sign_positive() => {
                self.on_floats(Add, layout, &[result, constant])
            }
            _ => Some(result),
        }
    }
}
