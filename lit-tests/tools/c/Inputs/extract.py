"""Writes each block of a page that starts with `// NAME` to that file, and what follows `$ ./NAME` to NAME.txt."""

import re
import sys
from pathlib import Path

page = Path(sys.argv[1]).read_text()
for text, name in re.findall(r"^```\w+\n(// (\S+)\n.*?)^```", page, flags=re.DOTALL | re.MULTILINE):
    Path(name).write_text(text)
for name, text in re.findall(r"^\$ \./(\w+)[^\n]*\n(.*?)^```", page, flags=re.DOTALL | re.MULTILINE):
    Path(f"{name}.txt").write_text(text)
