"""A table from OpenML, fetched and kept by scikit-learn, and read by the rules for a file."""

import os
import warnings
from typing import Annotated, Any

import pandas as pd
from annotated_types import Ge

from qksweep.data.dataset import Dataset
from qksweep.data.header import Column
from qksweep.data.ids import is_id
from qksweep.data.labels import Label, TaskName
from qksweep.data.roles import Columns, Group
from qksweep.data.table import from_frame
from qksweep.errors import InputError

# The quicker parser fails on categories that are numbers, with some versions of pandas.
_HOW = {"parser": "liac-arff", "n_retries": 1}


def openml(
    id: Annotated[int, Ge(1)] | None = None,
    target: Column | None = None,
    *,
    name: str | None = None,
    family: str | None = None,
    task: TaskName | None = None,
    classes: list[Label] | None = None,
    positive: Label | None = None,
    keep: Columns = None,
    drop: Columns = None,
    include: Columns = None,
    group: Group = None,
    time: Column | None = None,
    split: Column | None = None,
    categorical: Columns = None,
) -> Dataset:
    """The target, the task, the name and the categories default to what OpenML says."""
    if id is None:
        raise InputError("data=openml needs data.id=N, the number in the table's OpenML address.")
    frame, details, remarks = _fetch(id)
    if target is None:
        target = details.get("default_target_attribute", "")
        if target not in frame:
            raise InputError(f"OpenML names no single target for data.id={id}. Set data.target.")
    if task is None and positive is None and target in frame:
        task = _task_of(frame[target])
    codes: list[Column] = [*_coded_columns(frame)]
    if isinstance(categorical, list):
        codes += categorical
    elif categorical is not None:
        codes.append(categorical)
    data = from_frame(
        frame,
        target,
        task=task,
        classes=classes,
        positive=positive,
        keep=keep,
        include=include,
        drop=drop,
        categorical=codes,
        group=group,
        time=time,
        split=split,
        name=name or details["name"],
        family=family,
    )
    if remarks:
        data.notes["openml"] = " ".join(remarks)
    return data


def _fetch(id: int) -> tuple[pd.DataFrame, dict[str, Any], list[str]]:
    """Every column that OpenML does not say to ignore, its description, and its warnings."""
    from sklearn.datasets import fetch_openml

    home = os.environ.get("QKSWEEP_DATA")
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = fetch_openml(data_id=id, target_column=None, data_home=home, **_HOW)
            frame = _dense(found) if found.frame is None else found.frame
    except Exception as error:  # the network, the server and the parsers each have their own kinds
        cause = " ".join(str(error).split()).rstrip(".")[:300]
        raise InputError(
            f"Could not get data.id={id} from OpenML ({cause}). Check the id and the connection, "
            "or download its ARFF file and use data=table."
        ) from None
    texts = (str(each.message) for each in caught)
    remarks = [text for text in texts if text.startswith(("Version", "OpenML"))]
    return frame, found.details, remarks


def _dense(found: Any) -> pd.DataFrame:
    """Of a sparse table, in which scikit-learn has numbered the categories."""
    frame = pd.DataFrame(found.data.toarray(), columns=found.feature_names)
    for column, levels in found.categories.items():
        frame[column] = pd.Categorical.from_codes(frame[column].fillna(-1).astype(int), levels)
    return frame


def _task_of(target: pd.Series) -> TaskName | None:
    """OpenML says whether numbers are codes or a quantity. With two values, either is binary."""
    if target.nunique() <= 2:
        return None
    return "regression" if pd.api.types.is_numeric_dtype(target) else "multiclass"


def _coded_columns(frame: pd.DataFrame) -> list[str]:
    """Categories that are written as numbers. An id is none, as it may have to group the rows."""
    return [
        column
        for column, values in frame.select_dtypes("category").items()
        if pd.to_numeric(values.cat.categories, errors="coerce").notna().all()
        if not is_id(column, values.astype("string"))
    ]
