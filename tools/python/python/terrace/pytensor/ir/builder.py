"""A function of Terrace IR: its arguments, constants, checks and results."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import sizes
from .sizes import Size, Symbol
from .text import AlwaysFails, Failure, Line, Writer
from .values import INT64, SMALL, Shape, Value, listed, tensor_type

# A larger constant is passed as an argument, which spares writing and reading its digits.
_LARGEST_LITERAL_BYTES = 1 << 15


class Builder(Writer):
    """Writes one function."""

    def __init__(self) -> None:
        super().__init__()
        self._arguments: list[Value] = []
        self._large_constants: dict[int, tuple[Value, Any]] = {}

    @property
    def bound_arguments(self) -> list[NDArray[Any]]:
        """The arrays to pass after those that `argument` has declared."""
        return [np.ascontiguousarray(value.known) for value, _ in self._large_constants.values()]

    def argument(self, dtype: DTypeLike, shape: Sequence[int | None]) -> Value:
        self._arguments.append(self.result(self.fresh(), dtype, shape))
        return self._arguments[-1]

    def finish(self, results: Sequence[Value]) -> list[Line]:
        arguments = [*self._arguments, *(value for value, _ in self._large_constants.values())]
        types = listed(result.type for result in results)
        header = f"func.func @main({listed(f'{value}: {value.type}' for value in arguments)}) -> ({types}) {{"
        self.top.add(f"return {listed(results)} : {types}" if results else "return")
        return [Line(header), *self.top.lines, Line("}")]

    def pure(self, op: str, dtype: np.dtype[Any], shape: Iterable[Size]) -> Value:
        """The result of an op that has no effect, given as its text."""
        return Value(self, self.region, self.region.pure(op), dtype, tuple(shape))

    def result(self, name: str, dtype: DTypeLike, shape: Sequence[Size | None]) -> Value:
        """A value that has just been defined. It is asked for each size that is `None`."""
        ty = tensor_type(np.dtype(dtype), shape)

        def ask(axis: int) -> Size:
            return Symbol(self.region.pure(f"graph.dim {name}, {axis} : {ty}"), self.region, low=0).size

        found = tuple(ask(axis) if size is None else size for axis, size in enumerate(shape))
        return Value(self, self.region, name, np.dtype(dtype), found)

    def constant(self, data: ArrayLike, dtype: DTypeLike = None) -> Value:
        array = np.asarray(data, dtype)
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        if array.nbytes > _LARGEST_LITERAL_BYTES and not _is_splat(array):
            if id(data) not in self._large_constants:
                value = Value(self, self.top, self.fresh(), array.dtype, array.shape, array)
                self._large_constants[id(data)] = value, data
            return self._large_constants[id(data)][0]
        name = self.top.pure(f"graph.constant dense<{_literal(array)}> : {tensor_type(array.dtype, array.shape)}")
        return Value(self, self.top, name, array.dtype, array.shape, array)

    def from_size(self, size: Size, dtype: DTypeLike = INT64) -> Value:
        """A tensor of rank 0 that holds a size."""
        if isinstance(size, int):
            return self.constant(size, INT64).astype(dtype)
        scalar = self.region.pure(f"graph.convert {sizes.name(size, self.region)} : index to i64")
        return self.pure(f"graph.from_elements {scalar} : tensor<i64>", INT64, ()).holding([size]).astype(dtype)

    def full(self, shape: Shape, element: Value) -> Value:
        """A tensor that is filled with one of rank 0."""
        if not shape:
            return element
        is_small = all(isinstance(size, int) for size in shape) and sizes.greatest(sizes.product(shape)) <= SMALL
        if is_small and element.constant is not None:
            return self.constant(np.broadcast_to(element.constant, shape))
        op = f"graph.broadcast {element} to [{listed(shape)}] dims [] : {element.type}"
        value = self.pure(f"{op} -> {tensor_type(element.dtype, shape)}", element.dtype, shape)
        return value if element.known is None or not is_small else replace(value, known=np.full(shape, element.known))

    def zeros(self, shape: Shape, dtype: DTypeLike) -> Value:
        return self.full(shape, self.constant(0, dtype))

    def iota(self, shape: Shape, axis: int = 0) -> Value:
        """The position of each element along an axis."""
        return self.pure(f"graph.iota [{listed(shape)}] along {axis} : {tensor_type(INT64, shape)}", INT64, shape)

    def require(self, truth: Size | Value, kind: type[Exception], message: str) -> None:
        """Makes the program raise an exception unless a size, or a tensor of rank 0, is true."""
        if isinstance(truth, Value):
            truth = truth.astype(bool).size()
        if truth == 0:
            raise AlwaysFails(Failure(kind, message))
        if not isinstance(truth, int):
            self.region.check(sizes.flag(truth, self.region), Failure(kind, message))
            sizes.assume(truth, self.region)

    def fail(self, failure: Failure) -> None:
        self.region.check(sizes.flag(0, self.region), failure)


def _is_splat(array: NDArray[Any]) -> bool:
    bits = array.view(f"u{array.itemsize}")
    return bool(array.size and (bits == bits.flat[0]).all())


def _literal(array: NDArray[Any]) -> str:
    if not _is_splat(array):
        return f'"0x{array.astype(array.dtype.newbyteorder("<")).tobytes().hex()}"' if array.size else ""
    first = array.flat[0]
    return str(first.item()).lower() if np.isfinite(first) else hex(first.view(f"u{array.itemsize}"))
