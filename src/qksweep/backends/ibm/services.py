"""Where jobs go: IBM's service, or a simulated device in this process."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from typing import Any

from qksweep.errors import InputError, unknown

try:
    from qiskit_ibm_runtime import QiskitRuntimeService, fake_provider
    from qiskit_ibm_runtime.accounts import AccountNotFoundError, InvalidAccountError
    from qiskit_ibm_runtime.exceptions import IBMError, IBMInputValueError, IBMNotAuthorizedError
except ModuleNotFoundError:
    raise ImportError('IBM backends need the ibm extra: pip install ".[ibm]"') from None

STAND_IN = "fake_fez"  # for plans made without an account


class ServiceError(InputError):
    """Only the kind of failure is kept: the client's own text can quote requests."""

    def __init__(self, error: Exception) -> None:
        status = re.search(r"(\d{3}) (?:Client|Server) Error|too many (\d{3}) error", str(error))
        self.status = int(status[1] or status[2]) if status else None
        cause = f"HTTP {self.status}" if status else "no connection"
        super().__init__(
            f"A request to IBM Quantum failed ({cause}). Repeat the command: it picks up the jobs "
            "that were submitted."
        )


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except AccountNotFoundError:
        raise InputError(
            "No such IBM Quantum account. Set QISKIT_IBM_TOKEN, or save one with "
            "QiskitRuntimeService.save_account. dry_run=true and backend=ibm_fake need none."
        ) from None
    except (InvalidAccountError, IBMNotAuthorizedError):
        raise InputError(
            "IBM Quantum did not accept the API key, or could not be reached. "
            "Check QISKIT_IBM_TOKEN or the saved account, and the connection."
        ) from None
    except IBMInputValueError as error:  # found by the client itself, before any request
        raise InputError(
            f"IBM's client refused the job: {error.message} If the device has changed since the "
            "first job, another seeds.shots starts afresh."
        ) from None
    except IBMError as error:
        raise ServiceError(error) from None


class Cloud:
    paid = True

    def __init__(self, account: str | None, instance: str | None) -> None:
        self._account, self._instance = account, instance

    @cached_property
    def _service(self) -> Any:
        """On the named instance, or else on a free one, whatever the account's default is."""
        os.environ.setdefault("USAGE_DATA_OPT_OUT", "True")
        logging.getLogger("qiskit_ibm_runtime").setLevel(logging.ERROR)
        with explained():
            instances = QiskitRuntimeService(name=self._account).instances()
            for each in instances:
                named = self._instance in (each["name"], each["crn"])
                if named or (self._instance is None and each["plan"] == "open"):
                    return QiskitRuntimeService(name=self._account, instance=each["crn"])
        offered = ", ".join(f"{each['name']} ({each['plan']} plan)" for each in instances)
        missing = repr(self._instance) if self._instance else "on the free plan"
        raise InputError(
            f"The account has no instance {missing}. A paid one is used only if backend.instance "
            f"names it. It has: {offered}."
        )

    def device(self, name: str | None, qubits: int) -> Any:
        with explained():
            devices = {each.name: each for each in self._service.backends(min_num_qubits=qubits)}
            if not devices:
                raise InputError(f"The instance offers no device with {qubits} qubits.")
            if name is not None and name not in devices:
                raise unknown(f"backend.device with {qubits} qubits:", name, devices)
            return devices[name] if name else self._service.least_busy(min_num_qubits=qubits)

    def quota(self) -> float | None:
        with explained():
            usage = self._service.usage()
        return 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds")

    def submitted(self, job: Any, tag: str) -> None:
        """The service keeps its own list."""

    def find(self, tag: str) -> list[Any]:
        with explained():
            return list(self._service.jobs(job_tags=[tag], descending=False))

    def job(self, tag: str, job_id: str | None) -> Any:
        with explained():
            return self._service.job(job_id)


class Local:
    """Its jobs end with the process, so one that cannot be found is simply run again."""

    paid = False

    def __init__(self, noise: bool = True) -> None:
        self._noise = noise
        self._jobs: dict[str, Any] = {}

    def device(self, name: str | None, qubits: int) -> Any:
        device = _fake_device(name or ("fake_guadalupe" if qubits <= 16 else STAND_IN))
        if self._noise:
            return device
        from qiskit_aer import AerSimulator

        ideal = AerSimulator.from_backend(device, noise_model=None)
        ideal.name = device.name
        return ideal

    def quota(self) -> None:
        return None

    def submitted(self, job: Any, tag: str) -> None:
        self._jobs[tag] = job

    def find(self, tag: str) -> list[Any]:
        return [self._jobs[tag]] if tag in self._jobs else []

    def job(self, tag: str, job_id: str | None) -> Any:
        return self._jobs.pop(tag, None)


@lru_cache(2)
def _fake_device(name: str) -> Any:
    kinds = {getattr(kind, "backend_name", None): kind for kind in vars(fake_provider).values()}
    if name not in kinds:
        raise unknown("fake device", name, sorted(filter(None, kinds)))
    return kinds[name]()
