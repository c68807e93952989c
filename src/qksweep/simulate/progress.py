"""A progress bar with a time estimate, shown only when the work turns out to be long."""

from tqdm import tqdm


def progress_bar(total: int, what: str) -> tqdm:
    return tqdm(
        total=total, desc=what, unit="", unit_scale=True, delay=5, mininterval=2, smoothing=0,
        leave=False,
    )  # fmt: skip
