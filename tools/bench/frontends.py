#!/usr/bin/env python3
"""Time the Python package: a bare call, a Kalman filter beside `jax.jit`, and PyMC beside PyTensor's default mode.

Each compilation happens in a new process, after one of another program. It counts from the function or the model
to the first result. Needs the packages `terrace-compiler`, `jax` and `pymc`. The default mode is Numba's, or in
PyTensor 2 that of its C code, which needs a C++ compiler.
"""

import argparse
import importlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import terrace

sys.path.append(str(Path(__file__).parents[1] / "python" / "tests"))
models = importlib.import_module("models")

NEGATE = """func.func @main(%x: tensor<4xf64>) -> tensor<4xf64> {
  %y = graph.neg %x : tensor<4xf64>
  return %y : tensor<4xf64>
}"""
MODELS = {
    "hierarchical": lambda: models.hierarchical_model(85, 1000),
    "time series": lambda: models.time_series_model(1000),
}


class Timing(NamedTuple):
    compile_s: float
    call_us: float
    results: list[Any]


def call_us(call: Callable[[], object]) -> float:
    """The median of 25 batches of about 20 ms each."""
    batch = max(1, int(0.02 / (timeit.timeit(call, number=5) / 5)))
    return statistics.median(timeit.repeat(call, number=batch, repeat=25)) / batch * 1e6


def measure(prepare: Callable[[], Callable[[], Any]]) -> Timing:
    start = time.perf_counter()
    call = prepare()
    results = call()
    return Timing(time.perf_counter() - start, call_us(call), [np.asarray(result) for result in results])


def kalman(backend: str | None, with_gradient: bool) -> Timing:
    import jax
    import terrace.jax

    def jit(function: Callable[..., Any]) -> Any:
        return terrace.jax.jit(function, backend=backend) if backend else jax.jit(function)

    jax.config.update("jax_enable_x64", True)
    jit(lambda x: jax.numpy.linalg.cholesky(x @ x))(np.eye(3))
    arguments = jax.device_put(models.kalman_arguments(states=4, observed=2, steps=1000))
    function = jit(jax.value_and_grad(models.kalman_log_likelihood) if with_gradient else models.kalman_log_likelihood)
    return measure(lambda: lambda: jax.tree.leaves(jax.block_until_ready(function(*arguments))))


def pymc(backend: str | None, name: str, cache: str) -> Timing:
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
    import pytensor
    import terrace.pytensor

    mode = terrace.pytensor.mode(backend=backend, strict=True) if backend else None
    x = pytensor.tensor.vector()
    pytensor.function([x], pytensor.map(pytensor.tensor.arctan, [x], return_updates=False), mode=mode)([1.0])
    model = MODELS[name]()
    start = model.initial_point()
    point = np.random.default_rng(0).normal(0, 0.3, sum(start[variable.name].size for variable in model.value_vars))

    def prepare() -> Callable[[], Any]:
        # This is the function that PyMC's samplers call, in the way that they do.
        function = model.logp_dlogp_function(ravel_inputs=True, initial_point=start, mode=mode)._pytensor_function
        function.trust_input = True
        return lambda: function(point)

    return measure(prepare)


def alone(function: Callable[..., Timing], *arguments: object) -> Timing:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def report(title: str, peer: Timing, own: Timing, note: str = "") -> None:
    for expected, found in zip(peer.results, own.results, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
    compiles = f"{peer.compile_s:7.2f} s {own.compile_s:7.2f} s {peer.compile_s / own.compile_s:6.1f}"
    calls = f"{peer.call_us:9.1f} us {own.call_us:9.1f} us {peer.call_us / own.call_us:6.1f}"
    print(f"{title:28} {compiles} {calls} {note}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cranelift")
    backend = parser.parse_args().backend

    negate, x = terrace.compile(NEGATE, backend=backend), np.ones(4)
    print(f"a call: {call_us(lambda: negate(x)):.2f} us, and np.negative: {call_us(lambda: np.negative(x)):.2f} us")
    print(f"{'':28} {'compile: peer, Terrace':>26} {'call: peer, Terrace':>32}")
    for title, with_gradient in [("Kalman filter", False), ("Kalman filter and gradient", True)]:
        report(title, alone(kalman, None, with_gradient), alone(kalman, backend, with_gradient))
    for name in MODELS:
        with tempfile.TemporaryDirectory() as cache:
            cold, warm, own = (alone(pymc, which, name, cache) for which in (None, None, backend))
        report(f"PyMC, {name}", warm, own, f"(the peer needs {cold.compile_s:.1f} s without its cache)")


if __name__ == "__main__":
    main()
