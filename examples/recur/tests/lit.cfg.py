# After `cargo build`, run `lit -v tests`. `lit` and `filecheck` come from PyPI.

import os
import sys
from pathlib import Path

import lit.formats

tests = Path(__file__).resolve().parent
workspace = next(folder for folder in tests.parents if (folder / "Cargo.lock").exists())
target = Path(os.environ.get("CARGO_TARGET_DIR", workspace / "target")).resolve()
path = [target / "debug", Path(sys.executable).parent, os.environ["PATH"]]

config.name = "recur"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".recur", ".test"]
config.test_source_root = str(tests)
config.test_exec_root = str(target / "lit-recur")
config.environment["PATH"] = os.pathsep.join(map(str, path))
config.substitutions += [("%programs", str(tests.parent / "programs")), (r"\bFileCheck\b", "filecheck")]
