#!/usr/bin/env python3
"""Check by the simulator's counts that programs would fill a GPU at full size. It needs JAX, but no GPU.

A NAME is a program of gpu_programs.py, or one of its groups. The default is all but `odd`.

Each program goes through `terrace count --sample`. It fails if:

- launches that keep less than half of the GPU busy hold most of its work, unless it is one chain of dependent steps;
- it is in the group `pairs`, and its arena is large enough for an array of all pairs;
- it is in the group `batched`, and a launch or a wait is repeated;
- it is in `streaming` or `batched`, and moves over 1.25 times the sectors of one pass over its arguments and results.
  A gradient may also write its traces, read those, and read its arguments again.
"""

import argparse
import json
import math
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

os.environ["JAX_PLATFORMS"] = "cpu"

import gpu
import gpu_programs
import jax
import numpy as np
from gpu import Failure, Record
from programs import Maker

SECTOR_BYTES = 32
MAX_PASSES = 1.25
# Pairs of thousands of points take far more than this, and copies of the arguments and results take less.
MAX_ARENA_PASSES = 4
# A call of fewer rounds is over in about the time of a few launches.
MIN_ROUNDS = 10_000
# Each step of these needs the step before, and is too small for a GPU.
CHAINS = {"loops"}


def count(options: argparse.Namespace, make: Maker, scratch: Path) -> Record:
    """The counts of a call, and the bytes of its arguments and results."""
    function, arguments = make(np.random.default_rng(0))
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    source, inputs = scratch / "program.mlir", scratch / "inputs.npz"
    source.write_text(lowered.as_text())
    np.savez(inputs, *arguments)
    flags = "--json", "--sample", options.sample, "--gpu-arch", options.gpu_arch
    counts: Record = json.loads(gpu.terrace(options, "count", source, "--input", inputs, *flags))
    arrays = [*arguments, *jax.tree.leaves(lowered.out_info)]
    return counts | {"bytes": sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays)}


def passes(counts: Record) -> float:
    """The sectors that were moved, as a multiple of those of the arguments and results."""
    return float(counts["sectors_moved"] * SECTOR_BYTES / counts["bytes"])


def flaws(group: str, name: str, counts: Record) -> Iterator[str]:
    idle = sum(kernel["rounds"] for kernel in counts["kernels"] if kernel["busy"] < 0.5)
    if group not in CHAINS and counts["rounds"] >= MIN_ROUNDS and 2 * idle > counts["rounds"]:
        yield "mostly idle"
    if group == "pairs" and counts["arena_bytes"] > MAX_ARENA_PASSES * counts["bytes"]:
        yield "stores all pairs"
    if group == "batched" and any(kernel["runs"] > 1 for kernel in counts["kernels"]):
        yield "a launch for each step"
    needed = 2 + 2 * counts["arena_bytes"] / counts["bytes"] if name.endswith("_grad") else 1
    if group in ("streaming", "batched") and passes(counts) > MAX_PASSES * needed:
        yield "more than one pass"


def describe(counts: Record) -> str:
    coalescing = counts["sectors_requested"] / max(counts["sectors_if_coalesced"], 1)
    conflicts = 1 + counts["bank_conflicts"] / max(counts["shared_accesses"], 1)
    text = f"{counts['launches']:8} {counts['waits']:5} {counts['rounds']:11} {counts['busy']:5.0%}"
    text += f" {passes(counts):8.2f} {coalescing:9.2f} {conflicts:6.2f} {counts['arena_bytes'] / (1 << 20):9.1f}"
    return text + (" sample" if counts["skipped_blocks"] else "    all")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--terrace", required=True, metavar="PATH")
    parser.add_argument("--gpu-arch", default="sm_90", help="what the programs are compiled for")
    parser.add_argument("--sample", type=int, default=16, help="the blocks of each launch that are simulated")
    parser.add_argument("--timeout", type=float, default=60, help="the seconds that one program may take")
    parser.set_defaults(backend="gpu-sim")
    options = parser.parse_intermixed_args()
    groups = gpu_programs.GROUPS
    programs = [(group, name) for group, makers in groups.items() for name in makers]
    programs = gpu.chosen(options.names or [group for group in groups if group != "odd"], programs)

    print(f"{'':24} launches waits      rounds  busy   passes requested  banks arena MiB blocks")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for group, name in programs:
            try:
                counts = count(options, groups[group][name], Path(scratch))
                figures, found = describe(counts), list(flaws(group, name, counts))
            except Failure as failure:
                figures, found = "", [str(failure)]
            failures += bool(found)
            print(f"{name:24} {figures}" + (f"  FAILED {', '.join(found)}" if found else ""), flush=True)
    print(f"{len(programs) - failures} of {len(programs)} pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
