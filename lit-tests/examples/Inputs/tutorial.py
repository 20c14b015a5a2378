"""Checks a page against the crate that it describes: `tutorial.py PAGE CRATE`.

A block that is not `sh` or `console` must stand in one of the crate's files, with any indentation, and with anything in
place of a line `// ...`. In a `console` block each `$ command` is run in the crate, and must print what follows it.
"""

import re
import subprocess
import sys
from pathlib import Path


def is_excerpt(block: str, text: str) -> bool:
    lines = (".*?" if line.strip() == "// ..." else f" *{re.escape(line.strip())}\n" for line in block.splitlines())
    return re.search("^" + "".join(lines), text, re.MULTILINE | re.DOTALL) is not None


def main(page: Path, crate: Path) -> None:
    paths = [crate / "Cargo.toml", *crate.glob("src/**/*"), *crate.glob("programs/*"), *crate.glob("tests/*")]
    files = [path.read_text() for path in paths if path.is_file()]
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    complaints = [] if blocks else ["the page has no blocks"]
    for language, block in blocks:
        if language == "console":
            for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, expected = example.split("\n", 1)
                shell = ["sh", "-c", f"exec 2>&1; {command}"]
                found = subprocess.run(shell, cwd=crate, stdout=subprocess.PIPE, text=True, check=False).stdout
                if found != expected:
                    complaints.append(f"`{command}` prints\n{found}and the page says\n{expected}")
        elif language != "sh" and not any(is_excerpt(block, text) for text in files):
            complaints.append(f"no file has this:\n{block}")
    sys.exit("\n".join(complaints) or None)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
