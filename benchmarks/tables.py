"""Tables of WiDS size and ten times longer, and a 5,000-row kernel. The tables are random."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import HEADLINE, RUN, show
from pyarrow import csv


def write_table(path, copies):
    """91,713 rows and 186 columns for each copy, with gaps and eight text columns."""
    rng, rows = np.random.default_rng(0), 91_713
    with path.open("wb") as file:
        for copy in range(copies):
            X = rng.normal(size=(176, rows)).round(3)
            columns = {"patient_id": np.arange(rows) + copy * rows}
            columns["died"] = (X[:6].sum(axis=0) + rng.normal(size=rows) > 3.7).astype(int)
            columns |= {f"x{i}": pa.array(x, mask=rng.random(rows) < 0.2) for i, x in enumerate(X)}
            columns |= {f"unit{i}": rng.choice(list("abcde"), rows) for i in range(8)}
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=not copy))


if __name__ == "__main__":
    from gram import alone

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        table = ("data=table", f"data.path={path}", "data.target=died")
        for copies in (10, 1):
            alone(write_table, path, copies)
            size = f"{91_713 * copies:,} rows ({path.stat().st_size / 2**20:.0f} MiB)"
            show(f"{size}, one run", RUN, *table)
            show(f"{size}, 15 runs", RUN, *HEADLINE, *table)
        show("One run with train_rows=5000", RUN, *table, "train_rows=5000")
