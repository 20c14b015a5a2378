# The RUN and CHECK tests. `scripts/test` runs them all. To run one:
#
#     cargo build -p terrace --bins --examples
#     lit -v lit-tests/tools/opt/split.mlir
#
# `lit` and `filecheck` come from PyPI; `scripts/test` leaves both in target/venv/bin.
# `--param bin=DIRECTORY` takes the commands from somewhere other than target/debug.
#
# RUN lines may use `terrace`, `terrace-opt`, `FileCheck`, `not`, and:
#
#     %check-pass FILE PASSES   compares the file on the interpreter before and after the passes
#                               (tools/terrace/examples/check-pass.rs)
#     %round-trip               checks the test's printed form against its CHECK lines, and that this form and the
#                               generic one both read back as the same IR
#     %python                   is the Python that runs lit

import os
import shlex
import sys
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
target = Path(os.environ.get("CARGO_TARGET_DIR", tests.parent / "target")).resolve()
binaries = Path(lit_config.params.get("bin", target / "debug")).resolve()

config.name = "terrace"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(target / "lit")
config.environment["PATH"] = os.pathsep.join([str(binaries), str(Path(sys.executable).parent), os.environ["PATH"]])

round_trip = [
    "terrace-opt %s -o %t.custom",
    "FileCheck %s < %t.custom",
    "terrace-opt %t.custom | diff - %t.custom",
    "terrace-opt %s --mlir-print-op-generic | terrace-opt | diff - %t.custom",
]
config.substitutions += [
    ("%round-trip", " && ".join(round_trip)),
    ("%python", shlex.quote(sys.executable)),
    ("%check-pass", shlex.quote(str(binaries / "examples" / "check-pass"))),
    (r"\bFileCheck\b", "filecheck"),
]
