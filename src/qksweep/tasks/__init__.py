"""All that differs with the kind of target. `base.Task` is the contract."""

from qksweep.errors import unknown
from qksweep.tasks.base import Scored, Task
from qksweep.tasks.classes import Binary, Multiclass
from qksweep.tasks.metrics import METRICS, Metric, metric_in
from qksweep.tasks.regression import Regression

__all__ = ["BINARY", "METRICS", "MULTICLASS", "REGRESSION", "Metric", "Scored", "Task", "metric_in"]

BINARY, MULTICLASS, REGRESSION = Binary(), Multiclass(), Regression()
TASKS: dict[str, Task] = {task.name: task for task in (BINARY, MULTICLASS, REGRESSION)}


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    return TASKS[name]


def task_for_classes(count: int) -> Task:
    return BINARY if count <= 2 else MULTICLASS
