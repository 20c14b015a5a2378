"""Branches and loops, whose bodies are Python functions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import sizes
from .builder import Builder
from .layout import conform, expand, row, squeeze
from .sizes import Size, Symbol
from .text import AlwaysFails
from .values import Shape, Value, listed, tensor_type

_CHANGES_SHAPE = "an output of a loop changes its shape between steps"


def _typed(values: Sequence[Value]) -> str:
    return f" {listed(values)} : {listed(value.type for value in values)}" if values else ""


def branch(
    b: Builder, truth: Size, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """What one of two functions gives. Only that one's ops run. Their results may differ in shape."""
    if isinstance(truth, int):
        return list(then() if truth else otherwise())
    regions, outcomes = (b.nested(), b.nested()), []
    for region, write in zip(regions, (then, otherwise), strict=True):
        with b.inside(region):
            outcomes.append(write())
    shapes = [
        [one if one == other else None for one, other in zip(first.shape, second.shape, strict=True)]
        for first, second in zip(*outcomes, strict=True)
    ]
    types = listed(tensor_type(value.dtype, shape) for value, shape in zip(outcomes[0], shapes, strict=True))
    for region, outcome in zip(regions, outcomes, strict=True):
        with b.inside(region):
            region.add(f"scan.yield{_typed(list(map(_loosened, outcome, shapes)))}")

    names = b.region.define(len(shapes), f"scan.if {sizes.flag(truth, b.region)} -> ({types}) {{", ends_op=False)
    b.region.lines += regions[0].lines
    b.region.add("} else {", ends_op=False)
    b.region.close(regions[1])
    return [b.result(name, value.dtype, shape) for name, value, shape in zip(names, outcomes[0], shapes, strict=True)]


def _loosened(x: Value, shape: Sequence[Size | None]) -> Value:
    """A tensor whose type leaves open the sizes that are `None`."""
    if tensor_type(x.dtype, shape) == x.type:
        return x
    b = x.builder
    loose = [
        Symbol(sizes.name(own, b.region), b.region).size if size is None else own
        for own, size in zip(x.shape, shape, strict=True)
    ]
    return b.pure(f"graph.reshape {x} to [{listed(loose)}] : {x.type} -> {tensor_type(x.dtype, loose)}", x.dtype, loose)


class State(NamedTuple):
    """What a loop carries. With taps, a step gets the values of that many steps ago, and `start` stacks the first."""

    start: Value
    taps: tuple[int, ...] = ()

    @property
    def shape(self) -> Shape:
        return self.start.shape[1:] if self.taps else self.start.shape

    def first_values(self) -> list[Value]:
        return [row(self.start, tap - min(self.taps)) for tap in self.taps] or [self.start]


class Step(NamedTuple):
    """What a step gives: the next states, a row for each trace, and perhaps whether it is the last."""

    states: Sequence[Value] = ()
    rows: Sequence[Value] = ()
    stop: Value | None = None


class Outcome(NamedTuple):
    states: list[Value]
    traces: list[Value]


Body = Callable[[list[Value], list[Value]], Step]


def scan(
    b: Builder,
    steps: Size,
    body: Body,
    sequences: Sequence[Value] = (),
    states: Sequence[State] = (),
) -> Outcome:
    """A loop. Its body gets a row of each sequence, and the values of the states, one for each tap."""
    for sequence in sequences:
        b.require(sizes.at_most(steps, sequence.shape[0]), ValueError, "a sequence is shorter than the number of steps")
    loop = _Loop(b)
    with b.inside(loop.region):
        current = [loop.add_sequence(sequence) for sequence in sequences]
        step = body(current, [value for state in states for value in loop.add_state(state)])
    shapes = [value.shape for value in step.rows]
    if any(sizes.depth(size) > b.region.depth for shape in shapes for size in shape):
        shapes = _probe(b, steps, body, sequences, states, step.rows)

    loop.next = [loop.conformed(value, state.shape) for value, state in zip(step.states, states, strict=True)]
    loop.emitted = list(map(loop.conformed, step.rows, shapes))
    return loop.close(steps, step.stop)


def _probe(
    b: Builder, steps: Size, body: Body, sequences: Sequence[Value], states: Sequence[State], like: Sequence[Value]
) -> list[Shape]:
    """The shapes of a loop's rows where they depend on data: the first step is run ahead to find them."""
    outer = b.region.depth
    unknown = [(n, axis) for n, x in enumerate(like) for axis, size in enumerate(x.shape) if sizes.depth(size) > outer]

    def measure() -> list[Value]:
        first = body([row(x, 0) for x in sequences], [value for state in states for value in state.first_values()])
        return [b.from_size(first.rows[n].shape[axis]) for n, axis in unknown]

    found = branch(b, sizes.less(0, steps), measure, lambda: [b.from_size(0)] * len(unknown))
    measured = dict(zip(unknown, (value.size() for value in found), strict=True))
    return [tuple(measured.get((n, axis), size) for axis, size in enumerate(x.shape)) for n, x in enumerate(like)]


class _Loop:
    """A `scan.scan` whose body is being written."""

    def __init__(self, b: Builder) -> None:
        self.b, self.region = b, b.nested()
        self.next: list[Value] = []
        self.emitted: list[Value] = []
        self._sequences: list[str] = []
        self._states: list[tuple[State, list[Value]]] = []

    def _argument(self, like: Value, shape: Shape) -> Value:
        return Value(self.b, self.region, self.b.fresh(), like.dtype, shape)

    def add_sequence(self, sequence: Value) -> Value:
        current = self._argument(sequence, sequence.shape[1:])
        self._sequences.append(f"{current} = {sequence} : {sequence.type}")
        return current

    def add_state(self, state: State) -> list[Value]:
        self._states.append((state, [self._argument(state.start, state.shape) for _ in state.taps or [-1]]))
        return self._states[-1][1]

    def conformed(self, value: Value, shape: Shape) -> Value:
        with self.b.inside(self.region):
            try:
                return conform(value, shape, _CHANGES_SHAPE)
            except AlwaysFails as certain:
                # With no steps it is no error.
                self.b.fail(certain.failure)
                return self.b.zeros(shape, value.dtype)

    def close(self, steps: Size, stop: Value | None) -> Outcome:
        b = self.b
        emit = f" emit{_typed(self.emitted)}" if self.emitted else ""
        until = "" if stop is None else f" until {stop.scalar()}"
        self.region.add(f"scan.next{_typed(self.next)}{emit}{until}")

        def state(start: Value, taps: tuple[int, ...], arguments: list[Value]) -> str:
            return f"{listed(arguments)} = {start}{f' taps {list(taps)}' if taps else ''} : {start.type}"

        def trace(x: Value) -> str:
            dynamic = [sizes.name(size, b.region) for size in x.shape if not isinstance(size, int)]
            ty = tensor_type(x.dtype, (steps if stop is None else None, *x.shape))
            return f"{ty} sizes({listed(dynamic)})" if dynamic else ty

        clauses = {
            "sequence": self._sequences,
            "state": [state(*carried, arguments) for carried, arguments in self._states],
            "trace": [trace(x) for x in self.emitted],
        }
        header = "".join(f" {keyword}({listed(items)})" for keyword, items in clauses.items() if items)
        op = f"scan.scan {b.fresh()} to {steps}{header} {{"
        names = iter(b.region.define(len(self._states) + len(self.emitted), op, ends_op=False))
        b.region.close(self.region)

        finals = [b.result(next(names), start.dtype, start.shape) for (start, _), _ in self._states]
        traces: list[Value] = []
        length = steps if stop is None else None
        for x in self.emitted:
            traces.append(b.result(next(names), x.dtype, (length, *x.shape)))
            length = traces[0].shape[0]
        return Outcome(finals, traces)


def each(
    b: Builder, count: Size, function: Callable[[list[Value]], Sequence[Value]], batch: Sequence[Value]
) -> list[Value]:
    """Applies a function to the rows of some tensors, and stacks its results. A tensor with one row serves all."""
    fixed = [squeeze(x, [0]) if x.shape[0] == 1 else None for x in batch]

    def call(current: list[Value]) -> Sequence[Value]:
        varying = iter(current)
        return function([next(varying) if x is None else x for x in fixed])

    if count == 1:
        return [expand(result, [0]) for result in call([])]
    sequences = [x for x, single in zip(batch, fixed, strict=True) if single is None]
    return scan(b, count, lambda current, _: Step(rows=call(current)), sequences).traces
