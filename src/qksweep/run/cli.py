"""`qksweep`: plain Hydra, with its errors cut down to one line."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qksweep.console import command, exit_on_bad_input
from qksweep.errors import InputError, unknown
from qksweep.run.paths import CONF


def register_resolvers() -> None:
    OmegaConf.register_new_resolver(
        "unique", lambda: secrets.token_hex(3), replace=True, use_cache=True
    )
    OmegaConf.register_new_resolver("divide", lambda a, b: round(a / b, 6), replace=True)


@hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")
def _run(config: DictConfig) -> Any:
    from qksweep.run.sweep import run_one

    with _explained():  # here already, or Hydra would add a line of its own
        return run_one(config)


@command
def main() -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach this function
    register_resolvers()
    with _explained():
        _run()


@contextmanager
def _explained() -> Iterator[None]:
    with exit_on_bad_input():
        try:
            yield
        except (HydraException, OmegaConfBaseException) as error:
            raise _in_one_line(error) from None
        except ValueError as error:
            if not str(error).startswith("Config group override"):
                raise
            groups = "data, protocol, model, map and backend"
            raise InputError(f"{groups} each take a name. `qksweep --help` lists them.") from None
        except RuntimeError as error:
            if not type(error).__module__.startswith(("submitit", "joblib")):
                raise
            raise InputError(_launcher_failure(error)) from None


def _in_one_line(error: Exception) -> InputError:
    text = str(error) or str(error.__cause__)
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return unknown(group, name, error.options)
    if key := re.search(r"Could not override '(.*?)'|is not in struct\s+full_key: (\S+)", text):
        from qksweep.run.settings import unknown_setting

        return unknown_setting(key[1] or key[2])
    if isinstance(error, OverrideParseException):
        return InputError(
            f"Cannot read the setting {error.override.partition('=')[0]!r}. Write name=value, and "
            "quote a value that holds spaces, commas or brackets: \"name='a value'\"."
        )
    if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", text):
        return InputError(f"{ambiguous[1]} has several values. Add -m to sweep over them.")
    return InputError(" ".join(text.split("\n\n")[0].split()))


def _launcher_failure(error: Exception) -> str:
    cause = " ".join(str(error).split())[:300]
    return f"A worker was lost ({cause}). Repeat the command; finished runs are kept."
