"""The ops that join and split complex numbers, and the list of the other ops whose rules take such numbers."""

import numpy as np
from pytensor.graph.basic import Apply

from ..dispatch import allow_complex, register
from ..ir.values import Value, apply
from ..translator import Translator

# The list below needs their rules.
from . import control, creation, elementwise, indexing, linalg, reductions, scalar, shapes  # noqa: F401


def _parts(node: Apply, *parts: Value) -> list[Value]:
    """The operands in the type of either part of the result."""
    return [part.astype(np.finfo(node.outputs[0].dtype).dtype) for part in parts]


@register("pytensor.Complex")
def _join(_: Translator, node: Apply, *parts: Value) -> Value:
    return apply("complex", *_parts(node, *parts))


@register("pytensor.Real")
def _real(_: Translator, node: Apply, x: Value) -> Value:
    return apply("real", x) if x.is_complex else x


@register("pytensor.Imag")
def _imaginary(b: Translator, node: Apply, x: Value) -> Value:
    return apply("imag", x) if x.is_complex else b.zeros(x.shape, x.dtype)


@register("pytensor.Angle")
def _angle(b: Translator, node: Apply, x: Value) -> Value:
    return apply("atan2", *_parts(node, _imaginary(b, node, x), _real(b, node, x)))


_OPS = """
    Complex Real Imag Angle Conj Abs Identity Cast Second Switch EQ NEQ IsNan
    Add Sub Mul Neg TrueDiv Pow Reciprocal Sqr Sign Sqrt Exp Exp2 Expm1 Log Log1p Log2 Log10
    Sin Cos Tan Sinh Cosh Tanh ArcSin ArcCos ArcTan ArcSinh ArcCosh ArcTanh
    Elemwise Composite Blockwise DeepCopyOp CAReduce CumOp Dot BatchedDot Convolve1d
    Alloc AllocEmpty Eye ExtractDiag FillDiagonal FillDiagonalOffset BlockDiagonal
    Shape Shape_i MakeVector SpecifyShape Reshape JoinDims SplitDims DimShuffle Join Split
    Subtensor IncSubtensor AdvancedIncSubtensor1
    Cholesky CholeskySolve Solve SolveTriangular MatrixInverse Det SLogDet LU LUFactor QR SVD Eig Eigh Schur
"""
allow_complex(*(f"pytensor.{name}" for name in _OPS.split()))
