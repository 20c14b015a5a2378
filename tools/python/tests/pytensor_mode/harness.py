"""Compares the mode with PyTensor's Python code, for static and for dynamic shapes."""

import itertools

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import terrace.pytensor
from pytensor.compile.mode import Mode

REFERENCE = Mode("vm", "fast_compile")
MODES = [terrace.pytensor.mode(strict=True), terrace.pytensor.mode(strict=True, specialize=False)]


def numbers(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def grid(*axes):
    return [np.array(column) for column in zip(*itertools.product(*axes), strict=True)]


def like(array):
    """A variable with no static sizes."""
    array = np.asarray(array)
    return pt.tensor(dtype=array.dtype.name, shape=(None,) * array.ndim)


def functions(write, arguments, modes):
    inputs = [like(argument) for argument in arguments]
    outputs = write(*inputs)
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    return [pytensor.function(inputs, outputs, mode=mode, on_unused_input="ignore") for mode in modes]


def assert_same(found, expected, rtol=1e-10, atol=1e-12):
    assert len(found) == len(expected)
    for n, (result, wanted) in enumerate(zip(found, expected, strict=True)):
        wanted = np.asarray(wanted)
        assert (result.dtype, result.shape) == (wanted.dtype, wanted.shape), f"output {n}"
        if wanted.dtype.kind in "fc":
            tolerance = max(rtol, 8 * float(np.finfo(wanted.dtype).eps))
            np.testing.assert_allclose(result, wanted, rtol=tolerance, atol=atol, err_msg=f"output {n}")
        else:
            np.testing.assert_array_equal(result, wanted, err_msg=f"output {n}")


def check(write, *arguments, also=(), expected=None, modes=MODES, **tolerances):
    """`write` makes outputs from a variable for each argument. `also` holds further lists of arguments."""
    compiled = functions(write, arguments, modes)
    reference = expected or functions(write, arguments, [REFERENCE])[0]
    for case in [arguments, *also]:
        with np.errstate(all="ignore"):
            wanted = reference(*case)
        for function in compiled:
            assert_same(function(*case), wanted, **tolerances)


def check_raises(kind, write, *arguments, match=None):
    for function in functions(write, arguments, MODES):
        with pytest.raises(kind, match=match):
            function(*arguments)


def with_gradients(write):
    """The same outputs, followed by the gradients of a function of them."""

    def both(*inputs):
        outputs = write(*inputs)
        outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
        cost = sum(pt.sin(output).sum() for output in outputs if output.dtype.startswith("float"))
        floats = [x for x in inputs if x.dtype.startswith("float")]
        return outputs + pytensor.grad(cost, floats, disconnected_inputs="ignore")

    return both
