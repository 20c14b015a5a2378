"""Compiles the programs that JAX hands to the plugin.

JAX passes only text beside a program. So options travel as JSON, and functions as tickets.
"""

import collections
import json
import os
import secrets
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from .. import CompileError, Function, Options, _native
from .. import compile as compile_program
from .._options import check_options
from . import default_options

T = TypeVar("T")

_tickets: "weakref.WeakValueDictionary[str, Ticket[Any]]" = weakref.WeakValueDictionary()
# JAX may compile on a thread of its own, and keeps only the text of an error.
_refusals: collections.deque[CompileError] = collections.deque(maxlen=8)


class Ticket(Generic[T]):
    """A name for a value, which holds for as long as the ticket lives."""

    def __init__(self, value: T) -> None:
        self.value, self.name = value, secrets.token_hex(8)
        _tickets[self.name] = self


class CompilerOptions:
    """Terrace's options, on their way through JAX."""

    def __init__(self, options: Options) -> None:
        self._options = check_options(default_options() | options)
        self._remarks = Ticket(self._options["remarks"])

    def for_jax(self) -> dict[str, str]:
        """The `compiler_options` of `jax.jit`. XLA refuses them, so such a function never runs there by mistake."""
        remarks = self._remarks.name if self._remarks.value else None
        return {"terrace": json.dumps(self._options | {"remarks": remarks}, default=os.fspath)}


def _redeem(name: str, what: str) -> Any:
    if (ticket := _tickets.get(name)) is None:
        raise CompileError(f"the program's {what} belong to another process, or are gone")
    return ticket.value


def compile(module: _native.Module, options_text: str | None, callbacks_ticket: str | None) -> Function:
    """What the plugin calls, with the GIL but without any lock."""
    options = json.loads(options_text or json.dumps(default_options()))
    if options.get("remarks"):
        options["remarks"] = _redeem(options["remarks"], "remarks")
    callbacks: Sequence[Callable[..., Any]] = _redeem(callbacks_ticket, "callbacks") if callbacks_ticket else ()
    host_functions = {f"callback {index}": callback for index, callback in enumerate(callbacks)}
    try:
        return compile_program(module, host_functions=host_functions, **options)
    except CompileError as refusal:
        _refusals.appendleft(refusal.with_traceback(None))
        raise


def refusal_behind(error: Exception) -> CompileError | None:
    """The recent exception of which JAX has made this one, if any."""
    return next((refusal for refusal in list(_refusals) if str(refusal) in str(error)), None)
