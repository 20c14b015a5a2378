"""Reductions, running totals and products of arrays."""

from collections.abc import Sequence

import numpy as np
from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, acts_as, register
from ..ir import sizes
from ..ir.bulk import contract, gather, reduce, running
from ..ir.layout import broadcast, concatenate, expand, flatten, reshape, reverse, transpose
from ..ir.values import Value, exp, is_nan, log, where
from ..releases import may_reduce_nothing
from ..translator import Translator
from .selection import fitted

_FUNCTIONS = {
    "pytensor.Add": "add",
    "pytensor.Mul": "mul",
    "pytensor.Maximum": "max",
    "pytensor.Minimum": "min",
    "pytensor.AND": "and",
    "pytensor.OR": "or",
    "pytensor.XOR": "xor",
}


def _axes(axis: int | Sequence[int] | None, rank: int) -> list[int]:
    return list(range(rank)) if axis is None else sorted(int(each) % rank for each in np.atleast_1d(axis))


def _extremum(function: str, x: Value, axes: Sequence[int]) -> Value:
    for axis in axes:
        x.builder.require(
            sizes.less(0, x.shape[axis]), ValueError, "zero-size array to a reduction which has no identity"
        )
    return reduce(function, x, axes)


def _spread(reduced: Value, axes: Sequence[int], like: Value) -> Value:
    return broadcast(expand(reduced, axes), like.shape)


@register("pytensor.CAReduce", "pytensor.NonZeroDimsCAReduce")
def _reduce(_: Translator, node: Apply, x: Value) -> Value:
    op = node.op
    axes, x = _axes(op.axis, x.rank), x.astype(op.acc_dtype or node.outputs[0].dtype)
    if acts_as(op.scalar_op, "pytensor.MulWithoutZeros"):
        return where(reduce("or", x.ne(0), axes), reduce("mul", where(x.eq(0), 1, x), axes), 0)
    function = next((function for name, function in _FUNCTIONS.items() if acts_as(op.scalar_op, name)), None)
    if function is None or (x.is_complex and function in ("min", "max")):
        raise Unsupported
    needs_elements = function in ("min", "max") and not may_reduce_nothing(op)
    return _extremum(function, x, axes) if needs_elements else reduce(function, x, axes)


@register("pytensor.Argmax")
def _argmax(b: Translator, node: Apply, x: Value) -> Value:
    axes = _axes(node.op.axis, x.rank)
    kept = [axis for axis in range(x.rank) if axis not in axes]
    length, last = sizes.product(x.shape[axis] for axis in axes), [len(kept)]
    lines = reshape(transpose(x, kept + axes), (*(x.shape[axis] for axis in kept), length))
    is_greatest = lines.eq(_spread(_extremum("max", lines, last), last, lines)) | is_nan(lines)
    return reduce("min", where(is_greatest, b.iota(lines.shape, len(kept)), np.iinfo(np.int64).max), last)


@register("pytensor.CumOp")
def _running(_: Translator, node: Apply, x: Value) -> Value:
    x, axis = x.astype(node.outputs[0].dtype), node.op.axis
    return running(node.op.mode, flatten(x)) if axis is None else running(node.op.mode, x, axis % x.rank)


def _shifted(node: Apply, x: Value) -> tuple[Value, Value]:
    """The operand of a softmax less its maximum, and the sum of the exponentials of that."""
    axes, x = _axes(node.op.axis, x.rank), x.astype(node.outputs[0].dtype)
    shifted = x - _spread(reduce("max", x, axes), axes, x)
    return shifted, _spread(reduce("add", exp(shifted), axes), axes, x)


@register("pytensor.Softmax")
def _softmax(_: Translator, node: Apply, x: Value) -> Value:
    shifted, total = _shifted(node, x)
    return exp(shifted) / total


@register("pytensor.LogSoftmax")
def _log_softmax(_: Translator, node: Apply, x: Value) -> Value:
    shifted, total = _shifted(node, x)
    return shifted - log(total)


@register("pytensor.SoftmaxGrad")
def _softmax_gradient(_: Translator, node: Apply, *inputs: Value) -> Value:
    gradient, softmax = (x.astype(node.outputs[0].dtype) for x in inputs)
    gradient = fitted(gradient, softmax.shape)
    axes, weighted = _axes(node.op.axis, softmax.rank), gradient * softmax
    return weighted - _spread(reduce("add", weighted, axes), axes, softmax) * softmax


@register("pytensor.Dot", "pytensor.Dot22")
def _dot(_: Translator, node: Apply, lhs: Value, rhs: Value) -> Value:
    dtype = node.outputs[0].dtype
    return contract(lhs.astype(dtype), rhs.astype(dtype), (lhs.rank - 1, 0))


@register("pytensor.BatchedDot")
def _batched_dot(_: Translator, node: Apply, lhs: Value, rhs: Value) -> Value:
    dtype = node.outputs[0].dtype
    return contract(lhs.astype(dtype), rhs.astype(dtype), (2, 1), [(0, 0)])


@register("pytensor.Convolve1d")
def _convolve(b: Translator, node: Apply, signal: Value, kernel: Value, is_full: Value) -> Value:
    """Each result is the product of the kernel with a window of the padded signal."""
    dtype, (length,), (width,) = node.outputs[0].dtype, signal.shape, kernel.shape
    shorter = sizes.minimum(length, width)
    b.require(sizes.less(0, shorter), ValueError, "cannot convolve an empty array")
    skipped = sizes.select(is_full.astype(bool).size(), 0, shorter - 1)
    margin = b.zeros((width - 1 - skipped,), dtype)
    windows = (length + width - 1 - 2 * skipped, width)
    taken = gather(concatenate([margin, signal.astype(dtype), margin]), [0], [b.iota(windows, 0) + b.iota(windows, 1)])
    return contract(taken, reverse(kernel.astype(dtype), [0]), (1, 0))
