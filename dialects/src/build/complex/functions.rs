//! The complex forms of the [elementary functions](crate::build::Elementary) that `graph` lacks. They take parts in `f64`.
//!
//! The inverse sine and cosine come from the square roots of `1 ± z`, as in Kahan's "Branch cuts for complex elementary
//! functions", so they inherit their branch cuts and cancel nothing.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_E};

use terrace_core::{Builder, Value};

use super::Complex;
use super::formulas::{is_infinite, sign_of};
use crate::build::elementary::{self, HUGE};
use crate::build::formula::{Operand, Term, formula};

/// Applies one of these functions to a complex value.
pub fn widened(b: &mut Builder, operand: Value, function: fn(Complex) -> Complex) -> Value {
    formula(b, [operand], |[z]| function(Complex::of(z).widened()).convert(z.element().part()).join())
}

/// `z * z`, whose real part neither cancels nor overflows early.
pub fn square(z: Complex) -> Complex {
    let Complex { re: x, im: y } = z;
    let re = (x - y) * (x + y);
    let are_equal = x.abs().eq(y.abs()) & x.finite();
    Complex::new(re.unless(are_equal & re.nan(), 0.0), x * y * 2.0)
}

/// 2 to the power `z`.
pub fn exp2(z: Complex) -> Complex {
    Complex::polar(elementary::exp2(z.re), z.im * LN_2)
}

/// The logarithm to base 2.
pub fn log2(z: Complex) -> Complex {
    z.log().map(|x| x * LOG2_E)
}

/// The logarithm to base 10.
pub fn log10(z: Complex) -> Complex {
    z.log().map(|x| x * LOG10_E)
}

/// The hyperbolic sine.
pub fn sinh(z: Complex) -> Complex {
    z.sinh()
}

/// The hyperbolic cosine.
pub fn cosh(z: Complex) -> Complex {
    z.cosh()
}

/// The square roots of `1 - z` and `1 + z`.
fn roots(z: Complex) -> [Complex; 2] {
    [Complex::new(1.0 - z.re, -z.im).sqrt(), Complex::new(z.re + 1.0, z.im).sqrt()]
}

/// Whether 1 is nothing beside `z * z`.
fn is_huge(z: Complex) -> Term {
    z.re.abs().gt(HUGE) | z.im.abs().gt(HUGE)
}

/// The inverse sine.
pub fn asin(z: Complex) -> Complex {
    let [below, above] = roots(z);
    let re = z.re.atan2(below.re * above.re - below.im * above.im);
    let moderate = Complex::new(re, elementary::asinh(below.re * above.im - below.im * above.re));
    moderate.unless(is_huge(z), Complex::new(z.re.atan2(z.im.magnitude()), (z.log().re + LN_2) * sign_of(z.im)))
}

/// The inverse cosine.
pub fn acos(z: Complex) -> Complex {
    let [below, above] = roots(z);
    let re = (below.re.atan2(above.re) * 2.0).unless(is_huge(z), z.im.magnitude().atan2(z.re));
    Complex::new(re, -asin(z).im)
}

/// The inverse hyperbolic sine.
pub fn asinh(z: Complex) -> Complex {
    asin(z.swapped()).swapped()
}

/// The inverse hyperbolic cosine.
pub fn acosh(z: Complex) -> Complex {
    let (Complex { re, im }, side) = (acos(z), sign_of(z.im));
    Complex::new(-im * side, re * side)
}

/// The inverse hyperbolic tangent.
pub fn atanh(z: Complex) -> Complex {
    /// Nearer to the pole than this, the square of the distance may underflow.
    const NEAR: f64 = 1e-100;
    let (x, y) = (z.re.magnitude(), z.im);
    let to_pole = Complex::new(1.0 - x, y);
    let re = (x * 4.0 / (to_pole.re * to_pole.re + y * y)).log1p() * 0.25;
    let re = re.unless(to_pole.size().lt(NEAR), (LN_2 - y.magnitude().log()) * 0.5);
    let moderate = Complex::new(re, (y * 2.0).atan2(to_pole.re * (x + 1.0) - y * y) * 0.5);

    let (zero, one) = (0.0.beside(x), 1.0.beside(x));
    let reciprocal = Complex::new(one, zero) / Complex::new(x, y);
    let huge = Complex::new(
        reciprocal.re.unless(is_infinite(x) | is_infinite(y), 0.0),
        reciprocal.im.unless(is_infinite(y), 0.0) + sign_of(y) * FRAC_PI_2,
    );
    let result = moderate.unless(is_huge(z), huge);
    Complex::new(result.re.magnitude() * sign_of(z.re), result.im)
}

/// The inverse tangent.
pub fn atan(z: Complex) -> Complex {
    atanh(z.swapped()).swapped()
}
