"""Take the benchmark's workloads through upstream MLIR.

workloads.py engine [NAME...]     export, run on MLIR's engine, and import again
workloads.py generic [NAME...]    pass the generic form of every level through `mlir-opt`
"""

import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
from levels import check_levels, output

sys.path.insert(0, str(Path(__file__).parents[4] / "tools" / "bench"))
import programs
import varied
from measure import Workload, arrays

WORKLOADS = programs.LOOPS | programs.DENSE


def check_engine(workload: Workload) -> None:
    exported, results = (workload.program.with_suffix(suffix) for suffix in (".upstream.mlir", ".npz"))
    output("terrace", "compile", workload.program, "--emit", "mlir", "-o", exported)
    output("mlir-opt", exported)
    for command in [["check-mlir", "--upstream"], ["terrace", "run"]]:
        output(*command, exported, "--input", workload.inputs, "--output", results)
        workload.check(arrays(results))
        results.unlink()


def main(mode: str, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or WORKLOADS:
            print(name, flush=True)
            function, arguments = (WORKLOADS | varied.LOOPS | varied.DENSE)[name](np.random.default_rng(0))
            workload, jitted = Workload(name, Path(folder) / f"{name}.mlir"), jax.jit(function, keep_unused=True)
            workload.program.write_text(jitted.lower(*arguments).as_text())
            if mode == "generic":
                check_levels(workload.program)
            else:
                np.savez(workload.inputs, *arguments)
                np.savez(workload.expected, *jax.tree.leaves(jitted(*arguments)))
                check_engine(workload)


if __name__ == "__main__":
    main(*sys.argv[1:])
