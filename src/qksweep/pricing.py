"""IBM's estimate of the QPU time that circuits take. All times are in seconds."""

import math

FREE_PLAN_SECONDS = 600  # in 28 days

USUAL_REP_DELAY = 0.00025  # the pause between two shots; Nighthawk devices take 0.004
SECONDS_PER_JOB = 2.0
LEAST_SECONDS_PER_SHOT = 0.00035  # IBM's flat rate: the usual pause and a circuit of 0.1 ms

MAX_EXECUTIONS = 10_000_000  # circuits × shots in one job
MAX_JOB_SECONDS = 9_000  # IBM's three hours, with a margin


def qpu_seconds(
    circuits: int, shots: int, rep_delay: float = USUAL_REP_DELAY, duration: float = 0.0
) -> float:
    """2 s × jobs + circuits × shots × (rep_delay + duration), at 0.35 ms a shot or more.

    `duration` is the length of one circuit. The circuits go into as few jobs as IBM allows.
    """
    jobs = math.ceil(circuits / circuits_per_job(shots, rep_delay, duration))
    return jobs * SECONDS_PER_JOB + circuits * shots * _seconds_per_shot(rep_delay, duration)


def circuits_per_job(shots: int, rep_delay: float = USUAL_REP_DELAY, duration: float = 0.0) -> int:
    executions = min(MAX_EXECUTIONS, MAX_JOB_SECONDS / _seconds_per_shot(rep_delay, duration))
    return max(int(executions / shots), 1)


def _seconds_per_shot(rep_delay: float, duration: float) -> float:
    return max(LEAST_SECONDS_PER_SHOT, rep_delay + duration)
