"""The gamma, error and Bessel functions, and their kin. The Rust builder has their formulas."""

from pytensor.graph.basic import Apply

from ..dispatch import register
from ..ir.layout import broadcast
from ..ir.values import FLOAT64, Value, apply, function
from ..translator import Translator
from ..unscaling import IveTimesExp
from .elementwise import align
from .scalar import Formula, formula

_IN_RESULT_TYPE = {
    "pytensor.Sigmoid": function("logistic"),
    "pytensor.Softplus": function("softplus"),
    "pytensor.Log1mexp": function("log1mexp"),
    "pytensor.XlogX": lambda x: apply("xlogy", x, x),
    "pytensor.XlogY0": function("xlogy"),
    "pytensor.Erf": function("erf"),
    "pytensor.Erfc": function("erfc"),
    "pytensor.Erfinv": function("erfinv"),
    "pytensor.GammaLn": function("lgamma"),
    "pytensor.Psi": function("digamma"),
}
# The operands of these are not rounded to the type of the result first.
_IN_FLOAT64 = {
    "pytensor.Erfcx": function("erfcx"),
    "pytensor.Erfcinv": function("erfcinv"),
    "pytensor.Gamma": function("gamma"),
    "pytensor.TriGamma": lambda x: apply("zeta", 2, x),
    "pytensor.PolyGamma": function("polygamma"),
    "pytensor.GammaInc": function("gammainc"),
    "pytensor.GammaIncC": function("gammaincc"),
    "pytensor.GammaL": function("lower_gamma"),
    "pytensor.GammaU": function("upper_gamma"),
    "pytensor.BetaInc": function("betainc"),
    "pytensor.I0": function("i0"),
    "pytensor.I1": function("i1"),
    "pymc.I0e": function("i0e"),
    "pymc.I1e": function("i1e"),
    "pytensor.Iv": function("iv"),
    "pytensor.Ive": function("ive"),
}


def _in_float64(write: Formula) -> Formula:
    return lambda _, __, *inputs: write(*(x.astype(FLOAT64) for x in inputs))


for _op, _write in _IN_RESULT_TYPE.items():
    formula(_op)(_write)
for _op, _write in _IN_FLOAT64.items():
    register(_op)(_in_float64(_write))


@register(IveTimesExp)
def _unscaled(_: Translator, node: Apply, *inputs: Value) -> Value:
    shape, aligned = align(node.inputs, inputs, node.outputs[0].ndim)
    return apply("ive_times_exp", *(broadcast(each, shape).astype(FLOAT64) for each in aligned))
