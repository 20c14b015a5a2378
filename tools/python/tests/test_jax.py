import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import terrace
from models import kalman_arguments, kalman_log_likelihood
from terrace.jax import jit


def assert_same(found, expected, rtol=1e-6):
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for result, wanted in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert isinstance(result, jax.Array) and jax.typeof(result) == jax.typeof(wanted)
        np.testing.assert_allclose(result, wanted, rtol=rtol)


def test_a_kalman_filter_and_its_gradient():
    with jax.enable_x64():
        function = jax.value_and_grad(kalman_log_likelihood)
        arguments = kalman_arguments(states=4, observed=2, steps=50)
        assert_same(jit(function)(*arguments), jax.jit(function)(*arguments), rtol=1e-9)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Layer:
    weights: jax.Array
    name: str = dataclasses.field(metadata={"static": True})


def test_pytrees_keywords_and_unused_arguments():
    def function(layer, unused, *, extra):
        return {layer.name: (layer.weights * extra["scale"], None), "same": layer, "constant": 3}

    arguments, extra = (Layer(jnp.arange(3.0), "first"), np.zeros(2)), {"scale": 2}
    assert_same(jit(function)(*arguments, extra=extra), jax.jit(function)(*arguments, extra=extra))


@pytest.mark.parametrize("x", [1, 2.5, True, np.float64(2), np.arange(3), np.ones((2, 3)).T, jnp.ones(2, jnp.float16)])
def test_types_are_promoted_as_by_jax(x):
    assert_same(jit(lambda x: x * 2)(x), jax.jit(lambda x: x * 2)(x))


def test_static_arguments_and_the_cache():
    traced = []

    @functools.partial(jit, static_argnames="power")
    def function(x, power=2):
        traced.append((x.shape, power))
        return x**power

    calls = [function(jnp.full(2, 3.0), 3), function(jnp.full(2, 2.0), 3), function(np.full(1, 2, "f4"), power=4)]
    assert [result.tolist() for result in calls] == [[27, 27], [8, 8], [16]]
    assert traced == [((2,), 3), ((1,), 4)]
    with pytest.raises(ValueError, match="hashable"):
        function(1.0, [])
    with pytest.raises(TypeError):
        function("text")


def test_settings_are_part_of_the_signature():
    function = jit(lambda: jnp.ones(1))
    with jax.enable_x64():
        assert function().dtype == "float64"
    assert function().dtype == "float32"


def test_constants_and_methods():
    class Model:
        table = jnp.arange(2000.0)

        @jit(static_argnums=0)
        def look_up(self, index):
            return self.table[index]

    assert Model().look_up(1234) == 1234


def test_random_keys():
    def function(key):
        key, other = jax.random.split(key)
        return key, jax.random.uniform(other, (3,))

    (key, numbers), (wanted_key, wanted) = (wrap(function)(jax.random.key(1)) for wrap in (jit, jax.jit))
    assert key == wanted_key
    assert_same(numbers, wanted)


def test_under_a_transformation_it_is_traced():
    assert jax.grad(jit(lambda x: x**3))(2.0) == 12
    assert jax.grad(lambda x: jit(lambda y: x * y)(3.0))(2.0) == 3
    assert jit(lambda x: jit(jnp.square)(x) + 1)(3.0) == 10


def test_options():
    result = jit(jnp.square, backend="interp", as_numpy=True)(np.float32(3))
    assert type(result) is np.ndarray and result == 9
    with pytest.raises(TypeError, match="no option"):
        jit(jnp.square, backends="interp")


def test_remarks_name_the_python_source():
    def mirror(x, steps):
        return jax.lax.fori_loop(0, steps, lambda _, y: y + y[::-1], x)

    remarks = []
    jit(mirror, remarks=remarks.append)(np.ones(100_000, "f4"), 2)
    assert any("is copied at each step of a loop" in remark and "test_jax.py" in remark for remark in remarks), remarks


def test_what_is_not_supported_is_refused_at_its_line():
    with pytest.raises(terrace.CompileError, match="`mine` is not supported") as refusal:
        jit(lambda x: jax.ffi.ffi_call("mine", x)(x))(1.0)
    assert refusal.value.file == __file__


def test_results_mix_with_arrays_of_the_default_platform():
    on_the_cpu = jax.device_put(np.ones(3, "f4"), jax.devices("cpu")[0])
    result = jit(jnp.negative)(on_the_cpu)
    assert result.device.platform == "terrace" and (result + on_the_cpu).tolist() == [0, 0, 0]


def test_a_result_can_be_donated():
    put = jit(lambda array, index: array.at[index].set(1.0), donate_argnums=0)
    first = put(jnp.zeros(10_000), 0)
    address = first.unsafe_buffer_pointer()
    second = put(first, 1)
    assert first.is_deleted() and second.unsafe_buffer_pointer() == address and second.sum() == 2


def test_any_setting_is_part_of_the_signature():
    with jax.numpy_rank_promotion("allow"):
        function = jit(lambda x: x + x[0])
        function(np.ones((2, 2)))
    with jax.numpy_rank_promotion("raise"), pytest.raises(ValueError, match="rank_promotion"):
        function(np.ones((2, 2)))


def test_a_captured_ref():
    total = jax.new_ref(jnp.zeros(2))

    def add(x):
        total[...] += x

    jit(add)(1.0)
    assert total[...].tolist() == [1, 1]
