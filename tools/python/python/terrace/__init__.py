"""A compiler for tensor programs with loops and branches.

`terrace.compile` turns a program into a function on NumPy arrays. `terrace.jax` and `terrace.pytensor`, which are
imported separately, put the same compiler behind JAX and PyTensor.
"""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

# Otherwise the first call would import it: slowly, and only half if Ctrl-C came meanwhile.
import numpy as np  # noqa: F401

from . import _native
from ._native import DeviceArray, Function, Parameter, __version__
from ._options import Options, backends, check_options
from .errors import CompileError, Error, InputError, RunError

__all__ = [
    "CompileError",
    "DeviceArray",
    "Error",
    "Function",
    "InputError",
    "Options",
    "Parameter",
    "RunError",
    "__version__",
    "backends",
    "compile",
    "to_device",
]


def compile(
    program: str | bytes | os.PathLike[str] | _native.Module,
    *,
    entry: str | None = None,
    grad: Sequence[int] = (),
    checkpoint: bool = False,
    host_functions: Mapping[str, Callable[..., Any]] | None = None,
    trust_bundle: bool = False,
    **options: Unpack[Options],
) -> Function:
    """Compiles Terrace IR, StableHLO, an ONNX model or the program in a bundle.

    Args:
        program: Its text, its bytes or its path. A string is text if it has a `{` or a line break.
        entry: The function to compile. The default is `main`, or else the only public one.
        grad: The positions of arguments to differentiate by. Their gradients follow the function's one result.
        checkpoint: Whether gradients run the steps of a loop twice, so as to need less memory.
        host_functions: What each `host.call` calls, by name. It gets arrays, and returns an array for each result.
        trust_bundle: Whether to run a bundle's machine code, which can do whatever an executable file can.
    """
    if isinstance(program, os.PathLike) or (isinstance(program, str) and not ("{" in program or "\n" in program)):
        program = Path(program).absolute()
        # A file that cannot be read is an `OSError`, as it is everywhere in Python.
        program.open("rb").close()
    elif not isinstance(program, str | bytes | _native.Module):
        raise TypeError(f"a program is text, bytes or a path, not {type(program).__name__}")
    request: dict[str, Any] = {
        "entry": entry,
        "grad": list(grad),
        "checkpoint": checkpoint,
        "host_functions": dict(host_functions or {}),
        "trust_bundle": trust_bundle,
    }
    recipe = functools.partial(compile, program, **request, **options)
    return _native.compile(program, request | check_options(options), recipe)


def to_device(array: Any, backend: str = "cuda", device: int = 0) -> DeviceArray:
    """Puts an array where the functions of a backend run.

    An array of another library that lies on that GPU already is shared through DLPack. Any other is copied.
    """
    check_options({"backend": backend, "device": device})
    return _native.to_device(array, backend, device)
