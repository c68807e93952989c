"""Which of a study's records count, and which runs it has lost."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from qksweep.content import grouped
from qksweep.tracking.record import OPENS, Record, StoredPlan


@dataclass(frozen=True, eq=False)
class Lost:
    """A run that was planned or begun. Its record's status says why it has no result.

    Attributes:
        plan: The last sweep that was to do it, if that is known.
        pending: It did not fail and was not deleted, and no sweep that had it reached its end.
    """

    run: Record
    plan: StoredPlan | None
    pending: bool


def counting(records: Sequence[Record]) -> list[Record]:
    """The finished runs, oldest first. Of repeats, the latest revision counts, then the newest."""
    finished = [run for run in records if run.status == "FINISHED"]
    contexts = grouped(finished, Record.context).values()
    current = [
        max(repeats, key=lambda run: (_revision(run), run.started, run.run_id))
        for runs in contexts
        if not any(_replaces(others, runs) for others in contexts)
        for repeats in grouped(runs, lambda run: (run.meaning.slot, _code(run))).values()
    ]
    started = {run.run_id: run.started for run in records}  # an opened run keeps its place
    return sorted(current, key=lambda run: started.get(run.tags.get(OPENS, "-"), run.started))


class _Claim(NamedTuple):
    """That a run should exist. Either a plan lists it, or the store has it unfinished."""

    run: Record
    plan: StoredPlan | None


def lost_runs(records: Sequence[Record], plans: Sequence[StoredPlan]) -> list[Lost]:
    finished = [run for run in records if run.status == "FINISHED"]
    claims = _unmet(finished, [run for run in records if run.status != "FINISHED"], plans)
    if not claims:
        return []

    # A run that failed before it knew its data has no slot, so it goes by what it asked for.
    answered = {run.request for run in finished}
    data_hashes = {run.data_settings: run.meaning.data_hash for run in finished}
    lost: list[Lost] = []
    for request, same in grouped(claims, lambda claim: claim.run.request).items():
        knew_its_data = any(claim.run.meaning.data_hash for claim in same)
        if knew_its_data or (request not in answered and same[0].run.meaning.source):
            lost += _as_lost(same, data_hashes)
    return sorted(lost, key=lambda each: (each.run.name, each.run.meaning.slot))


def _unmet(
    finished: list[Record], unfinished: list[Record], plans: Sequence[StoredPlan]
) -> list[_Claim]:
    by_slot = grouped(finished, lambda run: run.meaning.slot)
    failed = {run.meaning.identity for run in unfinished if run.status == "FAILED"}
    plan_of = {plan.sweep: plan for plan in plans}

    def is_made_up_for(wanted: Record, plan: StoredPlan | None) -> bool:
        """By the run itself; or, if it never had a result, by a later edit of its code."""
        slot = wanted.meaning.slot
        others = by_slot.get(slot, [])
        if any(_code(r) == _code(wanted) and _revision(r) >= _revision(wanted) for r in others):
            return True
        plan = plan or plan_of.get(wanted.tags.get("sweep", ""))
        had_no_result = wanted.meaning.identity in failed or not (plan and plan.ended)
        if not (others and had_no_result) or wanted.status == "DELETED":
            return False
        planned = plan.runs if plan else [wanted]
        peers = {_code(run) for run in planned if run.meaning.slot == slot}
        return any(run.started > wanted.started and _code(run) not in peers for run in others)

    claims = [_Claim(run, None) for run in unfinished]
    claims += [_Claim(run, plan) for plan in plans for run in plan.runs]
    return [claim for claim in claims if not is_made_up_for(*claim)]


def _as_lost(claims: list[_Claim], data_hashes: Mapping[Any, str]) -> Iterator[Lost]:
    """One for each slot, from the claims to one request."""
    stored = [claim.run for claim in claims if claim.plan is None]
    plans = [claim.plan for claim in claims if claim.plan]
    given_up = any(run.status in ("FAILED", "DELETED") for run in stored)
    pending = bool(plans) and not given_up and not any(plan.ended for plan in plans)
    latest = max(stored, key=lambda run: run.started, default=claims[0].run)
    last_plan = max(plans, key=lambda plan: plan.started, default=None)

    runs = [claim.run for claim in claims]
    with_data = [run for run in runs if run.meaning.data_hash]
    for run, *_ in grouped(with_data or runs, lambda run: run.meaning.slot).values():
        data_hash = run.meaning.data_hash or data_hashes.get(run.data_settings, "")
        meaning = replace(run.meaning, data_hash=data_hash)
        shown = replace(run, status=latest.status, tags=latest.tags, meaning=meaning)
        yield Lost(shown, last_plan, pending)


def _replaces(later: list[Record], earlier: list[Record]) -> bool:
    """Whether all of one context has been done again under a revised protocol or scoring."""
    if later is earlier or later[0].meaning.data_hash != earlier[0].meaning.data_hash:
        return False
    revisions = {run.meaning.slot: _revision(run) for run in sorted(later, key=_revision)}
    return all(revisions.get(run.meaning.slot, 0) > _revision(run) for run in earlier)


def _revision(run: Record) -> int:
    """Revisions only rise, so their sum orders the runs of one slot."""
    return sum(run.meaning.revisions.values())


def _code(run: Record) -> tuple:
    return tuple(sorted(run.meaning.code.items()))
