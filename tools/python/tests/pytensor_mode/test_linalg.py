import functools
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
