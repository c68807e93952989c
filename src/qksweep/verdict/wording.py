"""A contest as rows of a table, and in words."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from qksweep.spec.run import SIZES
from qksweep.spec.text import counted, override
from qksweep.stats.kernels import shots_to_resolve
from qksweep.tables import notes
from qksweep.tables.frames import Row, distinct, pooled_row, title
from qksweep.tables.notes import FILL
from qksweep.tables.study import Study
from qksweep.tracking.record import Record
from qksweep.verdict import rules
from qksweep.verdict.contest import Contest
from qksweep.verdict.field import Entrant, Field, split_names, split_of
from qksweep.verdict.pair import difference_columns, difference_text
from qksweep.verdict.remedy import Remedy
from qksweep.verdict.scores import Paired, Side

REALISTIC_SHOTS = 100_000  # 35 QPU seconds for a single entry


def rows_of(contest: Contest, full: Entrant | None) -> Iterator[Row]:
    """Each entrant against the other side, and last the verdict.

    `full` is a rival with all rows and columns. It is shown, but has no say.
    """
    quantum, rivals = contest.field.quantum, contest.field.rivals
    pairs = [([each], rivals) for each in quantum if len(quantum) > 1]
    pairs += [(quantum, [each]) for each in rivals if len(rivals) > 1]
    heading = _heading(contest)
    for ours, theirs in pairs:
        paired = contest.paired(ours, theirs, contest.contests * len(pairs))
        verdict = contest.verdict_on(ours, theirs, paired)
        row = heading | _row(contest, ours, theirs, paired)
        yield row | {"verdict": verdict, "primary": False}

    row = heading | _row(contest, quantum, rivals, contest.overall)
    row |= {"verdict": contest.verdict[0], "primary": True}
    if needed := [n for run in Side.of(quantum).all_runs if (n := _shots_needed(run))]:
        row["shots_needed"] = float(np.median(needed))
    if full:
        runs = [tuning.chosen for tuning in full.tunings]
        scores = [run.metrics[row["metric"]] for run in runs]
        row |= {"full_rival": full.label, "full_score": sum(scores) / len(scores)}
        row["full_run_ids"] = [run.run_id for run in runs]
    yield row | {"conclusion": _conclusion(contest, row), "remedy": contest.remedy or None}


def remarks_on(contest: Contest) -> Iterator[str]:
    for name, side in (("quantum", contest.field.quantum), ("classical", contest.field.rivals)):
        for tied, count in Counter(map(" = ".join, Side.of(side).ties)).items():
            where = counted(count, "split")
            yield f"Tied on validation rows in {where}, so the {name} side averages {tied}."
    yield from rules.ways_out(contest.field)
    if contest.remedy:
        yield FILL + contest.remedy


def refusal_of(study: Study, field: Field, reason: str) -> str:
    if field.missing:
        reason += f"; {next(rules.gaps(field))}"
    if study.filters:
        return f"No verdict with {' and '.join(study.filters)}: {reason}. Leave the filter out."
    remedy = FILL + Remedy(study, field).for_refusal()
    return " ".join([f"No verdict: {reason}.", *rules.ways_out(field), remedy])


def _row(contest: Contest, quantum: list[Entrant], rivals: list[Entrant], paired: Paired) -> Row:
    ours, theirs = Side.of(quantum).all_runs, Side.of(rivals).all_runs
    return {
        "quantum": quantum[0].label if len(quantum) == 1 else "best quantum",
        "rival": rivals[0].label if len(rivals) == 1 else "best classical",
        "metric": f"test_{contest.board.metric}",
        "quantum_score": paired.scores[0],
        "rival_score": paired.scores[1],
        **difference_columns(paired),
        "margin": contest.margin,
        "quantum_settings": contest.field.choices(quantum),
        "rival_settings": contest.field.choices(rivals),
        "quantum_models": [entrant.label for entrant in quantum],
        "rival_models": [entrant.label for entrant in rivals],
        "filters": contest.study.filters,
        "quantum_run_ids": [run.run_id for run in ours],
        "rival_run_ids": [run.run_id for run in theirs],
    } | pooled_row([*ours, *theirs])


def _heading(contest: Contest) -> Row:
    """`case` is the shortest name that no other contest of the study has."""
    runs, keys = contest.board.runs, _apart_by(contest)
    case = [runs[0].meaning.data_name, *(override(key, *distinct(runs, key)) for key in keys)]
    by = [key for key in keys if key not in ("protocol", "features")]
    return {"group": title(runs, ["features", *by]), "case": " ".join(case)}


def _apart_by(contest: Contest) -> list[str]:
    """The settings that tell this contest from others on the same data."""
    first, study = contest.board.runs[0], contest.study.whole or contest.study
    peers = [run for run in study.finished if run.meaning.data_hash == first.meaning.data_hash]
    keys = [
        key
        for key in (*first.meaning.protocol, *SIZES)
        if len(distinct(peers, key)) > len(distinct(contest.board.runs, key)) > 0
    ]
    if "protocol" in keys:  # its options follow from it
        keys = [key for key in keys if not key.startswith("protocol.")]
    return keys


def _conclusion(contest: Contest, row: Row) -> str:
    data = row["data_name"] + (" (synthetic data)" if row["synthetic"] else "")
    features = ",".join(map(str, distinct(contest.board.runs, "features"))) or "all"
    metric = contest.overall.metric
    detectable = metric.text(row["detectable"])
    one_of_many = contest.study.several or contest.contests > 1
    heading = f"Verdict on {row['case']}" if one_of_many else "Verdict"
    sentences = [
        f"{heading}: {row['verdict']}. {contest.verdict[1]}",
        f"Difference in test {contest.board.metric}: {difference_text(row, metric)}, on "
        f"{counted(row['n_splits'], 'split')} of {data} with {features} features.",
        f"The smallest difference that this study could detect is {detectable}.",
        f"The quantum side chose among {counted(row['quantum_settings'], 'setting')} "
        f"({', '.join(row['quantum_models'])}), and the classical side among "
        f"{row['rival_settings']} ({', '.join(row['rival_models'])}).",
    ]
    if "full_rival" in row:
        sentences.append(_apart(contest, row["full_rival"], row["full_score"]))
    if row.get("shots_needed", 0) > REALISTIC_SHOTS:
        needed = float(f"{row['shots_needed']:.0e}")  # one digit is all that is known
        sentences.append(
            f"The quantum kernel that was fielded could not be measured on hardware: it would take "
            f"about {needed:,.0f} shots an entry to tell its rows apart, and over "
            f"{REALISTIC_SHOTS:,} is not realistic."
        )
    if left_out := _left_out(contest.field):
        sentences.append(f"Left out as incomplete: {left_out}.")
    if contest.study.filters:
        sentences.append(f"Only runs with {' and '.join(contest.study.filters)} are counted.")
    return " ".join(sentences)


def _apart(contest: Contest, label: str, score: float) -> str:
    metric, (quantum, classical) = contest.overall.metric, contest.overall.scores
    lead = min(metric.sign * (score - side) for side in (quantum, classical))
    cost = f", so shrinking the problem has cost {metric.text(lead)}"
    return (
        f"Apart from the verdict, {label} on all rows and columns scores {metric.text(score)}, "
        f"against {metric.text(quantum)} (quantum) and {metric.text(classical)} (classical)"
        f"{cost if lead > contest.margin else ''}."
    )


def _shots_needed(run: Record) -> float | None:
    """None for a model without a kernel, and for one that was scored with shots already."""
    metrics = run.metrics
    if run.params.get("backend.shots"):
        return None
    if "bloch_std" in metrics:  # a Pauli's outcome varies by 1 at most
        return shots_to_resolve(1, metrics["bloch_std"])
    if "offdiag_random" in metrics:
        mean = metrics["offdiag_mean"]
        return shots_to_resolve(mean * (1 - mean), metrics["offdiag_std"])
    return None


def _left_out(field: Field) -> str:
    lost = {split_of(each.run) for each in field.lost}
    fielded = {entrant.label for entrant in field.entrants}
    items = split_names((field.all_splits | lost) - set(field.splits))
    items += [entrant.label for entrant in field.everyone if entrant.label not in fielded]
    items += [each.run.name for each in field.lost if split_of(each.run) in field.splits]
    return notes.some(items)
