#!/usr/bin/env python3
"""Check published ONNX models against ONNX Runtime, and time both.

    onnx_models.py --terrace PATH [--only NAME] [--threads N] [--backend NAME] [--models FOLDER]

Each model is compiled once, to a bundle, which then runs at every size. Needs
`pip install onnx onnxruntime huggingface_hub`, and `torch timm` for the ResNet, which is exported into FOLDER.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

Inputs = dict[str, Any]

# The largest error that is allowed, as a fraction of the largest magnitude in the output.
TOLERANCE = 1e-4


def minilm(_: Path) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def sentences(rng: np.random.Generator) -> Iterator[Inputs]:
    for batch, length in [(1, 1), (1, 16), (1, 128), (3, 37), (8, 64)]:
        lengths = [length, *rng.integers(1, length + 1, batch - 1)]
        yield {
            "input_ids": rng.integers(0, 30522, (batch, length)),
            "attention_mask": (np.arange(length) < np.array(lengths)[:, None]).astype(np.int64),
            "token_type_ids": rng.integers(0, 2, (batch, length)),
        }


def resnet(folder: Path) -> Path:
    path = folder / "resnet18.onnx"
    if not path.exists():
        import timm
        import torch

        folder.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(
            timm.create_model("resnet18.a1_in1k", pretrained=True).eval(),
            (torch.zeros(2, 3, 224, 224),),
            path,
            input_names=["image"],
            dynamic_axes={"image": {0: "batch", 2: "height", 3: "width"}},
            dynamo=False,
        )
    return path


def images(rng: np.random.Generator) -> Iterator[Inputs]:
    for batch, height, width in [(1, 224, 224), (4, 224, 224), (2, 97, 160)]:
        yield {"image": rng.normal(size=(batch, 3, height, width)).astype(np.float32)}


MODELS: dict[str, tuple[Callable[[Path], Path], Callable[[np.random.Generator], Iterator[Inputs]]]] = {
    "minilm": (minilm, sentences),
    "resnet18": (resnet, images),
}


def milliseconds(call: Callable[..., object], *arguments: object) -> float:
    """The median time of a call, over about half a second."""
    times: list[float] = []
    while sum(times) < 500 or len(times) < 3:
        start = time.perf_counter()
        call(*arguments)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def compare(name: str, options: argparse.Namespace, scratch: Path) -> bool:
    def terrace(*arguments: object) -> str:
        command = [options.terrace, *arguments, "--backend", options.backend, "--threads", options.threads]
        return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True).stdout

    fetch, make_inputs = MODELS[name]
    model, (bundle, given, results) = fetch(options.models), (scratch / it for it in ("m.terrace", "in.npz", "out.npz"))
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = options.threads
    # Idle threads that spin would take the cores from the other side.
    settings.add_session_config_entry("session.force_spinning_stop", "1")
    loading = milliseconds(onnxruntime.InferenceSession, model, settings)
    session = onnxruntime.InferenceSession(model, settings)
    terrace("compile", model, "-o", bundle)

    agrees = True
    for position, inputs in enumerate(make_inputs(np.random.default_rng(0))):
        np.savez(given, **inputs)
        if position == 0:
            compiling = json.loads(terrace("bench", model, "--input", given, "--json"))["compile_ms"]
            print(f"{name}: compiled in {compiling:.0f} ms, loaded by ONNX Runtime in {loading:.0f} ms")
        terrace("run", bundle, "--input", given, "--output", results)
        pairs = zip(np.load(results).values(), session.run(None, inputs), strict=True)
        errors = [
            np.abs(got - want).max() / np.abs(want).max() if got.shape == want.shape else np.inf for got, want in pairs
        ]
        agrees &= bool(np.max(errors) <= TOLERANCE)
        ours = json.loads(terrace("bench", bundle, "--input", given, "--json"))["run_us"] / 1e3
        theirs = milliseconds(session.run, None, inputs)
        shape = "x".join(map(str, next(iter(inputs.values())).shape))
        print(f"  {shape:14}error {np.max(errors):.1e} {ours:8.2f} ms against {theirs:8.2f} ms: {theirs / ours:.2f}x")
    return agrees


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--terrace", required=True)
    parser.add_argument("--only", choices=MODELS)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--backend", default="cranelift")
    parser.add_argument("--models", type=Path, default=Path(__file__).resolve().parents[2] / "target" / "models")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wrong = [name for name in MODELS if options.only in (None, name) and not compare(name, options, Path(scratch))]
    for name in wrong:
        print(f"{name} does not match ONNX Runtime", file=sys.stderr)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
