"""`jit`, which stands in for `jax.jit`: JAX traces a function to StableHLO, and Terrace compiles and runs that."""

import contextlib
import functools
import inspect
import types
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, Unpack, cast, overload

import jax
import numpy as np
from jax._src.config import embedded_constants_max_bytes

# No public function makes a weakly typed array without compiling through XLA.
from jax._src.interpreters.pxla import batched_device_put
from numpy.typing import NDArray

from . import CompileError, Function, compile
from ._options import Options, check_options

__all__ = ["Jitted", "jit"]

P = ParamSpec("P")
R = TypeVar("R")

_CACHE_SIZE = 256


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

    `static_argnums` and `static_argnames` mean what they do to `jax.jit`. `donate_argnums` and `donate_argnames` are
    accepted, and no argument is consumed. With `as_numpy` the results are NumPy's arrays, which cost less than JAX's.
    The other options are `terrace.Options`. Under a JAX transformation the function is traced as usual.
    """
    return functools.partial(jit, **options) if function is None else Jitted(function, **options)


class Jitted(Generic[P, R]):
    """What `jit` returns."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        static_argnums: int | Sequence[int] | None = None,
        static_argnames: str | Iterable[str] | None = None,
        donate_argnums: int | Sequence[int] = (),
        donate_argnames: str | Iterable[str] = (),
        as_numpy: bool = False,
        **options: Unpack[Options],
    ) -> None:
        check_options(options)
        functools.update_wrapper(self, function, updated=())
        self._function, self._options, self._as_numpy = function, options, as_numpy
        self._static_positions, self._static_names = _static_arguments(function, static_argnums, static_argnames)
        self._traceable = jax.jit(function, static_argnums=self._static_positions, static_argnames=self._static_names)
        self._specialization = functools.lru_cache(_CACHE_SIZE)(self._specialize)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        static, dynamic = self._split(args, kwargs)
        leaves, tree = jax.tree.flatten(dynamic)
        if not (jax.config.jax_disable_jit or any(isinstance(leaf, jax.core.Tracer) for leaf in leaves)):
            try:
                return cast(R, self._specialization(static, tree, tuple(map(jax.typeof, leaves)), _settings())(leaves))
            except _CapturesTracer:
                pass
        return cast(R, self._traceable(*args, **kwargs))

    def clear_cache(self) -> None:
        """Forgets all that has been compiled."""
        self._specialization.cache_clear()

    def _split(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], Any]:
        """The place, type and value of each static argument, and the arguments with `None` in those places."""
        if not (self._static_positions or self._static_names):
            return (), (args, kwargs)
        positions = {position % len(args) for position in self._static_positions if -len(args) <= position < len(args)}
        static: list[tuple[int | str, Any]] = [(position, args[position]) for position in sorted(positions)]
        static += [(name, kwargs[name]) for name in self._static_names if name in kwargs]
        for place, value in static:
            try:
                hash(value)
            except TypeError:
                raise ValueError(f"static argument {place!r} must be hashable, and {type(value)} is not") from None
        dynamic = (
            tuple(None if position in positions else value for position, value in enumerate(args)),
            {name: value for name, value in kwargs.items() if name not in self._static_names},
        )
        # The type tells 1 from 1.0 and True.
        return tuple((place, type(value), value) for place, value in static), dynamic

    def _specialize(self, static: tuple[Any, ...], tree: Any, avals: tuple[Any, ...], _: Hashable) -> "_Specialization":
        def on_leaves(*leaves: Any) -> Any:
            args, kwargs = jax.tree.unflatten(tree, leaves)
            args = list(args)
            for place, _, value in static:
                (args if isinstance(place, int) else kwargs)[place] = value
            return self._function(*args, **kwargs)

        on_leaves.__name__ = getattr(self._function, "__name__", "function")
        return _Specialization(on_leaves, avals, self._options, self._as_numpy)


class _CapturesTracer(Exception):
    """The function uses a value that a JAX transformation is tracing, so it cannot be run yet."""


class _Specialization:
    """A function of arrays, compiled for their types."""

    def __init__(self, function: Callable[..., Any], avals: Sequence[Any], options: Options, as_numpy: bool) -> None:
        specs = [jax.ShapeDtypeStruct(aval.shape, aval.dtype, weak_type=aval.weak_type) for aval in avals]
        # JAX would turn the large arrays that the function captures into arguments, which cannot be folded.
        with embedded_constants_max_bytes(-1):
            traced = jax.jit(function).trace(*specs)
            jaxpr = traced.jaxpr
            if len(jaxpr.in_avals) > len(avals) or any(isinstance(c, jax.core.Tracer) for c in jaxpr.consts):
                raise _CapturesTracer
            lowered = traced.lower(lowering_platforms=("cpu",))
        self._compiled = _compile(lowered, options)
        # JAX has dropped the work that nothing needs, in types that Terrace lacks too, and the arguments left unused.
        kept = sorted(cast(Any, lowered)._lowering.compile_args["kept_var_idx"])
        self._readers = [(position, _reader(avals[position])) for position in kept]
        self._writers = [_writer(aval, as_numpy) for aval in traced.jaxpr.out_avals]
        self._tree = traced.out_tree

    def __call__(self, leaves: Sequence[Any]) -> Any:
        results = self._compiled.run(*[read(leaves[position]) for position, read in self._readers])
        return self._tree.unflatten([write(result) for write, result in zip(self._writers, results, strict=True)])


def _compile(lowered: Any, options: Options) -> Function:
    # Locations slow a compilation down, so they are left out unless a remark or an error is to show them.
    if options.get("remarks") is None:
        with contextlib.suppress(CompileError):
            return compile(lowered.as_text(), **options)
    return compile(lowered.as_text(debug_info=True), **options)


def _is_key(aval: Any) -> bool:
    return bool(jax.dtypes.issubdtype(aval.dtype, jax.dtypes.prng_key))


def _reader(aval: Any) -> Callable[[Any], NDArray[Any]]:
    """Gives what the StableHLO takes for an argument. Like JAX, it narrows 64 bits unless they are enabled."""
    if _is_key(aval):
        return lambda key: np.asarray(jax.random.key_data(key))
    if aval.dtype == jax.dtypes.float0:
        return lambda _: np.zeros(aval.shape, bool)
    return functools.partial(np.asarray, dtype=aval.dtype)


def _writer(aval: Any, as_numpy: bool) -> Callable[[NDArray[Any]], Any]:
    """Gives what `jax.jit` would have returned for a result of the StableHLO."""
    if _is_key(aval):
        return functools.partial(jax.random.wrap_key_data, dtype=aval.dtype)
    if aval.dtype == jax.dtypes.float0:
        return lambda _: np.zeros(aval.shape, aval.dtype)
    if as_numpy:
        return lambda array: array
    device = jax.local_devices(backend="cpu")[0]
    sharding = jax.sharding.make_single_device_sharding(device)
    return lambda array: batched_device_put(aval, sharding, [array], [device], committed=False)


def _settings() -> Hashable:
    """The settings that change what a function traces to."""
    config = jax.config
    return config.jax_enable_x64, config.jax_default_prng_impl, config.jax_threefry_partitionable


def _static_arguments(
    function: Callable[..., Any], positions: int | Sequence[int] | None, names: str | Iterable[str] | None
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    """Both lists of static arguments. As in JAX, one that is left out follows from the other."""
    by_position = (positions,) if isinstance(positions, int) else tuple(positions or ())
    by_name = (names,) if isinstance(names, str) else tuple(names or ())
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return by_position, by_name
    either_way = [(n, p.name) for n, p in enumerate(parameters) if p.kind is p.POSITIONAL_OR_KEYWORD]
    if positions is None:
        by_position = tuple(position for position, name in either_way if name in by_name)
    elif names is None:
        by_name = tuple(name for position, name in either_way if position in by_position)
    return by_position, by_name
