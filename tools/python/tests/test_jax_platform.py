"""JAX's platform `terrace`, beside XLA's CPU in the same process."""

import concurrent.futures
import gc
import os
import subprocess
import sys
import textwrap
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import io_callback
from jax.extend.backend import get_compile_options
from jax.scipy import special
from numpy.testing import assert_allclose, assert_array_equal

(TERRACE,), (CPU,) = jax.devices("terrace"), jax.devices("cpu")


@pytest.fixture(autouse=True)
def on_terrace():
    with jax.default_device(TERRACE):
        yield


def run(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("JAX_")}
    command = [sys.executable, "-c", "import jax, jax.numpy as jnp, numpy as np\n" + textwrap.dedent(script)]
    finished = subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=300)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout.split()


def aligned(count):
    room = np.zeros(4 * count + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][: 4 * count].view(np.float32)


@pytest.mark.parametrize(
    "platforms, default", [("", "cpu"), ("cpu", "cpu"), ("cpu,terrace", "cpu"), ("terrace", "terrace")]
)
def test_the_default_platform(platforms, default):
    script = """
        import terrace.jax
        print((jnp.arange(3) + 1).device.platform, terrace.jax.jit(jnp.sum)(jnp.arange(3)).device.platform)
        jax.debug.print("{}", 7)
    """
    assert run(script, JAX_PLATFORMS=platforms) == [default, "terrace", "7"]


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "bfloat16", "float16", "float32", "complex64"])
def test_arrays_in_any_layout(dtype):
    whole = np.arange(120).reshape(2, 3, 4, 5).astype(dtype)
    views = [
        whole,
        whole.T,
        whole[:, ::-1, 1:3],
        whole[..., ::2],
        whole[:0],
        whole[1, 1, 1, 1, ...],
        whole[:, :1, :, :1],
    ]
    for view in [*views, np.broadcast_to(whole[0, 0, :, :1], (3, 4, 2))]:
        array = jax.device_put(view)
        assert array.device == TERRACE and array.dtype == dtype
        assert_array_equal(array, view)
        assert_array_equal(jax.device_put(array, CPU), view)
        assert_array_equal(jnp.flip(array), np.flip(view))


def test_a_boolean_is_true_unless_it_is_zero():
    assert jnp.sum(np.array([0, 1, 2, 255], np.uint8).view(bool)) == 3


def test_memory_is_shared_with_numpy_as_by_xla():
    host = aligned(10_000)
    array = jax.device_put(host)
    assert array.unsafe_buffer_pointer() == host.ctypes.data
    result = array + 1
    assert np.asarray(result).ctypes.data == np.from_dlpack(result).ctypes.data == result.unsafe_buffer_pointer()

    copied = jax.device_put(host[4:])
    host[:] = 5
    assert copied.max() == 0


def test_shared_memory_is_given_back():
    host = aligned(10_000)
    alive, array = weakref.ref(host.base), jax.device_put(host)
    del host
    assert alive() is not None
    del array
    jnp.zeros(1).block_until_ready()
    gc.collect()
    assert alive() is None


def test_a_view_outlives_its_array():
    array = jnp.full(100_000, 3.0)
    view = np.asarray(array)
    array.delete()
    assert jnp.full(100_000, 4.0)[0] == 4 and view.sum() == 300_000
    with pytest.raises(RuntimeError, match="deleted"):
        array + 1


def test_donation():
    put = jax.jit(lambda array, index: array.at[index].set(1.0), donate_argnums=0)
    old = jnp.zeros(10_000)
    address = old.unsafe_buffer_pointer()
    new = put(old, 3)
    assert old.is_deleted() and new.unsafe_buffer_pointer() == address and new.sum() == 1


def test_donation_never_writes_to_memory_that_another_holds():
    put = jax.jit(lambda array: array.at[0].set(1.0), donate_argnums=0)
    host, viewed = aligned(10_000), jnp.zeros(10_000)
    view = np.asarray(viewed)
    assert put(jax.device_put(host))[0] == put(viewed)[0] == 1
    assert host[0] == view[0] == 0

    twice = jnp.zeros(10_000)
    updated, doubled = jax.jit(lambda x, y: (x.at[0].set(1.0), 2 * y), donate_argnums=0)(twice, twice)
    assert (updated[0], doubled[0]) == (1, 0)


def test_callbacks_run_in_order_and_only_where_they_are_reached():
    seen = []

    def step(total, x):
        lax.cond(x % 2 == 1, lambda: jax.debug.callback(lambda x: seen.append(int(x)), x, ordered=True), lambda: None)
        root = jax.pure_callback(np.sqrt, jax.ShapeDtypeStruct((), np.float32), jnp.float32(x * x))
        return total + root + io_callback(lambda: np.float32(len(seen)), root, ordered=True), None

    function = jax.jit(lambda: lax.scan(step, jnp.float32(0), jnp.arange(4))[0])
    assert [function(), function()] == [6 + 4, 6 + 12] and seen == [1, 3, 1, 3]


def test_programs_that_share_their_code_keep_their_own_callbacks():
    def adding(amount):
        return jax.jit(lambda x: jax.pure_callback(lambda x: np.asarray(x) + amount, x, x))

    functions = [adding(np.float32(amount)) for amount in (1, 2)]
    assert [function(1.0) for function in functions * 2] == [2, 3, 2, 3]


def test_an_error_in_a_callback_names_the_users_line():
    def fail(x):
        raise ValueError("it is negative")

    checked = jax.jit(lambda x: lax.cond(x < 0, lambda: jax.pure_callback(fail, x, x), lambda: x))
    assert checked(1.0) == 1
    # JAX raises another class from its fast path.
    with pytest.raises(
        (jax.errors.JaxRuntimeError, ValueError), match=r"(?s)ValueError: it is negative.*test_jax_platform\.py"
    ):
        checked(-1.0)


def test_what_is_not_supported_is_refused():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"(?s)`mine` is not supported.*test_jax_platform\.py"):
        jax.jit(lambda x: jax.ffi.ffi_call("mine", x)(x))(1.0)
    with pytest.raises(jax.errors.JaxRuntimeError, match="f8E4M3FN"):
        jax.device_put(np.ones(2, jnp.float8_e4m3fn))


@pytest.mark.parametrize("replicas, partitions", [(2, 1), (1, 3)])
def test_a_program_over_several_devices_is_refused(replicas, partitions):
    module, options = jax.jit(jnp.sin).lower(1.0).as_text(), get_compile_options(replicas, partitions)
    with pytest.raises(jax.errors.JaxRuntimeError, match=f"one device, .* spread over {replicas * partitions}"):
        TERRACE.client.compile_and_load(module, [TERRACE], options)


def test_debug_nans():
    with jax.debug_nans(True), pytest.raises(FloatingPointError):
        jax.jit(jnp.log)(-1.0)


def test_a_mesh_of_the_one_device():
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array([TERRACE]), "x"), jax.P("x"))
    total = jax.shard_map(lambda x: lax.psum(x.sum(), "x"), mesh=sharding.mesh, in_specs=jax.P("x"), out_specs=jax.P())
    assert jax.jit(total)(jax.device_put(np.arange(4.0), sharding)) == 6
    assert jax.pmap(lambda x: lax.psum(x, "i"), "i", devices=[TERRACE])(np.ones((1, 2))).tolist() == [[1, 1]]


def test_other_kinds_of_memory():
    pinned = jax.sharding.make_single_device_sharding(TERRACE, memory_kind="pinned_host")
    result = jax.jit(lambda x: x + 1, out_shardings=pinned)(jnp.ones(2))
    assert result.sharding.memory_kind == "pinned_host" and result.tolist() == [2, 2]


def test_threads():
    function = jax.jit(lambda x: (x @ x).sum())

    def call(n):
        return float(function(jax.device_put(np.full((100, 100), n, np.float32), TERRACE)))

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, [1, 2, 3, 4] * 20)) == [1e6, 4e6, 9e6, 16e6] * 20


def test_ctrl_c_stops_an_endless_loop():
    script = """
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        count = jax.jit(lambda end: jax.lax.while_loop(lambda n: n != end, lambda n: (n + 1) % 1000, 0))
        count(1)
        for _ in range(2):
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                count(-1).block_until_ready()
            except KeyboardInterrupt:
                print(count(5))
    """
    assert run(script, JAX_PLATFORMS="terrace") == ["5", "5"]


def test_the_persistent_cache(tmp_path):
    script = """
        hits = []
        jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
        print(jax.jit(lambda x: jnp.sin(x).sum())(np.zeros(3, "f4")), sum(hits))
    """
    cache = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    assert [run(script, JAX_PLATFORMS="terrace", **cache) for _ in range(2)] == [["0.0", "0"], ["0.0", "1"]]


def test_compiling_ahead_of_time():
    compiled = jax.jit(lambda x: x * 2).lower(jnp.ones(5)).compile()
    assert compiled(jnp.ones(5)).sum() == 10
    assert compiled.memory_analysis().output_size_in_bytes == 20 and "multiply" in compiled.as_text()


def test_an_export_may_hold_primitives_that_are_taken_whole():
    draw = jax.jit(lambda key: special.gammaln(jax.random.uniform(key, (3,))))
    exported = jax.export.export(draw, platforms=["terrace"])(jax.random.key(0))
    assert_array_equal(exported.call(jax.random.key(1)), draw(jax.random.key(1)))


def test_a_branch_for_the_cpu_serves_if_there_is_no_other():
    assert jax.jit(lambda: lax.platform_dependent(cpu=lambda: 1, tpu=lambda: 2))() == 1
    assert jax.jit(lambda: lax.platform_dependent(cpu=lambda: 1, default=lambda: 3))() == 3


WHOLE_PRIMITIVES = {
    "bits": lambda x: jax.random.bits(jax.random.fold_in(jax.random.key(3), 4), (2, 5)),
    "keys": lambda x: jax.random.key_data(jax.vmap(jax.random.split)(jax.random.split(jax.random.key(3)))),
    "gammaln": special.gammaln,
    "digamma": special.digamma,
    "polygamma": lambda x: special.polygamma(2, x),
    "zeta": lambda x: special.zeta(2.5, x),
    "gammainc": lambda x: special.gammainc(2.0, x) + 2 * special.gammaincc(x, x),
    "betainc": lambda x: special.betainc(2.0, x, x / 10),
    "bessel": lambda x: special.i0e(x) + special.i1e(x),
    "cumlogsumexp": lambda x: lax.cumlogsumexp(x, axis=1, reverse=True) + lax.cumlogsumexp(x),
}


@pytest.mark.parametrize("name", WHOLE_PRIMITIVES)
def test_primitives_that_are_taken_whole(name):
    function, x = jax.jit(WHOLE_PRIMITIVES[name], keep_unused=True), np.linspace(0.3, 7, 12, dtype="f4").reshape(3, 4)
    found, expected = (np.asarray(function(jax.device_put(x, device))) for device in (TERRACE, CPU))
    assert_allclose(found, expected, rtol=2e-5 if found.dtype.kind == "f" else 0)


def test_the_gpu_as_the_device():
    script = """
        import terrace.jax
        x = jnp.asarray(np.arange(600.0).reshape(20, 30).T)
        kept = x + 1
        update = jax.jit(lambda x: x.at[1, 2].add(5), donate_argnums=0)
        y = update(update(kept.copy())).block_until_ready()
        z = update(x)
        print(y[1, 2], kept[1, 2], z[1, 2], x.is_deleted(), (np.asarray(kept) == np.from_dlpack(kept)).all())
        print(jnp.zeros((0, 3)).sum(), (kept > 599).sum(), jax.device_put(kept, jax.devices("cpu")[0]).max())
        print(terrace.jax.jit(jnp.max)(kept), terrace.jax.jit(jnp.max, backend="cranelift")(kept) + 1)
        jax.jit(lambda x: jax.debug.print("{}", x[0, 1], ordered=True))(kept)
        try:
            kept.unsafe_buffer_pointer()
        except jax.errors.JaxRuntimeError as error:
            print("GPU" in str(error))
    """
    printed = run(script, JAX_PLATFORMS="terrace", TERRACE_JAX_BACKEND="gpu-sim")
    assert " ".join(printed) == "72.0 62.0 66.0 True True 0.0 1 600.0 600.0 601.0 31.0 True"


@pytest.mark.parametrize("setting", ["gpu", "cuda:first"])
def test_a_backend_that_does_not_exist(setting):
    script = """
        try:
            jnp.ones(1)
        except RuntimeError as error:
            print(error)
    """
    printed = run(script, JAX_PLATFORMS="terrace", TERRACE_JAX_BACKEND=setting)
    assert f"TERRACE_JAX_BACKEND cannot be {setting!r}" in " ".join(printed)
