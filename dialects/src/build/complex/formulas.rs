//! What each elementwise function means on complex numbers, as a formula of their parts. The interpreter evaluates these
//! formulas, and `split-complex` builds them.
//!
//! A result is within a few ULP of its magnitude, and overflows only if it must. The sign of a zero chooses the side of a
//! branch cut, and infinities follow C's Annex G where NumPy and XLA both do.
//!
//! Derivatives are taken of the formulas. So a special case replaces only a result that has no derivative, and no formula has
//! a kink where its function has none.

use std::f64::consts::{LN_2, PI};
use std::ops;

use terrace_core::{Element, Scalar};

use crate::build::formula::{Operand, Term};
use crate::graph::{Function, Predicate};

/// Beyond this, the hyperbolic tangent of a real number rounds to 1.
const TANH_LIMIT: f64 = 20.0;

/// A complex number in a formula.
#[derive(Clone, Copy)]
pub struct Complex<'f> {
    /// The real part.
    pub re: Term<'f>,
    /// The imaginary part.
    pub im: Term<'f>,
}

/// The parts of the result of a function that computes: two if it is complex, and otherwise one. A function of one operand
/// ignores `w`.
pub fn apply<'f>(function: Function, z: Complex<'f>, w: Complex<'f>) -> Vec<Term<'f>> {
    let result = match function {
        Function::Abs => return vec![z.abs()],
        Function::Compare(predicate) => return vec![z.compare(predicate, w)],
        Function::Add => z + w,
        Function::Sub => z - w,
        Function::Mul => z * w,
        Function::Div => z / w,
        Function::Pow => z.widened().pow(w.widened()).convert(z.re.element()),
        Function::Min => z.extreme(Predicate::Lt, w),
        Function::Max => z.extreme(Predicate::Gt, w),
        Function::Neg => -z,
        Function::Sign => z.sign(),
        Function::Sqrt => z.sqrt(),
        Function::Rsqrt => z.number(1.0) / z.sqrt(),
        Function::Cbrt => z.cbrt(),
        Function::Exp => z.exp(),
        Function::Expm1 => z.expm1(),
        Function::Log => z.log(),
        Function::Log1p => z.log1p(),
        Function::Tanh => z.tanh(),
        Function::Logistic => z.logistic(),
        Function::Sin => z.swapped().sinh().swapped(),
        Function::Cos => z.times_i().cosh(),
        Function::Tan => z.swapped().tanh().swapped(),
        Function::Atan2 => z.widened().atan2(w.widened()).convert(z.re.element()),
        _ => unreachable!("{function:?} computes nothing on complex numbers"),
    };
    vec![result.re, result.im]
}

/// As [`apply`], on numbers.
pub(crate) fn evaluate(function: Function, z: Scalar, w: Scalar) -> Scalar {
    let [z, w] = [z, w].map(|number| Complex::new(Term::known(number.real()), Term::known(number.imag())));
    let parts = apply(function, z, w).into_iter().filter_map(Term::number);
    parts.reduce(Scalar::complex).expect("the result has a part")
}

/// A power of two. Magnitudes between it and its reciprocal can be squared, and its own square brings any other there.
fn moderate_limit(part: Element) -> f64 {
    2_f64.powi(if part == Element::F32 { 50 } else { 400 })
}

/// Beyond this, the exponential is about to overflow.
fn exp_limit(part: Element) -> f64 {
    if part == Element::F32 { 88.0 } else { 709.0 }
}

pub(super) fn is_infinite(x: Term) -> Term {
    x.abs().eq(f64::INFINITY)
}

/// 1 with the sign of `x`.
pub(super) fn sign_of(x: Term) -> Term {
    1.0.beside(x).copy_sign(x)
}

/// A product, which is zero if this factor is, even if the other is not finite.
pub(super) fn zero_with<'f>(product: Term<'f>, factor: Term<'f>) -> Term<'f> {
    product.unless(factor.eq(0.0) & product.nan(), factor)
}

/// Whether a number is too large or too small to be squared.
#[derive(Clone, Copy)]
struct Scaling<'f> {
    /// The magnitude of the greater part.
    size: Term<'f>,
    limit: f64,
}

impl<'f> Scaling<'f> {
    fn of(size: Term<'f>) -> Self {
        Self { size, limit: moderate_limit(size.element()) }
    }

    /// `if_large` or `if_small` for a number that needs scaling, and `otherwise` for a moderate one.
    fn choose(self, if_large: f64, if_small: f64, otherwise: f64) -> Term<'f> {
        let Self { size, limit } = self;
        otherwise.beside(size).unless(size.gt(limit), if_large).unless(size.lt(1.0 / limit), if_small)
    }

    /// The factor that makes the number moderate, to some power.
    fn factor(self, power: f64) -> Term<'f> {
        let exponent = (2.0 * power) as i32;
        self.choose(self.limit.powi(-exponent), self.limit.powi(exponent), 1.0)
    }

    /// The logarithm of that factor.
    fn log(self) -> Term<'f> {
        let log = 2.0 * self.limit.log2().round() * LN_2;
        self.choose(-log, log, 0.0)
    }
}

/// `cosh(x)` and `sinh(|x|)`, each divided by `rest`, so that they overflow only well after the functions do.
struct Hyperbolic<'f> {
    cosh: Term<'f>,
    sinh: Term<'f>,
    rest: Term<'f>,
}

impl<'f> Hyperbolic<'f> {
    fn of(x: Term<'f>) -> Self {
        let magnitude = x.magnitude();
        let is_large = magnitude.gt(exp_limit(x.element()));
        let excess = magnitude.unless(is_large, magnitude * 0.5).expm1();
        let grown = excess + 1.0;
        Self {
            cosh: (grown + 1.0 / grown) * 0.5,
            sinh: (excess + (excess / grown).unless(is_large, 1.0)) * 0.5,
            rest: grown.only_if(is_large, 1.0),
        }
    }
}

impl<'f> Complex<'f> {
    /// The number with these parts.
    pub fn new(re: Term<'f>, im: Term<'f>) -> Self {
        Self { re, im }
    }

    /// The parts of a complex term.
    pub fn of(z: Term<'f>) -> Self {
        Self::new(z.real(), z.imag())
    }

    /// The complex term with its parts.
    pub fn join(self) -> Term<'f> {
        self.re.apply(Function::Complex, &[self.im])
    }

    /// A real number in its type and shape.
    fn number(self, value: f64) -> Self {
        Self::new(value.beside(self.re), 0.0.beside(self.re))
    }

    pub(super) fn map(self, change: impl Fn(Term<'f>) -> Term<'f>) -> Self {
        Self::new(change(self.re), change(self.im))
    }

    pub(super) fn convert(self, part: Element) -> Self {
        self.map(|x| x.convert(part))
    }

    pub(super) fn widened(self) -> Self {
        self.convert(Element::F64)
    }

    /// With its parts exchanged, which turns a hyperbolic function that is odd into the circular one.
    pub(super) fn swapped(self) -> Self {
        Self::new(self.im, self.re)
    }

    fn times_i(self) -> Self {
        Self::new(-self.im, self.re)
    }

    pub(super) fn unless(self, condition: Term<'f>, replacement: Self) -> Self {
        Self::new(self.re.unless(condition, replacement.re), self.im.unless(condition, replacement.im))
    }

    /// The magnitude of its greater part.
    pub(super) fn size(self) -> Term<'f> {
        self.re.abs().max(self.im.abs())
    }

    fn is_infinite(self) -> Term<'f> {
        is_infinite(self.re) | is_infinite(self.im)
    }

    fn is_zero(self) -> Term<'f> {
        self.re.eq(0.0) & self.im.eq(0.0)
    }

    fn compare(self, predicate: Predicate, other: Self) -> Term<'f> {
        let (ties, by_imaginary) = (self.re.eq(other.re), self.im.compare(predicate, other.im));
        by_imaginary.only_if(ties, self.re.compare(predicate, other.re))
    }

    /// The operand that is `better`, or one that has a NaN.
    fn extreme(self, better: Predicate, other: Self) -> Self {
        let other_is_number = other.re.eq(other.re) & other.im.eq(other.im);
        other.unless(self.re.nan() | self.im.nan() | (other_is_number & self.compare(better, other)), self)
    }

    /// Its scaling, the scaled number, and the square of that one's magnitude, which is infinite if either part is.
    fn scaled(self) -> (Scaling<'f>, Self, Term<'f>) {
        let scaling = Scaling::of(self.size());
        let factor = scaling.factor(1.0);
        let scaled = self.map(|x| x * factor);
        (scaling, scaled, (scaled.re * scaled.re + scaled.im * scaled.im).unless(self.is_infinite(), f64::INFINITY))
    }

    fn abs(self) -> Term<'f> {
        let (scaling, _, square) = self.scaled();
        // The slope at the origin is then zero, and not NaN.
        (square.sqrt() * scaling.factor(-1.0)).unless(square.eq(0.0), 0.0)
    }

    fn sign(self) -> Self {
        let (_, scaled, square) = self.scaled();
        let length = square.sqrt();
        scaled.map(|x| x / length).unless(square.eq(0.0), self.map(|x| x * 0.0))
    }

    pub(super) fn sqrt(self) -> Self {
        let (scaling, scaled, square) = self.scaled();
        let is_left = self.re.lt(0.0);
        let greater = ((scaled.re.unless(is_left, -scaled.re) + square.sqrt()) * 0.5).sqrt() * scaling.factor(-0.5);
        let lesser = (self.im / (greater + greater)).unless(self.is_zero(), self.im);
        let side = sign_of(self.im);
        let root = Self::new(greater, lesser).unless(is_left, Self::new(lesser * side, greater * side));
        root.unless(is_infinite(self.im), Self::new(self.im.abs(), self.im))
    }

    fn cbrt(self) -> Self {
        // The magnitude itself may overflow.
        let is_large = self.size().gt(moderate_limit(self.re.element()));
        let root = self.map(|x| x.unless(is_large, x * 0.125)).abs().cbrt();
        Self::polar(root.unless(is_large, root * 2.0), self.im.atan2(self.re) / 3.0)
    }

    pub(super) fn polar(magnitude: Term<'f>, angle: Term<'f>) -> Self {
        Self::new(magnitude * angle.cos(), zero_with(magnitude * angle.sin(), angle))
    }

    fn exp(self) -> Self {
        let Self { re: x, im: y } = self;
        // A sine or cosine may bring the result back into range.
        let is_large = x.gt(exp_limit(x.element()));
        let grown = x.unless(is_large, x * 0.5).exp();
        let rest = grown.only_if(is_large, 1.0);
        Self::new(grown * y.cos() * rest, zero_with(grown * y.sin() * rest, y))
    }

    fn expm1(self) -> Self {
        let (sin, cos, exp) = (self.im.sin(), self.im.cos(), self.exp());
        let one_less_cos = (sin * sin / (cos + 1.0)).only_if(cos.gt(0.0), 1.0 - cos);
        Self::new((self.re.expm1() * cos - one_less_cos).unless(self.re.abs().gt(1.0), exp.re - 1.0), exp.im)
    }

    pub(super) fn log(self) -> Self {
        let Self { re: greater, im: lesser } = self.unless(self.re.abs().lt(self.im.abs()), self.swapped());
        self.log_given((greater - 1.0) * (greater + 1.0) + lesser * lesser)
    }

    fn log1p(self) -> Self {
        let Self { re: x, im: y } = self;
        Self::new(x + 1.0, y).log_given(x * (x + 2.0) + y * y)
    }

    /// The logarithm, given an accurate `|self|² - 1` for use near the unit circle.
    fn log_given(self, excess: Term<'f>) -> Self {
        let (scaling, _, square) = self.scaled();
        let is_near = scaling.size.gt(0.5) & scaling.size.lt(2.0);
        let re = (square.log() * 0.5 - scaling.log()).unless(is_near, excess.log1p() * 0.5);
        Self::new(re, self.im.atan2(self.re))
    }

    fn pow(self, exponent: Self) -> Self {
        let (Self { re: c, im: d }, log) = (exponent, self.log());
        let times = |x, y| zero_with(zero_with(x * y, x), y);
        let (damping, angle) = (times(d, log.im), times(c, log.im) + times(d, log.re));
        // A real power is more accurate than an exponential, as long as no factor is out of range.
        let magnitude = self.abs().pow(c) * (-damping).exp();
        let is_in_range = magnitude.gt(0.0) & magnitude.finite();
        let power =
            Self::new(times(c, log.re) - damping, angle).exp().unless(is_in_range, Self::polar(magnitude, angle));
        power.unless(self.is_zero() & c.gt(0.0), self.number(0.0))
    }

    fn logistic(self) -> Self {
        let is_left = self.re.lt(0.0);
        let small = (-self).unless(is_left, self).exp();
        self.number(1.0).unless(is_left, small) / Self::new(small.re + 1.0, small.im)
    }

    pub(super) fn sinh(self) -> Self {
        let (Hyperbolic { cosh, sinh, rest }, Self { re: x, im: y }) = (Hyperbolic::of(self.re), self);
        let re = (zero_with(sinh * y.cos() * rest, sinh) * sign_of(x)).unless(is_infinite(x) & !y.finite(), x);
        Self::new(re, zero_with(cosh * y.sin() * rest, y))
    }

    pub(super) fn cosh(self) -> Self {
        let (Hyperbolic { cosh, sinh, rest }, Self { re: x, im: y }) = (Hyperbolic::of(self.re), self);
        let re = (cosh * y.cos() * rest).unless(is_infinite(x) & !y.finite(), f64::INFINITY);
        Self::new(re, zero_with(zero_with(sinh * y.sin() * rest, y), sinh) * sign_of(x))
    }

    fn tanh(self) -> Self {
        let (Hyperbolic { cosh, sinh, .. }, Self { re: x, im: y }) = (Hyperbolic::of(self.re), self);
        let (sin, cos) = (y.sin(), y.cos());
        let denominator = sinh * sinh + cos * cos;
        let is_flat = x.abs().gt(TANH_LIMIT) & (y.finite() | is_infinite(x));
        let re = (sinh * cosh / denominator).unless(is_flat, 1.0) * sign_of(x);
        let im = (sin * cos / denominator).unless(is_flat, (sin * cos / cosh / cosh).only_if(y.finite(), 0.0));
        Self::new(re, zero_with(im, y))
    }

    /// The angle whose sine and cosine are as `self` and `x`, which is `-i log((x + i self) / sqrt(x² + self²))`.
    fn atan2(self, x: Self) -> Self {
        let factor = Scaling::of(self.size().max(x.size())).factor(1.0);
        let [y, x] = [self, x].map(|z| z.map(|part| part * factor));
        let (rising, falling) = (x + y.times_i(), x - y.times_i());
        // The definition picks the branch, but loses a small angle. Twice the angle has a formula that does not.
        let square = |z: Self| z.re * z.re + z.im * z.im;
        let rough = (rising / (rising * falling).sqrt()).log().im;
        let half = ((x.re * y.re + x.im * y.im) * 2.0).atan2(square(x) - square(y)) * 0.5;
        let angle = half + ((rough - half) / PI).round_even() * PI;
        // The imaginary part is `log(|falling| / |rising|) / 2`, and the squares of those differ by this.
        let difference = (x.re * y.im - x.im * y.re) * 4.0;
        let [from, to] = [rising, falling].map(square);
        let excess = difference / from;
        Self::new(angle, excess.log1p().unless(excess.lt(-0.5), (to / from).log()) * 0.25)
    }
}

impl ops::Add for Complex<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl ops::Sub for Complex<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl ops::Neg for Complex<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(|x| -x)
    }
}

impl ops::Mul for Complex<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }
}

/// Smith's method, which divides by the greater part of the divisor and so squares nothing.
impl ops::Div for Complex<'_> {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        // Halving leaves room for the sums.
        let is_large = self.size().max(divisor.size()).gt(moderate_limit(self.re.element()).powi(2));
        let factor = 1.0.beside(self.re).unless(is_large, 0.5);
        let [Self { re: a, im: b }, divisor] = [self, divisor].map(|z| z.map(|x| x * factor));

        let is_steep = divisor.re.abs().lt(divisor.im.abs());
        let Self { re: greater, im: lesser } = divisor.unless(is_steep, divisor.swapped());
        let ratio = (lesser / greater).unless(greater.eq(0.0), lesser);
        let ratio = ratio.unless(is_infinite(lesser), sign_of(lesser) * sign_of(greater));
        let denominator = greater + lesser * ratio;
        let numerator =
            Self::new(a + b * ratio, b - a * ratio).unless(is_steep, Self::new(a * ratio + b, b * ratio - a));
        numerator.map(|x| x / denominator)
    }
}
