"""Factorizations, eigenvalues, solves and determinants. As in PyTensor, a matrix that has no answer gives NaN."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, register
from ..ir import control
from ..ir.bulk import gather, reduce, scatter
from ..ir.layout import common_size, conform, expand, row, squeeze, transpose, update, window
from ..ir.values import FLOAT64, Value, apply, conjugate, is_nan, log, where
from ..translator import Translator
from .creation import diagonal, diagonal_offsets
from .selection import position


def _square(matrix: Value, dtype: Any, *others: Value) -> Value:
    size = common_size([*matrix.shape, *(x.shape[0] for x in others)])
    return conform(matrix.astype(dtype), [size, size], "expected a square matrix, with the rows of the right-hand side")


def _adjoint(matrix: Value, is_wanted: bool = True) -> Value:
    return conjugate(transpose(matrix, [1, 0])) if is_wanted else matrix


def _cholesky(matrix: Value) -> Value:
    return _decompose("cholesky", [matrix])[0]


def _lu(matrix: Value) -> list[Value]:
    """The factors, the pivots and the permutation."""
    return _decompose("lu", [matrix])


def _substitute(
    matrix: Value, rhs: Value, *, upper: bool = False, adjoint: bool = False, unit_diagonal: bool = False
) -> Value:
    return _decompose("triangular_solve", [matrix, rhs], upper, adjoint, unit_diagonal)[0]


def _decompose(name: str, operands: list[Value], *flags: bool) -> list[Value]:
    b = operands[0].builder
    return list(map(b.wrap, b.native.decompose(name, [x.handle for x in operands], list(map(bool, flags)))))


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
    halfway = _substitute(factor, rhs, upper=not op.lower, adjoint=not op.lower)
    return _substitute(factor, halfway, upper=not op.lower, adjoint=op.lower)


@_solver("pytensor.Solve")
def _solve(op: Any, matrix: Value, rhs: Value) -> Value:
    offsets = diagonal_offsets(matrix.builder, matrix.shape)
    if op.assume_a == "pos":
        factor = _cholesky(_adjoint(matrix, not op.lower))
        return _substitute(factor, _substitute(factor, rhs), adjoint=True)
    if op.assume_a == "tridiagonal":
        # The two elements that would lie outside the matrix are not read.
        rows = matrix.builder.iota(matrix.shape[:1])
        bands = [gather(matrix, [0, 1], [rows, rows + offset]) for offset in (-1, 0, 1)]
        return _decompose("tridiagonal_solve", [*bands, rhs])[0]
    if op.assume_a in ("sym", "her"):
        mirrored = _adjoint(matrix) if op.assume_a == "her" else transpose(matrix, [1, 0])
        matrix = where(offsets <= 0 if op.lower else offsets >= 0, matrix, mirrored)
    elif op.assume_a not in ("gen", "banded"):
        raise Unsupported
    solution, is_singular = _solve_by_lu(matrix, rhs)
    return where(is_singular, math.nan, solution)


@register("pytensor.Cholesky")
def _factor(_: Translator, node: Apply, matrix: Value) -> Value:
    is_upper = not node.op.lower
    factor = _cholesky(_adjoint(_square(matrix, node.outputs[0].dtype), is_upper))
    return where(_has_failed(factor), math.nan, _adjoint(factor, is_upper))


@register("pymc.PosDefMatrix")
def _is_positive_definite(_: Translator, node: Apply, matrix: Value) -> Value:
    return ~_has_failed(_cholesky(_adjoint(_square(matrix, FLOAT64))))


@register("pytensor.MatrixInverse")
def _inverse(b: Translator, node: Apply, matrix: Value) -> Value:
    matrix = _square(matrix, node.outputs[0].dtype)
    inverse, is_singular = _solve_by_lu(matrix, diagonal_offsets(b, matrix.shape).eq(0).astype(matrix.dtype))
    b.require(~is_singular, np.linalg.LinAlgError, "Singular matrix")
    return inverse


def _signed_pivots(b: Translator, node: Apply, matrix: Value) -> Value:
    """A vector whose product is the determinant."""
    factors, swaps, _ = _lu(_square(matrix, _precision(node, matrix)))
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


@register("pytensor.QR")
def _qr(_: Translator, node: Apply, matrix: Value) -> list[Value]:
    if node.op.mode == "raw":
        raise Unsupported
    matrix, order = matrix.astype(_precision(node, matrix)), list[Value]()
    if node.op.pivoting:
        matrix, *order = _decompose("pivot_columns", [matrix])
    q, r = _decompose("qr", [matrix], node.op.mode != "economic")
    return [r, *order] if node.op.mode == "r" else [q, r, *order]


@register("pytensor.SVD")
def _svd(_: Translator, node: Apply, matrix: Value) -> list[Value]:
    parts = _decompose("svd", [matrix.astype(_precision(node, matrix))], node.op.compute_uv, node.op.full_matrices)
    return parts if node.op.compute_uv else [parts[1]]


def _precision(node: Apply, *inputs: Value) -> np.dtype[Any]:
    """The type to compute in: as precise as the first output, and complex if an input is."""
    real = np.finfo(node.outputs[0].dtype).dtype
    return np.promote_types(real, np.complex64) if any(x.is_complex for x in inputs) else real


@register("pytensor.Eigh", "pytensor.Eigvalsh")
def _eigh(b: Translator, node: Apply, matrix: Value, metric: Value | None = None) -> list[Value]:
    count, lower = len(node.outputs), node.op.UPLO == "L" if hasattr(node.op, "UPLO") else node.op.lower
    if metric is None:
        return _decompose("eigh", [_square(matrix, _precision(node, matrix))], lower, count == 2)[:count]
    dtype = _precision(node, matrix, metric)

    # With the metric `L @ L.H`, the values are those of `inv(L) @ A @ inv(L.H)`.
    matrix = _adjoint(_square(matrix, dtype, metric), not lower)
    factor = _cholesky(_adjoint(_square(metric, dtype, matrix), not lower))
    matrix = where(diagonal_offsets(b, matrix.shape) <= 0, matrix, _adjoint(matrix))
    reduced = _substitute(factor, _adjoint(_substitute(factor, matrix)))
    values, vectors = _decompose("eigh", [reduced], True, count == 2)
    return [values, _substitute(factor, vectors, adjoint=True)] if count == 2 else [values]


@register("pytensor.Eig")
def _eig(_: Translator, node: Apply, matrix: Value) -> list[Value]:
    values, _left, vectors = _decompose("eig", [_square(matrix, _precision(node, matrix))], False, True)
    return [values, vectors]


@register("pytensor.Schur")
def _schur(_: Translator, node: Apply, matrix: Value) -> list[Value]:
    if node.op.sort is not None:
        raise Unsupported
    return _decompose("schur", [_square(matrix, node.outputs[0].dtype)], True)[:2]
