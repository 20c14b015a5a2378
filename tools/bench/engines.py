"""Runs a workload on XLA, on Terrace, or on a peer in a process of its own."""

import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from measure import Failure, Timing, Workload, arrays, median_us
from programs import Case

TIMEOUT_S = 90
# The modules that each peer needs, and the packages that hold them.
PEERS = {
    "iree": (["iree.compiler", "iree.runtime"], "iree-base-compiler iree-base-runtime"),
    "pytensor": (["pytensor", "numba"], "pytensor numba"),
    "onnxruntime": (["onnx", "onnxruntime", "huggingface_hub"], "onnx onnxruntime huggingface_hub safetensors"),
}


def output(*command: object) -> str:
    try:
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=TIMEOUT_S, check=False)
    except subprocess.TimeoutExpired:
        raise Failure(f"not done after {TIMEOUT_S} s") from None
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise Failure(next((line for line in lines if line.startswith("error")), lines[-1])[:160])
    return done.stdout


def export(name: str, case: Case, folder: Path) -> tuple[Workload, Timing]:
    """Writes a JAX program's files, with XLA's results as the expected ones, and times it on XLA."""
    (function, arguments), workload = case, Workload(name, folder / f"{name}.mlir")
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    workload.program.write_text(lowered.as_text())
    start = time.perf_counter()
    compiled = lowered.compile()
    compile_ms = (time.perf_counter() - start) * 1e3
    resident = jax.device_put(arguments)
    np.savez(workload.inputs, *arguments)
    np.savez(workload.expected, *jax.tree.leaves(compiled(*resident)))
    run_us = median_us(lambda: jax.block_until_ready(compiled(*resident)))
    return workload, Timing(compile_ms, run_us, compiled.memory_analysis().temp_size_in_bytes)


class Terrace:
    """One backend of a `terrace` command."""

    def __init__(self, command: Path, backend: str) -> None:
        self.command, self.backend = command, backend
        self.compile_ms: dict[Path, float] = {}

    def call(self, *arguments: object) -> str:
        return output(self.command, *arguments, "--backend", self.backend)

    def check(self, workload: Workload, program: Path, *flags: str) -> None:
        results = workload.program.with_name("results.npz")
        self.call("run", program, "--input", workload.inputs, "--output", results, *flags)
        workload.check(arrays(results))

    def bench(self, workload: Workload, program: Path, *flags: str) -> Any:
        return json.loads(self.call("bench", program, "--input", workload.inputs, "--json", *flags))

    def measure(self, workload: Workload) -> Timing:
        self.check(workload, workload.program)
        report = self.bench(workload, workload.program)
        return Timing(report["compile_ms"], report["run_us"], report["arena_bytes"])

    def measure_model(self, workload: Workload) -> Timing:
        """A model is compiled once, to a bundle, which then runs at every size."""
        model, bundle = workload.program, workload.program.with_suffix(f".{self.backend}.terrace")
        if model not in self.compile_ms:
            self.call("compile", model, "-o", bundle)
            self.compile_ms[model] = self.bench(workload, model)["compile_ms"]
        self.check(workload, bundle)
        # Buffers of dynamic size are outside the arena, and only a profile counts them.
        report = self.bench(workload, bundle, "--profile")
        return Timing(self.compile_ms[model], report["run_us"], report["peak_bytes"])


def is_installed(peer: str) -> bool:
    try:
        return all(importlib.util.find_spec(module) for module in PEERS[peer][0])
    except ModuleNotFoundError:
        return False


def measure_peer(peer: str, workload: Workload) -> Timing:
    printed = output(sys.executable, Path(__file__).with_name("peers.py"), peer, workload.name, workload.program)
    return Timing(**json.loads(printed.splitlines()[-1]))
