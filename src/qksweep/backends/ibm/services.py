"""Where jobs go: IBM's service, or a simulated device in this process."""

import logging
import os
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from qiskit.providers.exceptions import QiskitBackendNotFoundError
from qiskit_ibm_runtime import QiskitRuntimeService, Session, fake_provider
from qiskit_ibm_runtime.exceptions import RuntimeJobNotFound

from qksweep.backends.ibm.ledger import Entry
from qksweep.backends.ibm.refusals import UnknownDevice, UnknownJob, explained
from qksweep.errors import InputError, unknown
from qksweep.pricing import USUAL_REP_DELAY

STAND_IN = "fake_fez"  # for plans made without an account


class Bill(NamedTuple):
    running: bool  # or still queued
    seconds: float | None  # None until IBM's accounting is final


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
            if name is not None:
                if name not in devices:
                    what = f"backend.device with {qubits} qubits:"
                    raise UnknownDevice(str(unknown(what, name, devices)))
                return devices[name]
            try:
                return self._service.least_busy(min_num_qubits=qubits)
            except QiskitBackendNotFoundError:
                raise InputError(
                    f"No device with {qubits} qubits is online. Try later, or queue for one by "
                    f"naming it in backend.device: {', '.join(devices)}."
                ) from None

    def quota(self) -> float | None:
        with explained():
            usage = self._service.usage()
        return 0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds")

    def find(self, tag: str) -> list[Any]:
        with explained():
            return list(self._service.jobs(job_tags=[tag], descending=False))

    def job(self, job_id: str | None) -> Any:
        with explained():
            try:
                return self._service.job(job_id)
            except RuntimeJobNotFound:
                raise UnknownJob(f"IBM Quantum does not know job {job_id}.") from None

    def bill(self, job: Entry) -> Bill:
        """What IBM charges for a job and its twins, or for the wall-clock time of its session."""
        with explained():
            handles = [self.job(job_id) for job_id in (job.job_id, *job.twins)]
            if not all(handle.in_final_state() for handle in handles):
                return Bill(running=True, seconds=None)
            if job.session:
                details = Session.from_id(job.session, self._service).details() or {}
                closed = details.get("state") == "closed"
                return Bill(running=False, seconds=details["usage_time"] if closed else None)
            charges = [_final_charge(handle) for handle in handles]
        known = [charge for charge in charges if charge is not None]
        if len(known) < len(charges):
            return Bill(running=False, seconds=None)
        return Bill(running=False, seconds=sum(known))


def _final_charge(handle: Any) -> float | None:
    """The client's `usage()` gives 0 both for a free job and while the accounting is pending."""
    usage = handle.metrics().get("usage", {})
    pending = usage.get("status", "pending") == "pending"
    return None if pending else usage.get("qpu_charge_time_seconds")


class Local:
    """Simulated copies of IBM's devices."""

    paid = False

    def __init__(self, noise: bool = True) -> None:
        self._noise = noise

    def device(self, name: str | None, qubits: int) -> Any:
        default = "fake_guadalupe" if qubits <= 16 else STAND_IN
        device = _fake_device(name or default)
        if self._noise:
            return device
        from qiskit_aer import AerSimulator

        ideal = AerSimulator.from_backend(device, noise_model=None)
        ideal.name = device.name
        return ideal


def stand_in(name: str | None) -> Any:
    """For a plan without an account: the simulated copy of the named device, if there is one."""
    copy = "fake_" + (name or "").partition("_")[2]
    return _fake_device(copy if copy in _fake_kinds() else STAND_IN)


def rep_delay(device: Any) -> float:
    """The seconds that a device waits between two shots."""
    if device.name in _fake_kinds():  # a noiseless simulator does not keep them
        device = _fake_device(device.name)
    return getattr(device.configuration(), "default_rep_delay", None) or USUAL_REP_DELAY


@lru_cache(2)
def _fake_device(name: str) -> Any:
    kinds = _fake_kinds()
    if name not in kinds:
        raise unknown("fake device", name, sorted(kinds))
    return kinds[name]()


def _fake_kinds() -> dict[str, Any]:
    kinds = vars(fake_provider).values()
    return {kind.backend_name: kind for kind in kinds if getattr(kind, "backend_name", None)}
