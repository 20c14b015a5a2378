"""What compiled code cannot hold, such as random generators and sparse arrays. It passes around numbers for them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pytensor.graph.type import Type
from pytensor.scalar import ScalarType
from pytensor.tensor.type import DenseTensorType, TensorType

from .ir.values import INT64, Value


def is_native(ty: Type) -> bool:
    """Whether a variable of this type becomes a tensor of its own elements."""
    is_dense = isinstance(ty, ScalarType) or (isinstance(ty, TensorType) and isinstance(ty, DenseTensorType))
    return is_dense and np.dtype(ty.dtype).kind in "biufc"


def is_complex(ty: Type) -> bool:
    """Whether a variable of this type becomes a tensor of complex numbers."""
    return bool(layout_of(ty)[0].kind == "c")


def layout_of(ty: Type) -> tuple[np.dtype[Any], tuple[int | None, ...]]:
    """The element type and the shape of the tensor that stands for a variable."""
    if not is_native(ty):
        return INT64, ()
    return np.dtype(ty.dtype), tuple(None if size is None else int(size) for size in getattr(ty, "shape", ()))


def _converted(item: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array of this type with the same elements. They may be rounded to a float, but may lose nothing else."""
    given = np.asarray(item)
    if given.dtype == dtype:
        return given
    # An array of Python's objects gets the type of the numbers in it.
    given = np.array(given.tolist()).reshape(given.shape) if given.dtype == object else given
    if given.dtype.kind in "biufc":
        numbers = given if dtype.kind == "c" else given.real
        with np.errstate(all="ignore"):
            array = numbers.astype(dtype)
        is_kept = np.isfinite(array) == np.isfinite(numbers) if dtype.kind in "fc" else array == numbers
        if np.all(is_kept) and (dtype.kind == "c" or not given.imag.any()):
            return array
    raise TypeError(f"an array of {dtype} cannot hold these values of {given.dtype}")


@dataclass(frozen=True, eq=False)
class Literal(Value):
    """An object that is known while translating, such as `None`, or a slice whose bounds are values."""

    content: Any = None


class Objects:
    """Numbers the objects of a call. Those that are added before the first call are constants, and stay."""

    def __init__(self) -> None:
        self._constants: list[Any] = []
        self._of_call: list[Any] = []

    def add_constant(self, item: Any) -> int:
        self._constants.append(item)
        return -len(self._constants)

    def clear(self) -> None:
        self._of_call.clear()

    def to_array(self, item: Any, ty: Type) -> Any:
        """What compiled code takes for the value of a variable."""
        if is_native(ty):
            return _converted(item, np.dtype(ty.dtype))
        self._of_call.append(item)
        return np.array(len(self._of_call) - 1, INT64)

    def from_array(self, array: Any, ty: Type) -> Any:
        """The value of a variable, from what compiled code gives for it."""
        if is_native(ty):
            return array[()] if isinstance(ty, ScalarType) else array
        number = int(array)
        return self._of_call[number] if number >= 0 else self._constants[-number - 1]
