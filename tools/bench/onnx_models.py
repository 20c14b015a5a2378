"""ONNX models, with their weights inside: published ones, and small ones that are built here.

Each entry maps a folder to a model in it, and to its inputs at each of several sizes. A quantized model has the
model in floats beside it, which its results are judged by.
"""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from programs import normal32

Inputs = dict[str, np.ndarray]
# Writes the model to a file, and returns its inputs by the name of their size.
Maker = Callable[[Generator, Path], dict[str, Inputs]]


class Graph:
    """A model of one input, `x`, whose last node gives the output."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.weights: list[Any] = []

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: object) -> str:
        from onnx import helper, numpy_helper

        names = []
        for given in inputs:
            if not isinstance(given, str):
                self.weights.append(numpy_helper.from_array(given, f"w{len(self.weights)}"))
            names.append(given if isinstance(given, str) else self.weights[-1].name)
        result = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def save(self, file: Path, *shape: int | str) -> None:
        from onnx import TensorProto, helper

        given = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
        result = helper.make_tensor_value_info(self.nodes[-1].output[0], TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, file.stem, [given], [result], self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
        file.write_bytes(model.SerializeToString())


def normal_inputs(rng: Generator, *shapes: tuple[int, ...]) -> dict[str, Inputs]:
    return {"x".join(map(str, shape)): {"x": normal32(rng, *shape)} for shape in shapes}


def minilm(published: str, *sizes: tuple[int, int]) -> Maker:
    def sentences(rng: Generator, batch: int, length: int) -> Inputs:
        lengths = np.array([length, *rng.integers(1, length + 1, batch - 1)])
        return {
            "input_ids": rng.integers(0, 30522, (batch, length)),
            "attention_mask": (np.arange(length) < lengths[:, None]).astype(np.int64),
            "token_type_ids": rng.integers(0, 2, (batch, length)),
        }

    def make(rng: Generator, file: Path) -> dict[str, Inputs]:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{published}.onnx"), file)
        if published != "model":
            original = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
            shutil.copyfile(original, file.with_suffix(".float.onnx"))
        return {f"{batch}x{length}": sentences(rng, batch, length) for batch, length in sizes}

    return make


def resnet18(rng: Generator, file: Path) -> dict[str, Inputs]:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    node, weights = Graph(), load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))

    def normalized(x: str, conv: str, norm: str, stride: int) -> str:
        kernel = weights[f"{conv}.weight"]
        x = node("Conv", x, kernel, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)
        statistics = (weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var"))
        return node("BatchNormalization", x, *statistics)

    x = node("Relu", normalized("x", "conv1", "bn1", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{position}" for layer in range(1, 5) for position in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        y = node("Relu", normalized(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = normalized(y, f"{block}.conv2", f"{block}.bn2", 1)
        shortcut = x if stride == 1 else normalized(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = node("Relu", node("Add", y, shortcut))
    node("Gemm", node("Flatten", node("GlobalAveragePool", x)), weights["fc.weight"], weights["fc.bias"], transB=1)
    node.save(file, "batch", 3, "height", "width")
    return normal_inputs(rng, (1, 3, 224, 224), (2, 3, 97, 160))


def perceptron(rng: Generator, file: Path) -> dict[str, Inputs]:
    node = Graph()
    hidden = node("Relu", node("Gemm", "x", normal32(rng, 1024, 784, scale=0.04), normal32(rng, 1024), transB=1))
    node("Gemm", hidden, normal32(rng, 256, 1024, scale=0.03), normal32(rng, 256), transB=1)
    node.save(file, "batch", 784)
    return normal_inputs(rng, (1, 784), (256, 784))


def recurrent(operator: str, gates: int, **attributes: object) -> Maker:
    def make(rng: Generator, file: Path) -> dict[str, Inputs]:
        node, rows = Graph(), gates * 128
        weights = normal32(rng, 1, rows, 64, scale=0.1), normal32(rng, 1, rows, 128, scale=0.1)
        node(operator, "x", *weights, normal32(rng, 1, 2 * rows), hidden_size=128, **attributes)
        node.save(file, "steps", "batch", 64)
        return normal_inputs(rng, (200, 1, 64), (100, 16, 64))

    return make


MODELS: dict[str, Maker] = {
    "minilm": minilm("model", (1, 16), (1, 32), (1, 64), (1, 128), (3, 37)),
    "minilm_int8": minilm("model_quantized", (1, 16), (1, 128), (3, 37)),
    "resnet18": resnet18,
    "perceptron": perceptron,
    "lstm_layer": recurrent("LSTM", 4),
    "gru_layer": recurrent("GRU", 3, linear_before_reset=1),
}
