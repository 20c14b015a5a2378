"""JAX's platform `terrace`. JAX finds this module through the entry point `jax_plugins`.

All use of JAX's private modules is in this package.
"""

import functools
import os
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax._src import compilation_cache, xla_bridge
from jax._src.array import ArrayImpl

from .. import Options, _native
from .._options import check_options

NAME = "terrace"


@functools.cache
def initialize() -> None:
    """Offers the platform. It is the default only if `JAX_PLATFORMS` names it first."""
    below_the_cpu = -1
    xla_bridge.register_plugin(NAME, priority=below_the_cpu, c_api=_native.pjrt_api(), factory=_make_client)
    registration = xla_bridge._backend_factories[NAME]
    # Otherwise every program would get a warning or could fail, whether or not it uses the platform.
    registration.experimental, registration.fail_quietly = False, True


@functools.cache
def default_options() -> Options:
    """The backend and the GPU that `TERRACE_JAX_BACKEND` names, as in `llvm`, `cuda` or `cuda:1`."""
    setting = os.environ.get("TERRACE_JAX_BACKEND") or "cranelift"
    backend, _, number = setting.partition(":")
    try:
        options: Options = {"backend": backend, "device": int(number or 0)}
        check_options(options)
    except ValueError as error:
        raise ValueError(f"TERRACE_JAX_BACKEND cannot be {setting!r}: {error}") from None
    return options


def device() -> Any:
    """The platform's device, even if `JAX_PLATFORMS` leaves it out."""
    initialize()
    backends = xla_bridge.backends()
    with xla_bridge._backend_lock:
        if NAME not in backends:
            backends[NAME] = xla_bridge._init_backend(NAME)
    return backends[NAME].devices()[0]


def _make_client() -> Any:
    _native.offer_device(default_options()["backend"], default_options()["device"])
    _teach_jax()
    # JAX gives a callback its arguments as arrays on the CPU, even if `JAX_PLATFORMS` leaves that out.
    if "cpu" not in (jax.config.jax_platforms or "cpu").split(","):
        xla_bridge._backends["cpu"] = xla_bridge._init_backend("cpu")
    return xla_bridge.make_pjrt_c_api_client(NAME)


@functools.cache
def _teach_jax() -> None:
    from . import lowerings

    lowerings.register(NAME)
    compilation_cache.is_cache_used = _as_for_the_cpu(compilation_cache.is_cache_used)
    for name in ("__dlpack__", "__dlpack_device__"):
        setattr(ArrayImpl, name, _through_numpy(getattr(ArrayImpl, name)))


def _as_for_the_cpu(is_cache_used: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """JAX keeps a persistent cache only for the platforms on a list of its own."""

    @functools.wraps(is_cache_used)
    def wrapper(backend: Any) -> bool:
        return is_cache_used(xla_bridge.backends().get("cpu", backend) if backend.platform == NAME else backend)

    return wrapper


def _through_numpy(method: Callable[..., Any]) -> Callable[..., Any]:
    """JAX exports by DLPack only from the platforms that it knows, so the CPU exports what NumPy sees of the array."""

    @functools.wraps(method)
    def wrapper(array: Any, **options: Any) -> Any:
        if next(iter(array.devices())).platform == NAME:
            array = jax.device_put(np.asarray(array), jax.local_devices(backend="cpu")[0])
        return method(array, **options)

    return wrapper
