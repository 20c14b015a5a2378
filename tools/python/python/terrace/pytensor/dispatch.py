"""Which rule translates an op."""

from collections.abc import Callable, Sequence
from inspect import getattr_static
from typing import TypeAlias, TypeVar

from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.tensor.type_other import NoneTypeT, SliceType

from .ir.values import Value
from .objects import is_complex, is_native

Rule: TypeAlias = Callable[..., Value | Sequence[Value]]
R = TypeVar("R", bound=Rule)

# The methods that decide what an op computes.
_IMPLEMENTATION = ("perform", "impl", "make_thunk", "make_py_thunk", "build_inner_graph")

_RULES: dict[type | str, Rule] = {}
_FOR_ANY_TYPE: set[Rule] = set()
_FOR_COMPLEX: set[Rule] = set()


class Unsupported(Exception):
    """A rule raises this for a node that it cannot translate. The node then runs through its Python implementation."""


def register(*classes: type | str) -> Callable[[R], R]:
    """Makes a function the rule for some classes of ops.

    It serves their subclasses too, unless one has its own rule, or overrides `perform`, `impl` or `make_thunk`.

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


def allow_complex(*classes: str) -> None:
    """Marks the present rules of some classes as right for complex numbers too."""
    _FOR_COMPLEX.update(_RULES[name] for name in classes)


def rule_for(node: Apply) -> Rule:
    types = [variable.type for variable in [*node.inputs, *node.outputs]]
    has_objects = not all(is_native(ty) or isinstance(ty, NoneTypeT | SliceType) for ty in types)
    has_complex = any(map(is_complex, types))

    def fits(rule: Rule) -> bool:
        return rule in _FOR_ANY_TYPE or (not has_objects and (rule in _FOR_COMPLEX or not has_complex))

    for ancestor in type(node.op).__mro__:
        rule = _RULES.get(ancestor) or _RULES.get(_name(ancestor))
        if rule and fits(rule) and _computes_as(node.op, ancestor):
            return rule
    raise Unsupported


def acts_as(op: Op, name: str) -> bool:
    """Whether an op is of the class with this name, or of a subclass that computes the same."""
    return any(_name(ancestor) == name and _computes_as(op, ancestor) for ancestor in type(op).__mro__)


def _name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


def _computes_as(op: Op, ancestor: type) -> bool:
    """Whether an op overrides none of the implementation of a class that it is of."""
    inherited = (name for name in _IMPLEMENTATION if hasattr(ancestor, name))
    return all(getattr_static(op, name) is getattr_static(ancestor, name) for name in inherited)
