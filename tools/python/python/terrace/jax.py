"""`jit`, which is `jax.jit` on the platform `terrace`, whatever JAX's default platform is."""

import functools
import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, Unpack, cast, overload

import jax
import numpy as np

from ._jax import placement, programs
from ._options import Options

__all__ = ["Jitted", "jit"]

P = ParamSpec("P")
R = TypeVar("R")

_FOR_JAX = ("static_argnums", "static_argnames", "donate_argnums", "donate_argnames")


class _Arguments(Options, total=False):
    static_argnums: int | Sequence[int]
    static_argnames: str | Iterable[str]
    donate_argnums: int | Sequence[int]
    donate_argnames: str | Iterable[str]
    as_numpy: bool


@overload
def jit(function: Callable[P, R], /, **options: Unpack[_Arguments]) -> "Jitted[P, R]": ...
@overload
def jit(**options: Unpack[_Arguments]) -> Callable[[Callable[P, R]], "Jitted[P, R]"]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compiles `function` with Terrace, once for each signature that it is called with.

    `static_argnums`, `static_argnames`, `donate_argnums` and `donate_argnames` go to `jax.jit`. With `as_numpy` the
    results are NumPy's arrays. The other options are `terrace.Options`. Under a JAX transformation the function is
    traced as usual.
    """
    return functools.partial(jit, **options) if function is None else Jitted(function, **options)


class Jitted(Generic[P, R]):
    """What `jit` returns."""

    def __init__(self, function: Callable[P, R], *, as_numpy: bool = False, **arguments: Any) -> None:
        for_jax = {name: arguments.pop(name) for name in _FOR_JAX if name in arguments}
        self._options = programs.CompilerOptions(cast(Options, arguments))
        self._as_numpy = as_numpy
        self._placed = placement.Placed(jax.jit(function, **for_jax, compiler_options=self._options.for_jax()))
        # JAX refuses compiler options anywhere but at the top.
        self._traceable = jax.jit(function, **for_jax)
        functools.update_wrapper(self, function, updated=())

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if placement.is_tracing():
            return cast(R, self._traceable(*args, **kwargs))
        try:
            results = self._placed(args, kwargs)
        except jax.errors.JaxRuntimeError as error:
            if refusal := programs.refusal_behind(error):
                raise refusal from None
            raise
        return cast(R, jax.tree.map(_to_numpy, results) if self._as_numpy else results)

    def clear_cache(self) -> None:
        """Forgets all that has been compiled."""
        self._placed.jitted.clear_cache()


def _to_numpy(result: jax.Array) -> Any:
    return result if jax.dtypes.issubdtype(result.dtype, jax.dtypes.extended) else np.array(result)
