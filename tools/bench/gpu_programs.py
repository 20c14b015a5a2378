"""What gpu.py runs: the workloads of programs.py, and groups of programs that matter on a GPU.

gpu.py replaces each large argument by normal numbers of the same mean and spread, so none may depend on more than that.
"""

from collections.abc import Callable

import everyday
import gpu_kinds
import jax
import jax.numpy as jnp
import numpy as np
import programs
import varied
from jax import Array, lax
from numpy.random import Generator
from programs import Case, Maker


def on(function: Callable[..., object], *shapes: tuple[int, ...], dtype: object = np.float32) -> Maker:
    """A function of normal numbers."""
    return lambda rng: (function, tuple(rng.standard_normal(shape, np.float32).astype(dtype) for shape in shapes))


def resized(make: Maker, *shapes: tuple[int, ...], scale: float = 1.0) -> Maker:
    """A workload on arguments of other shapes."""
    return lambda rng: (make(rng)[0], tuple(programs.normal32(rng, *shape, scale=scale) for shape in shapes))


def batched(make: Maker, series: int, steps: int) -> Maker:
    """A recurrence over many series at once. Its last argument is the series, and they share the others."""

    def case(rng: Generator) -> Case:
        function, (*shared, one) = make(rng)
        many = rng.normal(size=(series, steps, *one.shape[1:])).astype(one.dtype)
        return jax.vmap(function, (*[None] * len(shared), 0)), (*shared, many)

    return case


def sized(make: Callable[..., Case], *sizes: int) -> Maker:
    return lambda rng: make(rng, *sizes)


def take_rows(rng: Generator) -> Case:
    return lambda table, rows: table[rows], (programs.normal32(rng, 211, 37), rng.integers(0, 211, 1003))


def add_to_rows(rng: Generator) -> Case:
    """Rows are repeated, so that the updates collide."""
    arguments = programs.normal32(rng, 53, 37), rng.integers(0, 53, 301), programs.normal32(rng, 301, 37)
    return lambda table, rows, updates: table.at[rows].add(updates), arguments


def reductions(x: Array) -> tuple[Array, ...]:
    return x.sum(0), x.sum(1), (x * x).sum(), x.max(1), x.argmax(1)


def product_in_f32(lhs: Array, rhs: Array) -> Array:
    return lax.dot(lhs, rhs, preferred_element_type=jnp.float32)


# Each has its group, its full sizes, and odd sizes that are small enough for the simulator.
KINDS: dict[str, tuple[Callable[..., Case], str, tuple[int, ...], tuple[int, ...]]] = {
    "long_total": (gpu_kinds.running_total, "chains", (1 << 22,), (1009,)),
    "column_totals": (gpu_kinds.running_total, "chains", (1 << 18, 16), (601, 3)),
    "linear_filter": (gpu_kinds.linear_filter, "chains", (1 << 18,), (20011,)),
    "histogram": (gpu_kinds.histogram, "indexing", (1 << 20, 256), (9001, 37)),
    "segment_sum": (gpu_kinds.segment_sum, "indexing", (100_000, 64, 1000), (2003, 7, 53)),
    "sparse_sum": (gpu_kinds.segment_sum, "indexing", (1 << 20, 1, 1 << 20), (5003, 1, 9001)),
    "overwrite": (gpu_kinds.overwrite, "indexing", (1 << 20,), (5003,)),
    "argmax": (gpu_kinds.argmax, "indexing", (1 << 24,), (40009,)),
    "sort": (gpu_kinds.sort, "indexing", (1 << 20,), (5003,)),
    "row_sorts": (gpu_kinds.sort, "indexing", (4096, 512), (37, 131)),
    "top_k": (gpu_kinds.top_k, "indexing", (64, 32768, 16), (3, 2503, 5)),
    "adaptive_solver": (gpu_kinds.adaptive_solver, "batched", (65536,), (67,)),
    "small_solves": (gpu_kinds.small_solves, "batched", (100_000, 6), (131, 6)),
    "random_walks": (gpu_kinds.random_walks, "batched", (65536, 128), (131, 19)),
    "cholesky": (gpu_kinds.cholesky, "factorizations", (512,), (67,)),
    "large_cholesky": (gpu_kinds.cholesky, "factorizations", (2048,), (131,)),
    "many_choleskys": (gpu_kinds.cholesky, "factorizations", (128, 256), (67, 3)),
    "triangular_solve": (gpu_kinds.triangular_solve, "factorizations", (1024, 1024), (101, 37)),
    "linear_solve": (gpu_kinds.linear_solve, "factorizations", (512,), (67,)),
    "kernel_density": (gpu_kinds.kernel_density, "pairs", (16384,), (301,)),
    "long_attention": (gpu_kinds.long_attention, "pairs", (12, 2048, 64), (2, 131, 24)),
    "heat_steps": (gpu_kinds.heat_steps, "stencils", (2048, 2048, 20), (211, 173, 3)),
    "many_sums": (gpu_kinds.many_sums, "loops", (4096, 260, 50), (4091, 260, 2)),
}

ODD: dict[str, Maker] = {
    "odd_gelu": resized(programs.gelu, (131, 257), (257,)),
    "odd_softmax": resized(programs.softmax, (67, 1031)),
    "odd_softmax_short": resized(programs.softmax, (1031, 7)),
    "odd_softmax_long": resized(programs.softmax, (3, 40009)),
    "odd_layer_norm": resized(programs.layer_norm, (33, 769), (769,), (769,)),
    "odd_mlp": resized(programs.mlp, (67, 131), (131, 257), (257,), (257, 33), (33,), scale=0.2),
    "odd_attention": resized(programs.attention, *[(3, 71, 19)] * 3),
    "odd_conv_block": resized(programs.conv_block, (2, 13, 11, 7), *[(3, 3, 7, 7)] * 2, scale=0.3),
    "odd_reductions": on(reductions, (263, 517)),
    "odd_transpose": on(lambda x: x.transpose(2, 0, 1), (5, 67, 131)),
    "odd_running_total": on(lambda x: x.cumsum(1), (37, 301)),
    "odd_product_f64": on(jnp.matmul, (65, 129), (129, 31), dtype=np.float64),
    "odd_product_f16": on(jnp.matmul, (77, 131), (131, 45), dtype=np.float16),
    "odd_product_bf16": on(jnp.matmul, (45, 67), (67, 133), dtype=jnp.bfloat16),
    "odd_gather": take_rows,
    "odd_scatter": add_to_rows,
    "odd_garch": batched(programs.garch, 1003, 37),
    "odd_garch_grad": batched(programs.garch_grad, 515, 23),
    "odd_kalman": batched(programs.kalman, 259, 19),
    "odd_cart_poles": everyday.cart_poles,
    "odd_mandelbrot": everyday.mandelbrot,
} | {f"odd_{name}": sized(make, *odd) for name, (make, _, _, odd) in KINDS.items()}

PRODUCTS: dict[str, Maker] = {
    "product_f32": on(jnp.matmul, (2048, 2048), (2048, 2048)),
    "product_f16": on(jnp.matmul, (2048, 2048), (2048, 2048), dtype=np.float16),
    "product_bf16": on(jnp.matmul, (2048, 2048), (2048, 2048), dtype=jnp.bfloat16),
    "product_bf16_to_f32": on(product_in_f32, (1024, 1024), (1024, 1024), dtype=jnp.bfloat16),
}

BATCHED: dict[str, Maker] = {
    "batched_garch": batched(programs.garch, 65536, 256),
    "batched_garch_grad": batched(programs.garch_grad, 65536, 256),
    "batched_kalman": batched(programs.kalman, 65536, 128),
    "batched_hmm": batched(programs.hmm, 16384, 128),
    "batched_predator_prey": batched(programs.predator_prey, 65536, 128),
}

# Each needs to read its arguments and write its results only once, and is too large for a GPU's cache.
STREAMING: dict[str, Maker] = {
    "stream_gelu": resized(programs.gelu, (16384, 2048), (2048,)),
    "stream_softmax": resized(programs.softmax, (32768, 1024)),
    "stream_layer_norm": resized(programs.layer_norm, (32768, 1024), (1024,), (1024,)),
    "stream_transpose": on(jnp.transpose, (8192, 4096)),
    "stream_row_sums": on(lambda x: x.sum(1), (16384, 4096)),
    "stream_column_sums": on(lambda x: x.sum(0), (16384, 4096)),
    "stream_sum": on(lambda x: (x * x).sum(), (16384, 4096)),
}

LOOPS = programs.LOOPS | {name: varied.LOOPS[name] for name in ("vector_kalman", "vector_kalman_grad")}

GROUPS = {
    "loops": dict(LOOPS),
    "dense": dict(programs.DENSE),
    "odd": ODD,
    "products": PRODUCTS,
    "batched": BATCHED,
    "streaming": STREAMING,
}
for name, (make, group, full, _) in KINDS.items():
    GROUPS.setdefault(group, {})[name] = sized(make, *full)
