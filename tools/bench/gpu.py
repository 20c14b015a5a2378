#!/usr/bin/env python3
"""Check programs on a GPU against XLA's results on a CPU, and time them beside JAX on that GPU.

    gpu.py prepare DIR --terrace PATH [NAME...]    needs JAX, and a build with the feature `llvm`, but no GPU
    gpu.py check   DIR --terrace PATH [NAME...]    needs NumPy, any build, and the GPU; uses JAX if that sees the GPU

A NAME is a program of gpu_programs.py, or one of its groups, such as `batched` or `odd`. With `--backend gpu-sim`, both
steps work with any build and no GPU.

DIR stays small: a large argument is stored as a seed, and a large result as sums that every element is part of.

`check` prints microseconds. A `call` includes the transfers of arguments and results. `resident` is a whole call whose
data stays on the GPU, with the wait for its end. `kernels` is the time inside kernels, without the gaps between them.
JAX's products are in full precision. `of copy` is the bandwidth of the kernels, as a share of a copy's on the GPU.
"""

import argparse
import ctypes
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

LARGE_BYTES = 256 << 10
# A prime, so that the elements of a sum come from all over an array.
FINGERPRINT_SIZE = 8191
# The largest error, as a share of the largest element. Other types must be exact.
TOLERANCE = {"float64": 1e-9, "float32": 2e-4, "float16": 2e-3, "bfloat16": 2e-2}
# How a file holds bfloat16, which NumPy itself does not have.
BFLOAT16 = np.dtype("V2")

Record = dict[str, Any]
Arrays = list[np.ndarray]


class Failure(Exception):
    """One program has not compiled, run or given the right results."""


def type_name(array: np.ndarray) -> str:
    return "bfloat16" if array.dtype == BFLOAT16 else str(array.dtype.name)


def to_float64(array: np.ndarray) -> np.ndarray:
    if type_name(array) == "bfloat16":
        array = (array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return array.astype(np.float64)


def recipe_for(array: np.ndarray, seed: int) -> Record:
    sample = to_float64(array.ravel()[:65536])
    return {"type": type_name(array), "shape": array.shape, "mean": sample.mean(), "spread": sample.std(), "seed": seed}


def generate(recipe: Record) -> np.ndarray:
    # Unlike a Generator, a RandomState gives the same numbers in every version of NumPy.
    numbers = np.random.RandomState(recipe["seed"]).normal(recipe["mean"], recipe["spread"], recipe["shape"])
    if recipe["type"] == "bfloat16":
        return (numbers.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    return numbers.astype(recipe["type"])


def fingerprint(array: np.ndarray) -> np.ndarray:
    """A small array's elements, or sums of a large one's with random signs."""
    numbers = to_float64(array).ravel()
    if numbers.size <= FINGERPRINT_SIZE:
        return numbers
    numbers *= np.random.RandomState(0).randint(0, 2, numbers.size, np.int8) * 2 - 1
    return np.pad(numbers, (0, -numbers.size % FINGERPRINT_SIZE)).reshape(-1, FINGERPRINT_SIZE).sum(0)


def load_arguments(folder: Path, name: str, record: Record) -> Arrays:
    stored = np.load(folder / f"{name}.npz")
    return [generate(recipe) if recipe else stored[f"argument{i}"] for i, recipe in enumerate(record["recipes"])]


def check_results(folder: Path, name: str, record: Record, results: Arrays) -> None:
    types = [[type_name(result), list(result.shape)] for result in results]
    if types != record["results"]:
        raise Failure(f"the results are {types}, not {record['results']}")
    stored = np.load(folder / f"{name}.npz")
    for i, result in enumerate(results):
        expected = stored[f"result{i}"]
        error, scale = np.abs(fingerprint(result) - expected).max(initial=0), np.abs(expected).max(initial=0)
        if not error <= TOLERANCE.get(type_name(result), 0) * scale:
            raise Failure(f"result {i} is off by {error:.3g}, at a scale of {scale:.3g}")


def terrace(options: argparse.Namespace, *arguments: object) -> str:
    command = [options.terrace, *map(str, arguments), "--backend", options.backend]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout, check=False)
    except subprocess.TimeoutExpired as expiry:
        raise Failure(f"no answer in {options.timeout} seconds") from expiry
    if done.returncode:
        raise Failure(f"exit {done.returncode}: {done.stderr.strip()[:400]}")
    return done.stdout


def for_jax(arguments: Arrays) -> Arrays:
    bfloat16 = importlib.import_module("jax.numpy").bfloat16
    return [array.view(bfloat16) if array.dtype == BFLOAT16 else array for array in arguments]


def prepare_one(options: argparse.Namespace, group: str, name: str, make: Callable[..., Any], scratch: Path) -> None:
    jax = importlib.import_module("jax")
    function, originals = make(np.random.default_rng(0))
    recipes = [recipe_for(array, i) if array.nbytes > LARGE_BYTES else None for i, array in enumerate(originals)]
    arguments = for_jax([generate(recipe) if recipe else a for recipe, a in zip(recipes, originals, strict=True)])
    lowered = jax.jit(function, keep_unused=True).lower(*arguments)
    source = scratch / f"{name}.mlir"
    source.write_text(lowered.as_text())
    terrace(options, "compile", source, "--gpu-arch", options.gpu_arch, "-o", options.folder / f"{name}.terrace")

    results = [np.asarray(result) for result in jax.tree.leaves(lowered.compile()(*arguments))]
    arrays = {f"argument{i}": array for i, array in enumerate(arguments) if not recipes[i]}
    arrays |= {f"result{i}": fingerprint(result) for i, result in enumerate(results)}
    np.savez_compressed(options.folder / f"{name}.npz", **arrays)
    record = {"group": group, "recipes": recipes, "results": [[type_name(result), result.shape] for result in results]}
    (options.folder / f"{name}.json").write_text(json.dumps(record))


def prepare(options: argparse.Namespace, scratch: Path) -> int:
    os.environ["JAX_PLATFORMS"] = "cpu"
    groups = importlib.import_module("gpu_programs").GROUPS
    options.folder.mkdir(parents=True, exist_ok=True)
    programs = [(group, name) for group, makers in groups.items() for name in makers]
    failures = 0
    for group, name in chosen(options.names, programs):
        try:
            prepare_one(options, group, name, groups[group][name], scratch)
            print(name, flush=True)
        except Failure as failure:
            failures += 1
            print(f"{name:24} FAILED {failure}", flush=True)
    print(f"{sum(file.stat().st_size for file in options.folder.iterdir()) / (1 << 20):.1f} MiB in {options.folder}")
    return failures


def chosen(names: Sequence[str], programs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Those of some groups and programs that are named, or all if none is."""
    if unknown := set(names).difference(*programs):
        sys.exit(f"error: no such program: {', '.join(sorted(unknown))}")
    return [program for program in programs if not names or set(names) & set(program)]


def median_us(call: Callable[[], object], seconds: float = 0.1) -> float:
    call()
    times: list[float] = []
    while not times or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def copy_bandwidth(number: int) -> float | None:
    """The bytes that a copy on a GPU reads and writes in a microsecond, if there is that GPU."""
    size, repeats = ctypes.c_size_t(256 << 20), 10
    device, context, stream = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_void_p()
    source, target = ctypes.c_uint64(), ctypes.c_uint64()

    def call(function: str, *arguments: object) -> None:
        if status := driver[function](*arguments):
            raise OSError(f"{function} failed with error {status}")

    def copy() -> None:
        for _ in range(repeats):
            call("cuMemcpyDtoDAsync_v2", target, source, size, stream)
        call("cuStreamSynchronize", stream)

    try:
        driver = ctypes.CDLL("libcuda.so.1")
        call("cuInit", 0)
        call("cuDeviceGet", ctypes.byref(device), number)
        call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        call("cuCtxPushCurrent_v2", context)
        call("cuStreamCreate", ctypes.byref(stream), 0)
        for address in source, target:
            call("cuMemAlloc_v2", ctypes.byref(address), size)
        bandwidth = 2 * size.value * repeats / median_us(copy)
        for address in source, target:
            call("cuMemFree_v2", address)
        call("cuStreamDestroy_v2", stream)
        call("cuCtxPopCurrent_v2", ctypes.byref(context))
        call("cuDevicePrimaryCtxRelease_v2", device)
    except OSError as error:
        print(f"the bandwidth of a copy is not measured: {error}")
        return None
    return bandwidth


def jax_device(number: int) -> Any:
    """A GPU as JAX knows it, if it does."""
    # By default JAX takes most of the memory, which Terrace needs too.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    try:
        return importlib.import_module("jax").devices("gpu")[number]
    except (ImportError, RuntimeError, IndexError) as error:
        print(f"JAX is not timed: {error}")
        return None


@dataclass
class Checked:
    """A program whose results are right, ready to be timed."""

    call: tuple[object, ...]
    arguments: Arrays
    moved_bytes: int
    by_jax: Any


def compile_by_jax(device: Any, group: str, name: str, arguments: Arrays) -> Any:
    jax = importlib.import_module("jax")
    function, _ = importlib.import_module("gpu_programs").GROUPS[group][name](np.random.default_rng(0))
    with jax.default_matmul_precision("highest"):
        return jax.jit(function).lower(*jax.device_put(for_jax(arguments), device)).compile()


def time_jax(device: Any, checked: Checked, seconds: float) -> Record:
    jax = importlib.import_module("jax")
    arguments = for_jax(checked.arguments)
    resident = jax.device_put(arguments, device)
    return {
        "jax_call_us": median_us(lambda: jax.device_get(checked.by_jax(*jax.device_put(arguments, device))), seconds),
        "jax_resident_us": median_us(lambda: jax.block_until_ready(checked.by_jax(*resident)), seconds),
    }


def check_one(options: argparse.Namespace, name: str, record: Record, device: Any, scratch: Path) -> Checked:
    arguments = load_arguments(options.folder, name, record)
    inputs, outputs = scratch / f"{name}.in.npz", scratch / f"{name}.out.npz"
    np.savez(inputs, *arguments)
    call = options.folder / f"{name}.terrace", "--trust-bundle", "--input", inputs, "--device", options.device
    terrace(options, "run", *call, "--output", outputs)
    results = list(np.load(outputs).values())
    outputs.unlink()
    check_results(options.folder, name, record, results)
    by_jax = compile_by_jax(device, record["group"], name, arguments) if device and record["group"] != "odd" else None
    return Checked(call, arguments, sum(array.nbytes for array in arguments + results), by_jax)


def time_one(options: argparse.Namespace, checked: Checked, device: Any) -> Record:
    report = json.loads(terrace(options, "bench", *checked.call, "--json", "--budget-ms", options.budget_ms))
    figures = {"call_us": report["run_us"], **report["device"], "bytes": checked.moved_bytes}
    return figures | (time_jax(device, checked, options.budget_ms / 1e3) if device else {})


def describe(group: str, figures: Record, bandwidth: float | None) -> str:
    if not figures:
        return "right"
    call, resident, kernels = figures["call_us"], figures["resident_us"], figures["kernel_us"]
    text = f"right | call {call:10.1f} resident {resident:10.1f}"
    text += f" kernels {kernels:10.1f} in {figures['launches']:5} launches"
    if "jax_call_us" in figures:
        jax_call, jax_resident = figures["jax_call_us"], figures["jax_resident_us"]
        text += f" | JAX call {jax_call:10.1f} {jax_call / call:6.2f}x"
        text += f" resident {jax_resident:10.1f} {jax_resident / resident:6.2f}x"
    if group == "streaming" and bandwidth and kernels:
        text += f" | {figures['bytes'] / kernels / bandwidth:4.0%} of copy"
    return text


def check(options: argparse.Namespace, scratch: Path) -> int:
    records = {file.stem: json.loads(file.read_text()) for file in options.folder.glob("*.json")}
    if not records:
        sys.exit(f"error: nothing has been prepared in {options.folder}")
    programs = chosen(options.names, sorted((record["group"], name) for name, record in records.items()))
    compares = options.backend == "cuda" and not options.no_times
    bandwidth = copy_bandwidth(options.device) if compares else None
    device = jax_device(options.device) if compares and not options.no_jax else None
    if bandwidth:
        print(f"a copy reads and writes {bandwidth / 1e3:.0f} GB/s")
    # All are checked before any is timed, so that the timed one has the machine to itself.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        checks = [pool.submit(check_one, options, name, records[name], device, scratch) for _, name in programs]
    failures = 0
    for (group, name), check in zip(programs, checks, strict=True):
        try:
            checked, is_timed = check.result(), not options.no_times and group != "odd"
            outcome = describe(group, time_one(options, checked, device) if is_timed else {}, bandwidth)
        except Failure as failure:
            failures += 1
            outcome = f"FAILED {failure}"
        print(f"{name:24} {outcome}", flush=True)
    print(f"{len(programs) - failures} of {len(programs)} are right")
    return failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["prepare", "check"])
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--terrace", required=True, metavar="PATH")
    parser.add_argument("--backend", choices=["cuda", "gpu-sim"], default="cuda")
    parser.add_argument("--gpu-arch", default="sm_80", help="what `prepare` compiles for")
    parser.add_argument("--device", type=int, default=0, help="the GPU that `check` runs on")
    parser.add_argument("--no-times", action="store_true", help="only check the results")
    parser.add_argument("--no-jax", action="store_true", help="time Terrace alone")
    parser.add_argument("--budget-ms", type=int, default=30, help="how long the calls for one figure are repeated")
    parser.add_argument("--timeout", type=float, default=300, help="the seconds that one command may take")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        step = prepare if options.step == "prepare" else check
        return 1 if step(options, Path(scratch)) else 0


if __name__ == "__main__":
    sys.exit(main())
