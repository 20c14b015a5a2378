"""Writes the artifacts in this folder from `program.mlir`. It needs JAX."""

from pathlib import Path

from jax.extend.mlir import ir
from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo

FOLDER = Path(__file__).parent

for version in "0.9.0", "1.27.0":
    with mlir.make_ir_context():
        module = ir.Module.parse((FOLDER / "program.mlir").read_text())
        (FOLDER / f"{version}.mlirbc").write_bytes(stablehlo.serialize_portable_artifact(module, version))
