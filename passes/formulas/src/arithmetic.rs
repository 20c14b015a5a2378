//! The steps that the formulas share.

use crate::{Operand, Real};

/// Constants for `f32` and for `f64`. A polynomial's coefficients start with that of degree 0.
pub struct Table {
    pub(crate) single: &'static [f64],
    pub(crate) double: &'static [f64],
}

/// The floating-point format that a formula is written for.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    /// Whether it is `f32`, and not `f64`.
    pub is_single: bool,
    /// Whether a fused multiply-add is quick.
    pub fma: bool,
}

impl Arithmetic {
    /// The one of two that is for this format.
    #[inline(always)]
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.is_single { single } else { double }
    }

    /// A table's constants for this format.
    #[inline(always)]
    pub fn constants(self, table: &Table) -> &'static [f64] {
        self.pick(table.single, table.double)
    }

    /// How many bits lie below the exponent.
    #[inline(always)]
    pub fn fraction_bits(self) -> i64 {
        self.pick(23, 52)
    }

    /// The exponent field of 1.
    #[inline(always)]
    pub fn exponent_bias(self) -> i64 {
        self.pick(127, 1023)
    }

    /// The bits of a number in this format.
    #[inline(always)]
    pub fn bits_of(self, value: f64) -> i64 {
        self.pick((value as f32).to_bits().into(), value.to_bits() as i64)
    }

    /// The least number from which on only integers can be represented.
    #[inline(always)]
    pub(crate) fn first_without_fraction(self) -> f64 {
        (1_i64 << self.fraction_bits()) as f64
    }

    /// `x * y + z`.
    #[inline(always)]
    pub fn mul_add<T: Real>(self, x: T, y: impl Operand<T>, z: impl Operand<T>) -> T {
        if self.fma { x.fused(y.like(x), z.like(x)) } else { x * y.like(x) + z.like(x) }
    }

    /// The integer nearest to `x * scale`, and an integer whose low bits are that plus `offset`.
    ///
    /// Adding a large number pushes the fraction out, and leaves the integer at the bottom of the sum's bits.
    #[inline(always)]
    pub fn nearest_integer<T: Real>(self, x: T, scale: f64, offset: i64) -> (T, T::Bits) {
        let large = 1.5 * self.first_without_fraction() + offset as f64;
        let sum = self.mul_add(x, scale, large);
        (sum - large, sum.bits())
    }

    /// `x - quotient * divisor`, where the divisor is `scale` times the sum of its pieces, as in Cody and Waite's method.
    #[inline(always)]
    pub(crate) fn remainder<T: Real>(self, mut x: T, quotient: T, scale: f64, pieces: &Table) -> T {
        for &piece in self.constants(pieces) {
            x = self.mul_add(quotient, -scale * piece, x);
        }
        x
    }

    /// A polynomial, by Horner's rule.
    #[inline(always)]
    pub fn horner<T: Real>(self, x: T, terms: &[impl Operand<T>]) -> T {
        let (highest, others) = terms.split_last().expect("a polynomial has terms");
        let mut sum = highest.like(x);
        for &term in others.iter().rev() {
            sum = self.mul_add(x, sum, term);
        }
        sum
    }

    /// `P(x)`.
    #[inline(always)]
    pub fn polynomial<T: Real>(self, x: T, coefficients: &Table) -> T {
        match self.constants(coefficients) {
            few @ ([_, _] | [_, _, _]) => self.horner(x, few),
            many => x.series(x * x, many, self),
        }
    }

    /// `r + r² P(r)`.
    #[inline(always)]
    pub(crate) fn near_identity<T: Real>(self, r: T, coefficients: &Table) -> T {
        let square = r * r;
        self.mul_add(square, r.series(square, self.constants(coefficients), self), r)
    }

    /// `r + r³ P(r²)`, where `P(0)` is negative.
    #[inline(always)]
    pub fn odd_polynomial<T: Real>(self, r: T, coefficients: &Table) -> T {
        // A cube of -0 would change sign in the product, and turn the sum into +0.
        let square = r * r;
        let cube = self.mul_add(r, square, 0.0);
        self.mul_add(cube, self.polynomial(square, coefficients), r)
    }
}
