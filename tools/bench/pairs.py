#!/usr/bin/env python3
"""Time Terrace on two forms of one program: `--grad` beside JAX's gradient, and NCHW beside NHWC.

The two take turns, and the quickest of each one's medians counts. Needs `pip install jax`.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

import layouts
import numpy as np
import programs
from engines import Terrace, export

ROUNDS = 7
MAKERS: dict[str, programs.Maker] = {**programs.LOOPS, **layouts.DENSE}
GRADIENTS = {"garch": "0", "kalman": "0,1,2", "hmm": "0,1", "predator_prey": "0,1", "lstm": "0,1,2"}


class Bench:
    def __init__(self, terrace: Path, folder: Path) -> None:
        self.terrace, self.folder = Terrace(terrace, "cranelift"), folder

    def checked(self, name: str, like: str, *flags: str) -> Callable[[], float]:
        """What times a program, once it has given the results that XLA gave for `like`."""
        cases = {it: MAKERS[it](np.random.default_rng(0)) for it in (name, like)}
        workloads = {it: export(it, case, self.folder)[0] for it, case in cases.items()}
        program = workloads[name].program
        self.terrace.check(workloads[like], program, *flags)
        return lambda: float(self.terrace.bench(workloads[like], program, *flags)["run_us"])

    def compare(self, title: str, *pair: Callable[[], float]) -> None:
        rounds = [[microseconds() for microseconds in pair] for _ in range(ROUNDS)]
        first, second = map(min, zip(*rounds, strict=True))
        print(f"{title:40} {first:9.1f} us {second:9.1f} us {first / second:5.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", type=Path, required=True)
    terrace = parser.parse_args().terrace
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(terrace, Path(scratch))
        for name, positions in GRADIENTS.items():
            derived = f"{name}_grad"
            own = bench.checked(name, derived, "--grad", positions)
            bench.compare(f"{name}: --grad, JAX's gradient", own, bench.checked(derived, derived))
        for chain in [name.removesuffix("_nchw") for name in layouts.DENSE if name.endswith("_nchw")]:
            forms = [f"{chain}_nchw", f"{chain}_nhwc"]
            bench.compare(f"{chain}: NCHW, NHWC", *(bench.checked(form, form) for form in forms))


if __name__ == "__main__":
    main()
