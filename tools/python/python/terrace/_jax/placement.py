"""Runs a jitted function on the platform, wherever its arguments lie, and leaves its results free to move."""

import functools
import operator
from collections.abc import Callable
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


@functools.cache
def _home() -> Any:
    return jax.sharding.SingleDeviceSharding(device())


def call_on_platform(function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Calls it with the platform as the default device."""
    leaves, tree = jax.tree_util.tree_flatten((args, kwargs))
    moved = list(map(_move, leaves))
    if any(map(operator.is_not, moved, leaves)):
        args, kwargs = tree.unflatten(moved)
    # A captured array would become an argument, which has to move at each call and cannot be folded.
    with config.default_device(_home()._device), config.embedded_constants_max_bytes(-1):
        return function(*args, **kwargs)


def _move(leaf: Any) -> Any:
    """An array of another platform as one of this, which shares its memory if it can. Anything else stays as it is."""
    if type(leaf) is ArrayImpl:
        if leaf.sharding == _home():
            return leaf
        return batched_device_put(leaf.aval, _home(), [np.asarray(leaf)], [_home()._device], committed=False)
    if isinstance(leaf, jax.Array) and hasattr(leaf, "_base_array"):
        data = _move(leaf._base_array)
        return leaf if data is leaf._base_array else type(leaf)(leaf._impl, data)
    return leaf
