"""What must be read with a table: gaps, doubtful choices and warnings from its runs."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations

from qksweep.content import LISTED, grouped, some
from qksweep.spec.text import counted
from qksweep.tables.frames import versions_of
from qksweep.tables.seen import about_test_rows
from qksweep.tables.study import Study, several_data_sets
from qksweep.tables.tuning import CODE, SEEDS, Tuning
from qksweep.tracking.record import COMMIT, PLANNED, WARNING, Record

FILL = "To fill the gap: "  # a command follows
MOST_INPUTS = 24
OF_A_KIND = 4
_MAP_KEYS = ("map", "side", "circuit", CODE)


def about_study(study: Study) -> Iterator[str]:
    contexts = [records[0].context(study.tuned) for records in study.contexts()]
    aspects = zip(("data", "protocol", "revision"), zip(*contexts, strict=True), strict=True)
    differing = [name for name, values in aspects if len(set(values)) > 1]
    if differing:
        remedy = "Pick one part with a filter: data=, data_name=, data_hash= or protocol=."
        if "data" in differing:
            remedy += " The query rank puts all data sets in one table."
        if "revision" in differing:
            remedy = "Repeating the older sweeps brings their runs up to this qksweep's revision."
        yield f"These runs differ in {' and '.join(differing)}, so they are shown apart. {remedy}"
    yield from about_results(study)
    yield from _kept_inputs(study.finished)
    yield made_with(study)


def about_results(study: Study) -> Iterator[str]:
    """The runs that it lacks, the warnings of those that it has, and who saw their test rows."""
    yield from about_lost(study)
    warnings = [
        (run, key, text)
        for run in study.finished
        for key, text in run.tags.items()
        if key.startswith(WARNING) and key != f"{WARNING}kernel"
    ]
    if study.several:
        yield from _by_data_set(warnings)
    else:
        yield from (text for text, _ in Counter(w[2] for w in warnings).most_common(LISTED))
    yield from about_test_rows(study)


def about_lost(study: Study) -> Iterator[str]:
    if study.lost:
        names = (f"{run_title(each.run, study.several)} ({each.run.status})" for each in study.lost)
        yield f"Not counted: {some(names)}."


def made_with(study: Study) -> str:
    commits = sorted({record.tags[COMMIT][:8] for record in study.finished})
    return f"Made at commit {' and '.join(commits)}, with {versions_of(study.finished)}."


def run_title(run: Record, several: bool) -> str:
    return f"{run.meaning.data_name}: {run.name}" if several else run.name


def naming(run: Record, several: bool, texts: Iterable[str]) -> list[str]:
    """Notes about the data set of `run`, which say so if there are `several`."""
    return [f"{run.meaning.data_name}: {text}" if several else text for text in texts]


def about_runs(records: list[Record]) -> Iterator[str]:
    """What a sweep tells of its finished runs. Planning has told what it changed."""
    yield from _kept_inputs(records)
    warnings = [(run, *each) for run in records for each in _warnings_of(run).items()]
    if several_data_sets(records):
        yield from _by_data_set(warnings)
    else:
        counts = Counter(text for *_, text in warnings).most_common(10)
        yield from (f"{counted(count, 'run')}: {text}" for text, count in counts)


def _by_data_set(warnings: list[tuple[Record, str, str]]) -> Iterator[str]:
    """A few of each kind, so that a common kind cannot crowd out a rare one."""
    for kind in grouped(warnings, lambda each: each[1]).values():
        names: dict[str, list[str]] = {}
        for name, own in grouped(kind, lambda each: each[0].meaning.data_name).items():
            text = Counter(text for *_, text in own).most_common(1)[0][0]  # splits differ a little
            names.setdefault(text, []).append(name)
        texts = list(names)
        yield from (f"{some(names[text])}: {text}" for text in texts[:OF_A_KIND])
        if rest := [name for text in texts[OF_A_KIND:] for name in names[text]]:
            yield f"More notes like the last are on {some(rest)}. The filter data_name= shows them."


def _kept_inputs(records: list[Record]) -> Iterator[str]:
    """Which columns the models got. They are picked anew on the training rows of each split."""
    picking = (run for run in records if run.params.get("protocol.reduce") != "pca")
    named = (run for run in picking if "inputs_kept" in run.tags)
    by_data = list(grouped(named, lambda r: (r.meaning.data_name, r.params["features"])).items())
    for (data, _), runs in by_data[:LISTED]:
        splits = {tuple(map(run.meaning.replicate.get, SEEDS[:3])): run for run in runs}.values()
        kept = Counter(name for run in splits for name in set(run.tags["inputs_kept"].split(", ")))
        names = [
            name if count == len(splits) else f"{name} (in {count} of {len(splits)} splits)"
            for name, count in sorted(kept.items(), key=lambda item: (-item[1], item[0]))
        ]
        more = f", and {len(names) - MOST_INPUTS} more" if len(names) > MOST_INPUTS else ""
        yield f"Inputs kept from {data}: {', '.join(names[:MOST_INPUTS])}{more}."
    if len(by_data) > LISTED:
        yield "Each run's tag inputs_kept names the inputs of the rest."


def chosen_on_another_metric(tunings: list[Tuning]) -> Iterator[str]:
    inside = {run.meaning.metric for each in tunings for run in each.runs if run.search}
    if other := sorted(inside - {tunings[0].metric}):
        yield (
            f"Settings inside runs were chosen on {other[0]}. To choose them on "
            f"{tunings[0].metric}, sweep with choose_on={tunings[0].metric}."
        )


def about_tunings(tunings: list[Tuning], several: bool) -> list[str]:
    """For the tunings of one context, in a study that may have `several` data sets."""
    about_data = naming(tunings[0].chosen, several, _about_choices(tunings))
    return [*chosen_on_another_metric(tunings), *about_data]


def _about_choices(tunings: list[Tuning]) -> Iterator[str]:
    if gaps := [*_missing_scales(tunings), *_missing_seeds(tunings)]:
        yield f"Missing: {some(gaps)}."
    if edges := list(_edges(tunings)):
        yield f"Chosen at the edge of the grid, so a wider one may do better: {some(edges)}."
    flagged = (tuning for tuning in tunings if _doubtful(tuning.chosen))
    by_warning = grouped(flagged, lambda tuning: tuning.chosen.tags[f"{WARNING}kernel"])
    for text, members in by_warning.items():
        yield f"{some(tuning.label for tuning in members)}: {text}"
    if twins := list(_same_kernels(tunings)):
        yield f"These give the same kernel, so they are one model: {some(twins)}."


def _edges(tunings: list[Tuning]) -> Iterator[str]:
    """Such as "qsvm zz (0.05, in 2 of 5 splits)"."""
    for label, splits in grouped(tunings, lambda tuning: tuning.label).items():
        at_edge = [tuning for tuning in splits if tuning.at_edge and not tuning.levels_off]
        if not at_edge:
            continue
        facts = sorted({str(tuning.chosen.params["scale"]) for tuning in at_edge})
        if len(splits) > 1:
            facts.append(f"in {len(at_edge)} of {len(splits)} splits")
        yield f"{label} ({', '.join(facts)})"


def _warnings_of(run: Record) -> dict[str, str]:
    quiet = [PLANNED] if _doubtful(run) else [PLANNED, f"{WARNING}kernel"]
    tags = sorted(run.tags.items())
    return {key: text for key, text in tags if key.startswith(WARNING) and key not in quiet}


def _doubtful(run: Record) -> bool:
    """A large enough C makes up for a nearly constant kernel."""
    flag = run.tags.get("kernel_flag")
    chose_c = isinstance(run.params.get("C"), str) or "C" in run.meaning.search
    return flag == "concentrated" or (flag == "constant" and not chose_c)


def _missing_scales(tunings: list[Tuning]) -> Iterator[str]:
    """For runs that have no stored plan. Another model's grid counts if it is a superset."""
    grids = {(tuning.chosen.params["model"], frozenset(tuning.scales)) for tuning in tunings}
    for tuning in tunings:
        if not tuning.scales or "sweep" in tuning.chosen.tags:
            continue
        own, lacking = set(tuning.scales), set[float]()
        for model, grid in grids:
            tuned_alike = model == tuning.chosen.params["model"] and len(own) > 1
            if len(grid) > 1 and (grid > own or tuned_alike):
                lacking |= grid - own
        if lacking:
            scales = ",".join(map(str, sorted(lacking)))
            yield f"{tuning.label} scale={scales} seed={tuning.chosen.params['seed']}"


def _missing_seeds(tunings: list[Tuning]) -> Iterator[str]:
    splits = {tuning.seeds[0] for tuning in tunings}
    for label, members in grouped(tunings, lambda tuning: tuning.label).items():
        if absent := splits - {tuning.seeds[0] for tuning in members}:
            yield f"{label} seed={','.join(map(str, sorted(absent)))}"


def _same_kernels(tunings: list[Tuning]) -> Iterator[str]:
    def apart_from_the_map(tuning: Tuning) -> tuple:
        others = (item for item in tuning.model if not item[0].startswith(_MAP_KEYS))
        return tuning.chosen.rows, *others

    kernels = [
        tuning
        for tuning in tunings
        if "map" in tuning.chosen.params and "alignment" in tuning.chosen.metrics
    ]
    for peers in grouped(kernels, apart_from_the_map).values():
        for first, second in combinations(peers, 2):
            if first.label != second.label and _agree(first, second):
                yield f"{first.label} and {second.label}"


def _agree(first: Tuning, second: Tuning) -> bool:
    """Whether four statistics of their kernels are equal at every scale that they share."""
    ours, theirs = ({run.params["scale"]: run for run in each.runs} for each in (first, second))
    shared = ours.keys() & theirs.keys()
    return bool(shared) and all(
        math.isclose(ours[scale].metrics[name], theirs[scale].metrics[name])
        for scale in shared
        for name in ("offdiag_mean", "offdiag_std", "offdiag_median", "alignment")
    )
