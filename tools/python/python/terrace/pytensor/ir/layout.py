"""Ops that move elements without computing: reshapes, broadcasts, windows and concatenation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import sizes
from .sizes import Size
from .values import SMALL, Shape, Value, listed, tensor_type


def _moved(x: Value, op: str, shape: Iterable[Size], on_array: Callable[[NDArray[Any]], Any]) -> Value:
    """The result of an op on one tensor, whose known elements go where `on_array` puts them."""
    b, shape = x.builder, tuple(shape)
    is_static = all(isinstance(size, int) for size in shape)
    if x.constant is not None and is_static and sizes.greatest(sizes.product(shape)) <= max(SMALL, x.constant.size):
        return b.constant(on_array(x.constant))
    value = b.pure(f"graph.{op} : {x.type} -> {tensor_type(x.dtype, shape)}", x.dtype, shape)
    is_small = is_static and sizes.greatest(sizes.product(shape)) <= SMALL
    return value.holding(on_array(x.known)) if x.known is not None and is_small else value


def reshape(x: Value, shape: Iterable[Size]) -> Value:
    shape = tuple(shape)
    if shape == x.shape:
        return x
    return _moved(x, f"reshape {x} to [{listed(shape)}]", shape, lambda array: array.reshape(shape))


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
    return replace(x, shape=wanted) if tensor_type(x.dtype, wanted) == x.type else reshape(x, wanted)


def common_size(candidates: Iterable[Size]) -> Size:
    """The most useful of some sizes that must be equal: a static one, or else the one that is known earliest."""
    return min(candidates, key=lambda size: (not isinstance(size, int), sizes.depth(size)), default=1)


def broadcast(x: Value, shape: Shape) -> Value:
    """Adds leading dimensions, and repeats those whose size is a static 1. The others must have their sizes already."""
    x = expand(x, range(len(shape) - x.rank))
    kept = [axis for axis in range(x.rank) if x.shape[axis] != 1 or shape[axis] == 1]
    if len(kept) == x.rank:
        return x
    core = reshape(x, (x.shape[axis] for axis in kept))
    op = f"broadcast {core} to [{listed(shape)}] dims {kept}"
    return _moved(core, op, shape, lambda array: np.broadcast_to(array.reshape(x.shape), shape))


def transpose(x: Value, order: Iterable[int]) -> Value:
    order = list(order)
    if order == sorted(order):
        return x
    shape = [x.shape[axis] for axis in order]
    return _moved(x, f"transpose {x} dims {order}", shape, lambda array: array.transpose(order))


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = [axis for axis in range(x.rank) if axis != source]
    order.insert(destination, source)
    return transpose(x, order)


def reverse(x: Value, axes: Iterable[int]) -> Value:
    axes = sorted(axis for axis in axes if x.shape[axis] != 1)
    if x.constant is not None and axes:
        return x.builder.constant(np.flip(x.constant, axes))
    return x.builder.pure(f"graph.reverse {x} dims {axes} : {x.type}", x.dtype, x.shape) if axes else x


def window(x: Value, offsets: Sequence[Size], shape: Sequence[Size], strides: Sequence[int] | None = None) -> Value:
    """A part of a tensor, which must lie inside it."""
    steps, shape = list(strides or [1] * x.rank), tuple(shape)
    if 0 in shape:
        return x.builder.zeros(shape, x.dtype)
    if shape == x.shape and all(offset == 0 for offset in offsets) and all(step == 1 for step in steps):
        return x
    for start, part in x.parts:
        first = offsets[0] - start
        if sizes.least(first) >= 0 and sizes.least(part.shape[0] - first - 1 - (shape[0] - 1) * steps[0]) >= 0:
            return window(part, [first, *offsets[1:]], shape, steps)
    if any(isinstance(offset, sizes.Affine) for offset in offsets):
        x = replace(x, known=None)

    def cut(array: NDArray[Any]) -> Any:
        kept = array[tuple(slice(offset, None, step) for offset, step in zip(offsets, steps, strict=True))]
        return kept[tuple(map(slice, shape))]

    return _moved(x, f"slice {x}[{listed(offsets)}] sizes [{listed(shape)}] strides {steps}", shape, cut)


def update(x: Value, part: Value, offsets: Sequence[Size], strides: Sequence[int] | None = None) -> Value:
    """A tensor with a window replaced."""
    if 0 in part.shape:
        return x
    steps = list(strides or [1] * x.rank)
    is_rows = all(step == 1 for step in steps) and part.shape[1:] == x.shape[1:]
    if is_rows and part.shape == x.shape:
        return part
    op = f"graph.update {x}[{listed(offsets)}] strides {steps} with {part} : {part.type} into {x.type}"
    return replace(x.builder.pure(op, x.dtype, x.shape), parts=((offsets[0], part),) if is_rows else ())


def rows(x: Value, start: Size, count: Size, axis: int = 0) -> Value:
    """`count` positions along one axis."""
    offsets = [start if other == axis else 0 for other in range(x.rank)]
    return window(x, offsets, (*x.shape[:axis], count, *x.shape[axis + 1 :]))


def row(x: Value, position: Size) -> Value:
    return squeeze(rows(x, position, 1), [0])


def concatenate(parts: Sequence[Value], axis: int = 0) -> Value:
    b, dtype = parts[0].builder, parts[0].dtype
    shape = [common_size(group) for group in zip(*(part.shape for part in parts), strict=True)]
    others = [None if other == axis else size for other, size in enumerate(shape)]
    parts = [conform(part, others, "the arrays to join differ in size along another axis") for part in parts]
    parts = [part for part in parts if part.shape[axis] != 0] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    shape[axis] = sum(part.shape[axis] for part in parts)
    # Dynamic lengths may add up to a static one, which the op's own type does not show.
    ty = tensor_type(dtype, shape if all(isinstance(part.shape[axis], int) for part in parts) else others)
    op = f"graph.concatenate {listed(parts)} along {axis} : ({listed(part.type for part in parts)}) -> {ty}"
    if ty != tensor_type(dtype, shape):
        op = f"graph.reshape {b.region.pure(op)} to [{listed(shape)}] : {ty} -> {tensor_type(dtype, shape)}"
    joined = b.pure(op, dtype, shape)
    if dtype.kind in "ib" and all(part.known is not None and part.known.size <= SMALL for part in parts):
        return joined.holding(np.concatenate([np.array(part.known, object) for part in parts], axis))
    starts = accumulate([0, *(part.shape[0] for part in parts)])
    return replace(joined, parts=tuple(zip(starts, parts, strict=False))) if axis == 0 else joined


def stack(parts: Sequence[Value]) -> Value:
    """Joins tensors along a new first axis."""
    is_followed = parts[0].dtype.kind == "i" and parts[0].rank == 0 and len(parts) <= SMALL
    return concatenate([expand(part.holding(part.entries()) if is_followed else part, [0]) for part in parts])
