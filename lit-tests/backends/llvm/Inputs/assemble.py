"""Compile each workload to PTX, and check that `ptxas` assembles it well for an architecture.

assemble.py ARCHITECTURE... [--only NAME...]
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

sys.path.insert(0, str(Path(__file__).parents[4] / "tools" / "bench"))
import gpu_programs
import programs

WORKLOADS = {
    name: make for group, makers in gpu_programs.GROUPS.items() for name, make in makers.items() if group != "odd"
}
FEWEST_BLOCKS = 128  # the power of two that nearly fills the 132 multiprocessors of an H100
MOST_LOCAL_BYTES = 256
# A step of these has more live numbers than a thread has registers.
KNOWN_TO_SPILL = {"vector_kalman_grad"}
# The further bytes of local memory that these need: for those numbers, and for a matrix.
MORE_LOCAL_BYTES = {"vector_kalman_grad": 128, "batched_hmm": 8 * 8 * 8}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def assembly_problems(program: Path, architecture: str) -> Iterator[str]:
    ptx = program.with_suffix(".ptx")
    output("terrace", "compile", program, "--backend", "cuda", "--gpu-arch", architecture, "--emit", "ptx", "-o", ptx)
    report = output("ptxas", "--verbose", "--gpu-name", architecture, "-o", ptx.with_suffix(".cubin"), ptx)
    usage = re.findall(r"properties for (\w+)\s+(\d+) bytes stack frame, (\d+) bytes spill stores", report)
    if len(usage) != ptx.read_text().count(".entry") or not usage:
        yield f"ptxas does not report on each kernel:\n{report}"
    most_bytes = MOST_LOCAL_BYTES + MORE_LOCAL_BYTES.get(program.stem, 0)
    for kernel, local_bytes, spilled_bytes in usage:
        if (int(spilled_bytes) and program.stem not in KNOWN_TO_SPILL) or int(local_bytes) > most_bytes:
            yield f"{kernel} has {local_bytes} bytes of local memory and spills {spilled_bytes} on {architecture}"


def grid_problems(program: Path) -> Iterator[str]:
    lowered = output("terrace", "compile", program, "--backend", "cuda", "--emit", "ir", "-o", "-")
    grids = [int(blocks) for blocks in re.findall(r"kernel\.launch_func @\w+\[(\d+)\]", lowered)]
    if max(grids, default=0) < FEWEST_BLOCKS:
        yield f"its launches have only {grids} blocks"


def problems(name: str, folder: Path, architectures: list[str]) -> Iterator[str]:
    function, arguments = WORKLOADS[name](np.random.default_rng(0))
    program = folder / f"{name}.mlir"
    program.write_text(jax.jit(function, keep_unused=True).lower(*arguments).as_text())
    try:
        for architecture in architectures:
            yield from assembly_problems(program, architecture)
        if name in programs.DENSE:
            yield from grid_problems(program)
    except subprocess.CalledProcessError as failure:
        yield f"{failure}\n{failure.stdout}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architectures", nargs="+")
    parser.add_argument("--only", nargs="+", default=list(WORKLOADS))
    options = parser.parse_args()
    status = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in options.only:
            for problem in problems(name, Path(folder), options.architectures):
                print(f"{name}: {problem}", flush=True)
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
