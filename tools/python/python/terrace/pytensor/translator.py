"""Translates a `FunctionGraph` to Terrace IR, a node at a time."""

from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.printing import Print

from .dispatch import Unsupported, rule_for
from .fallback import Fallback
from .ir import control
from .ir.builder import AlwaysFails, Builder, Site
from .ir.layout import conform
from .ir.sizes import is_too_large
from .ir.values import INT64, Value
from .objects import Literal, Objects, is_complex, is_native, layout_of
from .rewrites import InnerGraphs
from .schedule import Schedule, is_branch, parts_of_branch


@dataclass(frozen=True, eq=False)
class NodeSite(Site):
    node: Apply = None


@dataclass
class _Scope:
    """What has been computed of a graph, in the current region and those around it."""

    schedule: Schedule
    values: ChainMap[Variable, Value]
    done: int = 0
    decided: tuple[tuple[Variable, bool], ...] = ()


class Translator(Builder):
    """A builder that also translates graphs. Every rule gets it as its first argument."""

    def __init__(self, inner_graphs: InnerGraphs) -> None:
        super().__init__()
        self.inner_graphs = inner_graphs
        self.objects = Objects()
        self.host_functions: dict[str, Callable[..., Any]] = {}
        self.fallbacks: list[Apply] = []

    def inline(self, graph: FunctionGraph, inputs: Sequence[Value]) -> list[Value]:
        """The outputs of a graph, for these inputs."""
        values = {variable: _typed_as(variable, value) for variable, value in zip(graph.inputs, inputs, strict=True)}
        return self._evaluate(_Scope(Schedule(graph), ChainMap(values)), graph.outputs)

    def by_rule(self, node: Apply, inputs: Sequence[Value]) -> list[Value]:
        """The outputs of a node, or `Unsupported`."""
        results = rule_for(node)(self, node, *inputs)
        outputs = list(zip(node.outputs, [results] if isinstance(results, Value) else results, strict=True))
        # PyTensor 2 declares some complex factors as real.
        if any(result.is_complex and not is_complex(variable.type) for variable, result in outputs):
            raise Unsupported
        return [result.astype(layout_of(variable.type)[0]) for variable, result in outputs]

    def literal(self, content: Any) -> Literal:
        """A value for an object. If it is a slice of values, only rules can read it."""
        number = self.constant(self.objects.add_constant(content), INT64)
        return Literal(self, number.handle, INT64, (), content=content)

    def _evaluate(self, scope: _Scope, variables: Sequence[Variable]) -> list[Value]:
        for bit, node in scope.schedule.nodes(scope.schedule.needs(variables) & ~scope.done):
            with self.at(_site(node)):
                scope.values.update(zip(node.outputs, self._node(scope, node), strict=True))
            scope.done |= bit
        return [self._look_up(scope, variable) for variable in variables]

    def _look_up(self, scope: _Scope, variable: Variable) -> Value:
        if variable in scope.values or not isinstance(variable, Constant):
            return scope.values[variable]
        if is_native(variable.type):
            return self.constant(variable.data, variable.type.dtype)
        return self.literal(variable.data)

    def _node(self, scope: _Scope, node: Apply) -> list[Value]:
        try:
            if is_branch(node):
                results = self._branch(scope, node)
            else:
                inputs = [self._look_up(scope, variable) for variable in node.inputs]
                try:
                    results = self.by_rule(node, inputs)
                except Unsupported:
                    results = self._call_python(node, inputs)
            return list(map(_typed_as, node.outputs, results))
        except AlwaysFails as certain:
            # It is an error only if the node is reached.
            self.check(0, certain.failure)
            layouts = (layout_of(variable.type) for variable in node.outputs)
            return [self.zeros(tuple(size or 0 for size in shape), dtype) for dtype, shape in layouts]

    def _branch(self, scope: _Scope, node: Apply) -> list[Value]:
        condition, then, otherwise = parts_of_branch(node)

        def side(truth: bool) -> list[Value]:
            decided = (*scope.decided, (condition, truth))
            inner = replace(scope, values=scope.values.new_child(), decided=decided)
            return self._evaluate(inner, then if truth else otherwise)

        known = dict(scope.decided).get(condition)
        truth = self._look_up(scope, condition).astype(bool).size() if known is None else int(known)
        return control.branch(self, truth, lambda: side(True), lambda: side(False))

    def _call_python(self, node: Apply, inputs: Sequence[Value]) -> list[Value]:
        self.fallbacks.append(node)
        inputs = [self._as_object(variable, value) for variable, value in zip(node.inputs, inputs, strict=True)]
        return self._call_host(node, inputs)

    def _as_object(self, variable: Variable, value: Value) -> Value:
        """Python needs a real slice where rules were given its bounds."""
        if isinstance(value, Literal) and isinstance(value.content, slice) and variable.owner:
            bounds = value.content.start, value.content.stop, value.content.step
            return self._call_host(variable.owner, bounds)[0]
        return value

    def _call_host(self, node: Apply, inputs: Sequence[Value]) -> list[Value]:
        name = f"{type(node.op).__name__}.{len(self.host_functions)}"
        self.host_functions[name] = Fallback(node, self.objects)
        # PyTensor takes its ops to be pure, but one that prints should do so in every step.
        op = "host.call" if isinstance(node.op, Print) else "host.apply"
        return self.create(op, inputs, function=name, results=[layout_of(x.type) for x in node.outputs])


def _typed_as(variable: Variable, value: Value) -> Value:
    """Rules count on a value having at least the static sizes of its variable, if any type can."""
    _, shape = layout_of(variable.type)
    wanted = tuple(own if size is None else size for size, own in zip(shape, value.shape, strict=True))
    if wanted == value.shape or is_too_large(wanted):
        return value
    return conform(value, shape, f"an array does not have the shape of its type, {variable.type}")


def _site(node: Apply) -> NodeSite:
    stacks = getattr(node.outputs[0].tag, "trace", None)
    file, line = stacks[0][-1][:2] if stacks and stacks[0] else (None, 0)
    scalar_op = getattr(node.op, "scalar_op", None) or getattr(node.op, "core_op", None)
    name = type(node.op).__name__ + (f"{{{type(scalar_op).__name__}}}" if scalar_op else "")
    return NodeSite(name, file, line, node)
