"""Run complex numbers, Fourier transforms and factorizations on the GPU simulator, and compare the results with JAX's.

Exactly the ops without a kernel must run on the host, each with a remark.
"""

import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from agree import Function, check, integers, normal, scan
from jax import Array, lax


def real(*shape: int) -> np.ndarray:
    return normal(*shape, dtype=np.float64)


def complex_(*shape: int) -> np.ndarray:
    return real(*shape) + 1j * real(*shape)


def in_parts(function: Function) -> Function:
    return lambda *arguments: [jnp.stack([x.real, x.imag]) for x in jax.tree.leaves(function(*arguments))]


def definite(a: Array) -> Array:
    return a @ a.conj().mT + jnp.eye(a.shape[-1])


def cholesky(a: Array) -> Array:
    return jnp.linalg.cholesky(definite(a))


def solve_upper(a: Array, b: Array) -> Array:
    return lax.linalg.triangular_solve(a + 20 * jnp.eye(a.shape[-1]), b, left_side=True, transpose_a=True)


def from_svd(a: Array) -> tuple[Array, Array]:
    u, values, v = jnp.linalg.svd(a, full_matrices=False)
    return values, u @ v


def from_eigh(a: Array) -> tuple[Array, Array]:
    values, vectors = jnp.linalg.eigh(definite(a))
    return values, vectors / values @ vectors.conj().T


def solve_bands(bands: Array, b: Array) -> Array:
    return lax.linalg.tridiagonal_solve(bands[0].at[0].set(0), bands[1] + 9, bands[2].at[-1].set(0), b)


# Each has the op that runs on the host, if any, the function and its arguments.
CASES: dict[str, tuple[Any, ...]] = {
    "complex_map": (None, lambda z, w: jnp.exp(z) * w / (1 + abs(z)) + jnp.sqrt(w), complex_(5003), complex_(5003)),
    "complex_sums": (None, lambda z: (z.sum(0), z.sum(), z.cumsum(1)), complex_(71, 73)),
    "complex_product": (None, lambda a, b: a @ b.conj().T, complex_(67, 45), complex_(53, 45)),
    "complex_series": (None, scan(lambda v, x: (v * 0.5j + x, v)), complex_(301), complex_(7, 301)),
    "complex_scatter": (None, lambda x, i, u: x.at[i].add(u), complex_(50), integers(50, 300), complex_(300)),
    "cholesky": (None, cholesky, real(131, 131)),
    "choleskys": (None, cholesky, real(3, 67, 67)),
    "complex_cholesky": (None, cholesky, complex_(35, 35)),
    "cholesky_gradient": (None, jax.grad(lambda a: jnp.log(jnp.diag(cholesky(a))).sum()), real(70, 70)),
    "solve_columns": (None, solve_upper, real(101, 101), real(101, 37)),
    "solve_vectors": (None, solve_upper, real(9, 70, 70), real(9, 70, 1)),
    "tall_lu": (None, lax.linalg.lu, real(150, 67)),
    "wide_lus": (None, lax.linalg.lu, real(2, 67, 90)),
    "small_qrs": (None, jnp.linalg.qr, real(301, 4, 3)),
    "fft": ("fft", lambda z: jnp.fft.ifft(jnp.fft.fft(z) ** 2), complex_(5, 101)),
    "fft_in_loop": ("fft", scan(lambda v, x: (jnp.fft.fft(v) / 9 + x, v.sum())), complex_(64), complex_(5, 64)),
    "fft_gradient": ("fft", jax.grad(lambda x: (abs(jnp.fft.rfft2(x)) ** 3).sum()), real(6, 37)),
    "qr": ("qr", jnp.linalg.qr, real(2, 31, 17)),
    "svd": ("svd", from_svd, complex_(9, 11)),
    "eigh": ("eigh", from_eigh, real(13, 13)),
    "eig": ("eig", lambda a: jnp.sort(jnp.linalg.eigvals(a)), complex_(11, 11)),
    "tridiagonal": ("tridiagonal_solve", solve_bands, real(3, 101), real(101, 3)),
    "complex_solve": ("complex_lu", jnp.linalg.solve, complex_(13, 13), complex_(13, 3)),
}


def host_ops(folder: Path) -> set[str]:
    command = ["terrace", "inspect", "program.mlir", "--backend", "gpu-sim", "--remarks"]
    remarks = subprocess.run(command, cwd=folder, check=True, text=True, capture_output=True).stderr
    return set(re.findall(r"remark: `graph\.(\w+)` runs on the host", remarks))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, (on_host, function, *arguments) in CASES.items():
            print(name, flush=True)
            check(Path(scratch), "gpu-sim", in_parts(function), arguments, against_interpreter=False)
            assert host_ops(Path(scratch)) == {on_host} - {None}
