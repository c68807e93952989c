"""A progress bar with a time estimate, shown only when the work turns out to be long."""

import threading

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # no extra thread


_Bar.set_lock(threading.RLock())  # the default is a semaphore, which a killed worker would leak


def progress_bar(total: int, what: str, shown: bool = True) -> tqdm:
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} done, {remaining} left"
    timing = {"delay": 5, "mininterval": 2, "smoothing": 0}
    return _Bar(total=total, desc=what, bar_format=layout, leave=False, disable=not shown, **timing)
