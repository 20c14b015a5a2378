import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
import scipy.linalg
import terrace
from harness import check, numbers
from pytensor.tensor import linalg


def complex_numbers(*shape, seed=0):
    return numbers(*shape, seed=seed) + 1j * numbers(*shape, seed=seed + 100)


def hermitian(size, seed=0):
    root = complex_numbers(size, size, seed=seed)
    return root @ root.conj().T + np.eye(size)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_functions_of_one_number(dtype):
    names = """real imag angle conj abs sign sqrt square reciprocal exp exp2 expm1 log log1p log2 log10 isnan
    sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh""".split()
    if pytensor.__version__.startswith(("2.", "3.0.")):
        # These have no complex sign, and an angle may be wider than its number.
        names = [name for name in names if name not in ("sign", "angle")]
    check(
        lambda z: [getattr(pt, name)(z) for name in names],
        complex_numbers(7).astype(dtype),
        expected=lambda z: [getattr(np, name)(z) for name in names],
    )


def test_arithmetic_with_real_numbers():
    def write(z, w, x):
        joined = pt.complex(x, x * 2)
        return [z + x, z - w, -z * w, z / w, x / z, z**w, joined, pt.switch(x > 0, z, x), pt.eq(z, w), pt.neq(z, z)]

    check(write, complex_numbers(5), complex_numbers(5, seed=1), numbers(5))
    check(lambda x: [pt.angle(x), pt.imag(x), pt.real(x)], numbers(5))


def test_sums_and_products():
    def write(a, b):
        return [a.sum(0), a.prod(1), a.mean(), a.cumsum(1), a.cumprod(0), a @ b, a[0] @ b, pt.stack([a, -a]) @ b]

    check(write, complex_numbers(3, 4), complex_numbers(4, 2))


def test_shapes_and_indices():
    def write(a, i):
        changed = [pt.set_subtensor(a[1:, 0], 2j), pt.inc_subtensor(a[i], a[0]), pt.inc_subtensor(a[i, i], 1j)]
        moved = [a.T.reshape((2, 6)), pt.concatenate([a, a.real]), a[i], a[::-1, 1], pt.diagonal(a), pt.zeros_like(a)]
        return [*changed, *moved, pt.fill_diagonal(a, a[0, 1]), pt.stack([a[0, 0], a[1, 1]]), a.shape]

    check(write, complex_numbers(3, 4), np.array([2, 0, 2]))


def test_a_scan():
    def write(rate, xs):
        return pytensor.scan(lambda x, y: rate * y + x, [xs], [xs[0]], return_updates=False)

    check(write, np.array(0.5 - 0.5j), complex_numbers(6, 2))


@pytest.mark.parametrize("lower", [False, True])
def test_solves(lower):
    def write(module, a, h, b):
        factor = module.cholesky(h, lower=lower)
        general = [module.solve(a, b), module.inv(a), module.det(a), module.solve_triangular(a, b, lower=lower)]
        structured = [module.solve(h, b, assume_a=kind, lower=lower) for kind in ("pos", "her")]
        structured.append(module.solve(a * 2, b, assume_a="sym", lower=lower))
        return [factor, module.cho_solve((factor, lower), b), *general, *structured, *module.lu(a)[1:]]

    arguments = complex_numbers(4, 4), hermitian(4), complex_numbers(4, 2)
    check(lambda *inputs: write(linalg, *inputs), *arguments, expected=lambda *inputs: write(scipy.linalg, *inputs))


def test_decompositions_multiply_back():
    def write(a):
        (p, lower, upper), (u, s, vh), (values, vectors) = linalg.lu(a), linalg.svd(a), linalg.eig(a)
        form, basis = linalg.schur(a, output="complex")
        return [p @ lower @ upper, (u * s) @ vh, basis @ form @ basis.conj().T, a + a @ vectors - vectors * values]

    check(write, complex_numbers(4, 4), expected=lambda a: [a] * 4)


@pytest.mark.parametrize("decompose", [linalg.qr, linalg.eigh])
def test_factors_keep_their_imaginary_parts(decompose):
    def write(a):
        first, second = decompose(a)
        return first @ second if first.ndim == 2 else (second * first) @ second.conj().T

    if all(factor.dtype == "float64" for factor in decompose(pt.zmatrix())):
        with pytest.raises(terrace.CompileError, match="QR|Eigh"):
            check(write, hermitian(4))
    else:
        check(write, hermitian(4), expected=lambda a: [a])
