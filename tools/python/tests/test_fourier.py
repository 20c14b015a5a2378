"""JAX's Fourier transforms, against XLA's."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import terrace
from numpy.testing import assert_allclose

SHAPES = [(1,), (2,), (97,), (3, 10), (2, 5, 6), (2, 3, 4, 7)]


def signal(shape, is_real):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    return real if is_real else real + 1j * imag


def assert_as_on_xla(function, x):
    export = jax.export.export(jax.jit(function))(x)
    expected = function(x)
    for program in export.mlir_module(), export.mlir_module_serialized:
        assert_allclose(terrace.compile(program)(x), expected, atol=2e-6 * np.abs(expected).max(initial=0))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn"])
def test_transforms_of_the_last_dimensions(name, shape):
    for is_real in {True, name == "rfftn"}:
        assert_as_on_xla(lambda x: getattr(jnp.fft, name)(x, axes=range(x.ndim)[-3:]), signal(shape, is_real))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_real_inverse_of_a_spectrum_that_no_real_signal_has(shape):
    lengths = shape[-3:]
    spectrum = signal((*shape[:-1], shape[-1] // 2 + 1), is_real=False)
    assert_as_on_xla(lambda x: jax.lax.fft(x, jax.lax.FftType.IRFFT, lengths), spectrum)


def test_a_gradient_through_complex_numbers():
    def energy(x):
        return jnp.sum(jnp.fft.irfft(jnp.fft.rfft(x) ** 2, 9) ** 2)

    x = signal((2, 9), is_real=True)
    program = jax.export.export(jax.jit(energy))(x).mlir_module_serialized
    assert_allclose(terrace.compile(program, grad=[0])(x)[1], jax.grad(energy)(x), rtol=1e-4)
