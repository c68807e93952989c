"""Where the files that a study names lie in its bundle."""

import os
import re
from pathlib import Path

OUTSIDE = "outside"


def on_disk(written: str) -> Path:
    """The path that a setting names. Links are not followed, so a file keeps its name."""
    return Path(os.path.abspath(os.path.expanduser(written)))  # noqa: PTH100, PTH111


class Places:
    """A file below the working directory keeps its relative path.

    Each other folder gets a number under `outside`, as its own name may be private.
    """

    def __init__(self) -> None:
        self._numbered: dict[Path, Path] = {}
        self._moves: dict[str, str] = {}  # a folder's key ends in a slash if it starts a path

    def add(self, written: str, is_folder: bool = False) -> Path:
        """Its place in the bundle."""
        path = on_disk(written)
        folder = self._folder(path if is_folder else path.parent)
        place = folder if is_folder else folder / path.name
        for spelling in {written, *_spellings(path)}:
            if Path(spelling) != place:
                self._moves[spelling] = place.as_posix()
        if not is_folder:  # a command may name the file by a wildcard
            for spelling in _spellings(path.parent) - {folder.as_posix(), os.sep}:
                self._moves[f"{spelling}/"] = f"{folder.as_posix()}/".removeprefix("./")
        return place

    def moved(self, text: str) -> str:
        """With each path that was added, however it is spelled, replaced by its place."""
        if text in self._moves:
            return self._moves[text]
        found = sorted((old for old in self._moves if old in text), key=len, reverse=True)
        if not found:
            return text
        whole = "|".join(re.escape(old) + r"(?:(?<=/)|(?![\w.-]))" for old in found)
        return re.sub(rf"(?<![\w./~-])(?:{whole})", lambda old: self._moves[old[0]], text)

    def _folder(self, folder: Path) -> Path:
        for spelling in (folder, folder.resolve()):
            if spelling.is_relative_to(Path.cwd()):
                return spelling.relative_to(Path.cwd())
        return self._numbered.setdefault(folder, Path(OUTSIDE, str(len(self._numbered) + 1)))


def _spellings(path: Path) -> set[str]:
    spellings = {str(path), str(path.resolve())}
    if (relative := os.path.relpath(path)).startswith(f"..{os.sep}"):
        spellings.add(relative)
    if path.is_relative_to(home := on_disk("~")):
        spellings.add(str("~" / path.relative_to(home)))
    return spellings
