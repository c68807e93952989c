"""Drive the real command lines, and get independent answers from Qiskit."""

import contextlib
import io
import json
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[1]
HEADLINE = ("-m", "scale=0.05,0.1,0.2,0.5,1", "map=zz,pauli,custom")
SMALL = ("train_rows=20", "val_rows=20", "test_rows=20", "features=3")
SMALL_SMOKE = {"features": 3, "scale": 0.5, "backend.shots": 1024}
SMALL_SMOKE |= {"train_rows": 8, "val_rows": 4, "test_rows": 8}
QKSWEEP = str(Path(sys.executable).with_name("qksweep"))


@dataclass
class Result:
    code: int
    out: str
    err: str


def _call(main, program, arguments, ok):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", [program, *map(str, arguments)]),
        mock.patch("gc.freeze"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            main()
        except SystemExit as stop:
            code = stop.code or 0
            if isinstance(code, str):
                print(code, file=err)
                code = 1
    result = Result(code, out.getvalue(), err.getvalue())
    assert (code == 0) == ok, result
    return result


def run(*arguments, ok=True):
    from qksweep.cli.run import main

    return _call(main, "qksweep", arguments, ok)


def ask(*arguments, ok=True):
    from qksweep.cli.query import main

    return _call(main, "qksweep-query", arguments, ok)


def rows(*arguments):
    return json.loads(ask(*arguments, "--format=json").out)


def refusal(command, *arguments):
    """The one line that a refused command prints."""
    (line,) = command(*arguments, ok=False).err.splitlines()
    assert line.startswith("error: ")
    return line


def client():
    from mlflow import MlflowClient

    return MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def commit_all(folder):
    git(folder, "init", "-q"), git(folder, "add", "-A"), git(folder, "commit", "-qm", "Start")
    return git(folder, "rev-parse", "HEAD")


def reference_file(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the reference file {name} is not here")
    return path


def fashion_mnist():
    path = Path("/usr/share/datasets/fashion-mnist")
    if not path.exists():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    return path


def qiskit_states(circuit, X):
    from qiskit.quantum_info import Statevector

    return np.array([Statevector(circuit.assign_parameters(x)).data for x in X])


def qiskit_kernel(circuit, X, Y=None):
    left = qiskit_states(circuit, X)
    return np.abs(left.conj() @ (left if Y is None else qiskit_states(circuit, Y)).T) ** 2


def random_circuit(rng, qubits, inputs, gates, neighbours=False):
    """Any of Qiskit's standard gates, with constants and expressions as their angles."""
    from qiskit.circuit import Gate, ParameterVector, QuantumCircuit
    from qiskit.circuit.library import get_standard_gate_name_mapping

    widest = min(qubits, 2 if neighbours else 4)
    kinds = get_standard_gate_name_mapping().values()
    kinds = [g for g in kinds if isinstance(g, Gate) and 1 <= g.num_qubits <= widest]
    x, circuit = ParameterVector("x", inputs), QuantumCircuit(qubits)

    def angle():
        a, b = (x[i] for i in rng.integers(inputs, size=2))
        forms = [rng.normal(), a, 2 * a, a * b, (np.pi - a) * (1 - b), a.sin() + b / 3, a**2, -a]
        return forms[rng.integers(len(forms))]

    for i in range(max(inputs, qubits)):
        circuit.ry(x[i % inputs], i % qubits)
    for _ in range(gates):
        kind = kinds[rng.integers(len(kinds))]
        span = kind.num_qubits if neighbours else qubits
        on = rng.integers(qubits - span + 1) + rng.permutation(span)[: kind.num_qubits]
        circuit.append(kind.base_class(*(angle() for _ in kind.params)), on.tolist())
    return circuit


def block_other_addresses():
    lookup, connect = socket.getaddrinfo, socket.socket.connect

    def require_loopback(host):
        if host not in ("127.0.0.1", "localhost", "::1", None):
            raise ConnectionRefusedError(f"tests reach loopback only, not {host}")

    def guarded_lookup(host, *args, **kwargs):
        require_loopback(host)
        return lookup(host, *args, **kwargs)

    def guarded_connect(self, address):
        if self.family != socket.AF_UNIX:
            require_loopback(address[0])
        return connect(self, address)

    socket.getaddrinfo, socket.socket.connect = guarded_lookup, guarded_connect


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def smoke(**changes):
    return ("+experiment=ibm_smoke", *(f"{k}={v}" for k, v in (SMALL_SMOKE | changes).items()))
