from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = [
    "HAS_LLVM",
    "Builder",
    "DeviceArray",
    "Expression",
    "Function",
    "Handle",
    "Module",
    "Parameter",
    "Region",
    "__version__",
    "compile",
    "to_device",
]
__version__: str
HAS_LLVM: bool

@final
class Parameter:
    """An argument or a result of a compiled function."""

    @property
    def name(self) -> str | None:
        """Its name, if the program gives it one."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""

    @property
    def shape(self) -> tuple[int | None, ...]:
        """Its sizes, with `None` for each that is dynamic."""

@final
class DeviceArray:
    """An array that lies where a function runs. The GPU may still be computing it: whatever reads it waits for that."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Its sizes."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""

    @property
    def device(self) -> str:
        """Where it lies, such as `cuda:0` or `cpu`."""

    def block_until_ready(self) -> DeviceArray:
        """Waits for the work that its GPU has been given so far, and returns the array itself."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class Function:
    """A compiled function. It releases the GIL while it runs, and any number of threads may call it at once."""

    def __call__(self, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        """Returns a new array if there is one result, and otherwise a tuple of them."""

    def run(self, *args: ArrayLike, **kwargs: ArrayLike) -> tuple[NDArray[Any], ...]:
        """The same call, which returns a tuple however many results there are."""

    def on_device(self, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        """The same call, whose results are `DeviceArray`s. It returns while the GPU still works."""

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        """What it takes."""

    @property
    def results(self) -> tuple[Parameter, ...]:
        """What it gives."""

@final
class Handle:
    """A value in the function of one `Builder`."""

@final
class Expression:
    """A constant plus multiples of some `index` values."""

@final
class Region:
    """A list of ops. It is greater than the regions around it."""

    def __lt__(self, other: Region, /) -> bool: ...
    def __gt__(self, other: Region, /) -> bool: ...

@final
class Module:
    """A program that `compile` takes. It prints as its IR."""

_Size: TypeAlias = int | Expression
_Layout: TypeAlias = tuple[np.dtype[Any] | None, Sequence[_Size | None] | None]
_Described: TypeAlias = tuple[Handle, np.dtype[Any], list[_Size]]

@final
class Builder:
    """Builds one function. A new value comes with its type of elements and its sizes."""

    region: Region
    """The region at whose end the next op goes."""

    def locate(self, label: str, name: str, file: str | None, line: int) -> None:
        """Says what the next ops are made for. An error at them has `label` as its `file`."""

    def nested(self) -> Region:
        """A new region, for an op of the current region."""

    def argument(self, layout: _Layout) -> _Described: ...
    def constant(self, array: NDArray[Any]) -> Handle: ...
    def has_op(self, name: str) -> bool: ...
    def create(
        self,
        name: str,
        operands: Sequence[Sequence[Handle]],
        fields: dict[str, Any],
        regions: Sequence[Region],
        results: Sequence[_Layout] | None,
    ) -> list[_Described]:
        """Makes and verifies an op. A small result that follows from constants and sizes becomes a constant."""

    def formula(self, name: str, operands: Sequence[Handle]) -> _Described:
        """Applies an elementary or special function that `graph` has no op for."""

    def decompose(self, name: str, operands: Sequence[Handle], flags: Sequence[bool]) -> list[_Described]:
        """Makes a QR, eigenvalue or singular value decomposition, or a tridiagonal solve."""

    def array(self, tensor: Handle) -> NDArray[Any] | None:
        """The elements of a constant."""

    def rename_sizes(self, tensor: Handle, sizes: Sequence[_Size]) -> None:
        """Takes the sizes of a tensor to be these, which have been checked to equal them."""

    def entries(self, tensor: Handle) -> list[_Size]:
        """The elements, as sizes, of a tensor of static shape."""

    def scalar(self, size: _Size, dtype: np.dtype[Any] | None) -> Handle: ...
    def hide(self, number: int) -> Expression: ...
    def compute(self, name: str, operands: Sequence[_Size]) -> _Size:
        """Applies `add`, `mul`, `div`, `min`, `max`, `select` or a predicate to sizes."""

    def home(self, expression: Expression) -> Region: ...
    def finish(self, results: Sequence[Handle]) -> Module: ...

def pjrt_api() -> object:
    """The capsule that holds the plugin's `PJRT_Api`."""

def compile(
    program: str | bytes | Path | Module, request: dict[str, Any], recipe: Callable[[], Function]
) -> Function: ...
def offer_device(backend: str, device: int) -> None: ...
def to_device(array: Any, backend: str, device: int) -> DeviceArray: ...
