import functools
import inspect
import itertools

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import check, check_raises, numbers, with_gradients
from pytensor.tensor import linalg


def positive(*shape):
    root = numbers(*shape, shape[-1])
    return root @ root.mT + np.eye(shape[-1])


@pytest.mark.parametrize("lower", [True, False])
def test_cholesky(lower):
    def write(a, b):
        factor = linalg.cholesky(a, lower=lower)
        return [factor, linalg.solve_triangular(factor, b[:, 0], lower=lower)]

    check(with_gradients(write), positive(3), numbers(3, 2), also=[(positive(20), numbers(20, 1))], rtol=1e-8)
    check(lambda a, b: linalg.cho_solve((a, lower), b), numbers(3, 3), numbers(3, 2))


def test_only_one_triangle_is_read():
    def write(a, b):
        unit = linalg.solve_triangular(a, b, lower=False, unit_diagonal=True)
        return [unit, linalg.cholesky(a), linalg.cholesky(a, lower=False)]

    check(write, positive(3) + 0.1 * numbers(3, 3), numbers(3))
    for kind, lower in itertools.product(["sym", "pos"], [True, False]):
        check(
            functools.partial(linalg.solve, assume_a=kind, lower=lower), positive(3) + 0.1 * numbers(3, 3), numbers(3)
        )


def test_general_matrices():
    def write(a, b):
        return [linalg.solve(a, b), linalg.inv(a), linalg.det(a), *linalg.slogdet(a)]

    check(with_gradients(write), numbers(4, 4), numbers(4), also=[(numbers(1, 1), numbers(1))], rtol=1e-8)


def test_lu():
    def write(a, b):
        factors = linalg.lu_factor(a)
        variants = [*linalg.lu(a), *linalg.lu(a, permute_l=True), *linalg.lu(a, p_indices=True)]
        return [*factors, *variants, linalg.lu_solve(factors, b), linalg.lu_solve(factors, b, trans=1)]

    check(write, numbers(4, 4), numbers(4, 2))


def test_batches():
    def write(a, b):
        return [linalg.cholesky(a), linalg.solve(a, b[:, None], b_ndim=1), linalg.det(a)]

    check(with_gradients(write), positive(2, 3), numbers(4, 3), rtol=1e-8)


def test_matrices_without_an_answer():
    check(
        lambda a: [linalg.cholesky(a), linalg.solve_triangular(a, a), linalg.solve(a, a), linalg.det(a)],
        np.diag([1.0, 0]),
    )
    check_raises(np.linalg.LinAlgError, linalg.inv, np.ones((2, 2)))
    check_raises(ValueError, linalg.cholesky, numbers(2, 3), match="square")
    check_raises(ValueError, lambda a, b: linalg.solve(a, pt.exp(b)), numbers(2, 2), numbers(3))


@pytest.mark.parametrize("mode", ["full", "economic", "r"])
def test_qr(mode):
    for pivoting in [False, True]:
        check(lambda a, on=pivoting: linalg.qr(a, mode=mode, pivoting=on), numbers(4, 3), also=[(numbers(2, 5),)])


def test_spectra():
    """Vectors are squared, since their signs are arbitrary."""

    def write(a, b):
        u, s, vt = linalg.svd(a, full_matrices=False)
        has_metric = "b" in inspect.signature(linalg.eigh).parameters
        pairs = [linalg.eigh(a, lower=False), linalg.eigh(a, b)] if has_metric else [linalg.eigh(a, UPLO="U")]
        values = [linalg.svd(a, compute_uv=False), linalg.eigvalsh(a, b, lower=False), *(w for w, _ in pairs)]
        return [s, u**2, vt**2, *values, *(v**2 for _, v in pairs)]

    check(write, numbers(4, 4), positive(4), rtol=1e-8)
    check(with_gradients(lambda a: [linalg.svd(a, compute_uv=False)]), numbers(3, 4), rtol=1e-8)
    check(lambda a: linalg.svd(a, compute_uv=False), numbers(2, 3, 4))


def test_general_eigenvalues():
    def write(a):
        form, vectors = linalg.schur(a)
        return [vectors @ form @ vectors.T, pt.sort(pt.diag(form)), pt.sort(abs(linalg.eig(a)[0]))]

    check(write, numbers(4, 4), rtol=1e-8)


def test_a_tridiagonal_solve_reads_three_diagonals():
    check(functools.partial(linalg.solve, assume_a="tridiagonal"), numbers(5, 5), numbers(5), rtol=1e-8)
