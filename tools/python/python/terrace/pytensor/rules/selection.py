"""NumPy's indexing: what a list of slices, integers, arrays and masks selects, and how to read or write that."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..ir import control, sizes
from ..ir.bulk import gather, reduce, running, scatter
from ..ir.layout import (
    broadcast,
    conform,
    expand,
    flatten,
    move_axis,
    reshape,
    reverse,
    rows,
    squeeze,
    transpose,
    update,
    window,
)
from ..ir.sizes import Size
from ..ir.values import BOOL, INT64, Shape, Value, apply, where

_OUT_OF_BOUNDS = "index out of bounds"
# No array is this long, so a bound beyond it means the same, and sums of bounds do not overflow.
_FAR = sizes.MAX_ELEMENTS


class Span(NamedTuple):
    """The positions that a slice selects along an axis."""

    first: Size
    length: Size
    step: Size = 1

    @classmethod
    def of(cls, bounds: slice, size: Size, x: Value) -> "Span":
        start, stop, step = (
            None if part is None else _bound(part) for part in (bounds.start, bounds.stop, bounds.step)
        )
        step = 1 if step is None else step
        x.builder.require(1 - sizes.equal(step, 0), ValueError, "slice step cannot be zero")
        backward = sizes.less(step, 0)
        low, high = -backward, size - backward

        def place(bound: Size | None, default: Size) -> Size:
            if bound is None:
                return default
            if (is_negative := sizes.less(bound, 0)) == 0:
                return sizes.minimum(bound, high)
            from_end = sizes.maximum(bound + size, low)
            return from_end if is_negative == 1 else sizes.select(is_negative, from_end, sizes.minimum(bound, high))

        first, end = place(start, sizes.select(backward, high, low)), place(stop, sizes.select(backward, low, high))
        span = sizes.select(backward, first - end, end - first)
        return cls(first, sizes.steps_within(span, sizes.maximum(step, -step)), step)

    @property
    def offset(self) -> Size:
        """The lowest position. If there is none, it is still within the axis or at its end."""
        if not isinstance(self.step, int) or self.step > 0:
            return self.first
        lowest = self.first + (self.length - 1) * self.step
        return lowest if self.step == -1 else sizes.select(sizes.less(0, self.length), lowest, 0)

    def positions(self, x: Value) -> Value:
        b = x.builder
        return b.from_size(self.first) + b.from_size(self.step) * b.iota((self.length,))


def _bound(bound: Value | int) -> Size:
    size = _signed(bound).size() if isinstance(bound, Value) else int(bound)
    return max(-_FAR, min(size, _FAR)) if isinstance(size, int) else size


def _read(x: Value, spans: Sequence[Span]) -> Value:
    for axis, span in enumerate(spans):
        if not isinstance(span.step, int):
            part = move_axis(gather(x, [axis], [span.positions(x)]), 0, axis)
            return _read(part, [*spans[:axis], Span(0, span.length), *spans[axis + 1 :]])
    offsets, strides, backward = _window(spans)
    return reverse(window(x, offsets, [span.length for span in spans], strides), backward)


def _write(x: Value, spans: Sequence[Span], new: Value) -> Value:
    for axis, span in enumerate(spans):
        if not isinstance(span.step, int):
            part = move_axis(gather(x, [axis], [span.positions(x)]), 0, axis)
            part = _write(part, [*spans[:axis], Span(0, span.length), *spans[axis + 1 :]], new)
            return scatter(x, [axis], [span.positions(x)], move_axis(part, axis, 0))
    offsets, strides, backward = _window(spans)
    return update(x, reverse(new, backward), offsets, strides)


def _window(spans: Sequence[Span]) -> tuple[list[Size], list[int], list[int]]:
    steps = [span.step for span in spans if isinstance(span.step, int)]
    return [span.offset for span in spans], list(map(abs, steps)), [axis for axis, step in enumerate(steps) if step < 0]


def position(index: Value, size: Size) -> Size:
    """An index that may count from the end, as one that does not. It is checked."""
    given = _signed(index).size()
    index.builder.require(sizes.less(given, size), IndexError, _OUT_OF_BOUNDS)
    index.builder.require(sizes.at_most(-size, given), IndexError, _OUT_OF_BOUNDS)
    return sizes.select(sizes.less(given, 0), given + size, given)


def positions(indices: Value, size: Size) -> Value:
    """The same for an array of indices."""
    b, length = indices.builder, indices.builder.from_size(size)
    if (known := indices.constant) is not None and known.size:
        b.require(sizes.less(min(max(int(known.max()), -1 - int(known.min())), _FAR), size), IndexError, _OUT_OF_BOUNDS)
        if known.min() >= 0:
            return indices.astype(INT64)
    indices = _signed(indices)
    if known is None:
        b.require(reduce("and", (indices >= -length) & (indices < length)), IndexError, _OUT_OF_BOUNDS)
    return where(indices < 0, indices + length, indices)


def _signed(indices: Value) -> Value:
    return (apply("min", indices, _FAR) if indices.dtype == np.uint64 else indices).astype(INT64)


def nonzero(mask: Value) -> list[Value]:
    """The indices, along each axis, of the elements that are true."""
    b = mask.builder
    if mask.constant is not None:
        return [b.constant(indices, INT64) for indices in np.nonzero(mask.constant)]
    flat = flatten(mask.astype(BOOL))
    counts = flat.astype(INT64)
    places = where(flat, running("add", counts) - 1, -1)
    found = b.zeros((sizes.positive_part(reduce("add", counts).size()),), INT64)
    return [scatter(found, [0], [places], flatten(b.iota(mask.shape, axis))) for axis in range(mask.rank)]


def fitted(x: Value, shape: Shape, message: str = "could not broadcast the array into that shape") -> Value:
    """Broadcasts as NumPy does, even a dimension whose size turns out to be 1 only at run time."""
    if x.rank > len(shape):
        extra = x.rank - len(shape)
        x = squeeze(conform(x, [1] * extra + [None] * len(shape), message), range(extra))
    x = expand(x, range(len(shape) - x.rank))
    for axis, size in enumerate(shape):
        if x.shape[axis] not in (1, size):
            x = _stretched(x, axis, size, message)
    return broadcast(x, shape)


def _stretched(x: Value, axis: int, size: Size, message: str) -> Value:
    own, shape = x.shape[axis], (*x.shape[:axis], size, *x.shape[axis + 1 :])
    if isinstance(own, int):
        return conform(x, shape, message)
    b, is_equal = x.builder, sizes.equal(own, size)
    b.require(sizes.maximum(is_equal, sizes.equal(own, 1)), ValueError, message)
    return control.branch(b, is_equal, lambda: [reshape(x, shape)], lambda: [broadcast(rows(x, 0, 1, axis), shape)])[0]


def broadcast_together(arrays: Sequence[Value], kind: type[Exception] = IndexError) -> list[Value]:
    b, rank = arrays[0].builder, max(x.rank for x in arrays)
    arrays = [expand(x, range(rank - x.rank)) for x in arrays]

    def either(one: Size, other: Size) -> Size:
        if other == 1 or (isinstance(one, int) and one != 1):
            return one
        return other if isinstance(other, int) else sizes.select(sizes.equal(one, 1), other, one)

    shape = tuple(functools.reduce(either, group) for group in zip(*(x.shape for x in arrays), strict=True))
    for x in arrays:
        for own, size in zip(x.shape, shape, strict=True):
            fits = sizes.maximum(sizes.equal(own, size), sizes.equal(own, 1))
            b.require(fits, kind, "shape mismatch: indexing arrays could not be broadcast together")
    return [fitted(x, shape) for x in arrays]


class Selection:
    """The elements of an array that some indices select: a window of it, and in that the positions that arrays name."""

    def __init__(self, x: Value, indices: Sequence[Value | slice | None]) -> None:
        self._shape = x.shape
        self._spans: list[Span] = []
        self._dropped: list[int] = []
        arrays: dict[int, Value] = {}
        is_advanced = any(isinstance(index, Value) and index.rank for index in indices)
        for index in indices:
            axis = len(self._spans)
            if index is None:
                x = expand(x, [axis])
                self._spans.append(Span(0, 1))
            elif isinstance(index, slice):
                self._spans.append(Span.of(index, x.shape[axis], x))
            elif not is_advanced:
                self._spans.append(Span(position(index, x.shape[axis]), 1))
                self._dropped.append(axis)
            elif index.dtype == BOOL:
                covered = x.shape[axis : axis + index.rank]
                conform(index, covered, "boolean index did not match indexed array", IndexError)
                arrays.update(enumerate(nonzero(index), axis))
                self._spans += [Span(0, size) for size in covered]
            else:
                arrays[axis] = positions(index, x.shape[axis])
                self._spans.append(Span(0, x.shape[axis]))
        self._spans += [Span(0, size) for size in x.shape[len(self._spans) :]]
        self._array, self._axes = x, list(arrays)
        self._indices = broadcast_together(list(arrays.values())) if arrays else []

        # A gather puts the arrays' shape first. NumPy puts it in their place, if they are side by side.
        batch = self._indices[0].shape if arrays else ()
        others = [span.length for axis, span in enumerate(self._spans) if axis not in self._axes + self._dropped]
        before = self._axes[0] if arrays and self._axes[-1] - self._axes[0] < len(self._axes) else 0
        gathered = [*batch, *others]
        self._order = [
            *range(len(batch), len(batch) + before),
            *range(len(batch)),
            *range(len(batch) + before, len(gathered)),
        ]
        self.shape: Shape = tuple(gathered[axis] for axis in self._order)

    def read(self) -> Value:
        part = _read(self._array, self._spans)
        return (
            transpose(gather(part, self._axes, self._indices), self._order)
            if self._axes
            else squeeze(part, self._dropped)
        )

    def write(self, new: Value, *, add: bool = False) -> Value:
        """The array with these elements replaced, or added to as often as they are selected."""
        new = fitted(new, self.shape)
        if add and not self._axes:
            common = np.result_type(self._array.dtype, new.dtype)
            new = apply("or" if common == BOOL else "add", self.read().astype(common), new.astype(common))
        new = new.astype(self._array.dtype)
        if self._axes:
            updates = transpose(new, map(self._order.index, range(new.rank)))
            new = scatter(_read(self._array, self._spans), self._axes, self._indices, updates, add=add)
        return reshape(_write(self._array, self._spans, expand(new, self._dropped)), self._shape)
