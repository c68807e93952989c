"""What must not leave the author's machine: credentials, home paths, and host and user names."""

import getpass
import os
import platform
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from qksweep.bundle.places import on_disk
from qksweep.tracking.location import passwords_in, tracking_uri

WITHHELD = "withheld"
SHORTEST_SECRET = 8

_CREDENTIAL = r"(?:token|password|passwd|secret|api_?key|access_key|credentials?)"
_ASSIGNED = re.compile(rf"""({_CREDENTIAL}["']?\s*[=:]\s*["'])[^"'\s]{{6,}}(?=["'])""", re.I)
_IN_A_URL = re.compile(r"(?<=://)[^/\s]*@")
_ANY_HOME = re.compile(r"(?<![\w.~-])(?:/home/|/Users/|[A-Z]:\\+Users\\+)([\w.-]+)")

# These identify nobody, and are words that other text needs.
_COMMON = {"root", "user", "admin", "test", "data", "home", "default", "unknown", "localhost"}


class Private:
    """
    Attributes:
        names: Of hosts, users and accounts.
        kept: Those that `hidden` leaves alone, as they are also words that results depend on.
    """

    def __init__(self, tags: Iterable[Mapping[str, Any]], accounts: Iterable[str]) -> None:
        """`tags` are those of the runs, which may have been made elsewhere and by others."""
        self.secrets = _secrets()
        names = {*accounts, *_names_here()}
        for each in tags:
            names |= _names_in(each)
        self.names = {name for name in names if len(name) > 1} - _COMMON
        self.kept: set[str] = set()
        home = on_disk("~")
        self._homes = {str(each) for each in (home, home.resolve()) if each.name}

    def keep_words_of(self, text: str) -> None:
        self.kept |= set(_words(self.names).findall(text))

    def hidden(self, text: str) -> str:
        return _words(self.names - self.kept).sub(WITHHELD, self.without_paths(text))

    def without_paths(self, text: str) -> str:
        """And without credentials."""
        for secret in self.secrets:
            text = text.replace(secret, "***")
        text = _IN_A_URL.sub("***@", _ASSIGNED.sub(r"\1***", text))
        if Path.cwd().name:
            text = _folders([str(Path.cwd())]).sub(".", text)
        return _ANY_HOME.sub("~", _folders(self._homes).sub("~", text))

    def leak_in(self, content: bytes) -> str:
        """What kind of private thing a file holds, if any."""
        if any(secret.encode() in content for secret in self.secrets):
            return "a credential"
        if any(home.encode() in content for home in self._homes):
            found = _folders(self._homes).search(content.decode(errors="replace"))
            return f"the home path {found[0]}" if found else ""
        return ""


def _words(words: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{_any_of(words)})(?!\w)")


def _folders(folders: Collection[str]) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w.~-])(?:{_any_of(folders)})(?![\w-]|\.\w)")


def _any_of(texts: Collection[str]) -> str:
    """Longest first. Of no texts, it matches nothing."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _secrets() -> set[str]:
    """Those of the environment. A short one, or a plain word, would match ordinary text."""
    values = {text for name, text in os.environ.items() if re.search(f"{_CREDENTIAL}$", name, re.I)}
    values |= passwords_in(tracking_uri())
    long = {text for text in values if len(text) >= SHORTEST_SECRET}
    return {text for text in long if not re.fullmatch("[a-z]{1,12}", text)}


def _names_here() -> set[str]:
    server = urlsplit(tracking_uri())
    names = {*_host(platform.node()), server.hostname or "", server.username or ""}
    with suppress(OSError, KeyError):  # a container's user may have no name
        names.add(getpass.getuser())
    return names


def _names_in(tags: Mapping[str, Any]) -> set[str]:
    names = {tags.get("mlflow.user", ""), *_ANY_HOME.findall(tags.get("command", ""))}
    host, described, _ = tags.get("machine", "").partition(", ")
    return names | _host(host) if described else names


def _host(name: str) -> set[str]:
    return {name, name.partition(".")[0]}
