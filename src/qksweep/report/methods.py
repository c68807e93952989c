"""A methods paragraph for a paper. Every fact in it is read from the records."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from qksweep.content import grouped, natural
from qksweep.report import glossary
from qksweep.spec.text import counted, param_text
from qksweep.tables.frames import distinct, versions_of
from qksweep.tables.seen import is_blind
from qksweep.tables.study import Study
from qksweep.tables.tuning import Tuning, labels_of, tuned_values
from qksweep.tasks import METRICS
from qksweep.tracking.record import COMMIT, Record

MOST_NAMED = 12
_INNER_FOLDS = "inner folds of the training rows"
_TASKS = {"binary": "two classes", "multiclass": "several classes", "regression": "regression"}
_SCALERS = {
    "standard": "standardised",
    "minmax": "scaled to [−1, 1]",
    "quantile": "quantile-transformed to [−1, 1]",
    "none": "left unscaled",
}
_BACKENDS = {
    "exact": "simulated exactly",
    "mps": "simulated with matrix product states",
    "shots": "simulated without noise",
    "noisy": "simulated under the noise model of {device}",
    "ibm_fake": "run on a local simulator of {device}",
    "ibm": "run through IBM Quantum on {device}",
}

FIELDED = (
    "On each split, each side was represented by its model and options with the best validation "
    "value of the reported score."
)
PAIRED = (
    "We report the mean difference of the test scores with a 95% interval, the widest of a "
    "paired bootstrap over test rows, Nadeau and Bengio's corrected t interval where there are "
    "several splits, and ±3/n for n test rows, with Bonferroni's correction for several "
    "comparisons. The sides count as equivalent if it lies within {margins} of zero."
)
RANKED = (
    "Across data sets, the two sides were compared by a {kind} test in which related data sets "
    "count once, and single models by the same test with Holm's correction."
)


def methods(study: Study, tunings: list[Tuning], statistics: Iterable[str]) -> str:
    """`statistics` are the sentences about the comparisons that the report has made."""
    runs = list(dict.fromkeys(run for tuning in tunings for run in tuning.runs))
    protocols = grouped(runs, lambda run: run.context(tunings[0].tuned)[1])
    sentences = [_data(runs), *_models(runs)]
    names = labels_of([(("model", ""), *protocol) for protocol in protocols])
    for name, own in zip(names.values(), protocols.values(), strict=True):
        lead = f"With {name.strip()}, rows" if len(protocols) > 1 else "Rows"
        sentences += [_rows(own, lead), *_inputs(own)]
    sentences += [*_backends(runs), *_tuning(tunings), *_options(tunings), _seal(study)]
    return " ".join([*sentences, *dict.fromkeys(statistics), _software(runs)])


def listed(items: Iterable[str], last: str = "and") -> str:
    *others, final = dict.fromkeys(items)
    return f"{', '.join(others)} {last} {final}" if others else final


def _span(values: Iterable[float]) -> str:
    low, *_, high = sorted([*(values := list(values)), *values])
    return f"{low:,.0f}" if low == high else f"{low:,.0f} to {high:,.0f}"


def _data(runs: list[Record]) -> str:
    sets = list({run.meaning.data_hash: run for run in runs}.values())
    if len(sets) > MOST_NAMED:
        made_up = sum(run.tags["synthetic"] == "true" for run in sets)
        sizes = _span(int(run.tags["data_rows"]) for run in sets)
        synthetic = f", of which {made_up} are synthetic" if made_up else ""
        return f"We used {len(sets)} data sets of {sizes} rows{synthetic}."

    def described(run: Record) -> str:
        kind = "synthetic, " if run.tags["synthetic"] == "true" else ""
        rows, task = int(run.tags["data_rows"]), _TASKS[run.meaning.task]
        return f"{run.meaning.data_name} ({kind}{rows:,} rows, {task})"

    noun = "set" if len(sets) == 1 else "sets"
    return f"We used the data {noun} {listed(sorted(map(described, sets), key=natural))}."


def _models(runs: list[Record]) -> Iterator[str]:
    for group, noun in (("model", "The models were"), ("map", "The feature maps were")):
        if found := glossary.components(runs, group):
            yield f"{noun} {listed(f'{name} ({text})' for name, text in found.items())}."


def _rows(runs: list[Record], lead: str) -> str:
    splits = {(r.meaning.data_hash, r.params["seeds.split"], r.params.get("fold")) for r in runs}
    count = _span(len(own) for own in grouped(splits, lambda split: split[0]).values())
    ways = grouped(runs, _way_of_splitting)
    how = listed(way + _where(own, runs) for way, own in ways.items())
    seeds = distinct(runs, "seeds.split")
    drawn = f"seed {seeds[0]}" if len(seeds) == 1 else counted(len(seeds), "seed")
    kept = [
        f"{words} {listed(map(param_text, columns), 'or')}"
        for key, words in (("data.group", "grouped by"), ("data.time", "ordered by"))
        if (columns := [each for each in distinct(runs, key) if each])
    ]
    facts = [f"{count} split{'' if count == '1' else 's'}", drawn, *kept]
    return f"{lead} were split {how} ({'; '.join(facts)})."


def _way_of_splitting(run: Record) -> str:
    if run.params.get("data.test_path") or run.params.get("data.split"):
        return "as the data's own split has them"
    if "fold" in run.params:
        return "by nested cross-validation"
    if _on_inner_folds(run):
        return "into training and test rows"
    return "into training, validation and test rows"


def _on_inner_folds(run: Record) -> bool:
    return run.tags.get("validation") == "inner folds"


def _inputs(runs: list[Record]) -> Iterator[str]:
    params = runs[0].params
    if "protocol" not in runs[0].meaning.code:
        default = "standard" if params.get("protocol.standardise", True) else "none"
        scalers = (
            _SCALERS[each or default] for each in distinct(runs, "protocol.scaler") or [None]
        )
        source = "training rows alone"
        if params.get("protocol.impute_on") == "all":
            source = "training rows, except that gaps were filled from all rows, which leaks"
        yield f"Inputs were {listed(scalers, 'or')}, with all preparation learned from {source}."
    for inputs, own in grouped(runs, lambda run: run.params["inputs"]).items():
        sizes = [f"{_span(run.metrics['train_size'] for run in own)} training rows"]
        if tested := [run.metrics["test_size"] for run in own if "test_size" in run.metrics]:
            sizes.append(f"{_span(tested)} test rows")
        if inputs == "full":
            names = listed(run.params["model"] for run in own)
            yield f"With all rows and columns, {names} had {listed(sizes)}."
            continue
        kinds = {"pca": "principal components", "anova": "inputs ranked first by an F statistic"}
        kind = listed((kinds[each] for each in distinct(own, "protocol.reduce") or ["anova"]), "or")
        features = _span(run.params["features"] for run in own)
        yield f"Models that were compared had {', '.join(sizes)} and the {features} {kind}."
        if balanced := [run for run in own if run.params["balance"]]:
            yield f"Rows were drawn in equal numbers from each class{_where(balanced, own)}."


def _where(some: list[Record], runs: list[Record]) -> str:
    """Which of `runs` a sentence is true of. It is empty if that is all."""
    names = {run.meaning.data_name for run in some}
    if len(some) == len(runs):
        return ""
    if len(some) == sum(run.meaning.data_name in names for run in runs):
        return f" for {listed(sorted(names, key=natural))}"
    return " in some runs"


def _backends(runs: list[Record]) -> Iterator[str]:
    def described(own: list[Record]) -> str:
        name = own[0].params["backend"]
        devices = [str(each) for each in distinct(own, "backend.device") if each]
        text = _BACKENDS.get(name, "run on the authors' own backend")
        text = text.format(device=listed(devices or ["the least busy device"]))
        if shots := [each for each in distinct(own, "backend.shots") if each]:
            text += f" with {_span(shots)} shots"
        return text

    by_backend = grouped((r for r in runs if "backend" in r.params), lambda r: r.params["backend"])
    if by_backend:
        yield f"Circuits were {listed(map(described, by_backend.values()))}."


def _tuning(tunings: list[Tuning]) -> Iterator[str]:
    by_model = grouped(tunings, lambda each: (_name(each), len(each.tried) > 1))
    grids = grouped(by_model, lambda model: _grid(by_model[model]))
    for grid, models in grids.items():
        yield f"For {listed(name for name, _ in models)}, {grid}."
    ways = []
    for tuning in tunings:
        chosen = tuning.chosen
        if len(chosen.candidates) > 1:
            ways.append((chosen.meaning.metric, _INNER_FOLDS))
        if len(tuning.runs) > 1:
            on_folds = _on_inner_folds(chosen)
            ways.append((tuning.metric, _INNER_FOLDS if on_folds else "validation rows"))
    if ways:
        how = listed((f"by {METRICS[metric].title} on {rows}" for metric, rows in ways), "or")
        yield f"Settings were chosen on each split {how}."


def _options(tunings: list[Tuning]) -> Iterator[str]:
    """Those that were not tuned, each with the models that had it."""
    values: dict[tuple[str, str], set[str]] = defaultdict(set)
    for tuning in tunings:
        weighs_classes = tuning.chosen.meaning.task != "regression"
        for key, value in tuning.model:
            is_option = key.startswith(("model.", "map.")) and not key.endswith(".revision")
            if is_option and value != "null" and (weighs_classes or key != "model.weighting"):
                values[key, _name(tuning)].add(value)
    options = [
        (f"{key}={listed(sorted(own, key=_in_order), 'or')}", name)
        for (key, name), own in values.items()
    ]
    by_option = grouped(sorted(options), lambda each: each[0])
    by_models = grouped(by_option, lambda option: listed(name for _, name in by_option[option]))
    if by_models:
        parts = (f"{', '.join(own)} for {models}" for models, own in by_models.items())
        yield f"Other settings were {'; '.join(parts)}."


def _seal(study: Study) -> str:
    if study.sealed:
        return "Test rows were not scored."
    if is_blind(study):
        return "No test score was computed until all settings had been chosen."
    return "The study was not blind, as test scores could be seen before its design was final."


def _name(tuning: Tuning) -> str:
    model = dict(tuning.model)
    name = " ".join(model[key] for key in ("model", "map") if key in model)
    return f"{name} on all columns" if model["inputs"] == "full" else name


def _grid(tunings: list[Tuning]) -> str:
    """Such as "scale was chosen from 0.1 and 1, and C was 1"."""
    tried = [tuned_values(run, tuning.tuned) for tuning in tunings for run in tuning.tried]
    searched = {
        key
        for tuning in tunings
        for key in tried[0]
        if len({param_text(tuned_values(run, tuning.tuned).get(key)) for run in tuning.tried}) > 1
    }
    parts = []
    for key in tried[0]:
        values = [each[key] for each in tried if each.get(key) is not None]
        texts = sorted({_text(value) for value in values}, key=_in_order)
        if key in searched:
            parts.append(f"{key} was chosen from {{{', '.join(texts)}}}")
        elif key == "C" and values and all(isinstance(value, str) for value in values):
            parts.append("C was searched within the training rows")
        elif texts:
            parts.append(f"{key} was {listed(texts, 'or')}")
    return listed(parts) if parts else "nothing was tuned"


def _text(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else param_text(value)


def _in_order(text: str) -> tuple[float, str]:
    try:
        return float(text), ""
    except ValueError:
        return float("inf"), text


def _software(runs: list[Record]) -> str:
    commits = listed(sorted({run.tags[COMMIT][:8] for run in runs}))
    edited = " with uncommitted changes" if any(r.tags["git_dirty"] == "true" for r in runs) else ""
    return (
        f"The {counted(len(runs), 'run')} were made with qksweep at commit {commits}{edited} "
        f"({versions_of(runs)})."
    )
