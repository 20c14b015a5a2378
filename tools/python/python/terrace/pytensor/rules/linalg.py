"""Factorizations, solves and determinants. As in PyTensor, a matrix that has no answer gives NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, register
from ..ir import control
from ..ir.bulk import gather, reduce, scatter
from ..ir.layout import common_size, conform, expand, row, squeeze, transpose, update, window
from ..ir.values import FLOAT64, Value, apply, is_nan, log, where
from ..translator import Translator
from .creation import diagonal, diagonal_offsets
from .selection import position


def _square(matrix: Value, dtype: Any, *others: Value) -> Value:
    size = common_size([*matrix.shape, *(x.shape[0] for x in others)])
    return conform(matrix.astype(dtype), [size, size], "expected a square matrix, with the rows of the right-hand side")


def _flipped(matrix: Value, flips: bool = True) -> Value:
    return transpose(matrix, [1, 0]) if flips else matrix


def _cholesky(matrix: Value) -> Value:
    return matrix.builder.make("graph.cholesky", matrix)


def _lu(matrix: Value) -> list[Value]:
    """The factors, the pivots and the permutation."""
    return matrix.builder.create("graph.lu", matrix)


def _substitute(matrix: Value, rhs: Value, **flags: bool) -> Value:
    """The flags are those of `graph.triangular_solve`."""
    return rhs.builder.make("graph.triangular_solve", matrix, rhs, **{flag: bool(on) for flag, on in flags.items()})


def _is_singular(triangle: Value) -> Value:
    return reduce("or", diagonal(triangle).eq(0))


def _has_failed(factor: Value) -> Value:
    return reduce("or", is_nan(diagonal(factor)))


def _solve_by_lu(matrix: Value, rhs: Value) -> tuple[Value, Value]:
    """The solution, and whether the matrix is singular."""
    factors, _, order = _lu(matrix)
    halfway = _substitute(factors, gather(rhs, [0], [order]), unit_diagonal=True)
    return _substitute(factors, halfway, upper=True), _is_singular(factors)


def _solver(*classes: str) -> Callable[[Callable[[Any, Value, Value], Value]], None]:
    """Registers a function of an op, a square matrix and a matrix with as many rows."""

    def add(solve: Callable[[Any, Value, Value], Value]) -> None:
        @register(*classes)
        def rule(_: Translator, node: Apply, matrix: Value, rhs: Value) -> Value:
            matrix, columns = _square(matrix, node.outputs[0].dtype, rhs), [1] if rhs.rank == 1 else []
            rhs = conform(
                expand(rhs.astype(matrix.dtype), columns),
                [matrix.shape[0], None],
                "the shapes of a and b are incompatible",
            )
            return squeeze(solve(node.op, matrix, rhs), columns)

    return add


@_solver("pytensor.SolveTriangular")
def _solve_triangular(op: Any, matrix: Value, rhs: Value) -> Value:
    solution = _substitute(matrix, rhs, upper=not op.lower, unit_diagonal=op.unit_diagonal)
    return solution if op.unit_diagonal else where(_is_singular(matrix), math.nan, solution)


@_solver("pytensor.CholeskySolve")
def _solve_factored(op: Any, factor: Value, rhs: Value) -> Value:
    halfway = _substitute(factor, rhs, upper=not op.lower, transposed=not op.lower)
    return _substitute(factor, halfway, upper=not op.lower, transposed=op.lower)


@_solver("pytensor.Solve")
def _solve(op: Any, matrix: Value, rhs: Value) -> Value:
    offsets = diagonal_offsets(matrix.builder, matrix.shape)
    if op.assume_a == "pos":
        factor = _cholesky(_flipped(matrix, not op.lower))
        return _substitute(factor, _substitute(factor, rhs), transposed=True)
    if op.assume_a in ("sym", "her"):
        matrix = where(offsets <= 0 if op.lower else offsets >= 0, matrix, _flipped(matrix))
    elif op.assume_a == "tridiagonal":
        matrix = where(abs(offsets) <= 1, matrix, 0)
    elif op.assume_a not in ("gen", "banded"):
        raise Unsupported
    solution, is_singular = _solve_by_lu(matrix, rhs)
    return where(is_singular, math.nan, solution)


@register("pytensor.Cholesky")
def _factor(_: Translator, node: Apply, matrix: Value) -> Value:
    is_upper = not node.op.lower
    factor = _cholesky(_flipped(_square(matrix, node.outputs[0].dtype), is_upper))
    return where(_has_failed(factor), math.nan, _flipped(factor, is_upper))


@register("pymc.PosDefMatrix")
def _is_positive_definite(_: Translator, node: Apply, matrix: Value) -> Value:
    return ~_has_failed(_cholesky(_flipped(_square(matrix, FLOAT64))))


@register("pytensor.MatrixInverse")
def _inverse(b: Translator, node: Apply, matrix: Value) -> Value:
    matrix = _square(matrix, node.outputs[0].dtype)
    inverse, is_singular = _solve_by_lu(matrix, diagonal_offsets(b, matrix.shape).eq(0).astype(matrix.dtype))
    b.require(~is_singular, np.linalg.LinAlgError, "Singular matrix")
    return inverse


def _signed_pivots(b: Translator, node: Apply, matrix: Value) -> Value:
    """A vector whose product is the determinant."""
    factors, swaps, _ = _lu(_square(matrix, node.outputs[-1].dtype))
    pivots = diagonal(factors)
    return where(swaps.ne(b.iota(swaps.shape)), -pivots, pivots)


@register("pytensor.Det")
def _determinant(b: Translator, node: Apply, matrix: Value) -> Value:
    return reduce("mul", _signed_pivots(b, node, matrix))


@register("pytensor.SLogDet")
def _log_determinant(b: Translator, node: Apply, matrix: Value) -> list[Value]:
    pivots = _signed_pivots(b, node, matrix)
    return [reduce("mul", apply("sign", pivots)), reduce("add", log(abs(pivots)))]


register("pymc.LogDet")(lambda b, node, matrix: _log_determinant(b, node, matrix)[1])


@register("pytensor.LUFactor")
def _lu_factor(_: Translator, node: Apply, matrix: Value) -> list[Value]:
    factors, pivots, _order = _lu(matrix.astype(node.outputs[0].dtype))
    return [where(_is_singular(factors), math.nan, factors), pivots]


def _inverted(order: Value) -> Value:
    return scatter(order, [0], [order], order.builder.iota(order.shape))


@register("pytensor.LU")
def _lu_parts(b: Translator, node: Apply, matrix: Value) -> list[Value]:
    factors, pivots, order = _lu(matrix.astype(node.outputs[-1].dtype))
    (height, width), (steps,), places = factors.shape, pivots.shape, _inverted(order)
    lower, upper = window(factors, [0, 0], [height, steps]), window(factors, [0, 0], [steps, width])
    offsets = diagonal_offsets(b, lower.shape)
    lower = where(offsets < 0, lower, offsets.eq(0).astype(lower.dtype))
    upper = where(diagonal_offsets(b, upper.shape) >= 0, upper, 0)
    if node.op.permute_l:
        return [gather(lower, [0], [places]), upper]
    return [
        places if node.op.p_indices else gather(diagonal_offsets(b, (height, height)).eq(0), [0], [places]),
        lower,
        upper,
    ]


@register("pytensor.PivotToPermutations")
def _pivots_to_permutation(b: Translator, node: Apply, pivots: Value) -> Value:
    def swap(current: list[Value], states: list[Value]) -> control.Step:
        (order,), (one, other) = states, (position(index, pivots.shape[0]) for index in current)
        swapped = update(order, expand(row(order, other), [0]), [one])
        return control.Step([update(swapped, expand(row(order, one), [0]), [other])])

    steps = b.iota(pivots.shape)
    [order] = control.scan(b, pivots.shape[0], swap, [steps, pivots], [control.State(steps)]).states
    return order if node.op.inverse else _inverted(order)
