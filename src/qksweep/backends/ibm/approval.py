"""Price a whole sweep before any job is submitted, and refuse what it cannot afford."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

import numpy as np

from qksweep.backends.ibm.budget import Budget, whole
from qksweep.backends.ibm.experiment import Pace
from qksweep.backends.ibm.jobs import Buyer
from qksweep.backends.ibm.simulation import Simulator
from qksweep.errors import InputError
from qksweep.pricing import USUAL_REP_DELAY

Collector = Buyer | Simulator


@dataclass
class Demand:
    """One round of jobs that a run will ask for, with the exact values if they are known."""

    collector: Collector
    keys: set[str]
    exact: np.ndarray | None


@dataclass
class _Order:
    """The new work of one experiment. Runs that share entries pay for them once."""

    collector: Collector
    covered: set[str]
    rounds: list[int] = field(default_factory=list)
    exact: list[np.ndarray] = field(default_factory=list)
    pace: Pace = field(default_factory=Pace)

    @property
    def is_paid(self) -> bool:
        return isinstance(self.collector, Buyer)

    def estimates(self, rounds: list[int]) -> list[float]:
        experiment = self.collector.experiment
        return [job for size in rounds for job in experiment.estimates(size, self.pace)]


def approve(runs: list[list[Demand]], dry_run: bool) -> Iterator[str]:
    """Yields the plan in words, and then raises if it is too dear."""
    demands = [demand for run in runs for demand in run]
    collectors = [demand.collector for demand in demands]
    budgets = [each.budget for each in collectors if isinstance(each, Buyer)]
    for budget in budgets:
        budget.require_one_ledger()
    # A plan that is over budget at the lowest rate needs no account to be refused.
    smallest = min((budget.seconds for budget in budgets), default=0)
    offline = dry_run or whole(_paid_jobs(_orders(demands))) > smallest
    if not offline:
        by_experiment = {each.ledger.folder: each for each in collectors}
        for collector in by_experiment.values():
            collector.settle()
    orders = _orders(demands)
    for order in orders:
        yield from _described(order, offline and order.is_paid)
    jobs = _paid_jobs(orders)
    if not jobs:
        return
    yield f"The sweep needs at most about {sum(jobs):,.0f} QPU seconds; its budget is {smallest:g}."
    name, limit = _tightest(budgets, offline)
    if whole(jobs) > limit:
        paid_runs = [run for run in runs if any(isinstance(each.collector, Buyer) for each in run)]
        refusal = (
            f"{whole(jobs):,} QPU seconds, with each job rounded up, are more than {name}. "
            f"Nothing was submitted for this plan. {_what_fits(orders, len(paid_runs), limit)}"
        )
        if not dry_run:
            raise InputError(refusal)
        yield refusal
    elif not dry_run:
        budgets[0].approve(whole(jobs))


def _tightest(budgets: list[Budget], offline: bool) -> tuple[str, float]:
    """Another sweeper plans one run at a time, so the command may have spent some already."""
    budget = min(budgets, key=lambda budget: budget.seconds)
    name = f"backend.budget={budget.seconds:g}"
    if used := budget.used():
        name = f"what is left of {name}, as this command has used {used:.0f}"
    limits = {name: budget.seconds - used}
    if not offline:
        for service in {budget.service for budget in budgets}:
            left = service.quota()
            if left is not None:
                limits[f"the account's remaining quota of {left:g}"] = left
    return min(limits.items(), key=lambda item: item[1])


def _orders(demands: list[Demand]) -> list[_Order]:
    orders: dict[Path, _Order] = {}
    for demand in demands:
        ledger = demand.collector.ledger
        if ledger.folder not in orders:
            orders[ledger.folder] = _Order(demand.collector, ledger.covered())
        order = orders[ledger.folder]
        if new := demand.keys - order.covered:
            order.rounds.append(len(new))
            order.covered |= new
            if demand.exact is not None:
                order.exact.append(demand.exact)
    return [order for order in orders.values() if order.rounds]


def _paid_jobs(orders: list[_Order]) -> list[float]:
    paid = [order for order in orders if order.is_paid]
    return [job for order in paid for job in order.estimates(order.rounds)]


def _described(order: _Order, offline: bool) -> Iterator[str]:
    experiment = order.collector.experiment
    _, facts = experiment.transpiled(offline)
    order.pace = experiment.pace(facts, offline)
    jobs, device = order.estimates(order.rounds), facts["device"]
    if offline and device.startswith("fake_"):
        device += " (a stand-in)"
    ending = "." if order.is_paid else " if it were real."
    yield (
        f"Plan for {device}: up to {sum(order.rounds):,} circuits of {experiment.shots} shots, "
        f"depth {facts['depth']}, {facts['two_qubit_gates']} two-qubit gates, {len(jobs)} jobs, "
        f"about {sum(jobs):,.0f} QPU seconds{ending}"
    )
    if order.pace.rep_delay > 2 * USUAL_REP_DELAY:
        yield (
            f"Warning: {facts['device']} waits {1000 * order.pace.rep_delay:g} ms between shots, "
            f"and most devices {1000 * USUAL_REP_DELAY:g} ms. Another backend.device may cost less."
        )
    survival = 1.0 if experiment.sampling.fake == "noiseless" else facts["survival"]
    for warning in _drowning(order.exact, survival, experiment.shots):
        yield f"Warning: {warning}"


def _drowning(exact: list[np.ndarray], survival: float, shots: int) -> Iterator[str]:
    if survival < 0.2:
        yield (
            f"at this device's error rates only {survival:.1%} of shots run without a fault, so "
            "noise will drown the kernel. Try fewer features, fewer map.reps, or "
            "map.entanglement=linear."
        )
    for values in exact:
        signal = survival * values.std()
        p = survival * values
        variance_of_one_shot = max(np.mean(p * (1 - p)), 1 / shots)
        noise = np.sqrt(variance_of_one_shot / shots)
        if signal < 2 * noise:
            yield (
                f"shot noise of {noise:.2g} will drown a spread of {signal:.2g} between entries. "
                "Use more shots, or tune scale with backend=exact first."
            )
            return


def _what_fits(orders: list[_Order], runs: int, limit: float) -> str:
    paid = [order for order in orders if order.is_paid]

    def seconds(rows: int) -> float:
        rounds = [rows * (rows + 1) // 2, (rows + 4) * rows]
        return runs * max(whole(order.estimates(rounds)) for order in paid)

    fitting = list(takewhile(lambda rows: seconds(rows) <= limit, range(4, 1000, 2)))
    if not fitting:
        return "Not even 4 rows a split fit: use fewer shots or runs, or allow more."
    return f"train_rows={fitting[-1]} test_rows={fitting[-1]} val_rows=4 would fit."
