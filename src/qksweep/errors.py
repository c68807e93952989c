"""The errors that users see as one line, with no traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A setting, file or store cannot be used. The message gives the value and the remedy."""


class InputErrors(InputError):
    """Several at once, so that they can all be mended before the next try. Each has one line."""

    def __str__(self) -> str:
        heading, errors = self.args
        return "\n  ".join([heading, *(" ".join(error.splitlines()) for error in errors)])


class StoreError(InputError):
    """The store cannot be read or written. Unlike a failure of one run, this ends a sweep."""


class ResultsPending(Exception):
    """A run waits for hardware jobs. The same command collects them later."""


def unknown(what: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(map(str, choices))}.")
