from collections.abc import Callable
from pathlib import Path
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["HAS_LLVM", "Function", "Parameter", "__version__", "compile"]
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
class Function:
    """A compiled function. It releases the GIL while it runs, and any number of threads may call it at once."""

    def __call__(self, *args: ArrayLike, **kwargs: ArrayLike) -> Any:
        """Returns a new array if there is one result, and otherwise a tuple of them."""

    def run(self, *args: ArrayLike, **kwargs: ArrayLike) -> tuple[NDArray[Any], ...]:
        """The same call, which returns a tuple however many results there are."""

    @property
    def arguments(self) -> tuple[Parameter, ...]:
        """What it takes."""

    @property
    def results(self) -> tuple[Parameter, ...]:
        """What it gives."""

def compile(program: str | bytes | Path, request: dict[str, Any], recipe: Callable[[], Function]) -> Function: ...
