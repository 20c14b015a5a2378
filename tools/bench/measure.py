"""What a workload is, and how its results are checked and its calls are timed."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

# The largest error, as a share of the norm of a result. Other types must be exact.
TOLERANCE = {np.dtype("float32"): 2e-4, np.dtype("float64"): 1e-9}
# Dynamic quantization turns a last bit into a whole step, so ONNX Runtime's own results change by a tenth with its
# optimization level. So a quantized model is judged by its distance from the model in floats, over ONNX Runtime's.
QUANTIZED_TOLERANCE = 1.1


class Failure(Exception):
    """An engine has not compiled a workload, run it or given the right results."""


@dataclass(frozen=True)
class Workload:
    """A program, with files of its arguments and of the results that they should give."""

    name: str
    program: Path

    @property
    def inputs(self) -> Path:
        return self.program.with_name(f"{self.name}.in.npz")

    @property
    def expected(self) -> Path:
        return self.program.with_name(f"{self.name}.expected.npz")

    @property
    def unquantized(self) -> Path:
        """The results of the model in floats, if the program is a quantized one."""
        return self.program.with_name(f"{self.name}.float.npz")

    def check(self, results: Iterable[Any]) -> None:
        actual, expected = [np.asarray(result) for result in results], arrays(self.expected)
        if len(actual) != len(expected):
            raise Failure(f"{len(actual)} results, expected {len(expected)}")
        for position, (got, want) in enumerate(zip(actual, expected, strict=True)):
            if (got.shape, got.dtype) != (want.shape, want.dtype):
                raise Failure(f"result {position} is {got.dtype}{got.shape}, expected {want.dtype}{want.shape}")
            if self.unquantized.exists():
                ideal = arrays(self.unquantized)[position]
                error = np.linalg.norm((got - ideal).ravel()) / np.linalg.norm((want - ideal).ravel())
                if not error <= QUANTIZED_TOLERANCE:
                    raise Failure(f"result {position} has {error:.3g} times the error of quantization")
            elif want.dtype in TOLERANCE:
                error = np.linalg.norm((got - want).ravel())
                if not error <= TOLERANCE[want.dtype] * np.linalg.norm(want.ravel()):
                    raise Failure(f"result {position} is off by {error:.3g}")
            elif not np.array_equal(got, want):
                raise Failure(f"result {position} differs")


@dataclass(frozen=True)
class Timing:
    compile_ms: float
    run_us: float
    memory_bytes: int


@dataclass(frozen=True)
class Floor:
    """The least time that a program could take, and what sets it."""

    us: float
    bound: str


@dataclass
class Row:
    """One workload on each engine that applies to it. The first of the timings is the baseline's."""

    name: str
    timings: dict[str, Timing]
    failures: dict[str, str] = field(default_factory=dict)
    floor: Floor | None = None

    @property
    def baseline(self) -> Timing:
        return next(iter(self.timings.values()))

    def run_ratio(self, engine: str) -> float:
        return self.baseline.run_us / self.timings[engine].run_us

    def compile_ratio(self, engine: str) -> float:
        return self.baseline.compile_ms / self.timings[engine].compile_ms


def arrays(file: Path) -> list[np.ndarray]:
    return list(np.load(file).values())


def median_us(call: Callable[[], object], seconds: float = 0.4) -> float:
    call()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6
