"""What the page's words, models and columns mean."""

from collections.abc import Iterable

from qksweep.tasks import METRICS, metric_in
from qksweep.tracking.record import Record

WORDS = {
    "kernel": "A measure of how alike two rows are. A quantum kernel turns each row into a quantum "
    "state, with a circuit called its map, and measures how much two states overlap.",
    "scale": "A number that multiplies every input before the kernel sees it. If it is too large, "
    "no two rows look alike; if too small, all do.",
    "features": "How many inputs a model gets. Most maps use one qubit for each.",
    "C": "How closely a model may fit its training rows. A word in its place is a rule that "
    "chooses it on those rows.",
    "training, validation and test rows": "A model learns from the first, its settings are chosen "
    "on the second, and its score is measured on the third.",
    "split": "One way to divide the rows into those three. Another seed or outer fold gives "
    "another. Inner folds divide the training rows again, and then serve as validation rows.",
    "best quantum, best classical": "On each split, the model and settings of that side with the "
    "best validation score. Test rows play no part in that choice.",
    "[low, high]": "A 95% interval: the range of true values that the data is compatible with.",
    "commit, code, data": "Fingerprints of the software and the table. Dirty means that the "
    "software had changes that were not committed.",
    "run": "One model, with one set of settings or one search among them, on one split.",
}
SCORES = {
    "roc_auc": "The chance that a row of a class gets a higher score than a row of another. "
    "0.5 is guessing, and 1 is perfect.",
    "pr_auc": "The mean precision as more and more rows are called positive. 1 is perfect.",
    "accuracy": "The share of rows whose class is predicted rightly.",
    "balanced_accuracy": "The share of each class that is predicted rightly, averaged over the "
    "classes.",
    "f1": "The harmonic mean of precision and recall. 1 is perfect.",
    "r2": "The share of the target's variance that is explained. 0 is guessing, and 1 is perfect.",
    "rmse": "The root of the mean squared error, in the target's units. Lower is better.",
    "mae": "The mean absolute error, in the target's units. Lower is better.",
}
_COMPONENTS = {
    "model": {
        "qsvm": "a support vector machine on the overlap of quantum states",
        "projected_qsvm": "a support vector machine on measurements of single qubits",
        "aligned_qsvm": "a support vector machine on a quantum kernel with trained weights",
        "aligned_rbf_svm": "a support vector machine on a Gaussian kernel with trained bandwidths",
        "vqc": "a trained circuit that is read out on its first qubit",
        "qnn": "a trained circuit that is read out by parity",
        "rbf_svm": "a support vector machine on a Gaussian kernel",
        "poly_svm": "a support vector machine on a polynomial kernel",
        "surrogate_svm": "a support vector machine on a classical stand-in for a map's kernel",
        "logreg": "logistic regression",
        "ridge": "ridge regression",
        "mlp": "a neural network with one hidden layer",
        "random_forest": "a random forest",
        "boosting": "gradient-boosted trees",
        "column": "a single input used as the prediction, as a baseline",
    },
    "map": {
        "zz": "Qiskit's ZZ feature map",
        "pauli": "Qiskit's Pauli feature map with Z and XX terms",
        "iqp": "the ZZ feature map with plain products of inputs as its pair angles",
        "custom": "one rotation for each input, and then a chain of CZ gates",
        "product": "one rotation for each input and no entanglement, which counts as classical",
        "heisenberg": "the evolution of a Heisenberg spin chain",
        "reuploading": "layers of rotations that mix the inputs with trainable weights",
        "covariant": "the covariant map of Glick et al.",
        "file": "a circuit from a file",
    },
}
_SPLITS = {"train": "Training", "val": "Validation", "test": "Test", "inner": "Inner-fold"}
_SPLITS["cv"] = "Cross-validated"
_COLUMNS = {
    "model": ("Model", ""),
    "first": ("First", ""),
    "second": ("Second", ""),
    "quantum": ("Quantum", ""),
    "rival": ("Classical", ""),
    "quantum_score": ("Quantum score", ""),
    "rival_score": ("Classical score", ""),
    "difference": (
        "Difference",
        "The first score minus the second, on the same test rows. Intervals are widened for the "
        "number of comparisons of their kind, so a pair has a wider one in a row of its own than "
        "it has as the verdict.",
    ),
    "verdict": (
        "Verdict",
        "Better, worse or equivalent is said of the quantum side. Inconclusive: the data cannot "
        "tell. Withheld: that pair was not tuned or run alike, or has too little evidence.",
    ),
    "wins/ties/losses": (
        "Wins, ties, losses",
        "On how many data sets the first did better, the same and worse.",
    ),
    "by family": ("By family", "The same, with related data sets counted as one."),
    "p": ("p", "The chance of a difference this clear if neither were the better."),
    "p_holm": ("Corrected p", "The same, allowing for the number of tests (Holm's method)."),
    "choice": (
        "Choice",
        "Chosen: it had the best validation score. Edge: it is the smallest or "
        "largest scale that was tried. Untuned: no other was tried.",
    ),
    "offdiag_mean": (
        "Mean kernel value",
        "How alike two different training rows are, from 0 to 1.",
    ),
    "rbf_correlation": (
        "Like the Gaussian kernel",
        "The correlation of the kernel's values with "
        "those of the tuned rbf_svm. Near 1, the quantum kernel adds little.",
    ),
    "kernel_rmse": ("Kernel error", "The typical distance of a value from the exact one."),
    "kernel_flag": (
        "Kernel warning",
        "Concentrated: it finds hardly any rows alike. Constant: it "
        "finds all rows about equally alike.",
    ),
    "n_seeds": ("Seeds", ""),
    "n_folds": ("Outer folds", ""),
    "bootstrap": (
        "With the runs' own interval",
        "The same mean. This interval is about the choice "
        "of test rows, and the one before it about the choice of seed.",
    ),
    "scale_wins": ("Scales chosen", "Each scale, and on how many splits it was chosen."),
    "best_exponent": ("Exponent of the best scale", "The a in scale ∝ featuresᵃ."),
    "usable_exponent": ("Exponent of the largest usable scale", ""),
    "condition": (
        "Condition",
        "Exact simulation, a number of measurements (shots) for each "
        "kernel value, a device's noise, or the classical stand-in (surrogate).",
    ),
    "qpu_seconds": ("Device seconds", "What the kernel would take on an IBM processor."),
    "fewest_shots": ("Fewest shots", "That keep the validation score within the margin."),
    "free_plan": ("Fits IBM's free plan", ""),
    "surrogate_correlation": ("Like its stand-in", "The correlation of the two kernels' values."),
    "geometric_difference": (
        "Geometric difference",
        "To the nearest classical kernel (Huang et "
        "al. 2021). If it is small, that kernel can learn whatever the quantum one can.",
    ),
    "effective_rank": ("Effective rank", "About how many directions the kernel uses."),
}


def column(name: str) -> tuple[str, str]:
    """Its heading, and what a reader must know of it. A setting keeps its own name."""
    if name in _COLUMNS:
        return _COLUMNS[name]
    if name.startswith("variance_share_"):
        seed = name.removeprefix("variance_share_")
        return f"Variance from the {seed} seed", "Its share of the variance among all seeds."
    if (metric := metric_in(name)) is None:
        return name, ""
    if name.endswith("_std"):
        return "Standard deviation", ""
    return f"{_SPLITS[name.partition('_')[0]]} {metric.title}", ""


def scores(metrics: Iterable[str]) -> dict[str, str]:
    return {METRICS[name].title: SCORES[name] for name in sorted(metrics)}


def components(runs: list[Record], group: str) -> dict[str, str]:
    """Each model or map of the runs, in words."""
    found = {}
    for run in runs:
        for name in run.meaning.search.get(group) or filter(None, [run.params.get(group)]):
            is_built_in = name in _COMPONENTS[group] and group not in run.meaning.code
            found[name] = _COMPONENTS[group][name] if is_built_in else f"the authors' own {group}"
    return found
