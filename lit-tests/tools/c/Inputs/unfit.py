"""Makes two objects that cannot be loaded: one needs an instruction that no machine has, and one is too old."""

import re
import subprocess
import sys
from pathlib import Path

CHANGES = {
    "lacking": (rb'(?<="features":\[")....', b"warp"),
    "old": (rb"(?<=terrace\0)[^\0](?=\0{7})", b"\0"),
}

for name, (pattern, replacement) in CHANGES.items():
    path = Path(f"{name}.o")
    program = b"func.func @main() { return }"
    subprocess.run([*sys.argv[1:], "-", "-o", path], input=program, check=True)
    changed, count = re.subn(pattern, replacement, path.read_bytes())
    assert count == 1
    path.write_bytes(changed)
