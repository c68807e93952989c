"""Who is compared with whom, on which splits, and what had to be left out."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from qksweep.content import grouped
from qksweep.spec.run import SIZES
from qksweep.tables.counting import Lost
from qksweep.tables.study import Study
from qksweep.tables.tuning import CODE, Tuning, model_of, setting_of, tunings_of
from qksweep.tracking.record import Record

Split = tuple[int, int, int]  # the two seeds that draw the rows, and the outer fold or -1


@dataclass(eq=False)
class Entrant:
    """A model on one map and backend. All its other options count as tuned.

    The tunings of one split differ in the model's seed or in that of the shots.
    """

    label: str
    splits: dict[Split, list[Tuning]]

    @property
    def tunings(self) -> list[Tuning]:
        return [tuning for tunings in self.splits.values() for tuning in tunings]

    @property
    def example(self) -> Record:
        return self.tunings[0].chosen

    @property
    def quantum(self) -> bool:
        return self.example.meaning.side == "quantum"

    @property
    def users_own(self) -> bool:
        return "model" in self.example.meaning.code

    @property
    def tried(self) -> int:
        """How many settings it had to choose among, on the split where it had fewest."""
        return min(len(tuning.tried) for tuning in self.tunings)

    def on(self, splits: Collection[Split]) -> "Entrant":
        return Entrant(self.label, {split: self.splits[split] for split in splits})


@dataclass(eq=False)
class Field:
    """All models that were given the same data, protocol and sizes, whether or not they finished.

    Everything here is sorted, so nothing depends on the order in which the runs were made.
    """

    key: tuple
    everyone: list[Entrant]
    lost: list[Lost]
    tuned: frozenset[str]

    @cached_property
    def splits(self) -> list[Split]:
        """Those on which every planned model finished.

        If no split has every model, those with the fullest line-up are taken. A setting that
        finished nowhere spoils no split, or one model that always fails would spoil them all.
        """
        spoiled = {split_of(each.run) for each in self.lost if self._ran_somewhere(each.run)}
        lineups = {
            split: frozenset(entrant for entrant in self.everyone if split in entrant.splits)
            for split in sorted(self.all_splits - spoiled)
        }

        def having(lineup: frozenset[Entrant]) -> list[Split]:
            return [split for split, present in lineups.items() if present >= lineup]

        def fullness(lineup: frozenset[Entrant]) -> tuple:
            return sum(not entrant.quantum for entrant in lineup), len(lineup), len(having(lineup))

        contested = [each for each in dict.fromkeys(lineups.values()) if _has_both_sides(each)]
        return having(max(contested, key=fullness)) if contested else []

    @cached_property
    def entrants(self) -> list[Entrant]:
        """Those that ran on all of `splits`, cut down to them."""
        present = (each for each in self.everyone if each.splits.keys() >= set(self.splits))
        return [each.on(self.splits) for each in present] if self.splits else []

    @property
    def quantum(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.quantum]

    @property
    def rivals(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if not entrant.quantum]

    @property
    def all_splits(self) -> set[Split]:
        return set(self.runs)

    @cached_property
    def runs(self) -> dict[Split, dict[tuple, Record]]:
        """On each split, a finished run of each candidate."""
        runs: dict[Split, dict[tuple, Record]] = {}
        for entrant in self.everyone:
            for split, tunings in entrant.splits.items():
                tried = {self.candidate(run): run for tuning in tunings for run in tuning.runs}
                runs.setdefault(split, {}).update(tried)
        return runs

    @cached_property
    def holes(self) -> list[tuple[Record, Record]]:
        """Runs that nobody planned, but that would put every candidate on every split.

        Each is a run of the candidate, and a run on the split that lacks it. A split that is left
        out and on which nothing was tuned holds only trial runs, and is not counted.
        """
        tuned = {
            split
            for entrant in self.everyone
            for split, tunings in entrant.splits.items()
            if len(tunings[0].tried) > 1
        }
        counted = sorted({*self.splits, *tuned}) or sorted(self.runs)
        classical, quantum = {}, {}
        for split in counted:
            for key, run in self.runs[split].items():
                if run.meaning.side == "classical":
                    classical[key] = run
                elif split in self.splits or not self.splits:
                    quantum[key] = run
        planned = {(split_of(each.run), self.candidate(each.run)) for each in self.lost}
        holes = []
        for split in counted:
            wanted = classical if split in self.splits else quantum | classical
            on_split = next(iter(self.runs[split].values()))
            for key, run in wanted.items():
                if key not in self.runs[split] and (split, key) not in planned:
                    holes.append((run, on_split))
        return holes

    @property
    def missing(self) -> list[Lost]:
        """The lost runs that could hide a classical win, or that cost a split."""
        return [
            each
            for each in self.lost
            if each.run.meaning.side == "classical" or self._ran_somewhere(each.run)
        ]

    def choices(self, side: Collection[Entrant]) -> int:
        """How many settings these entrants chose among. A quantum setting counts wherever it ran,
        and even if it is lost; a classical one only if it ran on every split."""
        if not all(entrant.quantum for entrant in side):
            return sum(entrant.tried for entrant in side)
        runs = [run for entrant in side for tuning in entrant.tunings for run in tuning.tried]
        lost = [each.run for each in self.lost if each.run.meaning.side == "quantum"]
        count = len({(model_of(run, self.tuned), setting_of(run, self.tuned)) for run in runs})
        if len(side) == len(self.quantum):
            absent = {self.candidate(run): run for run in lost if not self._ran_somewhere(run)}
            count += sum(
                math.prod(map(len, run.meaning.search.values())) for run in absent.values()
            )
        return count

    def candidate(self, run: Record) -> tuple:
        """Its model and setting. An edit of the user's code leaves it the same candidate."""
        setting = tuple(item for item in setting_of(run, self.tuned) if item[0] != CODE)
        return model_of(run, self.tuned), setting

    def without(self, splits: Collection[Split]) -> "Field":
        """As if nothing had been planned or run on them."""
        kept = (e.on([split for split in e.splits if split not in splits]) for e in self.everyone)
        lost = [each for each in self.lost if split_of(each.run) not in splits]
        return Field(self.key, [entrant for entrant in kept if entrant.splits], lost, self.tuned)

    @cached_property
    def _candidates(self) -> set[tuple]:
        return {key for runs in self.runs.values() for key in runs}

    def _ran_somewhere(self, run: Record) -> bool:
        return self.candidate(run) in self._candidates


def fields_of(study: Study, metric: str | None) -> list[Field]:
    tuned = tuned_in_verdicts(study)

    def sizes(run: Record) -> tuple:
        matched = ("inputs", *SIZES)
        return tuple(run.meaning.model.get(key, 0) for key in matched if key not in tuned)

    def place(run: Record) -> tuple:
        return run.context(tuned)[:2], sizes(run)  # a lost run is missed under any revision

    lost = grouped(study.lost, lambda each: place(each.run))
    fields = []
    for context in study.contexts():
        for size, runs in grouped(context, sizes).items():
            everyone = entrants_of(tunings_of(runs, metric, tuned))
            key = (runs[0].context(tuned), size)
            fields.append(Field(key, everyone, lost.get(place(runs[0]), []), tuned))
    return sorted(fields, key=lambda field: field.key)


def tuned_in_verdicts(study: Study) -> frozenset[str]:
    """Choosing among a model's or a map's options is tuning, and so is editing its code."""
    runs = [*study.finished, *(each.run for each in study.lost)]
    keys = {key for run in runs for key in run.meaning.model}
    options = {key for key in keys if key.startswith(("model.", "map."))}
    return frozenset({*study.tuned, *options, CODE})


def entrants_of(tunings: Iterable[Tuning]) -> list[Entrant]:
    ordered = sorted(tunings, key=lambda each: (each.label, [seed or 0 for seed in each.seeds]))
    return [
        Entrant(label, grouped(members, lambda tuning: split_of(tuning.chosen)))
        for label, members in grouped(ordered, lambda tuning: tuning.label).items()
    ]


def split_of(run: Record) -> Split:
    seeds = run.meaning.replicate
    split = seeds["seeds.split"]
    return split, seeds.get("seeds.subsample", split), seeds.get("fold", -1)


def split_names(splits: Iterable[Split]) -> list[str]:
    """Such as "seed 1, 2", or "seed 0 fold 3, 4"."""
    ordered = sorted(set(splits))
    whole = dict.fromkeys(str(seed) for seed, _, fold in ordered if fold < 0)
    names = [f"seed {', '.join(whole)}"] if whole else []
    for seed, own in grouped((s for s in ordered if s[2] >= 0), lambda split: split[0]).items():
        names.append(f"seed {seed} fold {', '.join(str(fold) for *_, fold in own)}")
    return names


def _has_both_sides(entrants: Iterable[Entrant]) -> bool:
    return len({entrant.quantum for entrant in entrants}) == 2
