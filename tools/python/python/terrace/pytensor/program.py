"""A graph as compiled code, for the shapes that it is called with."""

import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from pytensor.graph.fg import FunctionGraph
from pytensor.tensor.type import TensorType

from .. import CompileError, Function, InputError, Options, RunError, compile
from .objects import is_native, layout_of
from .rewrites import InnerGraphs
from .translator import NodeSite, Translator

Shapes: TypeAlias = list[tuple[int | None, ...]]


class FallbackWarning(UserWarning):
    """An op runs through its Python implementation."""


def _user_depth() -> int:
    """The `stacklevel`, for its caller, of the innermost code that is neither Terrace's nor PyTensor's."""
    packages = (
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_stack(sys._getframe())
    )
    return next((depth for depth, name in enumerate(packages) if name not in ("terrace", "pytensor", "contextlib")), 1)


class _Version:
    """A graph, translated for arguments of some shapes. It is compiled when it is first needed."""

    def __init__(self, graph: FunctionGraph, shapes: Shapes, inner_graphs: InnerGraphs, options: Options) -> None:
        self.shapes, self._graph, self._options = shapes, graph, options
        self._translator = b = Translator(inner_graphs)
        arguments = [b.argument((layout_of(x.type)[0], shape)) for x, shape in zip(graph.inputs, shapes, strict=True)]
        self.module = b.finish(b.inline(graph, arguments))
        self.fallbacks = dict.fromkeys(str(node.op) for node in b.fallbacks)
        self._constants = list(b.bound_arguments.values())
        self._function: Function | None = None
        variables = [*graph.inputs, *graph.outputs]
        self._has_only_arrays = not b.fallbacks and all(
            isinstance(x.type, TensorType) and is_native(x.type) for x in variables
        )

    def compile(self) -> Function:
        self._function = compile(self.module, host_functions=self._translator.host_functions, **self._options)
        return self._function

    def accepts(self, shapes: Shapes) -> bool:
        return _common_shapes(self.shapes, shapes) == self.shapes

    def __call__(self, arguments: Sequence[Any]) -> Sequence[Any]:
        run = (self._function or self.compile()).run
        try:
            if self._has_only_arrays:
                return run(*arguments, *self._constants)
            return self._call_with_objects(run, arguments)
        except RunError as error:
            failure = self._explain(error)
        raise failure

    def _call_with_objects(self, run: Any, arguments: Sequence[Any]) -> list[Any]:
        graph, objects = self._graph, self._translator.objects
        try:
            arrays = [objects.to_array(item, x.type) for item, x in zip(arguments, graph.inputs, strict=True)]
            results = run(*arrays, *self._constants)
            return [objects.from_array(array, x.type) for array, x in zip(results, graph.outputs, strict=True)]
        finally:
            objects.clear()

    def _explain(self, error: RunError) -> Exception:
        """The exception that PyTensor's own code would have raised."""
        site, check = self._translator.sites.get(error.file, (None, None))
        if not isinstance(site, NodeSite):
            return error
        failure = check.kind(check.message) if check else error
        failure.add_note(f"Apply node that caused the error: {site.node}")
        if site.file:
            failure.add_note(f"It was made at {site.file}:{site.line}")
        return failure


def _common_shapes(these: Shapes, those: Shapes) -> Shapes:
    return [
        tuple(one if one == other else None for one, other in zip(this, that, strict=True))
        for this, that in zip(these, those, strict=True)
    ]


class Program:
    """Calls a graph, and compiles it at most three times whatever its arguments' shapes.

    Static shapes make much better code, and most functions only ever see one. So the first call compiles for its own.
    A call with others compiles for any value of the sizes that differ, and after that for any shapes at all.
    """

    def __init__(self, graph: FunctionGraph, options: Options, *, strict: bool, specialize: bool) -> None:
        self._graph, self._options, self._strict = graph, options, strict
        self._inner_graphs = InnerGraphs()
        self._reported: set[str] = set()
        self._general = self._translate([layout_of(x.type)[1] for x in graph.inputs])
        self._open = [n for n, shape in enumerate(self._general.shapes) if None in shape]
        self._versions = [] if specialize and self._open else [self._general]
        self._only: _Version | None = None
        self._latest: tuple[Shapes, _Version] | None = None
        if self._versions:
            self._general.compile()
            self._only = self._general

    @property
    def compilations(self) -> int:
        """How many times it has been compiled."""
        return len(self._versions)

    @property
    def text(self) -> str:
        """The IR that was last compiled, or before that the IR for any shapes."""
        return str((self._versions or [self._general])[-1].module)

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        # The compiled function checks the shapes anyway.
        if self._only:
            try:
                return self._only(arguments)
            except InputError:
                if self._version_for(arguments) is self._only:
                    raise
                self._only = None
        return self._version_for(arguments)(arguments)

    def _version_for(self, arguments: Sequence[Any]) -> _Version:
        shapes = list(self._general.shapes)
        for n in self._open:
            shapes[n] = np.shape(arguments[n])
        if not self._latest or self._latest[0] != shapes:
            self._latest = shapes, self._find_version(shapes)
        return self._latest[1]

    def _find_version(self, shapes: Shapes) -> _Version:
        for n, (shape, declared) in enumerate(zip(shapes, self._general.shapes, strict=True)):
            if len(shape) != len(declared) or _common_shapes([shape], [declared]) != [declared]:
                raise InputError(f"input {n} must be of {self._graph.inputs[n].type}, but has the shape {shape}")
        for version in self._versions:
            if version.accepts(shapes):
                return version
        if self._versions:
            shapes = _common_shapes(self._versions[0].shapes, shapes)
        is_general = len(self._versions) == 2 or shapes == self._general.shapes
        self._versions.append(self._general if is_general else self._translate(shapes))
        self._only = self._versions[0] if len(self._versions) == 1 else None
        return self._versions[-1]

    def _translate(self, shapes: Shapes) -> _Version:
        version = _Version(self._graph, shapes, self._inner_graphs, self._options)
        if names := ", ".join(name for name in version.fallbacks if name not in self._reported):
            if self._strict:
                raise CompileError(f"Terrace cannot compile {names}")
            warnings.warn(
                f"Terrace cannot compile {names}, which will run in Python", FallbackWarning, stacklevel=_user_depth()
            )
            self._reported.update(version.fallbacks)
        return version
