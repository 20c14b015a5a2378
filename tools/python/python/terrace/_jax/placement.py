"""Runs a jitted function on the platform, wherever its arguments lie, and leaves its results free to move."""

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax._src import config, core
from jax._src.array import ArrayImpl
from jax._src.interpreters.pxla import batched_device_put

from . import device


def is_tracing() -> bool:
    """Whether a JAX transformation is under way."""
    return not core.trace_state_clean()


_device = functools.cache(device)


@functools.cache
def _home() -> Any:
    return jax.sharding.make_single_device_sharding(device())


class Placed:
    """A jitted function that has Terrace's compiler options, which XLA refuses."""

    def __init__(self, jitted: Any) -> None:
        self.jitted = jitted
        # Refs take a while to find, so only a function that has some in its first call looks for them again.
        self._may_have_refs = True

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        leaves, tree = jax.tree_util.tree_flatten((args, kwargs))
        moved = list(map(_move, leaves))
        if any(map(operator.is_not, moved, leaves)):
            args, kwargs = tree.unflatten(moved)
        # A captured array would become an argument, which has to move at each call and cannot be folded.
        with config.default_device(_device()), config.embedded_constants_max_bytes(-1):
            cells = self._refs(args, kwargs) if self._may_have_refs else []
            self._may_have_refs = bool(cells)
            if not cells:
                return self.jitted(*args, **kwargs)
            with _visiting(cells):
                return self.jitted(*args, **kwargs)

    def _refs(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        """The cells of the refs that a call is given or has captured."""
        if jax.config.jax_disable_jit:
            return []
        used = [*jax.tree.leaves((args, kwargs)), *self.jitted.trace(*args, **kwargs).jaxpr.consts]
        return [cell for ref in used if isinstance(ref, jax.Ref) for cell in jax.tree.leaves(ref._refs)]


@contextlib.contextmanager
def _visiting(cells: list[Any]) -> Iterator[None]:
    """A ref ties a call to its own device, so its contents move to the platform, and back."""
    homes = [cell._buf.sharding for cell in cells]
    for cell in cells:
        cell._buf = jax.device_put(cell._buf, _home())
    try:
        yield
    finally:
        for cell, home in zip(cells, homes, strict=True):
            cell._buf = jax.device_put(cell._buf, home)


def _move(leaf: Any) -> Any:
    """An array of another platform as one of this, which shares its memory if it can. Anything else stays as it is."""
    if type(leaf) is ArrayImpl:
        if leaf.sharding == _home():
            return leaf
        return batched_device_put(leaf.aval, _home(), [np.asarray(leaf)], [_device()], committed=False)
    if isinstance(leaf, jax.Array) and hasattr(leaf, "_base_array"):
        data = _move(leaf._base_array)
        return leaf if data is leaf._base_array else type(leaf)(leaf._impl, data)
    return leaf
