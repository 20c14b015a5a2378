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


def arenas(terrace: Path, folder: Path) -> None:
    print(f"{'':20} {'arena':>10} {'peak':>10} {'ratio':>6} {'XLA':>10} {'ratio':>6} {'a thread':>10}")
    to_peak, to_xla = [], []
    for name, make in (programs.LOOPS | programs.DENSE).items():
        function, arguments = make(np.random.default_rng(0))
        lowered = jax.jit(function, keep_unused=True).lower(*arguments)
        analysis = lowered.compile().memory_analysis()
        assert analysis is not None
        (folder / "program.mlir").write_text(lowered.as_text())
        memory = json.loads(subprocess.check_output([terrace, "inspect", folder / "program.mlir", "--json"]))["memory"]
        arena, peak, xla = memory["arena"]["bytes"], memory["arena"]["peak_bytes"], analysis.temp_size_in_bytes
        to_peak.append(max(arena, 1) / max(peak, 1))
        to_xla.append(max(arena, 1) / max(xla, 1))
        print(f"{name:20} {arena:10} {peak:10} {to_peak[-1]:6.3f} {xla:10} {to_xla[-1]:6.2f} {memory['thread_bytes']:10}")
    print(f"arena to peak: worst {max(to_peak):.3f}")
    print(f"arena to XLA: mean {statistics.mean(to_xla):.2f}, worst {max(to_xla):.2f}")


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
        command = [terrace.with_name("terrace-opt"), folder / "buffers.mlir", "--plan-memory", "--mlir-timing"]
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
