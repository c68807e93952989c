"""Tables, figures and checks, all made from stored records.

Each table function takes `study` and filters on any setting, such as `map="zz"`,
`scale=[0.1, 1]` or `map__reps=2` for `map.reps`. It returns a DataFrame, whose `attrs["notes"]`
holds what must be read with it.
"""

from qksweep.bundle.archive import bundle
from qksweep.predict import predict
from qksweep.report.page import report
from qksweep.tables.provenance import provenance
from qksweep.tables.runs import ablation, benchmark, runs
from qksweep.tables.variance import scaling, seeds
from qksweep.verdict.compare import compare
from qksweep.verdict.feasibility import feasibility
from qksweep.verdict.rank import rank
from qksweep.verify import verify

__all__ = [
    "ablation",
    "benchmark",
    "bundle",
    "compare",
    "feasibility",
    "predict",
    "provenance",
    "rank",
    "report",
    "runs",
    "scaling",
    "seeds",
    "verify",
]
