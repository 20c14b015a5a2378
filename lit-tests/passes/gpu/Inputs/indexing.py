"""Run sorts, scatters and searches on the GPU simulator, which also finds races, and compare the results with JAX's.

The first argument is `sorts` or `scatters`, and further ones pick programs. Those whose names end in `dynamic` have no
static sizes, and those that end in `strict` run with `--strict-fp`. Floats that are summed are whole numbers unless the
order is fixed, so all results must have the same bits.
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from agree import Function, check_each, integers, normal, rng, with_dynamic_sizes
from jax import Array, lax

Cases = dict[str, tuple[Any, ...]]

SPECIAL = np.array([0.0, *[-0.0] * 9, 1, -1, 3, np.inf, -np.inf, np.nan], np.float32)


def whole(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    return (integers(9, *shape) - 4).astype(dtype)


def awkward(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Floats with many ties, both zeros, infinities and NaN."""
    return rng.choice(np.array([*range(-40, 40), -0.0, np.inf, -np.inf, np.nan], dtype), shape)


def extremes(*shape: int) -> np.ndarray:
    return rng.choice(np.array([-(2**31), 2**31 - 1, *range(20)], np.int32), shape)


def by_distance(x: Array, tags: Array, dimension: int = 0) -> Any:
    """A sort whose comparator does not compare keys. JAX has no way to write one, so `lowered` edits it."""
    return lax.sort((x, tags), dimension=dimension, num_keys=1)


def sorts() -> Cases:
    return {
        "one_tile": (jnp.sort, awkward(701)),
        "short_rows": (jnp.sort, awkward(301, 11)),
        "rows": (jnp.argsort, awkward(9, 300)),
        "columns": (lambda x: jnp.sort(x, 0), extremes(70, 5, 3)),
        "merged": (jnp.sort, awkward(2, 5003)),
        "merged_twice": (jnp.sort, extremes(17 * 1024 + 5)),
        "long": (jnp.argsort, awkward(300_007)),
        "long_integers": (jnp.sort, rng.integers(-(2**31), 2**31, (2, 140_001), np.int32)),
        "long_rows": (lambda x: jnp.sort(x, 0), awkward(16_385, 17, dtype=np.float16)),
        "long_unsigned": (jnp.sort, rng.integers(0, 2**64, 262_144, np.uint64)),
        "long_flags": (jnp.argsort, integers(2, 1_100_001) > 0),
        "long_bytes": (jnp.sort, integers(256, 262_145, dtype=np.uint8)),
        "top_half": (lambda x: lax.top_k(x, 150_000), whole(300_007)),
        "bytes": (jnp.sort, integers(256, 3001, dtype=np.uint8)),
        "halves": (lambda x: jnp.argsort(x, descending=True), awkward(3001, dtype=np.float16)),
        "doubles": (jnp.sort, awkward(4099, dtype=np.float64)),
        "two_keys": (lambda *xs: lax.sort(xs, num_keys=2), whole(2500), awkward(2500), integers(2, 2500) > 0),
        "two_words": (lambda *xs: lax.sort(xs, num_keys=2), extremes(2500), extremes(2500).astype(np.int64)),
        "comparator": (by_distance, integers(50, 301), normal(301, dtype=np.float16)),
        "comparator_long": (lambda x, y: by_distance(x, y, 1), integers(50, 2, 5003), integers(2, 2, 5003) > 0),
        "comparator_dynamic": (by_distance, integers(50, 2500), normal(2500, dtype=np.float64)),
        "short_dynamic": (jnp.sort, awkward(3, 5)),
        "rows_dynamic": (jnp.argsort, awkward(7, 128)),
        "long_dynamic": (jnp.sort, awkward(17 * 1024 + 5)),
        "words_dynamic": (jnp.sort, extremes(2, 3001)),
        "top_of_few": (lambda x: lax.top_k(x, 2), whole(301, 8)),
        "top_of_row": (lambda x: lax.top_k(x, 40), whole(5, 301)),
        "top_of_groups": (lambda x: lax.top_k(x * 0.5, 5), whole(3, 2503)),
        "top_at_the_end": (lambda x: lax.top_k(x, 7), np.arange(4099.0)),
        "top_of_sums": (lambda x, y: lax.top_k(x + y, 3), normal(2, 4096), normal(2, 4096)),
        "top_of_many_groups": (lambda x: lax.top_k(x, 2), normal(2_200_001)),
        "first_of_sort": (lambda x: jnp.sort(x)[:6], extremes(3001)),
        "argmax": (lambda x: (x.argmax(), x.argmin()), whole(40009)),
        "argmax_of_nan": (lambda x: (x.argmax(0), x.argmin(0), x.argmax(1), x.argmin(1)), awkward(70, 90)),
        "argmax_of_zeros": (lambda x: (x.argmax(1), x.argmin(1)), rng.choice(np.float32([0.0, -0.0]), (40, 90))),
        "argmax_of_unsigned": (lambda x: (x.argmax(1), x.argmin(1)), extremes(40, 90).view(np.uint32)),
        "argmax_of_doubles": (jnp.argmax, whole(40009, dtype=np.float64)),
    }


def at(method: str) -> Function:
    """A scatter whose indices may be out of range on either side."""
    return lambda x, i, u: getattr(x.at[i], method)(u, mode="drop", wrap_negative_indices=False)


def places(limit: int, *shape: int) -> np.ndarray:
    return integers(limit + 6, *shape) - 3


def windows(x: Array, starts: Array, updates: Array) -> Array:
    numbers = lax.ScatterDimensionNumbers((1, 2, 3), (), (2, 0))
    return lax.scatter_add(x, starts, updates, numbers)


def doubled(x: Array, i: Array) -> Array:
    return x.at[i].apply(lambda old: old * 3 + 1)


def steps(x: Array, indices: Array) -> Array:
    """The updates are read from the target, which is updated in place."""
    return lax.scan(lambda x, i: (x.at[i].add(x[: i.size] % 3), None), x, indices)[0]


def visits(moves: Array) -> Array:
    def step(state: tuple[Array, Array], move: Array) -> tuple[tuple[Array, Array], None]:
        counts, place = state[0], (state[1] + move) % 16
        return (counts.at[place].add(1).at[jnp.argsort(counts)[9]].add(2), place), None

    return lax.scan(step, (jnp.zeros(16, jnp.float32), jnp.int32(0)), moves)[0][0]


def scatters() -> Cases:
    skewed = np.where(integers(10, 9001) > 0, 7, places(500, 9001)).astype(np.int32)
    cache = normal(40, 9, 5), integers(9, 40).astype(int), normal(40, 3, 5)
    exponents = integers(240, 3001)
    return {
        "histogram": (lambda i: jnp.zeros(37, jnp.int32).at[i].add(1), integers(74, 9001) - 37),
        "histogram_rows": (at("max"), extremes(5, 3), places(5, 3001), extremes(3001, 3)),
        "histogram_unsigned": (at("min"), *[x.view(np.uint32) for x in (extremes(9), places(9, 400), extremes(400))]),
        "counts": (at("add"), whole(9001, dtype=np.int64), places(9001, 3001), whole(3001, dtype=np.int64)),
        "counts_dynamic": (at("add"), whole(50, 3, dtype=np.int32), places(50, 301), whole(301, 3, dtype=np.int32)),
        "bytes": (at("add"), whole(50, dtype=np.int8), places(50, 3001), whole(3001, dtype=np.int8)),
        "few": (at("add"), normal(20), places(20, 100), normal(100)),
        "sparse": (at("add"), whole(100_003), places(100_003, 40_001), whole(40_001)),
        "crowded": (at("add"), whole(3), places(3, 70_001), whole(70_001)),
        "special_sums": (at("add"), awkward(900), places(900, 3001), rng.choice(SPECIAL, 3001)),
        "scaled_sums": (at("add"), np.zeros(240, np.float32), exponents, np.ldexp(whole(3001), exponents - 125)),
        "half_sums": (at("add"), whole(90, 2, dtype=np.float16), places(90, 3001), whole(3001, 2, dtype=np.float16)),
        "crowded_doubles": (at("add"), whole(3, dtype=float), places(3, 70_001), whole(70_001, dtype=float)),
        "many_doubles": (at("add"), whole(999, dtype=float), places(999, 270_001), whole(270_001, dtype=float)),
        "greatest": (at("max"), whole(900), places(900, 3001), rng.choice(SPECIAL, 3001)),
        "least": (at("min"), whole(900, dtype=float), places(900, 3001), rng.choice(SPECIAL, 3001).astype(float)),
        "flags": (at("max"), integers(9, 3001) > 7, places(3001, 3001), integers(2, 3001) > 0),
        "skewed": (at("add"), whole(500, 9), skewed, whole(9001, 9)),
        "wide_rows": (at("add"), whole(53, 128), places(53, 1003), whole(1003, 128)),
        "large_rows": (at("add"), whole(4, 9001), places(4, 7), whole(7, 9001)),
        "halves": (at("max"), awkward(300, dtype=np.float16), places(300, 1003), whole(1003, dtype=np.float16)),
        "products": (at("multiply"), whole(90), places(90, 3001), rng.choice(np.float32([-1, 1]), 3001)),
        "ordered_strict": (at("add"), normal(40, 3), places(40, 3001), normal(3001, 3)),
        "combiner": (doubled, integers(9, 40), integers(40, 1003)),
        "last_wins": (at("set"), normal(300, 5), places(300, 1003), normal(1003, 5)),
        "last_wins_sparse": (at("set"), normal(90_001), places(40, 1003), normal(1003)),
        "last_wins_dynamic": (at("set"), normal(30), places(30, 3001), normal(3001)),
        "sums_dynamic": (at("add"), whole(30, 5), places(30, 3001), whole(3001, 5)),
        "columns": (lambda x, i, u: x.at[:, i].add(u), whole(7, 50), integers(50, 301), whole(7, 301)),
        "two_axes": (lambda x, i, u: x.at[i[0], i[1]].add(u), whole(9, 11), integers(13, 2, 20, 31), whole(20, 31)),
        "windows": (windows, whole(9, 4, 20), integers(7, 301, 2), whole(301, 3, 2, 5)),
        "batched": (jax.vmap(at("add")), whole(40, 11), places(11, 40, 9), whole(40, 9)),
        "own_rows": (lambda x, i, u: x.at[jnp.arange(301), i].add(u), normal(301, 9), integers(11, 301), normal(301)),
        "own_windows": (jax.vmap(lambda x, i, u: lax.dynamic_update_slice(x, u, (i, 0))), *cache),
        "wrapped_counter": (lambda x, u: x.at[lax.iota(np.uint8, 700)].add(u), whole(300), whole(700)),
        "batched_loop": (jax.vmap(visits), integers(9, 301, 7)),
        "gradient": (jax.grad(lambda x, i: (x[i] ** 2).sum()), whole(53, 37), integers(53, 3, 101)),
        "in_loop": (steps, whole(40_001), integers(900, 3, 700)),
    }


def lowered(name: str, function: Function, arguments: list[np.ndarray]) -> str:
    if name.endswith("dynamic"):
        text = with_dynamic_sizes(function, arguments)
    else:
        text = jax.jit(function).lower(*arguments).as_text()
    if not name.startswith("comparator"):
        return str(text)
    # `x < y` becomes `x - y < 0`.
    before, after = text.split("stablehlo.compare LT, ")
    operands, after = after.split(", SIGNED", 1)
    before, result = before.rsplit("\n", 1)
    difference = f"%difference = stablehlo.subtract {operands} : tensor<i32>"
    zero = "%zero = stablehlo.constant dense<0> : tensor<i32>"
    return f"{before}\n{difference}\n{zero}\n{result}stablehlo.compare LT, %difference, %zero, SIGNED{after}"


def check(folder: Path, name: str, function: Function, arguments: list[np.ndarray]) -> None:
    (folder / "program.mlir").write_text(lowered(name, function, arguments))
    np.savez(folder / "in.npz", *arguments)
    command = ["terrace", "run", "program.mlir", "--input", "in.npz", "--output", "out.npz", "--backend", "gpu-sim"]
    subprocess.run(command + ["--strict-fp"] * name.endswith("strict"), cwd=folder, check=True)
    with np.load(folder / "out.npz") as results:
        for got, want in zip(results.values(), jax.tree.leaves(jax.jit(function)(*arguments)), strict=True):
            np.testing.assert_array_equal(got, want, strict=True)
            np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(want[want == 0]))


def main(kind: str, *picked: str) -> str | int:
    cases = {"sorts": sorts, "scatters": scatters}[kind]()
    return check_each(cases, picked, lambda folder, name, case: check(folder, name, case[0], list(case[1:])))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
