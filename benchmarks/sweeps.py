"""Whole sweeps and queries, as whole processes.

python benchmarks/sweeps.py [headline] [study] [large]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import HEADLINE, QUERY, RUN, show, timed

JOBLIB = "hydra/launcher=joblib"
ROUNDS = 5


def headline(folder):
    from qksweep.data.icu import icu
    from qksweep.data.protocol import SPLITS, Design, Matched, Protocol

    splits = Design(icu(), Protocol(), 42, Matched(6, 200, 200, 500, True, 42)).splits()
    parts = {name: getattr(splits, name) for name in SPLITS}
    arrays = {k: p.X for k, p in parts.items()} | {f"{k}_y": p.y for k, p in parts.items()}
    np.savez(folder / "icu.npz", **arrays)
    script = Path(__file__).resolve().with_name("article_method.py")
    caches = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"), str(folder / "cache"))
    show("First run ever", RUN, *HEADLINE, env=caches)
    timed(RUN, *HEADLINE)

    command = (RUN, *HEADLINE, "seed=range(20)")
    jobs = {  # each with the number of headline sweeps that it amounts to
        "The article's method": (1, (sys.executable, script, folder / "icu.npz")),
        "The headline sweep": (1, (RUN, *HEADLINE)),
        "300 runs": (20, command),
        "300 runs with joblib": (20, (*command, JOBLIB)),
    }
    rounds = [[timed(*words) for _, words in jobs.values()] for _ in range(ROUNDS)]
    medians = np.median(rounds, axis=0)
    for (name, (sweeps, _)), (seconds, memory) in zip(jobs.items(), medians, strict=True):
        ratio = sweeps * medians[0][0] / seconds
        print(f"{name} (median of {ROUNDS}): {seconds:.1f} s, {memory:.0f} MiB, {ratio:.1f}x")
    timed(*command, folder=folder)
    show("The same again", *command, folder=folder)


def study(folder):
    steps = [
        (RUN, "+experiment=icu_benchmark"),
        (RUN, "+experiment=icu_ablation"),
        (QUERY, "report"),
    ]
    total = sum(show(" ".join(step[1:]), *step, folder=folder) for step in steps)
    print(f"The article's whole study: {total:.1f} s")


def large(folder):
    """Growth from 300 to 3,000 runs, and queries on a store of over 5,000."""
    timed(RUN, *HEADLINE, "study=small", folder=folder)
    show("ablation, 15 runs alone", QUERY, "ablation", "--study=small", folder=folder)
    show("300 runs", RUN, *HEADLINE, "seed=range(20)")
    show("3,000 runs", RUN, *HEADLINE, "seed=range(200)", folder=folder)
    show("seeds, 3,000 runs", QUERY, "seeds", folder=folder)
    show("2,010 more", RUN, *HEADLINE, "seed=range(334)", JOBLIB, folder=folder)
    show("ablation, 15 runs among 5,025", QUERY, "ablation", "--study=small", folder=folder)
    for query in ("runs", "ablation", "seeds", "report"):
        show(f"{query}, 5,010 runs", QUERY, query, folder=folder)

    import contextlib

    from qksweep import query

    with contextlib.chdir(folder):
        assert len(query.ablation()) == 5010
        assert list(query.seeds()["n_seeds"]) == [334] * 3


if __name__ == "__main__":
    for name in sys.argv[1:] or ["headline", "study", "large"]:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[name](Path(scratch))
