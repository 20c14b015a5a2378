"""The ops that make arrays from sizes, and those that make or take diagonals."""

from itertools import accumulate

from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, register
from ..ir import sizes
from ..ir.builder import Builder
from ..ir.bulk import gather
from ..ir.layout import broadcast, conform, expand, move_axis, update
from ..ir.values import FLOAT64, INT64, Shape, Value, apply, where
from ..translator import Translator
from .elementwise import MISMATCH


def _shape_from(b: Translator, lengths: tuple[Value, ...]) -> Shape:
    shape = [length.size() for length in lengths]
    for size in shape:
        b.require(sizes.at_most(0, size), ValueError, "negative dimensions are not allowed")
    return tuple(shape)


@register("pytensor.Alloc")
def _alloc(b: Translator, node: Apply, x: Value, *lengths: Value) -> Value:
    shape = _shape_from(b, lengths)
    own = zip(node.inputs[0].type.broadcastable, shape[len(shape) - x.rank :], strict=True)
    return broadcast(conform(x, [None if repeats else size for repeats, size in own], MISMATCH), shape)


@register("pytensor.AllocEmpty")
def _empty(b: Translator, node: Apply, *lengths: Value) -> Value:
    shape = _shape_from(b, lengths)
    # A scan with `until` may ask for a buffer that no type can describe, and of which only the first rows are used.
    if sizes.is_too_large(shape):
        shape = (b.hidden(shape[0]), *shape[1:])
    return b.zeros(shape, node.outputs[0].dtype)


@register("pytensor.ARange")
def _arange(b: Translator, node: Apply, *bounds: Value) -> Value:
    is_exact = all(x.dtype.kind != "f" for x in bounds)
    start, stop, step = (x.astype(INT64 if is_exact else FLOAT64) for x in bounds)
    b.require(step.ne(0), ZeroDivisionError, "the step of a range is zero")
    if is_exact:
        span, stride = (stop - start).size(), step.size()
        count = sizes.steps_within(sizes.select(sizes.less(stride, 0), -span, span), sizes.maximum(stride, -stride))
        return start + step * b.iota((count,))
    length = apply("ceil", (stop - start) / step)
    b.require(abs(length) < 2.0**62, ValueError, "arange: cannot compute length")
    count = sizes.positive_part(length.astype(INT64).size())
    # NumPy steps by the difference of the first two elements.
    dtype = node.outputs[0].dtype
    first = start.astype(dtype)
    return first + ((start + step).astype(dtype) - first) * b.iota((count,)).astype(dtype)


def diagonal_offsets(b: Builder, shape: Shape) -> Value:
    """For each element of a stack of matrices, how far it lies above the diagonal."""
    return b.iota(shape, len(shape) - 1) - b.iota(shape, len(shape) - 2)


@register("pytensor.Eye")
def _eye(b: Translator, node: Apply, height: Value, width: Value, offset: Value) -> Value:
    return diagonal_offsets(b, _shape_from(b, (height, width))).eq(offset.astype(INT64))


def diagonal(x: Value, offset: int = 0, axes: tuple[int, int] = (0, 1)) -> Value:
    """As in NumPy, the diagonal becomes the last axis."""
    starts = max(-offset, 0), max(offset, 0)
    count = sizes.positive_part(sizes.minimum(x.shape[axes[0]] - starts[0], x.shape[axes[1]] - starts[1]))
    found = gather(x, axes, [x.builder.iota((count,)) + start for start in starts])
    return move_axis(found, 0, found.rank - 1)


@register("pytensor.ExtractDiag")
def _extract_diagonal(_: Translator, node: Apply, x: Value) -> Value:
    return diagonal(x, int(node.op.offset), (int(node.op.axis1) % x.rank, int(node.op.axis2) % x.rank))


@register("pytensor.FillDiagonal")
def _fill_diagonal(b: Translator, node: Apply, x: Value, element: Value) -> Value:
    if x.rank != 2:
        raise Unsupported
    return where(diagonal_offsets(b, x.shape).eq(0), element.astype(x.dtype), x)


@register("pytensor.FillDiagonalOffset")
def _fill_offset_diagonal(b: Translator, node: Apply, x: Value, element: Value, offset: Value) -> Value:
    return where(diagonal_offsets(b, x.shape).eq(offset.astype(INT64)), element.astype(x.dtype), x)


@register("pymc.BatchedDiag")
def _batched_diagonal(b: Translator, node: Apply, x: Value) -> Value:
    shape = (*x.shape, x.shape[-1])
    return where(diagonal_offsets(b, shape).eq(0), broadcast(expand(x, [2]), shape), 0)


@register("pytensor.BlockDiagonal")
def _block_diagonal(b: Translator, node: Apply, *blocks: Value) -> Value:
    tops, lefts = (list(accumulate([0, *(block.shape[axis] for block in blocks)])) for axis in (0, 1))
    matrix = b.zeros((tops[-1], lefts[-1]), node.outputs[0].dtype)
    for block, top, left in zip(blocks, tops, lefts, strict=False):
        matrix = update(matrix, block.astype(matrix.dtype), [top, left])
    return matrix
