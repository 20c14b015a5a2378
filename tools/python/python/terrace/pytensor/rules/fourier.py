"""Fourier transforms of real signals. A spectrum holds its two parts in a last dimension."""

from typing import Any

from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, register
from ..ir import sizes
from ..ir.layout import concatenate, conform, expand, rows, squeeze, with_shape
from ..ir.sizes import Size
from ..ir.values import Value
from ..translator import Translator


def _lengths(node: Apply, shape: Value, rank: int) -> dict[int, Size]:
    """The length of the signal along each of the last axes."""
    (count,) = shape.shape
    if not isinstance(count, int) or not 0 < count <= rank or node.outputs[0].dtype not in ("float32", "float64"):
        raise Unsupported
    for length in shape.entries():
        shape.builder.require(sizes.less(0, length), ValueError, "invalid number of FFT data points")
    return dict(enumerate(shape.entries(), rank - count))


def _fitted(x: Value, axis: int, length: Size) -> Value:
    """Cuts an axis to a length, or pads it with zeros."""
    if sizes.equal(x.shape[axis], length) == 1:
        return x
    kept = sizes.minimum(x.shape[axis], length)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    padding = x.builder.zeros((*before, length - kept, *after), x.dtype)
    return with_shape(concatenate([rows(x, 0, kept, axis), padding], axis), (*before, length, *after))


def _transform(parts: list[Value], axis: int, count: Size, **fields: Any) -> list[Value]:
    fitted = [_fitted(part, axis, count) for part in parts]
    fields.setdefault("length", [])
    return parts[0].builder.create("graph.fft", fitted, dimension=axis, **fields)


@register("pytensor.RFFTOp")
def _rfft(_: Translator, node: Apply, x: Value, shape: Value) -> Value:
    parts = [x]
    for axis, length in reversed(_lengths(node, shape, x.rank).items()):
        parts = _transform(parts, axis, length, half=len(parts) == 1)
    return concatenate([expand(part, [x.rank]) for part in parts], x.rank)


@register("pytensor.IRFFTOp")
def _irfft(_: Translator, node: Apply, x: Value, shape: Value) -> Value:
    """Unlike NumPy's, this inverse does not divide by the lengths."""
    rank = x.rank - 1
    *others, (last, length) = _lengths(node, shape, rank).items()
    x = conform(x, [*[None] * rank, 2], "the last dimension must hold a real and an imaginary part")
    parts = [squeeze(rows(x, part, 1, rank), [rank]) for part in range(2)]
    for axis, count in others:
        parts = _transform(parts, axis, count, inverse=True)
    return _transform(parts, last, sizes.quotient(length, 2) + 1, inverse=True, half=True, length=[length])[0]
