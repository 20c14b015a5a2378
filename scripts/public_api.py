"""Compares the public API of the crate `terrace` with its snapshot, or with `--update` writes that anew.

The API is what rustdoc shows, items from other crates included. After a release no line may go or change.
"""

import difflib
import html
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SNAPSHOT = ROOT / "tools/terrace/tests/released/api.txt"
PAGES = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "doc/terrace"

DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>|<h([34]) class="code-header">(.*?)</h\2>', re.DOTALL)
# What follows is not the item's own.
END = re.compile(r'<h2 id="(?:blanket-implementations|implementors|foreign-impls)"')
INHERITED = re.compile(r'<h2 id="deref-methods.*?(?=<h2 id="trait-implementations")', re.DOTALL)
# The other traits that the compiler implements are not promised.
AUTOMATIC = re.compile(r"impl.* (!|Freeze|Unpin|UnsafeUnpin|(Ref)?UnwindSafe|StructuralPartialEq)\w* for ")


def plain(markup: str) -> str:
    markup = re.sub(r'<summary.*?</summary>|<div class="where">', " ", markup, flags=re.DOTALL)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).replace("ⓘ", "").split())
    return text.replace("( ", "(").replace(", )", ")")


def describe(page: Path) -> Iterator[str]:
    """The path of an item and its declaration, then its methods, and then the traits that it implements."""
    kind, name, _ = page.name.split(".")
    traits, is_own = [], True
    for declaration, level, header in DECLARATION.findall(INHERITED.sub("", END.split(page.read_text())[0])):
        line = plain(declaration or header)
        if declaration:
            path = "::".join([*page.parent.relative_to(PAGES).parts, name])
            yield f"{path}: {line.partition(' {')[0] if kind in ('macro', 'trait') else line}"
        elif level == "3" and line.startswith("impl"):
            is_own = " for " not in line
            if not is_own and not AUTOMATIC.match(line):
                traits.append(line.removeprefix("impl ").removesuffix(f" for {name}"))
        elif is_own and re.match(r"pub |fn |type |const ", line):
            yield f"    {line}"
    if traits:
        yield f"    implements {'; '.join(sorted(traits))}"


def main() -> int:
    shutil.rmtree(PAGES, ignore_errors=True)
    command = ["cargo", "doc", "--locked", "--no-deps", "--lib", "--workspace", "--all-features"]
    subprocess.run(command, cwd=ROOT, env=os.environ | {"RUSTDOCFLAGS": "-D warnings"}, check=True)
    lines, seen = [], set()
    for page in sorted(PAGES.glob("**/*.*.html"), key=lambda page: (page.parent, page.name)):
        declaration, *members = [*describe(page)] or [""]
        # An item that has several paths has its members under the first.
        key = (page.name, *members)
        lines += [declaration, *([] if key in seen else members)] if declaration else []
        seen.add(key)
    if sys.argv[1:] == ["--update"]:
        SNAPSHOT.write_text("\n".join(lines) + "\n")
    changes = list(difflib.unified_diff(SNAPSHOT.read_text().splitlines(), lines, "snapshot", "now", lineterm=""))
    print("\n".join(changes) or f"the {len(lines)} lines of the public API are as in the snapshot")
    return bool(changes)


if __name__ == "__main__":
    sys.exit(main())
