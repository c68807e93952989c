import io

import numpy as np
import pandas as pd
from support import run


def test_no_stored_score_gives_a_feature_away(folder):
    """Not even in other units: a score that is linear in a column is that column."""
    rng = np.random.default_rng(0)
    dose = rng.lognormal(size=200)
    frame = pd.DataFrame({"dose": dose, "noise": rng.normal(size=200), "y": dose > 1})
    frame.to_csv("t.csv", index=False)
    run("data=table", "data.path=t.csv", "data.target=y", "features=2", "model=column")
    (path,) = folder.glob("mlruns/*/*/artifacts/predictions.csv")
    for _, stored in pd.read_csv(io.StringIO(path.read_text())).groupby("split"):
        assert stored["score"].corr(pd.Series(dose[stored["row"]], stored.index), "spearman") > 0.99
        assert np.corrcoef(stored["score"], dose[stored["row"]])[0, 1] < 0.97
