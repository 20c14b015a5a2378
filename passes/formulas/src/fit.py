"""Derives the constants of the formulas, by the Remez exchange algorithm.

python fit.py | rustfmt > coefficients.rs
"""

import struct
import textwrap
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

import mpmath as mp

mp.mp.dps = 80
Real = Any
Curve = Callable[[Real], Real]
GRID = 1500
# An argument reduction that rounds its quotient may overshoot its interval a little.
SLACK = mp.mpf("1.001")


def remez(target: Curve, weight: Curve, low: Real, high: Real, terms: int) -> tuple[list[Real], Real]:
    """The polynomial with the least maximum of `weight * |polynomial - target|`, and that maximum."""
    grid = [low + (high - low) * (1 - mp.cospi(mp.mpf(2 * i + 1) / (2 * GRID))) / 2 for i in range(GRID)]
    points = [(x, target(x), weight(x)) for x in grid]
    reference = [(2 * i + 1) * GRID // (2 * terms + 3) for i in range(terms + 1)]
    while True:
        nodes = [points[i] for i in reference]
        rows = [[x**k for k in range(terms)] + [(-1) ** i / w] for i, (x, _, w) in enumerate(nodes)]
        *coefficients, level = mp.lu_solve(rows, [y for _, y, _ in nodes])
        errors = [w * (mp.polyval(coefficients[::-1], x) - y) for x, y, w in points]
        sizes = [abs(error) for error in errors]
        if max(sizes) <= abs(level) * SLACK:
            return coefficients, max(sizes)
        runs = groupby(range(GRID), key=[error > 0 for error in errors].__getitem__)
        reference = [max(run, key=sizes.__getitem__) for _, run in runs]
        while len(reference) > terms + 1:
            reference.pop(0 if sizes[reference[0]] < sizes[reference[-1]] else -1)


def reciprocal(curve: Curve, x: Real) -> Real:
    return 1 / curve(x)


def to_f32(value: Real) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def emit(name: str, doc: str, single: list[Real], double: list[Real]) -> None:
    print("\n" + textwrap.fill(doc, 120, initial_indent="/// ", subsequent_indent="/// "))
    literals = [", ".join(f"{to_f32(c):.8e}" for c in single), ", ".join(repr(float(c)) for c in double)]
    print(f"pub const {name}: Table = Table {{ single: &[{literals[0]}], double: &[{literals[1]}] }};")


def polynomial(
    name: str, doc: str, target: Curve, weight: Curve, low: Real, highs: tuple[Real, Real], terms: tuple[int, int]
) -> None:
    """Emits a fit for each precision. `weight` turns its error into the relative error of the function it serves."""
    fits = [remez(target, weight, low * SLACK, high * SLACK, count) for high, count in zip(highs, terms, strict=True)]
    errors = " and ".join(f"{float(error):.1e}" for _, error in fits)
    emit(name, f"{doc} The relative errors, before any rounding, are {errors}.", fits[0][0], fits[1][0])


def pieces(value: Real, widths: list[int]) -> Iterator[Real]:
    """Positive numbers with these counts of significant bits, and then what is left of `value`."""
    for width in widths:
        piece = mp.fadd(value, 0, prec=width, rounding="d")
        value -= piece
        yield piece
    yield value


def main() -> None:
    print("//! The constants of the formulas. `fit.py` writes this file.\n\nuse crate::Table;")
    ln2, half_pi = mp.log(2), mp.pi / 2
    doc = "as a sum whose leading terms are short, so that their products with a quotient are exact."
    emit("LN_2_PIECES", f"`ln 2`, {doc}", list(pieces(ln2, [16])), list(pieces(ln2, [40])))
    emit("HALF_PI_PIECES", f"`π/2`, {doc}", list(pieces(half_pi, [12] * 3)), list(pieces(half_pi, [26] * 3)))
    polynomial(
        "EXP",
        "`P` in `exp r = 1 + r + r² P(r)`, for `|r| ≤ ln 2`.",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: max(r**2, 0.01) / mp.exp(r),
        -ln2,
        (ln2, ln2),
        (6, 12),
    )
    polynomial(
        "EXPM1",
        "`P` in `expm1 r = r + r² P(r)`, for `|r| ≤ ln 2 / 2`.",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: max(abs(r), 0.05) * r / mp.expm1(r),
        -ln2 / 2,
        (ln2 / 2, ln2 / 2),
        (5, 11),
    )
    polynomial(
        "TANH",
        "`P` in `tanh r = r + r³ P(r²)`, for `|r| ≤ ln 2 / 4`.",
        lambda z: (mp.tanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / mp.tanh(mp.sqrt(z)),
        0,
        ((ln2 / 4) ** 2,) * 2,
        (3, 6),
    )
    polynomial(
        "LOG",
        "`P` in `log((1 + s) / (1 - s)) = 2s + s³ P(s²)`, for `|s| ≤ 3 - 2√2`.",
        lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z / 2,
        0,
        ((3 - mp.sqrt(8)) ** 2,) * 2,
        (3, 7),
    )
    polynomial(
        "SIN",
        "`P` in `sin r = r + r³ P(r²)`, for `|r| ≤ π/2`.",
        lambda z: (mp.sinc(mp.sqrt(z)) - 1) / z,
        lambda z: z / mp.sinc(mp.sqrt(z)),
        0,
        (half_pi**2,) * 2,
        (4, 8),
    )
    polynomial(
        "ERF",
        "`P` in `erf x = -expm1(-x - x P(x))`, for `x` from 0 to 4, or to 6 for `f64`.",
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * mp.erfc(x) / mp.erf(x),
        0,
        (4, 6),
        (9, 24),
    )
    library_constants()


def library_constants() -> None:
    """What only the compiler's rarer functions need. They compute in `f64` alone."""

    def double(name: str, doc: str, target: Curve, weight: Curve, low: Real, high: Real, terms: int) -> None:
        coefficients, error = remez(target, weight, low, high * SLACK, terms)
        emit(name, f"{doc} The relative error, before any rounding, is {float(error):.1e}.", [], coefficients)

    def log_scaled_erfc(q: Real) -> Real:
        x = 4 * (1 + q) / (1 - q)
        return mp.log((x + 4) * mp.erfc(x)) + x**2

    double(
        "TAN",
        "`P` in `tan r = r + r³ P(r²)`, for `|r| ≤ π/4`.",
        lambda z: (mp.tan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        0,
        (mp.pi / 4) ** 2,
        14,
    )
    double(
        "ATAN",
        "`P` in `atan t = t + t³ P(t²)`, for `|t| ≤ 1`.",
        lambda z: (mp.atan(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z,
        0,
        1,
        20,
    )
    doc = "`P` in `erfc x = exp(P(q) - x²) / (x + 4)`, where `q = (x - 4) / (x + 4)`, for `x` from 0 to 28."
    double("ERFC", doc, log_scaled_erfc, lambda _: 1, -1, mp.mpf(3) / 4, 28)
    double(
        "ERFC_ROUGH", "The same for `x` up to 11, for results in `f32`.", log_scaled_erfc, lambda _: 1, -1, 7 / 15, 12
    )

    def scaled_bessel(order: int, q: Real) -> Real:
        x = 6 * (1 + q) / (1 - q)
        return mp.besseli(order, x) * mp.exp(-x) * mp.sqrt(x + 6) * (1 + 6 / x) ** order

    for order, factor in enumerate(["", "x / (x + 6) · "]):
        doc = f"`P` in `exp(-x) I({order}, x) = {factor}P((x - 6) / (x + 6)) / √(x + 6)`, for results in `f32`."
        target = partial(scaled_bessel, order)
        double(f"SCALED_I{order}_ROUGH", doc, target, partial(reciprocal, target), -1, 1 / SLACK, 22)

    def inverse_erf_ratio(w: Real) -> Real:
        x = mp.sqrt(-mp.expm1(-w))
        return mp.erfinv(x) / x

    doc = "`P` in `erf⁻¹ x = x P(w - 3.125)`, where `w = -log(1 - x²)` is at most 6.25"
    for name, terms, use in [("", 25, "."), ("_ROUGH", 13, ", for results in `f32`.")]:
        double(f"ERF_INV{name}", doc + use, lambda u: inverse_erf_ratio(u + 3.125), lambda _: 1, -3.125, 3.125, terms)
    doc = "`P` in `erf⁻¹ x = x P(√w - 4.25)`, for any greater `w`"
    for name, terms, high, use in [("", 32, 1.76, "."), ("_ROUGH", 12, -0.25, " that an `f32` can give.")]:
        tail = (lambda v: inverse_erf_ratio((v + 4.25) ** 2), lambda v: 1 / (v + 4.25))
        double(f"ERF_INV_TAIL{name}", doc + use, *tail, -1.75, high, terms)
    with mp.workprec(1300):
        digits = [float(int(2 / mp.pi * 2 ** (52 * place)) % 2**52) for place in range(1, 24)]
    print(f"\n/// `2/π` in base 2⁵².\npub const TWO_OVER_PI_DIGITS: &[f64] = &{digits};")


if __name__ == "__main__":
    main()
