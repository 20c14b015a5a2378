"""Sizes and positions: integers, or affine expressions of `index` values.

What follows from constants and bounds is computed here, so that static shapes stay static and sizes that are equal by
construction compare equal. The rest becomes ops, in the outermost region that has their operands. That is how the shape
of a trace's rows comes to be known before its loop. A truth is a size that is 0 or 1.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import inf, prod
from typing import TypeAlias

from .text import Region

# How many maxima `least` looks into. Each doubles its work.
_CASE_DEPTH = 4
# The most elements that a tensor of Terrace has.
MAX_ELEMENTS = 2**39


@dataclass(frozen=True)
class Symbol:
    """An `index` value, and what is known of it."""

    name: str
    region: Region = field(compare=False)
    low: float = field(default=-inf, compare=False)
    high: float = field(default=inf, compare=False)
    positive_part_of: "Affine | None" = field(default=None, compare=False)
    flag: str | None = field(default=None, compare=False)
    """For a truth, the `i1` that it was converted from."""
    margin: "Affine | None" = field(default=None, compare=False)
    """For a truth, a size that is not negative if it holds."""

    @property
    def size(self) -> "Affine":
        return Affine(((self, 1),), 0)


@dataclass(frozen=True)
class Affine:
    """A constant plus multiples of one or more symbols, which are in the order of their definitions."""

    terms: tuple[tuple[Symbol, int], ...]
    constant: int

    def __add__(self, other: "Size") -> "Size":
        if isinstance(other, int):
            return Affine(self.terms, self.constant + other)
        factors = dict(self.terms)
        for symbol, factor in other.terms:
            factors[symbol] = factors.get(symbol, 0) + factor
        terms = sorted((term for term in factors.items() if term[1]), key=lambda term: int(term[0].name[1:]))
        constant = self.constant + other.constant
        return Affine(tuple(terms), constant) if terms else constant

    def __mul__(self, other: "Size") -> "Size":
        if isinstance(other, Affine):
            low = 0 if least(self) >= 0 and least(other) >= 0 else -inf
            first, second = sorted([self, other], key=str)
            return _apply("mul", first, second, low=low)
        terms = tuple((symbol, factor * other) for symbol, factor in self.terms)
        return Affine(terms, self.constant * other) if other else 0

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Size":
        return self * -1

    def __sub__(self, other: "Size") -> "Size":
        return self + -other

    def __rsub__(self, other: int) -> "Size":
        return -self + other

    def __str__(self) -> str:
        terms = [(factor, symbol.name + f" * {abs(factor)}" * (abs(factor) != 1)) for symbol, factor in self.terms]
        terms += [(self.constant, str(abs(self.constant)))] * (self.constant != 0)
        return "".join(f" {'-' if sign < 0 else '+'} {term}" for sign, term in terms).removeprefix(" + ").strip()


Size: TypeAlias = int | Affine


def is_too_large(shape: Iterable[Size]) -> bool:
    """Whether no type can have these static sizes."""
    return prod(size for size in shape if isinstance(size, int)) > MAX_ELEMENTS


def hidden(number: int, region: Region) -> Size:
    """A number as a dynamic size."""
    return Symbol(region.pure(f"graph.constant {number} : index"), region, low=number, high=number).size


def least(size: Size, depth: int = _CASE_DEPTH) -> float:
    """A lower bound, at the place where the next op goes."""
    if isinstance(size, int):
        return size
    checked = size.terms[0][0].region.writer.region.bounds
    terms = (
        factor * (max(symbol.low, checked.get(((symbol, 1),), -inf)) if factor > 0 else symbol.high)
        for symbol, factor in size.terms
    )
    bound = size.constant + max(sum(terms), checked.get(size.terms, -inf))
    for symbol, factor in reversed(size.terms):
        if depth and symbol.positive_part_of:
            rest = size - symbol.size * factor
            cases = least(rest, depth - 1), least(rest + symbol.positive_part_of * factor, depth - 1)
            return max(bound, max(cases) if factor > 0 else min(cases))
    return bound


def greatest(size: Size) -> float:
    """An upper bound."""
    return -least(-size)


def depth(size: Size) -> int:
    """How deeply nested the region is from which on a size can be used."""
    return 0 if isinstance(size, int) else _home(size).depth


def _home(*sizes: Size) -> Region:
    regions = (symbol.region for size in sizes if isinstance(size, Affine) for symbol, _ in size.terms)
    return max(regions, key=lambda region: region.depth)


def name(size: Size, region: Region) -> str:
    """The `index` value of a size, for use in a region."""
    if isinstance(size, int):
        return region.writer.top.pure(f"graph.constant {size} : index")
    home = _home(size)
    terms = [
        symbol.name if factor == 1 else home.pure(f"graph.mul {symbol.name}, {name(factor, home)} : index")
        for symbol, factor in size.terms
    ]
    terms += [name(size.constant, home)] if size.constant else []
    return functools.reduce(lambda total, term: home.pure(f"graph.add {total}, {term} : index"), terms)


def flag(truth: Size, region: Region) -> str:
    """The `i1` value that says whether a size is not zero."""
    if isinstance(truth, int):
        return region.writer.top.pure(f"graph.constant {str(bool(truth)).lower()}")
    if (symbol := truth.terms[0][0]).flag and truth == symbol.size:
        return symbol.flag
    return _home(truth).pure(f"graph.convert {name(truth, region)} : index to i1")


def from_flag(flag: str, region: Region, margin: Affine | None = None) -> Size:
    return Symbol(region.pure(f"graph.convert {flag} : i1 to index"), region, 0, 1, flag=flag, margin=margin).size


def assume(truth: Affine, region: Region) -> None:
    """Notes what follows for the rest of a region from a truth that has been checked."""
    if (margin := (symbol := truth.terms[0][0]).margin) and truth == symbol.size:
        region.bounds[margin.terms] = max(-margin.constant, region.bounds.get(margin.terms, -margin.constant))


def _apply(function: str, lhs: Size, rhs: Size, low: float = -inf, high: float = inf) -> Size:
    home = _home(lhs, rhs)
    return Symbol(home.pure(f"graph.{function} {name(lhs, home)}, {name(rhs, home)} : index"), home, low, high).size


def _compare(predicate: str, lhs: Size, rhs: Size, margin: Affine | None = None) -> Size:
    home = _home(lhs, rhs)
    op = f"graph.compare {predicate}, {name(lhs, home)}, {name(rhs, home)} : index"
    return from_flag(home.pure(op), home, margin)


def _ordered(predicate: str, lhs: Size, rhs: Size, margin: Size) -> Size:
    if least(margin) >= 0:
        return 1
    return 0 if isinstance(margin, int) or greatest(margin) < 0 else _compare(predicate, lhs, rhs, margin)


def less(lhs: Size, rhs: Size) -> Size:
    return _ordered("lt", lhs, rhs, rhs - lhs - 1)


def at_most(lhs: Size, rhs: Size) -> Size:
    return _ordered("le", lhs, rhs, rhs - lhs)


def equal(lhs: Size, rhs: Size) -> Size:
    if lhs == rhs:
        return 1
    return 0 if least(lhs - rhs) > 0 or least(rhs - lhs) > 0 else _compare("eq", lhs, rhs)


def select(truth: Size, if_true: Size, if_false: Size) -> Size:
    if isinstance(truth, int) or if_true == if_false:
        return if_false if truth == 0 else if_true
    home = _home(truth, if_true, if_false)
    chosen = home.pure(f"graph.select {flag(truth, home)}, {name(if_true, home)}, {name(if_false, home)} : index")
    return Symbol(chosen, home, min(least(if_true), least(if_false)), max(greatest(if_true), greatest(if_false))).size


def positive_part(size: Size) -> Size:
    """`max(size, 0)`. All minima and maxima are made of this, in one form, so that `x[1:]` is as long as `x[:-1]`."""
    if least(size) >= 0:
        return size
    if isinstance(size, int) or greatest(size) <= 0:
        return 0
    if size.terms[0][1] < 0:
        return size + positive_part(-size)
    home = _home(size)
    part = home.pure(f"graph.max {name(size, home)}, {name(0, home)} : index")
    return Symbol(part, home, 0, greatest(size), positive_part_of=size).size


def maximum(lhs: Size, rhs: Size) -> Size:
    return rhs + positive_part(lhs - rhs)


def minimum(lhs: Size, rhs: Size) -> Size:
    return lhs - positive_part(lhs - rhs)


def quotient(dividend: Size, divisor: Size) -> Size:
    """The quotient, rounded down, of a size that is not negative by one that is positive."""
    if isinstance(divisor, int):
        if isinstance(dividend, int):
            return dividend // divisor
        if all(factor % divisor == 0 for _, factor in dividend.terms):
            terms = tuple((symbol, factor // divisor) for symbol, factor in dividend.terms)
            return Affine(terms, dividend.constant // divisor)
    return _apply("div", dividend, divisor, low=0)


def steps_within(span: Size, stride: Size) -> Size:
    """How many multiples of a positive stride lie from 0 up to `span`."""
    return quotient(positive_part(span) + stride - 1, stride)


def product(factors: Iterable[Size]) -> Size:
    result: Size = 1
    for factor in factors:
        result = result * factor
    return result
