"""The elementary scalar ops. Their rules get whole tensors, all of one shape."""

import functools
import math
from collections.abc import Callable

import numpy as np
from pytensor.graph.basic import Apply
from pytensor.scalar import basic as ps

from ..dispatch import register
from ..ir.bulk import arithmetic
from ..ir.values import BOOL, Value, apply, copy_sign, exp, floor, function, is_nan, log, where
from ..translator import Translator

Formula = Callable[..., Value]


def formula(*classes: type | str) -> Callable[[Formula], Formula]:
    """Registers a function of operands that have been converted to the type of the result."""

    def add(write: Formula) -> Formula:
        register(*classes)(lambda _, node, *inputs: write(*(x.astype(node.outputs[0].dtype) for x in inputs)))
        return write

    return add


def _on_floats(name: str) -> Formula:
    return lambda x: apply(name, x) if x.dtype.kind == "f" else x


def _of_any_number(name: str) -> Formula:
    return lambda *terms: functools.reduce(function(arithmetic(name, terms[0].dtype)), terms)


_FORMULAS: dict[type, Formula] = {
    ps.Identity: lambda x: x,
    ps.Cast: lambda x: x,
    ps.Conj: lambda x: x,
    ps.Real: lambda x: x,
    ps.Second: lambda _, y: y,
    ps.Add: _of_any_number("add"),
    ps.Mul: _of_any_number("mul"),
    ps.Maximum: _of_any_number("max"),
    ps.Minimum: _of_any_number("min"),
    ps.AND: _of_any_number("and"),
    ps.OR: _of_any_number("or"),
    ps.XOR: _of_any_number("xor"),
    ps.Invert: function("not"),
    ps.Sub: function("sub"),
    ps.Neg: function("neg"),
    ps.TrueDiv: function("div"),
    ps.Pow: function("pow"),
    ps.Reciprocal: lambda x: 1 / x,
    ps.Sqr: lambda x: apply(arithmetic("mul", x.dtype), x, x),
    ps.Abs: lambda x: x if x.dtype.kind in "bu" else abs(x),
    ps.Sign: lambda x: x if x.dtype == BOOL else apply("sign", x),
    ps.Ceil: _on_floats("ceil"),
    ps.Floor: _on_floats("floor"),
    ps.Trunc: _on_floats("trunc"),
    ps.RoundHalfToEven: _on_floats("round_even"),
    ps.RoundHalfAwayFromZero: _on_floats("round"),
    ps.Clip: lambda x, low, high: where(x < low, low, where(x > high, high, x)),
    ps.Sqrt: function("sqrt"),
    ps.Exp: exp,
    ps.Exp2: lambda x: apply("pow", 2, x),
    ps.Expm1: function("expm1"),
    ps.Log: log,
    ps.Log1p: function("log1p"),
    ps.Deg2Rad: lambda x: x * (math.pi / 180),
    ps.Rad2Deg: lambda x: x * (180 / math.pi),
    ps.Sin: function("sin"),
    ps.Cos: function("cos"),
    ps.Tan: function("tan"),
    ps.Tanh: function("tanh"),
    ps.ArcTan2: function("atan2"),
    ps.ArcSin: function("chlo.asin"),
    ps.ArcCos: function("chlo.acos"),
    ps.ArcTan: function("chlo.atan"),
    ps.Sinh: function("chlo.sinh"),
    ps.Cosh: function("chlo.cosh"),
    ps.ArcSinh: function("chlo.asinh"),
    ps.ArcCosh: function("chlo.acosh"),
    ps.ArcTanh: function("chlo.atanh"),
}
for _op, _write in _FORMULAS.items():
    formula(_op)(_write)


def _logarithm(base: int, x: Value) -> Value:
    """It is exact for the powers of the base, whose logarithms are often rounded down."""
    estimate = log(x) / math.log(base)
    whole = apply("round_even", estimate)
    is_near = abs(estimate - whole) <= abs(whole) * (2 * float(np.finfo(x.dtype).eps))
    return where(is_near, whole, estimate)


formula(ps.Log2)(functools.partial(_logarithm, 2))
formula(ps.Log10)(functools.partial(_logarithm, 10))


def _floor_division(x: Value, y: Value) -> tuple[Value, Value]:
    """Python's quotient and remainder. As in NumPy, both are 0 for an integer divided by 0."""
    if x.dtype == BOOL:
        x, y = x.astype(np.int8), y.astype(np.int8)
    rest = apply("rem", x, y)
    overshoots = rest.ne(0) & ((rest < 0) ^ (y < 0))
    remainder, correction = where(overshoots, rest + y, rest), overshoots.astype(x.dtype)
    if x.dtype.kind != "f":
        return where(y.eq(0), 0, x / y - correction), where(y.eq(0), 0, remainder)
    quotient = floor((x - rest) / y - correction + 0.5)
    quotient = where(quotient.eq(0), copy_sign(quotient, x / y), quotient)
    return where(y.eq(0), x / y, quotient), copy_sign(remainder, y)


formula(ps.IntDiv)(lambda x, y: _floor_division(x, y)[0])
formula(ps.Mod)(lambda x, y: _floor_division(x, y)[1])


@register(ps.EQ, ps.NEQ, ps.LT, ps.LE, ps.GT, ps.GE)
def _compare(_: Translator, node: Apply, x: Value, y: Value) -> Value:
    predicates = {ps.EQ: "eq", ps.NEQ: "ne", ps.LT: "lt", ps.LE: "le", ps.GT: "gt", ps.GE: "ge"}
    predicate = next(name for op, name in predicates.items() if isinstance(node.op, op))
    common = np.result_type(x.dtype, y.dtype, np.uint8 if x.dtype == y.dtype == BOOL else BOOL)
    if {x.dtype.kind, y.dtype.kind} == {"i", "u"} and common.kind == "f":
        # No type holds both, and floats are exact only about the sign.
        is_negative = (x if x.dtype.kind == "i" else y) < 0
        rounded, exact = (apply(predicate, x.astype(ty), y.astype(ty)) for ty in (common, np.uint64))
        return where(is_negative, rounded, exact)
    return apply(predicate, x.astype(common), y.astype(common))


@register(ps.IsNan)
def _is_nan(_: Translator, node: Apply, x: Value) -> Value:
    return is_nan(x)


@register(ps.IsInf)
def _is_inf(b: Translator, node: Apply, x: Value) -> Value:
    return abs(x).eq(math.inf) if x.dtype.kind == "f" else b.zeros(x.shape, BOOL)


@register(ps.Switch)
def _switch(_: Translator, node: Apply, condition: Value, x: Value, y: Value) -> Value:
    dtype = node.outputs[0].dtype
    return where(condition.astype(BOOL), x.astype(dtype), y.astype(dtype))
