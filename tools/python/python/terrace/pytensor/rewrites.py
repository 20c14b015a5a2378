"""Which of PyTensor's rewrites run before a graph is translated."""

from typing import Any

from pytensor.compile.mode import get_mode, optdb
from pytensor.graph.basic import Variable, equal_computations
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.rewriting.basic import GraphRewriter
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.scan.op import Scan
from pytensor.tensor.subtensor import Subtensor

from .stability import find_softmax

INCOMPATIBLE = (
    # These are for PyTensor's C code.
    "cxx_only",
    "BlasOpt",
    "inplace",
    # Terrace does these itself. PyTensor's take long, and some versions' shorten the traces of some loops wrongly.
    "fusion",
    "scan_pushout",
    "scan_save_mem",
    "local_subtensor_merge",
    "local_subtensor_merge_slice",
    "local_subtensor_merge_integer",
    "while_scan_merge_subtensor_last_element",
    # This one loses the sign of a determinant.
    "det_of_matrix_factorized_elsewhere",
)

QUERY = RewriteDatabaseQuery(include=["fast_run"])


class _UpdateFromFinalStates(GraphRewriter):  # type: ignore[misc]
    """A scan updates a shared variable with `states[1:][-1]`, which fails after no steps, unlike `states[-1]`."""

    def apply(self, graph: FunctionGraph) -> None:
        for position in graph.update_mapping or ():
            steps = _indexed(graph.outputs[position], -1)
            states = None if steps is None else _indexed(steps, slice(1, None))
            if states is not None and states.owner and isinstance(states.owner.op, Scan):
                graph.change_node_input(*graph.get_output_client(position), states[-1], reason=type(self).__name__)


def _indexed(variable: Variable, index: int | slice) -> Variable | None:
    """The `x` of which a variable is `x[index]`."""
    if not (variable.owner and isinstance(variable.owner.op, Subtensor)):
        return None
    source = variable.owner.inputs[0]
    return source if equal_computations([variable], [source[index]]) else None


optdb.register("terrace_final_states", _UpdateFromFinalStates(), "terrace", position=-0.5)
optdb["stabilize"].register("terrace_find_softmax", find_softmax, "terrace", use_db_name_as_tag=False)


class InnerGraphs:
    """The rewritten bodies of ops such as `Scan`.

    PyTensor leaves these to the linker, and by default would make them work in place. They are rewritten in copies,
    because an op may also belong to a function in another mode.
    """

    def __init__(self) -> None:
        self._graphs: dict[int, tuple[Any, FunctionGraph]] = {}

    def of(self, op: Any, mode: Any = None) -> FunctionGraph:
        """The body of an op. If the op has a mode of its own, that chooses the rewrites."""
        if id(op) not in self._graphs:
            own = None if mode is None else get_mode(mode).provided_optimizer
            query = own if isinstance(own, RewriteDatabaseQuery) else QUERY
            graph = FunctionGraph(list(op.inner_inputs), list(op.inner_outputs), clone=True)
            # An op that stands for a formula must not be recognized in its own body.
            unwanted = ("symbolic_op_recognition",) if hasattr(op, "build_inner_graph") else ()
            optdb.query(
                query.including("terrace").excluding(*INCOMPATIBLE, *unwanted, "numba", "jax", "py_only")
            ).rewrite(graph)
            self._graphs[id(op)] = op, graph
        return self._graphs[id(op)][1]
