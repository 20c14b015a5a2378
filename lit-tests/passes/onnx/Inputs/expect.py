"""Runs a function on the interpreter and on Cranelift, and compares its results with numbers given to four places.

expect.py FILE ENTRY INPUT... --gives RESULT...
"""

import json
import re
import subprocess
import sys


def agrees(got: object, want: object) -> bool:
    if isinstance(got, list) and isinstance(want, list):
        return len(got) == len(want) and all(map(agrees, got, want))
    return isinstance(got, int | float) and isinstance(want, int | float) and abs(got - want) < 1e-4


file, entry, *rest = sys.argv[1:]
inputs, expected = rest[: rest.index("--gives")], rest[rest.index("--gives") + 1 :]
for backend in ("interp", "cranelift"):
    command = ["terrace", "run", file, "--entry", entry, "--backend", backend, *(f"--input={it}" for it in inputs)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    results = re.split(r"^arr_\d+: \S+ =", printed, flags=re.MULTILINE)[1:]
    if not agrees(list(map(json.loads, results)), list(map(json.loads, expected))):
        sys.exit(f"@{entry} on {backend} gives\n{printed}")
