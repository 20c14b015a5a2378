"""Writes the first corpus of each fuzz target: `seed.py TERRACE FOLDER`."""

import hashlib
import io
import itertools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnx.backend.test.case.node import collect_testcases

ROOT = Path(__file__).resolve().parents[2]
MAX_BYTES = 16384


def programs() -> Iterator[str]:
    """Each part of each lit test, and each of its functions alone, without comments."""
    for path in sorted([*ROOT.glob("lit-tests/**/*.mlir"), *ROOT.glob("examples/*.mlir")]):
        for part in path.read_text(errors="replace").split("// -----"):
            text = "".join(line for line in part.splitlines(keepends=True) if not line.lstrip().startswith("//"))
            yield text
            yield from ("func.func" + function for function in text.split("\nfunc.func")[1:])


def arrays() -> Iterator[bytes]:
    for dtype, save in itertools.product(["?", "<i2", ">f8"], [np.save, np.savez, np.savez_compressed]):
        file = io.BytesIO()
        save(file, np.arange(6).astype(dtype).reshape(2, 3).T)
        yield file.getvalue()


def seeds(terrace: str) -> Iterator[tuple[str, bytes]]:
    def output(*arguments: str | Path) -> bytes:
        return subprocess.run([terrace, "compile", *arguments], capture_output=True, check=True).stdout

    for text in programs():
        yield ("stablehlo" if "stablehlo." in text else "ir"), text.encode()
    yield from (("artifact", path.read_bytes()) for path in ROOT.glob("tools/terrace/tests/artifacts/*.mlirbc"))
    for pipeline in output("--print-pipeline"), output("--print-pipeline", "--backend=gpu-sim"):
        yield "pipeline", pipeline
    yield "pipeline", b"builtin.module(func.func(cse, canonicalize), inline)"
    for path, weights in itertools.product(ROOT.glob("examples/*.mlir"), ["raw", "int8"]):
        yield "bundle", output(path, "--weights", weights, "-o", "-")
    for literal in b"[[1.5, -2e3], [nan, -inf]]", b"[[true], [false]]", b"[[]]", b"[[1, 127]]":
        yield "literal", literal
    yield from (("numpy", array) for array in arrays())
    yield from (("onnx", case.model.SerializeToString()) for case in collect_testcases() if case.model)


def main(terrace: str, folder: Path) -> None:
    for target, seed in seeds(terrace):
        if len(seed) <= MAX_BYTES:
            (folder / target).mkdir(parents=True, exist_ok=True)
            (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
