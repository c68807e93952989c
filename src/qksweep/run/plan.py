"""Check a whole sweep before any work, and find what is left to do."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from qksweep.errors import InputError
from qksweep.run.execute import Outcome, open_store
from qksweep.run.job import Job
from qksweep.run.settings import GROUPS, Settings
from qksweep.tracking.location import store_exists


@dataclass
class Plan:
    todo: list[Job] = field(default_factory=list)
    finished: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def make_plan(cells: list[Job], typed: list[str]) -> Plan:
    """`typed` are the overrides on the command line."""
    plan = Plan(notes=_unused_settings(cells, typed))
    jobs = _distinct(_in_sharing_order(cells))
    if len(jobs) < len(cells):
        plan.notes.append(
            f"{len(cells)} cells make {len(jobs)} runs, since a setting that a model ignores is "
            "no part of its run."
        )
    sweep, dry_run = cells[0].sweep, any(job.settings.dry_run for job in cells)
    studies = {study for study, _ in jobs}
    stored = {
        (study, record.tags["identity"]): Outcome("skipped", record)
        for study in (studies if store_exists() else ())
        for record in open_store(sweep).records(study, status="FINISHED")
        if (study, record.tags["identity"]) in jobs
    }
    backends: dict[Any, list] = defaultdict(list)
    for key, job in jobs.items():
        if key in stored and not job.settings.rerun:
            plan.finished.append(stored[key])
            continue
        plan.todo.append(job)
        if backend := _unless_it_crashes(job.check):
            backends[type(backend)].append(backend)
    for kind, checked in backends.items():
        kind.approve(checked, dry_run)
    for study in () if dry_run else studies:
        open_store(sweep).study_id(study, create=True)
        open_store(sweep).close_abandoned(study, {identity for _, identity in jobs})
    return plan


def _unless_it_crashes(step: Any) -> Any:
    """Bad input stops the sweep here. A crash in a plug-in fails only its own run, later."""
    try:
        return step()
    except InputError:
        raise
    except Exception:
        return None


def _in_sharing_order(cells: list[Job]) -> list[Job]:
    first_seen: dict[tuple[str, ...], int] = {}

    def place(job: Job) -> list[int]:
        keys = job.sharing
        return [first_seen.setdefault(keys[: i + 1], len(first_seen)) for i in range(len(keys))]

    return sorted(cells, key=place)


def _distinct(cells: list[Job]) -> dict[tuple[str, str], Job]:
    jobs: dict[tuple[str, str], Job] = {}
    for job in cells:
        identity = _unless_it_crashes(lambda job=job: job.identity) or str(job.params)
        jobs.setdefault((job.settings.study, identity), job)
    return jobs


def _unused_settings(cells: list[Job], typed: list[str]) -> list[str]:
    """`data.path=mine.csv` without `data=table` would quietly study the wrong data."""
    used = {"memory", "rerun", "dry_run", "experiment"}.union(*(job.params for job in cells))
    notes = []
    for key in (item.lstrip("+~").partition("=")[0] for item in typed):
        group = key.partition(".")[0]
        if key in used or group not in (*GROUPS, *Settings.__annotations__):
            continue
        if group != key and (takers := {job.choices[group] for job in cells if group in job.parts}):
            raise InputError(
                f"{key} has no effect with {group}={','.join(sorted(takers))}. "
                f"Choose a {group} that takes it, or leave it out."
            )
        notes.append(f"{key} has no effect on these runs.")
    return notes
