"""The ops that ask for a shape, or change one."""

from itertools import accumulate

from pytensor.graph.basic import Apply

from ..dispatch import Unsupported, register
from ..ir import sizes
from ..ir.layout import common_size, concatenate, conform, expand, reshape, rows, squeeze, transpose
from ..ir.sizes import Size
from ..ir.values import Value
from ..objects import Literal
from ..releases import take_axis
from ..translator import Translator


def constant_axis(axis: int | None, rank: int) -> int:
    if axis is None or not -rank <= axis < rank:
        raise Unsupported
    return axis % rank


@register("pytensor.Shape")
def _shape(b: Translator, node: Apply, x: Value) -> Value:
    return _make_vector(b, node, *map(b.from_size, x.shape))


@register("pytensor.Shape_i")
def _size(b: Translator, node: Apply, x: Value) -> Value:
    return b.from_size(x.shape[node.op.i])


@register("pytensor.MakeVector")
def _make_vector(b: Translator, node: Apply, *elements: Value) -> Value:
    dtype = node.outputs[0].dtype
    return concatenate([expand(x.astype(dtype), [0]) for x in elements]) if elements else b.zeros((0,), dtype)


@register("pytensor.SpecifyShape")
def _specify_shape(b: Translator, node: Apply, x: Value, *shape: Value) -> Value:
    wanted = [own if isinstance(size, Literal) else size.size() for own, size in zip(x.shape, shape, strict=True)]
    for own, size in zip(x.shape, wanted, strict=True):
        b.require(sizes.equal(own, size), AssertionError, "SpecifyShape: the array does not have the given shape")
    return reshape(x, map(common_size, zip(x.shape, wanted, strict=True)))


def _resolved(b: Translator, shape: list[Size], count: Size) -> list[Size]:
    """A shape for `count` elements, in which a negative size stands for what the others leave."""
    message = "cannot reshape the array into that shape"
    is_open = [sizes.less(size, 0) for size in shape]
    b.require(sizes.at_most(sum(is_open), 1), ValueError, "can only specify one unknown dimension")
    given = [sizes.select(flag, 1, sizes.positive_part(size)) for flag, size in zip(is_open, shape, strict=True)]
    if any(flag != 0 for flag in is_open):
        known = sizes.product(given)
        b.require(sizes.at_most(sum(is_open), known), ValueError, message)
        left = sizes.quotient(count, sizes.maximum(known, 1))
        given = [sizes.select(flag, left, size) for flag, size in zip(is_open, given, strict=True)]
    b.require(sizes.equal(sizes.product(given), count), ValueError, message)
    return given


@register("pytensor.Reshape")
def _reshape(b: Translator, node: Apply, x: Value, shape: Value) -> Value:
    shape = conform(shape, [node.outputs[0].ndim], "the new shape has the wrong length")
    return reshape(x, _resolved(b, shape.entries(), sizes.product(x.shape)))


@register("pytensor.JoinDims")
def _join_dims(_: Translator, node: Apply, x: Value) -> Value:
    start, stop = node.op.start_axis, node.op.start_axis + node.op.n_axes
    return reshape(x, (*x.shape[:start], sizes.product(x.shape[start:stop]), *x.shape[stop:]))


@register("pytensor.SplitDims")
def _split_dims(b: Translator, node: Apply, x: Value, shape: Value) -> Value:
    axis = node.op.axis
    shape = conform(shape, [node.outputs[0].ndim - x.rank + 1], "the new shape has the wrong length")
    return reshape(x, (*x.shape[:axis], *_resolved(b, shape.entries(), x.shape[axis]), *x.shape[axis + 1 :]))


@register("pytensor.DimShuffle")
def _dim_shuffle(_: Translator, node: Apply, x: Value) -> Value:
    op = node.op
    x = conform(
        x,
        [1 if axis in op.drop else None for axis in range(x.rank)],
        "cannot drop a dimension of another length than 1",
    )
    kept = sorted(op.shuffle)
    return expand(transpose(squeeze(x, op.drop), map(kept.index, op.shuffle)), op.augment)


@register("pytensor.Join")
def _join(_: Translator, node: Apply, *inputs: Value) -> Value:
    axis, parts = take_axis(node, inputs, 0)
    return concatenate([part.astype(node.outputs[0].dtype) for part in parts], constant_axis(axis, parts[0].rank))


@register("pytensor.Split")
def _split(b: Translator, node: Apply, *inputs: Value) -> list[Value]:
    axis, (x, lengths) = take_axis(node, inputs, 1)
    along = constant_axis(axis, x.rank)
    counts = conform(lengths, [len(node.outputs)], "Length of splits is not equal to n_splits").entries()
    b.require(sizes.equal(sum(counts), x.shape[along]), ValueError, "Split sizes do not sum to the length of the axis")
    for count in counts:
        b.require(sizes.at_most(0, count), ValueError, "Split sizes cannot be negative")
    return [rows(x, start, count, along) for start, count in zip(accumulate([0, *counts]), counts, strict=False)]
