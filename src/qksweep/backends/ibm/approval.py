"""Price a whole sweep before any job is submitted, and refuse what it cannot afford."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from qksweep.backends.ibm.jobs import Collector
from qksweep.backends.ibm.services import STAND_IN, Local
from qksweep.errors import InputError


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
    duration: float = 0.0

    @property
    def cost(self) -> np.ndarray:
        """Jobs and QPU seconds."""
        costs = [self.collector.experiment.cost(size, self.duration) for size in self.rounds]
        return np.sum(costs, axis=0)


def approve(runs: list[list[Demand]], dry_run: bool) -> Iterator[str]:
    """Yields the plan in words, and then raises if it is too dear."""
    paid_runs = sum(any(d.collector.service.paid for d in demands) for demands in runs)
    demands = [demand for run in runs for demand in run]
    budget = min((d.collector.budget for d in demands if d.collector.service.paid), default=0)
    orders = _orders(demands)
    # A plan that is over budget at the lowest rate needs no account to be refused.
    offline = dry_run or _seconds(orders) > budget
    if not offline:
        for collector in {d.collector.ledger.folder: d.collector for d in demands}.values():
            with collector.ledger.lock():
                collector.settle()
        orders = _orders(demands)
    for order in orders:
        yield from _described(order, offline)
    if not (seconds := _seconds(orders)):
        return
    yield f"The sweep needs at most about {seconds:,.0f} QPU seconds; its budget is {budget:g}."
    paid = [order for order in orders if order.collector.service.paid]
    limits = {f"backend.budget={budget:g}": budget}
    for service in () if offline else {order.collector.service for order in paid}:
        if (left := service.quota()) is not None:
            limits[f"the account's remaining quota of {left:g}"] = left
    name = min(limits, key=lambda name: limits[name])
    if seconds > limits[name]:
        refusal = (
            f"{seconds:,.0f} QPU seconds are more than {name}. Nothing was submitted. "
            f"{_what_fits(paid, paid_runs, limits[name])}"
        )
        if not dry_run:
            raise InputError(refusal)
        yield refusal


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
            order.exact += [] if demand.exact is None else [demand.exact]
    return [order for order in orders.values() if order.rounds]


def _seconds(orders: list[_Order]) -> float:
    return float(sum(order.cost[1] for order in orders if order.collector.service.paid))


def _described(order: _Order, offline: bool) -> Iterator[str]:
    experiment = order.collector.experiment
    stand_in = offline and experiment.service.paid
    facts = experiment.transpiled(Local().device(STAND_IN, 0) if stand_in else None)[1]
    order.duration = facts["duration"]
    jobs, seconds = order.cost
    device = facts["device"]
    if stand_in and device == STAND_IN:
        device += " (a stand-in)"
    ending = "." if experiment.service.paid else " if it were real."
    yield (
        f"Plan for {device}: up to {sum(order.rounds):,} circuits of {experiment.shots} shots, "
        f"depth {facts['depth']}, {facts['two_qubit_gates']} two-qubit gates, {jobs:.0f} jobs, "
        f"about {seconds:,.0f} QPU seconds{ending}"
    )
    survival = 1.0 if experiment.sampling.fake == "noiseless" else facts["survival"]
    for warning in _drowning(order.exact, survival, experiment.shots):
        yield f"Warning: {warning}"


def _drowning(exact: list[np.ndarray], survival: float, shots: int) -> list[str]:
    warnings = []
    if survival < 0.2:
        warnings.append(
            f"at this device's error rates only {survival:.1%} of shots run without a fault, so "
            "noise will drown the kernel. Try fewer features, fewer map.reps, or "
            "map.entanglement=linear."
        )
    for values in exact:
        signal = survival * values.std()
        noise = np.sqrt(
            max(np.mean(survival * values * (1 - survival * values)), 1 / shots) / shots
        )
        if signal < 2 * noise:
            return [
                *warnings,
                f"shot noise of {noise:.2g} will drown a spread of {signal:.2g} between entries. "
                "Use more shots, or tune scale with backend=exact first.",
            ]
    return warnings


def _what_fits(paid: list[_Order], runs: int, limit: float) -> str:
    def seconds(rows: int) -> float:
        rounds = (rows * (rows + 1) // 2, (rows + 4) * rows)
        return runs * max(
            sum(order.collector.experiment.cost(size, order.duration)[1] for size in rounds)
            for order in paid
        )

    fitting = [rows for rows in range(4, 1000, 2) if seconds(rows) <= limit]
    if not fitting:
        return "Not even 4 rows a split fit: use fewer shots or runs, or allow more."
    return f"train_rows={fitting[-1]} test_rows={fitting[-1]} val_rows=4 would fit."
