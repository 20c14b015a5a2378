"""The linker, through which PyTensor hands over a rewritten graph."""

import copy
from collections.abc import Callable
from typing import Any, Unpack

from pytensor.graph.fg import FunctionGraph
from pytensor.link.basic import JITLinker

from .._options import Options, check_options
from .program import Program
from .rewrites import INCOMPATIBLE


class TerraceLinker(JITLinker):  # type: ignore[misc]
    """Compiles a whole graph into one native function. `terrace.pytensor.mode` describes its options."""

    required_rewrites = ("minimum_compile", "terrace")
    incompatible_rewrites = INCOMPATIBLE

    def __init__(
        self, allow_gc: bool | None = None, *, strict: bool = False, specialize: bool = True, **options: Unpack[Options]
    ) -> None:
        super().__init__(allow_gc)
        check_options(options)
        self.strict, self.specialize, self.options = strict, specialize, options

    def accept(self, fgraph: FunctionGraph, no_recycling: Any = None, profile: Any = None) -> Any:
        # The inherited method would lose the options, and tie the mode's own linker to the first graph.
        linker = copy.copy(self)
        linker.fgraph, linker.no_recycling = fgraph, no_recycling or []
        return linker

    def fgraph_convert(self, fgraph: FunctionGraph, *_: Any, **__: Any) -> Program:
        return Program(fgraph, self.options, strict=self.strict, specialize=self.specialize)

    def jit_compile(self, program: Program) -> Program:
        return program

    def create_thunk_inputs(self, storage_map: dict[Any, list[Any]]) -> list[list[Any]]:
        return [storage_map[variable] for variable in self.fgraph.inputs]

    def create_jitable_thunk(
        self, compute_map: Any, order: Any, input_storage: Any, output_storage: Any, storage_map: Any
    ) -> tuple[list[Callable[[], None]], list[Any], Program]:
        # The inherited thunk would replace each exception with a new one that blames the first output.
        program = self.jit_compile(self.fgraph_convert(self.fgraph))
        inputs, outputs = self.create_thunk_inputs(storage_map), [storage_map[x] for x in self.fgraph.outputs]

        def thunk() -> None:
            for cell, result in zip(outputs, program(*[cell[0] for cell in inputs])):  # noqa: B905
                cell[0] = result

        vars(thunk).update(inputs=inputs, outputs=outputs, lazy=False)
        return [thunk], [x.owner for x in self.fgraph.outputs if x.owner][:1], program
