//! The special functions.

use terrace_dialects::build::broadcast::together_statically;
use terrace_dialects::build::special;

use super::operand::with_common_element;
use super::trace::op;
use super::{Array, Operand};

#[track_caller]
fn apply<const N: usize>(name: &str, operands: [Operand; N]) -> Array {
    op(operands, |b, operands| {
        let operands = with_common_element(b, operands)?;
        let operands = together_statically(b, &operands)?;
        special::apply(b, name, &operands)
    })
}

/// Declares a method for each function, given with its operands in their order. The one named `x` is `self`.
macro_rules! functions {
    ($($(#[doc = $doc:literal])* $name:ident($($before:ident),*; x $(; $after:ident)?);)*) => {$(
        $(#[doc = $doc])*
        #[track_caller]
        pub fn $name(&self $(, $before: impl Into<Operand>)* $(, $after: impl Into<Operand>)?) -> Self {
            apply(stringify!($name), [$($before.into(),)* self.into() $(, $after.into())?])
        }
    )*};
}

/// The special functions, of arrays of floats. A gradient through `iv`, `ive` or an incomplete function is an error.
impl Array {
    functions! {
        /// `log(1 + exp(self))`, without overflow.
        softplus(; x);
        /// `log(1 - exp(self))`, accurate near zero and far from it.
        log1mexp(; x);
        /// `self * log(y)`, or 0 where `self` is 0.
        xlogy(; x; y);
        /// The gamma function.
        gamma(; x);
        /// The logarithm of the magnitude of the gamma function.
        lgamma(; x);
        /// The derivative of [`Self::lgamma`].
        digamma(; x);
        /// The `n`th derivative of [`Self::digamma`].
        polygamma(n; x);
        /// Hurwitz's zeta function: the sum of `(q + k).pow(-self)` over all `k` from 0 on.
        zeta(; x; q);
        /// The inverse of [`Self::erf`].
        erfinv(; x);
        /// The inverse of [`Self::erfc`].
        erfcinv(; x);
        /// `exp(self * self) * erfc(self)`, without overflow.
        erfcx(; x);
        /// The modified Bessel function of the first kind and of order 0.
        i0(; x);
        /// The modified Bessel function of the first kind and of order 1.
        i1(; x);
        /// The modified Bessel function of the first kind and of any order.
        iv(order; x);
        /// [`Self::i0`] times `exp(-abs(self))`.
        i0e(; x);
        /// [`Self::i1`] times `exp(-abs(self))`.
        i1e(; x);
        /// [`Self::iv`] times `exp(-abs(self))`.
        ive(order; x);
        /// The regularized lower incomplete gamma function: the mass up to `self` of a gamma distribution.
        gammainc(shape; x);
        /// One less [`Self::gammainc`], accurate in the upper tail.
        gammaincc(shape; x);
        /// The regularized incomplete beta function: the mass up to `self` of a beta distribution.
        betainc(a, b; x);
    }
}
