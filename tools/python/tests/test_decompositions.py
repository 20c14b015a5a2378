"""JAX's calls of LAPACK, by what defines each result, or against LAPACK itself where its conventions show."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
import terrace
from jax import lax
from numpy.testing import assert_allclose

pytestmark = pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex64, np.complex128])
SQUARE = [(1, 1), (2, 2), (3, 5, 5), (20, 20), (130, 130)]
SHAPES = [*SQUARE, (7, 4), (2, 4, 7), (30, 11), (11, 30), (140, 60)]


@pytest.fixture(autouse=True)
def wide():
    with jax.enable_x64(True):
        yield


def compiled(function, *arguments):
    return terrace.compile(jax.jit(function, keep_unused=True).lower(*arguments).as_text())


def run(function, *arguments):
    return compiled(function, *arguments)(*arguments)


def random(shape, dtype, seed=0):
    real, imag = np.random.default_rng(seed).normal(size=(2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def awkward(n, dtype):
    """Square matrices that trouble an iteration: with repeated, defective or graded eigenvalues, and a cycle."""
    a, grades = random((n, n), dtype), np.logspace(0, -8, n)
    matrices = [np.zeros((n, n)), np.eye(n), np.ones((n, n)), np.roll(np.eye(n), 1, 0), np.eye(n, k=-1), np.triu(a)]
    matrices += [a[:, :1] @ a[:1], a * grades, a - a.T, np.kron(np.eye(n), [[0, 1], [-1, 0]])[:n, :n], np.sign(a.real)]
    return np.array(matrices).astype(dtype)


def cases(shapes, dtype):
    return [*(random(shape, dtype) for shape in shapes), *(awkward(n, dtype) for n in [2, 4, 9, 40, 80])]


def adjoint(a):
    return a.conj().mT


def assert_close(actual, expected, like=1.0):
    """Within the rounding that the size and the type allow, relative to the largest element of `like`."""
    size = max(np.shape(actual)[-2:], default=1)
    assert_allclose(actual, expected, rtol=0, atol=60 * size * np.finfo(actual.dtype).eps * np.abs(like).max())


def assert_orthonormal(q):
    assert_close(adjoint(q) @ q, np.broadcast_to(np.eye(q.shape[-1]), (*q.shape[:-2], q.shape[-1], q.shape[-1])))


@pytest.mark.parametrize("mode", ["reduced", "complete"])
def test_qr_has_the_signs_of_numpy(dtype, mode):
    for a in [*(random(shape, dtype) for shape in SHAPES), np.eye(3, dtype=dtype), np.zeros((3, 2), dtype)]:
        for ours, theirs in zip(run(lambda a: jnp.linalg.qr(a, mode), a), np.linalg.qr(a, mode), strict=True):
            assert_close(ours, theirs, theirs)


def test_qr_with_pivoting(dtype):
    for shape in [(6, 4), (4, 6), (20, 20)]:
        a = random(shape, dtype)
        q, r, order = run(lambda a: jax.scipy.linalg.qr(a, pivoting=True), a)
        assert list(order) == list(scipy.linalg.qr(a, pivoting=True)[2])
        assert_close(q @ r, a[:, order], a)


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("transpose", [True, False])
def test_products_with_reflectors(dtype, left, transpose):
    a, c = random((6, 4), dtype), random((6, 6), dtype, 1)
    product = run(lambda a, c: lax.linalg.ormqr(*jax._src.lax.linalg.geqrf(a), c, left=left, transpose=transpose), a, c)
    q = np.linalg.qr(a, "complete")[0]
    q = adjoint(q) if transpose else q
    assert_close(product, q @ c if left else c @ q, c)


@pytest.mark.parametrize("full", [True, False])
def test_svd(dtype, full):
    for a in cases(SHAPES, dtype):
        u, s, vt, alone = run(lambda a: (*jnp.linalg.svd(a, full), jnp.linalg.svdvals(a)), a)
        count = s.shape[-1]
        assert_close(u[..., :count] * s[..., None, :] @ vt[..., :count, :], a, s)
        assert_orthonormal(u)
        assert_orthonormal(adjoint(vt))
        for values in [s, alone]:
            assert_close(values, np.linalg.svdvals(a), s)


@pytest.mark.parametrize("lower", [True, False])
def test_eigh_reads_one_triangle(dtype, lower):
    for a in cases(SQUARE, dtype):
        a = a + adjoint(a)
        half = np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan) if lower else np.triu(a)
        v, w = run(lambda a: lax.linalg.eigh(a, lower=lower, symmetrize_input=False), half)
        assert_close(w, np.linalg.eigvalsh(a), w)
        assert_close(a @ v, v * w[..., None, :], w)
        assert_orthonormal(v)


def test_eig(dtype):
    for a in cases(SQUARE, dtype):
        w, left, right = run(lax.linalg.eig, a)
        norm = np.linalg.norm(a, axis=(-2, -1))
        assert_close(a @ right, right * w[..., None, :], norm)
        assert_close(adjoint(a) @ left, left * w.conj()[..., None, :], norm)
        assert_close(np.linalg.norm([left, right], axis=-2), 1)
        if np.isrealobj(a):
            first = np.flatnonzero(w.imag > 0)
            assert (w.flat[first + 1] == w.flat[first].conj()).all() and (w.imag < 0).sum() == len(first)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_small_eigenvalues_have_the_order_of_numpy(dtype, n):
    for seed in range(5):
        a = random((n, n), dtype, seed)
        assert_close(run(jnp.linalg.eigvals, a), np.linalg.eigvals(a), a)


def test_eig_balances(dtype):
    a, scales = random((5, 5), dtype), 2.0 ** np.arange(0, 60, 12)
    values = run(jnp.linalg.eigvals, (a * scales / scales[:, None]).astype(dtype))
    assert_close(np.sort(abs(values)), np.sort(abs(np.linalg.eigvals(a))), values)


def test_schur(dtype):
    for a in cases(SQUARE, dtype):
        t, z = run(lax.linalg.schur, a)
        assert_close(z @ t @ adjoint(z), a, t)
        assert_orthonormal(z)
        assert not np.tril(t, -2 if np.isrealobj(a) else -1).any()
        pairs, diagonal = t.diagonal(-1, -2, -1) != 0, t.diagonal(0, -2, -1)
        assert not (pairs[..., 1:] & pairs[..., :-1]).any() and not np.diff(diagonal)[pairs].any()
        assert (t.diagonal(-1, -2, -1) * t.diagonal(1, -2, -1) < 0)[pairs].all()


@pytest.mark.parametrize("lower", [True, False])
def test_reductions_are_those_of_lapack(dtype, lower):
    def reduce(a):
        return *lax.linalg.hessenberg(a), *lax.linalg.tridiagonal(a, lower=lower)

    a = random((2, 5, 5), dtype)
    for ours, theirs in zip(run(reduce, a), reduce(a), strict=True):
        assert_close(ours, theirs, theirs)


@pytest.mark.parametrize("n", [1, 2, 3, 50])
def test_tridiagonal_solves(dtype, n):
    (lower, diagonal, upper), rhs = random((3, n), dtype), random((n, 2), dtype, 1)
    diagonal[1:2] = 0
    solve = compiled(lax.linalg.tridiagonal_solve, lower, diagonal, upper, rhs)
    x = solve(lower, diagonal, upper, rhs)
    assert_close((np.diag(lower[1:], -1) + np.diag(diagonal) + np.diag(upper[:-1], 1)) @ x, rhs, x)
    assert np.isnan(solve(0 * lower, 0 * diagonal, upper, rhs)).all()


@pytest.mark.parametrize("n", [1, 3, 20])
def test_eliminations(dtype, n):
    def eliminate(a, b):
        flags = [dict(lower=True), dict(transpose_a=True, conjugate_a=True), dict(left_side=True, unit_diagonal=True)]
        solves = [lax.linalg.triangular_solve(a, b, **chosen) for chosen in flags]
        return (
            jnp.linalg.cholesky(a @ adjoint(a)),
            lax.linalg.lu(b[:, : n // 2 + 1])[0],
            jnp.linalg.solve(a, b),
            *solves,
        )

    a, b = random((2, n, n), dtype) / n + 2 * np.eye(n, dtype=dtype), random((2, n, n), dtype, 1)
    for ours, theirs in zip(run(eliminate, a, b), eliminate(a, b), strict=True):
        assert_close(ours, theirs, theirs)


@pytest.mark.parametrize("n", [3, 12])
def test_huge_tiny_and_missing_numbers(dtype, n):
    def spectra(a):
        r, moduli = jnp.linalg.qr(a, "r"), jnp.sort(abs(jnp.linalg.eigvals(a)))
        return r, jnp.linalg.svdvals(a), jnp.linalg.eigvalsh(a), moduli, lax.linalg.schur(a)[0]

    a, limits = random((n, n), dtype), np.finfo(dtype)
    function = compiled(spectra, a)
    for scale in [2.0 ** (limits.maxexp - 8), 2.0 ** (limits.minexp + 8)]:
        for scaled, plain in zip(function(a * scale), function(a), strict=True):
            assert_close(scaled * (1 / scale), plain, plain)
    for number in [np.nan, np.inf]:
        a[1, 0] = number
        r, *rest = function(a)
        assert not np.isfinite(r[0]).any() and all(np.isnan(result).all() for result in rest)
