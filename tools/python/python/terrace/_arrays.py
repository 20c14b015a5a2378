"""Turns what users pass into arrays that compiled code can read where they lie.

The extension module calls this only for what is not such an array already.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import InputError

_KINDS = {"i": "int", "ui": "uint", "f": "float"}
_NAMES = {"i1": "bool", "index": "int64", "complex<f32>": "complex64", "complex<f64>": "complex128"}
_ELEMENTS = {"bool": "i1", "bfloat16": "bf16", "complex64": "complex<f32>", "complex128": "complex<f64>"}


def dtype_of(element: str) -> np.dtype[Any]:
    """NumPy's type for one of Terrace's. `ml_dtypes` is slow to import, so that waits until it is needed."""
    if element == "bf16":
        import ml_dtypes

        return np.dtype(ml_dtypes.bfloat16)
    kind = element.rstrip("0123456789")
    name = _NAMES.get(element) or element.replace(kind, _KINDS[kind])
    return np.dtype(name)


@functools.cache
def element_of(dtype: np.dtype[Any]) -> str:
    """Terrace's type for one of NumPy's."""
    if name := _ELEMENTS.get(dtype.name):
        return name
    if dtype.kind not in "iuf" or dtype.itemsize > 8:
        raise TypeError(f"a host function gave an array of {dtype}, which no tensor can hold")
    return f"{dtype.kind.replace('u', 'ui')}{dtype.itemsize * 8}"


def convert(value: Any, dtype: np.dtype[Any], subject: str) -> NDArray[Any]:
    """`value` as an aligned, row-major array of `dtype` in this machine's byte order.

    Whatever has an element type must have that one. Python's numbers, and lists of them, take any that they fit.
    """
    if type(value) is float and dtype.char == "d":
        return np.array(value)
    if isinstance(value, np.ndarray) and hasattr(value, "mask"):
        raise InputError(f"{subject} is a masked array, whose mask would be ignored")
    try:
        if isinstance(value, int | float | complex | list | tuple) and not isinstance(value, np.generic):
            return _from_numbers(value, dtype)
        array = np.asarray(value)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(f"{subject} cannot be an array of {dtype}: {error}") from None
    if array.dtype != dtype and array.dtype.newbyteorder() != dtype:
        given = type(value).__name__ if array.dtype.kind in "OSU" else f"one of {array.dtype}"
        raise InputError(f"{subject} must be an array of {dtype}, but was given {given}")
    if dtype.kind == "b":
        # A view of other data may hold any byte, and compiled code counts on 0 or 1.
        array = np.asarray(array.view(np.uint8) != 0)
    return array.astype(dtype, order="C", copy=not array.flags.aligned)


def _from_numbers(numbers: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    items = np.array(numbers, dtype=object)
    kinds: tuple[type, ...] = (bool, np.bool)
    if dtype.kind != "b":
        kinds += (int, np.integer) if dtype.kind in "iu" else (int, np.integer, float, np.floating)
    if dtype.kind == "c":
        kinds += (complex, np.complexfloating)
    for item in items.flat:
        if not isinstance(item, kinds):
            raise TypeError(f"{item!r} is not of that type")
    with np.errstate(over="raise"):
        return np.array([item.item() if isinstance(item, np.generic) else item for item in items.flat], dtype).reshape(
            items.shape
        )
