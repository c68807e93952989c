"""One command's QPU budget, which all its workers share through the ledger.

Each job is sent with a cap that IBM enforces, and counts at that cap until its usage is final. A
job is sent only if its cap fits beside the others, so their sum cannot pass the budget.
"""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass

from qksweep.backends.base import Sweep
from qksweep.backends.ibm.ledger import Entry, Ledger
from qksweep.backends.ibm.services import Cloud
from qksweep.errors import InputError, ResultsPending

LARGEST_CAP = 10_800  # IBM's three hours


class Reserved(ResultsPending):
    """The budget may have room, once IBM has said what the earlier jobs cost."""

    def __init__(self, running: bool) -> None:
        super().__init__(
            "the budget is reserved for jobs whose usage IBM has not reported yet. Repeat the "
            "command later."
        )
        self.running = running


def whole(estimates: Iterable[float]) -> int:
    """IBM takes caps in whole seconds, so each job needs its estimate rounded up."""
    return sum(map(math.ceil, estimates))


@dataclass
class Budget:
    seconds: float
    sweep: Sweep
    ledger: Ledger
    service: Cloud

    def require_one_ledger(self) -> None:
        first = self.sweep.cache.get("ledger", "first", lambda: self.ledger.root, keep=1)
        if first != self.ledger.root:
            raise InputError(
                f"This command uses two ledgers, {first} and {self.ledger.root}, but its budget "
                "is counted in one. Give all its runs the same backend.ledger."
            )

    def used(self) -> float:
        """By IBM's accounting, and by the estimate where that is pending."""
        jobs = self._jobs()
        self.read_usage(jobs)
        return sum(job.seconds for job in jobs)

    def approve(self, needed: int) -> None:
        self.ledger.save_plan(self.sweep.id, _under_way(self._jobs()) + needed)

    def cap(self, estimates: list[float]) -> int:
        """Under the ledger's lock: the cap for the first of these jobs, if all of them fit.

        What is left is shared among them and the rest of the plan, in proportion to estimates.
        """
        jobs = self._jobs()
        running = self.read_usage(jobs)
        needed = whole(estimates)
        spent = sum(job.usage or 0 for job in jobs)
        if spent + needed > self.seconds:
            raise InputError(
                f"The next jobs need {needed} QPU seconds, and this command has used "
                f"{spent:.0f} of backend.budget={self.seconds:g}. Repeat the command, with a "
                "larger budget if need be: what was measured is kept."
            )
        left = self.seconds - sum(job.at_most for job in jobs)
        if needed > left:
            raise Reserved(running)
        own = whole(estimates[:1])
        to_come = max(self.ledger.planned(self.sweep.id) - _under_way(jobs), needed)
        return max(own, int(min(left * own / to_come, LARGEST_CAP)))

    def read_usage(self, jobs: list[Entry]) -> bool:
        """Ask IBM again about those whose usage is not final. True if any is still to run."""
        running = False
        for job in jobs:
            if job.usage is None and job.job_id:
                with contextlib.suppress(InputError):  # it goes on counting at its cap
                    bill = self.service.bill(job)
                    running = running or bill.running
                    job.usage = bill.seconds
                if job.usage is not None:
                    self.ledger.save_usage(job)
        return running

    def _jobs(self) -> list[Entry]:
        return [job for job in self.ledger.all_jobs() if job.sweep == self.sweep.id]


def _under_way(jobs: list[Entry]) -> int:
    """The part of the plan that these jobs cover."""
    return whole(job.estimate for job in jobs if job.state != "failed")
