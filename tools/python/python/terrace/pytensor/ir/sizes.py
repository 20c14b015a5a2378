"""Sizes and positions: integers, or affine expressions of `index` values. A truth is a size that is 0 or 1.

The Rust builder does the arithmetic. It gives an integer wherever its analyses can decide one.
"""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import prod
from typing import Any, TypeAlias

from ... import _native

# The most elements that a tensor of Terrace has.
MAX_ELEMENTS = 2**39


@dataclass(frozen=True)
class Affine:
    """A size that only running the program tells."""

    builder: _native.Builder
    expression: _native.Expression

    def __add__(self, other: "Size") -> "Size":
        return _add(self, other)

    def __mul__(self, other: "Size") -> "Size":
        return _multiply(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Size":
        return self * -1

    def __sub__(self, other: "Size") -> "Size":
        return self + -other

    def __rsub__(self, other: int) -> "Size":
        return -self + other


Size: TypeAlias = int | Affine


def from_native(builder: _native.Builder, size: int | _native.Expression) -> Size:
    return size if isinstance(size, int) else Affine(builder, size)


def to_native(size: Any) -> Any:
    """A product of static sizes may be beyond `int64`. Its greatest number is as far from any real size."""
    if isinstance(size, Affine):
        return size.expression
    return min(size, 2**63 - 1) if isinstance(size, int) else size


def _function(name: str, on_integers: Callable[..., int]) -> Callable[..., Size]:
    def compute(*operands: Size) -> Size:
        for operand in operands:
            if isinstance(operand, Affine):
                return from_native(operand.builder, operand.builder.compute(name, list(map(to_native, operands))))
        return int(on_integers(*operands))

    return compute


_add = _function("add", operator.add)
_multiply = _function("mul", operator.mul)
less = _function("lt", operator.lt)
at_most = _function("le", operator.le)
equal = _function("eq", operator.eq)
minimum = _function("min", min)
maximum = _function("max", max)
select = _function("select", lambda truth, if_true, if_false: if_true if truth else if_false)
# Of a size that is not negative by one that is positive.
quotient = _function("div", operator.floordiv)


def positive_part(size: Size) -> Size:
    return maximum(size, 0)


def steps_within(span: Size, stride: Size) -> Size:
    """How many multiples of a positive stride lie from 0 up to `span`."""
    return positive_part(span) if stride == 1 else quotient(positive_part(span) + stride - 1, stride)


def product(factors: Iterable[Size]) -> Size:
    result: Size = 1
    for factor in factors:
        result = result * factor
    return result


def is_too_large(shape: Iterable[Size]) -> bool:
    """Whether no type can have these static sizes."""
    return prod(size for size in shape if isinstance(size, int)) > MAX_ELEMENTS


def home(size: Affine) -> _native.Region:
    """The outermost region in which a size can be used."""
    return size.builder.home(size.expression)
