"""Ops that move elements without computing: reshapes, broadcasts, windows and concatenation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

from . import sizes
from .sizes import Size
from .values import Shape, Value


def reshape(x: Value, shape: Iterable[Size]) -> Value:
    shape = tuple(shape)
    return x if shape == x.shape else x.builder.make("graph.reshape", x, sizes=shape)


def with_shape(x: Value, shape: Shape) -> Value:
    """A tensor under other expressions for the sizes that it has. That takes an op only if its type changes."""
    if shape == x.shape:
        return x
    if any(isinstance(old, int) != isinstance(new, int) for old, new in zip(x.shape, shape, strict=True)):
        return reshape(x, shape)
    x.builder.native.rename_sizes(x.handle, list(map(sizes.to_native, shape)))
    return replace(x, shape=shape)


def flatten(x: Value) -> Value:
    return reshape(x, [sizes.product(x.shape)])


def expand(x: Value, axes: Iterable[int]) -> Value:
    """Adds dimensions of size 1, which become these axes."""
    shape = list(x.shape)
    for axis in sorted(axes):
        shape.insert(axis, 1)
    return reshape(x, shape)


def squeeze(x: Value, axes: Iterable[int]) -> Value:
    dropped = set(axes)
    return reshape(x, (size for axis, size in enumerate(x.shape) if axis not in dropped))


def conform(x: Value, shape: Sequence[Size | None], message: str, kind: type[Exception] = ValueError) -> Value:
    """Checks that a tensor has these sizes, where they are not `None`, and gives it the type that goes with them."""
    wanted = tuple(own if size is None else size for own, size in zip(x.shape, shape, strict=True))
    for own, size in zip(x.shape, wanted, strict=True):
        x.builder.require(sizes.equal(own, size), kind, message)
    return with_shape(x, wanted)


def common_size(candidates: Iterable[Size]) -> Size:
    """The most useful of some sizes that must be equal: a static one, or else the one that is known earliest."""
    return min(candidates, key=lambda size: () if isinstance(size, int) else (sizes.home(size),), default=1)


def broadcast(x: Value, shape: Shape) -> Value:
    """Adds leading dimensions, and repeats those whose size is a static 1. The others must have their sizes already."""
    x = expand(x, range(len(shape) - x.rank))
    kept = [axis for axis in range(x.rank) if x.shape[axis] != 1 or shape[axis] == 1]
    if len(kept) == x.rank:
        return x
    core = reshape(x, (x.shape[axis] for axis in kept))
    return x.builder.make("graph.broadcast", core, sizes=shape, dimensions=kept)


def transpose(x: Value, order: Iterable[int]) -> Value:
    order = list(order)
    return x if order == sorted(order) else x.builder.make("graph.transpose", x, permutation=order)


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != source]
    order.insert(destination, source)
    return transpose(x, order)


def reverse(x: Value, axes: Iterable[int]) -> Value:
    axes = sorted(axis for axis in axes if x.shape[axis] != 1)
    return x.builder.make("graph.reverse", x, dimensions=axes) if axes else x


def window(x: Value, offsets: Sequence[Size], shape: Sequence[Size], strides: Sequence[int] | None = None) -> Value:
    """A part of a tensor, which must lie inside it."""
    steps, shape = list(strides or [1] * x.rank), tuple(shape)
    if 0 in shape:
        return x.builder.zeros(shape, x.dtype)
    if shape == x.shape and all(offset == 0 for offset in offsets) and all(step == 1 for step in steps):
        return x
    for start, part in x.parts:
        first = offsets[0] - start
        last = first + (shape[0] - 1) * steps[0]
        if sizes.at_most(0, first) == 1 and sizes.less(last, part.shape[0]) == 1:
            return window(part, [first, *offsets[1:]], shape, steps)
    return x.builder.make("graph.slice", x, offsets=offsets, sizes=shape, strides=steps)


def update(x: Value, part: Value, offsets: Sequence[Size], strides: Sequence[int] | None = None) -> Value:
    """A tensor with a window replaced."""
    if 0 in part.shape:
        return x
    steps = list(strides or [1] * x.rank)
    is_rows = all(step == 1 for step in steps) and part.shape[1:] == x.shape[1:]
    if is_rows and part.shape == x.shape:
        return part
    updated = x.builder.make("graph.update", x, part, offsets=offsets, strides=steps)
    return replace(updated, shape=x.shape, parts=((offsets[0], part),) if is_rows else ())


def rows(x: Value, start: Size, count: Size, axis: int = 0) -> Value:
    """`count` positions along one axis."""
    offsets = [start if other == axis else 0 for other in range(x.rank)]
    return window(x, offsets, (*x.shape[:axis], count, *x.shape[axis + 1 :]))


def row(x: Value, position: Size) -> Value:
    return squeeze(rows(x, position, 1), [0])


def concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    shape = [common_size(group) for group in zip(*(part.shape for part in parts), strict=True)]
    others = [None if other == axis else size for other, size in enumerate(shape)]
    parts = [conform(part, others, "the arrays to join differ in size along another axis") for part in parts]
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    shape[axis] = sum(part.shape[axis] for part in parts)
    joined = with_shape(parts[0].builder.make("graph.concatenate", parts, dimension=axis), tuple(shape))
    starts = accumulate([0, *(part.shape[0] for part in parts)])
    return replace(joined, parts=tuple(zip(starts, parts, strict=False))) if axis == 0 else joined
