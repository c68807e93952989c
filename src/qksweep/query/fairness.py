"""Whether a comparison is fair, and the command that would make it so."""

import shlex
from dataclasses import dataclass

from qksweep.errors import InputError
from qksweep.query.frames import distinct
from qksweep.query.study import Cell, grouped, rows_of
from qksweep.tracking.record import Record, override, param_text

_SPLIT = ("seeds.split", "seeds.subsample")
_MODEL_SETTINGS = ("model", "map", "backend", "decimals")


class Unfair(InputError):
    pass


@dataclass(eq=False)
class Entrant:
    """One model, with its cells on each split. Cells of one split differ in model or shot seed."""

    label: str
    splits: dict[tuple, list[Cell]]

    @property
    def cells(self) -> list[Cell]:
        return [cell for cells in self.splits.values() for cell in cells]

    @property
    def params(self) -> dict:
        return self.cells[0].chosen.params

    @property
    def quantum(self) -> bool:
        """The product map has a classical closed form, so it counts as a rival."""
        return self.params.get("map", "product") != "product"

    @property
    def tried(self) -> int:
        return min(len(cell.runs) for cell in self.cells)

    @property
    def searches_c(self) -> bool:
        return all(any(isinstance(r.params.get("C"), str) for r in c.runs) for c in self.cells)


def fair_field(cells: list[Cell]) -> tuple[list[Entrant], list[str]]:
    """The models that ran on every split, and notes on the others. Refuses an unfair field."""
    everyone = [
        Entrant(label, grouped(members, lambda cell: rows_of(cell.chosen)))
        for label, members in grouped(cells, lambda cell: cell.label).items()
    ]
    splits = {rows_of(cell.chosen) for cell in cells}
    field = [entrant for entrant in everyone if len(entrant.splits) == len(splits)]
    quantum = [e for e in field if e.quantum]
    rivals = [e for e in field if "map" not in e.params]  # beating the product map is not enough
    runs = [run for cell in cells for run in cell.runs]
    scaled = [entrant for entrant in everyone if "scale" in entrant.params]

    def refuse(reason: str, lacking: list[Entrant]) -> Unfair:
        commands = [_command(e.cells[0].chosen, runs) for e in lacking]
        if all("map" in e.params for e in scaled):
            template = next(e for e in everyone if e.quantum).cells[0].chosen
            commands.append(_command(template, runs, as_rbf=True))
        return Unfair(f"No verdict: {reason}. To fill the gap: {' && '.join(commands)}")

    if not (quantum and rivals):
        reason = "no classical rival ran with the same rows, features, seeds and code"
        raise refuse(reason, [entrant for entrant in everyone if entrant not in field])
    most = [max(e.tried for e in side) for side in (quantum, rivals)]
    searched = [{e.searches_c for e in side if "C" in e.params} for side in (quantum, rivals)]
    if most[0] != most[1]:
        reason = (
            f"the sides were not tuned alike: the quantum side tried {most[0]} settings and the "
            f"classical side {most[1]}, and tuning alone can make either look better"
        )
        raise refuse(reason, [e for e in scaled if e.tried < max(most)] or scaled)
    if all(searched) and max(searched[0]) != max(searched[1]):
        raise refuse("C was tuned on one side only", [e for e in scaled if "C" in e.params])
    remarks = [f"Left out, as it lacks some seeds: {e.label}." for e in everyone if e not in field]
    if short := [e.label for e in field if e in scaled and e.tried < most[0]]:
        remarks.append(f"Tuned less than the others: {'; '.join(short)}.")
    return field, remarks


def _command(model: Record, runs: list[Record], as_rbf: bool = False) -> str:
    """`model`'s own command, swept over every seed, scale and C that `runs` have."""
    followed = all(
        r.params.get(k, r.params["seed"]) == r.params["seed"] for r in runs for k in _SPLIT
    )
    axes = {key: distinct(runs, key) for key in ("scale", "C", *(["seed"] if followed else _SPLIT))}
    replaced = (*axes, "seeds" if followed else "", "rerun", *(_MODEL_SETTINGS if as_rbf else ()))
    words = [
        word
        for word in shlex.split(model.tags["repeat"])[1:]
        if not any(word.lstrip("+").startswith((f"{key}=", f"{key}.")) for key in replaced)
    ]
    words += [override("model", "rbf_svm")] * as_rbf
    words += [
        f"{key}={','.join(map(param_text, values))}" for key, values in axes.items() if values
    ]
    return shlex.join(["qksweep", "-m", *words])
