//! The functions that a CPU leaves to its maths library, for targets that have none.
//!
//! They use no memory, so a GPU keeps them in registers. All compute in `f64`, and in [`Pair`]s where an error would be
//! magnified.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use terrace_core::Element;
use terrace_dialects::build::formula::{Operand, Term};
use terrace_dialects::build::real::estrin;
use terrace_dialects::graph::Function;
use terrace_formulas::coefficients::{ATAN, ERFC, EXPM1, LN_2_PIECES, SIN, TAN, TWO_OVER_PI_DIGITS};
use terrace_formulas::{Arithmetic, exponential, logarithm};

use super::pair::{Pair, fused};

const MATH: Arithmetic = Arithmetic { is_single: false, fma: true };

/// The functions that have no other expansion.
pub(super) const FUNCTIONS: [Function; 6] =
    [Function::Pow, Function::Rem, Function::Cbrt, Function::Tan, Function::Atan2, Function::Erfc];

/// Applies one of [`FUNCTIONS`], the sine or the cosine.
pub(super) fn apply<'a>(function: Function, operands: &[Term<'a>]) -> Term<'a> {
    let element = operands[0].element();
    let x: Vec<_> = operands.iter().map(|operand| operand.convert(Element::F64)).collect();
    let result = match function {
        Function::Pow if element == Element::F32 => {
            pow(x[0], x[1], |x, y| exponential::exp(MATH, logarithm::log(MATH, x) * y))
        }
        Function::Pow => pow(x[0], x[1], |x, y| exp(log(x) * y)),
        Function::Rem => rem(x[0], x[1]),
        Function::Cbrt => cbrt(x[0]),
        Function::Sin => sine(x[0], 0.0),
        Function::Cos => sine(x[0], 0.5),
        Function::Tan => tan(x[0]),
        Function::Atan2 => atan2(x[0], x[1]),
        Function::Erfc => erfc(x[0]),
        _ => unreachable!("{function:?} needs no library"),
    };
    result.convert(element)
}

fn is_odd(integer: Term) -> Term {
    let half = integer * 0.5;
    half.round_even().ne(half)
}

/// 2 to the power of an integer in the range of normal exponents.
fn power_of_two(exponent: Term) -> Term {
    ((exponent + MATH.exponent_bias()) << MATH.fraction_bits()).bitcast(Element::F64)
}

/// Adds C's rules for the signs and the special values to a formula for positive bases.
fn pow<'a>(x: Term<'a>, y: Term<'a>, of_positive: fn(Term<'a>, Term<'a>) -> Term<'a>) -> Term<'a> {
    let base = x.abs();
    let magnitude = of_positive(base, y).unless(y.eq(0.0) | x.eq(1.0) | (base.eq(1.0) & y.eq(y)), 1.0);
    let is_whole = y.round_even().eq(y);
    let signed = magnitude.unless(is_whole & is_odd(y), magnitude.copy_sign(x));
    signed.only_if(is_whole, signed.unless(x.lt(0.0) & base.lt(f64::INFINITY), f64::NAN))
}

/// The logarithm to 64 bits, from the series `2s + 2s³/3 + ...` in `s = (m - 1) / (m + 1)`.
fn log(x: Term) -> Pair {
    const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700_743_415_417_188e-17];
    const PRECISE_LN_2: [f64; 2] = [LN_2, 2.319_046_813_846_299_6e-17];
    let (k, m) = logarithm::split(MATH, x);
    let s = Pair::from(m - 1.0) / Pair::sum(m, 1.0);
    let (square, later_terms) = (s * s, (5..=27).step_by(2).map(|n| 2.0 / f64::from(n)).collect::<Vec<_>>());
    let factor = Pair::constant(TWO_THIRDS, x) + square.high * estrin(MATH, square.high, &later_terms);
    let sum = (Pair::constant(PRECISE_LN_2, x) * k + (s + s + s * square * factor)).normalized();
    Pair { high: logarithm::with_special_cases(sum.high, x), ..sum }
}

/// `2ⁿ exp r`. The power comes in two halves, so that only the last product can be subnormal.
fn exp(x: Pair) -> Term {
    /// Beyond this the result is zero or infinite, and `low` may be anything.
    const LIMIT: f64 = 800.0;
    let (high, low) = (x.high.max(-LIMIT).min(LIMIT), x.low.only_if(x.high.abs().lt(LIMIT), 0.0));
    let (n, bits) = MATH.nearest_integer(high, LOG2_E, 0);
    let r =
        Pair::sum(fused(n, -MATH.constants(&LN_2_PIECES)[0], high), fused(n, -MATH.constants(&LN_2_PIECES)[1], low));
    let leading = Pair::sum(r.high, 1.0);
    let power = leading.high + fused(r.high * r.high, MATH.polynomial(r.high, &EXPM1), leading.low + r.low);
    let exponent = bits.convert(Element::I16).convert(Element::I64);
    let half = exponent / 2;
    power * power_of_two(half) * power_of_two(exponent - half)
}

/// Long division, in digits so short that each step is exact.
fn rem<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    const RADIX: f64 = (1_u64 << 50) as f64;
    /// Enough for the greatest number over the least.
    const DIGITS: i64 = 43;
    let reduce = |dividend: Term<'a>, divisor: Term<'a>| {
        // The quotient may have been rounded up to the next integer.
        let rest = fused(-(dividend / divisor).trunc(), divisor, dividend);
        rest.unless(rest.lt(0.0), rest + divisor)
    };
    let (dividend, divisor) = (x.abs(), y.abs());
    let rest = reduce(dividend, divisor).unless_rarely(dividend.gt(divisor * RADIX), || {
        let [leading] =
            Term::iterate([divisor], DIGITS, |[place]| [place.unless(dividend.ge(place * RADIX), place * RADIX)]);
        Term::iterate([dividend, leading], DIGITS, |[rest, place]| {
            [reduce(rest, place), (place * RADIX.recip()).max(divisor)]
        })[0]
    });
    rest.copy_sign(x).unless(dividend.lt(divisor), x)
}

/// `exp(log x / 3)`, and one of Newton's steps.
fn cbrt(x: Term) -> Term {
    let magnitude = x.abs();
    let guess = exponential::exp(MATH, logarithm::log(MATH, magnitude) * (1.0 / 3.0));
    let root = fused(magnitude / (guess * guess) - guess, 1.0 / 3.0, guess);
    root.copy_sign(x).only_if(magnitude.gt(0.0) & magnitude.lt(f64::INFINITY), x)
}

/// `sin(x + phase π)`, for an `x` that is not tiny.
fn sine(x: Term, phase: f64) -> Term {
    let (r, is_odd) = reduce_angle(x, 2.0, phase);
    let sine = MATH.odd_polynomial(r.high, &SIN);
    sine.unless(is_odd, -sine)
}

/// `tan(nπ/2 + r)` is `tan r` for an even `n`, and `-1 / tan r` for an odd one.
fn tan(x: Term) -> Term {
    let (r, is_odd) = reduce_angle(x, 1.0, 0.0);
    let square = r.high * r.high;
    let tangent = Pair::sum(r.high, fused(r.high * square, MATH.polynomial(square, &TAN), fused(r.low, square, r.low)));
    let cotangent = Pair::from((-1.0).beside(x)) / tangent;
    tangent.high.unless(is_odd, cotangent.high + cotangent.low).unless(x.abs().lt(1e-9), x)
}

/// Writes `x` as `(n - phase) unit + r` with the least `r`, where the unit is some quarter turns. Returns `r` and whether
/// `n` is odd.
///
/// This is Payne and Hanek's method: the leading digits of `2/π` only add whole turns, so a few digits after them do.
fn reduce_angle(x: Term, quarter_turns: f64, phase: f64) -> (Pair, Term) {
    const DIGIT_BITS: i64 = 52;
    const DIGITS: i64 = 5;
    const PRECISE_HALF_PI: [f64; 2] = [FRAC_PI_2, 6.123_233_995_736_766e-17];
    let last_place = (x.abs().bits() >> MATH.fraction_bits()) - (MATH.exponent_bias() + MATH.fraction_bits());
    let first = (last_place - 2).max(0) / DIGIT_BITS;
    let scaled = x * power_of_two((first + 1) * -DIGIT_BITS) * quarter_turns.recip();
    let start = [first, scaled, phase.beside(x), 0.0.beside(x), 0.0.beside(x)];
    let [.., high, low, n] = Term::iterate(start, DIGITS, |[position, scaled, high, low, mut n]| {
        let digits = TWO_OVER_PI_DIGITS.iter().zip(0_i64..);
        let digit = digits.fold(0.0.beside(x), |other, (&digit, at)| other.unless(position.eq(at), digit));
        let (product, mut sum) = (Pair::product(scaled, digit), Pair { high, low });
        for part in [product.high, product.low] {
            sum = sum + fused((part * 0.5).round_even(), -2.0, part);
            let whole = sum.high.round_even();
            (sum, n) = (Pair::sum(sum.high - whole, sum.low), n + whole);
        }
        [position + 1, scaled * ((1_i64 << DIGIT_BITS) as f64).recip(), sum.high, sum.low, n]
    });
    let unit = Pair::constant(PRECISE_HALF_PI.map(|part| part * quarter_turns), x);
    ((Pair { high, low } * unit).normalized(), is_odd(n))
}

/// The angle in the first octant, and its mirror images.
fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let (lesser, greater) = (rise.min(run), rise.max(run));
    let slope = (lesser / greater).unless(lesser.eq(greater), 1.0).unless(greater.eq(0.0), 0.0);
    let octant = MATH.odd_polynomial(slope, &ATAN);
    let quadrant = octant.unless(rise.gt(run), FRAC_PI_2 - octant);
    quadrant.unless(x.bits().lt(0), PI - quadrant).copy_sign(y)
}

/// `exp(P(q) - x²) / (x + 4)`, where `q` maps the positive numbers to a short interval.
fn erfc(x: Term) -> Term {
    /// The terms whose rounding errors would show.
    const LEADING_TERMS: usize = 6;
    let magnitude = x.abs().min(28.0);
    let divisor = Pair::sum(magnitude, 4.0);
    let q = Pair::sum(magnitude, -4.0) / divisor;
    let (leading, later) = MATH.constants(&ERFC).split_at(LEADING_TERMS);
    let polynomial = leading.iter().rev().fold(Pair::from(estrin(MATH, q.high, later)), |sum, c| sum * q + c.beside(x));
    // The rounding error of the divisor goes into the exponent too.
    let exponent = Pair::product(magnitude, -magnitude) + polynomial + -(divisor.low / divisor.high);
    let tail = exp(exponent.normalized()) / divisor.high;
    tail.unless(x.lt(0.0), 2.0 - tail)
}
