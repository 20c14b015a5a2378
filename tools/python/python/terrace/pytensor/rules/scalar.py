"""The elementary scalar ops. Their rules get whole tensors, all of one shape."""

import functools
import math
from collections.abc import Callable

import numpy as np
from pytensor.graph.basic import Apply

from ..dispatch import register
from ..ir.bulk import arithmetic
from ..ir.values import BOOL, Value, apply, conjugate, copy_sign, exp, floor, function, is_nan, log, where
from ..translator import Translator

Formula = Callable[..., Value]


def formula(*classes: str) -> Callable[[Formula], Formula]:
    """Registers a function of operands that have been converted to the type of the result."""

    def add(write: Formula) -> Formula:
        register(*classes)(lambda _, node, *inputs: write(*(x.astype(node.outputs[0].dtype) for x in inputs)))
        return write

    return add


def _on_floats(name: str) -> Formula:
    return lambda x: apply(name, x) if x.dtype.kind == "f" else x


def _of_any_number(name: str) -> Formula:
    return lambda *terms: functools.reduce(function(arithmetic(name, terms[0].dtype)), terms)


_FORMULAS: dict[str, Formula] = {
    "pytensor.Identity": lambda x: x,
    "pytensor.Cast": lambda x: x,
    "pytensor.Conj": conjugate,
    "pytensor.Second": lambda _, y: y,
    "pytensor.Add": _of_any_number("add"),
    "pytensor.Mul": _of_any_number("mul"),
    "pytensor.Maximum": _of_any_number("max"),
    "pytensor.Minimum": _of_any_number("min"),
    "pytensor.AND": _of_any_number("and"),
    "pytensor.OR": _of_any_number("or"),
    "pytensor.XOR": _of_any_number("xor"),
    "pytensor.Invert": function("not"),
    "pytensor.Sub": function("sub"),
    "pytensor.Neg": function("neg"),
    "pytensor.TrueDiv": function("div"),
    "pytensor.Pow": function("pow"),
    "pytensor.Reciprocal": lambda x: 1 / x,
    "pytensor.Sqr": lambda x: apply(arithmetic("mul", x.dtype), x, x),
    "pytensor.Sign": lambda x: x if x.dtype == BOOL else apply("sign", x),
    "pytensor.Ceil": _on_floats("ceil"),
    "pytensor.Floor": _on_floats("floor"),
    "pytensor.Trunc": _on_floats("trunc"),
    "pytensor.RoundHalfToEven": _on_floats("round_even"),
    "pytensor.RoundHalfAwayFromZero": _on_floats("round"),
    "pytensor.Clip": lambda x, low, high: where(x < low, low, where(x > high, high, x)),
    "pytensor.Sqrt": function("sqrt"),
    "pytensor.Exp": exp,
    "pytensor.Exp2": lambda x: apply("pow", 2, x),
    "pytensor.Expm1": function("expm1"),
    "pytensor.Log": log,
    "pytensor.Log1p": function("log1p"),
    "pytensor.Deg2Rad": lambda x: x * (math.pi / 180),
    "pytensor.Rad2Deg": lambda x: x * (180 / math.pi),
    "pytensor.Sin": function("sin"),
    "pytensor.Cos": function("cos"),
    "pytensor.Tan": function("tan"),
    "pytensor.Tanh": function("tanh"),
    "pytensor.ArcTan2": function("atan2"),
    "pytensor.ArcSin": function("asin"),
    "pytensor.ArcCos": function("acos"),
    "pytensor.ArcTan": lambda x: apply("atan", x) if x.is_complex else apply("atan2", x, 1),
    "pytensor.Sinh": function("sinh"),
    "pytensor.Cosh": function("cosh"),
    "pytensor.ArcSinh": function("asinh"),
    "pytensor.ArcCosh": function("acosh"),
    "pytensor.ArcTanh": function("atanh"),
}
for _op, _write in _FORMULAS.items():
    formula(_op)(_write)


def _logarithm(base: int, x: Value) -> Value:
    """It is exact for the powers of the base, whose logarithms are often rounded down."""
    if x.is_complex:
        return apply(f"log{base}", x)
    estimate = log(x) / math.log(base)
    whole = apply("round_even", estimate)
    is_near = abs(estimate - whole) <= abs(whole) * (2 * float(np.finfo(x.dtype).eps))
    return where(is_near, whole, estimate)


formula("pytensor.Log2")(functools.partial(_logarithm, 2))
formula("pytensor.Log10")(functools.partial(_logarithm, 10))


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


formula("pytensor.IntDiv")(lambda x, y: _floor_division(x, y)[0])
formula("pytensor.Mod")(lambda x, y: _floor_division(x, y)[1])


def _compare(predicate: str, _: Translator, node: Apply, x: Value, y: Value) -> Value:
    common = np.result_type(x.dtype, y.dtype, np.uint8 if x.dtype == y.dtype == BOOL else BOOL)
    if {x.dtype.kind, y.dtype.kind} == {"i", "u"} and common.kind == "f":
        # No type holds both, and floats are exact only about the sign.
        is_negative = (x if x.dtype.kind == "i" else y) < 0
        rounded, exact = (apply(predicate, x.astype(ty), y.astype(ty)) for ty in (common, np.uint64))
        return where(is_negative, rounded, exact)
    return apply(predicate, x.astype(common), y.astype(common))


for _op, _predicate in {"EQ": "eq", "NEQ": "ne", "LT": "lt", "LE": "le", "GT": "gt", "GE": "ge"}.items():
    register(f"pytensor.{_op}")(functools.partial(_compare, _predicate))


@register("pytensor.Abs")
def _magnitude(_: Translator, node: Apply, x: Value) -> Value:
    x = x if x.is_complex else x.astype(node.outputs[0].dtype)
    return x if x.dtype.kind in "bu" else abs(x)


@register("pytensor.IsNan")
def _is_nan(_: Translator, node: Apply, x: Value) -> Value:
    return is_nan(x)


@register("pytensor.IsInf")
def _is_inf(b: Translator, node: Apply, x: Value) -> Value:
    return abs(x).eq(math.inf) if x.dtype.kind == "f" else b.zeros(x.shape, BOOL)


@register("pytensor.Switch")
def _switch(_: Translator, node: Apply, condition: Value, x: Value, y: Value) -> Value:
    dtype = node.outputs[0].dtype
    return where(condition.astype(BOOL), x.astype(dtype), y.astype(dtype))
