//! Numbers of about 106 bits, as the sum of two `f64`s. The steps are Dekker's and Knuth's.

use std::ops::{Add, Div, Mul};

use terrace_dialects::build::formula::{Operand, Term};
use terrace_dialects::graph::Function;

/// `high + low`, where `low` is about a rounding error of `high`.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) high: Term<'a>,
    pub(super) low: Term<'a>,
}

/// `x * y + z`, rounded once whatever that costs the target.
pub(super) fn fused<'a>(x: Term<'a>, y: impl Operand<'a>, z: impl Operand<'a>) -> Term<'a> {
    x.apply(Function::Fma, &[y.beside(x), z.beside(x)])
}

impl<'a> Pair<'a> {
    /// `x + y`, exactly.
    pub(super) fn sum(x: Term<'a>, y: impl Operand<'a>) -> Self {
        let (y, high) = (y.beside(x), x + y);
        let from_y = high - x;
        Self { high, low: (x - (high - from_y)) + (y - from_y) }
    }

    /// `x * y`, exactly.
    pub(super) fn product(x: Term<'a>, y: impl Operand<'a>) -> Self {
        let high = x * y;
        Self { high, low: fused(x, y, -high) }
    }

    /// A constant, in the type of `other`.
    pub(super) fn constant([high, low]: [f64; 2], other: Term<'a>) -> Self {
        Self { high: high.beside(other), low: low.beside(other) }
    }

    /// The same number, with `high` as near to it as can be.
    pub(super) fn normalized(self) -> Self {
        Self::sum(self.high, self.low)
    }
}

impl<'a> From<Term<'a>> for Pair<'a> {
    fn from(high: Term<'a>) -> Self {
        Self { high, low: 0.0.beside(high) }
    }
}

impl<'a, T: Into<Pair<'a>>> Add<T> for Pair<'a> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let Self { high, low } = Self::sum(self.high, other.high);
        Self { high, low: low + (self.low + other.low) }
    }
}

impl<'a, T: Into<Pair<'a>>> Mul<T> for Pair<'a> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let Self { high, low } = Self::product(self.high, other.high);
        Self { high, low: fused(self.high, other.low, fused(self.low, other.high, low)) }
    }
}

impl Div for Pair<'_> {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        let high = self.high / divisor.high;
        let rest = fused(-high, divisor.low, fused(-high, divisor.high, self.high) + self.low);
        Self { high, low: rest / divisor.high }
    }
}
