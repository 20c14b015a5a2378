"""The rules for PyTensor's ops, and for the few of PyMC's. A module holds one family."""

# Importing a module registers its rules.
from . import (  # noqa: F401
    complex_numbers,
    control,
    creation,
    elementwise,
    fourier,
    indexing,
    linalg,
    reductions,
    scalar,
    scan,
    shapes,
    sorting,
    special,
)
