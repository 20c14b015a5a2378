"""The special functions. Those that Terrace has no op for are composed here, in `float64`."""

import functools
import math
from collections.abc import Callable, Sequence

from ..dispatch import register
from ..ir.bulk import iterate
from ..ir.values import (
    FLOAT64,
    Value,
    apply,
    copy_sign,
    exp,
    expm1,
    floor,
    function,
    log,
    log1p,
    maximum,
    minimum,
    sqrt,
    where,
)
from .scalar import Formula, formula

_SQRT_PI = math.sqrt(math.pi)
_EPSILON = 2.0**-52
# The incomplete functions need steps in the square root of their parameters.
_MOST_STEPS = 100_000

lgamma, erfc = function("chlo.lgamma"), function("erfc")

formula("pytensor.Sigmoid")(function("logistic"))
formula("pytensor.Erf")(function("erf"))
formula("pytensor.Erfc")(erfc)
formula("pytensor.Erfinv")(function("chlo.erf_inv"))
formula("pytensor.GammaLn")(lgamma)
formula("pytensor.Softplus")(lambda x: maximum(x, 0) + log1p(exp(-abs(x))))
formula("pytensor.Log1mexp")(lambda x: where(x < -math.log(2), log1p(-exp(x)), log(-expm1(x))))
formula("pytensor.XlogX")(lambda x: where(x.eq(0), 0, x * log(x)))
formula("pytensor.XlogY0")(lambda x, y: where(x.eq(0), 0, x * log(y)))


def in_float64(*classes: str) -> Callable[[Formula], Formula]:
    def add(write: Formula) -> Formula:
        register(*classes)(lambda _, __, *inputs: write(*(x.astype(FLOAT64) for x in inputs)))
        return write

    return add


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    *lower, highest = coefficients
    return functools.reduce(lambda total, c: total * x + c, reversed(lower[:-1]), x * highest + lower[-1])


@formula("pytensor.Psi")
def _digamma(x: Value) -> Value:
    return where(x.eq(0), -1 / x, apply("chlo.digamma", x))


@in_float64("pytensor.PolyGamma")
def _polygamma(order: Value, x: Value) -> Value:
    return apply("chlo.polygamma", order, x)


in_float64("pytensor.TriGamma")(lambda x: apply("chlo.zeta", 2, x))


@in_float64("pytensor.Gamma")
def _gamma(x: Value) -> Value:
    magnitude, whole = exp(lgamma(x)), floor(x)
    signed = where((x < 0) & apply("rem", whole, 2).ne(0), -magnitude, magnitude)
    factorial = where(x < 0, math.nan, copy_sign(apply("round", magnitude), x))
    return where(x.eq(whole), factorial, signed)


@in_float64("pytensor.Erfcx")
def _erfcx(x: Value) -> Value:
    # The square is split, because `exp` would magnify its rounding error.
    coarse = floor(x * 2.0**20) * 2.0**-20
    direct = exp(coarse * coarse) * exp((x - coarse) * (x + coarse)) * erfc(x)
    series = [math.prod(-(j + 0.5) for j in range(k)) for k in range(8)]
    return where(x < 25, where(x < -27, math.inf, direct), _polynomial(1 / (x * x), series) / _SQRT_PI / x)


@in_float64("pytensor.Erfcinv")
def _erfcinv(y: Value) -> Value:
    """In the tails, where `1 - y` loses digits, it solves for the logarithm by Newton's method."""
    tail = minimum(y, 2 - y)
    target = log(tail)
    root = sqrt(-target - 0.5 * log(-math.pi * target))
    for _ in range(3):
        scaled = _erfcx(root)
        root = root + (log(scaled) - root * root - target) * scaled * (_SQRT_PI / 2)
    return where((tail > 0) & (tail < 0.01), copy_sign(root, 1 - y), apply("chlo.erf_inv", 1 - y))


def _scaled_bessel(order: int, x: Value) -> Value:
    """`exp(-|x|) I(order, x)` for an order of 0 or 1, by its power series or its asymptotic series."""
    y = abs(x)
    near = _polynomial(y * y / 4, [1 / (math.factorial(k) * math.factorial(k + order)) for k in range(36)]) * exp(-y)
    series = [math.prod(((2 * j - 1) ** 2 - 4 * order) / (8 * j) for j in range(1, k + 1)) for k in range(24)]
    far = _polynomial(1 / y, series) / sqrt(2 * math.pi * y)
    return copy_sign(where(y < 20, near * y / 2, far), x) if order else where(y < 20, near, far)


def _bessel(order: int, x: Value) -> Value:
    growth = exp(abs(x) / 2)
    return _scaled_bessel(order, x) * growth * growth


for _order in (0, 1):
    in_float64(f"pytensor.I{_order}")(functools.partial(_bessel, _order))
    in_float64(f"pymc.I{_order}e")(functools.partial(_scaled_bessel, _order))


@in_float64("pytensor.Ive")
def _scaled_bessel_of_any_order(order: Value, x: Value) -> Value:
    """It sums the power series outward from its largest term. Far beyond the order, the asymptotic series serves."""
    is_whole, y = order.eq(floor(order)), abs(x)
    v = where(is_whole, abs(order), order)
    is_far, peak = y > 40 + v * v, maximum(floor((sqrt(v * v + y * y) - v) / 2), 0)
    ones = x.builder.zeros(x.shape, FLOAT64) + 1

    def total(ratio: Callable[[Value], Value], skipped: Value) -> Value:
        """The sum of the terms after one that is 1. `ratio(n)` is that of the `n`th to the one before."""

        def add_term(state: list[Value]) -> list[Value]:
            sum_so_far, term, n, _ = state
            term = term * ratio(n)
            return [sum_so_far + term, term, n + 1, ~(abs(term) > _EPSILON / 256)]

        return iterate(_MOST_STEPS, [ones - 1, ones, ones, skipped], add_term)[0]

    above = total(lambda n: y * y / (4 * (peak + n) * (peak + n + v)), is_far)
    below = total(lambda n: 4 * (peak - n + 1) * (peak - n + 1 + v) / (y * y), is_far | peak.eq(0))
    largest = exp((2 * peak + v) * log(y / 2) - lgamma(peak + 1) - lgamma(peak + v + 1) - y)
    far = (1 + total(lambda n: ((2 * n - 1) * (2 * n - 1) - 4 * v * v) / (8 * n * y), ~is_far)) / sqrt(2 * math.pi * y)
    at_zero = where(v < 0, math.nan, v.eq(0).astype(FLOAT64))
    result = where(y.eq(0), at_zero, where(is_far, far, largest * (1 + above + below)))
    return where(x < 0, where(is_whole, where(apply("rem", v, 2).eq(0), result, -result), math.nan), result)


in_float64("pytensor.Iv")(lambda order, x: _scaled_bessel_of_any_order(order, x) * exp(abs(x)))


def _continued_fraction(first: Value, term: Callable[[Value], tuple[Value, Value]], skipped: Value) -> Value:
    """`first + a(1) / (b(1) + a(2) / ...)`, where `term(n)` gives `a(n)` and `b(n)`, by Lentz's method."""

    def nonzero(x: Value) -> Value:
        return where(x.eq(0), 1e-300, x)

    def advance(state: list[Value]) -> list[Value]:
        total, above, below, n, _ = state
        numerator, denominator = term(n)
        above, below = nonzero(denominator + numerator / above), 1 / nonzero(denominator + numerator * below)
        return [total * (above * below), above, below, n + 1, ~(abs(above * below - 1) > _EPSILON)]

    zeros = first.builder.zeros(first.shape, FLOAT64)
    return iterate(_MOST_STEPS, [nonzero(first), nonzero(first), zeros, zeros + 1, skipped], advance)[0]


def _incomplete_gamma(k: Value, x: Value) -> tuple[Value, Value]:
    """The regularized lower and upper functions. The smaller of them, roughly, is computed directly."""
    is_invalid = ~((k >= 0) & (x >= 0)) | (k.eq(x) & (k.eq(0) | k.eq(math.inf)))
    is_low, is_limit = x < k + 1, is_invalid | x.eq(math.inf) | k.eq(math.inf) | k.eq(0)

    def add_term(state: list[Value]) -> list[Value]:
        total, term, divisor, _ = state
        term = term * x / divisor
        return [total + term, term, divisor + 1, ~(term > total * _EPSILON / 16)]

    series = iterate(_MOST_STEPS, [1 / k, 1 / k, k + 1, ~is_low | is_limit], add_term)[0]
    fraction = _continued_fraction(x + 1 - k, lambda n: (n * (k - n), x + 1 - k + 2 * n), is_low | is_limit)
    scale = exp(k * log(x) - x - lgamma(k))
    direct = where(is_low, scale * series, scale / fraction)
    limit = where(is_invalid, math.nan, (x > k).astype(FLOAT64))
    lower, upper = where(is_low, direct, 1 - direct), where(is_low, 1 - direct, direct)
    return where(is_limit, limit, lower), where(is_limit, 1 - limit, upper)


in_float64("pytensor.GammaInc")(lambda k, x: _incomplete_gamma(k, x)[0])
in_float64("pytensor.GammaIncC")(lambda k, x: _incomplete_gamma(k, x)[1])
in_float64("pytensor.GammaL")(lambda k, x: _incomplete_gamma(k, x)[0] * _gamma(k))
in_float64("pytensor.GammaU")(lambda k, x: _incomplete_gamma(k, x)[1] * _gamma(k))


@in_float64("pytensor.BetaInc")
def _incomplete_beta(a: Value, b: Value, x: Value) -> Value:
    """Its continued fraction converges quickly up to about the mean, and `I(a, b, x)` is `1 - I(b, a, 1 - x)`."""
    is_invalid = ~((a >= 0) & (b >= 0) & (x >= 0) & (x <= 1)) | (a.eq(b) & (a.eq(0) | a.eq(math.inf)))
    is_mirrored = x > (a + 1) / (a + b + 2)
    p, q, y = where(is_mirrored, b, a), where(is_mirrored, a, b), where(is_mirrored, 1 - x, x)

    def term(n: Value) -> tuple[Value, Value]:
        m = floor(n / 2)
        numerator = where(n.eq(2 * m), m * (q - m), -(p + m) * (p + q + m))
        return numerator * y / ((p + n - 1) * (p + n)), ones

    ones = x.builder.zeros(x.shape, FLOAT64) + 1
    is_at_zero, is_at_one = a.eq(0) | b.eq(math.inf), b.eq(0) | a.eq(math.inf)
    is_limit = is_invalid | is_at_zero | is_at_one | x.eq(0) | x.eq(1)
    scale = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b))
    direct = scale / (p * _continued_fraction(ones, term, is_limit))
    limit = where(is_invalid, math.nan, (x.eq(1) | (is_at_zero & (x > 0))).astype(FLOAT64))
    return where(is_limit, limit, where(is_mirrored, 1 - direct, direct))
