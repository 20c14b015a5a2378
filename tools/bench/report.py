"""The figures of a run, as Markdown and as a chart."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import geometric_mean

from measure import Row

TITLES = {
    "xla": "XLA",
    "cranelift": "Cranelift",
    "llvm": "LLVM",
    "iree": "IREE",
    "pytensor": "PyTensor",
    "onnxruntime": "ONNX Runtime",
}
# The figures of a page stand between these lines.
BEGIN, END = "<!-- compare.py writes from here. -->", "<!-- compare.py writes up to here. -->"


@dataclass
class Report:
    backends: list[str]
    groups: dict[str, list[Row]] = field(default_factory=dict)
    # Each family at its two sizes.
    scaling: dict[str, list[Row]] = field(default_factory=dict)
    setting: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    def rows(self) -> list[Row]:
        return [row for rows in (*self.groups.values(), *self.scaling.values()) for row in rows]

    def markdown(self, chart: str | None = None) -> str:
        parts = ["\n".join(f"- {line}" for line in self.setting + self.missing), self.summary()]
        parts += [f"![The speed of each program, as a ratio to its baseline's]({chart})"] if chart else []
        for group, rows in self.groups.items():
            parts += [f"### {group}", self.runs(rows), costs(rows)]
        parts += ["### Ten times the size", self.growth()] if self.scaling else []
        parts += ["### Failures", self.failures()] if self.failures() else []
        return "\n\n".join(part for part in parts if part) + "\n"

    def summary(self) -> str:
        def lines() -> Iterator[list[str]]:
            for group, rows in self.groups.items():
                for engine in engines(rows)[1:]:
                    if done := [row for row in rows if engine in row.timings]:
                        worst = min(done, key=lambda row: row.run_ratio(engine))
                        yield [
                            f"{group}, beside {title(engines(rows)[0])}",
                            title(engine),
                            f"{len(done)} of {len(rows)}",
                            ratio(geometric_mean(row.run_ratio(engine) for row in done)),
                            f"{ratio(worst.run_ratio(engine))} ({worst.name})",
                            ratio(geometric_mean(row.compile_ratio(engine) for row in done)),
                        ]

        return table(["Programs", "Engine", "Ran", "Run", "Worst run", "Compile"], lines(), labels=2)

    def runs(self, rows: list[Row]) -> str:
        baseline, *others = engines(rows)
        has_floors = any(row.floor for row in rows)

        def line(row: Row) -> list[str]:
            cells = [row.name, number(row.baseline.run_us)]
            cells += [ratio(row.run_ratio(it)) if it in row.timings else absence(row, it) for it in others]
            if row.floor:
                own = [ratio(row.timings[it].run_us / row.floor.us) for it in self.backends if it in row.timings]
                cells += [number(row.floor.us), row.floor.bound, ", ".join(own)]
            return cells

        header = ["Run", f"{title(baseline)} (µs)", *map(title, others)]
        return table(header + ["Floor (µs)", "Set by", "Above the floor"] * has_floors, map(line, rows))

    def growth(self) -> str:
        shown = engines([row for pair in self.scaling.values() for row in pair])

        def line(name: str, small: Row, large: Row) -> Iterator[str]:
            yield name
            for engine in shown:
                if (before := small.timings.get(engine)) and (after := large.timings.get(engine)):
                    yield from (ratio(after.run_us / before.run_us), ratio(after.compile_ms / before.compile_ms))
                else:
                    yield from ("failed", "failed")

        header = ["Growth of the time", *(f"{title(it)} {what}" for it in shown for what in ("run", "compile"))]
        return table(header, (list(line(name, *pair)) for name, pair in self.scaling.items()))

    def failures(self) -> str:
        names: dict[tuple[str, str], list[str]] = {}
        for row in self.rows():
            for failure in row.failures.items():
                names.setdefault(failure, []).append(row.name)
        return "\n".join(f"- {title(engine)}, {', '.join(on)}: `{why}`" for (engine, why), on in sorted(names.items()))

    def write(self, page: Path) -> None:
        """Replaces the figures of a page, and writes their chart beside it."""
        chart, (before, after) = page.with_suffix(".svg"), around_figures(page)
        draw(self.groups, chart)
        page.write_text(f"{before}{BEGIN}\n\n{self.markdown(chart.name)}\n{END}{after}")


def around_figures(page: Path) -> tuple[str, str]:
    before, _, rest = page.read_text().partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} needs the lines {BEGIN} and {END}")
    return before, after


def costs(rows: list[Row]) -> str:
    def cell(row: Row, engine: str) -> str:
        timing = row.timings.get(engine)
        return f"{number(timing.compile_ms)} / {timing.memory_bytes / 1e3:,.0f}" if timing else absence(row, engine)

    header = ["Compile (ms) / memory (kB)", *map(title, engines(rows))]
    return table(header, ([row.name, *(cell(row, engine) for engine in engines(rows))] for row in rows))


def draw(groups: dict[str, list[Row]], file: Path) -> None:
    import matplotlib
    from matplotlib.figure import Figure

    styles = dict(zip(list(TITLES)[1:], [("o", "C0"), ("D", "C1"), ("x", "0.45"), ("+", "C2")], strict=False))
    heights = [len(rows) + 3 for rows in groups.values()]
    figure = Figure((8, 0.19 * sum(heights) + 1), layout="constrained")
    panels = figure.subplots(len(groups), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    marks = {}
    for panel, (group, rows) in zip(panels, groups.items(), strict=True):
        baseline, *others = engines(rows)
        for engine in others:
            ratios = [row.run_ratio(engine) if engine in row.timings else math.nan for row in rows]
            marker, color = styles.get(engine, ("s", "C3"))
            (marks[title(engine)],) = panel.plot(ratios, range(len(rows)), marker, color=color, markersize=5)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_title(f"{group}: times as fast as {title(baseline)}", loc="left", fontsize=10)
        panel.set_yticks(range(len(rows)), [row.name for row in rows], fontsize=8)
        panel.set(xscale="log", ylim=(len(rows) - 0.5, -0.5))
        panel.xaxis.set_major_formatter("{x:g}x")
        panel.tick_params(labelbottom=True)
        panel.grid(color="0.92")
    figure.legend(marks.values(), marks.keys(), loc="outside upper right", ncols=len(marks), frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "terrace"}):
        figure.savefig(file, metadata={"Date": None})


def engines(rows: list[Row]) -> list[str]:
    """Those that were tried on any of the rows, the baseline first."""
    tried = dict.fromkeys(engine for row in rows for engine in (*row.timings, *row.failures))
    baseline, *others = tried
    return [baseline, *(it for it in dict.fromkeys([*TITLES, *others]) if it in others)]


def title(engine: str) -> str:
    return TITLES.get(engine, engine)


def absence(row: Row, engine: str) -> str:
    return "failed" if engine in row.failures else ""


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.5 else f"{value:.1f}"


def ratio(value: float) -> str:
    return f"{number(value)}x" if value >= 10 else f"{value:.{2 if value >= 0.1 else 3}f}x"


def table(header: list[str], lines: Iterable[Sequence[str]], labels: int = 1) -> str:
    """The first `labels` columns are aligned left."""
    body = [f"| {' | '.join([*line, *[''] * (len(header) - len(line))])} |" for line in lines]
    rule = "|" + "---|" * labels + "--:|" * (len(header) - labels)
    return "\n".join([f"| {' | '.join(header)} |", rule, *body]) if body else ""
