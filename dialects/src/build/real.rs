//! Lets the formulas of [`terrace_formulas`] write ops.

use terrace_formulas::{Arithmetic, Real};

use super::formula::{Operand, Term};
use crate::graph::Function;

impl Real for Term<'_> {
    type Bits = Self;
    type Condition = Self;

    fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    fn fused(self, factor: Self, addend: Self) -> Self {
        self.apply(Function::Fma, &[factor, addend])
    }

    fn series(self, square: Self, coefficients: &[f64], math: Arithmetic) -> Self {
        estrin(math, square, &pairs(math, self, coefficients))
    }

    fn at_least(self, bound: f64) -> Self {
        self.max(bound)
    }

    fn at_most(self, bound: f64) -> Self {
        self.min(bound)
    }

    fn abs(self) -> Self {
        Term::abs(self)
    }

    fn copy_sign(self, other: Self) -> Self {
        Term::copy_sign(self, other)
    }

    fn lt(self, other: f64) -> Self {
        Term::lt(self, other)
    }

    fn eq(self, other: f64) -> Self {
        Term::eq(self, other)
    }

    fn select(condition: Self, on_true: Self, on_false: Self) -> Self {
        on_true.only_if(condition, on_false)
    }

    fn bits(self) -> Self {
        Term::bits(self)
    }

    fn with_bits(self, bits: Self) -> Self {
        bits.bitcast(self.element())
    }
}

/// A polynomial, by Estrin's scheme: neighbouring terms pair up into a polynomial in `x²`, and so on.
pub fn estrin<T: Real>(math: Arithmetic, x: T, terms: &[impl terrace_formulas::Operand<T>]) -> T {
    // For three terms Horner's rule is no deeper, and needs no square.
    if terms.len() <= 3 { math.horner(x, terms) } else { estrin(math, x * x, &pairs(math, x, terms)) }
}

fn pairs<T: Real>(math: Arithmetic, x: T, terms: &[impl terrace_formulas::Operand<T>]) -> Vec<T> {
    terms.chunks(2).map(|pair| math.horner(x, pair)).collect()
}
