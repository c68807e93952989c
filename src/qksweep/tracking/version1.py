"""The meaning of a record of version 1, which stored only its settings.

These tables describe that release. They must not follow later changes.
"""

from collections.abc import Mapping
from typing import Any

from qksweep.spec.meaning import Meaning, brief

_FUNCTIONS = {
    "protocol": dict.fromkeys(("standard", "article", "paper"), "Protocol"),
    "model": {
        **{"qsvm": "QuantumSVC", "projected_qsvm": "ProjectedSVC", "poly_svm": "PolySVC"},
        **{"logreg": "Logistic", "column": "Column"},
        **dict.fromkeys(("vqc", "qnn"), "VariationalClassifier"),
        **{name: name for name in ("rbf_svm", "boosting", "random_forest")},
    },
    "map": {
        **{name: name for name in ("zz", "pauli", "iqp", "custom", "product", "heisenberg")},
        "file": "from_file",
    },
    "backend": {"exact": "Exact", "shots": "Shots", "mps": "MPS", "ibm": "ibm", "ibm_fake": "ibm"},
}
_TUNED = ("scale", "C", "model.learning_rate", "model.depth", "model.degree")
_SVMS = ("qsvm", "projected_qsvm", "rbf_svm", "poly_svm")
_NONLINEAR = ("rbf_svm", "poly_svm", "boosting", "random_forest")
_LEAST_TO_BEND = {
    "model.depth": 2,
    "model.degree": 2,
    "model.trees": 10,
    "model.learning_rate": 0.01,
}
_OPERATIONAL = {
    *("study", "seed", "map.path", "backend.max_bond", "backend.account", "backend.instance"),
    *("backend.budget", "backend.wait", "backend.mode", "backend.ledger"),
}

# Options that came later. A run is filed under the values that its protocol has today, so that
# repeating its sweep replaces it; its revision says that it was made otherwise.
_LATER = {"scaler": None, "val_share": 0.1, "test_share": 0.2, "inner": 5}
_STANDARD = {"preparation": "robust", "validation": "auto", "calls": "learned"}
_AS_IT_WAS_MADE = {"preparation": "plain", "validation": "holdout", "calls": "own"}


def meaning_of(params: Mapping[str, Any], tags: Mapping[str, str]) -> Meaning:
    """A run that was cut off while it was being stored may have no params at all."""
    tuned = {key: params[key] for key in _TUNED if key in params}
    if params.get("model") == "boosting":
        tuned["model.rounds"] = 100
    fields: dict[str, dict[str, Any]] = {"protocol": {}, "seeds": {}, "data": {}, "model": {}}
    for key, value in params.items():
        if key not in _OPERATIONAL and key not in tuned:
            fields.get(key.partition(".")[0], fields["model"])[key] = brief(value)
    published = params.get("protocol") in ("article", "paper")
    later = _LATER | (_AS_IT_WAS_MADE if published else _STANDARD)
    fields["protocol"] |= {f"protocol.{key}": value for key, value in later.items()}
    if params.get("model") in _SVMS:
        fields["model"]["model.weighting"] = "none" if published else "auto"
    circuit = tags.get("circuit_hash", "")
    if "map.path" in params:
        fields["model"]["circuit"] = circuit

    names = {group: str(params[group]) for group in _FUNCTIONS if group in params}
    own = [group for group, name in names.items() if name not in _FUNCTIONS[group]]
    revisions = dict.fromkeys(["data", *names, "scoring"], 1)
    if "model" in own:
        revisions["estimators"] = 1
    return Meaning(
        source=str(params.get("data", "")),
        data_name=str(params.get("data", "")),
        data_hash=tags.get("data_hash", ""),
        protocol=fields["protocol"],
        model=fields["model"],
        tuned=tuned,
        replicate=fields["seeds"],
        side="classical" if params.get("map", "product") == "product" else "quantum",
        nonlinear=params.get("model") in _NONLINEAR
        and all(params.get(key, least) >= least for key, least in _LEAST_TO_BEND.items()),
        metric="balanced_accuracy" if params.get("protocol") == "paper" else "roc_auc",
        circuit_hash=circuit,
        functions={group: _FUNCTIONS[group].get(name, name) for group, name in names.items()},
        revisions=revisions,
        code={group: tags.get("plugin_hash", "") for group in own},
    )


def config_of(stored: Mapping[str, Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config, in today's terms. It also held the options of choices that were not made."""
    config: dict[str, Any] = {**stored, "fold": None, "choose_on": None}
    for group in stored["choices"].keys() & stored.keys():
        used = {"_target_", *(key.removeprefix(f"{group}.") for key in params)}
        config[group] = {key: value for key, value in stored[group].items() if key in used}
    if config["protocol"]["_target_"].startswith("qksweep."):
        config["protocol"] |= _AS_IT_WAS_MADE
    if params["model"] in _SVMS:
        config["model"]["weighting"] = "none"
    return config
