//! Integer arithmetic that is more than one instruction: division by constants, and what vectors lack.

use terrace_dialects::graph::Function::{
    self, Add, And, Div, Mul, Rem, ShiftLeft, ShiftRightArithmetic, ShiftRightLogical, Sub,
};

use super::{Emit, Key, Layout, Value};

impl dyn Emit + '_ {
    /// Applies a function to integers, if it is one that they have.
    pub(crate) fn integer(&mut self, function: Function, signed: bool, layout: Layout, x: &[Value]) -> Option<Value> {
        let is_positive = |constant: &u64| (1..layout.sign_bit()).contains(constant);
        let constant = x.get(1).and_then(|&rhs| self.as_integer(rhs)).filter(is_positive);
        let direct = match (function, constant) {
            (Mul, Some(factor)) if factor.is_power_of_two() => {
                Some(self.shift(ShiftLeft, layout, x[0], factor.ilog2()))
            }
            (Mul, None)
                if self.as_integer(x[0]).is_some_and(u64::is_power_of_two) && self.as_integer(x[1]).is_none() =>
            {
                self.integer(Mul, signed, layout, &[x[1], x[0]])
            }
            (Div, Some(divisor)) => self.divide(signed, layout, x[0], divisor),
            (Rem, Some(divisor)) if divisor.is_power_of_two() && !signed => {
                Some(self.with(And, layout, x[0], divisor - 1))
            }
            (Rem, Some(divisor)) => self.divide(signed, layout, x[0], divisor).map(|quotient| {
                let multiple = self.with(Mul, layout, quotient, divisor);
                self.binary(Sub, layout, x[0], multiple)
            }),
            _ => self.on_integers(function, signed, layout, x),
        };
        if direct.is_some() || !layout.is_vector() {
            return direct;
        }
        self.lane_by_lane(layout, layout, x, |this, x| this.integer(function, signed, layout.scalar(), x))
    }

    /// A function that does not care for signs.
    pub(crate) fn binary(&mut self, function: Function, layout: Layout, lhs: Value, rhs: Value) -> Value {
        self.integer(function, false, layout, &[lhs, rhs]).expect("integers have this function")
    }

    /// The same with a constant for its second operand.
    pub(crate) fn with(&mut self, function: Function, layout: Layout, lhs: Value, rhs: u64) -> Value {
        let rhs = self.splat(layout, rhs);
        self.binary(function, layout, lhs, rhs)
    }

    pub(crate) fn shift(&mut self, function: Function, layout: Layout, value: Value, amount: u32) -> Value {
        if amount == 0 { value } else { self.with(function, layout, value, amount.into()) }
    }

    /// `index * factor`, as a shift where possible, which an addressing mode can absorb.
    pub(crate) fn scaled(&mut self, index: Value, factor: i64) -> Value {
        let key = Key::Scaled(index, factor);
        self.available().get(key).unwrap_or_else(|| {
            let product = self.with(Mul, Layout::INDEX, index, factor as u64);
            self.available().insert(key, product)
        })
    }

    /// `lhs + rhs`, for addresses and indices.
    pub(crate) fn sum(&mut self, lhs: Value, rhs: Value) -> Value {
        let key = Key::Sum(lhs, rhs);
        self.available().get(key).unwrap_or_else(|| {
            let sum = self.binary(Add, Layout::INDEX, lhs, rhs);
            self.available().insert(key, sum)
        })
    }

    /// `index + constant`.
    pub(crate) fn displaced(&mut self, index: Value, constant: i64) -> Value {
        if constant == 0 { index } else { self.with(Add, Layout::INDEX, index, constant as u64) }
    }

    /// An address, and as much of a displacement as an instruction can hold.
    pub(crate) fn addressing_mode(&mut self, address: Value, displacement: i64) -> (Value, i32) {
        match i32::try_from(displacement) {
            Ok(offset) => (address, offset),
            Err(_) => (self.displaced(address, displacement), 0),
        }
    }

    fn divide(&mut self, signed: bool, layout: Layout, value: Value, divisor: u64) -> Option<Value> {
        match divisor {
            1 => Some(value),
            _ if divisor.is_power_of_two() => Some(self.divide_by_shifting(signed, layout, value, divisor.ilog2())),
            _ => self.divide_by_multiplying(signed, layout, value, divisor),
        }
    }

    fn divide_by_shifting(&mut self, signed: bool, layout: Layout, value: Value, log2: u32) -> Value {
        if !signed {
            return self.shift(ShiftRightLogical, layout, value, log2);
        }
        // A shift rounds down, so a negative number first gains one less than the divisor.
        let width = layout.lane_bits();
        let sign = self.shift(ShiftRightArithmetic, layout, value, width - 1);
        let bias = self.shift(ShiftRightLogical, layout, sign, width - log2);
        let biased = self.binary(Add, layout, value, bias);
        self.shift(ShiftRightArithmetic, layout, biased, log2)
    }

    /// Granlund and Montgomery's division: the high half of a product with the reciprocal, rounded up. The reciprocal
    /// needs a bit more than a lane has, and adding `value` makes up for that.
    fn divide_by_multiplying(&mut self, signed: bool, layout: Layout, value: Value, divisor: u64) -> Option<Value> {
        let (width, log2) = (layout.lane_bits(), divisor.ilog2());
        let reciprocal = (1_u128 << (width + log2 + u32::from(!signed))) / u128::from(divisor) + 1;
        let reciprocal = self.splat(layout, reciprocal as u64);
        let high = self.multiply_high(signed, layout, value, reciprocal)?;
        if signed {
            let sum = self.binary(Add, layout, high, value);
            let rounded_down = self.shift(ShiftRightArithmetic, layout, sum, log2);
            let sign = self.shift(ShiftRightArithmetic, layout, value, width - 1);
            return Some(self.binary(Sub, layout, rounded_down, sign));
        }
        let difference = self.binary(Sub, layout, value, high);
        let half_difference = self.shift(ShiftRightLogical, layout, difference, 1);
        let half_sum = self.binary(Add, layout, half_difference, high);
        Some(self.shift(ShiftRightLogical, layout, half_sum, log2))
    }
}
