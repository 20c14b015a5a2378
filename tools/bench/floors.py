"""The least time that each program could take: its work, as counted here, at the measured rates of this machine.

An operation is an addition, multiplication, multiply-add, comparison or selection of one element. The counts are
estimates for the algorithm as it is written, with whatever does not depend on a loop's state taken off its chain.
"""

import ctypes
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from engines import output
from measure import Floor, Workload, arrays

# What a division or square root, and an elementary function, count as: among many, and in a chain.
DIV, FUNCTION = 6, 10
DIV_WAIT, FUNCTION_WAIT = 3, 8


class Work(NamedTuple):
    operations: float
    # The operations of which each must wait for the last.
    chain: float = 0
    # Whether its steps are too short for threads to share.
    serial: bool = False


def steps(count: int, operations: float, chain: float, serial: bool = True) -> Work:
    return Work(count * operations, count * chain, serial)


WORK = {
    "garch": steps(5000, 5 + DIV + FUNCTION, 1),
    "garch_grad": steps(5000, 14 + DIV + FUNCTION, 2),
    "kalman": steps(1000, 2 * 4**3 + 3 * 4**2 + 24 + DIV + FUNCTION, 12 + DIV_WAIT),
    "kalman_grad": steps(1000, 3 * (2 * 4**3 + 3 * 4**2 + 24) + DIV + FUNCTION, 24 + DIV_WAIT),
    "hmm": steps(2000, 64 * (4 + FUNCTION) + 8 * (3 + FUNCTION), 6 + 2 * FUNCTION_WAIT),
    "hmm_grad": steps(2000, 64 * (7 + FUNCTION) + 8 * (6 + DIV + FUNCTION), 9 + 2 * FUNCTION_WAIT),
    "predator_prey": steps(2000, 34, 4 * 3),
    "predator_prey_grad": steps(2000, 3 * 34, 2 * 4 * 3),
    "reservoirs_grad": steps(600, 40 * 6, 2 * 2),
    "conjugate_gradient": steps(60, 48 * 48 + 5 * 48 + 2 * DIV, 16 + 2 * DIV_WAIT),
    "switching": Work(5000 * 32 + 114 * 16 * (16 + FUNCTION), 5000 + 114 * (4 + FUNCTION_WAIT), serial=True),
    "lstm": steps(300, 2 * 64 * 256 + 5 * 64 * (FUNCTION + DIV), 7 + 2 * (FUNCTION_WAIT + DIV_WAIT)),
    "lstm_grad": steps(300, 5 * 64 * 256 + 5 * 64 * (FUNCTION + DIV + 3), 16 + 2 * (FUNCTION_WAIT + DIV_WAIT)),
    "gelu": Work(2048 * 1024 * (6 + FUNCTION + DIV)),
    "softmax": Work(2048 * 1024 * (4 + FUNCTION)),
    "layer_norm": Work(2048 * 768 * 5),
    "logistic_grad": Work(20000 * (2 * 32 + 6 + 2 * FUNCTION + DIV)),
    "mlp": Work(256 * 1024 * (784 + 256)),
    "attention": Work(8 * 512 * 512 * (2 * 64 + 3 + FUNCTION)),
    "conv_block": Work(2 * 56 * 56 * 9 * 64 * 64),
    "vector_kalman": steps(1000, 420 + 6 * DIV + 3 * FUNCTION, 26 + 6 * DIV_WAIT),
    "vector_kalman_grad": steps(1000, 3 * 420 + 6 * DIV + 3 * FUNCTION, 2 * 26 + 6 * DIV_WAIT),
    "viterbi": steps(1500, 13 * 13 * 4, 5),
    # The cells of a diagonal are independent, and integer operations are quick.
    "edit_distance": Work(257 * 411 * 5, 257 + 411, serial=True),
    "arma": steps(4000, 25 + 7 + 1, 1),
    "holt_winters_grad": steps(2000, 20, 2 * 2),
    "heat": steps(200, 65 * 91 * 5, 3),
    "burgers": steps(1000, 501 * 8, 3),
    "batched_gru": steps(100, 12 * 288 * (40 + 96 + 2 + FUNCTION + DIV), 8 + 2 * (FUNCTION_WAIT + DIV_WAIT), False),
    "lorenz_ensemble": steps(400, 203 * 18, 6, False),
    "n_body": steps(150, 45 * 45 * (11 + 2 * DIV), 10 + 2 * DIV_WAIT),
    # Newton's method takes about four rounds.
    "implicit_euler": steps(4 * 1000, 8 + DIV + 2 * FUNCTION, 3 + DIV_WAIT + FUNCTION_WAIT),
    "metropolis": steps(1000, 117 * (9 + 2 * FUNCTION), 10 + 2 * FUNCTION_WAIT),
    # A linear recurrence has no chain that must be waited for.
    "biquad": steps(44_100, 5, 0),
    "advantages": steps(2048, 24 * 6, 1),
    "selective_scan": steps(400, 96 * (16 * (4 + FUNCTION) + 2 * FUNCTION), 1, False),
    "adam_fit": steps(300, 250 * (14 + 3 * FUNCTION), 16 + FUNCTION_WAIT + 3 * DIV_WAIT),
    # A pole stays up for about 40 steps, and a point takes about 18 to escape or to use up its steps.
    "cart_poles": Work(500 * 40 * (24 + 3 * FUNCTION + 2 * DIV)),
    "mandelbrot": Work(9001 * 18 * 8),
    "time_warping": Work(300 * 350 * 5, 2 * (300 + 350), serial=True),
    "sinkhorn": steps(2 * 50, 90 * 110 * (4 + FUNCTION), 10 + 2 * FUNCTION_WAIT),
    "epidemic_grad": steps(730, 3 * (36 + 6 * 8) + 6 * (3 * FUNCTION + DIV), 14 + FUNCTION_WAIT),
    "wave": steps(250, 120 * 150 * 6, 3),
    "batch_norm": Work(4099 * 301 * 6),
    "k_means_step": Work(5003 * 50 * (2 * 19 + 3)),
    "kernel_regression": Work(1001 * 1500 * (9 + FUNCTION)),
    "edges": Work(719 * 1279 * (13 + 2 * DIV)),
    "strided_conv": Work(2 * (66 * 79 * 48 * 3 * 49 + 33 * 40 * 96 * 48 * 9)),
    "grouped_conv": Work(2 * 28 * 28 * 128 * (2 * 256 + 9 * 8)),
    "depthwise_conv": Work(2 * 57 * 57 * 144 * (2 * 24 + 9 + 4)),
    "transformer_block": Work(2 * 197 * (12 * 192**2 + 197 * (2 * 192 + 6 * (4 + FUNCTION)) + 768 * (6 + FUNCTION))),
    "decode_step": Work(3 * 384 * (3 * 1000 + 4001)),
    "classifier_grad": Work(250 * (2 * 433 * 300 + 3 * 300 * 100 + 3 * 100 * 10 + 400 * (FUNCTION + DIV))),
    "conv_grad": Work(8 * (32 * 32 * 32 * (2 * 27 + FUNCTION + DIV) + 3 * 16 * 16 * 9 * 32 * 64)),
    "message_passing": Work(30011 * 48 + 2708 * 48 * 48),
}


class Machine:
    """The rates of this machine. Raises `Failure` or `OSError` without a C compiler."""

    def __init__(self, folder: Path) -> None:
        flags = ["-O2", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        output("cc", *flags, Path(__file__).with_name("rates.c"), "-o", folder / "rates.so")
        self.loops, self.cores = ctypes.CDLL(str(folder / "rates.so")), len(os.sched_getaffinity(0))
        count, half = ctypes.c_size_t, ctypes.c_float(0.5)
        self.wait_s = self.seconds(1, lambda _: self.loops.dependent(count(10**7), half)) / 10**7
        # Multiply-adds of `f32` in a second, by the number of cores that work.
        self.peak = {
            cores: cores * 10**9 / self.seconds(cores, lambda _: self.loops.independent(count(10**9), half))
            for cores in {1, self.cores}
        }

    def __str__(self) -> str:
        return (
            f"{self.peak[1] / 1e9:.0f} billion `f32` multiply-adds a second on one core and "
            f"{self.peak[self.cores] / 1e9:.0f} on {self.cores}, {self.wait_s * 1e9:.2f} ns for one that waits for "
            f"another, and {(16 << 20) / self.reading_s(16 << 20, self.cores) / 1e9:.0f} GB/s to read 16 MB"
        )

    @staticmethod
    def seconds(cores: int, loop: Callable[[int], object]) -> float:
        """The best of five times that `cores` threads take to run a loop each."""
        times = []
        with ThreadPoolExecutor(cores) as pool:
            for _ in range(5):
                start = time.perf_counter()
                list(pool.map(loop, range(cores)))
                times.append(time.perf_counter() - start)
        return min(times)

    def reading_s(self, size: int, cores: int) -> float:
        """The time to read `size` bytes again, from whichever cache holds that many."""
        data = np.ones((cores, max(size // 4 // cores, 4096)), np.float32)
        times = 1 + (1 << 29) // data.nbytes
        counts = ctypes.c_size_t(data.shape[1]), ctypes.c_size_t(times)
        taken = self.seconds(cores, lambda core: self.loops.stream(data[core].ctypes, *counts))
        return float(taken / times * size / data.nbytes)

    def floor(self, workload: Workload) -> Floor | None:
        if (work := WORK.get(workload.name)) is None:
            return None
        inputs, cores = arrays(workload.inputs), 1 if work.serial else self.cores
        bounds = {
            "arithmetic": work.operations * inputs[0].itemsize / 4 / self.peak[cores],
            "memory": self.reading_s(sum(array.nbytes for array in inputs + arrays(workload.expected)), cores),
            "latency": work.chain * self.wait_s,
        }
        bound = max(bounds, key=bounds.__getitem__)
        return Floor(bounds[bound] * 1e6, bound)
