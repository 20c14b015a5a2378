"""Branches and loops, whose bodies are Python functions."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import sizes
from .builder import AlwaysFails, Builder
from .layout import conform, expand, row, squeeze, with_shape
from .sizes import Affine, Size
from .values import BOOL, Shape, Value

_CHANGES_SHAPE = "an output of a loop changes its shape between steps"


def branch(
    b: Builder, truth: Size, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """What one of two functions gives. Only that one's ops run. Their results may differ in shape."""
    if isinstance(truth, int):
        return list(then() if truth else otherwise())
    regions = [b.native.nested(), b.native.nested()]
    outcomes = []
    for region, write in zip(regions, (then, otherwise), strict=True):
        with b.inside(region):
            outcomes.append(write())
    shapes = [
        [one if one == other else None for one, other in zip(first.shape, second.shape, strict=True)]
        for first, second in zip(*outcomes, strict=True)
    ]
    for region, outcome in zip(regions, outcomes, strict=True):
        with b.inside(region):
            b.create("scan.yield", list(map(_loosened, outcome, shapes)))
    results = [(value.dtype, shape) for value, shape in zip(outcomes[0], shapes, strict=True)]
    return b.create("scan.if", b.scalar(truth, BOOL), regions=regions, results=results)


def _loosened(x: Value, shape: Sequence[Size | None]) -> Value:
    """A tensor whose type leaves open the sizes that are `None`."""
    loose = (x.builder.hidden(own) if size is None else own for own, size in zip(x.shape, shape, strict=True))
    return with_shape(x, tuple(loose))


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
    with b.inside(region := b.native.nested()):
        b.argument((None, None))
        current = [b.argument((x.dtype, x.shape[1:])) for x in sequences]
        step = body(current, [b.argument((x.start.dtype, x.shape)) for x in states for _ in x.taps or [-1]])
    shapes = _row_shapes(b, steps, body, sequences, states, step.rows)
    with b.inside(region):
        following = [_conformed(value, state.shape) for value, state in zip(step.states, states, strict=True)]
        emitted = list(map(_conformed, step.rows, shapes))
        b.create("scan.next", following, emitted, [] if step.stop is None else step.stop.scalar())

    length = steps if step.stop is None else None
    stacked = [(x.dtype, (length, *x.shape)) for x in emitted]
    results = b.create(
        "scan.scan",
        sequences,
        [state.start for state in states],
        [b.scalar(size) for shape in shapes for size in shape if isinstance(size, Affine)],
        steps=[steps],
        sequence_access=({},) * len(sequences),
        state_access=tuple({"taps": list(state.taps)} if state.taps else {} for state in states),
        trace_access=({},) * len(emitted),
        regions=[region],
        results=[*((state.start.dtype, state.start.shape) for state in states), *stacked],
    )
    # The traces of a loop that may stop all have the length of the first.
    traces = results[len(states) :]
    return Outcome(results[: len(states)], [with_shape(x, (traces[0].shape[0], *x.shape[1:])) for x in traces])


def _conformed(value: Value, shape: Shape) -> Value:
    try:
        return conform(value, shape, _CHANGES_SHAPE)
    except AlwaysFails as certain:
        # With no steps it is no error.
        value.builder.check(0, certain.failure)
        return value.builder.zeros(shape, value.dtype)


def _row_shapes(
    b: Builder, steps: Size, body: Body, sequences: Sequence[Value], states: Sequence[State], like: Sequence[Value]
) -> list[Shape]:
    """The shapes of a loop's rows. Where they depend on data, the first step is run ahead to find them."""
    dimensions = ((n, axis, size) for n, x in enumerate(like) for axis, size in enumerate(x.shape))
    unknown = [
        (n, axis) for n, axis, size in dimensions if isinstance(size, Affine) and sizes.home(size) > b.native.region
    ]
    if not unknown:
        return [x.shape for x in like]

    def measure() -> list[Value]:
        first = body([row(x, 0) for x in sequences], [value for state in states for value in state.first_values()])
        return [b.from_size(first.rows[n].shape[axis]) for n, axis in unknown]

    found = branch(b, sizes.less(0, steps), measure, lambda: [b.from_size(0)] * len(unknown))
    measured = dict(zip(unknown, (value.size() for value in found), strict=True))
    return [tuple(measured.get((n, axis), size) for axis, size in enumerate(x.shape)) for n, x in enumerate(like)]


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
