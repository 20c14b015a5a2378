import itertools

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
import pytest
import scipy.special as sp
from harness import check, check_raises, numbers, with_gradients
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.elemwise import Elemwise

EDGES = np.array([0.0, -0.0, 0.3, -0.5, 1.0, -1.0, 1.5, 2.5, -7.25, 8.0, 1000.0, -1000.0, np.inf, -np.inf, np.nan])


def grid(*axes):
    return [np.array(column) for column in zip(*itertools.product(*axes), strict=True)]


def test_functions_of_one_float():
    names = """abs sign neg ceil floor trunc round_half_to_even sqr sqrt reciprocal exp exp2 expm1 log log2 log10 log1p
        sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arccosh arctanh deg2rad rad2deg isnan isinf sigmoid
        softplus log1mexp erf erfc"""
    check(lambda x: [getattr(pt, name)(x) for name in names.split()], EDGES)


def test_logarithms_of_powers_are_whole():
    powers = np.arange(-20.0, 21.0)
    check(
        lambda x, y: [pt.log2(x), pt.log10(y)], 2**powers, 10**powers, expected=lambda *_: [powers] * 2, rtol=0, atol=0
    )
    check(lambda x: pt.floor(pt.log10(x)), 10**powers, expected=lambda _: [powers])


def test_functions_of_two_floats():
    def write(x, y):
        return [x + y, x - y, x * y, x / y, x // y, x % y, x**y, pt.maximum(x, y), pt.minimum(x, y), pt.arctan2(x, y)]

    check(write, *grid(EDGES, EDGES))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64"])
def test_integers_divide_as_in_python(dtype):
    values = np.array([0, 1, 2, 7, 100, -1, -2, -7]).astype(dtype)
    check(
        lambda x, y: [x // y, x % y, x * y, x - y, abs(x), pt.sign(x), ~x, x & y, x | y, x ^ y], *grid(values, values)
    )


def test_truths():
    def write(x, y):
        return [x + y, x * y, x & y, x | y, x ^ y, ~x, x < y, x >= y, pt.maximum(x, y), pt.switch(x, y, 2.5)]

    check(write, *grid([False, True], [False, True]))


@pytest.mark.parametrize("pair", [("int8", "uint8"), ("int32", "float32"), ("bool", "float64"), ("int16", "float32")])
def test_upcasting(pair):
    x, y = np.array([1, 0, -3, 100]).astype(pair[0]), np.array([3, 200, 5, 100]).astype(pair[1])
    check(lambda x, y: [x + y, x * y, x / y, x < y, pt.eq(x, y), pt.clip(x, 1, y), y.astype("int16")], x, y)


def test_the_widest_integers_compare_exactly():
    x, y = np.array([-1, 2**62, 2**62 + 1]), np.array([2**64 - 1, 2**62 + 1, 2**62 + 1], np.uint64)
    check(lambda x, y: [x < y, pt.eq(x, y)], x, y, expected=lambda x, y: [x < y, x == y])


def test_scalar_integers_wrap():
    check(lambda x: [x * 6364136223846793005 + 1, pt.minimum(x * 4, -5), pt.maximum(x, -x)], np.int64(2**62 + 12345))


def test_broadcasting_follows_the_types():
    check(
        with_gradients(lambda x, y, z: x[:, None] * y + z),
        numbers(3),
        numbers(4),
        2.0,
        also=[(numbers(0), numbers(1), 1.0)],
    )
    check_raises(ValueError, lambda x, y: x + y, numbers(1), numbers(3), match="Runtime broadcasting not allowed")
    check_raises(ValueError, lambda x, y: x + y, numbers(2), numbers(3), match="Add|add")
    check_raises(ValueError, lambda x: pt.alloc(x, 3, 5), numbers(1), match="Runtime broadcasting not allowed")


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
        ("erfcinv", sp.erfcinv, [0, 1e-300, 1e-20, 0.009, 0.011, 0.5, 1, 1.9999, 2, 3]),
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


def test_each_element_of_a_scalar_loop_takes_its_own_steps():
    x, limit = ps.float64(), ps.float64()
    loop = Elemwise(ScalarLoop([x], [x * 2], [limit], until=x * 2 > limit))
    wanted = [np.array([1.0, 4.0, 16.0]), np.array([False, False, True])]
    check(lambda n, x: loop(n, x, np.float64(10)), np.array([0, 2, 50]), np.ones(3), expected=lambda *_: wanted)


def test_composite():
    x, y = ps.float64(), ps.int32()
    check(Elemwise(ps.Composite([x, y], [ps.exp(x) * y + 2, x < y])), numbers(3), np.arange(3, dtype="int32"))
