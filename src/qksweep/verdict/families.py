"""Which data sets are related, and so count as one observation."""

from collections.abc import Collection, Iterator, Sequence
from enum import IntEnum
from fnmatch import fnmatchcase

from qksweep.content import some
from qksweep.errors import InputError
from qksweep.tracking.record import FAMILY, MARKS, Record

Families = Sequence[str | Sequence[str]]  # each as names or wildcards: "a*,b" or ["a*", "b"]

_Link = IntEnum("_Link", "ASKED DECLARED NAME CONTENT PLACE COLUMN")


def families_of(sets: Sequence[Sequence[Record]], asked: Families) -> list[str]:
    """The name of each data set's family, from its runs. What is `asked` can only join more."""
    known = {runs[0].meaning.data_name for runs in sets}
    patterns = [_patterns(each, known) for each in asked]
    families: list[tuple[set[int], set[tuple]]] = []  # members, and all their links
    for number, runs in enumerate(sets):
        members, links = {number}, {link for run in runs for link in _links(run, patterns)}
        for family in [each for each in families if not each[1].isdisjoint(links)]:
            families.remove(family)
            members, links = members | family[0], links | family[1]
        families.append((members, links))

    names, taken = [""] * len(sets), set()
    for members, links in sorted(families, key=lambda family: min(family[0])):
        name = min(links)[1]
        while name in taken:  # a data set that is called like a family to which it does not belong
            name += "'"
        taken.add(name)
        for number in members:
            names[number] = name
    return names


def require_members(asked: Families, runs: Sequence[Record]) -> None:
    names = sorted({run.meaning.data_name for run in runs})
    for family in asked:
        for pattern in _patterns(family, names):
            if not any(_matches(name, pattern) for name in names):
                raise InputError(
                    f"No data set matches the family {pattern!r}. The study has: {some(names)}."
                )


def _patterns(family: str | Sequence[str], names: Collection[str]) -> list[str]:
    """A comma parts them, unless it is in a data set's name."""
    if not isinstance(family, str):
        return list(family)
    return [family] if family in names else family.split(",")


def _links(run: Record, patterns: list[list[str]]) -> Iterator[tuple]:
    """Data sets that share any of these are one family. The one that sorts first names it."""
    meaning, params = run.meaning, run.params
    for family in patterns:
        if any(_matches(meaning.data_name, pattern) for pattern in family):
            yield _Link.ASKED, ",".join(family)
    if FAMILY in run.tags:
        yield _Link.DECLARED, run.tags[FAMILY]
    yield _Link.NAME, meaning.data_name
    yield _Link.CONTENT, meaning.data_hash
    for key in ("data.path", "data.test_path", "data.id"):
        if params.get(key):
            yield _Link.PLACE, str(params[key]), str(params.get("data.sheet"))
    for mark in run.tags.get(MARKS, "").split():
        yield _Link.COLUMN, mark


def _matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)
