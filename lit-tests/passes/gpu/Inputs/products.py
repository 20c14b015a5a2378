"""Run products and attention on the GPU simulator, in each layout and on each kind of tile, and compare with JAX.

It prints how many launches each takes. The first argument is `products` or `attention`.
Further ones pick programs, and `--on` is as for agree.py.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from agree import Function, check, integers, normal
from jax import Array, lax

Cases = dict[str, tuple[Any, ...]]

HALF, BRAIN = np.float16, ml_dtypes.bfloat16


def layouts(x: Array, w: Array, xt: Array, wt: Array) -> tuple[Array, ...]:
    return x @ w, x @ wt.T, xt.T @ w, xt.T @ wt.T


def in_all_layouts(rows: int, columns: int, depth: int, dtype: Any) -> tuple[Any, ...]:
    shapes = (rows, depth), (depth, columns), (depth, rows), (columns, depth)
    return layouts, *(normal(*shape, dtype=dtype) for shape in shapes)


def convolve(layout: str, kernel: str) -> Function:
    return lambda x, k: lax.conv_general_dilated(x, k, (1, 1), "SAME", dimension_numbers=(layout, kernel, layout))


def products() -> Cases:
    return {
        "aligned": in_all_layouts(72, 40, 88, np.float32),
        "ragged": in_all_layouts(37, 19, 45, np.float32),
        "pairs": in_all_layouts(22, 70, 38, np.float32),
        "double": in_all_layouts(36, 50, 42, np.float64),
        "half": in_all_layouts(72, 40, 88, HALF),
        "ragged_half": in_all_layouts(19, 37, 70, BRAIN),
        "largest_tile": (jnp.matmul, normal(1400, 36), normal(36, 1500)),
        "largest_half_tile": (jnp.matmul, normal(1400, 72, dtype=BRAIN), normal(72, 1496, dtype=BRAIN)),
        "split": (lambda x, w, b: jnp.tanh(x @ w / 40 + b), normal(2, 40, 1501), normal(1501, 36), normal(36)),
        "split_half": (lambda x, g: x.T @ g, normal(3000, 72, dtype=HALF), normal(3000, 33, dtype=HALF)),
        "split_integers": (jnp.matmul, integers(99, 9, 2000), integers(99, 2000, 12)),
        "bytes": (jnp.matmul, integers(99, 48, 80, dtype=np.int8), integers(99, 80, 32, dtype=np.int8)),
        "wide_epilogue": (
            lambda x, w, y: x @ w + y,
            normal(64, 16),
            normal(16, 256),
            normal(64, 256, dtype=np.float64),
        ),
        "permuted_epilogue": (lambda x, w: jnp.tanh(x @ w).swapaxes(0, 1), normal(3, 40, 8), normal(3, 8, 36)),
        "transposed_epilogue": (lambda x, w, y: (x @ w).T + y, normal(72, 20), normal(20, 36), normal(36, 72)),
        "channels_last": (convolve("NHWC", "HWIO"), normal(2, 9, 7, 8), normal(3, 3, 8, 20)),
        "channels_first": (convolve("NCHW", "OIHW"), normal(2, 8, 9, 12, dtype=HALF), normal(20, 8, 3, 3, dtype=HALF)),
    }


def scores(q: Array, k: Array) -> Array:
    return q @ k.swapaxes(-1, -2) / 4


def attend(q: Array, k: Array, v: Array) -> Array:
    return jax.nn.softmax(scores(q, k)) @ v


def with_bias(q: Array, k: Array, v: Array, bias: Array) -> Array:
    return jax.nn.softmax(scores(q, k) + bias) @ v


def divide_last(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    s = scores(q, k)
    weights = jnp.exp(s - s.max(-1, keepdims=True))
    return weights @ v / weights.sum(-1, keepdims=True), s.max(-1) + jnp.log(weights.sum(-1))


def guarded(q: Array, k: Array, v: Array, bias: Array) -> tuple[Array, Array]:
    """A row that is all masked gives zeros, as in ONNX."""
    s = scores(q, k) + bias
    maxima = s.max(-1, keepdims=True)
    weights = jnp.exp(s - jnp.where(maxima == -np.inf, 0, maxima))
    sums = weights.sum(-1, keepdims=True)
    return weights / jnp.where(sums == 0, 1, sums) @ v, sums


def standardized(q: Array, k: Array, v: Array) -> Array:
    return jnp.tanh(jax.nn.standardize(scores(q, k))) @ v


def heads(
    *batch: int, rows: int = 71, keys: int = 150, depth: int = 20, width: int = 12, dtype: Any = np.float32
) -> Any:
    return [normal(*batch, *shape, dtype=dtype) for shape in [(rows, depth), (keys, depth), (keys, width)]]


def not_finite(dtype: Any) -> tuple[Any, ...]:
    """Each head has its own trouble, so that one does not hide another."""
    (q, k, v), bias = heads(6, rows=20, dtype=dtype), np.zeros((6, 20, 150), dtype)
    bias[0, 3], bias[0, 4, :140], bias[1, 5, 100], bias[1, 6, 7] = -np.inf, -np.inf, np.inf, np.nan
    v[2, 9, 1], v[3, 149, 2], bias[3, :10, 149] = -np.inf, np.inf, -np.inf
    # The weight of the infinity underflows in two steps, neither of which does.
    v[4, 0, 3], bias[4, :, 70], bias[4, :, 140] = np.inf, 70, 140
    return q, k, v, bias


def attention() -> Cases:
    grouped = [normal(2, 40, 4, 16), normal(2, 72, 2, 16), normal(2, 72, 2, 16), normal(1, 4, 40, 72)]
    mask = integers(3, 71, 150) > 0
    mask[5] = False
    q, k, v = heads()
    return {
        "plain": (attend, *heads(2)),
        "aligned": (attend, *heads(2, rows=64, keys=128, depth=64, width=64)),
        "wide": (attend, *heads(rows=40, depth=130, width=100)),
        "double": (attend, *heads(dtype=np.float64)),
        "half": (attend, *heads(3, dtype=HALF)),
        "brain": (attend, *heads(keys=128, depth=32, width=128, dtype=BRAIN)),
        "many_rows": (attend, *heads(140, rows=64, keys=40, depth=12, width=8)),
        "many_keys": (attend, *heads(34, rows=8, keys=4200, depth=12, width=8)),
        "causal": (
            lambda q, k, v: jax.nn.dot_product_attention(q, k, v, is_causal=True),
            *[normal(2, 72, 2, 16, dtype=BRAIN) for _ in range(3)],
        ),
        "grouped": (jax.nn.dot_product_attention, *grouped, integers(3, 2, 1, 1, 72) > 0),
        "where": (lambda q, k, v, mask: jax.nn.softmax(scores(q, k), where=mask) @ v, *heads(), mask),
        "divide_last": (divide_last, *heads(2)),
        "sigmoid": (lambda q, k, v: jax.nn.sigmoid(scores(q, k)) @ v, *heads(2)),
        "standardized": (standardized, *heads()),
        "kept_weights": (lambda q, k, v: (attend(q, k, v), jax.nn.softmax(scores(q, k))), *heads()),
        "not_finite": (with_bias, *not_finite(np.float32)),
        "guarded": (guarded, *not_finite(np.float32)),
        "not_finite_half": (with_bias, *not_finite(HALF)),
        "huge_values": (attend, q / 9, k, np.abs(v) * np.float32(3e37)),
    }


def main(kind: str, picked: list[str], on: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, (function, *arguments) in {"products": products, "attention": attention}[kind]().items():
            if name in picked or not picked:
                check(Path(folder), on, function, arguments, False)
                inspect = ["terrace", "inspect", "program.mlir", "--backend", "gpu-sim"]
                report = subprocess.run(inspect, cwd=folder, check=True, capture_output=True, text=True).stdout
                print(f"{name}: {report.count(' blocks of ') + report.count(' block of ')} launches", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind")
    parser.add_argument("picked", nargs="*")
    parser.add_argument("--on", default="gpu-sim")
    main(**vars(parser.parse_args()))
