"""Check that `mlir-opt` accepts the generic form of a program at every level, and that its output reads back the same.

levels.py FILE
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path


def output(*command: str | Path, text: str | None = None, stream: str = "stdout") -> str:
    done = subprocess.run(command, input=text, text=True, capture_output=True, check=False)
    assert done.returncode == 0, f"{command} failed:\n{done.stderr[:4000]}"
    return done.stderr if stream == "stderr" else done.stdout


def check_levels(program: str | Path) -> None:
    generic = ["terrace-opt", "--mlir-print-op-generic"]
    levels = [output(*generic, program)]
    for pipeline in ["--cpu-pipeline", "--gpu-pipeline"]:
        dumps = output(*generic, program, pipeline, "--mlir-print-ir-after-change", stream="stderr")
        levels += re.split(r"// -----// IR Dump After .*\n", dumps)[1:]
    assert len(levels) > 10, "the passes have printed too little"
    text = "\n// -----\n".join(dict.fromkeys(levels))
    expected = output(*generic, "--split-input-file", text=text)
    upstream = output("mlir-opt", "--allow-unregistered-dialect", "--split-input-file", text=text)
    found = output(*generic, "--split-input-file", text=upstream)
    difference = difflib.unified_diff(expected.splitlines(), found.splitlines(), n=0, lineterm="")
    assert found == expected, "\n".join(list(difference)[:20])


if __name__ == "__main__":
    check_levels(sys.argv[1])
