"""The lines of a function that is being written, and the regions that hold them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Site:
    """What some ops were written for: its name, and its place in the user's source if that is known."""

    name: str
    file: str | None = None
    line: int = 0

    @property
    def location(self) -> str:
        return quoted(self.name) + (f"({quoted(self.file)}:{self.line}:1)" if self.file else "")


class Failure(NamedTuple):
    """The exception that stands for a check that does not hold."""

    kind: type[Exception]
    message: str


class AlwaysFails(Exception):
    """A check is known not to hold, so the ops after it could not be given types."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class Line(NamedTuple):
    text: str
    site: Site | None = None
    failure: Failure | None = None
    ends_op: bool = True


def quoted(text: str) -> str:
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in text.encode())
    return f'"{"".join(escaped)}"'


class Region:
    """A list of ops. It joins its parent when it is complete, so until then the parent can take ops that precede it."""

    def __init__(self, writer: "Writer", parent: "Region | None") -> None:
        self.writer, self.parent = writer, parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.lines: list[Line] = []
        self.bounds: dict[object, int] = dict(parent.bounds) if parent else {}
        """The lower bounds of sums of symbols that the checks so far have established."""
        self._names: dict[str, str] = {}

    def find(self, op: str) -> str | None:
        """The result of an op that this region can already see."""
        return self._names.get(op) or (self.parent.find(op) if self.parent else None)

    def pure(self, op: str) -> str:
        """The name of the result of an op that has no effect. Equal ops are written once."""
        if not (name := self.find(op)):
            name = self._names[op] = self.writer.fresh()
            self.add(f"{name} = {op}")
        return name

    def add(self, text: str, *, ends_op: bool = True) -> None:
        self.lines.append(Line("  " * (self.depth + 1) + text, self.writer.site, None, ends_op))

    def define(self, results: int, op: str, *, ends_op: bool = True) -> list[str]:
        """Adds an op with any number of results, and gives their names."""
        names = [self.writer.fresh() for _ in range(results)]
        self.add(f"{', '.join(names)} = {op}" if names else op, ends_op=ends_op)
        return names

    def close(self, inner: "Region") -> None:
        """Ends the op that has just been started, with this as its last region."""
        self.lines += inner.lines
        self.add("}")

    def check(self, flag: str, failure: Failure) -> None:
        op = f"scan.assert {flag}, {quoted(failure.message)}"
        if not self.find(op):
            self._names[op] = flag
            self.lines.append(Line("  " * (self.depth + 1) + op, self.writer.site, failure))


class Writer:
    """Where the next op goes, and on whose behalf."""

    def __init__(self) -> None:
        self.top = self.region = Region(self, None)
        self.site: Site | None = None
        self._numbers = count()

    def fresh(self) -> str:
        return f"%{next(self._numbers)}"

    def nested(self) -> Region:
        return Region(self, self.region)

    @contextmanager
    def inside(self, region: Region) -> Iterator[None]:
        outer, self.region = self.region, region
        try:
            yield
        finally:
            self.region = outer

    @contextmanager
    def at(self, site: Site) -> Iterator[None]:
        outer, self.site = self.site, site
        try:
            yield
        finally:
            self.site = outer


def render(lines: list[Line]) -> str:
    """The text of some lines, followed by the locations that they refer to."""
    aliases: dict[Site, str] = {}
    rows = [
        f"{line.text} loc({aliases.setdefault(line.site, f'#loc{len(aliases)}')})"
        if line.site and line.ends_op
        else line.text
        for line in lines
    ]
    return "\n".join([*rows, *(f"{alias} = loc({site.location})" for site, alias in aliases.items()), ""])
