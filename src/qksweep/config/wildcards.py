"""A wildcard in `data.path` stands for one data set in each file that it matches."""

import glob
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qksweep.content import grouped, natural
from qksweep.data.source import bare_name
from qksweep.errors import InputError

_WILDCARD = re.compile(r"(\*\*/|\*|\?)")
_MEANS = {"**/": "((?:.*/)?)", "*": "([^/]*)", "?": "([^/])"}
_FOLLOWERS = ("test_path", "name", "family")  # their wildcards repeat what those of the path match


def data_sets_in(options: Mapping[str, Any]) -> list[dict[str, str]]:
    """For each file, the options of `data` that make it one data set. Empty without a wildcard."""
    if not _is_pattern(options.get("path")):
        if _is_pattern(options.get("test_path")) and "path" in options:
            raise InputError(
                f"data.test_path={options['test_path']} has a wildcard, and data.path has none. "
                "Give both the same wildcards, such as '*_train.csv' and '*_test.csv'."
            )
        return []
    sets = []
    for path, matched in _matches(options["path"]).items():
        followers = (key for key in _FOLLOWERS if _is_pattern(options.get(key)))
        sets.append({"path": path} | {k: _filled(k, options[k], matched) for k in followers})
    test_files = {_whole(each.get("test_path", options.get("test_path") or "")) for each in sets}
    sets = [each for each in sets if _whole(each["path"]) not in test_files] or sets
    return _told_apart(sets, options) if "name" in options else sets


def _is_pattern(value: Any) -> bool:
    """A file that really has such a name is taken as it is."""
    return isinstance(value, str) and bool(_WILDCARD.search(value)) and not _whole(value).exists()


def _whole(path: str) -> Path:
    return Path(path).expanduser().absolute()


def _matches(pattern: str) -> dict[str, list[tuple[str, str]]]:
    """Each matching path in natural order, with each wildcard and the text that it stands for."""
    pieces = _WILDCARD.split(Path(pattern).expanduser().as_posix())
    shell = "".join(each if each in _MEANS else glob.escape(each) for each in pieces)
    regex = re.compile("".join(_MEANS.get(each, re.escape(each)) for each in pieces), re.S)
    found = {}
    for path in sorted(glob.glob(shell, recursive=True), key=natural):  # noqa: PTH207
        if match := regex.fullmatch(Path(path).as_posix()):
            found[match[0]] = list(zip(pieces[1::2], match.groups(), strict=True))
    files = {path: matched for path, matched in found.items() if not Path(path).is_dir()}
    if not found:
        raise InputError(
            f"No file matches data.path={pattern}. Check the folder, which is looked for from "
            f"{Path.cwd()}, and the ending."
        )
    return files or found  # some data sets are folders


def _filled(key: str, template: str, matched: list[tuple[str, str]]) -> str:
    left = grouped(matched, lambda each: each[0])

    def text_for(wildcard: re.Match[str]) -> str:
        if not left.get(wildcard[0]):
            raise InputError(
                f"data.{key}={template} has a wildcard that data.path lacks. Each stands for what "
                "the same one matches in data.path, so use no more than there."
            )
        return left[wildcard[0]].pop(0)[1]

    return _WILDCARD.sub(text_for, template)


def _told_apart(sets: list[dict[str, str]], options: Mapping[str, Any]) -> list[dict[str, str]]:
    """Files of one name, such as a/train.csv and b/train.csv, are called by their paths."""

    def name(each: dict[str, str]) -> str:
        return each.get("name") or options["name"] or bare_name(Path(each["path"]))

    for shared, twins in grouped(sets, name).items():
        if len(twins) == 1:
            continue
        if options["name"]:
            raise InputError(
                f"data.name={options['name']} would call {len(twins)} files {shared!r}. Leave it "
                "out, or put the wildcards of data.path in it."
            )
        top = os.path.commonpath([each["path"] for each in twins])
        for each in twins:
            each["name"] = Path(os.path.relpath(each["path"], top or ".")).as_posix()
    return sets
