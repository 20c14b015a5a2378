"""How JAX lowers its primitives for the platform, where that is not by its general rule."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax import lax
from jax._src import callback, checkify, debugging
from jax._src.export import _export
from jax._src.interpreters import mlir
from jax._src.lax import linalg
from jax._src.lax.control_flow import conditionals
from jax._src.lib.mlir import ir
from jax.extend.core import Primitive, primitives

from .programs import Ticket

Rule = Callable[..., Any]

# Terrace's formulas for these are more accurate than JAX's, or far quicker to compile. JAX's own for `erfc` and
# `erf_inv` stay, since normal random numbers are made of them.
_SPECIAL_FUNCTIONS = {
    lax.lgamma_p: "lgamma",
    lax.digamma_p: "digamma",
    lax.polygamma_p: "polygamma",
    lax.zeta_p: "zeta",
    lax.igamma_p: "gammainc",
    lax.igammac_p: "gammaincc",
    lax.regularized_incomplete_beta_p: "betainc",
    lax.bessel_i0e_p: "i0e",
    lax.bessel_i1e_p: "i1e",
}


class _Rules(dict[Any, Any]):
    """The platform's own rules. A primitive that has no general rule either gets the CPU's, even a later one."""

    def get(self, primitive: Any, default: Any = None) -> Any:
        if primitive in self or primitive in mlir._lowerings:
            return super().get(primitive, default)
        return mlir._platform_specific_lowerings["cpu"].get(primitive, default)


def register(platform: str) -> None:
    """Registers all the rules."""
    rules = mlir._platform_specific_lowerings
    rules[platform] = _Rules(rules[platform])
    mlir._platforms_with_donation.append(platform)
    add = functools.partial(mlir.register_lowering, platform=platform)

    def rule_for_the_cpu(primitive: Any) -> Rule:
        rule: Rule = (rules["cpu"].get(primitive) or mlir._lowerings[primitive]).rule
        return rule

    # Terrace reads LAPACK's calls as its own ops. Two have ops in StableHLO, which spare JAX the import of SciPy.
    for primitive in _factorizations():
        add(primitive, rule_for_the_cpu(primitive))

    callers = [callback.pure_callback_p, callback.io_callback_p, debugging.debug_callback_p, debugging.debug_print_p]
    for primitive in [*callers, checkify.check_p]:
        add(primitive, functools.partial(_callback, rule_for_the_cpu(primitive)))

    for primitive, name in _SPECIAL_FUNCTIONS.items():
        add(primitive, functools.partial(_elementwise_call, "terrace.special", name))
    add(primitives.threefry2x32_p, functools.partial(_elementwise_call, "terrace.threefry", ""))
    _export._CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.update(["terrace.special", "terrace.threefry"])
    add(lax.cumlogsumexp_p, mlir.lower_fun(_running_log_sum, multiple_results=False))

    for primitive, parameter in [(conditionals.platform_index_p, "platforms"), (lax.cond_p, "branches_platforms")]:
        general = mlir._lowerings[primitive].rule
        add(primitive, functools.partial(_choose_branch, general, parameter, platform))


def _factorizations() -> list[Any]:
    on_the_cpu = mlir._platform_specific_lowerings["cpu"]
    primitives = [value for value in vars(linalg).values() if isinstance(value, Primitive)]
    return [it for it in primitives if it in on_the_cpu and it not in (linalg.cholesky_p, linalg.triangular_solve_p)]


def _callback(rule_for_the_cpu: Rule, ctx: Any, *operands: Any, **params: Any) -> Any:
    """The CPU's rule lists the callback with its module, and calls it by number. The module gets the list's ticket."""
    module = ctx.module_context
    attributes = module.module.operation.attributes
    if "terrace.callbacks" not in attributes:
        ticket = Ticket(module.host_callbacks)
        module.add_keepalive(ticket)
        attributes["terrace.callbacks"] = ir.StringAttr.get(ticket.name)

    on_the_cpu = ctx.replace(module_context=module.replace(platforms=("cpu",), backend=None), platforms=None)
    listed = len(module.host_callbacks)
    results = rule_for_the_cpu(on_the_cpu, *operands, **params)
    if on_the_cpu.tokens_out is not None:
        ctx.set_tokens_out(on_the_cpu.tokens_out)
        module.host_callbacks[listed:] = map(_without_token, module.host_callbacks[listed:])
    return results


def _without_token(function: Callable[..., Any]) -> Callable[..., Any]:
    """An ordered callback takes and gives a token. Terrace runs all effects in order, and passes none."""
    return lambda *arguments: function(None, *arguments)[1:]


def _elementwise_call(target: str, name: str, ctx: Any, *operands: Any, **_: Any) -> Sequence[Any]:
    shape = ctx.avals_out[0].shape

    def broadcast(operand: Any, aval: Any) -> Any:
        if aval.shape == shape:
            return operand
        dimensions = range(len(shape) - len(aval.shape), len(shape))
        return mlir.broadcast_in_dim(
            ctx, operand, ctx.avals_out[0].update(dtype=aval.dtype), broadcast_dimensions=dimensions
        )

    operands = tuple(map(broadcast, operands, ctx.avals_in))
    types = [operands[-1].type] * len(ctx.avals_out)
    return list(mlir.custom_call(target, result_types=types, operands=operands, backend_config=name).results)


def _running_log_sum(terms: jax.Array, *, axis: int, reverse: bool) -> jax.Array:
    """JAX's general rule reduces a window for each result, which takes quadratic time."""
    rows = jax.numpy.moveaxis(terms, axis, 0)
    start = jax.numpy.full(rows.shape[1:], -jax.numpy.inf, terms.dtype)
    _, totals = lax.scan(lambda total, row: (jax.numpy.logaddexp(total, row),) * 2, start, rows, reverse=reverse)
    return jax.numpy.moveaxis(totals, 0, axis)


def _choose_branch(general: Rule, parameter: str, platform: str, ctx: Any, *operands: Any, **params: Any) -> Any:
    """`lax.platform_dependent` takes the CPU's branch, if it has neither one for the platform nor a default."""
    branches = params.get(parameter)
    if branches is not None and all(names is not None and platform not in names for names in branches):
        params[parameter] = tuple((*names, platform) if "cpu" in names else names for names in branches)
    return general(ctx, *operands, **params)
