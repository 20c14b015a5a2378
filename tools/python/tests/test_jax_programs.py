"""What the installed JAX prints, against what XLA computes from it."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import terrace
from jax import lax
from jax.scipy import special
from numpy.testing import assert_allclose, assert_array_equal
from terrace.jax import jit

X = np.linspace(0.05, 0.95, 7, dtype=np.float32)


def drawn(sample):
    return lambda x: sample(jax.random.key(0), x)


FUNCTIONS = {
    "exp2": jnp.exp2,
    "log2": jnp.log2,
    "arcsin": jnp.arcsin,
    "sinh": jnp.sinh,
    "gammaln": special.gammaln,
    "digamma": special.digamma,
    "erfinv": special.erfinv,
    "erfc": special.erfc,
    "i0e": special.i0e,
    "gammainc": lambda x: special.gammainc(3 * x, x),
    "gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "cumsum": jnp.cumsum,
    "sort": lambda x: jnp.sort(jnp.sin(9 * x)),
    "normal": drawn(lambda key, x: jax.random.normal(key, x.shape)),
    "gamma": drawn(jax.random.gamma),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_with_static_and_with_symbolic_shapes(name):
    function = jax.jit(FUNCTIONS[name])
    symbolic = jax.export.export(function)(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), X.dtype))
    for compiled in jit(function), terrace.compile(symbolic.mlir_module()):
        assert_allclose(compiled(X), function(X), rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["sinh", "cosh", "exp2", "log2"])
def test_elementary_functions_are_within_3_ulp(name):
    x = np.linspace(0.01, 88, 20_001, dtype=np.float32)
    program = f"""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
      %y = "{"chlo" if name.endswith("h") else "stablehlo"}.{name}"(%x) : (tensor<?xf32>) -> tensor<?xf32>
      return %y : tensor<?xf32>
    }}"""
    exact = getattr(np, name)(x.astype(np.float64))
    assert np.all(np.abs(terrace.compile(program)(x) - exact) <= 3 * np.spacing(np.abs(exact).astype(np.float32)))


def test_unused_work_is_not_refused():
    def first(x):
        return lax.fori_loop(0, 2, lambda _, pair: (pair[0] + 1, jnp.linalg.eigh(pair[0])[1]), (x, x))[0]

    matrix = np.eye(2, dtype=np.float32)
    text = jax.jit(first, keep_unused=True).lower(matrix).as_text()
    assert "syevd" in text
    assert_array_equal(terrace.compile(text)(matrix), matrix + 2)
    assert_array_equal(jit(lambda x: (jnp.fft.fft(x), x + 1)[1])(X), X + 1)


@pytest.mark.parametrize(("algorithm", "factors"), [("BF16_BF16_F32", jnp.bfloat16), ("BF16_BF16_F32_X6", np.float32)])
def test_a_products_algorithm(algorithm, factors):
    rounded = X.astype(factors).astype(np.float64)
    assert_allclose(jit(lambda x: lax.dot(x, x, precision=algorithm))(X), rounded @ rounded, rtol=1e-6)


@pytest.mark.parametrize("scatter", [lax.scatter, lax.scatter_add, lax.scatter_max])
def test_windows_that_stick_out_of_a_scatter(scatter):
    starts = np.int32(list(itertools.product([-1, 0, 2, 3], [-2, 1, 4])))
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))

    def put(x, starts):
        return scatter(x, starts, jnp.ones((len(starts), 2, 3)), numbers, mode="drop")

    x = np.zeros((4, 5), np.float32)
    assert_array_equal(jit(put)(x, starts), jax.jit(put)(x, starts))


@pytest.mark.parametrize(
    ("shapes", "contracting", "batch", "ragged", "group", "sizes"),
    [
        ([(5, 3), (2, 3, 4)], ([1], [1]), ([], []), 0, [0], [1, 3]),
        ([(5, 2, 3), (2, 2, 3, 4)], ([2], [2]), ([1], [1]), 0, [0], [[1, 3], [5, 0]]),
        ([(3, 2, 5), (2, 5, 4)], ([2], [1]), ([1], [0]), 2, [], [[1, 2, 2], [0, 4, 0]]),
        ([(5, 2, 3), (5, 3, 4)], ([2], [1]), ([0], [0]), 0, [], [2, 3]),
    ],
)
def test_a_ragged_product_as_printed_for_an_accelerator(shapes, contracting, batch, ragged, group, sizes):
    numbers = lax.RaggedDotDimensionNumbers((contracting, batch), [ragged], group)
    product = jax.jit(lambda x, y, sizes: lax.ragged_dot_general(x, y, sizes, numbers))
    arguments = [*(np.arange(np.prod(shape), dtype=np.float32).reshape(shape) for shape in shapes), np.int32(sizes)]
    text = product.trace(*arguments).lower(lowering_platforms=("tpu",)).as_text()
    assert "chlo.ragged_dot" in text
    assert_array_equal(terrace.compile(text)(*arguments), product(*arguments))


def test_a_ragged_product_as_exported_for_an_accelerator():
    arguments = np.ones((5, 3), np.float32), np.arange(24, dtype=np.float32).reshape(2, 3, 4), np.int32([2, 3])
    exported = jax.export.export(jax.jit(lax.ragged_dot), platforms=["tpu"])(*arguments)
    assert_array_equal(terrace.compile(exported.mlir_module())(*arguments), lax.ragged_dot(*arguments))


def test_a_running_total_as_printed_for_an_accelerator():
    total = jax.jit(lambda x: jnp.cumsum(x, 1))
    x = np.arange(12, dtype=np.float32).reshape(3, 4)
    text = total.trace(x).lower(lowering_platforms=("cuda",)).as_text()
    for program in text, jax.export.export(total, platforms=["cuda"])(x).mlir_module():
        assert_array_equal(terrace.compile(program)(x), x.cumsum(1))


def last_finite(total, x):
    return jnp.where(jnp.isnan(x), total, x)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_running_total_with_a_compound_reducer(reverse):
    x = np.sin(np.arange(300, dtype=np.float32))
    assert_allclose(jit(lambda x: lax.cumlogsumexp(x, reverse=reverse))(x), lax.cumlogsumexp(x, reverse=reverse), 1e-5)
    # This reducer is associative, but its sides cannot be exchanged.
    gaps = np.where(x > 0.2, np.nan, x)
    padding = [(0, 299) if reverse else (299, 0)]
    filled = jit(lambda x: lax.reduce_window(x, np.float32(np.nan), last_finite, (300,), (1,), padding))(gaps)
    windows = [gaps[i:] if reverse else gaps[: i + 1] for i in range(300)]
    assert_array_equal(filled, [np.append(np.nan, window[~np.isnan(window)])[-1] for window in windows])


STEPS = {
    "swap": lambda a, i: a.at[i].set(a[i // 2]).at[i // 2].set(a[i]),
    "where": lambda a, i: jnp.where(a[i] > 0.5, a.at[i].set(jnp.sin(a[i // 2])), a),
    "cond": lambda a, i: lax.cond(a[i] > 0.5, lambda: a.at[i // 2].add(jnp.sin(a[i])), lambda: a),
    "window": lambda a, i: lax.dynamic_update_slice(a, jnp.sin(lax.dynamic_slice(a, (i // 2,), (3,))), (i,)),
    "inner loop": lambda a, i: lax.fori_loop(1, 9, lambda j, b: b.at[i // j].set(jnp.sin(b[i // (j + 1)])), a),
    "descent": lambda a, i: a - 0.1 * jax.grad(lambda w: jnp.sin(w[i] * w[i // 2]))(a),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_batched_loop_of_small_updates_and_its_gradients(name):
    def loss(x, at):
        last = jax.vmap(lambda a, at: lax.scan(lambda a, i: (STEPS[name](a, i), None), a, at)[0])(x, at)
        return (last * x).sum()

    random = np.random.default_rng(0)
    x, at = random.random((2, 200), np.float32), random.integers(0, 200, (2, 150), np.int32)
    value, gradient = jax.value_and_grad(loss)(x, at)
    own = terrace.compile(jax.jit(loss).lower(x, at).as_text(), grad=[0])
    for found in jit(jax.value_and_grad(loss))(x, at), own(x, at):
        assert_allclose(found[0], value, rtol=1e-5)
        assert_allclose(found[1], gradient, rtol=1e-4, atol=1e-5)
