#!/usr/bin/env python3
"""Time Terrace on two forms of one program: `--grad` beside JAX's gradient, and NCHW beside NHWC.

The two take turns, and the quickest of each one's medians counts. Needs `pip install jax`.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import layouts
import programs
from compare import export, mismatch

ROUNDS = 7
GRADIENTS = {"garch": "0", "kalman": "0,1,2", "hmm": "0,1", "predator_prey": "0,1", "lstm": "0,1,2"}


class Bench:
    def __init__(self, terrace: str, folder: Path) -> None:
        self.terrace, self.folder = terrace, folder

    def checked(self, name: str, like: str, *flags: str) -> list[str]:
        """The arguments that run a program, once it has given the results that XLA gave for `like`."""
        for needed in {name, like}:
            export(needed, (programs.LOOPS | layouts.DENSE)[needed], self.folder, seed=0)
        arguments = [str(self.folder / f"{name}.mlir"), "--input", str(self.folder / f"{name}.in.npz"), *flags]
        result = self.folder / "result.npz"
        subprocess.run([self.terrace, "run", *arguments, "--output", result], check=True)
        if problem := mismatch(result, self.folder / f"{like}.expected.npz"):
            raise SystemExit(f"{name}: {problem}")
        return arguments

    def microseconds(self, arguments: list[str]) -> float:
        return float(json.loads(subprocess.check_output([self.terrace, "bench", *arguments, "--json"]))["run_us"])

    def compare(self, title: str, *pair: list[str]) -> None:
        rounds = [[self.microseconds(arguments) for arguments in pair] for _ in range(ROUNDS)]
        first, second = map(min, zip(*rounds, strict=True))
        print(f"{title:40} {first:9.1f} us {second:9.1f} us {first / second:5.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", required=True)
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
