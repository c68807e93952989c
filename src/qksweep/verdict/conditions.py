"""Line up each fidelity kernel with itself under shots and noise, and with its surrogate."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from qksweep.content import grouped
from qksweep.tables import notes
from qksweep.tables.tuning import Tuning, labels_of, setting_of
from qksweep.verdict.field import Split, split_names, split_of

_FAULTLESS = ("Exact", "Shots", "MPS")  # backends whose only noise is that of their shots
_SURROGATE = "SurrogateSVC"

BySplit = dict[Split, list[Tuning]]


@dataclass
class Conditions:
    """One map's kernel. Each list has a tuning for each replicate, on the same splits."""

    label: str
    exact: list[Tuning]
    sampled: dict[int, list[Tuning]] = field(default_factory=dict)  # by shots, rising
    on_devices: dict[str, list[Tuning]] = field(default_factory=dict)
    surrogates: list[Tuning] = field(default_factory=list)  # at the exact kernel's scale only
    left_out: list[str] = field(default_factory=list)

    @property
    def others(self) -> list[list[Tuning]]:
        return list(
            filter(None, [*self.sampled.values(), *self.on_devices.values(), self.surrogates])
        )


def conditions_of(tunings: list[Tuning]) -> Iterator[Conditions]:
    """Of one context, for each map that ran exactly."""
    relevant = (t for t in tunings if "offdiag_random" in t.chosen.metrics or _is_surrogate(t))
    families = grouped(relevant, _family)
    labels = labels_of(list(families))
    for family, members in families.items():
        by_name = {
            name: grouped(own, lambda each: split_of(each.chosen))
            for name, own in grouped(members, name_of).items()
        }
        if exact := by_name.pop("exact", None):
            yield _lined_up(labels[family], exact, by_name)


def name_of(tuning: Tuning) -> str:
    """Such as "exact", "100 shots" or "noisy, 100 shots, corrected"."""
    if _is_surrogate(tuning):
        return "surrogate"
    params: dict[str, Any] = tuning.chosen.params
    words = [params["backend"], params.get("backend.device")] if _on_device(tuning) else []
    if params.get("backend.shots"):
        words.append(f"{params['backend.shots']:,} shots")
    if params.get("backend.depolarising_correction"):
        words.append("corrected")
    return ", ".join(filter(None, words)) or "exact"


def _lined_up(label: str, exact: BySplit, others: dict[str, BySplit]) -> Conditions:
    """On the splits where most conditions can be set against the exact kernel."""
    usable = {
        split: {
            name: kept
            for name, own in others.items()
            if (kept := _comparable(own.get(split, []), exact[split]))
        }
        for split in sorted(exact)
    }
    lineups = grouped(usable, lambda split: tuple(usable[split]))
    names, splits = max(lineups.items(), key=lambda item: (len(item[0]), len(item[1])))
    found = Conditions(label, [each for split in splits for each in exact[split]])
    for name in names:
        own = [each for split in splits for each in usable[split][name]]
        if name == "surrogate":
            found.surrogates = own
        elif _on_device(own[0]):
            found.on_devices[name] = own
        else:
            found.sampled[own[0].chosen.params["backend.shots"]] = own
    found.sampled = dict(sorted(found.sampled.items()))

    if dropped := [name for name in others if name not in names]:
        found.left_out.append(
            f"Left out for {label}, as not run on the splits and at every setting of its exact "
            f"kernel: {'; '.join(dropped)}."
        )
    if unused := exact.keys() - set(splits):
        found.left_out.append(
            f"Left out for {label}, as some conditions are incomplete there: "
            f"{notes.some(split_names(unused))}."
        )
    return found


def _comparable(tunings: list[Tuning], exact: list[Tuning]) -> list[Tuning]:
    """Under noise, a kernel must have had every choice that it had without."""
    if not (tunings and _is_surrogate(tunings[0])):
        return [each for each in tunings if all(_settings(each) >= _settings(e) for e in exact)]
    twins = [
        replace(tunings[0], runs=[run for run in tunings[0].runs if run.params["scale"] == scale])
        for scale in (each.chosen.params["scale"] for each in exact)
    ]
    return twins if all(twin.runs for twin in twins) else []


def _settings(tuning: Tuning) -> set[tuple]:
    return {setting_of(run, tuning.tuned) for run in tuning.tried}


def _family(tuning: Tuning) -> tuple:
    """What a kernel shares with itself on other backends, and with its surrogate."""
    apart = ("backend", "model", "side", "decimals")
    kept = [item for item in tuning.model if item[0].partition(".")[0] not in apart]
    rounded = [item for item in tuning.model if item[0] == "decimals" and item[1] != "null"]
    # A trained kernel is neither its untrained map's, nor the one that the surrogate stands in for.
    trained = tuning.chosen.trained_kernel
    own = [item for item in tuning.model if trained and item[0].partition(".")[0] == "model"]
    return (*kept, *rounded, *own)


def _is_surrogate(tuning: Tuning) -> bool:
    return tuning.chosen.meaning.functions.get("model") == _SURROGATE


def _on_device(tuning: Tuning) -> bool:
    return tuning.chosen.meaning.functions.get("backend") not in _FAULTLESS
