"""What a reader of a metric must know: its direction, its range and its unit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf
from statistics import fmean

from qksweep.errors import InputError

MARGIN = 0.02  # in units: a smaller difference is taken not to matter


@dataclass(frozen=True)
class Metric:
    """An error is in the units of the target, and lower is better."""

    name: str
    title: str
    lowest: float = 0.0
    highest: float = 1.0
    is_error: bool = False

    @property
    def sign(self) -> int:
        """A value times this is higher for a better model."""
        return -1 if self.is_error else 1

    @property
    def span(self) -> float:
        return self.highest - self.lowest

    def text(self, value: float, sign: str = "") -> str:
        """An error can be of any size, so it gets four digits and not three decimals."""
        if not self.is_error:
            return f"{value:{sign}z.3f}"
        if 1e3 <= abs(value) < 1e9:
            return f"{value:{sign}.0f}"
        return f"{value:{sign}#.4g}"

    def unit(self, runs: Iterable[Mapping[str, float]]) -> float:
        """What parts a perfect model from a useless one, given the metrics of some runs.

        For an error it is the standard deviation of the training targets.
        """
        return fmean(run["train_target_std"] for run in runs) if self.is_error else 1.0

    def margin(self, asked: float | None, runs: Iterable[Mapping[str, float]]) -> float:
        if asked is None:
            return float(f"{MARGIN * self.unit(runs):.2g}")
        if not 0 < asked < self.span:
            allowed = "be above 0" if self.span == inf else f"lie between 0 and {self.span:g}"
            raise InputError(f"The margin of {self.name} must {allowed}, not {asked}.")
        return asked


METRICS = {
    metric.name: metric
    for metric in (
        Metric("roc_auc", "ROC-AUC"),
        Metric("pr_auc", "PR-AUC"),
        Metric("accuracy", "accuracy"),
        Metric("balanced_accuracy", "balanced accuracy"),
        Metric("f1", "F1"),
        Metric("r2", "R²", lowest=-inf),
        Metric("rmse", "RMSE", highest=inf, is_error=True),
        Metric("mae", "MAE", highest=inf, is_error=True),
    )
}


def metric_in(column: str) -> Metric | None:
    """`rmse` for `test_rmse`, `cv_rmse_std` and the like."""
    split, _, rest = column.partition("_")
    if split not in ("train", "val", "test", "inner", "cv"):
        return None
    return METRICS.get(rest.removesuffix("_std"))
