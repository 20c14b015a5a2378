"""A function of Terrace IR: its arguments, constants, ops, checks and results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ... import _native
from ..._native import Handle, Region
from . import sizes
from .sizes import Size
from .values import BOOL, INT64, Shape, Value

# A larger constant is passed as an argument, so that no compilation copies or hashes it.
_LARGEST_CONSTANT_BYTES = 1 << 15

# The type of a tensor's elements, and its sizes where they are known. A scalar has none, and an `index` neither.
Layout: TypeAlias = tuple[np.dtype[Any] | None, Sequence[Size | None] | None]


@dataclass(frozen=True, eq=False)
class Site:
    """What some ops were made for: its name, and its place in the user's source if that is known."""

    name: str
    file: str | None = None
    line: int = 0


class Failure(NamedTuple):
    """The exception that stands for a check that does not hold."""

    kind: type[Exception]
    message: str


class AlwaysFails(Exception):
    """A check is known not to hold, so the ops after it could not be given types."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Builder:
    """Builds one function."""

    def __init__(self) -> None:
        self.native = _native.Builder()
        self.top = self.native.region
        self.sites: dict[str | None, tuple[Site, Failure | None]] = {}
        """What the ops were made for, by the `file` that an error at them has."""
        self.bound_arguments: dict[Handle, NDArray[Any]] = {}
        """The arrays to pass after the arguments that were declared first."""
        self._bound: dict[int, tuple[Value, ArrayLike]] = {}
        self._site = Site("function")

    @contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        """Sends the ops to the end of a region."""
        outer, self.native.region = self.native.region, region
        try:
            yield
        finally:
            self.native.region = outer

    @contextmanager
    def at(self, site: Site) -> Iterator[None]:
        outer = self._site
        self._locate(site)
        try:
            yield
        finally:
            self._locate(outer)

    def _locate(self, site: Site, failure: Failure | None = None) -> None:
        label = f"<node {len(self.sites)}>"
        self.sites[label] = site, failure
        self._site = site
        self.native.locate(label, site.name, site.file, site.line)

    def argument(self, layout: Layout) -> Value:
        """Adds an argument to the current region."""
        return self.wrap(self.native.argument(_to_native(layout)))

    def create(
        self,
        name: str,
        *operands: Value | Handle | Sequence[Value | Handle],
        regions: Sequence[Region] = (),
        results: Sequence[Layout] | None = None,
        **fields: Any,
    ) -> list[Value]:
        """Makes an op from each of its groups of operands, and from its index lists and attributes by their names.

        The types of its results are inferred unless they are given.
        """
        groups = ([group] if isinstance(group, (Value, Handle)) else group for group in operands)
        handles = [[x.handle if isinstance(x, Value) else x for x in group] for group in groups]
        fields = {key: type(x)(map(sizes.to_native, x)) if type(x) in (list, tuple) else x for key, x in fields.items()}
        layouts = None if results is None else list(map(_to_native, results))
        return list(map(self.wrap, self.native.create(name, handles, fields, regions, layouts)))

    def make(self, name: str, *operands: Value | Handle | Sequence[Value | Handle], **fields: Any) -> Value:
        """As `create`, for an op with one result."""
        return self.create(name, *operands, **fields)[0]

    def wrap(self, described: "_native._Described") -> Value:
        handle, dtype, shape = described
        return Value(self, handle, dtype, tuple(sizes.from_native(self.native, size) for size in shape))

    def finish(self, results: Sequence[Value]) -> _native.Module:
        return self.native.finish([result.handle for result in results])

    def constant(self, data: ArrayLike, dtype: DTypeLike = None) -> Value:
        array = np.asarray(data, dtype)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        if array.nbytes <= _LARGEST_CONSTANT_BYTES or _is_splat(array):
            return Value(self, self.native.constant(array), array.dtype, array.shape)
        if id(data) not in self._bound:
            with self.inside(self.top):
                value = self.argument((array.dtype, array.shape))
            self._bound[id(data)] = value, data
            self.bound_arguments[value.handle] = np.ascontiguousarray(array)
        return self._bound[id(data)][0]

    def scalar(self, size: Size, dtype: np.dtype[Any] | None = None) -> Handle:
        """A size as an operand: an `index`, or a scalar of another type."""
        return self.native.scalar(sizes.to_native(size), dtype)

    def hidden(self, size: Size) -> Size:
        """The same size, but dynamic."""
        return sizes.from_native(self.native, self.native.hide(size)) if isinstance(size, int) else size

    def from_size(self, size: Size, dtype: DTypeLike = INT64) -> Value:
        """A tensor of rank 0 that holds a size."""
        return self.make("graph.from_elements", self.scalar(size, INT64), results=[(INT64, ())]).astype(dtype)

    def full(self, shape: Shape, element: Value) -> Value:
        """A tensor that is filled with one of rank 0."""
        return self.make("graph.broadcast", element, sizes=shape, dimensions=[]) if shape else element

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Value:
        return self.full(shape, self.constant(0, dtype))

    def iota(self, shape: Shape, axis: int = 0) -> Value:
        """The position of each element along an axis."""
        return self.make("graph.iota", sizes=shape, dimension=axis, results=[(INT64, shape)])

    def require(self, truth: Size | Value, kind: type[Exception], message: str) -> None:
        """Makes the program raise an exception unless a size, or a tensor of rank 0, is true."""
        if isinstance(truth, Value):
            truth = truth.astype(bool).size()
        if truth == 0:
            raise AlwaysFails(Failure(kind, message))
        if not isinstance(truth, int):
            self.check(truth, Failure(kind, message))

    def check(self, truth: Size, failure: Failure) -> None:
        """As `require`, but even a check that is certain to fail does so only when it is reached."""
        self._locate(self._site, failure)
        self.create("scan.assert", self.scalar(truth, BOOL), message=failure.message)
        self._locate(self._site)


def _to_native(layout: Layout) -> "_native._Layout":
    dtype, shape = layout
    return dtype, None if shape is None else list(map(sizes.to_native, shape))


def _is_splat(array: NDArray[Any]) -> bool:
    bits = array.view(f"u{array.itemsize}")
    return bool((bits == bits.flat[0]).all())
