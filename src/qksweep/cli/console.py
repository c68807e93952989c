"""How both commands start and end."""

import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps

from qksweep.errors import InputError, InputErrors


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        if os.environ.get("QKSWEEP_TRACEBACK"):
            raise
        text = str(error) if isinstance(error, InputErrors) else " ".join(str(error).splitlines())
        sys.exit(f"error: {text}")


def command(main: Callable[[], None]) -> Callable[[], None]:
    @wraps(main)
    def guarded() -> None:
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "CRITICAL")  # its errors come as exceptions
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")  # about 30 s of outage
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # Imports make millions of objects that never die, and scanning them slows a short sweep.
        gc.set_threshold(100_000, 20, 20)
        try:
            with exit_on_bad_input():
                main()
                sys.stdout.flush()
        except KeyboardInterrupt:
            print(
                "\nInterrupted. The same command resumes; finished runs are kept.", file=sys.stderr
            )
            sys.exit(130)
        finally:
            gc.freeze()  # spares the interpreter one last scan as it exits

    return guarded
