//! The elementary functions that `graph` lacks. Each formula avoids cancellation and early overflow.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};

use terrace_core::{Builder, Element, Scalar, Value};

use super::complex::{Complex, functions};
use super::formula::{Term, formula};

/// Beyond this magnitude, `x * x + 1` is `x * x`.
pub(super) const HUGE: f64 = 1e9;
/// Beyond this, `exp` is about to overflow in `f64`. Narrower results have overflowed before their wider type does.
const EXP_LIMIT: f64 = 709.0;

/// An elementary function of one operand that `graph` has no op for.
#[derive(Clone, Copy, Debug)]
pub struct Elementary {
    real: fn(Term) -> Term,
    complex: fn(Complex) -> Complex,
}

impl Elementary {
    /// The function that has this name in C, such as `sinh` or `log2`.
    pub fn from_name(name: &str) -> Option<Self> {
        let both = |real: fn(Term) -> Term, complex: fn(Complex) -> Complex| Some(Self { real, complex });
        match name {
            "asin" => both(asin, functions::asin),
            "acos" => both(acos, functions::acos),
            "atan" => both(|x| x.atan2(1.0), functions::atan),
            "sinh" => both(sinh, functions::sinh),
            "cosh" => both(cosh, functions::cosh),
            "asinh" => both(asinh, functions::asinh),
            "acosh" => both(acosh, functions::acosh),
            "atanh" => both(atanh, functions::atanh),
            "exp2" => both(exp2, functions::exp2),
            "log2" => both(log2, functions::log2),
            "log10" => both(log10, functions::log10),
            _ => None,
        }
    }

    /// Applies it to a scalar or tensor of floats or complex numbers.
    pub fn build(self, b: &mut Builder, operand: Value) -> Value {
        if b.ty(operand).is_complex() {
            return functions::widened(b, operand, self.complex);
        }
        widened(b, operand, self.real)
    }
}

/// Computes a function in the next wider type where there is one, so that its own rounding errors do not show.
pub fn widened(b: &mut Builder, operand: Value, function: fn(Term) -> Term) -> Value {
    let element = b.ty(operand).element();
    let wide = if element.is_half() { Element::F32 } else { Element::F64 };
    formula(b, [operand], |[x]| function(x.convert(wide)).convert(element))
}

/// Computes a function that is accurate in its own type, unless that is a half.
pub fn in_f32_or_wider(b: &mut Builder, operand: Value, function: fn(Term) -> Term) -> Value {
    if b.ty(operand).element().is_half() {
        return widened(b, operand, function);
    }
    formula(b, [operand], |[x]| function(x))
}

/// How a type of floats lays out its bits.
struct Format {
    mantissa_bits: i64,
    bias: i64,
}

impl Format {
    fn of(element: Element) -> Self {
        let infinity = Scalar::highest(element).bits();
        let mantissa_bits = i64::from(infinity.trailing_zeros());
        Self { mantissa_bits, bias: (infinity >> (mantissa_bits + 1)) as i64 }
    }
}

/// `2^exponent`, made from its bits. It must be a normal number, and the exponent whole.
fn power_of_two(exponent: Term) -> Term {
    let element = exponent.element();
    let Format { mantissa_bits, bias } = Format::of(element);
    // The last place of this sum is 1, so its lowest bits are the biased exponent.
    let biased = (exponent + ((1 << mantissa_bits) + bias) as f64).bitcast(element.to_signed());
    (biased << mantissa_bits).bitcast(element)
}

/// It is exact where `x` is whole.
pub fn exp2(x: Term) -> Term {
    let bias = Format::of(x.element()).bias as f64;
    let whole = x.round_even().max(1.0 - bias).min(bias);
    ((x - whole) * LN_2).exp() * power_of_two(whole)
}

/// The whole `exponent` and the `fraction` for which `x` is `2^exponent * fraction`. The fraction lies between √½ and
/// √2, except where `2^-exponent` would not be a normal number. It alone carries the derivative.
fn split_exponent(x: Term) -> [Term; 2] {
    let element = x.element();
    let Format { mantissa_bits, bias } = Format::of(element);
    let to_next_power = Scalar::float(element, 1.0).bits() - Scalar::float(element, FRAC_1_SQRT_2).bits();
    let bits = x.abs().bitcast(element.to_signed()) + to_next_power as i64;
    let biased = (bits >> mantissa_bits).convert(Element::I32).max(1).min(2 * bias - 1);
    let exponent = (biased - bias).convert(element);
    [exponent, x * power_of_two(-exponent)]
}

/// The logarithm to base 2. It is exact for a power of two.
pub fn log2(x: Term) -> Term {
    let [exponent, fraction] = split_exponent(x);
    fraction.log() * LOG2_E + exponent
}

/// The leading part of `log10(2)` is so short that its product is exact, and so powers of ten have whole logarithms.
fn log10(x: Term) -> Term {
    const LEADING: f64 = 1233.0 / 4096.0;
    /// What `LOG10_2` lacks of the exact number.
    const ROUNDED_OFF: f64 = -2.803_728_127_785_170_4e-18;
    let [exponent, fraction] = split_exponent(x);
    exponent * LEADING + (fraction.log() * LOG10_E + exponent * (LOG10_2 - LEADING + ROUNDED_OFF))
}

/// The inverse sine.
pub fn asin(x: Term) -> Term {
    x.atan2(cosine_from_sine(x))
}

/// The inverse cosine.
pub fn acos(x: Term) -> Term {
    cosine_from_sine(x).atan2(x)
}

fn cosine_from_sine(x: Term) -> Term {
    ((1.0 - x) * (x + 1.0)).sqrt()
}

/// `value`, or `exp(magnitude) / 2` computed without overflow where that is needed.
fn beyond_exp_limit<'f>(value: Term<'f>, magnitude: Term<'f>) -> Term<'f> {
    let root = (magnitude * 0.5).exp();
    value.unless(magnitude.gt(EXP_LIMIT), root * 0.5 * root)
}

/// The hyperbolic sine.
pub fn sinh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.expm1();
    let ratio = (grown / (grown + 1.0)).unless(grown.gt(HUGE), 1.0);
    beyond_exp_limit((grown + ratio) * 0.5, magnitude).copy_sign(x)
}

/// The hyperbolic cosine.
pub fn cosh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.exp();
    beyond_exp_limit(grown * 0.5 + 0.5 / grown, magnitude)
}

/// The inverse hyperbolic sine.
pub fn asinh(x: Term) -> Term {
    let (magnitude, square) = (x.magnitude(), x * x);
    let moderate = (magnitude + square / ((square + 1.0).sqrt() + 1.0)).log1p();
    moderate.unless(magnitude.gt(HUGE), magnitude.log() + LN_2).copy_sign(x)
}

/// The inverse hyperbolic cosine.
pub fn acosh(x: Term) -> Term {
    let excess = x - 1.0;
    let moderate = (excess + (excess * (x + 1.0)).sqrt()).log1p();
    moderate.unless(x.gt(HUGE), x.log() + LN_2).unless(x.lt(1.0), f64::NAN)
}

/// The inverse hyperbolic tangent.
pub fn atanh(x: Term) -> Term {
    let magnitude = x.magnitude();
    (((magnitude + magnitude) / (1.0 - magnitude)).log1p() * 0.5).copy_sign(x)
}

/// The high half of the full product of two integers, which are signed if their type is.
pub fn high_half<'f>(x: Term<'f>, y: Term<'f>) -> Term<'f> {
    let element = x.element();
    let [u, v] = [x, y].map(|factor| factor.convert(Element::U64));
    if element.bits() < 64 {
        return ((u * v) >> i64::from(element.bits())).convert(element);
    }
    let [[u0, u1], [v0, v1]] = [u, v].map(|factor| [factor & 0xFFFF_FFFF, factor >> 32]);
    let middle = u1 * v0 + ((u0 * v0) >> 32);
    let high = (u1 * v1 + (middle >> 32) + ((u0 * v1 + (middle & 0xFFFF_FFFF)) >> 32)).convert(element);
    // A negative factor was taken to be 2^64 greater.
    high - y.unless(x.ge(0), 0) - x.unless(y.ge(0), 0)
}
