"""Runs each pass alone on each part of a file with unregistered ops, and fails if any crashes."""

import re
import subprocess
import sys
from pathlib import Path


def opt(*flags: str, text: str = "") -> subprocess.CompletedProcess[str]:
    command = ["terrace-opt", "--allow-unregistered-dialect", *flags]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False, timeout=60)


passes = re.findall(r"(--[\w-]+)\[=<OPTIONS>\]", opt("--help").stdout)
assert "--canonicalize" in passes
crashes = []
for part in Path(sys.argv[1]).read_text().split("// -----"):
    opt(text=part).check_returncode()
    for name in passes:
        result = opt(name, text=part)
        if result.returncode not in (0, 1):
            crashes.append(f"{name}: {result.stderr}")
sys.exit("\n".join(crashes) or None)
