#!/usr/bin/env python3
"""Time unchanged JAX programs on the platform `terrace` beside XLA's CPU: calls, eager ops and whole scripts.

Each measurement has a new process, in which only `JAX_PLATFORMS` differs, and the platforms take turns. A script counts
from its first call to its last result. Needs the packages `terrace-compiler`, `numpyro`, `diffrax` and `optax`.
"""

import argparse
import functools
import multiprocessing
import os
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np


def call(arrays: int) -> float:
    import jax

    function = jax.jit(lambda xs: [x + 1 for x in xs])
    xs = jax.device_put([np.ones(4, np.float32)] * arrays)
    repeats = 5000 // arrays
    return min(timeit.repeat(lambda: function(xs)[-1].block_until_ready(), number=repeats, repeat=20)) / repeats


def first_eager_call() -> float:
    import jax.numpy as jnp

    def seconds(op: Callable[[Any], Any], x: Any) -> float:
        return timeit.timeit(lambda: op(x).block_until_ready(), number=1)

    ops = [jnp.exp, jnp.sum, jnp.tanh, jnp.transpose, jnp.argmax, lambda x: x + x, lambda x: x @ x.T, lambda x: x[1:]]
    arrays = [jnp.asarray(np.ones((rows, 20), np.float32)) for rows in range(10, 16)]
    times = [[seconds(op, x) for op in ops] for x in arrays]
    # The first round includes what happens once in a process.
    return statistics.geometric_mean(map(statistics.median, zip(*times[1:], strict=True)))


def numpyro_script() -> float:
    import jax
    import numpyro
    from numpyro import distributions, infer

    def model(group: Any, x: Any, y: Any) -> None:
        mean, spread = (
            numpyro.sample("mean", distributions.Normal()),
            numpyro.sample("spread", distributions.HalfNormal()),
        )
        with numpyro.plate("groups", 20):
            intercept = numpyro.sample("intercept", distributions.Normal(mean, spread))
        slope, noise = (
            numpyro.sample("slope", distributions.Normal()),
            numpyro.sample("noise", distributions.HalfNormal()),
        )
        numpyro.sample("y", distributions.Normal(intercept[group] + slope * x, noise), obs=y)

    random = np.random.default_rng(0)
    group, x = random.integers(20, size=400), random.normal(size=400)
    y = random.normal(size=20)[group] + 2 * x + random.normal(size=400)
    start = time.perf_counter()
    mcmc = infer.MCMC(infer.NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
    mcmc.run(jax.random.key(0), group, x, y)
    assert abs(float(mcmc.get_samples()["slope"].mean()) - 2) < 0.2
    return time.perf_counter() - start


def diffrax_script() -> float:
    import diffrax
    import equinox
    import jax
    import jax.numpy as jnp
    import optax

    def loss(field: Any, ts: Any, ys: Any) -> Any:
        def solve(y0: Any) -> Any:
            term, controller = diffrax.ODETerm(lambda t, y, _: field(y)), diffrax.PIDController(1e-3, 1e-6)
            options = {"saveat": diffrax.SaveAt(ts=ts), "stepsize_controller": controller}
            return diffrax.diffeqsolve(term, diffrax.Tsit5(), ts[0], ts[-1], 0.1, y0, **options).ys

        return jnp.mean((jax.vmap(solve)(ys[:, 0]) - ys) ** 2)

    def step(field: Any, state: Any, ts: Any, ys: Any) -> Any:
        value, gradient = equinox.filter_value_and_grad(loss)(field, ts, ys)
        updates, state = optimizer.update(gradient, state)
        return equinox.apply_updates(field, updates), state, value

    ts = np.linspace(0, 3, 20, dtype=np.float32)
    angles = np.random.default_rng(0).uniform(0, 6, (16, 1)).astype(np.float32) + ts
    ys = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    start = time.perf_counter()
    field, optimizer = equinox.nn.MLP(2, 2, 32, 2, jnp.tanh, key=jax.random.key(0)), optax.adam(3e-3)
    state, jitted = optimizer.init(equinox.filter(field, equinox.is_array)), equinox.filter_jit(step)
    for _ in range(500):
        field, state, value = jitted(field, state, ts, ys)
    assert float(value) < 0.05
    return time.perf_counter() - start


MEASUREMENTS: dict[str, Callable[[], float]] = {
    **{f"call-{arrays}": functools.partial(call, arrays) for arrays in (1, 10, 100)},
    "first-eager-call": first_eager_call,
    "numpyro": numpyro_script,
    "diffrax": diffrax_script,
}


def alone(platform: str, measure: Callable[[], float]) -> float:
    os.environ["JAX_PLATFORMS"] = platform
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"some of {', '.join(MEASUREMENTS)}")
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many counts")
    options = parser.parse_args()
    print(f"{'':18} {'XLA (ms)':>11} {'Terrace (ms)':>13}  Ratio")
    for name in options.names or MEASUREMENTS:
        rounds = [[alone(it, MEASUREMENTS[name]) for it in ("cpu", "terrace")] for _ in range(options.rounds)]
        theirs, ours = map(min, zip(*rounds, strict=True))
        print(f"{name:18} {theirs * 1e3:11.4g} {ours * 1e3:13.4g} {theirs / ours:6.2f}", flush=True)


if __name__ == "__main__":
    main()
