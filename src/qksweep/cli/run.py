"""`qksweep`: plain Hydra, with its errors cut down to one line."""

import argparse
import os
import secrets
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import hydra
from omegaconf import DictConfig

from qksweep.cli.console import command, exit_on_bad_input
from qksweep.cli.unseal import unseal
from qksweep.config.compose import register_resolvers
from qksweep.config.errors import as_input_errors
from qksweep.config.folders import built_in_configs
from qksweep.errors import InputError
from qksweep.resources import require_room_for_libraries


@command
def main() -> None:
    """With -m, Hydra calls `launch.run_sweep` instead, unless the user chose another sweeper."""
    require_room_for_libraries()
    if sys.argv[1:2] == ["unseal"]:
        unseal(sys.argv[2:])
        return
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that errors reach this function
    register_resolvers()
    sweep = secrets.token_hex(8)  # one for the command, however many jobs a sweeper makes of it

    def run(config: DictConfig) -> Any:
        from qksweep.cli.launch import run_one

        with _explained():  # here already, or Hydra would add a line of its own
            return run_one(config, sweep)

    with _explained(), built_in_configs(_config_dirs()) as folder:
        hydra.main(config_path=str(folder), config_name="config", version_base="1.3")(run)()


def _config_dirs() -> list[str]:
    """Hydra reads the same option later, and reports any fault in it."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", nargs="?")
    parser.add_argument("--cfg", "-c", nargs="?")  # or -c would pass for the start of -cd
    folder = parser.parse_known_args()[0].config_dir
    return [folder] if folder else []


@contextmanager
def _explained() -> Iterator[None]:
    with exit_on_bad_input(), as_input_errors():
        try:
            yield
        except RuntimeError as error:
            if not type(error).__module__.startswith(("submitit", "joblib")):
                raise
            cause = textwrap.shorten(str(error), 300)
            raise InputError(
                f"A worker was lost ({cause}). Repeat the command; finished runs are kept."
            ) from None
