//! The incomplete gamma and beta functions.
//!
//! Each method gives the logarithm of one tail of the distribution, accurately enough for the other tail to follow:
//!
//! | Parameters | Method |
//! |---|---|
//! | Ordinary | A series or a continued fraction for the tail that lies away from the mean |
//! | All large, where those would take steps in their square root | Quadrature of the density over that tail |
//! | The tail's own is small, so that the tail is nearly 1 | A series for how far it is from 1 |

use std::f64::consts::TAU;

use super::gamma::{digamma, lgamma, stirling_correction};
use super::numerics::{continued_fraction, integral, polynomial, series};
use crate::build::formula::{Operand, Term};

/// The parameters below this are small.
const SMALL: f64 = 0.1;
/// The parameters from this on are large.
const LARGE: f64 = 1000.0;
/// A tail is integrated until the logarithm of the density has fallen by about this much.
const DECAY: f64 = 45.0;

/// One of the two tails of a distribution, as its logarithm.
#[derive(Clone, Copy)]
pub(super) struct Tail<'f> {
    log: Term<'f>,
    is_lower: Term<'f>,
}

impl<'f> Tail<'f> {
    pub(super) fn lower(self) -> Term<'f> {
        (0.0 - self.log.expm1()).unless(self.is_lower, self.log.exp())
    }

    pub(super) fn lower_times_gamma(self, k: Term<'f>) -> Term<'f> {
        ((-self.log.expm1()).log().unless(self.is_lower, self.log) + lgamma(k)).exp()
    }

    /// The tail of the distribution's mirror image.
    pub(super) fn mirrored(self) -> Self {
        Self { is_lower: !self.is_lower, ..self }
    }

    /// The same, but where the lower tail is known to be 0 or 1, or has no value.
    fn with_limits(self, is_zero: Term<'f>, is_one: Term<'f>, is_invalid: Term<'f>) -> Self {
        let is_limit = is_zero | is_one;
        let log = self.log.unless(is_limit, f64::NEG_INFINITY).unless(is_invalid, f64::NAN);
        Self { log, is_lower: self.is_lower.unless(is_limit, is_zero) }
    }
}

/// A tail at `x` of the gamma distribution of shape `k`.
pub(super) fn gamma<'f>(k: Term<'f>, x: Term<'f>) -> Tail<'f> {
    let is_invalid = !(k.ge(0.0) & x.ge(0.0)) | are_one_extreme(k, x);
    let is_zero = x.eq(0.0) | k.eq(f64::INFINITY);
    let is_one = k.eq(0.0) | x.eq(f64::INFINITY);
    let is_finite = !(is_invalid | is_zero | is_one);
    let offset = x - k;
    let is_lower = offset.lt(1.0);

    // Of `x^k exp(-x) / Γ(k)`.
    let log_scale = -deviance(k, offset, x.sqrt()) - stirling_rest(k);
    let is_ordinary = is_finite & k.lt(LARGE);
    let total = series(is_ordinary & is_lower, 0.0.beside(k), |n| x / (k + n)) + 1.0;
    let fraction = continued_fraction(is_ordinary & !is_lower, offset + 1.0, |n| [n * (k - n), offset + 1.0 + n * 2.0]);
    let log = log_scale - fraction.unless(is_lower, k / total).log();

    let log = log.unless_rarely(is_finite & k.ge(LARGE), || {
        let outward = 1.0.beside(k).unless(is_lower, -1.0);
        log_scale + log_area(-outward * (offset + 1.0), &[(k - 1.0, outward)])
    });
    let is_small = is_finite & is_lower & k.lt(SMALL);
    let log = log.unless_rarely(is_small, || {
        let log_leading = k * x.log() - lgamma_step(1.0.beside(k), k);
        log_near_one(is_small, k, log_leading, |n| -x / n)
    });
    Tail { log, is_lower }.with_limits(is_zero, is_one, is_invalid)
}

/// A tail at `x` of the beta distribution. The upper tail is the lower tail at `1 - x`, with the parameters swapped.
pub(super) fn beta<'f>(a: Term<'f>, b: Term<'f>, x: Term<'f>) -> Tail<'f> {
    let is_invalid = !(a.ge(0.0) & b.ge(0.0) & x.ge(0.0) & x.le(1.0)) | are_one_extreme(a, b);
    let is_zero = x.eq(0.0) | ((b.eq(0.0) | a.eq(f64::INFINITY)) & x.lt(1.0));
    let is_one = x.eq(1.0) | a.eq(0.0) | b.eq(f64::INFINITY);
    let is_finite = !(is_invalid | is_zero | is_one);
    let y = 1.0 - x;
    let is_lower = ((b + 1.0) * x).le((a + 1.0) * y);
    let ordered = |first: Term<'f>, second: Term<'f>| [second.unless(is_lower, first), first.unless(is_lower, second)];
    let log = log_of_lower_beta_tail(ordered(a, b), ordered(x, y), is_finite);
    Tail { log, is_lower }.with_limits(is_zero, is_one, is_invalid)
}

/// Whether two numbers are both zero or both infinite.
fn are_one_extreme<'f>(first: Term<'f>, second: Term<'f>) -> Term<'f> {
    first.eq(second) & (first.eq(0.0) | first.eq(f64::INFINITY))
}

/// For an `x` up to about the mean. `y` is `1 - x`, and the smaller of the two is exact.
fn log_of_lower_beta_tail<'f>([a, b]: [Term<'f>; 2], [x, y]: [Term<'f>; 2], is_finite: Term<'f>) -> Term<'f> {
    let total = a + b;
    let offset = b * x - a * y;
    // Of `x^a y^b / B(a, b)`.
    let deviances = deviance(a, offset, total.sqrt() * x.sqrt()) + deviance(b, -offset, total.sqrt() * y.sqrt());
    let log_scale = stirling_rest(total) - stirling_rest(a) - stirling_rest(b) - deviances;
    let is_large = a.min(b).ge(LARGE);

    // The scale over the tail, in DiDonato and Morris's form, in which nothing cancels.
    let fraction = continued_fraction(is_finite & !is_large, a / (a + 1.0) * (1.0 - offset), |n| {
        let before = a + (n * 2.0 - 1.0);
        let coupling = n * ((b - n) * x / before);
        let numerator = coupling * ((a + (n - 1.0)) / before) * ((total + (n - 1.0)) * x);
        [numerator, n + coupling + (a + n) / (before + 2.0) * (1.0 - offset + n * (2.0 - x))]
    });
    let log = (log_scale - fraction.log()).unless_rarely(is_finite & is_large, || {
        // The unit of length is the distance to the nearer end, which keeps everything in range.
        let unit = x.min(y);
        let slope = (offset + 1.0) * (unit / x) + (offset - 1.0) * (unit / y);
        log_scale - x.max(y).log() + log_area(slope, &[(a - 1.0, -unit / x), (b - 1.0, unit / y)])
    });
    let is_small = is_finite & a.lt(SMALL);
    log.unless_rarely(is_small, || {
        let log_x = (-y).log1p().unless(x.lt(y), x.log());
        let log_rising = lgamma_step(b + 1.0, a) - (a / b).log1p();
        let log_leading = a * log_x + log_rising - lgamma_step(1.0.beside(a), a);
        log_near_one(is_small, a, log_leading, |n| (n - b) * x / n)
    })
}

/// `t - log1p(t)` without cancellation, from -2/3 to 2, by the series of `log1p(t) = 2 atanh(t / (2 + t))`.
fn excess_over_log1p(t: Term) -> Term {
    let s = t / (t + 2.0);
    s * (t - s * s * polynomial(s * s, (0..25).map(|n| 2.0 / f64::from(2 * n + 3))))
}

/// `offset - mean log(1 + offset / mean)`. `root` is that of `mean + offset`, whose sum may have lost digits.
fn deviance<'f>(mean: Term<'f>, offset: Term<'f>, root: Term<'f>) -> Term<'f> {
    let t = offset / mean;
    let log_ratio = (root / mean.sqrt()).min(f64::MAX).log() * 2.0;
    (offset - mean * log_ratio).unless(t.gt(-2.0 / 3.0) & t.lt(2.0), mean * excess_over_log1p(t))
}

/// `lgamma(a) - a log(a) + a`, without the cancellation for a large `a`.
fn stirling_rest(a: Term) -> Term {
    let logarithm = a.log();
    let large = (TAU.ln() - logarithm) / 2.0 + stirling_correction(a);
    large.unless(a.lt(15.0), lgamma(a) - a * logarithm + a)
}

/// `lgamma(start + step) - lgamma(start)`, for a small step from at least 1.
fn lgamma_step<'f>(start: Term<'f>, step: Term<'f>) -> Term<'f> {
    integral(step, 5, |h| digamma(start + h, h.element()))
}

/// The logarithm of the integral over `h > 0` of the product of `(1 + rate h)^power`, for each `(power, rate)`.
/// `slope` is the sum of `power * rate`, which the caller has without cancellation.
fn log_area<'f>(slope: Term<'f>, factors: &[(Term<'f>, Term<'f>)]) -> Term<'f> {
    let curvature = factors.iter().fold(0.0.beside(slope), |sum, &(power, rate)| sum + power * rate * rate);
    let length = (DECAY / slope.abs()).min((2.0 * DECAY / curvature).sqrt());
    let density = |h: Term<'f>| {
        factors.iter().fold(slope * h, |sum, &(power, rate)| sum - power * excess_over_log1p(rate * h)).exp()
    };
    integral(length, 40, density).log()
}

/// The logarithm of `leading (1 + p Σ factor(1) ... factor(n) / (p + n))`. Each part is accurate in proportion to `p`.
fn log_near_one<'f>(
    is_wanted: Term<'f>,
    p: Term<'f>,
    log_leading: Term<'f>,
    factor: impl FnOnce(Term<'f>) -> Term<'f>,
) -> Term<'f> {
    log_leading + series(is_wanted, 0.0.beside(p), |n| factor(n) * ((p + (n - 1.0)) / (p + n))).log1p()
}
