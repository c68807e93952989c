"""The errors that users see as one line, with no traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """A setting, file or store cannot be used. The message gives the value and the remedy."""


class StoreError(InputError):
    """The store cannot be read or written. Unlike a failure of one run, this ends a sweep."""


class ResultsPending(Exception):
    """A run waits for hardware jobs. The same command collects them later."""


def unknown(what: str, value: object, choices: Iterable[object]) -> InputError:
    return InputError(f"Unknown {what} {value!r}. Choose from: {', '.join(map(str, choices))}.")
