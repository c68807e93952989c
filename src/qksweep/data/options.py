"""The settings that decide a run's rows and inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Interval

from qksweep.data.preprocess import Reduction
from qksweep.data.scalers import Scaler
from qksweep.errors import InputError
from qksweep.spec.declaration import declare
from qksweep.tasks import Task

Share = Annotated[float, Interval(gt=0, lt=1)]

MOST_SCORED = 0.9


def _ignored(options: Mapping[str, Any]) -> tuple[str, ...]:
    if options.get("split") == "nested":
        return "protocol.val_share", "protocol.test_share", "protocol.validation", "val_rows"
    return ("protocol.outer", "fold")


@declare(ignores=_ignored, revision=2)
@dataclass(frozen=True)
class Protocol:
    """
    Attributes:
        split: By `val_share` and `test_share`; by numbers of rows; or in `outer` folds.
        impute_on: The rows that fill values and categories are learned from. `all` leaks.
        standardise: Whether the scaler is `standard` or `none`, where `scaler` is not given.
        shuffle: Whether rows are drawn at random or taken in their order. By default, `nested`
            shuffles its folds, and `counts` takes the first images.
        preparation: `plain` is the published methods': it drops each column's first category,
            only fills gaps, clips nothing, keeps the columns' order and lets copies separate.
        inner: The number of folds that settings are chosen on.
        validation: Under `auto`, a validation split that is too small to choose on joins the
            training rows, and inner folds take its place. `holdout` always keeps it.
        calls: Whether the score that parts the classes is `learned`, or the model's `own`.
    """

    split: Literal["shares", "counts", "nested"] = "shares"
    impute_on: Literal["train", "all"] = "train"
    standardise: bool = True
    reduce: Reduction = "anova"
    shuffle: bool | None = None
    scaler: Scaler | None = None
    preparation: Literal["robust", "plain"] = "robust"
    val_share: Share = 0.1
    test_share: Share = 0.2
    outer: Annotated[int, Ge(2)] = 5
    inner: Annotated[int, Ge(2)] = 5
    validation: Literal["auto", "holdout"] = "auto"
    calls: Literal["learned", "own"] = "learned"

    def __post_init__(self) -> None:
        if round(self.val_share + self.test_share, 9) > MOST_SCORED:
            raise InputError(
                f"protocol.val_share={self.val_share} and protocol.test_share={self.test_share} "
                f"leave too little to train on. Together they can be at most {MOST_SCORED}."
            )

    def metric_for(self, task: Task) -> str:
        """What choices are made on. The paper's split goes with the paper's metric."""
        return task.paper_metric if self.split == "counts" else task.metric

    @property
    def scaling(self) -> Scaler:
        """The scaler in effect."""
        return self.scaler or ("standard" if self.standardise else "none")

    @property
    def robust(self) -> bool:
        return self.preparation == "robust"


@dataclass(frozen=True)
class Matched:
    """The rows and features that a quantum model can afford, given to every model alike."""

    features: int
    train_rows: int
    test_rows: int
    val_rows: int
    balance: bool
    seed: int
