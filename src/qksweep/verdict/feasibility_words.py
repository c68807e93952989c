"""The answer of `feasibility` for one map, in two sentences."""

from qksweep.pricing import FREE_PLAN_SECONDS
from qksweep.tables.frames import Row
from qksweep.tasks import METRICS

SAME_KERNEL = 0.99  # a correlation from which two kernels are one for any practical purpose


def sentences(
    exact: Row,
    sampled: list[Row],
    on_devices: list[Row],
    surrogate: list[Row],
    metric: str,
    margin: float,
) -> str:
    test, text = f"test_{metric}", METRICS[metric].text
    hardware = [f"The {exact['label']} kernel has an exact test {metric} of {text(exact[test])}"]
    if not exact["beats_guess"]:
        hardware[0] += ", which is not shown to beat a constant guess, so there is little to keep"
    elif sampled:
        hardware.append(_shots(exact, sampled[-1]["shots"], margin))
    if on_devices:
        scores = " and ".join(f"{text(row[test])} ({row['condition']})" for row in on_devices)
        hardware.append(f"under device noise it scores {scores}")
    return f"{'; '.join(hardware)}. {_classical(exact, surrogate, metric)}."


def _shots(exact: Row, most: int, margin: float) -> str:
    if "fewest_shots" not in exact:
        return f"even {most:,} shots do not keep its validation score within {margin:g}"
    seconds = exact["fewest_shots_seconds"]
    time = f"{seconds / 3600:,.1f} hours" if seconds >= 3600 else f"{seconds:,.0f} seconds"
    plan = f"{seconds / FREE_PLAN_SECONDS:,.1f} times what the free plan gives"
    if exact["free_plan"]:
        plan = "which the free plan covers"
    return (
        f"{exact['fewest_shots']:,} shots keep its validation score within {margin:g}, for about "
        f"{time} of QPU time on its training and test rows, {plan}"
    )


def _classical(exact: Row, surrogate: list[Row], metric: str) -> str:
    facts = [f"the kernel's effective rank is {exact['effective_rank']:.1f}"]
    if "geometric_difference" in exact:
        facts.append(
            f"its smallest geometric difference from a classical kernel is "
            f"{exact['geometric_difference']:.1f} (a large gain would take about "
            f"{exact['geometric_difference_limit']:.0f})"
        )
    if not surrogate:
        return f"It has no surrogate_svm run at its scale to compare with; {' and '.join(facts)}"
    score = METRICS[metric].text(surrogate[0][f"test_{metric}"])
    alike = exact["surrogate_correlation"]
    if exact["beats_guess"] and exact["beats_surrogate"]:
        opening = "It does better than its classical surrogate"
    elif alike >= SAME_KERNEL:
        opening = "It is a classical kernel in disguise"
    else:
        opening = "It differs from its classical surrogate, but is not shown to gain by that"
    facts.insert(0, f"the surrogate scores {score} and correlates {alike:.3f} with it")
    return f"{opening}: {', '.join(facts[:-1])}, and {facts[-1]}"
