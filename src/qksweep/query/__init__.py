"""Tables, figures and checks, all made from stored records.

Each table function takes `study` and filters on any setting, such as `map="zz"`,
`scale=[0.1, 1]` or `map__reps=2` for `map.reps`. It returns a DataFrame, whose `attrs["notes"]`
holds what must be read with it.
"""

from qksweep.query.audit import provenance, verify
from qksweep.query.page import report
from qksweep.query.tables import ablation, benchmark, runs
from qksweep.query.variance import scaling, seeds
from qksweep.query.verdict import compare

__all__ = [
    "ablation",
    "benchmark",
    "compare",
    "provenance",
    "report",
    "runs",
    "scaling",
    "seeds",
    "verify",
]
