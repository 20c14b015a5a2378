import copy
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import terrace

SCALE = """
func.func @main(%a: tensor<f64>, %x: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %m = graph.dim %x, 0 : tensor<?x?xf64>
  %n = graph.dim %x, 1 : tensor<?x?xf64>
  %all = graph.broadcast %a to [%m, %n] dims [] : tensor<f64> -> tensor<?x?xf64>
  %y = graph.mul %all, %x : tensor<?x?xf64>
  return %y : tensor<?x?xf64>
}
"""

# It counts until it reaches its argument, which for a negative one takes centuries.
COUNT = """
func.func @main(%end: i64) -> i64 {
  %zero = graph.constant 0 : i64
  %one = graph.constant 1 : i64
  %last = scan.scan %t state(%i = %zero : i64) {
    %next = graph.add %i, %one : i64
    %done = graph.compare eq, %next, %end : i64
    scan.next %next : i64 until %done
  }
  return %last : i64
}
"""

HOST = """
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = host.call "filter"(%x) : (tensor<?xf32>) -> tensor<?xf32>
  %z = graph.neg %y : tensor<?xf32>
  return %z : tensor<?xf32>
}
"""

MATRIX = np.arange(12.0).reshape(3, 4)


def identity(ty):
    return terrace.compile(f"func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}")


@pytest.fixture(scope="module")
def scale():
    return terrace.compile(SCALE)


@pytest.mark.parametrize("backend", ["cranelift", "interp", "gpu-sim", "llvm"])
def test_backends(backend):
    if backend in terrace.backends():
        np.testing.assert_array_equal(terrace.compile(SCALE, backend=backend)(2, MATRIX), 2 * MATRIX)
    else:
        with pytest.raises(terrace.CompileError, match="feature"):
            terrace.compile(SCALE, backend=backend)


def test_programs_come_as_text_bytes_or_paths(tmp_path):
    path = tmp_path / "scale.mlir"
    path.write_text(SCALE)
    for program in [SCALE.encode(), path, str(path)]:
        np.testing.assert_array_equal(terrace.compile(program)(3, MATRIX), 3 * MATRIX)
    with pytest.raises(FileNotFoundError):
        terrace.compile(tmp_path / "absent.mlir")
    with pytest.raises(TypeError, match="text, bytes or a path"):
        terrace.compile(7)


def test_signature_and_names(scale):
    assert [(it.name, it.dtype, it.shape) for it in scale.arguments] == [("a", "f8", ()), ("x", "f8", (None, None))]
    assert scale.results[0].shape == (None, None)
    np.testing.assert_array_equal(scale(x=MATRIX, a=2), scale.run(2, x=MATRIX)[0])


def test_gradients_and_entries():
    text = "func.func @cube(%x: f64) -> f64 { %0 = graph.mul %x, %x : f64 %1 = graph.mul %0, %x : f64 return %1 : f64 }"
    assert terrace.compile(text, entry="cube", grad=[0])(2.0) == (8, 12)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "x",
    [
        MATRIX.T,
        MATRIX[::-1, ::2],
        np.broadcast_to(MATRIX[0], (2, 4)),
        MATRIX.astype(">f8"),
        unaligned(MATRIX),
        np.frombuffer(MATRIX.tobytes()).reshape(3, 4),
        MATRIX[:0],
        unaligned(MATRIX)[:, :0],
        [[1, 2.5]],
        memoryview(MATRIX),
    ],
)
def test_every_layout(scale, x):
    np.testing.assert_array_equal(scale(np.float64(2), x), 2 * np.asarray(x), strict=True)


@pytest.mark.parametrize(
    "element, dtype",
    [
        ("i1", bool),
        ("i8", "i1"),
        ("ui16", "u2"),
        ("i32", "i4"),
        ("ui64", "u8"),
        ("i64", np.longlong),
        ("f16", "f2"),
        ("bf16", ml_dtypes.bfloat16),
        ("f32", "f4"),
    ],
)
def test_element_types(element, dtype):
    x = np.array([0, 1, 100]).astype(dtype)
    np.testing.assert_array_equal(identity(f"tensor<3x{element}>")(x), x, strict=True)


def test_any_byte_but_zero_is_true():
    assert identity("tensor<3xi1>")(np.array([0, 1, 2], np.uint8).view(bool)).view(np.uint8).tolist() == [0, 1, 1]


def test_contiguous_arguments_are_not_copied():
    # A host function changes the argument after the call has begun, which a copy would not show.
    text = """func.func @main(%x: tensor<?xf64>) -> f64 {
      %i = host.call "overwrite"() : () -> tensor<i64>
      %n = graph.extract %i[] : tensor<i64>
      %at = graph.convert %n : i64 to index
      %y = graph.extract %x[%at] : tensor<?xf64>
      return %y : f64
    }"""
    x = np.zeros(100)
    assert terrace.compile(text, host_functions={"overwrite": lambda: x.fill(5) or 7})(x) == 5


def test_results_are_the_callers_own(scale):
    first, second = scale(1, MATRIX), scale(2, MATRIX)
    first += 1
    np.testing.assert_array_equal([first, second], [MATRIX + 1, 2 * MATRIX])
    assert not np.shares_memory(identity("tensor<3x4xf64>")(MATRIX), MATRIX)


def test_calls_leak_nothing(scale):
    def call():
        for _ in range(2000):
            scale(1.0, MATRIX.T)

    call()
    references = sys.getrefcount(MATRIX), sys.getrefcount(MATRIX.dtype)
    tracemalloc.start()
    call()
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 10_000
    assert (sys.getrefcount(MATRIX), sys.getrefcount(MATRIX.dtype)) == references


@pytest.mark.parametrize(
    "args, kwargs, message",
    [
        ((1,), {}, "takes 2 arguments"),
        ((1, MATRIX, 1), {}, "takes 2 arguments"),
        ((1, MATRIX.astype("f4")), {}, r"argument 1 \(`x`\) must be an array of float64, but was given one of float32"),
        ((1, MATRIX[0]), {}, "must be tensor<.x.xf64>, but was given tensor<4xf64>"),
        ((1, "text"), {}, "given str"),
        ((None, MATRIX), {}, "given NoneType"),
        ((1, [[1], [1, 2]]), {}, "cannot be an array"),
        ((1, np.ma.masked_less(MATRIX, 2)), {}, "masked"),
        ((1,), {"y": MATRIX}, "no argument `y`"),
        ((1, MATRIX), {"a": 1}, "given twice"),
        ((), {"a": 1}, "is missing"),
    ],
)
def test_bad_arguments(scale, args, kwargs, message):
    with pytest.raises(terrace.InputError, match=message) as caught:
        scale(*args, **kwargs)
    assert isinstance(caught.value, TypeError) and isinstance(caught.value, ValueError)


@pytest.mark.parametrize("number", [1.5, 128, -129])
def test_a_number_that_does_not_fit_is_refused(number):
    with pytest.raises(terrace.InputError):
        identity("i8")(number)


def test_bad_options():
    with pytest.raises(TypeError, match="no option 'thread'"):
        terrace.compile(SCALE, thread=2)
    with pytest.raises(ValueError, match="no backend 'gcc'"):
        terrace.compile(SCALE, backend="gcc")
    with pytest.raises(ValueError, match="at least one thread"):
        terrace.compile(SCALE, threads=0)


MIRROR = """
func.func @main(%x: tensor<?xf32>, %steps: index) -> tensor<?xf32> {
  %last = scan.for %i = 0 to %steps state(%y = %x : tensor<?xf32>) {
    %reversed = graph.reverse %y dims [0] : tensor<?xf32>
    %next = graph.add %y, %reversed : tensor<?xf32>
    scan.yield %next : tensor<?xf32>
  }
  return %last : tensor<?xf32>
}
"""


def test_remarks():
    terrace.compile(MIRROR)
    remarks = []
    mirror = terrace.compile(MIRROR, remarks=remarks.append)
    assert mirror([1, 2], 2).tolist() == [6, 6]
    (remark,) = remarks
    assert "is copied at each step of a loop" in remark and "<string>:3" in remark
    with pytest.raises(TypeError, match="must be a function"):
        terrace.compile(MIRROR, remarks=True)


def test_a_failing_listener_for_remarks_is_reported(monkeypatch):
    reported = []
    monkeypatch.setattr(sys, "unraisablehook", lambda failure: reported.append(failure.exc_type))
    assert terrace.compile(MIRROR, remarks=lambda _: 1 / 0)([1, 2], 1).tolist() == [3, 3]
    assert reported == [ZeroDivisionError]


def test_errors_have_a_place():
    with pytest.raises(terrace.CompileError, match="graph.mule") as caught:
        terrace.compile(SCALE.replace("graph.mul", "graph.mule"))
    assert (caught.value.file, caught.value.line) == ("<string>", 6)

    pick = terrace.compile(
        "func.func @main(%x: tensor<?xf64>) -> f64 {\n%y = graph.extract %x[2] : tensor<?xf64>\nreturn %y : f64 }"
    )
    with pytest.raises(terrace.RunError) as caught:
        pick([1.0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.message, error.line, str(error)) == ("index out of range", 2, str(caught.value))
    assert pick([1, 2, 3]) == 3


def test_host_functions():
    def run(function):
        return terrace.compile(HOST, host_functions={"filter": function})(np.arange(4, dtype="f4"))

    assert run(lambda x: x[x > 1]).tolist() == [-2, -3]
    assert run(lambda x: (x[::-2],)).tolist() == [-3, -1]
    with pytest.raises(terrace.RunError, match="must be"):
        run(lambda x: x.astype("f8"))
    with pytest.raises(terrace.RunError, match="complex"):
        run(lambda x: x * 1j)
    with pytest.raises(terrace.CompileError, match="filter"):
        terrace.compile(HOST)


def test_what_a_host_function_raises_comes_back_as_itself():
    raised = KeyError("mine")

    def fail(_):
        raise raised

    with pytest.raises(KeyError) as caught:
        terrace.compile(HOST, host_functions={"filter": fail})([1])
    assert caught.value is raised


def test_a_host_function_may_call_its_caller():
    function = terrace.compile(HOST, host_functions={"filter": lambda x: function(x[1:]) if len(x) > 1 else x})
    assert function([1, 2, 3]).tolist() == [-3]


def test_threads_are_inside_one_function_at_once():
    barrier = threading.Barrier(4, timeout=60)
    function = terrace.compile(HOST, host_functions={"filter": lambda x: (barrier.wait(), x)[1]})
    with ThreadPoolExecutor(4) as pool:
        assert [y.item() for y in pool.map(lambda n: function([n]), range(40))] == [-n for n in range(40)]


def test_many_threads(scale):
    x = np.random.default_rng(0).normal(size=(300, 500))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda n: np.array_equal(scale(n, x[:n]), n * x[:n]), range(300)))


def test_a_first_call_imports_no_numpy():
    script = "import sys, terrace; sys.exit('numpy' not in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], timeout=120).returncode == 0


@pytest.mark.parametrize("backend", ["cranelift", "interp"])
def test_ctrl_c_stops_an_endless_loop(backend):
    # The thread that sends the signal can only run if the call has released the GIL.
    script = f"""if True:
        import os, signal, threading, terrace
        count = terrace.compile({COUNT!r}, backend={backend!r})
        for _ in range(2):
            signal.signal(signal.SIGINT, signal.default_int_handler)
            threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                count(-1)
            except KeyboardInterrupt:
                print(count(5))
    """
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120).stdout.split() == [b"5"] * 2


def test_a_handler_that_does_not_raise_lets_the_call_finish():
    text = COUNT.replace("%zero = ", 'host.call "interrupt"() : () -> ()\n  %zero = ')
    function, seen = (
        terrace.compile(text, host_functions={"interrupt": lambda: os.kill(os.getpid(), signal.SIGINT)}),
        [],
    )
    previous = signal.signal(signal.SIGINT, lambda *_: seen.append(True))
    try:
        assert (function(1000), seen) == (1000, [True])
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fork():
    scale, x = terrace.compile(SCALE, threads=2), np.ones((1000, 1000))

    def work():
        assert scale(2, x).sum() == terrace.compile(SCALE, threads=3)(2, x).sum() == 2e6

    work()
    child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_pickles_and_copies(scale):
    for other in [pickle.loads(pickle.dumps(scale)), copy.deepcopy(scale)]:
        np.testing.assert_array_equal(other(2, MATRIX), 2 * MATRIX)


def test_a_folder_keeps_code(tmp_path):
    script = f"import terrace; print(terrace.compile({COUNT!r}, cache={str(tmp_path)!r})(3))"
    stored = []
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout == b"3\n"
        stored.append({path: path.stat().st_ino for path in tmp_path.rglob("*") if path.is_file()})
    assert stored[0] and stored[0] == stored[1]


def test_a_rebuilt_library_keeps_code_of_its_own(tmp_path):
    package = shutil.copytree(os.path.dirname(terrace.__file__), tmp_path / "terrace")
    [library] = package.glob("_native*.so")
    rebuild = Path(__file__).parents[3] / "lit-tests/tools/terrace/Inputs/rebuild.py"
    script = f"import terrace; terrace.compile({COUNT!r}, cache='code')"
    for builds in [1, 2]:
        subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
        assert len(os.listdir(tmp_path / "code")) == builds
        subprocess.run([sys.executable, rebuild, library, library], check=True)


def test_a_folder_that_others_may_write_is_reported_once(tmp_path, capfd):
    tmp_path.chmod(0o775)
    assert [terrace.compile(COUNT, cache=tmp_path)(3) for _ in range(2)] == [3, 3]
    assert capfd.readouterr().err.count("other users may write to it") == 1
    assert not os.listdir(tmp_path)


def test_the_package_is_typed():
    assert {"py.typed", "_native.pyi"} <= set(os.listdir(os.path.dirname(terrace.__file__)))


@pytest.mark.skipif(not shutil.which("terrace"), reason="only the command writes bundles")
def test_only_a_trusted_bundle_is_not_compiled_again(tmp_path):
    text = "!t = tensor<13xi8>  func.func @main(%x: !t) -> !t { %y = graph.neg %x : !t  return %y : !t }"
    bundle, cache = tmp_path / "negate.terrace", tmp_path / "cache"
    subprocess.run(["terrace", "compile", "-", "-o", bundle], input=text, text=True, check=True)
    for is_trusted in True, False:
        assert terrace.compile(bundle, trust_bundle=is_trusted, cache=cache)([2] * 13).tolist() == [-2] * 13
        assert any(cache.glob("*")) != is_trusted
