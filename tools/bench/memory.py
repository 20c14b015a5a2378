#!/usr/bin/env python3
"""Measure Terrace's memory plans: each program's arena beside XLA's temporaries, and the time to plan many buffers.

Needs `pip install jax`.
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import jax
import numpy as np
import programs

BUFFERS = 10_000
# XLA hands chains of products to a library, and leaves the buffers inside such a chain out of its temporaries.
WITHOUT_LIBRARY = {"xla_cpu_experimental_ynn_fusion_type": ""}


def arenas(terrace: Path, folder: Path) -> None:
    print(f"{'':20}", *(f"{title:>12}" for title in ("arena", "peak", "XLA", "XLA, unfused", "a thread")))
    rows = []
    for name, make in (programs.LOOPS | programs.DENSE).items():
        function, arguments = make(np.random.default_rng(0))
        lowered = jax.jit(function, keep_unused=True).lower(*arguments)
        (folder / "program.mlir").write_text(lowered.as_text())
        memory = json.loads(subprocess.check_output([terrace, "inspect", folder / "program.mlir", "--json"]))["memory"]
        xla = [lowered.compile(options).memory_analysis().temp_size_in_bytes for options in (None, WITHOUT_LIBRARY)]
        rows.append([memory["arena"]["bytes"], memory["arena"]["peak_bytes"], *xla, memory["thread_bytes"]])
        print(f"{name:20}", *(f"{size:12}" for size in rows[-1]))
    print(f"{'mean':20}", *(f"{statistics.mean(column):12.0f}" for column in zip(*rows, strict=True)))
    print(f"arena to peak: at most {max(arena / peak for arena, peak, *_ in rows if peak):.3f}")


def many_buffers(longest: int) -> str:
    """A function whose buffers have random sizes, and are read up to `longest` steps after they are written."""
    rng = random.Random(0)
    steps: list[list[str]] = [[] for _ in range(BUFFERS + longest)]
    for i in range(BUFFERS):
        size = rng.randint(1, 2 << rng.randrange(14))
        ty = f"memref<{size}xf32>"
        steps[i] += [f"%b{i} = buffer.alloc [{size}] : {ty}", f"buffer.store %x, %b{i}[0] : {ty}"]
        steps[i + rng.randrange(longest)].append(f"%y{i} = buffer.load %b{i}[0] : {ty}")
    return "\n".join(["func.func @main(%x: f32) {", *(line for step in steps for line in step), "return }"])


def planning(terrace: Path, folder: Path) -> None:
    for longest in (20, BUFFERS // 2):
        (folder / "buffers.mlir").write_text(many_buffers(longest))
        command = [
            str(terrace.with_name("terrace-opt")),
            str(folder / "buffers.mlir"),
            "--plan-memory",
            "--mlir-timing",
        ]
        timing = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        (milliseconds,) = re.findall(r"([\d.]+) ms .* plan-memory", timing)
        print(f"planning {BUFFERS} buffers that live for up to {longest} steps: {milliseconds} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace", type=Path, required=True)
    terrace = parser.parse_args().terrace
    with tempfile.TemporaryDirectory() as scratch:
        arenas(terrace, Path(scratch))
        planning(terrace, Path(scratch))


if __name__ == "__main__":
    main()
