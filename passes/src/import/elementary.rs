//! The elementary functions that `graph` lacks. Each formula avoids cancellation and early overflow.

use std::f64::consts::{LN_2, LN_10};

use terrace_core::{Builder, Element, Value};

use super::formula::{Operand, Term, formula};

/// Beyond this magnitude, `x * x + 1` is `x * x`.
const HUGE: f64 = 1e9;
/// Beyond this, `exp` is about to overflow in `f64`. Narrower results have overflowed before their wider type does.
const EXP_LIMIT: f64 = 709.0;

/// An elementary function of one operand that `graph` has no op for.
#[derive(Clone, Copy, Debug)]
pub struct Elementary(fn(Term) -> Term);

impl Elementary {
    /// The function that has this name in C, such as `sinh` or `log2`.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(Self(match name {
            "asin" => asin,
            "acos" => acos,
            "atan" => |x| x.atan2(1.0),
            "sinh" => sinh,
            "cosh" => cosh,
            "asinh" => asinh,
            "acosh" => acosh,
            "atanh" => atanh,
            "exp2" => |x| 2.0.beside(x).pow(x),
            "log2" => |x| x.log() / LN_2,
            "log10" => |x| x.log() / LN_10,
            _ => return None,
        }))
    }

    /// Applies it to a scalar or tensor of floats.
    pub fn build(self, b: &mut Builder, operand: Value) -> Value {
        widened(b, operand, self.0)
    }
}

/// Computes a function in the next wider type where there is one, so that its own rounding errors do not show.
pub(crate) fn widened(b: &mut Builder, operand: Value, function: fn(Term) -> Term) -> Value {
    let element = b.ty(operand).element();
    let wide = if element.is_half() { Element::F32 } else { Element::F64 };
    formula(b, [operand], |[x]| function(x.convert(wide)).convert(element))
}

pub(crate) fn asin(x: Term) -> Term {
    x.atan2(cosine_from_sine(x))
}

pub(crate) fn acos(x: Term) -> Term {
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

pub(crate) fn sinh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.expm1();
    let ratio = (grown / (grown + 1.0)).unless(grown.gt(HUGE), 1.0);
    beyond_exp_limit((grown + ratio) * 0.5, magnitude).copy_sign(x)
}

pub(crate) fn cosh(x: Term) -> Term {
    let magnitude = x.magnitude();
    let grown = magnitude.exp();
    beyond_exp_limit(grown * 0.5 + 0.5 / grown, magnitude)
}

pub(crate) fn asinh(x: Term) -> Term {
    let (magnitude, square) = (x.magnitude(), x * x);
    let moderate = (magnitude + square / ((square + 1.0).sqrt() + 1.0)).log1p();
    moderate.unless(magnitude.gt(HUGE), magnitude.log() + LN_2).copy_sign(x)
}

pub(crate) fn acosh(x: Term) -> Term {
    let excess = x - 1.0;
    let moderate = (excess + (excess * (x + 1.0)).sqrt()).log1p();
    moderate.unless(x.gt(HUGE), x.log() + LN_2).unless(x.lt(1.0), f64::NAN)
}

pub(crate) fn atanh(x: Term) -> Term {
    let magnitude = x.magnitude();
    (((magnitude + magnitude) / (1.0 - magnitude)).log1p() * 0.5).copy_sign(x)
}
