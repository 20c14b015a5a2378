"""Run JAX programs on the GPU simulator, which also finds races, and compare the results.

`workloads` are the benchmark's, cut to sizes that are no multiples of a tile, and `odd` are the GPU benchmark's, both
against the interpreter. `shapes` reach each kind of kernel, at sizes that would take the interpreter too long, against
JAX. Further arguments pick programs. `--on` names another backend, or the example `kernels-on-host`.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax import export, lax

sys.path.insert(0, str(Path(__file__).resolve().parents[4] / "tools" / "bench"))
import gpu_programs
import programs

Function = Callable[..., Any]
Case = tuple[str, Function, list[Any]]

rng = np.random.default_rng(0)
SHORTER_LOOPS = dict.fromkeys([5000, 2000, 1000, 600, 300], 7)
SMALLER_ARRAYS = {20000: 301, 2048: 37, 1024: 70, 784: 21, 768: 75, 512: 35, 256: 19, 64: 11, 56: 10, 8: 3}
TOLERANCE = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "float64": 1e-11}


def workloads() -> Iterator[Case]:
    for makers, sizes in [(programs.LOOPS, SHORTER_LOOPS), (programs.DENSE, SMALLER_ARRAYS)]:
        for name, make in makers.items():
            function, arguments = make(rng)
            yield name, function, [x[tuple(slice(sizes.get(size)) for size in x.shape)] for x in arguments]


def odd() -> Iterator[Case]:
    for name, make in gpu_programs.ODD.items():
        function, arguments = make(rng)
        yield name, function, list(arguments)


def normal(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return rng.normal(size=shape).astype(dtype)


def integers(limit: int, *shape: int, dtype: Any = np.int32) -> np.ndarray:
    return rng.integers(0, limit, size=shape).astype(dtype)


def scan(step: Function, length: int | None = None) -> Function:
    return lambda start, xs=None: lax.scan(step, start, xs, length=length)


def convolution(strides: tuple[int, int], padding: str, **options: int) -> Function:
    return lambda x, k: jnp.tanh(lax.conv_general_dilated(x, k, strides, padding, **options))


def kalman(a: jax.Array, series: jax.Array) -> jax.Array:
    def step(state: programs.State, y: jax.Array) -> tuple[programs.State, jax.Array]:
        mean, covariance = a @ state[0], a @ state[1] @ a.T + jnp.eye(3)
        gain, error = covariance[:, 0] / (covariance[0, 0] + 1), y - mean[0]
        return (mean + gain * error, covariance - jnp.outer(gain, covariance[0])), error

    return jax.vmap(lambda ys: lax.scan(step, (jnp.zeros(3), jnp.eye(3)), ys)[1])(series)


def relax(x: jax.Array) -> Any:
    def step(state: programs.State) -> programs.State:
        smoother = (jnp.roll(state[0], 1) + state[0]) / 2
        return smoother, jnp.abs(smoother - state[0]).max(), state[2] + 1

    return lax.while_loop(lambda state: state[1] > 1, step, (x, jnp.float32(9), 0))


def shapes() -> Iterator[Case]:
    half, brain = np.float16, ml_dtypes.bfloat16
    for name, (function, *arguments) in {
        "ragged_map": (lambda x, y: x * y + 1, normal(101, 103), normal(101, 103)),
        "broadcast_map": (lambda x, y: x * y, normal(70, 50), normal(50)),
        "narrow_map": (
            lambda x, y: (x + y, x > y),
            integers(99, 9001, dtype=np.uint8),
            integers(99, 9001, dtype=np.uint8),
        ),
        "half_map": (lambda x, y: x * y + x[0], normal(5003, dtype=half), normal(5003, dtype=half)),
        "shifted_map": (lambda x: x[1:] - x[:-1], normal(8193)),
        "full_sum": (lambda x: (x * x).sum(), normal(301, 331)),
        "full_max": (lambda x: x.max(), integers(1 << 30, 70001)),
        "half_max": (lambda x: x.max(1), normal(40, 300, dtype=half)),
        "any_row": (lambda x: (x > 3).any(1), normal(50, 777)),
        "long_rows": (lambda x: jnp.abs(x).sum(1), normal(3, 40000)),
        "short_rows": (lambda x: jnp.abs(x).sum(1), normal(2001, 37)),
        "columns": (lambda x: jnp.abs(x).sum(0), normal(1001, 67)),
        "middle": (lambda x: jnp.abs(x).sum((0, 2)), normal(9, 33, 50)),
        "outer": (lambda x: jnp.abs(x).sum(1), normal(5, 300, 7)),
        "argmax": (lambda x: x.argmax(1), normal(70, 90)),
        "softmax": (jax.nn.softmax, normal(3, 23, 1003)),
        "tiny_softmax": (jax.nn.softmax, normal(1000, 7)),
        "long_softmax": (jax.nn.softmax, normal(2, 40001)),
        "column_softmax": (lambda x: jax.nn.softmax(x, 0), normal(100, 90)),
        "transpose": (lambda x, y: x.T + y, normal(70, 101), normal(101, 70)),
        "permute": (lambda x: x.transpose(0, 3, 1, 2), normal(3, 9, 11, 40, dtype=np.float64)),
        "gather": (lambda x, i: x[i], normal(50, 36), integers(50, 300)),
        "scatter_rows": (lambda x, i, u: x.at[i].add(u), normal(20, 300), integers(25, 40), normal(40, 300)),
        "scatter_points": (lambda x, i, u: x.at[i].add(u), normal(3000), integers(3000, 50), normal(50)),
        "cumulative": (lambda x: jnp.abs(x).cumsum(1), normal(70, 50)),
        "product": (lambda x, w, b: jnp.tanh(x @ w + b), normal(67, 45), normal(45, 131) / 7, normal(131)),
        "kept_product": (lambda x, w: (x @ w.T, jnp.sin(x @ w.T)), normal(67, 45), normal(70, 45) / 7),
        "large_product": (lambda x, w: x @ w, normal(1500, 9), normal(9, 1450)),
        "medium_product": (lambda x, w: x @ w, normal(750, 5, dtype=np.float64), normal(5, 770, dtype=np.float64)),
        "integer_product": (lambda x, w: x @ w, integers(9, 3, 33, 20), integers(9, 3, 20, 41)),
        "half_product": (lambda x, w: x @ w, normal(45, 70, dtype=half), normal(70, 37, dtype=half)),
        "brain_product": (lambda x, w: x @ w.T, normal(750, 40, dtype=brain), normal(770, 40, dtype=brain)),
        "matrix_vector": (lambda w, x: (w @ x, w[:, :300].T @ x[:300]), normal(300, 500), normal(500)),
        "convolution": (convolution((2, 1), "SAME"), normal(2, 5, 17, 13), normal(19, 5, 3, 3) / 7),
        "depthwise": (convolution((1, 1), "VALID", feature_group_count=12), normal(1, 12, 20, 20), normal(12, 1, 3, 3)),
        "series": (scan(lambda v, x: (0.9 * v + x * x, v)), normal(3001), normal(9, 3001)),
        "planes": (scan(lambda v, x: (jnp.sin(v) + x, None)), normal(50, 60), normal(5, 50, 60)),
        "kalman_series": (kalman, normal(3, 3) / 3, normal(301, 6)),
        "kalman_gradient": (jax.grad(lambda a, ys: (kalman(a, ys) ** 2).sum(), 1), normal(3, 3) / 3, normal(301, 6)),
        "block_series": (scan(lambda v, x: (jax.nn.softmax(v + x), None)), normal(20, 300), normal(5, 20, 300)),
        "small_state": (scan(lambda v, x: (jnp.roll(v, 1) / v.max() + x, v.min())), normal(500), normal(6, 500)),
        "large_state": (scan(lambda s, _: ((s[0] / s[1], s[0].max()), s[1]), 6), (normal(40000), np.float32(2))),
        "while_loop": (relax, normal(40000)),
        "branch": (lambda x: lax.cond(x.max() > 0, jnp.sin, jnp.cos, x), normal(40000)),
        "dynamic_slice": (lambda x: lax.dynamic_slice(x, (x[:9].argmax(),), (5000,)), normal(6000)),
    }.items():
        yield name, function, arguments


def run(folder: Path, backend: str, like: list[Any]) -> list[np.ndarray]:
    if backend == "kernels-on-host":
        lower = ["terrace", "compile", "program.mlir", "--backend", "gpu-sim", "--emit", "ir", "-o", "lowered.mlir"]
        subprocess.run(lower, cwd=folder, check=True)
        command = [backend, "lowered.mlir", "in.npz", "out.npz"]
    else:
        command = ["terrace", "run", "program.mlir", "--input", "in.npz", "--output", "out.npz", "--backend", backend]
    subprocess.run(command, cwd=folder, check=True)
    with np.load(folder / "out.npz") as results:
        return [results[f"arr_{position}"].view(model.dtype) for position, model in enumerate(like)]


def check(folder: Path, backend: str, function: Function, arguments: list[Any], against_interpreter: bool) -> None:
    compiled = jax.jit(function, keep_unused=True)
    (folder / "program.mlir").write_text(compiled.lower(*arguments).as_text())
    np.savez(folder / "in.npz", *jax.tree.leaves(arguments))
    if against_interpreter:
        expected = run(folder, "interp", jax.tree.leaves(jax.eval_shape(function, *arguments)))
    else:
        expected = [np.asarray(result) for result in jax.tree.leaves(compiled(*arguments))]
    for got, want in zip(run(folder, backend, expected), expected, strict=True):
        tolerance = TOLERANCE.get(want.dtype.name, 0)
        got, want = got.astype(np.float64), want.astype(np.float64)
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * np.abs(want[np.isfinite(want)]).max(initial=0))


def check_each(
    cases: Mapping[str, Any], picked: Sequence[str], check_one: Callable[[Path, str, Any], None]
) -> str | int:
    """Check the cases that are picked, or all. Returns the exit status."""
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            if name in picked or not picked:
                try:
                    check_one(Path(folder), name, case)
                except (AssertionError, subprocess.CalledProcessError) as problem:
                    failed.append(name)
                    print(f"{name}: {problem}", flush=True)
    return f"wrong: {failed}" if failed else 0


def with_dynamic_sizes(function: Function, arguments: Sequence[np.ndarray], above: int = 0) -> str:
    """A function's text, in which each size above some number is dynamic."""
    scope = export.SymbolicScope()

    def dynamic(x: np.ndarray) -> jax.ShapeDtypeStruct:
        shape = ",".join(f"n{size}" if size > above else str(size) for size in x.shape)
        return jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), x.dtype)

    return str(export.export(jax.jit(function))(*map(dynamic, arguments)).mlir_module())


def main(kind: str, picked: list[str], on: str) -> str | int:
    cases = {case[0]: case for case in {"workloads": workloads, "odd": odd, "shapes": shapes}[kind]()}
    return check_each(cases, picked, lambda folder, _, case: check(folder, on, case[1], case[2], kind != "shapes"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind")
    parser.add_argument("picked", nargs="*")
    parser.add_argument("--on", default="gpu-sim")
    sys.exit(main(**vars(parser.parse_args())))
