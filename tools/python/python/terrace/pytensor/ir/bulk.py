"""Ops that combine or look up many elements: reductions, contractions, gathers, scatters and sorts."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..._native import Region
from . import control, sizes
from .layout import common_size, conform, expand, move_axis, squeeze
from .sizes import Size
from .values import BOOL, Value, apply, where

# What arithmetic means for truths.
_LOGICAL = {"add": "or", "max": "or", "mul": "and", "min": "and"}


def arithmetic(function: str, dtype: np.dtype[Any]) -> str:
    """The function of `graph` that does on this type what NumPy's of the same name does."""
    return _LOGICAL.get(function, function) if dtype == BOOL else function


def _identity(function: str, dtype: np.dtype[Any]) -> Any:
    if function in ("min", "max"):
        low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return high if function == "min" else low
    return ~np.zeros((), dtype) if function == "and" else int(function == "mul")


def _on_pairs(inputs: Sequence[Value], function: Callable[[Value, Value], Value]) -> Region:
    """A region that takes an element of each input twice over, and gives a function of the two of the first input."""
    b = inputs[0].builder
    with b.inside(region := b.native.nested()):
        elements = [b.argument((x.dtype, None)) for x in [*inputs, *inputs]]
        b.create("graph.yield", function(elements[0], elements[len(inputs)]))
    return region


def reduce(function: str, x: Value, axes: Iterable[int] | None = None) -> Value:
    """Combines the elements along some axes, or all, by `add`, `mul`, `min`, `max`, `and`, `or` or `xor`."""
    b, function = x.builder, arithmetic(function, x.dtype)
    axes = sorted(range(x.rank) if axes is None else axes)
    if not axes:
        return x
    start = b.constant(_identity(function, x.dtype), x.dtype).scalar()
    combiner = _on_pairs([x], functools.partial(apply, function))
    return b.make("graph.reduce", x, start, dimensions=axes, regions=[combiner])


def contract(lhs: Value, rhs: Value, over: tuple[int, int], batch: Sequence[tuple[int, int]] = ()) -> Value:
    """Sums products along a pair of axes. The result has the batch's axes, then the rest of `lhs`, then of `rhs`."""
    if lhs.dtype == BOOL:
        return contract(lhs.astype(np.int64), rhs.astype(np.int64), over, batch).astype(BOOL)
    left, right = [list(axes) for axes in zip(*batch, over, strict=True)]
    shared = [common_size([lhs.shape[i], rhs.shape[j]]) for i, j in zip(left, right, strict=True)]

    def aligned(x: Value, axes: list[int]) -> Value:
        shape = [shared[axes.index(axis)] if axis in axes else None for axis in range(x.rank)]
        return conform(x, shape, "the shapes in a product are not aligned")

    axes = {"lhs_batch": left[:-1], "rhs_batch": right[:-1], "lhs_summed": left[-1:], "rhs_summed": right[-1:]}
    return lhs.builder.make("graph.contract", aligned(lhs, left), aligned(rhs, right), **axes)


def gather(x: Value, axes: Sequence[int], indices: Sequence[Value]) -> Value:
    """Looks up positions that are in range. The result has the indices' shape, then the axes that they do not index."""
    b, batch = x.builder, indices[0].shape
    window = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape))

    def look_up() -> list[Value]:
        windows = b.make("graph.gather", x, indices, sizes=window, axes=list(axes), results=[(x.dtype, batch + window)])
        return [squeeze(windows, (len(batch) + axis for axis in axes))]

    # The op needs room for one window even if there are no indices.
    is_possible = sizes.less(0, functools.reduce(sizes.minimum, (x.shape[axis] for axis in axes)))
    shape = (*batch, *(size for axis, size in enumerate(x.shape) if axis not in axes))
    if all(sizes.less(0, size) == 1 for size in batch) and is_possible != 0:
        return look_up()[0]
    return control.branch(b, is_possible, look_up, lambda: [b.zeros(shape, x.dtype)])[0]


def scatter(x: Value, axes: Sequence[int], indices: Sequence[Value], updates: Value, *, add: bool = False) -> Value:
    """Sets or adds to the elements that `gather` would read, in order. It skips positions that are out of range."""
    if 0 in x.shape or 0 in updates.shape:
        return x
    updates = expand(updates, (indices[0].rank + axis for axis in axes))
    combiner = _on_pairs([x], lambda old, new: apply(arithmetic("add", x.dtype), old, new) if add else new)
    return x.builder.make("graph.scatter", x, indices, updates, axes=list(axes), regions=[combiner])


def running(function: str, x: Value, axis: int = 0) -> Value:
    """The totals up to each position along an axis, by a function of `reduce`."""
    b, function = x.builder, arithmetic(function, x.dtype)
    identity = b.constant(_identity(function, x.dtype), x.dtype)
    if function == "add":
        return b.make("graph.running_sum", x, identity.scalar(), dimension=axis)
    lines = move_axis(x, axis, 0)

    def step(current: list[Value], totals: list[Value]) -> control.Step:
        total = apply(function, totals[0], current[0])
        return control.Step([total], [total])

    start = control.State(b.full(lines.shape[1:], identity))
    return move_axis(control.scan(b, lines.shape[0], step, [lines], [start]).traces[0], 0, axis)


def sort(inputs: Sequence[Value], axis: int) -> list[Value]:
    """Sorts tensors of one shape by the first. It is stable, and puts NaN last."""
    precedes = _on_pairs(inputs, lambda first, second: first.eq(first) & ~(first >= second))
    return inputs[0].builder.create("graph.sort", inputs, dimension=axis, regions=[precedes])


def iterate(limit: Size, start: Sequence[Value], advance: Callable[[list[Value]], Sequence[Value]]) -> list[Value]:
    """Advances tensors of one shape, each element until it is done. The last of the tensors says where that is."""

    def step(_: list[Value], current: list[Value]) -> control.Step:
        following = [where(current[-1], old, new) for old, new in zip(current, advance(current), strict=True)]
        return control.Step(following, stop=reduce("and", following[-1]))

    return control.scan(start[0].builder, limit, step, states=[control.State(x) for x in start]).states
