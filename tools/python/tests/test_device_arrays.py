"""Arrays that stay on the simulated GPU, and DLPack."""

import concurrent.futures
import ctypes
import gc

import ml_dtypes
import numpy as np
import pytest
import terrace
from numpy.testing import assert_array_equal

ADD = """
func.func @main(%x: tensor<?x2xf32>, %y: tensor<?x2xf32>) -> (tensor<?x2xf32>, tensor<?x2xf32>) {
  %sum = graph.add %x, %y : tensor<?x2xf32>
  return %sum, %x : tensor<?x2xf32>, tensor<?x2xf32>
}"""
X = np.arange(6, dtype=np.float32).reshape(3, 2)


def to_device(array):
    return terrace.to_device(array, "gpu-sim")


@pytest.fixture(scope="module")
def add():
    return terrace.compile(ADD, backend="gpu-sim")


class Foreign:
    """An array of another library, which offers nothing but DLPack. `edit` changes its description."""

    def __init__(self, array, edit=lambda words: None):
        self.array, self.edit = array, edit

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **options):
        capsule = self.array.__dlpack__(**options)
        address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        self.edit(Description.from_address(address(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")))
        return capsule


class Description(ctypes.Structure):
    """`DLTensor`."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def address_of(array):
    found = []
    Foreign(array, lambda description: found.append(description.data)).__dlpack__()
    return found[0]


@pytest.mark.parametrize("backend, device", [("gpu-sim", "gpu-sim:0"), ("cranelift", "cpu"), ("interp", "cpu")])
def test_results_are_later_arguments(backend, device):
    add = terrace.compile(ADD, backend=backend)
    x = total = terrace.to_device(X, backend)
    for _ in range(3):
        total, same = add.on_device(x, y=total)
    assert (total.shape, total.dtype, total.device) == ((3, 2), np.float32, device)
    assert repr(total.block_until_ready()) == f"<terrace.DeviceArray float32 (3, 2) on {device}>"
    assert_array_equal(total, 4 * X)
    assert_array_equal(same, X)
    assert type(add(total, X)[0]) is np.ndarray
    assert_array_equal(terrace.compile(ADD)(total, X)[0], 5 * X)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint16, np.int64, ml_dtypes.bfloat16, np.float16, np.complex64])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 700)])
def test_every_type_makes_the_round_trip(dtype, shape):
    array = np.random.default_rng(0).integers(0, 3, shape).astype(dtype)
    assert_array_equal(np.asarray(to_device(Foreign(to_device(array)))), array, strict=True)


def test_conversions_to_numpy_are_copies():
    x = to_device(X.T)
    np.asarray(x)[:] = 0
    assert_array_equal(np.asarray(x, np.float64), X.T.astype(np.float64), strict=True)
    assert_array_equal(np.from_dlpack(x, device="cpu"), X.T)
    assert_array_equal(np.from_dlpack(terrace.to_device(X, "cranelift")), X)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(x, copy=False)
    with pytest.raises(BufferError, match="only as a copy"):
        np.from_dlpack(x, device="cpu", copy=False)


def test_dlpack_shares_memory_and_keeps_it_alive(add):
    x = to_device(X)
    shared = to_device(Foreign(x))
    assert address_of(shared) == address_of(x)
    del x
    gc.collect()
    others = [to_device(-X) for _ in range(3)]
    assert_array_equal(add(Foreign(shared), others[0])[0], 0 * X)


def test_dlpack_copies_on_request():
    class Copying(Foreign):
        def __dlpack__(self, **options):
            return super().__dlpack__(**options, copy=True)

    x = to_device(X)
    copy = to_device(Copying(x))
    assert address_of(copy) != address_of(x)
    assert_array_equal(copy, X)


def test_a_capsule_gives_its_memory_back_whether_or_not_it_is_used():
    for lend in lambda x: x.__dlpack__(), lambda x: to_device(Foreign(x)):
        x = to_device(np.zeros(7777))
        address, loan = address_of(x), lend(x)
        del x, loan
        assert address_of(to_device(np.zeros(7777))) == address


def test_an_offset_that_breaks_the_alignment(add):
    def drop_first_row(description):
        description.byte_offset, description.shape[0] = 8, 2

    rows = Foreign(to_device(Foreign(to_device(X))), drop_first_row)
    assert_array_equal(add(rows, X[1:])[0], 2 * X[1:])


def transpose(description):
    description.strides[0], description.strides[1] = 1, 3


@pytest.mark.parametrize(
    "edit, problem",
    [
        (transpose, "is on the GPU and is not row-major"),
        (lambda description: setattr(description, "code", 0), "must be an array of float32, but .* int32"),
        (lambda description: setattr(description, "lanes", 4), "has elements that no tensor can hold"),
        (lambda description: description.device.__setitem__(1, 1), "is not on the device that it names"),
    ],
)
def test_arrays_that_cannot_be_used(add, edit, problem):
    with pytest.raises(terrace.InputError, match=rf"argument 1 \(`y`\) {problem}"):
        add(X, Foreign(to_device(X), edit))


def test_mistakes(add):
    with pytest.raises(terrace.InputError, match="must be an array of float32, but was given one of float64"):
        add.on_device(X, to_device(np.ones((3, 2))))
    with pytest.raises(terrace.RunError) as failure:
        add.on_device(to_device(X), to_device(X[:2]))
    assert failure.value.line == 3
    with pytest.raises(terrace.InputError, match="no tensor can hold an array of <U4"):
        to_device("text")
    with pytest.raises(ValueError, match="there is no device -1"):
        terrace.to_device(X, device=-1)
    with pytest.raises(BufferError, match="0 is not a stream"):
        to_device(X).__dlpack__(stream=0)
    with pytest.raises(BufferError, match="the array is on gpu-sim:0"):
        to_device(X).__dlpack__(dl_device=(2, 0))


def test_threads_share_functions_and_arrays(add):
    x = to_device(X)

    def multiple(count):
        total = x
        for _ in range(count):
            total, _ = add.on_device(total, x)
        return np.asarray(total)

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for count, total in enumerate(pool.map(multiple, range(20))):
            assert_array_equal(total, (count + 1) * X)
