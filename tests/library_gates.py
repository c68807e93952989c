"""Operations from Qiskit's library, and a small feature map around any of them."""

import numpy as np
from qiskit.circuit import AnnotatedOperation as Annotated
from qiskit.circuit import ControlModifier as Control
from qiskit.circuit import Gate, ParameterVector, QuantumCircuit, library
from qiskit.circuit import InverseModifier as Inverse
from qiskit.circuit import PowerModifier as Power
from qiskit.circuit.library import PauliEvolutionGate as Evolution
from qiskit.quantum_info import SparsePauliOp, random_clifford
from qiskit.synthesis import MatrixExponential, QDrift, SuzukiTrotter

a, b = ParameterVector("x", 2)
ROWS = np.array([[0.9, -1.7], [7.0, 0.4], [0.2, 0.3]])
CLASHING = SparsePauliOp(["XI", "ZZ", "IY"])
COMMUTING = SparsePauliOp(["XX", "ZZ", "II"], [1, 0.4, 0.3])


def around(operation):
    """No qubit starts in a basis state, and the operation takes them in reverse."""
    circuit = QuantumCircuit(max(operation.num_qubits, 2))
    for qubit in range(circuit.num_qubits):
        circuit.u(a + qubit, b * (qubit + 1), 0.3, qubit)
    circuit.append(operation, list(reversed(range(operation.num_qubits))))
    circuit.rx(b, 0)
    return circuit


def block(*operations, name="block"):
    circuit = QuantumCircuit(2, name=name, global_phase=b)
    circuit.ry(a, 0)
    circuit.cx(0, 1)
    circuit.rz(a * b, 1)
    for operation in operations:
        circuit.append(operation, range(operation.num_qubits))
    return circuit.to_gate()


class OnlyAMatrix(Gate):
    def __init__(self, angle):
        super().__init__("own", 3, [angle])

    def __array__(self, dtype=None, copy=None):
        return np.diag(np.exp(1j * float(self.params[0]) * np.arange(8) ** 2))


# A device runs these exactly. Each is a function, as Qiskit keeps a definition once it is built.
EXACT = {
    "qdrift": lambda: Evolution(COMMUTING, 0.7, synthesis=QDrift(seed=1)),
    "qdrift of an input": lambda: Evolution(COMMUTING, a, synthesis=QDrift()),
    "controlled qdrift": lambda: Annotated(Evolution(COMMUTING, a, synthesis=QDrift()), Control(1)),
    "matrix exponential": lambda: Evolution(CLASHING, a, synthesis=MatrixExponential()),
    "commuting exponential": lambda: Evolution(COMMUTING, a, synthesis=MatrixExponential()),
    "hamiltonian": lambda: library.HamiltonianGate(SparsePauliOp(["XIZ", "ZZY", "YII"]), a),
    "controlled hamiltonian": lambda: Annotated(
        library.HamiltonianGate(CLASHING, a), [Inverse(), Control(1)]
    ),
    "permutation": lambda: library.PermutationGate([1, 2, 0]),
    "controlled permutation": lambda: Annotated(library.PermutationGate([1, 2, 0]), Control(1)),
    "clifford": lambda: random_clifford(3, seed=1),
    "graph state": lambda: library.GraphStateGate([[0, 1, 1], [1, 0, 0], [1, 0, 0]]),
    "controlled block": lambda: block().control(2, ctrl_state=1, annotated=False),
    "annotated block": lambda: block().control(1, annotated=True),
    "root of a power": lambda: Annotated(library.RZGate(7), [Power(2), Power(0.5), Control(2)]),
    "root of a toffoli": lambda: Annotated(library.CCXGate(), Power(0.5)),
    "only a matrix": lambda: OnlyAMatrix(0.3),
    "named as a standard gate": lambda: block(name="rzz"),
    "named as an evolution": lambda: block(name="PauliEvolution"),
}

# A device runs the Trotter steps of these.
TROTTERISED = {
    "evolution": lambda: Evolution(CLASHING, a),
    "constant evolution": lambda: Evolution(CLASHING, 0.7),
    "second order": lambda: Evolution(CLASHING, a, synthesis=SuzukiTrotter(2)),
    "second order of a list": lambda: Evolution([CLASHING, COMMUTING], a, None, SuzukiTrotter(2)),
    "inverse": lambda: Annotated(Evolution(CLASHING, a), Inverse()),
    "power and control": lambda: Annotated(Evolution(CLASHING, a), [Power(-2), Control(2, 1)]),
    "in a block": lambda: block(Evolution(CLASHING, b)),
    "in an inverted block": lambda: Annotated(block(Evolution(CLASHING, b)), Inverse()),
    "in a controlled block": lambda: Annotated(
        block(Evolution(CLASHING, b)), [Inverse(), Control(1, 0), Power(2), Control(1)]
    ),
}
