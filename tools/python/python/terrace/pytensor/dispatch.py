"""Which rule translates an op."""

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from pytensor.graph.basic import Apply
from pytensor.tensor.type_other import NoneTypeT, SliceType

from .ir.values import Value
from .objects import is_native

Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
R = TypeVar("R", bound=Rule)

_RULES: dict[type | str, Rule] = {}
_FOR_ANY_TYPE: set[Rule] = set()


class Unsupported(Exception):
    """A rule raises this for a node that it cannot translate. The node then runs through its Python implementation."""


def register(*classes: type | str) -> Callable[[R], R]:
    """Makes a function the rule for some classes of ops, and for their subclasses that have no rule of their own.

    The rule for an `Op` is called as `rule(translator, node, *inputs)`, and gives a value for each output. The rule
    for a `ScalarOp` is called in the same way, on tensors of one shape. A class may be named by its package and its own
    name, as in `"pytensor.Cholesky"`, so that it need not exist, or stay in one module.
    """

    def add(rule: R) -> R:
        _RULES.update(dict.fromkeys(classes, rule))
        return rule

    return add


def for_any_type(rule: R) -> R:
    """Marks a rule that only passes its inputs along, and so can take the numbers that stand for objects."""
    _FOR_ANY_TYPE.add(rule)
    return rule


def rule_for(node: Apply) -> Rule:
    types = (variable.type for variable in [*node.inputs, *node.outputs])
    has_objects = not all(is_native(ty) or isinstance(ty, NoneTypeT | SliceType) for ty in types)
    for ancestor in type(node.op).__mro__:
        name = f"{ancestor.__module__.partition('.')[0]}.{ancestor.__name__}"
        if (rule := _RULES.get(ancestor) or _RULES.get(name)) and (rule in _FOR_ANY_TYPE or not has_objects):
            return rule
    raise Unsupported
