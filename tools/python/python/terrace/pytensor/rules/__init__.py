"""The rules for PyTensor's ops, and for the few of PyMC's. A module holds one family."""

from . import (
    control,
    creation,
    elementwise,
    indexing,
    linalg,
    reductions,
    scalar,
    scan,
    shapes,
    sorting,
    special,
)

__all__ = [
    "control",
    "creation",
    "elementwise",
    "indexing",
    "linalg",
    "reductions",
    "scalar",
    "scan",
    "shapes",
    "sorting",
    "special",
]
