"""Tensors, and arithmetic on their elements."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._native import Handle
from . import sizes
from .sizes import Size

if TYPE_CHECKING:
    from .builder import Builder

Shape: TypeAlias = tuple[Size, ...]
Operand: TypeAlias = "Value | float"

BOOL, INT64, FLOAT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)

# In the order in which `graph.compare` numbers them.
_PREDICATES = ["eq", "ne", "lt", "le", "gt", "ge"]


def _binary(function: str, *, swapped: bool = False) -> Callable[["Value", Operand], "Value"]:
    return lambda self, other: apply(function, other, self) if swapped else apply(function, self, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the function that is being built.

    Its operators work element by element, on operands of one type and shape. A Python number, or a tensor of rank 0,
    takes the shape of the others. They mean what `graph`'s ops do, so `/` on integers rounds toward zero.
    """

    builder: "Builder"
    handle: Handle
    dtype: np.dtype[Any]
    shape: Shape
    parts: tuple[tuple[Size, "Value"], ...] = ()
    """Runs of its rows that other values hold, each with its offset. Reading those spares making the whole."""

    def __bool__(self) -> bool:
        raise TypeError("a value has no truth until the program runs")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_complex(self) -> bool:
        return bool(self.dtype.kind == "c")

    @functools.cached_property
    def constant(self) -> NDArray[Any] | None:
        """Its elements, if they are known before the program runs."""
        bound = self.builder.bound_arguments.get(self.handle)
        return self.builder.native.array(self.handle) if bound is None else bound

    def scalar(self) -> "Value":
        """The element of a tensor of rank 0, for an op that takes a scalar."""
        return self.builder.make("graph.extract", self, index=[])

    def entries(self) -> list[Size]:
        """The elements, as sizes, of an integer tensor of rank 0 or of a vector of static length."""
        if self.constant is not None:
            return list(map(int, self.constant.flat))
        native = self.builder.native
        return [sizes.from_native(native, entry) for entry in native.entries(self.handle)]

    def size(self) -> Size:
        """The one element of an integer tensor, as a size."""
        [entry] = self.entries()
        return entry

    def astype(self, dtype: DTypeLike) -> "Value":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        return self.builder.make("graph.convert", self, results=[(dtype, self.shape)])

    def __neg__(self) -> "Value":
        return apply("neg", self)

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __invert__(self) -> "Value":
        return apply("not", self)

    __add__, __radd__ = _binary("add"), _binary("add", swapped=True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", swapped=True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", swapped=True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", swapped=True)
    __and__, __or__, __xor__ = _binary("and"), _binary("or"), _binary("xor")
    __lt__, __le__, __gt__, __ge__ = _binary("lt"), _binary("le"), _binary("gt"), _binary("ge")
    eq, ne = _binary("eq"), _binary("ne")


def _alike(operands: tuple[Operand, ...]) -> list[Value]:
    """The operands as tensors of one shape. A number takes the type of the last tensor."""
    tensors = [operand for operand in operands if isinstance(operand, Value)]
    b = tensors[0].builder
    shape = max((tensor.shape for tensor in tensors), key=len)
    values = (x if isinstance(x, Value) else b.constant(x, tensors[-1].dtype) for x in operands)
    return [x if x.rank == len(shape) else b.full(shape, x) for x in values]


def _result_type(function: str, operand: np.dtype[Any]) -> np.dtype[Any]:
    if function == "complex":
        return np.promote_types(operand, np.complex64)
    return np.finfo(operand).dtype if function in ("abs", "real", "imag") and operand.kind == "c" else operand


def apply(function: str, *operands: Operand) -> Value:
    """An elementwise function by its name: an op of `graph`, a predicate such as `lt`, or a formula such as `sinh`."""
    values = _alike(operands)
    b, shape = values[0].builder, values[0].shape
    if function in _PREDICATES:
        results = [(BOOL, shape)] if shape else None
        return b.make("graph.compare", *values, predicate=_PREDICATES.index(function), results=results)
    if b.native.has_op(name := f"graph.{function}"):
        return b.make(name, *values, results=[(_result_type(function, values[-1].dtype), shape)] if shape else None)
    return b.wrap(b.native.formula(function, [x.handle for x in values]))


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """`if_true` where the condition holds, and `if_false` elsewhere. Two numbers make a tensor of `float64`."""
    if not isinstance(if_true, Value) and not isinstance(if_false, Value):
        if_false = condition.builder.constant(if_false, FLOAT64)
    return apply("select", condition, if_true, if_false)


def function(name: str) -> Callable[..., Value]:
    return functools.partial(apply, name)


exp, log, floor, copy_sign = map(function, ["exp", "log", "floor", "copy_sign"])


def conjugate(x: Value) -> Value:
    return apply("complex", apply("real", x), -apply("imag", x)) if x.is_complex else x


def is_nan(x: Value) -> Value:
    return x.ne(x)
