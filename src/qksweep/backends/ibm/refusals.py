"""What IBM's client raises, as the true cause and a way out."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from qiskit_ibm_runtime.accounts import AccountNotFoundError, InvalidAccountError
from qiskit_ibm_runtime.exceptions import IBMError, IBMInputValueError, IBMNotAuthorizedError

from qksweep.errors import InputError

NO_SESSIONS = (
    "IBM's free (Open) plan has no sessions. Use backend.mode=batch, or name a paid instance in "
    "backend.instance."
)
NO_SESSIONS_CODE = 1352


class ServiceError(InputError):
    """Only the status and IBM's code are kept: the client's own text can quote requests."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnknownJob(InputError):
    """It was deleted, or it belongs to another account or instance."""


class UnknownDevice(InputError):
    """The instance does not offer it, or not with enough qubits."""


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
        raise _failed_request(str(error)) from None


def _failed_request(text: str) -> ServiceError:
    status = _number(r"(\d{3}) (?:Client|Server) Error", text) or _number(r"too many (\d{3})", text)
    code = _number(r"code\W{1,8}(\d{4})\b", text)
    if code == NO_SESSIONS_CODE:
        return ServiceError(NO_SESSIONS, status)
    cause = f"HTTP {status}" if status else "no connection"
    if code:
        cause += f", error {code}"
    if status and status < 500 and status not in (408, 429):
        return ServiceError(
            f"IBM Quantum refused a request ({cause}). https://quantum.cloud.ibm.com/docs/errors "
            "explains its codes. Check that the instance is active and may use the device, or "
            "choose another backend.instance or backend.device. Submitted jobs are kept.",
            status,
        )
    return ServiceError(
        f"A request to IBM Quantum failed ({cause}). Repeat the command: it picks up the jobs "
        "that were submitted.",
        status,
    )


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None
