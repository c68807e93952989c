"""Hydra's errors, cut down to one line with a remedy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from qksweep.errors import InputError, unknown


@contextmanager
def as_input_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise _in_one_line(error) from None
    except ValueError as error:
        if not str(error).startswith("Config group override"):
            raise
        groups = "data, protocol, model, map and backend"
        raise InputError(f"{groups} each take a name. `qksweep --help` lists them.") from None


def _in_one_line(error: Exception) -> InputError:
    text = str(error) or str(error.__cause__)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return unknown(group, name, error.options)
    if key := re.search(r"Could not override '(.*?)'|is not in struct\s+full_key: (\S+)", text):
        from qksweep.spec.settings import unknown_setting

        return unknown_setting(key[1] or key[2])
    if isinstance(error, OverrideParseException):
        return InputError(
            f"Cannot read the setting {error.override.partition('=')[0]!r}. Write name=value, and "
            "quote a value that holds spaces, commas, brackets or non-ASCII letters such as ö: "
            "\"name='a value'\"."
        )
    if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", text):
        return InputError(f"{ambiguous[1]} has several values. Add -m to sweep over them.")
    return InputError(" ".join(text.split("\n\n")[0].split()))
