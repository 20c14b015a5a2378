//! One number, as the formulas want it.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Shl, Shr, Sub};

use terrace_formulas::{Arithmetic, Real};

pub(super) trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const IS_SINGLE: bool;
    const ONE: Self;
    type Bits: Copy
        + Add<i64, Output = Self::Bits>
        + BitAnd<i64, Output = Self::Bits>
        + BitOr<i64, Output = Self::Bits>
        + Neg<Output = Self::Bits>
        + Shl<i64, Output = Self::Bits>
        + Shr<i64, Output = Self::Bits>;

    fn from_f64(value: f64) -> Self;
    fn from_bits(bits: Self::Bits) -> Self;
    fn bits(self) -> Self::Bits;
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn copysign(self, other: Self) -> Self;

    #[inline(always)]
    fn abs(self) -> Self {
        self.copysign(Self::ONE)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Lane<T>(pub(super) T);

#[derive(Clone, Copy)]
pub(super) struct Bits<T>(T);

/// Implements operators, each by an expression of its operands.
macro_rules! operators {
    ($(impl$(<$generic:ident>)? $operator:ident$(<$other:ty>)? for $ty:ty { $method:ident($x:ident $(, $y:ident)?) = $result:expr })*) => {$(
        impl$(<$generic: Float>)? $operator$(<$other>)? for $ty {
            type Output = Self;

            #[inline(always)]
            fn $method(self $(, $y: $other)?) -> Self {
                let $x = self.0;
                Self($result)
            }
        }
    )*};
}

operators! {
    impl<T> Add<Self> for Lane<T> { add(x, y) = x + y.0 }
    impl<T> Sub<Self> for Lane<T> { sub(x, y) = x - y.0 }
    impl<T> Mul<Self> for Lane<T> { mul(x, y) = x * y.0 }
    impl<T> Div<Self> for Lane<T> { div(x, y) = x / y.0 }
    impl<T> Add<f64> for Lane<T> { add(x, y) = x + T::from_f64(y) }
    impl<T> Sub<f64> for Lane<T> { sub(x, y) = x - T::from_f64(y) }
    impl<T> Mul<f64> for Lane<T> { mul(x, y) = x * T::from_f64(y) }
    impl<T> Neg for Lane<T> { neg(x) = -x }
}

macro_rules! float {
    ($float:ty, $bits:ty) => {
        operators! {
            impl Add<i64> for Bits<$bits> { add(x, y) = x.wrapping_add(y as $bits) }
            impl BitAnd<i64> for Bits<$bits> { bitand(x, y) = x & y as $bits }
            impl BitOr<i64> for Bits<$bits> { bitor(x, y) = x | y as $bits }
            impl Shl<i64> for Bits<$bits> { shl(x, y) = x << y }
            impl Shr<i64> for Bits<$bits> { shr(x, y) = x >> y }
            impl Neg for Bits<$bits> { neg(x) = x.wrapping_neg() }
        }

        impl Float for $float {
            const IS_SINGLE: bool = size_of::<Self>() == 4;
            const ONE: Self = 1.0;
            type Bits = Bits<$bits>;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn from_bits(bits: Self::Bits) -> Self {
                Self::from_bits(bits.0)
            }

            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Bits(self.to_bits())
            }

            #[inline(always)]
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            #[inline(always)]
            fn copysign(self, other: Self) -> Self {
                self.copysign(other)
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);

/// Evaluates a polynomial as one of at most three terms in a power of `x`, each of which is a shorter polynomial.
struct Estrin<T> {
    math: Arithmetic,
    /// `x`, `x²`, `x⁴` and `x⁸`.
    powers: [Lane<T>; 4],
}

macro_rules! levels {
    ($($name:ident: $level:literal, $inner:ident;)*) => {$(
        #[inline(always)]
        fn $name(&self, coefficients: &[f64]) -> Lane<T> {
            const WIDTH: usize = 1 << $level;
            let power = self.powers[$level];
            if coefficients.len() <= WIDTH {
                return self.$inner(coefficients);
            }
            let (low, rest) = coefficients.split_at(WIDTH);
            if rest.len() <= WIDTH {
                return self.math.mul_add(power, self.$inner(rest), self.$inner(low));
            }
            let (middle, high) = rest.split_at(WIDTH);
            let upper = self.math.mul_add(power, self.$inner(high), self.$inner(middle));
            self.math.mul_add(power, upper, self.$inner(low))
        }
    )*};
}

impl<T: Float> Estrin<T> {
    #[inline(always)]
    fn pair(&self, coefficients: &[f64]) -> Lane<T> {
        self.math.horner(self.powers[0], coefficients)
    }

    levels! {
        in_twos: 1, pair;
        in_fours: 2, in_twos;
        in_eights: 3, in_fours;
    }
}

impl<T: Float> Real for Lane<T> {
    type Bits = T::Bits;
    type Condition = bool;

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self(T::from_f64(value))
    }

    #[inline(always)]
    fn fused(self, factor: Self, addend: Self) -> Self {
        Self(self.0.mul_add(factor.0, addend.0))
    }

    /// It has no loop or recursion, which would keep a long series from being vectorized.
    #[inline(always)]
    fn series(self, square: Self, coefficients: &[f64], math: Arithmetic) -> Self {
        let fourth = square * square;
        let estrin = Estrin { math, powers: [self, square, fourth, fourth * fourth] };
        match coefficients.len() {
            ..=6 => estrin.in_twos(coefficients),
            7..=12 => estrin.in_fours(coefficients),
            _ => estrin.in_eights(coefficients),
        }
    }

    #[inline(always)]
    fn at_least(self, bound: f64) -> Self {
        self.except(self.lt(bound), bound)
    }

    #[inline(always)]
    fn at_most(self, bound: f64) -> Self {
        self.except(self.0 > T::from_f64(bound), bound)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn copy_sign(self, other: Self) -> Self {
        Self(self.0.copysign(other.0))
    }

    #[inline(always)]
    fn lt(self, other: f64) -> bool {
        self.0 < T::from_f64(other)
    }

    #[inline(always)]
    fn eq(self, other: f64) -> bool {
        self.0 == T::from_f64(other)
    }

    #[inline(always)]
    fn select(condition: bool, on_true: Self, on_false: Self) -> Self {
        if condition { on_true } else { on_false }
    }

    #[inline(always)]
    fn bits(self) -> T::Bits {
        self.0.bits()
    }

    #[inline(always)]
    fn with_bits(self, bits: T::Bits) -> Self {
        Self(T::from_bits(bits))
    }
}
