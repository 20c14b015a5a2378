import pytensor.tensor as pt
import pytest
from harness import check, check_raises, numbers, with_gradients
from pytensor.tensor import fft


@pytest.mark.parametrize("norm", [None, "ortho"])
def test_real_transforms(norm):
    check(with_gradients(lambda x: fft.rfft(x, norm)), numbers(2, 8), also=[(numbers(1, 37),)])
    check(with_gradients(lambda x: fft.rfft(x, norm)), numbers(2, 3, 5), also=[(numbers(1, 4, 6),)])
    check(with_gradients(lambda x: fft.irfft(x, norm)), numbers(2, 5, 2))
    check(with_gradients(lambda x: fft.irfft(x, norm, is_odd=True)), numbers(2, 3, 4, 2))


@pytest.mark.parametrize("lengths", [[3, 9], [6, 2]])
def test_a_signal_is_cut_or_padded_to_its_lengths(lengths):
    check(lambda x: fft.rfft_op(x, lengths), numbers(2, 4, 5))
    check(lambda x: fft.irfft_op(x, lengths), numbers(2, 4, 3, 2))


def test_an_empty_signal_is_an_error():
    check_raises(ValueError, lambda x: fft.rfft_op(x, pt.stack([x.shape[1]])), numbers(2, 0))
