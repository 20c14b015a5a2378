"""The options that every way to compile takes."""

import os
from collections.abc import Callable
from typing import Any, TypedDict

from ._native import HAS_LLVM

_BACKENDS = ("cranelift", "interp", "gpu-sim")
_LLVM_BACKENDS = ("llvm", "cuda")


class Options(TypedDict, total=False):
    """How to generate code."""

    backend: str
    """One of `terrace.backends()`. The default is `cranelift`."""
    device: int
    """Which GPU runs a function for `cuda`, as the driver numbers them. The default is 0."""
    threads: int | None
    """The most threads that a call uses. The default is one a core. Results do not depend on it."""
    strict_fp: bool
    """Whether to forbid fused multiply-adds and reordered sums."""
    fast_math: bool
    """Whether to allow rewrites that are wrong for NaN, infinities and signed zeros."""
    seed: int
    """What the random operators of an ONNX model draw from. The default is 0. Every call gets the same numbers."""
    cache: str | os.PathLike[str] | None
    """A folder that keeps compiled code for later processes. If other users may write to it, a warning says so."""
    remarks: Callable[[str], object] | None
    """A function such as `print` that is told where and why the program is slower than it might be."""


def backends() -> tuple[str, ...]:
    """The backends of this build. One with the feature `llvm` has `llvm` and `cuda` too."""
    return _BACKENDS + _LLVM_BACKENDS if HAS_LLVM else _BACKENDS


def check_options(options: Options) -> dict[str, Any]:
    """All the options, with the defaults of those that are not given."""
    defaults = {
        "backend": "cranelift",
        "device": 0,
        "threads": None,
        "strict_fp": False,
        "fast_math": False,
        "seed": 0,
        "cache": None,
        "remarks": None,
    }
    if unknown := options.keys() - defaults.keys():
        raise TypeError(f"there is no option {min(unknown)!r}; the options are {', '.join(defaults)}")
    if options.get("backend", "cranelift") not in _BACKENDS + _LLVM_BACKENDS:
        raise ValueError(f"there is no backend {options['backend']!r}; this build has {', '.join(backends())}")
    if (device := options.get("device", 0)) < 0:
        raise ValueError(f"the devices are numbered from 0, so there is no device {device}")
    if (threads := options.get("threads")) is not None and threads < 1:
        raise ValueError(f"a call needs at least one thread, not {threads}")
    if not 0 <= (seed := options.get("seed", 0)) < 2**64:
        raise ValueError(f"the seed must be from 0 up to 2**64, not {seed}")
    if (remarks := options.get("remarks")) is not None and not callable(remarks):
        raise TypeError(f"`remarks` must be a function such as `print`, not {remarks!r}")
    return defaults | dict(options)
