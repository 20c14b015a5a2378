"""Tensors, and arithmetic on their elements."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import sizes
from .sizes import Size, Symbol
from .text import Region

if TYPE_CHECKING:
    from .builder import Builder

Shape: TypeAlias = tuple[Size, ...]
Operand: TypeAlias = "Value | float"

BOOL, INT64, FLOAT64 = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)

# Tensors up to this size may hold shapes, so their elements are followed.
SMALL = 32
# Beyond this, an integer expression is no size, and may have wrapped.
_LARGEST_FACTOR = 2**48


def element_type(dtype: np.dtype[Any]) -> str:
    return "i1" if dtype == BOOL else f"{dtype.kind.replace('u', 'ui')}{dtype.itemsize * 8}"


def tensor_type(dtype: np.dtype[Any], shape: Iterable[Size | None]) -> str:
    return f"tensor<{''.join(f'{size}x' if isinstance(size, int) else '?x' for size in shape)}{element_type(dtype)}>"


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _binary(function: str, *, swapped: bool = False) -> Callable[["Value", Operand], "Value"]:
    return lambda self, other: apply(function, other, self) if swapped else apply(function, self, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in the function that is being written.

    Its operators work element by element, on operands of one type and shape. A Python number, or a tensor of rank 0,
    takes the shape of the others. They mean what `graph`'s ops do, so `/` on integers rounds toward zero.
    """

    builder: "Builder"
    region: Region
    name: str
    dtype: np.dtype[Any]
    shape: Shape
    known: NDArray[Any] | None = None
    """Its elements if it is a constant, or an array of objects if they are known as sizes."""
    parts: tuple[tuple[Size, "Value"], ...] = ()
    """Runs of its rows that other values hold, each with its offset. Reading those spares making the whole."""

    def __str__(self) -> str:
        return self.name

    def __bool__(self) -> bool:
        raise TypeError("a value has no truth until the program runs")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.dtype, self.shape)

    @property
    def constant(self) -> NDArray[Any] | None:
        return None if self.known is None or self.known.dtype == object else self.known

    def scalar(self, *position: int) -> str:
        """The name of one element as a scalar."""
        return self.region.pure(f"graph.extract {self}[{listed(position)}] : {self.type}")

    def entries(self) -> list[Size]:
        """The elements, as sizes, of an integer tensor of rank 0 or of a vector of static length."""
        if self.known is not None:
            return [int(entry) if isinstance(entry, int | np.generic) else entry for entry in self.known.flat]
        scalars = [self.scalar(*position) for position in np.ndindex(self.shape)]
        if self.dtype == BOOL:
            return [sizes.from_flag(scalar, self.region) for scalar in scalars]
        conversions = (f"graph.convert {scalar} : {element_type(self.dtype)} to index" for scalar in scalars)
        return [Symbol(self.region.pure(conversion), self.region).size for conversion in conversions]

    def size(self) -> Size:
        """The one element of an integer tensor, as a size."""
        [entry] = self.entries()
        return entry

    def astype(self, dtype: DTypeLike) -> "Value":
        dtype = np.dtype(dtype)
        if dtype == self.dtype:
            return self
        if self.constant is not None and self.constant.size <= SMALL:
            with np.errstate(all="ignore"):
                return self.builder.constant(self.constant.astype(dtype))
        op = f"graph.convert {self} : {self.type} to {tensor_type(dtype, self.shape)}"
        converted = self.builder.pure(op, dtype, self.shape)
        return converted.holding(self.entries()) if dtype == INT64 and _may_be_size(self) else converted

    def holding(self, entries: Sequence[Size] | NDArray[Any]) -> "Value":
        """The same value, whose elements have been found to be these."""
        known = np.array(entries, object).reshape(self.shape)
        if all(isinstance(entry, int) and abs(entry) < 2**63 for entry in known.flat):
            return self.builder.constant(known.astype(self.dtype))
        numbers = ([e] if isinstance(e, int) else [e.constant, *dict(e.terms).values()] for e in known.flat)
        is_size = all(abs(number) <= _LARGEST_FACTOR for group in numbers for number in group)
        return replace(self, known=known) if is_size else self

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


_PREDICATES = {"eq", "ne", "lt", "le", "gt", "ge"}

# The functions that shapes are computed with, on constants and on sizes.
_ON_CONSTANTS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in [*_PREDICATES, "add", "sub", "mul", "neg", "abs", "xor"]},
    **{"and": operator.and_, "or": operator.or_, "not": operator.invert, "select": np.where, "sign": np.sign},
    **{"min": np.minimum, "max": np.maximum, "floor": np.floor, "ceil": np.ceil},
    "div": lambda x, y: x / y if x.dtype.kind == "f" else np.where(y == 0, ~y, (x - np.fmod(x, y)) // y),
    "rem": lambda x, y: np.fmod(x, y) if x.dtype.kind == "f" else np.where(y == 0, x, np.fmod(x, y)),
}
_ON_SIZES: dict[str, Callable[..., Size]] = {
    **{name: getattr(operator, name) for name in ["add", "sub", "mul", "neg"]},
    **{"min": sizes.minimum, "max": sizes.maximum, "select": sizes.select, "abs": lambda x: sizes.maximum(x, -x)},
    **{"lt": sizes.less, "le": sizes.at_most, "eq": sizes.equal, "ne": lambda x, y: 1 - sizes.equal(x, y)},
    **{"gt": lambda x, y: sizes.less(y, x), "ge": lambda x, y: sizes.at_most(y, x)},
}
_ON_TRUTHS: dict[str, Callable[..., Size]] = {"and": sizes.minimum, "or": sizes.maximum, "not": lambda x: 1 - x}


def _may_be_size(value: Value) -> bool:
    return value.dtype.kind in "ib" and (value.rank == 0 if value.known is None else value.known.size <= SMALL)


def apply(function: str, *operands: Operand) -> Value:
    """An elementwise function: one of `graph`'s by its name, a predicate such as `lt`, or `chlo.` and a name."""
    tensors = [operand for operand in operands if isinstance(operand, Value)]
    b, shape = tensors[0].builder, max((tensor.shape for tensor in tensors), key=len)
    dtype = tensors[-1].dtype
    values = [x if isinstance(x, Value) else b.constant(x, dtype) for x in operands]
    result = BOOL if function in _PREDICATES else dtype

    if function in _ON_CONSTANTS and all(x.constant is not None and x.constant.size <= SMALL for x in values):
        if all(isinstance(size, int) for size in shape):
            with np.errstate(all="ignore"):
                return b.constant(_ON_CONSTANTS[function](*(x.constant for x in values)), result)

    values = [x if x.rank == len(shape) else b.full(shape, x) for x in values]
    ty, names = tensor_type(dtype, shape), listed(values)
    if function in _PREDICATES:
        op = f"graph.compare {function}, {names} : {ty}"
    elif function.startswith("chlo."):
        op = f"{function} {names} : {listed([ty] * len(values))} -> {ty}"
    else:
        op = f"graph.{function} {names} : {ty}"
    value = b.pure(op, result, shape)

    on_sizes = (_ON_SIZES if dtype == INT64 else _ON_TRUTHS if dtype == BOOL else {}).get(function)
    if on_sizes and all(map(_may_be_size, values)):
        return value.holding(list(map(on_sizes, *(x.entries() for x in values))))
    return value


def where(condition: Value, if_true: Operand, if_false: Operand) -> Value:
    """`if_true` where the condition holds, and `if_false` elsewhere. Two numbers make a tensor of `float64`."""
    if not isinstance(if_true, Value) and not isinstance(if_false, Value):
        if_false = condition.builder.constant(if_false, FLOAT64)
    return apply("select", condition, if_true, if_false)


def function(name: str) -> Callable[..., Value]:
    return functools.partial(apply, name)


exp, expm1, log, log1p, sqrt = map(function, ["exp", "expm1", "log", "log1p", "sqrt"])
floor, minimum, maximum, copy_sign = map(function, ["floor", "min", "max", "copy_sign"])


def is_nan(x: Value) -> Value:
    return x.ne(x)
