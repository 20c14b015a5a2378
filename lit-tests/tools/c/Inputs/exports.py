"""Compares the functions that a header declares with those that the libraries in a folder export."""

import re
import subprocess
import sys
from pathlib import Path

header, folder = Path(sys.argv[1]).read_text(), Path(sys.argv[2])


def declared(text: str) -> set[str]:
    return set(re.findall(r"\b(terrace_\w+)\(", re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)))


def symbols(library: str, *flags: str) -> str:
    command = ["nm", "--extern-only", "--defined-only", *flags, str(folder / library)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def compare(expected: set[str], listing: str, pattern: str) -> None:
    exported = set(re.findall(pattern, listing, flags=re.MULTILINE))
    assert expected and exported == expected, exported ^ expected


runtime = symbols("libterrace_rt.a")
compare(declared(header), symbols("libterrace_c.so", "--dynamic"), r" T (\w+)$")
compare(declared(header[: header.index("/* Compilers")]), runtime, r" T (terrace_\w+)$")
assert "terrace_runtime" in runtime and not re.search("cranelift|terrace_core", runtime)
