"""A table file's bytes, unpacked if it is compressed, and how the user says to read them."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from qksweep.data.cells import Decimal, tidy
from qksweep.data.header import Column
from qksweep.errors import InputError

_DECOMPRESS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}
_ARCHIVES = (".tar", ".tgz", ".7z", ".rar", ".zst", ".lz4")


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The settings that say how a file is laid out.

    Attributes:
        text: Columns to take as they are written, even if they look like numbers or gaps.
        usual_decimal: The mark to assume if the file proves none.
    """

    target: Column
    header: bool
    sheet: str | None
    encoding: str
    decimal: Decimal | None
    text: tuple[Column, ...] = ()
    usual_decimal: Decimal | None = None


@dataclass(frozen=True)
class Table:
    """What was read. `decimal` is the mark of any numbers that are still text.

    `frame` has its text in plain form. `written` has the same rows as they came.
    """

    frame: pd.DataFrame
    decimal: Decimal
    notes: dict[str, str] = field(default_factory=dict)
    written: Any = None
    layout: Layout | None = None

    def tidied(self, layout: Layout | None = None) -> "Table":
        """Without empty rows."""
        frame, filled = tidy(self.frame)
        written = self.frame if filled.all() else self.frame[filled]
        if layout is not None:
            layout = replace(layout, usual_decimal=self.decimal)
        return replace(self, frame=frame, written=written, layout=layout)


@dataclass(frozen=True)
class Source:
    """A file on disk, or bytes in memory that stand for it."""

    path: Path
    suffix: str
    content: bytes | None = None

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.content is None else len(self.content)

    def binary(self) -> Any:
        """What pandas and Arrow can read."""
        return self.path if self.content is None else io.BytesIO(self.content)

    def text(self, encoding: str) -> IO[str]:
        raw = self.path.open("rb") if self.content is None else io.BytesIO(self.content)
        return io.TextIOWrapper(raw, "utf-8-sig" if encoding == "utf-8" else encoding)


def unpack(path: Path) -> Source:
    suffix = path.suffix.lower()
    source = Source(path, suffix)
    if suffix in _DECOMPRESS:
        content = _DECOMPRESS[suffix](path.read_bytes())
        source = Source(path, Path(path.stem).suffix.lower(), content)
    elif suffix == ".zip":
        source = _unzip(path)
    if source.suffix in _ARCHIVES:
        raise InputError(f"{path} is a {source.suffix} archive. Unpack it, and give the table.")
    return source


def bare_name(path: Path) -> str:
    """`trial.v2` for trial.v2.csv.gz."""
    packed = path.suffix.lower() in (*_DECOMPRESS, ".zip")
    return Path(path.stem).stem if packed else path.stem


def skipped_note(rows: int) -> dict[str, str]:
    if rows <= 0:
        return {}
    return {"title": f"Rows above the table, skipped as a title: {rows}."}


def _unzip(path: Path) -> Source:
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in files if "__MACOSX/" not in name]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it, and give the table.")
        return Source(path, Path(names[0]).suffix.lower(), archive.read(names[0]))
