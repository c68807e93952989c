"""A small table, and a way to read it from a file."""

import numpy as np
import pandas as pd
import pytest

from qksweep.data.table import table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    made = pd.DataFrame({"age": rng.normal(60, 9, 80).round(2), "dose": rng.random(80).round(3)})
    made["ward"] = rng.choice(["North", "South, upper", "East"], 80)
    made["smoker"] = rng.random(80) < 0.4
    made["outcome"] = np.where(made["age"] + rng.normal(0, 9, 80) > 63, "yes", "no")
    made.loc[[3, 17], ["dose", "ward"]] = np.nan
    return made


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        text = content if isinstance(content, str | bytes) else content.to_csv(index=False)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return table(str(tmp_path / name), **{"target": "outcome"} | options)

    return read
