//! The functions that a CPU can leave to its maths library, for wide vectors and for targets that have none.
//!
//! They use no memory, so a GPU keeps them in registers. All compute in `f64`, and in [`Pair`]s where an error would be
//! magnified.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, LN_2, LOG2_E, PI, SQRT_2};

use rustc_hash::FxHashMap;
use terrace_core::pass::Target;
use terrace_core::{Body, Element, Op};
use terrace_dialects::build::formula::{Operand, Term, expand};
use terrace_dialects::build::real::estrin;
use terrace_dialects::graph::{self, Function};
use terrace_formulas::coefficients::{
    ATAN, ERFC, ERFC_ROUGH, EXPM1, HALF_PI_PIECES, LN_2_PIECES, SIN, TAN, TWO_OVER_PI_DIGITS,
};
use terrace_formulas::{Arithmetic, exponential, logarithm, trigonometric};

use super::pair::{Pair, fused};

const MATH: Arithmetic = Arithmetic { is_single: false, fma: true };
const PRECISE_HALF_PI: [f64; 2] = [FRAC_PI_2, 6.123_233_995_736_766e-17];

/// The functions that have no other expansion.
const FUNCTIONS: [Function; 6] =
    [Function::Pow, Function::Rem, Function::Cbrt, Function::Tan, Function::Atan2, Function::Erfc];

/// From this many lanes on, a formula is quicker than a call for each. Measured on x86-64.
const WIDE_LANES: i64 = 4;

/// Whether wide vectors compute a function by its formula here, and so in `f64`.
pub(crate) fn is_expanded_in_vectors(function: Function, element: Element, target: &Target) -> bool {
    let has_wide_vectors = target.has_fma && target.vector_bytes >= WIDE_LANES * Element::F64.bytes() as i64;
    has_wide_vectors && element.is_float() && FUNCTIONS.contains(&function) && function != Function::Rem
}

/// Expands the [`FUNCTIONS`] that cannot be calls, or that wide vectors apply. A function is expanded everywhere or
/// nowhere, so that all copies of a value have the same bits. With a library, one that appears over `most` times is not.
pub(super) fn expand_calls(body: &mut Body, target: &Target, most: i64) {
    let mut all_calls: FxHashMap<(Function, Element), Vec<Op>> = FxHashMap::default();
    for op in body.walk() {
        if let Some(function) = graph::function(body, op).filter(|function| FUNCTIONS.contains(function))
            && let ty = body.ty(body.result(op))
            && !ty.is_tensor()
            && matches!(ty.element(), Element::F32 | Element::F64)
        {
            all_calls.entry((function, ty.element())).or_default().push(op);
        }
    }
    for ((function, element), calls) in all_calls {
        let lanes = calls.iter().filter_map(|&op| body.ty(body.result(op)).count()).max().unwrap_or(1);
        let is_worthwhile = is_expanded_in_vectors(function, element, target)
            && (WIDE_LANES..=target.vector_bytes / Element::F64.bytes() as i64).contains(&lanes)
            && calls.len() as i64 <= most;
        if is_worthwhile || !target.has_math_library {
            calls.into_iter().for_each(|op| expand(body, op, |operands| apply(function, operands)));
        }
    }
}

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
        Function::Atan2 if element == Element::F32 => rough_atan2(x[0], x[1]),
        Function::Atan2 => atan2(x[0], x[1]),
        Function::Erfc if element == Element::F32 => rough_erfc(x[0]),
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

/// `exp(log x / 3)`, and one of Newton's steps. Its residual is exact enough that the root of a cube is exact.
fn cbrt(x: Term) -> Term {
    /// Below this the residual would underflow, so the root is taken of a multiple.
    const TINY: f64 = 1e-280;
    const ROOT_SCALE: f64 = (1_u64 << 60) as f64;
    let magnitude = x.abs();
    let is_tiny = magnitude.lt(TINY);
    let cube = magnitude.unless(is_tiny, magnitude * (ROOT_SCALE * ROOT_SCALE * ROOT_SCALE));
    let guess = exponential::exp(MATH, logarithm::log(MATH, cube) * (1.0 / 3.0));
    let square = Pair::product(guess, guess);
    let residual = fused(-square.low, guess, fused(-square.high, guess, cube));
    let root = guess + residual / (square.high * 3.0);
    let root = root.unless(is_tiny, root * ROOT_SCALE.recip());
    root.copy_sign(x).only_if(magnitude.gt(0.0) & magnitude.lt(f64::INFINITY), x)
}

/// `sin(x + phase π)`, for an `x` that is not tiny.
fn sine(x: Term, phase: f64) -> Term {
    let (r, is_odd) = reduce_angle(x, 2.0, phase);
    let sine = MATH.odd_polynomial(r.high, &SIN);
    sine.unless(is_odd, -sine)
}

/// Cody and Waite's method reduces all but huge angles.
fn tan(x: Term) -> Term {
    let (n, _) = MATH.nearest_integer(x, FRAC_2_PI, 0);
    let pieces = MATH.constants(&HALF_PI_PIECES);
    let exact = fused(n, -pieces[1], fused(n, -pieces[0], x));
    let r = (Pair::sum(exact, n * -pieces[2]) + n * -pieces[3]).normalized();
    let usual = reduced_tan(r, is_odd(n)).unless(x.abs().lt(1e-9), x);
    usual.unless_rarely(x.abs().gt(trigonometric::limit(MATH)), || {
        let (r, is_odd) = reduce_angle(x, 1.0, 0.0);
        reduced_tan(r, is_odd)
    })
}

/// `tan(nπ/2 + r)` is `tan r` for an even `n`, and `-1 / tan r` for an odd one.
fn reduced_tan<'a>(r: Pair<'a>, is_odd: Term<'a>) -> Term<'a> {
    let square = r.high * r.high;
    let tangent = Pair::sum(r.high, fused(r.high * square, MATH.polynomial(square, &TAN), fused(r.low, square, r.low)));
    let cotangent = Pair::from((-1.0).beside(square)) / tangent;
    tangent.high.unless(is_odd, cotangent.high + cotangent.low)
}

/// Writes `x` as `(n - phase) unit + r` with the least `r`, where the unit is some quarter turns. Returns `r` and whether
/// `n` is odd.
///
/// This is Payne and Hanek's method: the leading digits of `2/π` only add whole turns, so a few digits after them do.
fn reduce_angle(x: Term, quarter_turns: f64, phase: f64) -> (Pair, Term) {
    const DIGIT_BITS: i64 = 52;
    const DIGITS: i64 = 5;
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

/// The angle from the nearest axis or diagonal, added to that one's own.
fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    /// Beyond this the sum of the two sides might overflow.
    const HUGE: f64 = 1e300;
    let (rise, run) = (y.abs(), x.abs());
    let scale = 1.0.beside(x).unless(rise.max(run).gt(HUGE), 0.25);
    let (lesser, greater) = (rise.min(run) * scale, rise.max(run) * scale);
    let is_infinite = greater.eq(f64::INFINITY);
    let lesser = lesser.unless(is_infinite, 0.0.beside(x).unless(lesser.eq(greater), 1.0));
    let greater = greater.unless(is_infinite | greater.eq(0.0), 1.0);

    let diagonal = 0.0.beside(x).unless(lesser.gt(greater * (SQRT_2 - 1.0)), 1.0);
    let slope = Pair::sum(lesser, -(greater * diagonal)) / Pair::sum(greater, lesser * diagonal);
    let square = slope.high * slope.high;
    let rest = fused(slope.high * square, MATH.polynomial(square, &ATAN), fused(-slope.low, square, slope.low));

    let (is_steep, is_leftward) = (rise.gt(run), x.bits().lt(0));
    let eighths = diagonal.unless(is_steep, 2.0 - diagonal);
    let eighths = eighths.unless(is_leftward, 4.0 - eighths);
    let sign = 1.0.beside(x).unless(is_steep ^ is_leftward, -1.0);
    let start = Pair::constant(PRECISE_HALF_PI.map(|part| part / 2.0), x) * eighths;
    let angle = start + Pair { high: slope.high * sign, low: rest * sign };
    (angle.high + angle.low).copy_sign(y)
}

/// The angle in the first octant, and its mirror images. It is for a result in `f32`.
fn rough_atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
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

/// The same in plain `f64`, for a result in `f32`.
fn rough_erfc(x: Term) -> Term {
    let magnitude = x.abs().min(11.0);
    let inverse = 1.0 / (magnitude + 4.0);
    let polynomial = MATH.polynomial((magnitude - 4.0) * inverse, &ERFC_ROUGH);
    let tail = exponential::exp(MATH, fused(magnitude, -magnitude, polynomial)) * inverse;
    tail.unless(x.lt(0.0), 2.0 - tail)
}
