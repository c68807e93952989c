"""Write a bundle: whole and checked, or not at all."""

import tempfile
import warnings
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from qksweep.errors import InputError
from qksweep.report.page import report
from qksweep.tables.sealing import opened_with
from qksweep.tables.study import Study, open_store

if TYPE_CHECKING:
    from qksweep.bundle.privacy import Private

SIGNATURE = b"qksweep bundle"  # the zip's comment, by which an earlier bundle is known


class BundleWarning(UserWarning):
    """The bundle was written, but its author should know this before sharing it."""


def bundle(output: str | Path, study: str | None = None, with_data: bool = False) -> Path:
    """Write one study as a zip file that others can check alone. Returns the file.

    Args:
        output: An earlier bundle is replaced, and any other file is not.
        with_data: Whether to include the data files. Otherwise, only their hashes go in.
    """
    file = _checked(output)
    if study is None:
        names = open_store().studies()
        study = names[0] if len(names) == 1 else "default"
    loaded = Study.load(study, {})
    loaded.contexts()  # refuses a study in which nothing has finished
    with tempfile.TemporaryDirectory(prefix="qksweep-", ignore_cleanup_errors=True) as scratch:
        (folder := Path(scratch).resolve() / "bundle").mkdir()
        remarks = _fill(folder, study, loaded, with_data)
        _pack(folder, file)
    for remark in dict.fromkeys(remarks):
        warnings.warn(remark, BundleWarning, stacklevel=2)
    return file


def _checked(output: str | Path) -> Path:
    file = Path(output).expanduser()
    if file.suffix.lower() != ".zip":
        raise InputError(f"The bundle's name, {str(output)!r}, must end in .zip.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent} for the bundle. Make it first.")
    if file.exists() and not _is_bundle(file):
        raise InputError(f"{file} exists and is not a bundle. Move it, or choose another name.")
    return file


def _is_bundle(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return archive.comment == SIGNATURE


def _fill(folder: Path, name: str, study: Study, with_data: bool) -> list[str]:
    """Returns the warnings."""
    from qksweep.bundle.contents import STORE, Contents  # slow to import, and --help needs none
    from qksweep.bundle.drift import changed_files
    from qksweep.bundle.note import note
    from qksweep.bundle.stored import Stored
    from qksweep.tracking.location import store_at

    stored = Stored(name, study, artifacts=folder.with_name("artifacts"))
    contents = Contents(stored, folder)
    data_files = contents.add_data(with_data)
    contents.add_code()
    contents.add_circuits()
    contents.add_counts()
    contents.add_store()
    with store_at(folder / STORE):  # the page quotes commands and machines
        _report(name, folder / "report")
    (folder / "README.md").write_text(note(stored, data_files, with_data), "utf-8")
    _refuse_leaks(folder, contents.private)

    remarks = [*contents.warnings, *changed_files(stored.store, study.finished)]
    if given := stored.given_groups:
        remarks.append(
            f"Some runs got their {' and '.join(given)} as Python objects, which no bundle holds. "
            "Readers can query these runs, and need your objects to verify them."
        )
    return remarks


def _report(name: str, out: Path) -> None:
    """A sealed study's report is the one that it was opened for."""
    question = opened_with(Study.load(name, {})) or {}
    filters = dict(each.split("=", 1) for each in question.pop("filters", None) or ())
    options = {key: value for key, value in question.items() if value and key != "pair"}
    report(name, out=out, **options, **filters)


def _refuse_leaks(folder: Path, private: "Private") -> None:
    """Tables, QPY files and artifacts go in as they are, so they may still hold one."""
    for path in sorted(folder.rglob("*")):
        if path.is_file() and (leak := private.leak_in(path.read_bytes())):
            raise InputError(
                f"{path.relative_to(folder)} holds {leak}, so no bundle was written. Remove that "
                "from your own copy or, if it is data, leave out --with-data."
            )


def _pack(folder: Path, file: Path) -> None:
    with tempfile.TemporaryDirectory(prefix=".qksweep-", dir=file.parent) as beside:
        draft = Path(beside, file.name)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.comment = SIGNATURE
            for path in sorted(folder.rglob("*")):
                archive.write(path, path.relative_to(folder))
        draft.replace(file)
