"""What can go wrong, by whose fault."""


class Error(Exception):
    """A program could not be compiled or run. It prints as the command line's errors do, with the source line.

    `message` is what is wrong, in one line. `file`, `line` and `column` are its place in the program, if it has one.
    """

    file: str | None
    line: int | None
    column: int | None

    def __init__(self, report: str, message: str | None = None, place: tuple[str, int, int] | None = None) -> None:
        super().__init__(report)
        self.message = report if message is None else message
        self.file, self.line, self.column = place or (None, None, None)


class CompileError(Error):
    """The program is malformed, or uses what the backend does not support."""


class InputError(Error, TypeError, ValueError):
    """The arguments do not fit the program's signature. Nothing has run."""


class RunError(Error, RuntimeError):
    """The program failed while it ran. What a host function raises comes back as itself instead."""
