import itertools

import numpy as np
import pytensor.tensor as pt
import pytest
from harness import MODES, assert_same, check, check_raises, functions, numbers, with_gradients

X = numbers(4, 5, 3)
ROWS, COLUMNS = np.array([3, -1, 0, 3]), np.array([[4], [-5]])


def test_constant_slices():
    bounds = [None, -9, -2, 0, 3, 9]
    slices = [slice(*parts) for parts in itertools.product(bounds, bounds, [None, 2, -1, -3])]
    cases = [(numbers(n),) for n in (0, 1, 4)]
    check(lambda x: [x[s] for s in slices], numbers(5), also=cases, expected=lambda x: [x[s] for s in slices])


def test_slices_that_are_given_at_run_time():
    def write(x, start, stop, step):
        return [x[start:stop], x[start:stop:step], x[start::-2], x[start:stop:step].inc(1), x[:stop:-1].set(0)]

    def expected(x, start, stop, step):
        added, zeroed = x.copy(), x.copy()
        added[start:stop:step] += 1
        zeroed[:stop:-1] = 0
        return [x[start:stop], x[start:stop:step], x[start::-2], added, zeroed]

    bounds = [-(2**63), -7, -5, -1, 0, 2, 5, 2**63 - 1]
    cases = [(numbers(n), *rest) for n in (5, 0) for rest in itertools.product(bounds, bounds, [1, 3, -1, -2])]
    check(write, *cases[0], also=cases, expected=expected)
    check_raises(ValueError, write, numbers(5), 0, 1, 0, match="step cannot be zero")


@pytest.mark.parametrize(
    "index",
    [
        lambda i, rows, columns: (i, slice(1, None), -1),
        lambda i, rows, columns: (Ellipsis, None, i),
        lambda i, rows, columns: (rows,),
        lambda i, rows, columns: (slice(None, None, 2**62), i),
        lambda i, rows, columns: (rows, columns),
        lambda i, rows, columns: (slice(None, None, -2), columns),
        lambda i, rows, columns: (rows, slice(i, None), i),
        lambda i, rows, columns: (slice(1, 3), columns, i),
        lambda i, rows, columns: (rows, None, columns),
        lambda i, rows, columns: (rows > 0, slice(1, 3)),
    ],
)
def test_reading_and_writing(index):
    def write(x, i, rows, columns):
        part = x[index(i, rows, pt.specify_broadcastable(columns, 1))]
        return [part, pt.inc_subtensor(part, part**2), pt.set_subtensor(part, 7.0)]

    check(with_gradients(write), X, -2, ROWS, COLUMNS)


def test_masks():
    def write(x):
        return [x[x > 0], x[x > 0].set(1), x[x[:, :, 0] > 0], *pt.nonzero(x[0] > 0), x[x > 0].sum()]

    check(write, X, also=[(-abs(X),), (numbers(2, 0, 1),)])
    check_raises(IndexError, lambda x, mask: x[mask], numbers(3), np.array([True, False]))


def test_duplicates():
    def write(x, rows, y):
        return [x[rows].inc(y), x[rows].set(y), pt.inc_subtensor(x[rows], y, ignore_duplicates=True)]

    check(write, numbers(4), ROWS, numbers(4, seed=1), also=[(numbers(0), ROWS[:0], numbers(0))])


def test_indices_broadcast_at_run_time():
    check(lambda x, i, j, y: [x[i, j], x[1:].set(y)], numbers(4, 5), ROWS, ROWS[:1], numbers(1, 5))
    check_raises(IndexError, lambda x, i, j: x[i, j], numbers(4, 5), ROWS, ROWS[:2], match="shape mismatch")
    check_raises(ValueError, lambda x, y: x[1:].set(y), numbers(4), numbers(2))


@pytest.mark.parametrize("index", [4, -5, np.uint64(2**64 - 1)])
def test_an_index_out_of_range_is_an_error(index):
    for write in [lambda x, i: x[i], lambda x, i: x[i].inc(1)]:
        check_raises(IndexError, write, numbers(4), index)
        check_raises(IndexError, write, numbers(4), np.array([index]))


def test_a_constant_index_out_of_range_is_an_error():
    check_raises(IndexError, lambda x: x[-1], numbers(0))
    check_raises(IndexError, lambda x: x[np.array([0, 3, 1])], numbers(3))


def test_a_failed_call_does_no_harm():
    for function in functions(lambda x, i: x[i], [numbers(3), 0], MODES):
        with pytest.raises(IndexError):
            function(numbers(3), 3)
        assert_same(function(numbers(3), 2), [numbers(3)[2]])


def test_flat_indices_and_choices():
    def write(x, flat):
        place = pt.unravel_index(flat, x.shape)
        again = pt.ravel_multi_index(place, x.shape, order="F")
        return [*place, again, pt.choose(flat, x[:, 0], mode="wrap"), pt.take_along_axis(x[0], flat[None] % 5, 0)]

    check(write, X, np.array([0, 17, 59]))
