"""The portable artifacts that the installed JAX writes, against what XLA computes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import terrace
from jax import lax
from jax.extend.mlir import ir
from jax.interpreters import mlir
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxlib.mlir.dialects import stablehlo
from numpy.testing import assert_allclose, assert_array_equal

X = np.linspace(-2, 3, 24, dtype=np.float32).reshape(4, 6)
ROWS = np.array([3, 0, 3])


def convolution(x):
    kernel = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    layouts = ("NWC", "WOI", "CNW")
    return lax.conv_general_dilated(x.reshape(2, 6, 2), kernel, [2], [(1, 2)], [1], [2], layouts)


FUNCTIONS = {
    "elementwise": lambda x: jnp.where(x > 0, jnp.exp2(x), jnp.tanh(x)) + jnp.log2(x * x),
    "product": lambda x: jnp.einsum("bij,bkj->bik", x.reshape(2, 2, 6), x.reshape(2, 2, 6), precision="highest"),
    "convolution": convolution,
    "gather": lambda x: x[ROWS, 1:4],
    "scatter": lambda x: jnp.asarray(x).at[ROWS].add(1),
    "layout": lambda x: lax.pad(x.T[::-1, 1::2], 7.0, [(1, -1, 1), (0, 2, 0)]),
    "window": lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 3), (1, 2), "SAME"),
    "window_gradient": jax.grad(lambda x: lax.reduce_window(x, -np.inf, lax.max, (2, 2), (2, 2), "VALID").sum()),
    "sort": lambda x: jnp.argsort(jnp.sin(9 * x), axis=0),
    "top_k": lambda x: lax.top_k(jnp.sin(9 * x), 2)[1],
    "scan": lambda x: lax.scan(lambda total, row: (total * 0.5 + row, total), x[0], x)[1],
    "switch": lambda x: lax.switch(jnp.argmin(x[0]) + 1, [jnp.sin, jnp.cos, jnp.negative], x),
    "cholesky": lambda x: jnp.linalg.cholesky(x @ x.T + jnp.eye(4)),
    "random": lambda x: jax.random.uniform(jax.random.key(1), x.shape) + x,
}


def exported(function, *arguments):
    return jax.export.export(jax.jit(function))(*arguments)


def serialized(text, version=None):
    with mlir.make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), version or stablehlo.get_current_version())


@pytest.mark.parametrize("name", FUNCTIONS)
def test_an_export(name):
    function = FUNCTIONS[name]
    assert_allclose(terrace.compile(exported(function, X).mlir_module_serialized)(X), function(X), rtol=2e-5, atol=1e-6)


@pytest.mark.parametrize("version", ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "1.0.0", "1.6.0", None])
def test_each_version_of_the_bytecode_and_of_the_ops(version):
    def function(x):
        return sum(FUNCTIONS[name](x).sum() for name in ("product", "convolution", "gather", "scatter", "scan"))

    artifact = serialized(jax.jit(function).lower(X).as_text(), version)
    assert_allclose(terrace.compile(artifact)(X), function(X), rtol=2e-5)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int32, np.float16, np.float32])
@pytest.mark.parametrize("size", [1, 2, 8, 9, 300])
def test_constants_that_vary_and_that_do_not(dtype, size):
    constants = [(np.arange(size) * 37 % 5).astype(dtype), np.zeros(size, dtype), np.full(size, 3).astype(dtype)]
    artifact = exported(lambda: constants).mlir_module_serialized
    assert_array_equal(terrace.compile(artifact)(), constants)


def test_symbolic_shapes():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 6"), X.dtype)
    compiled = terrace.compile(exported(lambda x: jnp.concatenate([x, 2 * x]).mean(0), shape).mlir_module_serialized)
    for x in X, X[:1]:
        assert_allclose(compiled(x), 1.5 * x.mean(0), rtol=1e-6)


def test_shardings_on_one_device():
    mesh, rows = Mesh(np.array(jax.devices("cpu")[:1]), ("rows",)), PartitionSpec("rows")

    def function(x):
        x = lax.with_sharding_constraint(x + 1, NamedSharding(mesh, rows))
        return jax.shard_map(lambda x: lax.psum(x, "rows") * x, mesh=mesh, in_specs=rows, out_specs=rows)(x)

    assert_allclose(terrace.compile(exported(function, X).mlir_module_serialized)(X), (X + 1) ** 2)


def test_an_error_names_the_line_in_python():
    def function(x):
        return jax.ffi.ffi_call("mine", x, has_side_effect=True)(x)

    checks = [jax.export.DisabledSafetyCheck.custom_call("mine")]
    artifact = jax.export.export(jax.jit(function), disabled_checks=checks)(X).mlir_module_serialized
    line = function.__code__.co_firstlineno + 1
    with pytest.raises(terrace.CompileError, match=rf"(?s)`mine` is not supported.*test_artifacts.py:{line}:"):
        terrace.compile(artifact)


def test_an_unsupported_type_is_named_first_and_once():
    def function(x):
        x = x.astype(jnp.float8_e4m3fn)
        for _ in range(50):
            x = x * x + 1
        return x.astype(np.float32)

    export = exported(function, X)
    for program in export.mlir_module_serialized, export.mlir_module():
        with pytest.raises(terrace.CompileError) as refusal:
            terrace.compile(program)
        lines = str(refusal.value).splitlines()
        assert lines[0].endswith("unsupported element type `f8E4M3FN`")
        assert len(lines) < 10
        assert "test_artifacts.py" in str(refusal.value)
