"""Rewrite a study's records and its author's files for other people's eyes."""

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from qksweep.bundle.configs import ACCOUNTS, read_yaml
from qksweep.bundle.places import Places
from qksweep.bundle.privacy import WITHHELD, Private
from qksweep.errors import InputError
from qksweep.spec.text import key_of, override
from qksweep.tracking import record as formats
from qksweep.tracking.user_source import code_of

if TYPE_CHECKING:
    from qksweep.tracking.transfer import Copy

# They say where the work was done, and change no result.
_OF_THE_MACHINE = ("hydra.launcher.", "hydra.job.env_", "hydra.run.", "hydra.sweep.")


class Cleaner:
    def __init__(self, study: str, places: Places, private: Private) -> None:
        self._study, self._places, self._private = study, places, private
        self._cleaned: dict[str, str] = {}  # runs share most of their texts

    def run(self, copy: "Copy") -> None:
        """Or a plan."""
        copy.name = self.text(copy.name)
        copy.params, copy.tags = self.value(copy.params), self.value(copy.tags)
        copy.tags.pop("mlflow.user", None)
        if "machine" in copy.tags:  # the host comes first
            copy.tags["machine"] = re.sub("^[^,]*", f"host {WITHHELD}", copy.tags["machine"])
        if "process" in copy.tags:
            copy.tags["process"] = f"{WITHHELD} 0 0"

    def artifacts(self, folder: Path) -> None:
        if (file := folder / formats.CONFIG).exists():
            config = read_yaml(file.read_bytes())
            if (cleaned := self.value(config)) != config:
                file.write_text(yaml.safe_dump(cleaned, sort_keys=False), "utf-8")
        if (file := folder / formats.REPEAT).exists():
            file.write_text(self.value(file.read_text("utf-8")), "utf-8")

    def value(self, value: Any, key: str = "") -> Any:
        """Every text in it. `key` is its name, with those of the dictionaries that hold it."""
        if isinstance(value, dict):
            return {name: self.value(each, f"{key}.{name}") for name, each in value.items()}
        if isinstance(value, list):
            return [self.value(each, key) for each in value]
        if value is not None and key.endswith(ACCOUNTS):
            return WITHHELD
        if not isinstance(value, str):
            return value
        if value.startswith(("qksweep ", "python -m src.run ")):
            return self._shell_command(value)
        if value.startswith("qksweep.sweep("):
            value = re.sub(r"\bstudy=\[.*?['\"]\]", lambda _: f"study={self._study!r}", value)
        return self.text(value)

    def text(self, text: str) -> str:
        if text not in self._cleaned:
            self._cleaned[text] = self._private.hidden(self._places.moved(text))
        return self._cleaned[text]

    def module(self, file: Path) -> bytes:
        """Comments and docstrings can be cleaned. Code must stay the code that ran."""
        source = file.read_bytes()
        text = source.decode(errors="surrogateescape")
        cleaned = self._private.hidden(text).encode(errors="surrogateescape")
        code, after = code_of(source), code_of(cleaned)
        if after == code:
            return cleaned
        line = next(line for line in after.splitlines() if line not in code.splitlines())
        raise InputError(
            f"The code in {file} holds a credential or a path of this machine, at the *** or the "
            f"start of the path in `{line.strip()[:200]}`. Read a credential from the environment, "
            "or make the path a setting or relative, and bundle again."
        )

    def _shell_command(self, command: str) -> str:
        try:
            words = shlex.split(command)
        except ValueError:  # it was too long for its tag, and ends inside a quote
            words = command.split()
        cleaned = [self._word(w) for w in words if not key_of(w).startswith(_OF_THE_MACHINE)]
        return command if cleaned == words else shlex.join(cleaned)

    def _word(self, word: str) -> str:
        key, _, value = word.partition("=")
        if key_of(word) == "study" and re.search("[,(]", value):  # one command can fill several
            return override(key, self._study)
        if key_of(word) in ACCOUNTS and value != "null":
            return override(key, WITHHELD)
        return self.text(word)
