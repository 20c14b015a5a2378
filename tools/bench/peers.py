"""Checks and times one workload on one peer, for compare.py, and prints the timing as JSON.

    peers.py PEER NAME PROGRAM

In a process of its own a peer compiles from cold, and neither its crashes nor its idle threads disturb the others.
"""

import dataclasses
import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import Failure, Timing, Workload, arrays, median_us

Call = Callable[[], Sequence[Any]]
# Compiles, and returns the ways in which the program can be called. The quickest counts.
Compile = Callable[[], list[Call]]


def iree(workload: Workload) -> Compile:
    from iree import compiler, runtime

    def load(code: bytes, driver: str) -> Call:
        module = runtime.load_vm_flatbuffer(code, driver=driver)
        resident = [runtime.asdevicearray(runtime.get_device(driver), array) for array in arrays(workload.inputs)]
        main = module["main"]
        return lambda: results if isinstance(results := main(*resident), tuple | list) else [results]

    def build() -> list[Call]:
        flags = ["--iree-opt-level=O3", "--iree-llvmcpu-target-cpu=host", "--iree-input-demote-f64-to-f32=false"]
        try:
            code = compiler.compile_file(
                str(workload.program), target_backends=["llvm-cpu"], input_type="stablehlo", extra_args=flags
            )
        except compiler.CompilerToolError as problem:
            message = re.search(r"error: (.*)", str(problem))
            raise Failure(message[1] if message else "its compiler crashed") from None
        return [load(code, driver) for driver in ("local-sync", "local-task")]

    return build


def pytensor(workload: Workload) -> Compile:
    cache = tempfile.mkdtemp(dir=workload.program.parent)
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={cache}"
    import pytensor
    import pytensor_programs

    arguments = arrays(workload.inputs)
    variables = [pytensor.tensor.tensor(dtype=array.dtype.name, shape=array.shape) for array in arguments]
    results = pytensor_programs.PROGRAMS[workload.name](*variables)

    def build() -> list[Call]:
        call = partial(pytensor.function(variables, results, mode="NUMBA", trust_input=True), *arguments)
        call()  # Numba compiles at the first call.
        return [call]

    return build


def onnxruntime(workload: Workload) -> Compile:
    """Its results are the expected ones."""
    import onnxruntime

    settings, inputs = onnxruntime.SessionOptions(), dict(np.load(workload.inputs))
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    if (original := workload.program.with_suffix(".float.onnx")).exists():
        np.savez(workload.unquantized, *onnxruntime.InferenceSession(original, settings).run(None, inputs))
    return lambda: [partial(onnxruntime.InferenceSession(workload.program, settings).run, None, inputs)]


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def measure(peer: str, workload: Workload) -> Timing:
    build = {"iree": iree, "pytensor": pytensor, "onnxruntime": onnxruntime}[peer](workload)
    start = time.perf_counter()
    calls = build()
    compile_ms, before = (time.perf_counter() - start) * 1e3, resident_bytes()
    results = [call() for call in calls]
    memory_bytes = max(resident_bytes() - before, 0)
    if peer == "onnxruntime":
        np.savez(workload.expected, *results[0])
    for each in results:
        workload.check(each)
    return Timing(compile_ms, min(median_us(call, 0.5 / len(calls)) for call in calls), memory_bytes)


if __name__ == "__main__":
    try:
        print(json.dumps(dataclasses.asdict(measure(sys.argv[1], Workload(sys.argv[2], Path(sys.argv[3]))))))
    except Failure as failure:
        sys.exit(f"error: {failure}")
