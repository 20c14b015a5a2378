#!/usr/bin/env python3
"""Time `terrace-opt --canonicalize --cse` beside `mlir-opt`, from start to exit, on generated `arith` programs."""

import argparse
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SIZES = [(100, 1_000), (1_000, 1_000), (1, 100_000), (1, 1_000_000)]
OPS = {"i32": ["addi", "subi", "muli", "andi", "ori", "xori"], "f32": ["addf", "subf", "mulf", "divf"]}


def function(name: str, length: int, rng: random.Random) -> str:
    """A chain for each type, with constants, repeated work and dead ends beside it."""
    values = {"i32": ["%a", "%b"], "f32": ["%x", "%y"]}
    chains = {"i32": "%a", "f32": "%x"}
    lines: list[tuple[str, str]] = []
    for n in range(length):
        ty, kind = rng.choice(list(OPS)), rng.random()
        if kind < 0.15:
            text = f"arith.constant {rng.randrange(1, 100)}{'.0' * (ty == 'f32')} : {ty}"
        elif kind < 0.3 and lines:
            ty, text = rng.choice(lines[-20:])
        elif kind < 0.5:
            text = f"arith.{rng.choice(OPS[ty])} {', '.join(rng.choices(values[ty][-8:], k=2))} : {ty}"
        else:
            other = rng.choice([value for value in values[ty][-8:] + values[ty][:2] if value != chains[ty]])
            text = f"arith.{rng.choice(OPS[ty][:2])} {chains[ty]}, {other} : {ty}"
            chains[ty] = f"%{n}"
        lines.append((ty, text))
        values[ty].append(f"%{n}")
    body = "".join(f"  %{n} = {text}\n" for n, (_, text) in enumerate(lines))
    header = f"func.func @{name}(%a: i32, %b: i32, %x: f32, %y: f32) -> (i32, f32)"
    return f"{header} {{\n{body}  return {chains['i32']}, {chains['f32']} : i32, f32\n}}\n"


def measure(tool: str, program: Path) -> tuple[float, float, int]:
    """Seconds, peak MiB and the lines that are left. GNU time starts the tool, since a peak survives `exec`."""
    output, peak = program.with_suffix(".out"), program.with_suffix(".peak")
    command = ["time", "--format=%M", f"--output={peak}", tool, "--canonicalize", "--cse", str(program)]
    with output.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(command, stdout=file, check=True)
        seconds = time.perf_counter() - start
    return seconds, int(peak.read_text()) / 1024, output.read_bytes().count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--terrace-opt", default="target/release/terrace-opt")
    parser.add_argument("--mlir-opt", default="mlir-opt-22")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(f"On {os.cpu_count()} cores. Each pair is Terrace's figure, then MLIR's.\n")
    print("| Functions | Ops in each | Seconds | Ratio | Peak MiB | Lines left |\n|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "arith.mlir"
        for count, length in SIZES:
            rng = random.Random(0)
            program.write_text("".join(function(f"f{n}", length, rng) for n in range(count)))
            tools = options.terrace_opt, options.mlir_opt
            rounds = [[measure(tool, program) for tool in tools] for _ in range(options.rounds)]
            ours, theirs = (
                [statistics.median(x) for x in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
            )
            cells = [f"{count:,}", f"{length:,}", f"{ours[0]:.2f}, {theirs[0]:.2f}", f"{theirs[0] / ours[0]:.1f}"]
            print("|", " | ".join(cells + [f"{ours[n]:,.0f}, {theirs[n]:,.0f}" for n in (1, 2)]), "|", flush=True)


if __name__ == "__main__":
    main()
