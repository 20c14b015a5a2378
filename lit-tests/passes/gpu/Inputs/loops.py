"""Run batched loops, long recurrences, borders and pairwise work on the GPU simulator, and compare with JAX.

Each program of the first argument, `batches`, `recurrences` or `fusions`, must take no more launches than it says.
Those whose names end in `dynamic` have no static size above 30. Further arguments pick programs.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from agree import TOLERANCE, Function, check_each, integers, normal, scan, with_dynamic_sizes
from jax import Array, lax

# For each program: its most launches, its function and its arguments.
Cases = dict[str, tuple[Any, ...]]
State = tuple[Array, ...]

# Enough instances for a loop to take in the work on its sequences and traces.
WIDE = 4301


def doubles(*shape: int) -> np.ndarray:
    return normal(*shape, dtype=np.float64)


def halvings(x: Array) -> Any:
    return lax.while_loop(lambda s: jnp.abs(s[0]).sum() > 0.01, lambda s: (s[0] / 2, s[1] + 1), (x, 0))


def nested_halvings(x: Array) -> Any:
    return lax.while_loop(lambda s: s[1] < 9, lambda s: (s[0] * 3, s[1] + halvings(s[0])[1] + 1), (x, 0))


def with_history(x: Array) -> Array:
    def step(state: State) -> State:
        y, count, history = state
        return y / 2, count + 1, history.at[count].set(y)

    return lax.while_loop(lambda s: jnp.abs(s[0]) > 0.01, step, (x, 0, jnp.zeros(100, x.dtype)))[2]


def conjugate_gradient(root: Array, b: Array) -> Array:
    matrix = root @ root.T / 40 + jnp.eye(40)

    def step(state: State) -> State:
        x, residual, direction = state
        product, norm = matrix @ direction, residual @ residual
        alpha = norm / (direction @ product)
        residual = residual - alpha * product
        return x + alpha * direction, residual, residual + residual @ residual / norm * direction

    return lax.while_loop(lambda s: s[1] @ s[1] > 1e-26, step, (0 * b, b, b))[0]


def wander(xs: Array, reverse: bool = False) -> Array:
    return lax.scan(lambda y, x: (jnp.sin(y) + x, y), jnp.zeros_like(xs[0]), xs, reverse=reverse)[1]


def newton(matrix: Array, b: Array) -> Array:
    def step(_: Array, x: Array) -> Array:
        return x - jnp.linalg.solve(matrix + jnp.diag(9 + 3 * x**2), matrix @ x + 9 * x + x**3 - b)

    return lax.fori_loop(0, 30, step, 0 * b)


def counted(xs: Array) -> Any:
    """The count is the same for all instances, and is a result."""
    return lax.scan(lambda s, x: ((jnp.sin(s[0]) + x, s[1] * 0.5 + 1), None), (xs[0], 0.0), xs)[0]


def batches() -> Cases:
    series = jax.vmap(wander)
    return {
        "while": (1, jax.vmap(halvings), normal(301, 3)),
        "while_dynamic": (1, jax.vmap(halvings), normal(301, 3)),
        "while_in_planes": (1, jax.vmap(jax.vmap(halvings)), normal(16, 23, 2)),
        "while_in_while": (1, jax.vmap(nested_halvings), normal(131, 2)),
        "history": (1, jax.vmap(with_history), normal(131)),
        "blocks": (4, jax.vmap(conjugate_gradient), doubles(9, 40, 40), doubles(9, 40)),
        "rows": (1, series, normal(301, 44)),
        "rows_backward": (1, jax.vmap(lambda xs: wander(xs, True)), doubles(301, 44, 2)),
        "rows_dynamic": (1, series, normal(301, 43)),
        "gradient": (3, jax.vmap(jax.grad(lambda xs: (wander(xs) ** 2).sum())), doubles(301, 140)),
        "sum_of_trace": (1, lambda xs: jnp.cos(series(xs) * xs).sum(1), normal(WIDE, 131)),
        "maximum_of_trace": (1, lambda xs: wander(xs, True).max(0), normal(9, WIDE, 2)),
        "total_of_trace": (3, lambda xs: (series(xs) ** 2).sum(), normal(WIDE, 21)),
        "trace_and_its_sum": (1, lambda xs: (ys := wander(xs), ys.sum(0)), normal(21, WIDE)),
        "centred_trace": (3, lambda xs: wander(xs).var(0), normal(21, WIDE)),
        "computed_sequence": (1, lambda x, w: wander(jnp.exp(x * w[:, None]))[-1], normal(WIDE) / 9, normal(21)),
        "solves": (1, jax.vmap(newton), doubles(131, 3, 3), doubles(131, 3)),
        "factors": (1, lambda x: jnp.linalg.cholesky(x + 30 * jnp.eye(5)).sum(2), doubles(131, 5, 5)),
        "common_result": (3, counted, normal(9, 301)),
        "coupled": (30, scan(lambda y, x: (y - y.mean() + x, None)), normal(40_000), normal(5, 40_000)),
    }


def smooth(decay: Array, xs: Array, reverse: bool = False) -> Any:
    return lax.scan(lambda y, x: (decay * y + x,) * 2, jnp.zeros_like(xs[0]), xs, reverse=reverse)


def resonate(xs: Array) -> Any:
    return lax.scan(lambda s, x: ((1.8 * s[0] - 0.9 * s[1] + x, s[0]), s[0]), (xs[0], xs[1]), xs)


def cascade(xs: Array) -> Any:
    """The second state is linear in itself, but not in the first."""
    return lax.scan(lambda s, x: ((0.9 * s[0] + x, 0.5 * s[1] + s[0] ** 2), s[1]), (xs[0], xs[1]), xs)


def gated(gates: Array, xs: Array) -> Any:
    return lax.scan(lambda y, row: (row[0] * y + row[1],) * 2, xs[0] * 0, (gates, xs))


def spoiled(xs: np.ndarray, position: int, value: float) -> np.ndarray:
    xs[position] = value
    return xs


def recurrences() -> Cases:
    decay = np.array(0.9, np.float32)
    # The product of the first gates overflows, while the state that they multiply is still zero.
    gates = np.where(np.arange(20_011) < 999, 1e30, 0.5).astype(np.float32)
    # The product of two gates underflows, while the state that they multiply does not.
    dips = np.ones(600, np.float32)
    dips[[3, 4, 500]] = 1e-25, 1e-25, 1e30
    return {
        "sums": (2, lambda x: lax.cumsum(x), normal(20_011)),
        "sums_backward": (2, lambda x: lax.cumsum(x, reverse=True), doubles(20_016)),
        "sums_in_a_block": (1, lambda x: lax.cumsum(x), doubles(601)),
        "sums_of_rows": (1, lambda x: lax.cumsum(x, 1), normal(37, 1001)),
        "sums_of_columns": (2, lambda x: lax.cumsum(x), doubles(3001, 37)),
        "sums_of_planes": (2, lambda x: lax.cumsum(x, 1), normal(3, 1201, 5)),
        "sums_to_infinity": (2, lambda x: lax.cumsum(x), spoiled(doubles(20_011), 9000, np.inf)),
        "counts": (2, lambda x: lax.cumsum(x), integers(1 << 30, 20_011)),
        "maxima": (2, lambda x: lax.cummax(x), spoiled(normal(20_011), 15_000, np.nan)),
        "products": (4, lambda x: lax.cumprod(1 + x / 99), doubles(20_011)),
        "filter": (3, smooth, decay, normal(20_011)),
        "filter_backward": (3, lambda a, xs: smooth(a, xs, True), decay, normal(20_011)),
        "filter_dynamic": (3, smooth, decay, normal(20_011)),
        "short_filter_dynamic": (3, smooth, decay, normal(31)),
        "filters": (3, smooth, decay, normal(2003, 5)),
        "filters_dynamic": (3, smooth, decay, normal(2003, 37)),
        "filter_of_nan": (3, smooth, decay, spoiled(normal(20_011), 7000, np.nan)),
        "filter_of_infinity": (3, smooth, decay, spoiled(normal(20_011), 7000, np.inf)),
        "overflowing_gates": (3, gated, gates, normal(20_011) * (gates < 1)),
        "underflowing_gates": (3, lambda gs: lax.scan(lambda y, g: (g * y, None), np.float32(1e20), gs)[0], dips),
        "impulse": (3, smooth, decay, spoiled(np.zeros(20_011, np.float32), 0, 30_000)),
        "resonator": (4, resonate, doubles(20_011)),
        "cascade": (5, cascade, doubles(20_011)),
        "nonlinear": (1, wander, doubles(2003)),
    }


def forces(x: Array) -> Array:
    apart = x[None] - x[:, None]
    return (apart * ((apart**2).sum(-1, keepdims=True) + 0.1) ** -1.5).sum(1)


def distances(x: Array, y: Array) -> Array:
    return ((x[:, None] - y[None]) ** 2).sum(-1)


def pyramid(x: Array) -> Array:
    for _ in range(8):
        x = x.reshape(len(x) // 2, 2, len(x) // 2, 2).max((1, 3))
    return x


def fusions() -> Cases:
    return {
        "rolls": (1, lambda x: jnp.roll(x, (3, -5), (0, 1)) + jnp.roll(x, 1, 1), normal(71, 93)),
        "pad": (1, lambda x: jnp.pad(jnp.sin(x), ((2, 0), (1, 3)), constant_values=7) * 2, normal(71, 93)),
        "pad_with_gaps": (1, lambda x: lax.pad(x, np.float32(7), ((1, 2, 2), (0, 0, 1))), normal(71, 93)),
        "reflection": (2, lambda x: jnp.diff(jnp.pad(x, 2, "reflect"), 2), normal(9001)),
        "stack": (1, lambda x: jnp.stack([jnp.sin(x), x, x * x], 1), normal(9001)),
        "pyramid": (2, pyramid, normal(256, 256)),
        "density": (2, lambda x, y: jnp.exp(-distances(x, y)).sum(1), normal(1031, 3), normal(1033, 3)),
        "forces": (2, forces, doubles(1031, 2)),
        "nearest": (2, lambda x, y: distances(x, y).min(1), normal(1031, 19), normal(1033, 19)),
    }


def lowered(name: str, function: Function, arguments: list[np.ndarray]) -> str:
    if name.endswith("dynamic"):
        return with_dynamic_sizes(function, arguments, above=30)
    return str(jax.jit(function, keep_unused=True).lower(*arguments).as_text())


def check(folder: Path, name: str, launches: int, function: Function, *arguments: np.ndarray) -> None:
    (folder / "program.mlir").write_text(lowered(name, function, list(arguments)))
    np.savez(folder / "in.npz", *arguments)
    call = "program.mlir", "--input", "in.npz", "--backend", "gpu-sim"
    subprocess.run(["terrace", "run", *call, "--output", "out.npz"], cwd=folder, check=True)
    with np.load(folder / "out.npz") as results:
        expected = jax.tree.leaves(jax.device_get(jax.jit(function)(*arguments)))
        for got, want in zip(results.values(), expected, strict=True):
            scale = np.abs(want[np.isfinite(want)]).max(initial=0)
            np.testing.assert_allclose(got, want, rtol=0, atol=TOLERANCE.get(want.dtype.name, 0) * scale)
    counts = json.loads(subprocess.check_output(["terrace", "count", *call, "--json", "--sample", "2"], cwd=folder))
    assert counts["launches"] <= launches, f"it takes {counts['launches']} launches"
    if name == "pyramid":
        assert max(kernel["longest_chain"] for kernel in counts["kernels"]) < 5000, "one thread writes out all levels"
    if name in ("density", "forces", "nearest"):
        assert counts["arena_bytes"] < 2 << 20, "it stores all pairs"
    # One thread alone would take at least an instruction for each step.
    steps = max(len(x) for x in arguments if x.ndim)
    if steps > 20_000 and name not in ("overflowing_gates", "filter_of_infinity", "coupled"):
        assert max(kernel["longest_chain"] for kernel in counts["kernels"]) < steps, "one thread takes all the steps"


def main(kind: str, *picked: str) -> str | int:
    cases = {"batches": batches, "recurrences": recurrences, "fusions": fusions}[kind]()
    return check_each(cases, picked, lambda folder, name, case: check(folder, name, *case))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
