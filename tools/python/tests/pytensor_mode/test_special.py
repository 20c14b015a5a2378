"""The special functions. Where SciPy itself is inexact or gives up, mpmath is the reference."""

import math

import mpmath
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.special as sp
from harness import check, grid, with_gradients

WIDE = np.array([-30.5, -3.3, -0.7, 0, 1e-9, 0.4, 1, 2, 5, 12.5, 19.9, 20.1, 24, 26, 150, 700])


@pytest.mark.parametrize(
    "name, reference, points",
    [
        ("gamma", sp.gamma, [*WIDE, -2]),
        ("gammaln", sp.gammaln, WIDE),
        ("psi", sp.psi, WIDE),
        ("tri_gamma", lambda x: sp.polygamma(1, x), WIDE),
        ("erfcx", sp.erfcx, [*WIDE, 1e200, np.inf, -np.inf]),
        ("erfinv", sp.erfinv, [-1, -0.999, 0, 0.3, 1, 2]),
        ("erfcinv", sp.erfcinv, [-1e-30, 0, 1e-300, 1e-20, 0.009, 0.011, 0.5, 1, 1.9999, 2, 3]),
        ("i0", sp.i0, WIDE),
        ("i1", sp.i1, WIDE),
    ],
)
def test_special_functions(name, reference, points):
    check(getattr(pt, name), np.array(points, float), expected=lambda x: [reference(x)], rtol=1e-12, atol=0)


def test_polygamma():
    check(pt.polygamma, *grid([0, 1, 2, 5], [-3.3, 0.01, 1.0, 7.5, 300.0]), expected=lambda n, x: [sp.polygamma(n, x)])


def test_bessel_functions_of_any_order():
    points = grid([0.0, 1.0, -3.0, 0.5, -2.5, 12.0, 80.0], [0.0, 1e-3, 0.7, -2.0, 9.0, 39.0, 47.0, 500.0, 1e6])
    check(pt.ive, *points, expected=lambda v, x: [sp.ive(v, x)], atol=0)


def test_incomplete_gamma():
    points = grid([0.0, 0.1, 1.0, 4.5, 300.0, -1.0], [0.0, 1e-3, 0.9, 5.4, 5.6, 280.0, 330.0, np.inf, np.nan])
    check(
        lambda k, x: [pt.gammainc(k, x), pt.gammaincc(k, x)],
        *points,
        expected=lambda k, x: [sp.gammainc(k, x), sp.gammaincc(k, x)],
        atol=0,
    )


def test_incomplete_beta():
    points = grid([0.2, 1.0, 3.0, 250.0, -1.0], [0.5, 1.0, 40.0], [0.0, 1e-4, 0.3, 0.86, 0.999, 1.0, 1.5])
    check(pt.betainc, *points, expected=lambda *arguments: [sp.betainc(*arguments)], atol=0)


def test_gradients_that_are_scalar_loops():
    k, x = np.array([0.5, 2.0, 9.0]), np.array([0.2, 0.6, 0.9])
    check(with_gradients(lambda k, x: pt.gammaincc(k, 12 * x) + pt.betainc(k, k + 1, x)), k, x, rtol=1e-8)


def exactly(function, *columns):
    with mpmath.workdps(50):
        return np.array([float(function(*map(mpmath.mpf, row))) for row in zip(*columns, strict=True)])


def tail(log_density, x, step):
    """The integral of a density from `x`, over some steps in which it dwindles."""
    scaled = mpmath.quad(lambda n: mpmath.exp(log_density(x + n * step) - log_density(x)), [0, 2, 6, 15])
    return scaled * abs(step) * mpmath.exp(log_density(x))


DEVIATIONS = [-20, -3, 0, 0.4, 20]


def test_incomplete_gamma_of_large_shapes():
    def smaller_tail(k, x):
        step = (x if x >= k else -x) / (mpmath.sqrt(k) + abs(x - k) / 4)
        return tail(lambda t: (k - 1) * mpmath.log(t) - t - mpmath.loggamma(k), x, step)

    k, deviations = grid([999.0, 1000.0, 1e5, 1e10, 1e20], DEVIATIONS)
    x = k + deviations * np.sqrt(k)
    small = exactly(smaller_tail, k, x)
    wanted = [np.where(x < k, small, 1 - small), np.where(x < k, 1 - small, small)]
    check(lambda k, x: [pt.gammainc(k, x), pt.gammaincc(k, x)], k, x, expected=lambda *_: wanted, rtol=1e-12, atol=0)


def test_incomplete_gamma_of_extreme_arguments():
    points = grid([1e-300, 1e-20, 1e-5, 0.09, 1e300], [1e-300, 1e-9, 0.9, 1.2, 40.0, 1e300])
    check(
        lambda k, x: [pt.gammainc(k, x), pt.gammaincc(k, x)],
        *points,
        expected=lambda k, x: [sp.gammainc(k, x), sp.gammaincc(k, x)],
        rtol=1e-12,
        atol=1e-310,
    )


def test_incomplete_beta_of_large_shapes():
    def lower_tail(a, b, x):
        offset, log_beta = (a + b) * x - a, mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)
        step = x * (1 - x) / (mpmath.sqrt(a * b / (a + b)) + abs(offset) / 4) * (1 if offset > 0 else -1)
        small = tail(lambda t: (a - 1) * mpmath.log(t) + (b - 1) * mpmath.log1p(-t) - log_beta, x, step)
        return 1 - small if offset > 0 else small

    a, b, deviations = grid([999.0, 1e3, 1e12], [2e3, 1e12], [-20, -0.5, 2])
    x = (a + deviations * np.sqrt(a * b / (a + b))) / (a + b)
    # An error of one ULP in `x` would move the result by more than this.
    check(pt.betainc, a, b, x, expected=lambda *_: [exactly(lower_tail, a, b, x)], rtol=2e-9, atol=0)


def test_incomplete_beta_in_closed_forms():
    b, x = grid([1e-200, 1e-12, 0.05, 3.0, 1e8, 1e15, 1e200], [1e-200, 1e-15, 1e-8, 0.3, 0.9, 1 - 1e-15])
    check(
        lambda b, x: [pt.betainc(1, b, x), pt.betainc(b, 1, x), pt.betainc(b, b, 0.5)],
        b,
        x,
        expected=lambda b, x: [-np.expm1(b * np.log1p(-x)), x**b, np.full(b.shape, 0.5)],
        rtol=1e-12,
        atol=1e-300,
    )


def test_bessel_functions_of_extreme_arguments():
    def write(v, x):
        return [pt.iv(v, x), pt.ive(v, x)]

    v, x = grid([0.0, 1.0, -1.5, -30.25, 39.0, -100.5, 300.0, 2000.0], [1e-200, 0.01, 20.0, 30.0, 710.0, 1500.0, 1e20])
    wanted = [exactly(mpmath.besseli, v, x), exactly(lambda v, x: mpmath.besseli(v, x) * mpmath.exp(-x), v, x)]
    check(write, v, x, expected=lambda *_: wanted, rtol=2e-12, atol=1e-300)
    # With `v² = x`, the function tends to this.
    check(pt.ive, 1e9, 1e18, expected=lambda _, x: [math.exp(-0.5) / math.sqrt(math.tau * x)], atol=0)


@pytest.mark.parametrize(
    "write, wanted",
    [
        (lambda v, x: pt.iv(1, np.float64(710)), lambda: mpmath.besseli(1, 710)),
        (lambda v, x: pt.iv(v, 710.0)[0], lambda: mpmath.besseli(1, 710)),
        (lambda v, x: pt.iv(v, -x)[0] / 4, lambda: -mpmath.besseli(1, 710) / 4),
        (lambda v, x: pt.i0(x + 3), lambda: mpmath.besseli(0, 713)),
        (lambda v, x: pytensor.grad(pt.iv(v, x).sum(), x), lambda: mpmath.besseli(1, 710, derivative=1)),
        (lambda v, x: pytensor.grad(pt.i1(x), x), lambda: mpmath.besseli(1, 710, derivative=1)),
        (lambda v, x: pt.log(pt.kv(v[0], x**2)), lambda: mpmath.log(mpmath.besselk(1, 710**2))),
        (lambda v, x: pt.kv(500.5 * v, x + 50)[0], lambda: mpmath.besselk(500.5, 760)),
    ],
)
@pytest.mark.filterwarnings("ignore::terrace.pytensor.FallbackWarning", "ignore::RuntimeWarning")
def test_the_scale_of_a_bessel_function_does_not_overflow_first(write, wanted):
    check(write, [1.0], 710.0, expected=lambda *_: [float(wanted())], modes=["TERRACE"], rtol=1e-11, atol=0)
