"""The commands that would complete a comparison, or make it fair."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import yaml

from qksweep.content import grouped
from qksweep.spec.run import SIZES
from qksweep.spec.text import command_for, param_text
from qksweep.tables.study import Study
from qksweep.tracking import record as formats
from qksweep.tracking.record import Record
from qksweep.verdict import rules
from qksweep.verdict.field import Entrant, Field, split_of
from qksweep.verdict.grids import (
    HIGHEST,
    USUAL_STEPS,
    Edge,
    main_rival,
    rising_edges,
    searches_c,
    strongest,
    trainings,
)

RIVAL, TRAINED_RIVAL = "rbf_svm", "aligned_rbf_svm"
WIDE_SCALES = (0.01, 30)  # from a linear kernel to one that memorises
FEWEST_SCALES = 8

Settings = dict[str, Any]


class Remedy:
    """Collects the runs that a field needs, and writes them as few commands."""

    def __init__(self, study: Study, field: Field) -> None:
        self.study, self.field = study, field
        self._wanted: list[tuple[Record, Settings]] = []
        self._configs: dict[Record, dict] = {}

    def for_gaps(self) -> str:
        """Whatever is wanted so far, and the runs that are lost or that some splits lack."""
        for run, on_split in self.field.holes:
            self._want(run, {}, [on_split])
        for each in self.field.missing:
            if not each.plan:
                self._want(each.run, {}, [each.run])
        return self._text(dict.fromkeys(e.plan.command for e in self.field.missing if e.plan))

    def for_refusal(self) -> str:
        if self.field.missing:  # the sweep as it was planned may well be fair
            return self.for_gaps()
        for entrant in self._quantum:
            self._catch_up(entrant)
        return self.for_better()

    def for_better(self) -> str:
        self._strengthen_rivals()
        return self.for_gaps()

    def for_rival(self, rival: Entrant) -> str:
        """A rival that has run on another data set, with every setting that it had there."""
        for run in rival.tunings[0].runs:
            own = {k: v for k, v in self._settings(run).items() if not _is_of_the_data(k)}
            self._want(self._quantum[0].example, own)
        return self._text(())

    @classmethod
    def together(cls, remedies: list["Remedy"]) -> str:
        """What all of them want so far, in as few commands as their data sets allow."""
        whole = cls(remedies[0].study, remedies[0].field)
        for each in remedies:
            whole._wanted += each._wanted
            whole._configs |= each._configs
        return whole._text(())

    def for_worse(self) -> str:
        self._widen(strongest(self._quantum))
        return self.for_gaps()

    @property
    def _quantum(self) -> list[Entrant]:
        return self.field.quantum or [each for each in self.field.everyone if each.quantum]

    def _catch_up(self, entrant: Entrant) -> None:
        """Give a quantum model the tuning that its rivals had."""
        if all(each.tried == 1 for each in self._quantum):
            self._widen(entrant)
        elif self._c_rule and "C" in entrant.example.params and not searches_c(entrant):
            for run in entrant.tunings[0].runs:
                self._want(run, {"C": self._c_rule})

    def _strengthen_rivals(self) -> None:
        """Widen the best rival's grid, and add an RBF SVM with as many scales as it takes."""
        field = self.field
        added = len(self._wanted) // len(self._on_every_split)  # so far, all are quantum
        lacking = math.ceil((field.choices(self._quantum) + added) / rules.IMBALANCE)
        main = main_rival(field.rivals)
        if main and not main.users_own:
            self._widen(main)
            lacking -= field.choices(field.rivals)
        with_c = [each for each in field.rivals if "C" in each.example.params]
        c_untuned = self._c_rule and with_c and not any(map(searches_c, with_c))
        example = self._quantum[0].example
        penalty = self._c_rule or example.params.get("C", 1.0)
        if rules.lacks_trained_rival(field.rivals, self._quantum):
            steps = max(USUAL_STEPS, *(steps for _, steps in trainings(self._quantum)))
            trained = {"model": TRAINED_RIVAL, "model.iterations": steps, "C": penalty}
            for scale in _spread(*WIDE_SCALES, FEWEST_SCALES):
                self._want(example, trained | {"scale": scale})
        for option, value in rules.withheld_options(field.rivals, self._quantum):
            for scale in _spread(*WIDE_SCALES, FEWEST_SCALES):
                self._want(example, {"model": RIVAL, option: value, "C": penalty, "scale": scale})
        if lacking > 0 or c_untuned:
            tried = {scale for each in field.rivals for t in each.tunings for scale in t.scales}
            for scale in _spread(*WIDE_SCALES, max(lacking + len(tried), FEWEST_SCALES)):
                self._want(example, {"model": RIVAL, "scale": scale, "C": penalty})

    def _widen(self, entrant: Entrant) -> None:
        """Far past each edge at which its score is rising, so that once is enough."""
        example = entrant.example
        rule = {"C": self._c_rule} if self._c_rule and "C" in example.params else {}
        if entrant.quantum and len(entrant.tunings[0].scales) == 1:
            for scale in _spread(0.001, 3, FEWEST_SCALES):
                self._want(example, {"scale": scale} | rule)
        known = ("scale", "C") if entrant.quantum else HIGHEST
        for edge in rising_edges(entrant, self.field.tuned):
            for value in _beyond(edge) if edge.setting in known else ():
                self._want(example, {edge.setting: value})

    @property
    def _c_rule(self) -> str:
        """The rule by which some model chose C, if any did."""
        runs = (run for runs in self.field.runs.values() for run in runs.values())
        penalties = ("auto" if "C" in r.meaning.search else r.params.get("C") for r in runs)
        return min((rule for rule in penalties if isinstance(rule, str)), default="")

    @property
    def _on_every_split(self) -> list[Record]:
        """A run on each split that is used, or that filling the holes will complete."""
        field = self.field
        splits = {*field.splits, *(split_of(run) for _, run in field.holes)} or set(field.runs)
        return [next(iter(field.runs[split].values())) for split in sorted(splits)]

    def _want(self, like: Record, changes: Settings, on: Iterable[Record] = ()) -> None:
        """`like` with `changes`, on the splits of the runs `on`, or else on all that count."""
        settings = self._settings(like)
        if "model" in changes:
            settings = {key: value for key, value in settings.items() if _is_of_the_data(key)}
        for key in changes:
            settings.pop(f"tune.{key}", None)
        for run in on or self._on_every_split:
            seed = run.params["seed"]
            own = {
                key: value
                for key, value in run.meaning.replicate.items()
                if key == "fold" or value != seed
            }
            self._wanted.append((like, settings | changes | {"seed": seed} | own))

    def _settings(self, run: Record) -> Settings:
        """Without seeds, and without options that are not set. MLflow cuts long params short."""
        config = self._config(run)
        settings = {}
        for key, value in run.params.items():
            group, _, option = key.partition(".")
            unset = value is None or (key, value) == ("folds", 0)
            if not (unset or group in ("seed", "seeds", "fold") or key in run.meaning.search):
                settings[key] = config[group].get(option, value) if option else value
        return settings

    def _config(self, run: Record) -> dict:
        if run not in self._configs:
            self._configs[run] = yaml.safe_load(self.study.artifact(run, formats.CONFIG))
        return self._configs[run]

    def _text(self, planned: Iterable[str]) -> str:
        commands = list(planned)
        for (folders, given), wanted in grouped(self._wanted, self._origin).items():
            for sweep in _as_sweeps([settings for _, settings in wanted]):
                seal = {"sealed": [True]} if self.study.sealed else {}
                commands.append(command_for(sweep | seal, folders, given))
        return self.joined(commands)

    @staticmethod
    def joined(commands: list[str]) -> str:
        python = any(command.startswith("qksweep.sweep") for command in commands)
        return ("; " if python else " && ").join(commands)

    def _origin(self, wanted: tuple[Record, Settings]) -> tuple[tuple, tuple]:
        run, settings = wanted
        config = self._config(run)
        given = [g for g in formats.given_groups(config) if settings.get(g) == run.params.get(g)]
        return tuple(config["config_dirs"]), tuple(given)


def _is_of_the_data(key: str) -> bool:
    """Whether all models on one data set share this setting."""
    group = key.removeprefix("tune.").partition(".")[0]
    return group in ("study", "data", "protocol", "inputs", "choose_on", *SIZES)


def _as_sweeps(runs: list[Settings]) -> Iterator[dict[str, list]]:
    """Merge sweeps that differ in one setting, until none do. They cover exactly `runs`."""
    for keys, same in grouped(runs, tuple).items():
        sweeps = [{key: [value] for key, value in run.items()} for run in same]
        for key in reversed(keys):
            sweeps = _merged_along(key, sweeps)
        yield from sweeps


def _merged_along(key: str, sweeps: list[dict[str, list]]) -> list[dict[str, list]]:
    """Each sweep has one value of `key` so far."""

    def the_rest(sweep: dict[str, list]) -> str:
        return param_text([values for name, values in sweep.items() if name != key])

    merged = []
    for alike in grouped(sweeps, the_rest).values():
        values = {param_text(sweep[key]): sweep[key][0] for sweep in alike}
        merged.append(alike[0] | {key: list(values.values())})
    return merged


def _spread(low: float, high: float, count: int) -> list[float]:
    return [float(f"{value:.3g}") for value in np.geomspace(low, high, count)]


def _beyond(edge: Edge) -> list[float]:
    power, highest = 1 if edge.upwards else -1, HIGHEST[edge.setting]
    if type(edge.value) is int:
        values = [max(round(edge.value * factor**power), 1) for factor in (2, 4, 8)]
        return sorted({min(value, int(highest)) for value in values})
    floats = [float(f"{edge.value * factor**power:.3g}") for factor in (3, 10, 30, 100, 300)]
    return sorted({min(value, float(highest)) for value in floats})
